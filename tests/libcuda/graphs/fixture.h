/* What the graph tests share: a context with a small kernel, and a gate that holds a stream. */
#pragma once

#include "tests/support/check.h"

#include <cuda.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { INPUTS = 3, PATIENCE_SECONDS = 10 };

#define OK(call) (CHECK_EQUAL(call, CUDA_SUCCESS) ? (void)0 : exit(check_summary()))

/* mix: *out = 3 * *a + 5 * *b + 7 * *c + seed */
static const char mix_ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".visible .entry mix(.param .u64 out, .param .u64 a, .param .u64 b, .param .u64 c, .param .u32 seed) {\n"
    "  .reg .u64 %p; .reg .u32 %sum, %v;\n"
    "  ld.param.u32 %sum, [seed];\n"
    "  ld.param.u64 %p, [a]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 3, %sum;\n"
    "  ld.param.u64 %p, [b]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 5, %sum;\n"
    "  ld.param.u64 %p, [c]; ld.global.u32 %v, [%p]; mad.lo.u32 %sum, %v, 7, %sum;\n"
    "  ld.param.u64 %p, [out]; st.global.u32 [%p], %sum;\n"
    "  ret;\n}\n";

static inline uint32_t mix_on_host(uint32_t a, uint32_t b, uint32_t c, uint32_t seed)
{
    return 3 * a + 5 * b + 7 * c + seed;
}

static inline CUfunction load_function(const char *ptx, const char *name)
{
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

static inline CUcontext new_context(CUdevice device)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, device));
    return context;
}

static inline CUgraph new_graph(void)
{
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static inline CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static inline CUstream new_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static inline uint32_t *pinned_words(size_t count)
{
    uint32_t *words = NULL;
    OK(cuMemHostAlloc((void **)&words, count * sizeof(uint32_t), CU_MEMHOSTALLOC_PORTABLE));
    for (size_t i = 0; i < count; i++)
        words[i] = 0;
    return words;
}

static inline CUDA_KERNEL_NODE_PARAMS one_thread(CUfunction function, void **parameters)
{
    return (CUDA_KERNEL_NODE_PARAMS){function, 1, 1, 1, 1, 1, 1, 0, parameters};
}

static inline void open_gate(void *gate)
{
    sem_post(gate);
}

static inline void wait_at_gate(void *gate)
{
    CHECK(!sem_timedwait(gate, &(struct timespec){time(NULL) + PATIENCE_SECONDS}));
}
