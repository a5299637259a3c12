/* The current device. It is the device of the driver's current context, so that the two APIs can be mixed. A thread
 * that has no context gets the primary context of its device when it first needs one. */
#include "libcudart/registry.h"

enum { MAX_DEVICES = 256 };

/* The runtime holds one reference to each context here. */
static _Atomic CUcontext primary_contexts[MAX_DEVICES];

/* Counts cudaDeviceReset, so that each thread looks at its context before its next call. */
static atomic_uint device_resets;

/* A host function may ask this of the runtime but not of the driver, so the last answer is kept. */
cudaError_t cudaGetDeviceCount(int *count)
{
    static atomic_int known;
    TRY(driver_start());
    NEED(count);
    CUresult result = DRIVER(cuDeviceGetCount)(count);
    if (result == CUDA_ERROR_NOT_PERMITTED && known) {
        *count = known;
        return cudaSuccess;
    }
    if (!result && known != *count)
        known = *count;
    return record_result(result);
}

static cudaError_t check_device(int device)
{
    int count;
    TRY(cudaGetDeviceCount(&count));
    REFUSE_IF(device < 0 || device >= MIN(count, MAX_DEVICES), cudaErrorInvalidDevice,
              "there is no device %d: %d are visible", device, count);
    return cudaSuccess;
}

static bool primary_is_active(int device)
{
    unsigned flags;
    int active;
    return !DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active) && active;
}

cudaError_t context_of_device(int device, CUcontext *context)
{
    TRY(check_device(device));
    *context = primary_contexts[device];
    if (*context && primary_is_active(device))
        return cudaSuccess;
    TRY(CALL(cuDevicePrimaryCtxRetain, context, device));
    /* A reset leaves the references, and two threads may come here at once. */
    if (atomic_exchange(&primary_contexts[device], *context))
        TRY(CALL(cuDevicePrimaryCtxRelease, device));
    return cudaSuccess;
}

/* The device whose primary context this is, or -1. */
static int device_of_primary(CUcontext context)
{
    for (int device = 0; context && device < MAX_DEVICES; device++)
        if (primary_contexts[device] == context)
            return device;
    return -1;
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    unsigned resets = device_resets;
    TRY(context_of_device(device, &context));
    TRY(CALL(cuCtxSetCurrent, context));
    this_thread.device = this_thread.candidates[0] = device;
    this_thread.candidate_count = 1;
    this_thread.resets_seen = resets;
    registry_load_if_eager();
    return cudaSuccess;
}

bool context_revive(void)
{
    CUcontext context;
    int device = DRIVER(cuCtxGetCurrent)(&context) ? -1 : device_of_primary(context);
    return device >= 0 && !primary_is_active(device) && !cudaSetDevice(device) && primary_is_active(device);
}

static cudaError_t take_free_device(int device_count)
{
    cudaError_t earlier = this_thread.last_error, error = cudaErrorDevicesUnavailable;
    int listed = this_thread.candidate_count;
    for (int i = 0; i < (listed ?: device_count) && error == cudaErrorDevicesUnavailable; i++) {
        this_thread.last_error = earlier;
        error = cudaSetDevice(listed ? this_thread.candidates[i] : i);
    }
    return error;
}

cudaError_t context_restart(CUcontext context)
{
    int device = device_of_primary(context);
    return device < 0 ? cudaSuccess : context_of_device(device, &context);
}

static cudaError_t enter_slowly(CUcontext current)
{
    if (!current) {
        int count;
        TRY(cudaGetDeviceCount(&count));
        REFUSE_IF(!count, cudaErrorDevicesUnavailable, "the driver has no device. `doorbell doctor` says why");
        return take_free_device(count);
    }
    this_thread.resets_seen = device_resets;
    int device = device_of_primary(current);
    return device < 0 ? cudaSuccess : cudaSetDevice(device);
}

cudaError_t context_enter(void)
{
    CUcontext current;
    TRY(driver_start());
    CUresult result = DRIVER(cuCtxGetCurrent)(&current);
    if (UNLIKELY(result))
        return record_result(result);
    return LIKELY(current && this_thread.resets_seen == device_resets) ? cudaSuccess : enter_slowly(current);
}

cudaError_t context_current(CUcontext *context)
{
    return CALL_IN_CONTEXT(cuCtxGetCurrent, context);
}

/* This creates no context. */
cudaError_t cudaGetDevice(int *device)
{
    CUcontext current;
    TRY(CALL(cuCtxGetCurrent, &current));
    NEED(device);
    if (!current) {
        *device = this_thread.device;
        return cudaSuccess;
    }
    /* A primary context that was reset can no longer be asked. */
    if (current == primary_contexts[this_thread.device]) {
        *device = this_thread.device;
        return cudaSuccess;
    }
    int primary = device_of_primary(current);
    if (primary < 0)
        return CALL(cuCtxGetDevice, device);
    *device = primary;
    return cudaSuccess;
}

cudaError_t cudaSetValidDevices(int *devices, int count)
{
    TRY(driver_start());
    REFUSE_IF(count < 0 || (count && !devices), cudaErrorInvalidValue, "cudaSetValidDevices: no list of %d devices",
              count);
    for (int i = 0; i < count; i++)
        TRY(check_device(devices[i]));
    this_thread.device = count ? devices[0] : 0;
    this_thread.candidate_count = MIN(count, MAX_CANDIDATES);
    for (int i = 0; i < this_thread.candidate_count; i++)
        this_thread.candidates[i] = devices[i];
    return cudaSuccess;
}

/* Host memory can always be mapped, so the driver takes no flag for it. */
static cudaError_t set_flags(int device, unsigned flags)
{
    return CALL(cuDevicePrimaryCtxSetFlags, device, flags & ~cudaDeviceMapHost);
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    int device;
    TRY(cudaGetDevice(&device));
    TRY(set_flags(device, flags));
    return context_enter();
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    int device, active;
    CUcontext current;
    TRY(cudaGetDevice(&device));
    NEED(flags);
    TRY(CALL(cuCtxGetCurrent, &current));
    if (current && current != primary_contexts[device])
        TRY(CALL(cuCtxGetFlags, flags));
    else
        TRY(CALL(cuDevicePrimaryCtxGetState, device, flags, &active));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags)
{
    CUcontext context;
    TRY(check_device(device));
    REFUSE_IF(flags & ~cudaInitDeviceFlagsAreValid, cudaErrorInvalidValue, "cudaInitDevice: unknown flags %#x", flags);
    if (flags)
        TRY(set_flags(device, device_flags));
    return context_of_device(device, &context);
}

cudaError_t cudaDeviceReset(void)
{
    int device;
    TRY(cudaGetDevice(&device));
    if (!primary_is_active(device))
        return cudaSuccess;
    /* The program may have retained the context itself. With a reference of ours, the next call brings it back. */
    CUcontext context;
    TRY(context_of_device(device, &context));
    TRY(CALL(cuDevicePrimaryCtxReset, device));
    device_resets++;
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    CUcontext context;
    TRY(context_of_device(peer, &context));
    return CALL_IN_CONTEXT(cuCtxEnablePeerAccess, context, flags);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    CUcontext context;
    TRY(context_of_device(peer, &context));
    return CALL_IN_CONTEXT(cuCtxDisablePeerAccess, context);
}
