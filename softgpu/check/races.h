/* Whether an access races with the last ones to its word. This runs for each word of each lane, so the common case is
 * inlined and races.c has the rest. */
#pragma once

#include "softgpu/check/grid.h"

/* One lane's access. */
struct visit {
    struct warp *warp;
    const struct watched_warp *watch;
    touch now;
    bool is_shared, writes;
    uint64_t address;
    const uint8_t *memory;  /* of a plain store: what is there, */
    const struct row *data; /* and the registers that it stores; else NULL */
};

bool race_lanes_have_met(const struct watched_warp *watch, touch earlier, unsigned lane);

/* For two accesses to the same bytes with no order between them. Gives true if they store the same value. */
bool race_judge(const struct visit *visit, unsigned word, touch earlier, bool wrote);

INLINE bool is_of_cluster(const struct visit *visit, touch earlier)
{
    const struct watched_cluster *cluster = visit->watch->cluster;
    return earlier.operation == visit->now.operation && earlier.block - cluster->first_block < cluster->blocks;
}

INLINE bool is_of_warp(const struct visit *visit, touch earlier)
{
    return earlier.operation == visit->now.operation && earlier.block == visit->now.block &&
           earlier.warp == visit->now.warp;
}

INLINE bool comes_before(const struct visit *visit, touch earlier, bool wrote)
{
    const struct watched_warp *watch = visit->watch;
    const struct watched_cluster *cluster = watch->cluster;
    if (!is_of_cluster(visit, earlier)) {
        if (!earlier.operation || visit->is_shared) /* an earlier block has left it */
            return true;
        return (earlier.operation != visit->now.operation &&
                standing_follows(&cluster->grid->standing, earlier.operation)) ||
               (watch->known[cluster->clock_words - 1] && order_follows_foreign(watch, earlier, wrote));
    }
    if (UNLIKELY(earlier.is_pending) && wrote != visit->writes)
        return false;
    unsigned warp = (earlier.block - cluster->first_block) * cluster->block_warps + earlier.warp;
    if (earlier.time <= watch->known[warp])
        return true;
    unsigned lane = visit->now.lane;
    return warp == watch->number &&
           (earlier.lane == lane || earlier.lane == LANE_WHOLE || lane == LANE_WHOLE ||
            (earlier.time <= watch->partial_time && race_lanes_have_met(watch, earlier, lane)));
}

/* Of the reads with no order between them, the first is kept, and in shared memory the last of another warp too. */
INLINE void race_note_read(const struct visit *visit, touch *touches)
{
    for (unsigned slot = TOUCH_READ;; slot++) {
        touch earlier = touch_load(&touches[slot]), now = visit->now;
        if (is_of_warp(visit, earlier) && !earlier.is_pending && !comes_before(visit, earlier, false)) {
            if (earlier.lane == LANE_SEVERAL || earlier.bytes != now.bytes || earlier.manner != now.manner)
                return;
            now.lane = LANE_SEVERAL;
            now.time = earlier.time;
        } else if (slot == TOUCH_READ && !now.is_pending &&
                   ((earlier.is_pending && is_of_cluster(visit, earlier)) || !comes_before(visit, earlier, false))) {
            if (visit->is_shared)
                continue;
            return;
        }
        touch_store(&touches[slot], now);
        return;
    }
}

/* Gives true if it has read a flag. */
INLINE bool race_check_read(const struct visit *visit, touch *touches, unsigned word)
{
    touch written = touch_load(&touches[TOUCH_WRITE]);
    if (written.bytes & visit->now.bytes && UNLIKELY(!comes_before(visit, written, true)))
        race_judge(visit, word, written, true);
    race_note_read(visit, touches);
    return written.manner == MANNER_FLAG;
}

/* Gives true if another thread has stored the same value, with no order between the two. */
INLINE bool race_check_write(const struct visit *visit, const touch *touches, unsigned word)
{
    for (unsigned slot = TOUCH_WRITE; slot < (visit->is_shared ? SHARED_TOUCHES : GLOBAL_TOUCHES); slot++) {
        touch earlier = touch_load(&touches[slot]);
        bool wrote = slot == TOUCH_WRITE;
        if (earlier.bytes & visit->now.bytes && UNLIKELY(!comes_before(visit, earlier, wrote)) &&
            race_judge(visit, word, earlier, wrote))
            return true;
    }
    return false;
}
