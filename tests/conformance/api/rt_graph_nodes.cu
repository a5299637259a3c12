/* Each kind of graph node through the runtime: made, read back, changed in the graph and in the executable one. */
#include "conform.h"

constexpr int WORDS = 4, BYTES = WORDS * sizeof(int);

__device__ int symbol[WORDS];

__global__ void add(int *words, int amount)
{
    words[threadIdx.x] += amount;
}

static cudaStream_t stream;
static cudaGraph_t graph;
static cudaGraphExec_t executable;
static int *memory, *result, calls[2];

static void count(void *counter)
{
    ++*(int *)counter;
}

static void run(const char *what)
{
    NEED(cudaGraphLaunch(executable, stream));
    NEED(cudaStreamSynchronize(stream));
    printf("%s: %d %d %d %d, calls %d %d\n", what, result[0], result[1], result[2], result[3], calls[0], calls[1]);
}

static cudaGraph_t graph_that_adds(int amount)
{
    cudaGraph_t captured;
    NEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, WORDS, 0, stream>>>(memory, amount);
    NEED(cudaStreamEndCapture(stream, &captured));
    return captured;
}

static void update(const char *what)
{
    cudaGraphExecUpdateResultInfo info;
    cudaError_t error = cudaGraphExecUpdate(executable, graph, &info);
    printf("%s: %s, reason %d\n", what, status_name(error), info.result);
}

static struct {
    cudaGraphNode_t fill, kernel, child, in, out, host, record;
} nodes;
static cudaMemsetParams fill;
static cudaEvent_t events[2];

static void build()
{
    int amount = 1;
    void *arguments[] = {&memory, &amount};
    cudaKernelNodeParams kernel = {(void *)add, dim3(1), dim3(WORDS), 0, arguments};
    cudaHostNodeParams host = {count, calls};
    fill = {memory, 0, 10, sizeof(int), WORDS, 1};
    NEED(cudaGraphCreate(&graph, 0));
    NEED(cudaGraphAddMemsetNode(&nodes.fill, graph, nullptr, 0, &fill));
    NEED(cudaGraphAddKernelNode(&nodes.kernel, graph, &nodes.fill, 1, &kernel));
    NEED(cudaGraphAddChildGraphNode(&nodes.child, graph, &nodes.kernel, 1, graph_that_adds(100)));
    NEED(
        cudaGraphAddMemcpyNodeToSymbol(&nodes.in, graph, &nodes.child, 1, symbol, memory, BYTES, 0, cudaMemcpyDefault));
    NEED(
        cudaGraphAddMemcpyNodeFromSymbol(&nodes.out, graph, &nodes.in, 1, result, symbol, BYTES, 0, cudaMemcpyDefault));
    NEED(cudaGraphAddHostNode(&nodes.host, graph, nullptr, 0, &host));
    NEED(cudaGraphAddEventRecordNode(&nodes.record, graph, &nodes.host, 1, events[0]));
    NEED(cudaGraphAddDependencies(graph, &nodes.out, &nodes.host, nullptr, 1));
}

static void read_back()
{
    cudaMemcpy3DParms copy;
    cudaMemsetParams filled;
    cudaKernelNodeAttrValue value = {};
    cudaGraphNodeType type;
    cudaGraphNode_t twin;
    cudaGraph_t other;
    cudaEvent_t event;
    size_t number;
    SHOW_INT("roots", cudaGraphGetRootNodes(graph, nullptr, &number), number);
    SHOW("an edge twice", cudaGraphAddDependencies(graph, &nodes.out, &nodes.host, nullptr, 1));
    SHOW("remove no edge", cudaGraphRemoveDependencies(graph, &nodes.fill, &nodes.host, nullptr, 1));
    SHOW_INT("bytes of the copy", cudaGraphMemcpyNodeGetParams(nodes.out, &copy), copy.extent.width);
    SHOW_INT("value of the fill", cudaGraphMemsetNodeGetParams(nodes.fill, &filled), filled.value);
    SHOW("a kernel as a fill", cudaGraphMemsetNodeGetParams(nodes.kernel, &filled));
    SHOW_BOOL("the event", cudaGraphEventRecordNodeGetEvent(nodes.record, &event), event == events[0]);
    SHOW("a record as a wait", cudaGraphEventWaitNodeGetEvent(nodes.record, &event));
    value.priority = -2;
    NEED(cudaGraphKernelNodeSetAttribute(nodes.kernel, cudaLaunchAttributePriority, &value));
    NEED(cudaGraphClone(&other, graph));
    NEED(cudaGraphNodeFindInClone(&twin, nodes.kernel, other));
    SHOW_INT("type of the twin", cudaGraphNodeGetType(twin, &type), type);
    SHOW_INT("its priority", cudaGraphKernelNodeGetAttribute(twin, cudaLaunchAttributePriority, &value),
             value.priority);
    NEED(cudaGraphChildGraphNodeGetGraph(nodes.child, &other));
    SHOW_INT("nodes of the child", cudaGraphGetNodes(other, nullptr, &number), number);
    SHOW("destroy the child's graph", cudaGraphDestroy(other));
}

