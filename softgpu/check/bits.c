/* Uninitialised bits in registers. They may be copied and computed with, but nothing that a kernel does may depend on
 * them. A warp that has none, which is usual, pays nothing here. */
#include "softgpu/check/grid.h"

#include <stdlib.h>

struct bits *bits_of(struct watched_warp *watch)
{
    if (!watch->bits) {
        watch->bits = aligned_alloc(_Alignof(struct bits), sizeof *watch->bits);
        check_require_memory(watch->bits);
        memset(watch->bits, 0, sizeof *watch->bits);
    }
    return watch->bits;
}

static void note_whether_any(struct watched_warp *watch)
{
    uint32_t any = watch->bits->row_count;
    for (unsigned predicate = 0; !any && predicate < PREDICATE_DISCARD; predicate++)
        any = watch->bits->shadow.predicates[predicate];
    watch->has_undefined = any;
}

static void set_lanes(struct bits *bits, unsigned row, uint32_t lanes)
{
    bits->row_count += (lanes != 0) - (bits->lanes[row] != 0);
    bits->lanes[row] = lanes;
}

void bits_write_row(struct watched_warp *watch, unsigned row, const struct row *undefined, uint32_t lanes,
                    const struct origin *origin)
{
    struct bits *bits = bits_of(watch);
    uint32_t spoilt = 0;
    FOR_EACH_LANE (lane)
        spoilt |= lane_if(undefined->lane[lane], lane);
    spoilt &= lanes;
    if (row < ROW_UNIFORM || !(spoilt | (bits->lanes[row] & lanes)))
        return;
    write_row(&bits->shadow.rows[row], undefined, lanes);
    set_lanes(bits, row, (bits->lanes[row] & ~lanes) | spoilt);
    if (spoilt) {
        bits->rows[row] = *origin;
        watch->has_undefined = true;
    }
}

void bits_report(struct warp *warp, unsigned lane, const struct origin *origin, const char *use)
{
    static const struct {
        enum finding_kind kind;
        const char *what, *whence;
    } words[] = {
        [ORIGIN_GLOBAL] = {FINDING_UNINITIALISED, "uninitialised global memory", "it was read at"},
        [ORIGIN_SHARED] = {FINDING_UNINITIALISED, "uninitialised shared memory", "it was read at"},
        [ORIGIN_STACK] = {FINDING_UNINITIALISED, "uninitialised data", "it was last read from the stack at"},
        [ORIGIN_SHUFFLE] = {FINDING_WARP_MASK, "a value from a lane that takes no part in a shuffle",
                            "the shuffle is at"},
        [ORIGIN_ARRAY] = {FINDING_OUT_OF_BOUNDS, "a value from outside a local array", "the array is indexed at"},
    };
    struct report report;
    if (!report_in_thread(&report, warp, lane, words[origin->kind].kind, 0, "%s %s", words[origin->kind].what, use))
        return;
    if (origin->instruction != warp->worker->step->address) {
        fprintf(report.text, "  %s\n", words[origin->kind].whence);
        report_add_code(&report, origin->instruction);
    }
    if (origin->kind == ORIGIN_GLOBAL)
        region_print(report.text, origin->address);
    else if (origin->kind == ORIGIN_SHARED)
        fprintf(report.text, "  from offset %lu of the block's shared memory\n", origin->address);
    report_end(&report);
}

/* ---- One step ---- */

/* The lanes in which a source has such bits. `*origin` is set if any of `lanes` is among them. */
static uint32_t inspect(const struct bits *bits, const struct step *step, unsigned index, uint32_t lanes,
                        const struct origin **origin)
{
    const struct source *source = &step->sources[index];
    uint32_t undefined = bits->shadow.predicates[source->predicate];
    if (undefined & lanes)
        *origin = &bits->predicates[source->predicate];
    for (unsigned i = 0; source->row >= ROW_UNIFORM && i < MAX(step->instruction->sources[index].count, 1); i++) {
        undefined |= bits->lanes[source->row + i];
        if (bits->lanes[source->row + i] & lanes)
            *origin = &bits->rows[source->row + i];
    }
    return undefined & lanes;
}

static void check_sources(struct warp *warp, const struct step *step, unsigned first, unsigned end, uint32_t lanes,
                          const char *use)
{
    for (unsigned index = first; index < end; index++) {
        const struct origin *origin = NULL;
        uint32_t undefined = inspect(warp->watched->bits, step, index, lanes, &origin);
        if (undefined && origin)
            bits_report(warp, first_lane(undefined), origin, use);
    }
}

static void check_uses(struct warp *warp, const struct step *step, uint32_t lanes, uint32_t doubtful)
{
    unsigned properties = sass_opcodes[step->instruction->opcode].properties;
    enum role role = step_role(step);
    if (doubtful && properties & (SASS_JUMPS | SASS_STORES))
        bits_report(warp, first_lane(doubtful), &warp->watched->bits->predicates[step->guard],
                    properties & SASS_JUMPS ? "decides a branch" : "decides whether a store happens");
    lanes &= ~doubtful;
    if (properties & SASS_JUMPS)
        check_sources(warp, step, 0, SASS_MAX_SOURCES, lanes, "decides a branch");
    if (role == ROLE_LOAD)
        lanes &= condition(warp, step, SASS_DATA);
    if (role == ROLE_LOAD || role == ROLE_STORE || role == ROLE_ATOMIC)
        check_sources(warp, step, SASS_ADDRESS_BASE, SASS_ADDRESS_OFFSET, lanes, "is used in an address");
    if (role == ROLE_ASYNC_COPY) {
        enum { READS = SASS_DATA + 2 };
        check_sources(warp, step, SASS_ADDRESS_BASE, SASS_ADDRESS_OFFSET, lanes & condition(warp, step, READS),
                      "is used in an address");
    }
    /* What a swap writes back is often the unknown neighbour of a half. */
    if (role == ROLE_ATOMIC && step->modifiers.mode < SASS_ATOMIC_EXCH)
        check_sources(warp, step, SASS_DATA, SASS_DATA + 1, lanes, "changes an atomic");
}

