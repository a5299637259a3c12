#include "image/image.h"

#include "image/cubin_format.h"
#include "image/fatbin_format.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_SPECIFIC = 90, FIRST_FAMILY = 100, MAX_ARCHITECTURE = 999, LONGEST_HEADER_WORD = 32 };

static const char byte_order_mark[] = "\xef\xbb\xbf";

bool image_invalid(struct image_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = IMAGE_INVALID;
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool image_out_of_memory(struct image_error *error)
{
    *error = (struct image_error){IMAGE_OUT_OF_MEMORY, "out of memory"};
    return false;
}

/* Stops at the first difference, so it never reads past the end of a short string of unknown size. */
static bool starts_with(const char *text, size_t size, const void *prefix, size_t length)
{
    return size >= length && !strncmp(text, prefix, length);
}

/* Text ends at its size or at a NUL. */
struct cursor {
    const char *next;
    size_t left;
};

static char peek(const struct cursor *cursor)
{
    return cursor->left ? *cursor->next : 0;
}

static bool accept(struct cursor *cursor, const char *text)
{
    size_t length = strlen(text);
    if (!starts_with(cursor->next, cursor->left, text, length))
        return false;
    cursor->next += length;
    cursor->left -= length;
    return true;
}

static void advance(struct cursor *cursor)
{
    cursor->next++;
    cursor->left--;
}

static void skip_space_and_comments(struct cursor *cursor)
{
    for (;;) {
        const char *end = accept(cursor, "//") || accept(cursor, "#") ? "\n" : accept(cursor, "/*") ? "*/" : NULL;
        if (end) {
            while (peek(cursor) && !accept(cursor, end))
                advance(cursor);
        } else if (isspace((unsigned char)peek(cursor))) {
            advance(cursor);
        } else if (!accept(cursor, byte_order_mark)) {
            return;
        }
    }
}

static const char *next_word(struct cursor *cursor, char word[LONGEST_HEADER_WORD])
{
    skip_space_and_comments(cursor);
    size_t length = 0;
    for (char letter; letter = peek(cursor), isalnum((unsigned char)letter) || letter == '.' || letter == '_';
         advance(cursor))
        if (length < LONGEST_HEADER_WORD - 1)
            word[length++] = letter;
    word[length] = 0;
    return word;
}

enum image_kind image_identify(const void *image, size_t size)
{
    static const uint32_t fatbin_magic = FATBIN_MAGIC, wrapper_magic = FATBIN_WRAPPER_MAGIC;
    if (starts_with(image, size, &fatbin_magic, sizeof fatbin_magic))
        return IMAGE_FATBIN;
    if (starts_with(image, size, &wrapper_magic, sizeof wrapper_magic))
        return IMAGE_FATBIN_WRAPPER;
    if (size >= sizeof(Elf64_Ehdr) && starts_with(image, size, ELFMAG, SELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        return header.e_machine == CUDA_MACHINE ? IMAGE_CUBIN : IMAGE_UNKNOWN;
    }
    struct cursor cursor = {image, size};
    skip_space_and_comments(&cursor);
    return accept(&cursor, ".") && isalpha((unsigned char)peek(&cursor)) ? IMAGE_PTX : IMAGE_UNKNOWN;
}

bool image_ptx_opens_with_version(const void *text, size_t size)
{
    struct cursor cursor = {text, size};
    skip_space_and_comments(&cursor);
    return accept(&cursor, ".version");
}

const char *image_describe(const void *image, size_t size)
{
    static const char *const kinds[] = {
        [IMAGE_PTX] = "PTX",
        [IMAGE_CUBIN] = "a cubin",
        [IMAGE_FATBIN] = "a fatbin",
        [IMAGE_FATBIN_WRAPPER] = "the wrapper of a fatbin",
    };
    static const struct {
        const char *start, *description;
    } mistakes[] = {
        {ELFMAG, "a program or library for the host, or a cubin that is cut short"},
        {"\xff\xfe", "UTF-16 text; save PTX as UTF-8"},
        {"\xfe\xff", "UTF-16 text; save PTX as UTF-8"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"PK\3\4", "a zip archive or a Python wheel; unpack it first"},
        {"\xfd"
         "7zXZ",
         "compressed with xz; unpack it first"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
    };
    enum image_kind kind = image_identify(image, size);
    if (kind != IMAGE_UNKNOWN)
        return kinds[kind];
    for (size_t index = 0; index < COUNT_OF(mistakes); index++)
        if (starts_with(image, size, mistakes[index].start, strlen(mistakes[index].start)))
            return mistakes[index].description;
    if (size != IMAGE_SIZE_UNKNOWN && memmem(image, size, "\033[0m", strlen("\033[0m")))
        return "text with the colour codes of a terminal; save it without them";
    if (size != IMAGE_SIZE_UNKNOWN && starts_with(image, size, "//", strlen("//"))) {
        if (memchr(image, '\r', size) && !memchr(image, '\n', size))
            return "text whose lines end in CR alone; save it with LF or CRLF";
        if (memchr(image, 0, size - 1))
            return "text that a NUL byte cuts short";
    }
    return size ? "neither a fatbin, a cubin, nor text that begins with `.version`" : "empty";
}

/* NVIDIA's tools write the two header tables last. */
static uint64_t measure_cubin(const uint8_t *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shoff > IMAGE_MAX_BYTES || header.e_phoff > IMAGE_MAX_BYTES)
        return 0;
    Elf64_Shdr section = {.sh_size = header.e_shnum};
    if (!header.e_shnum && header.e_shoff)
        memcpy(&section, image + header.e_shoff, sizeof section);
    uint64_t count = (uint32_t)section.sh_size;
    uint64_t end = MAX(header.e_shoff + count * sizeof section, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));

    /* A tool that edits a cubin may put sections after them. */
    for (uint64_t index = 1; index < count && end <= IMAGE_MAX_BYTES; index++) {
        memcpy(&section, image + header.e_shoff + index * sizeof section, sizeof section);
        if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_SYMTAB ||
            section.sh_type == SHT_RELA || section.sh_type == SHT_REL || section.sh_type == SHT_CUDA_INFO)
            end = MAX(end, section.sh_offset + section.sh_size);
    }
    return end;
}

