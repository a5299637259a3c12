/* The cuKernel* calls. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/library.h"

CUresult api_cuKernelGetFunction(CUfunction *found, CUkernel handle)
{
    struct kernel *kernel;
    struct context *context;
    struct module_function *function;
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(kernel_from_handle(handle, &kernel));
    TRY(context_current(&context));
    TRY(kernel_function(kernel, context, &function));
    *found = (CUfunction)function;
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetLibrary(CUlibrary *library, CUkernel handle)
{
    struct kernel *kernel;
    if (!library)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(kernel_from_handle(handle, &kernel));
    *library = (CUlibrary)kernel->library;
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetName(const char **name, CUkernel handle)
{
    struct kernel *kernel;
    if (!name || !handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(kernel_from_handle(handle, &kernel));
    *name = kernel->name;
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetParamInfo(CUkernel handle, size_t index, size_t *offset, size_t *bytes)
{
    struct module_function *description;
    TRY(kernel_description(handle, current_context ? current_context->device->ordinal : 0, &description));
    return function_get_parameter(description, index, offset, bytes);
}

CUresult api_cuKernelGetParamCount(CUkernel handle, size_t *count)
{
    struct module_function *description;
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(kernel_description(handle, current_context ? current_context->device->ordinal : 0, &description));
    *count = description->function.parameter_count;
    return CUDA_SUCCESS;
}

CUresult api_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel handle, CUdevice device)
{
    struct module_function *description;
    if (!value || attribute == FUNCTION_CACHE_CONFIG)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(kernel_description(handle, device, &description));
    return function_get_attribute(description, attribute, value);
}

CUresult api_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice device)
{
    return attribute == FUNCTION_CACHE_CONFIG ? CUDA_ERROR_INVALID_VALUE
                                              : kernel_set_attribute(handle, device, attribute, value);
}

CUresult api_cuKernelSetCacheConfig(CUkernel handle, CUfunc_cache config, CUdevice device)
{
    return kernel_set_attribute(handle, device, FUNCTION_CACHE_CONFIG, config);
}
