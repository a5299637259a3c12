/* The occupancy calls. The wanted numbers are the answers of NVIDIA's driver 580 on Hopper. */
#include "tests/support/kernels.h"

enum { MAX_SHARED_BYTES = 232448 };

static const char ptx[] = PTX_HEADER ".entry empty() { ret; }\n";
static CUfunction empty;

static int blocks_for(int threads, size_t shared_bytes)
{
    int blocks;
    REQUIRE(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, empty, threads, shared_bytes));
    return blocks;
}

static void test_carveouts(void)
{
    static const struct {
        int percent, small, medium, large;
    } rows[] = {{0, 7, 1, 1}, {12, 28, 4, 1}, {23, 32, 9, 1}, {45, 32, 19, 2}, {78, 32, 28, 4}, {-1, 32, 32, 4}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        REQUIRE(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, rows[i].percent));
        CHECK_EQUAL(blocks_for(32, 100), rows[i].small);
        CHECK_EQUAL(blocks_for(32, 6000), rows[i].medium);
        CHECK_EQUAL(blocks_for(32, 49152), rows[i].large);
    }
    REQUIRE(cuFuncSetCacheConfig(empty, CU_FUNC_CACHE_PREFER_L1));
    CHECK_EQUAL(blocks_for(32, 6000), 1);
    REQUIRE(cuFuncSetCacheConfig(empty, CU_FUNC_CACHE_PREFER_EQUAL));
    CHECK_EQUAL(blocks_for(32, 6000), 19);
    REQUIRE(cuFuncSetCacheConfig(empty, CU_FUNC_CACHE_PREFER_NONE));
}

static void test_suggestions(int multiprocessors)
{
    int grid, block;
    REQUIRE(cuOccupancyMaxPotentialBlockSize(&grid, &block, empty, NULL, 20000, 200));
    CHECK(block == 192 && grid == 10 * multiprocessors);
    REQUIRE(cuOccupancyMaxPotentialBlockSize(&grid, &block, empty, NULL, 49152, 200));
    CHECK(block == 200 && grid == 4 * multiprocessors);

    size_t bytes;
    REQUIRE(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, empty, 1, 128));
    CHECK_EQUAL(bytes, MAX_SHARED_BYTES);
    REQUIRE(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, empty, 12, 128));
    CHECK_EQUAL(bytes, 19456);
    CHECK_EQUAL(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, empty, 17, 128), CUDA_ERROR_INVALID_VALUE);
}

/* Gives the count, or the negated result. */
static int clusters_for(unsigned grid, unsigned size, unsigned shared_bytes)
{
    CUlaunchAttribute shape = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {size, 1, 1}};
    CUlaunchConfig config = {grid, 1, 1, 128, 1, 1, shared_bytes, NULL, &shape, size != 0};
    int clusters;
    CUresult result = cuOccupancyMaxActiveClusters(&clusters, empty, &config);
    return result ? -(int)result : clusters;
}

static void test_clusters(int multiprocessors)
{
    CHECK_EQUAL(clusters_for(16, 0, 0), 0);
    CHECK_EQUAL(clusters_for(16, 1, 0), 8 * multiprocessors);
    CHECK_EQUAL(clusters_for(16, 2, MAX_SHARED_BYTES), multiprocessors / 2);
    CHECK_EQUAL(clusters_for(6, 4, 0), -CUDA_ERROR_INVALID_CLUSTER_SIZE);
    CHECK_EQUAL(clusters_for(0, 4, 0), -CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(clusters_for(16, 16, 0), -CUDA_ERROR_INVALID_CLUSTER_SIZE);
    REQUIRE(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, true));
    int largest = clusters_for(16, 16, MAX_SHARED_BYTES); /* it depends on which units of this chip work */
    CHECK(largest > 0 && largest <= multiprocessors / 16);
    CHECK(clusters_for(17, 17, MAX_SHARED_BYTES) >= 0);
    CHECK_EQUAL(clusters_for(32, 32, MAX_SHARED_BYTES), 0);
}

int main(void)
{
    CUmodule module;
    int multiprocessors;
    capture_log();
    use_primary_context();
    REQUIRE(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    REQUIRE(cuModuleLoadData(&module, ptx));
    empty = function_in(module, "empty");
    CHECK_EQUAL(blocks_for(32, 49153), 0);
    REQUIRE(cuFuncSetAttribute(empty, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, MAX_SHARED_BYTES));
    test_carveouts();
    test_suggestions(multiprocessors);
    test_clusters(multiprocessors);
    return check_summary();
}
