/* The copy engine's channel that moves managed memory. It belongs to no context and takes no lock of the driver's, so
 * it works whatever a thread holds that has been stopped at a touch. The caller holds the lock of moves. */
#pragma once

#include "libcuda/device/device.h"

enum { FERRY_DECK_BYTES = 32 << 10 };

/* Does nothing if it is open. */
MUST_CHECK bool ferry_open(struct device *device);
void ferry_close(void);

/* Copies between two addresses of the GPU, and waits. */
MUST_CHECK bool ferry_copy(struct device *device, uint64_t to, uint64_t from, uint32_t bytes);

/* Copies into a pinned buffer, which holds the bytes until the next call. NULL if that fails. */
const char *ferry_read(struct device *device, uint64_t from);
