/* Queries from before cuDeviceGetAttribute could answer them. */
#include "libcuda/api/arguments.h"
#include "libcuda/texture/texture.h"

CUresult api_cuDeviceComputeCapability(int *major, int *minor, CUdevice ordinal)
{
    TRY(api_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
    return api_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

CUresult api_cuDeviceGetProperties(CUdevprop *properties, CUdevice ordinal)
{
    if (!properties)
        return CUDA_ERROR_INVALID_VALUE;
#define GET(member, name, offset) \
    TRY(api_cuDeviceGetAttribute(&properties->member, CU_DEVICE_ATTRIBUTE_##name + (offset), ordinal))
    for (size_t axis = 0; axis < COUNT_OF(properties->maxGridSize); axis++) {
        GET(maxThreadsDim[axis], MAX_BLOCK_DIM_X, axis);
        GET(maxGridSize[axis], MAX_GRID_DIM_X, axis);
    }
    GET(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK, 0);
    GET(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK, 0);
    GET(totalConstantMemory, TOTAL_CONSTANT_MEMORY, 0);
    GET(SIMDWidth, WARP_SIZE, 0);
    GET(memPitch, MAX_PITCH, 0);
    GET(regsPerBlock, MAX_REGISTERS_PER_BLOCK, 0);
    GET(clockRate, CLOCK_RATE, 0);
    GET(textureAlign, TEXTURE_ALIGNMENT, 0);
#undef GET
    return CUDA_SUCCESS;
}
