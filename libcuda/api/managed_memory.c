/* Managed memory, which both sides can use at any time. Advice and prefetches are hints for where it should lie. */
#include "libcuda/api/arguments.h"
#include "libcuda/device/location.h"
#include "libcuda/managed/managed.h"
#include "libcuda/memory/advice.h"

CUresult api_cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags)
{
    struct context *context;
    uint64_t address;
    TRY(context_for_unsafe_call(&context));
    if (!pointer || !bytes || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(managed_allocate(context, bytes, flags, &address));
    return ANSWER(pointer, address);
}

static CUresult find_managed(CUdeviceptr pointer, size_t bytes, struct allocation *found)
{
    if (!memory_find(pointer, found) || found->kind != ALLOCATION_MANAGED || !memory_holds(found, pointer, bytes))
        return fail(CUDA_ERROR_INVALID_VALUE, "the %zu bytes at %#llx are not managed memory", bytes, pointer);
    return CUDA_SUCCESS;
}

static CUresult check_managed(CUdeviceptr pointer, size_t bytes)
{
    struct allocation found;
    return find_managed(pointer, bytes, &found);
}

static CUresult note(CUdeviceptr pointer, size_t bytes, advice_change *change, CUmemLocation location)
{
    struct allocation found;
    TRY(find_managed(pointer, bytes, &found));
    return bytes ? advice_apply(&found, (struct range){pointer, bytes}, change, location) : CUDA_SUCCESS;
}

static CUresult note_at(CUdeviceptr pointer, size_t bytes, advice_change *change, CUmemLocation location)
{
    TRY(settle_location(&location));
    return note(pointer, bytes, change, location);
}

/* What the queries call it: a device's ordinal, CU_DEVICE_CPU or CU_DEVICE_INVALID. */
static int processor_at(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id
           : location.type                              ? CU_DEVICE_CPU
                                                        : CU_DEVICE_INVALID;
}

static void set_read_mostly(struct advice *advice, UNUSED CUmemLocation location)
{
    advice->read_mostly = true;
}

static void unset_read_mostly(struct advice *advice, UNUSED CUmemLocation location)
{
    advice->read_mostly = false;
}

static void set_preferred(struct advice *advice, CUmemLocation location)
{
    advice->preferred = location;
}

static void set_prefetched(struct advice *advice, CUmemLocation location)
{
    advice->prefetched = location;
}

static void set_accessed_by(struct advice *advice, CUmemLocation location)
{
    advice->accessed_by |= UINT64_C(1) << (processor_at(location) - CU_DEVICE_CPU);
}

static void unset_accessed_by(struct advice *advice, CUmemLocation location)
{
    advice->accessed_by &= ~(UINT64_C(1) << (processor_at(location) - CU_DEVICE_CPU));
}

CUresult api_cuMemAdvise_v2(CUdeviceptr pointer, size_t bytes, CUmem_advise advice, CUmemLocation location)
{
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: return note(pointer, bytes, set_read_mostly, location);
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: return note(pointer, bytes, unset_read_mostly, location);
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: return note_at(pointer, bytes, set_preferred, location);
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: return note(pointer, bytes, set_preferred, (CUmemLocation){0});
    case CU_MEM_ADVISE_SET_ACCESSED_BY: return note_at(pointer, bytes, set_accessed_by, location);
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY: return note_at(pointer, bytes, unset_accessed_by, location);
    default: return fail(CUDA_ERROR_INVALID_VALUE, "%d is no advice", advice);
    }
}

static CUresult prefetch(const struct stream *stream, CUdeviceptr pointer, size_t bytes, CUmemLocation location)
{
    TRY(note_at(pointer, bytes, set_prefetched, location));
    if (bytes && managed_may_move && !stream->capture)
        managed_prefetch((struct range){pointer, bytes}, location);
    return CUDA_SUCCESS;
}

