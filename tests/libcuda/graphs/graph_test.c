/* What graphs promise beyond their results: overlap, order between launches, lifetimes, memory and conditions. */
#include "tests/support/gate.h"
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

#include <unistd.h>

static CUcontext context;
static CUfunction mix;

/* *word = 15 * *word + seed */
static CUgraphNode add_mix(CUgraph graph, const CUgraphNode *after, void *word, unsigned seed)
{
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(mix, (void *[]){&word, &word, &word, &word, &seed});
    REQUIRE(cuGraphAddKernelNode(&node, graph, after, after != NULL, &kernel));
    return node;
}

static CUgraphNode add_call(CUgraph graph, const CUgraphNode *after, CUhostFn function, void *data)
{
    CUgraphNode node;
    REQUIRE(cuGraphAddHostNode(&node, graph, after, after != NULL, &(CUDA_HOST_NODE_PARAMS){function, data}));
    return node;
}

static sem_t *new_gate(void)
{
    static sem_t gates[16];
    static size_t used;
    sem_init(&gates[used], 0, 0);
    return &gates[used++];
}

static void test_a_held_branch_holds_no_other(void)
{
    CUgraph graph = new_graph();
    CUgraphNode record;
    CUevent event;
    uint32_t *word = pinned_words(1);
    sem_t *gate = new_gate();
    REQUIRE(cuEventCreate(&event, 0));
    add_call(graph, NULL, await_semaphore, gate);
    CUgraphNode kernel = add_mix(graph, NULL, word, 1);
    REQUIRE(cuGraphAddEventRecordNode(&record, graph, &kernel, 1, event));
    REQUIRE(cuGraphLaunch(instantiate(graph), NULL));
    REQUIRE(cuEventSynchronize(event));
    CHECK_EQUAL(*word, 1);
    CHECK_EQUAL(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    post_semaphore(gate);
    REQUIRE(cuStreamSynchronize(NULL));
}

/* The first launch is held while the graph is updated, launched in another stream, and destroyed. */
static void test_launches_keep_their_order_and_their_parameters(void)
{
    CUgraph graph = new_graph();
    CUstream first = new_stream(), second = new_stream();
    CUuserObject object;
    uint32_t *word = pinned_words(1), seed = 4;
    sem_t *gate = new_gate(), *destroyed = new_gate();
    CUgraphNode head = add_mix(graph, NULL, word, 1), tail = add_mix(graph, &head, word, 2);
    REQUIRE(cuUserObjectCreate(&object, destroyed, post_semaphore, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    REQUIRE(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    CUgraphExec executable = instantiate(graph);

    REQUIRE(cuLaunchHostFunc(first, await_semaphore, gate));
    REQUIRE(cuGraphLaunch(executable, first));
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(mix, (void *[]){&word, &word, &word, &word, &seed});
    REQUIRE(cuGraphExecKernelNodeSetParams(executable, tail, &kernel));
    REQUIRE(cuGraphLaunch(executable, second));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuGraphExecDestroy(executable));
    CHECK(sem_trywait(destroyed) != 0);
    post_semaphore(gate);
    await_semaphore(destroyed);
    CHECK_EQUAL(*word, ((1 * 15 + 2) * 15 + 1) * 15 + 4);
}

static void store_seven(void *word)
{
    *(uint32_t *)word = 7;
}

static void test_pageable_memory_is_read_in_order(void)
{
    static uint32_t pageable;
    CUgraph graph;
    CUstream stream = new_stream();
    CUdeviceptr device;
    REQUIRE(cuMemAlloc(&device, sizeof pageable));
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuLaunchHostFunc(stream, store_seven, &pageable));
    REQUIRE(cuMemcpyHtoDAsync(device, &pageable, sizeof pageable, stream));
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphLaunch(instantiate(graph), NULL));
    uint32_t seen = 0;
    REQUIRE(cuMemcpyDtoH(&seen, device, sizeof seen));
    CHECK_EQUAL(seen, 7);
}

static CUdeviceptr add_allocation(CUgraph graph, CUgraphNode *node, size_t dependencies, size_t bytes)
{
    CUDA_MEM_ALLOC_NODE_PARAMS given = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}},
        .bytesize = bytes,
    };
    REQUIRE(cuGraphAddMemAllocNode(node, graph, &(CUgraphNode){*node}, dependencies, &given));
    return given.dptr;
}

static uint64_t reserved_bytes(void)
{
    cuuint64_t bytes;
    REQUIRE(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes));
    return bytes;
}

