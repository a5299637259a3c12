/* Graphs inside graphs work down to the limit, and every way past it is refused. */
#include "tests/support/graphs.h"

enum { LIMIT = 256, SEED = 17 };

static CUcontext context;

static CUresult add_child(CUgraph graph, CUgraph child, CUgraphChildGraphNodeOwnership ownership, CUgraphNode *node)
{
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_GRAPH, .graph = {child, ownership}};
    return cuGraphAddNode(node, graph, NULL, NULL, 0, &parameters);
}

static CUresult add_body(CUgraph graph, CUgraph *body)
{
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                    .conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context}};
    REQUIRE(cuGraphConditionalHandleCreate(&parameters.conditional.handle, graph, context, 1,
                                           CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUresult result = cuGraphAddNode(&(CUgraphNode){0}, graph, NULL, NULL, 0, &parameters);
    if (!result)
        *body = parameters.conditional.phGraph_out[0];
    return result;
}

static CUgraphNode add_fill(CUgraph graph, const uint32_t *word)
{
    CUgraphNode node;
    const CUDA_MEMSET_NODE_PARAMS fill = {(CUdeviceptr)word, 0, SEED, sizeof *word, 1, 1};
    REQUIRE(cuGraphAddMemsetNode(&node, graph, NULL, 0, &fill, context));
    return node;
}

static void check_launch(CUgraphExec executable, uint32_t *word, uint32_t wanted)
{
    *word = 0;
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(*word, wanted);
}

static void from_the_inside(uint32_t *word)
{
    CUgraph innermost = new_graph(), graph = innermost, spare = new_graph(), empty = new_graph(), clone;
    CUgraphNode fill = add_fill(graph, word), node, top = NULL;
    for (unsigned level = 0; level < LIMIT; level++) {
        CUgraph outer = new_graph();
        REQUIRE(add_child(outer, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, &top));
        graph = outer;
    }
    CHECK_EQUAL(add_child(spare, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, &node), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(add_child(spare, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE, &node), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(add_child(innermost, empty, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE, &node), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(cuGraphNodeSetParams(top, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph = {graph}}),
                CUDA_ERROR_NOT_SUPPORTED);

    REQUIRE(cuGraphClone(&clone, graph));
    REQUIRE(cuGraphNodeFindInClone(&node, fill, clone));
    REQUIRE(cuGraphDebugDotPrint(clone, "/dev/null", 0));
    CUgraphExec executable = instantiate(graph);
    CHECK_EQUAL(cuGraphExecChildGraphNodeSetParams(executable, top, clone), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    REQUIRE(cuGraphExecUpdate(executable, clone, &(CUgraphExecUpdateResultInfo){0}));
    check_launch(executable, word, SEED);
    REQUIRE(cuGraphNodeSetEnabled(executable, fill, false));
    check_launch(executable, word, 0);
    REQUIRE(cuGraphExecDestroy(executable));

    REQUIRE(cuGraphDestroyNode(top));
    REQUIRE(add_child(spare, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, &node));
}

static void from_the_outside(uint32_t *word)
{
    CUgraph graph = new_graph(), body = graph;
    for (unsigned level = 0; level < LIMIT; level++)
        REQUIRE(add_body(body, &body));
    CHECK_EQUAL(add_body(body, &(CUgraph){0}), CUDA_ERROR_NOT_SUPPORTED);
    add_fill(body, word);
    CUgraphExec executable = instantiate(graph);
    check_launch(executable, word, SEED);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void into_itself(void)
{
    CUgraph graph = new_graph(), child = new_graph();
    CUgraphNode node;
    REQUIRE(add_child(graph, child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, &node));
    CHECK_EQUAL(add_child(child, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE, &node), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(add_child(child, graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE, &node));
    REQUIRE(cuGraphDestroy(graph));
}

int main(void)
{
    context = new_context(0);
    uint32_t *word = pinned_words(1);
    from_the_inside(word);
    from_the_outside(word);
    into_itself();
    return check_summary();
}
