#include "softgpu/sm/address.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TLB_REGION_BITS = 16,
    LOCAL_PADDING = 64, /* keeps the lanes' stacks from sharing a set of the host's cache */
};

static const char *const space_names[] = {"global", "local", "shared", "shared", "generic"};

INLINE const struct sm_launch *launch_of(const struct warp *warp)
{
    return &warp->worker->grid->launch;
}

const struct sm_mapping *find_mapping(struct worker *worker, uint64_t address)
{
    /* Buffers often lie a power of two apart, so the index takes in the high bits too. */
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    struct sm_mapping *entry = &worker->tlb[((address >> TLB_REGION_BITS) * golden_ratio >> 32) % TLB_ENTRIES];
    if (LIKELY(address - entry->address < entry->bytes))
        return entry;
    const struct sm_space *space = worker->grid->launch.space;
    struct sm_mapping found;
    if (!space->translate(space->owner, address, &found))
        return NULL;
    *entry = found;
    return entry;
}

/* A lane's local memory has the high part first, so that both parts are one range that wraps around the window. */
INLINE uint32_t local_bytes(const struct sm_launch *launch)
{
    return launch->local_high_bytes + launch->local_low_bytes;
}

INLINE size_t local_stride(const struct sm_launch *launch)
{
    return align_up(local_bytes(launch), LOCAL_PADDING) + LOCAL_PADDING;
}

static uint8_t *local_memory(struct warp *warp)
{
    const struct sm_launch *launch = launch_of(warp);
    if (UNLIKELY(!warp->stacks.memory)) {
        uint8_t *memory = malloc(local_stride(launch) * WARP_LANES);
        if (!memory)
            fault(warp, 0, SM_FAULT_NO_MEMORY, "the host has no memory for the stacks of a warp");
        fill_with_junk(memory, local_stride(launch) * WARP_LANES);
        warp->stacks = (struct window){memory, WINDOW_BYTES - launch->local_high_bytes, launch->local_high_bytes};
        warp->stack_stride = local_stride(launch);
    }
    return warp->stacks.memory;
}

static uint8_t *locate_local(struct warp *warp, unsigned lane, uint32_t address, struct access access)
{
    const struct sm_launch *launch = launch_of(warp);
    uint32_t offset = (address + launch->local_high_bytes) % WINDOW_BYTES;
    if (offset + access.bytes > local_bytes(launch))
        fault_access(warp, lane, SM_FAULT_OUT_OF_RANGE, "local", address % WINDOW_BYTES, access.bytes, access.is_write);
    return local_memory(warp) + lane * local_stride(launch) + offset;
}

uint8_t *locate_shared(struct warp *warp, unsigned lane, unsigned rank, uint32_t offset, uint32_t bytes, bool is_write)
{
    const struct grid *grid = warp->worker->grid;
    if (rank >= grid->cluster_blocks || (uint64_t)offset + bytes > grid->launch.shared_bytes)
        fault_access(warp, lane, SM_FAULT_OUT_OF_RANGE, "shared", rank << WINDOW_BITS | offset, bytes, is_write);
    return warp->block->cluster->blocks[rank].shared + offset;
}

static uint8_t *locate_global(struct warp *warp, unsigned lane, uint64_t address, struct access access)
{
    const struct sm_mapping *mapping = find_mapping(warp->worker, address);
    if (!mapping || (access.is_write && mapping->read_only))
        fault_access(warp, lane, SM_FAULT_ILLEGAL_ADDRESS, mapping ? "read-only global" : "global", address,
                     access.bytes, access.is_write);
    return mapped_address(mapping, address);
}

uint8_t *locate_one(struct warp *warp, unsigned lane, uint64_t address, struct access access)
{
    enum space space = access.space == SPACE_GENERIC ? space_of(warp, address) : access.space;
    if (address & (access.bytes - 1))
        fault_access(warp, lane, SM_FAULT_MISALIGNED, space_names[space], address, access.bytes, access.is_write);
    if (space == SPACE_GLOBAL)
        return locate_global(warp, lane, address, access);
    if (space == SPACE_LOCAL)
        return locate_local(warp, lane,
                            access.space == SPACE_GENERIC ? address - launch_of(warp)->local_window : address, access);
    unsigned rank = (uint32_t)address >> WINDOW_BITS;
    if (space == SPACE_SHARED && rank < warp->worker->grid->cluster_blocks)
        rank = warp->block->rank;
    return locate_shared(warp, lane, rank, address % WINDOW_BYTES, access.bytes, access.is_write);
}

const uint8_t *locate_constant(struct warp *warp, unsigned lane, unsigned bank, uint32_t offset, unsigned bytes)
{
    const struct sm_launch *launch = launch_of(warp);
    bool misaligned = offset & (bytes - 1);
    if (UNLIKELY(misaligned || bank >= SM_CONSTANT_BANKS ||
                 (uint64_t)offset + bytes > launch->constant_banks[bank].bytes)) {
        char name[32];
        snprintf(name, sizeof name, "constant bank %u", bank);
        fault_access(warp, lane, misaligned ? SM_FAULT_MISALIGNED : SM_FAULT_OUT_OF_RANGE, name, offset, bytes, false);
    }
    struct window *known = &warp->worker->banks[bank];
    uint64_t start = launch->constant_banks[bank].address;
    const struct sm_mapping *mapping = known->bytes ? NULL : find_mapping(warp->worker, start);
    if (mapping)
        *known = (struct window){mapped_address(mapping, start), 0,
                                 MIN(launch->constant_banks[bank].bytes, mapping->address + mapping->bytes - start)};
    if (offset + bytes <= known->bytes)
        return known->memory + offset;
    return locate_global(warp, lane, start + offset, (struct access){.bytes = bytes});
}
