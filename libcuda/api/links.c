/* The cuLink* calls. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/link.h"

CUresult api_cuLinkCreate_v2(unsigned option_count, CUjit_option *names, void **values, CUlinkState *handle)
{
    struct load_options options = {.is_link = true};
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(load_options_read(&options, option_count, names, values));
    if (!options.jit.architecture) {
        struct context *context;
        TRY(context_current(&context));
        options.jit.architecture = architecture_of(context->device);
    }
    return link_create(&options, handle);
}

CUresult api_cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void *data, size_t size, const char *name,
                              unsigned option_count, CUjit_option *names, void **values)
{
    struct link *link = (struct link *)handle;
    if (!handle_is(handle, MAGIC_LINK))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!data || !size || (unsigned)type >= CU_JIT_NUM_INPUT_TYPES)
        return CUDA_ERROR_INVALID_VALUE;

    /* The sources are compiled as one, so the options of each apply to all. Their logs are the link's. */
    struct load_options own = {link->options.jit};
    TRY(load_options_read(&own, option_count, names, values));
    own.jit.architecture = link->options.jit.architecture;
    link->options.jit = own.jit;

    return link_add(link, type, data, size, name);
}

CUresult api_cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char *path, unsigned option_count,
                              CUjit_option *names, void **values)
{
    struct code_source file;
    if (!path)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(code_source_from_file(&file, path));
    CUresult result = api_cuLinkAddData_v2(handle, type, file.storage, file.size, path, option_count, names, values);
    code_source_free(&file);
    return result;
}

CUresult api_cuLinkComplete(CUlinkState handle, void **cubin, size_t *size)
{
    struct link *link = (struct link *)handle;
    if (!handle_is(handle, MAGIC_LINK))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!cubin)
        return CUDA_ERROR_INVALID_VALUE;
    return link_complete(link, cubin, size);
}

CUresult api_cuLinkDestroy(CUlinkState handle)
{
    struct link *link = (struct link *)handle;
    if (!handle_is(handle, MAGIC_LINK))
        return CUDA_ERROR_INVALID_HANDLE;
    link_destroy(link);
    return CUDA_SUCCESS;
}
