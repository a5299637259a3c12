#include "libcuda/green/resource.h"

#include "loader/variables.h"

#include <string.h>

enum { RESOURCE_MAGIC = 0x53525344 }; /* "DSRS" */

/* What lies in a resource's padding. The program copies resources freely, so it holds no pointer. */
struct __attribute__((packed)) hidden {
    uint32_t magic, ordinal, alignment, is_part;
    tpc_set tpcs;
};

_Static_assert(sizeof(struct hidden) <= sizeof((CUdevResource *)0)->_internal_padding, "it fits");
_Static_assert(sizeof(tpc_set) * UINT8_WIDTH == KMD_MAX_TPCS, "a set has a bit for each TPC");

struct sm_resource resource_of_device(struct device *device)
{
    const struct target_limits *limits = &device->gpu->target->limits;
    unsigned tpcs = MIN(device->gpu->tpc_count, KMD_MAX_TPCS);
    return (struct sm_resource){device, ~(tpc_set)0 >> (KMD_MAX_TPCS - tpcs),
                                MAX(limits->portable_cluster_blocks, limits->sms_per_tpc)};
}

unsigned least_partition_of(const struct sm_resource *resource)
{
    return MAX(resource->alignment, resource->device->gpu->target->limits.least_partition_sms);
}

CUdevResource resource_write(const struct sm_resource *resource)
{
    CUdevResource written = {CU_DEV_RESOURCE_TYPE_SM, .sm = {sm_count_of(resource), .flags = resource->flags,
                                                             .localityDomainId = resource->locality_domain}};
    if (!resource->is_part || driver_offers(CUDA_13_1)) {
        written.sm.minSmPartitionSize = least_partition_of(resource);
        written.sm.smCoscheduledAlignment = resource->alignment;
    }
    const struct hidden hidden = {RESOURCE_MAGIC, resource->device->ordinal, resource->alignment, resource->is_part,
                                  resource->tpcs};
    memcpy(written._internal_padding, &hidden, sizeof hidden);
    return written;
}

CUresult resource_read(const CUdevResource *given, struct sm_resource *resource)
{
    struct hidden hidden;
    if (given->type != CU_DEV_RESOURCE_TYPE_SM)
        return fail(CUDA_ERROR_INVALID_RESOURCE_TYPE, "a resource of SMs is needed, not one of type %d", given->type);
    memcpy(&hidden, given->_internal_padding, sizeof hidden);
    if (hidden.magic == RESOURCE_MAGIC && hidden.ordinal < (unsigned)device_count) {
        *resource = (struct sm_resource){&devices[hidden.ordinal],   hidden.tpcs,   hidden.alignment, given->sm.flags,
                                         given->sm.localityDomainId, hidden.is_part};
        if (hidden.tpcs && !(hidden.tpcs & ~resource_of_device(resource->device).tpcs) && hidden.alignment &&
            hidden.alignment <= MAX_COSCHEDULED_SMS && hidden.alignment % sms_per_tpc(resource->device) == 0)
            return CUDA_SUCCESS;
    }
    return fail(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION,
                "the driver did not make this resource; take one from cuDeviceGetDevResource or from a split");
}
