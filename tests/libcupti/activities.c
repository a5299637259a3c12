/* The activity API, as Kineto and XLA use it. It runs on a real GPU too. Times are held only against one another. */
#include "libcupti/cupti.h"
#include "tests/support/gate.h"
#include "tests/support/traced_work.h"
#include "util/array.h"

#include <cuda_runtime_api.h>

enum { BUFFER_BYTES = 4096, LONG_NS = 2000000, CLOCK_ERROR_NS = 50000, MEMCPY_ASYNC_ID = 41, LAUNCH_ID = 307 };

union activity {
    CUpti_Activity any;
    CUpti_ActivityKernel13 kernel;
    CUpti_ActivityMemcpy7 copy;
    CUpti_ActivityMemset5 fill;
    CUpti_ActivityAPI call;
    CUpti_ActivityExternalCorrelation external;
    CUpti_ActivitySynchronization2 wait;
};

static const CUpti_ActivityKind usual_kinds[] = {
    CUPTI_ACTIVITY_KIND_MEMCPY,          CUPTI_ACTIVITY_KIND_MEMSET,   CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_DRIVER,          CUPTI_ACTIVITY_KIND_RUNTIME,  CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, CUPTI_ACTIVITY_KIND_OVERHEAD,
};

static CUcontext context;
static ARRAY(union activity) got;
static _Atomic bool refuses_buffers;
static _Atomic int buffers_out;

static void request(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = refuses_buffers ? NULL : malloc(BUFFER_BYTES + sizeof(union activity));
    *bytes = BUFFER_BYTES;
    *most_records = 0;
    buffers_out += *buffer != NULL;
}

static void complete(UNUSED CUcontext unused, UNUSED uint32_t stream, uint8_t *buffer, UNUSED size_t bytes, size_t used)
{
    CUptiResult result;
    for (CUpti_Activity *record = NULL; !(result = cuptiActivityGetNextRecord(buffer, used, &record));)
        CHECK(ARRAY_PUSH(&got, *(union activity *)record));
    CHECK_EQUAL(result, CUPTI_ERROR_MAX_LIMIT_REACHED);
    free(buffer);
    buffers_out--;
}

static void start(void)
{
    got.count = 0;
    for (size_t i = 0; i < COUNT_OF(usual_kinds); i++)
        CHECK_EQUAL(cuptiActivityEnable(usual_kinds[i]), CUPTI_SUCCESS);
}

static void stop(void)
{
    for (size_t i = 0; i < COUNT_OF(usual_kinds); i++)
        CHECK_EQUAL(cuptiActivityDisable(usual_kinds[i]), CUPTI_SUCCESS);
    CHECK_EQUAL(cuptiActivityFlushAll(0), CUPTI_SUCCESS);
    CHECK_EQUAL(buffers_out, 0);
}

static void finish(void)
{
    REQUIRE(cuCtxSynchronize());
    stop();
}

static size_t count_of(CUpti_ActivityKind kind)
{
    size_t count = 0;
    ARRAY_FOR_EACH (activity, &got)
        count += activity->any.kind == kind;
    return count;
}

