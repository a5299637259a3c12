/* The table of what a program has allocated, by address. Copies and pointer queries rest on it. */
#pragma once

#include "libcuda/context/context.h"
#include "libcuda/device/binding.h"

enum allocation_kind {
    ALLOCATION_DEVICE,     /* cuMemAlloc */
    ALLOCATION_VARIABLE,   /* a module's, or a graph's condition; its owner frees it */
    ALLOCATION_POOL,       /* stream-ordered; cuMemFree hands it to `release` */
    ALLOCATION_GRAPH,      /* all that a graph allocates in one region */
    ALLOCATION_MAPPING,    /* cuMemMap; a copy may run on into the next one */
    ALLOCATION_IMPORTED,   /* cuIpcOpenMemHandle, or with a pool cuMemPoolImportPointer */
    ALLOCATION_PINNED,     /* cuMemHostAlloc, or from a pool on the host */
    ALLOCATION_REGISTERED, /* cuMemHostRegister */
    ALLOCATION_MANAGED,    /* pinned host memory too, which managed/ may move behind its addresses */
};

/* Devices, contexts and heaps are never freed, so a copy of an entry stays safe to read. But only whoever has removed
 * the entry, or holds the lock under which that is done, may follow `owner`. */
struct allocation {
    uint64_t address, bytes;
    enum allocation_kind kind;
    unsigned flags; /* as the program gave them; of a mapping, the most CUmemAccess_flags that anyone has */
    uint64_t id;    /* set by memory_insert */
    struct device *device;
    struct context *context; /* if set, `release` is called when it ends */
    struct piece piece;      /* the heap memory that holds the allocation, if any does */
    void *owner;             /* whatever `release` needs */
    CUmemoryPool pool;       /* that it came from, if any */

    /* Frees the memory, after the entry has left the table and the GPU has finished with it. May be NULL. */
    void (*release)(struct allocation *allocation);
    bool sync_memops;
    bool is_of_host; /* for a mapping or an import */
};

/* The table keeps a copy. An overlap gives CUDA_ERROR_ALREADY_MAPPED. */
MUST_CHECK CUresult memory_insert(const struct allocation *allocation);

/* Removes the entry that starts at `address`, and copies it to `removed` unless that is NULL. */
bool memory_remove(uint64_t address, struct allocation *removed);

/* The same, but only if the entry is still the one that was found. `found` may be `removed`. */
MUST_CHECK CUresult memory_remove_found(const struct allocation *found, struct allocation *removed);

/* Copies the entry that holds `address`. */
MUST_CHECK bool memory_find(uint64_t address, struct allocation *found);

/* Copies the lowest entry that overlaps the range. */
MUST_CHECK bool memory_find_any(uint64_t address, uint64_t bytes, struct allocation *found);

/* Whether the entry, with the mappings that follow it, holds the whole range, and some device can read all of it. */
bool memory_holds(const struct allocation *first, uint64_t address, uint64_t bytes);

/* Whether no part of the range is mapped or registered as read-only. */
bool memory_is_writable(const struct allocation *first, uint64_t address, uint64_t bytes);

/* A device through which copies and fills get at the range: if possible the one that it lies in. NULL for the host. */
struct device *memory_gateway(const struct allocation *first, uint64_t address, uint64_t bytes, bool writes);

/* Nothing else may lie where the entry grows. */
void memory_set_bytes(uint64_t address, uint64_t bytes);
void memory_set_flags(uint64_t address, unsigned flags);
void memory_set_sync_memops(uint64_t address, bool value);

/* Removes and releases all that belongs to the context. */
void memory_release_context(struct context *context);

/* Allocates from a heap and enters it as DEVICE, PINNED or MANAGED memory. */
MUST_CHECK CUresult memory_allocate(struct context *context, enum allocation_kind kind, size_t bytes, unsigned flags,
                                    uint64_t *address);

/* Waits for the work that can reach it. Then it removes and releases it. */
MUST_CHECK CUresult memory_free(const struct allocation *allocation);

static inline bool allocation_is_on_host(const struct allocation *allocation)
{
    return allocation->kind >= ALLOCATION_PINNED || allocation->is_of_host;
}

/* Whether only its bindings tell which devices reach it. The one that it lies in need not. */
static inline bool allocation_has_own_reach(const struct allocation *allocation)
{
    return (allocation->kind == ALLOCATION_MAPPING || allocation->kind == ALLOCATION_IMPORTED) &&
           !allocation->is_of_host;
}

/* Whether cuMemFree and cuMemFreeAsync take the pointer. */
static inline bool allocation_is_freed_at(const struct allocation *allocation, uint64_t pointer)
{
    return allocation->address == pointer &&
           (allocation->kind == ALLOCATION_DEVICE || allocation->kind == ALLOCATION_POOL || allocation->pool ||
            (allocation->kind == ALLOCATION_MANAGED && allocation->release));
}
