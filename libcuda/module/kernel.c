/* How a kernel finds its function in each context, and keeps its attributes for each device. */
#include "libcuda/module/library.h"
#include "libcuda/module/nesting.h"

#include <stdlib.h>

static HANDLE_POOL(kernel_handles);

static CUresult find_in_code(const struct kernel *kernel, const struct code *code, uint32_t *index)
{
    const struct cubin_symbol *symbol = cubin_find(&code->cubin, kernel->name, CUBIN_KERNEL);
    if (!symbol)
        return fail(CUDA_ERROR_NOT_FOUND, "the library's code for sm_%u has no kernel `%s`",
                    code->cubin.target.architecture, kernel->name);
    *index = symbol->kernel;
    return CUDA_SUCCESS;
}

static struct kernel_binding *free_binding(struct kernel *kernel)
{
    struct kernel_binding *binding = kernel->bindings;
    while (binding && binding->context)
        binding = binding->next;
    if (binding)
        return binding;
    binding = calloc(1, sizeof *binding);
    if (binding) {
        binding->kernel = kernel;
        binding->next = kernel->bindings;
        kernel->bindings = binding;
    }
    return binding;
}

static CUresult bind_locked(struct kernel *kernel, struct context *context, struct code *code,
                            struct module_function **bound)
{
    struct module *module;
    uint32_t index = 0;
    TRY(find_in_code(kernel, code, &index));
    TRY(library_module_in(kernel->library, context, code, &module));
    TRY(module_function_at(module, index, bound));
    struct module_function *function = *bound;
    TRY(function_place(function));
    if (function->binding) /* by another thread */
        return CUDA_SUCCESS;

    function->binding = free_binding(kernel);
    if (!function->binding)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (kernel->on_device[context->device->ordinal])
        function_inherit(function, kernel->on_device[context->device->ordinal]);
    function->binding->function = function;
    function->binding->context = context; /* from here on a launch may see it */
    return CUDA_SUCCESS;
}

CUresult kernel_bind(struct kernel *kernel, struct context *context, struct module_function **function)
{
    struct code *code;
    TRY(library_code_for(kernel->library, context->device, &code));
    lock_take(&modules_lock);
    CUresult result = bind_locked(kernel, context, code, function);
    lock_give(&modules_lock);
    return result;
}

struct kernel *kernel_create(struct library *library, const char *name)
{
    struct kernel *kernel = handle_create(&kernel_handles, sizeof *kernel + device_count * sizeof *kernel->on_device);
    if (kernel)
        *kernel = (struct kernel){MAGIC_KERNEL, library, name};
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (!kernel)
        return;
    for (struct kernel_binding *binding = kernel->bindings, *next; binding; binding = next) {
        next = binding->next;
        free(binding);
    }
    for (unsigned i = 0; i < device_count; i++)
        function_free(kernel->on_device[i]);
    handle_end(&kernel_handles, kernel);
}

CUresult kernel_from_handle(CUkernel handle, struct kernel **kernel)
{
    *kernel = (struct kernel *)handle;
    return handle_is(handle, MAGIC_KERNEL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult kernel_description(CUkernel handle, CUdevice ordinal, struct module_function **description)
{
    struct kernel *kernel;
    struct device *device;
    struct code *code;
    uint32_t index = 0;
    TRY(kernel_from_handle(handle, &kernel));
    TRY(device_from_ordinal(ordinal, &device));
    *description = kernel->on_device[ordinal];
    if (*description)
        return CUDA_SUCCESS;

    TRY(library_code_for(kernel->library, device, &code));
    TRY(find_in_code(kernel, code, &index));
    lock_take(&modules_lock);
    if (!kernel->on_device[ordinal])
        kernel->on_device[ordinal] = function_describe(&code->cubin, &code->cubin.kernels[index], device);
    *description = kernel->on_device[ordinal];
    lock_give(&modules_lock);
    return *description ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* A kernel that only other kernels launch has a function, but no binding. */
static CUresult tell_parents(const struct kernel *kernel, const struct module_function *description)
{
    LIST_FOR_EACH (module, &kernel->library->modules, struct module, library_link) {
        if (!module->nesting || module->context->device != description->device)
            continue;
        struct module_function *function;
        TRY(module_function_at(module, description->source - description->cubin->kernels, &function));
        function_inherit(function, description);
        TRY(nesting_describe(function));
    }
    return CUDA_SUCCESS;
}

void function_inherit_from_library(struct module_function *function)
{
    const struct library *library = function->module->library;
    const struct cubin_symbol *symbol =
        library && library->kernels ? cubin_find(library->directory, function->source->name, CUBIN_KERNEL) : NULL;
    const struct kernel *kernel = symbol ? library->kernels[symbol->kernel] : NULL;
    if (kernel && kernel->on_device[function->device->ordinal])
        function_inherit(function, kernel->on_device[function->device->ordinal]);
}

CUresult kernel_set_attribute(CUkernel handle, CUdevice device, CUfunction_attribute attribute, int value)
{
    struct module_function *description;
    TRY(kernel_description(handle, device, &description));
    lock_take(&modules_lock);
    CUresult result = function_set_attribute(description, attribute, value);
    for (struct kernel_binding *binding = ((struct kernel *)handle)->bindings; binding; binding = binding->next)
        if (binding->context && binding->function->device == description->device)
            function_inherit(binding->function, description);
    if (!result)
        result = tell_parents((struct kernel *)handle, description);
    lock_give(&modules_lock);
    return result;
}
