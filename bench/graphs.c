/* Times graphs of 100 empty kernels in several shapes, on whichever driver is loaded. Each figure is a median. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    NODES = 100,
    DIAMOND_NODES = 3,
    FILL_EVERY = 10,
    SAMPLES = 51,
    MICROSECONDS = 1000000,
    NANOSECONDS_IN_ONE = 1000
};

#define NEED(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

enum shape { LINE, LINE_WITH_FILLS, DIAMONDS, FAN, SHAPES };

static const char *const shape_names[SHAPES] = {"line", "line, each tenth a fill", "diamonds", "no edges"};
static const char ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry empty(.param .u32 x) { ret; }";

static CUcontext context;
static CUfunction empty;
static CUdeviceptr word;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * MICROSECONDS + (double)time.tv_nsec / NANOSECONDS_IN_ONE;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double samples[SAMPLES])
{
    qsort(samples, SAMPLES, sizeof *samples, compare);
    return samples[SAMPLES / 2];
}

static CUgraph build(enum shape shape, unsigned argument)
{
    CUgraph graph;
    CUgraphNode nodes[NODES];
    CUDA_KERNEL_NODE_PARAMS kernel = {empty, 1, 1, 1, 1, 1, 1, 0, (void *[]){&argument}};
    NEED(cuGraphCreate(&graph, 0));
    for (unsigned i = 0; i < NODES; i++) {
        /* In a diamond, nodes 1 and 2 follow node 0, and the next node 0 follows both. */
        unsigned count = i && shape != FAN, back = count;
        if (shape == DIAMONDS && i) {
            count = i % DIAMOND_NODES ? 1 : 2;
            back = i % DIAMOND_NODES == 1 ? 1 : 2;
        }
        if (shape == LINE_WITH_FILLS && i % FILL_EVERY == 0)
            NEED(cuGraphAddMemsetNode(&nodes[i], graph, &nodes[i - back], count,
                                      &(CUDA_MEMSET_NODE_PARAMS){word, 0, 0, sizeof argument, 1, 1}, context));
        else
            NEED(cuGraphAddKernelNode(&nodes[i], graph, &nodes[i - back], count, &kernel));
    }
    return graph;
}

static void measure(enum shape shape, CUstream stream)
{
    double instantiate[SAMPLES], submit[SAMPLES], finish[SAMPLES], update[SAMPLES];
    CUgraph graph = build(shape, 0), changed = build(shape, 1);
    for (unsigned i = 0; i < SAMPLES; i++) {
        CUgraphExec executable;
        CUgraphExecUpdateResultInfo info;
        double start = now();
        NEED(cuGraphInstantiate(&executable, graph, 0));
        instantiate[i] = now() - start;
        for (int launch = 0; launch < 2; launch++) { /* the second counts */
            start = now();
            NEED(cuGraphLaunch(executable, stream));
            submit[i] = now() - start;
            NEED(cuStreamSynchronize(stream));
            finish[i] = now() - start;
        }
        start = now();
        NEED(cuGraphExecUpdate(executable, changed, &info));
        NEED(cuGraphLaunch(executable, stream));
        NEED(cuStreamSynchronize(stream));
        update[i] = now() - start;
        NEED(cuGraphExecDestroy(executable));
    }
    printf("%-24s %12.1f %12.1f %12.1f %16.1f\n", shape_names[shape], median(instantiate), median(submit),
           median(finish), median(update));
}

int main(void)
{
    CUmodule module;
    CUstream stream;
    NEED(cuInit(0));
    NEED(cuCtxCreate(&context, NULL, 0, 0));
    NEED(cuModuleLoadData(&module, ptx));
    NEED(cuModuleGetFunction(&empty, module, "empty"));
    NEED(cuMemAlloc(&word, sizeof(unsigned)));
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    printf("%-24s %12s %12s %12s %16s\n", "microseconds", "instantiate", "launch call", "to the end", "update and run");
    for (enum shape shape = 0; shape < SHAPES; shape++)
        measure(shape, stream);
    return 0;
}
