/* Graphs after many edits, against a model, and captures with long frontiers. */
#include "tests/support/graphs.h"

enum { PLACES = 24, EDITS = 40000, EDITS_BETWEEN_CHECKS = 97, NODE_EDIT_ODDS = 20, MANY = 20000 };

/* Each node and edge has the number of the edit that made it, or 0. */
struct model {
    CUgraph outer, graph;
    CUgraphNode nodes[PLACES];
    unsigned made[PLACES], edges[PLACES][PLACES];
};

static unsigned place_of(const struct model *model, CUgraphNode node)
{
    unsigned place = 0;
    while (place + 1 < PLACES && !(model->made[place] && model->nodes[place] == node))
        place++;
    CHECK(model->made[place] && model->nodes[place] == node);
    return place;
}

/* The list must be all that has a number, in the order of those. */
static void check_list(const struct model *model, const CUgraphNode *list, size_t count, const unsigned made[PLACES])
{
    size_t wanted = 0;
    for (unsigned place = 0; place < PLACES; place++)
        wanted += made[place] != 0;
    CHECK_EQUAL(count, wanted);
    for (size_t i = 0; i < count; i++)
        CHECK(made[place_of(model, list[i])] > (i ? made[place_of(model, list[i - 1])] : 0));
}

static size_t check_edges_of(const struct model *model, unsigned place)
{
    CUgraphNode list[PLACES];
    unsigned incoming[PLACES];
    size_t count = PLACES;
    REQUIRE(cuGraphNodeGetDependentNodes(model->nodes[place], list, NULL, &count));
    check_list(model, list, count, model->edges[place]);
    for (unsigned from = 0; from < PLACES; from++)
        incoming[from] = model->edges[from][place];
    count = PLACES;
    REQUIRE(cuGraphNodeGetDependencies(model->nodes[place], list, NULL, &count));
    check_list(model, list, count, incoming);
    return count;
}

/* The clone is of the graph around the edited one, which must notice the gaps inside it. */
static void check_model(const struct model *model)
{
    CUgraphNode list[PLACES];
    CUgraph clone, inner;
    size_t counted, count = PLACES, edges = 0;
    REQUIRE(cuGraphGetNodes(model->graph, NULL, &counted));
    for (unsigned place = 0; place < PLACES; place++)
        edges += model->made[place] ? check_edges_of(model, place) : 0;
    REQUIRE(cuGraphClone(&clone, model->outer));
    REQUIRE(cuGraphGetNodes(model->graph, list, &count));
    check_list(model, list, count, model->made);
    CHECK_EQUAL(counted, count);
    REQUIRE(cuGraphGetNodes(clone, list, &(size_t){1}));
    REQUIRE(cuGraphChildGraphNodeGetGraph(*list, &inner));
    REQUIRE(cuGraphGetEdges(inner, NULL, NULL, NULL, &count));
    CHECK_EQUAL(count, edges);
    REQUIRE(cuGraphDestroy(clone));
}

static void toggle_node(struct model *model, unsigned place, unsigned edit)
{
    REQUIRE(model->made[place] ? cuGraphDestroyNode(model->nodes[place])
                               : cuGraphAddEmptyNode(&model->nodes[place], model->graph, NULL, 0));
    model->made[place] = model->made[place] ? 0 : edit;
    for (unsigned other = 0; other < PLACES; other++)
        model->edges[place][other] = model->edges[other][place] = 0;
}

static void toggle_edge(struct model *model, unsigned from, unsigned to, unsigned edit)
{
    bool exists = model->edges[from][to];
    CUgraphNode *a = &model->nodes[from], *b = &model->nodes[to];
    CHECK_EQUAL((exists ? cuGraphAddDependencies : cuGraphRemoveDependencies)(model->graph, a, b, NULL, 1),
                CUDA_ERROR_INVALID_VALUE);
    REQUIRE((exists ? cuGraphRemoveDependencies : cuGraphAddDependencies)(model->graph, a, b, NULL, 1));
    model->edges[from][to] = exists ? 0 : edit;
}

