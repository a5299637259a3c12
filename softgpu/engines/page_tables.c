/* The MMU: a tree of mappings for each address space, and the engines' accesses through it. */
#include "softgpu/engines/channel.h"
#include "util/range_tree.h"

#include <inttypes.h>
#include <string.h>

struct entry {
    struct range_node node; /* first, so that a node is its entry */
    struct sm_mapping mapping;
};

struct page_tables {
    pthread_rwlock_t lock;
    struct range_node *entries;
    struct sm_space *sm_space;
};

static const struct sm_mapping *find(const struct page_tables *tables, uint64_t address)
{
    const struct entry *entry = (struct entry *)range_tree_at(tables->entries, address);
    return entry ? &entry->mapping : NULL;
}

static bool translate_for_sm(void *owner, uint64_t address, struct sm_mapping *mapping)
{
    struct page_tables *tables = owner;
    pthread_rwlock_rdlock(&tables->lock);
    const struct sm_mapping *found = find(tables, address);
    if (found)
        *mapping = *found;
    pthread_rwlock_unlock(&tables->lock);
    return found;
}

struct page_tables *page_tables_create(void)
{
    struct page_tables *tables = calloc(1, sizeof *tables);
    if (!tables || !(tables->sm_space = sm_space_create(&settings.chip->sm, translate_for_sm, tables))) {
        free(tables);
        return NULL;
    }
    /* Long copies on several engines must not keep a new mapping waiting for ever. */
    tables->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return tables;
}

void page_tables_destroy(struct page_tables *tables)
{
    sm_space_destroy(tables->sm_space);
    pthread_rwlock_destroy(&tables->lock);
    while (tables->entries)
        free(range_tree_remove(&tables->entries, tables->entries->range.start));
    free(tables);
}

struct sm_space *page_tables_sm_space(const struct page_tables *tables)
{
    return tables->sm_space;
}

bool page_tables_add(struct page_tables *tables, const struct sm_mapping *mapping)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct entry){{{mapping->address, mapping->bytes}}, *mapping};
    pthread_rwlock_wrlock(&tables->lock);
    range_tree_insert(&tables->entries, &entry->node);
    pthread_rwlock_unlock(&tables->lock);
    return true;
}

void page_tables_remove(struct page_tables *tables, uint64_t address)
{
    pthread_rwlock_wrlock(&tables->lock);
    free(range_tree_remove(&tables->entries, address));
    pthread_rwlock_unlock(&tables->lock);
    sm_invalidate_mappings(tables->sm_space);
}

/* Either memory is held, or the lock of the module, which alone changes the tables. */
uint64_t page_tables_find_room(struct page_tables *tables, uint64_t start, uint64_t bytes, uint64_t alignment)
{
    struct range room = {align_up(start, alignment), bytes};
    for (const struct range_node *next; (next = range_tree_find(tables->entries, room));)
        room.start = align_up(range_end(next->range), alignment);
    return room.start;
}

void memory_hold(struct channel *channel)
{
    pthread_rwlock_rdlock(&channel->description.tables->lock);
}

void memory_let_go(struct channel *channel)
{
    pthread_rwlock_unlock(&channel->description.tables->lock);
}

void *memory_resolve(struct channel *channel, uint64_t address, uint64_t *bytes, bool writes, const char *what)
{
    const struct sm_mapping *mapping = find(channel->description.tables, address);
    if (!mapping || (writes && mapping->read_only)) {
        struct group_error error = {XID_MMU_FAULT, address, mapping ? RM_FAULT_READ_ONLY : RM_FAULT_NO_DIRECTORY};
        channel_fail_with(channel, &error, "%s at %#" PRIx64 " is %s", what, address,
                          mapping ? "read-only" : "not mapped");
        return NULL;
    }
    *bytes = MIN(*bytes, mapping->address + mapping->bytes - address);
    return (char *)mapping->host + (address - mapping->address);
}

/* Copies to or from `buffer`. Without one it only checks. */
static enum outcome transfer(struct channel *channel, uint64_t address, char *buffer, uint64_t bytes, bool writes,
                             const char *what)
{
    uint64_t done = 0;
    memory_hold(channel);
    while (done < bytes) {
        uint64_t piece = bytes - done;
        char *host = memory_resolve(channel, address + done, &piece, writes, what);
        if (!host)
            break;
        if (buffer)
            memcpy(writes ? host : buffer + done, writes ? buffer + done : host, piece);
        done += piece;
    }
    memory_let_go(channel);
    return done == bytes ? DONE : FAILED;
}

enum outcome memory_read(struct channel *channel, uint64_t address, void *to, uint64_t bytes, const char *what)
{
    return transfer(channel, address, to, bytes, false, what);
}

enum outcome memory_write(struct channel *channel, uint64_t address, const void *from, uint64_t bytes, const char *what)
{
    return transfer(channel, address, (void *)from, bytes, true, what);
}

enum outcome memory_check(struct channel *channel, uint64_t address, uint64_t bytes, bool writes, const char *what)
{
    return transfer(channel, address, NULL, bytes, writes, what);
}
