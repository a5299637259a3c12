/* One valid object of each kind, and a place for each kind of answer, for programs that make many unrelated calls. */
#pragma once

#include "conform.h"

/* The call is its own label. */
#define ASK(...) show_text(#__VA_ARGS__, status_name(__VA_ARGS__))

enum { BYTES = 4096, GRANULE = 2 << 20, NO_DEVICE = 99, BAD_FLAG = 1 << 20 };
#define UNKNOWN 9999 /* in place of any enumerator */

static const char idle_ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry idle() { ret; }\n";
static const CUmemLocation on_device = {.type = CU_MEM_LOCATION_TYPE_DEVICE};
static const CUmemAllocationProp physical = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                             .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
static const CUDA_ARRAY_DESCRIPTOR square = {16, 16, CU_AD_FORMAT_FLOAT, 1};

static CUcontext context;
static CUmodule module;
static CUfunction empty;
static CUlibrary library;
static CUkernel kernel;
static CUstream stream;
static CUevent event;
static CUdeviceptr memory;
static void *pinned;
static CUmemoryPool pool;
static CUarray array;
static CUgraph graph;
static CUgraphNode node;
static CUgraphExec executable;
static CUDA_KERNEL_NODE_PARAMS kernel_node = {NULL, 1, 1, 1, 1, 1, 1};
static const CUlaunchConfig one_thread = {1, 1, 1, 1, 1, 1};

static struct {
    int number, other;
    unsigned flags;
    unsigned long long id;
    cuuint64_t wide;
    size_t size, other_size;
    float time;
    char text[BYTES];
    const char *name;
    void *host;
    CUuuid uuid;
    CUdeviceptr pointer;
    CUcontext context;
    CUgreenCtx green;
    CUmodule module;
    CUfunction function;
    CUlibrary library;
    CUkernel kernel;
    CUlinkState link;
    CUstream stream;
    CUevent event;
    CUmemoryPool pool;
    CUarray array;
    CUgraph graph;
    CUgraphNode node, other_node;
    CUgraphExec executable;
    CUuserObject object;
    CUmemGenericAllocationHandle physical;
    CUlaunchAttributeValue value;
    CUdevResource resource;
    CUstreamCaptureStatus capture;
} out;

static inline void do_nothing(void *data)
{
    (void)data;
}

static inline void make_objects(void)
{
    context = begin_with_context();
    module = load_module("kernels.cubin");
    kernel_node.func = empty = get_function(module, "empty");
    NEED(cuLibraryLoadFromFile(&library, "kernels.cubin", NULL, NULL, 0, NULL, NULL, 0));
    NEED(cuLibraryGetKernel(&kernel, library, "empty"));
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    NEED(cuEventCreate(&event, 0));
    NEED(cuEventRecord(event, stream));
    memory = device_alloc(BYTES);
    NEED(cuMemAllocHost(&pinned, BYTES));
    NEED(cuDeviceGetDefaultMemPool(&pool, 0));
    NEED(cuArrayCreate(&array, &square));
    NEED(cuGraphCreate(&graph, 0));
    NEED(cuGraphAddKernelNode(&node, graph, NULL, 0, &kernel_node));
    NEED(cuGraphInstantiate(&executable, graph, 0));
    NEED(cuCtxSynchronize());
}
