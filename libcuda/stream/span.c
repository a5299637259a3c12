#include "libcuda/stream/span.h"

#include "libcuda/device/pinning.h"
#include "libcuda/stream/gpu_clock.h"
#include "libcuda/stream/host_queue.h"

/* Behind so many grids, work reaches the GPU before its turn comes, so the time of its arrival would tell nothing. */
enum { LONG_BACKLOG = 3 };
enum { FIRST_SERIAL = 1 };

_Static_assert(sizeof(struct stamp) == sizeof(struct kmd_timestamp) &&
                   offsetof(struct stamp, time) == offsetof(struct kmd_timestamp, nanoseconds),
               "the GPU writes a stamp");

static _Thread_local struct timed_span *open_span __attribute__((tls_model("initial-exec")));

uint32_t kernel_end_serial(const struct journal *journal)
{
    return journal->has_counts ? OBSERVED_COUNTS_SERIAL : FIRST_SERIAL;
}

static void stamp_at(struct stamp *stamp, uint32_t serial, uint64_t ticks)
{
    stamp->is_in_ticks = true;
    stamp->time = ticks;
    atomic_store_explicit(&stamp->serial, serial, memory_order_release);
}

void stamp_on_host(struct kmd_time_request time)
{
    if (time.address)
        stamp_at((struct stamp *)time.address, time.serial, ticks_now());
}

static bool pin_chunks(void *chunks, size_t bytes)
{
    struct pinning *pinning;
    return pinning_create((uint64_t)chunks, bytes, false, &pinning) == CUDA_SUCCESS;
}

/* The stream's lock is held. */
static struct work_record *start_record(const struct timed_span *span, const struct journal *journal)
{
    struct stream *stream = span->stream;
    const struct context *context = stream->context;
    uint64_t bytes = align_up(work_layout_of(&span->facts, journal->has_counts).bytes, RECORD_ALIGNMENT);
    struct work_record *record = lane_claim(&stream->lane, bytes, pin_chunks);
    if (!record)
        return NULL;
    *record = (struct work_record){
        .head = record_head(RECORD_WORK, bytes),
        .correlation = this_correlation,
        .stream = stream->id,
        .context = context->id,
        .caller = this_correlation && !submits_late ? this_thread_id() : 0,
        .device = context->device->ordinal,
        .stream_kind = stream == context->legacy ? STREAM_LEGACY
                       : stream->is_internal     ? STREAM_OF_DRIVER
                                                 : STREAM_OF_PROGRAM,
        .issued = span->issued,
        .facts = span->facts,
    };
    lane_publish(&stream->lane, &record->head);
    return record;
}

/* NULL if there is to be no record, or the device's times could not be read. */
static struct journal *journal_for(const struct timed_span *span)
{
    struct journal *journal = UNLIKELY(leaves_no_records) ? NULL : journal_open();
    if (LIKELY(!journal || journal->devices[span->stream->context->device->ordinal].sample_count))
        return journal;
    journal->dropped++;
    return NULL;
}

static void begin(struct timed_span *span)
{
    span->record = NULL;
    span->pieces = span->last_serial = 0;
    span->issued = ticks_now();
    gpu_clock_follow(span->stream->context->device, span->issued);
}

static void finish(struct timed_span *span)
{
    struct work_record *record = span->record;
    if (!record)
        return;
    if (UNLIKELY(!span->last_serial)) { /* the GPU will write no end */
        if (record->facts.kind == FACTS_NETWORK)
            record->facts.network = (struct network_facts){0};
        stamp_at(&record->end, span->last_serial = FIRST_SERIAL, ticks_now());
    }
    atomic_store_explicit(&record->last_serial, span->last_serial, memory_order_release);
}

void timed_span_open(struct timed_span *span)
{
    begin(span);
    span->outer = open_span;
    open_span = span;
}

void timed_span_close(struct timed_span *span, CUresult result)
{
    open_span = span->outer;
    bool was_done_by_cpu = !span->pieces && result == CUDA_SUCCESS && span->facts.kind == FACTS_COPY;
    const struct journal *journal = UNLIKELY(was_done_by_cpu) ? journal_for(span) : NULL;
    if (journal) {
        lock_take(&span->stream->lock);
        span->record = start_record(span, journal);
        lock_give(&span->stream->lock);
    }
    finish(span);
}

void timed_span_has_waited(void)
{
    if (open_span && !open_span->pieces)
        open_span->issued = ticks_now();
}

static bool can_be_piece(enum work_kind kind)
{
    return kind == WORK_KERNEL || kind == WORK_COPY || kind == WORK_STORE || kind == WORK_NETWORK ||
           kind == WORK_HOST || kind == WORK_TASK;
}

static CUresult submit(struct stream *stream, struct queue *queue, const struct work *work, enum work_order order,
                       struct point done, const struct work_times *times)
{
    if (!queue)
        return host_queue_add(stream, work, done.value, times);
    queue_submit_timed(stream->context, queue, work, order, done, times);
    return CUDA_SUCCESS;
}

static CUresult submit_piece(struct timed_span *span, struct queue *queue, const struct work *work,
                             enum work_order order, struct point done)
{
    struct stream *stream = span->stream;
    struct work_times times = {0};
    const struct journal *journal = span->pieces++ ? NULL : journal_for(span);
    if (journal && (span->record = start_record(span, journal))) {
        if (order == ORDER_DEPEND && stream->last_timed != done.value - 1) /* else nothing would tell of its turn */
            order = ORDER_ACQUIRE;
        if (order != ORDER_DEPEND || done.value - *done.timeline - 1 < LONG_BACKLOG)
            times.start = (struct kmd_time_request){(uint64_t)&span->record->start, FIRST_SERIAL};
    }
    if (span->record && work->kind != WORK_NETWORK) {
        uint32_t serial = journal && span->facts.kind == FACTS_KERNEL ? kernel_end_serial(journal) : span->pieces;
        times.end = (struct kmd_time_request){(uint64_t)&span->record->end, serial};
    }
    TRY(submit(stream, queue, work, order, done, &times));
    if (times.end.address) {
        span->last_serial = times.end.serial;
        stream->last_timed = done.value;
    }
    return CUDA_SUCCESS;
}

CUresult submit_recorded(struct stream *stream, struct queue *queue, const struct work *work, enum work_order order,
                         struct point done)
{
    struct timed_span *span = open_span;
    if (LIKELY(span && span->stream == stream && can_be_piece(work->kind)))
        return submit_piece(span, queue, work, order, done);
    if (work->kind == WORK_WAIT_VALUE && !stream->is_internal) {
        struct timed_span wait = {stream, {FACTS_WAIT}};
        begin(&wait);
        CUresult result = submit_piece(&wait, queue, work, order, done);
        finish(&wait);
        return result;
    }
    if (work->kind == WORK_TIMESTAMP && stream->last_timed == done.value - 1) /* it takes no time to speak of */
        stream->last_timed = done.value;
    return submit(stream, queue, work, order, done, &(struct work_times){0});
}
