/* Memory objects and their mappings for the CPU. Memory that the module hands out is a shared mapping: it is
 * zero, costs nothing until it is touched, and mremap can show it at a second address. */
#include "softgpu/module/module.h"
#include "util/pages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

struct cpu_mapping {
    struct list link; /* in the memory's list */
    struct memory *memory;
    uint64_t offset, bytes, cookie;
    enum rm_access access;
};

static bool is_in_bar1(const struct memory *memory)
{
    return memory->object.class->number == RM_CLASS_VIDEO_MEMORY;
}

struct memory *as_memory(struct object *object)
{
    if (!object)
        return NULL;
    enum rm_class class = object->class->number;
    if (class == RM_CLASS_VIDEO_MEMORY || class == RM_CLASS_SYSTEM_MEMORY || class == RM_CLASS_OS_DESCRIPTOR ||
        class == RM_CLASS_HOPPER_USERMODE)
        return (struct memory *)object;
    refuse(RM_INVALID_OBJECT, "%#x is of class %s, which is no memory", object->handle, rm_class_name(class));
    return NULL;
}

void init_memory(struct memory *memory, void *host, uint64_t bytes, uint64_t page_bytes)
{
    memory->host = host;
    memory->bytes = bytes;
    memory->page_bytes = page_bytes;
    list_init(&memory->cpu_mappings);
    list_init(&memory->gpu_mappings);
}

static void drop_cpu_mapping(struct cpu_mapping *mapping)
{
    LIST_FOR_EACH (file, &module.files, struct file, link)
        if (file->mapping == mapping)
            file->mapping = NULL;
    if (is_in_bar1(mapping->memory))
        mapping->memory->object.gpu->bar1_bytes -= align_up(mapping->bytes, CHIP_BIG_PAGE);
    list_remove(&mapping->link);
    module.counts.cpu_mappings--;
    free(mapping);
}

static void drop_mappings(struct object *object)
{
    struct memory *memory = (struct memory *)object;
    address_spaces_forget(memory);
    LIST_FOR_EACH (mapping, &memory->cpu_mappings, struct cpu_mapping, link)
        drop_cpu_mapping(mapping);
}

void *shareable_pages(uint64_t bytes)
{
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return host == MAP_FAILED ? NULL : host;
}

/* ---- Video and system memory ---- */

static uint64_t choose_page_bytes(const struct rm_memory_parameters *parameters, bool video)
{
    switch (BITS_GET(RM_ATTRIBUTE_PAGE_SIZE, parameters->attributes)) {
    case RM_PAGES_4K: return CHIP_SMALL_PAGE;
    case RM_PAGES_64K: return CHIP_BIG_PAGE;
    case RM_PAGES_2M: return CHIP_HUGE_PAGE;
    default: return !video ? CHIP_SMALL_PAGE : parameters->bytes >= CHIP_HUGE_PAGE ? CHIP_HUGE_PAGE : CHIP_BIG_PAGE;
    }
}

static enum rm_status create_memory(struct object *object, void *argument)
{
    struct rm_memory_parameters *parameters = argument;
    struct memory *memory = (struct memory *)object;
    bool video = is_in_bar1(memory);
    if (!parameters->owner || parameters->owner == UINT32_MAX)
        return refuse(RM_INVALID_OWNER, "the owner may be neither 0 nor ~0");
    if (!parameters->bytes)
        return refuse(RM_INVALID_ARGUMENT, "the size is 0");
    if (parameters->alignment && !is_power_of_two(parameters->alignment))
        return refuse(RM_INVALID_ARGUMENT, "the alignment, %#" PRIx64 ", is no power of two", parameters->alignment);
    if (BITS_GET(RM_ATTRIBUTE_LOCATION, parameters->attributes) != (video ? RM_LOCATION_VIDEO : RM_LOCATION_SYSTEM))
        return refuse(RM_INVALID_ARGUMENT, "the location in its attributes is not that of the class");

    uint64_t page_bytes = choose_page_bytes(parameters, video), bytes = align_up(parameters->bytes, page_bytes);
    memory->holding = (struct holding){gpu_index(object->gpu), bytes};
    if (!bytes || (video && !ledger_take(&memory->holding)))
        return RM_NO_MEMORY;
    void *host = (video ? exportable_pages(memory, bytes) : NULL) ?: shareable_pages(bytes);
    if (!host && video)
        ledger_give(&memory->holding);
    if (!host)
        return RM_NO_MEMORY;
    init_memory(memory, host, bytes, page_bytes);
    memory->cpu_cached = !video && BITS_GET(RM_ATTRIBUTE_COHERENCY, parameters->attributes) == RM_COHERENCY_CACHED;
    if (video)
        object->gpu->video_bytes += bytes;
    parameters->bytes = bytes;
    parameters->limit = bytes - 1;
    return RM_OK;
}

