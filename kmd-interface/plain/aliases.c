/* Before Hopper, a semaphore's address has 40 bits, and those of a process have 47. So the pages that hold semaphores
 * are mapped a second time, at low addresses. Any word may become one, through cuStreamWaitValue32, so every mapping is
 * remembered, and gets an alias for each video page's worth of it that is asked for. */
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <stdlib.h>

/* Timelines lie in host mappings no larger than this. Those get their aliases at once, so that a launch cannot fail. */
enum { EAGER_BYTES = 64 * KIB };

struct mapping {
    struct range_node by_address; /* first, so that a node is its mapping */
    struct range_node by_memory;  /* the handle, and a serial number below it */
    struct kmd_memory memory;
    uint64_t offset;
    bool read_only;
};

struct alias {
    struct range_node node; /* first, likewise */
    uint64_t low_address;
};

struct aliases {
    pthread_mutex_t lock; /* before the space's */
    struct range_node *mappings, *mappings_by_memory, *aliases;
    uint32_t serial;
    struct ranges host_addresses; /* small pages keep apart from the large ones of `low_addresses` */
};

enum kmd_status aliases_create(struct kmd_space *space)
{
    space->aliases = malloc(sizeof *space->aliases);
    if (!space->aliases)
        return KMD_OUT_OF_MEMORY;
    *space->aliases = (struct aliases){PTHREAD_MUTEX_INITIALIZER};
    if (!ranges_init(&space->aliases->host_addresses, LOW_START - LOW_BYTES, LOW_BYTES))
        return KMD_OUT_OF_MEMORY;
    space->gpu->aliased_space = space;
    return KMD_OK;
}

static uint64_t take_addresses(struct kmd_space *space, const struct mapping *mapping, uint64_t bytes)
{
    return mapping->memory.on_host ? ranges_take(&space->aliases->host_addresses, bytes) : low_take(space, bytes);
}

static void give_addresses(struct kmd_space *space, const struct mapping *mapping, const struct alias *alias)
{
    if (mapping->memory.on_host)
        ranges_give(&space->aliases->host_addresses, alias->low_address, alias->node.range.bytes);
    else
        low_give(space, alias->low_address, alias->node.range.bytes);
}

/* Gives the part of the mapping around `address` an alias. */
static enum kmd_status add_alias(struct kmd_space *space, const struct mapping *mapping, uint64_t address)
{
    struct range whole = mapping->by_address.range;
    uint64_t skipped = align_down(address - whole.start, KMD_VIDEO_PAGE_BYTES);
    uint64_t bytes = align_up(MIN(whole.bytes - skipped, KMD_VIDEO_PAGE_BYTES), KMD_HOST_PAGE_BYTES);
    struct alias *alias = malloc(sizeof *alias);
    if (!alias)
        return KMD_OUT_OF_MEMORY;
    *alias = (struct alias){{{whole.start + skipped, bytes}}, take_addresses(space, mapping, bytes)};
    enum kmd_status status = !alias->low_address ? KMD_OUT_OF_MEMORY
                                                 : rm_map_for_gpu(space, &mapping->memory, mapping->offset + skipped,
                                                                  bytes, alias->low_address, mapping->read_only);
    if (status == KMD_OK) {
        range_tree_insert(&space->aliases->aliases, &alias->node);
        return KMD_OK;
    }
    if (alias->low_address)
        give_addresses(space, mapping, alias);
    free(alias);
    return status;
}

/* The module takes all mappings away with their memory. */
static void drop(struct kmd_space *space, struct mapping *mapping, bool memory_lives)
{
    struct aliases *aliases = space->aliases;
    for (struct range_node *node; (node = range_tree_find(aliases->aliases, mapping->by_address.range));) {
        struct alias *alias = (struct alias *)range_tree_remove(&aliases->aliases, node->range.start);
        if (!memory_lives || rm_unmap_for_gpu(space, &mapping->memory, alias->low_address) == KMD_OK)
            give_addresses(space, mapping, alias);
        free(alias);
    }
    range_tree_remove(&aliases->mappings_by_memory, mapping->by_memory.range.start);
    free(range_tree_remove(&aliases->mappings, mapping->by_address.range.start));
}

