/* A fill must lie in one allocation that can be written. */
#include "libcuda/work/check.h"

CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work, struct allocation *found)
{
    size_t element = fill->elementSize, pitch = fill->height > 1 ? fill->pitch : 0, row_bytes, rows_before, bytes;
    if (!is_power_of_two(element) || element > sizeof(uint32_t) || fill->dst % element || pitch % element)
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "a fill needs elements of 1, 2 or 4 bytes, and an address and a pitch aligned to them");
    *work = (struct work){WORK_FILL, .fill = {fill->dst, pitch, fill->width, fill->height, fill->value, element}};
    *found = (struct allocation){0};
    if (!fill->width || !fill->height)
        return CUDA_SUCCESS;
    if (__builtin_mul_overflow(fill->width, element, &row_bytes) ||
        __builtin_mul_overflow(fill->height - 1, pitch, &rows_before) ||
        __builtin_add_overflow(rows_before, row_bytes, &bytes) ||
        (fill->height > 1 && (row_bytes > pitch || pitch > INT32_MAX || fill->height > UINT32_MAX)))
        return fail(CUDA_ERROR_INVALID_VALUE, "rows of %zu elements do not fit a pitch of %zu", fill->width, pitch);
    if (!memory_find(fill->dst, found) || !memory_holds(found, fill->dst, bytes) ||
        !memory_is_writable(found, fill->dst, bytes))
        return fail(CUDA_ERROR_INVALID_VALUE, "a fill of %zu bytes at %#llx is not within one writable allocation",
                    bytes, fill->dst);
    work->fill.device = memory_gateway(found, fill->dst, bytes, true);
    return CUDA_SUCCESS;
}

CUresult work_from_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work)
{
    struct allocation found;
    return fill ? check_fill(fill, work, &found) : CUDA_ERROR_INVALID_VALUE;
}
