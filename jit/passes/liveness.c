/* In SSA form a walk back from a value's uses to its definition finds all blocks that it lives in. That costs a
 * step for each value and block. Once a budget of steps is spent, a long-lived value gets one range that covers them.
 */
#include "jit/passes/liveness.h"
#include "util/array.h"

#include <stdlib.h>

enum { STEPS_PER_SLOT = 16, SHORT_WALK = 64 /* blocks */ };

struct far_use {
    uint32_t block, end;
};
typedef ARENA_ARRAY(struct far_use) far_use_list;

struct walk {
    struct compilation *compilation;
    struct liveness liveness;
    struct range *first_ranges; /* for each value, the one in its own block */
    uint32_t *homes;            /* for each value, the block that defines it */
    far_use_list **far_uses;    /* for each value, its uses in other blocks, or NULL */
    uint32_t *ends;             /* for each block, how far the current value lives; 0 if it does not */
    ARENA_ARRAY(uint32_t) reached;
    /* Each value walks the graph anew, so its edges lie close together here. */
    uint32_t *first_predecessors; /* for each block and one more, an index of `predecessors` */
    ARENA_ARRAY(uint32_t) predecessors;
    int64_t budget;
    uint32_t **last_predecessors; /* [n][b]: the last block that leads to any of the 2^n from b on */
};

static void list_predecessors(struct walk *walk)
{
    FOR_EACH_BLOCK (block, walk->compilation->function) {
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            ARENA_PUSH(walk->compilation->scratch, &walk->predecessors, block->predecessors.items[i]->index);
        walk->first_predecessors[block->index + 1] = walk->predecessors.count;
    }
}

static void note_far_use(struct walk *walk, uint32_t value, struct far_use use)
{
    if (!walk->far_uses[value])
        walk->far_uses[value] = SCRATCH(walk->compilation, far_use_list, 1);
    far_use_list *uses = walk->far_uses[value];
    if (uses->count && uses->items[uses->count - 1].block == use.block)
        uses->items[uses->count - 1].end = MAX(uses->items[uses->count - 1].end, use.end);
    else
        ARENA_PUSH(walk->compilation->scratch, uses, use);
}

static inline void note_use(struct walk *walk, uint32_t value, uint32_t block, uint32_t end)
{
    if (block == walk->homes[value])
        walk->first_ranges[value].to = MAX(walk->first_ranges[value].to, end);
    else
        note_far_use(walk, value, (struct far_use){block, end});
}

/* Only a phi can come before the definition of its source. */
static void number_slots(struct walk *walk)
{
    struct ir_function *function = walk->compilation->function;
    struct liveness *liveness = &walk->liveness;
    uint32_t slot = 0;
    FOR_EACH_BLOCK (block, function) {
        liveness->block_starts[block->index] = slot;
        FOR_EACH_INSTRUCTION (instruction, block) {
            bool is_phi = instruction->opcode == IR_PHI;
            slot += is_phi ? 0 : SLOTS;
            instruction->position = slot;
            if (!is_phi)
                FOR_EACH_USE (use, instruction)
                    note_use(walk, use->number, block->index, slot + READ_SLOT + 1);
            FOR_EACH_RESULT (result, instruction) {
                struct range *first = &walk->first_ranges[result->number];
                *first = (struct range){slot + (is_phi ? 0 : WRITE_SLOT), slot + SLOTS};
                liveness->ranges[result->number] = (range_list){first, 1, 1};
                liveness->files[result->number] = result->file;
                walk->homes[result->number] = block->index;
            }
        }
        slot += SLOTS;
    }
    liveness->slot_count = liveness->block_starts[function->blocks.count] = slot;
}

