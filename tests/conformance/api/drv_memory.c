/* Device and host allocations, and what the driver says about pointers. */
#include "conform.h"

static CUcontext context;

static void describe(const char *kind, CUdeviceptr pointer)
{
    unsigned number = 0;
    size_t size = 0;
    CUdeviceptr address = 0;
    CUcontext owner;
    void *host;

#define GET(name, out) cuPointerGetAttribute(out, CU_POINTER_ATTRIBUTE_##name, pointer)
    SHOW_INT(label("%s, memory type", kind), GET(MEMORY_TYPE, &number), number);
    SHOW_INT(label("%s, device ordinal", kind), GET(DEVICE_ORDINAL, &number), (int)number);
    number = 0;
    SHOW_INT(label("%s, managed", kind), GET(IS_MANAGED, &number), number);
    SHOW_BOOL(label("%s, owned by the context", kind), GET(CONTEXT, &owner), owner == context);
    SHOW(label("%s, device pointer", kind), GET(DEVICE_POINTER, &address));
    SHOW_BOOL(label("%s, host pointer is the same", kind), GET(HOST_POINTER, &host), (uintptr_t)host == pointer);
    SHOW_INT(label("%s, range size", kind), GET(RANGE_SIZE, &size), size);

    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *result = &number;
    number = 99;
    SHOW_INT(label("%s, memory type in a batch", kind), cuPointerGetAttributes(1, &attribute, &result, pointer),
             number);
}

static void device_memory(void)
{
    static const size_t sizes[] = {1, 255, 257, 4096, 100000, MIB, 2 * MIB, 5 * MIB + 1};
    CUdeviceptr pointer, base;
    size_t size, free_bytes, total_bytes;
    unsigned long long id, other_id;

    for (size_t i = 0; i < COUNT(sizes); i++) {
        pointer = device_alloc(sizes[i]);
        show_bool(label("%zu bytes, aligned to 512", sizes[i]), pointer % 512 == 0);
        SHOW_INT(label("%zu bytes, range size", sizes[i]), cuMemGetAddressRange(&base, &size, pointer), size);
    }
    SHOW("allocate 0 bytes", cuMemAlloc(&pointer, 0));
    SHOW("allocate too much", cuMemAlloc(&pointer, IMPOSSIBLE_SIZE));
    SHOW_BOOL("free is below total", cuMemGetInfo(&free_bytes, &total_bytes), free_bytes < total_bytes);

    pointer = device_alloc(1000);
    SHOW_BOOL("last byte finds the base", cuMemGetAddressRange(&base, &size, pointer + 999), base == pointer);
    SHOW("range with no outputs", cuMemGetAddressRange(NULL, NULL, pointer));
    SHOW("range one past the end", cuMemGetAddressRange(&base, &size, pointer + 1000));
    SHOW("range of 0", cuMemGetAddressRange(&base, &size, 0));
    describe("device", pointer + 16);
    NEED(cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, pointer));
    SHOW("free an inner address", cuMemFree(pointer + 256));
    SHOW("free", cuMemFree(pointer));
    SHOW("free twice", cuMemFree(pointer));
    SHOW("range after free", cuMemGetAddressRange(&base, &size, pointer));
    SHOW("free 0", cuMemFree(0));
    SHOW("free an address never allocated", cuMemFree(0x1000));
    pointer = device_alloc(1000);
    SHOW_BOOL("buffer id is new", cuPointerGetAttribute(&other_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, pointer),
              other_id != id);
}

static void pitched_memory(void)
{
    static const size_t widths[] = {1, 512, 513, 5000};
    CUdeviceptr pointer;
    size_t pitch;

    for (size_t i = 0; i < COUNT(widths); i++)
        SHOW_INT(label("pitch of width %zu", widths[i]), cuMemAllocPitch(&pointer, &pitch, widths[i], 3, 4), pitch);
    for (unsigned element = 1; element <= 32; element *= 2)
        SHOW_INT(label("pitch with element size %u", element), cuMemAllocPitch(&pointer, &pitch, 100, 3, element),
                 pitch);
    SHOW("pitch of width 0", cuMemAllocPitch(&pointer, &pitch, 0, 3, 4));
    SHOW("pitch of height 0", cuMemAllocPitch(&pointer, &pitch, 100, 0, 4));
}

