/* A wait for another channel's grid that stalls nothing. An acquire would take 6 us from that grid to the next.
 *
 * The two channels' chains meet at a junction, which is a gate that both count down:
 *
 *     signaller:  grid --> signal --> its next gate
 *                             |
 *                             v
 *     waiter:     grid --> junction --> exit, which writes the wait's fence and leads on
 *
 * Nothing orders the commands of two channels, so a junction must have its count before either uses it. It is loaded
 * once, when the channel is made, and loads itself again each time that it opens. */
#include "kmd-interface/junction.h"

#include "kmd-interface/qmd4/chain.h"

static struct junction *next_junction(const struct kmd_channel *channel)
{
    return &channel->memory->junctions[channel->next_junction];
}

void kmd_push_junctions(struct kmd_channel *channel, struct kmd_fence done)
{
    for (unsigned i = 0; i < RING_JUNCTIONS; i++) {
        struct junction *junction = &channel->memory->junctions[i];
        store_gate(&junction->gate, ring_address(channel, &junction->exit));
        push_scheduler_action(channel, ring_address(channel, &junction->gate), PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
        channel->junctions_free_at[i] = done;
    }
}

/* The submission after a wait still writes to its exit. That has happened once the next wait has ended. */
bool kmd_has_junction(const struct kmd_channel *channel)
{
    return kmd_fence_reached(channel->junctions_free_at[channel->next_junction]) &&
           kmd_fence_reached(channel->junctions_free_at[(channel->next_junction + 1) % RING_JUNCTIONS]);
}

void kmd_push_signal(struct kmd_channel *channel, struct kmd_channel *waiter, struct kmd_fence done)
{
    struct qmd signal = empty_grid();
    set_release(&signal, 0, done);
    lead_on(channel, &signal);
    set_dependent(&signal, DIRECTLY, DEPENDENT_DECREMENT_DEPENDENCE,
                  ring_address(waiter, &next_junction(waiter)->gate));
    enable_dependent(&signal, DIRECTLY, true);
    store_descriptor(channel, &signal);
    follow_last(channel, true);
    channel->bypass_word = channel->pre_exit_word = 0; /* both of its dependents are taken */
    waiter->signal_needs_flush = channel->release_flushes;
}

static void follow_with_arrival(struct kmd_channel *channel, uint64_t junction)
{
    struct qmd arrival = empty_grid();
    set_dependent(&arrival, 0, DEPENDENT_DECREMENT_DEPENDENCE, junction);
    enable_dependent(&arrival, 0, true);
    store_descriptor(channel, &arrival);
    redirect_bypass(channel, DEPENDENT_DECREMENT_DEPENDENCE, junction);
    follow_last(channel, true);
}

void kmd_push_junction(struct kmd_channel *channel, struct kmd_fence done, bool follows)
{
    struct junction *junction = next_junction(channel);
    struct qmd exit = empty_grid();
    set_release(&exit, 0, done);
    channel->release_flushes = (follows && channel->release_flushes) || channel->signal_needs_flush;
    if (channel->release_flushes)
        flush_before_release(&exit, 0);
    lead_on(channel, &exit);
    store_outside_slots(channel, &junction->exit, &exit, EMPTY_GRID_BYTES);
    if (follows)
        follow_with_arrival(channel, ring_address(channel, &junction->gate));
    else
        push_scheduler_action(channel, ring_address(channel, &junction->gate), PCAS_DECREMENT_DEPENDENCE);
    remember_last(channel, &exit, ring_address(channel, &junction->exit));
    channel->pre_exit_word = 0;
    channel->junctions_free_at[channel->next_junction] = done;
    channel->next_junction = (channel->next_junction + 1) % RING_JUNCTIONS;
}
