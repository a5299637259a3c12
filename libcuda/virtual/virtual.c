#include "libcuda/virtual/virtual.h"

#include "libcuda/device/host_file.h"
#include "libcuda/device/location.h"
#include "libcuda/memory/pending_access.h"
#include "util/range_tree.h"

#include <search.h>
#include <stdlib.h>

/* The driver's own structures lie below this on the GPU, where the process's map does not show them. */
#define LOWEST_HINT (1024 * GIB)

/* What a CUmemGenericAllocationHandle points to. */
struct physical {
    struct backing *backing;        /* counted */
    CUmemAllocationProp properties; /* those of imported memory name no type of handle */
    size_t handles, mappings;       /* it lives while either is above 0 */
};

/* The owner of a mapping's entry. */
struct mapping {
    struct physical *physical;
    uint64_t offset;
    struct reach reach;
    struct binding binding; /* while anyone reaches it */
};

/* Guards all of these, and makes each call whole. The locks of the bindings and of the table are taken inside it. */
static struct lock lock = LOCK_OF(RANK_VIRTUAL_MEMORY);
static struct range_node *reservations;
static void *physicals; /* a tree by pointer, to tell a handle from a stale one */

#define WITH_LOCK(call)                  \
    ({                                   \
        lock_take(&lock);                \
        CUresult locked_result = (call); \
        lock_give(&lock);                \
        locked_result;                   \
    })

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

CUresult virtual_reserve(uint64_t bytes, uint64_t alignment, uint64_t hint, CUdeviceptr *pointer)
{
    uint64_t address =
        kmd_address_reserve(bytes, MAX(alignment, BACKING_PAGE_BYTES), hint >= LOWEST_HINT ? hint : 0, false);
    if (!address)
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "cannot reserve %lu bytes of addresses; check `ulimit -v`", bytes);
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

CUresult virtual_unreserve(uint64_t address, uint64_t bytes)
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
    backing_release(physical->backing);
    free(physical);
}

/* Takes the memory over, even if it fails. */
static CUresult add_physical(struct backing *backing, CUmemAllocationProp properties,
                             CUmemGenericAllocationHandle *handle)
{
    struct physical *physical = calloc(1, sizeof *physical);
    if (!physical || !tsearch(physical, &physicals, by_pointer)) {
        free(physical);
        backing_release(backing);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *physical = (struct physical){backing, properties, .handles = 1};
    return ANSWER(handle, (uintptr_t)physical);
}

static CUresult create_backing(struct heap *heap, uint64_t bytes, const CUmemAllocationProp *properties,
                               struct backing **backing)
{
    if (heap->device && properties->allocFlags.compressionType == CU_MEM_ALLOCATION_COMP_GENERIC)
        return backing_create_compressible(heap, bytes, backing);
    return properties->requestedHandleTypes ? backing_create_shareable(heap, bytes, properties->location, backing)
                                            : backing_create(heap, bytes, backing);
}

CUresult virtual_create(struct heap *heap, uint64_t bytes, CUmemAllocationProp properties,
                        CUmemGenericAllocationHandle *handle)
{
    struct backing *backing;
    CUresult result = create_backing(heap, bytes, &properties, &backing);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        heap_reclaim(heap);
        result = create_backing(heap, bytes, &properties, &backing);
    }
    if (result != CUDA_SUCCESS)
        return fail(result, "cannot get %lu bytes of %s memory; free some, or ask for less", bytes,
                    heap->device ? "device" : "host");
    if (!backing->video.is_compressible) /* it is a wish, and the program reads back what it got */
        properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
    return WITH_LOCK(add_physical(backing, properties, handle));
}

static struct device *device_to_name(const struct backing *backing)
{
    struct device *home = backing->heap->device;
    return home && device_is_visible(home) ? home : device_at_hand();
}

