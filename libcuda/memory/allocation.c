#include "libcuda/memory/allocation.h"

#include "journal/write.h"
#include "libcuda/memory/advice.h"
#include "libcuda/memory/guard.h"
#include "libcuda/memory/pending_access.h"
#include "util/range_tree.h"

#include <stdlib.h>

struct entry {
    struct range_node node; /* first, so that a node is its entry */
    struct allocation allocation;
};

static struct rwlock lock = RWLOCK_OF(RANK_ALLOCATIONS);
static struct range_node *table;
static uint64_t last_id;

static struct allocation *entry_in(uint64_t address, uint64_t bytes)
{
    struct entry *entry = (struct entry *)range_tree_find(table, (struct range){address, bytes});
    return entry ? &entry->allocation : NULL;
}

/* Memory of another process is that one's to count. */
static void record_change(const struct allocation *allocation, int64_t change)
{
    if (allocation->kind == ALLOCATION_IMPORTED)
        return;
    if (allocation_is_on_host(allocation))
        journal_note_memory(allocation->kind == ALLOCATION_MANAGED ? PLACE_MANAGED : PLACE_PINNED, 0,
                            allocation->address, change);
    else
        journal_note_memory(PLACE_DEVICE, allocation->device->ordinal, allocation->address, change);
}

CUresult memory_insert(const struct allocation *allocation)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return CUDA_ERROR_OUT_OF_MEMORY;
    entry->node.range = (struct range){allocation->address, allocation->bytes};
    entry->allocation = *allocation;
    rwlock_write(&lock);
    entry->allocation.id = ++last_id;
    bool overlaps = range_tree_find(table, entry->node.range);
    if (!overlaps)
        range_tree_insert(&table, &entry->node);
    rwlock_give(&lock);
    if (overlaps)
        free(entry);
    else if (UNLIKELY(observer))
        guard_tell_inserted(allocation);
    if (UNLIKELY(traced) && !overlaps)
        record_change(allocation, (int64_t)allocation->bytes);
    return overlaps ? CUDA_ERROR_ALREADY_MAPPED : CUDA_SUCCESS;
}

/* An id of 0 matches any entry. */
static bool remove_entry(uint64_t address, uint64_t id, struct allocation *removed)
{
    rwlock_write(&lock);
    struct entry *entry = (struct entry *)range_tree_remove(&table, address);
    bool is_another = entry && id && entry->allocation.id != id;
    if (is_another)
        range_tree_insert(&table, &entry->node);
    rwlock_give(&lock);
    if (!entry || is_another)
        return false;
    if (UNLIKELY(observer))
        guard_tell_removed(&entry->allocation);
    if (UNLIKELY(traced))
        record_change(&entry->allocation, -(int64_t)entry->allocation.bytes);
    if (entry->allocation.kind == ALLOCATION_MANAGED)
        advice_forget(&entry->allocation);
    if (removed)
        *removed = entry->allocation;
    free(entry);
    return true;
}

bool memory_remove(uint64_t address, struct allocation *removed)
{
    return remove_entry(address, 0, removed);
}

CUresult memory_remove_found(const struct allocation *found, struct allocation *removed)
{
    if (!remove_entry(found->address, found->id, removed))
        return fail(CUDA_ERROR_INVALID_VALUE, "another thread has freed %#lx", found->address);
    return CUDA_SUCCESS;
}

bool memory_find_any(uint64_t address, uint64_t bytes, struct allocation *found)
{
    rwlock_read(&lock);
    const struct allocation *entry = entry_in(address, bytes);
    if (entry)
        *found = *entry;
    rwlock_give(&lock);
    return entry;
}

bool memory_find(uint64_t address, struct allocation *found)
{
    return memory_find_any(address, 1, found);
}

