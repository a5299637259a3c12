#include "libcuda/lifecycle/compute_mode.h"

static const CUcomputemode public_modes[] = {
    [KMD_MODE_DEFAULT] = CU_COMPUTEMODE_DEFAULT,
    [KMD_MODE_EXCLUSIVE] = CU_COMPUTEMODE_EXCLUSIVE_PROCESS,
    [KMD_MODE_PROHIBITED] = CU_COMPUTEMODE_PROHIBITED,
};

/* The module is asked each time, since the mode may change while a process lives. */
CUresult compute_mode_of(struct device *device, int *mode)
{
    enum kmd_compute_mode found;
    TRY(result_of_kmd(kmd_gpu_compute_mode(device->gpu, &found)));
    *mode = (int)public_modes[found];
    return CUDA_SUCCESS;
}

CUresult compute_mode_admit(struct context *context)
{
    struct device *device = context->device;
    int mode;
    if (context == device->courier) /* it works for the program's contexts, and must not keep them out */
        return CUDA_SUCCESS;
    TRY(compute_mode_of(device, &mode));
    if (mode == CU_COMPUTEMODE_DEFAULT)
        return CUDA_SUCCESS;
    if (mode == CU_COMPUTEMODE_PROHIBITED)
        return fail(CUDA_ERROR_DEVICE_UNAVAILABLE,
                    "the compute mode of device %d is prohibited, so it takes no context; use another GPU, or ask its "
                    "administrator for `nvidia-smi -c DEFAULT`",
                    device->ordinal);
    enum kmd_status status = kmd_gpu_reserve(device->gpu);
    if (status == KMD_BUSY)
        return fail(CUDA_ERROR_DEVICE_UNAVAILABLE,
                    "the compute mode of device %d is exclusive-process, and %s process has its one context; wait for "
                    "that to end, or use another GPU",
                    device->ordinal, device->reserver ? "this" : "another");
    TRY(result_of_kmd(status));
    device->reserver = context;
    return CUDA_SUCCESS;
}

void compute_mode_leave(struct context *context)
{
    struct device *device = context->device;
    if (device->reserver != context)
        return;
    device->reserver = NULL;
    kmd_gpu_unreserve(device->gpu);
}
