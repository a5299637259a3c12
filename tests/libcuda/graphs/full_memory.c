/* A graph with a join in its middle, on a device with no memory to spare. */
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"

enum { NODES = 5000, JOIN = 3, MOST_BLOCKS = 64 };

static CUgraphNode nodes[NODES];
static CUmemGenericAllocationHandle blocks[MOST_BLOCKS];
static size_t block_count;

static void take_all_memory(void)
{
    const CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
    for (size_t bytes = 64 * GIB; bytes >= 2 * MIB; bytes /= 2)
        while (block_count < MOST_BLOCKS && !cuMemCreate(&blocks[block_count], bytes, &kind, 0))
            block_count++;
}

static void give_all_memory(void)
{
    while (block_count)
        REQUIRE(cuMemRelease(blocks[--block_count]));
}

static CUgraph diamond_and_line(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    CUgraph graph = new_graph();
    for (size_t i = 0; i < NODES; i++) {
        size_t count = i == JOIN ? 2 : !!i, first = i < JOIN ? 0 : i - count;
        REQUIRE(cuGraphAddKernelNode(&nodes[i], graph, &nodes[first], count, launch));
    }
    return graph;
}

int main(void)
{
    use_primary_context();
    CUfunction count = load_function(PTX_HEADER ".entry count(.param .u64 sum) {\n"
                                                "  .reg .u64 at; ld.param.u64 at, [sum]; red.add.u32 [at], 1;\n}\n",
                                     "count");
    uint32_t *sum = new_pinned_memory(sizeof *sum);
    CUDA_KERNEL_NODE_PARAMS launch = one_thread(count, (void *[]){&sum});
    CUgraph graph = diamond_and_line(&launch);
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL) ?: cuCtxSynchronize());

    /* The changed copy takes the memory of the old one. */
    take_all_memory();
    *sum = 0;
    launch.gridDimX = 2;
    REQUIRE(cuGraphExecKernelNodeSetParams(executable, nodes[JOIN], &launch));
    REQUIRE(cuGraphLaunch(executable, NULL) ?: cuCtxSynchronize());
    CHECK_EQUAL(*sum, NODES + 1);
    give_all_memory();

    /* The context that follows has no channel yet, and has never seen the joins. */
    REQUIRE(cuDevicePrimaryCtxReset(0));
    take_all_memory();
    use_primary_context();
    CHECK_EQUAL(cuGraphExecDestroy(executable), CUDA_SUCCESS);
    REQUIRE(cuGraphDestroy(graph));
    give_all_memory();
    return check_summary();
}
