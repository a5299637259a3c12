#include "image/elf_writer.h"

#include <stdlib.h>
#include <string.h>

enum { SECTION_NAMES = 1, SYMBOL_NAMES = 2, TABLE_ALIGNMENT = 8 };

uint32_t elf_append(struct elf_writer *writer, uint32_t section, const void *bytes, size_t size)
{
    struct output_section *output = &writer->sections.items[section];
    uint32_t offset = output->appended.count;
    if (!size)
        return offset;
    ARENA_RESERVE(writer->arena, &output->appended, offset + size);
    memcpy(output->appended.items + offset, bytes, size);
    output->header.sh_size = output->appended.count = offset + size;
    output->data = output->appended.items;
    return offset;
}

static uint32_t add_string(struct elf_writer *writer, uint32_t table, const char *text)
{
    return elf_append(writer, table, text, strlen(text) + 1);
}

uint32_t elf_add_section(struct elf_writer *writer, const char *name, Elf64_Shdr header, const void *data)
{
    header.sh_name = add_string(writer, SECTION_NAMES, name);
    ARENA_PUSH(writer->arena, &writer->sections, {header, data});
    return writer->sections.count - 1;
}

uint32_t elf_add_symbol(struct elf_writer *writer, const char *name, Elf64_Sym symbol, uint32_t section)
{
    symbol.st_name = add_string(writer, SYMBOL_NAMES, name);
    symbol.st_shndx = section < SHN_LORESERVE ? section : SHN_XINDEX;
    elf_append(writer, ELF_SYMBOL_TABLE, &symbol, sizeof symbol);
    ARENA_PUSH(writer->arena, &writer->symbol_homes, section < SHN_LORESERVE ? 0 : section);
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        writer->sections.items[ELF_SYMBOL_TABLE].header.sh_info = writer->symbol_homes.count;
    return writer->symbol_homes.count - 1;
}

void elf_writer_start(struct elf_writer *writer, struct arena *arena)
{
    const Elf64_Shdr strings = {.sh_type = SHT_STRTAB, .sh_addralign = 1};
    *writer = (struct elf_writer){arena};
    ARENA_PUSH(arena, &writer->sections, {0});
    ARENA_PUSH(arena, &writer->sections, {strings});
    add_string(writer, SECTION_NAMES, "");
    uint32_t own_name = add_string(writer, SECTION_NAMES, ".shstrtab");
    writer->sections.items[SECTION_NAMES].header.sh_name = own_name;
    elf_add_section(writer, ".strtab", strings, NULL);
    elf_add_section(writer, ".symtab",
                    (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                 .sh_link = SYMBOL_NAMES,
                                 .sh_addralign = TABLE_ALIGNMENT,
                                 .sh_entsize = sizeof(Elf64_Sym)},
                    NULL);
    elf_add_symbol(writer, "", (Elf64_Sym){0}, SHN_UNDEF);
}

/* ELF's fields for section numbers have 16 bits. Larger numbers go in section 0 and in a table beside the symbols. */
static void widen_section_numbers(struct elf_writer *writer)
{
    elf_add_section(writer, ".symtab_shndx",
                    (Elf64_Shdr){.sh_type = SHT_SYMTAB_SHNDX,
                                 .sh_link = ELF_SYMBOL_TABLE,
                                 .sh_size = writer->symbol_homes.count * sizeof(Elf32_Word),
                                 .sh_addralign = sizeof(Elf32_Word),
                                 .sh_entsize = sizeof(Elf32_Word)},
                    writer->symbol_homes.items);
    writer->sections.items[0].header.sh_size = writer->sections.count;
}

static size_t file_bytes(const Elf64_Shdr *header)
{
    return header->sh_type == SHT_NOBITS || header->sh_type == SHT_NULL ? 0 : header->sh_size;
}

typedef ARENA_ARRAY(Elf64_Phdr) segment_array;

/* Neighbouring sections with the same permissions share a segment. */
static void add_to_segment(struct arena *arena, segment_array *segments, const Elf64_Shdr *section)
{
    uint32_t flags = PF_R | (section->sh_flags & SHF_WRITE ? PF_W : 0) | (section->sh_flags & SHF_EXECINSTR ? PF_X : 0);
    Elf64_Phdr *last = &segments->items[segments->count - 1];
    if (!last->p_offset || last->p_flags != flags) {
        ARENA_PUSH(arena, segments, {PT_LOAD, flags, section->sh_offset, .p_align = TABLE_ALIGNMENT});
        last = &segments->items[segments->count - 1];
    }
    if (section->sh_type == SHT_NOBITS)
        last->p_memsz += section->sh_size;
    else
        last->p_memsz = last->p_filesz = section->sh_offset + section->sh_size - last->p_offset;
}

void *elf_writer_finish(struct elf_writer *writer, Elf64_Ehdr header, size_t *size)
{
    bool is_wide = writer->sections.count >= SHN_LORESERVE;
    if (is_wide)
        widen_section_numbers(writer);

    /* The first two segments describe the table of segments itself. */
    segment_array segments = {0};
    ARENA_PUSH(writer->arena, &segments, {PT_PHDR, PF_R, .p_align = TABLE_ALIGNMENT});
    ARENA_PUSH(writer->arena, &segments, {PT_LOAD, PF_R, .p_align = TABLE_ALIGNMENT});
    size_t end = sizeof header;
    for (uint32_t index = 1; index < writer->sections.count; index++) {
        Elf64_Shdr *section = &writer->sections.items[index].header;
        section->sh_offset = align_up(end, MAX(section->sh_addralign, 1));
        end = section->sh_offset + file_bytes(section);
        if (section->sh_flags & SHF_ALLOC)
            add_to_segment(writer->arena, &segments, section);
    }

    memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_ident[EI_VERSION] = header.e_version = EV_CURRENT;
    header.e_ehsize = sizeof header;
    header.e_shoff = align_up(end, TABLE_ALIGNMENT);
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = is_wide ? 0 : writer->sections.count;
    header.e_shstrndx = SECTION_NAMES;
    header.e_phoff = header.e_shoff + writer->sections.count * sizeof(Elf64_Shdr);
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = segments.count;
    size_t segment_bytes = segments.count * sizeof(Elf64_Phdr);
    for (Elf64_Phdr *segment = segments.items; segment < segments.items + 2; segment++) {
        segment->p_offset = header.e_phoff;
        segment->p_filesz = segment->p_memsz = segment_bytes;
    }

    *size = header.e_phoff + segment_bytes;
    uint8_t *file = calloc(1, *size);
    if (!file)
        return NULL;
    memcpy(file, &header, sizeof header);
    for (uint32_t index = 0; index < writer->sections.count; index++) {
        const struct output_section *section = &writer->sections.items[index];
        memcpy(file + header.e_shoff + index * sizeof section->header, &section->header, sizeof section->header);
        if (section->data)
            memcpy(file + section->header.sh_offset, section->data, file_bytes(&section->header));
    }
    memcpy(file + header.e_phoff, segments.items, segment_bytes);
    return file;
}
