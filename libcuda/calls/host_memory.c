/* Pinned host memory, allocated or registered. Every device reaches it at its own address. */
#include "libcuda/calls/arguments.h"
#include "libcuda/memory.h"
#include "libcuda/pinning.h"

#include <stdlib.h>

enum {
    ALLOCATION_FLAGS = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED,
    REGISTRATION_FLAGS = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_IOMEMORY |
                         CU_MEMHOSTREGISTER_READ_ONLY,
};

/* A page that the range fills only in part is pinned apart, because another range may share it. */
enum { FIRST_PAGE, WHOLE_PAGES, LAST_PAGE, REGISTRATION_PARTS };
struct registration {
    struct pinning *parts[REGISTRATION_PARTS];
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

static void release_registration(struct allocation *allocation)
{
    struct registration *registration = allocation->owner;
    for (unsigned part = 0; part < REGISTRATION_PARTS; part++)
        pinning_release(registration->parts[part]);
    free(registration);
}

static CUresult pin_registration(const struct allocation *allocation)
{
    struct registration *registration = allocation->owner;
    uint64_t start = allocation->address, end = start + allocation->bytes;
    uint64_t whole_start = align_up(start, KMD_HOST_PAGE_BYTES);
    const uint64_t bounds[REGISTRATION_PARTS + 1] = {align_down(start, KMD_HOST_PAGE_BYTES), whole_start,
                                                     MAX(align_down(end, KMD_HOST_PAGE_BYTES), whole_start),
                                                     align_up(end, KMD_HOST_PAGE_BYTES)};
    for (unsigned part = 0; part < REGISTRATION_PARTS; part++)
        if (bounds[part + 1] > bounds[part])
            TRY(pinning_create(bounds[part], bounds[part + 1] - bounds[part],
                               allocation->flags & CU_MEMHOSTREGISTER_READ_ONLY, &registration->parts[part]));
    return CUDA_SUCCESS;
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

    struct allocation allocation = {.address = address,
                                    .bytes = bytes,
                                    .kind = ALLOCATION_REGISTERED,
                                    .flags = flags | CU_MEMHOSTREGISTER_DEVICEMAP,
                                    .device = context->device,
                                    .context = context,
                                    .owner = calloc(1, sizeof(struct registration)),
                                    .release = release_registration};
    if (!allocation.owner)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = pin_registration(&allocation);
    if (result == CUDA_SUCCESS)
        result = memory_insert(&allocation);
    else
        fail(result, "cannot pin %zu bytes at %p; they must be mapped, and writable unless the flags say read-only",
             bytes, pointer);
    if (result != CUDA_SUCCESS)
        release_registration(&allocation);
    return result == CUDA_ERROR_ALREADY_MAPPED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result;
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
