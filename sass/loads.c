/* Quick looks at code for kinds of load that the driver must know of. Only the opcodes in question are decoded. */
#include "sass/table.h"

#include <string.h>

/* The opcodes end with SASS_INVALID. */
static bool find(const struct target *target, const void *code, size_t count, const enum sass_opcode *opcodes,
                 bool (*is_sought)(const struct sass_instruction *instruction))
{
    bool is_candidate[1 << BASE_CODE_BITS] = {false};
    for (; *opcodes; opcodes++)
        for (const struct field *form = sass_first_form(target, *opcodes); form; form = sass_next_form(target, form))
            is_candidate[form->value & low_bits(BASE_CODE_BITS)] = true;

    for (size_t i = 0; i < count; i++) {
        struct sass_word word;
        struct sass_instruction instruction;
        memcpy(&word, (const char *)code + i * SASS_INSTRUCTION_BYTES, sizeof word);
        if (is_candidate[word.low & low_bits(BASE_CODE_BITS)] && sass_decode(target, word, &instruction, NULL) &&
            is_sought(&instruction))
            return true;
    }
    return false;
}

static bool has_system_scope(const struct sass_instruction *instruction)
{
    return instruction->modifiers.order == SASS_STRONG_SYS || instruction->modifiers.order == SASS_MMIO_SYS;
}

bool sass_listens(const struct target *target, const void *code, size_t count)
{
    static const enum sass_opcode loads[] = {SASS_LD, SASS_LDG, SASS_LDG_256, SASS_ATOM, SASS_ATOMG, SASS_INVALID};
    return find(target, code, count, loads, has_system_scope);
}

static bool is_global_constant(const struct sass_instruction *instruction)
{
    return instruction->opcode == SASS_ULDC_GLOBAL;
}

bool sass_loads_global_constants(const struct target *target, const void *code, size_t count)
{
    return find(target, code, count, (const enum sass_opcode[]){SASS_ULDC_GLOBAL, SASS_INVALID}, is_global_constant);
}