size_t image_measure(const void *image)
{
    struct fatbin_header header;
    uint64_t size = 0;
    switch (image_identify(image, IMAGE_SIZE_UNKNOWN)) {
    case IMAGE_PTX: size = strnlen(image, IMAGE_MAX_BYTES + 1); break;
    case IMAGE_CUBIN: size = measure_cubin(image); break;
    case IMAGE_FATBIN:
        memcpy(&header, image, sizeof header);
        return header.entries_size <= FATBIN_MAX_BYTES ? header.header_size + header.entries_size : 0;
    default: break;
    }
    return size <= IMAGE_MAX_BYTES ? size : 0;
}

/* Gives the first character after the digits, or NULL if there are none or too many. */
static const char *parse_number(const char *text, unsigned *number)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    for (*number = 0; isdigit((unsigned char)*text) && *number <= MAX_ARCHITECTURE; text++)
        *number = *number * DECIMAL + (*text - '0');
    return *number <= MAX_ARCHITECTURE ? text : NULL;
}

bool image_read_ptx_header(const char *text, size_t size, unsigned *version, struct image_target *target)
{
    struct cursor cursor = {text, size};
    char word[LONGEST_HEADER_WORD];
    unsigned major, minor;
    if (strcmp(next_word(&cursor, word), ".version") != 0)
        return false;
    const char *rest = parse_number(next_word(&cursor, word), &major);
    if (!rest || *rest != '.' || !parse_number(rest + 1, &minor) || strcmp(next_word(&cursor, word), ".target") != 0)
        return false;
    *version = short_version(major, MIN(minor, SHORT_MAJOR_UNIT - 1));
    do {
        if (image_parse_target(next_word(&cursor, word), target))
            return true;
        skip_space_and_comments(&cursor);
    } while (accept(&cursor, ","));
    return false;
}

bool image_parse_target(const char *text, struct image_target *target)
{
    struct cursor cursor = {text, strlen(text)};
    if (!accept(&cursor, "sm_"))
        accept(&cursor, "compute_");
    const char *suffix = parse_number(cursor.next, &target->architecture);
    if (!suffix || !short_major(target->architecture))
        return false;
    target->variant = *suffix == 'a' ? TARGET_SPECIFIC : *suffix == 'f' ? TARGET_FAMILY : TARGET_PLAIN;
    unsigned first = target->variant == TARGET_SPECIFIC ? FIRST_SPECIFIC
                     : target->variant == TARGET_FAMILY ? FIRST_FAMILY
                                                        : 0;
    return target->architecture >= first && !strcmp(suffix, image_variant_suffix(target->variant));
}

const char *image_variant_suffix(enum target_variant variant)
{
    return variant == TARGET_SPECIFIC ? "a" : variant == TARGET_FAMILY ? "f" : "";
}

bool image_sass_fits(struct image_target target, unsigned gpu)
{
    if (target.variant == TARGET_SPECIFIC)
        return target.architecture == gpu;
    return short_major(target.architecture) == short_major(gpu) && target.architecture <= gpu;
}

bool image_ptx_fits(struct image_target target, unsigned gpu)
{
    return target.variant == TARGET_PLAIN ? target.architecture <= gpu : image_sass_fits(target, gpu);
}
