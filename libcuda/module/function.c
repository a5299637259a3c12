/* From a CUfunction or CUkernel handle to a loaded function. */
#include "libcuda/module/function.h"

#include "image/refusals.h"
#include "libcuda/module/device_runtime.h"
#include "libcuda/module/library.h"
#include "libcuda/module/nesting.h"

#include <stdlib.h>
#include <string.h>

static HANDLE_POOL(function_handles);

struct module_function *function_describe(const struct cubin *cubin, const struct cubin_kernel *source,
                                          struct device *device)
{
    struct function_parameter *parameters = calloc(source->parameter_count + 1, sizeof *parameters);
    struct module_function *described = parameters ? handle_create(&function_handles, sizeof *described) : NULL;
    if (!described) {
        free(parameters);
        return NULL;
    }
    described->parameters = parameters;
    described->magic = MAGIC_FUNCTION;
    described->device = device;
    described->cubin = cubin;
    described->source = source;
    for (uint32_t i = 0; i < source->parameter_count; i++)
        described->parameters[i] =
            (struct function_parameter){source->parameters[i].offset, source->parameters[i].size};

    unsigned default_shared_bytes = device->gpu->target->limits.default_shared_bytes;
    described->function = (struct function){
        .name = source->name,
        .kernel.code_bytes = cubin->sections[source->code].size,
        .kernel.registers = source->registers,
        .kernel.barriers = source->barriers,
        .kernel.static_shared_bytes = source->shared_bytes,
        .kernel.parameter_base = source->parameter_base,
        .kernel.parameter_bytes = source->parameter_bytes,
        .parameter_bytes = source->parameter_bytes,
        .parameter_count = source->parameter_count,
        .parameters = described->parameters,
        .stack_bytes = known_stack_bytes(source),
        .bound_threads = source->max_threads[0] * MAX(source->max_threads[1], 1) * MAX(source->max_threads[2], 1),
        .max_cluster_blocks = source->max_cluster_blocks,
        .cluster_must_be_set = source->explicit_cluster,
        .grid_counts_clusters = source->blocks_are_clusters,
        .max_dynamic_shared_bytes = default_shared_bytes - MIN(source->shared_bytes, default_shared_bytes),
        .carveout_percent = KMD_NO_CARVEOUT,
    };
    memcpy(described->function.required_block, source->required_threads, sizeof source->required_threads);
    memcpy(described->function.required_cluster, source->cluster_size, sizeof source->cluster_size);
    return described;
}

void function_free(struct module_function *function)
{
    if (!function)
        return;
    free(function->parameters);
    free(function->function.references);
    free(function->stored_launch);
    handle_end(&function_handles, function);
}

CUresult function_load(struct module_function *function)
{
    const char *refusal = cubin_refusal(function->cubin, function->source->name);
    if (refusal)
        return fail(CUDA_ERROR_INVALID_PTX,
                    "`%s` could not be compiled. What only our compiler lacks runs from SASS for this GPU, or with "
                    "libnvJitLink installed and DOORBELL_JIT unset. The reason: %s",
                    function->source->name, refusal);
    lock_take(&modules_lock);
    CUresult result = function_place(function);
    lock_give(&modules_lock);
    return result;
}

static CUresult prepare_services(const struct module_function *function)
{
    TRY(device_runtime_prepare(function->module->context, function->services));
    return function->services & SERVICE_NESTING ? nesting_prepare(function->module) : CUDA_SUCCESS;
}

CUresult function_resolve(CUfunction handle, struct context *context, struct function **resolved)
{
    struct module_function *function = (struct module_function *)handle;
    if (handle_is(handle, MAGIC_KERNEL))
        TRY(kernel_function((struct kernel *)handle, context, &function));
    else if (UNLIKELY(!handle_is(handle, MAGIC_FUNCTION)))
        return CUDA_ERROR_INVALID_HANDLE;
    if (UNLIKELY(function->function.context != context))
        return fail(CUDA_ERROR_INVALID_HANDLE, "`%s` was loaded in another context than the stream's",
                    function->function.name);
    if (UNLIKELY(!function->is_loaded))
        TRY(function_load(function));
    if (UNLIKELY(function->services & SERVICES_WITH_BUFFERS))
        TRY(prepare_services(function));
    *resolved = &function->function;
    return CUDA_SUCCESS;
}

CUresult function_from_handle(CUfunction handle, struct module_function **function)
{
    struct context *context;
    if (handle_is(handle, MAGIC_FUNCTION)) {
        *function = (struct module_function *)handle;
        return CUDA_SUCCESS;
    }
    if (!handle_is(handle, MAGIC_KERNEL))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(context_current(&context));
    return kernel_function((struct kernel *)handle, context, function);
}

CUresult plain_function(CUfunction handle, struct module_function **function)
{
    *function = (struct module_function *)handle;
    return handle_is(handle, MAGIC_FUNCTION) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult function_change_attribute(struct module_function *function, CUfunction_attribute attribute, int value)
{
    lock_take(&modules_lock);
    CUresult result = function_set_attribute(function, attribute, value) ?: nesting_describe(function);
    lock_give(&modules_lock);
    return result;
}
