/* The virtual memory API: the program reserves addresses, creates memory, and maps one onto the other itself.
 *
 * A reservation is a range of the process's addresses that nothing backs. A mapping is an entry in the table of
 * allocations, whose flags are its access. It reaches the GPU's page tables only while it has some access. None of
 * them belongs to a context. */
#include "libcuda/virtual/virtual.h"

#include "libcuda/calls/arguments.h"
#include "libcuda/calls/location.h"
#include "util/range_tree.h"

#include <search.h>
#include <stdlib.h>

#define GRANULE ((uint64_t)KMD_VIDEO_PAGE_BYTES)

/* The driver's own structures lie below this on the GPU, where the process's map does not show them. */
#define LOWEST_HINT (1024 * GIB)

/* What a CUmemGenericAllocationHandle points to. */
struct physical {
    struct kmd_memory memory;
    struct device *device;
    CUmemAllocationProp properties;
    bool is_imported;         /* its properties then name no type of handle */
    size_t handles, mappings; /* it lives while either is above 0 */
};

/* The owner of a mapping's entry. */
struct mapping {
    struct physical *physical;
    uint64_t offset;
};

/* Guards all of these, and makes each call whole. The heap's lock and that of the table are taken inside it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range_node *reservations;
static void *physicals; /* a tree by pointer, to tell a handle from a stale one */

#define WITH_LOCK(call)                  \
    ({                                   \
        pthread_mutex_lock(&lock);       \
        CUresult locked_result = (call); \
        pthread_mutex_unlock(&lock);     \
        locked_result;                   \
    })

static CUresult check_granules(uint64_t address, uint64_t bytes)
{
    if (!bytes || (address | bytes) % GRANULE || address + bytes < address)
        return fail(CUDA_ERROR_INVALID_VALUE, "addresses and sizes of virtual memory are multiples of %lu bytes",
                    GRANULE);
    return CUDA_SUCCESS;
}

/* ---- Addresses ---- */

static const struct range *reservation_at(uint64_t address)
{
    const struct range_node *found = range_tree_find(reservations, (struct range){address, 1});
    return found ? &found->range : NULL;
}

static CUresult add_reservation(uint64_t address, uint64_t bytes)
{
    struct range_node *reservation = malloc(sizeof *reservation);
    if (!reservation) {
        kmd_address_release(address, bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    reservation->range = (struct range){address, bytes};
    range_tree_insert(&reservations, reservation);
    return CUDA_SUCCESS;
}

CUresult api_cuMemAddressReserve(CUdeviceptr *pointer, size_t bytes, size_t alignment, CUdeviceptr hint,
                                 unsigned long long flags)
{
    if (!pointer || flags || !bytes || (bytes | hint) % KMD_HOST_PAGE_BYTES ||
        (alignment && !is_power_of_two(alignment)))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "a reservation needs whole pages, a power of two to align to, and no flags");
    uint64_t address = kmd_address_reserve(bytes, MAX(alignment, GRANULE), hint >= LOWEST_HINT ? hint : 0, false);
    if (!address)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot reserve %zu bytes of addresses; check `ulimit -v`", bytes);
    TRY(WITH_LOCK(add_reservation(address, bytes)));
    return ANSWER(pointer, address);
}

static CUresult free_reservation(uint64_t address, uint64_t bytes)
{
    const struct range *reservation = reservation_at(address);
    struct allocation mapped;
    if (!reservation || reservation->start != address || reservation->bytes != bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "%lu bytes at %#lx are not one whole reservation", bytes, address);
    if (memory_find_any(address, bytes, &mapped))
        return fail(CUDA_ERROR_INVALID_VALUE, "the reservation still has a mapping at %#lx; unmap it first",
                    mapped.address);
    free(range_tree_remove(&reservations, address));
    kmd_address_release(address, bytes);
    return CUDA_SUCCESS;
}

CUresult api_cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    return WITH_LOCK(free_reservation(address, bytes));
}

/* ---- Memory ---- */

static int by_pointer(const void *left, const void *right)
{
    return (uintptr_t)left < (uintptr_t)right ? -1 : left != right;
}

static CUresult physical_from_handle(CUmemGenericAllocationHandle handle, struct physical **physical)
{
    *physical = (struct physical *)handle;
    if (!tfind(*physical, &physicals, by_pointer) || !(*physical)->handles)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is no handle from cuMemCreate; it may have been released", handle);
    return CUDA_SUCCESS;
}

static void free_if_unused(struct physical *physical)
{
    if (physical->handles || physical->mappings)
        return;
    tdelete(physical, &physicals, by_pointer);
    kmd_memory_free(&physical->memory);
    free(physical);
}

static CUresult device_for_properties(const CUmemAllocationProp *properties, struct device **device)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuMemCreate needs properties of the type PINNED");
    TRY(device_at_location(&properties->location, device));
    if (!*device)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "mappings hold only device memory; use cuMemHostAlloc");
    return check_handle_types(properties->requestedHandleTypes);
}

