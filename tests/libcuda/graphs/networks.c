/* Graphs that the GPU runs by itself: forks and joins of any width, programmatic edges, branches and loops. The same
 * kernels check waits between streams, and programmatic dependent launch in a stream. The argument multiplies the
 * rounds. */
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/random.h"

#define ANY_GPU_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

enum { MOST_NODES = 5000, MOST_DEPENDENCIES = 3 * MOST_NODES, SLOW_NS = 20000, LAUNCHES = 3 };

/* Before Hopper no kernel starts early, and PTX has no words for it. */
static const char with_early_starts[] = PTX_HEADER ".func start_dependents() { griddepcontrol.launch_dependents; }\n"
                                                   ".func await_dependencies() { griddepcontrol.wait; }\n";
static const char without_early_starts[] = ANY_GPU_HEADER ".func start_dependents() { ret; }\n"
                                                          ".func await_dependencies() { ret; }\n";

/* `visit` lets its dependents start, reads its first dependency's count into the cache, and may dawdle. Then it waits,
 * if told to, and checks that each dependency has run once more than itself.
 * `count` counts, and sets a condition to the remainder of that count. */
static const char kernels[] =
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".visible .entry visit(.param .u64 runs, .param .u64 list, .param .u32 length, .param .u32 ns, .param .u32 waits,\n"
    "                      .param .u64 errors)\n"
    "{\n"
    "    .reg .pred %p;\n"
    "    .reg .u32 %left, %ns, %waits, %own, %theirs, %early;\n"
    "    .reg .u64 %runs, %list, %other, %errors;\n"
    "    ld.param.u64 %runs, [runs];\n"
    "    ld.param.u64 %list, [list];\n"
    "    ld.param.u32 %left, [length];\n"
    "    ld.param.u32 %ns, [ns];\n"
    "    ld.param.u32 %waits, [waits];\n"
    "    ld.param.u64 %errors, [errors];\n"
    "    call start_dependents;\n"
    "    setp.eq.u32 %p, %waits, 0;\n"
    "    @%p ret;\n"
    "    setp.ne.u32 %p, %left, 0;\n"
    "    mov.u32 %early, 0;\n"
    "    @%p ld.global.u64 %other, [%list];\n"
    "    @%p ld.global.ca.u32 %early, [%other];\n"
    "    st.global.u32 [%errors + 4], %early;\n"
    "    call await_dependencies;\n"
    "    setp.ne.u32 %p, %ns, 0;\n"
    "    @%p nanosleep.u32 %ns;\n"
    "    ld.global.u32 %own, [%runs];\n"
    "    add.u32 %own, %own, 1;\n"
    "next:\n"
    "    setp.eq.u32 %p, %left, 0;\n"
    "    @%p bra done;\n"
    "    ld.global.u64 %other, [%list];\n"
    "    ld.global.ca.u32 %theirs, [%other];\n"
    "    setp.ne.u32 %p, %theirs, %own;\n"
    "    @%p red.global.add.u32 [%errors], 1;\n"
    "    add.u64 %list, %list, 8;\n"
    "    sub.u32 %left, %left, 1;\n"
    "    bra next;\n"
    "done:\n"
    "    st.global.u32 [%runs], %own;\n"
    "    ret;\n"
    "}\n"
    ".visible .entry count(.param .u64 runs, .param .u64 condition, .param .u32 modulus)\n"
    "{\n"
    "    .reg .u32 %count, %modulus;\n"
    "    .reg .u64 %runs, %condition;\n"
    "    ld.param.u64 %runs, [runs];\n"
    "    ld.param.u64 %condition, [condition];\n"
    "    ld.param.u32 %modulus, [modulus];\n"
    "    ld.global.u32 %count, [%runs];\n"
    "    add.u32 %count, %count, 1;\n"
    "    st.global.u32 [%runs], %count;\n"
    "    rem.u32 %count, %count, %modulus;\n"
    "    {\n"
    "        .param .b64 handle;\n"
    "        .param .b32 value;\n"
    "        st.param.b64 [handle], %condition;\n"
    "        st.param.b32 [value], %count;\n"
    "        call cudaGraphSetConditional, (handle, value);\n"
    "    }\n"
    "    ret;\n"
    "}\n";

