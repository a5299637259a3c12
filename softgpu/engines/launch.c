/* From a QMD to a grid for the SMs, with the checks that the hardware makes and some that it does not. */
#include "softgpu/engines/channel.h"

#include <inttypes.h>

enum {
    AXES = 3,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_REGISTERS = 255,
    MAX_BARRIERS = 16,
    REGISTER_UNIT = 8, /* a thread's registers are allocated in these */
    SM_QUARTERS = 4,   /* each has its own registers and warps */
    SHARED_UNIT = 128,
    SHARED_CONFIGURATION_UNIT = 4 * KIB,
    PROGRAM_ALIGNMENT = 128,
    LOCAL_UNIT = 16,
    LOCAL_WINDOW_BYTES = 16 * MIB,
    MAX_BANK_BYTES = 64 * KIB,
    BANK_ADDRESS_SHIFT = 6,
    BANK_SIZE_SHIFT = 4,
};
#define SHARED_WINDOW_BYTES (4 * GIB)

#define REJECT(channel, ...) channel_fail(channel, XID_GRAPHICS_EXCEPTION, "the QMD is wrong: " __VA_ARGS__)

static uint64_t volume(const uint32_t size[AXES])
{
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &product) ? UINT64_MAX : product;
}

static enum outcome read_shape(struct channel *channel, const struct qmd *qmd, struct sm_launch *launch)
{
    static const struct {
        enum qmd_field grid, block, cluster, cooperative;
    } fields[AXES] = {
        {QMD_GRID_WIDTH, QMD_CTA_THREAD_DIMENSION0, QMD_GPC_CGA_WIDTH, QMD_GPU_CGA_WIDTH},
        {QMD_GRID_HEIGHT, QMD_CTA_THREAD_DIMENSION1, QMD_GPC_CGA_HEIGHT, QMD_GPU_CGA_HEIGHT},
        {QMD_GRID_DEPTH, QMD_CTA_THREAD_DIMENSION2, QMD_GPC_CGA_DEPTH, QMD_GPU_CGA_DEPTH},
    };
    enum qmd_type type = qmd_get(qmd, QMD_TYPE);
    if (type < QMD_PLAIN_GRID || type > QMD_COOPERATIVE_CLUSTERS)
        return REJECT(channel, "type %u is not modelled", type);
    bool clusters = type == QMD_CLUSTER_GRID || type == QMD_COOPERATIVE_CLUSTERS;
    launch->cooperative = type >= QMD_COOPERATIVE_GRID;
    for (unsigned axis = 0; axis < AXES; axis++) {
        uint64_t count = qmd_get(qmd, fields[axis].grid);
        if (launch->cooperative && count != 1)
            return REJECT(channel, "a cooperative grid is 1x1x1, with its blocks in GPU_CGA_*");
        if (launch->cooperative)
            count = qmd_get(qmd, fields[axis].cooperative);
        launch->cluster[axis] = clusters ? qmd_get(qmd, fields[axis].cluster) : 0;
        launch->grid[axis] = clusters ? count * launch->cluster[axis] : count;
        launch->block[axis] = qmd_get(qmd, fields[axis].block);
    }
    if (clusters && (!volume(launch->cluster) || volume(launch->cluster) > settings.chip->max_cluster_blocks))
        return REJECT(channel, "a cluster has %" PRIu64 " blocks", volume(launch->cluster));
    if (!volume(launch->block) || volume(launch->block) > MAX_BLOCK_THREADS || launch->block[2] > MAX_BLOCK_DEPTH)
        return REJECT(channel, "a block has %ux%ux%u threads", launch->block[0], launch->block[1], launch->block[2]);
    return DONE;
}

/* A card would wait for ever for SMs that the mask has taken away. */
static enum outcome read_mask(struct channel *channel, const struct qmd *qmd, struct sm_launch *launch)
{
    struct chip_tpc tpcs[SM_MAX_TPCS];
    unsigned sms_of_gpc[SM_MAX_TPCS] = {0}, most_in_gpc = 0;
    uint32_t words[SM_MAX_TPCS / UINT32_WIDTH], any = 0;
    for (unsigned word = 0; word < COUNT_OF(words); word++)
        any |= words[word] = qmd_get(qmd, qmd_element(QMD_TPC_DISABLE_MASK, word));
    if (!any || !qmd_get(qmd, QMD_TPC_DISABLE_MASK_VALID))
        return DONE;
    chip_list_tpcs(settings.chip, tpcs);
    for (unsigned sm = 0; sm < settings.chip->sm.count; sm++) {
        const struct chip_tpc *tpc = &tpcs[sm / CHIP_SMS_PER_TPC];
        if (words[tpc->mask_bit / UINT32_WIDTH] >> tpc->mask_bit % UINT32_WIDTH & 1)
            continue;
        launch->sms[launch->sm_count++] = sm;
        sms_of_gpc[tpc->virtual_gpc]++;
        most_in_gpc = MAX(most_in_gpc, sms_of_gpc[tpc->virtual_gpc]);
    }
    if (most_in_gpc < MAX(volume(launch->cluster), 1))
        return REJECT(channel, "its mask leaves no GPC more than %u SMs", most_in_gpc);
    return DONE;
}

