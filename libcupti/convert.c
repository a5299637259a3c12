/* From the journal's records to CUPTI's. */
#include "libcupti/library.h"

#include <string.h>
#include <unistd.h>

struct conversion {
    struct clock_line clock;
    void (*deliver)(const void *activity);
    uint32_t process;
};

static uint64_t time_of(const struct conversion *conversion, uint64_t ticks)
{
    return clock_convert(&conversion->clock, ticks);
}

/* ---- Records of threads ---- */

static uint32_t id_of(const struct thread_record *thread)
{
    return thread_id_type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? thread->system_id : (uint32_t)thread->posix_id;
}

static void convert_call(const struct conversion *conversion, uint32_t thread, const struct call_record *call)
{
    conversion->deliver(
        &(CUpti_ActivityAPI){call->tag >= CALL_IDS ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER,
                             call->tag % CALL_IDS, time_of(conversion, call->start), time_of(conversion, call->end),
                             conversion->process, thread, call->correlation, call->result});
}

/* An activity only points to its texts, which must last for good, as the journal's names do. */
static const char *lasting(const char *text)
{
    return driver->text(driver->name(text));
}

static void convert_note(const struct conversion *conversion, uint32_t thread, const struct note_record *note)
{
    static const uint32_t flags[] = {
        [NOTE_MARK] = CUPTI_ACTIVITY_FLAG_MARKER_INSTANTANEOUS,
        [NOTE_PUSH] = CUPTI_ACTIVITY_FLAG_MARKER_START,
        [NOTE_POP] = CUPTI_ACTIVITY_FLAG_MARKER_END,
        [NOTE_RANGE_STARTS] = CUPTI_ACTIVITY_FLAG_MARKER_START,
        [NOTE_RANGE_ENDS] = CUPTI_ACTIVITY_FLAG_MARKER_END,
    };
    if (note->kind < COUNT_OF(flags) && activity_was_enabled(CUPTI_ACTIVITY_KIND_MARKER, note->end))
        conversion->deliver(
            &(CUpti_ActivityMarker2){CUPTI_ACTIVITY_KIND_MARKER,
                                     flags[note->kind],
                                     time_of(conversion, note->end),
                                     note->id,
                                     CUPTI_ACTIVITY_OBJECT_THREAD,
                                     {conversion->process, thread},
                                     flags[note->kind] == CUPTI_ACTIVITY_FLAG_MARKER_END ? NULL : lasting(note->text),
                                     note->domain ? driver->text(note->domain) : NULL});
    else if (note->kind == NOTE_THREAD_NAME && activity_was_enabled(CUPTI_ACTIVITY_KIND_NAME, note->end))
        conversion->deliver(&(CUpti_ActivityName){CUPTI_ACTIVITY_KIND_NAME,
                                                  CUPTI_ACTIVITY_OBJECT_THREAD,
                                                  {conversion->process, note->id},
                                                  lasting(note->text)});
    else if (note->kind == NOTE_COMPILATION && activity_was_enabled(CUPTI_ACTIVITY_KIND_OVERHEAD, note->end))
        conversion->deliver(&(CUpti_ActivityOverhead3){CUPTI_ACTIVITY_KIND_OVERHEAD,
                                                       CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER,
                                                       CUPTI_ACTIVITY_OBJECT_THREAD,
                                                       {conversion->process, thread},
                                                       time_of(conversion, note->start),
                                                       time_of(conversion, note->end),
                                                       note->correlation});
}

static void convert_kept(const struct conversion *conversion, const void *activity)
{
    if (((const CUpti_Activity *)activity)->kind != CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) {
        conversion->deliver(activity);
        return;
    }
    CUpti_ActivitySynchronization2 wait = *(const CUpti_ActivitySynchronization2 *)activity;
    wait.start = time_of(conversion, wait.start);
    wait.end = time_of(conversion, wait.end);
    conversion->deliver(&wait);
}

static void visit_host_record(void *data, const struct thread_record *thread, const struct record *record)
{
    switch (record->kind) {
    case RECORD_CALL: convert_call(data, id_of(thread), (const struct call_record *)record); break;
    case RECORD_NOTE: convert_note(data, id_of(thread), (const struct note_record *)record); break;
    case RECORD_KEPT: convert_kept(data, ((const struct kept_record *)record)->words); break;
    default: break;
    }
}

/* ---- Records of streams ---- */

/* The members that all kinds of work have, though in different places. */
#define MEMBERS_OF_WORK(work)                                                           \
    .start = (work)->start, .end = (work)->end, .deviceId = (work)->record->device,     \
    .contextId = (work)->record->context, .streamId = (work)->record->stream,           \
    .correlationId = (work)->record->correlation, .graphNodeId = (work)->facts->origin, \
    .graphId = (work)->facts->origin >> ORIGIN_NODE_BITS

/* Each reading has its own line, a few nanoseconds off the last, by which work must not overlap what it followed. */
static struct timed_work on_clients_clock(const struct conversion *conversion, struct timed_work work)
{
    enum { REMEMBERED_STREAMS = 256, MOST_CLOCK_STEP = 10000 /* more is a change of the clock */ };
    static struct clock_pair ends[REMEMBERED_STREAMS];
    struct clock_pair *last = &ends[work.record->stream % REMEMBERED_STREAMS];
    uint64_t start = time_of(conversion, work.start), end = time_of(conversion, work.end);
    if (work.start >= last->from && last->to - start < MOST_CLOCK_STEP)
        start = last->to;
    if (work.end >= last->from)
        *last = (struct clock_pair){work.end, MAX(start, end)};
    work.start = start;
    work.end = MAX(start, end);
    return work;
}

