/* Whether the library has started, and how its calls answer and fail. */
#pragma once

#include "kmd-interface/kmd.h"
#include "libcuda/base/observer.h"

#include <cuda.h>

/* CUDA_SUCCESS once cuInit has succeeded. Until then, and in a forked child, it is what every call returns. */
extern _Atomic CUresult driver_status;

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

/* Stores an answer where the caller wants it. */
#define ANSWER(pointer, ...) ((pointer) ? (*(pointer) = (__VA_ARGS__), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
