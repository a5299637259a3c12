/*
 * The compute scheduler. A QMD has two conditions in its HW_ONLY fields: a count of dependences, and whether it still
 * needs to be scheduled. "Copy" loads both from the fields that the driver wrote. An action that leaves both at zero
 * starts the grid. When a grid ends, it releases its semaphores and acts on its dependent QMDs.
 */
#include "softgpu/check/check.h"
#include "softgpu/engines/channel.h"
#include "softgpu/machine/ledger.h"
#include "util/observer.h"

#include <inttypes.h>
#include <search.h>

enum { GRIDS_PER_STEP = 64 };

struct grid {
    struct list link;
    struct channel *channel;
    uint64_t address;
    struct qmd qmd; /* as it was when the grid became ready */
    struct sm_launch launch;
    struct sm_counts counts;
    uint64_t not_before;
    bool cancelled;
};

static enum outcome store_conditions(struct channel *channel, uint64_t address, struct qmd *qmd, uint64_t dependences,
                                     bool unscheduled)
{
    size_t index = BITS_LOW(QMD_HW_ONLY_DEPENDENCE_COUNTER) / UINT32_WIDTH;
    uint32_t before = qmd->words[index];
    qmd_set(qmd, QMD_HW_ONLY_DEPENDENCE_COUNTER, dependences);
    qmd_set(qmd, QMD_HW_ONLY_REQUIRE_SCHEDULING_PCAS, unscheduled);
    if (qmd->words[index] == before)
        return DONE;
    if (settings.chip->qmd->places)
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "only a QMD of version 4 is modelled as waiting");
    return memory_write(channel, address + index * sizeof before, &qmd->words[index], sizeof before, "the QMD");
}

static enum outcome make_ready(struct channel *channel, uint64_t address, const struct qmd *qmd)
{
    struct grid *grid = malloc(sizeof *grid);
    if (!grid)
        return channel_fail(channel, XID_CHANNEL_RESET, "the host is out of memory");
    *grid = (struct grid){.channel = channel, address, *qmd};
    list_append(&channel->ready_grids, &grid->link);
    return DONE;
}

/* The rest of the model knows only the places that the fields have in version 4.0. */
static enum outcome read_qmd(struct channel *channel, uint64_t address, struct qmd *qmd)
{
    const struct qmd_layout *layout = settings.chip->qmd;
    struct qmd stored = {0};
    if (memory_read(channel, address, &stored, layout->bytes, "the QMD") == FAILED)
        return FAILED;
    *qmd = qmd_from_layout(layout, &stored);
    if (qmd_get(qmd, QMD_MAJOR_VERSION) != layout->major)
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "there is no QMD of version %u at %#" PRIx64,
                            layout->major, address);
    const struct qmd understood = qmd_to_layout(layout, qmd);
    for (unsigned word = 0; word < QMD_WORDS; word++)
        if (stored.words[word] & ~understood.words[word])
            return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "the bits %#x of word %u of the QMD are not modelled",
                                stored.words[word] & ~understood.words[word], word);
    return DONE;
}

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static void keep_address(UNUSED void *address)
{
}

void scheduler_forget(struct group *group)
{
    tdestroy(group->held_qmds, keep_address);
}

/* A QMD that loads itself again stays in the scheduler's cache, until a PCAS invalidates it. */
static enum outcome hold_if_lasting(struct channel *channel, uint64_t address, const struct qmd *qmd)
{
    void **held = &channel->group->held_qmds;
    if (!qmd || !qmd_get(qmd, QMD_SELF_COPY_ON_COMPLETION))
        tdelete((void *)address, held, compare_addresses);
    else if (!tsearch((void *)address, held, compare_addresses))
        return channel_fail(channel, XID_CHANNEL_RESET, "the host is out of memory");
    return DONE;
}

static enum outcome apply_action(struct channel *channel, uint64_t address, enum pcas_action action)
{
    if (action == PCAS_NOP || action == PCAS_PREFETCH)
        return DONE;
    if (action == PCAS_INVALIDATE)
        return hold_if_lasting(channel, address, NULL);
    struct qmd qmd;
    if (read_qmd(channel, address, &qmd) == FAILED)
        return FAILED;

