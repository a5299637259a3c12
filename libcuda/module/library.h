/* A library is code that belongs to no context. It becomes a module in each context that uses one of its kernels. */
#pragma once

#include "libcuda/module/module.h"

/* The outcome of choosing, and perhaps compiling, the image for one kind of GPU. */
struct library_code {
    struct library_code *next;
    unsigned architecture;
    CUresult result;
    struct code code;
};

struct library {
    _Atomic uint32_t magic;
    struct code_source source;
    struct jit_options jit;

    struct lock lock; /* guards `codes` and `kernels`. It is held while compiling */
    struct library_code *codes;
    const struct cubin *directory;   /* the first code that loaded, which numbers the kernels */
    struct kernel *_Atomic *kernels; /* NULL until they are asked for */

    /* Under modules_lock. */
    struct list modules;
    managed_variables managed;
};

/* A kernel's function in one context. The list only grows, so a launch reads it without a lock. */
struct kernel_binding {
    struct kernel_binding *next;
    struct kernel *kernel;
    struct context *_Atomic context; /* NULL: free for another context */
    struct module_function *function;
};

struct kernel {
    _Atomic uint32_t magic;
    struct library *library;
    const char *name;
    struct kernel_binding *_Atomic bindings;
    struct module_function *_Atomic on_device[]; /* its attributes, by ordinal; NULL until used */
};

/* library.c */

/* Takes over the source. */
MUST_CHECK CUresult library_create(CUlibrary *handle, struct code_source *source, struct load_options *options);
void library_unload(struct library *library);

/* Gives a library whose kernels are known. */
MUST_CHECK CUresult library_open(CUlibrary handle, struct library **opened);

MUST_CHECK CUresult library_kernel_at(struct library *library, uint32_t index, CUkernel *handle);
MUST_CHECK CUresult library_find_managed(struct library *library, const char *name, CUdeviceptr *address,
                                         size_t *bytes);
MUST_CHECK CUresult library_get_module(struct library *library, struct context *context, CUmodule *found);

MUST_CHECK CUresult library_code_for(struct library *library, struct device *device, struct code **code);

/* Finds or makes the library's module in a context. It needs modules_lock, and the code for that device. */
MUST_CHECK CUresult library_module_in(struct library *library, struct context *context, struct code *code,
                                      struct module **module);

/* kernel.c */

/* The slow path of kernel_function. */
MUST_CHECK CUresult kernel_bind(struct kernel *kernel, struct context *context, struct module_function **function);

/* Gives the kernel's function in a context, loaded. */
MUST_CHECK static inline CUresult kernel_function(struct kernel *kernel, struct context *context,
                                                  struct module_function **function)
{
    for (const struct kernel_binding *binding = kernel->bindings; binding; binding = binding->next) {
        if (LIKELY(binding->context == context)) {
            *function = binding->function;
            return CUDA_SUCCESS;
        }
    }
    return kernel_bind(kernel, context, function);
}

/* NULL without memory. */
struct kernel *kernel_create(struct library *library, const char *name);
void kernel_free(struct kernel *kernel);

MUST_CHECK CUresult kernel_from_handle(CUkernel handle, struct kernel **kernel);
MUST_CHECK CUresult kernel_set_attribute(CUkernel handle, CUdevice device, CUfunction_attribute attribute, int value);

/* The unloaded function that holds a kernel's attributes on a device. */
MUST_CHECK CUresult kernel_description(CUkernel handle, CUdevice ordinal, struct module_function **description);

/* Gives a function of a library's module the attributes of its kernel, if that has any. It needs modules_lock. */
void function_inherit_from_library(struct module_function *function);
