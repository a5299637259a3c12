/* Stream-ordered allocation and memory pools. */
#include "conform.h"

static cuuint64_t attribute(CUmemoryPool pool, CUmemPool_attribute which)
{
    cuuint64_t value = 0; /* Some attributes fill only the low 32 bits. */
    NEED(cuMemPoolGetAttribute(pool, which, &value));
    return value;
}

static void show_usage(const char *when, CUmemoryPool pool)
{
    printf("usage %s: used %llu, peak %llu, reserved %s\n", when,
           (unsigned long long)attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT),
           (unsigned long long)attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH),
           attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) ? "some" : "none");
}

static void default_pool(CUstream stream)
{
    CUfunction fill = get_function(load_module("kernels.cubin"), "fill");
    CUmemoryPool pool, current;
    CUdeviceptr pointer, again;
    unsigned count = 256, seed = 8;

    NEED(cuDeviceGetDefaultMemPool(&pool, 0));
    SHOW_BOOL("default pool is current", cuDeviceGetMemPool(&current, 0), current == pool);
    show_int("release threshold", attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
    show_int("reuse follows events", attribute(pool, CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES));
    show_int("reuse is opportunistic", attribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC));
    show_usage("at start", pool);
    NEED(cuMemAllocAsync(&pointer, MIB, stream));
    show_bool("aligned to 512", pointer % 512 == 0);
    NEED(launch(fill, count, stream, (void *[]){&pointer, &count, &seed}));
    SHOW_INT("mismatches", cuStreamSynchronize(stream), device_mismatches(pointer, count, seed, 1, 0));
    SHOW_BOOL("pointer knows its pool", cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pointer),
              current == pool);
    show_usage("with 1 MiB", pool);
    NEED(cuMemFreeAsync(pointer, stream));
    NEED(cuMemAllocAsync(&again, MIB, stream));
    show_bool("same stream reuses the block", again == pointer);
    NEED(cuMemFreeAsync(again, stream));
    NEED(cuStreamSynchronize(stream));
    show_usage("after free and synchronize", pool);

    pointer = 1;
    SHOW_BOOL("0 bytes give a null pointer", cuMemAllocAsync(&pointer, 0, stream), pointer == 0);
    SHOW("allocate too much", cuMemAllocAsync(&pointer, IMPOSSIBLE_SIZE, stream));
    SHOW("free 0", cuMemFreeAsync(0, stream));
    NEED(cuMemAllocAsync(&pointer, 256, stream));
    NEED(cuStreamSynchronize(stream));
    SHOW("cuMemFree of pool memory", cuMemFree(pointer));
    SHOW("cuMemFreeAsync of plain memory", cuMemFreeAsync(device_alloc(256), stream));
    SHOW("destroy the default pool", cuMemPoolDestroy(pool));
}

static void own_pool(CUstream stream)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .maxSize = 64 * MIB,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}};
    cuuint64_t keep_all = UINT64_MAX, zero = 0;
    CUmemoryPool pool, current;
    CUmemAccess_flags access;
    CUdeviceptr a, b;

    NEED(cuMemPoolCreate(&pool, &properties));
    SHOW_INT("access", cuMemPoolGetAccess(&access, pool, &properties.location), access);
    SHOW("set the release threshold", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all));
    SHOW("set a read-only attribute", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &zero));
    SHOW("allocate over the pool's maximum", cuMemAllocFromPoolAsync(&a, 256 * MIB, pool, stream));
    NEED(cuMemAllocFromPoolAsync(&a, 2 * MIB, pool, stream));
    SHOW("make the pool current", cuDeviceSetMemPool(0, pool));
    NEED(cuMemAllocAsync(&b, MIB, stream));
    NEED(cuStreamSynchronize(stream));
    show_usage("with 3 MiB", pool);
    NEED(cuMemFreeAsync(a, stream));
    NEED(cuMemFreeAsync(b, stream));
    NEED(cuStreamSynchronize(stream));
    show_usage("after free, threshold raised", pool);
    SHOW("set the peak to a nonzero value", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &keep_all));
    SHOW("clear the peak", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero));
    SHOW("trim", cuMemPoolTrimTo(pool, 0));
    show_usage("after trim", pool);
    SHOW("destroy the current pool", cuMemPoolDestroy(pool));
    NEED(cuDeviceGetDefaultMemPool(&pool, 0));
    SHOW_BOOL("default pool is current again", cuDeviceGetMemPool(&current, 0), current == pool);
}

int main(void)
{
    CUstream stream;

    begin_with_context();
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    default_pool(stream);
    own_pool(stream);
    return 0;
}