struct device *memory_gateway(const struct allocation *first, uint64_t address, uint64_t bytes, bool writes)
{
    if (LIKELY(!allocation_has_own_reach(first)))
        return allocation_is_on_host(first) ? NULL : first->device;
    struct reach reach = binding_reach_over((struct range){address, bytes});
    uint64_t able = writes ? reach.writers : reach.readers;
    uint64_t best = able & device_bit(first->device) ?: able & device_bit(device_at_hand()) ?: able;
    return best ? &devices[__builtin_ctzll(best)] : first->device;
}

static bool mappings_allow(const struct allocation *first, uint64_t address, uint64_t bytes, unsigned access)
{
    for (struct allocation entry = *first; (entry.flags & access) == access;) {
        if (bytes <= entry.address + entry.bytes - address)
            return first->is_of_host ||
                   (reach_access(binding_reach_over((struct range){address, bytes}), REACH_DEVICES) & access) == access;
        if (!memory_find(entry.address + entry.bytes, &entry) || entry.kind != ALLOCATION_MAPPING ||
            entry.is_of_host != first->is_of_host)
            break;
    }
    return false;
}

bool memory_holds(const struct allocation *first, uint64_t address, uint64_t bytes)
{
    return first->kind == ALLOCATION_MAPPING ? mappings_allow(first, address, bytes, CU_MEM_ACCESS_FLAGS_PROT_READ)
                                             : bytes <= first->address + first->bytes - address;
}

bool memory_is_writable(const struct allocation *first, uint64_t address, uint64_t bytes)
{
    if (first->kind == ALLOCATION_REGISTERED)
        return !(first->flags & CU_MEMHOSTREGISTER_READ_ONLY);
    return first->kind != ALLOCATION_MAPPING ||
           mappings_allow(first, address, bytes, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

void memory_set_bytes(uint64_t address, uint64_t bytes)
{
    rwlock_write(&lock);
    struct entry *entry = (struct entry *)range_tree_at(table, address);
    if (entry)
        entry->node.range.bytes = entry->allocation.bytes = bytes;
    rwlock_give(&lock);
}

void memory_set_flags(uint64_t address, unsigned flags)
{
    rwlock_write(&lock);
    struct allocation *entry = entry_in(address, 1);
    if (entry)
        entry->flags = flags;
    rwlock_give(&lock);
}

void memory_set_sync_memops(uint64_t address, bool value)
{
    rwlock_write(&lock);
    struct allocation *entry = entry_in(address, 1);
    if (entry)
        entry->sync_memops = value;
    rwlock_give(&lock);
}

void memory_release_context(struct context *context)
{
    struct allocation entry;
    for (uint64_t from = 0; memory_find_any(from, UINT64_MAX - from, &entry); from = entry.address + entry.bytes)
        if (entry.context == context && remove_entry(entry.address, entry.id, &entry) && entry.release)
            entry.release(&entry);
}

static void free_piece(struct allocation *allocation, UNUSED struct point last_use)
{
    heap_free(&allocation->piece);
}

static void release_piece(struct allocation *allocation)
{
    if (!guard_delay(allocation, allocation->piece.heap, (struct point){0}, free_piece))
        heap_free(&allocation->piece);
}

CUresult memory_allocate(struct context *context, enum allocation_kind kind, size_t bytes, unsigned flags,
                         uint64_t *address)
{
    struct allocation allocation = {.bytes = bytes,
                                    .kind = kind,
                                    .flags = flags,
                                    .device = context->device,
                                    .context = context,
                                    .release = release_piece};
    TRY(guard_allocate(allocation_is_on_host(&allocation) ? &host_heap : &context->device->heap, bytes,
                       &allocation.piece, &allocation.address));
    CUresult result = memory_insert(&allocation);
    if (result == CUDA_SUCCESS)
        *address = allocation.address;
    else
        heap_free(&allocation.piece);
    return result;
}

CUresult memory_free(const struct allocation *allocation)
{
    TRY(await_accesses(allocation));
    struct allocation removed;
    TRY(memory_remove_found(allocation, &removed));
    if (removed.release)
        removed.release(&removed);
    return CUDA_SUCCESS;
}
