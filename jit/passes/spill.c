/* Chooses whole columns to take out of a register file: registers go to the frame, and the other files to registers. A
 * value that one instruction makes from nothing is made again instead. reload.c then changes the code. */
#include "jit/passes/spill.h"
#include "util/array.h"

#include <stdlib.h>

enum { GAPS = 2 }; /* registers that stay free, since pairs do not fit everywhere */

/* ---- The choice ---- */

static bool can_remake(const struct ir_instruction *definition)
{
    if (!is_speculable(definition) || is_guarded(definition) || !has_one_result(definition) ||
        (definition->results[0].kind != IR_VALUE && definition->opcode != SASS_ULDC))
        return false;
    FOR_EACH_USE (use, definition)
        return false;
    return true;
}

/* A column's cost is that of its loads and stores, for each slot that it frees. */
static void weigh(struct spiller *spiller)
{
    struct allocation *allocation = spiller->allocation;
    FOR_EACH_BLOCK (block, spiller->compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            bool is_phi = instruction->opcode == IR_PHI;
            FOR_EACH_RESULT (result, instruction) {
                struct column *column = column_of(allocation, result->number);
                spiller->is_spillable[result->number] |=
                    is_phi || result->number < allocation->first_temporary[result->file];
                column->has_phi |= is_phi;
                column->is_remade = !column->value_count++ && can_remake(instruction);
                column->cost += is_phi ? 0 : frequency_of(block) * (column->is_remade ? -0.5F : 1);
            }
            FOR_EACH_USE (use, instruction) {
                spiller->is_spillable[use->number] |= is_phi;
                column_of(allocation, use->number)->cost += is_phi ? 0 : frequency_of(block);
            }
        }
    }
    for (uint32_t value = 0; value < allocation->value_count; value++)
        if (spiller->is_spillable[value])
            column_of(allocation, value)->is_spillable = true;
}

