/* Transaction barriers, and the stores to another block that signal one. ptxas builds and reads their bits itself. */
#include "softgpu/sm/transaction.h"

#include "softgpu/sm/atomic.h"
#include "softgpu/sm/paths.h"
#include "softgpu/sm/span.h"
#include "softgpu/sm/watcher.h"

/* Arrivals are held negated, and a phase ends when the pending ones and the bytes have both come up to zero. */
struct transaction_barrier {
    uint64_t : 1;
    uint64_t expected : 20;
    uint64_t bytes : 21;
    uint64_t : 1;
    uint64_t pending : 20;
    uint64_t phase : 1;
};

_Static_assert(sizeof(struct transaction_barrier) == sizeof(uint64_t), "an mbarrier is one 64-bit word");

static uint8_t *locate_barrier(struct warp *warp, unsigned lane, uint32_t address, enum space space)
{
    return locate_one(warp, lane, address, (struct access){space, sizeof(struct transaction_barrier), true});
}

static void update(uint8_t *memory, uint32_t arrivals, uint32_t more_bytes, bool drops_out)
{
    struct transaction_barrier barrier;
    memcpy(&barrier, memory, sizeof barrier);
    barrier.bytes -= more_bytes;
    barrier.pending += arrivals;
    if (drops_out)
        barrier.expected += arrivals;
    if (!barrier.pending && !barrier.bytes) {
        barrier.pending = barrier.expected;
        barrier.phase ^= 1;
    }
    memcpy(memory, &barrier, sizeof barrier);
}

void transaction_complete(struct warp *warp, unsigned lane, uint32_t address, uint32_t bytes)
{
    WATCH_WARP(warp, transaction, warp, address);
    update(locate_barrier(warp, lane, address, SPACE_CLUSTER), 0, -bytes, false);
}

static void arrive(const struct step *step, uint8_t *memory, uint32_t operand)
{
    enum sass_syncs_submode submode = step->modifiers.submode;
    uint32_t arrivals = submode == SASS_SYNCS_ART0 ? operand : submode == SASS_SYNCS_A1TR || submode == SASS_SYNCS_A1T0;
    uint32_t bytes = submode == SASS_SYNCS_A1TR || submode == SASS_SYNCS_A0TR ? operand
                     : submode == SASS_SYNCS_A0TX                             ? -operand
                                                                              : submode == SASS_SYNCS_A0T1;
    update(memory, arrivals, bytes, has_flag(step, SASS_DROP));
}

/* The operand's top bit names a phase, which is over once the barrier's differs. */
static void check_phase(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *base = source_rows(warp, step, SASS_ADDRESS_BASE);
    uint32_t over = 0, odd = lanes_with_sign(source_rows(warp, step, SASS_DATA));
    for (uint32_t left = lanes, same; left; left &= ~same) {
        uint32_t first = base->lane[first_lane(left)], address = first + short_displacement(warp, step);
        struct transaction_barrier barrier;
        memcpy(&barrier, locate_barrier(warp, first_lane(left), address, SPACE_SHARED), sizeof barrier);
        same = left & LANES_WHERE(lane, base->lane[lane] == first);
        over |= same & (barrier.phase ? ~odd : odd);
    }
    write_predicate(warp, step, 1, over, lanes);
    if (over != lanes)
        paths_pause(warp);
}

static uint32_t lanes_at(const struct pointers *pointers, uint32_t lanes, const uint8_t *memory)
{
    uint32_t same = 0;
    FOR_EACH_BIT (lane, lanes)
        same |= lane_if(pointers->lane[lane] == memory, lane);
    return same;
}

/* An arrival gives the high word from before the warp's arrivals. The low one is junk or, with .TMASK, the lanes of
 * that barrier.
 */
