/* The flags, limits and preferences of the current context. */
#include "libcuda/api/arguments.h"
#include "libcuda/launch/stacks.h"
#include "loader/variables.h"

enum { MAX_L2_FETCH_BYTES = 128, LEAST_PENDING_LAUNCHES = 32 };

CUresult api_cuCtxGetFlags(unsigned *flags)
{
    struct context *context;
    TRY(context_current(&context));
    return ANSWER(flags, context->flags);
}

CUresult api_cuCtxSetFlags(unsigned flags)
{
    struct context *context;
    TRY(context_current(&context));
    TRY(check_context_flags(flags));
    if (context == context->device->primary)
        return api_cuDevicePrimaryCtxSetFlags_v2(context->device->ordinal, flags);
    context->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult find_limit(CUlimit which, struct context **context, size_t **limit)
{
    TRY(context_current(context));
    struct context_limits *limits = &(*context)->limits;
    switch (which) {
    case CU_LIMIT_STACK_SIZE: *limit = &limits->stack_bytes; break;
    case CU_LIMIT_PRINTF_FIFO_SIZE: *limit = &limits->printf_bytes; break;
    case CU_LIMIT_MALLOC_HEAP_SIZE: *limit = &limits->malloc_heap_bytes; break;
    case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: *limit = &limits->pending_launches; break;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: *limit = &limits->l2_fetch_bytes; break;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: *limit = &limits->persisting_l2_bytes; break;
    case CU_LIMIT_PER_BLOCK_MEMORY_SIZE:
        return driver_offers(CUDA_13_4) ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_ERROR_INVALID_VALUE;
    default: return (unsigned)which < CU_LIMIT_MAX ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuCtxGetLimit(size_t *value, CUlimit which)
{
    struct context *context;
    size_t *limit;
    if (which == CU_LIMIT_CIG_ENABLED) /* cuBLASLt asks. No context shares a channel with graphics */
        return context_current(&context) ?: ANSWER(value, 0);
    if (which == CU_LIMIT_SHMEM_SIZE)
        return context_current(&context) ?: ANSWER(value, context->device->gpu->target->limits.max_shared_bytes);
    TRY(find_limit(which, &context, &limit));
    return ANSWER(value, *limit);
}

/* Memory for a limit is taken when a kernel first needs it. */
CUresult api_cuCtxSetLimit(CUlimit which, size_t value)
{
    struct context *context;
    size_t *limit;
    if (which == CU_LIMIT_SHMEM_SIZE)
        return fail(CUDA_ERROR_NOT_PERMITTED, "the size of shared memory can only be read");
    TRY(find_limit(which, &context, &limit));
    TRY(check_unsafe_call(context));
    unsigned max_stack_bytes = context->device->gpu->target->limits.max_stack_bytes;
    if (which == CU_LIMIT_STACK_SIZE && value >= max_stack_bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "a thread's stack must have fewer than %u bytes", max_stack_bytes);
    if ((which == CU_LIMIT_PRINTF_FIFO_SIZE && context->limits.printf_in_use) ||
        (which == CU_LIMIT_MALLOC_HEAP_SIZE && context->limits.malloc_heap_in_use))
        return fail(CUDA_ERROR_INVALID_VALUE, "a kernel has used that buffer; set its size before the first launch");
    if (which == CU_LIMIT_MAX_L2_FETCH_GRANULARITY && value > MAX_L2_FETCH_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    if (which == CU_LIMIT_PERSISTING_L2_CACHE_SIZE) /* a hint, which is clamped to what can be set aside */
        value = 0;
    if (which == CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT)
        value = MAX(value, LEAST_PENDING_LAUNCHES);
    *limit = which == CU_LIMIT_STACK_SIZE ? align_up(value, KMD_STACK_ALIGNMENT) : value;
    if (which == CU_LIMIT_STACK_SIZE)
        stacks_follow_limit(context);
    return CUDA_SUCCESS;
}

/* No line of the L2 cache persists, so there is none to reset. */
CUresult api_cuCtxResetPersistingL2Cache(void)
{
    struct context *context;
    return context_current(&context);
}

CUresult api_cuCtxGetCacheConfig(CUfunc_cache *preference)
{
    struct context *context;
    TRY(context_current(&context));
    return ANSWER(preference, context->cache_config);
}

CUresult api_cuCtxSetCacheConfig(CUfunc_cache preference)
{
    struct context *context;
    TRY(context_current(&context));
    if ((unsigned)preference > CU_FUNC_CACHE_PREFER_EQUAL)
        return CUDA_ERROR_INVALID_VALUE;
    context->cache_config = preference;
    return CUDA_SUCCESS;
}

/* The banks of shared memory have a fixed width. */
CUresult api_cuCtxGetSharedMemConfig(CUsharedconfig *width)
{
    struct context *context;
    TRY(context_current(&context));
    return ANSWER(width, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult api_cuCtxSetSharedMemConfig(CUsharedconfig width)
{
    struct context *context;
    TRY(context_current(&context));
    return (unsigned)width > CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* Every context has all the SMs. */
CUresult api_cuCtxGetExecAffinity(CUexecAffinityParam *affinity, CUexecAffinityType type)
{
    struct context *context;
    TRY(context_current(&context));
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT)
        return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    return ANSWER(affinity, (CUexecAffinityParam){type, .param.smCount = {context->device->gpu->sm_count}});
}

CUresult api_cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    struct context *context;
    TRY(context_current(&context));
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}
