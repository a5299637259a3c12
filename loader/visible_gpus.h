/* Which GPUs a process sees, and in which order: CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER. It touches no GPU, so
 * `doorbell doctor` shares it. */
#pragma once

#include "kmd-interface/kmd.h"

#define UUID_PREFIX "GPU-"
#define MIG_PREFIX "MIG-"

enum visibility { VISIBLE_SOME, VISIBLE_NONE, VISIBLE_ONLY_SKIPPED, VISIBLE_TWICE, VISIBLE_UNKNOWN_ORDER };

struct gpu_list {
    struct kmd_gpu *gpus[KMD_MAX_GPUS];
    unsigned count;
};

bool gpu_list_has(const struct gpu_list *list, const struct kmd_gpu *gpu);

struct gpu_choice {
    struct gpu_list numbered; /* by the index that CUDA_VISIBLE_DEVICES knows them by */
    struct gpu_list visible;  /* by ordinal */
};

/* Chooses among GPUs that kmd_gpu_open has tried. One that we cannot use keeps its index, so that an index names the
 * same card as for NVIDIA's libcuda and for the scheduler that handed it out. Only a withheld one has none, since
 * neither of those counts it. */
enum visibility choose_visible(struct kmd_driver *driver, struct gpu_choice *choice);
