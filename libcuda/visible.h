/* Which GPUs a process sees, and in which order: CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER. It touches no GPU, so
 * `doorbell doctor` shares it. */
#pragma once

#include "kmd-interface/kmd.h"

#define UUID_PREFIX "GPU-"

enum visibility { VISIBLE_SOME, VISIBLE_NONE, VISIBLE_TWICE, VISIBLE_UNKNOWN_ORDER };

struct gpu_list {
    struct kmd_gpu *gpus[KMD_MAX_GPUS];
    unsigned count;
};

bool gpu_list_has(const struct gpu_list *list, const struct kmd_gpu *gpu);

/* `usable` points into one array, in PCI order. */
enum visibility choose_visible(struct gpu_list usable, struct gpu_list *visible);
