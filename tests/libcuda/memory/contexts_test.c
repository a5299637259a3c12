/* Memory, waits and faults that reach from one device's context into another's. */
#include "tests/support/gate.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

#include <pthread.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, HOLD_MICROSECONDS = 50000, UNMAPPED = 16, VALUE = 7 };

static void *open_soon(void *gate)
{
    usleep(HOLD_MICROSECONDS);
    post_semaphore(gate);
    return NULL;
}

static void test_free_waits_for_current_context(void)
{
    sem_t gate;
    pthread_t thread;
    new_context(0);
    uint32_t *pinned = pinned_words(1);
    new_context(1);
    CUstream stream = new_stream();
    hold(stream, &gate);
    REQUIRE(cuStreamWriteValue32(stream, (CUdeviceptr)pinned, VALUE, 0));
    CHECK(!pthread_create(&thread, NULL, open_soon, &gate));
    REQUIRE(cuMemFreeHost(pinned));
    REQUIRE(cuStreamQuery(stream));
    pthread_join(thread, NULL);
}

static void test_unreachable_memory_is_refused(void)
{
    static _Alignas(PAGE_BYTES) uint32_t page[PAGE_BYTES / sizeof(uint32_t)];
    CUdeviceptr foreign, own;
    new_context(0);
    REQUIRE(cuMemAlloc(&foreign, sizeof page));
    new_context(1);
    REQUIRE(cuMemAlloc(&own, sizeof page));
    CHECK_EQUAL(cuStreamWriteValue32(NULL, foreign, VALUE, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuStreamWaitValue32(NULL, foreign, VALUE, 0), CUDA_ERROR_INVALID_VALUE);

    page[0] = VALUE;
    REQUIRE(cuMemHostRegister(page, sizeof page, CU_MEMHOSTREGISTER_READ_ONLY));
    CHECK_EQUAL(cuMemcpyDtoH(page, own, sizeof page), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemsetD32((CUdeviceptr)page, 0, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuStreamWriteValue32(NULL, (CUdeviceptr)page, 0, 0), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuStreamWaitValue32(NULL, (CUdeviceptr)page, VALUE, CU_STREAM_WAIT_VALUE_EQ));
    REQUIRE(cuMemcpyHtoD(own, page, sizeof page));
    CHECK_EQUAL(word_at(own), VALUE);
}

static CUevent recorded_event(void)
{
    CUevent event;
    REQUIRE(cuEventCreate(&event, 0));
    REQUIRE(cuEventRecord(event, NULL));
    return event;
}

/* The last context waits for the second, which waits for the first. One that waited only before the fault is spared. */
static void test_fault_reaches_those_that_wait(void)
{
    uint64_t address = UNMAPPED;
    CUcontext first = new_context(0);
    CUfunction mix = load_function(mix_ptx, "mix");
    uint32_t *flag = pinned_words(1);
    REQUIRE(cuStreamWaitValue32(NULL, (CUdeviceptr)flag, 1, 0));
    CUevent before = recorded_event();
    REQUIRE(
        cuLaunchKernel(mix, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address, &address, &address, &address, flag}, NULL));
    CUevent after = recorded_event();

    CUcontext spared = new_context(1);
    REQUIRE(cuStreamWaitEvent(NULL, before, 0));
    CUcontext second = new_context(1);
    REQUIRE(cuStreamWaitEvent(NULL, after, 0));
    CUevent relayed = recorded_event();
    REQUIRE(cuCtxWaitEvent(new_context(0), relayed));

    *(_Atomic uint32_t *)flag = 1;
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQUAL(cuCtxSynchronize_v2(second), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQUAL(cuCtxSynchronize_v2(first), CUDA_ERROR_ILLEGAL_ADDRESS);
    REQUIRE(cuCtxSynchronize_v2(spared));
}

static void wait_for_itself(void *stream)
{
    CUcontext context;
    REQUIRE(cuStreamGetCtx(stream, &context));
    CHECK_EQUAL(cuStreamSynchronize(stream), CUDA_ERROR_NOT_PERMITTED);
    CHECK_EQUAL(cuCtxSynchronize_v2(context), CUDA_ERROR_NOT_PERMITTED);
}

static void test_host_function_cannot_wait_for_itself(void)
{
    sem_t gate;
    new_context(0);
    CUstream stream = new_stream();
    hold(stream, &gate);
    REQUIRE(cuLaunchHostFunc(stream, wait_for_itself, stream));
    post_semaphore(&gate);
    REQUIRE(cuStreamSynchronize(stream));
}

int main(void)
{
    test_free_waits_for_current_context();
    test_unreachable_memory_is_refused();
    test_fault_reaches_those_that_wait();
    test_host_function_cannot_wait_for_itself();
    return check_summary();
}
