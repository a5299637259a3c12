/* Registration as a compiler's host code does it, with PTX text in place of fatbins. Built for each release. */
#include "libcudart/compiler.h"
#include "tests/support/check.h"

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define ADDER(amount)                                                                           \
    ".version 8.0\n.target sm_75\n.address_size 64\n.visible .global .u32 total;\n"             \
    ".visible .entry add() { .reg .u32 %r; ld.global.u32 %r, [total]; add.u32 %r, %r, " #amount \
    "; st.global.u32 [total], %r; ret; }"

enum { MANY = 50000, TOO_MANY_THREADS = 1025, DEEP = 10 };

static const dim3 one = {1, 1, 1};
static char stub, many_stubs[MANY];
static unsigned shadow;

static void **register_code(const char *image, const void *function, const char *name, void *variable)
{
    void **handle = __cudaRegisterFatBinary((void *)image);
    __cudaRegisterFunction(handle, function, name, name, -1, NULL, NULL, NULL, NULL, NULL);
    if (variable)
        __cudaRegisterVar(handle, variable, "total", "total", 0, sizeof(unsigned), 0, 0);
    __cudaRegisterFatBinaryEnd(handle);
    return handle;
}

static cudaError_t launch(const void *function)
{
    return cudaLaunchKernel(function, one, one, NULL, 0, NULL);
}

static unsigned total(void)
{
    unsigned value = 0;
    CHECK_EQUAL(cudaMemcpyFromSymbol(&value, &shadow, sizeof value, 0, cudaMemcpyDeviceToHost), cudaSuccess);
    return value;
}

static void test_first_registration_serves_until_it_goes(void)
{
    void **first = register_code(ADDER(1), &stub, "add", &shadow), *kept;
    void **second = register_code(ADDER(10), &stub, "add", &shadow);
    CHECK_EQUAL(__cudaGetKernel(&kept, &stub), cudaSuccess);
    CHECK_EQUAL(launch(&stub), cudaSuccess);
    __cudaUnregisterFatBinary(second);
    CHECK_EQUAL(__cudaLaunchKernel(kept, one, one, NULL, 0, NULL), cudaSuccess);
    CHECK_EQUAL(total(), 2);

    size_t bytes;
    __cudaUnregisterFatBinary(first);
    CHECK_EQUAL(__cudaLaunchKernel(kept, one, one, NULL, 0, NULL), cudaErrorInvalidResourceHandle);
    CHECK_EQUAL(cudaGetSymbolSize(&bytes, &shadow), cudaErrorInvalidSymbol);

    register_code(ADDER(100), &stub, "add", &shadow);
    CHECK_EQUAL(launch(&stub), cudaSuccess);
    CHECK_EQUAL(total(), 100);
}

static atomic_bool registering = true;

static void *look_up_meanwhile(void *missed)
{
    for (void *handle; registering;)
        *(bool *)missed |= __cudaGetKernel(&handle, &stub) != cudaSuccess;
    return NULL;
}

/* The images are null, so reading any of them would crash. */
static void test_many_fatbins_are_not_read_and_hide_nothing(void)
{
    pthread_t thread;
    bool missed = false;
    pthread_create(&thread, NULL, look_up_meanwhile, &missed);
    for (size_t i = 0; i < MANY; i++)
        register_code(i == MANY / 2 ? ADDER(1) : NULL, &many_stubs[i], "add", NULL);
    registering = false;
    pthread_join(thread, NULL);
    CHECK(!missed);
    CHECK_EQUAL(launch(&many_stubs[MANY / 2]), cudaSuccess);
}

static void test_bad_launches(void)
{
    static char absent, broken;
    cudaFunction_t function;
    CHECK_EQUAL(cudaGetFuncBySymbol(&function, &absent), cudaErrorInvalidDeviceFunction);
    register_code(ADDER(1), &absent, "another_name", NULL);
    CHECK_EQUAL(launch(&absent), cudaErrorInvalidDeviceFunction);
    register_code(".version 8.0\n.target sm_75\nnonsense", &broken, "add", NULL);
    CHECK_EQUAL(launch(&broken), cudaErrorInvalidPtx);
    CHECK_EQUAL(cudaLaunchKernel(&stub, one, (dim3){TOO_MANY_THREADS, 1, 1}, NULL, 0, NULL),
                CUDART_VERSION < 13000 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue);
    CHECK_EQUAL(cudaLaunchKernel(&stub, one, one, NULL, (size_t)UINT32_MAX + 1, NULL), cudaErrorInvalidValue);
}

static void test_configurations_nest(void)
{
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    for (size_t i = 0; i < DEEP; i++)
        __cudaPushCallConfiguration(one, one, i, NULL);
    for (size_t i = DEEP; i--;)
        CHECK(!__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream) && shared_bytes == i);
    CHECK_EQUAL(__cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream), cudaErrorMissingConfiguration);
}

static void test_unsupported_call_logs_its_name(void)
{
    char path[] = "/tmp/doorbell-log-XXXXXX", text[BUFSIZ] = "";
    int file = mkstemp(path);
    setenv("CUDA_LOG_FILE", path, true);
    cudaError_t (*call)(void *) = dlsym(RTLD_DEFAULT, "cudaDestroyExternalMemory");
    CHECK_EQUAL(call(NULL), cudaErrorNotSupported);
    CHECK_EQUAL(cudaGetLastError(), cudaErrorNotSupported);
    CHECK(read(file, text, sizeof text - 1) > 0);
    CHECK_CONTAINS(text, "cudaDestroyExternalMemory is not supported");
    unsetenv("CUDA_LOG_FILE");
    unlink(path);
}

/* In release 12 the plain names have the older parameters and the shorter struct. */
static void test_older_forms(void)
{
    cudaError_t (*get_edges)(cudaGraph_t, cudaGraphNode_t *, cudaGraphNode_t *, size_t *) =
        dlsym(RTLD_DEFAULT, "cudaGraphGetEdges");
    cudaError_t (*get_properties)(struct cudaDeviceProp *, int) = dlsym(RTLD_DEFAULT, "cudaGetDeviceProperties_v2");
    struct cudaDeviceProp properties = {.clusterLaunch = -1};
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    size_t count = 0;
    CHECK_EQUAL(cudaGraphCreate(&graph, 0), cudaSuccess);
    CHECK_EQUAL(cudaGraphAddEmptyNode(&first, graph, NULL, 0), cudaSuccess);
    CHECK_EQUAL(cudaGraphAddEmptyNode(&second, graph, &first, 1), cudaSuccess);
    CHECK(!get_edges(graph, NULL, NULL, &count) && count == 1);
    CHECK(!cudaGetDeviceProperties(&properties, 0) && properties.major == 9 && properties.clusterLaunch == -1);
    CHECK(!get_properties(&properties, 0) && properties.major == 9 && properties.clusterLaunch == 1);
}

int main(void)
{
    test_first_registration_serves_until_it_goes();
    test_many_fatbins_are_not_read_and_hide_nothing();
    test_bad_launches();
    test_configurations_nest();
    test_unsupported_call_logs_its_name();
    if (CUDART_VERSION < 13000)
        test_older_forms();
    return check_summary();
}
