/*
 * A real GPU starts a wave of blocks together, so all of them read their inputs before the first writes its result.
 * Some programs depend on that without knowing: llama.cpp lets a product overwrite the vector that every block reads.
 *
 * Running one block after another is faster and needs less memory, so waves are only for a grid that shows the sign: a
 * block's first store goes to a line that it has read as read-only. Each block then stops before its first store, and
 * the scheduler lets them go on when the wave is whole.
 */
#pragma once

#include "softgpu/sm/instructions.h"

enum { WAVE_LINE_BYTES = 512, MOST_LINES = WAVE_SLOTS / 2 };

/* It is never 0. Lines that share a tag only cost time. */
INLINE uint32_t tag_of(const void *memory)
{
    return (uintptr_t)memory / WAVE_LINE_BYTES | 1U << 31;
}

/* The slot that holds the tag, or the empty one where it belongs. */
INLINE uint32_t *slot_of(struct wave_member *member, uint32_t tag)
{
    unsigned slot = tag % WAVE_SLOTS;
    while (member->lines[slot] && member->lines[slot] != tag)
        slot = (slot + 1) % WAVE_SLOTS;
    return &member->lines[slot];
}

/* Half of the lines are kept for the first warp, since a gang's first few loads could fill them all. */
INLINE void wave_note_read_only(const struct warp *warp, const void *memory)
{
    struct wave_member *member = &warp->block->cluster->wave;
    if (member->line_count >= (warp->index ? MOST_LINES / 2 : MOST_LINES) || member->state != WAVE_BEFORE_STORE)
        return;
    uint32_t *slot = slot_of(member, tag_of(memory));
    member->line_count += !*slot;
    *slot = tag_of(memory);
}

/* Whether a global store may take place now. */
INLINE bool wave_lets_store(const struct warp *warp, const void *memory)
{
    struct cluster *cluster = warp->block->cluster;
    if (LIKELY(cluster->wave.state != WAVE_BEFORE_STORE))
        return true;
    if (cluster->grid->runs_in_waves || *slot_of(&cluster->wave, tag_of(memory)))
        return false;
    cluster->wave.state = WAVE_PAST;
    return true;
}

/* If it may not, this ends the worker's slice, and the step then runs again. */
INLINE void wave_precede_store(struct warp *warp, const struct step *step, const void *memory)
{
    struct cluster *cluster = warp->block->cluster;
    if (wave_lets_store(warp, memory))
        return;
    cluster->grid->runs_in_waves = true;
    cluster->wave.state = WAVE_WAITS;
    warp->address = step->address;
    warp->repeats_step = true;
    longjmp(warp->worker->on_stop, 1);
}
