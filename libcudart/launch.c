/* Launches, and questions about kernels.
 *
 * `kernel<<<grid, block>>>(x)` pushes the configuration, evaluates x and calls the kernel's host stub, which pops the
 * configuration and launches. */
#include "libcudart/registry.h"

/* An argument may launch a kernel itself, so configurations nest. One that throws is never popped; the stack is a ring
 * so that such leftovers do no harm. */
enum { CONFIGURATION_DEPTH = 32 };

static _Thread_local struct {
    struct configuration {
        dim3 grid, block;
        size_t shared_bytes;
        cudaStream_t stream;
    } ring[CONFIGURATION_DEPTH];
    size_t depth;
} pushed;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    pushed.ring[pushed.depth++ % CONFIGURATION_DEPTH] = (struct configuration){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    REFUSE_IF(!pushed.depth, cudaErrorMissingConfiguration, "a kernel was called like a function, without <<<...>>>");
    const struct configuration *top = &pushed.ring[--pushed.depth % CONFIGURATION_DEPTH];
    *grid = top->grid;
    *block = top->block;
    *shared_bytes = top->shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}

/* The driver takes 32 bits. A larger size must stay too large. */
static unsigned narrow_size(size_t bytes)
{
    return MIN(bytes, UINT32_MAX);
}

static bool shape_fits(dim3 shape, const int limits[3])
{
    return shape.x && shape.y && shape.z && shape.x <= (unsigned)limits[0] && shape.y <= (unsigned)limits[1] &&
           shape.z <= (unsigned)limits[2];
}

/* Release 12 has an error of its own for a grid or block that no kernel could have. */
static cudaError_t launch_outcome(cudaError_t error, dim3 grid, dim3 block)
{
    if (CUDART_VERSION >= 13000 || LIKELY(error != cudaErrorInvalidValue))
        return error;
    int device;
    struct cudaDeviceProp limits;
    TRY(cudaGetDevice(&device));
    TRY(cudaGetDeviceProperties(&limits, device));
    bool possible = shape_fits(grid, limits.maxGridSize) && shape_fits(block, limits.maxThreadsDim) &&
                    block.x * block.y * block.z <= (unsigned)limits.maxThreadsPerBlock;
    return possible ? error : record_error(cudaErrorInvalidConfiguration);
}

/* The driver launches a CUkernel in the context of the stream, so the runtime keeps nothing for each context. */
static cudaError_t launch(CUkernel kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                          cudaStream_t stream)
{
    cudaError_t error = CALL_IN_CONTEXT(cuLaunchKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y,
                                        block.z, narrow_size(shared_bytes), stream, arguments, NULL);
    return launch_outcome(error, grid, block);
}

/* A stub of release 13 asks once and keeps the handle, so its launches need no look-up. */
cudaError_t __cudaGetKernel(void **handle, const void *stub)
{
    *handle = registry_find(stub, SYMBOL_KERNEL);
    return *handle ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t __cudaLaunchKernel(void *handle, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                               cudaStream_t stream)
{
    CUkernel kernel;
    REFUSE_IF(!handle, cudaErrorInvalidResourceHandle,
              "a kernel was launched while its file's GPU code was not registered, as from a static constructor of "
              "another file");
    TRY(symbol_kernel(handle, &kernel));
    return launch(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return launch(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    cudaError_t error = CALL_IN_CONTEXT(cuLaunchCooperativeKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x,
                                        block.y, block.z, narrow_size(shared_bytes), stream, arguments);
    return launch_outcome(error, grid, block);
}

static CUlaunchConfig driver_config(const cudaLaunchConfig_t *config)
{
    return (CUlaunchConfig){
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = narrow_size(config->dynamicSmemBytes),
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments)
{
    CUkernel kernel;
    NEED(config);
    TRY(registry_kernel(function, &kernel));
    CUlaunchConfig converted = driver_config(config);
    cudaError_t error = CALL_IN_CONTEXT(cuLaunchKernelEx, &converted, (CUfunction)kernel, arguments, NULL);
    return launch_outcome(error, config->gridDim, config->blockDim);
}

/* ---- Kernels and their attributes. These belong to a kernel and a device, and so outlast cudaDeviceReset. ---- */

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    struct symbol *symbol = registry_find(function, SYMBOL_KERNEL);
    NEED(kernel);
    REFUSE_IF(!symbol, cudaErrorInvalidDeviceFunction, "%p is not a __global__ function", function);
    return symbol_kernel(symbol, kernel);
}

static cudaError_t function_in_context(const void *function, CUfunction *loaded)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return CALL_IN_CONTEXT(cuKernelGetFunction, loaded, kernel);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *loaded, const void *function)
{
    CUkernel kernel;
    TRY(cudaGetKernel(&kernel, function));
    return CALL_IN_CONTEXT(cuKernelGetFunction, loaded, kernel);
}

static cudaError_t kernel_and_device(const void *function, CUkernel *kernel, int *device)
{
    TRY(context_enter());
    TRY(registry_kernel(function, kernel));
    return cudaGetDevice(device);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
    CUkernel kernel;
    int device, values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1];
    TRY(kernel_and_device(function, &kernel, &device));
    NEED(attributes);
    for (unsigned attribute = 0; attribute < COUNT_OF(values); attribute++)
        TRY(CALL_IN_CONTEXT(cuKernelGetAttribute, &values[attribute], attribute, kernel, device));
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .cacheModeCA = values[CU_FUNC_ATTRIBUTE_CACHE_MODE_CA],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
        .clusterDimMustBeSet = values[CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET],
        .requiredClusterWidth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH],
        .requiredClusterHeight = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT],
        .requiredClusterDepth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH],
        .clusterSchedulingPolicyPreference = values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE],
        .nonPortableClusterSizeAllowed = values[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED],
    };
