/* The state of the library as a whole, and how its calls fail. */
#pragma once

#include "kmd-interface/kmd.h"

#include <cuda.h>

/* CUDA_SUCCESS once cuInit has succeeded. Until then, and in a forked child, it is what every call returns. */
extern _Atomic CUresult driver_status;

/* CUDA_LAUNCH_BLOCKING, and the CPUs that the process may use, as cuInit found them. */
extern bool launches_block;
extern unsigned cpu_count;

/* Logs the cause and the remedy, and returns `result`. */
PRINTF_LIKE(2, 3) CUresult fail(CUresult result, const char *format, ...);

CUresult result_of_kmd(enum kmd_status status);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                            \
    do {                                     \
        CUresult tried = (call);             \
        if (UNLIKELY(tried != CUDA_SUCCESS)) \
            return tried;                    \
    } while (0)
