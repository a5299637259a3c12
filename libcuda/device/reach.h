/* Who may read and write some memory. */
#pragma once

#include "libcuda/base/status.h"
#include "util/list.h"

/* A device's bit is that of its ordinal. */
#define REACH_HOST (UINT64_C(1) << KMD_MAX_GPUS)
#define REACH_DEVICES (REACH_HOST - 1)

/* Each writer is a reader too. */
struct reach {
    uint64_t readers, writers;
};

static inline CUmemAccess_flags reach_access(struct reach reach, uint64_t who)
{
    return reach.writers & who   ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
           : reach.readers & who ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                 : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

static inline struct reach reach_with(struct reach reach, uint64_t who, CUmemAccess_flags access)
{
    return (struct reach){(reach.readers & ~who) | (access ? who : 0),
                          (reach.writers & ~who) | (access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? who : 0)};
}

static inline struct reach reach_union(struct reach one, struct reach other)
{
    return (struct reach){one.readers | other.readers, one.writers | other.writers};
}

/* Those whose access differs */
static inline uint64_t reach_difference(struct reach one, struct reach other)
{
    return (one.readers ^ other.readers) | (one.writers ^ other.writers);
}

/* The peers that reach a whole set of bindings, the later ones too. It is binding.c's to read and change. */
struct audience {
    struct reach reach;
    struct list bindings;
};

static inline void audience_init(struct audience *audience)
{
    *audience = (struct audience){.bindings = LIST_EMPTY_VALUE(audience->bindings)};
}
