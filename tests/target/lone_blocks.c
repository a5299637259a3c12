/* In a launch without clusters, each block is a cluster of its own. */
#include "tests/support/kernels.h"

static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                          ".entry last_block(.param .u64 out) {\n"
                          "  .reg .b64 p; .reg .u32 x, y, z;\n"
                          "  ld.param.u64 p, [out];\n"
                          "  mov.u32 x, %clusterid.x; mov.u32 y, %clusterid.y; mov.u32 z, %clusterid.z;\n"
                          "  red.max.u32 [p], x; red.max.u32 [p + 4], y; red.max.u32 [p + 8], z;\n"
                          "  mov.u32 x, %cluster_ctaid.x; mov.u32 y, %cluster_ctaid.y; mov.u32 z, %cluster_ctaid.z;\n"
                          "  red.max.u32 [p + 12], x; red.max.u32 [p + 16], y; red.max.u32 [p + 20], z;\n"
                          "}\n";

int main(void)
{
    const unsigned grid[] = {4, 3, 2};
    struct {
        unsigned cluster[3], block_in_cluster[3];
    } highest;
    CUmodule module;
    CUfunction kernel;
    new_context(0);
    REQUIRE(cuModuleLoadData(&module, ptx));
    REQUIRE(cuModuleGetFunction(&kernel, module, "last_block"));
    CUdeviceptr memory = new_device_memory(sizeof highest);
    REQUIRE(cuMemsetD8(memory, 0, sizeof highest));
    REQUIRE(cuLaunchKernel(kernel, grid[0], grid[1], grid[2], 1, 1, 1, 0, NULL, (void *[]){&memory}, NULL));
    REQUIRE(cuMemcpyDtoH(&highest, memory, sizeof highest));
    for (unsigned axis = 0; axis < 3; axis++) {
        CHECK_EQUAL(highest.cluster[axis], grid[axis] - 1);
        CHECK_EQUAL(highest.block_in_cluster[axis], 0);
    }
    return check_summary();
}
