/* How many blocks of a kernel an SM holds at once, and how many clusters the GPU. */
#pragma once

#include "libcuda/module/module.h"

unsigned resident_blocks(const struct module_function *function, unsigned threads, size_t dynamic_bytes);
unsigned clusters_on_gpu(const struct kmd_gpu *gpu, unsigned blocks_per_sm, uint64_t size);
unsigned resident_clusters(const struct module_function *function, const CUlaunchConfig *config, uint64_t size);
