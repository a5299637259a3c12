/* Pinned host memory, allocated or registered. Every device reaches it at its own address. */
#include "libcuda/api/arguments.h"
#include "libcuda/memory/registration.h"
#include "libcuda/transfer/warm_up.h"

enum {
    ALLOCATION_FLAGS = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED,
    REGISTRATION_FLAGS = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_IOMEMORY |
                         CU_MEMHOSTREGISTER_READ_ONLY,
};

CUresult api_cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    struct context *context;
    uint64_t address = 0;
    TRY(context_for_unsafe_call(&context));
    if (!pointer || flags & ~ALLOCATION_FLAGS)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes)
        TRY(memory_allocate(context, ALLOCATION_PINNED, bytes, flags | CU_MEMHOSTALLOC_DEVICEMAP, &address));
    warm_up_pinned_copies(context, bytes);
    return ANSWER(pointer, (void *)address);
}

CUresult api_cuMemAllocHost_v2(void **pointer, size_t bytes)
{
    return api_cuMemHostAlloc(pointer, bytes, 0);
}

CUresult api_cuMemFreeHost(void *pointer)
{
    if (!pointer)
        return check_unsafe_call_here();
    struct allocation found;
    if (!memory_find((uint64_t)pointer, &found) || found.address != (uint64_t)pointer ||
        found.kind != ALLOCATION_PINNED || found.pool)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p is not the start of allocated pinned memory", pointer);
    return memory_free(&found);
}

CUresult api_cuMemHostRegister_v2(void *pointer, size_t bytes, unsigned flags)
{
    struct context *context;
    struct allocation found;
    uint64_t address = (uint64_t)pointer;
    TRY(context_for_unsafe_call(&context));
    if (!pointer || !bytes || bytes > INT64_MAX - address || flags & ~REGISTRATION_FLAGS)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags & CU_MEMHOSTREGISTER_IOMEMORY)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "the memory of another PCI device cannot be registered");
    if (memory_find(address, &found) && found.kind != ALLOCATION_REGISTERED)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p was allocated by CUDA and needs no registering", pointer);
    if (memory_find_any(address, bytes, &found))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    TRY(memory_register(context, address, bytes, flags | CU_MEMHOSTREGISTER_DEVICEMAP));
    warm_up_pinned_copies(context, bytes);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostUnregister(void *pointer)
{
    struct allocation found;
    if (!memory_find((uint64_t)pointer, &found))
        return pointer ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    if (found.address != (uint64_t)pointer || found.kind != ALLOCATION_REGISTERED)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p is not the start of registered memory", pointer);
    return memory_free(&found);
}

static CUresult find_pinned(const void *pointer, struct allocation *found)
{
    struct context *context;
    TRY(context_current(&context));
    if (!memory_find((uint64_t)pointer, found) || !allocation_is_on_host(found) || found->pool)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p is not pinned; allocate it with cuMemHostAlloc, or register it",
                    pointer);
    return CUDA_SUCCESS;
}

CUresult api_cuMemHostGetDevicePointer_v2(CUdeviceptr *mapped, void *pointer, unsigned flags)
{
    struct allocation found;
    TRY(find_pinned(pointer, &found));
    return flags ? CUDA_ERROR_INVALID_VALUE : ANSWER(mapped, (uint64_t)pointer);
}

CUresult api_cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    struct allocation found;
    TRY(find_pinned(pointer, &found));
    return ANSWER(flags, found.flags);
}
