/* What test_trace.py traces. The argument names the scene. */
#include "tests/support/gate.h"
#include "tests/support/traced_work.h"

#include <signal.h>
#include <sys/wait.h>

enum { LONG_NS = 1000000, MANY = 20000, FLOOD = 9000000 };

/* Lane i reads word 32 i of global memory, and writes word 32 i of shared memory. Odd lanes then take a branch. */
static const char strided_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry strided(.param .u64 data) {\n"
    "  .reg .u64 %p, %o; .reg .u32 %t, %s, %v; .reg .pred %odd; .shared .align 4 .b8 room[4096];\n"
    "  mov.u32 %t, %tid.x; ld.param.u64 %p, [data]; mul.wide.u32 %o, %t, 128; add.u64 %p, %p, %o;\n"
    "  ld.global.u32 %v, [%p]; mov.u32 %s, room; mad.lo.u32 %s, %t, 128, %s;\n"
    "  st.volatile.shared.u32 [%s], %v;\n"
    "again: and.b32 %v, %t, 1; setp.eq.u32 %odd, %v, 1; shr.u32 %t, %v, 1; @%odd bra again; ret;\n}\n";

static void begin(void)
{
    use_primary_context();
    load_traced_kernels();
}

static void do_nothing(UNUSED void *data)
{
}

static void *launch_in_thread(void *context)
{
    pthread_setname_np(pthread_self(), "a \"helper\"");
    REQUIRE(cuCtxSetCurrent(context));
    linger(new_stream(), 5, 0);
    return NULL;
}

static void everything(void)
{
    begin();
    pthread_t thread;
    CUevent event;
    CUstream first = new_stream(), second = new_stream();
    struct gate gate = {0};
    CUdeviceptr memory = new_device_memory(4 * MIB);
    void *pinned = new_pinned_memory(MIB);
    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    gate_close(&gate, GATE_LATE_POLLS);
    REQUIRE(cuMemsetD8Async(memory, 1, 4 * MIB, first));
    gate_hold(&gate, first);
    REQUIRE(cuMemcpyHtoDAsync(memory, pinned, MIB, first));
    linger(first, 6, LONG_NS);
    REQUIRE(cuEventRecord(event, first));
    REQUIRE(cuStreamWaitEvent(second, event, 0));
    REQUIRE(cuLaunchHostFunc(second, do_nothing, NULL));
    CHECK(gate_open(&gate));
    REQUIRE(cuGraphLaunch(instantiate(new_diamond(LONG_NS)), second));
    REQUIRE(
        cuLaunchKernel(load_function(strided_ptx, "strided"), 1, 1, 1, 32, 1, 1, 0, second, (void *[]){&memory}, NULL));
    REQUIRE(pthread_create(&thread, NULL, launch_in_thread, use_primary_context()) || pthread_join(thread, NULL));
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuMemFree(memory));
}

static void launch_and_wait(unsigned blocks)
{
    begin();
    linger(NULL, blocks, 0);
    REQUIRE(cuCtxSynchronize());
}

static void crash(void)
{
    launch_and_wait(1);
    linger(NULL, 2, 1000 * (uint64_t)LONG_NS);
    linger(NULL, 3, 0);
    raise(SIGKILL);
}

static void hang(void)
{
    launch_and_wait(1);
    puts("ready");
    fflush(stdout);
    sleep(PATIENCE_SECONDS * 10);
}

/* The parent has a journal before it forks, and the child leaves without its exit handlers. */
static void family(void)
{
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_ERROR_NOT_INITIALIZED);
    if (!fork()) {
        launch_and_wait(1);
        _exit(0);
    }
    wait(NULL);
    launch_and_wait(2);
    execl("/proc/self/exe", "traced", "one", NULL);
}

static void one(void)
{
    launch_and_wait(3);
}

static void marked(void)
{
    launch_and_wait(1);
    CUdeviceptr earlier = new_device_memory(4 * MIB);
    for (unsigned blocks = 2; blocks <= 4; blocks += 2) {
        REQUIRE(cuProfilerStart());
        new_device_memory(MIB);
        linger(NULL, blocks, 0);
        REQUIRE(cuProfilerStop());
        linger(NULL, blocks + 1, 0);
    }
    REQUIRE(cuMemFree(earlier));
    REQUIRE(cuCtxSynchronize());
}

static void many(void)
{
    begin();
    for (unsigned i = 0; i < MANY; i++)
        linger(NULL, 1, 0);
    REQUIRE(cuCtxSynchronize());
}

/* More calls than the journal holds, while nobody reads it. They take no memory once they are dropped. */
static void flood(void)
{
    REQUIRE(cuInit(0));
    kill(getppid(), SIGSTOP);
    for (unsigned i = 0; i < FLOOD; i++)
        cuInit(0);
    kill(getppid(), SIGCONT);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"everything", everything}, {"crash", crash}, {"hang", hang},  {"family", family}, {"one", one},
                  {"marked", marked},         {"many", many},   {"flood", flood}};
    for (size_t i = 0; count > 1 && i < COUNT_OF(scenes); i++)
        if (!strcmp(arguments[1], scenes[i].name))
            scenes[i].play();
    return check_summary();
}
