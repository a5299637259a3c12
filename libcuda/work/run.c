#include "libcuda/work/run.h"

#include "libcuda/launch/network.h"
#include "libcuda/launch/recorded.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/managed/managed.h"
#include "libcuda/stream/pause.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/observed.h"
#include "libcuda/transfer/transfer.h"

static CUresult wait_for_value(struct stream *stream, const struct work *work)
{
    struct point passed;
    bool listens = work->value.on_host && managed_may_move;
    if (listens)
        managed_before_listener();
    CUresult result = stream_enqueue(stream, work, &passed);
    if (listens)
        managed_after_listener(stream);
    else if (managed_may_move) /* the host may end this one too, by a copy */
        pause_note_listener(stream);
    if (result == CUDA_SUCCESS && work->value.on_host)
        stream->last_gate = passed.value;
    return result;
}

static inline CUresult dispatch(struct stream *stream, const struct work *work)
{
    switch (work->kind) {
    case WORK_KERNEL: return launch_kernel(stream, work);
    case WORK_COPY: return transfer_copy(stream, &work->copy);
    case WORK_FILL: return transfer_fill(stream, &work->fill);
    case WORK_NETWORK: return network_launch(work->network, stream);
    case WORK_WAIT_VALUE: return wait_for_value(stream, work);
    case WORK_WRITE_VALUE:
        return work->value.reduces ? builtin_reduce(stream, &work->value) : stream_enqueue(stream, work, NULL);
    default: return stream_enqueue(stream, work, NULL);
    }
}

/* transfer_copy tells of copies itself, since not all come this way. */
static CUresult run_observed(struct stream *stream, const struct work *work)
{
    if (work->kind == WORK_WAIT_VALUE || work->kind == WORK_WRITE_VALUE)
        observer->stream_gated(OBSERVED_STREAM(stream));
    return work->kind == WORK_FILL || work->kind == WORK_WRITE_VALUE ? transfer_observed(stream, work, dispatch)
                                                                     : dispatch(stream, work);
}

static CUresult run_watched(struct stream *stream, const struct work *work)
{
    return observer ? run_observed(stream, work) : dispatch(stream, work);
}

CUresult stream_run(struct stream *stream, const struct work *work)
{
    if (UNLIKELY(recording) && (work->kind == WORK_KERNEL || work->kind == WORK_FILL || work->kind == WORK_HOST))
        return run_recorded(stream, work, run_watched);
    return UNLIKELY(observer) ? run_observed(stream, work) : dispatch(stream, work);
}
