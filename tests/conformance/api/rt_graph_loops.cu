/* Conditional graph nodes: a loop whose body is captured, and a branch that a kernel chooses. */
#include "conform.h"

__device__ int left, total;

__global__ void start(cudaGraphConditionalHandle loop, int rounds)
{
    left = rounds;
    total = 0;
    cudaGraphSetConditional(loop, rounds > 0);
}

__global__ void round_of(cudaGraphConditionalHandle loop)
{
    total += left;
    cudaGraphSetConditional(loop, --left > 0);
}

__global__ void choose(cudaGraphConditionalHandle branch)
{
    cudaGraphSetConditional(branch, total % 2);
}

__global__ void scale(int factor)
{
    total *= factor;
}

/* Adds the node behind the captured work, and returns its bodies. */
static cudaGraph_t *add_conditional(cudaStream_t stream, cudaGraphConditionalHandle handle,
                                    cudaGraphConditionalNodeType type, unsigned bodies)
{
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional, {}, {}, 0};
    cudaStreamCaptureStatus status;
    const cudaGraphNode_t *leaves;
    cudaGraphNode_t node;
    cudaGraph_t graph;
    size_t count;

    params.conditional = {handle, type, bodies, nullptr};
    NEED(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &leaves, nullptr, &count));
    NEED(cudaGraphAddNode(&node, graph, leaves, nullptr, count, &params));
    NEED(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1, cudaStreamSetCaptureDependencies));
    return params.conditional.phGraph_out;
}

template <class Launch> static void capture_into(cudaGraph_t body, Launch launch)
{
    NEED(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, body, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
    launch(cudaStreamPerThread);
    NEED(cudaStreamEndCapture(cudaStreamPerThread, nullptr));
}

static void run(int rounds)
{
    cudaGraphConditionalHandle loop, branch;
    cudaGraph_t graph, clone, *bodies;
    cudaGraphExec_t exec;
    cudaStream_t stream;
    int value;

    NEED(cudaStreamCreate(&stream));
    NEED(cudaGraphCreate(&graph, 0));
    NEED(cudaGraphConditionalHandleCreate(&loop, graph));
    NEED(cudaGraphConditionalHandleCreate(&branch, graph));
    NEED(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
    start<<<1, 1, 0, stream>>>(loop, rounds);
    bodies = add_conditional(stream, loop, cudaGraphCondTypeWhile, 1);
    capture_into(bodies[0], [&](cudaStream_t inner) { round_of<<<1, 1, 0, inner>>>(loop); });
    choose<<<1, 1, 0, stream>>>(branch);
    bodies = add_conditional(stream, branch, cudaGraphCondTypeIf, 2);
    capture_into(bodies[0], [](cudaStream_t inner) { scale<<<1, 1, 0, inner>>>(-1); });
    capture_into(bodies[1], [](cudaStream_t inner) { scale<<<1, 1, 0, inner>>>(100); });
    NEED(cudaStreamEndCapture(stream, &graph));

    SHOW("clone", cudaGraphClone(&clone, graph));
    NEED(cudaGraphInstantiate(&exec, graph));
    NEED(cudaGraphLaunch(exec, stream));
    SHOW_INT(label("%d rounds", rounds), cudaMemcpyFromSymbol(&value, total, sizeof value), value);
    NEED(cudaGraphExecDestroy(exec));
    NEED(cudaGraphDestroy(graph));
}

int main()
{
    begin();
    run(0);
    run(4);
    run(5);
    return 0;
}