static char ptx[sizeof with_early_starts + sizeof without_early_starts + sizeof kernels];
static CUcontext context;
static CUstream stream;
static CUfunction visit, count;
static CUdeviceptr runs, errors, *lists;
static size_t listed;
static unsigned rounds = 1;

static CUdeviceptr runs_of(size_t node)
{
    return runs + node * sizeof(uint32_t);
}

static void start_counting(void)
{
    REQUIRE(cuMemsetD32Async(runs, 0, MOST_NODES, stream));
    REQUIRE(cuStreamSynchronize(stream));
    listed = 0;
}

static void check_runs(size_t nodes, uint32_t wanted)
{
    static uint32_t seen[MOST_NODES];
    size_t wrong = 0;
    REQUIRE(cuStreamSynchronize(stream));
    REQUIRE(cuMemcpyDtoH(seen, runs, nodes * sizeof *seen));
    for (size_t i = 0; i < nodes; i++)
        wrong += seen[i] != wanted;
    CHECK_EQUAL(wrong, 0);
    CHECK_EQUAL(word_at(errors), 0);
}

struct visit_arguments {
    CUdeviceptr runs, list;
    uint32_t length, ns, waits;
    void *pointers[6];
};

static void **describe_visit(struct visit_arguments *visitor, size_t node, const size_t *before, size_t length)
{
    *visitor = (struct visit_arguments){
        runs_of(node), (uintptr_t)&lists[listed],
        length,        random_below(8) ? 0 : SLOW_NS,
        true,          {&visitor->runs, &visitor->list, &visitor->length, &visitor->ns, &visitor->waits, &errors}};
    for (size_t i = 0; i < length; i++)
        lists[listed++] = runs_of(before[i]);
    return visitor->pointers;
}

static CUgraphNode nodes[MOST_NODES];

static void add_visit(CUgraph graph, size_t node, const size_t *before, size_t length, bool is_early)
{
    static CUgraphNode dependencies[MOST_NODES];
    static CUgraphEdgeData edges[MOST_NODES];
    struct visit_arguments visitor;
    for (size_t i = 0; i < length; i++) {
        dependencies[i] = nodes[before[i]];
        edges[i] = (CUgraphEdgeData){.from_port = is_early, .type = is_early};
    }
    CUgraphNodeParams kernel = {CU_GRAPH_NODE_TYPE_KERNEL,
                                .kernel = {visit, 1, 1, 1, 1, 1, 1, 0, describe_visit(&visitor, node, before, length)}};
    REQUIRE(cuGraphAddNode(&nodes[node], graph, dependencies, edges, length, &kernel));
}

