/* Removes what no effect depends on, and drops the results that nobody reads. */
#include "jit/passes/pass.h"
#include "util/array.h"

struct sweep {
    struct compilation *compilation;
    bool *is_live;                   /* for each value */
    struct ir_instruction **skipped; /* for each value, its definition, once the walk has found that unneeded */
    instruction_list work;
    instruction_list doubtful; /* unneeded, or with an unread result, when the walk came by */
};

static void mark_sources(struct sweep *sweep, const struct ir_instruction *instruction)
{
    FOR_EACH_USE (use, instruction) {
        if (sweep->is_live[use->number])
            continue;
        sweep->is_live[use->number] = true;
        struct ir_instruction *definition = sweep->skipped[use->number];
        if (definition && !definition->position) {
            definition->position = true;
            ARENA_PUSH(sweep->compilation->scratch, &sweep->work, definition);
        }
    }
}

/* An instruction's `position` says whether it is needed. */
static void judge(struct sweep *sweep, struct ir_instruction *instruction)
{
    instruction->position = (properties_of(instruction) & SASS_HAS_EFFECT) != 0;
    bool all_are_read = true;
    FOR_EACH_RESULT (result, instruction) {
        instruction->position |= sweep->is_live[result->number];
        all_are_read &= sweep->is_live[result->number];
    }
    if (!instruction->position || !all_are_read)
        ARENA_PUSH(sweep->compilation->scratch, &sweep->doubtful, instruction);
    if (!instruction->position) {
        FOR_EACH_RESULT (result, instruction)
            sweep->skipped[result->number] = instruction;
        return;
    }
    mark_sources(sweep, instruction);
    while (sweep->work.count)
        mark_sources(sweep, sweep->work.items[--sweep->work.count]);
}

static void drop_results(struct sweep *sweep, struct ir_instruction *instruction)
{
    /* One word of a constant pair is a shorter load. */
    if (instruction->opcode == SASS_ULDC && ir_width(instruction->results) == 2) {
        const struct ir_operand *words = instruction->results[0].words;
        bool high = sweep->is_live[words[1].number];
        if (high != sweep->is_live[words[0].number]) {
            instruction->results[0] = words[high];
            instruction->sources[0].number += high * WORD_BYTES;
            instruction->modifiers.type = SASS_TYPE_DEFAULT;
        }
    }
    for (unsigned i = 0; i < instruction->result_count; i++) {
        struct ir_operand *result = &instruction->results[i];
        bool is_read = result->kind != IR_VALUE || sweep->is_live[result->number];
        /* Not every load can go to the zero register. */
        if (is_read || (result->file == IR_REGISTER && properties_of(instruction) & SASS_WAITED))
            continue;
        *result = IR_NOTHING;
        if (instruction->has_fallbacks)
            ir_fallbacks(instruction)[i] = IR_NOTHING;
    }
}

void remove_dead_code(struct compilation *compilation)
{
    const struct ir_function *function = compilation->function;
    struct sweep sweep = {compilation, SCRATCH(compilation, bool, function->value_count),
                          SCRATCH(compilation, struct ir_instruction *, function->value_count)};
    /* Backwards, most uses come before their definitions, and memory is read in order. */
    for (uint32_t index = function->blocks.count; index--;)
        for (struct ir_instruction *at = function->blocks.items[index]->last; at; at = step_in_walk(at, false))
            judge(&sweep, at);
    ARRAY_FOR_EACH (instruction, &sweep.doubtful) {
        if ((*instruction)->position)
            drop_results(&sweep, *instruction);
        else
            remove_instruction(*instruction);
    }
}
