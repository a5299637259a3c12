/* Thread block clusters: sizes fixed at compile time or at launch, and distributed shared memory. */
#include "conform.h"
#include <cooperative_groups.h>

constexpr int MAX_BLOCKS = 16;

__device__ unsigned seen[MAX_BLOCKS];

/* Each block records 100 * the cluster's size + the index of the next block in its cluster. */
__device__ void read_neighbour()
{
    __shared__ unsigned index;
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    index = blockIdx.x;
    cluster.sync();
    unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
    seen[blockIdx.x] = 100 * cluster.num_blocks() + *cluster.map_shared_rank(&index, next);
    cluster.sync();
}

__global__ void any_size()
{
    read_neighbour();
}
__global__ void __cluster_dims__(2, 1, 1) pairs()
{
    read_neighbour();
}

static void run(const char *name, void (*kernel)(), unsigned blocks, unsigned cluster)
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {cluster, 1, 1};
    cudaLaunchConfig_t config = {blocks, 1, 0, nullptr, &attribute, cluster ? 1u : 0u};
    unsigned values[MAX_BLOCKS];

    cudaError_t status = cudaLaunchKernelEx(&config, kernel);
    printf("%s, %u blocks, cluster attribute %u: %s", name, blocks, cluster, status_name(status));
    NEED(cudaMemcpyFromSymbol(values, seen, sizeof values));
    for (unsigned i = 0; !status && i < blocks; i++)
        printf(" %u", values[i]);
    printf("\n");
}

int main()
{
    cudaFuncAttributes attributes;
    cudaLaunchConfig_t config = {MAX_BLOCKS, 1, 0, nullptr, nullptr, 0};
    int value;

    begin();
    NEED(cudaFuncGetAttributes(&attributes, pairs));
    printf("required size of pairs: %d %d %d\n", attributes.requiredClusterWidth, attributes.requiredClusterHeight,
           attributes.requiredClusterDepth);
    run("pairs", pairs, 4, 0);
    run("pairs", pairs, 3, 0);
    run("pairs", pairs, 4, 2);
    run("pairs", pairs, 4, 4);
    run("any size", any_size, 2, 0);
    run("any size", any_size, 2, 1);
    run("any size", any_size, 6, 3);
    run("any size", any_size, 16, 8);
    run("any size", any_size, 6, 4);
    run("any size", any_size, 16, 16);
    SHOW_INT("largest portable cluster", cudaOccupancyMaxPotentialClusterSize(&value, any_size, &config), value);
    SHOW("allow non-portable sizes", cudaFuncSetAttribute(any_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    run("any size", any_size, 16, 16);
    return 0;
}
