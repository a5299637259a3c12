/* A device's primary context. */
#include "libcuda/lifecycle/primary_context.h"
#include "libcuda/api/arguments.h"
#include "libcuda/api/selftest/selftest.h"
#include "libcuda/transfer/warm_up.h"

CUresult api_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(selftest_admit(device));
    TRY(primary_retain(device, handle));
    warm_up_context(device->primary);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return primary_release(device);
}

CUresult api_cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    primary_reset(device);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(check_context_flags(flags));
    primary_set_flags(device, flags);
    return CUDA_SUCCESS;
}

/* It takes no lock: frameworks ask before every operation. */
CUresult api_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(ANSWER(flags, device->primary_flags));
    return ANSWER(active, primary_is_active(device));
}