/* Programs ask this with handle types that they only try later. */
CUresult api_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                           CUmemAllocationGranularity_flags option)
{
    struct device *device;
    if (!properties || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_at_location(&properties->location, &device));
    return ANSWER(granularity, GRANULE);
}

/* Takes the memory over, even if it fails. */
static CUresult add_physical(struct physical description, CUmemGenericAllocationHandle *handle)
{
    struct physical *physical = calloc(1, sizeof *physical);
    if (!physical || !tsearch(physical, &physicals, by_pointer)) {
        free(physical);
        kmd_memory_free(&description.memory);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *physical = description;
    return ANSWER(handle, (uintptr_t)physical);
}

static CUresult create_physical(struct physical description, uint64_t bytes, CUmemGenericAllocationHandle *handle)
{
    struct device *device = description.device;
    enum kmd_status status = kmd_memory_allocate(device->gpu, bytes, &description.memory);
    if (status == KMD_OUT_OF_MEMORY && heap_reclaim(&device->heap))
        status = kmd_memory_allocate(device->gpu, bytes, &description.memory);
    if (status != KMD_OK)
        return fail(result_of_kmd(status), "cannot get %lu bytes of device memory; free some, or ask for less", bytes);
    return add_physical(description, handle);
}

CUresult api_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                         unsigned long long flags)
{
    struct physical description = {.handles = 1};
    if (!handle || flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_granules(0, bytes));
    TRY(device_for_properties(properties, &description.device));
    description.properties = *properties;
    description.properties.allocFlags.compressionType = 0; /* a wish; the program reads back what it got */
    return WITH_LOCK(create_physical(description, bytes, handle));
}

static CUresult release_handle(CUmemGenericAllocationHandle handle)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    physical->handles--;
    free_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult api_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return WITH_LOCK(release_handle(handle));
}

CUresult api_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                    CUmemGenericAllocationHandle handle)
{
    struct physical *physical;
    return WITH_LOCK(physical_from_handle(handle, &physical) ?: ANSWER(properties, physical->properties));
}

static CUresult export_handle(CUmemGenericAllocationHandle handle, int *fd)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    if (!physical->properties.requestedHandleTypes && !physical->is_imported)
        return fail(CUDA_ERROR_INVALID_VALUE, "to export memory, give cuMemCreate the type in requestedHandleTypes");
    return result_of_kmd(kmd_memory_export(&physical->memory, fd));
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
    return !fd || flags ? CUDA_ERROR_INVALID_VALUE : check_handle_type(type) ?: WITH_LOCK(export_handle(handle, fd));
}

CUresult api_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                            CUmemAllocationHandleType type)
{
    int fd = (int)(intptr_t)shared;
    TRY(handle ? check_handle_type(type) : CUDA_ERROR_INVALID_VALUE);
    for (struct device *device = devices; device < devices + device_count; device++) {
        struct physical description = {
            .device = device,
            .properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal}},
            .is_imported = true,
            .handles = 1,
        };
        enum kmd_status status = kmd_memory_import(device->gpu, fd, &description.memory);
        if (status == KMD_OK)
            return WITH_LOCK(add_physical(description, handle));
        if (status != KMD_NO_DEVICE)
            return fail(result_of_kmd(status), "cannot import descriptor %d; is it from cuMemExportToShareableHandle?",
                        fd);
    }
    return fail(CUDA_ERROR_INVALID_DEVICE, "the memory is on a GPU that CUDA_VISIBLE_DEVICES hides");
}

/* ---- Mappings ---- */

static CUresult find_mapping(uint64_t address, struct allocation *found)
{
    if (!memory_find(address, found) || found->kind != ALLOCATION_MAPPING)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuMemMap has mapped nothing at %#lx", address);
    return CUDA_SUCCESS;
}

static CUresult map(uint64_t address, uint64_t bytes, uint64_t offset, CUmemGenericAllocationHandle handle)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    if (offset + bytes > physical->memory.bytes)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "the handle has only %lu bytes", physical->memory.bytes);
    for (uint64_t next = address; next < address + bytes;) {
        const struct range *reservation = reservation_at(next);
        if (!reservation)
            return fail(CUDA_ERROR_INVALID_VALUE, "cuMemAddressReserve has not reserved %#lx", next);
        next = reservation->start + reservation->bytes;
    }

    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *mapping = (struct mapping){physical, offset};
    CUresult result = memory_insert(
        &(struct allocation){address, bytes, ALLOCATION_MAPPING, .device = physical->device, .owner = mapping});
    if (result == CUDA_SUCCESS)
        physical->mappings++;
    else
        free(mapping);
    return result == CUDA_ERROR_ALREADY_MAPPED
               ? fail(CUDA_ERROR_INVALID_VALUE, "some of the %lu bytes at %#lx are mapped already", bytes, address)
               : result;
}

CUresult api_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                      unsigned long long flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_granules(address, bytes));
    TRY(check_granules(offset, bytes));
    return WITH_LOCK(map(address, bytes, offset, handle));
}