static int kernel_fills(void *host, CUfunction fill)
{
    CUdeviceptr mapped;
    unsigned count = 200, seed = 5;
    NEED(cuMemHostGetDevicePointer(&mapped, host, 0));
    NEED(launch(fill, count, NULL, (void *[]){&mapped, &count, &seed}));
    NEED(cuCtxSynchronize());
    return pattern_mismatches(host, count, seed, 1, 0);
}

static void host_memory(void)
{
    CUfunction fill = get_function(load_module("kernels.cubin"), "fill");
    CUdeviceptr mapped;
    unsigned flags;
    void *pinned;

    for (unsigned asked = 0; asked < 8; asked++) {
        NEED(cuMemHostAlloc(&pinned, 4096, asked));
        SHOW_INT(label("flags of a host allocation with %u", asked), cuMemHostGetFlags(&flags, pinned), flags);
        NEED(cuMemFreeHost(pinned));
    }
    SHOW("host allocation with unknown flags", cuMemHostAlloc(&pinned, 4096, 0x100));
    SHOW("host allocation of 0 bytes", cuMemHostAlloc(&pinned, 0, 0));
    NEED(cuMemAllocHost(&pinned, 1000));
    show_bool("pinned, aligned to 512", (uintptr_t)pinned % 512 == 0);
    SHOW_BOOL("pinned, same address on the device", cuMemHostGetDevicePointer(&mapped, pinned, 0),
              mapped == (uintptr_t)pinned);
    SHOW("pinned, device pointer with flags", cuMemHostGetDevicePointer(&mapped, pinned, 1));
    describe("pinned", (uintptr_t)pinned);
    show_int("pinned, mismatches after a kernel", kernel_fills(pinned, fill));
    SHOW("pinned, register", cuMemHostRegister(pinned, 1000, 0));
    SHOW("pinned, free", cuMemFreeHost(pinned));
    SHOW("pinned, free twice", cuMemFreeHost(pinned));

    char *plain = aligned_alloc(4096, 4 * 4096);
    memset(plain, 0, 4 * 4096);
    describe("pageable", (uintptr_t)plain);
    SHOW("pageable, device pointer of", cuMemHostGetDevicePointer(&mapped, plain, 0));
    SHOW("pageable, free as pinned", cuMemFreeHost(plain));
    SHOW("pageable, unregister", cuMemHostUnregister(plain));
    SHOW("register 0 bytes", cuMemHostRegister(plain, 0, 0));
    NEED(cuMemHostRegister(plain, 2 * 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
    SHOW("register twice", cuMemHostRegister(plain, 2 * 4096, 0));
    SHOW("register an overlap", cuMemHostRegister(plain + 4096, 2 * 4096, 0));
    describe("registered", (uintptr_t)plain);
    show_int("registered, mismatches after a kernel", kernel_fills(plain + 4096, fill));
    SHOW("unregister an inner address", cuMemHostUnregister(plain + 4096));
    SHOW("unregister", cuMemHostUnregister(plain));
    SHOW("unregister twice", cuMemHostUnregister(plain));
    NEED(cuMemHostRegister(plain + 100, 1000, CU_MEMHOSTREGISTER_DEVICEMAP));
    show_int("registered off a page boundary, mismatches", kernel_fills(plain + 100, fill));
    SHOW("unregister off a page boundary", cuMemHostUnregister(plain + 100));
}

int main(void)
{
    context = begin_with_context();
    device_memory();
    pitched_memory();
    host_memory();
    return 0;
}
