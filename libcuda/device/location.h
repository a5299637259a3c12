/* Where memory lies and who may reach it, as pools and virtual memory describe them. */
#pragma once

#include "libcuda/device/device.h"

/* A GPU is one locality domain, so no memory is bound to a part of it. */
enum { NO_LOCALITY_DOMAIN = -1 };

/* Gives NULL for a location on the host. */
MUST_CHECK CUresult device_at_location(const CUmemLocation *location, struct device **device);

/* Checks a location, and rewrites it so that two names of one place are equal. */
MUST_CHECK CUresult settle_location(CUmemLocation *location);

MUST_CHECK CUresult check_handle_types(CUmemAllocationHandleType types);

/* A device's bit, or the host's for NULL. */
static inline uint64_t reach_bit(const struct device *device)
{
    return device ? device_bit(device) : REACH_HOST;
}

/* Changes `reach` as the descriptions say, and links the peers that they name. A NULL owner is the host. */
MUST_CHECK CUresult read_access(struct device *owner, const CUmemAccessDesc *descriptions, size_t count,
                                struct reach *reach);
