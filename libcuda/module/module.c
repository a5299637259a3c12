/* The life of a module. */
#include "libcuda/module/module.h"

#include "libcuda/memory/pending_access.h"
#include "libcuda/module/library.h"
#include "libcuda/stream/synchronize.h"
#include "util/variable.h"

#include <stdlib.h>

struct lock modules_lock = LOCK_OF(RANK_MODULES);
static HANDLE_POOL(module_handles);

enum eagerness loading_eagerness(void)
{
    static _Atomic enum eagerness eagerness; /* 0 until the variables are read */
    if (!eagerness)
        eagerness = variable_equals("CUDA_MODULE_LOADING", "EAGER")        ? EAGER_EVERYTHING
                    : variable_equals("CUDA_MODULE_DATA_LOADING", "EAGER") ? EAGER_DATA
                                                                           : EAGER_NOTHING;
    return eagerness;
}

void module_detach(struct module *module)
{
    module->magic = 0;
    list_remove(&module->link);
    list_remove(&module->library_link);
    for (uint32_t i = 0; i < module->cubin->kernel_count; i++) {
        struct module_function *function = module->functions[i];
        if (!function)
            continue;
        function->magic = 0;
        if (function->binding)
            function->binding->context = NULL;
    }
}

static void module_free(struct module *module)
{
    module_unplace(module);
    for (uint32_t i = 0; i < module->cubin->kernel_count; i++)
        function_free(module->functions[i]);
    free(module->functions);
    module_free_references(module);
    managed_variables_free(&module->own_managed);
    code_free(&module->own_code);
    handle_end(&module_handles, module);
}

void module_retire(struct module *module)
{
    if (module->sections) {
        /* A context that has faulted runs nothing any more, which is as good. */
        UNUSED CUresult result = context_synchronize(module->context);
        await_foreign_accesses_to(module->context);
    }
    module_free(module);
}

/* Unloads the modules of a context when it ends. */
struct module_owner {
    struct context_hook hook;
    struct list modules;
};

static void context_ending(struct context_hook *hook)
{
    struct module_owner *owner = CONTAINER_OF(hook, struct module_owner, hook);
    lock_take(&modules_lock);
    LIST_FOR_EACH (module, &owner->modules, struct module, link) {
        module_detach(module);
        module_free(module);
    }
    lock_give(&modules_lock);
    free(owner);
}

static CUresult attach_owner(struct context *context)
{
    if (context->parts[PART_MODULES])
        return CUDA_SUCCESS;
    struct module_owner *owner = malloc(sizeof *owner);
    if (!owner)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *owner = (struct module_owner){{.ending = context_ending}, LIST_EMPTY_VALUE(owner->modules)};
    context_attach(context, PART_MODULES, &owner->hook);
    return CUDA_SUCCESS;
}

