#include "libcuda/managed/touches.h"

#include "libcuda/base/clock.h"
#include "libcuda/managed/direct_io.h"
#include "libcuda/managed/fork.h"
#include "libcuda/managed/policy.h"
#include "libcuda/managed/traps.h"
#include "libcuda/managed/twin.h"
#include "libcuda/managed/windows.h"
#include "libcuda/stream/pause.h"
#include "util/thread.h"

#include <unistd.h>

enum {
    CONTENTION_NS = 1000000,       /* a touch that waits longer has met the GPU at work */
    TOUCH_PATIENCE_NS = 100000000, /* for one piece of work; to read through a window takes as long */
    DIRECT_PATIENCE_SECONDS = 10,
    LOOK_NS = 2000000, /* between looks for an idle moment, while a chunk is stranded */
    DRAIN_LOOK_NS = 100000,
    RESCUE_GROWTH = 4,
    LONGEST_RESCUE_NS = NS_PER_SECOND,
    RETRY_US = 1000,
};

#define MAX_STREAK_BYTES (32 * MIB)

/* A host that reads on through a region gets ever more of it at each touch, while it is at work on the first. */
static void recall_streak(struct chunk *touched)
{
    struct region *region = touched->region;
    size_t index = touched - region->chunks, longest = divide_up(MAX_STREAK_BYTES, region->chunk_bytes);
    region->streak = index && index == region->streak_end ? MIN(2 * region->streak, longest) : 1;
    region->streak_end = MIN(index + region->streak, region->chunk_count);
    for (struct chunk *chunk = touched; chunk < region->chunks + region->streak_end; chunk++)
        if (chunk->is_away)
            policy_recall(chunk);
}

/* False if the thread would only be stopped again. */
static bool serve_locked(uint64_t address, bool is_paused, bool is_contended)
{
    struct chunk *chunk = chunk_at(address);
    if (chunk && chunk->is_away)
        chunk->is_contended |= is_contended;
    if (chunk && chunk->is_away && is_paused)
        recall_streak(chunk);
    if (!chunk || !chunk->is_away)
        return true;
    chunk->is_contended = true;
    chunk_strand(chunk);
    return twin_send(chunk) && window_open(chunk, address);
}

/* A touch may be reported when its chunk has long come home, or has been freed. */
static bool is_away_at(uint64_t address)
{
    moves_lock();
    const struct chunk *chunk = chunk_at(address);
    bool is_away = chunk && chunk->is_away;
    if (chunk && !is_away)
        trap_lift(chunk->range);
    moves_unlock();
    return is_away;
}

/* A window is the last resort: its stores are not in order, and Linux cannot pin it for a direct transfer. */
static bool pause_rather_than_strand(void)
{
    return !stranded_count && !streams_have_listener() &&
           (pause_unless_stuck(TOUCH_PATIENCE_NS) ||
            (direct_io_is_possible() && pause_unless_stuck(DIRECT_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND)));
}

static void serve(uint64_t address)
{
    if (is_away_at(address)) {
        bool is_contended = !pause_within(stranded_count ? 0 : CONTENTION_NS);
        bool is_paused = !is_contended || pause_rather_than_strand();
        moves_lock();
        bool is_served = serve_locked(address, is_paused, is_contended);
        moves_unlock();
        if (is_paused)
            pause_end();
        if (!is_served)
            usleep(RETRY_US);
    }
    trap_wake((struct range){address, KMD_HOST_PAGE_BYTES});
}

static void serve_one(int64_t timeout_ns)
{
    uint64_t address = traps_next_touch(timeout_ns);
    if (address)
        serve(address);
}

/* Holds new work back for that long, and goes on serving meanwhile. */
static void drain(uint64_t patience_ns)
{
    for (uint64_t end_ns = now_ns() + patience_ns; !streams_stand_still() && now_ns() < end_ns;)
        serve_one(DRAIN_LOOK_NS);
}

static void recall_stranded(void)
{
    bool is_paused = pause_within(0);
    if (!is_paused && !twin_count)
        return;
    moves_lock();
    forks_catch_up();
    if (is_paused)
        policy_recall_all(ALL_ADDRESSES, true);
    moves_unlock();
    if (is_paused)
        pause_end();
}

/* A window is a thousand times slower than the host's pages. If the GPU is never idle of itself, this drains it, ever
 * more patiently and ever more seldom, since a kernel may never end. */
static void rescue_stranded(void)
{
    uint64_t rest_ns = LOOK_NS, rested_at_ns = now_ns() + rest_ns;
    while (stranded_count) {
        serve_one(LOOK_NS);
        if (now_ns() < rested_at_ns) {
            recall_stranded();
            continue;
        }
        pause_begin();
        drain(MIN(rest_ns, LONGEST_RESCUE_NS));
        recall_stranded();
        pause_end();
        rest_ns *= RESCUE_GROWTH;
        rested_at_ns = now_ns() + rest_ns;
    }
}

static void *run(UNUSED void *argument)
{
    for (;;) {
        serve_one(TRAPS_FOR_EVER);
        rescue_stranded();
    }
    return NULL;
}

bool touches_start(void)
{
    static bool has_started;
    pthread_t thread;
    has_started = has_started || (traps_start() && thread_start(&thread, run, NULL) && !pthread_detach(thread));
    return has_started;
}
