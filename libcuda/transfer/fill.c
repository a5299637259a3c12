/* Chooses how a fill is done: inside the commands, by a kernel, or by the courier of another device. */
#include "libcuda/managed/managed.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/courier.h"
#include "libcuda/transfer/transfer.h"

enum { STORED_FILL_LIMIT = 256 };

CUresult transfer_fill(struct stream *stream, const struct fill_work *fill)
{
    size_t row_bytes = fill->columns * fill->element_bytes, bytes = row_bytes * fill->rows;
    if (!bytes)
        return CUDA_SUCCESS;
    if (!fill->device)
        managed_take_in_childs_writes();
    if (fill->device && fill->device != stream->context->device) {
        TRY(courier_enqueue(stream, &(struct work){WORK_FILL, .fill = *fill}));
        struct allocation found;
        return note_foreign_access(stream, memory_find(fill->address, &found) ? found.context : NULL, fill->address,
                                   (fill->rows - 1) * fill->pitch + row_bytes);
    }
    /* A kernel is the cheaper one behind other kernels, but the first one has to be loaded. */
    if (bytes > STORED_FILL_LIMIT || fill_has_gaps(fill) || !stream_is_idle(stream))
        return builtin_fill(stream, fill);
    uint32_t words[STORED_FILL_LIMIT / sizeof(uint32_t)];
    for (size_t i = 0; i < divide_up(bytes, sizeof *words); i++)
        words[i] = fill_pattern(fill);
    return stream_enqueue_bytes(stream, fill->address, (const char *)words, bytes);
}
