/* What the audit library has in place of a C library. The loader would give it a second one in every process, which
 * takes time and static TLS, and which fails in a program that brings an older loader. */
#pragma once

#include "util/macros.h"

#include <elf.h>
#include <linux/limits.h>

long system_call(long number, long a, long b, long c, long d, long e);

/* ---- Texts ---- */

/* The length up to the first of the `stops`, or to the end. */
size_t text_span(const char *text, const char *stops);

/* What follows the prefix, or NULL if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);
bool text_equals(const char *text, const char *other);
const char *text_basename(const char *path);

/* Reads a decimal number, or a hexadecimal one after 0x. Gives 0 if there is none. */
uint64_t text_number(const char *text);

/* A text that grows. One that overflows stays empty, and so names no file. */
struct path {
    size_t length;
    char text[PATH_MAX];
};
void path_clear(struct path *path);
void path_add_part(struct path *path, const char *text, size_t length);
void path_add(struct path *path, const char *text);
void path_add_number(struct path *path, uint64_t number);

/* ---- Files ---- */

struct mapped_file {
    const char *bytes;
    size_t size;
};

bool file_exists(const char *path);
bool file_map(const char *path, struct mapped_file *file);
void file_unmap(const struct mapped_file *file);

/* NULL unless all of it lies within the file. */
const void *file_part(const struct mapped_file *file, uint64_t offset, uint64_t bytes);

/* Gives NULL at the end of the table, and for a file that is not 64-bit ELF. */
const Elf64_Phdr *elf_segment(const struct mapped_file *file, unsigned index);

/* The first dynamic symbol that `wanted` accepts, or NULL. */
const Elf64_Sym *elf_find_symbol(const struct mapped_file *file, bool (*wanted)(const Elf64_Sym *, const char *name));