/* The shared memory of an SM under a configuration, which is KiB / 4 + 1; -1 for one that an SM does not have */
static int64_t configured_shared_bytes(uint64_t configuration)
{
    const unsigned *sizes_kib = settings.chip->shared_sizes_kib;
    for (size_t i = 0; i < CHIP_MAX_SHARED_SIZES && (!i || sizes_kib[i]); i++)
        if (configuration == sizes_kib[i] * KIB / SHARED_CONFIGURATION_UNIT + 1)
            return sizes_kib[i] * KIB;
    return -1;
}

static enum outcome check_resources(struct channel *channel, const struct qmd *qmd, const struct sm_launch *launch)
{
    int64_t least = configured_shared_bytes(qmd_get(qmd, QMD_MIN_SM_CONFIG_SHARED_MEM_SIZE));
    int64_t target = configured_shared_bytes(qmd_get(qmd, QMD_TARGET_SM_CONFIG_SHARED_MEM_SIZE));
    int64_t most = configured_shared_bytes(qmd_get(qmd, QMD_MAX_SM_CONFIG_SHARED_MEM_SIZE));
    if (launch->shared_bytes % SHARED_UNIT || least < launch->shared_bytes || target < least || most < target)
        return REJECT(channel,
                      "%u bytes of shared memory must be a multiple of 128 and fit three rising SM configurations",
                      launch->shared_bytes);
    if (!launch->registers || launch->registers > MAX_REGISTERS || launch->barriers > MAX_BARRIERS)
        return REJECT(channel, "it has %u registers and %u barriers", launch->registers, launch->barriers);

    uint64_t warps = divide_up(volume(launch->block), CHIP_WARP_THREADS);
    uint64_t warp_registers = align_up(launch->registers, REGISTER_UNIT) * CHIP_WARP_THREADS;
    uint64_t sm_warps = MIN(CHIP_SM_REGISTERS / SM_QUARTERS / warp_registers * SM_QUARTERS, settings.chip->sm.warps);
    uint64_t sm_blocks = MIN(sm_warps / warps, settings.chip->sm.blocks);
    if (launch->shared_bytes)
        sm_blocks = MIN(sm_blocks, (uint64_t)most / launch->shared_bytes);
    if (!sm_blocks)
        return REJECT(channel, "%" PRIu64 " warps with %u registers do not fit an SM", warps, launch->registers);
    uint64_t all_blocks = sm_blocks * (launch->sm_count ?: settings.chip->sm.count);
    if (launch->cooperative && volume(launch->grid) > all_blocks)
        return REJECT(channel, "only %" PRIu64 " blocks of this cooperative grid fit the GPU at once", all_blocks);
    return DONE;
}

/* The SMs keep local memory themselves. The area is only checked, since the hardware would use it. */
static enum outcome check_local_memory(struct channel *channel, const struct sm_launch *launch)
{
    uint64_t thread_bytes = (uint64_t)launch->local_low_bytes + launch->local_high_bytes;
    uint64_t needed = thread_bytes * CHIP_WARP_THREADS * settings.chip->sm.warps * CHIP_SMS_PER_TPC;
    uint64_t tpc_bytes = STATE64(channel->group->compute, COMPUTE_LOCAL_BYTES_PER_TPC);
    uint32_t tpcs = STATE(channel->group->compute, COMPUTE_LOCAL_TPC_COUNT);
    if (!thread_bytes)
        return DONE;
    if (launch->local_low_bytes % LOCAL_UNIT || launch->local_high_bytes % LOCAL_UNIT)
        return REJECT(channel, "local memory sizes are multiples of 16");
    if (tpc_bytes < needed || tpcs < chip_tpcs(settings.chip))
        return REJECT(channel,
                      "%" PRIu64 " bytes of local memory for each thread need %#" PRIx64 " for each of %u TPCs; "
                      "the channel has %#" PRIx64 " for each of %u",
                      thread_bytes, needed, chip_tpcs(settings.chip), tpc_bytes, tpcs);
    return memory_check(channel, STATE64(channel->group->compute, COMPUTE_LOCAL_MEMORY),
                        tpc_bytes * chip_tpcs(settings.chip), true, "local memory");
}

/* A card minds a bank that runs past its memory only when that part is read. tinygrad's do so. */
static uint32_t mapped_part(struct channel *channel, uint64_t address, uint32_t bytes)
{
    memory_hold(channel);
    uint64_t end = page_tables_find_room(channel->description.tables, align_down(address, CHIP_SMALL_PAGE),
                                         CHIP_SMALL_PAGE, CHIP_SMALL_PAGE);
    memory_let_go(channel);
    return end > address ? MIN(bytes, end - address) : 0;
}

