/* What a CUDA driver costs around a kernel. Runs on whichever libcuda.so.1 the loader finds.
 * Usage: overheads [start|launches]   (stop after that part), or overheads endurance
 * The figures count only if it exits with 0: each part checks its results afterwards.
 * Prints one "name<TAB>value<TAB>unit" line per figure; repeated figures are medians. */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call)                                               \
    do {                                                          \
        CUresult r = (call);                                      \
        if (r)                                                    \
            fprintf(stderr, "%s: error %d\n", #call, r), exit(1); \
    } while (0)

/* Median over `rounds` of the time of `timed`, in microseconds; `after` is not timed. */
#define MEDIAN_US(rounds, timed, after)                    \
    ({                                                     \
        double samples[rounds];                            \
        for (int round = 0; round < (rounds); round++) {   \
            double start = now_us();                       \
            timed;                                         \
            samples[round] = now_us() - start;             \
            after;                                         \
        }                                                  \
        qsort(samples, rounds, sizeof *samples, by_value); \
        samples[(rounds) / 2];                             \
    })

enum { BIG = 256 << 20, BURST = 256, CHAIN = 20000, THREADS = 8 };

/* Each launch adds one to a counter without atomics, so a dropped or overlapped launch shows. */
static const char ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry bump(.param .u64 counter) {\n"
                          "  .reg .u64 %p; .reg .u32 %v;\n"
                          "  ld.param.u64 %p, [counter]; cvta.to.global.u64 %p, %p;\n"
                          "  ld.global.u32 %v, [%p]; add.u32 %v, %v, 1; st.global.u32 [%p], %v; ret;\n}\n";

static CUcontext context;
static CUfunction bump;

struct lane {
    CUstream stream;
    CUdeviceptr counter;
    unsigned launched;
};

static double now_us(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, double value, const char *unit)
{
    printf("%s\t%.4g\t%s\n", name, value, unit);
    fflush(stdout);
}

static void open_lane(struct lane *lane)
{
    CHECK(cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&lane->counter, 4));
    CHECK(cuMemsetD32Async(lane->counter, 0, 1, lane->stream));
    lane->launched = 0;
}

static void launch(struct lane *lane, int count)
{
    void *args[] = {&lane->counter};
    for (int i = 0; i < count; i++)
        CHECK(cuLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, lane->stream, args, NULL));
    lane->launched += count;
}

static void wait_for(struct lane *lane)
{
    CHECK(cuStreamSynchronize(lane->stream));
}

static void verify(struct lane *lane)
{
    unsigned ran;
    wait_for(lane);
    CHECK(cuMemcpyDtoH(&ran, lane->counter, 4));
    if (ran != lane->launched)
        fprintf(stderr, "%u of %u launches ran\n", ran, lane->launched), exit(1);
}

static void *launch_chain(void *lane)
{
    CHECK(cuCtxSetCurrent(context));
    launch(lane, CHAIN);
    wait_for(lane);
    return NULL;
}

static void start_up(struct lane *lane)
{
    CUdevice device;
    CUmodule module;
    struct rusage usage;
    size_t free_bytes, total_bytes;
    double t0 = now_us();
    CHECK(cuInit(0));
    double t1 = now_us();
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    double t2 = now_us();
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&bump, module, "bump"));
    double t3 = now_us();
    open_lane(lane);
    launch(lane, 1);
    verify(lane);
    report("first_result", (now_us() - t0) / 1e3, "ms");
    report("init", (t1 - t0) / 1e3, "ms");
    report("context", (t2 - t1) / 1e3, "ms");
    report("load_ptx", (t3 - t2) / 1e3, "ms");
    getrusage(RUSAGE_SELF, &usage);
    report("host_memory", usage.ru_maxrss / 1024.0, "MiB");
    CHECK(cuMemGetInfo(&free_bytes, &total_bytes));
    report("device_memory", (total_bytes - free_bytes) / 1048576.0, "MiB");
}

