/* Which calls wait, and for what: pageable memory, the legacy stream, other contexts and devices, conditional nodes
 * and interprocess events. */
#include "tests/support/gate.h"
#include "tests/support/kernels.h"

enum { ANSWER = 42, OTHER_ANSWER = 7, MOST_BYTES = 2 * MIB, LARGE_BYTES = 16 * MIB };

static const size_t sizes[] = {sizeof(uint32_t), 64 * KIB, 64 * KIB + sizeof(uint32_t), MOST_BYTES};
static struct gate gate;
static CUcontext home;
static uint32_t pageable[MOST_BYTES / sizeof(uint32_t)], *pinned;
static CUdeviceptr memory;

static CUstream new_blocking_stream(void)
{
    CUstream stream = NULL;
    REQUIRE(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    return stream;
}

static void settle(CUcontext context)
{
    gate_open(&gate);
    REQUIRE(cuCtxSynchronize_v2(context));
    REQUIRE(cuCtxSynchronize_v2(home));
}

static void write_answer(void *word)
{
    *(uint32_t *)word = ANSWER;
}

static void copy_in_batch(void *to, const void *from, size_t bytes, CUmemcpySrcAccessOrder order, CUstream stream)
{
    REQUIRE(cuMemcpyBatchAsync(&(CUdeviceptr){(uintptr_t)to}, &(CUdeviceptr){(uintptr_t)from}, &bytes, 1,
                               &(CUmemcpyAttributes){order}, &(size_t){0}, 1, stream));
}

static void test_pageable_sources(size_t bytes)
{
    CUstream stream = new_stream();
    for (int batched = 0; batched < 2; batched++) {
        pageable[0] = 0;
        gate_close(&gate, GATE_SOON_POLLS);
        gate_hold(&gate, batched ? stream : NULL);
        REQUIRE(cuLaunchHostFunc(batched ? stream : NULL, write_answer, pageable));
        if (batched)
            copy_in_batch((void *)memory, pageable, bytes, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream);
        else
            REQUIRE(cuMemcpyHtoD(memory, pageable, bytes));
        settle(home);
        CHECK_EQUAL(word_at(memory), ANSWER);
    }

    /* These read their source at once, and do not wait. */
    for (int batched = 0; batched < 2; batched++) {
        uint32_t *last = &pageable[bytes / sizeof *last - 1];
        *last = OTHER_ANSWER + batched;
        gate_close(&gate, GATE_LATE_POLLS);
        gate_hold(&gate, stream);
        if (batched)
            copy_in_batch((void *)memory, pageable, bytes, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL, stream);
        else
            REQUIRE(cuMemcpyHtoDAsync(memory, pageable, bytes, stream));
        *last = 0;
        CHECK(gate_open(&gate));
        REQUIRE(cuStreamSynchronize(stream));
        CHECK_EQUAL(word_at(memory + bytes - sizeof *last), OTHER_ANSWER + batched);
    }
    REQUIRE(cuStreamDestroy(stream));
}

static void test_host_destinations(void)
{
    CUstream stream = new_stream();
    pageable[0] = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuMemsetD32Async(memory, ANSWER, 1, stream));
    copy_in_batch(pageable, (void *)memory, sizeof *pageable, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, stream);
    CHECK(gate_open(&gate));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(pageable[0], ANSWER);

    /* From host memory to host memory, even the call with Async has ended when it returns. */
    pinned[0] = pinned[1] = 0;
    gate_close(&gate, GATE_SOON_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuLaunchHostFunc(stream, write_answer, pinned));
    REQUIRE(cuMemcpyAsync((uintptr_t)&pinned[1], (uintptr_t)pinned, sizeof *pinned, stream));
    CHECK_EQUAL(pinned[1], ANSWER);
    settle(home);
}

/* NVIDIA's stack waits for ever here. */
static void test_host_copy_behind_own_gate(void)
{
    CUstream stream = new_stream();
    pinned[0] = pinned[1] = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuLaunchHostFunc(stream, write_answer, pinned));
    REQUIRE(cuMemcpyAsync((uintptr_t)&pinned[1], (uintptr_t)pinned, sizeof *pinned, stream));
    CHECK(gate_open(&gate));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(pinned[1], ANSWER);
}

