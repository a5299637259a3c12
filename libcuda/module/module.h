/* A module is one cubin in one context. It goes to the GPU in parts: what its kernels share at the first use of any
 * kernel or variable, and each kernel's code at that kernel's first use. docs/modules.md has the whole picture. */
#pragma once

#include "libcuda/base/handle_pool.h"
#include "libcuda/module/function.h"
#include "libcuda/module/managed_variables.h"
#include "loader/code.h"

/* The first word of each handle. A launch accepts functions and kernels alike, and tells them apart by it. */
enum handle_magic {
    MAGIC_MODULE = 0x4c444f4d,   /* "MODL" */
    MAGIC_FUNCTION = 0x434e5546, /* "FUNC" */
    MAGIC_LIBRARY = 0x5242494c,  /* "LIBR" */
    MAGIC_KERNEL = 0x4c4e524b,   /* "KRNL" */
    MAGIC_LINK = 0x4b4e494c,     /* "LINK" */
};

static inline bool handle_is(const void *handle, enum handle_magic magic)
{
    return (uintptr_t)handle >= KMD_HOST_PAGE_BYTES && *(const _Atomic uint32_t *)handle == magic;
}

/* Guards the lists of modules and all that is loaded lazily into them. Nothing is compiled or waited for under it. */
extern struct lock modules_lock;

/* What calling a stretch of code asks of a launch. */
struct code_needs {
    bool stack, fresh_constants;
    unsigned services; /* enum device_service */
};

struct module {
    _Atomic uint32_t magic;
    struct list link; /* in the list of its context's modules */
    struct context *context;
    const struct cubin *cubin;
    struct module_function **functions; /* by the kernel's index; NULL until it is asked for */
    struct reference **references;      /* by the symbol's index; NULL until they are needed */
    managed_variables *managed;

    /* Set once the shared part is on the GPU. */
    struct placed_section {
        uint64_t address; /* 0 while it is not there */
        bool is_shared;
    } * sections;
    struct piece piece;
    struct code_needs needs;
    struct nesting *nesting; /* if it calls the runtime */
    uint64_t *guarded;       /* under an observer, by the symbol's index: where a variable lies apart from the others */

    struct library *library; /* if set, it owns the code and the managed variables */
    struct list library_link;
    struct code own_code;
    managed_variables own_managed;
};

enum hearing { HEARING_UNKNOWN, HEARING_DEAF, HEARING_LISTENS };

/* A CUfunction. One without a module holds the attributes of a CUkernel on one device. */
struct module_function {
    _Atomic uint32_t magic;
    _Atomic bool is_loaded;
    _Atomic uint8_t hearing; /* enum hearing */
    unsigned services;       /* enum device_service */
    struct function function;
    struct module *module;
    struct device *device;
    const struct cubin *cubin;
    const struct cubin_kernel *source;
    struct piece piece;
    struct kernel_binding *binding; /* through which a CUkernel finds it */
    int cluster_policy;
    uint64_t attributes_set; /* a bit for each that the program set on this very handle */
    struct function_parameter *parameters;
    struct stored_launch *_Atomic stored_launch; /* of api/legacy/launches.c; one block for free() */
};

/* module.c */

/* What CUDA_MODULE_LOADING and CUDA_MODULE_DATA_LOADING want uploaded before its first use. */
enum eagerness { EAGER_NOTHING = 1, EAGER_DATA, EAGER_EVERYTHING };
enum eagerness loading_eagerness(void);

static inline unsigned architecture_of(const struct device *device)
{
    return device->gpu->target->architecture;
}

MUST_CHECK CUresult module_from_handle(CUmodule handle, struct module **module);

MUST_CHECK CUresult module_load(struct context *context, const struct code_source *source, struct load_options *options,
                                struct module **loaded);
MUST_CHECK CUresult module_unload(CUmodule handle);
MUST_CHECK CUresult module_list_functions(struct module *module, CUfunction *functions, unsigned count);

/* These load what they find. `address` and `bytes` may be NULL. */
MUST_CHECK CUresult module_find_function(struct module *module, const char *name, CUfunction *found);
MUST_CHECK CUresult module_find_variable(struct module *module, const char *name, CUdeviceptr *address, size_t *bytes);

/* These need modules_lock. The module takes over `code`, unless that fails or it has a library. */
MUST_CHECK CUresult module_create(struct context *context, struct code *code, struct library *library,
                                  struct module **module);

/* From the driver's own cubins, of which there is one for each target. */
MUST_CHECK CUresult module_create_builtin(struct context *context, const unsigned char *const cubins[TARGET_COUNT],
                                          struct module **module);
MUST_CHECK CUresult module_function_at(struct module *module, uint32_t index, struct module_function **function);
MUST_CHECK CUresult module_load_eagerly(struct module *module);

/* Takes a module out of every list, under modules_lock; then, without it, waits for the GPU and frees the module. */
void module_detach(struct module *module);
void module_retire(struct module *module);

/* placement.c. All need modules_lock, and do nothing the second time. */

MUST_CHECK CUresult module_place(struct module *module);
MUST_CHECK CUresult function_place(struct module_function *function);

/* Of a symbol in the shared part, once that is placed. */
uint64_t module_symbol_address(const struct module *module, const struct cubin_symbol *symbol);

/* This needs no lock: the module is detached. */
void module_unplace(struct module *module);

/* references.c. The first two need modules_lock. */

MUST_CHECK CUresult module_reference_at(struct module *module, uint32_t symbol, struct reference **reference);
MUST_CHECK CUresult function_find_references(struct module_function *function);
void module_free_references(struct module *module);

/* stack_use.c */

bool code_moves_stack_pointer(const struct module *module, const struct cubin_section *section);

/* function.c */

/* Recursion and alloca take more, up to the context's limit. */
static inline uint32_t known_stack_bytes(const struct cubin_kernel *source)
{
    return MAX(source->stack_bytes == CUBIN_STACK_UNBOUNDED ? 0 : source->stack_bytes, source->frame_bytes);
}

/* Describes a kernel of a cubin as an unloaded function. NULL if memory runs out. */
struct module_function *function_describe(const struct cubin *cubin, const struct cubin_kernel *source,
                                          struct device *device);
void function_free(struct module_function *function); /* which may be NULL */

/* Takes a CUfunction, or a CUkernel, which stands for its function in the current context. */
MUST_CHECK CUresult function_from_handle(CUfunction handle, struct module_function **function);

/* Takes only a CUfunction. A kernel's attributes are per device, and have calls of their own. */
MUST_CHECK CUresult plain_function(CUfunction handle, struct module_function **function);

MUST_CHECK CUresult function_load(struct module_function *function);

/* function_set_attribute, under modules_lock. */
MUST_CHECK CUresult function_change_attribute(struct module_function *function, CUfunction_attribute attribute,
                                              int value);

/* attributes.c */

/* The cache configuration is kept like an attribute. */
#define FUNCTION_CACHE_CONFIG CU_FUNC_ATTRIBUTE_MAX

unsigned function_max_threads(const struct module_function *function);
MUST_CHECK CUresult function_get_attribute(const struct module_function *function, CUfunction_attribute attribute,
                                           int *value);
MUST_CHECK CUresult function_set_attribute(struct module_function *function, CUfunction_attribute attribute, int value);
MUST_CHECK CUresult function_get_parameter(const struct module_function *function, size_t index, size_t *offset,
                                           size_t *bytes);

/* Gives a function the attributes that were set on its kernel, but for those that were set on the function itself. */
void function_inherit(struct module_function *function, const struct module_function *kernel);
