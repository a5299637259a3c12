/* Takes whole columns out of a register file: registers go to the frame, and the other files to registers. Each
 * definition is followed by a store and each use gets a load, so the phis within a column cost nothing. A value that
 * one instruction makes from nothing is made again instead. */
#include "jit/passes/allocate.h"

#include <stdlib.h>

struct spiller {
    struct allocation *allocation;
    struct compilation *compilation;
    enum ir_file file;
    bool *is_spillable;       /* for each value */
    struct ir_operand *twins; /* for each value of another file, the register that stands in for it */
    ARENA_ARRAY(struct column *) heap, chosen;
};

/* ---- The choice ---- */

static bool can_remake(const struct ir_instruction *definition)
{
    if (!is_speculable(definition) || is_guarded(definition) || !has_one_result(definition) ||
        definition->results[0].kind != IR_VALUE)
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
        }
    }
    const struct ir_register_set *allowed = &allocation->allowed[spiller->file], none = {0};
    const struct clobber *clobbers = allocation->clobbers[spiller->file].items;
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
        while (live && live + slack > room && spiller->heap.count) {
            struct column *column = pop_cheapest(spiller);
            if (column->is_active) {
                choose(spiller, column);
                column->is_active = false;
                live--;
            }
        }
    }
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

static uint32_t new_frame_word(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    function->code.spill_bytes += WORD_BYTES;
    return compilation->outgoing_bytes + align_up(function->local_bytes, WORD_BYTES) + function->code.spill_bytes -
           WORD_BYTES;
}

static int by_start(const void *a, const void *b)
{
    uint32_t x = (*(struct column *const *)a)->ranges.items[0].from,
             y = (*(struct column *const *)b)->ranges.items[0].from;
    return (x > y) - (x < y);
}

/* Columns whose spans lie apart share a word. One with a phi is also written on edges where it is not live. */
static void place_in_frame(struct spiller *spiller)
{
    enum { LOOK_BACK = 64 };
    struct word {
        uint32_t offset, busy_until;
    };
    ARENA_ARRAY(struct word) words = {0};
    qsort(spiller->chosen.items, spiller->chosen.count, sizeof *spiller->chosen.items, by_start);
    for (uint32_t i = 0, next = 0; i < spiller->chosen.count; i++) {
        struct column *column = spiller->chosen.items[i];
        if (column->is_remade)
            continue;
        uint32_t tries = column->has_phi ? 0 : MIN(words.count, LOOK_BACK);
        for (; tries && words.items[next].busy_until > column->ranges.items[0].from; tries--)
            next = (next + 1) % words.count;
        if (!tries) {
            next = words.count;
            ARENA_PUSH(spiller->compilation->scratch, &words, (struct word){new_frame_word(spiller->compilation)});
        }
        words.items[next].busy_until = column->has_phi ? UINT32_MAX : column->ranges.items[column->ranges.count - 1].to;
        column->frame_offset = words.items[next].offset;
    }
}

/* ---- The code ---- */

static struct column *spilled_column(struct spiller *spiller, struct ir_operand operand)
{
    if (operand.kind != IR_VALUE || operand.number >= spiller->allocation->value_count ||
        !spiller->is_spillable[operand.number])
        return NULL;
    struct column *column = column_of(spiller->allocation, operand.number);
    return column->is_spilled ? column : NULL;
}

static struct ir_operand twin_of(struct spiller *spiller, struct ir_operand value)
{
    if (spiller->twins[value.number].kind == IR_NONE)
        spiller->twins[value.number] = ir_new_value(spiller->compilation->function, IR_REGISTER);
    return spiller->twins[value.number];
}

static struct ir_operand load_word(struct ir_builder *builder, uint32_t offset)
{
    return ir_compute(builder, SASS_LDL, IR_PLAIN, 1,
                      IR_LIST(frame_base(builder->function), IR_NOTHING, ir_immediate(offset)));
}

static void store_word(struct ir_builder *builder, uint32_t offset, struct ir_operand word)
{
    if (is_zero(word)) {
        word = zero_register();
    } else if (word.kind != IR_VALUE || word.file != IR_REGISTER) {
        struct ir_operand value = ir_new_value(builder->function, IR_REGISTER);
        emit_move(builder, value, word);
        word = value;
    }
    ir_emit(builder, SASS_STL, IR_PLAIN, IR_EMPTY,
            IR_LIST(frame_base(builder->function), IR_NOTHING, ir_immediate(offset), IR_NOTHING, word));
}

/* The operand, or if it is spilled a new value that is loaded with it. */
static struct ir_operand reloaded(struct spiller *spiller, struct ir_builder *builder, struct ir_operand operand)
{
    const struct column *column = spilled_column(spiller, operand);
    if (!column)
        return operand;
    if (!column->is_remade && spiller->file == IR_REGISTER)
        return substituted(operand, load_word(builder, column->frame_offset));
    struct ir_operand value = ir_new_value(builder->function, spiller->file);
    const struct ir_instruction *definition = definition_of(spiller->compilation, operand);
    if (column->is_remade)
        ir_emit(builder, definition->opcode, definition->modifiers, IR_LIST(value), definition->sources,
                definition->source_count);
    else
        emit_move(builder, value, twin_of(spiller, operand));
    return substituted(operand, value);
}

