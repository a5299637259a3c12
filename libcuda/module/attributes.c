/* The attributes of a function, which the cuFunc* and cuKernel* calls share. */
#include "libcuda/module/module.h"
#include "loader/variables.h"

unsigned function_max_threads(const struct module_function *function)
{
    const struct target_limits *limits = &function->device->gpu->target->limits;
    const uint32_t *required = function->function.required_block;
    unsigned threads = MIN(target_resident_warps(limits, function->source->registers) * TARGET_WARP_THREADS,
                           limits->max_block_threads);
    if (function->function.bound_threads)
        threads = MIN(threads, function->function.bound_threads);
    if (required[0])
        threads = MIN(threads, required[0] * MAX(required[1], 1) * MAX(required[2], 1));
    return threads;
}

static int constant_bytes(const struct cubin *cubin)
{
    for (uint32_t i = 0; i < cubin->common_bank_count; i++)
        if (cubin->sections[cubin->common_banks[i]].bank == CUBIN_BANK_VARIABLES)
            return cubin->sections[cubin->common_banks[i]].size;
    return 0;
}

static CUresult check_offered(CUfunction_attribute attribute)
{
    bool is_later = (attribute == CU_FUNC_ATTRIBUTE_DEVICE_NODE_UPDATE_SUPPORTED && !driver_offers(CUDA_13_3)) ||
                    (attribute == CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE && !driver_offers(CUDA_13_4));
    return is_later ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult function_get_attribute(const struct module_function *function, CUfunction_attribute attribute, int *value)
{
    const struct function *launched = &function->function;
    TRY(check_offered(attribute));
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = function_max_threads(function); break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = function->source->shared_bytes; break;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: *value = constant_bytes(function->cubin); break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *value = known_stack_bytes(function->source); break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = function->source->registers; break;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: *value = function->cubin->ptx_architecture; break;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: *value = function->cubin->target.architecture; break;
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: *value = 0; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *value = launched->max_dynamic_shared_bytes; break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: *value = launched->carveout_percent; break;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: *value = launched->cluster_must_be_set; break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        *value = launched->required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
        break;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: *value = launched->non_portable_clusters; break;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: *value = function->cluster_policy; break;
    case CU_FUNC_ATTRIBUTE_DEVICE_NODE_UPDATE_SUPPORTED: *value = false; break;
    case CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE: *value = launched->shared_memory_mode; break;
    case FUNCTION_CACHE_CONFIG: *value = launched->cache_config; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

static CUresult check_range(const struct module_function *function, const char *what, int value, int low, int high)
{
    if (value < low || value > high)
        return fail(CUDA_ERROR_INVALID_VALUE, "%s of `%s` cannot be %d; it must be from %d to %d", what,
                    function->function.name, value, low, high);
    return CUDA_SUCCESS;
}

CUresult function_set_attribute(struct module_function *function, CUfunction_attribute attribute, int value)
{
    const struct target_limits *limits = &function->device->gpu->target->limits;
    struct function *launched = &function->function;
    TRY(check_offered(attribute));
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        TRY(check_range(function, "the dynamic shared memory", value, 0,
                        limits->max_shared_bytes - function->source->shared_bytes));
        launched->max_dynamic_shared_bytes = value;
        break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        TRY(check_range(function, "the carveout", value, CU_SHAREDMEM_CARVEOUT_DEFAULT,
                        CU_SHAREDMEM_CARVEOUT_MAX_SHARED));
        launched->carveout_percent = value;
        break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        if (function->source->cluster_size[0])
            return fail(CUDA_ERROR_NOT_PERMITTED, "the cluster size of `%s` is compiled in", launched->name);
        TRY(check_range(function, "the cluster size", value, 0, INT32_MAX));
        launched->required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
        break;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: launched->non_portable_clusters = value; break;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        TRY(check_range(function, "the cluster policy", value, 0, CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING));
        function->cluster_policy = value;
        break;
    case CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE:
        TRY(check_range(function, "the shared memory mode", value, 0,
                        CU_SHARED_MEMORY_MODE_PREFER_OVERSIZED_SHARED_MEMORY));
        launched->shared_memory_mode = value;
        break;
    case FUNCTION_CACHE_CONFIG:
        TRY(check_range(function, "the cache configuration", value, 0, CU_FUNC_CACHE_PREFER_EQUAL));
        launched->cache_config = value;
        break;
    default: return fail(CUDA_ERROR_INVALID_VALUE, "attribute %d of a function cannot be set", attribute);
    }
    function->attributes_set |= (uint64_t)1 << attribute;
    return CUDA_SUCCESS;
}

void function_inherit(struct module_function *function, const struct module_function *kernel)
{
    uint64_t own = function->attributes_set;
    FOR_EACH_BIT (attribute, kernel->attributes_set & ~own) {
        /* Neither fails: the kernel is the same code on the same device, and took the value. */
        int value;
        UNUSED CUresult result =
            function_get_attribute(kernel, attribute, &value) ?: function_set_attribute(function, attribute, value);
    }
    function->attributes_set = own;
}

CUresult function_get_parameter(const struct module_function *function, size_t index, size_t *offset, size_t *bytes)
{
    if (!offset || index >= function->function.parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = function->parameters[index].offset;
    if (bytes)
        *bytes = function->parameters[index].bytes;
    return CUDA_SUCCESS;
}