static void launches(struct lane *lane)
{
    launch(lane, CHAIN);
    wait_for(lane);
    report("launch_call", MEDIAN_US(101, launch(lane, BURST), wait_for(lane)) / BURST, "us");
    report("launch_sustained", MEDIAN_US(7, (launch(lane, CHAIN), wait_for(lane)), ) / CHAIN, "us");
    report("launch_round_trip", MEDIAN_US(2001, (launch(lane, 1), wait_for(lane)), ), "us");
    verify(lane);

    struct lane lanes[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        open_lane(&lanes[i]);
    double took = MEDIAN_US(
        3, {
            for (int i = 0; i < THREADS; i++)
                pthread_create(&threads[i], NULL, launch_chain, &lanes[i]);
            for (int i = 0; i < THREADS; i++)
                pthread_join(threads[i], NULL);
        }, );
    for (int i = 0; i < THREADS; i++)
        verify(&lanes[i]);
    report("launch_8_threads", took / (THREADS * CHAIN), "us");

    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    report("event_round_trip",
           MEDIAN_US(
               2001,
               {
                   CHECK(cuEventRecord(event, lane->stream));
                   CHECK(cuEventSynchronize(event));
               }, ),
           "us");
}

static void memory(void)
{
    CUdeviceptr device, scratch;
    char *pinned, *pageable = malloc(BIG);
    report("alloc_free_4k",
           MEDIAN_US(
               201,
               {
                   CHECK(cuMemAlloc(&scratch, 4096));
                   CHECK(cuMemFree(scratch));
               }, ),
           "us");
    report("alloc_free_64m",
           MEDIAN_US(
               51,
               {
                   CHECK(cuMemAlloc(&scratch, 64 << 20));
                   CHECK(cuMemFree(scratch));
               }, ),
           "us");
    CHECK(cuMemAlloc(&device, BIG));
    CHECK(cuMemAlloc(&scratch, BIG));
    CHECK(cuMemAllocHost((void **)&pinned, BIG));
    for (size_t i = 0; i < BIG; i++)
        pinned[i] = pageable[i] = (char)(i * 2654435761u >> 13);
#define SYNCED(call)               \
    {                              \
        CHECK(call);               \
        CHECK(cuCtxSynchronize()); \
    }
    report("copy_in_64b", MEDIAN_US(2001, SYNCED(cuMemcpyHtoD(device, pageable, 64)), ), "us");
    report("copy_out_64b", MEDIAN_US(2001, CHECK(cuMemcpyDtoH(pageable, device, 64)), ), "us");
    report("copy_in_pinned", BIG / 1e3 / MEDIAN_US(5, SYNCED(cuMemcpyHtoD(device, pinned, BIG)), ), "GB/s");
    report("copy_out_pinned", BIG / 1e3 / MEDIAN_US(5, CHECK(cuMemcpyDtoH(pinned, device, BIG)), ), "GB/s");
    report("copy_in_pageable", BIG / 1e3 / MEDIAN_US(5, SYNCED(cuMemcpyHtoD(device, pageable, BIG)), ), "GB/s");
    report("copy_on_device", BIG / 1e3 / MEDIAN_US(11, SYNCED(cuMemcpyDtoD(scratch, device, BIG)), ), "GB/s");
    memset(pageable, 0, BIG);
    report("copy_out_pageable", BIG / 1e3 / MEDIAN_US(5, CHECK(cuMemcpyDtoH(pageable, scratch, BIG)), ), "GB/s");
    if (memcmp(pageable, pinned, BIG) != 0)
        fprintf(stderr, "copied data differs\n"), exit(1);
    report("fill_on_device", BIG / 1e3 / MEDIAN_US(11, SYNCED(cuMemsetD8(scratch, 0x5a, BIG)), ), "GB/s");
}

static void graphs(struct lane *lane)
{
    CUgraph graph;
    CUgraphExec exec;
    enum { ROUNDS = 101 };
    CHECK(cuStreamBeginCapture(lane->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(lane, BURST);
    CHECK(cuStreamEndCapture(lane->stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    report("graph_node",
           MEDIAN_US(
               ROUNDS,
               {
                   CHECK(cuGraphLaunch(exec, lane->stream));
                   wait_for(lane);
               }, ) /
               BURST,
           "us");
    lane->launched += (ROUNDS - 1) * BURST;
    verify(lane);
}

static double resident_mib(pid_t process)
{
    char text[256];
    double kib = 0;
    snprintf(text, sizeof text, "/proc/%d/status", process);
    FILE *status = fopen(text, "r");
    while (status && fgets(text, sizeof text, status))
        if (!strncmp(text, "VmRSS:", 6))
            kib = strtod(text + 6, NULL);
    if (status)
        fclose(status);
    return kib / 1024;
}

/* Ten million launches, and the memory of this process and of the tracer that started it, early and late. */
static void endurance(struct lane *lane)
{
    enum { EARLY = 1000000, LATE = 10000000 };
    double start = now_us();
    launch(lane, EARLY);
    report("memory_early", resident_mib(getpid()), "MiB");
    report("parent_memory_early", resident_mib(getppid()), "MiB");
    launch(lane, LATE - EARLY);
    report("memory_late", resident_mib(getpid()), "MiB");
    report("parent_memory_late", resident_mib(getppid()), "MiB");
    verify(lane);
    report("launch_enduring", (now_us() - start) / LATE, "us");
}

int main(int argc, char **argv)
{
    struct lane lane;
    start_up(&lane);
    if (argc > 1 && !strcmp(argv[1], "start"))
        return 0;
    if (argc > 1 && !strcmp(argv[1], "endurance")) {
        endurance(&lane);
        return 0;
    }
    launches(&lane);
    if (argc > 1 && !strcmp(argv[1], "launches"))
        return 0;
    memory();
    graphs(&lane);
    return 0;
}
