#include "libcuda/work/run.h"

#include "libcuda/launch/network.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/transfer.h"

static CUresult wait_for_value(struct stream *stream, const struct work *work)
{
    struct point passed;
    TRY(stream_enqueue(stream, work, &passed));
    if (work->value.on_host)
        stream->last_gate = passed.value;
    return CUDA_SUCCESS;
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

static struct observed_rows observed_rows(const struct copy_side *side)
{
    return (struct observed_rows){side->tiling.rows ? 0 : side->address, side->pitch, side->slice_pitch};
}

static struct observed_transfer observed_transfer(const struct work *work)
{
    const struct copy_work *copy = &work->copy;
    const struct fill_work *fill = &work->fill;
    if (work->kind == WORK_COPY)
        return (struct observed_transfer){observed_rows(&copy->to), observed_rows(&copy->from), copy->row_bytes,
                                          copy->rows, copy->slices};
    if (work->kind == WORK_FILL)
        return (struct observed_transfer){
            {fill->address, fill->pitch}, {0}, fill->columns * fill->element_bytes, fill->rows, 1, true};
    return (struct observed_transfer){{work->value.address}, {0}, work->value.bytes, 1, 1, true};
}

/* A transfer is told of as the program asked for it, whichever way the driver takes. */
static CUresult run_observed(struct stream *stream, const struct work *work)
{
    if (work->kind == WORK_WAIT_VALUE || work->kind == WORK_WRITE_VALUE)
        observer->stream_gated(OBSERVED_STREAM(stream));
    if (work->kind != WORK_COPY && work->kind != WORK_FILL && work->kind != WORK_WRITE_VALUE)
        return dispatch(stream, work);
    struct point before;
    const struct observed_transfer transfer = observed_transfer(work);
    TRY(stream_mark(stream, &before));
    observer->transferring(OBSERVED_STREAM_AT(stream, before), &transfer);
    TRY(dispatch(stream, work));
    observer->advanced(OBSERVED_STREAM(stream));

    const struct copy_work *copy = &work->copy;
    if (work->kind == WORK_COPY && copy->timing != COPY_LATER &&
        (copy->to.pageable || (copy->from.pageable && copy->timing == COPY_IN_TURN)))
        observer->host_saw(observed_point(stream_point(stream)));
    return CUDA_SUCCESS;
}

CUresult stream_run(struct stream *stream, const struct work *work)
{
    return UNLIKELY(observer) ? run_observed(stream, work) : dispatch(stream, work);
}
