/* What the driver API has gained since 13.0. Under DOORBELL_DRIVER_VERSION=13.0 the new attributes must be unknown. */
#include "tests/support/graphs.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"

static CUfunction mix;
static CUstream stream;

/* What a call that names something newer than 13.0 should give. */
static CUresult when_newer;

static CUresult count_clusters(CUfunction function, unsigned blocks, unsigned shared_bytes, int *clusters)
{
    CUlaunchAttribute size = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {blocks, 1, 1}};
    CUlaunchConfig config = {blocks, 1, 1, 128, 1, 1, shared_bytes, NULL, &size, 1};
    return cuOccupancyMaxActiveClusters(clusters, function, &config);
}

static void test_names_by_version(void)
{
    int value;
    const char *name;
    void *function;
    CUlaunchAttribute mode = {CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &mode, 1};
    uint32_t *word = pinned_words(1), seed = 1;
    CHECK_EQUAL(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_LOCALITY_DOMAIN_COUNT, 0), when_newer);
    CHECK_EQUAL(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE, mix), when_newer);
    CHECK_EQUAL(cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL, (uintptr_t)word),
                when_newer);
    CHECK_EQUAL(cuGetErrorName(CUDA_ERROR_STREAM_DETACHED, &name), when_newer);
    CHECK_EQUAL(cuGetProcAddress("cuGraphGetId", &function, 13010, 0, NULL), when_newer);
    CHECK_EQUAL(cuLaunchKernelEx(&config, mix, (void *[]){&word, &word, &word, &word, &seed}, NULL), when_newer);
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(*word, !when_newer);
    CHECK_EQUAL(count_clusters(NULL, 2, 0, &value), when_newer ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS);

    /* A client that is newer than any version of ours. */
    CHECK_EQUAL(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX, mix), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuFuncSetAttribute(mix, CU_FUNC_ATTRIBUTE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
}

/* cuBLAS asks one way of older drivers and the other way of newer ones. */
static void test_clusters_without_a_kernel(void)
{
    enum { LARGEST_CLUSTER = 16 };
    int shared_bytes, with_kernel, without;
    REQUIRE(cuDeviceGetAttribute(&shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    REQUIRE(cuFuncSetAttribute(mix, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    REQUIRE(cuFuncSetAttribute(mix, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
    for (unsigned blocks = 1; blocks <= LARGEST_CLUSTER; blocks++) {
        REQUIRE(count_clusters(mix, blocks, shared_bytes, &with_kernel));
        REQUIRE(count_clusters(NULL, blocks, 0, &without));
        CHECK_EQUAL(without, with_kernel);
    }
    CHECK_EQUAL(count_clusters(NULL, LARGEST_CLUSTER + 1, 0, &without), CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

static void test_small_queries(void)
{
    CUlibrary library;
    CUkernel kernel;
    size_t count;
    REQUIRE(cuFuncGetParamCount(mix, &count));
    CHECK_EQUAL(count, INPUTS + 2);
    REQUIRE(cuLibraryLoadData(&library, mix_ptx, NULL, NULL, 0, NULL, NULL, 0));
    REQUIRE(cuLibraryGetKernel(&kernel, library, "mix"));
    REQUIRE(cuDeviceGetCliqueCount(&count, 0));
    CHECK_EQUAL(count, 0);
    REQUIRE(cuKernelGetParamCount(kernel, &count));
    CHECK_EQUAL(count, INPUTS + 2);

    CUtensorMap map = {0};
    CUtensorMapAllocClass in_effect;
    REQUIRE(cuTensorMapSetAllocationClass(&map, CU_TENSOR_MAP_ALLOC_CLASS_LARGE, &in_effect));
    CHECK_EQUAL(in_effect, CU_TENSOR_MAP_ALLOC_CLASS_SMALL);
}

static void reduce(CUdeviceptr address, CUstreamAtomicReductionDataType type)
{
    const CUstreamAtomicReductionOpType operations[] = {
        CU_STREAM_ATOMIC_REDUCTION_OP_ADD, CU_STREAM_ATOMIC_REDUCTION_OP_OR, CU_STREAM_ATOMIC_REDUCTION_OP_AND};
    const uint64_t values[] = {0x100000002, 0x1000000010, 0xfeffffffff};
    CUstreamBatchMemOpParams batch[COUNT_OF(values)] = {0};
    for (size_t i = 0; i < COUNT_OF(batch); i++)
        batch[i].atomicReduction = (struct CUstreamMemOpAtomicReductionParams_st){
            CU_STREAM_MEM_OP_ATOMIC_REDUCTION, 0, operations[i], type, address, values[i]};
    REQUIRE(cuStreamBatchMemOp(stream, COUNT_OF(batch), batch, 0));
}

static void test_reductions(void)
{
    CUdeviceptr places[] = {0, (uintptr_t)pinned_words(4)};
    REQUIRE(cuMemAlloc(&places[0], 2 * sizeof(uint64_t)));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uint64_t words[] = {0x1ffffffff, 0x2ffffffff};
        CUgraph graph;
        REQUIRE(cuMemcpyHtoDAsync(places[i], words, sizeof words, stream));
        reduce(places[i], CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_32);
        REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        reduce(places[i] + sizeof *words, CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_64);
        REQUIRE(cuStreamEndCapture(stream, &graph));
        REQUIRE(cuGraphLaunch(instantiate(graph), stream));
        REQUIRE(cuMemcpyDtoHAsync(words, places[i], sizeof words, stream));
        REQUIRE(cuStreamSynchronize(stream));
        CHECK_EQUAL(words[0], 0x100000011);
        CHECK_EQUAL(words[1], 0x1400000011);
    }
}

static void test_locality_domain(void)
{
    CUmemLocation domain = {CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN};
    CUmemPoolProps wanted = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = domain, .maxSize = 4 * MIB};
    CUmemoryPool pool;
    int value;
    cuuint64_t bytes;
    REQUIRE(cuMemPoolCreate(&pool, &wanted));
    REQUIRE(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_LOCATION_TYPE, &value));
    CHECK_EQUAL(value, CU_MEM_LOCATION_TYPE_DEVICE);
    REQUIRE(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_MAX_POOL_SIZE, &bytes));
    CHECK_EQUAL(bytes, wanted.maxSize);
    REQUIRE(cuMemGetDefaultMemPool(&pool, &domain, CU_MEM_ALLOCATION_TYPE_PINNED));
    REQUIRE(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_MAX_POOL_SIZE, &bytes));
    CHECK_EQUAL(bytes, 0);
    wanted.location.localized.localityDomainId = 1;
    CHECK_EQUAL(cuMemPoolCreate(&pool, &wanted), CUDA_ERROR_INVALID_VALUE);
}

int main(void)
{
    int version;
    new_context(0);
    mix = load_function(mix_ptx, "mix");
    stream = new_stream();
    REQUIRE(cuDriverGetVersion(&version));
    when_newer = version == CUDA_VERSION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    test_names_by_version();
    if (version == CUDA_VERSION) {
        test_clusters_without_a_kernel();
        test_small_queries();
        test_reductions();
        test_locality_domain();
    }
    return check_summary();
}
