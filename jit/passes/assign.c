/* Gives each bundle the lowest registers that are free wherever it lives. Those that outlive a call go first, then the
 * wide ones, then all in the order of their starts, which for single words wastes none. */
#include "jit/passes/allocate.h"

#include <stdlib.h>

enum {
    FIRST_ACCUMULATOR = 24, /* ptxas puts none lower */
    HOPEFUL_EXCESS = 8,     /* another order may save so many registers */
    NO_GOAL = 0,
    LATE_READ_SLOTS = 12 * SLOTS, /* for so long a late reader may still need its source */
    SHORTEST_REST = 3 * SLOTS,
};

struct assigner {
    struct allocation *allocation;
    enum ir_file file;
    unsigned lingering_slots; /* how long registers rest after a late reader; 0 to pack them tightly */
    unsigned end;             /* of the registers that are in use */
    uint32_t failures;
};

static struct range range_on(const struct assigner *assigner, const struct timeline *timeline,
                             const struct column *column, uint32_t index)
{
    struct range range = column->ranges.items[index];
    if (timeline == &assigner->allocation->lingering && column->is_read_late)
        range.to = MIN(range.to + assigner->lingering_slots, assigner->allocation->liveness.slot_count);
    return range;
}

static struct ir_register_set shifted_down(struct ir_register_set set, unsigned count)
{
    struct ir_register_set result;
    for (unsigned i = 0; i < COUNT_OF(set.bits); i++) {
        unsigned from = i + count / 64;
        uint64_t low = from < COUNT_OF(set.bits) ? set.bits[from] : UINT64_MAX;
        uint64_t high = from + 1 < COUNT_OF(set.bits) ? set.bits[from + 1] : UINT64_MAX;
        result.bits[i] = ((unsigned __int128)high << 64 | low) >> count % 64;
    }
    return result;
}

/* The registers that the bundle cannot start at. */
static struct ir_register_set blocked_starts(struct assigner *assigner, struct timeline *timeline,
                                             const struct bundle *bundle)
{
    struct ir_register_set outside, blocked;
    unsigned alignment = bundle->is_accumulator ? ACCUMULATOR_ALIGNMENT : alignment_for(bundle->width);
    uint64_t aligned = UINT64_MAX / ((1U << alignment) - 1);
    for (unsigned i = 0; i < COUNT_OF(outside.bits); i++) {
        outside.bits[i] = ~assigner->allocation->allowed[assigner->file].bits[i];
        blocked.bits[i] = ~aligned;
    }
    if (assigner->file == IR_UNIFORM && bundle->is_scratch)
        outside.bits[0] |= UINT64_MAX << scratch_uniforms(assigner->allocation->compilation->function);
    if (bundle->is_accumulator)
        set_add(&outside, 0, FIRST_ACCUMULATOR);
    for (unsigned i = 0; i < bundle->width; i++) {
        struct ir_register_set busy = outside;
        for (uint32_t j = 0; j < bundle->columns[i].ranges.count; j++)
            timeline_collect(timeline, range_on(assigner, timeline, &bundle->columns[i], j), &busy);
        if (i)
            busy = shifted_down(busy, i);
        set_unite(&blocked, &busy);
    }
    return blocked;
}

static void take(struct assigner *assigner, struct timeline *timeline, const struct bundle *bundle)
{
    for (unsigned i = 0; i < bundle->width; i++) {
        struct ir_register_set one = {0};
        set_add(&one, bundle->number + i, 1);
        for (uint32_t j = 0; j < bundle->columns[i].ranges.count; j++)
            timeline_take(timeline, range_on(assigner, timeline, &bundle->columns[i], j), &one);
    }
}

static int first_outside(const struct ir_register_set *set)
{
    for (unsigned i = 0; i < COUNT_OF(set->bits); i++)
        if (~set->bits[i])
            return (int)i * 64 + __builtin_ctzll(~set->bits[i]);
    return -1;
}