    uint64_t dependences = qmd_get(&qmd, QMD_HW_ONLY_DEPENDENCE_COUNTER);
    bool unscheduled = qmd_get(&qmd, QMD_HW_ONLY_REQUIRE_SCHEDULING_PCAS);
    switch (action) {
    case PCAS_INVALIDATE_COPY_SCHEDULE:
    case PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE:
    case PCAS_INVALIDATE_PREFETCH_COPY_FORCE_REQUIRE_SCHEDULING:
        if (hold_if_lasting(channel, address, &qmd) == FAILED)
            return FAILED;
        dependences = qmd_get(&qmd, QMD_DEPENDENCE_COUNTER);
        unscheduled = qmd_get(&qmd, QMD_REQUIRE_SCHEDULING_PCAS) ||
                      action == PCAS_INVALIDATE_PREFETCH_COPY_FORCE_REQUIRE_SCHEDULING;
        break;
    case PCAS_SCHEDULE:
    case PCAS_PREFETCH_SCHEDULE: unscheduled = false; break;
    case PCAS_INCREMENT_DEPENDENCE: dependences++; break;
    case PCAS_DECREMENT_DEPENDENCE:
        if (!dependences--)
            return channel_fail(channel, XID_GRAPHICS_EXCEPTION,
                                "the QMD at %#" PRIx64 " has no dependence to count down; "
                                "a PCAS must copy its counter first",
                                address);
        break;
    default: return channel_fail(channel, XID_BAD_METHOD, "PCAS action %#x is not modelled", action);
    }
    if (store_conditions(channel, address, &qmd, dependences, unscheduled) == FAILED)
        return FAILED;
    return dependences || unscheduled ? DONE : make_ready(channel, address, &qmd);
}

enum outcome scheduler_act(struct channel *channel, uint64_t qmd_address, enum pcas_action action)
{
    if (apply_action(channel, qmd_address, action) == DONE)
        scheduler_step(channel); /* now, with the channel's state as it is */
    return channel->group->error.xid ? FAILED : DONE;
}

/* ---- The end of a grid ---- */

static enum outcome release_semaphore(struct channel *channel, const struct qmd *qmd, unsigned index)
{
#define FIELD(name) qmd_get(qmd, qmd_element(QMD_RELEASE_##name, index))
    struct release release = {FIELD(ADDRESS), FIELD(PAYLOAD), .reduces = FIELD(REDUCTION_ENABLE),
                              .is_signed = FIELD(REDUCTION_FORMAT), .reduction = FIELD(REDUCTION_OP)};
    if (!FIELD(ENABLE))
        return DONE;
    if (FIELD(TRAP_TYPE) > QMD_TRAP_ALWAYS)
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "conditional traps are not modelled");
    if (release_set_size(channel, &release, FIELD(STRUCTURE_SIZE), FIELD(PAYLOAD64B)) == FAILED ||
        semaphore_release(channel, &release) == FAILED)
        return FAILED;
    if (FIELD(TRAP_TYPE))
        channel_interrupt(channel, SUBCHANNEL_COMPUTE);
    return DONE;
#undef FIELD
}

static enum outcome act_on_dependent(struct channel *channel, const struct qmd *qmd, unsigned index)
{
    static const enum pcas_action actions[BITS_MAX(BITS(2, 0)) + 1] = {
        [DEPENDENT_SCHEDULE] = PCAS_SCHEDULE,
        [DEPENDENT_INVALIDATE_COPY_SCHEDULE] = PCAS_INVALIDATE_COPY_SCHEDULE,
        [DEPENDENT_DECREMENT_DEPENDENCE] = PCAS_DECREMENT_DEPENDENCE,
    };
    if (!qmd_get(qmd, qmd_element(QMD_DEPENDENT_ENABLE, index)))
        return DONE;
    uint64_t action = qmd_get(qmd, qmd_element(QMD_DEPENDENT_ACTION, index));
    if (actions[action] == PCAS_NOP)
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "dependent action %" PRIu64 " is not modelled", action);
    uint64_t address = qmd_get(qmd, qmd_element(QMD_DEPENDENT_POINTER, index)) << QMD_ADDRESS_SHIFT;
    if (action == DEPENDENT_INVALIDATE_COPY_SCHEDULE &&
        tfind((void *)address, &channel->group->held_qmds, compare_addresses))
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION,
                            "the scheduler still holds an earlier QMD at %#" PRIx64 "; a PCAS must invalidate it first",
                            address);
    return apply_action(channel, address, actions[action]);
}

