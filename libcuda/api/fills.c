/* Fills in one and two dimensions. */
#include "libcuda/api/arguments.h"
#include "libcuda/work/check.h"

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
