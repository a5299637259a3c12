/* The entry points of stream-ordered allocation and of pools. */
#include "libcuda/api/arguments.h"
#include "libcuda/device/location.h"
#include "libcuda/graph/allocation.h"
#include "libcuda/memory/guard.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/pool/shared.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/wait.h"
#include "loader/variables.h"

#include <stdlib.h>

/* The calls about pools take a device that is not there for a wrong value, but for cuDeviceGetDefaultMemPool. */
static CUresult as_wrong_value(CUresult result)
{
    return result == CUDA_ERROR_INVALID_DEVICE ? CUDA_ERROR_INVALID_VALUE : result;
}

static CUresult read_kind(const CUmemLocation *location, CUmemAllocationType type, struct pool_kind *kind)
{
    if (!location || location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT ||
        (type != CU_MEM_ALLOCATION_TYPE_PINNED && type != CU_MEM_ALLOCATION_TYPE_MANAGED))
        return fail(CUDA_ERROR_INVALID_VALUE, "a pool holds pinned or managed memory, of a device or of the host");
    *kind = (struct pool_kind){type};
    if (type == CU_MEM_ALLOCATION_TYPE_MANAGED && location->type == CU_MEM_LOCATION_TYPE_NONE)
        return CUDA_SUCCESS;
    kind->place = *location;
    return as_wrong_value(settle_location(&kind->place));
}

static CUresult get_pool(const CUmemLocation *location, CUmemAllocationType type, bool current, CUmemoryPool *handle)
{
    struct pool_kind kind;
    struct pool *pool;
    TRY(read_kind(location, type, &kind));
    TRY(WITH_POOLS_LOCKED(pool_of_kind(kind, current, &pool)));
    return ANSWER(handle, pool_handle(pool));
}

CUresult api_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type)
{
    return get_pool(location, type, false, handle);
}

CUresult api_cuMemGetMemPool(CUmemoryPool *handle, CUmemLocation *location, CUmemAllocationType type)
{
    return get_pool(location, type, true, handle);
}

static CUresult choose_pool(struct pool_kind kind, CUmemoryPool handle)
{
    struct pool *pool, *current;
    TRY(pool_from_handle(handle, &pool));
    if (!pool_is_of(pool, kind))
        return fail(CUDA_ERROR_INVALID_VALUE, "the pool was made for another location or type of memory");
    if (pool->is_imported)
        return fail(CUDA_ERROR_INVALID_VALUE, "an imported pool allocates nothing, so it cannot be the current one");
    TRY(pool_of_kind(kind, true, &current));
    pool_set_chosen(current, false);
    pool_set_chosen(pool, true);
    return CUDA_SUCCESS;
}

CUresult api_cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool handle)
{
    struct pool_kind kind;
    TRY(read_kind(location, type, &kind));
    return WITH_POOLS_LOCKED(choose_pool(kind, handle));
}

#define VIDEO_MEMORY_OF(ordinal) &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ALLOCATION_TYPE_PINNED

CUresult api_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return api_cuMemGetDefaultMemPool(handle, VIDEO_MEMORY_OF(ordinal));
}

CUresult api_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal)
{
    return api_cuMemGetMemPool(handle, VIDEO_MEMORY_OF(ordinal));
}

CUresult api_cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool handle)
{
    return api_cuMemSetMemPool(VIDEO_MEMORY_OF(ordinal), handle);
}

CUresult api_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties)
{
    struct pool_kind kind;
    struct pool *pool;
    if (!handle || !properties)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(read_kind(&properties->location, properties->allocType, &kind));
    if (properties->handleTypes && kind.place.type == CU_MEM_LOCATION_TYPE_HOST)
        return fail(CUDA_ERROR_INVALID_VALUE, "a pool on the host cannot be shared; ask for no type of handle");
    TRY(check_handle_types(properties->handleTypes));
    TRY(WITH_POOLS_LOCKED(pool_create(kind, properties->maxSize, &pool)));
    pool->is_bounded = properties->maxSize;
    pool->arena.is_shareable = properties->handleTypes && kind.type == CU_MEM_ALLOCATION_TYPE_PINNED;
    return ANSWER(handle, pool_handle(pool));
}

static CUresult destroy(CUmemoryPool handle)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    if (pool->is_default)
        return fail(CUDA_ERROR_INVALID_VALUE, "a default pool cannot be destroyed");
    pool_destroy(pool);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolDestroy(CUmemoryPool handle)
{
    return WITH_POOLS_LOCKED(destroy(handle));
}

static CUresult trim(CUmemoryPool handle, size_t keep_bytes)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    arena_trim(&pool->arena, keep_bytes);
    return CUDA_SUCCESS;
}

static CUresult find_heap(CUmemoryPool handle, struct heap **heap)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    return ANSWER(heap, pool->arena.heap);
}

