/* __managed__ variables. They are pinned host memory, apart from the rest of their section, so that all modules of a
 * library share them and the host can use them before there is a context. The owner's lock guards a set. */
#pragma once

#include "image/cubin.h"
#include "libcuda/device/device.h"
#include "util/range_tree.h"

struct managed_variable {
    const char *name; /* in the cubin */
    struct piece piece;
    bool is_relocated;
    struct range_node in_section; /* while it is relocated */
};

/* All zero is empty. */
typedef struct {
    void *by_name; /* a tree of tsearch */
} managed_variables;

/* NULL if it was not created. */
struct managed_variable *managed_find(managed_variables *variables, const char *name);

/* Creates a variable with its initial value, unless it exists. */
MUST_CHECK CUresult managed_create(managed_variables *variables, const struct cubin *cubin,
                                   const struct cubin_symbol *symbol, struct device *device);

/* Addresses in an initial value are known only once a module is placed. The first module supplies them, from the
 * relocated contents of a section. */
void managed_relocate(managed_variables *variables, const struct cubin *cubin, uint32_t index, const char *contents);

void managed_variables_free(managed_variables *variables);
