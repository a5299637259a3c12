/* A graph records an event whose last record was in a capture. That makes the event usable again, and must not take the
 * lock of captures under the executable's, which a build with lock ranks would stop. */
#include "tests/support/graphs.h"

/* As NCCL does: a side stream ends at a node that a call has added behind its joined work. */
static void test_added_node_needs_no_join(void)
{
    CUstream origin = new_stream(), side = new_stream();
    CUstreamCaptureStatus status;
    CUevent fork;
    CUgraph graph;
    CUgraphNode added;
    const CUgraphNode *frontier;
    size_t count;
    CUdeviceptr word = new_device_memory(sizeof(uint32_t));
    REQUIRE(cuEventCreate(&fork, CU_EVENT_DISABLE_TIMING));
    REQUIRE(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuMemsetD32Async(word, 1, 1, origin));
    REQUIRE(cuEventRecord(fork, origin));
    REQUIRE(cuStreamWaitEvent(side, fork, 0));
    REQUIRE(cuStreamGetCaptureInfo(side, &status, NULL, &graph, &frontier, NULL, &count));
    REQUIRE(cuGraphAddEmptyNode(&added, graph, frontier, count));
    REQUIRE(cuStreamUpdateCaptureDependencies(side, &added, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    CHECK_EQUAL(cuStreamEndCapture(origin, &graph), CUDA_SUCCESS);
}

int main(void)
{
    use_primary_context();
    CUstream stream = new_stream();
    CUgraph graph = new_graph();
    CUgraphNode node;
    CUevent event;
    REQUIRE(cuEventCreate(&event, CU_EVENT_DEFAULT));
    REQUIRE(cuGraphAddEventRecordNode(&node, graph, NULL, 0, event));
    CUgraphExec recorder = instantiate(graph);
    for (unsigned round = 0; round < 3; round++) {
        begin_capture(stream);
        REQUIRE(cuEventRecord(event, stream));
        REQUIRE(cuGraphExecDestroy(end_capture(stream)));
        CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_INVALID_VALUE);
        REQUIRE(cuGraphLaunch(recorder, stream));
        CHECK_EQUAL(cuEventSynchronize(event), CUDA_SUCCESS);
    }
    test_added_node_needs_no_join();
    return check_summary();
}
