#include "libcuda/transfer/transfer.h"

#include "libcuda/base/deferred.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/queue.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/courier.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_READ_LIMIT = 256,      /* each line takes a microsecond, and an engine about six for all */
    WINDOW_WRITE_LIMIT = 1 << 20, /* of pageable memory, which would else be copied twice */
    STORE_LIMIT = 64 << 10,       /* what goes inside the commands, or at once through a window */
    STORED_FILL_LIMIT = 256,
    KERNEL_OVER_BUS_LIMIT = 64 << 10, /* up to here an engine's start costs more than the bytes */
    SNAPSHOT_LIMIT = 4 << 20,         /* of a pageable source that is set aside for a busy stream */
    ALL_SNAPSHOTS_LIMIT = 32 << 20,
};

#define ENGINE_PART_BYTES GIB /* lengths and pitches have 32 bits */

size_t copy_part_count(const struct copy_work *copy, size_t limit_bytes)
{
    size_t in_slice = copy->row_bytes > limit_bytes ? divide_up(copy->row_bytes, limit_bytes) * copy->rows
                                                    : divide_up(copy->rows, limit_bytes / copy->row_bytes);
    return in_slice * copy->slices;
}

struct copy_work copy_part(const struct copy_work *copy, size_t limit_bytes, size_t index)
{
    size_t in_slice = copy_part_count(copy, limit_bytes) / copy->slices, slice = index / in_slice, row, column = 0;
    struct copy_work part = *copy;
    index %= in_slice;
    if (copy->row_bytes > limit_bytes) {
        size_t in_row = in_slice / copy->rows;
        row = index / in_row;
        column = index % in_row * limit_bytes;
        part.row_bytes = MIN(limit_bytes, copy->row_bytes - column);
        part.rows = 1;
    } else {
        size_t rows = limit_bytes / copy->row_bytes;
        row = index * rows;
        part.rows = MIN(rows, copy->rows - row);
    }
    part.slices = 1;
    copy_side_advance(&part.to, column, row, slice);
    copy_side_advance(&part.from, column, row, slice);
    return part;
}

void copy_on_host(const struct copy_work *copy)
{
    for (size_t slice = 0; slice < copy->slices; slice++)
        for (size_t row = 0; row < copy->rows; row++)
            memmove((char *)copy->to.address + slice * copy->to.slice_pitch + row * copy->to.pitch,
                    (const char *)copy->from.address + slice * copy->from.slice_pitch + row * copy->from.pitch,
                    copy->row_bytes);
}

/* Slices and rows that follow one another without a gap on both sides become one. */
static struct copy_work joined(struct copy_work copy)
{
    if (copy.slices > 1 && copy.to.slice_pitch == copy.to.pitch * copy.rows &&
        copy.from.slice_pitch == copy.from.pitch * copy.rows) {
        copy.rows *= copy.slices;
        copy.slices = 1;
    }
    if (copy.rows > 1 && copy.to.pitch == copy.row_bytes && copy.from.pitch == copy.row_bytes) {
        copy.row_bytes *= copy.rows;
        copy.rows = 1;
    }
    return copy;
}

static bool is_linear_up_to(const struct copy_work *copy, size_t limit_bytes)
{
    return copy_is_one_run(copy) && copy->row_bytes <= limit_bytes;
}

/* Waits for all that the stream's next work would come after. */
static CUresult await_turn(struct stream *stream)
{
    struct context *context = stream->context;
    if (stream_is_blocking(stream) && stream != context->legacy)
        TRY(point_wait(context, stream_point(context->legacy)));
    return stream_synchronize(stream);
}

static CUresult copy_by_engine(struct stream *stream, const struct copy_work *copy)
{
    struct work work = {WORK_COPY};
    if (copy_part_count(copy, ENGINE_PART_BYTES) > copy->slices) {
        for (size_t i = 0; i < copy_part_count(copy, ENGINE_PART_BYTES); i++) {
            work.copy = copy_part(copy, ENGINE_PART_BYTES, i);
            TRY(stream_enqueue(stream, &work, NULL));
        }
        return CUDA_SUCCESS;
    }
    for (size_t slice = 0; slice < copy->slices; slice += KMD_MAX_TRANSFERS) {
        work.copy = *copy;
        work.copy.slices = MIN(copy->slices - slice, KMD_MAX_TRANSFERS);
        copy_side_advance(&work.copy.to, 0, 0, slice);
        copy_side_advance(&work.copy.from, 0, 0, slice);
        TRY(stream_enqueue(stream, &work, NULL));
    }
    return CUDA_SUCCESS;
}

