/* Lays out an ELF file from sections and symbols. It knows nothing of CUDA. All memory comes from the arena. */
#pragma once

#include "util/arena.h"

#include <elf.h>

enum { ELF_SYMBOL_TABLE = 3 }; /* its section; the two string tables come before it */

struct output_section {
    Elf64_Shdr header;
    const void *data; /* sh_size bytes, or NULL for zeros; unless something was appended */
    ARENA_ARRAY(uint8_t) appended;
};

struct elf_writer {
    struct arena *arena;
    ARENA_ARRAY(struct output_section) sections;
    ARENA_ARRAY(Elf32_Word) symbol_homes; /* the section of each symbol, in full width */
};

void elf_writer_start(struct elf_writer *writer, struct arena *arena);

/* These two give the new index. Local symbols must be added before the others. */
uint32_t elf_add_section(struct elf_writer *writer, const char *name, Elf64_Shdr header, const void *data);
uint32_t elf_add_symbol(struct elf_writer *writer, const char *name, Elf64_Sym symbol, uint32_t section);

/* Gives the offset of the bytes in the section. */
uint32_t elf_append(struct elf_writer *writer, uint32_t section, const void *bytes, size_t size);

/* Completes the header, of which the caller sets what depends on the machine. Gives the file, from malloc, or NULL. */
void *elf_writer_finish(struct elf_writer *writer, Elf64_Ehdr header, size_t *size);
