#include "libcuda/device/binding.h"

#include "libcuda/device/pinning.h"

#include <string.h>

static struct rwlock lock = RWLOCK_OF(RANK_BINDINGS);
static struct range_node *video_bindings, *host_bindings;

/* Guards audiences, and is held while the GPUs' page tables change. A binding's `reach` changes under both locks. */
static struct lock tables_lock = LOCK_OF(RANK_PAGE_TABLES);

static struct range_node **tree_of(const struct binding *binding)
{
    return binding->backing->home ? &host_bindings : &video_bindings;
}

static struct binding *video_binding_at(uint64_t address)
{
    return (struct binding *)range_tree_at(video_bindings, address);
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

static CUresult map_on_device(const struct binding *binding, struct device *device, bool read_only)
{
    TRY(device_activate(device));
    return result_of_kmd(kmd_memory_map(&device->space, &binding->backing->video, binding->offset,
                                        binding->node.range.bytes, binding->node.range.start, read_only));
}

static void note_access(struct binding *binding, const struct device *device, CUmemAccess_flags access)
{
    rwlock_write(&lock);
    binding->reach = reach_with(binding->reach, device_bit(device), access);
    rwlock_give(&lock);
}

/* The module cannot change a mapping's protection, so it is made anew. Taking access away cannot fail. */
static CUresult write_tables(struct binding *binding, struct reach wanted)
{
    FOR_EACH_BIT (ordinal, reach_difference(binding->reach, wanted) & REACH_DEVICES) {
        struct device *device = &devices[ordinal];
        CUmemAccess_flags access = reach_access(wanted, device_bit(device));
        if (binding->reach.readers & device_bit(device)) {
            note_access(binding, device, CU_MEM_ACCESS_FLAGS_PROT_NONE);
            kmd_memory_unmap(&device->space, &binding->backing->video, binding->node.range.start);
        }
        if (access) {
            TRY(map_on_device(binding, device, access == CU_MEM_ACCESS_FLAGS_PROT_READ));
            note_access(binding, device, access);
        }
    }
    return CUDA_SUCCESS;
}

static CUresult update_tables(struct binding *binding)
{
    return write_tables(
        binding, reach_union(binding->own_reach, binding->audience ? binding->audience->reach : (struct reach){0}));
}

static CUresult map_on_devices(struct binding *binding)
{
    lock_take(&tables_lock);
    CUresult result = update_tables(binding);
    if (result != CUDA_SUCCESS) {
        UNUSED CUresult never_fails = write_tables(binding, (struct reach){0});
    } else if (binding->audience) {
        list_append(&binding->audience->bindings, &binding->audience_link);
    }
    lock_give(&tables_lock);
    return result;
}

/* The module itself unmaps memory from its own device as it frees it. */
static void unmap_from_devices(struct binding *binding)
{
    uint64_t left = binding->backing->references > 1 ? 0 : device_bit(binding->backing->heap->device);
    lock_take(&tables_lock);
    if (binding->audience)
        list_remove(&binding->audience_link);
    UNUSED CUresult never_fails =
        write_tables(binding, reach_with(binding->reach, ~left, CU_MEM_ACCESS_FLAGS_PROT_NONE));
    lock_give(&tables_lock);
}

CUresult binding_make(struct binding *binding, struct binding_request request)
{
    const struct device *home = request.backing->heap->device;
    if (!request.reach.readers)
        request.reach.readers = request.reach.writers = home ? device_bit(home) : REACH_HOST;
    *binding = (struct binding){
        {request.range}, request.backing, request.offset, .own_reach = request.reach, .audience = request.audience};
    CUresult result = home ? map_on_devices(binding) : map_on_host(binding, !request.reach.writers);
    if (result != CUDA_SUCCESS) {
        *binding = (struct binding){0};
        return result;
    }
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
    if (binding->backing->home) {
        pinning_release(binding->pinning);
        if (!is_at_home(binding))
            kmd_address_clear(range.start, range.bytes);
    } else {
        unmap_from_devices(binding);
    }
    backing_release(binding->backing);
    *binding = (struct binding){0};
}

CUresult binding_make_whole(struct binding *binding, struct backing *backing, const struct device *user)
{
    uint64_t address = backing->home ?: kmd_address_reserve(backing->bytes, BACKING_PAGE_BYTES, 0, false);
    uint64_t who = user ? device_bit(user) : REACH_HOST;
    if (!address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = binding_make(
        binding, (struct binding_request){backing, 0, {address, backing->bytes}, &backing->heap->peers, {who, who}});
    if (result != CUDA_SUCCESS && !backing->home)
        kmd_address_release(address, backing->bytes);
    return result;
}

void binding_end_whole(struct binding *binding)
{
    struct range own = binding->backing && !binding->backing->home ? binding->node.range : (struct range){0};
    binding_end(binding);
    kmd_address_release(own.start, own.bytes);
}

/* ---- Changing access ---- */

CUresult binding_change(struct binding *binding, struct reach reach)
{
    lock_take(&tables_lock);
    binding->own_reach = reach;
    CUresult result = update_tables(binding);
    lock_give(&tables_lock);
    return result;
}

static CUresult update_audience(struct audience *audience)
{
    LIST_FOR_EACH (binding, &audience->bindings, struct binding, audience_link)
        TRY(update_tables(binding));
    return CUDA_SUCCESS;
}

CUresult audience_change(struct audience *audience, uint64_t who, struct reach reach)
{
    lock_take(&tables_lock);
    struct reach others = reach_with(audience->reach, who, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    audience->reach = reach_union(others, reach_with(reach, ~who, CU_MEM_ACCESS_FLAGS_PROT_NONE));
    CUresult result = update_audience(audience);
    if (result != CUDA_SUCCESS) {
        audience->reach = others;
        UNUSED CUresult never_fails = update_audience(audience);
    }
    lock_give(&tables_lock);
    return result;
}

struct reach audience_reach(const struct audience *audience)
{
    lock_take(&tables_lock);
    struct reach reach = audience->reach;
    lock_give(&tables_lock);
    return reach;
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

struct backing *binding_retain_backing_at(uint64_t address, struct range *run)
{
    uint64_t page = align_down(address, BACKING_PAGE_BYTES);
    rwlock_read(&lock);
    const struct binding *binding = binding_at(address);
    struct backing *backing = binding ? backing_retain(binding->backing) : NULL;
    if (binding)
        *run = (struct range){offset_of(binding, page), range_end(binding->node.range) - page};
    rwlock_give(&lock);
    return backing;
}

struct reach binding_reach_over(struct range range)
{
    struct reach reach = {REACH_DEVICES, REACH_DEVICES};
    uint64_t next = range.start;
    rwlock_read(&lock);
    do {
        const struct binding *binding = video_binding_at(next);
        reach.readers &= binding ? binding->reach.readers : 0;
        reach.writers &= binding ? binding->reach.writers : 0;
        next = binding ? range_end(binding->node.range) : 0;
    } while (reach.readers && next < range_end(range));
    rwlock_give(&lock);
    return reach;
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