static void syncs(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_syncs_mode mode = step->modifiers.mode;
    if (mode >= SASS_SYNCS_CCTL_IV)
        return;
    if (step->destinations[0].always)
        lanes &= -lanes;
    if (mode == SASS_SYNCS_PHASECHK || mode == SASS_SYNCS_TRYWAIT) {
        check_phase(warp, step, lanes);
        return;
    }

    /* Only an arrival that wants no answer can reach another block. */
    enum space space = mode == SASS_SYNCS_ARRIVE_RED ? SPACE_CLUSTER : SPACE_SHARED;
    struct pointers pointers;
    locate_lanes(warp, step, lanes, (struct access){space, sizeof(uint64_t), true}, &pointers);
    if (mode == SASS_SYNCS_CAS)
        fault_unsupported(warp, "a compare-and-swap on a transaction barrier");
    const struct row *data = source_rows(warp, step, SASS_DATA);
    struct row old[2] = {0};
    FOR_EACH_BIT (lane, step->destinations[0].row == ROW_DISCARD ? 0 : lanes) {
        set_pair(old, lane, *(uint64_t *)pointers.lane[lane]);
        if (mode == SASS_SYNCS_ARRIVE)
            old->lane[lane] = has_flag(step, SASS_NO_COMPLETE) ? lanes_at(&pointers, lanes, pointers.lane[lane]) : JUNK;
    }
    FOR_EACH_BIT (lane, lanes) {
        if (mode == SASS_SYNCS_EXCH)
            *(uint64_t *)pointers.lane[lane] = pair_at(data, lane);
        else if (mode != SASS_SYNCS_LD)
            arrive(step, pointers.lane[lane], data->lane[lane]);
    }
    if (step->destinations[0].always)
        for (unsigned word = 0; word < 2; word++)
            broadcast(&old[word], old[word].lane[first_lane(lanes)]);
    write_results(warp, step, old, 2, lanes);
}

/* The copies that it waits for are already done. */
static void arrives(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct pointers pointers;
    locate_lanes(warp, step, lanes, (struct access){SPACE_SHARED, sizeof(uint64_t), true}, &pointers);
    bool counts_arrival = step->modifiers.mode == SASS_ARRIVES_ARVCNT;
    bool counts_bytes = sass_has(model_of(warp->worker->grid)->target, SASS_SYNCS);
    FOR_EACH_BIT (lane, lanes) {
        if (counts_bytes)
            update(pointers.lane[lane], counts_arrival, counts_arrival ? 0 : -1, false);
        else
            atomic_arrive(pointers.lane[lane]);
    }
}

/* STAS and REDAS. The base is a pair: the data's address, then the barrier's. */
static void store_and_signal(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *base = source_rows(warp, step, SASS_ADDRESS_BASE), *data = source_rows(warp, step, SASS_DATA);
    uint32_t displacement = uniform(warp, step, SASS_ADDRESS_UNIFORM) + immediate(step, SASS_ADDRESS_OFFSET);
    unsigned bytes = sass_type_bits(step->modifiers.type) / 8;
    FOR_EACH_BIT (lane, lanes) {
        uint32_t address = base[0].lane[lane] + displacement;
        uint8_t *memory = locate_one(warp, lane, address, (struct access){SPACE_CLUSTER, bytes, true});
        if (step->instruction->opcode == SASS_REDAS)
            atomic_apply(memory, operation_of(step), bytes == 8 ? pair_at(data, lane) : data->lane[lane]);
        else
            for (unsigned word = 0; word < bytes / 4; word++)
                memcpy(memory + 4 * word, &data[word].lane[lane], 4);
        transaction_complete(warp, lane, in_block(address >> WINDOW_BITS, base[1].lane[lane]), bytes);
    }
}

const struct behaviour transaction_behaviours[] = {
    {SASS_SYNCS, syncs, SASS_DROP | SASS_NO_COMPLETE, STEERS},
    {SASS_ARRIVES, arrives},
    {SASS_STAS, store_and_signal},
    {SASS_REDAS, store_and_signal},
    {0},
};