static enum outcome read_banks(struct channel *channel, const struct qmd *qmd, struct sm_launch *launch)
{
    for (unsigned i = 0; i < QMD_CONSTANT_BUFFERS; i++) {
        if (!qmd_get(qmd, qmd_element(QMD_CONSTANT_BUFFER_VALID, i)))
            continue;
        uint64_t address = qmd_get(qmd, qmd_element(QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, i)) << BANK_ADDRESS_SHIFT;
        uint32_t bytes = qmd_get(qmd, qmd_element(QMD_CONSTANT_BUFFER_SIZE_SHIFTED4, i)) << BANK_SIZE_SHIFT;
        if (bytes > MAX_BANK_BYTES)
            return REJECT(channel, "constant bank %u has %u bytes", i, bytes);
        if (!qmd_get(qmd, qmd_element(QMD_CONSTANT_BUFFER_PREFETCH, i)))
            bytes = mapped_part(channel, address, bytes) ?: bytes;
        if (memory_check(channel, address, bytes, false, "a constant bank") == FAILED)
            return FAILED;
        launch->constant_banks[i].address = address;
        launch->constant_banks[i].bytes = bytes;
    }
    return DONE;
}

/* A prefetch faults like any other read, whether or not the code gets that far. */
static enum outcome check_prefetch(struct channel *channel, const struct qmd *qmd)
{
    return memory_check(channel, qmd_get(qmd, QMD_PROGRAM_PREFETCH_ADDRESS_SHIFTED) * QMD_PREFETCH_UNIT,
                        qmd_get(qmd, QMD_PROGRAM_PREFETCH_SIZE) * QMD_PREFETCH_UNIT, false, "the code to prefetch");
}

/* The module gives a byte to each half of the number, and a QMD four bits. A QMD may leave it out. */
static uint32_t sass_version(void)
{
    uint32_t version = settings.chip->sm_version;
    return BITS_PUT(BITS(7, 4), BITS_GET(BITS(15, 8), version)) | BITS_GET(BITS(3, 0), version);
}

enum outcome launch_from_qmd(struct channel *channel, const struct qmd *qmd, struct sm_launch *launch)
{
    const uint32_t *state = channel->group->compute;
    *launch = (struct sm_launch){
        .space = page_tables_sm_space(channel->description.tables),
        .program_address = qmd_get(qmd, QMD_PROGRAM_ADDRESS),
        .registers = qmd_get(qmd, QMD_REGISTER_COUNT),
        .barriers = qmd_get(qmd, QMD_BARRIER_COUNT),
        .shared_bytes = qmd_get(qmd, QMD_SHARED_MEMORY_SIZE),
        .local_low_bytes = qmd_get(qmd, QMD_SHADER_LOCAL_MEMORY_LOW_SIZE),
        .local_high_bytes = qmd_get(qmd, QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE),
        .shared_window = STATE64(state, COMPUTE_SHARED_WINDOW),
        .local_window = STATE64(state, COMPUTE_LOCAL_WINDOW),
        .texture_headers = STATE64(state, COMPUTE_TEXTURE_POOL),
        .samplers = STATE64(state, COMPUTE_SAMPLER_POOL),
        .last_texture_header = STATE(state, COMPUTE_TEXTURE_POOL_LAST),
        .last_sampler = STATE(state, COMPUTE_SAMPLER_POOL_LAST),
        .has_version_1_headers = !chip_has(CHIP_HAS_TEXTURE_HEADERS_2),
        .has_gob_formats = chip_has(CHIP_HAS_GOB_FORMATS),
        .check_hazards = settings.check_hazards,
    };
    if (read_shape(channel, qmd, launch) == FAILED || read_mask(channel, qmd, launch) == FAILED)
        return FAILED;
    if (!volume(launch->grid))
        return DONE;
    if (qmd_get(qmd, QMD_SASS_VERSION) && qmd_get(qmd, QMD_SASS_VERSION) != sass_version())
        return REJECT(channel, "its SASS version is %#" PRIx64, qmd_get(qmd, QMD_SASS_VERSION));
    if (launch->program_address % PROGRAM_ALIGNMENT)
        return REJECT(channel, "the program, at %#" PRIx64 ", is misaligned", launch->program_address);
    if (!launch->shared_window || launch->shared_window % SHARED_WINDOW_BYTES || !launch->local_window ||
        launch->local_window % LOCAL_WINDOW_BYTES)
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION,
                            "the channel needs a shared window aligned to 4 GiB and a local one aligned to 16 MiB");
    if (check_resources(channel, qmd, launch) == FAILED || check_local_memory(channel, launch) == FAILED ||
        check_prefetch(channel, qmd) == FAILED)
        return FAILED;
    return read_banks(channel, qmd, launch);
}
