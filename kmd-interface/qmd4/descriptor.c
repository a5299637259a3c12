#include "kmd-interface/qmd4/descriptor.h"

#include "kmd-interface/bank.h"
#include "kmd-interface/qmd_parts.h"

enum { COOPERATIVE_GROUP = 0x8, MAX_BANK_PREFETCH_UNITS = 8, MAX_CODE_PREFETCH_UNITS = 256 };

void qmd4_prefetch_code(const struct kmd_kernel *kernel, struct qmd *qmd)
{
    qmd_set(qmd, QMD_PROGRAM_PREFETCH_ADDRESS_SHIFTED, kernel->code_address / QMD_PREFETCH_UNIT);
    qmd_set(qmd, QMD_PROGRAM_PREFETCH_SIZE,
            MIN((kernel->code_bytes + KMD_CODE_PREFETCH_BYTES) / QMD_PREFETCH_UNIT, MAX_CODE_PREFETCH_UNITS));
}

static void ask_for_prefetches(const struct kmd_kernel *kernel, struct qmd *qmd)
{
    qmd4_prefetch_code(kernel, qmd);
    qmd_set(qmd, QMD_CONSTANT_BUFFER_PREFETCH, QMD_BANK_BEFORE_START);
    size_t units = divide_up(bank_bytes(kernel), QMD_PREFETCH_UNIT);
    if (units <= MAX_BANK_PREFETCH_UNITS) /* a larger bank gets no limit, as from NVIDIA's driver */
        qmd_set(qmd, QMD_CONSTANT_BUFFER_PREFETCH_PRE_MAX_SIZE_SHIFTED8, units);
}

void qmd4_prepare_kernel(const struct kmd_space *space, struct kmd_kernel *kernel)
{
    struct qmd qmd = {0};
    describe_kernel(space->gpu, kernel, &qmd);
    ask_for_prefetches(kernel, &qmd);
    memcpy(kernel->descriptor, &qmd, sizeof qmd);
    bank_prepare(&QMD4_BANK, space, kernel);
}

/* The whole grid becomes one group that the scheduler starts only when all of it fits. */
static void describe_cooperation(const struct kmd_grid *grid, const uint32_t clusters[3], struct qmd *qmd)
{
    qmd_set(qmd, QMD_TYPE, grid->cluster[0] ? QMD_COOPERATIVE_CLUSTERS : QMD_COOPERATIVE_GRID);
    qmd_set(qmd, QMD_GROUP_ID, COOPERATIVE_GROUP);
    qmd_set(qmd, QMD_GPU_CGA_WIDTH, clusters[0]);
    qmd_set(qmd, QMD_GPU_CGA_HEIGHT, clusters[1]);
    qmd_set(qmd, QMD_GPU_CGA_DEPTH, clusters[2]);
    set_grid_size(qmd, (const uint32_t[]){1, 1, 1});
}

/* It stays out of line, which leaves the usual launch more registers. */
__attribute__((noinline)) static void describe_groups(const struct kmd_grid *grid, const struct grid_place *place,
                                                      struct qmd *qmd, uint8_t *bank)
{
    uint32_t clusters[3];
    memcpy(clusters, grid->grid, sizeof clusters);
    if (grid->cluster[0]) {
        describe_clusters(grid, qmd, clusters);
        qmd_set(qmd, QMD_CGA_CTA_DISTRIBUTION_MODE, true); /* spread over the SMs */
        bank_describe_clusters(&QMD4_BANK, grid->cluster, clusters, bank);
    }
    set_grid_size(qmd, clusters);
    if (grid->cooperative) {
        describe_cooperation(grid, clusters, qmd);
        bank_describe_cooperation(&QMD4_BANK, place->workspace, bank);
    }
}

_Static_assert(sizeof(struct qmd) % sizeof(__m128i) == 0, "copy_template leaves no rest");

void qmd4_describe_grid(const struct target_limits *limits, const struct kmd_grid *grid, const struct grid_place *place,
                        struct qmd *qmd, uint8_t *bank)
{
    const struct kmd_kernel *kernel = grid->kernel;
    copy_template(qmd, kernel->descriptor, sizeof *qmd);
    bank_describe_grid(&QMD4_BANK, limits, grid, place, bank);

    describe_blocks(limits, grid, place, qmd);
    if (UNLIKELY(grid->cluster[0] || grid->cooperative))
        describe_groups(grid, place, qmd, bank);
    else
        set_grid_size(qmd, grid->grid);
}
