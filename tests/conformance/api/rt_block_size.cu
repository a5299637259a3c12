/* Kernels with __block_size__, whose launches give no block and count clusters. */
#include "conform.h"

struct Seen {
    unsigned blocks;
    uint3 grid, block;
};

__device__ Seen seen;

static __device__ void report()
{
    if (!threadIdx.x && !threadIdx.y && !atomicAdd(&seen.blocks, 1))
        seen.grid = gridDim, seen.block = blockDim;
}

__global__ void __block_size__((32, 2, 1), (2, 2, 1)) in_clusters()
{
    report();
}

__global__ void __block_size__((64, 1, 1)) alone()
{
    report();
}

static void show_launch(const char *what)
{
    Seen copy = {}, none = {};
    cudaError_t error = cudaGetLastError();
    NEED(cudaMemcpyFromSymbol(&copy, seen, sizeof copy));
    NEED(cudaMemcpyToSymbol(seen, &none, sizeof none));
    printf("%s: %s, %u blocks, grid %ux%u, block %ux%u\n", what, status_name(error), copy.blocks, copy.grid.x,
           copy.grid.y, copy.block.x, copy.block.y);
}

int main()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaKernelNodeParams parameters;
    size_t count = 1;
    begin();
    in_clusters<<<dim3(3, 2)>>>();
    show_launch("clusters");
    in_clusters<<<1, dim3(32, 2)>>>();
    show_launch("with its own block");
    in_clusters<<<1, 16>>>();
    show_launch("with another block");
    alone<<<5>>>();
    show_launch("no clusters");

    NEED(cudaStreamCreate(&stream));
    NEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    in_clusters<<<3, 1, 0, stream>>>();
    NEED(cudaStreamEndCapture(stream, &graph));
    NEED(cudaGraphGetNodes(graph, &node, &count));
    SHOW_INT("grid of the node", cudaGraphKernelNodeGetParams(node, &parameters), parameters.gridDim.x);
    SHOW("set it again", cudaGraphKernelNodeSetParams(node, &parameters));
    NEED(cudaGraphInstantiate(&executable, graph));
    NEED(cudaGraphLaunch(executable, stream));
    show_launch("graph");
}
