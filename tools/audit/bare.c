#include "tools/audit/bare.h"

#include "util/numbers.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The sixth argument is always 0. */
long system_call(long number, long a, long b, long c, long d, long e)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

size_t text_span(const char *text, const char *stops)
{
    size_t length = 0;
    for (; text[length]; length++)
        for (const char *stop = stops; *stop; stop++)
            if (text[length] == *stop)
                return length;
    return length;
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

bool text_equals(const char *text, const char *other)
{
    const char *rest = text_after(text, other);
    return rest && !*rest;
}

const char *text_basename(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

uint64_t text_number(const char *text)
{
    const char *hexadecimal = text_after(text, "0x");
    uint64_t base = hexadecimal ? HEXADECIMAL : DECIMAL, number = 0;
    for (text = hexadecimal ?: text;; text++) {
        uint64_t digit = text_span("0123456789abcdef", (char[]){*text, 0});
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}

void path_clear(struct path *path)
{
    path->length = 0;
    path->text[0] = 0;
}

void path_add_part(struct path *path, const char *text, size_t length)
{
    if (length >= sizeof path->text - path->length) {
        path->length = sizeof path->text;
        path->text[0] = 0;
        return;
    }
    for (size_t i = 0; i < length; i++)
        path->text[path->length++] = text[i];
    path->text[path->length] = 0;
}

void path_add(struct path *path, const char *text)
{
    path_add_part(path, text, text_span(text, ""));
}

void path_add_number(struct path *path, uint64_t number)
{
    uint64_t place = 1;
    while (number / place >= DECIMAL)
        place *= DECIMAL;
    for (; place; place /= DECIMAL)
        path_add_part(path, &"0123456789"[number / place % DECIMAL], 1);
}

bool file_exists(const char *path)
{
    return !system_call(SYS_access, (long)path, R_OK, 0, 0, 0);
}

bool file_map(const char *path, struct mapped_file *file)
{
    long fd = system_call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0, 0, 0);
    if (fd < 0)
        return false;
    long size = system_call(SYS_lseek, fd, 0, SEEK_END, 0, 0);
    long address = size > 0 ? system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd) : -1;
    system_call(SYS_close, fd, 0, 0, 0, 0);
    *file = (struct mapped_file){(const char *)address, size};
    return address > 0;
}

void file_unmap(const struct mapped_file *file)
{
    system_call(SYS_munmap, (long)file->bytes, (long)file->size, 0, 0, 0);
}

const void *file_part(const struct mapped_file *file, uint64_t offset, uint64_t bytes)
{
    return offset <= file->size && bytes <= file->size - offset ? file->bytes + offset : NULL;
}

static const Elf64_Ehdr *elf_header(const struct mapped_file *file)
{
    const Elf64_Ehdr *header = file_part(file, 0, sizeof *header);
    return header && text_after(file->bytes, ELFMAG) && header->e_ident[EI_CLASS] == ELFCLASS64 ? header : NULL;
}

const Elf64_Phdr *elf_segment(const struct mapped_file *file, unsigned index)
{
    const Elf64_Ehdr *header = elf_header(file);
    if (!header || index >= header->e_phnum)
        return NULL;
    return file_part(file, header->e_phoff + index * sizeof(Elf64_Phdr), sizeof(Elf64_Phdr));
}

static const Elf64_Shdr *elf_section(const struct mapped_file *file, unsigned index)
{
    const Elf64_Ehdr *header = elf_header(file);
    if (!header || index >= header->e_shnum)
        return NULL;
    return file_part(file, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

const Elf64_Sym *elf_find_symbol(const struct mapped_file *file, bool (*wanted)(const Elf64_Sym *, const char *name))
{
    const Elf64_Shdr *table;
    for (unsigned index = 0; (table = elf_section(file, index)) && table->sh_type != SHT_DYNSYM;)
        index++;
    const Elf64_Shdr *strings = table ? elf_section(file, table->sh_link) : NULL;
    if (!strings || !strings->sh_size)
        return NULL;
    const Elf64_Sym *symbols = file_part(file, table->sh_offset, table->sh_size);
    const char *names = file_part(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || names[strings->sh_size - 1])
        return NULL;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbols; symbol++)
        if (symbol->st_name < strings->sh_size && wanted(symbol, names + symbol->st_name))
            return symbol;
    return NULL;
}