CUresult virtual_import(int fd, CUmemGenericAllocationHandle *handle)
{
    struct backing *backing;
    struct host_label label;
    CUresult result = backing_import(fd, &backing);
    if (result != CUDA_SUCCESS)
        return fail(result, "cannot import descriptor %d; is it from cuMemExportToShareableHandle?", fd);
    if (!host_file_read(fd, HOST_FILE_MEMORY, &label))
        label.place = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device_to_name(backing)->ordinal};
    return WITH_LOCK(
        add_physical(backing, (CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, .location = label.place}, handle));
}

static CUresult release_handle(CUmemGenericAllocationHandle handle)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    physical->handles--;
    free_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult virtual_release(CUmemGenericAllocationHandle handle)
{
    return WITH_LOCK(release_handle(handle));
}

CUresult virtual_properties(CUmemGenericAllocationHandle handle, CUmemAllocationProp *properties)
{
    struct physical *physical;
    return WITH_LOCK(physical_from_handle(handle, &physical) ?: ANSWER(properties, physical->properties));
}

static CUresult export_handle(CUmemGenericAllocationHandle handle, int *fd)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    if (!physical->properties.requestedHandleTypes && !physical->backing->is_imported)
        return fail(CUDA_ERROR_INVALID_VALUE, "to export memory, give cuMemCreate the type in requestedHandleTypes");
    return backing_export(physical->backing, fd);
}

CUresult virtual_export(CUmemGenericAllocationHandle handle, int *fd)
{
    return WITH_LOCK(export_handle(handle, fd));
}

/* ---- Mappings ---- */

CUresult virtual_find_mapping(uint64_t address, struct allocation *found)
{
    if (!memory_find(address, found) || found->kind != ALLOCATION_MAPPING)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuMemMap has mapped nothing at %#lx", address);
    return CUDA_SUCCESS;
}

static CUresult map(uint64_t address, uint64_t bytes, uint64_t offset, CUmemGenericAllocationHandle handle)
{
    struct physical *physical;
    TRY(physical_from_handle(handle, &physical));
    if (offset + bytes > physical->backing->bytes)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "the handle has only %lu bytes", physical->backing->bytes);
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
    CUresult result = memory_insert(&(struct allocation){address, bytes, ALLOCATION_MAPPING,
                                                         .device = device_to_name(physical->backing), .owner = mapping,
                                                         .is_of_host = physical->backing->home});
    if (result == CUDA_SUCCESS)
        physical->mappings++;
    else
        free(mapping);
    return result == CUDA_ERROR_ALREADY_MAPPED
               ? fail(CUDA_ERROR_INVALID_VALUE, "some of the %lu bytes at %#lx are mapped already", bytes, address)
               : result;
}

CUresult virtual_map(uint64_t address, uint64_t bytes, uint64_t offset, CUmemGenericAllocationHandle handle)
{
    return WITH_LOCK(map(address, bytes, offset, handle));
}

static CUresult reach_after(const struct mapping_change *change, const struct mapping *mapping, struct reach *reach)
{
    *reach = change->descriptions ? mapping->reach : (struct reach){0};
    return change->descriptions
               ? read_access(mapping->physical->backing->heap->device, change->descriptions, change->count, reach)
               : CUDA_SUCCESS;
}

/* Host memory is bound for all at once, with the most access that any has. */
static CUmemAccess_flags most_access(struct reach reach)
{
    return reach_access(reach, UINT64_MAX);
}

/* Sets the bits of those from whose page tables the change takes something. */
static CUresult check_change(const struct mapping_change *change, uint64_t *disturbed)
{
    struct allocation entry;
    for (uint64_t next = change->address, end = next + change->bytes; next < end; next += entry.bytes) {
        struct reach reach;
        TRY(virtual_find_mapping(next, &entry));
        if (entry.address != next || entry.bytes > end - next)
            return fail(CUDA_ERROR_INVALID_VALUE, "the range cuts the mapping of %lu bytes at %#lx", entry.bytes,
                        entry.address);
        const struct mapping *mapping = entry.owner;
        TRY(reach_after(change, mapping, &reach));
        if (!entry.is_of_host)
            *disturbed |= mapping->reach.readers & reach_difference(mapping->reach, reach);
        else if (entry.flags && entry.flags != most_access(reach))
            *disturbed |= REACH_HOST;
    }
    return CUDA_SUCCESS;
}

