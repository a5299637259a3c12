/* Address spaces, and the requests that enter memory into their page tables. */
#include "softgpu/module/module.h"

#include <inttypes.h>
#include <sys/mman.h>

struct virtual_memory {
    struct object object;
    struct address_space *space;
    struct address_space own_space; /* the device's default one, if it names none. No channel can use that */
    uint64_t start, end;
    struct list mappings;
};

struct gpu_mapping {
    struct list of_memory, of_range;
    struct virtual_memory *range;
    uint64_t address, bytes;
    void *decoy; /* what a peer reaches over a lossy link */
};

static enum rm_status create_address_space(struct object *object, void *argument)
{
    struct rm_address_space_parameters *parameters = argument;
    struct address_space *space = (struct address_space *)object;
    space->is_external = parameters->flags == (RM_SPACE_EXTERNALLY_OWNED | RM_SPACE_FAULTS);
    if (parameters->index || (parameters->flags && !space->is_external))
        return refuse(RM_NOT_SUPPORTED, "only a new space with no flags, or with nvidia-uvm's, is modelled");
    space->base = parameters->base ? parameters->base : CHIP_HUGE_PAGE;
    if (space->base >= CHIP_ADDRESS_LIMIT || parameters->bytes > CHIP_ADDRESS_LIMIT - space->base)
        return refuse(RM_INVALID_ARGUMENT, "the space ends beyond %#" PRIx64, CHIP_ADDRESS_LIMIT);
    space->limit = parameters->bytes ? space->base + parameters->bytes : CHIP_ADDRESS_LIMIT;
    parameters->base = space->base;
    parameters->bytes = space->limit - space->base;
    space->tables = page_tables_create();
    return space->tables ? RM_OK : RM_NO_MEMORY;
}

static void destroy_address_space(struct object *object)
{
    page_tables_destroy(((struct address_space *)object)->tables);
}

const struct class address_space_class = {RM_CLASS_ADDRESS_SPACE,       RM_CLASS_DEVICE,
                                          sizeof(struct address_space), sizeof(struct rm_address_space_parameters),
                                          create_address_space,         destroy_address_space};

static void drop_mapping(struct gpu_mapping *mapping)
{
    page_tables_remove(mapping->range->space->tables, mapping->address);
    list_remove(&mapping->of_memory);
    list_remove(&mapping->of_range);
    module.counts.gpu_mappings--;
    if (mapping->decoy)
        munmap(mapping->decoy, mapping->bytes);
    free(mapping);
}

void address_spaces_forget(struct memory *memory)
{
    LIST_FOR_EACH (mapping, &memory->gpu_mappings, struct gpu_mapping, of_memory)
        drop_mapping(mapping);
}

static enum rm_status create_range(struct object *object, void *argument)
{
    struct rm_virtual_memory_parameters *parameters = argument;
    struct virtual_memory *range = (struct virtual_memory *)object;
    range->own_space = (struct address_space){.base = CHIP_HUGE_PAGE, .limit = CHIP_ADDRESS_LIMIT};
    range->space = parameters->address_space
                       ? (void *)object_use(object, parameters->address_space, RM_CLASS_ADDRESS_SPACE, "address space")
                       : &range->own_space;
    if (!range->space)
        return RM_INVALID_OBJECT_HANDLE;
    range->start = MAX(parameters->offset, range->space->base);
    range->end = parameters->limit ? parameters->limit + 1 : range->space->limit;
    if (range->start >= range->end || range->end > range->space->limit)
        return refuse(RM_INVALID_LIMIT, "the range is empty, or ends beyond its address space");
    parameters->limit = range->end - 1;
    list_init(&range->mappings);
    if (!parameters->address_space && !(range->own_space.tables = page_tables_create()))
        return RM_NO_MEMORY;
    return RM_OK;
}

void address_space_clear(struct object *range, struct range addresses)
{
    if (!range)
        return;
    LIST_FOR_EACH (mapping, &((struct virtual_memory *)range)->mappings, struct gpu_mapping, of_range)
        if (mapping->address - addresses.start < addresses.bytes)
            drop_mapping(mapping);
}

static void destroy_range(struct object *object)
{
    struct page_tables *own_tables = ((struct virtual_memory *)object)->own_space.tables;
    address_space_clear(object, (struct range){0, UINT64_MAX});
    if (own_tables)
        page_tables_destroy(own_tables);
}

const struct class virtual_memory_class = {RM_CLASS_VIRTUAL_MEMORY,
                                           RM_CLASS_DEVICE,
                                           sizeof(struct virtual_memory),
                                           sizeof(struct rm_virtual_memory_parameters),
                                           create_range,
                                           destroy_range};

/* Gives false after a refusal. */
static bool find_operands(const struct rm_unmap_dma *handles, struct virtual_memory **range, struct memory **memory)
{
    struct client *client = client_find(handles->client);
    struct object *device = object_find(client, handles->device, RM_CLASS_DEVICE, "device");
    *range = device ? (void *)object_find(client, handles->range, RM_CLASS_VIRTUAL_MEMORY, "range") : NULL;
    *memory = *range ? as_memory(object_find(client, handles->memory, 0, "memory")) : NULL;
    if (*memory && (*range)->object.gpu != device->gpu) {
        refuse(RM_INVALID_DEVICE, "the range must belong to the device");
        return false;
    }
    return *memory;
}

