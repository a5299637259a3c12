/* Pending frees, waits and destructors take few threads, are over once their stream has been waited for, and are not
 * lost to a fault. An argument leaves out the fault, for a GPU that is shared. */
#include "tests/support/gate.h"
#include "tests/support/kernels.h"

#include <dirent.h>
#include <string.h>

enum { MANY = 1000, MOST_THREADS = 8, ROUNDS = 10 };

static struct gate gate;
static _Atomic unsigned calls;

/* Those of the driver, by the name that it gives them. */
static unsigned driver_threads(void)
{
    unsigned count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        char path[PATH_MAX], name[NAME_MAX] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        count += file && fgets(name, sizeof name, file) && !strcmp(name, "doorbell\n");
        if (file)
            fclose(file);
    }
    if (tasks)
        closedir(tasks);
    return count;
}

static size_t most_of_the_memory(void)
{
    return free_bytes() / 3 * 2;
}

static void count_call(UNUSED void *unused)
{
    calls++;
}

static void count_call_slowly(void *unused)
{
    usleep(GATE_SOON_POLLS * GATE_POLL_US);
    count_call(unused);
}

/* Leaves a launch as the only owner of a user object. */
static void launch_with_destructor(CUstream stream, CUhostFn destructor)
{
    CUgraph graph;
    CUgraphExec executable;
    CUgraphNode node;
    CUuserObject object;
    REQUIRE(cuGraphCreate(&graph, 0));
    REQUIRE(cuGraphAddEmptyNode(&node, graph, NULL, 0));
    REQUIRE(cuUserObjectCreate(&object, NULL, destructor, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    REQUIRE(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuGraphExecDestroy(executable));
}

static void test_few_threads(void)
{
    static CUdeviceptr allocations[MANY];
    for (unsigned i = 0; i < MANY; i++)
        allocations[i] = new_device_memory(1);
    calls = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    for (unsigned i = 0; i < MANY; i++) {
        CUstream stream = new_stream();
        gate_hold(&gate, stream);
        REQUIRE(cuMemFreeAsync(allocations[i], stream));
        REQUIRE(cuLaunchHostFunc(stream, count_call, NULL));
        launch_with_destructor(stream, count_call);
        REQUIRE(cuStreamDestroy(stream));
    }
    CHECK(driver_threads() > 0 && driver_threads() <= MOST_THREADS);
    CHECK_EQUAL(calls, 0);
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(calls, 2 * MANY);
    CHECK(driver_threads() <= MOST_THREADS);
}

static void wait_for_gate(UNUSED void *unused)
{
    while (!*gate.word)
        usleep(GATE_POLL_US);
}

/* More streams wait for a channel than there are, and more host functions block than may run. */
static void test_blocked_host_functions_hold_up_nothing_else(void)
{
    enum { STREAMS = 40 };
    CUdeviceptr word = new_device_memory(sizeof(uint32_t));
    gate_close(&gate, GATE_LATE_POLLS);
    for (unsigned i = 0; i < STREAMS; i++) {
        CUstream stream = new_stream();
        REQUIRE(cuLaunchHostFunc(stream, wait_for_gate, NULL));
        REQUIRE(cuMemsetD32Async(word, 0, 1, stream));
        REQUIRE(cuStreamDestroy(stream));
    }
    CUstream other = new_stream();
    REQUIRE(cuMemsetD32Async(word, 0, 1, other));
    REQUIRE(cuStreamSynchronize(other));
    CHECK(driver_threads() <= MOST_THREADS);
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
}

/* A value is handed along a row of words, by kernels and by a copy engine. Each step needs the one before it. */
static void test_more_work_than_a_channel_holds(void)
{
    enum { STEPS = 1500, VALUE = 42 };
    const size_t word = sizeof(uint32_t), pitch = 2 * word;
    CUdeviceptr row = new_device_memory(2 * (STEPS + 1) * pitch);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    for (size_t step = 0; step < STEPS; step++) {
        CUdeviceptr from = row + 2 * step * pitch, between = from + pitch;
        REQUIRE(cuMemcpyDtoDAsync(between, from, word, stream));
        const CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                    .srcDevice = between,
                                    .srcPitch = word,
                                    .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                    .dstDevice = between + pitch,
                                    .dstPitch = word,
                                    .WidthInBytes = 1,
                                    .Height = 2};
        REQUIRE(cuMemcpy2DAsync(&rows, stream));
    }
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuMemsetD8Async(row, 0, 2 * (STEPS + 1) * pitch, stream));
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuMemsetD32Async(row, VALUE, 1, stream));
    REQUIRE(cuGraphLaunch(executable, stream));
    CHECK(gate_open(&gate));
    uint32_t last = 0;
    REQUIRE(cuMemcpyDtoHAsync(&last, row + 2 * (size_t)STEPS * pitch, word, stream));
    CHECK_EQUAL(last, VALUE);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

