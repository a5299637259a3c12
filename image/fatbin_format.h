/* A fatbin is this header and then entries, back to back: each a header of varying size and a payload. */
#pragma once

#include "util/macros.h"

#define FATBIN_MAGIC 0xba55ed50U
#define FATBIN_WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAX_BYTES (4 * GIB)

enum { FATBIN_VERSION = 1, FATBIN_WRAPPER_LINKED = 2 };

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
};

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, ENTRY_LTO_IR = 8, ENTRY_GROUP = 0x100 };

enum {
    ENTRY_FLAG_LZ4 = 0x2000,  /* one raw block */
    ENTRY_FLAG_ZSTD = 0x8000, /* one frame */
    ENTRY_FLAG_SPECIFIC = 0x100000,
    ENTRY_FLAG_FAMILY = 0x200000,
};

/* A string within an entry's header. The offset counts from the entry. */
struct entry_string {
    uint32_t offset, length;
};

struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options; /* the offset of a struct entry_string, or 0 */
    uint16_t minor, major;
    uint32_t architecture;
    struct entry_string source_name;
    uint64_t flags;
    uint64_t unused;
    uint64_t decompressed_size;
};
_Static_assert(offsetof(struct entry_header, flags) == 0x28 && sizeof(struct entry_header) == 0x40, "layout");

/* `nvcc --concat` compresses similar entries together, as one ENTRY_GROUP. Its `options` point to this, and the
 * members' headers follow. In those, `header_size` is where the member starts in the decompressed payload, so each
 * header ends with the last of its strings: after a NUL, at a multiple of ENTRY_ALIGNMENT. */
struct group_header {
    uint32_t count, bytes; /* the bytes include these */
};

enum { ENTRY_ALIGNMENT = 8 };
