/* A cubin, described plainly: the reader gives this and the writer takes it. docs/code-objects.md has the file format.
 *
 * To load one: give each section an address, copy or zero it, and apply its relocations. A symbol's address is that
 * of its section plus its offset, or is supplied by the driver if it has no section.
 * Bank 0 and shared memory are not sections here, since only their sizes matter: see struct cubin_kernel. */
#pragma once

#include "image/image.h"
#include "target/target.h"

/* In place of an index. */
#define CUBIN_NONE UINT32_MAX

enum {
    CUBIN_BANK_KERNEL = 2,    /* one for each kernel: jump tables and literals */
    CUBIN_BANK_VARIABLES = 3, /* __constant__ data */
    CUBIN_BANK_ADDRESSES =
        4, /* addresses of globals and externals, filled in by relocations; the JIT's f64 constants */
    CUBIN_BANK_COUNT = 18,
    CUBIN_CODE_ALIGNMENT = 128,
};

/* The stack_bytes of a kernel that recurses or calls alloca. ptxas 13 writes 0 instead, so give no kernel less than
 * the context's limit. */
#define CUBIN_STACK_UNBOUNDED UINT32_MAX

/* The values are the file's. V is the symbol's address plus the addend. */
enum cubin_relocation_type {
    CUBIN_RELOCATE_32 = 1,              /* a 32-bit word */
    CUBIN_RELOCATE_64 = 2,              /* a 64-bit word */
    CUBIN_RELOCATE_GENERIC_64 = 4,      /* the same, as a generic address; the symbol may lie in a constant bank */
    CUBIN_RELOCATE_LOW_32 = 56,         /* the low half of V into an instruction's 32-bit immediate */
    CUBIN_RELOCATE_HIGH_32 = 57,        /* the high half */
    CUBIN_RELOCATE_DESCRIPTOR_64 = 35,  /* what stands for a kernel in device code; see libcuda/module/nesting.h */
    CUBIN_RELOCATE_DESCRIPTOR_LOW = 62, /* its halves, as CUBIN_RELOCATE_LOW_32 */
    CUBIN_RELOCATE_DESCRIPTOR_HIGH = 63,
    CUBIN_RELOCATE_CALL = 75,     /* the target of CALL.ABS */
    CUBIN_RELOCATE_OLD_CALL = 58, /* the same before sm_90 */

    /* Each is the first of eight types, for the bytes of an address that is not aligned. */
    CUBIN_RELOCATE_BYTE = 76,
    CUBIN_RELOCATE_GENERIC_BYTE = 84,
    CUBIN_RELOCATE_DESCRIPTOR_BYTE = 92,
};

struct cubin_relocation {
    uint64_t offset; /* in the section */
    uint32_t type;   /* enum cubin_relocation_type, or one that cubin_relocate refuses */
    uint32_t symbol;
    int64_t addend;
};

/* A line of the program's source. Places and files are numbered from 1, and 0 is none. */
struct cubin_place {
    uint32_t file, line;
    uint32_t caller;   /* the place of the call, if this one is inlined */
    uint32_t function; /* if it is: the offset of its function's name in `names` */
};

struct cubin_lines {
    uint32_t place_count, file_count, name_bytes;
    const struct cubin_place *places;
    const char *const *files;
    const char *names;
};

/* The code from this offset on came from that place. */
struct cubin_row {
    uint32_t offset, place;
};

enum cubin_section_kind { CUBIN_CODE, CUBIN_CONSTANT, CUBIN_GLOBAL };

/* The writer names sections itself. It takes one code section for each kernel (and for each function that stands
 * alone), one section for each bank, and at most one global section with data and one without. */
struct cubin_section {
    enum cubin_section_kind kind;
    uint32_t bank;    /* of a constant section */
    uint32_t kernel;  /* the kernel whose code or own bank this is; CUBIN_NONE if it belongs to the module */
    const void *data; /* NULL: all zero. It may be unaligned */
    uint64_t size;
    uint32_t alignment;
    uint32_t relocation_count;
    const struct cubin_relocation *relocations;

    /* For the writer only, and optional; by rising offsets. */
    uint32_t row_count;
    const struct cubin_row *rows;
};

enum cubin_symbol_kind {
    CUBIN_OTHER, /* from the reader only: the start of a section, or nothing that is loaded */
    CUBIN_KERNEL,
    CUBIN_FUNCTION,
    CUBIN_VARIABLE, /* its section tells __device__ from __constant__ */
    CUBIN_TEXTURE,  /* a .texref. It has no section */
    CUBIN_SURFACE,  /* a .surfref, likewise */
    CUBIN_SAMPLER,  /* a .samplerref, for the writer only */
};

struct cubin_symbol {
    const char *name;
    enum cubin_symbol_kind kind;
    uint32_t section; /* CUBIN_NONE: external, such as vprintf. Only one that a relocation names needs a value */
    uint64_t offset, size;
    uint32_t kernel; /* of a CUBIN_KERNEL, its index in `kernels`. The writer ignores it */
    bool is_local;   /* not .visible. Look-ups find it all the same */
    bool is_managed;
};

