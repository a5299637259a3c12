/* Bulk copies and reductions between global and shared memory. One is issued for the whole warp and is done at once. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/atomic.h"
#include "softgpu/sm/transaction.h"
#include "softgpu/sm/watcher.h"

enum { CHUNK_BYTES = 16 };

/* Whether the rest of a copy follows its first chunk in the host's memory. */
static bool lies_after(struct warp *warp, enum space space, uint64_t address, uint32_t bytes, bool is_write)
{
    return space == SPACE_GLOBAL ? find_range(warp->worker, &(struct sm_mapping){0}, address, bytes, is_write) != NULL
                                 : address % WINDOW_BYTES + bytes <= warp->shared.bytes;
}

static void copy_chunks(struct warp *warp, const struct step *step, unsigned lane, enum space to_space, uint64_t to,
                        enum space from_space, uint64_t from, uint32_t bytes)
{
    bool is_plain = !warp->watched && step->instruction->opcode == SASS_UBLKCP &&
                    (to_space == SPACE_GLOBAL || from_space == SPACE_GLOBAL);
    for (uint32_t offset = 0; offset < bytes; offset += CHUNK_BYTES) {
        const uint8_t *source = locate_one(warp, lane, from + offset, (struct access){from_space, CHUNK_BYTES, false});
        uint8_t *target = locate_one(warp, lane, to + offset, (struct access){to_space, CHUNK_BYTES, true});
        if (is_plain && !offset && lies_after(warp, to_space, to, bytes, true) &&
            lies_after(warp, from_space, from, bytes, false)) {
            memcpy(target, source, bytes);
            return;
        }
        WATCH_WARP(warp, copy, warp, lane, (struct watched_side){to_space, to + offset},
                   (struct watched_side){from_space, from + offset}, CHUNK_BYTES, CHUNK_BYTES);
        if (step->instruction->opcode == SASS_UBLKRED)
            atomic_apply_to_all(target, source, CHUNK_BYTES,
                                (struct atomic_operation){step->modifiers.submode, step->modifiers.type});
        else
            memmove(target, source, CHUNK_BYTES);
    }
}

/* A destination in shared memory is followed by its barrier's address. The size counts chunks, below the mask of
 * blocks. */
static void copy_bulk(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { TO, FROM, SIZE };
    const struct row *to = source_rows(warp, step, TO), *from = source_rows(warp, step, FROM);
    uint32_t size = uniform(warp, step, SIZE), bytes = (size & UINT16_MAX) * CHUNK_BYTES;
    unsigned lane = first_lane(lanes);
    if (step->modifiers.mode == SASS_BULK_GLOBAL_FROM_SHARED) {
        copy_chunks(warp, step, lane, SPACE_GLOBAL, pair_at(to, 0), SPACE_SHARED, from->lane[0], bytes);
        return;
    }
    bool from_global = step->modifiers.mode == SASS_BULK_SHARED_FROM_GLOBAL;
    uint32_t address = to[0].lane[0], barrier = to[1].lane[0];
    FOR_EACH_BIT (rank, transaction_ranks(step, address, size)) {
        copy_chunks(warp, step, lane, SPACE_CLUSTER, in_block(rank, address), from_global ? SPACE_GLOBAL : SPACE_SHARED,
                    from_global ? pair_at(from, 0) : from->lane[0], bytes);
        transaction_complete(warp, lane, in_block(rank, barrier), bytes);
    }
}

const struct behaviour bulk_behaviours[] = {
    {SASS_UBLKCP, copy_bulk, SASS_MULTICAST},
    {SASS_UBLKRED, copy_bulk},
    {0},
};