static CUresult store(struct stream *stream, uint64_t address, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += KMD_MAX_STORE_BYTES) {
        const struct work work = {WORK_STORE,
                                  .store = {address + done, data + done, MIN(bytes - done, KMD_MAX_STORE_BYTES)}};
        TRY(stream_enqueue(stream, &work, NULL));
    }
    return CUDA_SUCCESS;
}

static bool write_through_window(const struct copy_work *copy, size_t limit_bytes)
{
    return is_linear_up_to(copy, limit_bytes) &&
           memory_write_directly(copy->to.address, (const void *)copy->from.address, copy->row_bytes);
}

static bool read_through_window(const struct copy_work *copy)
{
    return is_linear_up_to(copy, WINDOW_READ_LIMIT) &&
           memory_read_directly((void *)copy->to.address, copy->from.address, copy->row_bytes);
}

/* A kernel keeps its place in the stream more cheaply than an engine. But it needs an SM, which another stream's
 * kernel may hold while it waits for this very copy. */
static CUresult copy_over_bus(struct stream *stream, const struct copy_work *copy)
{
    if (is_linear_up_to(copy, KERNEL_OVER_BUS_LIMIT) && stream_has_compute_alone(stream))
        return builtin_copy(stream, copy->to.address, copy->from.address, copy->row_bytes);
    return copy_by_engine(stream, copy);
}

static bool is_abroad(const struct stream *stream, const struct copy_work *copy)
{
    const struct device *own = stream->context->device, *to = copy->to.device, *from = copy->from.device;
    return (to && to != own) || (from && from != own);
}

/* Neither side is pageable. */
static CUresult copy_reachable(struct stream *stream, const struct copy_work *copy)
{
    if (is_abroad(stream, copy))
        return courier_enqueue(stream, &(struct work){WORK_COPY, .copy = *copy});
    if (copy->to.device && copy->from.device && builtin_can_copy(copy))
        return builtin_copy(stream, copy->to.address, copy->from.address, copy->row_bytes);
    if (!copy->to.device == !copy->from.device)
        return copy_by_engine(stream, copy);
    bool is_done = stream_is_idle(stream) &&
                   (copy->to.device ? write_through_window(copy, STORE_LIMIT) : read_through_window(copy));
    return is_done ? CUDA_SUCCESS : copy_over_bus(stream, copy);
}

static _Atomic size_t snapshot_bytes;

static void free_snapshot(void *piece)
{
    snapshot_bytes -= ((struct piece *)piece)->bytes;
    heap_free(piece);
    free(piece);
}

/* NULL past the limits, or without memory. */
static struct piece *allocate_snapshot(size_t bytes)
{
    if (bytes > SNAPSHOT_LIMIT || snapshot_bytes + bytes > ALL_SNAPSHOTS_LIMIT)
        return NULL;
    struct piece *piece = malloc(sizeof *piece);
    if (!piece || heap_allocate(&host_heap, bytes, piece) != CUDA_SUCCESS) {
        free(piece);
        return NULL;
    }
    snapshot_bytes += piece->bytes;
    return piece;
}

/* Reads the source into pinned memory now, and lets the stream copy it from there. */
static CUresult copy_from_snapshot(struct stream *stream, const struct copy_work *copy, struct piece *snapshot)
{
    struct copy_work now = *copy, later = *copy;
    now.to = later.from = (struct copy_side){snapshot->address, copy->row_bytes, copy->row_bytes * copy->rows};
    copy_on_host(&now);
    CUresult result = copy_reachable(stream, &later);
    run_after(stream->context, stream_point(stream), free_snapshot, snapshot);
    return result;
}

static bool can_store(const struct stream *stream, const struct copy_work *copy)
{
    return copy->to.device == stream->context->device && is_linear_up_to(copy, STORE_LIMIT);
}