struct cubin_parameter {
    uint32_t offset, size; /* the offset counts from parameter_base */
};

/* A 32-bit word of a kernel's bank 0, after its parameters, where each launch puts the handle of a reference. */
struct cubin_reference {
    uint32_t offset; /* from the start of the bank */
    uint32_t symbol; /* a CUBIN_TEXTURE, SURFACE or SAMPLER. The reader gives CUBIN_NONE for a sampler */
};

/* A limit or shape of 0 means that the source gave none. */
struct cubin_kernel {
    const char *name; /* its symbol's. The writer ignores it */
    uint32_t symbol;
    uint32_t code;     /* its section. The entry point is at the start */
    uint32_t own_bank; /* the section of its CUBIN_BANK_KERNEL, or CUBIN_NONE. The writer ignores it */

    uint32_t registers;
    uint32_t register_limit; /* the compiler's cap: .maxnreg */
    uint32_t barriers;       /* the highest named barrier + 1 */
    uint32_t frame_bytes;    /* its own stack frame */
    uint32_t stack_bytes;    /* with its callees' */
    uint32_t shared_bytes;   /* static, as the source declares it: without cubin_reserved_shared_bytes */
    uint32_t shared_alignment;

    uint32_t parameter_base; /* in bank 0, which ends with the parameters and the references */
    uint32_t parameter_bytes;
    uint32_t parameter_count;
    const struct cubin_parameter *parameters; /* in the order of the source */
    uint32_t reference_count;
    const struct cubin_reference *references; /* those that it or its callees use, in any order */

    uint32_t max_threads[3];      /* .maxntid */
    uint32_t required_threads[3]; /* .reqntid */
    uint32_t cluster_size[3];     /* .reqnctapercluster */
    uint32_t max_cluster_blocks;  /* .maxclusterrank */
    bool explicit_cluster;
    bool blocks_are_clusters; /* the grid of a launch counts clusters */

    /* For the writer only, and optional: the offsets of its EXIT instructions, which NVIDIA's tools like to know. */
    uint32_t exit_count;
    const uint32_t *exits;
    bool shares_registers; /* its warps use setmaxnreg */

    /* From the reader only: two lists of words, which may be unaligned. They give the offset of each instruction that
     * has a mask of lanes in PTX, and the register that holds the mask there. */
    const void *collective_offsets, *collective_masks;
    uint32_t collective_offset_count, collective_mask_count;
};

struct cubin {
    struct image_target target;
    unsigned ptx_architecture; /* the .target of the PTX that it came from */
    unsigned abi;              /* 7 or 8. The writer ignores it and writes 8 */
    bool is_relocatable;       /* from -rdc or -c, and not yet linked. The writer ignores it */

    uint32_t section_count, symbol_count, kernel_count;
    const struct cubin_section *sections;
    const struct cubin_symbol *symbols;
    const struct cubin_kernel *kernels;

    /* From the reader only: the constant sections that are no kernel's own_bank. */
    uint32_t common_bank_count;
    const uint32_t *common_banks;

    struct cubin_lines lines; /* for the writer only */

    const void *image; /* from the reader only: what it was read from */
    size_t image_bytes;

    struct cubin_storage *storage; /* the reader's; NULL in a description made for the writer */
};

/* From sm_90 on, the first KiB of a block's shared memory is the system's, and static variables follow it. */
static inline uint32_t cubin_reserved_shared_bytes(unsigned architecture)
{
    enum { FIRST_ARCHITECTURE = 90 };
    return architecture >= FIRST_ARCHITECTURE ? KIB : 0;
}

/* Reads a cubin in time linear in its tables, without touching code or data. Every index, offset and size in the
 * result is checked. Names and data point into `image`, which must outlive it. On failure there is nothing to free. */
MUST_CHECK bool cubin_read(const void *image, size_t size, struct cubin *cubin, struct image_error *error);
void cubin_free(struct cubin *cubin);

/* Reads only which GPUs it is for. */
MUST_CHECK bool cubin_read_target(const void *image, size_t size, struct image_target *target,
                                  struct image_error *error);

/* Finds a reference, or a defined kernel, function or variable, of a cubin that was read, in constant time. NULL if
 * there is none. */
const struct cubin_symbol *cubin_find(const struct cubin *cubin, const char *name, enum cubin_symbol_kind kind);

/* Patches `contents`, a copy of the relocation's section. Gives false for a type that only a linker needs. */
MUST_CHECK bool cubin_relocate(void *contents, const struct cubin_relocation *relocation, uint64_t symbol_address);

/* How many bytes from its offset a relocation may change; 0 for a type that cubin_relocate refuses. */
unsigned cubin_relocation_bytes(uint32_t type);

/* Whether it asks for what stands for a kernel, and not for the address of its code. */
bool cubin_relocation_is_descriptor(uint32_t type);

/* Makes a linked cubin of ABI 8, to be released with free(). The same description always gives the same bytes. */
MUST_CHECK bool cubin_write(const struct cubin *cubin, void **image, size_t *size, struct image_error *error);
