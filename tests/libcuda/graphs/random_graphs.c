/* Random graphs of kernels, copies and host functions. Each node computes a word from those of its dependencies, so a
 * broken order gives a wrong word. They are built node by node and by capture, then launched and updated. */
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

enum { NODES = 48, ROUNDS = 24, STREAMS = 5, RECENT = 6, ZERO = NODES /* a word that stays 0 */ };

enum kind { KERNEL, COPY, HOST };

static struct recipe {
    enum kind kind;
    unsigned inputs[INPUTS], seed;
    bool disabled;
} recipes[NODES];

static uint32_t *words;
static CUfunction mix;
static CUcontext context;

static unsigned pick(unsigned limit)
{
    return (unsigned)lrand48() % limit;
}

/* Low `branching` gives long chains; high gives forks and joins. */
static void invent(unsigned branching)
{
    for (unsigned i = 0; i < NODES; i++) {
        unsigned kind = pick(12);
        struct recipe *recipe = &recipes[i];
        *recipe = (struct recipe){kind <= HOST ? kind : KERNEL, {i ? i - 1 : ZERO, ZERO, ZERO}, pick(1000)};
        for (unsigned input = 0; i && input < INPUTS; input++) {
            unsigned back = 1 + pick(pick(2) ? RECENT : NODES);
            if (pick(10) < branching)
                recipe->inputs[input] = back > i ? ZERO : i - back;
        }
    }
}

static uint32_t expected_result(const struct recipe *recipe, const uint32_t *from)
{
    const unsigned *in = recipe->inputs;
    return recipe->kind == COPY ? from[in[0]] : mix_on_host(from[in[0]], from[in[1]], from[in[2]], recipe->seed);
}

static void run_on_host(void *recipe)
{
    words[(struct recipe *)recipe - recipes] = expected_result(recipe, words);
}

/* Valid until the next call. */
static void **arguments_of(unsigned index)
{
    static uint32_t *pointers[1 + INPUTS];
    static void *arguments[2 + INPUTS];
    for (unsigned i = 0; i <= INPUTS; i++) {
        pointers[i] = &words[i ? recipes[index].inputs[i - 1] : index];
        arguments[i] = &pointers[i];
    }
    arguments[1 + INPUTS] = &recipes[index].seed;
    return arguments;
}

static bool is_new_input(const struct recipe *recipe, unsigned input)
{
    for (unsigned earlier = 0; earlier < input; earlier++)
        if (recipe->inputs[earlier] == recipe->inputs[input])
            return false;
    return recipe->inputs[input] != ZERO;
}

static CUgraph build(CUgraphNode nodes[NODES])
{
    CUgraph graph = new_graph();
    for (unsigned i = 0; i < NODES; i++) {
        CUgraphNode after[INPUTS];
        size_t count = 0;
        for (unsigned input = 0; input < INPUTS; input++)
            if (is_new_input(&recipes[i], input))
                after[count++] = nodes[recipes[i].inputs[input]];
        CUDA_KERNEL_NODE_PARAMS kernel = one_thread(mix, arguments_of(i));
        CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                              .srcHost = &words[recipes[i].inputs[0]],
                              .dstMemoryType = CU_MEMORYTYPE_HOST,
                              .dstHost = &words[i],
                              .WidthInBytes = sizeof *words,
                              .Height = 1,
                              .Depth = 1};
        if (recipes[i].kind == KERNEL)
            REQUIRE(cuGraphAddKernelNode(&nodes[i], graph, after, count, &kernel));
        else if (recipes[i].kind == COPY)
            REQUIRE(cuGraphAddMemcpyNode(&nodes[i], graph, after, count, &copy, context));
        else
            REQUIRE(
                cuGraphAddHostNode(&nodes[i], graph, after, count, &(CUDA_HOST_NODE_PARAMS){run_on_host, &recipes[i]}));
    }
    return graph;
}