/* Gives 0 for a size that is not modelled. */
static uint64_t mapping_page_bytes(uint32_t flags, const struct memory *memory)
{
    switch (flags & BITS_PUT(RM_GPU_MAP_PAGE_SIZE, UINT32_MAX)) {
    case 0: return memory->page_bytes;
    case RM_GPU_MAP_PAGES_4K: return CHIP_SMALL_PAGE;
    case RM_GPU_MAP_PAGES_64K: return CHIP_BIG_PAGE;
    case RM_GPU_MAP_PAGES_2M: return CHIP_HUGE_PAGE;
    default: return 0;
    }
}

static enum rm_status check_source(const struct rm_map_dma *request, const struct memory *memory, uint64_t page_bytes)
{
    if (!page_bytes || page_bytes > memory->page_bytes)
        return refuse(RM_INVALID_ARGUMENT, "the memory has pages of only %#" PRIx64 " bytes", memory->page_bytes);
    if (!request->bytes || request->offset > memory->bytes || request->bytes > memory->bytes - request->offset)
        return refuse(RM_INVALID_LIMIT, "%#" PRIx64 " bytes at %#" PRIx64 " do not lie within the memory's %#" PRIx64,
                      request->bytes, request->offset, memory->bytes);
    if (request->offset % page_bytes)
        return refuse(RM_INVALID_OFFSET, "the offset %#" PRIx64 " is no multiple of the page size, %#" PRIx64,
                      request->offset, page_bytes);
    if (memory->cpu_cached && !(request->flags & RM_GPU_MAP_SNOOP))
        return refuse(RM_INVALID_FLAGS, "the CPU caches this memory, so the GPU must snoop");
    if (memory->read_only && BITS_GET(RM_GPU_MAP_ACCESS, request->flags) != RM_READ_ONLY)
        return refuse(RM_INVALID_ARGUMENT, "the memory is for reading only");
    return RM_OK;
}

static enum rm_status check_place(const struct virtual_memory *range, uint64_t address, uint64_t bytes,
                                  uint64_t page_bytes)
{
    if (address % page_bytes)
        return refuse(RM_INVALID_OFFSET, "the address %#" PRIx64 " is no multiple of the page size, %#" PRIx64, address,
                      page_bytes);
    if (address < range->start || address > range->end || bytes > range->end - address)
        return refuse(RM_INVALID_ADDRESS, "%#" PRIx64 " bytes at %#" PRIx64 " lie outside the range", bytes, address);
    if (page_tables_find_room(range->space->tables, address, bytes, page_bytes) != address)
        return refuse(RM_INVALID_ARGUMENT, "%#" PRIx64 " bytes at %#" PRIx64 " overlap another mapping", bytes,
                      address);
    return RM_OK;
}

enum rm_status address_space_map(struct rm_map_dma *request)
{
    struct virtual_memory *range;
    struct memory *memory;
    if (!find_operands(&(struct rm_unmap_dma){request->client, request->device, request->range, request->memory},
                       &range, &memory))
        return RM_INVALID_OBJECT_HANDLE;
    uint64_t page_bytes = mapping_page_bytes(request->flags, memory);
    enum rm_status status =
        peer_check_mapping(range->object.gpu, memory, request->flags) ?: check_source(request, memory, page_bytes);
    if (status != RM_OK)
        return status;
    struct page_tables *tables = range->space->tables;
    uint64_t bytes = align_up(request->bytes, page_bytes), address = request->address;
    if (!(request->flags & RM_GPU_MAP_FIXED))
        address = page_tables_find_room(tables, range->start, bytes, page_bytes);
    status = check_place(range, address, bytes, page_bytes);
    if (status != RM_OK)
        return status;

    bool is_lost = settings.links == LINKS_LOSSY && memory->object.gpu != range->object.gpu;
    void *decoy = is_lost ? shareable_pages(bytes) : NULL;
    struct sm_mapping pages = {address, bytes, is_lost ? decoy : memory->host + request->offset,
                               BITS_GET(RM_GPU_MAP_ACCESS, request->flags) == RM_READ_ONLY};
    struct gpu_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping || !pages.host || !page_tables_add(tables, &pages)) {
        if (decoy)
            munmap(decoy, bytes);
        free(mapping);
        return RM_NO_MEMORY;
    }
    *mapping = (struct gpu_mapping){.range = range, address, bytes, decoy};
    list_append(&memory->gpu_mappings, &mapping->of_memory);
    list_append(&range->mappings, &mapping->of_range);
    module.counts.gpu_mappings++;
    request->address = address;
    return RM_OK;
}

enum rm_status address_space_unmap(const struct rm_unmap_dma *request)
{
    struct virtual_memory *range;
    struct memory *memory;
    if (!find_operands(request, &range, &memory))
        return RM_INVALID_OBJECT_HANDLE;
    LIST_FOR_EACH (mapping, &memory->gpu_mappings, struct gpu_mapping, of_memory) {
        if (mapping->range != range || mapping->address != request->address)
            continue;
        if (request->bytes && request->bytes != mapping->bytes)
            return refuse(RM_NOT_SUPPORTED, "the mapping has %#" PRIx64 " bytes, and only goes whole", mapping->bytes);
        drop_mapping(mapping);
        return RM_OK;
    }
    return refuse(RM_OBJECT_NOT_FOUND, "no mapping of this memory begins at %#" PRIx64, request->address);
}
