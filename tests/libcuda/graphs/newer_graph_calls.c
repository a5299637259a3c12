/* What graphs have gained since CUDA 13.0: numbers, parameters of any node, batches of copies, and recapture. */
#include "tests/support/gate.h"
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

static CUcontext context;
static CUfunction mix;
static CUstream stream;
static uint32_t *words;

static CUdeviceptr word(size_t index)
{
    return (uintptr_t)&words[index];
}

static void run(CUgraphExec executable)
{
    REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuStreamSynchronize(stream));
}

static void test_numbers(void)
{
    CUgraph graph = new_graph(), clone, home;
    CUgraphNode first, second, third, cloned;
    unsigned graph_id, clone_id, executable_id, before, after, other;
    unsigned long long tools_id, cloned_tools_id;
    REQUIRE(cuGraphAddEmptyNode(&first, graph, NULL, 0));
    REQUIRE(cuGraphAddEmptyNode(&second, graph, NULL, 0));
    REQUIRE(cuGraphNodeGetLocalId(second, &before));
    REQUIRE(cuGraphDestroyNode(first));
    REQUIRE(cuGraphAddEmptyNode(&third, graph, NULL, 0));
    REQUIRE(cuGraphClone(&clone, graph));
    REQUIRE(cuGraphNodeGetLocalId(second, &after));
    REQUIRE(cuGraphNodeGetLocalId(third, &other));
    CHECK(before == after && other != after);

    REQUIRE(cuGraphGetId(graph, &graph_id));
    REQUIRE(cuGraphGetId(clone, &clone_id));
    REQUIRE(cuGraphExecGetId(instantiate(graph), &executable_id));
    CHECK(graph_id != clone_id && executable_id != graph_id && executable_id != clone_id);
    REQUIRE(cuGraphNodeFindInClone(&cloned, second, clone));
    REQUIRE(cuGraphNodeGetContainingGraph(cloned, &home));
    REQUIRE(cuGraphNodeGetToolsId(second, &tools_id));
    REQUIRE(cuGraphNodeGetToolsId(cloned, &cloned_tools_id));
    CHECK(home == clone && tools_id != cloned_tools_id);
}

static void test_parameters(void)
{
    CUdeviceptr out = word(0);
    uint32_t seed = 9;
    CUgraphNodeParams given = {CU_GRAPH_NODE_TYPE_KERNEL}, found;
    given.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){mix, 1, 1, 1, 1, 1, 1, 0, (void *[]){&out, &out, &out, &out, &seed}};
    CUgraph graph = new_graph();
    CUgraphNode node;
    REQUIRE(cuGraphAddNode_v3(&node, graph, NULL, NULL, 0, &given));
    REQUIRE(cuGraphNodeGetParams(node, &found));
    CHECK(found.type == CU_GRAPH_NODE_TYPE_KERNEL && found.kernel.func == mix && found.kernel.ctx == context);
    CHECK_EQUAL(*(uint32_t *)found.kernel.kernelParams[INPUTS + 1], seed);
    REQUIRE(cuGraphNodeSetParams_v2(node, &found));

    given.kernel.ctx = new_context(0);
    REQUIRE(cuCtxSetCurrent(context));
    CHECK_EQUAL(cuGraphAddNode_v3(&node, graph, NULL, NULL, 0, &given), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(cuGraphAddNode(&node, graph, NULL, NULL, 0, &given));

    REQUIRE(cuGraphAddChildGraphNode(&node, graph, NULL, 0, new_graph()));
    REQUIRE(cuGraphNodeGetParams(node, &found));
    CHECK_EQUAL(cuGraphAddNode_v3(&node, new_graph(), NULL, NULL, 0, &found), CUDA_ERROR_INVALID_VALUE);
}

static void test_batch_node(void)
{
    CUdeviceptr to[] = {word(0), word(1)}, from[] = {word(2), word(3)};
    size_t bytes[] = {sizeof *words, sizeof *words};
    CUmemcpyAttributes ordered = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUgraphNodeParams given = {CU_GRAPH_NODE_TYPE_MEMCPY_BATCH,
                               .memcpyBatch = {2, to, from, bytes, &ordered, &(size_t){0}, 1}};
    CUgraph graph = new_graph();
    CUgraphNode node;
    REQUIRE(cuGraphAddNode(&node, graph, NULL, NULL, 0, &given));
    bytes[0] = 0;
    CUgraphExec executable = instantiate(graph);
    words[2] = 20, words[3] = 30;
    run(executable);
    CHECK(words[0] == 20 && words[1] == 30);

    words[2]++, words[3]++;
    REQUIRE(cuGraphExecNodeSetParams(executable, node, &given));
    REQUIRE(cuGraphNodeSetEnabled(executable, node, 0));
    run(executable);
    CHECK(words[0] == 20 && words[1] == 30);
    REQUIRE(cuGraphNodeSetEnabled(executable, node, 1));
    run(executable);
    CHECK(words[0] == 20 && words[1] == 31);
    given.memcpyBatch.count = 1;
    CHECK_EQUAL(cuGraphExecNodeSetParams(executable, node, &given), CUDA_ERROR_INVALID_VALUE);
}

