#include "softgpu/machine/activity.h"

#include "softgpu/chip.h"

#define SPELL_NANOSECONDS UINT64_C(150000000)

/* The start of the oldest spell that is still kept */
static uint64_t horizon(uint64_t now)
{
    return (MAX(now / SPELL_NANOSECONDS, ACTIVITY_SPELLS - 1) - (ACTIVITY_SPELLS - 1)) * SPELL_NANOSECONDS;
}

static void add_busy_time(struct activity *activity, uint64_t start, uint64_t now)
{
    for (uint64_t from = MAX(start, horizon(now)), to; from < now; from = to) {
        uint64_t number = from / SPELL_NANOSECONDS;
        __auto_type spell = &activity->spells[number % ACTIVITY_SPELLS];
        to = MIN(now, (number + 1) * SPELL_NANOSECONDS);
        if (spell->number != number) {
            spell->busy_nanoseconds = 0;
            spell->number = number;
        }
        spell->busy_nanoseconds += to - from;
    }
}

void activity_count(struct activity *activity, int change)
{
    if (!activity->grids)
        activity->busy_since = chip_nanoseconds();
    activity->grids += change;
    if (!activity->grids) {
        add_busy_time(activity, activity->busy_since, chip_nanoseconds());
        activity->busy_since = 0;
    }
}

double activity_share(const struct activity *activity)
{
    uint64_t since = activity->busy_since, now = chip_nanoseconds(), start = horizon(now);
    uint64_t busy = since ? now - MAX(since, start) : 0;
    for (unsigned i = 0; i < ACTIVITY_SPELLS; i++)
        if (activity->spells[i].number >= start / SPELL_NANOSECONDS)
            busy += activity->spells[i].busy_nanoseconds;
    return (double)busy / (double)(now - start);
}
