#include "libcuda/nested/start.h"

#include "libcuda/launch/check.h"
#include "libcuda/launch/recorded.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/transfer/box.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/observed.h"

#include <string.h>

/* Larger boxes lie in no memory, and would overflow the arithmetic of their kernels' grids. */
#define MAX_BOX_BYTES ((uint64_t)1 << 38)
enum { MAX_RUN_BYTES = 1 << 30, MAX_FILL_SLICES = 1 << 16 };

CUresult work_from_order(const struct order *order, const struct module *module, const struct kmd_grid *first,
                         void *buffer, struct work *work)
{
    const struct module_function *child = nesting_child_at(module, order->subject);
    if (!child || child->function.parameter_bytes > MAX_CHILD_PARAMETER_BYTES)
        return fail(CUDA_ERROR_LAUNCH_FAILED, "a kernel has launched %#lx, which is no kernel of its module",
                    order->subject);
    const struct function *function = &child->function;
    memset(buffer, 0, function->parameter_bytes);
    memcpy(buffer, order + 1, MIN(order->bytes - sizeof *order, function->parameter_bytes));
    *work = (struct work){WORK_KERNEL, .kernel = {function,
                                                  {.kernel = &function->kernel,
                                                   .parameters = buffer,
                                                   .dynamic_shared_bytes = order->shared_bytes,
                                                   .stack_bytes = function->uses_stack ? first->stack_bytes : 0,
                                                   .priority = first->priority,
                                                   .partition = first->partition}}};
    struct kmd_grid *grid = &work->kernel.grid;
    memcpy(grid->grid, order->grid_size, sizeof grid->grid);
    memcpy(grid->block, order->block_size, sizeof grid->block);
    return launch_check_child(function, grid) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

static CUresult run_builtin(struct stream *stream, const struct work *work)
{
    return work->kind == WORK_COPY ? builtin_copy(stream, &work->copy) : builtin_fill(stream, &work->fill);
}

static CUresult run_watched(struct stream *stream, const struct work *work)
{
    if (work->kind == WORK_KERNEL)
        return stream_enqueue(stream, work, NULL);
    return observer ? transfer_observed(stream, work, run_builtin) : run_builtin(stream, work);
}

CUresult start_work(struct stream *stream, const struct work *work)
{
    return recording ? run_recorded(stream, work, run_watched) : run_watched(stream, work);
}

static CUresult copy_box(struct stream *stream, const struct order_box *box)
{
    struct device *device = stream->context->device;
    const struct copy_work whole =
        copy_joined((struct copy_work){{box->to.address, box->to.pitch, box->to.slice_pitch, device},
                                       {box->from.address, box->from.pitch, box->from.slice_pitch, device},
                                       box->row_bytes,
                                       box->rows,
                                       box->slices});
    if (!copy_is_one_run(&whole))
        return start_work(stream, &(struct work){WORK_COPY, .copy = whole});
    for (size_t part = 0; part < copy_part_count(&whole, MAX_RUN_BYTES); part++)
        TRY(start_work(stream, &(struct work){WORK_COPY, .copy = copy_part(&whole, MAX_RUN_BYTES, part)}));
    return CUDA_SUCCESS;
}

static CUresult fill_box(struct stream *stream, struct order_box box)
{
    if (box.to.slice_pitch == box.rows * box.to.pitch) {
        box.rows *= box.slices;
        box.slices = 1;
    }
    if (box.slices > MAX_FILL_SLICES)
        return fail(CUDA_ERROR_LAUNCH_FAILED, "a kernel's fill may have %d slices with gaps between them",
                    MAX_FILL_SLICES);
    for (uint64_t slice = 0; slice < box.slices; slice++)
        TRY(start_work(
            stream,
            &(struct work){WORK_FILL, .fill = {box.to.address + slice * box.to.slice_pitch, box.to.pitch, box.row_bytes,
                                               box.rows, (uint8_t)box.from.address, 1, stream->context->device}}));
    return CUDA_SUCCESS;
}

/* The memory may be of a kernel's heap, which the table of allocations does not know. So the driver's kernels do these,
 * and a wrong address is their fault as it would be any kernel's. */
CUresult transfer_by_order(const struct order *order, struct stream *stream)
{
    const struct order_box *box = (const void *)(order + 1);
    if (!box->row_bytes || !box->rows || !box->slices)
        return CUDA_SUCCESS;
    if (box->rows > MAX_BOX_BYTES / box->row_bytes / box->slices)
        return fail(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel has asked to copy or fill %lu x %lu x %lu bytes",
                    box->row_bytes, box->rows, box->slices);
    return order->kind == ORDER_COPY ? copy_box(stream, box) : fill_box(stream, *box);
}
