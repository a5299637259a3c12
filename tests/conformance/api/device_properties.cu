/* cudaDeviceProp, less the fields that depend on the machine. The transcript is specific to the card model. */
#include "conform.h"

static void field(const char *name, long long value)
{
    show_int(name, value);
}

template <size_t N> static void field(const char *name, const int (&values)[N])
{
    for (size_t i = 0; i < N; i++)
        show_int(label("%s[%zu]", name, i), values[i]);
}

#define FIELD(name) field(#name, properties.name)

int main()
{
    cudaDeviceProp properties;
    size_t free_bytes, total_bytes;
    unsigned flags;
    int value;

    begin();
    SHOW("properties of device 99", cudaGetDeviceProperties(&properties, 99));
    NEED(cudaGetDeviceProperties(&properties, 0));
    FIELD(sharedMemPerBlock);
    FIELD(regsPerBlock);
    FIELD(warpSize);
    FIELD(memPitch);
    FIELD(maxThreadsPerBlock);
    FIELD(maxThreadsDim);
    FIELD(maxGridSize);
    FIELD(totalConstMem);
    FIELD(major);
    FIELD(minor);
    FIELD(textureAlignment);
    FIELD(texturePitchAlignment);
    FIELD(multiProcessorCount);
    FIELD(integrated);
    FIELD(canMapHostMemory);
    FIELD(maxTexture1D);
    FIELD(maxTexture1DMipmap);
    FIELD(maxTexture2D);
    FIELD(maxTexture2DMipmap);
    FIELD(maxTexture2DLinear);
    FIELD(maxTexture2DGather);
    FIELD(maxTexture3D);
    FIELD(maxTexture3DAlt);
    FIELD(maxTextureCubemap);
    FIELD(maxTexture1DLayered);
    FIELD(maxTexture2DLayered);
    FIELD(maxTextureCubemapLayered);
    FIELD(maxSurface1D);
    FIELD(maxSurface2D);
    FIELD(maxSurface3D);
    FIELD(maxSurface1DLayered);
    FIELD(maxSurface2DLayered);
    FIELD(maxSurfaceCubemap);
    FIELD(maxSurfaceCubemapLayered);
    FIELD(surfaceAlignment);
    FIELD(concurrentKernels);
    FIELD(tccDriver);
    FIELD(asyncEngineCount);
    FIELD(unifiedAddressing);
    FIELD(memoryBusWidth);
    FIELD(l2CacheSize);
    FIELD(persistingL2CacheMaxSize);
    FIELD(maxThreadsPerMultiProcessor);
    FIELD(streamPrioritiesSupported);
    FIELD(globalL1CacheSupported);
    FIELD(localL1CacheSupported);
    FIELD(sharedMemPerMultiprocessor);
    FIELD(regsPerMultiprocessor);
    FIELD(managedMemory);
    FIELD(isMultiGpuBoard);
    FIELD(hostNativeAtomicSupported);
    FIELD(concurrentManagedAccess);
    FIELD(computePreemptionSupported);
    FIELD(canUseHostPointerForRegisteredMem);
    FIELD(cooperativeLaunch);
    FIELD(sharedMemPerBlockOptin);
    FIELD(directManagedMemAccessFromHost);
    FIELD(maxBlocksPerMultiProcessor);
    FIELD(accessPolicyMaxWindowSize);
    FIELD(reservedSharedMemPerBlock);
    FIELD(hostRegisterSupported);
    FIELD(sparseCudaArraySupported);
    FIELD(hostRegisterReadOnlySupported);
    FIELD(timelineSemaphoreInteropSupported);
    FIELD(memoryPoolsSupported);
    FIELD(deferredMappingCudaArraySupported);
    FIELD(ipcEventSupported);
    FIELD(clusterLaunch);
    FIELD(unifiedFunctionPointers);
    show_bool("name is not empty", properties.name[0]);
    SHOW_BOOL("cudaMemGetInfo agrees", cudaMemGetInfo(&free_bytes, &total_bytes),
              total_bytes == properties.totalGlobalMem);
    SHOW_BOOL("cudaDeviceGetAttribute agrees", cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0),
              value == properties.multiProcessorCount);
    SHOW("attribute 0", cudaDeviceGetAttribute(&value, (cudaDeviceAttr)0, 0));
    SHOW_INT("device flags", cudaGetDeviceFlags(&flags), flags);
    SHOW_INT("chosen device", cudaChooseDevice(&value, &properties), value);
    return 0;
}
