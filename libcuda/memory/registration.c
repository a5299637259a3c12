#include "libcuda/memory/registration.h"

#include "libcuda/device/pinning.h"

/* A page that the range fills only in part is pinned apart, because another range may share it. */
enum { FIRST_PAGE, WHOLE_PAGES, LAST_PAGE, REGISTRATION_PARTS };
struct registration {
    struct pinning *parts[REGISTRATION_PARTS];
};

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

CUresult memory_register(struct context *context, uint64_t address, uint64_t bytes, unsigned flags)
{
    struct allocation allocation = {.address = address,
                                    .bytes = bytes,
                                    .kind = ALLOCATION_REGISTERED,
                                    .flags = flags,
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
        fail(result, "cannot pin %lu bytes at %#lx; they must be mapped, and writable unless the flags say read-only",
             bytes, address);
    if (result != CUDA_SUCCESS)
        release_registration(&allocation);
    return result == CUDA_ERROR_ALREADY_MAPPED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result;
}
