/* Which activities are enabled, and those that this library records itself: external correlations and waits. */
#include "libcupti/library.h"

#include <pthread.h>
#include <string.h>

enum { KINDS = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION + 1 };
#define STILL_ENABLED UINT64_MAX
#define NO_OBJECT UINT32_MAX

/* A record may be read long after its call, so what counts is when the kind was last enabled. In ticks. */
static struct {
    _Atomic uint64_t since, until;
} periods[KINDS];
static _Atomic bool recorded_calls[2 * CALL_IDS]; /* by tag */

static _Thread_local struct {
    ARRAY(uint64_t) external_ids[CUPTI_EXTERNAL_CORRELATION_KIND_SIZE];
    uint64_t wait_start;
} this_thread;

static bool is_enabled(CUpti_ActivityKind kind)
{
    return periods[kind].until == STILL_ENABLED;
}

bool activity_was_enabled(CUpti_ActivityKind kind, uint64_t ticks)
{
    return ticks >= periods[kind].since && ticks < periods[kind].until;
}

bool activities_are_wanted(void)
{
    for (unsigned kind = 0; kind < KINDS; kind++)
        if (is_enabled(kind))
            return true;
    for (unsigned tag = 0; tag < COUNT_OF(recorded_calls); tag++)
        if (recorded_calls[tag])
            return true;
    return false;
}

/* ---- Hearing of calls ---- */

/* 0 for a call that is no wait. The runtime's waits are heard of as the driver's calls inside them. */
static uint32_t wait_type_of(const struct call_site *site)
{
    static const char *const stems[] = {
        [CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE] = "cuEventSynchronize",
        [CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT] = "cuStreamWaitEvent",
        [CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE] = "cuStreamSynchronize",
        [CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE] = "cuCtxSynchronize",
    };
    for (uint32_t type = 1; is_enabled(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) && type < COUNT_OF(stems); type++)
        if (!strncmp(site->symbol, stems[type], strlen(stems[type])))
            return type;
    return 0;
}

/* Work has the number of its call even where calls are not recorded. */
unsigned activity_wishes(const struct call_site *site)
{
    unsigned wishes = wait_type_of(site) ? WISH_HEAR | WISH_NUMBER : 0;
    if (recorded_calls[site->tag])
        return wishes | WISH_RECORD | WISH_NUMBER |
               (is_enabled(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) ? WISH_HEAR : 0);
    bool is_left_out = is_enabled(site->is_of_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER);
    return is_left_out ? wishes : wishes | WISH_NUMBER;
}

void activity_enters(UNUSED const struct call *call)
{
    if (is_enabled(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION))
        this_thread.wait_start = ticks_now();
}

/* Leaves an activity in the journal, with its times in ticks. */
#define KEEP(type, ...)                               \
    ({                                                \
        const struct {                                \
            struct record head;                       \
            type activity;                            \
        } kept = {{0}, {__VA_ARGS__}};                \
        driver->add(RECORD_KEPT, &kept, sizeof kept); \
    })

static void keep_wait(const struct call *call, uint32_t type)
{
    void *const *arguments = call->arguments;
    uint64_t context = NO_OBJECT, stream = NO_OBJECT, event = NO_OBJECT;
    driver->identify(ID_OF_CONTEXT, NULL, &context);
    if (type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT ||
        type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE)
        driver->identify(ID_OF_STREAM,
                         arguments[0]
                             ?: strstr(call->site->symbol, "_ptsz") ? CU_STREAM_PER_THREAD
                                                                    : NULL,
                         &stream);
    if (type <= CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT) /* events have no numbers but their handles */
        event = (uintptr_t)arguments[type == CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT] / sizeof(void *);
    KEEP(CUpti_ActivitySynchronization2, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, type,
         this_thread.wait_start ?: ticks_now(), ticks_now(), call->correlation, context, stream, event, 0,
         call->result);
    this_thread.wait_start = 0;
}

