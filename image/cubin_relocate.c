#include "image/cubin.h"

#include <limits.h>
#include <string.h>

/* Bits of the value go to one or two fields of a little-endian word or instruction. */
struct field {
    uint8_t from, to, width;
};

#define BYTE(first, index) [(first) + (index)] = {1, {{(index)*CHAR_BIT, 0, CHAR_BIT}}}
#define EACH_BYTE(first)                                                                                            \
    BYTE(first, 0), BYTE(first, 1), BYTE(first, 2), BYTE(first, 3), BYTE(first, 4), BYTE(first, 5), BYTE(first, 6), \
        BYTE(first, 7)

static const struct relocation_form {
    uint8_t bytes;
    struct field fields[2];
} forms[] = {
    [CUBIN_RELOCATE_32] = {4, {{0, 0, 32}}},
    [CUBIN_RELOCATE_64] = {8, {{0, 0, 64}}},
    [CUBIN_RELOCATE_GENERIC_64] = {8, {{0, 0, 64}}},
    [CUBIN_RELOCATE_LOW_32] = {16, {{0, 32, 32}}},
    [CUBIN_RELOCATE_HIGH_32] = {16, {{32, 32, 32}}},
    [CUBIN_RELOCATE_CALL] = {16, {{2, 16, 8}, {10, 34, 47}}},
    [CUBIN_RELOCATE_OLD_CALL] = {16, {{2, 34, 47}}},
    [CUBIN_RELOCATE_DESCRIPTOR_64] = {8, {{0, 0, 64}}},
    [CUBIN_RELOCATE_DESCRIPTOR_LOW] = {16, {{0, 32, 32}}},
    [CUBIN_RELOCATE_DESCRIPTOR_HIGH] = {16, {{32, 32, 32}}},
    EACH_BYTE(CUBIN_RELOCATE_BYTE),
    EACH_BYTE(CUBIN_RELOCATE_GENERIC_BYTE),
    EACH_BYTE(CUBIN_RELOCATE_DESCRIPTOR_BYTE),
};

unsigned cubin_relocation_bytes(uint32_t type)
{
    return type < COUNT_OF(forms) ? forms[type].bytes : 0;
}

bool cubin_relocation_is_descriptor(uint32_t type)
{
    return type == CUBIN_RELOCATE_DESCRIPTOR_64 || type == CUBIN_RELOCATE_DESCRIPTOR_LOW ||
           type == CUBIN_RELOCATE_DESCRIPTOR_HIGH || type - CUBIN_RELOCATE_DESCRIPTOR_BYTE < sizeof(uint64_t);
}

bool cubin_relocate(void *contents, const struct cubin_relocation *relocation, uint64_t symbol_address)
{
    unsigned bytes = cubin_relocation_bytes(relocation->type);
    if (!bytes)
        return false;
    uint64_t value = symbol_address + (uint64_t)relocation->addend;
    uint8_t *place = (uint8_t *)contents + relocation->offset;
    unsigned __int128 word = 0;
    memcpy(&word, place, bytes);
    for (size_t index = 0; index < COUNT_OF(forms->fields); index++) {
        struct field field = forms[relocation->type].fields[index];
        unsigned __int128 mask = ((unsigned __int128)1 << field.width) - 1;
        word = (word & ~(mask << field.to)) | (value >> field.from & mask) << field.to;
    }
    memcpy(place, &word, bytes);
    return true;
}