static void random_edits(void)
{
    struct model model = {new_graph()};
    CUgraphNode owner;
    unsigned seed = 0;
    REQUIRE(cuGraphAddChildGraphNode(&owner, model.outer, NULL, 0, new_graph()));
    REQUIRE(cuGraphChildGraphNodeGetGraph(owner, &model.graph));
    for (unsigned edit = 1; edit <= EDITS; edit++) {
        unsigned from = rand_r(&seed) % PLACES, to = rand_r(&seed) % PLACES;
        if (!model.made[from] || rand_r(&seed) % NODE_EDIT_ODDS == 0)
            toggle_node(&model, from, edit);
        else if (model.made[to] && from != to)
            toggle_edge(&model, from, to, edit);
        if (edit % EDITS_BETWEEN_CHECKS == 0)
            check_model(&model);
    }
    REQUIRE(cuGraphDestroy(model.outer));
}

static void count_call(void *calls)
{
    ++*(_Atomic unsigned *)calls;
}

static void check_calls(CUgraph graph, _Atomic unsigned *calls, unsigned wanted)
{
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, NULL));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(*calls, wanted);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void thinned_fan(void)
{
    enum { KEEP_EVERY = 100 };
    static CUgraphNode nodes[MANY];
    _Atomic unsigned calls = 0;
    const CUDA_HOST_NODE_PARAMS call = {count_call, (void *)&calls};
    CUgraph graph = new_graph();
    CUgraphNode root, end;
    REQUIRE(cuGraphAddEmptyNode(&root, graph, NULL, 0));
    for (unsigned i = 0; i < MANY; i++)
        REQUIRE(cuGraphAddHostNode(&nodes[i], graph, &root, 1, &call));
    CHECK_EQUAL(cuGraphAddEmptyNode(&end, graph, (CUgraphNode[]){nodes[0], nodes[1], nodes[0]}, 3),
                CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuGraphAddEmptyNode(&end, graph, nodes, MANY));
    for (unsigned i = 0; i < MANY; i++)
        if (i % KEEP_EVERY)
            REQUIRE(cuGraphDestroyNode(nodes[i]));
    check_calls(graph, &calls, MANY / KEEP_EVERY);
}

static void long_frontier(void)
{
    enum { CALLS = 1000 };
    CUstream origin = new_stream(), side = new_stream();
    CUevent event;
    CUgraph graph;
    CUstreamCaptureStatus status;
    const CUgraphNode *frontier;
    size_t count;
    _Atomic unsigned calls = 0;
    REQUIRE(cuEventCreate(&event, 0));
    REQUIRE(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (unsigned i = 0; i < CALLS; i++) {
        REQUIRE(cuLaunchHostFunc(origin, count_call, (void *)&calls));
        REQUIRE(cuEventRecord(event, origin));
        REQUIRE(cuStreamWaitEvent(side, event, 0));
        REQUIRE(cuStreamWaitEvent(side, event, 0));
    }
    for (unsigned flags = 0; flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES; flags++) {
        REQUIRE(cuStreamGetCaptureInfo(side, &status, NULL, NULL, &frontier, NULL, &count));
        CHECK_EQUAL(count, CALLS);
        REQUIRE(cuStreamUpdateCaptureDependencies(side, (CUgraphNode *)frontier, NULL, count, flags));
    }
    REQUIRE(cuLaunchHostFunc(side, count_call, (void *)&calls));
    REQUIRE(cuEventRecord(event, side));
    REQUIRE(cuStreamWaitEvent(origin, event, 0));
    REQUIRE(cuStreamEndCapture(origin, &graph));
    REQUIRE(cuGraphGetEdges(graph, NULL, NULL, NULL, &count));
    CHECK_EQUAL(count, 2 * CALLS - 1);
    check_calls(graph, &calls, CALLS + 1);
}

int main(void)
{
    new_context(0);
    random_edits();
    thinned_fan();
    long_frontier();
    return check_summary();
}
