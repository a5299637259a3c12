/* Finding libcuda.so.1 and its functions. The library is opened by the first call that needs it, and each function
 * is looked up at its first use, so a program pays only for what it calls. */
#pragma once

#include "cuda_runtime_types.h"
#include "journal/table.h"
#include "util/macros.h"

#include <cuda.h>
#include <stdatomic.h>

/* A pointer to a driver function, once driver_start has succeeded. Inside a per-thread variant of the runtime it is
 * the driver's per-thread variant. The name is expanded first, so cuda.h chooses among versions such as `_v2`. */
#define DRIVER(function) DRIVER_SYMBOL(function)
#define DRIVER_SYMBOL(symbol)                                             \
    ({                                                                    \
        static void *_Atomic variants_[2];                                \
        void *_Atomic *slot_ = &variants_[this_thread.per_thread_stream]; \
        void *found_ = *slot_;                                            \
        if (UNLIKELY(!found_))                                            \
            *slot_ = found_ = driver_find_function(#symbol);              \
        (__typeof__(&(symbol)))found_;                                    \
    })

#if CUDART_VERSION < 13000
/* Drivers before 12.8 have only the first version, which takes the same arguments. */
#undef cuEventElapsedTime
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;
#endif

/* Never null: a function that the driver lacks is one that returns CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER. */
void *driver_find_function(const char *symbol);

/* Once driver_start has succeeded. An older driver is not asked for attributes that it would refuse. */
bool driver_has_version(int version);

/* CUDART_VERSION, but when the driver is told to pose as an earlier release 13, the runtime poses as the same. */
int runtime_version(void);

/* Doorbell's driver tells profilers of the runtime's calls too. A call that finds the second set goes through the
 * first. */
extern const struct journal_table *_Atomic driver_journal;
extern const _Atomic unsigned *_Atomic runtime_is_watched;

extern atomic_bool driver_started;

/* Why the driver could not be started. It holds for the rest of the process. */
extern _Atomic cudaError_t driver_start_error;

cudaError_t driver_start_slowly(void);

/* Opens the driver, checks its version and initialises it, once. */
static inline cudaError_t driver_start(void)
{
    return LIKELY(driver_started) ? cudaSuccess : driver_start_slowly();
}
