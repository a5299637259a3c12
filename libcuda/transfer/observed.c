#include "libcuda/transfer/observed.h"

#include "libcuda/stream/enqueue.h"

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

CUresult transfer_observed(struct stream *stream, const struct work *work,
                           CUresult (*run)(struct stream *stream, const struct work *work))
{
    struct point before;
    const struct observed_transfer transfer = observed_transfer(work);
    TRY(stream_mark(stream, &before));
    observer->transferring(OBSERVED_STREAM_AT(stream, before), &transfer);
    TRY(run(stream, work));
    observer->advanced(OBSERVED_STREAM(stream));

    const struct copy_work *copy = &work->copy;
    if (work->kind == WORK_COPY && copy->timing != COPY_LATER &&
        (copy->to.pageable || (copy->from.pageable && copy->timing == COPY_IN_TURN)))
        observer->host_saw(observed_point(stream_point(stream)));
    return CUDA_SUCCESS;
}
