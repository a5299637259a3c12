/* Random takes and gives, against a map of the units that are taken. */
#include "tests/support/check.h"
#include "util/ranges.h"

enum { START = 256, UNITS = 256, FENCE = 64, SLOTS = 48, LARGEST = 12, STEPS = 20000 };

static bool taken[START + UNITS];

/* The free units around one, up to the fences. */
static struct range gap_around(uint64_t unit)
{
    uint64_t start = unit, end = unit + 1;
    while (start % FENCE && !taken[start - 1])
        start--;
    while (end % FENCE && !taken[end])
        end++;
    return (struct range){start, end - start};
}

static uint64_t best_fit_bytes(uint64_t bytes)
{
    uint64_t best = 0;
    for (uint64_t unit = START; unit < START + UNITS; unit++) {
        uint64_t gap = taken[unit] ? 0 : gap_around(unit).bytes;
        if (gap >= bytes && (!best || gap < best))
            best = gap;
    }
    return best;
}

static void mark(struct range range, bool value)
{
    for (uint64_t unit = range.start; unit < range_end(range); unit++) {
        CHECK(taken[unit] != value);
        taken[unit] = value;
    }
}

int main(void)
{
    struct ranges ranges = {.fence = FENCE};
    struct range slots[SLOTS] = {0};
    unsigned seed = 1;
    for (uint64_t start = START; start < START + UNITS; start += FENCE)
        CHECK(ranges_add(&ranges, (struct range){start, FENCE}));
    for (unsigned step = 0; step < STEPS && !checks_failed; step++) {
        struct range *slot = &slots[rand_r(&seed) % SLOTS];
        if (slot->start) {
            struct range gap = ranges_give(&ranges, slot->start, slot->bytes);
            mark(*slot, false);
            CHECK(gap.start == gap_around(slot->start).start && gap.bytes == gap_around(slot->start).bytes);
            slot->start = 0;
            continue;
        }
        slot->bytes = 1 + rand_r(&seed) % LARGEST;
        slot->start = ranges_take(&ranges, slot->bytes);
        CHECK_EQUAL(slot->start ? gap_around(slot->start).bytes : 0, best_fit_bytes(slot->bytes));
        if (slot->start)
            mark(*slot, true);
    }
    ranges_destroy(&ranges);
    return check_summary();
}
