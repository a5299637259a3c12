/* Contexts, streams and memory for tests of the driver API. They work on a real GPU as on the software one. */
#pragma once

#include "tests/support/check.h"
#include "tests/support/log.h"
#include "util/macros.h"

#include <cuda.h>
#include <stdint.h>
#include <stdlib.h>

/* For a call without which the test cannot go on. A captured log is shown, since it tells the cause. */
#define REQUIRE(call) \
    (CHECK_EQUAL(call, CUDA_SUCCESS) ? (void)0 : (fputs(new_log_text(), stderr), exit(check_summary())))

static inline CUcontext new_context(CUdevice device)
{
    CUcontext context = NULL;
    REQUIRE(cuInit(0));
    REQUIRE(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

/* It makes the primary context of the first device current. */
static inline CUcontext use_primary_context(void)
{
    CUcontext context;
    REQUIRE(cuInit(0));
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(cuCtxSetCurrent(context));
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

static inline uint32_t *pinned_words(size_t count)
{
    return new_pinned_memory(count * sizeof(uint32_t));
}

static inline uint32_t word_at(CUdeviceptr address)
{
    uint32_t word;
    REQUIRE(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

static inline size_t free_bytes(void)
{
    size_t bytes;
    REQUIRE(cuMemGetInfo(&bytes, NULL));
    return bytes;
}