static void launch_and_destroy(CUgraph graph, unsigned launches)
{
    CUgraphExec executable = instantiate(graph);
    for (unsigned i = 0; i < launches; i++)
        REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void test_fan(size_t width, bool has_fork, bool has_join)
{
    static size_t middle[MOST_NODES];
    CUgraph graph = new_graph();
    start_counting();
    if (has_fork)
        add_visit(graph, 0, NULL, 0, false);
    for (size_t i = 0; i < width; i++)
        add_visit(graph, middle[i] = has_fork + i, (size_t[]){0}, has_fork, false);
    if (has_join)
        add_visit(graph, has_fork + width, middle, width, false);
    launch_and_destroy(graph, LAUNCHES);
    check_runs(has_fork + width + has_join, LAUNCHES);
}

/* Each node follows up to `most` of the few before it. */
static void test_random_graph(size_t size, size_t least, size_t most)
{
    enum { REACH = 2 };
    CUgraph graph = new_graph();
    start_counting();
    for (size_t node = 0; node < size; node++) {
        size_t before[REACH + 1], length = 0, wanted = least + random_below(most - least + 1);
        for (size_t back = 1; length < wanted && back <= node; back += 1 + random_below(REACH))
            before[length++] = node - back;
        add_visit(graph, node, before, length, random_below(2));
    }
    launch_and_destroy(graph, LAUNCHES);
    check_runs(size, LAUNCHES);
}

/* ---- Changes while launches are pending ---- */

#define ADD_KERNEL(name, room)                                                                     \
    ".visible .entry " name "(.param .b8 unused[" room "], .param .u64 sum, .param .u32 amount)\n" \
    "{\n"                                                                                          \
    "    .reg .u32 %amount;\n"                                                                     \
    "    .reg .u64 %sum;\n"                                                                        \
    "    ld.param.u64 %sum, [sum];\n"                                                              \
    "    ld.param.u32 %amount, [amount];\n"                                                        \
    "    red.global.add.u32 [%sum], %amount;\n"                                                    \
    "    ret;\n"                                                                                   \
    "}\n"

/* Each launch of two diamonds must add what the nodes held at that time, whichever of them have changed and how. */
static void test_changes(void)
{
    enum { CORNERS = 7, CHANGES = 300, ROOM = 1024, MOST_THREADS = 3, MOST_AMOUNT = 1000, LAUNCHES_TO_A_WAIT = 12 };
    static char unused[ROOM];
    static const size_t first_dependency[CORNERS] = {0, 0, 0, 1, 3, 3, 4},
                        dependency_count[CORNERS] = {0, 1, 1, 2, 1, 1, 2};
    CUmodule module = load_module(ANY_GPU_HEADER ADD_KERNEL("near", "8") ADD_KERNEL("far", "1024"));
    const CUfunction adders[] = {function_in(module, "near"), function_in(module, "far")};
    struct {
        CUDA_KERNEL_NODE_PARAMS launch;
        CUdeviceptr sum;
        uint32_t amount, wanted;
        void *pointers[3];
    } corners[CORNERS] = {0};
    CUgraph graph = new_graph();
    start_counting();
    for (size_t i = 0; i < CORNERS; i++) {
        corners[i].sum = runs_of(i);
        memcpy(corners[i].pointers, (void *[]){unused, &corners[i].sum, &corners[i].amount}, sizeof corners->pointers);
        corners[i].launch = one_thread(adders[0], corners[i].pointers);
        REQUIRE(cuGraphAddKernelNode(&nodes[i], graph, &nodes[first_dependency[i]], dependency_count[i],
                                     &corners[i].launch));
    }
    CUgraphExec executable = instantiate(graph);
    for (unsigned change = 0; change < CHANGES; change++) {
        size_t i = random_below(CORNERS);
        corners[i].amount = random_below(MOST_AMOUNT);
        if (!random_below(4))
            corners[i].launch.blockDimX = 1 + random_below(MOST_THREADS);
        if (!random_below(8))
            corners[i].launch.func = adders[random_below(COUNT_OF(adders))];
        REQUIRE(cuGraphKernelNodeSetParams(nodes[i], &corners[i].launch));
        REQUIRE(random_below(2) ? cuGraphExecKernelNodeSetParams(executable, nodes[i], &corners[i].launch)
                                : cuGraphExecUpdate(executable, graph, &(CUgraphExecUpdateResultInfo){0}));
        for (size_t launches = random_below(2) ? 1 : random_below(LAUNCHES_TO_A_WAIT); launches--;) {
            REQUIRE(cuGraphLaunch(executable, stream));
            for (size_t each = 0; each < CORNERS; each++)
                corners[each].wanted += corners[each].amount * corners[each].launch.blockDimX;
        }
        if (!random_below(4))
            REQUIRE(cuStreamSynchronize(stream));
    }
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuStreamSynchronize(stream));
    for (size_t i = 0; i < CORNERS; i++)
        CHECK_EQUAL(word_at(runs_of(i)), corners[i].wanted);
    REQUIRE(cuModuleUnload(module));
}

