/* How many blocks of a kernel an SM holds at once, and how many clusters the GPU. */
#pragma once

#include "libcuda/module/module.h"

unsigned resident_blocks(const struct module_function *function, unsigned threads, size_t dynamic_bytes);
unsigned resident_clusters(const struct module_function *function, const struct kmd_partition *partition,
                           const CUlaunchConfig *config, uint64_t size);
