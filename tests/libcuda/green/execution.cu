// Green contexts of the runtime API, with a child and a graph in each.
#include "tests/support/require.cuh"

enum { MAX_SMS = 256, GROUPS = 2, SMS = 16 };

static __device__ unsigned owners[MAX_SMS];

__global__ void mark(unsigned owner)
{
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    atomicOr(&owners[sm], owner);
    __nanosleep(5000);
}

__global__ void parent(unsigned owner)
{
    mark<<<MAX_SMS, 1>>>(owner);
}

static void mark_by_graph(cudaExecutionContext_t context, unsigned owner)
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    void *arguments[] = {&owner};
    cudaGraphNodeParams given = {cudaGraphNodeTypeKernel};
    given.kernel.func = (void *)mark;
    given.kernel.gridDim = dim3(MAX_SMS);
    given.kernel.blockDim = dim3(1);
    given.kernel.kernelParams = arguments;
    given.kernel.ctx = context;
    REQUIRE(cudaGraphCreate(&graph, 0));
    REQUIRE(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &given));
    REQUIRE(cudaGraphInstantiate(&executable, graph));
    REQUIRE(cudaGraphLaunch(executable, nullptr));
    REQUIRE(cudaGraphExecDestroy(executable));
    REQUIRE(cudaGraphDestroy(graph));
}

int main()
{
    cudaDevResource whole, parts[GROUPS], found;
    cudaDevSmResourceGroupParams groups[GROUPS] = {{SMS}, {SMS}};
    REQUIRE(cudaDeviceGetDevResource(0, &whole, cudaDevResourceTypeSm));
    REQUIRE(cudaDevSmResourceSplit(parts, GROUPS, &whole, nullptr, 0, groups));
    for (unsigned group = 0; group < GROUPS; group++) {
        cudaDevResourceDesc_t description;
        cudaExecutionContext_t context;
        cudaStream_t stream;
        REQUIRE(cudaDevResourceGenerateDesc(&description, &parts[group], 1));
        REQUIRE(cudaGreenCtxCreate(&context, description, 0, 0));
        REQUIRE(cudaExecutionCtxStreamCreate(&stream, context, cudaStreamDefault, 0));
        REQUIRE(cudaStreamGetDevResource(stream, &found, cudaDevResourceTypeSm));
        REQUIRE_EQUAL(found.sm.smCount, SMS);
        mark<<<MAX_SMS, 1, 0, stream>>>(1 << group);
        parent<<<1, 1, 0, stream>>>(1 << GROUPS << group);
        mark_by_graph(context, 1 << 2 * GROUPS << group);
        REQUIRE(cudaExecutionCtxSynchronize(context));
        REQUIRE(cudaDeviceSynchronize());
        REQUIRE(cudaExecutionCtxDestroy(context));
        REQUIRE_EQUAL(cudaStreamQuery(stream), cudaErrorStreamDetached);
        REQUIRE(cudaStreamDestroy(stream));
    }
    const unsigned all_three = 1 | 1 << GROUPS | 1 << 2 * GROUPS;
    unsigned marks[MAX_SMS], first = 0, second = 0, idle = 0;
    REQUIRE(cudaMemcpyFromSymbol(marks, owners, sizeof marks));
    for (unsigned owner : marks) {
        first += owner == all_three;
        second += owner == all_three << 1;
        idle += !owner;
    }
    REQUIRE_EQUAL(first, SMS);
    REQUIRE_EQUAL(second, SMS);
    REQUIRE_EQUAL(idle, MAX_SMS - GROUPS * SMS);
    puts("passed");
}