static void convert_kernel(const struct conversion *conversion, const struct timed_work *work, CUpti_ActivityKind kind)
{
    static int64_t last_grid;
    const struct kernel_facts *kernel = &work->facts->kernel;
    conversion->deliver(&(CUpti_ActivityKernel13){
        kind,
        MEMBERS_OF_WORK(work),
        .completed = work->end,
        .registersPerThread = kernel->registers,
        .partitionedGlobalCacheRequested = CUPTI_ACTIVITY_PARTITIONED_GLOBAL_CACHE_CONFIG_OFF,
        .partitionedGlobalCacheExecuted = CUPTI_ACTIVITY_PARTITIONED_GLOBAL_CACHE_CONFIG_OFF,
        .gridX = (int32_t)kernel->grid[0],
        .gridY = (int32_t)kernel->grid[1],
        .gridZ = (int32_t)kernel->grid[2],
        .blockX = kernel->block[0],
        .blockY = kernel->block[1],
        .blockZ = kernel->block[2],
        .staticSharedMemory = (int32_t)kernel->static_shared_bytes,
        .dynamicSharedMemory = (int32_t)kernel->dynamic_shared_bytes,
        .gridId = ++last_grid,
        .name = driver->text(kernel->name),
        .launchType = kernel->is_cooperative ? CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE : 0,
        .isSharedMemoryCarveoutRequested = kernel->carveout_percent >= 0,
        .sharedMemoryCarveoutRequested = MAX(kernel->carveout_percent, 0),
        .channelType = CUPTI_CHANNEL_TYPE_COMPUTE,
        .clusterX = kernel->cluster[0],
        .clusterY = kernel->cluster[1],
        .clusterZ = kernel->cluster[2],
        .priority = kernel->priority,
    });
}

static uint8_t memory_kind_of(struct side_facts side)
{
    static const uint8_t kinds[PLACE_COUNT] = {
        [PLACE_PAGEABLE] = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, [PLACE_PINNED] = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
        [PLACE_DEVICE] = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,     [PLACE_ARRAY] = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY,
        [PLACE_MANAGED] = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
    };
    return kinds[side.place % PLACE_COUNT];
}

enum side_class { HOST, DEVICE, ARRAY, SIDE_CLASSES };

static enum side_class class_of(struct side_facts side)
{
    return side.place == PLACE_ARRAY                                   ? ARRAY
           : side.place == PLACE_DEVICE || side.place == PLACE_MANAGED ? DEVICE
                                                                       : HOST;
}

static void convert_copy(const struct conversion *conversion, const struct timed_work *work)
{
    static const uint8_t directions[SIDE_CLASSES][SIDE_CLASSES] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA},
        {CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA},
    };
    const struct transfer_facts *copy = &work->facts->transfer;
    const struct work_record *record = work->record;
    bool is_wanted = activity_was_enabled(CUPTI_ACTIVITY_KIND_MEMCPY, record->issued);
    if (copy->to.place == PLACE_DEVICE && copy->from.place == PLACE_DEVICE && copy->to.device != copy->from.device) {
        if (is_wanted || activity_was_enabled(CUPTI_ACTIVITY_KIND_MEMCPY2, record->issued))
            conversion->deliver(&(CUpti_ActivityMemcpyPtoP5){
                CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, memory_kind_of(copy->from),
                memory_kind_of(copy->to), .bytes = copy->bytes, MEMBERS_OF_WORK(work), .srcDeviceId = copy->from.device,
                .srcContextId = copy->from.device == record->device ? record->context : 0,
                .dstDeviceId = copy->to.device, .dstContextId = copy->to.device == record->device ? record->context : 0,
                .channelType = CUPTI_CHANNEL_TYPE_ASYNC_MEMCPY});
    } else if (is_wanted) {
        conversion->deliver(&(CUpti_ActivityMemcpy7){
            CUPTI_ACTIVITY_KIND_MEMCPY, directions[class_of(copy->from)][class_of(copy->to)],
            memory_kind_of(copy->from), memory_kind_of(copy->to), .bytes = copy->bytes, MEMBERS_OF_WORK(work),
            .channelType = CUPTI_CHANNEL_TYPE_ASYNC_MEMCPY, .copyCount = 1});
    }
}

static void visit_work(void *data, const struct timed_work *in_ticks)
{
    const struct conversion *conversion = data;
    const struct timed_work converted = on_clients_clock(conversion, *in_ticks), *work = &converted;
    const struct transfer_facts *fill = &work->facts->transfer;
    uint64_t issued = work->record->issued;
    enum facts_kind kind = work->is_unfinished ? FACTS_KINDS : work->facts->kind;
    if (kind == FACTS_KERNEL && activity_was_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, issued))
        convert_kernel(conversion, work, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    else if (kind == FACTS_KERNEL && activity_was_enabled(CUPTI_ACTIVITY_KIND_KERNEL, issued))
        convert_kernel(conversion, work, CUPTI_ACTIVITY_KIND_KERNEL);
    else if (kind == FACTS_COPY)
        convert_copy(conversion, work);
    else if (kind == FACTS_FILL && activity_was_enabled(CUPTI_ACTIVITY_KIND_MEMSET, issued))
        conversion->deliver(&(CUpti_ActivityMemset5){CUPTI_ACTIVITY_KIND_MEMSET, fill->value, fill->bytes,
                                                     MEMBERS_OF_WORK(work), .memoryKind = memory_kind_of(fill->to),
                                                     .channelType = CUPTI_CHANNEL_TYPE_COMPUTE});
}

uint64_t convert_records(struct clock_line clock, void (*deliver)(const void *activity))
{
    struct conversion conversion = {clock, deliver, getpid()};
    return driver->read(&(struct journal_visitor){visit_host_record, visit_work, &conversion});
}
