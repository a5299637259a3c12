/* A fatbin holds one program several times over: as cubins for some GPUs, and as PTX for the rest. */
#pragma once

#include "image/image.h"

enum { FATBIN_MAX_ENTRIES = 4096 };

/* What nvcc hands to __cudaRegisterFatBinary, and the runtime to the driver. */
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *objects; /* in version 2 only: use fatbin_wrapper_objects */
};

/* A program linked with -rdc has a linked cubin but no PTX in its own fatbin. Its PTX lies in the fatbins of its
 * objects, which must be compiled together. Gives how many there are in wrapper->objects; 0 for version 1. */
size_t fatbin_wrapper_objects(const struct fatbin_wrapper *wrapper);

enum fatbin_compression { FATBIN_PLAIN, FATBIN_LZ4, FATBIN_ZSTD, FATBIN_UNKNOWN_COMPRESSION };

struct fatbin_entry {
    enum image_kind kind; /* IMAGE_CUBIN, IMAGE_PTX, IMAGE_LTO_IR or IMAGE_UNKNOWN */
    struct image_target target;
    unsigned ptx_version; /* of PTX: 10 * major + minor */
    enum fatbin_compression compression;
    const void *stored;
    size_t stored_size;
    size_t size;                     /* once decompressed */
    size_t group_offset, group_size; /* if `stored` holds others too: where it lies in all that they decompress to */
    unsigned stored_kind;            /* these two are the header's, to name what is unknown */
    uint64_t stored_flags;
    const char *options; /* of PTX: its ptxas options, such as `-O1 --maxrregcount=32`. Not terminated */
    size_t options_length;
};

struct fatbin {
    struct fatbin_entry *entries;
    size_t count;
    size_t size; /* of the whole container */
};

/* Lists the entries, with the members of a group in its place, and decompresses nothing. `size` may be
 * IMAGE_SIZE_UNKNOWN, or more than the container takes. A bare cubin or PTX text reads as a fatbin of one entry, so
 * that it is chosen and explained like any other. The entries point into `image`. On failure there is nothing to free.
 */
MUST_CHECK bool fatbin_read(const void *image, size_t size, struct fatbin *fatbin, struct image_error *error);
void fatbin_free(struct fatbin *fatbin);

/* Whether it is of a kind or a compression that a later toolkit has brought. */
static inline bool fatbin_is_unknown(const struct fatbin_entry *entry)
{
    return entry->kind == IMAGE_UNKNOWN || entry->compression == FATBIN_UNKNOWN_COMPRESSION;
}

/* Gives a decompressed copy of an entry, to be released with free(). A NUL follows it. The size of PTX is the
 * length of its text, however it was stored, so that the same text always has the same cache key. */
MUST_CHECK bool fatbin_extract(const struct fatbin_entry *entry, void **data, size_t *size, struct image_error *error);
