/* What a program may conclude from the attributes that the driver reports. */
#include "tests/support/kernels.h"

#include <sys/mman.h>

enum { PAGE_BYTES = 4096, VALUE = 42, CUBE_FACES = 6 };

#define LIMIT(name) attribute(CU_DEVICE_ATTRIBUTE_##name)

static size_t attribute(CUdevice_attribute which)
{
    int value = 0;
    REQUIRE(cuDeviceGetAttribute(&value, which, 0));
    return value;
}

static void managed_memory(void)
{
    const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr memory;
    CHECK(LIMIT(MANAGED_MEMORY));
    CHECK(!LIMIT(CONCURRENT_MANAGED_ACCESS) && !LIMIT(HOST_NATIVE_ATOMIC_SUPPORTED) && !LIMIT(PAGEABLE_MEMORY_ACCESS));
    REQUIRE(cuMemAllocManaged(&memory, PAGE_BYTES, CU_MEM_ATTACH_GLOBAL));
    REQUIRE(cuMemAdvise(memory, PAGE_BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, device));
    REQUIRE(cuMemAdvise(memory, PAGE_BYTES, CU_MEM_ADVISE_SET_ACCESSED_BY, device));
    REQUIRE(cuMemPrefetchAsync(memory, PAGE_BYTES, device, 0, NULL));
    REQUIRE(cuMemsetD32(memory, VALUE, 1));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(*(uint32_t *)memory, VALUE);
}

static void read_only_host_memory(void)
{
    CUdeviceptr seen, copy = new_device_memory(PAGE_BYTES);
    uint32_t *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(LIMIT(READ_ONLY_HOST_REGISTER_SUPPORTED) && LIMIT(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM));
    *page = VALUE;
    CHECK(!mprotect(page, PAGE_BYTES, PROT_READ));
    REQUIRE(cuMemHostRegister(page, PAGE_BYTES, CU_MEMHOSTREGISTER_READ_ONLY | CU_MEMHOSTREGISTER_DEVICEMAP));
    REQUIRE(cuMemHostGetDevicePointer(&seen, page, 0));
    CHECK_EQUAL(seen, page);
    REQUIRE(cuMemcpy(copy, seen, PAGE_BYTES));
    CHECK_EQUAL(word_at(copy), VALUE);
    REQUIRE(cuMemHostUnregister(page));
}

static void widest_pitch(void)
{
    size_t pitch = LIMIT(MAX_PITCH);
    CUdeviceptr memory = new_device_memory(pitch + sizeof(uint32_t));
    uint32_t *rows = new_pinned_memory(2 * sizeof *rows);
    rows[1] = VALUE;
    REQUIRE(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                        .srcHost = rows,
                                        .srcPitch = sizeof *rows,
                                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                        .dstDevice = memory,
                                        .dstPitch = pitch,
                                        .WidthInBytes = sizeof *rows,
                                        .Height = 2}));
    CHECK_EQUAL(word_at(memory + pitch), VALUE);
    REQUIRE(cuMemFree(memory));
}

/* What the allocators give can be bound to a texture with no offset. */
static void alignments(void)
{
    for (size_t bytes = 1; bytes < PAGE_BYTES; bytes *= 3) {
        CUdeviceptr pitched;
        size_t pitch;
        CHECK_EQUAL(new_device_memory(bytes) % LIMIT(TEXTURE_ALIGNMENT), 0);
        REQUIRE(cuMemAllocAsync(&pitched, bytes, NULL));
        CHECK_EQUAL(pitched % LIMIT(TEXTURE_ALIGNMENT), 0);
        REQUIRE(cuMemAllocPitch(&pitched, &pitch, bytes, 2, sizeof(float)));
        CHECK_EQUAL(pitched % LIMIT(TEXTURE_ALIGNMENT) + pitch % LIMIT(TEXTURE_PITCH_ALIGNMENT), 0);
    }
}

