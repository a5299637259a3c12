/* The context that a device's users share. It starts at the first retain and ends at the last release, or at a reset.
 */
#include "libcuda/api/arguments.h"

/* Apart from the device's lock, because an ending context calls out to its hooks. They may ask for its state. Each
 * device has its own, since a context that ends may wait for work that another device has yet to be given. */
static pthread_mutex_t locks[KMD_MAX_GPUS] = {[0 ... KMD_MAX_GPUS - 1] = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static bool is_active(const struct device *device)
{
    return device->primary && device->primary->status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void end_primary(struct device *device)
{
    if (is_active(device))
        context_end(device->primary);
    device->primary_flags = 0;
}

CUresult api_cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    struct context *primary = context_primary(device);
    if (!primary)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&locks[ordinal]);
    CUresult result =
        is_active(device) ? CUDA_SUCCESS : context_start(primary, device->primary_flags | CU_CTX_MAP_HOST);
    if (result == CUDA_SUCCESS) {
        device->primary_references++;
        *handle = context_handle(primary);
    }
    pthread_mutex_unlock(&locks[ordinal]);
    return result;
}

CUresult api_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    pthread_mutex_lock(&locks[ordinal]);
    bool retained = device->primary_references;
    if (retained && !--device->primary_references)
        end_primary(device);
    pthread_mutex_unlock(&locks[ordinal]);
    return retained ? CUDA_SUCCESS : fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
}

CUresult api_cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    pthread_mutex_lock(&locks[ordinal]);
    end_primary(device);
    pthread_mutex_unlock(&locks[ordinal]);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(check_context_flags(flags));
    pthread_mutex_lock(&locks[ordinal]);
    device->primary_flags = flags & ~CU_CTX_MAP_HOST;
    if (is_active(device))
        device->primary->flags = flags | CU_CTX_MAP_HOST;
    pthread_mutex_unlock(&locks[ordinal]);
    return CUDA_SUCCESS;
}

/* It takes no lock: frameworks ask before every operation. */
CUresult api_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    TRY(ANSWER(flags, device->primary_flags));
    return ANSWER(active, is_active(device));
}
