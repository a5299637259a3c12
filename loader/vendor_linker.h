/* NVIDIA's libnvJitLink: the only code of theirs that Doorbell ever loads, and only as DOORBELL_JIT allows. */
#pragma once

#include "loader/options.h"

struct link_input {
    CUjitInputType type;
    const char *name; /* for messages; may be NULL */
    const void *data; /* PTX is followed by a NUL */
    size_t size;
};

/* The path of the library, which this call loads, or NULL if it is not installed. */
const char *vendor_linker_path(void);

/* Whether the library, which must be installed, takes one PTX source as part of a link. */
bool vendor_accepts(const struct link_input *input, const struct jit_options *jit);

/* Compiles and links. The cubin is to be released with free(). The library must be installed. */
MUST_CHECK CUresult vendor_link(const struct link_input *inputs, size_t count, struct load_options *options,
                                void **cubin, size_t *size);