/* The program wants the memory back for other processes too, so the heap must not keep it either. */
CUresult api_cuMemPoolTrimTo(CUmemoryPool handle, size_t keep_bytes)
{
    struct heap *heap;
    TRY(check_unsafe_call_here());
    TRY(WITH_POOLS_LOCKED(find_heap(handle, &heap) ?: trim(handle, keep_bytes)));
    heap_drop_idle(heap);
    return CUDA_SUCCESS;
}

/* ---- Attributes and access ---- */

static CUresult get_attribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    struct pool *pool;
    int *flag = value;
    cuuint64_t *bytes = value;
    TRY(pool_from_handle(handle, &pool));
    if (attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH &&
        !driver_offers(attribute == CU_MEMPOOL_ATTR_LOCALITY_DOMAIN_ID ? CUDA_13_4 : CUDA_13_2))
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES: return ANSWER(flag, pool->follows_events);
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC: return ANSWER(flag, pool->is_opportunistic);
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: return ANSWER(flag, pool->adds_dependencies);
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return ANSWER(bytes, pool->release_threshold);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return ANSWER(bytes, pool->arena.reserved.current);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return ANSWER(bytes, pool->arena.reserved.high);
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return ANSWER(bytes, pool->used.current);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return ANSWER(bytes, pool->used.high);
    case CU_MEMPOOL_ATTR_ALLOCATION_TYPE: return ANSWER(flag, pool->kind.type);
    case CU_MEMPOOL_ATTR_EXPORT_HANDLE_TYPES:
        return ANSWER(flag,
                      pool->arena.is_shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE);
    case CU_MEMPOOL_ATTR_LOCATION_ID: return ANSWER(flag, pool->kind.place.id);
    case CU_MEMPOOL_ATTR_LOCATION_TYPE: return ANSWER(flag, pool->kind.place.type);
    case CU_MEMPOOL_ATTR_MAX_POOL_SIZE: return ANSWER(bytes, pool->is_bounded ? pool->arena.max_bytes : 0);
    case CU_MEMPOOL_ATTR_HW_DECOMPRESS_ENABLED: return ANSWER(flag, false);
    case CU_MEMPOOL_ATTR_LOCALITY_DOMAIN_ID: return ANSWER(flag, NO_LOCALITY_DOMAIN);
    default: return fail(CUDA_ERROR_INVALID_VALUE, "%d is no attribute of a pool", attribute);
    }
}

CUresult api_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    TRY(check_unsafe_call_here());
    return WITH_POOLS_LOCKED(get_attribute(handle, attribute, value));
}

static CUresult reset_high(struct gauge *gauge, const cuuint64_t *value)
{
    if (*value)
        return fail(CUDA_ERROR_INVALID_VALUE, "a pool's high watermark can only be set to 0");
    gauge->high = gauge->current;
    return CUDA_SUCCESS;
}

static CUresult set_attribute(CUmemoryPool handle, CUmemPool_attribute attribute, const void *value)
{
    struct pool *pool;
    const int *flag = value;
    TRY(pool_from_handle(handle, &pool));
    switch (attribute) {
    case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES: pool->follows_events = *flag; break;
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC: pool->is_opportunistic = *flag; break;
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: pool->adds_dependencies = *flag; break;
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: pool_set_threshold(pool, *(const cuuint64_t *)value); break;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return reset_high(&pool->arena.reserved, value);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return reset_high(&pool->used, value);
    default: return fail(CUDA_ERROR_INVALID_VALUE, "%d is no attribute of a pool that can be set", attribute);
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    TRY(check_unsafe_call_here());
    return value ? WITH_POOLS_LOCKED(set_attribute(handle, attribute, value)) : CUDA_ERROR_INVALID_VALUE;
}

/* Video memory is always open to its own device, and host memory to all. */
static uint64_t always_open_to(const struct heap *heap)
{
    return heap->device ? device_bit(heap->device) : UINT64_MAX;
}

static CUresult find_reach(CUmemoryPool handle, struct heap **heap, struct reach *reach)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    *heap = pool->arena.heap;
    *reach = reach_with(audience_reach(&pool->arena.peers), always_open_to(*heap), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return CUDA_SUCCESS;
}

static CUresult change_reach(CUmemoryPool handle, uint64_t who, struct reach reach)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    return who ? audience_change(&pool->arena.peers, who, reach) : CUDA_SUCCESS;
}

CUresult api_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *descriptions, size_t count)
{
    struct heap *heap;
    struct reach before;
    TRY(WITH_POOLS_LOCKED(find_reach(handle, &heap, &before)));
    struct reach after = before;
    TRY(read_access(heap->device, descriptions, count, &after));
    uint64_t changed = reach_difference(before, after);
    if (changed & always_open_to(heap))
        return heap->device
                   ? fail(CUDA_ERROR_INVALID_DEVICE, "a pool's own device always has full access to it")
                   : fail(CUDA_ERROR_NOT_SUPPORTED, "the host and every device always have full access to host memory");
    await_loss_of_access(changed & before.readers, (struct range){0, UINT64_MAX});
    return WITH_POOLS_LOCKED(change_reach(handle, changed, after));
}

