/* Kernels and graphs for the tests of the journal's two readers. */
#pragma once

#include "tests/support/graphs.h"
#include "tests/support/kernels.h"

/* `linger` ends after that many nanoseconds. `count_down` lowers a word, and keeps a loop going while that is above 0:
 * a condition's handle is the address of its value. */
static const char traced_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry _Z6lingery(.param .u64 length) {\n"
    "  .reg .u64 %end, %now; .reg .pred %early; .shared .b8 room[96];\n"
    "  st.volatile.shared.u8 [room], 1; ld.param.u64 %end, [length]; mov.u64 %now, %globaltimer; add.u64 %end, %end, "
    "%now;\n"
    "again: mov.u64 %now, %globaltimer; setp.lt.u64 %early, %now, %end; @%early bra again; ret;\n}\n"
    ".visible .entry count_down(.param .u64 word, .param .u64 condition) {\n"
    "  .reg .u64 %p; .reg .u32 %v;\n"
    "  ld.param.u64 %p, [word]; ld.global.u32 %v, [%p]; sub.u32 %v, %v, 1; st.global.u32 [%p], %v;\n"
    "  ld.param.u64 %p, [condition]; st.global.u32 [%p], %v; ret;\n}\n";

static CUfunction linger_function, count_down_function;

static inline void load_traced_kernels(void)
{
    CUmodule module = load_module(traced_ptx);
    linger_function = function_in(module, "_Z6lingery");
    count_down_function = function_in(module, "count_down");
}

/* A test tells its kernels apart by their blocks. */
static inline void linger(CUstream stream, unsigned blocks, uint64_t nanoseconds)
{
    REQUIRE(cuLaunchKernel(linger_function, blocks, 1, 1, 1, 1, 1, 0, stream, (void *[]){&nanoseconds}, NULL));
}

static inline CUgraphNode add_linger(CUgraph graph, const CUgraphNode *after, size_t count, unsigned blocks,
                                     uint64_t nanoseconds)
{
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(linger_function, (void *[]){&nanoseconds});
    kernel.gridDimX = blocks;
    REQUIRE(cuGraphAddKernelNode(&node, graph, after, count, &kernel));
    return node;
}

/* Kernels of 1 block, then of 2 and 3 side by side, then of 4. */
static inline CUgraph new_diamond(uint64_t nanoseconds)
{
    CUgraph graph = new_graph();
    CUgraphNode top = add_linger(graph, NULL, 0, 1, nanoseconds);
    const CUgraphNode sides[] = {add_linger(graph, &top, 1, 2, nanoseconds),
                                 add_linger(graph, &top, 1, 3, nanoseconds)};
    add_linger(graph, sides, COUNT_OF(sides), 4, nanoseconds);
    return graph;
}
