/* The cuLibrary* calls. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/library.h"

static CUresult read_library_options(unsigned count, const CUlibraryOption *names, void *const *values, bool *preserved)
{
    if (count && !names)
        return CUDA_ERROR_INVALID_VALUE;
    *preserved = false;
    for (unsigned i = 0; i < count; i++) {
        if ((unsigned)names[i] >= CU_LIBRARY_NUM_OPTIONS)
            return fail(CUDA_ERROR_INVALID_VALUE, "%d is not a CUlibraryOption", names[i]);
        if (names[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            *preserved = !values || values[i]; /* cuBLASLt passes no values */
    }
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryLoadData(CUlibrary *handle, const void *image, CUjit_option *jit_names, void **jit_values,
                               unsigned jit_count, CUlibraryOption *names, void **values, unsigned count)
{
    struct load_options options = {0};
    bool preserved;
    if (!handle || !image)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(load_options_read(&options, jit_count, jit_names, jit_values));
    TRY(read_library_options(count, names, values, &preserved));
    struct code_source source = code_source_in_memory(image);
    if (!preserved)
        TRY(code_source_copy(&source));
    return library_create(handle, &source, &options);
}

CUresult api_cuLibraryLoadFromFile(CUlibrary *handle, const char *path, CUjit_option *jit_names, void **jit_values,
                                   unsigned jit_count, CUlibraryOption *names, void **values, unsigned count)
{
    struct load_options options = {0};
    struct code_source source;
    bool preserved;
    if (!handle || !path)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(load_options_read(&options, jit_count, jit_names, jit_values));
    TRY(read_library_options(count, names, values, &preserved));
    if (preserved)
        return fail(CUDA_ERROR_INVALID_VALUE, "CU_LIBRARY_BINARY_IS_PRESERVED does not apply to a file");
    TRY(code_source_from_file(&source, path));
    return library_create(handle, &source, &options);
}

CUresult api_cuLibraryGetKernel(CUkernel *kernel, CUlibrary handle, const char *name)
{
    struct library *library;
    if (!kernel || !name)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(library_open(handle, &library));
    const struct cubin_symbol *symbol = cubin_find(library->directory, name, CUBIN_KERNEL);
    if (!symbol)
        return fail(CUDA_ERROR_NOT_FOUND, "the library has no kernel `%s`; C++ names are mangled unless extern \"C\"",
                    name);
    return library_kernel_at(library, symbol->kernel, kernel);
}

CUresult api_cuLibraryGetKernelCount(unsigned *count, CUlibrary handle)
{
    struct library *library;
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(library_open(handle, &library));
    *count = library->directory->kernel_count;
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryEnumerateKernels(CUkernel *kernels, unsigned count, CUlibrary handle)
{
    struct library *library;
    if (!kernels && count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(library_open(handle, &library));
    for (uint32_t i = 0; i < MIN(count, library->directory->kernel_count); i++)
        TRY(library_kernel_at(library, i, &kernels[i]));
    return CUDA_SUCCESS;
}

CUresult api_cuLibraryGetModule(CUmodule *found, CUlibrary handle)
{
    struct library *library = (struct library *)handle;
    struct context *context;
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    if (!handle_is(handle, MAGIC_LIBRARY))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(context_current(&context));
    return library_get_module(library, context, found);
}

CUresult api_cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary handle, const char *name)
{
    CUmodule module;
    TRY(api_cuLibraryGetModule(&module, handle));
    return api_cuModuleGetGlobal_v2(address, bytes, module, name);
}

CUresult api_cuLibraryGetManaged(CUdeviceptr *address, size_t *bytes, CUlibrary handle, const char *name)
{
    struct library *library;
    if (!name || (!address && !bytes))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(library_open(handle, &library));
    return library_find_managed(library, name, address, bytes);
}

CUresult api_cuLibraryUnload(CUlibrary handle)
{
    if (!handle_is(handle, MAGIC_LIBRARY))
        return handle ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    library_unload((struct library *)handle);
    return CUDA_SUCCESS;
}
