/* What the files of libcudart share. The runtime keeps the program's registered code (registry.h), each thread's
 * device and last error, and the primary contexts that it has retained. Everything else is a driver call.
 *
 * A function that returns cudaError_t has already made a failure the thread's last error.
 *
 * No lock of the runtime is held across a driver call. Constructors register code while they hold the loader's lock,
 * and the first use of a driver function needs that lock too. */
#pragma once

#include "renames.h"

/* The version script chooses among these. */
#pragma GCC visibility push(default)
#include "cuda_runtime.h"
#include "libcudart/compiler.h"
#pragma GCC visibility pop

#include "libcudart/driver.h"
#include "libcudart/release_12.h"
#include "util/log.h"
#include "util/numbers.h"

enum { RUNTIME_MAJOR = CUDART_VERSION / CUDA_MAJOR_UNIT };

enum { MAX_CANDIDATES = 32 };

struct thread_state {
    cudaError_t last_error;
    int device;             /* whose primary context the thread gets when it has none */
    unsigned resets_seen;   /* compared with device_resets */
    bool per_thread_stream; /* inside a `_ptsz` or `_ptds` variant */
    /* The devices that it tries in turn, since a compute mode may refuse one. None means all. */
    unsigned char candidate_count, candidates[MAX_CANDIDATES];
};

extern _Thread_local struct thread_state this_thread;

/* Makes a failure the thread's last error, and returns it. */
cudaError_t record_error(cudaError_t error);

/* The same for a failure of the driver, under the runtime's code. */
cudaError_t record_result(CUresult result);

#define TRY(call)                    \
    do {                             \
        cudaError_t error_ = (call); \
        if (UNLIKELY(error_))        \
            return error_;           \
    } while (0)

/* Returns `error` from the function and logs the reason, which is a format and its arguments. */
#define REFUSE_IF(condition, error, ...) \
    do {                                 \
        if (UNLIKELY(condition)) {       \
            log_error(__VA_ARGS__);      \
            return record_error(error);  \
        }                                \
    } while (0)

#define NEED(pointer) REFUSE_IF(!(pointer), cudaErrorInvalidValue, "%s: `%s` is null", __func__, #pointer)

/* Calls a driver function that needs no context. */
#define CALL(function, ...)                                                 \
    ({                                                                      \
        cudaError_t outcome_ = driver_start();                              \
        outcome_ ? outcome_ : record_result(DRIVER(function)(__VA_ARGS__)); \
    })

/* Calls a driver function in the thread's context. If another user of the driver has reset the primary context,
 * the call fails, the context is brought back and the call is made again. */
#define CALL_IN_CONTEXT(function, ...)                                                        \
    ({                                                                                        \
        cudaError_t outcome_ = context_enter();                                               \
        if (LIKELY(!outcome_)) {                                                              \
            CUresult result_;                                                                 \
            do                                                                                \
                result_ = DRIVER(function)(__VA_ARGS__);                                      \
            while (UNLIKELY(result_ == CUDA_ERROR_CONTEXT_IS_DESTROYED) && context_revive()); \
            outcome_ = LIKELY(!result_) ? cudaSuccess : record_result(result_);               \
        }                                                                                     \
        outcome_;                                                                             \
    })

/* Sees that the thread has a current context: the program's own, else the primary one of the thread's device. */
cudaError_t context_enter(void);

/* If the current context is a primary one that was reset, retains it anew and returns true. */
bool context_revive(void);

/* The same for any context, which is not made current. */
cudaError_t context_restart(CUcontext context);

/* The current context, after context_enter. */
cudaError_t context_current(CUcontext *context);

/* A device's primary context, which the runtime retains once. */
cudaError_t context_of_device(int device, CUcontext *context);

static inline CUdeviceptr device_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline void *device_pointer_of(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}
