/* The entry points of the virtual memory API. */
#include "libcuda/api/arguments.h"
#include "libcuda/device/location.h"
#include "libcuda/virtual/virtual.h"

static CUresult check_granules(uint64_t address, uint64_t bytes)
{
    if (!bytes || (address | bytes) % BACKING_PAGE_BYTES || address + bytes < address)
        return fail(CUDA_ERROR_INVALID_VALUE, "addresses and sizes of virtual memory are multiples of %lu bytes",
                    BACKING_PAGE_BYTES);
    return CUDA_SUCCESS;
}

/* ---- Addresses ---- */

CUresult api_cuMemAddressReserve(CUdeviceptr *pointer, size_t bytes, size_t alignment, CUdeviceptr hint,
                                 unsigned long long flags)
{
    if (!pointer || flags || !bytes || (bytes | hint) % KMD_HOST_PAGE_BYTES ||
        (alignment && !is_power_of_two(alignment)))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "a reservation needs whole pages, a power of two to align to, and no flags");
    return virtual_reserve(bytes, alignment, hint, pointer);
}

CUresult api_cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    return virtual_unreserve(address, bytes);
}

/* ---- Memory ---- */

static CUresult device_for_properties(const CUmemAllocationProp *properties, struct device **device)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuMemCreate needs properties of the type PINNED");
    TRY(device_at_location(&properties->location, device));
    if (properties->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT ||
        (properties->location.type == CU_MEM_LOCATION_TYPE_HOST && properties->requestedHandleTypes))
        return fail(CUDA_ERROR_INVALID_VALUE, "host memory lies at HOST_NUMA, or at HOST if it is not to be shared");
    return check_handle_types(properties->requestedHandleTypes);
}

/* Programs ask this with handle types that they only try later. */
CUresult api_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                           CUmemAllocationGranularity_flags option)
{
    struct device *device;
    if (!properties || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) /* NVIDIA's driver answers for any ordinal */
        TRY(device_at_location(&properties->location, &device));
    return ANSWER(granularity, BACKING_PAGE_BYTES);
}

CUresult api_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                         unsigned long long flags)
{
    struct device *device = NULL;
    if (!handle || flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_granules(0, bytes));
    TRY(device_for_properties(properties, &device));
    CUmemAllocationProp settled = *properties;
    TRY(settle_location(&settled.location));
    return virtual_create(device ? &device->heap : &host_heap, bytes, settled, handle);
}

CUresult api_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return virtual_release(handle);
}

CUresult api_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    return virtual_retain((uint64_t)address, handle);
}

CUresult api_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                    CUmemGenericAllocationHandle handle)
{
    return virtual_properties(handle, properties);
}

static CUresult check_handle_type(CUmemAllocationHandleType type)
{
    return type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
               ? CUDA_SUCCESS
               : fail(CUDA_ERROR_NOT_SUPPORTED, "memory is shared only as a POSIX file descriptor");
}

CUresult api_cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                          unsigned long long flags)
{
    return !fd || flags ? CUDA_ERROR_INVALID_VALUE : check_handle_type(type) ?: virtual_export(handle, fd);
}

CUresult api_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                            CUmemAllocationHandleType type)
{
    return !handle ? CUDA_ERROR_INVALID_VALUE : check_handle_type(type) ?: virtual_import((int)(intptr_t)shared, handle);
}

/* ---- Mappings ---- */

CUresult api_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                      unsigned long long flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_granules(address, bytes));
    TRY(check_granules(offset, bytes));
    return virtual_map(address, bytes, offset, handle);
}

CUresult api_cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    TRY(check_granules(address, bytes));
    return virtual_is_bare(address, bytes) ? CUDA_SUCCESS : virtual_change(&(struct mapping_change){address, bytes});
}

CUresult api_cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *descriptions, size_t count)
{
    TRY(descriptions ? check_granules(address, bytes) : CUDA_ERROR_INVALID_VALUE);
    return virtual_change(&(struct mapping_change){address, bytes, descriptions, count});
}

CUresult api_cuMemGetAccess(unsigned long long *access, const CUmemLocation *location, CUdeviceptr address)
{
    struct device *device;
    struct allocation entry;
    TRY(device_at_location(location, &device));
    if (memory_find(address, &entry) && entry.kind == ALLOCATION_DEVICE)
        return ANSWER(access, reach_access(binding_reach_over((struct range){address, 1}), reach_bit(device)));
    TRY(virtual_find_mapping(address, &entry));
    return ANSWER(access, reach_access(mapping_facts_at(address).reach, reach_bit(device)));
}
