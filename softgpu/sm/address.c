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

/* ---- One lane ---- */

enum space space_of(const struct warp *warp, uint64_t address)
{
    const struct sm_launch *launch = launch_of(warp);
    if (launch->local_window && address - launch->local_window < WINDOW_BYTES)
        return SPACE_LOCAL;
    if (!launch->shared_window || address - launch->shared_window > UINT32_MAX)
        return SPACE_GLOBAL;
    return (uint32_t)address >> WINDOW_BITS == warp->block->rank ? SPACE_SHARED : SPACE_CLUSTER;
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
    if (UNLIKELY(!warp->local)) {
        size_t bytes = local_stride(launch_of(warp)) * WARP_LANES;
        warp->local = malloc(bytes);
        if (!warp->local)
            fault(warp, 0, SM_FAULT_NO_MEMORY, "the host has no memory for the stacks of a warp");
        fill_with_junk(warp->local, bytes);
    }
    return warp->local;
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
    return locate_global(warp, lane, launch->constant_banks[bank].address + offset, (struct access){.bytes = bytes});
}

/* ---- All lanes ---- */

INLINE uint32_t short_displacement(const struct warp *warp, const struct step *step)
{
    return uniform(warp, step, SASS_ADDRESS_UNIFORM) + immediate(step, SASS_ADDRESS_OFFSET);
}

void compute_addresses(const struct warp *warp, const struct step *step, struct addresses *restrict addresses)
{
    const struct row *base = source_rows(warp, step, SASS_ADDRESS_BASE);
    if (!has_flag(step, SASS_E)) {
        uint32_t displacement = short_displacement(warp, step);
        FOR_EACH_LANE (lane)
            addresses->lane[lane] = (base->lane[lane] << step->address_shift) + displacement;
        return;
    }
    uint64_t displacement =
        pair_at(source_rows(warp, step, SASS_ADDRESS_UNIFORM), 0) + (int32_t)immediate(step, SASS_ADDRESS_OFFSET);
    const struct row *high = has_flag(step, SASS_BASE32) ? &warp->rows[ROW_ZERO] : base + 1;
    FOR_EACH_LANE (lane)
        addresses->lane[lane] = ((uint64_t)high->lane[lane] << 32 | base->lane[lane]) + displacement;
}

/*
 * The quick ways check all lanes at once against one range of memory. They give false unless every lane is in it and
 * aligned, and then the slow way takes the lanes one by one.
 */
static bool locate_in_window(struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                             struct pointers *restrict pointers)
{
    const struct sm_launch *launch = launch_of(warp);
    const struct row *base = source_rows(warp, step, SASS_ADDRESS_BASE);
    bool is_local = access.space == SPACE_LOCAL;
    uint32_t start = is_local ? WINDOW_BYTES - launch->local_high_bytes : warp->block->rank << WINDOW_BITS;
    uint32_t size = is_local ? launch->local_high_bytes : launch->shared_bytes;
    if (size < access.bytes)
        return false;
    uint8_t *memory = is_local ? local_memory(warp) : warp->block->shared;
    uint32_t stride = is_local ? local_stride(launch) : 0, displacement = short_displacement(warp, step);
    uint32_t wrong = 0;
    FOR_EACH_LANE (lane) {
        uint32_t address = (base->lane[lane] << step->address_shift) + displacement, offset = address - start;
        wrong |= lane_if((offset > size - access.bytes) | ((address & (access.bytes - 1)) != 0), lane);
        pointers->lane[lane] = memory + (offset + lane * stride);
    }
    return !(wrong & lanes);
}

static bool locate_in_mapping(struct warp *warp, const struct addresses *addresses, uint32_t lanes,
                              struct access access, struct pointers *restrict pointers)
{
    uint64_t first = addresses->lane[first_lane(lanes)];
    if (access.space == SPACE_GENERIC && space_of(warp, first) != SPACE_GLOBAL)
        return false;
    const struct sm_mapping *found = find_mapping(warp->worker, first);
    if (!found || (access.is_write && found->read_only))
        return false;
    struct sm_mapping mapping = *found;
    uint64_t wrong = 0;
    for (uint64_t lane = 0; lane < WARP_LANES; lane++) {
        uint64_t offset = addresses->lane[lane] - mapping.address;
        wrong |= (uint64_t)((offset >= mapping.bytes) | ((offset & (access.bytes - 1)) != 0)) << lane;
        pointers->lane[lane] = (uint8_t *)((uintptr_t)mapping.host + offset); /* an idle lane's may wrap */
    }
    return !(wrong & lanes);
}

void locate_lanes(struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                  struct pointers *pointers)
{
    bool in_window = access.space == SPACE_SHARED || access.space == SPACE_LOCAL;
    if (!lanes || (in_window && locate_in_window(warp, step, lanes, access, pointers)))
        return;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    bool maybe_global = access.space == SPACE_GLOBAL || access.space == SPACE_GENERIC;
    if (maybe_global && locate_in_mapping(warp, &addresses, lanes, access, pointers))
        return;
    FOR_EACH_BIT (lane, lanes)
        pointers->lane[lane] = locate_one(warp, lane, addresses.lane[lane], access);
}
