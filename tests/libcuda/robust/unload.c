/* A program may open the driver with dlopen, use it, close it while threads live, and open it again. */
#include "tests/support/check.h"

#include <cuda.h>

#include <dlfcn.h>
#include <pthread.h>

static void *library;
static pthread_barrier_t closed;
static _Atomic unsigned host_calls;

#define CALL(name, ...) CHECK_EQUAL(((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__), CUDA_SUCCESS)

static void count_call(void *unused)
{
    (void)unused;
    host_calls++;
}

/* The thread ends after the dlclose, when any destructor of its thread-local state runs. */
static void *use_and_wait(void *unused)
{
    CUcontext context = NULL;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuLaunchHostFunc, CU_STREAM_PER_THREAD, count_call, NULL);
    CALL(cuStreamSynchronize, CU_STREAM_PER_THREAD);
    pthread_barrier_wait(&closed);
    pthread_barrier_wait(&closed);
    return unused;
}

int main(void)
{
    enum { ROUNDS = 3 };
    pthread_barrier_init(&closed, NULL, 2);
    for (unsigned round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        library = dlopen("libcuda.so.1", RTLD_NOW);
        if (!CHECK(library) || !CHECK(!pthread_create(&thread, NULL, use_and_wait, NULL)))
            break;
        pthread_barrier_wait(&closed);
        CHECK_EQUAL(dlclose(library), 0);
        pthread_barrier_wait(&closed);
        pthread_join(thread, NULL);
    }
    CHECK_EQUAL(host_calls, ROUNDS);
    return check_summary();
}
