#include "libcuda/lifecycle/primary_context.h"

#include "libcuda/lifecycle/context_life.h"

/* Apart from the device's lock, because an ending context calls out to its hooks. They may ask for its state. Each
 * device has its own, since a context that ends may wait for work that another device has yet to be given. */
static struct lock locks[KMD_MAX_GPUS] = {[0 ... KMD_MAX_GPUS - 1] = RECURSIVE_LOCK_OF(RANK_PRIMARY_CONTEXT)};

bool primary_is_active(const struct device *device)
{
    return device->primary && device->primary->status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void end_primary(struct device *device)
{
    if (primary_is_active(device))
        context_end(device->primary);
    device->primary_flags = 0;
}

CUresult primary_retain(struct device *device, CUcontext *handle)
{
    struct context *primary = context_primary(device);
    if (!primary)
        return CUDA_ERROR_OUT_OF_MEMORY;
    lock_take(&locks[device->ordinal]);
    CUresult result =
        primary_is_active(device) ? CUDA_SUCCESS : context_start(primary, device->primary_flags | CU_CTX_MAP_HOST);
    if (result == CUDA_SUCCESS) {
        device->primary_references++;
        *handle = context_handle(primary);
    }
    lock_give(&locks[device->ordinal]);
    return result;
}

CUresult primary_release(struct device *device)
{
    lock_take(&locks[device->ordinal]);
    bool retained = device->primary_references;
    if (retained && !--device->primary_references)
        end_primary(device);
    lock_give(&locks[device->ordinal]);
    return retained ? CUDA_SUCCESS : fail(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
}

void primary_reset(struct device *device)
{
    lock_take(&locks[device->ordinal]);
    if (primary_is_active(device))
        OBSERVE(context_ends, device->primary, true);
    end_primary(device);
    lock_give(&locks[device->ordinal]);
}

void primary_set_flags(struct device *device, unsigned flags)
{
    lock_take(&locks[device->ordinal]);
    device->primary_flags = flags & ~CU_CTX_MAP_HOST;
    if (primary_is_active(device))
        device->primary->flags = flags | CU_CTX_MAP_HOST;
    lock_give(&locks[device->ordinal]);
}
