/* The launches of CUDA 3, whose shape and parameters are stored in the function beforehand. */
#include "libcuda/api/arguments.h"
#include "libcuda/module/module.h"

#include <stdatomic.h>
#include <string.h>

struct stored_launch {
    unsigned block[3], shared_bytes;
    size_t parameter_bytes;
    char parameters[]; /* as many as the kernel takes */
};

static CUresult stored_in(CUfunction handle, struct module_function **found)
{
    TRY(plain_function(handle, found));
    struct module_function *function = *found;
    if (function->stored_launch)
        return CUDA_SUCCESS;
    struct stored_launch *fresh = calloc(1, sizeof *fresh + function->function.parameter_bytes), *none = NULL;
    if (!fresh)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *fresh = (struct stored_launch){{1, 1, 1}};
    /* Threads that launch one function through PyCUDA all set its shape. */
    if (!atomic_compare_exchange_strong(&function->stored_launch, &none, fresh))
        free(fresh);
    return CUDA_SUCCESS;
}

CUresult api_cuFuncSetBlockShape(CUfunction handle, int x, int y, int z)
{
    struct module_function *function;
    TRY(stored_in(handle, &function));
    const struct target_limits *limits = &function->device->gpu->target->limits;
    const unsigned block[] = {x, y, z}, *most = limits->max_block;
    if (block[0] - 1 >= most[0] || block[1] - 1 >= most[1] || block[2] - 1 >= most[2] ||
        block[0] * block[1] * block[2] > limits->max_block_threads)
        return fail(CUDA_ERROR_INVALID_VALUE, "a block has 1 to %u threads within %ux%ux%u, not %dx%dx%d",
                    limits->max_block_threads, most[0], most[1], most[2], x, y, z);
    memcpy(function->stored_launch->block, block, sizeof block);
    return CUDA_SUCCESS;
}

CUresult api_cuFuncSetSharedSize(CUfunction handle, unsigned bytes)
{
    struct module_function *function;
    TRY(stored_in(handle, &function));
    if (bytes > function->function.max_dynamic_shared_bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "%s may have %u bytes of dynamic shared memory, not %u",
                    function->function.name, function->function.max_dynamic_shared_bytes, bytes);
    function->stored_launch->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

static CUresult check_parameters_end(int64_t start, int64_t bytes)
{
    if (start < 0 || start + bytes > TARGET_MAX_PARAMETER_BYTES)
        return fail(CUDA_ERROR_INVALID_VALUE, "parameters lie within %d bytes", TARGET_MAX_PARAMETER_BYTES);
    return CUDA_SUCCESS;
}

CUresult api_cuParamSetSize(CUfunction handle, unsigned bytes)
{
    struct module_function *function;
    TRY(stored_in(handle, &function));
    TRY(check_parameters_end(0, bytes));
    function->stored_launch->parameter_bytes = bytes;
    return CUDA_SUCCESS;
}

/* No kernel can read what lies beyond its parameters, so that is not kept. */
CUresult api_cuParamSetv(CUfunction handle, int offset, void *data, unsigned bytes)
{
    struct module_function *function;
    TRY(stored_in(handle, &function));
    TRY(check_parameters_end(offset, bytes));
    if (!data)
        return CUDA_ERROR_INVALID_VALUE;
    unsigned room = function->function.parameter_bytes;
    if ((unsigned)offset < room)
        memcpy(function->stored_launch->parameters + offset, data, MIN(bytes, room - offset));
    return CUDA_SUCCESS;
}

CUresult api_cuParamSeti(CUfunction function, int offset, unsigned value)
{
    return api_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult api_cuParamSetf(CUfunction function, int offset, float value)
{
    return api_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult api_cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream_given)
{
    struct module_function *function;
    struct stream *stream;
    TRY(stored_in(handle, &function));
    TRY(stream_from_handle(stream_given, &stream));
    if (stream->capture)
        return capture_refuse_stream(stream);
    struct stored_launch *stored = function->stored_launch;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, stored->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &stored->parameter_bytes, CU_LAUNCH_PARAM_END};
    return api_cuLaunchKernel(handle, width, height, 1, stored->block[0], stored->block[1], stored->block[2],
                              stored->shared_bytes, stream_given, NULL, extra);
}

CUresult api_cuLaunchGrid(CUfunction function, int width, int height)
{
    return api_cuLaunchGridAsync(function, width, height, NULL);
}

CUresult api_cuLaunch(CUfunction function)
{
    return api_cuLaunchGridAsync(function, 1, 1, NULL);
}
