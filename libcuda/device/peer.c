#include "libcuda/device/peer.h"

/* By the lower and the higher ordinal. They are set under activation_lock. */
static struct pair {
    _Atomic bool is_known;
    struct kmd_peer_facts facts;
} pairs[KMD_MAX_GPUS][KMD_MAX_GPUS];

/* A device that is not active has a space only for the trial, so that it is spared the pinning of host memory. */
static enum kmd_status lend_space(struct device *device)
{
    return device->active ? KMD_OK : kmd_space_create(device->gpu, &device->space);
}

static void take_space_back(struct device *device)
{
    if (!device->active)
        kmd_space_destroy(&device->space);
}

static enum kmd_status link_devices(struct device *one, struct device *other)
{
    enum kmd_status status = lend_space(one);
    if (status != KMD_OK)
        return status;
    if ((status = lend_space(other)) == KMD_OK) {
        status = kmd_peers_link(&one->space, &other->space);
        take_space_back(other);
    }
    take_space_back(one);
    return status;
}

/* Only a lack of memory may pass, so any other failure is the answer. */
static CUresult get_to_know(struct pair *pair, struct device *one, struct device *other)
{
    enum kmd_status status = kmd_peers_describe(one->gpu, other->gpu, &pair->facts);
    if (status == KMD_OK && pair->facts.has_access)
        status = link_devices(one, other);
    if (status == KMD_OUT_OF_MEMORY)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "there is no memory to try peer access between devices %d and %d",
                    one->ordinal, other->ordinal);
    if (status != KMD_OK)
        pair->facts = (struct kmd_peer_facts){0};
    pair->is_known = true;
    return CUDA_SUCCESS;
}

CUresult peers_describe(struct device *one, struct device *other, struct kmd_peer_facts *facts)
{
    struct pair *pair = &pairs[MIN(one->ordinal, other->ordinal)][MAX(one->ordinal, other->ordinal)];
    if (one != other && !pair->is_known) {
        lock_take(&activation_lock);
        CUresult result = pair->is_known ? CUDA_SUCCESS : get_to_know(pair, one, other);
        lock_give(&activation_lock);
        TRY(result);
    }
    *facts = pair->facts;
    return CUDA_SUCCESS;
}

CUresult peers_require(struct device *one, struct device *other, CUresult refusal)
{
    struct kmd_peer_facts facts;
    TRY(peers_describe(one, other, &facts));
    return facts.has_access ? CUDA_SUCCESS
                            : fail(refusal, "device %d cannot reach the memory of device %d; copy it over",
                                   one->ordinal, other->ordinal);
}
