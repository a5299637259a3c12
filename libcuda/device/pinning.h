/* Host pages that every active device can reach, at their own address. */
#pragma once

#include "libcuda/device/device.h"

struct pinning;

/* Whole pages. Pinning the very same pages again shares the pinning. */
MUST_CHECK CUresult pinning_create(uint64_t address, uint64_t bytes, bool read_only, struct pinning **pinning);

/* NULL is none. */
void pinning_release(struct pinning *pinning);

/* Takes the pages that were pinned at that address out of one device's page tables. False if they stay. */
MUST_CHECK bool pinning_unmap(uint64_t address, struct device *device);

/* Maps all pinned pages for a device that has just got its address space, and makes it active. */
MUST_CHECK CUresult pinnings_add_device(struct device *device);