static void test_wait_in_legacy_stream_is_a_barrier(void)
{
    CUstream first = new_blocking_stream(), second = new_blocking_stream();
    const CUstream recorders[] = {second, NULL};
    CUevent event;
    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    for (size_t i = 0; i < COUNT_OF(recorders); i++) {
        REQUIRE(cuMemsetD32(memory, 0, 1));
        REQUIRE(cuEventRecord(event, recorders[i]));
        REQUIRE(cuCtxSynchronize());
        gate_close(&gate, GATE_SOON_POLLS);
        gate_hold(&gate, first);
        REQUIRE(cuMemsetD32Async(memory, ANSWER, 1, first));
        REQUIRE(cuStreamWaitEvent(NULL, event, 0));
        REQUIRE(cuMemcpyDtoHAsync(pinned, memory, sizeof *pinned, second));
        settle(home);
        CHECK_EQUAL(*pinned, ANSWER);
    }
}

/* ---- Other contexts ---- */

struct neighbour {
    CUcontext context;
    CUdeviceptr memory;
    CUstream blocking, independent;
    bool is_abroad;
};

static struct neighbour new_neighbour(CUdevice device)
{
    struct neighbour neighbour = {new_context(device), new_device_memory(MOST_BYTES), new_blocking_stream(),
                                  new_stream(), device != 0};
    REQUIRE(cuCtxPopCurrent(NULL));
    return neighbour;
}

static void write_late(const struct neighbour *neighbour, CUstream stream, CUdeviceptr word)
{
    REQUIRE(cuCtxPushCurrent(neighbour->context));
    REQUIRE(cuMemsetD32(word, 0, 1));
    REQUIRE(cuCtxSynchronize());
    gate_close(&gate, GATE_SOON_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuMemsetD32Async(word, ANSWER, 1, stream));
    REQUIRE(cuCtxPopCurrent(NULL));
}

enum way { PLAIN, PEER, LEGACY_ASYNC, WAY_COUNT };

static void copy_word(enum way way, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context)
{
    REQUIRE(way == PLAIN  ? cuMemcpy(to, from, sizeof(uint32_t))
            : way == PEER ? cuMemcpyPeer(to, to_context, from, from_context, sizeof(uint32_t))
                          : cuMemcpyDtoDAsync(to, from, sizeof(uint32_t), NULL));
}

static void test_copies_keep_the_owners_order(const struct neighbour *other, enum way way)
{
    CUstream stream = other->is_abroad && way != LEGACY_ASYNC ? other->independent : other->blocking;
    write_late(other, stream, other->memory);
    copy_word(way, memory, home, other->memory, other->context);
    settle(other->context);
    CHECK_EQUAL(word_at(memory), ANSWER);

    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, NULL);
    REQUIRE(cuMemsetD32Async(memory, OTHER_ANSWER, 1, NULL));
    copy_word(way, other->memory, other->context, memory, home);
    REQUIRE(cuMemcpyDtoHAsync(pinned, other->memory, sizeof *pinned, stream));
    CHECK(gate_open(&gate));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(*pinned, OTHER_ANSWER);

    write_late(other, NULL, other->memory);
    CHECK_EQUAL(word_at(other->memory), ANSWER);
    settle(other->context);
}

static void test_managed_copies_keep_the_owners_order(const struct neighbour *other, enum way way)
{
    CUdeviceptr managed;
    REQUIRE(cuCtxPushCurrent(other->context));
    REQUIRE(cuMemAllocManaged(&managed, sizeof(uint32_t), CU_MEM_ATTACH_GLOBAL));
    REQUIRE(cuCtxPopCurrent(NULL));
    write_late(other, other->is_abroad && way == PEER ? other->independent : other->blocking, managed);
    copy_word(way, memory, home, managed, other->context);
    settle(other->context);
    CHECK_EQUAL(word_at(memory), ANSWER);
    REQUIRE(cuMemFree(managed));
}

static void test_async_calls_return(const struct neighbour *other)
{
    CUstream stream = new_stream();
    pageable[1] = OTHER_ANSWER;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuMemcpyHtoDAsync(other->memory, pageable, MOST_BYTES, stream));
    REQUIRE(cuMemsetD32Async(other->memory, ANSWER, 1, stream));
    REQUIRE(cuMemcpyPeerAsync(memory, home, other->memory, other->context, MOST_BYTES, stream));
    REQUIRE(cuMemcpyDtoHAsync(pinned, other->memory, sizeof *pinned, stream));
    pageable[1] = *pinned = 0;
    CHECK(gate_open(&gate));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(*pinned, ANSWER);
    CHECK_EQUAL(word_at(memory), ANSWER);
    CHECK_EQUAL(word_at(memory + sizeof *pinned), OTHER_ANSWER);
}

