/* What the driver knows of an address. */
#include "libcuda/api/arguments.h"
#include "libcuda/device/location.h"
#include "libcuda/graph/allocation.h"
#include "libcuda/memory/peer_access.h"
#include "libcuda/virtual/virtual.h"
#include "loader/variables.h"

#define PUT(type, ...) (*(type *)data = (__VA_ARGS__), CUDA_SUCCESS)

/* What kernels of the current context can do. Without one, it is what its own device can. */
static unsigned access_of(const struct allocation *found)
{
    if (!found->bytes)
        return CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
    if (current_context)
        return context_access_to(current_context, found, (struct range){found->address, 1});
    if (found->kind == ALLOCATION_MAPPING)
        return found->flags;
    bool read_only = found->kind == ALLOCATION_REGISTERED && found->flags & CU_MEMHOSTREGISTER_READ_ONLY;
    return read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

static bool is_in_reach(const struct allocation *found)
{
    return found->bytes && (allocation_is_on_host(found) || !current_context ||
                            found->device == current_context->device || access_of(found));
}

/* The whole allocation, with the rest of the bindings that its two ends lie in. */
static struct range mapping_around(const struct allocation *found)
{
    uint64_t end = found->address + found->bytes;
    if (!found->bytes)
        return (struct range){0};
    uint64_t start = binding_range_at(found->address).start ?: found->address;
    return (struct range){start, (range_end(binding_range_at(end - 1)) ?: end) - start};
}

/* An allocation that is all zero stands for memory that CUDA does not know, and gives the empty answers. */
static CUresult get_attribute(const struct allocation *found, uint64_t pointer, CUpointer_attribute attribute,
                              void *data)
{
    bool known = found->bytes, on_host = allocation_is_on_host(found), managed = found->kind == ALLOCATION_MANAGED;
    struct mapping_facts facts = found->kind == ALLOCATION_MAPPING
                                     ? mapping_facts_at(pointer)
                                     : (struct mapping_facts){{found->address, found->bytes}};
    if (!data)
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return PUT(CUcontext, context_handle(found->context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return PUT(unsigned, !known ? 0 : on_host && !managed ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return PUT(CUdeviceptr, is_in_reach(found) ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return PUT(uint64_t, on_host || !known ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return PUT(unsigned, found->sync_memops || managed);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return PUT(unsigned long long, found->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return PUT(unsigned, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return PUT(int, found->device ? found->device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return PUT(CUdeviceptr, facts.reservation.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return PUT(size_t, facts.reservation.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED: return PUT(unsigned, known);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return PUT(unsigned, access_of(found));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return PUT(CUmemoryPool, found->pool);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return PUT(CUdeviceptr, mapping_around(found).start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return PUT(size_t, mapping_around(found).bytes);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return PUT(unsigned long long, mapping_around(found).start);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return PUT(unsigned, known && found->kind == ALLOCATION_DEVICE);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return PUT(unsigned, facts.handle_types);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return PUT(unsigned, 0);
    case CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL:
        return driver_offers(CUDA_13_4) ? PUT(int, NO_LOCALITY_DOMAIN) : CUDA_ERROR_INVALID_VALUE;
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS: return CUDA_ERROR_NOT_SUPPORTED;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult api_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    struct allocation found;
    if (!memory_find_narrowly(pointer, &found) ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !allocation_is_on_host(&found)))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !is_in_reach(&found))
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is memory of device %d, which the current context cannot reach",
                    pointer, found.device->ordinal);
    return get_attribute(&found, pointer, attribute, data);
}

CUresult api_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data, CUdeviceptr pointer)
{
    struct allocation found;
    if (!count || !attributes || !data)
        return CUDA_ERROR_INVALID_VALUE;
    if (!memory_find_narrowly(pointer, &found))
        found = (struct allocation){0};
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(&found, pointer, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

CUresult api_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    struct allocation found;
    if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !memory_find(pointer, &found))
        return CUDA_ERROR_INVALID_VALUE;
    memory_set_sync_memops(pointer, *(const unsigned *)value);
    return CUDA_SUCCESS;
}
