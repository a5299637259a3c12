/* Fills in one and two dimensions. */
#include "libcuda/api/arguments.h"
#include "libcuda/memory/allocation.h"

static CUresult check_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work, struct allocation *found)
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
    work->fill.device = allocation_is_on_host(found) ? NULL : found->device;
    return CUDA_SUCCESS;
}

CUresult work_from_fill(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work)
{
    struct allocation found;
    return fill ? check_fill(fill, work, &found) : CUDA_ERROR_INVALID_VALUE;
}

/* Even a call without Async waits only for memory that the host can see. */
static CUresult submit_fill(CUDA_MEMSET_NODE_PARAMS parameters, CUstream handle, bool async)
{
    struct stream *stream;
    struct work work;
    struct allocation found;
    TRY(stream_from_handle(handle, &stream));
    TRY(check_fill(&parameters, &work, &found));
    TRY(stream_submit(stream, &work));
    bool waits = allocation_is_on_host(&found) || found.sync_memops || stream->context->flags & CU_CTX_SYNC_MEMOPS;
    return !async && waits && !stream->capture ? stream_synchronize(stream) : CUDA_SUCCESS;
}

#define ROWS(to, pitch, value, columns, rows) \
    ((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof(value), columns, rows})

CUresult api_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count)
{
    return submit_fill(ROWS(to, 0, value, count, 1), NULL, false);
}

CUresult api_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    return submit_fill(ROWS(to, 0, value, count, 1), stream, true);
}

CUresult api_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t columns, size_t rows)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), NULL, false);
}

CUresult api_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t columns, size_t rows,
                               CUstream stream)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), stream, true);
}

CUresult api_cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count)
{
    return submit_fill(ROWS(to, 0, value, count, 1), NULL, false);
}

CUresult api_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    return submit_fill(ROWS(to, 0, value, count, 1), stream, true);
}

CUresult api_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t columns, size_t rows)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), NULL, false);
}

CUresult api_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t columns, size_t rows,
                                CUstream stream)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), stream, true);
}

CUresult api_cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count)
{
    return submit_fill(ROWS(to, 0, value, count, 1), NULL, false);
}

CUresult api_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    return submit_fill(ROWS(to, 0, value, count, 1), stream, true);
}

CUresult api_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t columns, size_t rows)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), NULL, false);
}

CUresult api_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t columns, size_t rows,
                                CUstream stream)
{
    return submit_fill(ROWS(to, pitch, value, columns, rows), stream, true);
}
