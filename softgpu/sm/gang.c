/* The links that take a gang past a step's guard and constant, and through the steps that have no link for it. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/chain.h"

const struct step *gang_finish(struct warp *first, const struct step *step, struct warp *end, int registers,
                               struct warp *member)
{
    /* A wait for the wave may end the slice at any member, so each must know where it stands. */
    FOR_EACH_MEMBER (warp)
        warp->address = step->address + (warp < member ? SASS_INSTRUCTION_BYTES : 0);
    for (; member != end; member++) {
        step->enter(member, step, ALL_LANES, ALL_LANES, STEP_BY_STEP);
        member->address += SASS_INSTRUCTION_BYTES;
    }
    return gang_enter(first, step + 1, end, registers);
}

static GANG_LINK(one_by_one)
{
    return gang_finish(first, step, end, registers, first);
}

GANG_LINK(gang_stop)
{
    FOR_EACH_MEMBER (warp) {
        warp->address = step->address;
        warp->jumps = first->jumps;
    }
    return NULL;
}

GANG_LINK(gang_steer)
{
    unsigned jumps = first->jumps;
    const struct step *next = NULL;
    bool agree = true;
    FOR_EACH_MEMBER (warp) {
        warp->jumps = jumps;
        next = step->enter(warp, step, ALL_LANES, ALL_LANES, STEP_BY_STEP);
        warp->has_had_turn = !next;
        if (next)
            warp->address = next->address;
        agree &= next && warp->active == ALL_LANES && warp->address == first->address;
    }
    return agree ? next : NULL;
}

static GANG_LINK(guarded)
{
    uint32_t any = 0, all = ALL_LANES;
    FOR_EACH_MEMBER (warp) {
        any |= guard_of(warp, step);
        all &= guard_of(warp, step);
    }
    if (!any)
        return gang_enter(first, step + 1, end, registers);
    if (all == ALL_LANES || step->gang_work == gang_stop)
        return step->gang_work(first, step, end, registers, rows);
    return step->steers ? gang_steer(first, step, end, registers, rows)
                        : gang_finish(first, step, end, registers, first);
}

static GANG_LINK(skipped)
{
    return gang_enter(first, step + 1, end, registers);
}

static GANG_LINK(with_constant)
{
    const uint32_t *words = known_constant(first, step, 2 * sizeof *words);
    if (UNLIKELY(!words))
        return gang_finish(first, step, end, registers, first);
    FOR_EACH_MEMBER (warp)
        set_constant(warp, words);
    return guarded(first, step, end, registers, rows);
}

void gang_join(struct step *step, unsigned traits, gang_fn *work)
{
    bool has_constant = !(traits & READS_BANK) && constant_source(step) < SASS_MAX_SOURCES;
    bool takes_constant =
        has_constant && work && !(traits & STEERS) && remember_constant(step, constant_source(step), sizeof(uint32_t));
    if (traits & ENDS_GANG)
        work = gang_stop;
    else if (!work || has_constant != takes_constant)
        work = traits & STEERS ? gang_steer : one_by_one;
    step->gang_work = work;
    step->main_rows = pack_main_rows(step);
    if (step->guard == PREDICATE_TRUE && step->guard_flip)
        step->gang_enter = skipped;
    else if (takes_constant)
        step->gang_enter = with_constant;
    else
        step->gang_enter = is_guarded(step) ? guarded : work;
}
