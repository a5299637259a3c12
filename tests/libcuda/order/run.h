/* What the parts of the runner share. A process runs one program at a time, and ends at its first failure. */
#pragma once

#include "tests/libcuda/order/program.h"

#include <cuda.h>

#include <stdatomic.h>

/* The process's exit status */
enum failure { PASSED, WRONG_VALUE = 10, CALL_FAILED, CALL_BLOCKED, CALL_HUNG, GPU_FAULT };

/* What one probe of a step has seen. The kernels know this layout. */
struct sightings {
    uint32_t runs, values[MAX_RUNS];
};

/* In pinned memory that every context reaches */
struct board {
    struct sightings log[MAX_STEPS][MAX_PROBES];
    _Atomic uint32_t gates[MAX_STEPS], flags[MAX_FLAGS];
};

struct runner {
    unsigned context_count;
    CUcontext contexts[MAX_CONTEXTS];
    CUfunction touch[MAX_CONTEXTS], decide[MAX_CONTEXTS];
    bool has_early_starts; /* from compute capability 9.0 on */
    struct board *board;

    const struct program *program;
    uint32_t salt;                      /* in the upper half of each word, so that no older program's value passes */
    CUdeviceptr addresses[MAX_BUFFERS]; /* of host memory, the host's */
    CUstream streams[MAX_STREAMS];
    CUevent events[MAX_EVENTS];
    CUgraphExec executables[MAX_GRAPHS];
};

extern struct runner runner;

/* As in support/driver.h, but a failure names the step of the program. */
#define REQUIRE(call) require_success((call), #call)

static inline CUdeviceptr address_of(const volatile void *pinned)
{
    return (uintptr_t)pinned;
}

static inline uint32_t *host_words(int buffer)
{
    return (uint32_t *)(uintptr_t)runner.addresses[buffer];
}

static inline bool starts_early(const struct step *step)
{
    return step->early && runner.has_early_starts;
}

static inline size_t bytes_of(int buffer)
{
    return runner.program->buffers[buffer].words * sizeof(uint32_t);
}

/* ---- run.c ---- */

/* Makes contexts on up to so many devices, and gives the number of devices that it uses. */
unsigned runner_start(unsigned devices, unsigned patience_ms);
void run_program(const struct program *program);

/* Makes a step's call, or captures a node. */
void issue(const struct step *step, CUstream stream);

/* ---- work.c: the calls that read and write buffers ---- */

void load_kernels(int context);

/* It points into itself. */
struct launch {
    CUDA_KERNEL_NODE_PARAMS_v3 node;
    uint64_t arguments[5];
    void *pointers[5];
};

void describe_touch(struct launch *launch, const struct step *step);
void describe_decision(struct launch *launch, const struct step *step, CUgraphConditionalHandle handle);
CUDA_MEMSET_NODE_PARAMS_v2 describe_fill(const struct step *step);
CUDA_MEMCPY3D describe_copy(const struct step *step);

/* Gives the argument for touch_on_host, with the address that the buffer has now. */
void *bind_host_touch(const struct step *step);
void touch_on_host(void *argument);

void issue_kernel(const struct step *step, CUstream stream);
void issue_fill(const struct step *step, CUstream stream);
void issue_copy(const struct step *step, CUstream stream);
void issue_batch(const struct step *step, CUstream stream);

/* ---- graphs.c ---- */

CUgraphExec instantiate(int graph);

/* ---- watchdog.c ---- */

/* Once a call has taken `patience_ms`, the watchdog opens the gates and fails. */
void watchdog_start(unsigned patience_ms);

/* Names the step that the host is in, or NONE outside the steps, and starts its time. */
void watchdog_enter(int id);

/* Lets the watchdog open a gate after this long. With 0 it stays closed until open_gates. */
void close_gate(int id, unsigned delay_us);
void open_gates(void);

/* Opens every gate first, so that nothing is left waiting on the GPU. */
_Noreturn void fail(enum failure failure);
void require_success(CUresult result, const char *call);
