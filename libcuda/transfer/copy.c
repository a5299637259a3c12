/* Chooses how a copy is done, from where its sides lie, its size, and whether its stream is idle. */
#include "libcuda/launch/recorded.h"
#include "libcuda/managed/managed.h"
#include "libcuda/memory/peer_access.h"
#include "libcuda/memory/pending_access.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"
#include "libcuda/transfer/box.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/courier.h"
#include "libcuda/transfer/observed.h"
#include "libcuda/transfer/transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_READ_LIMIT = 256,          /* each line takes a microsecond, and an engine about six for all */
    WINDOW_WRITE_LIMIT = 3 << 20,     /* of pageable memory; past this, threads that fill buffers are faster */
    STORE_LIMIT = 64 << 10,           /* what goes inside the commands, or at once through a window */
    KERNEL_OVER_BUS_LIMIT = 64 << 10, /* up to here an engine's start costs more than the bytes */
    SNAPSHOT_LIMIT = 4 << 20,         /* of a pageable source that is set aside for a busy stream */
    ALL_SNAPSHOTS_LIMIT = 32 << 20,
};

#define ENGINE_PART_BYTES GIB /* lengths and pitches have 32 bits */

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

static bool write_through_window(const struct copy_work *copy, size_t limit_bytes)
{
    if (!is_linear_up_to(copy, limit_bytes))
        return false;
    for (size_t done = 0, part; done < copy->row_bytes; done += part) {
        uint64_t to = copy->to.address + done;
        part = MIN(copy->row_bytes - done, BACKING_PAGE_BYTES - to % BACKING_PAGE_BYTES);
        if (!memory_write_directly(to, (const char *)copy->from.address + done, part))
            return false; /* another way writes it all again */
    }
    return true;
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
        return builtin_copy(stream, copy);
    return copy_by_engine(stream, copy);
}

static bool is_abroad(const struct stream *stream, const struct copy_work *copy)
{
    const struct device *own = stream->context->device, *to = copy->to.device, *from = copy->from.device;
    return (to && to != own) || (from && from != own);
}

static uint64_t extent_of(const struct copy_side *side, const struct copy_work *copy)
{
    return (copy->slices - 1) * side->slice_pitch + (copy->rows - 1) * side->pitch + copy->row_bytes;
}

static bool engine_reaches(const struct context *context, const struct copy_side *side, const struct copy_work *copy,
                           CUmemAccess_flags wanted)
{
    struct allocation found;
    if (!side->device || side->device == context->device)
        return true;
    if (side->array)
        return context_has_peer(context, side->device);
    return memory_find(side->address, &found) &&
           (context_access_to(context, &found, (struct range){side->address, extent_of(side, copy)}) & wanted) ==
               wanted;
}

static CUresult copy_abroad(struct stream *stream, const struct copy_work *copy)
{
    peer_access_enter();
    bool is_direct = engine_reaches(stream->context, &copy->to, copy, CU_MEM_ACCESS_FLAGS_PROT_READWRITE) &&
                     engine_reaches(stream->context, &copy->from, copy, CU_MEM_ACCESS_FLAGS_PROT_READ);
    CUresult result =
        is_direct ? copy_by_engine(stream, copy) : courier_enqueue(stream, &(struct work){WORK_COPY, .copy = *copy});
    peer_access_leave();
    return result;
}

/* Neither side is pageable. */
static CUresult copy_reachable(struct stream *stream, const struct copy_work *copy)
{
    if (is_abroad(stream, copy))
        return copy_abroad(stream, copy);
    if (copy->to.device && copy->from.device && builtin_can_copy(copy))
        return builtin_copy(stream, copy);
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
    return stream_enqueue_bytes(stream, copy->to.address, (const char *)copy->from.address, copy->row_bytes);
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
    timed_span_has_waited();
    return copy_pageable_now(stream, copy);
}

/* A free by the memory's own context must wait for this stream too. */
static CUresult note_if_foreign(struct stream *stream, const struct copy_side *side, const struct copy_work *copy)
{
    bool is_foreign =
        side->owner ? side->owner != stream->context : side->device && side->device != stream->context->device;
    if (LIKELY(!is_foreign))
        return CUDA_SUCCESS;
    return note_foreign_access(stream, side->owner, side->address, extent_of(side, copy));
}

/* The ways for device memory use only the GPU's addresses here, so they stay right if it moves. */
static void follow_managed(const struct stream *stream, struct copy_side *side)
{
    if (UNLIKELY(side->managed) && managed_is_in(stream->context->device, side->address))
        side->device = stream->context->device;
}

static CUresult copy_any(struct stream *stream, const struct copy_work *given)
{
    if (!given->row_bytes || !given->rows || !given->slices)
        return CUDA_SUCCESS;
    struct copy_work copy = copy_joined(*given);
    follow_managed(stream, &copy.to);
    follow_managed(stream, &copy.from);
    TRY(copy.to.pageable || copy.from.pageable ? copy_pageable(stream, &copy) : copy_reachable(stream, &copy));
    TRY(note_if_foreign(stream, &copy.to, &copy));
    return note_if_foreign(stream, &copy.from, &copy);
}

static bool is_own(const struct context *context, const struct copy_side *side)
{
    return !side->pageable && (!side->owner || side->owner == context) &&
           (!side->device || side->device == context->device);
}

bool copy_suits_kernel(const struct context *context, const struct copy_work *given, bool may_cross_bus)
{
    const struct copy_work copy = copy_joined(*given);
    if (!copy_bytes(&copy) || !is_own(context, &copy.to) || !is_own(context, &copy.from))
        return false;
    return copy.to.device && copy.from.device ? builtin_can_copy(&copy)
                                              : may_cross_bus && is_linear_up_to(&copy, KERNEL_OVER_BUS_LIMIT);
}

static CUresult copy_of_work(struct stream *stream, const struct work *work)
{
    return copy_any(stream, &work->copy);
}

static CUresult copy_watched(struct stream *stream, const struct work *work)
{
    return observer ? transfer_observed(stream, work, copy_of_work) : copy_of_work(stream, work);
}

CUresult transfer_copy(struct stream *stream, const struct copy_work *copy)
{
    if (LIKELY(!observer && !recording))
        return copy_any(stream, copy);
    const struct work work = {WORK_COPY, .copy = *copy};
    return recording ? run_recorded(stream, &work, copy_watched) : copy_watched(stream, &work);
}