static void write_predicate_bits(struct bits *bits, unsigned predicate, uint32_t undefined, uint32_t lanes,
                                 const struct origin *origin)
{
    if (predicate == PREDICATE_DISCARD || predicate == PREDICATE_TRUE)
        return;
    bits->shadow.predicates[predicate] = (bits->shadow.predicates[predicate] & ~lanes) | (undefined & lanes);
    if (undefined & lanes)
        bits->predicates[predicate] = *origin;
}

/* P2R and R2P name their predicates by a mask, so their handlers move the bits. */
static void follow_predicate_move(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct bits *bits = warp->watched->bits;
    struct origin origin = bits->rows[step->sources[0].row];
    struct row result;
    propagate_by_handler(warp, step, lanes, 1U << 1, NULL, &result);
    for (unsigned predicate = 0; predicate < PREDICATE_DISCARD; predicate++) {
        if (plain_opcode(step) == SASS_P2R && bits->shadow.predicates[predicate])
            origin = bits->predicates[predicate];
        else if (plain_opcode(step) == SASS_R2P && bits->lanes[step->sources[0].row])
            bits->predicates[predicate] = origin;
    }
    bits_write_row(warp->watched, step->destinations[0].row, &result, lanes | step->destinations[0].always, &origin);
}

/* The sums of a product keep their own bits. Its factors are often padded with whatever was there. */
static void follow_product(struct watched_warp *watch, const struct step *step, uint32_t lanes)
{
    enum { SUMS = 2 };
    unsigned from = step->sources[SUMS].row, to = step->destinations[0].row;
    bool keeps = from != ROW_ZERO && sass_opcodes[step->instruction->opcode].pipe != SASS_PIPE_WARPGROUP;
    for (unsigned i = 0; to != ROW_DISCARD && i < step->instruction->destinations[0].count; i++) {
        struct row row = watch->bits->shadow.rows[keeps ? from + i : ROW_ZERO];
        bits_write_row(watch, to + i, &row, lanes, &watch->bits->rows[keeps ? from + i : ROW_ZERO]);
    }
}

static void write_outcome(struct watched_warp *watch, const struct step *step, uint32_t lanes, uint32_t doubtful,
                          const struct outcome *outcome, const struct origin *origin)
{
    struct bits *bits = watch->bits;
    for (unsigned index = 0; index < SASS_MAX_DESTINATIONS; index++) {
        const struct destination *to = &step->destinations[index];
        uint32_t written = lanes | doubtful ? lanes | doubtful | to->always : 0;
        write_predicate_bits(bits, to->predicate, (outcome ? outcome->predicates[index] : 0) | doubtful, written,
                             origin);
        for (unsigned i = 0; to->row >= ROW_UNIFORM && i < MAX(step->instruction->destinations[index].count, 1); i++) {
            if (!outcome && !doubtful && !(bits->lanes[to->row + i] & written))
                continue;
            struct row row;
            uint32_t whole = doubtful | (outcome ? outcome->lanes : 0);
            FOR_EACH_LANE (lane)
                row.lane[lane] =
                    -(uint32_t)has_lane(whole, lane) | (outcome && !index && !i ? outcome->row.lane[lane] : 0);
            bits_write_row(watch, to->row + i, &row, written, origin);
        }
    }
}

void bits_follow(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    const struct bits *bits = watch->bits;
    enum sass_opcode opcode = step->instruction->opcode;
    enum sass_pipe pipe = sass_opcodes[opcode].pipe;
    uint32_t doubtful = bits->shadow.predicates[step->guard] & warp->active, sources[SASS_MAX_SOURCES], any = 0;
    const struct origin *found = &bits->predicates[step->guard];
    for (unsigned index = 0; index < SASS_MAX_SOURCES; index++)
        any |= sources[index] = inspect(bits, step, index, lanes, &found);
    if (any | doubtful)
        check_uses(warp, step, lanes, doubtful);

    struct origin origin = *found;
    if (lanes && (opcode == SASS_P2R || opcode == SASS_R2P || opcode == SASS_UP2UR || opcode == SASS_UR2UP)) {
        follow_predicate_move(warp, step, lanes);
    } else if (pipe == SASS_PIPE_TENSOR || pipe == SASS_PIPE_WARPGROUP || opcode == SASS_DMMA) {
        follow_product(watch, step, lanes);
    } else if (any && (step_role(step) < ROLE_LOAD || step_role(step) > ROLE_ASYNC_COPY)) {
        struct outcome outcome = {0};
        propagate(warp, step, lanes, sources, &outcome);
        write_outcome(watch, step, lanes, doubtful, &outcome, &origin);
    } else {
        write_outcome(watch, step, lanes, doubtful, NULL, &origin);
    }
    note_whether_any(watch);
}

/* ---- Values that are undefined from the start ---- */

void bits_spoil(struct warp *warp, unsigned row, uint32_t lanes, enum origin_kind kind)
{
    struct row all;
    broadcast(&all, UINT32_MAX);
    bits_write_row(warp->watched, row, &all, lanes, &(struct origin){warp->worker->step->address, 0, kind});
}
