/* The driver through the life of a process: start-up, fork, exec, signals, threads that end, and exit. */
#include "tests/libcuda/robust/job.h"
#include "tests/softgpu/hooks.h"
#include "tests/support/check.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024, ROUNDS = 20, SIGNAL_PERIOD_US = 500 };

static struct job job;
static CUdeviceptr memory;

static int use_after_fork(unsigned unused)
{
    (void)unused;
    CUcontext context;
    CUdeviceptr more;
    CHECK_EQUAL(cuInit(0), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuMemAlloc(&more, 1), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuMemsetD32(memory, 0, 1), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(job_launch(&job, NULL, memory, 1, 1), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuMemFree(memory), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuCtxDestroy(job.context), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(counts().refusals, 0);
    _exit(checks_failed); /* what the parent's other threads held is no leak */
}

static void test_fork(void)
{
    unsigned value = 0;
    CHECK_EQUAL(job_open(&job), CUDA_SUCCESS);
    CHECK_EQUAL(cuMemAlloc(&memory, sizeof value), CUDA_SUCCESS);
    CHECK_EQUAL(cuMemsetD32(memory, 5, 1), CUDA_SUCCESS);
    CHECK_EQUAL(in_child(use_after_fork, 0), 0);
    CHECK_EQUAL(cuMemcpyDtoH(&value, memory, sizeof value), CUDA_SUCCESS);
    CHECK_EQUAL(value, 5);
    CHECK_EQUAL(job_compute(&job), CUDA_SUCCESS);
}

static unsigned count_inheritable_descriptors(void)
{
    unsigned count = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

static void test_close_on_exec(void)
{
    unsigned before = count_inheritable_descriptors();
    CHECK_EQUAL(job_open(&job), CUDA_SUCCESS);
    CHECK_EQUAL(job_compute(&job), CUDA_SUCCESS);
    CHECK(counts().descriptors > 0);
    CHECK_EQUAL(count_inheritable_descriptors(), before);
}

static void ignore_signal(int number)
{
    (void)number;
}

static void test_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = SIGNAL_PERIOD_US}, {.tv_usec = SIGNAL_PERIOD_US}}, NULL);
    SOFTGPU(interrupt_ioctls)(true);
    for (unsigned round = 0; round < ROUNDS; round++)
        CHECK_EQUAL(job_run(), CUDA_SUCCESS);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* It ends with a context pushed and with work in its own default stream. */
static void *launch_and_end(void *unused)
{
    CHECK_EQUAL(cuCtxPushCurrent(job.context), CUDA_SUCCESS);
    CHECK_EQUAL(job_launch(&job, CU_STREAM_PER_THREAD, memory, 1, 1), CUDA_SUCCESS);
    return unused;
}

static pthread_barrier_t steps;

static void *outlive_context(void *unused)
{
    launch_and_end(NULL);
    pthread_barrier_wait(&steps);
    pthread_barrier_wait(&steps);
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return unused;
}

static void test_threads_that_end(void)
{
    pthread_t thread;
    unsigned value = 0, wanted = 0;
    CHECK_EQUAL(job_open(&job), CUDA_SUCCESS);
    CHECK_EQUAL(cuMemAlloc(&memory, sizeof value), CUDA_SUCCESS);
    CHECK_EQUAL(cuMemsetD32(memory, 0, 1), CUDA_SUCCESS);
    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK_EQUAL(cuCtxSynchronize(), CUDA_SUCCESS);
        CHECK(!pthread_create(&thread, NULL, launch_and_end, NULL) && !pthread_join(thread, NULL));
        wanted = job_step(wanted, 1);
    }
    CHECK_EQUAL(cuMemcpyDtoH(&value, memory, sizeof value), CUDA_SUCCESS);
    CHECK_EQUAL(value, wanted);

    pthread_barrier_init(&steps, NULL, 2);
    CHECK(!pthread_create(&thread, NULL, outlive_context, NULL));
    pthread_barrier_wait(&steps);
    CHECK_EQUAL(job_close(&job), CUDA_SUCCESS);
    pthread_barrier_wait(&steps);
    CHECK(!pthread_join(thread, NULL));
}

/* A late call works or says that the driver is gone. */
static void call_late(void)
{
    CUresult result = job.context ? job_compute(&job) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED)
        _exit(EXIT_FAILURE);
}

static bool calls_from_destructor;

__attribute__((destructor)) static void destructor(void)
{
    if (calls_from_destructor)
        call_late();
}

static void test_exit(void)
{
    atexit(call_late); /* runs after any handler of the driver */
    CHECK_EQUAL(job_open(&job), CUDA_SUCCESS);
    atexit(call_late);
    calls_from_destructor = true;
    CHECK_EQUAL(cuMemAlloc(&memory, sizeof(unsigned)), CUDA_SUCCESS);
    for (unsigned round = 0; round < ROUNDS; round++)
        CHECK_EQUAL(job_launch(&job, NULL, memory, 1, 1), CUDA_SUCCESS);
}

static void test_unknown_release(void)
{
    char path[] = "/tmp/doorbell-log-XXXXXX", text[PIPE_BUF] = "";
    int log = mkstemp(path);
    setenv("CUDA_LOG_FILE", path, true);
    setenv("DOORBELL_SOFT_RELEASE", "999", true);
    CHECK_EQUAL(cuInit(0), CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    CHECK(read(log, text, sizeof text - 1) > 0);
    CHECK_CONTAINS(text, "release 999");
    unlink(path);
}

static void (*const tests[])(void) = {test_fork, test_close_on_exec,  test_signals, test_threads_that_end,
                                      test_exit, test_unknown_release};

static int run_test(unsigned index)
{
    checks_failed = 0;
    tests[index]();
    return checks_failed;
}

int main(void)
{
    for (unsigned index = 0; index < sizeof tests / sizeof tests[0]; index++)
        if (!CHECK_EQUAL(in_child(run_test, index), 0))
            fprintf(stderr, "  in test %u\n", index);
    return check_summary();
}
