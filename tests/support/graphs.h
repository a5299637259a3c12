/* Building and capturing graphs. */
#pragma once

#include "tests/support/driver.h"

static inline CUgraph new_graph(void)
{
    CUgraph graph;
    REQUIRE(cuGraphCreate(&graph, 0));
    return graph;
}

static inline CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static inline CUDA_KERNEL_NODE_PARAMS one_thread(CUfunction function, void **parameters)
{
    return (CUDA_KERNEL_NODE_PARAMS){function, 1, 1, 1, 1, 1, 1, 0, parameters};
}

static inline void begin_capture(CUstream stream)
{
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
}

static inline CUgraphExec end_capture(CUstream stream)
{
    CUgraph graph;
    REQUIRE(cuStreamEndCapture(stream, &graph));
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphDestroy(graph));
    return executable;
}
