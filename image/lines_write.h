/* A cubin's .debug_line, in DWARF 2 with NVIDIA's extension for inlined calls. */
#pragma once

#include "image/cubin.h"
#include "image/elf_writer.h"

/* `symbols` holds, for each of the cubin's sections that is code, the symbol in the file at its start. */
void lines_write(struct elf_writer *elf, const struct cubin *cubin, const uint32_t *symbols);
