/* What the tests of this folder share. They check themselves, and run on a real GPU as on the software one. */
#pragma once

#include "tests/support/check.h"
#include "util/macros.h"

#include <cuda.h>

#include <stdlib.h>

/* The later steps of a test make no sense after a failed call. */
#define REQUIRE(call) (CHECK_EQUAL(call, CUDA_SUCCESS) ? (void)0 : exit(check_summary()))

static inline CUcontext open_context(CUdevice device)
{
    CUcontext context = NULL;
    REQUIRE(cuInit(0));
    REQUIRE(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

static inline CUstream new_stream(void)
{
    CUstream stream = NULL;
    REQUIRE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static inline CUdeviceptr new_device_memory(size_t bytes)
{
    CUdeviceptr memory = 0;
    REQUIRE(cuMemAlloc(&memory, bytes));
    return memory;
}

static inline void *new_pinned_memory(size_t bytes)
{
    void *memory = NULL;
    REQUIRE(cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE));
    explicit_bzero(memory, bytes);
    return memory;
}

/* The same sequence on every run */
static inline uint32_t random_below(uint32_t limit)
{
    static unsigned seed;
    return rand_r(&seed) % limit;
}

static inline void fill_randomly(void *memory, size_t bytes)
{
    uint32_t state = random_below(RAND_MAX);
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)memory)[i] = (state = state * 1664525 + 1013904223) >> 24;
}