static void test_over_after_the_wait(void)
{
    CUstream stream = new_stream();
    size_t bytes = most_of_the_memory();
    calls = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        CUdeviceptr large = new_device_memory(bytes);
        gate_close(&gate, GATE_LATE_POLLS);
        gate_hold(&gate, stream);
        REQUIRE(cuMemFreeAsync(large, stream));
        launch_with_destructor(stream, count_call_slowly);
        gate_open(&gate);
        REQUIRE(cuStreamSynchronize(stream));
        CHECK(free_bytes() > bytes);
        CHECK_EQUAL(calls, round + 1);
    }
}

static void test_destructor_needs_no_wait(void)
{
    CUstream stream = new_stream();
    calls = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    launch_with_destructor(stream, count_call);
    gate_open(&gate);
    for (unsigned poll = 0; poll < GATE_LATE_POLLS && !calls; poll++)
        usleep(GATE_POLL_US);
    CHECK_EQUAL(calls, 1);
}

static void use_event_and_stream(CUstream stream, bool holds)
{
    CUevent event;
    CUstream passing = new_stream();
    if (holds)
        gate_hold(&gate, passing);
    REQUIRE(cuEventCreate(&event, 0));
    REQUIRE(cuEventRecord(event, holds ? passing : stream));
    REQUIRE(cuEventDestroy(event));
    REQUIRE(cuStreamDestroy(passing));
}

static size_t resident_pages(void)
{
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*u %zu", &pages) == 1); /* NOLINT(cert-err34-c) */
    if (file)
        fclose(file);
    return pages;
}

/* Each event would take 64 bytes more, and each stream several times that. */
static void test_pending_objects_stop_no_reuse(void)
{
    enum { OBJECTS = 50000, ALLOWED_PAGES = OBJECTS * 64 / 4096 / 2 };
    CUstream stream = new_stream();
    gate_close(&gate, 3 * GATE_LATE_POLLS);
    use_event_and_stream(stream, true);
    size_t before = 0;
    for (int round = 0; round < 2; round++) {
        before = resident_pages();
        for (unsigned i = 0; i < OBJECTS; i++)
            use_event_and_stream(stream, false);
    }
#ifndef __SANITIZE_ADDRESS__ /* its quarantine grows with each free of the software GPU */
    CHECK(resident_pages() < before + ALLOWED_PAGES);
#endif
    CHECK(before && gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
}

static void test_fault_loses_nothing(void)
{
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }\n";
    size_t bytes = most_of_the_memory();
    CUcontext context = new_context(0);
    CUstream stream = new_stream();
    CUdeviceptr large = new_device_memory(bytes);
    CUfunction stop = load_function(ptx, "stop");
    calls = 0;
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, stream);
    REQUIRE(cuLaunchKernel(stop, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    REQUIRE(cuMemFreeAsync(large, stream));
    launch_with_destructor(stream, count_call);
    gate_open(&gate);
    CHECK_EQUAL(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
    REQUIRE(cuCtxDestroy(context));
    CHECK(free_bytes() > bytes);
    CHECK_EQUAL(calls, 1);
}

int main(int argc, UNUSED char **argv)
{
    CUcontext context = new_context(0);
    test_few_threads();
    test_blocked_host_functions_hold_up_nothing_else();
    test_more_work_than_a_channel_holds();
    test_over_after_the_wait();
    test_destructor_needs_no_wait();
    test_pending_objects_stop_no_reuse();
    if (argc == 1)
        test_fault_loses_nothing();
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
