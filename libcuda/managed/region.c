#include "libcuda/managed/region.h"

#include "libcuda/device/pinning.h"
#include "libcuda/managed/direct_io.h"
#include "libcuda/managed/ferry.h"
#include "libcuda/managed/traps.h"
#include "libcuda/managed/twin.h"
#include "libcuda/managed/windows.h"
#include "util/log.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    USUAL_CHUNKS = 128, /* each costs requests to move, and one that stays at home slows a pass by a fifth */
    MAPPING_TRIES = 3,
};

#define MAX_CHUNK_BYTES GIB /* one copy's length has 32 bits */

struct range_node *regions;
_Atomic size_t away_count, stranded_count;

/* ---- The lock ---- */

static struct lock lock = LOCK_OF(RANK_MOVES);
static sigset_t holders_signals;

static bool take_lock(bool waits)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (waits)
        lock_take(&lock);
    bool is_taken = waits || lock_try(&lock);
    if (is_taken)
        holders_signals = before;
    else
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_taken;
}

void moves_lock(void)
{
    take_lock(true);
}

bool moves_try_lock(void)
{
    return take_lock(false);
}

void moves_unlock(void)
{
    sigset_t before = holders_signals;
    lock_give(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* ---- Regions ---- */

struct chunk *chunk_at(uint64_t address)
{
    struct region *region = (struct region *)range_tree_at(regions, address);
    return region ? &region->chunks[(address - region->node.range.start) / region->chunk_bytes] : NULL;
}

struct region *region_create(struct device *device, struct range range)
{
    uint64_t chunk_bytes = MIN(align_up(range.bytes / USUAL_CHUNKS, BACKING_PAGE_BYTES), MAX_CHUNK_BYTES);
    size_t count = divide_up(range.bytes, chunk_bytes);
    struct region *region = calloc(1, sizeof *region + count * sizeof *region->chunks);
    if (!region)
        return NULL;
    *region = (struct region){{range}, device, .chunk_bytes = chunk_bytes, .chunk_count = count};
    for (uint64_t i = 0, offset = 0; i < count; i++, offset += chunk_bytes)
        region->chunks[i] = (struct chunk){region, {range.start + offset, MIN(chunk_bytes, range.bytes - offset)}};
    return region;
}

static void free_video(struct chunk *chunk)
{
    kmd_memory_free(&chunk->video);
    twin_drop(chunk);
    stranded_count -= chunk->is_stranded;
    away_count -= chunk->is_away;
    chunk->is_stranded = false;
    chunk->is_away = false;
}

static void drop_home(struct region *region)
{
    kmd_memory_free(&region->pages);
    kmd_address_release(region->home, region->node.range.bytes);
    region->home = 0;
}

void region_destroy(struct region *region)
{
    struct range range = region->node.range;
    if (region->is_split && kmd_address_alias(range.start, region->home, range.bytes) != KMD_OK) /* ends the traps */
        kmd_address_clear(range.start, range.bytes);
    windows_forget(region);
    FOR_EACH_CHUNK (chunk, region)
        free_video(chunk);
    drop_home(region);
    free(region);
}

static bool make_home(struct region *region)
{
    struct range range = region->node.range;
    if (region->home)
        return true;
    region->home = kmd_address_reserve(range.bytes, BACKING_PAGE_BYTES, 0, false);
    if (region->home && kmd_address_alias(region->home, range.start, range.bytes) == KMD_OK &&
        kmd_memory_pin(region->device->gpu, (void *)region->home, range.bytes, false, &region->pages) == KMD_OK &&
        kmd_memory_map(&region->device->space, &region->pages, 0, range.bytes, region->home, false) == KMD_OK)
        return true;
    drop_home(region);
    return false;
}

/* A mapping can only end whole. */
static bool split(struct region *region)
{
    if (region->is_split)
        return true;
    region->is_split = pinning_unmap(region->node.range.start, region->device);
    FOR_EACH_CHUNK (chunk, region)
        chunk->has_no_mapping = region->is_split;
    return region->is_split;
}

/* ---- The GPU's side of a chunk ---- */

static enum kmd_status map(struct chunk *chunk, const struct kmd_memory *memory, uint64_t offset)
{
    return kmd_memory_map(&chunk->region->device->space, memory, offset, chunk->range.bytes, chunk->range.start, false);
}

static bool unmap(struct chunk *chunk, const struct kmd_memory *memory)
{
    return kmd_memory_unmap(&chunk->region->device->space, memory, chunk->range.start);
}

static CUresult lose_context(struct context *context, UNUSED const void *data)
{
    atomic_compare_exchange_strong(&context->status, &(CUresult){CUDA_SUCCESS}, CUDA_ERROR_OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

/* If this fails, the bytes are safe on the host, but any kernel could fault. */
static void map_host_pages(struct chunk *chunk)
{
    struct region *region = chunk->region;
    chunk->has_no_mapping = false;
    for (unsigned tries = 0; tries < MAPPING_TRIES; tries++)
        if (map(chunk, &region->pages, chunk->range.start - region->node.range.start) == KMD_OK)
            return;
    log_error("the managed memory at %#lx cannot be mapped for the GPU again, so the contexts are lost",
              chunk->range.start);
    region->stays_for_good = true;
    UNUSED CUresult never_fails = contexts_visit(lose_context, NULL);
}

/* ---- Moves ---- */

/* It has video memory, and is trapped. */
static bool send_chunk(struct chunk *chunk)
{
    struct region *region = chunk->region;
    chunk->has_no_mapping = chunk->has_no_mapping || unmap(chunk, &region->pages);
    if (!chunk->has_no_mapping || map(chunk, &chunk->video, 0) != KMD_OK ||
        !ferry_copy(region->device, chunk->range.start, home_of(region, chunk->range.start), chunk->range.bytes))
        return false;
    chunk->has_no_mapping = false;
    chunk->is_away = true;
    away_count++;
    return true;
}

static uint64_t room_in(const struct device *device)
{
    uint64_t free_bytes;
    return kmd_gpu_free_bytes(device->gpu, &free_bytes) == KMD_OK ? kmd_gpu_spare_bytes(device->gpu, free_bytes) : 0;
}

/* Gives the wanted chunks video memory and a trap, until one fails. Says whether any has them. */
static bool prepare_chunks(struct region *region, bool (*wanted)(const struct chunk *chunk))
{
    uint64_t room = room_in(region->device), taken = 0;
    FOR_EACH_CHUNK (chunk, region) {
        if (chunk->is_away || !wanted(chunk))
            continue;
        if (taken + chunk->range.bytes > room ||
            kmd_memory_allocate(region->device->gpu, chunk->range.bytes, &chunk->video) != KMD_OK) {
            log_note("the managed memory from %#lx on stays on the host, since video memory is short",
                     chunk->range.start);
            break;
        }
        if (!make_home(region) || !trap_set(chunk->range)) {
            free_video(chunk);
            break;
        }
        taken += chunk->range.bytes;
    }
    return taken;
}

/* Direct transfers are looked for once the traps are set, since any later one is stopped by them. */
void region_send(struct region *region, bool (*wanted)(const struct chunk *chunk))
{
    if (!ferry_open(region->device) || !prepare_chunks(region, wanted))
        return;
    bool may_be_written = direct_io_is_possible();
    if (may_be_written)
        log_note("managed memory stays on the host while the process has a file open with O_DIRECT, has buffers "
                 "registered for RDMA or io_uring, or cannot read /proc/self");
    bool goes_well = !may_be_written && split(region);
    FOR_EACH_CHUNK (chunk, region) {
        if (chunk->video.handle && !chunk->is_away && !(goes_well = goes_well && send_chunk(chunk))) {
            free_video(chunk);
            trap_lift(chunk->range);
        }
        if (chunk->has_no_mapping)
            map_host_pages(chunk);
    }
}

void chunk_strand(struct chunk *chunk)
{
    if (chunk->is_stranded)
        return;
    chunk->is_stranded = true;
    stranded_count++;
    traps_interrupt();
}

static bool fetch(struct chunk *chunk)
{
    const struct region *region = chunk->region;
    return chunk->twin ? twin_fetch(chunk)
                       : ferry_copy(region->device, home_of(region, chunk->range.start), chunk->range.start,
                                    chunk->range.bytes);
}

bool chunk_bring_home(struct chunk *chunk)
{
    if (!windows_close(chunk) || !fetch(chunk) || !unmap(chunk, &chunk->video)) {
        chunk_strand(chunk);
        return false;
    }
    trap_lift(chunk->range);
    free_video(chunk);
    map_host_pages(chunk);
    return true;
}