static int number_of(struct allocation *allocation, uint32_t value)
{
    struct place place = place_of(allocation, value);
    int first = allocation->bundles.items[place.bundle].number;
    return first < 0 ? first : first + (int)place.column;
}

/* Even and odd registers lie in two banks, and having all sources in one bank costs a cycle. */
static uint64_t crowded_bank(struct allocation *allocation, const struct bundle *bundle)
{
    const uint64_t EVEN = UINT64_MAX / 3;
    int even_over_odd = 0;
    for (const struct rivals *rivals = bundle->width == 1 ? bundle->rivals : NULL; rivals; rivals = rivals->next) {
        int a = number_of(allocation, rivals->others[0]), b = number_of(allocation, rivals->others[1]);
        if (a >= 0 && b >= 0 && a % 2 == b % 2)
            even_over_odd += a % 2 ? -1 : 1;
    }
    return even_over_odd > 0 ? EVEN : even_over_odd < 0 ? ~EVEN : 0;
}

static int choose(struct assigner *assigner, const struct bundle *bundle)
{
    struct allocation *allocation = assigner->allocation;
    struct ir_register_set blocked = blocked_starts(assigner, &allocation->taken, bundle);
    if (bundle->wanted >= 0 && !set_has(&blocked, bundle->wanted))
        return bundle->wanted;
    if (bundle->friend != NO_BUNDLE && bundle->width <= 2) {
        int number = number_of(allocation, bundle->friend);
        if (number >= 0 && !set_has(&blocked, number))
            return number;
    }
    if (assigner->lingering_slots) {
        struct ir_register_set unwise = blocked_starts(assigner, &allocation->lingering, bundle);
        uint64_t crowded = crowded_bank(allocation, bundle);
        set_unite(&unwise, &(struct ir_register_set){{crowded, crowded, crowded, crowded}});
        set_unite(&unwise, &blocked);
        int number = first_outside(&unwise);
        if (number >= 0 && (assigner->file == IR_UNIFORM ||
                            number + bundle->width + HARDWARE_REGISTERS <= (int)allocation->compilation->register_goal))
            return number;
    }
    return first_outside(&blocked);
}

struct turn {
    uint64_t rank;
    struct bundle *bundle;
    int16_t kept_number; /* from the first order, while others are tried */
};

static int by_rank(const void *a, const void *b)
{
    const struct turn *x = a, *y = b;
    return x->rank != y->rank ? (x->rank > y->rank) - (x->rank < y->rank)
                              : (x->bundle > y->bundle) - (x->bundle < y->bundle);
}

enum order { WIDE_FIRST, EARLY_FIRST, LONG_FIRST, ORDER_COUNT };

static bool has_clobber(const struct assigner *assigner, struct range range)
{
    const struct clobber *clobbers = assigner->allocation->clobbers[assigner->file].items;
    uint32_t low = 0, high = assigner->allocation->clobbers[assigner->file].count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (clobbers[middle].slot < range.from)
            low = middle + 1;
        else if (clobbers[middle].slot >= range.to)
            high = middle;
        else
            return true;
    }
    return false;
}

static uint64_t rank_of(const struct assigner *assigner, const struct bundle *bundle, enum order order)
{
    uint32_t start = UINT32_MAX, length = 0;
    bool is_bound = bundle->is_accumulator;
    for (unsigned i = 0; i < bundle->width; i++) {
        const range_list *list = &bundle->columns[i].ranges;
        for (uint32_t j = 0; j < list->count; j++) {
            start = MIN(start, list->items[j].from);
            length += list->items[j].to - list->items[j].from;
            is_bound = is_bound || has_clobber(assigner, list->items[j]);
        }
    }
    uint64_t group = (uint64_t)!is_bound << 8 | (order == WIDE_FIRST ? UINT8_MAX - bundle->width : 0);
    return group << 32 | (order == LONG_FIRST ? ~length : start);
}

static void sort_turns(const struct assigner *assigner, struct turn *turns, uint32_t count, enum order order)
{
    for (uint32_t i = 0; i < count; i++)
        turns[i].rank = rank_of(assigner, turns[i].bundle, order);
    qsort(turns, count, sizeof *turns, by_rank);
}