/* ---- Recapture ---- */

struct heard {
    CUgraphExec executable; /* to bring up to date */
    unsigned changes, errors;
    CUresult answer;
};

static CUresult hear(void *data, CUgraphNode node, const CUgraphNodeParams *original,
                     const CUgraphNodeParams *recaptured, CUgraphRecaptureStatus status)
{
    struct heard *heard = data;
    CUgraphNodeParams given = *recaptured;
    heard->errors += status == CU_GRAPH_RECAPTURE_ERROR;
    if (status == CU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE && CHECK_EQUAL(original->type, CU_GRAPH_NODE_TYPE_MEMSET)) {
        heard->changes += original->memset.value != recaptured->memset.value;
        CHECK_EQUAL(cuStreamEndCapture(stream, NULL), CUDA_ERROR_NOT_PERMITTED);
        REQUIRE(cuGraphExecNodeSetParams(heard->executable, node, &given));
    }
    return heard->answer;
}

/* words[0] = mix(value, value, value, 1), through memory that the graph allocates. */
static CUresult do_work(uint32_t value, size_t scratch_bytes)
{
    CUdeviceptr scratch, out = word(0);
    uint32_t seed = 1;
    void *parameters[] = {&out, &scratch, &scratch, &scratch, &seed};
    return cuMemAllocAsync(&scratch, scratch_bytes, stream) ?: cuMemsetD32Async(scratch, value, 1, stream) ?: cuLaunchKernel(mix, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL) ?: cuMemFreeAsync(scratch, stream);
}

static CUgraph capture_work(uint32_t value)
{
    CUgraph graph;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(do_work(value, sizeof value));
    REQUIRE(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void begin_again(CUgraph graph, struct heard *heard)
{
    REQUIRE(cuStreamBeginRecaptureToGraph(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph, heard ? hear : NULL, heard));
}

static void test_recapture(void)
{
    CUgraph graph = capture_work(1), ended;
    struct heard heard = {instantiate(graph)};
    CUuserObject object;
    sem_t released;
    size_t count;
    sem_init(&released, 0, 0);
    REQUIRE(cuUserObjectCreate(&object, &released, post_semaphore, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    REQUIRE(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));

    begin_again(graph, &heard);
    REQUIRE(do_work(2, sizeof *words));
    REQUIRE(cuStreamEndCapture(stream, &ended));
    await_semaphore(&released);
    REQUIRE(cuGraphGetNodes(graph, NULL, &count));
    CHECK(ended == graph && count == 4 && heard.changes == 1 && !heard.errors);
    run(heard.executable);
    CHECK_EQUAL(words[0], mix_on_host(2, 2, 2, 1));

    begin_again(graph, NULL);
    REQUIRE(do_work(3, sizeof *words));
    REQUIRE(cuStreamEndCapture(stream, &ended));
    REQUIRE(cuGraphExecDestroy(heard.executable));
    run(instantiate(graph));
    CHECK_EQUAL(words[0], mix_on_host(3, 3, 3, 1));
}

static void test_failed_recaptures(void)
{
    enum { OTHER_MEMORY, OTHER_TYPE, TOO_MUCH, TOO_LITTLE, VETOED, CASES };
    for (unsigned kind = 0; kind < CASES; kind++) {
        CUgraph graph = capture_work(1), ended;
        struct heard heard = {instantiate(graph), .answer = kind == VETOED ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS};
        begin_again(graph, &heard);
        if (kind == TOO_MUCH)
            REQUIRE(do_work(1, sizeof *words));
        CUresult result = kind == TOO_LITTLE   ? cuStreamEndCapture(stream, &ended)
                          : kind == OTHER_TYPE ? cuMemsetD32Async(word(0), 0, 1, stream)
                                               : do_work(2, kind == OTHER_MEMORY ? 2 * sizeof *words : sizeof *words);
        CHECK_EQUAL(result, CUDA_ERROR_GRAPH_RECAPTURE_FAILURE);
        CHECK_EQUAL(heard.errors, kind == OTHER_MEMORY || kind == OTHER_TYPE);
        if (kind != TOO_LITTLE)
            CHECK_EQUAL(cuStreamEndCapture(stream, &ended), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        REQUIRE(cuGraphExecDestroy(heard.executable));
        REQUIRE(cuGraphDestroy(graph));
    }
}

int main(void)
{
    context = new_context(0);
    mix = load_function(mix_ptx, "mix");
    stream = new_stream();
    words = pinned_words(4);
    test_numbers();
    test_parameters();
    test_batch_node();
    test_recapture();
    test_failed_recaptures();
    return check_summary();
}