/* Its code is so long that it has a block of memory to itself. */
static CUmodule load_long_kernel(void)
{
    enum { LINES = 70000 };
    static const char head[] = ANY_GPU_HEADER ".visible .entry long() {\n.reg .pred %p;\n.reg .u32 %t;\n"
                                              "mov.u32 %t, %tid.x;\nsetp.eq.u32 %p, %t, 0;\n@%p ret;\n",
                      line[] = "nanosleep.u32 1;\n";
    static char text[sizeof head + LINES * sizeof line];
    char *end = stpcpy(text, head);
    for (unsigned i = 0; i < LINES; i++)
        end = stpcpy(end, line);
    stpcpy(end, "}");
    return load_module(text);
}

/* A node fetches the code of the next, and must forget it when that is replaced. */
static void test_replaced_code_may_go(void)
{
    CUmodule leaving = load_long_kernel(), staying = load_module(ANY_GPU_HEADER ADD_KERNEL("near", "8"));
    CUgraph graph = new_graph();
    CUdeviceptr sum = runs_of(0), all;
    void *arguments[] = {&(uint64_t){0}, &sum, &(uint32_t){1}};
    const CUDA_KERNEL_NODE_PARAMS add = one_thread(function_in(staying, "near"), arguments),
                                  pass = one_thread(function_in(leaving, "long"), NULL);
    start_counting();
    REQUIRE(cuGraphAddKernelNode(&nodes[0], graph, NULL, 0, &add));
    REQUIRE(cuGraphAddKernelNode(&nodes[1], graph, nodes, 1, &pass));
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphLaunch(executable, stream) ?: cuStreamSynchronize(stream));
    REQUIRE(cuGraphExecKernelNodeSetParams(executable, nodes[1], &add) ?: cuModuleUnload(leaving));
    size_t free_bytes, total_bytes;
    REQUIRE(cuMemGetInfo(&free_bytes, &total_bytes));
    CHECK_EQUAL(cuMemAlloc(&all, total_bytes), CUDA_ERROR_OUT_OF_MEMORY); /* the driver gives back what it keeps */
    REQUIRE(cuGraphLaunch(executable, stream) ?: cuStreamSynchronize(stream));
    CHECK_EQUAL(word_at(sum), 3);
    REQUIRE(cuGraphExecDestroy(executable) ?: cuGraphDestroy(graph) ?: cuModuleUnload(staying));
}