/* A change to a range of whole mappings. With no descriptions, it removes them. */
struct change {
    uint64_t address, bytes;
    const CUmemAccessDesc *descriptions;
    size_t count;
};

static CUresult access_after(const struct change *change, const struct allocation *entry, CUmemAccess_flags *access)
{
    *access = change->descriptions ? entry->flags : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return change->descriptions ? read_access(entry->device, change->descriptions, change->count, access)
                                : CUDA_SUCCESS;
}

/* Sets the bit of each device from whose page tables the change takes something. */
static CUresult check_change(const struct change *change, uint64_t *disturbed)
{
    struct allocation entry;
    for (uint64_t next = change->address, end = next + change->bytes; next < end; next += entry.bytes) {
        CUmemAccess_flags access;
        TRY(find_mapping(next, &entry));
        if (entry.address != next || entry.bytes > end - next)
            return fail(CUDA_ERROR_INVALID_VALUE, "the range cuts the mapping of %lu bytes at %#lx", entry.bytes,
                        entry.address);
        TRY(access_after(change, &entry, &access));
        if (entry.flags && entry.flags != access)
            *disturbed |= UINT64_C(1) << entry.device->ordinal;
    }
    return CUDA_SUCCESS;
}

/* The module cannot change a mapping's protection, so it is made anew. If that fails it is left with no access. */
static CUresult set_access(const struct allocation *entry, CUmemAccess_flags access)
{
    const struct mapping *mapping = entry->owner;
    const struct kmd_memory *memory = &mapping->physical->memory;
    if (access == entry->flags)
        return CUDA_SUCCESS;
    TRY(device_activate(entry->device));
    memory_set_flags(entry->address, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    if (entry->flags)
        kmd_memory_unmap(&entry->device->space, memory, entry->address);
    if (access)
        TRY(result_of_kmd(kmd_memory_map(&entry->device->space, memory, mapping->offset, entry->bytes, entry->address,
                                         access == CU_MEM_ACCESS_FLAGS_PROT_READ)));
    memory_set_flags(entry->address, access);
    return CUDA_SUCCESS;
}

static void remove_mapping(const struct allocation *entry)
{
    struct mapping *mapping = entry->owner;
    memory_remove(entry->address, NULL);
    mapping->physical->mappings--;
    free_if_unused(mapping->physical);
    free(mapping);
}

static CUresult apply_change(const struct change *change)
{
    struct allocation entry;
    for (uint64_t next = change->address; next < change->address + change->bytes; next += entry.bytes) {
        CUmemAccess_flags access;
        TRY(find_mapping(next, &entry));
        TRY(access_after(change, &entry, &access));
        TRY(set_access(&entry, access));
        if (!change->descriptions)
            remove_mapping(&entry);
    }
    return CUDA_SUCCESS;
}

/* Work that is still queued may use the range, and would fault. After a fault the range can go all the same. */
static void wait_for_device(struct device *device)
{
    struct context *context = current_context && current_context->device == device ? current_context : device->primary;
    if (context && context->status == CUDA_SUCCESS) {
        UNUSED CUresult fault = context_synchronize(context);
    }
}

/* A wrong range changes nothing. The wait is outside the lock, so the range is checked again after it. */
static CUresult change_mappings(const struct change *change)
{
    uint64_t disturbed = 0;
    TRY(check_granules(change->address, change->bytes));
    TRY(WITH_LOCK(check_change(change, &disturbed)));
    FOR_EACH_BIT (ordinal, disturbed)
        wait_for_device(&devices[ordinal]);
    return WITH_LOCK(check_change(change, &disturbed) ?: apply_change(change));
}

CUresult api_cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    return change_mappings(&(struct change){address, bytes});
}

CUresult api_cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *descriptions, size_t count)
{
    return descriptions ? change_mappings(&(struct change){address, bytes, descriptions, count})
                        : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemGetAccess(unsigned long long *access, const CUmemLocation *location, CUdeviceptr address)
{
    struct device *device;
    struct allocation entry;
    TRY(device_at_location(location, &device));
    TRY(find_mapping(address, &entry));
    return ANSWER(access, device == entry.device ? entry.flags : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}

struct mapping_facts mapping_facts_at(uint64_t address)
{
    struct mapping_facts facts = {0};
    struct allocation entry;
    pthread_mutex_lock(&lock);
    if (memory_find(address, &entry) && entry.kind == ALLOCATION_MAPPING)
        facts = (struct mapping_facts){*reservation_at(address),
                                       ((struct mapping *)entry.owner)->physical->properties.requestedHandleTypes};
    pthread_mutex_unlock(&lock);
    return facts;
}

static CUresult retain_handle(CUmemGenericAllocationHandle *handle, uint64_t address)
{
    struct allocation entry;
    TRY(find_mapping(address, &entry));
    struct physical *physical = ((struct mapping *)entry.owner)->physical;
    TRY(ANSWER(handle, (uintptr_t)physical));
    physical->handles++;
    return CUDA_SUCCESS;
}

CUresult api_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    return WITH_LOCK(retain_handle(handle, (uint64_t)address));
}
