/* The cuFunc* calls. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/module.h"

static CUresult set_attribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    struct module_function *function;
    TRY(plain_function(handle, &function));
    return function_change_attribute(function, attribute, value);
}

CUresult api_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    struct module_function *function;
    if (!value || attribute == FUNCTION_CACHE_CONFIG)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(plain_function(handle, &function));
    return function_get_attribute(function, attribute, value);
}

CUresult api_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    return attribute == FUNCTION_CACHE_CONFIG ? CUDA_ERROR_INVALID_VALUE : set_attribute(handle, attribute, value);
}

CUresult api_cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config)
{
    return set_attribute(handle, FUNCTION_CACHE_CONFIG, config);
}

/* The width of a shared memory bank has been fixed since Maxwell, where the call is defined to do nothing. */
CUresult api_cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config)
{
    struct module_function *function;
    TRY(function_from_handle(handle, &function));
    return config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuFuncGetModule(CUmodule *module, CUfunction handle)
{
    struct module_function *function;
    if (!module || !handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    *module = (CUmodule)function->module;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetName(const char **name, CUfunction handle)
{
    struct module_function *function;
    if (!name || !handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    *name = function->function.name;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *bytes)
{
    struct module_function *function;
    TRY(function_from_handle(handle, &function));
    return function_get_parameter(function, index, offset, bytes);
}

CUresult api_cuFuncGetParamCount(CUfunction handle, size_t *count)
{
    struct module_function *function;
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    *count = function->function.parameter_count;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction handle)
{
    struct module_function *function;
    if (!state)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(function_from_handle(handle, &function));
    *state = function->is_loaded ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncLoad(CUfunction handle)
{
    struct module_function *function;
    TRY(function_from_handle(handle, &function));
    return function_load(function);
}