/* A line of kernels is cut into graphs and plain launches, and all of it is run again and again. */
static void test_graphs_among_launches(void)
{
    enum { PIECES = 12, LONGEST = 5, TURNS = 20 };
    struct {
        CUgraphExec graph;
        struct visit_arguments visitor;
    } pieces[PIECES] = {0};
    size_t node = 0;
    start_counting();
    for (size_t i = 0; i < PIECES; i++) {
        size_t length = 1 + random_below(LONGEST);
        if (length > 1)
            begin_capture(stream);
        for (size_t end = node + length; node < end; node++) {
            void **parameters = describe_visit(&pieces[i].visitor, node, (size_t[]){node - 1}, node > 0);
            if (length > 1)
                REQUIRE(cuLaunchKernel(visit, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
        }
        if (length > 1)
            pieces[i].graph = end_capture(stream);
    }
    for (size_t step = 0; step < (size_t)TURNS * PIECES; step++) {
        size_t i = step % PIECES;
        REQUIRE(pieces[i].graph ? cuGraphLaunch(pieces[i].graph, stream)
                                : cuLaunchKernel(visit, 1, 1, 1, 1, 1, 1, 0, stream, pieces[i].visitor.pointers, NULL));
    }
    check_runs(node, TURNS);
    for (size_t i = 0; i < PIECES; i++)
        if (pieces[i].graph)
            REQUIRE(cuGraphExecDestroy(pieces[i].graph));
}

/* ---- The same shapes, made of streams and events ---- */

/* Each kernel follows the last ones of its own stream and of some others. A channel's junctions are used twice over. */
static void test_mesh_of_streams(size_t width, size_t size)
{
    enum { WIDEST = 6, MOST_WAITS = 2, LAUNCHES_TO_A_WAIT = 200 };
    CUstream streams[WIDEST];
    CUevent event;
    size_t last[WIDEST];
    REQUIRE(cuEventCreate(&event, random_below(2) ? CU_EVENT_DISABLE_TIMING : 0));
    for (size_t i = 0; i < width; i++)
        streams[i] = new_stream();
    start_counting();
    for (size_t node = 0; node < size; node++) {
        size_t own = node < width ? node : random_below(width), before[MOST_WAITS + 1], length = 0;
        for (size_t waits = node < width ? 0 : 1 + random_below(MOST_WAITS); waits--;) {
            size_t other = (own + 1 + random_below(width - 1)) % width;
            REQUIRE(cuEventRecord(event, streams[other]));
            REQUIRE(cuStreamWaitEvent(streams[own], event, 0));
            before[length++] = last[other];
        }
        if (length)
            before[length++] = last[own];
        struct visit_arguments visitor;
        void **parameters = describe_visit(&visitor, node, before, length);
        REQUIRE(cuLaunchKernel(visit, 1, 1, 1, 1, 1, 1, 0, streams[own], parameters, NULL));
        last[own] = node;
        if (!random_below(LAUNCHES_TO_A_WAIT))
            REQUIRE(cuStreamSynchronize(streams[own]));
    }
    for (size_t i = 0; i < width; i++) {
        REQUIRE(cuEventRecord(event, streams[i]));
        REQUIRE(cuStreamWaitEvent(stream, event, 0));
        REQUIRE(cuStreamDestroy(streams[i]));
    }
    check_runs(size, 1);
    REQUIRE(cuEventDestroy(event));
}

/* ---- Programmatic dependent launch in a stream ---- */

static void launch_visit(void **parameters, bool is_early)
{
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = is_early};
    REQUIRE(cuLaunchKernelEx(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, &early, 1}, visit, parameters, NULL));
}

/* Between some of them, and at the end, stands a kernel that starts early and never waits. */
static void launch_line(size_t length)
{
    struct visit_arguments visitor;
    for (size_t node = 0; node < length; node++) {
        launch_visit(describe_visit(&visitor, node, (size_t[]){node - 1}, node > 0), node > 0 && random_below(4));
        visitor.waits = false;
        if (node + 1 == length || !random_below(4))
            launch_visit(visitor.pointers, true);
    }
}

static void test_early_starts(size_t length)
{
    start_counting();
    launch_line(length);
    check_runs(length, 1);

    begin_capture(stream);
    launch_line(length);
    CUgraphExec executable = end_capture(stream);
    REQUIRE(cuGraphLaunch(executable, stream));
    check_runs(length, 2);
    REQUIRE(cuGraphExecDestroy(executable));
}

/* If the two kernels could write their points in the wrong order, the timeline would go back. */
static void test_early_pairs(void)
{
    enum { PAIRS = 100, QUERIES = 50 };
    struct visit_arguments visitor;
    unsigned unfinished = 0;
    start_counting();
    for (unsigned pair = 0; pair < PAIRS; pair++) {
        launch_visit(describe_visit(&visitor, 0, NULL, 0), false);
        launch_visit(describe_visit(&visitor, 0, NULL, 0), false);
        visitor.waits = false;
        launch_visit(visitor.pointers, true);
        REQUIRE(cuStreamSynchronize(stream));
        for (unsigned query = 0; query < QUERIES; query++)
            unfinished += cuStreamQuery(stream) != CUDA_SUCCESS;
    }
    CHECK_EQUAL(unfinished, 0);
    check_runs(1, 2 * PAIRS);
}