static void check_array(size_t width, size_t height, size_t depth, unsigned flags)
{
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    CUtexObject texture;
    CUsurfObject surface;
    REQUIRE(cuArray3DCreate(&resource.res.array.hArray,
                            &(CUDA_ARRAY3D_DESCRIPTOR){width, height, depth, CU_AD_FORMAT_UNSIGNED_INT8, 1, flags}));
    REQUIRE(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    if (flags & CUDA_ARRAY3D_SURFACE_LDST)
        REQUIRE(cuSurfObjectCreate(&surface, &resource));
    REQUIRE(cuArrayDestroy(resource.res.array.hArray));
}

/* One side at a time, since all at once fit no GPU. */
static void check_sides(size_t width, size_t height, size_t depth, unsigned flags)
{
    check_array(width, height > 0, depth > 0, flags);
    check_array(1, height, depth > 0, flags);
    check_array(1, height > 0, depth, flags);
}

#define CHECK_SHAPES(kind, flags)                                                                                  \
    check_sides(LIMIT(kind##1D_WIDTH), 0, 0, flags);                                                               \
    check_sides(LIMIT(kind##2D_WIDTH), LIMIT(kind##2D_HEIGHT), 0, flags);                                          \
    check_sides(LIMIT(kind##3D_WIDTH), LIMIT(kind##3D_HEIGHT), LIMIT(kind##3D_DEPTH), flags);                      \
    check_sides(LIMIT(kind##1D_LAYERED_WIDTH), 0, LIMIT(kind##1D_LAYERED_LAYERS), (flags) | CUDA_ARRAY3D_LAYERED); \
    check_sides(LIMIT(kind##2D_LAYERED_WIDTH), LIMIT(kind##2D_LAYERED_HEIGHT), LIMIT(kind##2D_LAYERED_LAYERS),     \
                (flags) | CUDA_ARRAY3D_LAYERED);                                                                   \
    check_array(1, 1, LIMIT(kind##CUBEMAP_LAYERED_LAYERS), (flags) | CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP); \
    check_array(LIMIT(kind##CUBEMAP_WIDTH), LIMIT(kind##CUBEMAP_WIDTH), CUBE_FACES, (flags) | CUDA_ARRAY3D_CUBEMAP)

static void largest_arrays(void)
{
    CHECK_SHAPES(MAXIMUM_TEXTURE, 0);
    CHECK_SHAPES(MAXIMUM_SURFACE, CUDA_ARRAY3D_SURFACE_LDST);
    check_sides(LIMIT(MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE), LIMIT(MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE),
                LIMIT(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE), 0);
    check_sides(LIMIT(MAXIMUM_TEXTURE2D_GATHER_WIDTH), LIMIT(MAXIMUM_TEXTURE2D_GATHER_HEIGHT), 0,
                CUDA_ARRAY3D_TEXTURE_GATHER);
}

static void largest_launch(void)
{
    static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                              ".extern .shared .align 4 .b8 dynamic[];\n.const .b8 constants[65536] = {1};\n"
                              ".visible .entry last_word(.param .u64 out) {\n"
                              "  .reg .u64 %out; .reg .u32 %at, %start, %v;\n"
                              "  mov.u32 %at, %dynamic_smem_size; mov.u32 %start, dynamic; add.u32 %at, %at, %start;\n"
                              "  ld.const.u32 %v, [constants + 65532]; add.u32 %v, %v, 42;\n"
                              "  st.volatile.shared.u32 [%at + -4], %v; ld.volatile.shared.u32 %v, [%at + -4];\n"
                              "  ld.param.u64 %out, [out]; red.global.add.u32 [%out], %v; ret;\n}\n";
    int threads, constant_bytes, shared_bytes = (int)LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    CUdeviceptr out = new_device_memory(sizeof(uint32_t));
    REQUIRE(cuMemsetD32(out, 0, 1));
    CUfunction function = load_function(ptx, "last_word");
    REQUIRE(cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    REQUIRE(cuFuncGetAttribute(&constant_bytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, function));
    CHECK_EQUAL(constant_bytes, LIMIT(TOTAL_CONSTANT_MEMORY));
    REQUIRE(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
    REQUIRE(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared_bytes, NULL, (void *[]){&out}, NULL));
    CHECK_EQUAL(word_at(out), VALUE * threads);
}

static void pointers(void)
{
    CUdeviceptr memory = new_device_memory(1), seen = 0;
    void *pinned = new_pinned_memory(1);
    unsigned access = 0, can_share = 0;
    int devices;
    REQUIRE(cuPointerGetAttribute(&can_share, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, memory));
    CHECK(can_share && !cuIpcGetMemHandle(&(CUipcMemHandle){0}, memory));
    REQUIRE(cuDeviceGetCount(&devices));
    if (devices < 2)
        return;
    CUcontext other = new_context(1);
    CHECK_EQUAL(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, memory), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuPointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, memory));
    CHECK_EQUAL(access, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
    REQUIRE(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (CUdeviceptr)pinned));
    CHECK_EQUAL(seen, pinned);
    REQUIRE(cuCtxDestroy(other));
    REQUIRE(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, memory));
    CHECK_EQUAL(seen, memory);
}

int main(void)
{
    new_context(0);
    managed_memory();
    read_only_host_memory();
    widest_pitch();
    alignments();
    largest_arrays();
    largest_launch();
    pointers();
    return check_summary();
}
