#include "softgpu/sm/span.h"

void span_find_mapping(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint64_t first = wide_address_at(warp, step, first_lane(lanes));
    const struct sm_mapping *mapping = &warp->worker->tlb[step->memo.tlb_entry];
    if (first - mapping->address >= mapping->bytes && space_of(warp, first) == SPACE_GLOBAL &&
        (mapping = find_mapping(warp->worker, first)))
        ((struct step *)step)->memo.tlb_entry = mapping - warp->worker->tlb;
}

void locate_lanes(struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                  struct pointers *restrict pointers)
{
    struct span span;
    if (!lanes)
        return;
    if (!(lanes & (lanes - 1)) && !has_flag(step, SASS_E)) {
        unsigned lane = first_lane(lanes);
        pointers->lane[lane] = locate_one(warp, lane, short_address_at(warp, step, lane), access);
        return;
    }
    if (has_flag(step, SASS_E))
        span_find_mapping(warp, step, lanes);
    if ((has_flag(step, SASS_E) || access.space != SPACE_GLOBAL) && span_of(warp, step, lanes, access, &span)) {
        FOR_EACH_LANE (lane)
            pointers->lane[lane] = span.memory + span.offsets.lane[lane];
        return;
    }
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    FOR_EACH_BIT (lane, lanes)
        pointers->lane[lane] = locate_one(warp, lane, addresses.lane[lane], access);
}
