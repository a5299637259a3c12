/* The client's buffers and its clock. A thread reads the journal into the buffers while activities are enabled. */
#include "libcupti/library.h"
#include "util/thread.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PAUSE_US = 10000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

static uint64_t real_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static CUpti_TimestampCallbackFunc *_Atomic client_clock = real_time_ns;
static _Atomic uint64_t dropped;

/* The client is called under the lock, and may call back. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
    CUpti_BuffersCallbackRequestFunc *request;
    CUpti_BuffersCallbackCompleteFunc *complete;
    CUpti_BuffersCallbackRequestFunc_v2 *request_v2;
    CUpti_BuffersCallbackCompleteFunc_v2 *complete_v2;
} client;
static struct buffer {
    uint8_t *start;
    size_t bytes, used_bytes, records, most_records;
} buffer;
static struct clock_pair first_sample; /* of the client's clock */
static uint64_t flush_period_ns, last_flush_ns;
static bool is_busy, has_thread, was_refused;

size_t activity_bytes(uint32_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(CUpti_ActivityKernel13);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(CUpti_ActivityMemcpy7);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(CUpti_ActivityMemcpyPtoP5);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(CUpti_ActivityMemset5);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME: return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_NAME: return sizeof(CUpti_ActivityName);
    case CUPTI_ACTIVITY_KIND_MARKER: return sizeof(CUpti_ActivityMarker2);
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return sizeof(CUpti_ActivityOverhead3);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: return sizeof(CUpti_ActivitySynchronization2);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    default: return 0;
    }
}

/* ---- Filling ---- */

static void give_back(void)
{
    const struct buffer full = buffer;
    buffer = (struct buffer){0};
    if (full.start && client.complete)
        client.complete(NULL, 0, full.start, full.bytes, full.used_bytes);
    else if (full.start)
        client.complete_v2(full.start, full.bytes, full.used_bytes,
                           &(CUpti_BufferCallbackCompleteInfo){sizeof(CUpti_BufferCallbackCompleteInfo)});
}

static bool has_room(size_t bytes)
{
    return buffer.start && bytes <= buffer.bytes - buffer.used_bytes &&
           (!buffer.most_records || buffer.records < buffer.most_records);
}

/* A client that has no buffer to give is asked only once in a reading. */
static void deliver(const void *activity)
{
    size_t bytes = activity_bytes(((const CUpti_Activity *)activity)->kind);
    if (!has_room(bytes) && !was_refused) {
        give_back();
        if (client.request)
            client.request(&buffer.start, &buffer.bytes, &buffer.most_records);
        else if (client.request_v2)
            client.request_v2(&buffer.start, &buffer.bytes, &buffer.most_records,
                              &(CUpti_BufferCallbackRequestInfo){sizeof(CUpti_BufferCallbackRequestInfo)});
        was_refused = !has_room(bytes);
    }
    if (!has_room(bytes)) {
        dropped++;
        return;
    }
    memcpy(buffer.start + buffer.used_bytes, activity, bytes);
    buffer.used_bytes += bytes;
    buffer.records++;
}

static void fill(bool flushes)
{
    pthread_mutex_lock(&lock);
    if (!is_busy) {
        is_busy = true;
        was_refused = false;
        if (!first_sample.from)
            first_sample = clock_pair_now(client_clock);
        if (driver_is_ours())
            dropped += convert_records(clock_line_through(first_sample, clock_pair_now(client_clock)), deliver);
        if (flushes || (flush_period_ns && monotonic_ns() - last_flush_ns >= flush_period_ns)) {
            give_back();
            last_flush_ns = monotonic_ns();
        }
        is_busy = false;
    }
    pthread_mutex_unlock(&lock);
}

void buffers_fill(void)
{
    fill(false);
}

static void *keep_filling(UNUSED void *argument)
{
    for (bool goes_on = true; goes_on;) {
        usleep(PAUSE_US);
        pthread_mutex_lock(&lock);
        goes_on = has_thread = activities_are_wanted();
        if (goes_on)
            buffers_fill();
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* The lock's owner has another number in the child, which could not give it up. */
static void leave_parent(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    has_thread = false;
}

static void prepare_process(void)
{
    pthread_atfork(take_lock, give_lock, leave_parent);
}

CUptiResult buffers_keep_filling(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_t thread;
    pthread_once(&once, prepare_process);
    take_lock();
    buffers_fill();
    bool needs_thread = !has_thread && activities_are_wanted();
    if (needs_thread && (has_thread = thread_start(&thread, keep_filling, NULL)))
        pthread_detach(thread);
    bool fails = needs_thread && !has_thread;
    give_lock();
    return fails ? refuse(CUPTI_ERROR_OUT_OF_MEMORY, "cannot start a thread; raise `ulimit -u`") : CUPTI_SUCCESS;
}

/* ---- The interface ---- */

static CUptiResult set_client(__typeof__(client) callbacks)
{
    take_lock();
    if (memcmp(&client, &callbacks, sizeof client) != 0) /* a buffer goes back to whoever gave it */
        give_back();
    client = callbacks;
    give_lock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc *request,
                                           CUpti_BuffersCallbackCompleteFunc *complete)
{
    REFUSE_UNLESS(request && complete);
    return set_client((__typeof__(client)){request, complete});
}

CUptiResult cuptiActivityRegisterCallbacks_v2(UNUSED CUpti_SubscriberHandle subscriber,
                                              CUpti_BuffersCallbackRequestFunc_v2 *request,
                                              CUpti_BuffersCallbackCompleteFunc_v2 *complete)
{
    REFUSE_UNLESS(request && complete);
    return set_client((__typeof__(client)){.request_v2 = request, complete});
}

/* Work that has not ended is never given out, so a forced flush is like any other. */
CUptiResult cuptiActivityFlushAll(UNUSED uint32_t flags)
{
    fill(true);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds)
{
    take_lock();
    flush_period_ns = (uint64_t)milliseconds * NS_PER_MS;
    give_lock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t used_bytes, CUpti_Activity **record)
{
    REFUSE_UNLESS(start && record);
    size_t offset = *record ? (size_t)((uint8_t *)*record - start) + activity_bytes((*record)->kind) : 0;
    if (offset >= used_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *next = (CUpti_Activity *)(start + offset);
    if (used_bytes - offset < sizeof *next || activity_bytes(next->kind) - 1 >= used_bytes - offset)
        return refuse(CUPTI_ERROR_INVALID_KIND, "the buffer has no whole record at byte %zu", offset);
    *record = next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(UNUSED CUcontext context, UNUSED uint32_t stream, size_t *count)
{
    REFUSE_UNLESS(count);
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc *clock)
{
    REFUSE_UNLESS(clock);
    take_lock();
    if (atomic_exchange(&client_clock, clock) != clock)
        first_sample = clock_pair_now(clock);
    give_lock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    REFUSE_UNLESS(time);
    *time = client_clock();
    return CUPTI_SUCCESS;
}
