/* From whatever a program hands the driver to one linked cubin for one GPU. Nothing here needs a GPU. */
#pragma once

#include "image/cubin.h"
#include "image/selection.h"
#include "loader/options.h"

/* A cubin, PTX, or a fatbin with the objects that it was linked from. */
struct code_source {
    const void *image;
    size_t size; /* or IMAGE_SIZE_UNKNOWN */
    const void *const *objects;
    size_t object_count;
    void *storage;      /* what the above point into, if it is ours */
    bool outlives_code; /* so a cubin that is not compressed need not be copied */
};

/* Refers to the program's memory and reads no more than a wrapper. */
struct code_source code_source_in_memory(const void *image);

/* Makes a source independent of the program's memory. */
MUST_CHECK CUresult code_source_copy(struct code_source *source);

MUST_CHECK CUresult code_source_from_file(struct code_source *source, const char *path);
void code_source_free(struct code_source *source);

struct code {
    void *storage; /* what the cubin points into, unless that is the source */
    struct cubin cubin;
};

/* Chooses the image for options->jit.architecture, and decompresses or compiles it. A refusal is explained in the log;
 * `gpu_name` is for that, and may be NULL. */
MUST_CHECK CUresult code_load(struct code *code, const struct code_source *source, struct load_options *options,
                              const char *gpu_name);
void code_free(struct code *code);

/* nvcc lists libcudadevrt among the objects of every program, and leaves it to the linker to drop it. The driver
 * supplies its functions. The object must have an entry. */
bool is_launch_library(const struct fatbin *object);

/* The result for an image that could not be read, with its cause logged. */
CUresult image_unreadable(const struct image_error *error, struct load_options *options);

/* Text that does not open with `.version` is no PTX to the driver, and so an invalid image. */
MUST_CHECK CUresult check_ptx_opening(const void *text, size_t size, struct load_options *options);
