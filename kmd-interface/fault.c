/* Why a channel group was stopped. The notifier gives only a class of error, the Xid; the SMs remember the rest. */
#include "kmd-interface/abi/channel.h"
#include "kmd-interface/ring.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#define REMEDY "; the context is lost, so end it or the process"

/* With no trap handler, an SM calls BPT an illegal instruction. */
enum { INSTRUCTION_OPCODE = BITS(11, 0), OPCODE_BREAKPOINT = 0x95c };

static const struct warp_error {
    enum rm_warp_error code;
    enum kmd_fault fault;
    const char *text;
} warp_errors[] = {
    {RM_WARP_STACK_ERROR, KMD_FAULT_STACK, "broke its call stack"},
    {RM_WARP_API_STACK_ERROR, KMD_FAULT_STACK, "broke its call stack"},
    {RM_WARP_STACK_OVERFLOW, KMD_FAULT_STACK, "overran its stack (raise CU_LIMIT_STACK_SIZE)"},
    {RM_WARP_PC_WRAP, KMD_FAULT_BAD_PC, "jumped out of its code"},
    {RM_WARP_MISALIGNED_PC, KMD_FAULT_BAD_PC, "jumped into the middle of an instruction"},
    {RM_WARP_PC_OVERFLOW, KMD_FAULT_BAD_PC, "jumped out of its code"},
    {RM_WARP_MISALIGNED_REGISTER, KMD_FAULT_ILLEGAL_INSTRUCTION, "named a misaligned register"},
    {RM_WARP_ILLEGAL_ENCODING, KMD_FAULT_ILLEGAL_INSTRUCTION, "met an illegal instruction"},
    {RM_WARP_ILLEGAL_PARAMETER, KMD_FAULT_ILLEGAL_INSTRUCTION, "gave an instruction an illegal operand"},
    {RM_WARP_REGISTER_OUT_OF_RANGE, KMD_FAULT_ILLEGAL_INSTRUCTION, "named a register that it does not have"},
    {RM_WARP_ADDRESS_OUT_OF_RANGE, KMD_FAULT_ILLEGAL_ADDRESS, "reached outside its shared or local memory"},
    {RM_WARP_MISALIGNED_ADDRESS, KMD_FAULT_MISALIGNED_ADDRESS, "used a misaligned address"},
    {RM_WARP_INVALID_ADDRESS_SPACE, KMD_FAULT_ADDRESS_SPACE, "used an address of the wrong state space"},
    {RM_WARP_INVALID_CONSTANT_ADDRESS, KMD_FAULT_ILLEGAL_ADDRESS, "reached outside its constant memory"},
    {RM_WARP_MMU_FAULT, KMD_FAULT_ILLEGAL_ADDRESS, "used an address that is not mapped"},
    {RM_WARP_MMU_NACK, KMD_FAULT_ILLEGAL_ADDRESS, "used an address that is not mapped"},
};

/* Finds an SM that has recorded an error. */
static bool read_sm_error(const struct kmd_group *group, struct rm_sm_error *error)
{
    struct kmd_gpu *gpu = group->space->gpu;
    for (unsigned first = 0; first < gpu->sm_count; first += RM_SMS_PER_READ) {
        struct rm_sm_errors errors = {
            .channel = group->first_channel, .count = MIN(RM_SMS_PER_READ, gpu->sm_count - first), .first_sm = first};
        if (rm_control(gpu->driver, group->debugger, RM_READ_SM_ERRORS, &errors) != KMD_OK)
            return false;
        for (unsigned sm = 0; sm < errors.count; sm++)
            if (errors.sms[sm].warp_error || errors.sms[sm].global_error) {
                *error = errors.sms[sm];
                return true;
            }
    }
    return false;
}

static enum kmd_fault explain_exception(const struct kmd_group *group, kmd_code_reader *read_code, void *owner)
{
    struct rm_sm_error error;
    if (!group || !group->debugger || !read_sm_error(group, &error)) {
        log_error("the compute engine stopped with an exception; the kernel's log has its Xid 13 lines" REMEDY);
        return KMD_FAULT_OTHER;
    }
    uint32_t word;
    if (read_code(owner, error.pc, &word) && BITS_GET(INSTRUCTION_OPCODE, word) == OPCODE_BREAKPOINT) {
        log_error("a kernel trapped, at the instruction at %#lx" REMEDY, error.pc);
        return KMD_FAULT_OTHER;
    }
    for (const struct warp_error *row = warp_errors; row < warp_errors + COUNT_OF(warp_errors); row++)
        if (row->code == BITS_GET(RM_WARP_ERROR, error.warp_error)) {
            log_error("a kernel %s, near the instruction at %#lx" REMEDY, row->text, error.pc);
            return row->fault;
        }
    log_error("a kernel stopped an SM (warp error %#x, SM error %#x)" REMEDY, error.warp_error, error.global_error);
    return KMD_FAULT_OTHER;
}

/* Only the channel at fault has the address. The others answer as if for a null pointer. */
static void explain_mmu_fault(const struct kmd_channel *const *channels)
{
    for (; *channels; channels++) {
        struct rm_mmu_fault fault = {0};
        if (rm_control((*channels)->group->space->gpu->driver, (*channels)->handle, RM_GET_MMU_FAULT, &fault) != KMD_OK)
            break;
        uint64_t page = (uint64_t)fault.address_high << UINT32_WIDTH | fault.address_low;
        if (page || !channels[1]) {
            log_error("the GPU used an address in the page at %#lx, which is %s" REMEDY, page,
                      fault.type == RM_FAULT_READ_ONLY ? "read-only" : "not mapped");
            return;
        }
    }
    log_error("the GPU used an address that is not mapped" REMEDY);
}

static const struct kmd_group *compute_group(const struct kmd_channel *const *channels)
{
    for (; *channels; channels++)
        if ((*channels)->group->engine == KMD_COMPUTE)
            return (*channels)->group;
    return NULL;
}

enum kmd_fault kmd_explain_fault(const struct kmd_notifier *notifier, const struct kmd_channel *const *channels,
                                 kmd_code_reader *read_code, void *owner)
{
    uint32_t xid = ((const volatile struct rm_notifier *)notifier->window.cpu)->xid;
    switch (xid) {
    case XID_MMU_FAULT: explain_mmu_fault(channels); return KMD_FAULT_ILLEGAL_ADDRESS;
    case XID_GRAPHICS_EXCEPTION:
    case XID_CHANNEL_RESET: return explain_exception(compute_group(channels), read_code, owner);
    case XID_CONTEXT_SWITCH_TIMEOUT:
        log_error("a kernel kept the GPU from another process for too long" REMEDY);
        return KMD_FAULT_TIMEOUT;
    default: log_error("the kernel module stopped the context with Xid %u" REMEDY, xid); return KMD_FAULT_OTHER;
    }
}
