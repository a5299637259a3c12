/* Calls that only count, check or refuse. It needs two GPUs. */
#include "tests/support/pools.h"

static void test_context(void)
{
    CUcontext context = new_context(0), same, current;
    CUexecAffinityParam affinity;
    int sms;
    REQUIRE(cuCtxGetExecAffinity(&affinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT));
    REQUIRE(cuDeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    CHECK_EQUAL(affinity.param.smCount.val, sms);
    REQUIRE(cuCtxAttach(&same, 0));
    CHECK(same == context);
    REQUIRE(cuCtxDetach(context));
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuCtxDetach(context));
    REQUIRE(cuCtxGetCurrent(&current));
    CHECK(!current);
    CHECK_EQUAL(cuCtxDetach(context), CUDA_ERROR_INVALID_CONTEXT);
}

static void test_resources(void)
{
    CUcontext context = new_context(0);
    CUgreenCtx green = (CUgreenCtx)&green;
    CUdevResource of_device, of_context;
    int sms;
    REQUIRE(cuDeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    REQUIRE(cuStreamGetGreenCtx(new_stream(), &green));
    CHECK(!green);
    REQUIRE(cuDeviceGetDevResource(0, &of_device, CU_DEV_RESOURCE_TYPE_SM));
    REQUIRE(cuCtxGetDevResource(context, &of_context, CU_DEV_RESOURCE_TYPE_SM));
    CHECK_EQUAL(of_device.sm.smCount, sms);
    CHECK_EQUAL(of_context.sm.smCount, sms);
    CHECK_EQUAL(of_context.type, CU_DEV_RESOURCE_TYPE_SM);
}

/* drv_callers has the calls that neither wait nor destroy. These are NVIDIA's answers too, but a program that makes
 * such calls can deadlock its driver, so they are not among the records. */
static void free_in_callback(void *memory)
{
    CHECK_EQUAL(cuMemFree(*(CUdeviceptr *)memory), CUDA_ERROR_NOT_PERMITTED);
    CHECK_EQUAL(cuMemGetAddressRange(NULL, NULL, *(CUdeviceptr *)memory), CUDA_ERROR_NOT_PERMITTED);
}

static void destroy_in_callback(void *stream)
{
    CHECK_EQUAL(cuStreamSynchronize(stream), CUDA_SUCCESS);
    CHECK_EQUAL(cuStreamDestroy(stream), CUDA_SUCCESS);
}

static void test_callbacks(void)
{
    CUdeviceptr memory;
    new_context(0);
    CUstream stream = new_stream();
    REQUIRE(cuMemAlloc(&memory, KIB));
    REQUIRE(cuLaunchHostFunc(stream, free_in_callback, &memory));
    REQUIRE(cuLaunchHostFunc(stream, destroy_in_callback, new_stream()));
    REQUIRE(cuStreamSynchronize(stream));
    REQUIRE(cuMemFree(memory));
}

CUresult old_create(CUcontext *context, unsigned flags, CUdevice device) __asm__("cuCtxCreate");
CUresult old_total(unsigned *bytes, CUdevice device) __asm__("cuDeviceTotalMem");
CUresult old_info(unsigned *free_bytes, unsigned *total_bytes) __asm__("cuMemGetInfo");

static void test_plain_names(void)
{
    CUcontext context;
    unsigned sizes[4] = {0};
    REQUIRE(old_create(&context, 0, 0));
    REQUIRE(old_total(&sizes[0], 0));
    REQUIRE(old_info(&sizes[1], &sizes[2]));
    CHECK(sizes[0] == UINT32_MAX && sizes[1] == UINT32_MAX && sizes[2] == UINT32_MAX && !sizes[3]);
    REQUIRE(cuCtxDetach(context));
}

static void test_peers(void)
{
    CUcontext peer = new_context(1);
    CUatomicOperation operations[] = {CU_ATOMIC_OPERATION_CAS, CU_ATOMIC_OPERATION_MAX};
    unsigned capabilities[] = {1, 1};
    new_context(0);
    CHECK_EQUAL(cuCtxEnablePeerAccess(peer, 1), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuCtxDisablePeerAccess(peer), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    CHECK_EQUAL(cuDeviceGetHostAtomicCapabilities(capabilities, operations, 2, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuDeviceGetP2PAtomicCapabilities(capabilities, operations, 1, 0, 0), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(cuDeviceGetP2PAtomicCapabilities(capabilities, operations, 1, 0, 1));
    CHECK(capabilities[0] & CU_ATOMIC_CAPABILITY_SCALAR_64 && capabilities[1] == 1);
}

static void test_batches_of_hints(void)
{
    CUdeviceptr pointers[2];
    size_t sizes[] = {KIB, KIB}, starts[] = {0, 1};
    CUmemLocation locations[] = {first_device, {CU_MEM_LOCATION_TYPE_HOST}};
    CUstream stream = new_stream();
    REQUIRE(cuMemAllocManaged(&pointers[0], 2 * KIB, CU_MEM_ATTACH_GLOBAL));
    pointers[1] = pointers[0] + KIB;
    REQUIRE(cuMemPrefetchBatchAsync(pointers, sizes, 2, locations, starts, 2, 0, stream));
    REQUIRE(cuMemDiscardAndPrefetchBatchAsync(pointers, sizes, 2, locations, starts, 1, 0, stream));
    CHECK_EQUAL(cuMemPrefetchBatchAsync(pointers, sizes, 1, locations, starts, 2, 0, stream), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemDiscardBatchAsync(pointers, sizes, 2, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemDiscardBatchAsync(pointers, sizes, 2, 0, stream));
    sizes[1]++;
    CHECK_EQUAL(cuMemDiscardBatchAsync(pointers, sizes, 2, 0, stream), CUDA_ERROR_INVALID_VALUE);
}

int main(void)
{
    test_context();
    test_plain_names();
    test_resources();
    test_callbacks();
    test_peers();
    test_batches_of_hints();
    return check_summary();
}
