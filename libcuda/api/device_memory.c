/* Allocating and freeing device memory. */
#include "libcuda/api/arguments.h"
#include "libcuda/graph/allocation.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/transfer/warm_up.h"

enum { PITCH_ALIGNMENT = 512, MIN_ELEMENT_BYTES = 4, MAX_ELEMENT_BYTES = 16 };

CUresult api_cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes)
{
    struct context *context;
    uint64_t address;
    TRY(context_for_unsafe_call(&context));
    if (!pointer || !bytes)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(memory_allocate(context, ALLOCATION_DEVICE, bytes, 0, &address));
    warm_up_device_copies(context, bytes);
    return ANSWER(pointer, address);
}

CUresult api_cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t row_bytes, size_t rows,
                                unsigned element_bytes)
{
    if (!pitch || !is_power_of_two(element_bytes) || element_bytes < MIN_ELEMENT_BYTES ||
        element_bytes > MAX_ELEMENT_BYTES)
        return fail(CUDA_ERROR_INVALID_VALUE, "the elements of pitched memory have 4, 8 or 16 bytes");
    size_t padded = align_up(row_bytes, PITCH_ALIGNMENT), bytes;
    if (padded < row_bytes || __builtin_mul_overflow(padded, rows, &bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(api_cuMemAlloc_v2(pointer, bytes));
    return ANSWER(pitch, padded);
}

CUresult api_cuMemFree_v2(CUdeviceptr pointer)
{
    struct context *context;
    if (!pointer) /* programs do this to see a fault */
        return current_context ? context_for_unsafe_call(&context) : CUDA_SUCCESS;
    struct allocation found;
    bool is_known = memory_find(pointer, &found);
    if (is_known && found.kind == ALLOCATION_GRAPH)
        return graph_memory_free(&found, pointer);
    if (!is_known || !allocation_is_freed_at(&found, pointer))
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is not the start of allocated device memory", pointer);
    return memory_free(&found);
}

CUresult api_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    struct context *context;
    uint64_t unused_bytes;
    TRY(context_current(&context));
    warm_up_copies(context, SIZE_MAX); /* or the next allocation would seem to lose their memory */
    TRY(result_of_kmd(kmd_gpu_free_bytes(context->device->gpu, &unused_bytes)));
    if (free_bytes)
        *free_bytes = unused_bytes + heap_kept_bytes(&context->device->heap);
    if (total_bytes)
        *total_bytes = context->device->gpu->memory_bytes;
    return CUDA_SUCCESS;
}

CUresult api_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr pointer)
{
    struct context *context;
    struct allocation found;
    TRY(context_current(&context));
    if (!memory_find_narrowly(pointer, &found))
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = found.address;
    if (bytes)
        *bytes = found.bytes;
    return CUDA_SUCCESS;
}
