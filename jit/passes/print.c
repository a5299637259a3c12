/* The intermediate form as text, for people. */
#include "jit/passes/pass.h"

#include <stdarg.h>
#include <stdio.h>

void print_text(struct ir_function *function, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    uint32_t length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    ARENA_RESERVE(&function->arena, &function->listing, function->listing.count + length + 1);
    va_start(arguments, format);
    vsnprintf(function->listing.items + function->listing.count, length + 1, format, arguments);
    va_end(arguments);
    function->listing.count += length;
}

static void print_word(struct ir_function *function, struct ir_operand word)
{
    static const char *const VALUES[] = {"r", "p", "ur", "up"}, *const REGISTERS[] = {"R", "P", "UR", "UP"};
    switch ((enum ir_kind)word.kind) {
    case IR_VALUE: print_text(function, "%s%u", VALUES[word.file], word.number); break;
    case IR_IMMEDIATE: print_text(function, "%#x", word.number); break;
    case IR_BOOLEAN: print_text(function, "PT"); break;
    case IR_CONSTANT: print_text(function, "c[%u][%#x]", word.bank, word.number); break;
    case IR_SPECIAL: print_text(function, "SR%u", word.number); break;
    case IR_PHYSICAL:
        print_text(function, word.width > 1 ? "%s%u:%u" : "%s%u", REGISTERS[word.file], word.number, word.width);
        break;
    case IR_BARRIER: print_text(function, "B%u", word.number); break;
    case IR_LABEL: print_text(function, "(in b%u)", word.instruction->block->index); break;
    default: print_text(function, "_");
    }
}

static void print_operands(struct ir_function *function, struct ir_operand *operands, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        struct ir_operand *operand = &operands[i];
        bool is_vector = operand->kind == IR_VECTOR;
        print_text(function, "%s%s%s%s%s", i ? ", " : "", operand->negate ? "-" : "", operand->invert ? "~" : "",
                   operand->absolute ? "abs " : "", is_vector ? "{" : "");
        FOR_EACH_WORD (word, operand, 1) {
            print_text(function, word == ir_words(operand) ? "" : " ");
            print_word(function, *word);
        }
        print_text(function, operand->swizzle ? "%s.part%u" : "%s", is_vector ? "}" : "", operand->swizzle);
    }
}

static void print_modifiers(struct ir_function *function, const struct sass_modifiers *modifiers)
{
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {{"flags", modifiers->flags}, {"type", modifiers->type},   {"from", modifiers->source_type},
                  {"mode", modifiers->mode},   {"round", modifiers->round}, {"compare", modifiers->compare},
                  {"logic", modifiers->logic}, {"order", modifiers->order}};
    for (unsigned i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].value)
            print_text(function, ".%s=%llx", fields[i].name, (unsigned long long)fields[i].value);
}

void print_instruction(struct ir_function *function, const struct ir_instruction *instruction)
{
    static const char *const NAMES[] = {"copy",       "multiply_add_64", "symbol_half", "frame_address", "alloca",
                                        "stack_save", "stack_restore",   "phi",         "parameters",    "call",
                                        "jump",       "branch",          "switch",      "return",        "exit"};
    _Static_assert(COUNT_OF(NAMES) == IR_OPCODE_COUNT - IR_COPY, "a name for each pseudo-operation");
    if (is_guarded(instruction)) {
        print_text(function, "@");
        print_operands(function, ir_guard(instruction), 1);
        print_text(function, " ");
    }
    print_operands(function, instruction->results, instruction->result_count);
    unsigned opcode = instruction->opcode;
    print_text(function, "%s%s", instruction->result_count ? " = " : "",
               opcode < IR_COPY ? sass_opcodes[opcode].name : NAMES[opcode - IR_COPY]);
    print_modifiers(function, &instruction->modifiers);
    print_text(function, " ");
    print_operands(function, instruction->sources, instruction->source_count);
    if (instruction->has_fallbacks) {
        print_text(function, " else ");
        print_operands(function, ir_fallbacks(instruction), instruction->result_count);
    }
}

void print_function(const struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    for (uint32_t i = 0; i < compilation->machine.count; i++) {
        char text[SASS_TEXT_BYTES];
        const struct machine_instruction *machine = &compilation->machine.items[i];
        print_text(function, machine->target == NO_TARGET ? "%6u  %s\n" : "%6u  %s (to %u)\n", i,
                   sass_print(compilation->target, &machine->sass, 0, text), machine->target);
    }
    if (compilation->machine.count)
        return;
    FOR_EACH_BLOCK (block, function) {
        print_text(function, "b%u:%s", block->index, block->is_converged ? " converged" : "");
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            print_text(function, "%s b%u", i ? "" : " from", block->predecessors.items[i]->index);
        FOR_EACH_INSTRUCTION (instruction, block) {
            print_text(function, "\n    ");
            print_instruction(function, instruction);
        }
        for (uint32_t i = 0; i < block->successors.count; i++)
            print_text(function, " b%u", block->successors.items[i]->index);
        print_text(function, "\n");
    }
}
