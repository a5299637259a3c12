/* A quick look at code for loads that may see what the host stores while it runs. It decodes only loads and atomics. */
#include "sass/table.h"

#include <string.h>

bool sass_listens(const struct target *target, const void *code, size_t count)
{
    static const enum sass_opcode opcodes[] = {SASS_LD, SASS_LDG, SASS_LDG_256, SASS_ATOM, SASS_ATOMG};
    bool loads[1 << BASE_CODE_BITS] = {false};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        for (const struct field *form = sass_first_form(target, opcodes[i]); form; form = sass_next_form(target, form))
            loads[form->value & low_bits(BASE_CODE_BITS)] = true;

    for (size_t i = 0; i < count; i++) {
        struct sass_word word;
        struct sass_instruction load;
        memcpy(&word, (const char *)code + i * SASS_INSTRUCTION_BYTES, sizeof word);
        if (loads[word.low & low_bits(BASE_CODE_BITS)] && sass_decode(target, word, &load, NULL) &&
            (load.modifiers.order == SASS_STRONG_SYS || load.modifiers.order == SASS_MMIO_SYS))
            return true;
    }
    return false;
}