static void test_captured_edges(void)
{
    struct visit_arguments visitor;
    CUgraph graph;
    CUgraphNode from[2], to[2];
    CUgraphEdgeData edges[2];
    size_t edge_count = COUNT_OF(edges);
    begin_capture(stream);
    REQUIRE(cuMemsetD32Async(runs, 0, 1, stream));
    launch_visit(describe_visit(&visitor, 0, NULL, 0), true);
    launch_visit(visitor.pointers, true);
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphGetEdges(graph, from, to, edges, &edge_count));
    CHECK(edge_count == 2 && !edges[0].type && !edges[0].from_port);
    CHECK(edges[1].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
          edges[1].from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
    REQUIRE(cuGraphDestroy(graph));
}

/* ---- Conditional nodes ---- */

static CUgraphConditionalHandle new_condition(CUgraph graph, unsigned initial)
{
    CUgraphConditionalHandle condition;
    REQUIRE(cuGraphConditionalHandleCreate(&condition, graph, context, initial, CU_GRAPH_COND_ASSIGN_DEFAULT));
    return condition;
}

static CUgraphNode add_count(CUgraph graph, CUgraphNode after, size_t node, CUgraphConditionalHandle condition,
                             uint32_t modulus)
{
    CUgraphNode added;
    const CUDA_KERNEL_NODE_PARAMS kernel =
        one_thread(count, (void *[]){&(CUdeviceptr){runs_of(node)}, &condition, &modulus});
    REQUIRE(cuGraphAddKernelNode(&added, graph, &after, after != NULL, &kernel));
    return added;
}

static const CUgraph *add_conditional(CUgraph graph, CUgraphNode *after, CUgraphConditionalHandle condition,
                                      CUgraphConditionalNodeType type, unsigned bodies)
{
    CUgraphNode before = *after;
    CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_CONDITIONAL, .conditional = {condition, type, bodies, .ctx = context}};
    REQUIRE(cuGraphAddNode(after, graph, &before, NULL, before != NULL, &node));
    return node.conditional.phGraph_out;
}

/* A loop holds a diamond, a switch with a value that has no body, a test with two bodies, an empty test, and a loop. */
static void test_branches_and_loops(uint32_t turns)
{
    enum { LEFT = 1, RIGHT, JOIN, TURN, CASE_0, CASE_1, PARITY, ODD, EVEN, INNER, VALUE, AFTER };
    enum { CASES = 2, INNER_TURNS = 3 };
    CUgraph graph = new_graph();
    CUgraphNode end = NULL, in_body = NULL;
    CUgraphConditionalHandle again = new_condition(graph, 1), unread = new_condition(graph, 0);
    start_counting();
    CUgraph body = add_conditional(graph, &end, again, CU_GRAPH_COND_TYPE_WHILE, 1)[0];
    add_count(graph, end, AFTER, unread, 1);
    add_visit(body, 0, NULL, 0, false);
    add_visit(body, LEFT, (size_t[]){0}, 1, false);
    add_visit(body, RIGHT, (size_t[]){0}, 1, false);
    add_visit(body, JOIN, (size_t[]){LEFT, RIGHT}, 2, false);

    CUgraphConditionalHandle value = new_condition(body, 0), parity = new_condition(body, 0);
    CUgraphConditionalHandle inner = new_condition(body, 1);
    in_body = add_count(body, nodes[JOIN], VALUE, value, CASES + 1);
    const CUgraph *cases = add_conditional(body, &in_body, value, CU_GRAPH_COND_TYPE_SWITCH, CASES);
    add_count(cases[0], NULL, CASE_0, unread, 1);
    add_count(cases[1], NULL, CASE_1, unread, 1);
    in_body = add_count(body, in_body, PARITY, parity, 2);
    const CUgraph *branches = add_conditional(body, &in_body, parity, CU_GRAPH_COND_TYPE_IF, 2);
    add_count(branches[0], NULL, ODD, unread, 1);
    add_count(branches[1], NULL, EVEN, unread, 1);
    add_conditional(body, &in_body, parity, CU_GRAPH_COND_TYPE_IF, 1);
    add_count(add_conditional(body, &in_body, inner, CU_GRAPH_COND_TYPE_WHILE, 1)[0], NULL, INNER, inner, INNER_TURNS);
    add_count(body, NULL, TURN, again, turns);
    launch_and_destroy(graph, LAUNCHES);

    uint32_t all = turns * LAUNCHES;
    check_runs(TURN + 1, all);
    CHECK_EQUAL(word_at(runs_of(CASE_0)), all / (CASES + 1));
    CHECK_EQUAL(word_at(runs_of(CASE_1)), (all + CASES) / (CASES + 1));
    CHECK_EQUAL(word_at(runs_of(ODD)), (all + 1) / 2);
    CHECK_EQUAL(word_at(runs_of(EVEN)), all / 2);
    CHECK_EQUAL(word_at(runs_of(INNER)), all * INNER_TURNS);
    CHECK_EQUAL(word_at(runs_of(AFTER)), LAUNCHES);
}

