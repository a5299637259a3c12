/* Without WARPSYNC.COLLECTIVE, lanes that come from different places can run a collective together only at one
 * address. So each slow path becomes a call, and the output keeps one copy of each callee for the whole module. */
#include "jit/passes/pass.h"

enum { ALL_SCOREBOARDS = (1 << SASS_SCOREBOARD_COUNT) - 1 };

static struct sass_operand register_operand(unsigned number)
{
    return (struct sass_operand){SASS_REGISTER, number};
}

/* Each instruction waits until all before it is over. */
static struct sass_word serialized(struct compilation *compilation, struct sass_instruction sass)
{
    bool signals = sass_is_waited(compilation->target, sass.opcode);
    bool has_result = sass.destinations[0].kind != SASS_NONE;
    sass.control = (struct sass_control){SASS_MAX_STALL, false, signals && has_result ? 0 : SASS_NO_SCOREBOARD,
                                         signals && !has_result ? 0 : SASS_NO_SCOREBOARD, ALL_SCOREBOARDS};
    struct sass_word word;
    struct sass_error error;
    if (!sass_encode(compilation->target, &sass, &word, &error))
        pass_fail(compilation, "the instruction %s cannot be encoded: %s", sass_opcodes[sass.opcode].name, error.text);
    return word;
}

/* `first` is the WARPSYNC, and `last` the ENDCOLLECTIVE, with one or two instructions between them. */
static uint32_t add_stub(struct compilation *compilation, const struct machine_instruction *first,
                         const struct machine_instruction *last)
{
    struct sass_instruction meeting = {SASS_WARPSYNC, .sources = {first->sass.sources[0]}};
    struct sass_instruction back = {SASS_RET, .modifiers.flags = SASS_ABS,
                                    .sources = {{SASS_IMMEDIATE}, {SASS_NONE}, register_operand(COLLECTIVE_RETURN)}};
    if (first[1].sass.opcode != SASS_SHFL && first[1].sass.opcode != SASS_BAR)
        meeting.modifiers.mode = exclusive_meeting(compilation->target);
    struct ir_stub stub = {{serialized(compilation, meeting)}};
    for (unsigned index = 1; index < IR_STUB_WORDS; index++)
        stub.words[index] = serialized(compilation, index < last - first ? first[index].sass : back);
    struct ir_function *function = compilation->function;
    ARENA_PUSH(&function->arena, &function->code.stubs, stub);
    return IR_FIRST_STUB + function->code.stubs.count - 1;
}

void outline_collectives(struct compilation *compilation)
{
    struct machine_instruction *row = compilation->machine.items;
    if (sass_has(compilation->target, SASS_ENDCOLLECTIVE))
        return;
    for (struct machine_instruction *first = row; first < row + compilation->machine.count; first++) {
        if (first->sass.opcode != SASS_WARPSYNC || first->sass.modifiers.mode != SASS_WARPSYNC_COLLECTIVE)
            continue;
        struct machine_instruction *last = row + first->target - 1;
        uint32_t stub = add_stub(compilation, first, last), after = first->target;
        const struct sass_control control = first->sass.control;
        for (unsigned index = 0; index < last - first; index++) {
            unsigned half = MIN(index, 1); /* a third place repeats the second */
            first[index] = (struct machine_instruction){
                {SASS_MOV, control, .destinations = {register_operand(COLLECTIVE_RETURN + half)},
                 .sources = {{SASS_IMMEDIATE}}},
                after,
                .relocation = half ? CUBIN_RELOCATE_HIGH_32 : CUBIN_RELOCATE_LOW_32,
                .symbol = compilation->function->symbol};
        }
        *last = (struct machine_instruction){{SASS_CALL, control, {SASS_ABS}, .sources = {{SASS_IMMEDIATE}}},
                                             NO_TARGET,
                                             .relocation = call_relocation(compilation->target),
                                             .symbol = stub};
    }
}