void aliases_destroy(struct kmd_space *space)
{
    if (!space->aliases)
        return;
    while (space->aliases->mappings)
        drop(space, (struct mapping *)space->aliases->mappings, false);
    ranges_destroy(&space->aliases->host_addresses);
    free(space->aliases);
    space->aliases = NULL;
    space->gpu->aliased_space = NULL;
}

static struct range keys_of(const struct kmd_memory *memory)
{
    return (struct range){(uint64_t)memory->handle << UINT32_WIDTH, UINT64_C(1) << UINT32_WIDTH};
}

enum kmd_status aliases_add_mapping(struct kmd_space *space, const struct kmd_memory *memory, uint64_t offset,
                                    struct range range, bool read_only)
{
    struct aliases *aliases = space->aliases;
    if (range_end(range) <= CHANNEL_ADDRESS_LIMIT)
        return KMD_OK;
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return KMD_OUT_OF_MEMORY;
    pthread_mutex_lock(&aliases->lock);
    /* Memory that has just been freed may not have been dropped yet, though its addresses are in use again. */
    for (struct range_node *stale; (stale = range_tree_find(aliases->mappings, range));)
        drop(space, (struct mapping *)stale, false);
    *mapping = (struct mapping){{range}, {{keys_of(memory).start + aliases->serial++, 1}}, *memory, offset, read_only};
    range_tree_insert(&aliases->mappings, &mapping->by_address);
    range_tree_insert(&aliases->mappings_by_memory, &mapping->by_memory);
    enum kmd_status status =
        memory->on_host && range.bytes <= EAGER_BYTES ? add_alias(space, mapping, range.start) : KMD_OK;
    pthread_mutex_unlock(&aliases->lock);
    return status;
}

void aliases_drop_mapping(struct kmd_space *space, uint64_t address)
{
    pthread_mutex_lock(&space->aliases->lock);
    struct mapping *mapping = (struct mapping *)range_tree_at(space->aliases->mappings, address);
    if (mapping)
        drop(space, mapping, true);
    pthread_mutex_unlock(&space->aliases->lock);
}

void aliases_drop_memory(struct kmd_space *space, const struct kmd_memory *memory)
{
    pthread_mutex_lock(&space->aliases->lock);
    for (struct range_node *node; (node = range_tree_find(space->aliases->mappings_by_memory, keys_of(memory)));)
        drop(space, CONTAINER_OF(node, struct mapping, by_memory), false);
    pthread_mutex_unlock(&space->aliases->lock);
}

static enum kmd_status find_alias(struct kmd_space *space, uint64_t address, uint64_t *low_address)
{
    struct aliases *aliases = space->aliases;
    if (address < CHANNEL_ADDRESS_LIMIT) {
        *low_address = address;
        return KMD_OK;
    }
    enum kmd_status status = KMD_OK;
    pthread_mutex_lock(&aliases->lock);
    const struct alias *alias;
    while (status == KMD_OK && !(alias = (struct alias *)range_tree_at(aliases->aliases, address))) {
        const struct mapping *mapping = (struct mapping *)range_tree_at(aliases->mappings, address);
        status = mapping ? add_alias(space, mapping, address) : KMD_INVALID;
    }
    if (status == KMD_OK)
        *low_address = alias->low_address + (address - alias->node.range.start);
    pthread_mutex_unlock(&aliases->lock);
    return status;
}

enum kmd_status kmd_space_prepare_semaphore(struct kmd_space *space, uint64_t address)
{
    return space->aliases ? find_alias(space, address, &address) : KMD_OK;
}

uint64_t alias_of(struct kmd_space *space, uint64_t address)
{
    uint64_t low_address = 0;
    if (find_alias(space, address, &low_address) != KMD_OK)
        log_error("a semaphore at %#lx is not mapped, or memory has run out", address);
    return low_address;
}
