/* How a grid keeps its place behind the one before without stalling anything. Private to this folder.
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
 * the gate never opens. Either way N+1 starts once. */
#pragma once

#include "kmd-interface/push_print.h"
#include "kmd-interface/qmd4/descriptor.h"
#include "util/log.h"

enum { THROUGH_GATE, DIRECTLY };
enum { BYPASS_WORD = QMD_WORD_OF(QMD_DEPENDENT_ENABLE) };
enum { GATE_COUNT = 2 };

/* The scheduler keeps its own state in the first lines of a QMD, so the host cannot know what they hold. */
enum { SCHEDULER_BYTES = 3 * LINE_BYTES };

/* The rest of an empty grid is zero, as fresh memory is. */
enum { EMPTY_GRID_BYTES = 3 * LINE_BYTES };

__attribute__((noinline, unused)) static void store_gate(struct descriptor *to, uint64_t dependent)
{
    struct qmd gate = empty_grid();
    qmd_set(&gate, QMD_DEPENDENCE_COUNTER, GATE_COUNT);
    qmd_set(&gate, QMD_SELF_COPY_ON_COMPLETION, true);
    qmd_set(&gate, QMD_DEPENDENT_ENABLE, true);
    set_dependent(&gate, 0, DEPENDENT_INVALIDATE_COPY_SCHEDULE, dependent);
    memcpy(to, &gate, EMPTY_GRID_BYTES);
}

static inline struct slot *own_slot(const struct kmd_channel *channel)
{
    return &channel->memory->slots[channel->slot];
}

static inline void store_descriptor(struct kmd_channel *channel, const struct qmd *qmd)
{
    char *to = (char *)&own_slot(channel)->contents.grid,
         *remembered = (char *)&channel->remembered[channel->slot].grid;
    if (trace_enabled(TRACE_PUSH))
        qmd_trace(ring_address(channel, to), qmd);
    memcpy(to, qmd, SCHEDULER_BYTES);
    store_changed_lines(to + SCHEDULER_BYTES, remembered + SCHEDULER_BYTES, (const char *)qmd + SCHEDULER_BYTES,
                        sizeof *qmd - SCHEDULER_BYTES);
}

static inline void store_outside_slots(struct kmd_channel *channel, void *to, const struct qmd *qmd, size_t bytes)
{
    if (trace_enabled(TRACE_PUSH))
        qmd_trace(ring_address(channel, to), qmd);
    memcpy(to, qmd, bytes);
}

static inline void push_word(struct kmd_channel *channel, uint64_t descriptor, unsigned word, uint32_t value)
{
    push_store(channel, descriptor + word * sizeof value, &value, sizeof value);
}

static inline void push_dependent(struct kmd_channel *channel, uint64_t descriptor, unsigned index, uint64_t dependent)
{
    push_word(channel, descriptor, QMD_WORD_OF(qmd_element(QMD_DEPENDENT_POINTER, index)),
              dependent >> QMD_ADDRESS_SHIFT);
}

/* Makes the QMD that ends a submission lead to the next one. */
static inline void lead_on(struct kmd_channel *channel, struct qmd *qmd)
{
    struct slot *next = &channel->memory->slots[channel->next_slot];
    set_dependent(qmd, THROUGH_GATE, DEPENDENT_DECREMENT_DEPENDENCE, ring_address(channel, &next->gate));
    set_dependent(qmd, DIRECTLY, DEPENDENT_INVALIDATE_COPY_SCHEDULE, ring_address(channel, &next->contents.grid));
    enable_dependent(qmd, THROUGH_GATE, true);
    if (UNLIKELY(!channel->has_gate[channel->next_slot])) {
        store_gate(&next->gate, ring_address(channel, &next->contents.grid));
        channel->has_gate[channel->next_slot] = true;
    }
    push_scheduler_action(channel, ring_address(channel, &next->gate), PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
}

/* Keeps what the next submission may change in that QMD, once it is stored. */
static inline void remember_last(struct kmd_channel *channel, struct qmd *qmd, uint64_t address)
{
    enable_dependent(qmd, THROUGH_GATE, false);
    enable_dependent(qmd, DIRECTLY, true);
    channel->last_grid = address;
    channel->bypass_word = qmd->words[BYPASS_WORD];
}

/* Makes the bypass do something else than start this slot's grid. The scheduler reads both words at once. */
static inline void redirect_bypass(struct kmd_channel *channel, enum dependent_action action, uint64_t dependent)
{
    if (!channel->bypass_word)
        return;
    struct qmd changed = {.words[BYPASS_WORD] = channel->bypass_word};
    set_dependent(&changed, DIRECTLY, action, dependent);
    push_dependent(channel, channel->last_grid, DIRECTLY, dependent);
    channel->bypass_word = changed.words[BYPASS_WORD];
}

static inline void follow_last(struct kmd_channel *channel, bool may_bypass_gate)
{
    if (LIKELY(may_bypass_gate && channel->bypass_word))
        push_word(channel, channel->last_grid, BYPASS_WORD, channel->bypass_word);
    push_scheduler_action(channel, ring_address(channel, &own_slot(channel)->gate), PCAS_DECREMENT_DEPENDENCE);
}
