/*
 * A gang is a few neighbouring warps of a block that stand at the same step with all their lanes. It runs each step for
 * one member after another, so it goes from link to link (chain.h) once for all of them, and while one member waits for
 * a result of its own, the host works on the others.
 *
 * A gang ends where its members part or wait. Each then finishes its turn alone, and the next turn may form a new gang.
 */
#pragma once

#include "softgpu/sm/instructions.h"

#define GANG_LINK(name)                                                                           \
    const struct step *name(struct warp *first, const struct step *step, UNUSED struct warp *end, \
                            UNUSED int registers, UNUSED uint64_t rows)

#define FOR_EACH_MEMBER(member) for (__auto_type(member) = first; (member) != end; (member)++)

/*
 * A link that read its rows from the step would be held up by the vector loads of the link before. That link
 * therefore reads them early, as one word: the destination's, and three sources'.
 */
enum { MAIN_SOURCES = 3 };

INLINE uint64_t pack_main_rows(const struct step *step)
{
    uint64_t rows = step->destinations[0].row;
    for (unsigned source = 0; source < MAIN_SOURCES; source++)
        rows |= (uint64_t)step->sources[source].row << UINT16_WIDTH * (source + 1);
    return rows;
}

/* Declares next_rows, and a copy of the step. No member can write that, so the compiler reads it once for all. */
#define HOLD_STEP(copy)                                                     \
    uint64_t next_rows = ((const volatile struct step *)step)[1].main_rows; \
    struct step copy = *step;                                               \
    (copy).destinations[0].row = rows;                                      \
    (copy).sources[0].row = rows >> UINT16_WIDTH;                           \
    (copy).sources[1].row = rows >> 2 * UINT16_WIDTH;                       \
    (copy).sources[2].row = rows >> 3 * UINT16_WIDTH

INLINE const struct step *gang_enter_with(struct warp *first, const struct step *next, struct warp *end, int registers,
                                          uint64_t rows)
{
    enum { AHEAD_BYTES = 4 * sizeof *next };
    __builtin_prefetch((const void *)((uintptr_t)next + AHEAD_BYTES));
    __builtin_prefetch((const void *)((uintptr_t)&next->gang_enter + AHEAD_BYTES));
    return UNLIKELY(next->registers > registers) ? next : next->gang_enter(first, next, end, registers, rows);
}

/* The last act of a link. */
INLINE const struct step *gang_enter(struct warp *first, const struct step *next, struct warp *end, int registers)
{
    return gang_enter_with(first, next, end, registers, next->main_rows);
}

/* gang.c. The first ends the gang before the step. The second lets each member steer, and ends it if they part. */
gang_fn gang_stop PER_LEVEL(gang_stop);
gang_fn gang_steer PER_LEVEL(gang_steer);

/* The last act of a link that steers. Only a step back may not go on in the chain. */
INLINE const struct step *gang_jump(struct warp *first, const struct step *step, const struct step *next,
                                    struct warp *end, int registers)
{
    if (UNLIKELY(++first->jumps >= TURN_JUMPS))
        return gang_stop(first, next, end, registers, 0);
    return next == step + 1 ? gang_enter(first, next, end, registers) : next;
}

/* The warp that will lead the next gang. */
INLINE const struct warp *gang_follower(const struct warp *first, const struct warp *end)
{
    return end[-1].is_last ? first - first->index : end;
}

/* Runs a step that does not steer by its own links, for the members from `member` on. */
const struct step *gang_finish(struct warp *first, const struct step *step, struct warp *end, int registers,
                               struct warp *member) PER_LEVEL(gang_finish);

/* Sets the gang's links of a step whose other links are set. `work` may be NULL. */
void gang_join(struct step *step, unsigned traits, gang_fn *work) PER_LEVEL(gang_join);