CUresult module_create(struct context *context, struct code *code, struct library *library, struct module **created)
{
    TRY(attach_owner(context));
    struct module_function **functions = calloc(code->cubin.kernel_count + 1, sizeof *functions);
    struct module *module = functions ? handle_create(&module_handles, sizeof *module) : NULL;
    if (!module) {
        free(functions);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    module->magic = MAGIC_MODULE;
    module->context = context;
    module->functions = functions;
    module->library = library;
    if (library) {
        module->cubin = &code->cubin;
        module->managed = &library->managed;
        list_append(&library->modules, &module->library_link);
    } else {
        module->own_code = *code;
        module->cubin = &module->own_code.cubin;
        module->managed = &module->own_managed;
        list_init(&module->library_link);
        *code = (struct code){0};
    }
    list_append(&CONTAINER_OF(context->parts[PART_MODULES], struct module_owner, hook)->modules, &module->link);
    *created = module;
    return CUDA_SUCCESS;
}

CUresult module_create_builtin(struct context *context, const unsigned char *const cubins[TARGET_COUNT],
                               struct module **module)
{
    const struct kmd_gpu *gpu = context->device->gpu;
    struct load_options options = {.jit.architecture = architecture_of(context->device)};
    struct code code;
    TRY(code_load(&code, &(struct code_source){cubins[gpu->target->row], IMAGE_SIZE_UNKNOWN, .outlives_code = true},
                  &options, gpu->name));
    CUresult result = module_create(context, &code, NULL, module);
    code_free(&code);
    return result;
}

CUresult module_function_at(struct module *module, uint32_t index, struct module_function **function)
{
    if (!module->functions[index]) {
        struct module_function *described =
            function_describe(module->cubin, &module->cubin->kernels[index], module->context->device);
        if (!described)
            return CUDA_ERROR_OUT_OF_MEMORY;
        described->module = module;
        described->function.context = module->context;
        module->functions[index] = described;
    }
    *function = module->functions[index];
    return CUDA_SUCCESS;
}

CUresult module_load_eagerly(struct module *module)
{
    enum eagerness eagerness = loading_eagerness();
    for (uint32_t i = 0; eagerness == EAGER_EVERYTHING && i < module->cubin->kernel_count; i++) {
        struct module_function *function;
        TRY(module_function_at(module, i, &function));
        TRY(function_place(function));
    }
    return eagerness == EAGER_NOTHING ? CUDA_SUCCESS : module_place(module);
}

CUresult module_load(struct context *context, const struct code_source *source, struct load_options *options,
                     struct module **loaded)
{
    struct code code;
    options->jit.architecture = architecture_of(context->device);
    TRY(code_load(&code, source, options, context->device->gpu->name));

    struct module *module;
    lock_take(&modules_lock);
    CUresult result = module_create(context, &code, NULL, &module);
    if (!result) {
        result = module_load_eagerly(module);
        if (result) {
            module_detach(module);
            module_free(module);
        }
    }
    lock_give(&modules_lock);
    code_free(&code);
    if (!result)
        *loaded = module;
    return result;
}

CUresult module_from_handle(CUmodule handle, struct module **module)
{
    if (!handle_is(handle, MAGIC_MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    *module = (struct module *)handle;
    return (*module)->context->status;
}

CUresult module_unload(CUmodule handle)
{
    /* Programs do unload modules whose context has ended, or is ending in another thread. */
    struct module *module = (struct module *)handle;
    CUresult result = CUDA_ERROR_INVALID_HANDLE;
    lock_take(&modules_lock);
    if (handle_is(handle, MAGIC_MODULE))
        result = module->library ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
    if (!result)
        module_detach(module);
    lock_give(&modules_lock);
    if (!result)
        module_retire(module);
    return result;
}

CUresult module_find_function(struct module *module, const char *name, CUfunction *found)
{
    const struct cubin_symbol *symbol = cubin_find(module->cubin, name, CUBIN_KERNEL);
    if (!symbol)
        return fail(CUDA_ERROR_NOT_FOUND, "the module has no kernel `%s`; C++ names are mangled unless extern \"C\"",
                    name);

    struct module_function *function;
    lock_take(&modules_lock);
    CUresult result = module_function_at(module, symbol->kernel, &function);
    if (!result)
        result = function_place(function);
    lock_give(&modules_lock);
    if (!result)
        *found = (CUfunction)function;
    return result;
}

CUresult module_list_functions(struct module *module, CUfunction *functions, unsigned count)
{
    CUresult result = CUDA_SUCCESS;
    lock_take(&modules_lock);
    for (uint32_t i = 0; i < MIN(count, module->cubin->kernel_count) && !result; i++) {
        struct module_function *function = NULL;
        result = module_function_at(module, i, &function);
        functions[i] = (CUfunction)function;
    }
    lock_give(&modules_lock);
    return result;
}

CUresult module_find_variable(struct module *module, const char *name, CUdeviceptr *address, size_t *bytes)
{
    const struct cubin_symbol *symbol = cubin_find(module->cubin, name, CUBIN_VARIABLE);
    if (!symbol && (cubin_find(module->cubin, name, CUBIN_KERNEL) || cubin_find(module->cubin, name, CUBIN_TEXTURE) ||
                    cubin_find(module->cubin, name, CUBIN_SURFACE)))
        return fail(CUDA_ERROR_INVALID_VALUE, "`%s` is a kernel or a reference, not a variable", name);
    if (!symbol)
        return fail(CUDA_ERROR_NOT_FOUND, "the module has no variable `%s`", name);

    lock_take(&modules_lock);
    CUresult result = module_place(module);
    if (!result && address)
        *address = module_symbol_address(module, symbol);
    lock_give(&modules_lock);
    if (!result && bytes)
        *bytes = symbol->size;
    return result;
}
