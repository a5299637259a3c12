/* How much shared memory, and how large a cluster, a launch may have. A function's attributes say so, unless the
 * launch's own overrule them. */
#pragma once

#include "libcuda/module/function.h"

/* All zero leaves it to the function. */
struct launch_modes {
    CUsharedMemoryMode shared_memory;
    CUlaunchAttributePortableClusterMode cluster;
};

static inline struct launch_modes modes_of_launch(const CUlaunchConfig *config)
{
    struct launch_modes modes = {0};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE)
            modes.shared_memory = config->attrs[i].value.sharedMemoryMode;
        else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE)
            modes.cluster = config->attrs[i].value.portableClusterSizeMode;
    return modes;
}

/* No GPU here has an oversized configuration, so allowing one allows the largest ordinary one. */
static inline uint32_t dynamic_shared_limit(const struct function *function, struct launch_modes modes)
{
    CUsharedMemoryMode mode = modes.shared_memory ?: function->shared_memory_mode;
    if (LIKELY(mode == CU_SHARED_MEMORY_MODE_DEFAULT))
        return function->max_dynamic_shared_bytes;
    const struct target_limits *limits = &function->context->device->gpu->target->limits;
    uint32_t whole =
        mode == CU_SHARED_MEMORY_MODE_REQUIRE_PORTABLE ? limits->default_shared_bytes : limits->max_shared_bytes;
    return whole - MIN(whole, function->kernel.static_shared_bytes);
}

static inline unsigned cluster_limit(const struct function *function, struct launch_modes modes)
{
    const struct target_limits *limits = &function->context->device->gpu->target->limits;
    bool may_exceed = modes.cluster ? modes.cluster == CU_LAUNCH_PORTABLE_CLUSTER_MODE_ALLOW_NON_PORTABLE
                                    : function->non_portable_clusters;
    unsigned blocks = may_exceed ? limits->max_cluster_blocks : limits->portable_cluster_blocks;
    return MIN(blocks, function->max_cluster_blocks ?: blocks);
}
