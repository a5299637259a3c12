/* The cuModule* calls. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/module.h"

CUresult api_cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned option_count, CUjit_option *names,
                                void **values)
{
    struct context *context;
    struct load_options options = {0};
    TRY(context_current(&context));
    if (!handle || !image)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(load_options_read(&options, option_count, names, values));
    struct code_source source = code_source_in_memory(image);
    return module_load(context, &source, &options, (struct module **)handle);
}

CUresult api_cuModuleLoadData(CUmodule *handle, const void *image)
{
    return api_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

CUresult api_cuModuleLoadFatBinary(CUmodule *handle, const void *image)
{
    return api_cuModuleLoadDataEx(handle, image, 0, NULL, NULL);
}

CUresult api_cuModuleLoad(CUmodule *handle, const char *path)
{
    struct context *context;
    struct code_source source;
    TRY(context_current(&context));
    if (!handle || !path)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(code_source_from_file(&source, path));
    CUresult result = module_load(context, &source, &(struct load_options){0}, (struct module **)handle);
    code_source_free(&source);
    return result;
}

CUresult api_cuModuleUnload(CUmodule handle)
{
    return module_unload(handle);
}

CUresult api_cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    if (!mode)
        return CUDA_ERROR_INVALID_VALUE;
    *mode = loading_eagerness() == EAGER_EVERYTHING ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult api_cuModuleGetFunction(CUfunction *found, CUmodule handle, const char *name)
{
    struct module *module;
    if (!found || !name || !*name)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(module_from_handle(handle, &module));
    return module_find_function(module, name, found);
}

CUresult api_cuModuleGetFunctionCount(unsigned *count, CUmodule handle)
{
    struct module *module;
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(module_from_handle(handle, &module));
    *count = module->cubin->kernel_count;
    return CUDA_SUCCESS;
}

CUresult api_cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule handle)
{
    struct module *module;
    if (!functions && count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(module_from_handle(handle, &module));
    return module_list_functions(module, functions, count);
}

CUresult api_cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule handle, const char *name)
{
    struct module *module;
    if (!name || !*name || (!address && !bytes))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(module_from_handle(handle, &module));
    return module_find_variable(module, name, address, bytes);
}