/* The first activity of the kind of which the condition holds, as `it`. The test ends if there is none. */
#define FIND(member, wanted, condition)                                            \
    ({                                                                             \
        const __typeof__(got.items->member) *found = NULL;                         \
        ARRAY_FOR_EACH (candidate, &got) {                                         \
            const __typeof__(got.items->member) *it = &candidate->member;          \
            if (!found && it->kind == CUPTI_ACTIVITY_KIND_##wanted && (condition)) \
                found = it;                                                        \
        }                                                                          \
        REQUIRE(!found);                                                           \
        found;                                                                     \
    })
#define KERNEL_OF(blocks) FIND(kernel, CONCURRENT_KERNEL, it->gridX == (blocks))

static uint32_t id_of(CUstream stream)
{
    uint32_t id = 0;
    CHECK_EQUAL(cuptiGetStreamId(context, stream, &id), CUPTI_SUCCESS);
    return id;
}

static uint64_t now(void)
{
    uint64_t time = 0;
    CHECK_EQUAL(cuptiGetTimestamp(&time), CUPTI_SUCCESS);
    return time;
}

static void kernels_have_their_facts_and_calls(void)
{
    CUstream stream = new_stream();
    uint64_t length = LONG_NS, popped = 0;
    start();
    uint64_t before = now();
    CHECK_EQUAL(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 77), CUPTI_SUCCESS);
    REQUIRE(cuLaunchKernel(linger_function, 3, 2, 1, 4, 5, 2, 256, stream, (void *[]){&length}, NULL));
    CHECK_EQUAL(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &popped), CUPTI_SUCCESS);
    linger(stream, 1, LONG_NS);
    REQUIRE(cuStreamSynchronize(stream));
    uint64_t after = now();
    stop();

    const CUpti_ActivityKernel13 *first = KERNEL_OF(3), *second = KERNEL_OF(1);
    const CUpti_ActivityAPI *call = FIND(call, DRIVER, it->correlationId == first->correlationId);
    CHECK(!strcmp(first->name, "_Z6lingery") && first->gridY == 2 && first->blockX == 4 && first->blockY == 5);
    CHECK(first->blockZ == 2 && first->dynamicSharedMemory == 256 && first->staticSharedMemory == 96);
    CHECK_EQUAL(first->registersPerThread, attribute_of(linger_function, CU_FUNC_ATTRIBUTE_NUM_REGS));
    CHECK(first->streamId == id_of(stream) && first->deviceId == 0 && !first->graphId);
    CHECK(call->cbid == LAUNCH_ID && call->threadId == (uint32_t)pthread_self() &&
          call->processId == (uint32_t)getpid());
    CHECK(before <= call->start + CLOCK_ERROR_NS && call->start <= first->start && first->end <= second->start);
    CHECK(first->end - first->start + CLOCK_ERROR_NS >= LONG_NS &&
          second->end - second->start + CLOCK_ERROR_NS >= LONG_NS);
    CHECK(second->end <= after + CLOCK_ERROR_NS);
    CHECK(popped == 77 && count_of(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) == 1);
    FIND(external, EXTERNAL_CORRELATION, it->externalId == 77 && it->correlationId == first->correlationId);
    CHECK(FIND(wait, SYNCHRONIZATION, it->streamId == id_of(stream))->end + CLOCK_ERROR_NS >= second->end);
    CHECK_EQUAL(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, NULL),
                CUPTI_ERROR_QUEUE_EMPTY);
}

/* The driver has another way for nearly each size and side, on an idle stream and on a busy one. */
static void each_copy_is_one_activity(bool is_busy)
{
    static const size_t sizes[] = {4, 40000, 300000, 6 * MIB};
    static const uint8_t kinds[] = {CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                                    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    const size_t half = sizes[COUNT_OF(sizes) - 1];
    char *pageable = calloc(2, half), *pinned = new_pinned_memory(2 * half);
    const CUdeviceptr sides[] = {(uintptr_t)pageable, (uintptr_t)pinned, new_device_memory(2 * half)};
    CUstream stream = new_stream();
    start();
    for (unsigned i = 0; i < COUNT_OF(sizes) * 3 * 3; i++) {
        if (is_busy)
            linger(stream, 1, LONG_NS / 4);
        REQUIRE(cuMemcpyAsync(sides[i % 3] + half, sides[i / 3 % 3], sizes[i / 9], stream));
        REQUIRE(cuMemsetD8Async(sides[2], i, sizes[i / 9], stream));
        REQUIRE(cuStreamSynchronize(stream));
    }
    stop();
    CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), is_busy * COUNT_OF(sizes) * 9);
    CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_MEMCPY), COUNT_OF(sizes) * 9);
    CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_MEMSET), COUNT_OF(sizes) * 9);
    for (unsigned i = 0; i < COUNT_OF(sizes) * 9; i++) {
        const CUpti_ActivityMemcpy7 *copy = FIND(
            copy, MEMCPY, it->bytes == sizes[i / 9] && it->dstKind == kinds[i % 3] && it->srcKind == kinds[i / 3 % 3]);
        const CUpti_ActivityMemset5 *fill = FIND(fill, MEMSET, it->value == i && it->bytes == sizes[i / 9]);
        CHECK(copy->start <= copy->end && copy->end <= fill->start && fill->start <= fill->end);
        CHECK_EQUAL(copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, i % 3 == 2 && i / 3 % 3 != 2);
        CHECK_EQUAL(copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, i % 3 != 2 && i / 3 % 3 == 2);
        if (is_busy)
            CHECK(FIND(kernel, CONCURRENT_KERNEL, it->correlationId == copy->correlationId - 1)->end <= copy->start);
    }
    free(pageable);
}

