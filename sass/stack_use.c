/* A quick look at code for its use of the stack. Modules are large, so this decodes nothing. */
#include "sass/table.h"
#include "target/bank.h"

#include <string.h>

enum { DESTINATION_BIT = 16 };
enum use { NO_USE, MAY_COMPUTE_POINTER, STORES_TO_STACK };

bool sass_uses_stack(const struct target *target, const void *code, size_t count, bool is_kernel)
{
    static const enum sass_opcode opcodes[] = {SASS_STL,  SASS_MOV,  SASS_IADD3, SASS_LEA,
                                               SASS_LOP3, SASS_IMAD, SASS_VIADD};
    uint8_t uses[1 << BASE_CODE_BITS] = {NO_USE};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        for (const struct field *form = sass_first_form(target, opcodes[i]); form; form = sass_next_form(target, form))
            uses[form->value & low_bits(BASE_CODE_BITS)] =
                opcodes[i] == SASS_STL ? STORES_TO_STACK : MAY_COMPUTE_POINTER;

    bool has_pointer = !is_kernel, moves_pointer = false;
    for (size_t i = 0; i < count && !(has_pointer && moves_pointer); i++) {
        uint64_t word;
        memcpy(&word, (const char *)code + i * SASS_INSTRUCTION_BYTES, sizeof word);
        enum use use = uses[word & low_bits(BASE_CODE_BITS)];
        if (use == STORES_TO_STACK)
            return true;
        if ((uint8_t)(word >> DESTINATION_BIT) != SASS_STACK_POINTER)
            continue;
        uint64_t constant = word >> CONSTANT_OFFSET_BIT & low_bits(CONSTANT_OFFSET_BITS + CONSTANT_BANK_BITS);
        if (!has_pointer && constant == target->bank->stack_top)
            has_pointer = true;
        else
            moves_pointer |= use == MAY_COMPUTE_POINTER;
    }
    return has_pointer && moves_pointer;
}