static void test_memory_is_reused_only_after_its_free(void)
{
    enum { BYTES = 1 << 20 };
    CUgraph graph = new_graph();
    CUgraphNode node = NULL, beside = NULL;
    CUdeviceptr first = add_allocation(graph, &node, 0, BYTES);
    REQUIRE(cuGraphAddMemFreeNode(&node, graph, &(CUgraphNode){node}, 1, first));
    CUdeviceptr unordered = add_allocation(graph, &beside, 0, BYTES),
                later = add_allocation(graph, &node, 1, BYTES / 2);
    CHECK(unordered != first && later == first);

    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK(reserved_bytes() >= 2 * BYTES);
    REQUIRE(cuMemFree(unordered));
    REQUIRE(cuMemFree(later));
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK_EQUAL(reserved_bytes(), 0);
}

/* count_down: the condition becomes --*counter */
static const char count_down_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".visible .entry count_down(.param .u64 condition, .param .u64 counter) {\n"
    "  .reg .u64 %p, %handle; .reg .u32 %v;\n"
    "  ld.param.u64 %p, [counter]; ld.global.u32 %v, [%p]; sub.u32 %v, %v, 1; st.global.u32 [%p], %v;\n"
    "  ld.param.u64 %handle, [condition];\n"
    "  { .param .b64 a; .param .b32 b; st.param.b64 [a], %handle; st.param.b32 [b], %v;\n"
    "    call.uni cudaGraphSetConditional, (a, b); }\n"
    "  ret;\n}\n";

static CUgraph *add_conditional(CUgraph graph, CUgraphConditionalNodeType type, unsigned bodies, unsigned initial,
                                CUgraphConditionalHandle *handle)
{
    CUgraphNode node;
    REQUIRE(cuGraphConditionalHandleCreate(handle, graph, context, initial, CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNodeParams given = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                               .conditional = {*handle, type, bodies, NULL, context}};
    REQUIRE(cuGraphAddNode(&node, graph, NULL, NULL, 0, &given));
    return given.conditional.phGraph_out;
}

static void test_conditions(void)
{
    static const struct {
        CUgraphConditionalNodeType type;
        unsigned bodies, value, wanted; /* the body that runs, from 1 */
    } cases[] = {
        {CU_GRAPH_COND_TYPE_IF, 1, 9, 1},     {CU_GRAPH_COND_TYPE_IF, 1, 0, 0},     {CU_GRAPH_COND_TYPE_IF, 2, 0, 2},
        {CU_GRAPH_COND_TYPE_SWITCH, 3, 2, 3}, {CU_GRAPH_COND_TYPE_SWITCH, 3, 3, 0}, {CU_GRAPH_COND_TYPE_WHILE, 1, 0, 0},
    };
    uint32_t *words = pinned_words(2), *counter = &words[1];
    CUgraphConditionalHandle handle;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CUgraph graph = new_graph(),
                *bodies = add_conditional(graph, cases[i].type, cases[i].bodies, cases[i].value, &handle);
        for (unsigned body = 0; body < cases[i].bodies; body++)
            add_mix(bodies[body], NULL, words, body + 1);
        words[0] = 0;
        REQUIRE(cuGraphLaunch(instantiate(graph), NULL));
        REQUIRE(cuCtxSynchronize());
        CHECK_EQUAL(words[0], cases[i].wanted);
    }

    CUgraph graph = new_graph(), body = *add_conditional(graph, CU_GRAPH_COND_TYPE_WHILE, 1, 1, &handle);
    CUgraphNode node = add_mix(body, NULL, words, 1), last;
    CUDA_KERNEL_NODE_PARAMS kernel =
        one_thread(load_function(count_down_ptx, "count_down"), (void *[]){&handle, &counter});
    REQUIRE(cuGraphAddKernelNode(&last, body, &node, 1, &kernel));
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphDestroy(graph));
    for (int launch = 0; launch < 2; launch++) {
        words[0] = 0;
        *counter = 3;
        REQUIRE(cuGraphLaunch(executable, NULL));
        REQUIRE(cuCtxSynchronize());
        CHECK_EQUAL(words[0], (1 * 15 + 1) * 15 + 1);
    }
}