/* With a goal, it gives up at the first bundle that does not fit below that. */
static bool assign_all(struct assigner *assigner, const struct turn *turns, uint32_t count, unsigned goal)
{
    struct allocation *allocation = assigner->allocation;
    timeline_clear(&allocation->taken);
    timeline_clear(&allocation->lingering);
    assigner->end = assigner->failures = 0;
    for (uint32_t i = 0; i < allocation->clobbers[assigner->file].count; i++) {
        struct clobber *clobber = &allocation->clobbers[assigner->file].items[i];
        timeline_take(&allocation->taken, (struct range){clobber->slot, clobber->slot + 1}, &clobber->registers);
    }
    for (uint32_t i = 0; assigner->file == IR_REGISTER && i < allocation->ceilings.count; i++)
        timeline_take(&allocation->taken, allocation->ceilings.items[i].range, &allocation->ceilings.items[i].lacking);
    for (uint32_t i = 0; i < count; i++)
        turns[i].bundle->number = -1;
    for (uint32_t i = 0; i < count; i++) {
        struct bundle *bundle = turns[i].bundle;
        bundle->number = choose(assigner, bundle);
        bundle->failed = bundle->number < 0;
        assigner->failures += bundle->failed;
        if (goal != NO_GOAL && (bundle->failed || (unsigned)bundle->number + bundle->width > goal))
            return false;
        if (bundle->failed)
            continue;
        assigner->end = MAX(assigner->end, (unsigned)bundle->number + bundle->width);
        take(assigner, &allocation->taken, bundle);
        if (assigner->lingering_slots)
            take(assigner, &allocation->lingering, bundle);
    }
    return !assigner->failures;
}

bool assign_registers(struct allocation *allocation, enum ir_file file)
{
    struct compilation *compilation = allocation->compilation;
    ARENA_ARRAY(struct turn) turns = {0};
    for (uint32_t i = 0; i < allocation->bundles.count; i++) {
        struct bundle *bundle = &allocation->bundles.items[i];
        if (bundle->parent == i && bundle->file == file && bundle->width)
            ARENA_PUSH(compilation->scratch, &turns, (struct turn){0, bundle});
    }
    if (!turns.count)
        return true;
    struct assigner assigner = {allocation, file};
    sort_turns(&assigner, turns.items, turns.count, WIDE_FIRST);
    if (!compilation->function->is_kernel || !compilation->optimize || is_predicate_file(file))
        return assign_all(&assigner, turns.items, turns.count, NO_GOAL);

    /* Spreading out saves waits, but is not worth a warp. */
    unsigned goal = file == IR_UNIFORM ? SASS_FEWEST_UNIFORMS : compilation->register_goal - HARDWARE_REGISTERS;
    for (assigner.lingering_slots = LATE_READ_SLOTS; assigner.lingering_slots >= SHORTEST_REST;
         assigner.lingering_slots /= 2)
        if (assign_all(&assigner, turns.items, turns.count, goal))
            return true;
    assigner.lingering_slots = 0;
    bool all_fit = assign_all(&assigner, turns.items, turns.count, NO_GOAL);
    if ((all_fit && (assigner.end <= goal || is_too_long_to_retry(allocation))) || assigner.failures > HOPEFUL_EXCESS ||
        assigner.end > goal + HOPEFUL_EXCESS)
        return all_fit;

    for (uint32_t i = 0; i < turns.count; i++)
        turns.items[i].kept_number = turns.items[i].bundle->number;
    for (enum order order = EARLY_FIRST; order < ORDER_COUNT; order++) {
        sort_turns(&assigner, turns.items, turns.count, order);
        if (assign_all(&assigner, turns.items, turns.count, goal))
            return true;
    }
    for (const struct turn *turn = turns.items; turn < turns.items + turns.count; turn++) {
        turn->bundle->number = turn->kept_number;
        turn->bundle->failed = turn->kept_number < 0;
    }
    return all_fit;
}
