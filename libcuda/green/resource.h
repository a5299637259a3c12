/* Sets of a GPU's SMs, as CUdevResource carries them. SMs come in pairs, the TPCs, and a set has whole ones. */
#pragma once

#include "libcuda/device/device.h"

enum { MAX_COSCHEDULED_SMS = 32 };

typedef unsigned __int128 tpc_set; /* a bit for each, in the order of %smid */

struct sm_resource {
    struct device *device;
    tpc_set tpcs;
    unsigned alignment; /* so many of its SMs are sure to lie in one GPC */
    unsigned flags, locality_domain;
    bool is_part; /* a split made it, and it is not what a device or a context has */
};

static inline tpc_set tpc_bit(unsigned tpc)
{
    return (tpc_set)1 << tpc;
}

static inline unsigned tpc_count(tpc_set tpcs)
{
    return __builtin_popcountll((uint64_t)tpcs) + __builtin_popcountll((uint64_t)(tpcs >> UINT64_WIDTH));
}

static inline unsigned sms_per_tpc(const struct device *device)
{
    return device->gpu->target->limits.sms_per_tpc;
}

static inline unsigned sm_count_of(const struct sm_resource *resource)
{
    return tpc_count(resource->tpcs) * sms_per_tpc(resource->device);
}

struct sm_resource resource_of_device(struct device *device);

/* The fewest SMs that a part of it may have. */
unsigned least_partition_of(const struct sm_resource *resource);

CUdevResource resource_write(const struct sm_resource *resource);

/* Fails for what resource_write did not make. */
MUST_CHECK CUresult resource_read(const CUdevResource *given, struct sm_resource *resource);