/* After a failure the mapping says what is left. */
static CUresult set_reach(const struct allocation *entry, struct reach reach)
{
    struct mapping *mapping = entry->owner;
    struct binding *binding = &mapping->binding;
    CUresult result = CUDA_SUCCESS;
    if (!reach.readers || (entry->is_of_host && entry->flags != most_access(reach))) {
        memory_set_flags(entry->address, CU_MEM_ACCESS_FLAGS_PROT_NONE);
        binding_end(binding);
    }
    if (reach.readers && !binding->backing)
        result = binding_make(
            binding, (struct binding_request){
                         mapping->physical->backing, mapping->offset, {entry->address, entry->bytes}, .reach = reach});
    else if (reach.readers && !entry->is_of_host)
        result = binding_change(binding, reach);
    mapping->reach = result == CUDA_SUCCESS ? reach : binding->reach;
    memory_set_flags(entry->address, most_access(mapping->reach));
    return result;
}

static void remove_mapping(const struct allocation *entry)
{
    struct mapping *mapping = entry->owner;
    memory_remove(entry->address, NULL);
    mapping->physical->mappings--;
    free_if_unused(mapping->physical);
    free(mapping);
}

static CUresult apply_change(const struct mapping_change *change)
{
    struct allocation entry;
    for (uint64_t next = change->address; next < change->address + change->bytes; next += entry.bytes) {
        struct reach reach;
        TRY(virtual_find_mapping(next, &entry));
        TRY(reach_after(change, entry.owner, &reach));
        TRY(set_reach(&entry, reach));
        if (!change->descriptions)
            remove_mapping(&entry);
    }
    return CUDA_SUCCESS;
}

/* A wrong range changes nothing. The wait is outside the lock, so the range is checked again after it. */
CUresult virtual_change(const struct mapping_change *change)
{
    uint64_t disturbed = 0;
    TRY(WITH_LOCK(check_change(change, &disturbed)));
    await_loss_of_access(disturbed, (struct range){change->address, change->bytes});
    return WITH_LOCK(check_change(change, &disturbed) ?: apply_change(change));
}

bool virtual_is_bare(uint64_t address, uint64_t bytes)
{
    struct allocation entry;
    lock_take(&lock);
    const struct range *reservation = reservation_at(address);
    bool is_bare = reservation && bytes <= reservation->start + reservation->bytes - address;
    for (uint64_t offset = 0; is_bare && offset < bytes; offset += BACKING_PAGE_BYTES)
        is_bare = !memory_find(address + offset, &entry);
    lock_give(&lock);
    return is_bare;
}

struct mapping_facts mapping_facts_at(uint64_t address)
{
    struct mapping_facts facts = {0};
    struct allocation entry;
    lock_take(&lock);
    if (memory_find(address, &entry) && entry.kind == ALLOCATION_MAPPING)
        facts = (struct mapping_facts){*reservation_at(address),
                                       ((struct mapping *)entry.owner)->physical->properties.requestedHandleTypes,
                                       ((struct mapping *)entry.owner)->reach};
    lock_give(&lock);
    return facts;
}

static CUresult retain_handle(CUmemGenericAllocationHandle *handle, uint64_t address)
{
    struct allocation entry;
    TRY(virtual_find_mapping(address, &entry));
    struct physical *physical = ((struct mapping *)entry.owner)->physical;
    TRY(ANSWER(handle, (uintptr_t)physical));
    physical->handles++;
    return CUDA_SUCCESS;
}

CUresult virtual_retain(uint64_t address, CUmemGenericAllocationHandle *handle)
{
    return WITH_LOCK(retain_handle(handle, address));
}
