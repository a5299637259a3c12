#include "libcuda/stream/fault.h"

#include "libcuda/device/binding.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/stream/queue.h"
#include "sass/label.h"
#include "util/log.h"

enum { MAX_NAME_BYTES = 1024 };

static CUresult result_of_fault(enum kmd_fault fault)
{
    static const CUresult results[] = {
        [KMD_FAULT_ILLEGAL_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [KMD_FAULT_MISALIGNED_ADDRESS] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [KMD_FAULT_ADDRESS_SPACE] = CUDA_ERROR_INVALID_ADDRESS_SPACE,
        [KMD_FAULT_ILLEGAL_INSTRUCTION] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
        [KMD_FAULT_BAD_PC] = CUDA_ERROR_INVALID_PC,
        [KMD_FAULT_STACK] = CUDA_ERROR_HARDWARE_STACK_ERROR,
        [KMD_FAULT_TIMEOUT] = CUDA_ERROR_LAUNCH_TIMEOUT,
        [KMD_FAULT_OTHER] = CUDA_ERROR_LAUNCH_FAILED,
    };
    return results[fault];
}

static bool read_code(UNUSED void *device, uint64_t address, uint32_t *word)
{
    return memory_read_directly(word, align_down(address, sizeof *word), sizeof *word);
}

static bool read_bytes(struct device *device, uint64_t address, void *to, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        uint32_t word;
        if (!read_code(device, address + i, &word))
            return false;
        ((uint8_t *)to)[i] = word >> (address + i) % sizeof word * UINT8_WIDTH;
    }
    return true;
}

/* The name comes from the GPU's memory, since a wait may hold locks that rule out that of the modules. */
static void name_kernel(struct device *device, uint64_t code)
{
    struct sass_label label;
    char name[MAX_NAME_BYTES] = "";
    if (read_bytes(device, code - sizeof label, &label, sizeof label) && label.magic == SASS_LABEL_MAGIC &&
        read_bytes(device, code - sizeof label - label.name_bytes, name, MIN(label.name_bytes, sizeof name - 1)))
        log_note("the kernel `%s`, at %#lx, was the first of its stream that had not ended", name, code);
}

static CUresult explain(struct context *context)
{
    const struct kmd_channel *channels[KMD_ENGINE_COUNT * MAX_QUEUES + 1] = {0};
    size_t count = 0;
    for (enum kmd_engine kind = 0; kind < KMD_ENGINE_COUNT; kind++) {
        const struct engine_queues *engine = &context->queues->engines[kind];
        for (unsigned index = 0; index < engine->count; index++)
            channels[count++] = engine->queues[index].channel;
    }
    enum kmd_fault fault = kmd_explain_fault(&context->queues->notifier, channels, read_code, context->device);
    for (size_t index = 0; index < count && log_enabled(); index++) {
        uint64_t code = kmd_channel_unfinished_code(channels[index]);
        if (code)
            name_kernel(context->device, code);
    }
    return result_of_fault(fault);
}

/* One thread asks the module why, and the others take its answer. */
static CUresult fault_note(struct context *context)
{
    static struct lock lock = LOCK_OF(RANK_FAULT);
    lock_take(&lock);
    if (context->status == CUDA_SUCCESS)
        context->status = explain(context);
    lock_give(&lock);
    return context->status;
}

CUresult context_check_alone(struct context *context)
{
    TRY(context->status);
    const struct queues *queues = context->queues;
    return UNLIKELY(queues->has_notifier && kmd_notifier_fired(&queues->notifier)) ? fault_note(context) : CUDA_SUCCESS;
}

CUresult context_check(struct context *context)
{
    if (UNLIKELY(foreign_wait_count))
        foreign_waits_pass_faults();
    return context_check_alone(context);
}
