/* Resolves the jumps and makes the words. */
#include "jit/passes/pass.h"

enum { LEAST_PADDING = 8 }; /* instructions are fetched ahead */

static void add_word(struct compilation *compilation, const struct sass_instruction *sass)
{
    struct ir_function *function = compilation->function;
    struct sass_word word;
    struct sass_error error;
    char text[SASS_TEXT_BYTES];
    uint64_t address = function->code.words.count * sizeof word;
    if (!sass_encode(compilation->target, sass, &word, &error))
        pass_fail(compilation, "the instruction %s cannot be encoded: %s", sass_opcodes[sass->opcode].name, error.text);
    ARENA_PUSH(&function->arena, &function->code.words, word);
    const struct sass_control *control = &sass->control;
    if (function->module->options->print && (sass->opcode != SASS_NOP || control->stall))
        print_text(function, "    /*%04llx wait %02x write %c read %c stall %2u*/ %s ;\n", (unsigned long long)address,
                   control->wait_mask, "012345--"[control->write_scoreboard], "012345--"[control->read_scoreboard],
                   control -> stall, sass_print(compilation->target, sass, address, text));
}

static struct sass_instruction filler(unsigned opcode, unsigned stall)
{
    return (struct sass_instruction){opcode, {stall, false, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD}};
}

void encode(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    struct ir_code *code = &function->code;
    uint32_t count = compilation->machine.count, *places = SCRATCH(compilation, uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++)
        places[i + 1] = places[i] + 1 + divide_up(compilation->machine.items[i].extra_stall, SASS_MAX_STALL);
    uint32_t total = align_up(places[count] + 1 + LEAST_PADDING, CUBIN_CODE_ALIGNMENT / SASS_INSTRUCTION_BYTES);
    ARENA_RESERVE(&function->arena, &code->words, total);
    if (function->module->options->print)
        print_text(function, "%s:\n", function->module->symbols.items[function->symbol].name);

    for (uint32_t i = 0; i < count; i++) {
        struct machine_instruction *machine = &compilation->machine.items[i];
        uint32_t offset = places[i] * SASS_INSTRUCTION_BYTES;
        for (unsigned j = 0; machine->target != NO_TARGET && j < SASS_MAX_SOURCES; j++)
            if (machine->sass.sources[j].kind == SASS_TARGET)
                machine->sass.sources[j].value =
                    ((int64_t)places[machine->target] - places[i] - 1) * SASS_INSTRUCTION_BYTES;
        if (machine->relocation)
            ARENA_PUSH(&function->arena, &code->relocations,
                       (struct cubin_relocation){
                           offset, machine->relocation, machine->symbol,
                           machine->target == NO_TARGET ? 0 : places[machine->target] * SASS_INSTRUCTION_BYTES});
        if (machine->place && (!code->rows.count || code->rows.items[code->rows.count - 1].place != machine->place))
            ARENA_PUSH(&function->arena, &code->rows, (struct cubin_row){offset, machine->place});
        if (machine->sass.opcode == SASS_EXIT)
            ARENA_PUSH(&function->arena, &code->exits, offset);
        add_word(compilation, &machine->sass);
        for (int64_t left = machine->extra_stall; left > 0; left -= SASS_MAX_STALL) {
            struct sass_instruction pause = filler(SASS_NOP, MIN(left, SASS_MAX_STALL));
            add_word(compilation, &pause);
        }
    }

    struct sass_instruction trap = filler(SASS_BRA, 0), padding = filler(SASS_NOP, 0);
    trap.sources[0] = (struct sass_operand){SASS_TARGET, .value = -SASS_INSTRUCTION_BYTES};
    add_word(compilation, &trap);
    add_word(compilation, &padding);
    while (code->words.count < total)
        ARENA_PUSH(&function->arena, &code->words, code->words.items[code->words.count - 1]);
}
