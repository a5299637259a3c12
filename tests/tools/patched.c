/* Hooks an entry point as UCX does: it moves the first instructions aside, and puts a jump in their place. */
#include "tests/support/check.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, MOV_CONSTANT = 0xb8, MOV_CONSTANT_BYTES = 5 };

struct __attribute__((packed)) jump {
    uint8_t load[2];
    void *target;
    uint8_t go[3];
};

static CUresult (*original)(CUdeviceptr *, size_t);
static unsigned calls;

static CUresult hook(CUdeviceptr *pointer, size_t bytes)
{
    calls++;
    return original(pointer, bytes);
}

/* Of the few instructions that every release of UCX can move, we use `mov eax, CONSTANT`. */
static size_t movable_bytes(const uint8_t *code)
{
    size_t bytes = 0;
    while (code[bytes] == MOV_CONSTANT)
        bytes += MOV_CONSTANT_BYTES;
    return bytes;
}

static void write_jump(uint8_t *place, void *target)
{
    struct jump jump = {{0x49, 0xbb}, target, {0x41, 0xff, 0xe3}}; /* through r11 */
    memcpy(place, &jump, sizeof jump);
}

int main(void)
{
    static const char *const hooked[] = {"cuMemAlloc",      "cuMemFree_v2",   "cuMemAllocManaged", "cuMemMap",
                                         "cuMemAllocAsync", "cuMemFreeAsync", "cuLibraryGetGlobal"};
    for (size_t i = 0; i < sizeof hooked / sizeof *hooked; i++)
        CHECK(movable_bytes(dlsym(RTLD_DEFAULT, hooked[i])) >= sizeof(struct jump));

    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    uint8_t *entry = dlsym(RTLD_DEFAULT, "cuMemAlloc_v2");
    uint8_t *aside = mmap(NULL, PAGE_BYTES, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t moved = movable_bytes(entry), within_page = (uintptr_t)entry % PAGE_BYTES;
    if (!CHECK(moved >= sizeof(struct jump) && aside != MAP_FAILED &&
               !mprotect(entry - within_page, within_page + moved, all)))
        return check_summary();
    memcpy(aside, entry, moved);
    write_jump(aside + moved, entry + moved);
    original = (void *)aside;
    write_jump(entry, hook);

    void *block, *looked_up;
    CUdeviceptr pointer;
    CHECK_EQUAL(cudaMalloc(&block, 1), cudaSuccess);
    CHECK_EQUAL(cuMemAlloc(&pointer, 1), CUDA_SUCCESS);
    CHECK_EQUAL(calls, 2);
    CHECK_EQUAL(cuGetProcAddress("cuMemAlloc", &looked_up, CUDA_VERSION, 0, NULL), CUDA_SUCCESS);
    CHECK(looked_up == entry);
    return check_summary();
}
