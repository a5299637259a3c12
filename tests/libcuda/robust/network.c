/* A graph that becomes one network, with a fork, a join, a child graph and a loop. It is launched, updated and
 * launched again. */
#include "tests/libcuda/robust/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEFT, RIGHT, JOINED, WORDS };
enum { FILL = 3, AMOUNT = 9, NEW_AMOUNT = 11 };

static struct job job;

struct network {
    CUdeviceptr words;
    CUgraph graph, child;
    CUgraphExec executable;
};

static CUresult add_step(CUgraph graph, CUgraphNode *last, CUdeviceptr word, unsigned amount)
{
    const CUgraphNode before = *last;
    const CUDA_KERNEL_NODE_PARAMS kernel = {job.kernel, 1, 1, 1, 1, 1, 1, 0, (void *[]){&word, &amount}};
    return cuGraphAddKernelNode(last, graph, &before, !!before, &kernel);
}

static CUdeviceptr word_at(const struct network *own, unsigned index)
{
    return own->words + index * sizeof(unsigned);
}

/* It takes one turn. A condition's handle is the address of its value, which a step brings from 1 to 0. */
static CUresult add_loop(const struct network *own, CUgraphNode before)
{
    CUgraphNodeParams loop = {CU_GRAPH_NODE_TYPE_CONDITIONAL,
                              .conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = job.context}};
    CUgraphNode node, last = NULL;
    TRY(cuGraphConditionalHandleCreate(&loop.conditional.handle, own->graph, job.context, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
    TRY(cuGraphAddNode(&node, own->graph, &before, NULL, 1, &loop));
    TRY(add_step(loop.conditional.phGraph_out[0], &last, word_at(own, JOINED), AMOUNT));
    return add_step(loop.conditional.phGraph_out[0], &last, loop.conditional.handle, -job_step(1, 0));
}

static CUresult build(struct network *own, CUgraphNode *left)
{
    const CUDA_MEMSET_NODE_PARAMS fill = {own->words, 0, FILL, sizeof(unsigned), WORDS, 1};
    const CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = word_at(own, LEFT),
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = word_at(own, JOINED),
                                .WidthInBytes = sizeof(unsigned),
                                .Height = 1,
                                .Depth = 1};
    CUgraphNode sides[2], join, inner = NULL, child;
    TRY(cuGraphCreate(&own->graph, 0));
    TRY(cuGraphCreate(&own->child, 0));
    TRY(cuGraphAddMemsetNode(&sides[LEFT], own->graph, NULL, 0, &fill, job.context));
    sides[RIGHT] = sides[LEFT];
    for (unsigned side = LEFT; side <= RIGHT; side++)
        TRY(add_step(own->graph, &sides[side], word_at(own, side), AMOUNT));
    *left = sides[LEFT];
    TRY(cuGraphAddMemcpyNode(&join, own->graph, sides, 2, &copy, job.context));
    TRY(add_step(own->child, &inner, word_at(own, JOINED), AMOUNT));
    TRY(cuGraphAddChildGraphNode(&child, own->graph, &join, 1, own->child));
    return add_loop(own, child);
}

static CUresult launch(const struct network *own, unsigned left_amount)
{
    unsigned words[WORDS];
    TRY(cuGraphLaunch(own->executable, NULL));
    TRY(cuMemcpyDtoH(words, own->words, sizeof words));
    if (words[RIGHT] != job_step(FILL, AMOUNT) ||
        words[JOINED] != job_step(job_step(job_step(FILL, left_amount), AMOUNT), AMOUNT)) {
        fprintf(stderr, "every call succeeded, but the network gave %u and %u\n", words[RIGHT], words[JOINED]);
        _exit(EXIT_FAILURE);
    }
    return CUDA_SUCCESS;
}

static CUresult run(struct network *own)
{
    CUgraphNode left;
    TRY(cuMemAlloc(&own->words, WORDS * sizeof(unsigned)));
    TRY(build(own, &left));
    TRY(cuGraphInstantiate(&own->executable, own->graph, 0));
    TRY(launch(own, AMOUNT));
    void *parameters[] = {&own->words, &(unsigned){NEW_AMOUNT}};
    TRY(cuGraphExecKernelNodeSetParams(own->executable, left,
                                       &(CUDA_KERNEL_NODE_PARAMS){job.kernel, 1, 1, 1, 1, 1, 1, 0, parameters}));
    return launch(own, NEW_AMOUNT);
}

CUresult job_prepare_network(void)
{
    return job_open(&job);
}

CUresult job_network(void)
{
    struct network own = {0};
    CUresult ran = run(&own);
    const CUresult results[] = {
        ran,
        own.executable ? cuGraphExecDestroy(own.executable) : CUDA_SUCCESS,
        own.graph ? cuGraphDestroy(own.graph) : CUDA_SUCCESS,
        own.child ? cuGraphDestroy(own.child) : CUDA_SUCCESS,
    };
    CUresult closed = job_close(&job);
    return results[0] ?: results[1] ?: results[2] ?: results[3] ?: closed;
}
