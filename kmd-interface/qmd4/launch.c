/* A launch, and how it keeps its place behind the one before without stalling anything.
 *
 * A QMD can name another that the scheduler starts when the grid ends. But when grid N is written, nobody knows whether
 * a grid N+1 will come. So N names a gate: an empty QMD that counts down from two and then starts N+1. The end of N is
 * one count, and the submission of N+1 is the other.
 *
 *     grid N  --first dependent-->  gate N+1  -->  grid N+1
 *        `-------------second dependent--------------^
 *
 * Passing a gate takes half a microsecond. So the submission of N+1 also changes one word of N, from the first
 * dependent to the second. If the scheduler has read N already, the gate does the work. If not, N starts N+1 itself and
 * the gate never opens. Either way N+1 starts once.
 *
 * Programmatic dependent launch changes another word of N, so that N acts on its dependent as soon as all its blocks
 * have let it. N+1 then waits at N's latch. If the scheduler has read N already, N+1 simply starts after it. The gate
 * stays in use here, because an H200 started nothing early through the second dependent. */
#include "kmd-interface/push_print.h"
#include "kmd-interface/qmd4/descriptor.h"
#include "util/log.h"

enum { THROUGH_GATE, DIRECTLY };
enum { PRE_EXIT_WORD = QMD_WORD_OF(QMD_ENABLE_PROGRAM_PRE_EXIT) };
enum { GATE_COUNT = 2, LINKS_PER_TICKET = 16 };

/* The scheduler keeps its own state in the first lines of a QMD, so the host cannot know what they hold. */
enum { SCHEDULER_BYTES = 3 * LINE_BYTES };

static void store_gate(struct kmd_channel *channel, struct slot *slot)
{
    struct qmd gate = empty_grid();
    qmd_set(&gate, QMD_DEPENDENCE_COUNTER, GATE_COUNT);
    qmd_set(&gate, QMD_SELF_COPY_ON_COMPLETION, true);
    qmd_set(&gate, QMD_DEPENDENT_ENABLE, true);
    set_dependent(&gate, 0, DEPENDENT_INVALIDATE_COPY_SCHEDULE, ring_address(channel, &slot->contents.grid));
    memcpy(&slot->gate, &gate, sizeof gate);
}

static void store_descriptor(struct kmd_channel *channel, unsigned index, const struct qmd *qmd)
{
    char *to = (char *)&channel->memory->slots[index].contents.grid,
         *remembered = (char *)&channel->remembered[index].grid;
    if (trace_enabled(TRACE_PUSH))
        qmd_trace(ring_address(channel, to), qmd);
    memcpy(to, qmd, SCHEDULER_BYTES);
    store_changed_lines(to + SCHEDULER_BYTES, remembered + SCHEDULER_BYTES, (const char *)qmd + SCHEDULER_BYTES,
                        sizeof *qmd - SCHEDULER_BYTES);
}

static const struct slot *previous_slot(const struct kmd_channel *channel)
{
    return &channel->memory->slots[(channel->submitted + RING_SLOTS - 1) % RING_SLOTS];
}

/* The word holds nothing that differs between grids, so this one's serves for the one before. */
static void bypass_gate(struct kmd_channel *channel, struct qmd *qmd)
{
    enum { WORD = QMD_WORD_OF(QMD_DEPENDENT_ENABLE) };
    enable_dependent(qmd, THROUGH_GATE, false);
    enable_dependent(qmd, DIRECTLY, true);
    push_store(channel, ring_address(channel, &previous_slot(channel)->contents.grid.words[WORD]), &qmd->words[WORD],
               sizeof(uint32_t));
}

static void push_descriptor(struct kmd_channel *channel, struct qmd *qmd, bool follows)
{
    unsigned index = channel->submitted % RING_SLOTS, next_index = (index + 1) % RING_SLOTS;
    struct slot *slots = channel->memory->slots, *slot = &slots[index], *next = &slots[next_index];
    set_dependent(qmd, THROUGH_GATE, DEPENDENT_DECREMENT_DEPENDENCE, ring_address(channel, &next->gate));
    set_dependent(qmd, DIRECTLY, DEPENDENT_INVALIDATE_COPY_SCHEDULE, ring_address(channel, &next->contents.grid));
    enable_dependent(qmd, THROUGH_GATE, true);
    store_descriptor(channel, index, qmd);
    if (UNLIKELY(!channel->states[next_index].has_gate)) {
        store_gate(channel, next);
        channel->states[next_index].has_gate = true;
    }

    push_scheduler_action(channel, ring_address(channel, &next->gate), PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
    if (!follows) {
        push_scheduler_action(channel, ring_address(channel, &slot->contents.grid),
                              PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
        return;
    }
    if (LIKELY(!qmd_get(qmd, QMD_WAIT_ON_LATCH_VALID)))
        bypass_gate(channel, qmd);
    push_scheduler_action(channel, ring_address(channel, &slot->gate), PCAS_DECREMENT_DEPENDENCE);
}

static void store_bank(struct kmd_channel *channel, unsigned index, const struct kmd_grid *grid, uint8_t *to,
                       uint8_t staged[SLOT_BANK_BYTES])
{
    const struct kmd_kernel *kernel = grid->kernel;
    size_t bytes = bank_bytes(kernel), end = kernel->parameter_base + kernel->parameter_bytes;
    if (bytes <= SLOT_BANK_BYTES) {
        memset(staged + end, 0, LINE_BYTES);
        memcpy(staged + kernel->parameter_base, grid->parameters, kernel->parameter_bytes);
        store_changed_lines(to, channel->remembered[index].bank, staged, bytes);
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
    const struct descriptor *previous = &previous_slot(channel)->contents.grid;
    wait_on_latch(qmd, ring_address(channel, previous));
    push_store(channel, ring_address(channel, &previous->words[PRE_EXIT_WORD]), &channel->pre_exit_word,
               sizeof channel->pre_exit_word);
}

static void allow_early_start(struct kmd_channel *channel, struct qmd *qmd, uint64_t address)
{
    arrive_at_latch(qmd, address);
    channel->pre_exit_word = qmd->words[PRE_EXIT_WORD] | qmd_field_mask(QMD_ENABLE_PROGRAM_PRE_EXIT);
}

void qmd4_push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done, bool follows)
{
    unsigned index = channel->submitted % RING_SLOTS;
    struct slot *slot = &channel->memory->slots[index];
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
    if (UNLIKELY(grid->starts_early) && follows && channel->pre_exit_word)
        start_early(channel, &qmd);
    channel->pre_exit_word = 0;
    if (grid->lets_start_early)
        allow_early_start(channel, &qmd, place.descriptor);
    store_bank(channel, index, grid, bank, staged);
    channel->pushed_code = grid->kernel->code_address;
    if (grid->cooperative)
        slot->workspace = fresh_workspace;
    push_descriptor(channel, &qmd, follows);
}

void qmd4_push_timed_grid(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    struct qmd qmd = empty_grid();
    qmd_set(&qmd, QMD_RELEASE_ENABLE, true);
    qmd_set(&qmd, QMD_RELEASE_STRUCTURE_SIZE, RELEASE_FOUR_WORDS);
    qmd_set(&qmd, QMD_RELEASE_ADDRESS, time.address);
    qmd_set(&qmd, QMD_RELEASE_PAYLOAD, time.serial);
    set_release(&qmd, 1, done);
    if (channel->release_flushes)
        flush_before_release(&qmd, 1);
    channel->pre_exit_word = 0;
    push_descriptor(channel, &qmd, true);
}
