/* A graph records an event whose last record was in a capture. That makes the event usable again, and must not take the
 * lock of captures under the executable's, which a build with lock ranks would stop. */
#include "tests/support/graphs.h"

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
    return check_summary();
}
