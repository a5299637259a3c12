/* Asynchronous copies and products. The SM does each at once, so here they stay in flight until the program waits. */
#include "softgpu/check/grid.h"

void flight_add(flight_list *flights, struct flight flight)
{
    struct flight *last = flights->count ? &flights->items[flights->count - 1] : NULL;
    if (last && last->touches + last->words * SHARED_TOUCHES == flight.touches && last->group == flight.group &&
        last->writes == flight.writes && last->warp == flight.warp)
        last->words += flight.words;
    else
        check_require_memory(ARRAY_PUSH(flights, flight));
}

/* The accesses count as made at `time`, or when they were issued if that is 0. Those of a product are forgotten,
 * since any warp of its group may be the one that tells others of its end. */
static void land(const struct watched_cluster *cluster, const struct flight *flight, uint32_t time, bool forgets)
{
    for (uint32_t word = 0; word < flight->words; word++) {
        touch *touches = &flight->touches[word * SHARED_TOUCHES];
        for (unsigned slot = flight->writes ? TOUCH_WRITE : TOUCH_READ;
             slot < (flight->writes ? TOUCH_READ : SHARED_TOUCHES); slot++) {
            touch *own = &touches[slot];
            if (!own->is_pending ||
                (own->block - cluster->first_block) * cluster->block_warps + own->warp != flight->warp)
                continue;
            own->is_pending = false;
            own->time = time ?: own->time;
            if (forgets)
                *own = (touch){0};
        }
    }
}

static void complete_groups(struct watched_warp *watch, struct flight_queue *queue, uint32_t count)
{
    flight_list *flights = &queue->flights;
    size_t landed = 0;
    queue->completed = MAX(queue->completed, count);
    for (; landed < flights->count && flights->items[landed].group < count; landed++)
        land(watch->cluster, &flights->items[landed], watch->time, queue == &watch->products);
    if (landed)
        memmove(flights->items, flights->items + landed, (flights->count -= landed) * sizeof *flights->items);
}

void flights_wait_for_copies(struct watched_warp *watch, unsigned most_pending)
{
    complete_groups(watch, &watch->copies, watch->copies.committed - MIN(most_pending, watch->copies.committed));
    if (!most_pending)
        watch->copy_scoreboards = 0;
}

/* ---- A warpgroup's products ---- */

/* The SM has made the warp wait until all four had issued these. */
void flights_wait_for_products(struct warp *warp)
{
    const struct watched_warp *watch = warp->watched;
    unsigned first = align_down(warp->index, GROUP_WARPS);
    for (unsigned index = first; index < MIN(first + GROUP_WARPS, watch->cluster->block_warps); index++) {
        struct watched_warp *member = warp->block->warps[index]->watched;
        complete_groups(member, &member->products, watch->awaited_products);
        member->owes_sums &= member->products.completed < member->last_sums_group;
    }
}

void flights_note_product(struct warp *warp, const struct step *step)
{
    struct watched_warp *watch = warp->watched;
    const struct sass_operand *sums = &step->instruction->destinations[0];
    for (unsigned i = 0; sums->index != SASS_ZERO_REGISTER && i < sums->count; i++)
        watch->sums_group[sums->index + i] = watch->products.committed + 1;
    watch->owes_sums = true;
    watch->last_sums_group = watch->products.committed + 1;
    watch->products.committed += has_flag(step, SASS_COMMIT);
}

void flights_check_sums(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct watched_warp *watch = warp->watched;
    const struct sass_instruction *instruction = step->instruction;
    if (sass_opcodes[instruction->opcode].pipe == SASS_PIPE_WARPGROUP)
        return;
    for (const struct sass_operand *source = instruction->sources; source < instruction->sources + SASS_MAX_SOURCES;
         source++) {
        struct report report;
        if (source->kind == SASS_REGISTER && source->index != SASS_ZERO_REGISTER &&
            watch->sums_group[source->index] > watch->products.completed &&
            report_in_thread(&report, warp, first_lane(lanes), FINDING_MISSING_WAIT, 0,
                             "the result of a wgmma is read before the wait for it"))
            report_end(&report);
    }
}

/* ---- Transaction barriers. A wait follows all that has signalled the barrier so far, in whichever phase. ---- */

static struct transaction_watch *transaction_at(struct watched_cluster *cluster, uint32_t address)
{
    ARRAY_FOR_EACH (transaction, &cluster->transactions)
        if (transaction->address == address)
            return transaction;
    struct transaction_watch made = {address, check_allocate(cluster->clock_words * sizeof *made.clock)};
    check_require_memory(ARRAY_PUSH(&cluster->transactions, made));
    return &cluster->transactions.items[cluster->transactions.count - 1];
}

static void hand_over(struct watched_warp *watch, const flight_list *flights, uint32_t address)
{
    struct transaction_watch *transaction = transaction_at(watch->cluster, address);
    ARRAY_FOR_EACH (flight, flights)
        flight_add(&transaction->flights, *flight);
    order_release(watch, transaction->clock);
}

void flights_signal(struct warp *warp, uint32_t address)
{
    hand_over(warp->watched, &warp->watched->issued, address);
    warp->watched->issued.count = 0;
}

static void finish_wait(struct watched_warp *watch, uint32_t address)
{
    struct transaction_watch *transaction = transaction_at(watch->cluster, address);
    ARRAY_FOR_EACH (flight, &transaction->flights)
        land(watch->cluster, flight, 0, false);
    transaction->flights.count = 0;
    order_acquire(watch, transaction->clock);
}

/* Before sm_90 a wait is a plain load, of a word that counts as a flag. */
void flights_see_flag(struct watched_warp *watch, uint32_t address)
{
    ARRAY_FOR_EACH (transaction, &watch->cluster->transactions)
        if (transaction->address == align_down(address, sizeof(uint64_t)))
            finish_wait(watch, transaction->address);
}

void flights_use_barrier(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct watched_warp *watch = warp->watched;
    bool follows_copies = step->instruction->opcode == SASS_ARRIVES;
    enum sass_syncs_mode mode = follows_copies ? SASS_SYNCS_ARRIVE : step->modifiers.mode;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    uint32_t distinct = 0;
    FOR_EACH_BIT (lane, mode < SASS_SYNCS_CCTL_IV ? lanes : 0) {
        if (mode != SASS_SYNCS_ARRIVE_RED)
            addresses.lane[lane] = warp->block->rank << WINDOW_BITS | addresses.lane[lane] % WINDOW_BYTES;
        if (distinct && addresses.lane[lane] == addresses.lane[first_lane(distinct)])
            continue;
        distinct |= 1U << lane;
        access_barrier(warp, lane, addresses.lane[lane]);
        if (mode == SASS_SYNCS_ARRIVE || mode == SASS_SYNCS_ARRIVE_RED)
            hand_over(watch, follows_copies ? &watch->copies.flights : &(flight_list){0}, addresses.lane[lane]);
    }
    if (follows_copies)
        watch->copies.flights.count *= watch->copies.committed != 0; /* else no wait of its own would ever land them */
    step->run(warp, step, lanes);
    if (mode == SASS_SYNCS_PHASECHK || mode == SASS_SYNCS_TRYWAIT)
        FOR_EACH_BIT (lane, distinct & warp->predicates[step->destinations[1].predicate])
            finish_wait(watch, addresses.lane[lane]);
}
