#include "libcuda/device/binding.h"

#include "libcuda/device/pinning.h"

#include <string.h>

static struct rwlock lock = RWLOCK_OF(RANK_BINDINGS);
static struct range_node *device_bindings[KMD_MAX_GPUS], *host_bindings;

static struct range_node **tree_of(const struct binding *binding)
{
    return binding->device ? &device_bindings[binding->device->ordinal] : &host_bindings;
}

static struct binding *video_binding_at(uint64_t address)
{
    struct range_node *found = NULL;
    for (unsigned ordinal = 0; !found && ordinal < device_count; ordinal++)
        found = range_tree_at(device_bindings[ordinal], address);
    return (struct binding *)found;
}

static struct binding *binding_at(uint64_t address)
{
    return video_binding_at(address) ?: (struct binding *)range_tree_at(host_bindings, address);
}

static uint64_t offset_of(const struct binding *binding, uint64_t address)
{
    return binding->offset + (address - binding->node.range.start);
}

/* ---- Making and ending ---- */

static bool is_at_home(const struct binding *binding)
{
    return binding->node.range.start == binding->backing->home + binding->offset;
}

static CUresult map_on_host(struct binding *binding, bool read_only)
{
    struct range range = binding->node.range;
    if (!is_at_home(binding))
        TRY(result_of_kmd(kmd_address_alias(range.start, binding->backing->home + binding->offset, range.bytes)));
    CUresult result = pinning_create(range.start, range.bytes, read_only, &binding->pinning);
    if (result != CUDA_SUCCESS && !is_at_home(binding))
        kmd_address_clear(range.start, range.bytes);
    return result;
}

static CUresult map_on_device(const struct binding *binding, bool read_only)
{
    TRY(device_activate(binding->device));
    return result_of_kmd(kmd_memory_map(&binding->device->space, &binding->backing->video, binding->offset,
                                        binding->node.range.bytes, binding->node.range.start, read_only));
}

CUresult binding_make(struct binding *binding, struct binding_request request)
{
    struct binding made = {{request.range}, request.backing, request.offset, request.backing->heap->device};
    TRY(made.device ? map_on_device(&made, request.read_only) : map_on_host(&made, request.read_only));
    *binding = made;
    backing_retain(binding->backing);
    rwlock_write(&lock);
    range_tree_insert(tree_of(binding), &binding->node);
    rwlock_give(&lock);
    return CUDA_SUCCESS;
}

void binding_end(struct binding *binding)
{
    struct range range = binding->node.range;
    if (!binding->backing)
        return;
    rwlock_write(&lock);
    range_tree_remove(tree_of(binding), range.start);
    rwlock_give(&lock);
    if (!binding->device) {
        pinning_release(binding->pinning);
        if (!is_at_home(binding))
            kmd_address_clear(range.start, range.bytes);
    } else if (binding->backing->references > 1) { /* else the module unmaps it as it frees it */
        kmd_memory_unmap(&binding->device->space, &binding->backing->video, range.start);
    }
    backing_release(binding->backing);
    *binding = (struct binding){0};
}

CUresult binding_make_whole(struct binding *binding, struct backing *backing)
{
    uint64_t address = backing->home ?: kmd_address_reserve(backing->bytes, BACKING_PAGE_BYTES, 0, false);
    if (!address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = binding_make(binding, (struct binding_request){backing, 0, {address, backing->bytes}});
    if (result != CUDA_SUCCESS && !backing->home)
        kmd_address_release(address, backing->bytes);
    return result;
}

void binding_end_whole(struct binding *binding)
{
    struct range own = binding->device ? binding->node.range : (struct range){0};
    binding_end(binding);
    kmd_address_release(own.start, own.bytes);
}

/* ---- By address ---- */

struct range binding_range_at(uint64_t address)
{
    rwlock_read(&lock);
    const struct binding *binding = binding_at(address);
    struct range range = binding ? binding->node.range : (struct range){0};
    rwlock_give(&lock);
    return range;
}

struct backing *binding_retain_backing_at(uint64_t address)
{
    rwlock_read(&lock);
    const struct binding *binding = binding_at(address);
    struct backing *backing = binding ? backing_retain(binding->backing) : NULL;
    rwlock_give(&lock);
    return backing;
}

static char *window_over(uint64_t address, size_t bytes)
{
    bool in_one_page = address % BACKING_PAGE_BYTES + bytes <= BACKING_PAGE_BYTES;
    const struct binding *binding = in_one_page ? video_binding_at(address) : NULL;
    return binding ? backing_window(binding->backing, offset_of(binding, address)) : NULL;
}

static void write_window(char *to, const char *from, size_t bytes)
{
    if (from)
        memcpy(to, from, bytes);
    else
        memset(to, 0, bytes);
    kmd_window_flush();
}

bool memory_write_directly(uint64_t address, const void *data, size_t bytes)
{
    rwlock_read(&lock);
    char *window = window_over(address, bytes);
    if (window)
        write_window(window, data, bytes);
    rwlock_give(&lock);
    return window;
}

bool memory_read_directly(void *data, uint64_t address, size_t bytes)
{
    rwlock_read(&lock);
    const char *window = window_over(address, bytes);
    if (window)
        kmd_window_read(data, window, bytes);
    rwlock_give(&lock);
    return window;
}

static CUresult write_through_passing_window(uint64_t address, const char *data, size_t bytes)
{
    struct kmd_window passing = {0};
    enum kmd_status status = KMD_INVALID;
    rwlock_read(&lock);
    const struct binding *binding = video_binding_at(address);
    if (binding)
        status = kmd_window_open(&binding->backing->video, align_down(offset_of(binding, address), BACKING_PAGE_BYTES),
                                 BACKING_PAGE_BYTES, &passing);
    if (status == KMD_OK) {
        write_window(passing.cpu + address % BACKING_PAGE_BYTES, data, bytes);
        kmd_window_close(&binding->backing->video, &passing);
    }
    rwlock_give(&lock);
    return result_of_kmd(status);
}

CUresult binding_write(uint64_t address, const void *data, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        const char *from = data ? (const char *)data + done : NULL;
        part = MIN(bytes - done, BACKING_PAGE_BYTES - (address + done) % BACKING_PAGE_BYTES);
        if (!memory_write_directly(address + done, from, part))
            TRY(write_through_passing_window(address + done, from, part));
    }
    return CUDA_SUCCESS;
}
