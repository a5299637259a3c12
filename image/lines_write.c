#include "image/lines_write.h"

#include <string.h>

/* DWARF's numbers. The last is NVIDIA's: it gives the row of the call, and the name of the function called. */
enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, FIRST_SPECIAL = 10 };
enum { END_SEQUENCE = 1, SET_ADDRESS, INLINED_CALL = 0x90 };

enum { DWARF_VERSION = 2, LEB_BITS = 7, LEB_MORE = 0x80, LEB_SIGN = 0x40, MOST_LEB_BYTES = 10, MOST_DEPTH = 32 };

struct __attribute__((packed)) table_header {
    uint32_t bytes; /* after this member */
    uint16_t version;
    uint32_t header_bytes; /* likewise */
    uint8_t instruction_bytes, is_statement, line_base, line_range, first_special, operands[FIRST_SPECIAL - 1];
    uint8_t end_of_folders;
};

/* The table, and the registers of DWARF's line machine. */
struct table {
    struct elf_writer *elf;
    const struct cubin_lines *lines;
    uint32_t section;
    uint32_t address, file, line, rows;
    bool is_inlined;
};

static size_t encode(uint8_t *bytes, int64_t number, bool is_signed)
{
    for (size_t count = 1;; count++) {
        uint8_t low = number & (LEB_MORE - 1);
        number >>= LEB_BITS;
        bool is_last = number == (is_signed && low & LEB_SIGN ? -1 : 0);
        *bytes++ = low | (is_last ? 0 : LEB_MORE);
        if (is_last)
            return count;
    }
}

static void put(struct table *table, uint8_t opcode, int64_t operand)
{
    uint8_t bytes[1 + MOST_LEB_BYTES] = {opcode};
    elf_append(table->elf, table->section, bytes, 1 + encode(bytes + 1, operand, opcode == ADVANCE_LINE));
}

/* Gives the offset of the operands. */
static uint32_t put_extended(struct table *table, uint8_t opcode, const void *operands, uint8_t size)
{
    const uint8_t start[] = {EXTENDED, size + 1, opcode};
    elf_append(table->elf, table->section, start, sizeof start);
    return elf_append(table->elf, table->section, operands, size);
}

/* A place's row follows those of its callers, which have the same address. Gives its number, from 1. */
static uint32_t put_rows(struct table *table, uint32_t number, unsigned depth)
{
    const struct cubin_place *place = &table->lines->places[number - 1];
    uint32_t call = place->caller && depth < MOST_DEPTH ? put_rows(table, place->caller, depth + 1) : 0;
    if (call || table->is_inlined) {
        uint8_t operands[2 * MOST_LEB_BYTES];
        size_t size = encode(operands, call, false);
        put_extended(table, INLINED_CALL, operands, size + encode(operands + size, call ? place->function : 0, false));
    }
    uint32_t file = place->file ?: table->lines->file_count + 1;
    if (file != table->file)
        put(table, SET_FILE, file);
    put(table, ADVANCE_LINE, (int64_t)place->line - table->line);
    elf_append(table->elf, table->section, &(uint8_t){COPY}, 1);
    table->file = file;
    table->line = place->line;
    table->is_inlined = call;
    return ++table->rows;
}

/* Gives the offset of its address. */
static uint32_t put_sequence(struct table *table, const struct cubin_section *section)
{
    *table = (struct table){table->elf, table->lines, table->section, .file = 1, .line = 1};
    uint32_t offset = put_extended(table, SET_ADDRESS, &(uint64_t){0}, sizeof(uint64_t));
    for (const struct cubin_row *row = section->rows; row < section->rows + section->row_count; row++) {
        put(table, ADVANCE_PC, row->offset - table->address);
        table->address = row->offset;
        put_rows(table, row->place, 0);
    }
    put(table, ADVANCE_PC, (int64_t)section->size - table->address);
    put_extended(table, END_SEQUENCE, "", 0);
    return offset;
}

void lines_write(struct elf_writer *elf, const struct cubin *cubin, const uint32_t *symbols)
{
    const struct cubin_lines *lines = &cubin->lines;
    Elf64_Shdr plain = {.sh_type = SHT_PROGBITS, .sh_addralign = 1};
    struct table table = {elf, lines, elf_add_section(elf, ".debug_line", plain, NULL)};
    elf_append(elf, elf_add_section(elf, ".debug_str", plain, NULL), lines->names, lines->name_bytes);
    const Elf64_Shdr tied = {.sh_type = SHT_RELA,
                             .sh_flags = SHF_INFO_LINK,
                             .sh_link = ELF_SYMBOL_TABLE,
                             .sh_info = table.section,
                             .sh_addralign = _Alignof(Elf64_Rela),
                             .sh_entsize = sizeof(Elf64_Rela)};
    uint32_t relocations = elf_add_section(elf, ".rela.debug_line", tied, NULL);

    /* No special opcode is used. */
    struct table_header header = {0, DWARF_VERSION, 0, 1, true, 0, 1, FIRST_SPECIAL, {0, 1, 1, 1, 1, 0, 0, 0, 1}};
    elf_append(elf, table.section, &header, sizeof header);
    for (uint32_t file = 0; file <= lines->file_count; file++) { /* the last is for places that name none */
        const char *name = file < lines->file_count ? lines->files[file] : "?";
        elf_append(elf, table.section, name, strlen(name) + 1);
        elf_append(elf, table.section, (uint8_t[3]){0}, 3); /* its folder, time and size */
    }
    /* The list ends, and NVIDIA's word says where the names begin in .debug_str. */
    elf_append(elf, table.section, "", 1);
    uint32_t end = elf_append(elf, table.section, &(uint32_t){0}, sizeof(uint32_t)) + sizeof(uint32_t);
    header.header_bytes = end - offsetof(struct table_header, instruction_bytes);

    for (uint32_t index = 0; index < cubin->section_count; index++) {
        if (!cubin->sections[index].row_count)
            continue;
        Elf64_Rela tie = {put_sequence(&table, &cubin->sections[index]),
                          ELF64_R_INFO(symbols[index], CUBIN_RELOCATE_64)};
        elf_append(elf, relocations, &tie, sizeof tie);
    }
    struct output_section *written = &elf->sections.items[table.section];
    header.bytes = written->appended.count - sizeof header.bytes;
    memcpy(written->appended.items, &header, sizeof header);
}