static void test_frees_wait_for_the_other_device(const struct neighbour *other)
{
    for (int managed = 0; managed < 2; managed++) {
        CUdeviceptr shared = managed ? 0 : (uintptr_t)new_pinned_memory(sizeof(uint32_t));
        if (managed)
            REQUIRE(cuMemAllocManaged(&shared, sizeof(uint32_t), CU_MEM_ATTACH_GLOBAL));
        write_late(other, other->independent, shared);
        REQUIRE(managed ? cuMemFree(shared) : cuMemFreeHost((void *)shared));
        CHECK_EQUAL(cuStreamQuery(other->independent), CUDA_SUCCESS);
        settle(other->context);
    }

    CUdeviceptr source = new_device_memory(LARGE_BYTES);
    REQUIRE(cuMemsetD32(source, ANSWER, 1));
    REQUIRE(cuCtxSynchronize());
    gate_close(&gate, GATE_SOON_POLLS);
    gate_hold(&gate, other->independent);
    REQUIRE(cuMemcpyDtoDAsync(other->memory, source, sizeof(uint32_t), other->independent));
    REQUIRE(cuMemFree(source));
    REQUIRE(cuMemsetD32(new_device_memory(LARGE_BYTES), 0, 1));
    settle(other->context);
    CHECK_EQUAL(word_at(other->memory), ANSWER);
}

static void test_ending_context_waits_for_the_other_device(const struct neighbour *other)
{
    for (int on_host = 0; on_host < 2; on_host++) {
        CUcontext ending = new_context(0);
        CUdeviceptr source = on_host ? (uintptr_t)new_pinned_memory(LARGE_BYTES) : new_device_memory(LARGE_BYTES);
        REQUIRE(cuMemsetD32(source, ANSWER + on_host, 1));
        REQUIRE(cuCtxSynchronize());
        gate_close(&gate, GATE_SOON_POLLS);
        gate_hold(&gate, other->independent);
        REQUIRE(cuMemcpyAsync(other->memory, source, sizeof(uint32_t), other->independent));
        REQUIRE(cuCtxDestroy(ending));
        settle(other->context);
        CHECK_EQUAL(word_at(other->memory), ANSWER + on_host);
    }
}

static void *reset_first_device(UNUSED void *unused)
{
    REQUIRE(cuDevicePrimaryCtxReset(0));
    return NULL;
}

static void test_reset_holds_up_no_other_device(void)
{
    CUcontext primary;
    pthread_t resetter;
    REQUIRE(cuDevicePrimaryCtxRetain(&primary, 0));
    REQUIRE(cuCtxPushCurrent(primary));
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, NULL);
    REQUIRE(cuCtxPopCurrent(NULL));
    REQUIRE(pthread_create(&resetter, NULL, reset_first_device, NULL));
    usleep(GATE_SOON_POLLS * GATE_POLL_US);
    REQUIRE(cuDevicePrimaryCtxRetain(&primary, 1));
    CHECK(gate_open(&gate));
    pthread_join(resetter, NULL);
    REQUIRE(cuDevicePrimaryCtxRelease(0));
    REQUIRE(cuDevicePrimaryCtxRelease(1));
}

/* ---- Stacks ---- */

static CUfunction kernel_with_stack(unsigned bytes)
{
    char ptx[KIB];
    snprintf(ptx, sizeof ptx,
             ".version 7.0\n.target sm_75\n.address_size 64\n"
             ".visible .entry count(.param .u64 word) { .local .align 4 .b8 stack[%u]; .reg .b64 a, b, c; .reg .b32 r;"
             "mov.u64 a, stack; cvt.u64.u32 b, %%tid.x; add.u64 b, a, b; st.volatile.local.u32 [b], 1;"
             "ld.volatile.local.u32 r, [a]; ld.param.u64 c, [word]; red.global.add.u32 [c], r; ret; }\n",
             bytes);
    return load_function(ptx, "count");
}

static void count_in(CUstream stream, CUfunction kernel)
{
    REQUIRE(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&memory}, NULL));
}

static void test_stacks_grow_before_the_launch(void)
{
    CUfunction shallow = kernel_with_stack(KIB), deep = kernel_with_stack(2 * KIB);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE(cuMemsetD32Async(memory, 0, 1, stream));
    count_in(stream, shallow);
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    count_in(stream, deep);
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuGraphLaunch(executable, stream));
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());

    REQUIRE(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 3 * KIB));
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    count_in(stream, shallow);
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(word_at(memory), 3);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

/* ---- Conditional nodes ---- */

static CUDA_MEMSET_NODE_PARAMS fill_of(CUdeviceptr word, uint32_t value)
{
    return (CUDA_MEMSET_NODE_PARAMS){word, 0, value, sizeof value, 1, 1};
}

