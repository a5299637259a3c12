/* The code of a cubin, for the programs that judge ptxas's output. */
#pragma once

#include "image/cubin_format.h"
#include "sass/sass.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cubin_code {
    const struct target *target;
    const char *file, *name;
    const char *words; /* not aligned */
    size_t count;
};

static inline struct sass_word word_at(const struct cubin_code *code, size_t index)
{
    struct sass_word word;
    memcpy(&word, code->words + index * sizeof word, sizeof word);
    return word;
}

static inline const struct target *target_of(Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return NULL;
    unsigned shift = header.e_ident[EI_ABIVERSION] == ABI_OF_CUDA_12 ? 0 : ABI8_ARCHITECTURE_SHIFT;
    return target_find((uint8_t)(header.e_flags >> shift));
}

/* Calls `visit` for each section of code. */
static inline bool for_each_code(const char *path, void (*visit)(const struct cubin_code *, void *), void *argument)
{
    elf_version(EV_CURRENT);
    int file = open(path, O_RDONLY);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    const struct target *target = elf ? target_of(elf) : NULL;
    size_t names;
    bool is_read = target && elf_getshdrstrndx(elf, &names) == 0;
    for (Elf_Scn *section = NULL; is_read && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = elf_rawdata(section, NULL);
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR && data)
            visit(&(struct cubin_code){target, path, elf_strptr(elf, names, header.sh_name), data->d_buf,
                                       data->d_size / SASS_INSTRUCTION_BYTES},
                  argument);
    }
    elf_end(elf);
    close(file);
    if (!is_read)
        printf("%s: not a cubin of a known GPU\n", path);
    return is_read;
}
