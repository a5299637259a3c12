/* A link collects inputs, and compiles them together at the end. */
#pragma once

#include "libcuda/module/module.h"
#include "loader/compile.h"

struct link {
    _Atomic uint32_t magic;
    struct load_options options;
    ARRAY(struct link_input) inputs; /* it owns their names and data */
    void *cubin;
    size_t size;
};

MUST_CHECK CUresult link_create(const struct load_options *options, CUlinkState *handle);
void link_destroy(struct link *link);

/* Checks the input, and keeps a copy. `name` may be NULL. */
MUST_CHECK CUresult link_add(struct link *link, CUjitInputType type, const void *data, size_t size, const char *name);

/* The cubin stays the link's. `size` may be NULL. */
MUST_CHECK CUresult link_complete(struct link *link, void **cubin, size_t *size);
