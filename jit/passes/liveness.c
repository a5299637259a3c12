/* In SSA form a walk back from a value's uses to its definition finds all blocks that it lives in. The cost is the
 * size of the answer. */
#include "jit/passes/liveness.h"

#include <stdlib.h>

struct far_use {
    uint32_t block, end;
    struct far_use *earlier;
};

struct walk {
    struct compilation *compilation;
    struct liveness liveness;
    uint32_t *homes;           /* for each value, the block that defines it */
    struct far_use **far_uses; /* for each value, its uses in other blocks */
    uint32_t *ends;            /* for each block, how far the current value lives; 0 if it does not */
    ARENA_ARRAY(uint32_t) reached;
    /* Each value walks the graph anew, so its edges lie close together here. */
    uint32_t *first_predecessors; /* for each block and one more, an index of `predecessors` */
    ARENA_ARRAY(uint32_t) predecessors;
};

static void list_predecessors(struct walk *walk)
{
    FOR_EACH_BLOCK (block, walk->compilation->function) {
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            ARENA_PUSH(walk->compilation->scratch, &walk->predecessors, block->predecessors.items[i]->index);
        walk->first_predecessors[block->index + 1] = walk->predecessors.count;
    }
}

static void note_use(struct walk *walk, uint32_t value, uint32_t block, uint32_t end)
{
    struct range *own = walk->liveness.ranges[value].items;
    struct far_use *latest = walk->far_uses[value];
    if (block == walk->homes[value]) {
        own->to = MAX(own->to, end);
    } else if (latest && latest->block == block) {
        latest->end = MAX(latest->end, end);
    } else {
        walk->far_uses[value] = SCRATCH(walk->compilation, struct far_use, 1);
        *walk->far_uses[value] = (struct far_use){block, end, latest};
    }
}

/* Only a phi can come before the definition of its source. */
static void number_slots(struct walk *walk)
{
    struct ir_function *function = walk->compilation->function;
    struct liveness *liveness = &walk->liveness;
    struct range *first_ranges = SCRATCH(walk->compilation, struct range, function->value_count);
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
                first_ranges[result->number] = (struct range){slot + (is_phi ? 0 : WRITE_SLOT), slot + SLOTS};
                liveness->ranges[result->number] = (range_list){&first_ranges[result->number], 1, 1};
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

static void find_ranges(struct walk *walk, uint32_t value)
{
    const uint32_t *starts = walk->liveness.block_starts;
    range_list *list = &walk->liveness.ranges[value];
    uint32_t home = walk->homes[value], last = home;
    walk->reached.count = 0;
    reach(walk, home, list->items[0].to);
    for (const struct far_use *use = walk->far_uses[value]; use; use = use->earlier)
        reach(walk, use->block, use->end);
    for (uint32_t next = 1; next < walk->reached.count; next++) {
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
        SCRATCH(compilation, uint32_t, values),
        SCRATCH(compilation, struct far_use *, values),
        SCRATCH(compilation, uint32_t, blocks),
        .first_predecessors = SCRATCH(compilation, uint32_t, blocks + 1),
    };
    list_predecessors(&walk);
    number_slots(&walk);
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
