// Ways of ordering short kernels that inference engines and solvers use. Prints name, value and unit on each line.
#include "timing.cuh"

constexpr int ROUNDS = 10, DEPENDENTS = 100, WIDTH = 16, DIAMONDS = 50, KERNELS_PER_DIAMOND = 3, MIXES = 50,
              TURNS = 200;
constexpr int STAGE_NS = 3000, BRANCH_NS = 100000, MIX_BYTES = 4096;

static cudaStream_t stream, sides[WIDTH];
static cudaEvent_t event;
static int *count;
static char *bytes;

static __device__ unsigned long long now_ns()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __device__ void work(unsigned long long ns)
{
    for (unsigned long long start = now_ns(); now_ns() - start < ns;)
        continue;
}

__global__ void step(int *count, int ns)
{
    work(ns);
    atomicAdd(count, 1);
}

// Its first stage needs nothing from the kernel before.
__global__ void staged(int *count)
{
    cudaTriggerProgrammaticLaunchCompletion();
    work(STAGE_NS);
    cudaGridDependencySynchronize();
    work(STAGE_NS);
    ++*count;
}

__global__ void turn(int *count, cudaGraphConditionalHandle again)
{
    cudaGraphSetConditional(again, ++*count % TURNS != 0);
}

// One call of `submit` has that many parts and kernels. The time of one part is printed.
template <class Submit> static void report(const char *name, int parts, int kernels, Submit submit)
{
    submit();
    OK(cudaMemsetAsync(count, 0, sizeof *count, stream));
    OK(cudaDeviceSynchronize());
    microseconds time = time_of(ROUNDS, submit);
    int counted;
    OK(cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost));
    if (counted != ROUNDS * kernels) {
        fprintf(stderr, "%s counted %d kernels of %d\n", name, counted, ROUNDS * kernels);
        exit(EXIT_FAILURE);
    }
    print_us(name, time / parts);
}

static void report_graph(const char *name, int parts, int kernels, cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    report(name, parts, kernels, [&] { OK(cudaGraphLaunch(executable, stream)); });
}

static void report_both(const char *name, const char *graph_name, int parts, int kernels, void submit())
{
    report(name, parts, kernels, submit);
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    submit();
    OK(cudaStreamEndCapture(stream, &graph));
    report_graph(graph_name, parts, kernels, graph);
}

static void submit_dependents()
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 1, 0, stream, &early, 1};
    for (int i = 0; i < DEPENDENTS; i++)
        OK(cudaLaunchKernelEx(&config, staged, count));
}

static void submit_fan(int width, int ns)
{
    OK(cudaEventRecord(event, stream));
    for (int i = 0; i < width; i++)
        OK(cudaStreamWaitEvent(sides[i], event));
    for (int i = 0; i < width; i++) {
        step<<<1, 1, 0, sides[i]>>>(count, ns);
        OK(cudaEventRecord(event, sides[i]));
        OK(cudaStreamWaitEvent(stream, event));
    }
}

static void submit_diamonds()
{
    for (int i = 0; i < DIAMONDS; i++) {
        submit_fan(2, 0);
        step<<<1, 1, 0, stream>>>(count, 0);
    }
}

static void submit_mixes()
{
    for (int i = 0; i < MIXES; i++) {
        OK(cudaMemsetAsync(bytes, i, MIX_BYTES, stream));
        step<<<1, 1, 0, stream>>>(count, 0);
        OK(cudaMemcpyAsync(bytes + MIX_BYTES, bytes, MIX_BYTES, cudaMemcpyDeviceToDevice, stream));
    }
}

static cudaGraph_t make_loop()
{
    cudaGraph_t loop;
    cudaGraphNode_t node;
    cudaGraphNodeParams repeat = {cudaGraphNodeTypeConditional};
    OK(cudaGraphCreate(&loop, 0));
    OK(cudaGraphConditionalHandleCreate(&repeat.conditional.handle, loop, 1, cudaGraphCondAssignDefault));
    repeat.conditional.type = cudaGraphCondTypeWhile;
    repeat.conditional.size = 1;
    OK(cudaGraphAddNode(&node, loop, nullptr, nullptr, 0, &repeat));
    OK(cudaStreamBeginCaptureToGraph(stream, repeat.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    turn<<<1, 1, 0, stream>>>(count, repeat.conditional.handle);
    OK(cudaStreamEndCapture(stream, nullptr));
    return loop;
}

int main()
{
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (cudaStream_t &side : sides)
        OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaMalloc(&count, sizeof *count));
    OK(cudaMalloc(&bytes, 2 * MIX_BYTES));

    report_both("dependent_launch", "dependent_launch_graph", DEPENDENTS, DEPENDENTS, submit_dependents);
    report_both("fan_of_16", "fan_of_16_graph", 1, WIDTH, [] { submit_fan(WIDTH, BRANCH_NS); });
    report_both("diamond", "diamond_graph", DIAMONDS, DIAMONDS * KERNELS_PER_DIAMOND, submit_diamonds);
    report_both("fill_kernel_copy", "fill_kernel_copy_graph", MIXES, MIXES, submit_mixes);
    cudaGraph_t loop = make_loop();
    OK(cudaMemsetAsync(count, 0, sizeof *count, stream));
    report_graph("while_graph_turn", TURNS, TURNS, loop);
}