static void test_condition_from_another_device(void)
{
    int devices = 0;
    REQUIRE(cuDeviceGetCount(&devices));
    if (devices < 2)
        return;
    CUgraph graph = new_graph();
    CUgraphConditionalHandle condition = new_condition(graph, 0), unread = new_condition(graph, 0);
    CUgraphNode set;
    uint32_t *calls = new_pinned_memory(sizeof *calls), modulus = 2;
    *calls = 0;
    start_counting();
    new_context(1);
    const CUDA_KERNEL_NODE_PARAMS kernel =
        one_thread(load_function(ptx, "count"), (void *[]){&calls, &condition, &modulus});
    REQUIRE(cuGraphAddKernelNode(&set, graph, NULL, 0, &kernel));
    REQUIRE(cuCtxSetCurrent(context));
    add_count(add_conditional(graph, &set, condition, CU_GRAPH_COND_TYPE_IF, 1)[0], NULL, 0, unread, 1);
    launch_and_destroy(graph, LAUNCHES);
    check_runs(1, (LAUNCHES + 1) / 2);
}

int main(int argc, char **argv)
{
    enum { SMALL = 60, LARGE = 4500, TURNS = 7 };
    static const size_t widths[] = {2, 3, 16, 65, 300};
    if (argc > 1)
        rounds = strtoul(argv[1], NULL, 0);
    context = new_context(0);
    stream = new_stream();
    int has_clusters; /* which came with early starts */
    REQUIRE(cuDeviceGetAttribute(&has_clusters, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0));
    snprintf(ptx, sizeof ptx, "%s%s", has_clusters ? with_early_starts : without_early_starts, kernels);
    CUmodule module = load_module(ptx);
    visit = function_in(module, "visit");
    count = function_in(module, "count");
    runs = new_device_memory(MOST_NODES * sizeof(uint32_t));
    errors = new_device_memory(2 * sizeof(uint32_t));
    lists = new_pinned_memory(MOST_DEPENDENCIES * sizeof *lists);
    REQUIRE(cuMemsetD32Async(errors, 0, 1, stream));

    for (size_t i = 0; i < COUNT_OF(widths); i++)
        for (unsigned ends = 0; ends < 4; ends++)
            test_fan(widths[i], ends & 1, ends & 2);
    test_branches_and_loops(1);
    test_branches_and_loops(TURNS * rounds);
    test_captured_edges();
    test_replaced_code_may_go();
    test_condition_from_another_device();
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t most = 1; most <= 3; most++)
            test_random_graph(SMALL, random_below(2), most);
        test_changes();
        test_mesh_of_streams(2, LARGE / 2);
        test_mesh_of_streams(6, LARGE / 4);
        test_graphs_among_launches();
        test_early_starts(2);
        test_early_starts(SMALL);
        test_early_pairs();
    }
    test_random_graph(LARGE, 2, 3); /* more joins than one submission loads */
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
