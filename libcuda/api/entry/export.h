/* The parts from which generate.py builds each exported function. A call that succeeds pays three tests of a variable
 * and one of its result. */
#pragma once

#include "journal/calls.h"
#include "libcuda/api/entry/entry.h"
#include "libcuda/base/status.h"
#include "libcuda/stream/default_stream.h"
#include "libcuda/stream/wait.h"
#include "util/log.h"

/* Defines the exported symbol, which C knows as start_SYMBOL, as a jump to export_SYMBOL. UCX hooks a function by
 * moving its first 13 bytes elsewhere, and can move only a few kinds of instruction. The three before the jump are of
 * such a kind, and change nothing that a call must keep. */
#define ENTRY_POINT(symbol)                              \
    __asm__(".pushsection .text\n"                       \
            ".globl " #symbol "\n"                       \
            ".type " #symbol ", @function\n"             \
            ".p2align 5\n" #symbol ":\n"                 \
            ".cfi_startproc\n"                           \
            "mov $0, %eax; mov $0, %eax; mov $0, %eax\n" \
            "jmp export_" #symbol "\n"                   \
            ".cfi_endproc\n"                             \
            ".size " #symbol ", . - " #symbol "\n"       \
            ".popsection");                              \
    EXPORT void start_##symbol(void) __asm__(#symbol)

#define AFTER_INIT(call)                    \
    ({                                      \
        CUresult status = driver_status;    \
        UNLIKELY(status) ? status : (call); \
    })

#define OUTSIDE_CALLBACKS(call) (UNLIKELY(calling_stream) ? refuse_in_callback() : (call))
__attribute__((cold)) CUresult refuse_in_callback(void);

#define WITH_PER_THREAD_STREAM(call)       \
    ({                                     \
        per_thread_default_stream = true;  \
        CUresult outcome = (call);         \
        per_thread_default_stream = false; \
        outcome;                           \
    })

/* These two log the call and give back its result. */
__attribute__((cold)) CUresult entry_failed(const char *symbol, CUresult result);
__attribute__((cold)) CUresult entry_unsupported(const char *symbol);

static inline CUresult entry_leave(const char *symbol, CUresult result)
{
    return result == CUDA_SUCCESS ? result : entry_failed(symbol, result);
}

/* Before CUDA 12.2 a device ordinal, or CU_DEVICE_CPU, stood for a location. */
static inline CUmemLocation location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU ? (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST, 0}
                                   : (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device};
}

/* One version of a function. The table is sorted by name, then by version. */
struct entry_point {
    const char *name;
    int since;
    void *legacy, *per_thread;
};

extern const struct entry_point entry_points[];
extern const size_t entry_point_count;