static void change_executable()
{
    cudaHostNodeParams host = {count, calls + 1};
    cudaGraphNodeParams general = {cudaGraphNodeTypeMemset};
    unsigned enabled;
    fill.value = 20;
    SHOW("new fill", cudaGraphExecMemsetNodeSetParams(executable, nodes.fill, &fill));
    SHOW("new child", cudaGraphExecChildGraphNodeSetParams(executable, nodes.child, graph_that_adds(200)));
    SHOW("new host function", cudaGraphExecHostNodeSetParams(executable, nodes.host, &host));
    SHOW("new event", cudaGraphExecEventRecordNodeSetEvent(executable, nodes.record, events[1]));
    SHOW("shorter copy", cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, nodes.in, symbol, memory, BYTES / 2,
                                                                  sizeof(int), cudaMemcpyDefault));
    run("changed");
    SHOW("a copy of no bytes",
         cudaGraphExecMemcpyNodeSetParams1D(executable, nodes.out, result, memory, 0, cudaMemcpyDefault));
    SHOW("a plain copy",
         cudaGraphExecMemcpyNodeSetParams1D(executable, nodes.out, result, memory, BYTES, cudaMemcpyDefault));
    general.memset = {memory, 0, 30, sizeof(int), WORDS, 1};
    SHOW("a fill in the general form", cudaGraphExecNodeSetParams(executable, nodes.fill, &general));
    SHOW("disable the kernel", cudaGraphNodeSetEnabled(executable, nodes.kernel, 0));
    SHOW("disable the host function", cudaGraphNodeSetEnabled(executable, nodes.host, 0));
    run("without the kernel");
    fill.value = 40;
    NEED(cudaGraphMemsetNodeSetParams(nodes.fill, &fill));
    update("update");
    SHOW_INT("enabled after it", cudaGraphNodeGetEnabled(executable, nodes.kernel, &enabled), enabled);
    run("updated");
    NEED(cudaGraphDestroyNode(nodes.record));
    update("update with a node less");
}

static void memory_nodes()
{
    cudaMemAllocNodeParams wanted = {{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice}}};
    cudaGraphNode_t allocation, in, out, release;
    cudaUserObject_t object;
    void *freed;
    wanted.bytesize = BYTES;
    NEED(cudaGraphCreate(&graph, 0));
    NEED(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted));
    fill = {wanted.dptr, 0, 7, sizeof(int), WORDS, 1};
    NEED(cudaGraphAddMemsetNode(&in, graph, &allocation, 1, &fill));
    NEED(cudaGraphAddMemcpyNode1D(&out, graph, &in, 1, result, wanted.dptr, BYTES, cudaMemcpyDeviceToHost));
    NEED(cudaGraphAddMemFreeNode(&release, graph, &out, 1, wanted.dptr));
    SHOW_BOOL("what it frees", cudaGraphMemFreeNodeGetParams(release, &freed), freed == wanted.dptr);
    SHOW_INT("what it allocates", cudaGraphMemAllocNodeGetParams(allocation, &wanted), wanted.bytesize);
    NEED(cudaUserObjectCreate(&object, calls, count, 1, cudaUserObjectNoDestructorSync));
    NEED(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    NEED(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority));
    NEED(cudaGraphDestroy(graph));
    SHOW("upload", cudaGraphUpload(executable, stream));
    run("its own memory");
    int before = calls[0];
    NEED(cudaGraphExecDestroy(executable));
    for (int tries = 0; tries < 100 && __atomic_load_n(&calls[0], __ATOMIC_ACQUIRE) == before; tries++)
        settle();
    show_int("destructors", calls[0] - before);
}

int main()
{
    begin();
    NEED(cudaStreamCreate(&stream));
    NEED(cudaMalloc(&memory, BYTES));
    NEED(cudaMallocHost(&result, BYTES));
    for (cudaEvent_t &event : events)
        NEED(cudaEventCreate(&event));
    build();
    read_back();
    NEED(cudaGraphInstantiate(&executable, graph));
    run("as built");
    change_executable();
    memory_nodes();
}
