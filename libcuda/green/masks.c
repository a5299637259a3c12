/* A kernel runs once for each bit, with that bit alone set, so it always has SMs left. A TPC is missed by its own bit,
 * and may be missed by others while it is busy. So the runs are repeated until each TPC is missed by one bit only. */
#include "libcuda/green/masks.h"

#include "libcuda/base/clock.h"
#include "libcuda/module/module.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/synchronize.h"

#include <string.h>

enum { PATIENCE_SECONDS = 10, FIRST_BLOCKS_PER_SM = 2, MOST_BLOCKS_PER_SM = 16 };

extern const unsigned char *const where_cubins[TARGET_COUNT];

struct survey {
    struct context *context;
    struct function *function;
    struct stream *stream;
    struct piece marks; /* pinned: for each bit, a byte for each SM */
    unsigned bit_count;
};

static bool has_missed(const struct survey *survey, unsigned bit, unsigned tpc)
{
    const struct device *device = survey->context->device;
    const char *marks = (const char *)survey->marks.address + bit * device->gpu->sm_count + tpc * sms_per_tpc(device);
    return !memchr(marks, 1, sms_per_tpc(device));
}

/* CUDA_ERROR_NOT_READY while it is in doubt. */
static CUresult conclude(const struct survey *survey, uint8_t bits[KMD_MAX_TPCS])
{
    const struct kmd_gpu *gpu = survey->context->device->gpu;
    tpc_set used = 0;
    for (unsigned tpc = 0; tpc < gpu->tpc_count; tpc++) {
        unsigned misses = 0;
        for (unsigned bit = 0; bit < survey->bit_count; bit++) {
            misses += has_missed(survey, bit, tpc);
            bits[tpc] = has_missed(survey, bit, tpc) ? bit : bits[tpc];
        }
        if (misses > 1)
            return CUDA_ERROR_NOT_READY;
        if (!misses || used & tpc_bit(bits[tpc]))
            return fail(CUDA_ERROR_NOT_SUPPORTED, "%s cannot be divided: no bit of its masks stands for TPC %u alone",
                        gpu->name, tpc);
        used |= tpc_bit(bits[tpc]);
    }
    return CUDA_SUCCESS;
}

/* Work may wait on the host with its mask, even after a failure, so these last. */
static const struct kmd_partition *without_bit(unsigned bit)
{
    static struct kmd_partition partitions[KMD_MAX_TPCS];
    partitions[bit].disabled[bit / UINT32_WIDTH] = 1U << bit % UINT32_WIDTH;
    return &partitions[bit];
}

static CUresult run_round(const struct survey *survey, unsigned blocks_per_sm)
{
    const struct kmd_gpu *gpu = survey->context->device->gpu;
    CUresult result = CUDA_SUCCESS;
    for (unsigned bit = 0; bit < survey->bit_count && !result; bit++) {
        const uint64_t parameters[] = {survey->marks.address + (size_t)bit * gpu->sm_count, gpu->sm_count};
        const struct kmd_grid grid = {&survey->function->kernel,
                                      parameters,
                                      {blocks_per_sm * gpu->sm_count, 1, 1},
                                      {1, 1, 1},
                                      .carveout_percent = KMD_NO_CARVEOUT,
                                      .partition = without_bit(bit)};
        result = stream_enqueue(survey->stream, &(struct work){WORK_KERNEL, .kernel = {survey->function, grid}}, NULL);
    }
    return stream_synchronize(survey->stream) ?: result;
}

static CUresult run_rounds(const struct survey *survey, uint8_t bits[KMD_MAX_TPCS])
{
    uint64_t deadline_ns = now_ns() + PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND;
    TRY(heap_write(&survey->marks, 0, NULL, survey->marks.bytes));
    for (unsigned blocks = FIRST_BLOCKS_PER_SM; now_ns() < deadline_ns; blocks = MIN(2 * blocks, MOST_BLOCKS_PER_SM)) {
        TRY(run_round(survey, blocks));
        CUresult result = conclude(survey, bits);
        if (result != CUDA_ERROR_NOT_READY)
            return result;
    }
    return fail(CUDA_ERROR_NOT_SUPPORTED,
                "other kernels have kept some SMs full for %d s, so the SMs could not be told "
                "apart; make the first green context before such kernels",
                PATIENCE_SECONDS);
}

/* The module stays, since unloading it would wait for all the context's work. */
static CUresult load_kernel(struct survey *survey)
{
    struct module *module;
    CUfunction handle;
    lock_take(&modules_lock);
    CUresult result = module_create_builtin(survey->context, where_cubins, &module);
    lock_give(&modules_lock);
    TRY(result);
    TRY(module_find_function(module, "where", &handle));
    TRY(function_resolve(handle, survey->context, &survey->function));
    OBSERVE(code_is_internal, survey->function->kernel.code_address);
    return CUDA_SUCCESS;
}

CUresult masks_measure(struct context *context, uint8_t bits[KMD_MAX_TPCS])
{
    const struct kmd_gpu *gpu = context->device->gpu;
    struct survey survey = {context, .bit_count = gpu->mask_bits};
    if (gpu->tpc_count > gpu->mask_bits || gpu->tpc_count < 2)
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "%s cannot be divided: it has %u TPCs, and the masks of its QMD have %u bits", gpu->name,
                    gpu->tpc_count, gpu->mask_bits);
    TRY(load_kernel(&survey));
    TRY(stream_create_internal(context, 0, &survey.stream));
    CUresult result = heap_allocate(&host_heap, (size_t)survey.bit_count * gpu->sm_count, &survey.marks);
    if (!result) {
        result = run_rounds(&survey, bits);
        heap_free(&survey.marks);
    }
    stream_destroy(survey.stream);
    return result;
}