static CUresult store_copy(struct stream *stream, const struct copy_work *copy)
{
    return store(stream, copy->to.address, (const char *)copy->from.address, copy->row_bytes);
}

/* All that the copy comes after has ended. */
static CUresult copy_pageable_now(struct stream *stream, const struct copy_work *copy)
{
    if (copy->to.device ? write_through_window(copy, WINDOW_WRITE_LIMIT)
                        : copy->from.device && read_through_window(copy))
        return CUDA_SUCCESS;
    return can_store(stream, copy) ? store_copy(stream, copy) : courier_copy(stream->context, copy);
}

static CUresult copy_pageable(struct stream *stream, const struct copy_work *copy)
{
    bool is_idle = stream_is_idle(stream);
    if (is_idle && can_store(stream, copy))
        return copy_pageable_now(stream, copy);
    if (!is_idle && copy->timing == COPY_LATER)
        return courier_enqueue(stream, &(struct work){WORK_COPY, .copy = *copy});
    if (!is_idle && copy->timing == COPY_READS_AT_ONCE && !copy->to.pageable) {
        if (can_store(stream, copy))
            return store_copy(stream, copy);
        struct piece *snapshot = allocate_snapshot(copy_bytes(copy));
        if (snapshot)
            return copy_from_snapshot(stream, copy, snapshot);
    }
    TRY(await_turn(stream));
    return copy_pageable_now(stream, copy);
}

/* A free by the memory's own context must wait for this stream too. */
static CUresult note_if_foreign(struct stream *stream, const struct copy_side *side, const struct copy_work *copy)
{
    bool is_foreign =
        side->owner ? side->owner != stream->context : side->device && side->device != stream->context->device;
    if (LIKELY(!is_foreign))
        return CUDA_SUCCESS;
    return note_foreign_access(stream, side->owner, side->address,
                               (copy->slices - 1) * side->slice_pitch + (copy->rows - 1) * side->pitch +
                                   copy->row_bytes);
}

CUresult transfer_copy(struct stream *stream, const struct copy_work *given)
{
    if (!given->row_bytes || !given->rows || !given->slices)
        return CUDA_SUCCESS;
    const struct copy_work copy = joined(*given);
    TRY(copy.to.pageable || copy.from.pageable ? copy_pageable(stream, &copy) : copy_reachable(stream, &copy));
    TRY(note_if_foreign(stream, &copy.to, &copy));
    return note_if_foreign(stream, &copy.from, &copy);
}

/* The value, repeated to fill a word. */
static uint32_t fill_pattern(const struct fill_work *fill)
{
    uint32_t element_max = UINT32_MAX >> (UINT32_WIDTH - fill->element_bytes * UINT8_WIDTH);
    return (fill->value & element_max) * (UINT32_MAX / element_max);
}

CUresult transfer_fill(struct stream *stream, const struct fill_work *fill)
{
    size_t row_bytes = fill->columns * fill->element_bytes, bytes = row_bytes * fill->rows;
    if (!bytes)
        return CUDA_SUCCESS;
    if (fill->device && fill->device != stream->context->device) {
        TRY(courier_enqueue(stream, &(struct work){WORK_FILL, .fill = *fill}));
        struct allocation found;
        return note_foreign_access(stream, memory_find(fill->address, &found) ? found.context : NULL, fill->address,
                                   (fill->rows - 1) * fill->pitch + row_bytes);
    }
    if (fill->rows > 1 && fill->pitch != row_bytes)
        return builtin_fill_rows(stream, fill, fill_pattern(fill));
    /* A kernel is the cheaper one behind other kernels, but the first one has to be loaded. */
    if (bytes > STORED_FILL_LIMIT || !stream_is_idle(stream))
        return builtin_fill(stream, fill->address, fill_pattern(fill), bytes);
    uint32_t words[STORED_FILL_LIMIT / sizeof(uint32_t)];
    for (size_t i = 0; i < divide_up(bytes, sizeof *words); i++)
        words[i] = fill_pattern(fill);
    return store(stream, fill->address, (const char *)words, bytes);
}
