#include "libcuda/device/location.h"

#include "libcuda/device/peer.h"
#include "loader/variables.h"

#include <sched.h>

CUresult device_at_location(const CUmemLocation *location, struct device **device)
{
    *device = NULL;
    if (!location)
        return CUDA_ERROR_INVALID_VALUE;
    switch (location->type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: return device_from_ordinal(location->id, device);
    case CU_MEM_LOCATION_TYPE_HOST:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return CUDA_SUCCESS;
    case CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN:
        if (!driver_offers(CUDA_13_4))
            break;
        if (location->localized.localityDomainId)
            return fail(CUDA_ERROR_INVALID_VALUE, "a GPU has only locality domain 0");
        return device_from_ordinal(location->localized.deviceId, device);
    default: break;
    }
    return fail(CUDA_ERROR_INVALID_VALUE, "%d is no type of location", location->type);
}

CUresult settle_location(CUmemLocation *location)
{
    struct device *device;
    unsigned node = 0;
    TRY(device_at_location(location, &device));
    if (device)
        *location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal};
    if (location->type == CU_MEM_LOCATION_TYPE_HOST)
        location->id = 0;
    if (location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) {
        getcpu(NULL, &node);
        *location = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, (int)node};
    }
    return location->id < 0 ? fail(CUDA_ERROR_INVALID_VALUE, "%d is no NUMA node", location->id) : CUDA_SUCCESS;
}

/* A fabric handle gets the answer of a machine without IMEX, after which programs try again without it. */
CUresult check_handle_types(CUmemAllocationHandleType types)
{
    if (types & CU_MEM_HANDLE_TYPE_FABRIC)
        return fail(CUDA_ERROR_NOT_PERMITTED, "memory cannot be shared over a fabric; leave that handle type out");
    if (types & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#x names types of handle that Linux does not have", types);
    return CUDA_SUCCESS;
}

CUresult read_access(struct device *owner, const CUmemAccessDesc *descriptions, size_t count, struct reach *reach)
{
    if (!descriptions || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUmemAccessDesc *description = descriptions; description < descriptions + count; description++) {
        struct device *device;
        CUmemAccess_flags flags = description->flags;
        TRY(device_at_location(&description->location, &device));
        if (flags && flags != CU_MEM_ACCESS_FLAGS_PROT_READ && flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return fail(CUDA_ERROR_INVALID_VALUE, "%#x is no kind of access", flags);
        if (flags && owner && !device)
            return fail(CUDA_ERROR_NOT_SUPPORTED, "the host cannot reach the memory of a device; copy it over");
        if (flags && owner && device != owner)
            TRY(peers_require(device, owner, CUDA_ERROR_INVALID_DEVICE));
        *reach = reach_with(*reach, reach_bit(device), flags);
    }
    return CUDA_SUCCESS;
}
