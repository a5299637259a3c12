/* A launch on the plain path. The QMD is put together in the places of version 4.0, and then laid out as the GPU has
 * it.
 */
#include "kmd-interface/abi/classes.h"
#include "kmd-interface/bank.h"
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/push_print.h"
#include "kmd-interface/qmd_parts.h"
#include "util/log.h"

static void prepare_kernel(const struct kmd_space *space, struct kmd_kernel *kernel)
{
    struct qmd qmd = {0};
    describe_kernel(space->gpu, kernel, &qmd);
    qmd_set(&qmd, QMD_CONSTANT_BUFFER_INVALIDATE, true);
    qmd_set(&qmd, QMD_RELEASE_ENABLE, true);
    qmd_set(&qmd, QMD_RELEASE_STRUCTURE_SIZE, RELEASE_ONE_WORD);
    qmd_set(&qmd, QMD_RELEASE_MEMBAR_TYPE, QMD_RELEASE_AFTER_SYSTEM_MEMBAR);
    memcpy(kernel->descriptor, &qmd, sizeof qmd);
    bank_prepare(space->gpu->target->bank, space, kernel);
}

/* A cooperative grid is an ordinary one that fits the GPU. The scheduler starts all blocks of one grid before any of
 * the next in its group, so with a single group no two of them can each hold a part of the SMs. */
static void describe_grid(const struct target *target, const struct kmd_grid *grid, const struct grid_place *place,
                          struct qmd *qmd, uint8_t *bank)
{
    memcpy(qmd, grid->kernel->descriptor, sizeof *qmd);
    bank_describe_grid(target->bank, &target->limits, grid, place, bank);
    if (!target_has(target, TARGET_RESERVES_SHARED_FIRST))
        bank_describe_trailing_reserve(target->bank, &target->limits, grid, bank);
    describe_blocks(&target->limits, grid, place, qmd);
    uint32_t size[3];
    memcpy(size, grid->grid, sizeof size);
    if (grid->cluster[0]) {
        describe_clusters(grid, qmd, size);
        bank_describe_clusters(target->bank, grid->cluster, size, bank);
    }
    set_grid_size(qmd, size);
    if (grid->cooperative) {
        qmd_set(qmd, QMD_GROUP_ID, LOWEST_PRIORITY_GROUP);
        bank_describe_cooperation(target->bank, place->workspace, bank);
    }
    bank_repeat_shape(target->bank, bank);
}

static void push_start(struct kmd_channel *channel, const struct kmd_generation *generation, uint64_t address)
{
    if (generation->compute_class != RM_CLASS_TURING_COMPUTE) {
        push_scheduler_action(channel, address, PCAS_INVALIDATE_COPY_SCHEDULE);
        return;
    }
    PUSH(channel, COMPUTE, SEND_PCAS_A, address >> QMD_ADDRESS_SHIFT);
    PUSH_SMALL(channel, COMPUTE, SEND_SIGNALING_PCAS_B,
               BITS_PUT(COMPUTE_SEND_SIGNALING_PCAS_B_INVALIDATE, true) |
                   BITS_PUT(COMPUTE_SEND_SIGNALING_PCAS_B_SCHEDULE, true));
}

static void put_time_before_signal(struct kmd_channel *channel, struct qmd *qmd, struct kmd_time_request time,
                                   struct plain_signal signal)
{
    release_time(qmd, (struct kmd_time_request){alias_of(channel->group->space, time.address), time.serial});
    qmd_set(qmd, qmd_element(QMD_RELEASE_ENABLE, 1), true);
    qmd_set(qmd, qmd_element(QMD_RELEASE_STRUCTURE_SIZE, 1), RELEASE_ONE_WORD);
    qmd_set(qmd, qmd_element(QMD_RELEASE_ADDRESS, 1), signal.address);
    qmd_set(qmd, qmd_element(QMD_RELEASE_PAYLOAD, 1), signal.value);
    qmd_set(qmd, qmd_element(QMD_RELEASE_MEMBAR_TYPE, 1), QMD_RELEASE_AFTER_SYSTEM_MEMBAR);
}

static void push_grid(struct kmd_channel *channel, const struct kmd_grid *grid, struct kmd_fence done,
                      UNUSED bool follows)
{
    const struct kmd_gpu *gpu = channel->group->space->gpu;
    const struct kmd_kernel *kernel = grid->kernel;
    unsigned index = channel->submitted % RING_SLOTS;
    struct descriptor *descriptor = &channel->memory->slots[index].contents.grid;
    uint8_t *bank = ring_take_overflow(channel, bank_bytes(kernel));
    struct grid_place place = {ring_address(channel, descriptor), ring_address(channel, bank),
                               HEAD_ADDRESS(channel->plain, workspaces) + index * sizeof(struct grid_workspace),
                               channel->first_grid_id + channel->submitted};
    struct qmd qmd;
    uint8_t driver_words[BANK_MAX_DRIVER_BYTES];
    describe_grid(gpu->target, grid, &place, &qmd, driver_words);
    struct plain_signal signal = plain_signal_for(channel, done);
    qmd_set(&qmd, QMD_RELEASE_ADDRESS, signal.address);
    qmd_set(&qmd, QMD_RELEASE_PAYLOAD, signal.value);
    if (UNLIKELY(grid->end_time.address))
        put_time_before_signal(channel, &qmd, grid->end_time, signal);
    if (trace_enabled(TRACE_PUSH))
        qmd_trace(place.descriptor, &qmd);

    const struct qmd laid_out = qmd_to_layout(gpu->generation->qmd_layout, &qmd);
    memcpy(descriptor, &laid_out, gpu->generation->qmd_layout->bytes);
    memcpy(bank, driver_words, gpu->target->bank->parameters);
    if (kernel->parameter_bytes)
        memcpy(bank + kernel->parameter_base, grid->parameters, kernel->parameter_bytes);
    if (grid->cooperative)
        channel->plain->head->workspaces[index] = fresh_workspace;
    channel->pushed_code = kernel->code_address;

    plain_await_turn(channel, done);
    push_start(channel, gpu->generation, place.descriptor);
    plain_finish_signal(channel, done);
}

const struct qmd_operations plain_operations = {
    .prepare_kernel = prepare_kernel,
    .push_grid = push_grid,
    .push_timed_grid = plain_push_timestamp,
};
