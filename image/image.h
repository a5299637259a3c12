/* What all code objects share: their kinds, their targets, and how reading one fails. */
#pragma once

#include "util/macros.h"
#include "util/numbers.h"

/* No cubin or PTX may be larger, stored or decompressed. */
enum { IMAGE_MAX_GIB = 1 };
#define IMAGE_MAX_BYTES (IMAGE_MAX_GIB * GIB)

/* Stands for the size of an image that came as a bare pointer. */
#define IMAGE_SIZE_UNKNOWN SIZE_MAX

enum image_kind { IMAGE_UNKNOWN, IMAGE_PTX, IMAGE_CUBIN, IMAGE_FATBIN, IMAGE_FATBIN_WRAPPER, IMAGE_LTO_IR };

enum target_variant {
    TARGET_PLAIN,
    TARGET_FAMILY,   /* sm_100f: the same major, from this minor on */
    TARGET_SPECIFIC, /* sm_90a: exactly this GPU */
};

struct image_target {
    unsigned architecture; /* 10 * major + minor */
    enum target_variant variant;
};

enum image_status { IMAGE_OK, IMAGE_INVALID, IMAGE_OUT_OF_MEMORY };

struct image_error {
    enum image_status status;
    char text[200]; /* the cause, as a phrase without a full stop */
};

/* Tells the kind from the first bytes. Any text that begins as PTX can is taken for PTX: the compiler judges it. */
enum image_kind image_identify(const void *image, size_t size);

/* Whether PTX opens with `.version`, as it must. */
bool image_ptx_opens_with_version(const void *text, size_t size);

/* What an image is, in words that name the usual mistakes, such as "UTF-16 text; save PTX as UTF-8". */
const char *image_describe(const void *image, size_t size);

/* The size of a cubin, a fatbin or PTX (without its NUL), from its own headers. It is 0 for any other kind, and past
 * the limits. With no size to check against, this trusts that the headers point into readable memory. */
size_t image_measure(const void *image);

/* Reads the `.version` (as 10 * major + minor) and `.target` that open a PTX file. Gives false if they are not there.
 */
bool image_read_ptx_header(const char *text, size_t size, unsigned *version, struct image_target *target);

/* Accepts `sm_90a`, `compute_90` and `90`. */
bool image_parse_target(const char *text, struct image_target *target);

/* "", "f" or "a". */
const char *image_variant_suffix(enum target_variant variant);

/* Whether code for a target can run on a GPU of this architecture: SASS as it is, PTX once compiled. */
bool image_sass_fits(struct image_target target, unsigned gpu);
bool image_ptx_fits(struct image_target target, unsigned gpu);

/* For the readers: fill in the error and give false. */
PRINTF_LIKE(2, 3) bool image_invalid(struct image_error *error, const char *format, ...);
bool image_out_of_memory(struct image_error *error);