void activity_leaves(const struct call *call)
{
    uint32_t wait_type = wait_type_of(call->site);
    if (!*driver->recording)
        return;
    if (wait_type)
        keep_wait(call, wait_type);
    if (!(call->wishes & WISH_RECORD) || !is_enabled(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION))
        return;
    __typeof__(&*this_thread.external_ids) stacks = this_thread.external_ids;
    for (uint32_t kind = 0; kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE; kind++)
        if (stacks[kind].count)
            KEEP(CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                 stacks[kind].items[stacks[kind].count - 1], call->correlation);
}

/* ---- External correlations ---- */

static pthread_key_t stacks_key;

static void free_stacks(UNUSED void *value)
{
    for (uint32_t kind = 0; kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE; kind++)
        ARRAY_FREE(&this_thread.external_ids[kind]);
}

static void make_key(void)
{
    pthread_key_create(&stacks_key, free_stacks);
}

CUptiResult cuptiActivityPushExternalCorrelationId(uint32_t kind, uint64_t id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REFUSE_UNLESS(kind && kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE);
    __typeof__(&*this_thread.external_ids) stack = &this_thread.external_ids[kind];
    if (UNLIKELY(!stack->items)) {
        pthread_once(&once, make_key);
        pthread_setspecific(stacks_key, stack);
    }
    return ARRAY_PUSH(stack, id) ? CUPTI_SUCCESS : refuse(CUPTI_ERROR_OUT_OF_MEMORY, "out of memory");
}

CUptiResult cuptiActivityPopExternalCorrelationId(uint32_t kind, uint64_t *id)
{
    REFUSE_UNLESS(kind && kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE);
    __typeof__(&*this_thread.external_ids) stack = &this_thread.external_ids[kind];
    if (!stack->count)
        return refuse(CUPTI_ERROR_QUEUE_EMPTY, "this thread has pushed no external correlation of kind %u", kind);
    stack->count--;
    if (id)
        *id = stack->items[stack->count];
    return CUPTI_SUCCESS;
}

/* ---- Enabling ---- */

static CUptiResult follow_change(void)
{
    TRY(driver_follow_wishes());
    return buffers_keep_filling();
}

static void set_kind(CUpti_ActivityKind kind, bool enable)
{
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME)
        for (uint32_t id = 1; id < CALL_IDS; id++)
            recorded_calls[call_tag(kind == CUPTI_ACTIVITY_KIND_RUNTIME, id)] = enable;
    if (enable == is_enabled(kind))
        return;
    if (enable)
        periods[kind].since = ticks_now();
    periods[kind].until = enable ? STILL_ENABLED : ticks_now();
}

/* A marker's data are its colour and payload, which are not kept, but clients ask for both kinds together. */
static bool is_served(CUpti_ActivityKind kind)
{
    return activity_bytes(kind) || kind == CUPTI_ACTIVITY_KIND_MARKER_DATA;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (!is_served(kind))
        return refuse(kind ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_ERROR_INVALID_KIND,
                      "activities of kind %u are not supported; docs/tracing.md lists those that are", kind);
    TRY(driver_claim());
    buffers_fill(); /* with what is left of the last period */
    set_kind(kind, true);
    return follow_change();
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (!is_served(kind))
        return CUPTI_SUCCESS;
    set_kind(kind, false);
    return follow_change();
}

static CUptiResult set_call(bool is_of_runtime, uint32_t id, bool enable)
{
    REFUSE_UNLESS(id && id < CALL_IDS);
    TRY(enable ? driver_claim() : CUPTI_SUCCESS);
    recorded_calls[call_tag(is_of_runtime, id)] = enable;
    return follow_change();
}

CUptiResult cuptiActivityEnableDriverApi(uint32_t id, uint8_t enable)
{
    return set_call(false, id, enable);
}

CUptiResult cuptiActivityEnableRuntimeApi(uint32_t id, uint8_t enable)
{
    return set_call(true, id, enable);
}

/* It adds to the records of events, which cannot be enabled. */
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(UNUSED uint8_t enable)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    callbacks_end();
    for (unsigned kind = 0; kind < KINDS; kind++)
        set_kind(kind, false);
    TRY(driver_follow_wishes());
    cuptiActivityFlushAll(0);
    return CUPTI_SUCCESS;
}