static void runtime_calls_hide_the_drivers(void)
{
    CUdeviceptr memory = new_device_memory(2 * MIB);
    CHECK_EQUAL(cudaFree(NULL), cudaSuccess);
    start();
    CHECK_EQUAL(cudaMemcpyAsync((void *)memory, (char *)memory + MIB, MIB, cudaMemcpyDefault, NULL), cudaSuccess);
    CHECK_EQUAL(cuptiActivityEnableRuntimeApi(MEMCPY_ASYNC_ID, false), CUPTI_SUCCESS);
    CHECK_EQUAL(cudaMemcpyAsync((void *)memory, (char *)memory + MIB, KIB, cudaMemcpyDefault, NULL), cudaSuccess);
    CHECK_EQUAL(cudaDeviceSynchronize(), cudaSuccess);
    stop();
    CHECK(count_of(CUPTI_ACTIVITY_KIND_RUNTIME) == 2 && count_of(CUPTI_ACTIVITY_KIND_DRIVER) == 0);
    CHECK_EQUAL(FIND(call, RUNTIME, it->cbid == MEMCPY_ASYNC_ID)->correlationId,
                FIND(copy, MEMCPY, it->bytes == MIB)->correlationId);
}

/* A stream that is held holds back neither another stream nor its records. What it was given is served later. */
static void streams_stay_apart(void)
{
    struct gate gate = {0};
    CUstream held = new_stream(), other = new_stream();
    gate_close(&gate, GATE_LATE_POLLS);
    start();
    gate_hold(&gate, held);
    linger(held, 1, 0);
    linger(other, 2, 0);
    REQUIRE(cuStreamSynchronize(other));
    stop();
    CHECK(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == 1 && KERNEL_OF(2)->streamId == id_of(other));
    uint64_t opened = now();
    linger(held, 3, 0);
    CHECK(gate_open(&gate));
    finish();
    CHECK(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == 2 && KERNEL_OF(1)->start + CLOCK_ERROR_NS >= opened);
}

static void starts_behind_work_that_is_not_recorded(void)
{
    CUstream stream = new_stream();
    uint64_t before = now();
    linger(stream, 1, 10 * (uint64_t)LONG_NS);
    start();
    linger(stream, 2, 0);
    finish();
    CHECK(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == 1);
    CHECK(KERNEL_OF(2)->start + CLOCK_ERROR_NS >= before + 10 * (uint64_t)LONG_NS);
}

/* The graph is older than the recording, and outlives it. */
static void each_launch_of_a_graph_has_its_own_times(void)
{
    enum { LAUNCHES = 12 };
    CUstream stream = new_stream();
    CUgraphExec diamond = instantiate(new_diamond(LONG_NS / 4));
    uint32_t graph_id = 0;
    CHECK_EQUAL(cuptiGetGraphExecId(diamond, &graph_id), CUPTI_SUCCESS);
    for (unsigned round = 0; round < 2; round++) {
        REQUIRE(cuGraphLaunch(diamond, stream));
        start();
        for (unsigned i = 0; i < LAUNCHES; i++)
            REQUIRE(cuGraphLaunch(diamond, stream));
        finish();
        CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), 4 * LAUNCHES);
        uint64_t last_end = 0;
        for (uint32_t i = 0, first = FIND(call, DRIVER, true)->correlationId; i < LAUNCHES; i++) {
            const CUpti_ActivityKernel13 *nodes[4];
            for (int n = 0; n < 4; n++) {
                nodes[n] = FIND(kernel, CONCURRENT_KERNEL, it->correlationId == first + i && it->gridX == n + 1);
                CHECK(nodes[n]->graphId == graph_id && nodes[n]->graphNodeId == ((uint64_t)graph_id << 32 | n));
                CHECK(nodes[n]->end - nodes[n]->start + CLOCK_ERROR_NS >= LONG_NS / 4);
            }
            CHECK(last_end <= nodes[0]->start &&
                  nodes[0]->end <= MIN(nodes[1]->start, nodes[2]->start) + CLOCK_ERROR_NS);
            CHECK(MAX(nodes[1]->end, nodes[2]->end) <= nodes[3]->start + CLOCK_ERROR_NS);
            last_end = nodes[3]->end;
        }
    }
    REQUIRE(cuGraphLaunch(diamond, stream));
    REQUIRE(cuGraphExecDestroy(diamond));
    REQUIRE(cuStreamSynchronize(stream));
}