CUresult api_cuMemPoolGetAccess(CUmemAccess_flags *access, CUmemoryPool handle, CUmemLocation *location)
{
    struct heap *heap;
    struct device *asker;
    struct reach reach;
    TRY(WITH_POOLS_LOCKED(find_reach(handle, &heap, &reach)));
    TRY(as_wrong_value(device_at_location(location, &asker)));
    return ANSWER(access, reach_access(reach, reach_bit(asker)));
}

/* ---- Other processes ---- */

static CUresult check_sharing(const void *answer, CUmemAllocationHandleType type, unsigned long long flags)
{
    if (!answer || flags || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return fail(CUDA_ERROR_INVALID_VALUE, "a pool is shared only as a POSIX file descriptor, with no flags");
    return CUDA_SUCCESS;
}

CUresult api_cuMemPoolExportToShareableHandle(void *fd, CUmemoryPool handle, CUmemAllocationHandleType type,
                                              unsigned long long flags)
{
    return check_sharing(fd, type, flags) ?: pool_export(handle, fd);
}

CUresult api_cuMemPoolImportFromShareableHandle(CUmemoryPool *handle, void *shared, CUmemAllocationHandleType type,
                                                unsigned long long flags)
{
    return check_sharing(handle, type, flags) ?: pool_import((int)(intptr_t)shared, handle);
}

CUresult api_cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr pointer)
{
    return data ? pool_export_pointer(pointer, data) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemPoolImportPointer(CUdeviceptr *pointer, CUmemoryPool handle, CUmemPoolPtrExportData *data)
{
    return pointer && data ? pool_import_pointer(handle, data, pointer) : CUDA_ERROR_INVALID_VALUE;
}

/* ---- Allocating and freeing ---- */

static CUresult allocate(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle, struct stream *stream)
{
    struct heap *heap;
    if (!pointer || !bytes)
        return ANSWER(pointer, 0);
    if (stream->capture) {
        struct reach peers;
        TRY(WITH_POOLS_LOCKED(find_reach(handle, &heap, &peers)));
        if (!heap->device)
            return capture_spoil(stream, fail(CUDA_ERROR_NOT_SUPPORTED, "a graph can allocate only device memory"));
        TRY(graph_memory_open_to(heap->device, peers));
        return capture_allocate(stream, heap->device, bytes, pointer);
    }
    TRY(stream_check_capture(stream));
    TRY(check_unsafe_call(stream->context));
    return pool_allocate(handle, stream, bytes, pointer);
}

CUresult api_cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool handle, CUstream stream_name)
{
    struct stream *stream;
    TRY(stream_from_handle(stream_name, &stream));
    return allocate(pointer, bytes, handle, stream);
}

CUresult api_cuMemAllocAsync(CUdeviceptr *pointer, size_t bytes, CUstream stream_name)
{
    struct stream *stream;
    CUmemoryPool handle;
    TRY(stream_from_handle(stream_name, &stream));
    TRY(api_cuDeviceGetMemPool(&handle, stream->context->device->ordinal));
    return allocate(pointer, bytes, handle, stream);
}

static void release_copy(void *data)
{
    struct allocation *removed = data;
    removed->release(removed);
    free(removed);
}

/* Memory from cuMemAlloc or another process has no pool to wait in, so a host function frees it. */
static CUresult free_plain_after(const struct allocation *found, struct context *context, struct point last_use)
{
    struct allocation *removed = malloc(sizeof *removed);
    if (!removed)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = memory_remove_found(found, removed);
    if (result != CUDA_SUCCESS) {
        free(removed);
        return result;
    }
    if (point_reached(last_use))
        release_copy(removed);
    else
        run_after(context, last_use, release_copy, removed);
    return CUDA_SUCCESS;
}

CUresult api_cuMemFreeAsync(CUdeviceptr pointer, CUstream stream_name)
{
    struct stream *stream;
    struct allocation found;
    struct point last_use;
    TRY(stream_from_handle(stream_name, &stream));
    if (!pointer)
        return CUDA_SUCCESS;
    bool is_known = memory_find(pointer, &found);
    if (stream->capture)
        return is_known && found.kind == ALLOCATION_GRAPH
                   ? capture_free(stream, pointer)
                   : fail(CUDA_ERROR_INVALID_VALUE, "a capture can free only what a graph allocated, not %#llx",
                          pointer);
    TRY(stream_check_capture(stream));
    TRY(check_unsafe_call(stream->context));
    if (is_known && found.kind == ALLOCATION_GRAPH)
        return graph_memory_free_async(pointer, stream);
    if (!is_known || !allocation_is_freed_at(&found, pointer))
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is not the start of allocated device memory", pointer);

    TRY(stream_mark(stream, &last_use));
    guard_ordering_stream = stream;
    bool has_span = found.pool && found.kind != ALLOCATION_IMPORTED;
    CUresult result =
        has_span ? memory_remove_found(&found, &found) : free_plain_after(&found, stream->context, last_use);
    guard_ordering_stream = NULL;
    if (result == CUDA_SUCCESS && has_span)
        pool_free(&found, last_use);
    return result;
}