static void test_dot_file(void)
{
    char path[] = "/tmp/doorbell-graph-XXXXXX", text[BUFSIZ] = "";
    int file = mkstemp(path);
    CUgraph graph = new_graph();
    CUgraphNode kernel = add_mix(graph, NULL, NULL, 0);
    add_call(graph, &kernel, post_semaphore, NULL);
    REQUIRE(cuGraphDebugDotPrint(graph, path, CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE));
    CHECK(read(file, text, sizeof text - 1) > 0);
    CHECK_CONTAINS(text, "KERNEL\\nmix\\n<<<(1,1,1)");
    CHECK_CONTAINS(text, " -> ");
    REQUIRE(cuGraphDebugDotPrint(graph, path, CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS));
    CHECK(pread(file, text, sizeof text - 1, 0) > 0);
    CHECK_CONTAINS(text, "KERNEL\\nmix\"");
    unlink(path);
    CHECK_EQUAL(cuGraphDebugDotPrint(graph, "/dev/full", 0), CUDA_ERROR_OPERATING_SYSTEM);
}

/* The second context is on another GPU if there is one. It ends while the graph still exists. */
static void test_two_contexts(void)
{
    int devices;
    CUgraph graph = new_graph();
    REQUIRE(cuDeviceGetCount(&devices));
    uint32_t *word = pinned_words(1);
    CUfunction own_mix = mix;
    CUgraphNode node = add_mix(graph, NULL, word, 1);
    CUcontext other = new_context(devices > 1);
    mix = load_function(mix_ptx, "mix");
    node = add_mix(graph, &node, word, 2);
    node = add_mix(graph, &node, word, 3);
    REQUIRE(cuCtxPopCurrent(NULL));
    mix = own_mix;
    add_mix(graph, &node, word, 4);

    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuStreamSynchronize(NULL));
    CHECK_EQUAL(*word, ((1 * 15 + 2) * 15 + 3) * 15 + 4);
    REQUIRE(cuCtxDestroy(other));
    CHECK_EQUAL(cuGraphLaunch(executable, NULL), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void test_a_capture_ends_with_its_stream(void)
{
    CUstream stream = new_stream();
    CUdeviceptr pointer;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuStreamDestroy(stream));
    REQUIRE(cuMemAlloc(&pointer, 1));
    REQUIRE(cuCtxSynchronize());
}

static void test_a_graph_is_not_its_own_child(void)
{
    CUgraph graph = new_graph();
    CUgraphNode node;
    CHECK_EQUAL(cuGraphAddChildGraphNode(&node, graph, NULL, 0, graph), CUDA_ERROR_INVALID_VALUE);
}

/* The results are those of NVIDIA's driver 580. */
static void test_joins(void)
{
    enum { ON_ORIGIN = 1, FILLS = 2, ADDS_NODE = 4, SETS_FRONTIER = 8, WAYS = 16 };
    CUstream origin = new_stream(), side = new_stream();
    CUdeviceptr word = new_device_memory(sizeof(uint32_t));
    CUevent fork;
    REQUIRE(cuEventCreate(&fork, CU_EVENT_DISABLE_TIMING));
    for (unsigned way = 0; way < WAYS; way++) {
        CUstream stream = way & ON_ORIGIN ? origin : side;
        CUstreamCaptureStatus status;
        CUgraph graph;
        CUgraphNode added = NULL;
        const CUgraphNode *frontier;
        size_t count;
        begin_capture(origin);
        REQUIRE(cuMemsetD32Async(word, 0, 1, origin));
        REQUIRE(cuEventRecord(fork, origin));
        REQUIRE(cuStreamWaitEvent(side, fork, 0));
        if (way & FILLS)
            REQUIRE(cuMemsetD32Async(word, 1, 1, stream));
        REQUIRE(cuStreamGetCaptureInfo(stream, &status, NULL, &graph, &frontier, NULL, &count));
        if (way & ADDS_NODE)
            REQUIRE(cuGraphAddEmptyNode(&added, graph, frontier, count));
        if (way & SETS_FRONTIER)
            REQUIRE(cuStreamUpdateCaptureDependencies(stream, added ? &added : NULL, NULL, added != NULL,
                                                      CU_STREAM_SET_CAPTURE_DEPENDENCIES));
        CHECK_EQUAL(cuStreamEndCapture(origin, &graph),
                    way == FILLS ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED : CUDA_SUCCESS);
    }
}

int main(void)
{
    context = new_context(0);
    mix = load_function(mix_ptx, "mix");
    test_a_held_branch_holds_no_other();
    test_launches_keep_their_order_and_their_parameters();
    test_pageable_memory_is_read_in_order();
    test_memory_is_reused_only_after_its_free();
    test_dot_file();
    test_two_contexts();
    test_a_capture_ends_with_its_stream();
    test_a_graph_is_not_its_own_child();
    test_conditions();
    test_joins();
    return check_summary();
}