static void push(struct spiller *spiller, struct column *column)
{
    ARENA_PUSH(spiller->compilation->scratch, &spiller->heap, column);
    struct column **heap = spiller->heap.items;
    uint32_t index = spiller->heap.count - 1;
    for (; index && heap[(index - 1) / 2]->cost > column->cost; index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = column;
}

static struct column *pop_cheapest(struct spiller *spiller)
{
    struct column **heap = spiller->heap.items, *cheapest = heap[0], *last = heap[--spiller->heap.count];
    uint32_t index = 0;
    for (uint32_t child = 1; child < spiller->heap.count; index = child, child = 2 * child + 1) {
        child += child + 1 < spiller->heap.count && heap[child + 1]->cost < heap[child]->cost;
        if (heap[child]->cost >= last->cost)
            break;
        heap[index] = heap[child];
    }
    heap[index] = last;
    return cheapest;
}

static void choose(struct spiller *spiller, struct column *column)
{
    column->is_spilled = true;
    ARENA_PUSH(spiller->compilation->scratch, &spiller->chosen, column);
}

struct event {
    struct column *column;
    struct event *next;
};

static void add_event(struct spiller *spiller, struct event **list, struct column *column)
{
    struct event *event = SCRATCH(spiller->compilation, struct event, 1);
    *event = (struct event){column, *list};
    *list = event;
}

static unsigned count_outside(const struct ir_register_set *allowed, const struct ir_register_set *excluded)
{
    unsigned count = 0;
    for (unsigned i = 0; i < COUNT_OF(allowed->bits); i++)
        count += __builtin_popcountll(allowed->bits[i] & ~excluded->bits[i]);
    return count;
}

/* Sweeps the slots, and wherever too much is live takes the cheapest. */
static void choose_by_pressure(struct spiller *spiller, unsigned slack)
{
    struct allocation *allocation = spiller->allocation;
    uint32_t slots = allocation->liveness.slot_count;
    struct event **starts = SCRATCH(spiller->compilation, struct event *, slots + 1);
    struct event **ends = SCRATCH(spiller->compilation, struct event *, slots + 1);
    for (uint32_t number = 0; number < allocation->bundles.count; number++) {
        const struct bundle *bundle = &allocation->bundles.items[number];
        for (unsigned i = 0; bundle->parent == number && bundle->file == spiller->file && i < bundle->width; i++) {
            struct column *column = &bundle->columns[i];
            float length = 0;
            for (uint32_t j = 0; j < column->ranges.count; j++) {
                length += column->ranges.items[j].to - column->ranges.items[j].from;
                add_event(spiller, &starts[column->ranges.items[j].from], column);
                add_event(spiller, &ends[column->ranges.items[j].to], column);
            }
            column->cost /= MAX(length, 1);
            if (spiller->file == IR_REGISTER && (i ^ 1) < bundle->width)
                column->sibling = &bundle->columns[i ^ 1];
        }
    }
    const struct ir_register_set *allowed = &allocation->allowed[spiller->file], none = {0};
    const struct clobber *clobbers = allocation->clobbers[spiller->file].items;
    const struct ceiling *ceiling = allocation->ceilings.items;
    uint32_t ceilings = spiller->file == IR_REGISTER ? allocation->ceilings.count : 0;
    unsigned live = 0, usual = count_outside(allowed, &none);
    for (uint32_t slot = 0, next = 0; slot < slots; slot++) {
        for (const struct event *event = ends[slot]; event; event = event->next) {
            live -= event->column->is_active;
            event->column->is_active = false;
        }
        for (const struct event *event = starts[slot]; event; event = event->next) {
            live += event->column->is_active = !event->column->is_spilled;
            if (event->column->is_active && event->column->is_spillable)
                push(spiller, event->column);
        }
        unsigned room = usual;
        if (next < allocation->clobbers[spiller->file].count && clobbers[next].slot == slot)
            room = count_outside(allowed, &clobbers[next++].registers);
        if (ceilings && ceiling->range.to == slot)
            ceiling++, ceilings--;
        if (ceilings && ceiling->range.from <= slot)
            room -= MIN(room, usual - count_outside(allowed, &ceiling->lacking));
        if (spiller->spare)
            spiller->spare[slot] = (int)room - (int)slack - GAPS;
        while (live && live + slack > room && spiller->heap.count) {
            struct column *column = pop_cheapest(spiller);
            if (!column->is_active)
                continue;
            struct column *pair[] = {column, column->sibling};
            for (unsigned i = 0; i < COUNT_OF(pair); i++) {
                if (pair[i] && pair[i]->is_spillable && !pair[i]->is_spilled) {
                    choose(spiller, pair[i]);
                    live -= pair[i]->is_active;
                    pair[i]->is_active = false;
                }
            }
        }
    }
}

/* Takes the columns that stay from the room at each slot. */
static void count_spare_registers(struct spiller *spiller)
{
    const struct allocation *allocation = spiller->allocation;
    int *changes = SCRATCH(spiller->compilation, int, allocation->liveness.slot_count + 1), live = 0;
    for (uint32_t number = 0; number < allocation->bundles.count; number++) {
        const struct bundle *bundle = &allocation->bundles.items[number];
        for (unsigned i = 0; bundle->parent == number && bundle->file == spiller->file && i < bundle->width; i++) {
            const struct column *column = &bundle->columns[i];
            for (uint32_t j = 0; !column->is_spilled && j < column->ranges.count; j++)
                changes[column->ranges.items[j].from]++, changes[column->ranges.items[j].to]--;
        }
    }
    for (uint32_t slot = 0; slot < allocation->liveness.slot_count; slot++)
        spiller->spare[slot] -= live += changes[slot];
}

static void choose_failed(struct spiller *spiller)
{
    for (uint32_t number = 0; number < spiller->allocation->bundles.count; number++) {
        const struct bundle *bundle = &spiller->allocation->bundles.items[number];
        for (unsigned i = 0; bundle->failed && bundle->file == spiller->file && i < bundle->width; i++)
            if (bundle->columns[i].is_spillable)
                choose(spiller, &bundle->columns[i]);
    }
}

/* ---- The frame ---- */

uint32_t new_frame_words(struct compilation *compilation, unsigned count)
{
    struct ir_function *function = compilation->function;
    uint32_t first = compilation->outgoing_bytes + align_up(function->local_bytes, WORD_BYTES);
    uint32_t offset = align_up(first + function->code.spill_bytes, count * WORD_BYTES);
    function->code.spill_bytes = offset + count * WORD_BYTES - first;
    return offset;
}

/* One or two columns that lie side by side in the frame. */
struct tenant {
    struct column *columns;
    unsigned count;
    struct range span;
};

static int by_start(const void *a, const void *b)
{
    const struct tenant *x = a, *y = b;
    return (x->span.from > y->span.from) - (x->span.from < y->span.from);
}

static bool needs_frame(const struct column *column)
{
    return column && column->is_spilled && !column->is_remade;
}

/* A column with a phi is also written on edges where it is not live. */
static struct tenant tenant_from(struct column *columns)
{
    struct tenant tenant = {columns, 1 + needs_frame(columns->sibling), {UINT32_MAX, 0}};
    for (const struct column *column = columns; column < columns + tenant.count; column++) {
        tenant.span.from = MIN(tenant.span.from, column->has_phi ? 0 : column->ranges.items[0].from);
        tenant.span.to =
            MAX(tenant.span.to, column->has_phi ? UINT32_MAX : column->ranges.items[column->ranges.count - 1].to);
    }
    return tenant;
}

/* Tenants of one size whose spans lie apart share their words. */
static void place_in_frame(struct spiller *spiller)
{
    enum { LOOK_BACK = 64 };
    struct room {
        uint32_t offset, busy_until;
    };
    ARENA_ARRAY(struct tenant) tenants = {0};
    ARENA_ARRAY(struct room) sizes[2] = {0};
    uint32_t cursors[COUNT_OF(sizes)] = {0};
    for (uint32_t i = 0; i < spiller->chosen.count; i++) {
        struct column *column = spiller->chosen.items[i];
        if (needs_frame(column) && !(needs_frame(column->sibling) && column->sibling < column))
            ARENA_PUSH(spiller->compilation->scratch, &tenants, tenant_from(column));
    }
    if (tenants.count)
        qsort(tenants.items, tenants.count, sizeof *tenants.items, by_start);
    ARRAY_FOR_EACH (tenant, &tenants) {
        typeof(*sizes) *rooms = &sizes[tenant->count - 1];
        uint32_t *next = &cursors[tenant->count - 1], tries = MIN(rooms->count, LOOK_BACK);
        for (; tries && rooms->items[*next].busy_until > tenant->span.from; tries--)
            *next = (*next + 1) % rooms->count;
        if (!tries) {
            *next = rooms->count;
            ARENA_PUSH(spiller->compilation->scratch, rooms,
                       (struct room){new_frame_words(spiller->compilation, tenant->count)});
        }
        rooms->items[*next].busy_until = tenant->span.to;
        for (unsigned i = 0; i < tenant->count; i++)
            tenant->columns[i].frame_offset = rooms->items[*next].offset + i * WORD_BYTES;
    }
}

bool spill(struct allocation *allocation, enum ir_file file, unsigned slack, bool uses_spare_registers)
{
    struct compilation *compilation = allocation->compilation;
    struct spiller spiller = {allocation, compilation, file, SCRATCH(compilation, bool, allocation->value_count)};
    if (uses_spare_registers)
        spiller.spare = SCRATCH(compilation, int, allocation->liveness.slot_count + 1);
    index_values(compilation);
    weigh(&spiller);
    choose_by_pressure(&spiller, slack);
    if (!spiller.chosen.count)
        choose_failed(&spiller);
    if (!spiller.chosen.count)
        return false;
    if (file == IR_REGISTER)
        place_in_frame(&spiller);
    if (spiller.spare)
        count_spare_registers(&spiller);
    emit_spill_code(&spiller);
    return true;
}
