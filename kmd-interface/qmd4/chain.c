/* The grids of a chain, each of which names the next as its dependent. */
#include "kmd-interface/qmd4/descriptor.h"

void qmd4_store_node(const struct target *target, const struct kmd_grid *grid, struct chain_node *node,
                     uint64_t address, uint64_t next)
{
    struct grid_place place = {address, address + offsetof(struct chain_node, bank),
                               address + offsetof(struct chain_node, workspace), address};
    struct qmd qmd;
    uint8_t bank[BANK_MAX_DRIVER_BYTES];
    qmd4_describe_grid(&target->limits, grid, &place, &qmd, bank);
    if (!next) {
        set_release(&qmd, 0, (struct kmd_fence){0}); /* each launch says where */
    } else {
        end_with_gpu_membar(&qmd);
        set_dependent(&qmd, 0, DEPENDENT_INVALIDATE_COPY_SCHEDULE, next);
        enable_dependent(&qmd, 0, true);
    }
    memcpy(&node->descriptor, &qmd, sizeof qmd);
    node->workspace = fresh_workspace;
    memcpy(node->bank, bank, QMD4_BANK.parameters);
    memcpy(node->bank + grid->kernel->parameter_base, grid->parameters, grid->kernel->parameter_bytes);
}

void qmd4_push_chain(struct kmd_channel *channel, const struct kmd_chain *chain, struct kmd_fence done)
{
    const uint64_t address_and_payload[] = {(uint64_t)done.timeline, done.value};
    push_store(channel, chain->last_descriptor + QMD_WORD_OF(QMD_RELEASE_ADDRESS) * sizeof(uint32_t),
               address_and_payload, sizeof address_and_payload);
    push_scheduler_action(channel, chain->address, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
}