/* The QMD is written before any release, after which the driver may reuse it. */
static void complete(struct grid *grid)
{
    struct channel *channel = grid->channel;
    struct qmd *qmd = &grid->qmd;
    enum outcome outcome = DONE;
    if (qmd_get(qmd, QMD_SELF_COPY_ON_COMPLETION))
        outcome = store_conditions(channel, grid->address, qmd, qmd_get(qmd, QMD_DEPENDENCE_COUNTER),
                                   qmd_get(qmd, QMD_REQUIRE_SCHEDULING_PCAS));
    if (grid->launch.counts && outcome == DONE)
        outcome = memory_write(channel, qmd_get(qmd, QMD_RELEASE_ADDRESS) + sizeof(struct semaphore_report),
                               &grid->counts, sizeof grid->counts, "the grid's counts");
    for (unsigned i = 0; i < QMD_RELEASES && outcome == DONE; i++)
        outcome = release_semaphore(channel, qmd, i);
    for (unsigned i = 0; i < QMD_DEPENDENTS && outcome == DONE; i++)
        outcome = act_on_dependent(channel, qmd, i);
}

static void report_fault(struct channel *channel, const struct sm_launch *launch, const struct sm_fault *fault)
{
    static const enum rm_warp_error warp_errors[SM_FAULT_CANCELLED + 1] = {
        [SM_FAULT_ILLEGAL_ADDRESS] = RM_WARP_MMU_FAULT,
        [SM_FAULT_MISALIGNED] = RM_WARP_MISALIGNED_ADDRESS,
        [SM_FAULT_OUT_OF_RANGE] = RM_WARP_ADDRESS_OUT_OF_RANGE,
        [SM_FAULT_ADDRESS_SPACE] = RM_WARP_INVALID_ADDRESS_SPACE,
        [SM_FAULT_ILLEGAL_INSTRUCTION] = RM_WARP_ILLEGAL_ENCODING,
        [SM_FAULT_ILLEGAL_PC] = RM_WARP_MISALIGNED_PC,
        [SM_FAULT_REGISTER] = RM_WARP_REGISTER_OUT_OF_RANGE,
        [SM_FAULT_TRAP] = RM_WARP_ILLEGAL_ENCODING, /* with no trap handler */
        [SM_FAULT_HAZARD] = RM_WARP_ILLEGAL_PARAMETER,
    };
    struct group_error error = {
        .xid = fault->kind == SM_FAULT_ILLEGAL_ADDRESS ? XID_MMU_FAULT : XID_GRAPHICS_EXCEPTION,
        .address = fault->address,
        .sm = fault->block[0] % settings.chip->sm.count,
        .sm_error = {.warp_error = warp_errors[fault->kind], .address = fault->address, .pc = fault->pc},
    };
    char place[sizeof fault->message];
    check_explain_fault(launch, fault->pc, place, sizeof place);
    channel_fail_with(channel, &error, "%s%s", fault->message, place);
}

/* Runs on a worker of the SMs. It steps the group itself, so that a stream of small grids needs no second thread. */
static void grid_done(void *argument, const struct sm_fault *fault)
{
    struct grid *grid = argument;
    struct channel *channel = grid->channel;
    struct group *group = channel->group;
    if (grid->launch.watcher)
        check_grid_ended(&grid->launch);
    group_lock(group);
    list_remove(&grid->link);
    ledger_count_grid(group->gpu->index, -1);
    if (!channel->closing && !group->error.xid) {
        if (fault)
            report_fault(channel, &grid->launch, fault);
        else
            complete(grid);
        group_step(group);
        group->steps_by_others++;
        if (scheduler_is_idle(channel))
            pthread_cond_signal(&group->work);
    }
    free(grid);
    pthread_cond_broadcast(&group->grid_ended);
    group_unlock(group);
}

