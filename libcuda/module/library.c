/* The life of a library. Loading reads nothing of the image, so a program may bring tens of thousands of them; an
 * image's faults show when a kernel or variable is first asked for. */
#include "libcuda/module/library.h"

#include <stdlib.h>

static HANDLE_POOL(library_handles);

/* Needs the library's lock. */
static CUresult load_code(struct library *library, struct device *device, struct load_options *options,
                          struct code **code)
{
    struct library_code *entry = library->codes;
    while (entry && entry->architecture != architecture_of(device))
        entry = entry->next;
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!entry)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *entry = (struct library_code){library->codes, architecture_of(device), CUDA_ERROR_OUT_OF_MEMORY};
        library->codes = entry;
    }
    /* Any other outcome would be the same the next time. */
    if (entry->result == CUDA_ERROR_OUT_OF_MEMORY) {
        options->jit.architecture = entry->architecture;
        entry->result = code_load(&entry->code, &library->source, options, device->gpu->name);
    }
    *code = &entry->code;
    return entry->result;
}

CUresult library_code_for(struct library *library, struct device *device, struct code **code)
{
    lock_take(&library->lock);
    CUresult result = load_code(library, device, &(struct load_options){library->jit}, code);
    lock_give(&library->lock);
    return result;
}

CUresult library_module_in(struct library *library, struct context *context, struct code *code, struct module **found)
{
    LIST_FOR_EACH (module, &library->modules, struct module, library_link) {
        if (module->context == context) {
            *found = module;
            return CUDA_SUCCESS;
        }
    }
    TRY(module_create(context, code, library, found));
    return module_load_eagerly(*found);
}

/* The device whose code answers questions that name none. */
static struct device *likely_device(void)
{
    return current_context ? current_context->device : &devices[0];
}

/* Needs the library's lock. */
static CUresult read_directory(struct library *library)
{
    struct code *code;
    if (library->directory)
        return CUDA_SUCCESS;
    TRY(load_code(library, likely_device(), &(struct load_options){library->jit}, &code));
    library->kernels = calloc(code->cubin.kernel_count + 1, sizeof *library->kernels);
    if (!library->kernels)
        return CUDA_ERROR_OUT_OF_MEMORY;
    library->directory = &code->cubin;
    return CUDA_SUCCESS;
}

CUresult library_open(CUlibrary handle, struct library **opened)
{
    if (!handle_is(handle, MAGIC_LIBRARY))
        return CUDA_ERROR_INVALID_HANDLE;
    struct library *library = *opened = (struct library *)handle;
    lock_take(&library->lock);
    CUresult result = read_directory(library);
    lock_give(&library->lock);
    return result;
}

CUresult library_kernel_at(struct library *library, uint32_t index, CUkernel *handle)
{
    lock_take(&library->lock);
    struct kernel *kernel = library->kernels[index];
    if (!kernel) {
        kernel = kernel_create(library, library->directory->kernels[index].name);
        library->kernels[index] = kernel;
    }
    lock_give(&library->lock);
    *handle = (CUkernel)kernel;
    return kernel ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void library_unload(struct library *library)
{
    library->magic = 0;

    lock_take(&modules_lock);
    while (!list_is_empty(&library->modules)) {
        struct module *module = CONTAINER_OF(library->modules.next, struct module, library_link);
        module_detach(module);
        lock_give(&modules_lock);
        module_retire(module);
        lock_take(&modules_lock);
    }
    lock_give(&modules_lock);

    managed_variables_free(&library->managed);
    for (uint32_t i = 0; library->directory && i < library->directory->kernel_count; i++)
        kernel_free(library->kernels[i]);
    free(library->kernels);
    for (struct library_code *entry = library->codes, *next; entry; entry = next) {
        next = entry->next;
        code_free(&entry->code);
        free(entry);
    }
    code_source_free(&library->source);
    handle_end(&library_handles, library);
}

CUresult library_get_module(struct library *library, struct context *context, CUmodule *found)
{
    struct code *code;
    struct module *module;
    TRY(library_code_for(library, context->device, &code));
    lock_take(&modules_lock);
    CUresult result = library_module_in(library, context, code, &module);
    lock_give(&modules_lock);
    if (!result)
        *found = (CUmodule)module;
    return result;
}

CUresult library_create(CUlibrary *handle, struct code_source *source, struct load_options *options)
{
    struct library *library = handle_create(&library_handles, sizeof *library);
    if (!library) {
        code_source_free(source);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *library = (struct library){MAGIC_LIBRARY, *source, options->jit, LOCK_OF(RANK_LIBRARY),
                                .modules = LIST_EMPTY_VALUE(library->modules)};
    library->source.outlives_code = true;

    /* The caller's logs are good only during this call, so a caller that gave any gets the compiler's verdict now. */
    struct code *code;
    if (options->info.buffer || options->errors.buffer || options->wall_time) {
        CUresult result = load_code(library, likely_device(), options, &code);
        if (result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
            library_unload(library);
            return result;
        }
    }
    *handle = (CUlibrary)library;

    /* Even an eager load leaves the faults of an image to its first use. */
    CUmodule module;
    if (loading_eagerness() != EAGER_NOTHING && current_context && current_context->status == CUDA_SUCCESS) {
        UNUSED CUresult result = library_get_module(library, current_context, &module);
    }
    return CUDA_SUCCESS;
}

CUresult library_find_managed(struct library *library, const char *name, CUdeviceptr *address, size_t *bytes)
{
    const struct cubin_symbol *symbol = cubin_find(library->directory, name, CUBIN_VARIABLE);
    if (!symbol || !symbol->is_managed)
        return fail(CUDA_ERROR_NOT_FOUND, "the library has no managed variable `%s`", name);

    /* NVIDIA's runtime asks before it has a context. */
    lock_take(&modules_lock);
    CUresult result = managed_create(&library->managed, library->directory, symbol, likely_device());
    if (!result && address)
        *address = managed_find(&library->managed, name)->piece.address;
    lock_give(&modules_lock);
    if (!result && bytes)
        *bytes = symbol->size;
    return result;
}
