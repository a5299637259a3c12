/* A quick look at code for its use of the stack. Modules are large, so this reads only opcodes and destinations. */
#include "sass/table.h"

#include <string.h>

enum { DESTINATION_BIT = 16 };
enum use { NO_USE, MAY_COMPUTE_POINTER, STORES_TO_STACK };

bool sass_uses_stack(const struct target *target, const void *code, size_t count)
{
    static const enum sass_opcode opcodes[] = {SASS_STL,  SASS_MOV,  SASS_IADD3, SASS_LEA,
                                               SASS_LOP3, SASS_IMAD, SASS_VIADD};
    uint8_t uses[1 << BASE_CODE_BITS] = {NO_USE};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        for (const struct field *form = sass_first_form(target, opcodes[i]); form; form = sass_next_form(target, form))
            uses[form->value & low_bits(BASE_CODE_BITS)] =
                opcodes[i] == SASS_STL ? STORES_TO_STACK : MAY_COMPUTE_POINTER;

    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, (const char *)code + i * SASS_INSTRUCTION_BYTES, sizeof word);
        enum use use = uses[word & low_bits(BASE_CODE_BITS)];
        if (use == STORES_TO_STACK ||
            (use == MAY_COMPUTE_POINTER && (uint8_t)(word >> DESTINATION_BIT) == SASS_STACK_POINTER))
            return true;
    }
    return false;
}
