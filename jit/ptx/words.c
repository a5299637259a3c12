#include "jit/ptx/words.h"

#define OPCODE_ROW(name, word, target, version) [PTX_##name] = {word, target, version},
#define TYPE_ROW(name, word, class, width, target) \
    [TYPE_##name] = {word, target, .type_class = CLASS_##class, .bits = (width)},
#define MODIFIER_ROW(name, word, target) [DOT_##name] = {word, target},
#define SPECIAL_ROW(name, word, value_type, count, target) \
    [SPECIAL_##name] = {word, target, .type = TYPE_##value_type, .components = (count)},
#define DIRECTIVE_ROW(name, word) [DIRECTIVE_##name] = {word},

const struct ptx_word ptx_opcodes[PTX_OPCODE_COUNT] = {PTX_OPCODES(OPCODE_ROW)};
const struct ptx_word ptx_types[TYPE_COUNT] = {PTX_TYPES(TYPE_ROW)};
const struct ptx_word ptx_modifiers[DOT_COUNT] = {PTX_MODIFIERS(MODIFIER_ROW)};
const struct ptx_word ptx_specials[SPECIAL_COUNT] = {PTX_SPECIALS(SPECIAL_ROW)};
const struct ptx_word ptx_directives[DIRECTIVE_COUNT] = {PTX_DIRECTIVES(DIRECTIVE_ROW)};
