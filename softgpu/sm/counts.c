/* What a profiler would count, worked out before each step from its operands. Only a grid that asks pays for it. */
#include "softgpu/sm/address.h"

enum { SECTOR_BYTES = 32, BANKS = 32, WORD_BYTES = 4, PASS_BYTES = BANKS * WORD_BYTES };

/* Of the lanes whose addresses lie in the same unit, only the first stays. */
static uint32_t distinct_lanes(const struct addresses *addresses, uint32_t lanes, unsigned unit_bytes)
{
    uint32_t distinct = 0;
    while (lanes) {
        uint64_t unit = addresses->lane[first_lane(lanes)] / unit_bytes;
        distinct |= lanes & -lanes;
        FOR_EACH_BIT (lane, lanes)
            lanes &= ~lane_if(addresses->lane[lane] / unit_bytes == unit, lane);
    }
    return distinct;
}

static void count_global(struct sm_counts *counts, const struct addresses *addresses, uint32_t lanes)
{
    counts->global_requests += lanes != 0;
    counts->global_sectors += __builtin_popcount(distinct_lanes(addresses, lanes, SECTOR_BYTES));
}

/* A pass serves a word of each bank, so a wide access goes half a warp or a quarter at a time. */
static void count_shared(struct sm_counts *counts, const struct addresses *addresses, uint32_t lanes, unsigned bytes)
{
    unsigned unit_bytes = MAX(bytes, WORD_BYTES), group = PASS_BYTES / unit_bytes;
    counts->shared_requests += lanes != 0;
    for (unsigned first = 0; first < WARP_LANES; first += group) {
        unsigned wanted[BANKS] = {0}, passes = 1;
        FOR_EACH_BIT (lane, distinct_lanes(addresses, lanes & ALL_LANES >> (WARP_LANES - group) << first, unit_bytes)) {
            unsigned earlier = wanted[addresses->lane[lane] % PASS_BYTES / unit_bytes]++;
            passes = MAX(passes, earlier + 1);
        }
        counts->bank_conflicts += passes - 1;
    }
}

static void count_access(struct sm_counts *counts, const struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned bytes = sass_type_bits(step->modifiers.type) / UINT8_WIDTH;
    uint32_t global = 0, shared = 0;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    switch (step->instruction->opcode) {
    case SASS_LDG:
    case SASS_LDG_256: global = lanes & condition(warp, step, SASS_DATA); break;
    case SASS_STG:
    case SASS_STG_256:
    case SASS_ATOMG:
    case SASS_REDG: global = lanes; break;
    case SASS_LDS:
    case SASS_STS:
    case SASS_ATOMS: shared = lanes; break;
    case SASS_LDSM:
    case SASS_STSM:
        shared = tile_lanes(step);
        bytes = TILE_ROW_BYTES;
        break;
    case SASS_LDGSTS:
        count_global(counts, &addresses, lanes & condition(warp, step, COPY_READS));
        FOR_EACH_LANE (lane)
            addresses.lane[lane] = source_rows(warp, step, COPY_BASE)->lane[lane] + copy_displacement(warp, step);
        shared = lanes;
        break;
    case SASS_LD:
    case SASS_ST:
    case SASS_ATOM:
        FOR_EACH_BIT (lane, lanes) {
            enum space space = space_of(warp, addresses.lane[lane]);
            global |= lane_if(space == SPACE_GLOBAL, lane);
            shared |= lane_if(space == SPACE_SHARED, lane);
        }
        break;
    default: return;
    }
    count_global(counts, &addresses, global);
    if (shared)
        count_shared(counts, &addresses, shared, bytes);
}

void counts_note_step(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct sm_counts *counts = &warp->worker->counts;
    enum sass_opcode opcode = step->instruction->opcode;
    counts->warp_instructions++;
    counts->thread_instructions += __builtin_popcount(warp->active);
    counts->branches += opcode == SASS_BRA || opcode == SASS_BRX || opcode == SASS_BRXU || opcode == SASS_JMP ||
                        opcode == SASS_JMX || opcode == SASS_CALL || opcode == SASS_RET;
    if (lanes && sass_opcodes[opcode].pipe == SASS_PIPE_MEMORY &&
        sass_opcodes[opcode].properties & (SASS_LOADS | SASS_STORES))
        count_access(counts, warp, step, lanes);
}

void counts_add(struct sm_counts *total, const struct sm_counts *part)
{
    total->warp_instructions += part->warp_instructions;
    total->thread_instructions += part->thread_instructions;
    total->branches += part->branches;
    total->divergent_branches += part->divergent_branches;
    total->global_requests += part->global_requests;
    total->global_sectors += part->global_sectors;
    total->shared_requests += part->shared_requests;
    total->bank_conflicts += part->bank_conflicts;
}