/* ---- The start of a grid ---- */

static void start_checking(struct grid *grid)
{
    struct check_release releases[QMD_RELEASES];
    unsigned count = 0;
    for (unsigned i = 0; i < QMD_RELEASES; i++)
        if (qmd_get(&grid->qmd, qmd_element(QMD_RELEASE_ENABLE, i)))
            releases[count++] = (struct check_release){qmd_get(&grid->qmd, qmd_element(QMD_RELEASE_ADDRESS, i)),
                                                       qmd_get(&grid->qmd, qmd_element(QMD_RELEASE_PAYLOAD, i))};
    check_grid_starts(&grid->launch, releases, count);
}

static void hand_to_sms(struct grid *grid)
{
    if (UNLIKELY(check_is_on))
        start_checking(grid);
    if (sm_start(&grid->launch)) {
        list_append(&grid->channel->running_grids, &grid->link);
        ledger_count_grid(grid->channel->group->gpu->index, 1);
        return;
    }
    channel_fail(grid->channel, XID_CHANNEL_RESET, "the host has no memory or thread for a grid");
    free(grid);
}

_Static_assert(sizeof(struct sm_counts) <= OBSERVED_COUNTS_BYTES, "the driver leaves room for the counts");

static bool asks_for_counts(const struct qmd *qmd)
{
    return qmd_get(qmd, QMD_RELEASE_ENABLE) && qmd_get(qmd, QMD_RELEASE_STRUCTURE_SIZE) == RELEASE_FOUR_WORDS &&
           !qmd_get(qmd, QMD_RELEASE_PAYLOAD64B) && qmd_get(qmd, QMD_RELEASE_PAYLOAD) == OBSERVED_COUNTS_SERIAL;
}

/* A delayed grid has the channel's state of now, as a slow one has. */
static void start(struct grid *grid)
{
    struct channel *channel = grid->channel;
    struct sm_launch *launch = &grid->launch;
    if (qmd_get(&grid->qmd, QMD_INVALIDATE_INSTRUCTION_CACHE))
        sm_invalidate_code(page_tables_sm_space(channel->description.tables));
    if (qmd_get(&grid->qmd, QMD_TYPE) != QMD_NULL_GRID && launch_from_qmd(channel, &grid->qmd, launch) == FAILED) {
        free(grid);
        return;
    }
    if (!launch->grid[0] || !launch->grid[1] || !launch->grid[2]) {
        complete(grid);
        free(grid);
        return;
    }
    launch->counts = asks_for_counts(&grid->qmd) ? &grid->counts : NULL;
    launch->done = grid_done;
    launch->argument = grid;
    grid->not_before = delay_draw(channel);
    if (grid->not_before)
        list_append(&channel->delayed_grids, &grid->link);
    else
        hand_to_sms(grid);
}

/* QMDs may form a cycle, so a step starts only so many. */
bool scheduler_step(struct channel *channel)
{
    unsigned count = 0;
    LIST_FOR_EACH (grid, &channel->delayed_grids, struct grid, link) {
        if (delay_is_over(grid->not_before) && !channel->group->error.xid) {
            list_remove(&grid->link);
            hand_to_sms(grid);
            count++;
        }
    }
    for (; count < GRIDS_PER_STEP && !list_is_empty(&channel->ready_grids) && !channel->group->error.xid; count++) {
        struct grid *grid = CONTAINER_OF(channel->ready_grids.next, struct grid, link);
        list_remove(&grid->link);
        start(grid);
    }
    return count;
}

static void drop_grids(struct list *grids)
{
    LIST_FOR_EACH (grid, grids, struct grid, link) {
        list_remove(&grid->link);
        free(grid);
    }
}

void scheduler_cancel(struct channel *channel)
{
    if (!list_is_empty(&channel->delayed_grids)) /* a new channel may be waiting for them */
        pthread_cond_broadcast(&channel->group->grid_ended);
    drop_grids(&channel->ready_grids);
    drop_grids(&channel->delayed_grids);
    LIST_FOR_EACH (grid, &channel->running_grids, struct grid, link) {
        if (!grid->cancelled)
            sm_cancel(grid);
        grid->cancelled = true;
    }
}
