#include "softgpu/symbols/symbols.h"

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The C++ ABI's */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status); /* NOLINT */

static void demangle(const char *name, char text[FRAME_TEXT_BYTES])
{
    char *plain = strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    snprintf(text, FRAME_TEXT_BYTES, "%s", plain ?: name);
    free(plain);
}

/* ---- GPU code ---- */

/* A cubin's line table has a sequence of rows for each function. Each begins by setting an address, which a relocation
 * ties to the function. */
enum { SET_ADDRESS_PREFIX_BYTES = 3 };

struct __attribute__((packed)) table_header {
    uint32_t bytes; /* after this member */
    uint16_t version;
    uint32_t header_bytes; /* likewise */
};

struct sequence {
    uint64_t start, end; /* in the section */
    uint64_t base;       /* the offset in the function's section from which its addresses count */
};

static Elf_Scn *find_section(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name))
            return section;
    return NULL;
}

static unsigned section_of_symbol(Elf *elf, Elf_Scn *table, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (int i = 0; gelf_getshdr(table, &header) && gelf_getsym(elf_getdata(table, NULL), i, &symbol); i++)
        if (!strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
            return symbol.st_shndx;
    return SHN_UNDEF;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (!data || data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info};
    return true;
}

static bool find_sequence(Elf *elf, const char *function, uint64_t offset, struct sequence *found)
{
    Elf_Scn *table = find_section(elf, ".symtab");
    Elf_Data *relocations = elf_getdata(find_section(elf, ".rela.debug_line"), NULL)
                                ?: elf_getdata(find_section(elf, ".rel.debug_line"), NULL);
    unsigned section = section_of_symbol(elf, table, function);
    GElf_Rela relocation;
    GElf_Sym symbol;
    *found = (struct sequence){.end = UINT64_MAX};
    for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
        if (!gelf_getsym(elf_getdata(table, NULL), GELF_R_SYM(relocation.r_info), &symbol))
            return false;
        uint64_t base = symbol.st_value + relocation.r_addend;
        if (symbol.st_shndx == section && base <= offset && base >= found->base)
            *found = (struct sequence){relocation.r_offset - SET_ADDRESS_PREFIX_BYTES, UINT64_MAX, base};
    }
    for (int i = 0; read_relocation(relocations, i, &relocation); i++)
        if (relocation.r_offset - SET_ADDRESS_PREFIX_BYTES > found->start)
            found->end = MIN(found->end, relocation.r_offset - SET_ADDRESS_PREFIX_BYTES);
    return found->start;
}

/* libdw sorts all rows by address, and counts inlined callers from the table's first row. Here every sequence starts at
 * 0 and counts for itself, so the section is made to begin with a table of that one. Linked cubins have several. */
static bool keep_only(Elf_Data *lines, struct sequence sequence)
{
    char *bytes = lines->d_buf;
    struct table_header header;
    for (uint64_t start = 0, end; bytes && start + sizeof header <= lines->d_size; start = end) {
        memcpy(&header, bytes + start, sizeof header);
        uint64_t header_bytes = sizeof header + header.header_bytes;
        end = start + sizeof header.bytes + header.bytes;
        if (end > lines->d_size || sequence.start < start + header_bytes)
            return false;
        if (sequence.start >= end)
            continue;
        uint64_t sequence_bytes = MIN(sequence.end, end) - sequence.start;
        memmove(bytes, bytes + start, header_bytes);
        memmove(bytes + header_bytes, bytes + sequence.start, sequence_bytes);
        header.bytes = header_bytes + sequence_bytes - sizeof header.bytes;
        memcpy(bytes, &header, sizeof header);
        return true;
    }
    return false;
}

static unsigned read_frames(Dwarf *dwarf, uint64_t address, struct frame *frames, unsigned capacity)
{
    Dwarf_Off next;
    Dwarf_Lines *lines;
    Dwarf_Line *row = NULL;
    size_t row_count;
    if (dwarf_next_lines(dwarf, 0, &next, &(Dwarf_CU *){NULL}, NULL, NULL, &lines, &row_count))
        return 0;
    Dwarf_Addr row_address;
    for (size_t i = 0; i < row_count && !dwarf_lineaddr(dwarf_onesrcline(lines, i), &row_address); i++)
        if (row_address <= address)
            row = dwarf_onesrcline(lines, i);
    unsigned count = 0;
    for (int line; row && count < capacity && !dwarf_lineno(row, &line); row = dwarf_linecontext(lines, row)) {
        struct frame *frame = &frames[count++];
        frame->line = line;
        snprintf(frame->file, sizeof frame->file, "%s", dwarf_linesrc(row, NULL, NULL) ?: "");
        demangle(dwarf_linefunctionname(dwarf, row) ?: "", frame->function);
    }
    return count;
}

static unsigned find_in_cubin(const void *image, size_t bytes, const char *function, uint64_t offset,
                              struct frame *frames, unsigned capacity)
{
    char *copy = malloc(bytes);
    if (!copy)
        return 0;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(memcpy(copy, image, bytes), bytes);
    Elf_Data *lines = elf ? elf_getdata(find_section(elf, ".debug_line"), NULL) : NULL;
    struct sequence sequence;
    Dwarf *dwarf = lines && find_sequence(elf, function, offset, &sequence) && keep_only(lines, sequence)
                       ? dwarf_begin_elf(elf, DWARF_C_READ, NULL)
                       : NULL;
    unsigned count = dwarf ? read_frames(dwarf, offset - sequence.base, frames, capacity) : 0;
    dwarf_end(dwarf);
    elf_end(elf);
    free(copy);
    return count;
}

/* ---- Host code ---- */

/* libdw's own search may ask a server. */
static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **data, UNUSED const char *name,
                              UNUSED Dwarf_Addr base, UNUSED const char *file, UNUSED const char *link,
                              UNUSED GElf_Word sum, UNUSED char **found)
{
    return -1;
}

static Dwfl_Module *find_module(uintptr_t address)
{
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, find_no_debug_file};
    static Dwfl *process;
    if (!process && !(process = dwfl_begin(&callbacks)))
        return NULL;
    dwfl_report_begin(process); /* modules that are reported again keep what has been read of them */
    dwfl_linux_proc_report(process, getpid());
    dwfl_report_end(process, NULL, NULL);
    return dwfl_addrmodule(process, address);
}

static void find_in_process(uintptr_t address, struct frame *frame)
{
    *frame = (struct frame){0};
    Dwfl_Module *module = find_module(address);
    if (!module)
        return;
    demangle(dwfl_module_addrname(module, address) ?: "", frame->function);
    Dwfl_Line *row = dwfl_module_getsrc(module, address);
    Dwarf_Addr start = 0;
    int line = 0;
    const char *file = row ? dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL) : NULL;
    const char *object = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    if (file && line)
        snprintf(frame->file, sizeof frame->file, "%s", file);
    else
        snprintf(frame->file, sizeof frame->file, "%s+%#lx", object, address - start);
    frame->line = file ? line : 0;
}

EXPORT const struct symbols softgpu_symbols = {demangle, find_in_cubin, find_in_process};
