/* The part of dynamic parallelism that concerns code: which kernels of a module call the runtime, where those calls go,
 * and what a kernel's address leads to. libcuda/nested/ carries out what they ask for. */
#pragma once

#include "libcuda/module/device_runtime.h"

/* Of a module that calls the runtime. Any other has none, and pays nothing. */
struct nesting {
    struct piece children;    /* a struct child for each kernel */
    bool *is_child;           /* by the kernel's index: device code has its address */
    struct code_needs anyone; /* of the functions that any kernel may call through a pointer */
    uint32_t stack_bytes;     /* of its deepest child */
    unsigned services;        /* of all its children */
    _Atomic bool is_ready;    /* they are loaded and described */
};

struct stream;
struct work;

/* Of libcuda/nested/. */
extern struct nesting_hooks {
    /* Readies a context for parents. It is cheap once it has been done, and runs under no lock. */
    CUresult (*prepare)(struct context *context);

    /* Enqueues a parent, whose stacks are held. The stream's later work comes after all its descendants. */
    CUresult (*launch)(struct stream *stream, const struct work *work);
} nesting_hooks;

/* A parent is a kernel that may call the runtime. Each has a stack. */
static inline bool function_is_parent(const struct function *function)
{
    return CONTAINER_OF(function, struct module_function, function)->services & SERVICE_NESTING;
}

/* Before each launch of a parent. */
MUST_CHECK CUresult nesting_prepare(struct module *module);

/* The kernel that has this address in device code, or NULL. It takes no lock, and the module must be ready. */
struct module_function *nesting_child_at(const struct module *module, uint64_t address);

/* The rest need modules_lock. */

/* Before a module is placed. */
MUST_CHECK CUresult nesting_start(struct module *module);
void nesting_end(struct module *module);

/* Gives the address for a relocation of such a module, or 0 if it is an ordinary one. */
MUST_CHECK CUresult nesting_resolve(struct module *module, const struct cubin_relocation *relocation,
                                    uint64_t *address);

/* Adds what the kernel's calls of the runtime need. Fails if one of them is not supported. */
MUST_CHECK CUresult nesting_add_needs(struct module_function *function, struct code_needs *needs);

/* Shows a function's attributes to the kernels that may launch it. */
MUST_CHECK CUresult nesting_describe(const struct module_function *function);