static CUgraph capture(const CUstream streams[STREAMS])
{
    static CUevent done[NODES + 1];
    for (unsigned i = 0; i <= NODES && !done[NODES]; i++)
        REQUIRE(cuEventCreate(&done[i], CU_EVENT_DISABLE_TIMING));
    REQUIRE(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuEventRecord(done[ZERO], streams[0]));
    for (unsigned i = 0; i < NODES; i++) {
        CUstream stream = streams[pick(STREAMS)];
        for (unsigned input = 0; input < INPUTS; input++)
            REQUIRE(cuStreamWaitEvent(stream, done[recipes[i].inputs[input]], 0));
        if (recipes[i].kind == KERNEL)
            REQUIRE(cuLaunchKernel(mix, 1, 1, 1, 1, 1, 1, 0, stream, arguments_of(i), NULL));
        else if (recipes[i].kind == COPY)
            REQUIRE(cuMemcpyAsync((CUdeviceptr)&words[i], (CUdeviceptr)&words[recipes[i].inputs[0]], sizeof *words,
                                  stream));
        else
            REQUIRE(cuLaunchHostFunc(stream, run_on_host, &recipes[i]));
        REQUIRE(cuEventRecord(done[i], stream));
    }
    for (unsigned i = 0; i < NODES; i++)
        REQUIRE(cuStreamWaitEvent(streams[0], done[i], 0));
    CUgraph graph;
    REQUIRE(cuStreamEndCapture(streams[0], &graph));
    return graph;
}

static void launch_and_check(CUgraphExec executable, CUstream stream)
{
    uint32_t wanted[NODES + 1] = {0};
    for (unsigned i = 0; i < NODES; i++)
        wanted[i] = recipes[i].disabled ? 0 : expected_result(&recipes[i], wanted);
    REQUIRE(cuMemsetD32Async((CUdeviceptr)words, 0, NODES, stream));
    REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK(!memcmp(words, wanted, sizeof wanted));
}

static void check_once(CUgraph graph, CUstream stream)
{
    CUgraphExec executable = instantiate(graph);
    REQUIRE(cuGraphDestroy(graph));
    launch_and_check(executable, stream);
    REQUIRE(cuGraphExecDestroy(executable));
}

static void check_updates(CUstream stream)
{
    CUgraphNode nodes[NODES], twins[NODES];
    CUgraphExecUpdateResultInfo info;
    CUgraph graph = build(nodes);
    CUgraphExec executable = instantiate(graph);
    launch_and_check(executable, stream);

    for (unsigned i = 0; i < NODES; i++)
        recipes[i].seed += pick(2);
    CUgraph changed = build(twins);
    REQUIRE(cuGraphExecUpdate(executable, changed, &info));
    REQUIRE(cuGraphDestroy(changed));
    launch_and_check(executable, stream);

    for (unsigned i = 0; i < NODES; i++) {
        if (recipes[i].kind == KERNEL && !pick(4)) {
            recipes[i].seed++;
            CUDA_KERNEL_NODE_PARAMS kernel = one_thread(mix, arguments_of(i));
            REQUIRE(cuGraphExecKernelNodeSetParams(executable, nodes[i], &kernel));
        }
    }
    launch_and_check(executable, stream);

    for (unsigned i = 0; i < NODES; i++)
        if (recipes[i].kind != HOST && (recipes[i].disabled = !pick(8)))
            REQUIRE(cuGraphNodeSetEnabled(executable, nodes[i], false));
    launch_and_check(executable, stream);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

int main(void)
{
    CUstream streams[STREAMS];
    context = new_context(0);
    mix = load_function(mix_ptx, "mix");
    words = pinned_words(NODES + 1);
    for (unsigned i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    for (unsigned round = 0; round < ROUNDS; round++) {
        CUgraphNode nodes[NODES], child;
        srand48(round);
        invent(round % 8);
        check_once(capture(streams), streams[round % STREAMS]);

        CUgraph inner = build(nodes), outer = new_graph();
        REQUIRE(cuGraphAddChildGraphNode(&child, outer, NULL, 0, inner));
        REQUIRE(cuGraphDestroy(inner));
        check_once(outer, NULL);

        check_updates(streams[0]);
    }
    return check_summary();
}