CUresult api_cuMemPrefetchAsync_v2(CUdeviceptr pointer, size_t bytes, CUmemLocation location, unsigned flags,
                                   CUstream handle)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return flags ? CUDA_ERROR_INVALID_VALUE : prefetch(stream, pointer, bytes, location);
}

static CUresult check_batch(const CUdeviceptr *pointers, const size_t *sizes, size_t count, unsigned long long flags,
                            CUstream handle)
{
    TRY(check_batch_stream(handle));
    if (!pointers || !sizes || !count || flags)
        return fail(CUDA_ERROR_INVALID_VALUE, "a batch has at least one range, and no flags");
    for (size_t i = 0; i < count; i++)
        TRY(check_managed(pointers[i], sizes[i]));
    return CUDA_SUCCESS;
}

CUresult api_cuMemPrefetchBatchAsync(CUdeviceptr *pointers, size_t *sizes, size_t count, CUmemLocation *locations,
                                     size_t *starts, size_t location_count, unsigned long long flags, CUstream handle)
{
    struct stream *stream;
    if (!locations || !starts || !location_count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < location_count; i++) {
        if (starts[i] >= count || (i ? starts[i] <= starts[i - 1] : starts[i] != 0))
            return fail(CUDA_ERROR_INVALID_VALUE, "the locations' indices must rise from 0, and stay below %zu", count);
        TRY(settle_location(&(CUmemLocation){locations[i].type, locations[i].id}));
    }
    TRY(check_batch(pointers, sizes, count, flags, handle));
    TRY(stream_from_handle(handle, &stream));
    for (size_t i = 0, place = 0; i < count; i++) {
        place += place + 1 < location_count && i == starts[place + 1];
        TRY(prefetch(stream, pointers[i], sizes[i], locations[place]));
    }
    return CUDA_SUCCESS;
}

/* Discarding leaves the contents undefined, and what they were will do. */
CUresult api_cuMemDiscardBatchAsync(CUdeviceptr *pointers, size_t *sizes, size_t count, unsigned long long flags,
                                    CUstream stream)
{
    return check_batch(pointers, sizes, count, flags, stream);
}

CUresult api_cuStreamAttachMemAsync(CUstream handle, CUdeviceptr pointer, size_t bytes, unsigned flags)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    TRY(check_managed(pointer, bytes));
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST && flags != CU_MEM_ATTACH_SINGLE)
        return CUDA_ERROR_INVALID_VALUE;
    managed_attach(pointer, flags);
    return CUDA_SUCCESS;
}

static void list_processors(uint64_t bits, int32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++, bits &= bits - 1)
        values[i] = bits ? __builtin_ctzll(bits) + CU_DEVICE_CPU : CU_DEVICE_INVALID;
}

CUresult api_cuMemRangeGetAttribute(void *data, size_t data_bytes, CUmem_range_attribute attribute, CUdeviceptr pointer,
                                    size_t bytes)
{
    int32_t *values = data;
    size_t count = data_bytes / sizeof *values;
    TRY(check_managed(pointer, bytes));
    if (!data || !count || data_bytes % sizeof *values ||
        (count > 1 && attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY))
        return CUDA_ERROR_INVALID_VALUE;
    struct advice advice = advice_in_common((struct range){pointer, bytes});
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return ANSWER(values, advice.read_mostly);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: return ANSWER(values, processor_at(advice.preferred));
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return ANSWER(values, advice.preferred.type);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return ANSWER(values, advice.preferred.id);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: return ANSWER(values, processor_at(advice.prefetched));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return ANSWER(values, advice.prefetched.type);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return ANSWER(values, advice.prefetched.id);
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY: list_processors(advice.accessed_by, values, count); return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult api_cuMemRangeGetAttributes(void **data, size_t *data_bytes, CUmem_range_attribute *attributes, size_t count,
                                     CUdeviceptr pointer, size_t bytes)
{
    if (!data || !data_bytes || !attributes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        TRY(api_cuMemRangeGetAttribute(data[i], data_bytes[i], attributes[i], pointer, bytes));
    return CUDA_SUCCESS;
}
