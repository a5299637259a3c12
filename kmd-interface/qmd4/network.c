/* The QMDs of a network. One starts another outright, or counts a join down. A join loads its count again as it ends.
 */
#include "kmd-interface/qmd4/descriptor.h"
#include "kmd-interface/qmd_parts.h"
#include "kmd-interface/wiring.h"

enum { FIRST_SPARE_BANK = 5 }; /* and the next; NVIDIA's driver uses them in the same way */

static const struct wired_node *dependent_of(const struct wiring *wiring, const struct wired_node *node, unsigned index)
{
    return &wiring->nodes.items[node->dependents[index]];
}

static void set_dependents(struct qmd *qmd, const struct wiring *wiring, const struct wired_node *node)
{
    for (unsigned i = 0; i < node->dependent_count; i++) {
        const struct wired_node *dependent = dependent_of(wiring, node, i);
        set_dependent(qmd, i,
                      dependent->dependences ? DEPENDENT_DECREMENT_DEPENDENCE : DEPENDENT_INVALIDATE_COPY_SCHEDULE,
                      dependent->address);
        enable_dependent(qmd, i, true);
    }
    /* The scheduler must not read the grid that is to be patched before the chooser's store has landed. */
    if (node->alternative_count) {
        qmd_set(qmd, QMD_DEPENDENT_PREFETCH, false);
        qmd_set(qmd, QMD_CWD_MEMBAR_TASK_CHASING_ENABLE, false);
    }
}

static void set_order(struct qmd *qmd, const struct wiring *wiring, const struct wired_node *node)
{
    bool is_last = node == &wiring->nodes.items[wiring->last];
    qmd_set(qmd, QMD_DEPENDENCE_COUNTER, node->dependences);
    qmd_set(qmd, QMD_SELF_COPY_ON_COMPLETION, node->dependences && !is_last);
    if (node->starts_during != NO_NODE)
        wait_on_latch(qmd, wiring->nodes.items[node->starts_during].address);
    if (node->lets_start_early) {
        arrive_at_latch(qmd, node->address);
        qmd_set(qmd, QMD_ENABLE_PROGRAM_PRE_EXIT, true);
    }
    if (is_last) { /* each launch says which, and loads its count */
        set_dependent(qmd, 0, DEPENDENT_INVALIDATE_COPY_SCHEDULE, 0);
        enable_dependent(qmd, 0, true);
    }
    if (node->grid)
        end_with_gpu_membar(qmd);
    set_dependents(qmd, wiring, node);
}

/* A grid that drops the constant cache as it starts gains nothing from what others have fetched. */
static bool keeps_constants(const struct wired_node *node)
{
    return node->grid && !node->grid->kernel->has_constant_variables;
}

/* The parameters of its dependents, through spare banks, and the code of one later grid. */
static void set_prefetches(struct qmd *qmd, const struct wiring *wiring, const struct wired_node *node)
{
    for (unsigned i = 0; i < node->dependent_count && !node->lets_start_early; i++) {
        const struct wired_node *next = dependent_of(wiring, node, i);
        unsigned bank = FIRST_SPARE_BANK + i;
        if (keeps_constants(next) && !node->grid->kernel->banks[bank].bytes) {
            set_bank(qmd, bank, next->address + offsetof(struct network_node, bank), bank_bytes(next->grid->kernel));
            qmd_set(qmd, qmd_element(QMD_CONSTANT_BUFFER_PREFETCH, bank), QMD_BANK_AFTER_START);
        }
    }
    if (node->follows_grid && keeps_constants(node))
        qmd_set(qmd, QMD_CONSTANT_BUFFER_PREFETCH, QMD_BANK_ON_DEMAND);
    if (node->prefetches != NO_NODE) {
        qmd4_prefetch_code(wiring->nodes.items[node->prefetches].grid->kernel, qmd);
        qmd_set(qmd, QMD_PROGRAM_PREFETCH_TYPE, QMD_CODE_AFTER_START);
    }
}

static void store_choice(const struct wiring *wiring, const struct wired_node *node, struct network_node *memory)
{
    const struct kmd_kernel *kernel = node->grid->kernel;
    size_t offset = align_up(bank_bytes(kernel), QMD_ALIGNMENT);
    const struct kmd_choice choice = {dependent_of(wiring, node, 0)->address +
                                          QMD_WORD_OF(QMD_DEPENDENT_POINTER) * sizeof(uint32_t),
                                      node->address + offsetof(struct network_node, bank) + offset};
    memcpy(memory->bank + kernel->parameter_base, &choice, sizeof choice);
    for (uint32_t i = 0; i < node->alternative_count; i++) {
        uint32_t alternative = wiring->alternatives.items[node->first_alternative + i];
        ((uint32_t *)(memory->bank + offset))[i] = wiring->nodes.items[alternative].address >> QMD_ADDRESS_SHIFT;
    }
}

void qmd4_store_node(const struct target *target, const struct wiring *wiring, const struct wired_node *node,
                     struct network_node *memory)
{
    const struct kmd_grid *grid = node->grid;
    struct qmd qmd = empty_grid();
    if (grid) {
        const struct grid_place place = {node->address, node->address + offsetof(struct network_node, bank),
                                         node->address + offsetof(struct network_node, workspace), node->address};
        uint8_t bank[BANK_MAX_DRIVER_BYTES];
        qmd4_describe_grid(&target->limits, grid, &place, &qmd, bank);
        /* No other constants change during a launch, which begins by dropping all that are cached. */
        qmd_set(&qmd, QMD_INVALIDATE_SHADER_CONSTANT_CACHE, grid->kernel->has_constant_variables);
        set_prefetches(&qmd, wiring, node);
        if (grid->end_time.address)
            release_time(&qmd, grid->end_time);
        memory->workspace = fresh_workspace;
        memcpy(memory->bank, bank, QMD4_BANK.parameters);
        store_node_parameters(grid, memory);
        if (node->alternative_count)
            store_choice(wiring, node, memory);
    }
    set_order(&qmd, wiring, node);
    memcpy(&memory->descriptor, &qmd, sizeof qmd);
}
