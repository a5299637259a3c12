/* Releases on the plain path. The engines and QMDs of Turing and the A100 write only 32 bits, and the host, which can
 * write 64, would pass their work.
 *
 * A timeline goes up by one, so nearly always its low half is all that has to be written. Any other 64 bits take a
 * relay: the engine counts up a word of the channel's, and the host waits for that and then writes the value. */
#include "kmd-interface/plain/plain.h"

static void push_report(struct kmd_channel *channel, struct plain_signal signal, bool with_time)
{
    PUSH(channel, COMPUTE, SEMAPHORE_HIGH, HIGH_LOW(signal.address), signal.value,
         BITS_PUT(COMPUTE_SEMAPHORE_EXECUTE_OPERATION, COMPUTE_RELEASE) |
             BITS_PUT(COMPUTE_SEMAPHORE_EXECUTE_ONE_WORD, !with_time));
}

/* Both engines flush first. */
static void push_signal(struct kmd_channel *channel, struct plain_signal signal)
{
    if (channel->group->engine == KMD_COMPUTE) {
        push_report(channel, signal, false);
        return;
    }
    PUSH(channel, COPY, SEMAPHORE_HIGH, HIGH_LOW(signal.address), signal.value);
    PUSH(channel, COPY, LAUNCH_DMA,
         BITS_PUT(COPY_LAUNCH_DMA_FLUSH, true) | BITS_PUT(COPY_LAUNCH_DMA_SEMAPHORE, COPY_RELEASE));
}

static struct plain_signal signal_at(struct kmd_channel *channel, uint64_t address, uint32_t value)
{
    return (struct plain_signal){alias_of(channel->group->space, address), value};
}

static struct plain_signal begin_relay(struct plain_channel *plain)
{
    return (struct plain_signal){HEAD_ADDRESS(plain, relay), ++plain->relays};
}

static void finish_relay(struct kmd_channel *channel, uint64_t address, uint64_t value)
{
    kmd_push_acquire(channel, HEAD_ADDRESS(channel->plain, relay), channel->plain->relays, sizeof(uint32_t), KMD_EQUAL);
    uint64_t low_address = alias_of(channel->group->space, address);
    PUSH(channel, HOST, SEM_ADDRESS_LOW, LOW_HIGH(low_address), LOW_HIGH(value),
         BITS_PUT(HOST_SEM_EXECUTE_OPERATION, SEM_RELEASE) | BITS_PUT(HOST_SEM_EXECUTE_PAYLOAD_64, true));
}

void plain_push_release(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes)
{
    if (bytes == sizeof(uint32_t)) {
        push_signal(channel, signal_at(channel, address, value));
        return;
    }
    push_signal(channel, begin_relay(channel->plain));
    finish_relay(channel, address, value);
}

static bool changes_high_half(struct kmd_fence done)
{
    return !(uint32_t)done.value;
}

struct plain_signal plain_signal_for(struct kmd_channel *channel, struct kmd_fence done)
{
    return changes_high_half(done) ? begin_relay(channel->plain)
                                   : signal_at(channel, (uint64_t)done.timeline, done.value);
}

void plain_finish_signal(struct kmd_channel *channel, struct kmd_fence done)
{
    if (changes_high_half(done))
        finish_relay(channel, (uint64_t)done.timeline, done.value);
}

void plain_await_turn(struct kmd_channel *channel, struct kmd_fence done)
{
    struct kmd_fence turn = {done.timeline, done.value - 1};
    if (!kmd_fence_reached(turn))
        kmd_push_acquire(channel, (uint64_t)turn.timeline, turn.value, sizeof turn.value, KMD_AT_LEAST_CIRCULAR);
}

void plain_push_done(struct kmd_channel *channel, struct kmd_fence done)
{
    /* The host's write of the high half may still be on its way, and would undo this one. */
    if (changes_high_half((struct kmd_fence){done.timeline, done.value - 1}))
        plain_await_turn(channel, done);
    push_signal(channel, plain_signal_for(channel, done));
    plain_finish_signal(channel, done);
}

void plain_push_time(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    plain_await_turn(channel, done);
    push_report(channel, signal_at(channel, time.address, time.serial), true);
}

void plain_push_timestamp(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    plain_push_time(channel, time, done);
    plain_push_done(channel, done);
}