static void rewrite_instruction(struct spiller *spiller, struct ir_instruction *instruction)
{
    struct ir_builder before = builder_before(spiller->compilation, instruction);
    struct ir_builder after = builder_after(spiller->compilation, instruction);
    FOR_EACH_USE (use, instruction)
        *use = reloaded(spiller, &before, *use);
    FOR_EACH_RESULT (result, instruction) {
        const struct column *column = spilled_column(spiller, *result);
        if (!column)
            continue;
        if (column->is_remade) {
            remove_instruction(instruction);
            return;
        }
        struct ir_operand spilled = *result;
        *result = ir_new_value(before.function, spiller->file);
        if (spiller->file == IR_REGISTER)
            store_word(&after, column->frame_offset, *result);
        else
            emit_move(&after, twin_of(spiller, spilled), *result);
    }
}

/* On one edge, all sources are read before a column is written. If a column is both, its new value goes by way of
 * a word of its own. */
static void rewrite_register_edge(struct spiller *spiller, struct ir_block *from)
{
    struct ir_builder builder = builder_before(spiller->compilation, from->last);
    struct detour {
        uint32_t from, to;
    };
    ARENA_ARRAY(struct detour) detours = {0};
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct column *source = spilled_column(spiller, phi->sources[from->edge]);
        if (source)
            source->read_on_edge_from = from;
    }
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct ir_operand *source = &phi->sources[from->edge];
        const struct column *column = spilled_column(spiller, phi->results[0]);
        if (!column || source->kind == IR_NONE || spilled_column(spiller, *source) == column)
            continue;
        uint32_t offset = column->frame_offset;
        if (column->read_on_edge_from == from) {
            offset = new_frame_word(spiller->compilation);
            ARENA_PUSH(spiller->compilation->scratch, &detours, (struct detour){offset, column->frame_offset});
        }
        store_word(&builder, offset, reloaded(spiller, &builder, *source));
    }
    FOR_EACH_PHI (phi, from->successors.items[0])
        if (!spilled_column(spiller, phi->results[0]))
            phi->sources[from->edge] = reloaded(spiller, &builder, phi->sources[from->edge]);
    for (uint32_t i = 0; i < detours.count; i++)
        store_word(&builder, detours.items[i].to, load_word(&builder, detours.items[i].from));
}

static void rewrite_other_edge(struct spiller *spiller, struct ir_block *from)
{
    struct ir_builder builder = builder_before(spiller->compilation, from->last);
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct ir_operand *source = &phi->sources[from->edge];
        const struct column *column = spilled_column(spiller, *source);
        /* An ordinary register's phi can have uniform sources. If those came back together, they might never fit. */
        bool goes_to_register =
            spilled_column(spiller, phi->results[0]) || (column && phi->results[0].file == IR_REGISTER);
        if (!goes_to_register) {
            *source = reloaded(spiller, &builder, *source);
        } else if (column && !column->is_remade && !source->invert) {
            *source = twin_of(spiller, *source);
        } else if (source->kind != IR_NONE) {
            struct ir_operand value = ir_new_value(builder.function, IR_REGISTER);
            emit_move(&builder, value, reloaded(spiller, &builder, *source));
            *source = value;
        }
    }
}

static void rewrite_code(struct spiller *spiller)
{
    struct ir_function *function = spiller->compilation->function;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block)
            if (instruction->opcode != IR_PHI)
                rewrite_instruction(spiller, instruction);
        if (block->last->opcode == IR_JUMP)
            (spiller->file == IR_REGISTER ? rewrite_register_edge : rewrite_other_edge)(spiller, block);
    }
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_PHI (phi, block) {
            if (spilled_column(spiller, phi->results[0]) && spiller->file == IR_REGISTER)
                remove_instruction(phi);
            else if (spilled_column(spiller, phi->results[0]))
                phi->results[0] = twin_of(spiller, phi->results[0]);
        }
    }
}

bool spill(struct allocation *allocation, enum ir_file file, unsigned slack)
{
    struct compilation *compilation = allocation->compilation;
    struct spiller spiller = {allocation, compilation, file, SCRATCH(compilation, bool, allocation->value_count),
                              SCRATCH(compilation, struct ir_operand, allocation->value_count)};
    index_values(compilation);
    weigh(&spiller);
    choose_by_pressure(&spiller, slack);
    if (!spiller.chosen.count)
        choose_failed(&spiller);
    if (!spiller.chosen.count)
        return false;
    if (file == IR_REGISTER)
        place_in_frame(&spiller);
    rewrite_code(&spiller);
    return true;
}