void destroy_memory(struct object *object)
{
    struct memory *memory = (struct memory *)object;
    drop_mappings(object);
    munmap(memory->host, memory->bytes);
    if (memory->file_offset)
        exportable_pages_end(memory);
    if (is_in_bar1(memory)) {
        object->gpu->video_bytes -= memory->bytes;
        ledger_give(&memory->holding);
    }
}

const struct class video_memory_class = {RM_CLASS_VIDEO_MEMORY, RM_CLASS_DEVICE,
                                         sizeof(struct memory), sizeof(struct rm_memory_parameters),
                                         create_memory,         destroy_memory};
const struct class system_memory_class = {RM_CLASS_SYSTEM_MEMORY, RM_CLASS_DEVICE,
                                          sizeof(struct memory),  sizeof(struct rm_memory_parameters),
                                          create_memory,          destroy_memory};

/* ---- The usermode registers: one page for each GPU, kept for good because the engines poll it ---- */

static enum rm_status create_usermode(struct object *object, void *argument)
{
    const struct rm_usermode_parameters *parameters = argument;
    if (parameters && parameters->privileged)
        return refuse(RM_INSUFFICIENT_PERMISSIONS, "the privileged registers are the kernel's");
    if (!object->gpu->usermode) {
        _Atomic uint32_t *registers = shareable_pages(USERMODE_BYTES);
        if (!registers)
            return RM_NO_MEMORY;
        registers[USERMODE_DOORBELL / sizeof *registers] = DOORBELL_SILENT;
        object->gpu->usermode = registers;
    }
    init_memory((struct memory *)object, (void *)object->gpu->usermode, USERMODE_BYTES, CHIP_SMALL_PAGE);
    return RM_OK;
}

const struct class usermode_class = {RM_CLASS_HOPPER_USERMODE, RM_CLASS_SUBDEVICE,
                                     sizeof(struct memory),    sizeof(struct rm_usermode_parameters),
                                     create_usermode,          drop_mappings};

/* ---- Pinned pages ---- */

/* Asks the kernel's list of mappings, since touching the pages would make them resident. */
static bool process_may_access(uint64_t start, uint64_t end, bool writes)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return true;
    uint64_t low, high;
    char read, write;
    while (start < end && fscanf(maps, "%" SCNx64 "-%" SCNx64 " %c%c%*[^\n]", &low, &high, &read, &write) == 4)
        if (low <= start && start < high && read == 'r' && (write == 'w' || !writes))
            start = high;
    fclose(maps);
    return start >= end;
}

static enum rm_status create_pinned(struct object *object, void *argument)
{
    const struct rm_alloc_memory *request = argument;
    struct memory *memory = (struct memory *)object;
    uint64_t start = (uintptr_t)request->address, bytes = align_up(request->limit + 1, CHIP_SMALL_PAGE);
    if (start % CHIP_SMALL_PAGE || start + bytes <= start)
        return refuse(RM_INVALID_ARGUMENT, "%p is no page boundary, or the size wraps around", request->address);
    if (!(request->flags & RM_PIN_NO_MAP))
        return refuse(RM_INVALID_FLAGS, "pages of the process are mapped already, so NO_MAP must be set");
    memory->read_only = request->flags & (RM_PIN_USER_READ_ONLY | RM_PIN_DEVICE_READ_ONLY);
    if (!process_may_access(start, start + bytes, !memory->read_only))
        return refuse(RM_INVALID_ADDRESS, "the %" PRIu64 " bytes at %p are not all %s", bytes, request->address,
                      memory->read_only ? "readable" : "writable");
    init_memory(memory, request->address, bytes, CHIP_SMALL_PAGE);
    memory->cpu_cached = true;
    return RM_OK;
}

static const struct class pinned_class = {RM_CLASS_OS_DESCRIPTOR, RM_CLASS_DEVICE, sizeof(struct memory), 0,
                                          create_pinned,          drop_mappings};

enum rm_status memory_pin(const struct file *file, struct rm_alloc_memory *request)
{
    if (request->class != RM_CLASS_OS_DESCRIPTOR)
        return refuse(RM_INVALID_CLASS, "only %s is modelled", rm_class_name(RM_CLASS_OS_DESCRIPTOR));
    if (!file->registered)
        return refuse(RM_INVALID_CLIENT, "the descriptor has had no REGISTER_FD");
    return object_create(&pinned_class,
                         &(struct rm_alloc){request->client, request->parent, request->object, .parameters = request});
}

/* ---- Mappings for the CPU ---- */

