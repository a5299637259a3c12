/* Waits for a value in memory, and writes of one, in stream order. */
#include "libcuda/api/arguments.h"
#include "libcuda/work/check.h"

enum { MAX_BATCH = 256 };

static CUresult submit_value(CUstream handle, enum work_kind kind, struct value_work value)
{
    struct stream *stream;
    struct work work;
    TRY(stream_from_handle(handle, &stream));
    TRY(check_value(stream->context, kind, value, &work));
    return stream_submit(stream, &work);
}

CUresult api_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return submit_value(stream, WORK_WAIT_VALUE, (struct value_work){address, value, sizeof value, flags});
}

CUresult api_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags)
{
    return submit_value(stream, WORK_WAIT_VALUE, (struct value_work){address, value, sizeof value, flags});
}

CUresult api_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    return submit_value(stream, WORK_WRITE_VALUE, (struct value_work){address, value, sizeof value, flags});
}

CUresult api_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags)
{
    return submit_value(stream, WORK_WRITE_VALUE, (struct value_work){address, value, sizeof value, flags});
}

/* Nothing is submitted unless all of the batch is valid. */
CUresult api_cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams *operations,
                                   unsigned flags)
{
    struct stream *stream;
    struct work work;
    TRY(stream_from_handle(handle, &stream));
    if (flags || count > MAX_BATCH || (count && !operations))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        TRY(work_from_memory_operation(stream->context, &operations[i], &work));
    for (unsigned i = 0; i < count; i++) {
        TRY(work_from_memory_operation(stream->context, &operations[i], &work));
        if (work.kind != WORK_COMMANDS)
            TRY(stream_submit(stream, &work));
    }
    return CUDA_SUCCESS;
}