/* Each launch keeps the body that it was launched with, though the graph changes and ends before any has run. */
static void test_conditional_graphs_do_not_wait(void)
{
    enum { LAUNCHES = 3, DISABLED_LAUNCH = 1 };
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    CUgraphNode node, fill;
    CUgraphNodeParams branch = {CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                .conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = home}};
    CUDA_MEMSET_NODE_PARAMS parameters = fill_of(memory, 0);
    REQUIRE(cuGraphCreate(&graph, 0));
    REQUIRE(cuGraphConditionalHandleCreate(&branch.conditional.handle, graph, home, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
    REQUIRE(cuGraphAddNode(&node, graph, NULL, NULL, 0, &branch));
    REQUIRE(cuGraphAddMemsetNode(&fill, branch.conditional.phGraph_out[0], NULL, 0, &parameters, home));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuMemsetD32Async(memory, 0, LAUNCHES, stream));

    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    for (unsigned launch = 0; launch < LAUNCHES; launch++) {
        parameters = fill_of(memory + launch * sizeof(uint32_t), ANSWER + launch);
        REQUIRE(cuGraphExecMemsetNodeSetParams(executable, fill, &parameters, home));
        REQUIRE(cuGraphNodeSetEnabled(executable, fill, launch != DISABLED_LAUNCH));
        REQUIRE(cuGraphLaunch(executable, stream));
    }
    REQUIRE(cuMemcpyDtoHAsync(pinned, memory, LAUNCHES * sizeof *pinned, stream));
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
    CHECK(gate_open(&gate));
    REQUIRE(cuStreamSynchronize(stream));
    for (unsigned launch = 0; launch < LAUNCHES; launch++)
        CHECK_EQUAL(pinned[launch], launch == DISABLED_LAUNCH ? 0 : ANSWER + launch);
}

/* ---- Interprocess events ---- */

static void test_records_at_any_distance(unsigned distance, unsigned held_streams)
{
    CUstream slow = new_stream(), fast = new_stream(), consumer = new_stream();
    CUevent event;
    REQUIRE(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    pinned[0] = pinned[1] = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, slow);
    REQUIRE(cuMemsetD32Async(memory, ANSWER + distance, 1, slow));
    REQUIRE(cuEventRecord(event, slow));
    REQUIRE(cuStreamWaitEvent(consumer, event, 0));
    REQUIRE(cuMemcpyDtoHAsync(pinned, memory, sizeof *pinned, consumer));
    for (unsigned i = 0; i < distance; i++)
        REQUIRE(cuEventRecord(event, fast));
    REQUIRE(cuEventSynchronize(event));
    for (unsigned i = 0; i < held_streams; i++) {
        CUstream held = new_stream();
        gate_hold(&gate, held);
        REQUIRE(cuEventRecord(event, held));
        REQUIRE(cuStreamDestroy(held));
    }
    CHECK_EQUAL(cuStreamQuery(consumer), CUDA_ERROR_NOT_READY);
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(pinned[0], ANSWER + distance);
    CHECK_EQUAL(cuEventQuery(event), CUDA_SUCCESS);
    REQUIRE(cuEventDestroy(event));
}

int main(void)
{
    enum { HELD_STREAMS = 40 };
    static const unsigned distances[] = {1, 30, 31, 32, 62, 200};
    int device_count = 0;
    home = new_context(0);
    REQUIRE(cuDeviceGetCount(&device_count));
    memory = new_device_memory(MOST_BYTES);
    pinned = new_pinned_memory(MOST_BYTES);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        test_pageable_sources(sizes[i]);
    test_host_destinations();
    test_host_copy_behind_own_gate();
    test_wait_in_legacy_stream_is_a_barrier();
    for (CUdevice device = 0; device < MIN(device_count, 2); device++) {
        struct neighbour other = new_neighbour(device);
        for (enum way way = 0; way < WAY_COUNT; way++) {
            test_copies_keep_the_owners_order(&other, way);
            test_managed_copies_keep_the_owners_order(&other, way);
        }
        test_async_calls_return(&other);
        if (other.is_abroad) {
            test_frees_wait_for_the_other_device(&other);
            test_ending_context_waits_for_the_other_device(&other);
            test_reset_holds_up_no_other_device();
        }
        REQUIRE(cuCtxDestroy(other.context));
    }
    test_stacks_grow_before_the_launch();
    test_conditional_graphs_do_not_wait();
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        test_records_at_any_distance(distances[i], i % 2 * HELD_STREAMS);
    REQUIRE(cuCtxDestroy(home));
    return check_summary();
}