static struct memory *find_mapped_memory(rm_handle client_handle, rm_handle device_handle, rm_handle handle)
{
    struct client *client = client_find(client_handle);
    struct object *device = object_find(client, device_handle, 0, "device");
    struct memory *memory = device ? as_memory(object_find(client, handle, 0, "memory")) : NULL;
    if (memory && (device->gpu != memory->object.gpu ||
                   (device->class->number != RM_CLASS_DEVICE && device->class->number != RM_CLASS_SUBDEVICE))) {
        refuse(RM_INVALID_DEVICE, "%#x is neither the device nor the subdevice of the memory", device_handle);
        return NULL;
    }
    return memory;
}

enum rm_status memory_map(struct rm_map_memory *request)
{
    static uint64_t cookies;
    struct memory *memory = find_mapped_memory(request->client, request->device, request->memory);
    if (!memory)
        return RM_INVALID_OBJECT_HANDLE;
    struct gpu *gpu = memory->object.gpu;
    bool system = memory->object.class == &system_memory_class;
    struct file *file = file_find(request->fd);
    if (memory->object.class == &pinned_class)
        return refuse(RM_NOT_SUPPORTED, "pinned pages are mapped already");
    if (!file || file->gpu != (system ? NULL : gpu))
        return refuse(RM_INVALID_ARGUMENT, "%d is no descriptor of %s", request->fd,
                      system ? RM_CONTROL_NODE : "the GPU's node");
    if (file->was_prepared)
        return refuse(RM_STATE_IN_USE, "descriptor %d has served a mapping; each needs a fresh one", request->fd);
    if (!request->bytes || request->offset % CHIP_SMALL_PAGE || request->offset > memory->bytes ||
        request->bytes > memory->bytes - request->offset)
        return refuse(RM_INVALID_LIMIT, "%#" PRIx64 " bytes at %#" PRIx64 " are not pages within %#" PRIx64,
                      request->bytes, request->offset, memory->bytes);

    uint64_t bar1_bytes = is_in_bar1(memory) ? align_up(request->bytes, CHIP_BIG_PAGE) : 0;
    struct cpu_mapping *mapping = bar1_bytes <= settings.bar1_bytes - gpu->bar1_bytes ? malloc(sizeof *mapping) : NULL;
    if (!mapping)
        return RM_NO_MEMORY;
    request->cookie = ++cookies * CHIP_BIG_PAGE;
    *mapping = (struct cpu_mapping){.memory = memory,
                                    request->offset,
                                    request->bytes,
                                    request->cookie,
                                    BITS_GET(RM_CPU_MAP_ACCESS, request->flags)};
    list_append(&memory->cpu_mappings, &mapping->link);
    gpu->bar1_bytes += bar1_bytes;
    module.counts.cpu_mappings++;
    file->was_prepared = true;
    file->mapping = mapping;
    return RM_OK;
}

enum rm_status memory_unmap(const struct rm_unmap_memory *request)
{
    struct memory *memory = find_mapped_memory(request->client, request->device, request->memory);
    if (!memory)
        return RM_INVALID_OBJECT_HANDLE;
    LIST_FOR_EACH (mapping, &memory->cpu_mappings, struct cpu_mapping, link) {
        if (mapping->cookie == request->cookie) {
            drop_cpu_mapping(mapping);
            return RM_OK;
        }
    }
    return refuse(RM_OBJECT_NOT_FOUND, "%#" PRIx64 " is not what MAP_MEMORY gave for this memory", request->cookie);
}

static enum rm_status check_mmap(const struct cpu_mapping *mapping, size_t bytes, int protection, int flags)
{
    if (!mapping)
        return refuse(RM_INVALID_STATE, "no MAP_MEMORY has prepared the descriptor");
    if (align_up(bytes, CHIP_SMALL_PAGE) != align_up(mapping->bytes, CHIP_SMALL_PAGE))
        return refuse(RM_INVALID_LIMIT, "MAP_MEMORY was for %#" PRIx64 " bytes, not %#zx", mapping->bytes, bytes);
    if (!(flags & MAP_SHARED))
        return refuse(RM_INVALID_FLAGS, "the mapping must be shared");
    if (mapping->access == RM_READ_ONLY && protection & PROT_WRITE)
        return refuse(RM_INVALID_ACCESS_TYPE, "MAP_MEMORY was for reading only");
    return RM_OK;
}

void *memory_mmap(struct file *file, void *address, size_t bytes, int protection, int flags)
{
    const struct cpu_mapping *mapping = file->mapping;
    if (check_mmap(mapping, bytes, protection, flags) != RM_OK) {
        errno = EINVAL;
        return MAP_FAILED;
    }
    int placement = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    void *place = mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
    if (place == MAP_FAILED)
        return MAP_FAILED;
    if (!pages_alias(place, mapping->memory->host + mapping->offset, bytes) || mprotect(place, bytes, protection)) {
        munmap(place, bytes);
        return MAP_FAILED;
    }
    mapping->memory->process_address = (uintptr_t)place - mapping->offset;
    return place;
}
