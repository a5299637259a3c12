/* The section is a row of packages. Their layout is that of OffloadBinary in LLVM, as clang 19 writes it. */
#include "tools/offload.h"

#include "tools/command.h"

#include <string.h>

enum { PACKAGE_MAGIC = 0xad10ff10, KIND_BITCODE = 2 };

/* Offsets count from the start of the package. */
struct package {
    uint32_t magic, version;
    uint64_t bytes, entry_offset;
    uint64_t entry_extent; /* in version 1 the one entry's bytes, and later the number of entries */
};

struct package_entry {
    uint16_t image_kind, language;
    uint32_t flags;
    uint64_t strings_offset, string_count, image_offset, image_bytes;
};

typedef ARRAY(struct fatbin_entry) image_list;

static void require_within(const struct code_file *file, uint64_t offset, uint64_t bytes, uint64_t size)
{
    if (offset > size || bytes > size - offset)
        give_up("%s: the section " OFFLOAD_SECTION " is cut short or damaged", file->path);
}

static void add_image(struct code_file *file, const char *image, size_t size, image_list *images)
{
    struct fatbin fatbin;
    struct image_error error;
    if (image_identify(image, size) == IMAGE_UNKNOWN) /* another vendor's */
        return;
    if (!fatbin_read(image, size, &fatbin, &error))
        give_up("%s: %s", file->path, error.text);
    for (size_t index = 0; index < fatbin.count; index++)
        require_memory(ARRAY_PUSH(images, fatbin.entries[index]));
    fatbin_free(&fatbin);
}

/* Gives the size of the package. */
static size_t read_package(struct code_file *file, const char *start, size_t room, image_list *images)
{
    struct package package;
    struct package_entry entry;
    require_within(file, 0, sizeof package, room);
    memcpy(&package, start, sizeof package);
    require_within(file, 0, package.bytes, room);
    require_within(file, 0, sizeof package, package.bytes);
    for (uint64_t index = 0; index < (package.version == 1 ? 1 : package.entry_extent); index++) {
        require_within(file, package.entry_offset, (index + 1) * sizeof entry, package.bytes);
        memcpy(&entry, start + package.entry_offset + index * sizeof entry, sizeof entry);
        require_within(file, entry.image_offset, entry.image_bytes, package.bytes);
        if (entry.image_kind == KIND_BITCODE)
            file->has_bitcode = true;
        else
            add_image(file, start + entry.image_offset, entry.image_bytes, images);
    }
    return package.bytes;
}

void offload_read_section(struct code_file *file, const char *start, size_t size)
{
    static const uint32_t magic = PACKAGE_MAGIC;
    const char *end = start + size;
    image_list images = {0};
    for (const char *next = start; (next = memmem(next, end - next, &magic, sizeof magic));)
        next += read_package(file, next, end - next, &images);
    struct code_module module = {start, {images.items, images.count, size}, MODULE_REGISTERED};
    if (images.count)
        require_memory(ARRAY_PUSH(&file->modules, module));
}