static void large_graphs_are_whole(void)
{
    enum { NODES = 1500 };
    CUgraph graph = new_graph();
    CUgraphNode last = add_linger(graph, NULL, 0, 1, 0);
    for (unsigned i = 1; i < NODES; i++)
        last = add_linger(graph, &last, 1, 1, 0);
    CUgraphExec line = instantiate(graph);
    start();
    REQUIRE(cuGraphLaunch(line, NULL));
    finish();
    CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), NODES);
}

/* A kernel before the node counts a word down into the condition, and so does the body. */
static void only_bodies_that_run_are_listed(CUgraphConditionalNodeType type)
{
    static const unsigned words[] = {4, 1, 4}; /* the second leaves the body out */
    CUgraph graph = new_graph();
    CUdeviceptr word = new_device_memory(sizeof(unsigned));
    CUgraphNodeParams choice = {CU_GRAPH_NODE_TYPE_CONDITIONAL, .conditional = {0, type, 1, .ctx = context}};
    CUgraphNode first, node, inner;
    REQUIRE(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 0, 0));
    const CUDA_KERNEL_NODE_PARAMS count =
        one_thread(count_down_function, (void *[]){&word, &choice.conditional.handle});
    REQUIRE(cuGraphAddKernelNode(&first, graph, NULL, 0, &count));
    REQUIRE(cuGraphAddNode(&node, graph, &first, NULL, 1, &choice));
    REQUIRE(cuGraphAddKernelNode(&inner, choice.conditional.phGraph_out[0], NULL, 0, &count));
    add_linger(graph, &node, 1, 2, 0);
    CUgraphExec executable = instantiate(graph);
    start();
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        REQUIRE(cuMemsetD32Async(word, words[i], 1, NULL));
        REQUIRE(cuGraphLaunch(executable, NULL));
    }
    finish();
    CHECK_EQUAL(count_of(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
                3 * 2 + 2 * (type == CU_GRAPH_COND_TYPE_WHILE ? 3 : 1));
    ARRAY_FOR_EACH (activity, &got)
        if (activity->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            FIND(call, DRIVER, it->correlationId == activity->kernel.correlationId);
}

static void records_without_a_buffer_are_counted(void)
{
    size_t dropped = 1;
    CHECK(!cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) && !dropped);
    got.count = 0;
    refuses_buffers = true;
    CHECK_EQUAL(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), CUPTI_SUCCESS);
    for (unsigned i = 0; i < 5; i++)
        linger(NULL, 1, 0);
    finish();
    refuses_buffers = false;
    CHECK(!cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) && dropped == 5 && !got.count);
}

static uint64_t read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static void times_are_on_the_clients_clock(void)
{
    CHECK_EQUAL(cuptiActivityRegisterTimestampCallback(read_ticks), CUPTI_SUCCESS);
    start();
    uint64_t before = read_ticks();
    linger(NULL, 1, LONG_NS);
    finish();
    CHECK(before <= KERNEL_OF(1)->start + CLOCK_ERROR_NS && KERNEL_OF(1)->end <= read_ticks() + CLOCK_ERROR_NS);
}

int main(void)
{
    context = use_primary_context();
    load_traced_kernels();
    CHECK_EQUAL(cuptiActivityRegisterCallbacks(request, complete), CUPTI_SUCCESS);
    kernels_have_their_facts_and_calls();
    each_copy_is_one_activity(false);
    each_copy_is_one_activity(true);
    runtime_calls_hide_the_drivers();
    streams_stay_apart();
    starts_behind_work_that_is_not_recorded();
    each_launch_of_a_graph_has_its_own_times();
    large_graphs_are_whole();
    only_bodies_that_run_are_listed(CU_GRAPH_COND_TYPE_IF);
    only_bodies_that_run_are_listed(CU_GRAPH_COND_TYPE_WHILE);
    records_without_a_buffer_are_counted();
    times_are_on_the_clients_clock();
    CHECK_EQUAL(cuptiFinalize(), CUPTI_SUCCESS);
    ARRAY_FREE(&got);
    return check_summary();
}