#if CUDART_VERSION >= 13000
    if (driver_has_version(13030))
        TRY(CALL(cuKernelGetAttribute, &attributes->deviceNodeUpdateStatus,
                 CU_FUNC_ATTRIBUTE_DEVICE_NODE_UPDATE_SUPPORTED, kernel, device));
    if (driver_has_version(13040))
        TRY(CALL(cuKernelGetAttribute, (int *)&attributes->sharedMemoryMode, CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE,
                 kernel, device));
#endif
    return cudaSuccess;
}

/* The two APIs number all attributes alike but one. */
cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value,
                                            int device)
{
    REFUSE_IF(attribute > cudaFuncAttributeSharedMemoryMode, cudaErrorInvalidValue, "%d is no attribute of a function",
              attribute);
    CUfunction_attribute same = attribute == cudaFuncAttributeSharedMemoryMode ? CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE
                                                                               : (CUfunction_attribute)attribute;
    return CALL(cuKernelSetAttribute, same, value, kernel, device);
}

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value)
{
    CUkernel kernel;
    int device;
    TRY(kernel_and_device(function, &kernel, &device));
    return cudaKernelSetAttributeForDevice(kernel, attribute, value, device);
}

cudaError_t cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache config)
{
    CUkernel kernel;
    int device;
    TRY(kernel_and_device(function, &kernel, &device));
    return CALL(cuKernelSetCacheConfig, kernel, (CUfunc_cache)config, device);
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig config)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    return CALL(cuFuncSetSharedMemConfig, loaded, (CUsharedconfig)config);
}

cudaError_t cudaFuncGetName(const char **name, const void *function)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return CALL(cuKernelGetName, name, kernel);
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset, size_t *bytes)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    return CALL(cuFuncGetParamInfo, loaded, index, offset, bytes);
}

cudaError_t cudaFuncGetParamCount(const void *function, size_t *count)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    return CALL(cuFuncGetParamCount, loaded, count);
}

/* ---- Occupancy ---- */

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function, int block_size,
                                                                   size_t shared_bytes, unsigned flags)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    return CALL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks, loaded, block_size, shared_bytes, flags);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function, int block_size,
                                                          size_t shared_bytes)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, block_size, shared_bytes,
                                                                  cudaOccupancyDefault);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes, const void *function, int blocks,
                                                      int block_size)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    return CALL(cuOccupancyAvailableDynamicSMemPerBlock, shared_bytes, loaded, blocks, block_size);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *function, const cudaLaunchConfig_t *config)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    NEED(config);
    CUlaunchConfig converted = driver_config(config);
    return CALL(cuOccupancyMaxPotentialClusterSize, size, loaded, &converted);
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *function, const cudaLaunchConfig_t *config)
{
    CUfunction loaded;
    TRY(function_in_context(function, &loaded));
    NEED(config);
    CUlaunchConfig converted = driver_config(config);
    return CALL(cuOccupancyMaxActiveClusters, clusters, loaded, &converted);
}
