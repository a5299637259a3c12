/* Allocation. Unlike the driver, the runtime allocates zero bytes, as a null pointer, and frees a null pointer. */
#include "libcudart/runtime.h"

#include <string.h>

enum { PITCHED_ELEMENT_BYTES = 4 };

static cudaError_t allocate_nothing(void **pointer)
{
    TRY(context_enter());
    NEED(pointer);
    *pointer = NULL;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    return bytes ? CALL_IN_CONTEXT(cuMemAlloc, (CUdeviceptr *)pointer, bytes) : allocate_nothing(pointer);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    return bytes ? CALL_IN_CONTEXT(cuMemAllocManaged, (CUdeviceptr *)pointer, bytes, flags) : allocate_nothing(pointer);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    if (width && height)
        return CALL_IN_CONTEXT(cuMemAllocPitch, (CUdeviceptr *)pointer, pitch, width, height, PITCHED_ELEMENT_BYTES);
    NEED(pitch);
    *pitch = 0;
    return allocate_nothing(pointer);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent)
{
    size_t rows;
    NEED(pitched);
    REFUSE_IF(__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation,
              "cudaMalloc3D: %zu layers of %zu rows are too many", extent.depth, extent.height);
    TRY(cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows));
    pitched->xsize = extent.width;
    pitched->ysize = extent.height;
    return cudaSuccess;
}

/* cudaFree(NULL) is the customary way to create the context. */
cudaError_t cudaFree(void *pointer)
{
    return CALL_IN_CONTEXT(cuMemFree, device_address(pointer));
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    return bytes ? CALL_IN_CONTEXT(cuMemHostAlloc, pointer, bytes, flags) : allocate_nothing(pointer);
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes)
{
    return cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return CALL_IN_CONTEXT(cuMemFreeHost, pointer);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    unsigned type = 0, managed = 0;
    int domain = -1;
    struct cudaPointerAttributes found = {0};
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,   CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL,
    };
    void *answers[] = {&type, &managed, &found.device, &found.devicePointer, &found.hostPointer, &domain};
    TRY(driver_start());
    unsigned count = COUNT_OF(questions) - !driver_has_version(13040);
    TRY(CALL_IN_CONTEXT(cuPointerGetAttributes, count, questions, answers, device_address(pointer)));
#if CUDART_VERSION >= 13000
    found.localityDomainOrdinal = type ? domain : -1;
#endif
    NEED(attributes);
    if (managed)
        found.type = cudaMemoryTypeManaged;
    else if (type)
        found.type = type == CU_MEMORYTYPE_HOST ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    else
        found.device = cudaInvalidDeviceId;
    *attributes = found;
    return cudaSuccess;
}

static CUmemLocation driver_location(struct cudaMemLocation location)
{
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
{
    return CALL_IN_CONTEXT(cuMemAdvise, device_address(pointer), bytes, (CUmem_advise)advice,
                           driver_location(location));
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, struct cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream)
{
    return CALL_IN_CONTEXT(cuMemPrefetchAsync, device_address(pointer), bytes, driver_location(location), flags,
                           stream);
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle same;
    memcpy(&same, &handle, sizeof same);
    return CALL_IN_CONTEXT(cuIpcOpenMemHandle, (CUdeviceptr *)pointer, same, flags);
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t *event, cudaIpcEventHandle_t handle)
{
    CUipcEventHandle same;
    memcpy(&same, &handle, sizeof same);
    return CALL_IN_CONTEXT(cuIpcOpenEventHandle, event, same);
}
