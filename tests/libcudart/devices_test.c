/* The current device of each thread, and copies between devices. It needs two GPUs. */
#include "tests/support/check.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <pthread.h>

static int current_device(void)
{
    int device = -1;
    CHECK_EQUAL(cudaGetDevice(&device), cudaSuccess);
    return device;
}

static bool is_active(int device)
{
    unsigned flags;
    int active = 0;
    CHECK_EQUAL(cuDevicePrimaryCtxGetState(device, &flags, &active), CUDA_SUCCESS);
    return active;
}

static int device_of(const void *pointer)
{
    struct cudaPointerAttributes attributes = {.device = -1};
    CHECK_EQUAL(cudaPointerGetAttributes(&attributes, pointer), cudaSuccess);
    return attributes.device;
}

static void *allocate_in_new_thread(void *pointer)
{
    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(cudaMalloc(pointer, sizeof(int)), cudaSuccess);
    return NULL;
}

int main(void)
{
    void *on_first = NULL, *on_second = NULL;
    int sent = 42, received = 0;
    pthread_t thread;

    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(cudaSetDevice(1), cudaSuccess);
    CHECK(!is_active(0) && is_active(1));
    CHECK_EQUAL(cudaMalloc(&on_second, sizeof sent), cudaSuccess);
    pthread_create(&thread, NULL, allocate_in_new_thread, &on_first);
    pthread_join(thread, NULL);
    CHECK_EQUAL(current_device(), 1);
    CHECK(device_of(on_first) == 0 && device_of(on_second) == 1);

    CHECK_EQUAL(cudaMemcpy(on_second, &sent, sizeof sent, cudaMemcpyDefault), cudaSuccess);
    CHECK_EQUAL(cudaMemcpyPeer(on_first, 0, on_second, 1, sizeof sent), cudaSuccess);
    CHECK_EQUAL(cudaDeviceSynchronize(), cudaSuccess);

    /* A reset takes only the current device, which stays current. */
    CHECK_EQUAL(cudaDeviceReset(), cudaSuccess);
    CHECK(is_active(0) && !is_active(1));
    CHECK_EQUAL(current_device(), 1);
    CHECK_EQUAL(cudaMemcpy(&received, on_first, sizeof received, cudaMemcpyDefault), cudaSuccess);
    CHECK_EQUAL(received, sent);

    /* The runtime follows a context that the driver API made current. */
    CUcontext context;
    CHECK_EQUAL(cuCtxCreate(&context, NULL, 0, 0), CUDA_SUCCESS);
    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(cuCtxDestroy(context), CUDA_SUCCESS);
    CHECK_EQUAL(current_device(), 1);
    return check_summary();
}