static void reach(struct walk *walk, uint32_t block, uint32_t end)
{
    if (!walk->ends[block])
        ARENA_PUSH(walk->compilation->scratch, &walk->reached, block);
    walk->ends[block] = MAX(walk->ends[block], end);
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* The blocks mostly lie close together, and then reading them off is cheaper than sorting. */
static void sort_reached(struct walk *walk, uint32_t first, uint32_t last)
{
    enum { SPARSE = 16 };
    if (last - first > SPARSE * walk->reached.count) {
        qsort(walk->reached.items, walk->reached.count, sizeof *walk->reached.items, ascending);
        return;
    }
    walk->reached.count = 0;
    for (uint32_t block = first; block <= last; block++)
        if (walk->ends[block])
            walk->reached.items[walk->reached.count++] = block;
}

static void tabulate_predecessors(struct walk *walk)
{
    struct compilation *compilation = walk->compilation;
    uint32_t count = compilation->function->blocks.count;
    uint32_t **rows = walk->last_predecessors = SCRATCH(compilation, uint32_t *, WORD_BITS);
    rows[0] = SCRATCH(compilation, uint32_t, count);
    for (uint32_t block = 0; block < count; block++)
        for (uint32_t i = walk->first_predecessors[block]; i < walk->first_predecessors[block + 1]; i++)
            rows[0][block] = MAX(rows[0][block], walk->predecessors.items[i]);
    for (uint32_t level = 1, half = 1; 2 * half <= count; level++, half *= 2) {
        rows[level] = SCRATCH(compilation, uint32_t, count);
        for (uint32_t block = 0; block + 2 * half <= count; block++)
            rows[level][block] = MAX(rows[level - 1][block], rows[level - 1][block + half]);
    }
}

/* One range from the definition to the last use, and on to each jump that comes back into it. */
static void cover(struct walk *walk, uint32_t value)
{
    if (!walk->last_predecessors)
        tabulate_predecessors(walk);
    struct range *range = walk->liveness.ranges[value].items;
    uint32_t first = walk->homes[value] + 1, last = first;
    ARRAY_FOR_EACH (use, walk->far_uses[value])
        last = MAX(last, use->block), range->to = MAX(range->to, use->end);
    for (uint32_t covered = 0; covered < last;) {
        unsigned level = WORD_BITS - 1 - __builtin_clz(last + 1 - first);
        const uint32_t *row = walk->last_predecessors[level];
        uint32_t latest = MAX(row[first], row[last + 1 - (1U << level)]);
        range->to = MAX(range->to, walk->liveness.block_starts[latest + 1]);
        covered = last;
        last = MAX(last, latest);
    }
    ARRAY_FOR_EACH (block, &walk->reached)
        walk->ends[*block] = 0;
}

static void find_ranges(struct walk *walk, uint32_t value)
{
    const uint32_t *starts = walk->liveness.block_starts;
    range_list *list = &walk->liveness.ranges[value];
    uint32_t home = walk->homes[value], last = home;
    walk->reached.count = 0;
    reach(walk, home, list->items[0].to);
    ARRAY_FOR_EACH (use, walk->far_uses[value])
        reach(walk, use->block, use->end);
    for (uint32_t next = 1; next < walk->reached.count; next++) {
        if (--walk->budget < 0 && next > SHORT_WALK) {
            cover(walk, value);
            return;
        }
        uint32_t block = walk->reached.items[next];
        last = MAX(last, block);
        for (uint32_t i = walk->first_predecessors[block]; i < walk->first_predecessors[block + 1]; i++)
            reach(walk, walk->predecessors.items[i], starts[walk->predecessors.items[i] + 1]);
    }
    sort_reached(walk, home, last);
    for (uint32_t i = 0; i < walk->reached.count; i++) {
        uint32_t block = walk->reached.items[i];
        if (!i || list->items[list->count - 1].to == starts[block])
            list->items[list->count - 1].to = walk->ends[block];
        else
            ARENA_PUSH(walk->compilation->scratch, list, (struct range){starts[block], walk->ends[block]});
        walk->ends[block] = 0;
    }
}

struct liveness analyze_liveness(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t values = function->value_count, blocks = function->blocks.count;
    struct walk walk = {
        compilation,
        {SCRATCH(compilation, range_list, values), SCRATCH(compilation, uint8_t, values),
         SCRATCH(compilation, uint32_t, blocks + 1)},
        SCRATCH(compilation, struct range, values),
        SCRATCH(compilation, uint32_t, values),
        SCRATCH(compilation, far_use_list *, values),
        SCRATCH(compilation, uint32_t, blocks),
        .first_predecessors = SCRATCH(compilation, uint32_t, blocks + 1),
    };
    list_predecessors(&walk);
    number_slots(&walk);
    walk.budget = (int64_t)STEPS_PER_SLOT * walk.liveness.slot_count;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_PHI (phi, block) {
            FOR_EACH_USE (use, phi) {
                uint32_t from = block->predecessors.items[use - phi->sources]->index;
                note_use(&walk, use->number, from, walk.liveness.block_starts[from + 1]);
            }
        }
    }
    for (uint32_t value = 0; value < values; value++)
        if (walk.far_uses[value])
            find_ranges(&walk, value);
    return walk.liveness;
}

uint32_t *find_pressure(struct compilation *compilation, const struct liveness *liveness, enum ir_file file)
{
    uint32_t *pressure = SCRATCH(compilation, uint32_t, liveness->slot_count + 1);
    for (uint32_t value = 0; value < compilation->function->value_count; value++) {
        const range_list *list = &liveness->ranges[value];
        for (uint32_t i = 0; liveness->files[value] == file && i < list->count; i++) {
            pressure[list->items[i].from]++;
            pressure[list->items[i].to]--;
        }
    }
    for (uint32_t slot = 1; slot <= liveness->slot_count; slot++)
        pressure[slot] += pressure[slot - 1];
    if (file >= IR_UNIFORM || !compilation->function->may_have[IR_CALL])
        return pressure;
    FOR_EACH_BLOCK (block, compilation->function) {
        FOR_EACH_INSTRUCTION (call, block) {
            struct ir_register_set clobbered;
            if (call->opcode == IR_CALL && known_callee(compilation, call) &&
                clobbered_by(compilation, call, file, &clobbered))
                pressure[call->position + CLOBBER_SLOT] += set_count(&clobbered);
        }
    }
    return pressure;
}

uint32_t range_after(const range_list *list, uint32_t slot)
{
    uint32_t low = 0, high = list->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (list->items[middle].to <= slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
