/* Waits for a value in memory, and writes of one. */
#include "libcuda/managed/managed.h"
#include "libcuda/memory/peer_access.h"
#include "libcuda/work/check.h"
#include "loader/variables.h"

CUresult check_value(const struct context *context, enum work_kind kind, struct value_work value, struct work *work)
{
    struct allocation found;
    if (kind == WORK_WAIT_VALUE && value.flags & CU_STREAM_WAIT_VALUE_FLUSH)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "writes from other devices cannot be flushed");
    if (value.flags > (kind == WORK_WAIT_VALUE ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER))
        return CUDA_ERROR_INVALID_VALUE;
    if (value.address % value.bytes || !memory_find(value.address, &found) ||
        !memory_holds(&found, value.address, value.bytes))
        return fail(CUDA_ERROR_INVALID_VALUE, "%#lx is not an aligned address of device or pinned memory",
                    value.address);
    value.on_host = allocation_is_on_host(&found);
    CUmemAccess_flags access = context_access_to(context, &found, (struct range){value.address, value.bytes});
    if (!access)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#lx is in another GPU's memory; enable peer access", value.address);
    if (kind == WORK_WRITE_VALUE && access != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return fail(CUDA_ERROR_INVALID_VALUE, "a value is written to read-only memory at %#lx", value.address);
    if (found.kind == ALLOCATION_MANAGED && context->device->space.aliases) /* an alias would not follow a move */
        TRY(managed_keep_on_host(value.address));
    TRY(result_of_kmd(kmd_space_prepare_semaphore(&context->device->space, value.address)));
    *work = (struct work){kind, .value = value};
    return CUDA_SUCCESS;
}

static CUresult check_reduction(const struct context *context,
                                const struct CUstreamMemOpAtomicReductionParams_st *given, struct work *work)
{
    CUstreamAtomicReductionOpType operation = given->reductionOp;
    bool wide = given->dataType == CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_64;
    if (!driver_offers(CUDA_13_1))
        return CUDA_ERROR_INVALID_VALUE;
    if (given->flags || (!wide && given->dataType != CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_32) ||
        (operation != CU_STREAM_ATOMIC_REDUCTION_OP_ADD && operation != CU_STREAM_ATOMIC_REDUCTION_OP_AND &&
         operation != CU_STREAM_ATOMIC_REDUCTION_OP_OR))
        return fail(CUDA_ERROR_INVALID_VALUE, "a reduction is ADD, AND or OR of 32 or 64 unsigned bits, with no flags");
    const struct value_work value = {given->address, given->value, wide ? sizeof(uint64_t) : sizeof(uint32_t),
                                     .reduces = true, .reduction = operation};
    return check_value(context, WORK_WRITE_VALUE, value, work);
}

CUresult work_from_memory_operation(const struct context *context, const CUstreamBatchMemOpParams *operation,
                                    struct work *work)
{
    const struct CUstreamMemOpWaitValueParams_st *wait = &operation->waitValue;
    const struct CUstreamMemOpWriteValueParams_st *write = &operation->writeValue;
    switch (operation->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        return check_value(context, WORK_WAIT_VALUE,
                           (struct value_work){wait->address, wait->value, sizeof wait->value, wait->flags}, work);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        return check_value(context, WORK_WAIT_VALUE,
                           (struct value_work){wait->address, wait->value64, sizeof wait->value64, wait->flags}, work);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return check_value(context, WORK_WRITE_VALUE,
                           (struct value_work){write->address, write->value, sizeof write->value, write->flags}, work);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return check_value(context, WORK_WRITE_VALUE,
                           (struct value_work){write->address, write->value64, sizeof write->value64, write->flags},
                           work);
    case CU_STREAM_MEM_OP_ATOMIC_REDUCTION: return check_reduction(context, &operation->atomicReduction, work);
    case CU_STREAM_MEM_OP_BARRIER: /* every piece of work ends with one */
        *work = (struct work){WORK_COMMANDS};
        return CUDA_SUCCESS;
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
        return fail(CUDA_ERROR_NOT_SUPPORTED, "writes from other devices cannot be flushed");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}
