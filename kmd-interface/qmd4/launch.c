/* A launch, as one link of the chain that chain.h explains.
 *
 * Programmatic dependent launch changes a word of the grid before, N, so that it acts on its dependent as soon as all
 * its blocks have let it. N+1 then waits at N's latch. If the scheduler has read N already, N+1 simply starts after it.
 * The gate stays in use here, because an H200 started nothing early through the second dependent.
 *
 * A network takes a grid's place between two empty QMDs. The entry lies where the grid would, and starts the first
 * nodes. The last node is made to start the exit, which writes the fence and leads on as a grid does. */
#include "kmd-interface/network.h"
#include "kmd-interface/qmd4/chain.h"
#include "kmd-interface/qmd_parts.h"

enum { PRE_EXIT_WORD = QMD_WORD_OF(QMD_ENABLE_PROGRAM_PRE_EXIT) };
enum { LINKS_PER_TICKET = 16 };

static void push_descriptor(struct kmd_channel *channel, struct qmd *qmd, bool follows)
{
    uint64_t address = ring_address(channel, &own_slot(channel)->contents.grid);
    lead_on(channel, qmd);
    store_descriptor(channel, qmd);
    if (follows)
        follow_last(channel, !qmd_get(qmd, QMD_WAIT_ON_LATCH_VALID));
    else
        push_scheduler_action(channel, address, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
    remember_last(channel, qmd, address);
}

static void store_bank(struct kmd_channel *channel, const struct kmd_grid *grid, uint8_t *to,
                       uint8_t staged[SLOT_BANK_BYTES])
{
    const struct kmd_kernel *kernel = grid->kernel;
    size_t bytes = bank_bytes(kernel), end = kernel->parameter_base + kernel->parameter_bytes;
    if (bytes <= SLOT_BANK_BYTES) {
        memset(staged + end, 0, LINE_BYTES);
        memcpy(staged + kernel->parameter_base, grid->parameters, kernel->parameter_bytes);
        store_changed_lines(to, channel->remembered[channel->slot].bank, staged, bytes);
    } else {
        memcpy(to, staged, QMD4_BANK.parameters);
        memcpy(to + kernel->parameter_base, grid->parameters, kernel->parameter_bytes);
    }
}

/* The GPU does one release's flush at a time, so that way suits only a lone busy channel. Each draws a ticket now and
 * then, and is alone if nobody drew in between. */
static bool links_alone(struct kmd_channel *channel)
{
    if (UNLIKELY(channel->links++ % LINKS_PER_TICKET == 0)) {
        uint32_t ticket = ++channel->group->tickets;
        channel->alone = ticket == channel->ticket + 1;
        channel->ticket = ticket;
    }
    return channel->alone;
}

static void start_early(struct kmd_channel *channel, struct qmd *qmd)
{
    wait_on_latch(qmd, channel->last_grid);
    push_word(channel, channel->last_grid, PRE_EXIT_WORD, channel->pre_exit_word);
}

static void allow_early_start(struct kmd_channel *channel, struct qmd *qmd, uint64_t address)
{
    arrive_at_latch(qmd, address);
    channel->pre_exit_word = qmd->words[PRE_EXIT_WORD] | qmd_field_mask(QMD_ENABLE_PROGRAM_PRE_EXIT);
}

static void put_time_before_fence(const struct kmd_channel *channel, struct qmd *qmd, struct kmd_time_request time,
                                  struct kmd_fence done)
{
    release_time(qmd, time);
    qmd_set(qmd, QMD_RELEASE_MEMBAR_TYPE, QMD_RELEASE_AT_ONCE);
    set_release(qmd, 1, done);
    if (channel->release_flushes)
        flush_before_release(qmd, 1);
}

void qmd4_push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows)
{
    struct slot *slot = own_slot(channel);
    size_t bytes = bank_bytes(grid->kernel);
    uint8_t *bank = bytes <= SLOT_BANK_BYTES ? slot->contents.bank : ring_take_overflow(channel, bytes);
    struct grid_place place = {ring_address(channel, &slot->contents.grid), ring_address(channel, bank),
                               ring_address(channel, &slot->workspace), channel->first_grid_id + channel->submitted};
    struct qmd qmd;
    _Alignas(__m128i) uint8_t staged[SLOT_BANK_BYTES + LINE_BYTES];
    qmd4_describe_grid(&channel->group->space->gpu->target->limits, grid, &place, &qmd, staged);
    set_release(&qmd, 0, done);
    channel->release_flushes = follows && links_alone(channel);
    if (channel->release_flushes) { /* the next grid starts sooner, but the host hears later */
        end_with_gpu_membar(&qmd);
        flush_before_release(&qmd, 0);
    }
    if (UNLIKELY(grid->end_time.address))
        put_time_before_fence(channel, &qmd, grid->end_time, done);
    if (UNLIKELY(grid->starts_early) && follows && channel->pre_exit_word)
        start_early(channel, &qmd);
    channel->pre_exit_word = 0;
    if (grid->lets_start_early)
        allow_early_start(channel, &qmd, place.descriptor);
    store_bank(channel, grid, bank, staged);
    channel->pushed_code = grid->kernel->code_address;
    if (grid->cooperative)
        slot->workspace = fresh_workspace;
    push_descriptor(channel, &qmd, follows);
}

void qmd4_push_timed_grid(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    struct qmd qmd = empty_grid();
    put_time_before_fence(channel, &qmd, time, done);
    channel->pre_exit_word = 0;
    push_descriptor(channel, &qmd, true);
}

static void follow_with_network(struct kmd_channel *channel, const struct kmd_network *network)
{
    struct qmd entry = empty_grid();
    for (unsigned i = 0; i < network->first_count; i++) {
        set_dependent(&entry, i, DEPENDENT_INVALIDATE_COPY_SCHEDULE, network->first[i]);
        enable_dependent(&entry, i, true);
    }
    store_descriptor(channel, &entry);
    if (network->first_count == 1 && network->first[0] != network->last) /* the bypass can leave the entry out too */
        redirect_bypass(channel, DEPENDENT_INVALIDATE_COPY_SCHEDULE, network->first[0]);
    follow_last(channel, true);
}

void qmd4_push_network(struct kmd_channel *channel, const struct kmd_network *network, struct kmd_fence done,
                       bool follows)
{
    struct qmd exit = empty_grid(), *stored_exit = ring_take_overflow(channel, sizeof exit);
    uint64_t address = ring_address(channel, stored_exit);
    PUSH_SMALL(channel, COMPUTE, INVALIDATE_SHADER_CACHES_NO_WFI,
               BITS_PUT(COMPUTE_INVALIDATE_SHADER_CACHES_NO_WFI_CONSTANT, true));
    push_dependent(channel, network->last, 0, address);
    if (network->last_joins)
        push_scheduler_action(channel, network->last, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
    set_release(&exit, 0, done);
    flush_before_release(&exit, 0);
    lead_on(channel, &exit);
    store_outside_slots(channel, stored_exit, &exit, sizeof exit);

    if (follows)
        follow_with_network(channel, network);
    for (unsigned i = 0; !follows && i < network->first_count; i++)
        push_scheduler_action(channel, network->first[i], PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
    remember_last(channel, &exit, address);
    channel->release_flushes = true;
    channel->pre_exit_word = 0;
}
