/* The commands of a channel, but for launches. */
#include "kmd-interface/plain/plain.h"

enum { TEXTURE_HEADER_VERSION = 1, EVERY_SM = 0xff };

static void push_compute_context(struct kmd_channel *channel)
{
    const struct kmd_group *group = channel->group;
    const struct kmd_gpu *gpu = group->space->gpu;
    PUSH(channel, COMPUTE, SHARED_WINDOW_HIGH, HIGH_LOW(group->space->shared_window));
    PUSH(channel, COMPUTE, LOCAL_WINDOW_HIGH, HIGH_LOW(group->space->local_window));
    if (gpu->generation->has_headers_2)
        PUSH(channel, COMPUTE, SET_TEXTURE_HEADER_VERSION, TEXTURE_HEADER_VERSION);
    if (!gpu->generation->states_versions)
        return;
    PUSH(channel, COMPUTE, SET_SPA_VERSION,
         BITS_PUT(COMPUTE_SET_SPA_VERSION_MAJOR, gpu->target->major) |
             BITS_PUT(COMPUTE_SET_SPA_VERSION_MINOR, gpu->target->minor));
    PUSH(channel, COMPUTE, SET_QMD_VERSION,
         BITS_PUT(COMPUTE_SET_QMD_VERSION_CURRENT, qmd4_operations.version) |
             BITS_PUT(COMPUTE_SET_QMD_VERSION_OLDEST, qmd4_operations.oldest_version));
    unsigned warps = gpu->sm_count * (gpu->target->limits.threads_per_sm / TARGET_WARP_THREADS);
    for (unsigned counter = COMPUTE_CWD_REF_COUNTERS; counter-- > 0;)
        PUSH(channel, COMPUTE, SET_CWD_REF_COUNTER,
             BITS_PUT(COMPUTE_SET_CWD_REF_COUNTER_SELECT, counter) |
                 BITS_PUT(COMPUTE_SET_CWD_REF_COUNTER_VALUE, warps));
    PUSH(channel, COMPUTE, SPAN_AREA_HIGH, HIGH_LOW(group->spans.address), group->span_bytes);
    PUSH(channel, COMPUTE, LOCAL_TPC_COUNT, gpu->tpc_count);
}

/* The channels of a group share the engine's state, so only the first sets it. */
void push_engine_setup(struct kmd_channel *channel, bool first_of_group)
{
    const struct kmd_generation *generation = channel->group->space->gpu->generation;
    bool compute = channel->group->engine == KMD_COMPUTE;
    uint32_t class = compute ? generation->compute_class : generation->copy_class;
    push_words(channel, HEADER_INCREMENT, compute ? SUBCHANNEL_COMPUTE : SUBCHANNEL_COPY, HOST_SET_OBJECT, &class,
               sizeof class);
    if (compute && first_of_group)
        push_compute_context(channel);
}

void kmd_push_acquire(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes,
                      enum kmd_condition condition)
{
    static const enum host_semaphore_operation operations[] = {
        [KMD_AT_LEAST] = SEM_ACQUIRE_AT_LEAST,
        [KMD_AT_LEAST_CIRCULAR] = SEM_ACQUIRE_CIRCULAR,
        [KMD_EQUAL] = SEM_ACQUIRE_EQUAL,
        [KMD_ANY_BIT_SET] = SEM_ACQUIRE_AND,
        [KMD_ANY_BIT_CLEAR_IN_BOTH] = SEM_ACQUIRE_NOR,
    };
    if (UNLIKELY(channel->plain))
        address = alias_of(channel->group->space, address);
    PUSH(channel, HOST, SEM_ADDRESS_LOW, LOW_HIGH(address), LOW_HIGH(value),
         BITS_PUT(HOST_SEM_EXECUTE_OPERATION, operations[condition]) |
             BITS_PUT(HOST_SEM_EXECUTE_SWITCH_WHILE_WAITING, true) |
             BITS_PUT(HOST_SEM_EXECUTE_PAYLOAD_64, bytes == sizeof(uint64_t)));
}

static void push_report(struct kmd_channel *channel, uint64_t address, uint64_t value, enum release_size size,
                        bool flushes)
{
    PUSH(channel, COMPUTE, REPORT_PAYLOAD_LOW, LOW_HIGH(value), LOW_HIGH(address),
         BITS_PUT(COMPUTE_REPORT_EXECUTE_OPERATION, COMPUTE_RELEASE) | BITS_PUT(COMPUTE_REPORT_EXECUTE_SIZE, size) |
             BITS_PUT(COMPUTE_REPORT_EXECUTE_PAYLOAD_64, size == RELEASE_TWO_WORDS) |
             BITS_PUT(COMPUTE_REPORT_EXECUTE_NO_FLUSH, !flushes));
}

/* The engine makes the write, not the host unit, which would pass the engine's work. */
void kmd_push_release(struct kmd_channel *channel, uint64_t address, uint64_t value, unsigned bytes)
{
    bool wide = bytes == sizeof(uint64_t);
    if (UNLIKELY(channel->plain)) {
        plain_push_release(channel, address, value, bytes);
        return;
    }
    if (channel->group->engine == KMD_COMPUTE) {
        push_report(channel, address, value, wide ? RELEASE_TWO_WORDS : RELEASE_ONE_WORD, true);
        return;
    }
    PUSH(channel, COPY, SEMAPHORE_HIGH, HIGH_LOW(address), LOW_HIGH(value));
    PUSH(channel, COPY, LAUNCH_DMA,
         BITS_PUT(COPY_LAUNCH_DMA_FLUSH, true) | BITS_PUT(COPY_LAUNCH_DMA_SEMAPHORE, COPY_RELEASE) |
             BITS_PUT(COPY_LAUNCH_DMA_PAYLOAD_64, wide));
}

void kmd_push_done(struct kmd_channel *channel, struct kmd_fence done)
{
    if (UNLIKELY(channel->plain))
        plain_push_done(channel, done);
    else
        kmd_push_release(channel, (uint64_t)done.timeline, done.value, sizeof done.value);
}

void kmd_push_wait_done(struct kmd_channel *channel, struct kmd_fence done)
{
    if (channel->plain || channel->group->engine != KMD_COMPUTE)
        kmd_push_done(channel, done);
    else
        push_report(channel, (uint64_t)done.timeline, done.value, RELEASE_TWO_WORDS, false);
}

void kmd_push_timestamp(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    if (UNLIKELY(channel->plain)) {
        plain_push_timestamp(channel, time, done);
        return;
    }
    push_report(channel, time.address, time.serial, RELEASE_FOUR_WORDS, false);
    bool follows_work = !kmd_fence_reached((struct kmd_fence){done.timeline, done.value - 1});
    push_report(channel, (uint64_t)done.timeline, done.value, RELEASE_TWO_WORDS, follows_work);
}

void kmd_push_time(struct kmd_channel *channel, struct kmd_time_request time, struct kmd_fence done)
{
    if (channel->group->engine != KMD_COMPUTE) {
        uint64_t address = channel->plain ? alias_of(channel->group->space, time.address) : time.address;
        PUSH(channel, COPY, SEMAPHORE_HIGH, HIGH_LOW(address), time.serial);
        PUSH(channel, COPY, LAUNCH_DMA,
             BITS_PUT(COPY_LAUNCH_DMA_FLUSH, true) | BITS_PUT(COPY_LAUNCH_DMA_SEMAPHORE, COPY_RELEASE_WITH_TIMESTAMP));
    } else if (channel->plain) {
        plain_push_time(channel, time, done);
    } else {
        push_report(channel, time.address, time.serial, RELEASE_FOUR_WORDS, false);
    }
}

void kmd_push_store(struct kmd_channel *channel, uint64_t address, const void *data, size_t bytes)
{
    if (LIKELY(!channel->plain)) {
        push_store(channel, address, data, bytes);
        return;
    }
    PUSH(channel, COMPUTE, LINE_LENGTH_IN, bytes, 1, HIGH_LOW(address));
    PUSH_SMALL(channel, COMPUTE, LAUNCH_DMA, /* with a flush, as NVK sends it */
               BITS_PUT(COMPUTE_LAUNCH_DMA_PITCH, true) | BITS_PUT(COMPUTE_LAUNCH_DMA_COMPLETION, COMPUTE_DMA_FLUSH));
    push_words(channel, HEADER_SAME, SUBCHANNEL_COMPUTE, COMPUTE_LOAD_INLINE_DATA, data, bytes);
}

void kmd_push_code_invalidation(struct kmd_channel *channel)
{
    PUSH_SMALL(channel, COMPUTE, INVALIDATE_SHADER_CACHES_NO_WFI,
               BITS_PUT(COMPUTE_INVALIDATE_SHADER_CACHES_NO_WFI_INSTRUCTION, true) |
                   BITS_PUT(COMPUTE_INVALIDATE_SHADER_CACHES_NO_WFI_CONSTANT, true));
}

void kmd_push_local_memory(struct kmd_channel *channel)
{
    const struct kmd_group *group = channel->group;
    const struct kmd_gpu *gpu = group->space->gpu;
    PUSH(channel, COMPUTE, LOCAL_MEMORY_HIGH, HIGH_LOW(group->local_address));
    PUSH(channel, COMPUTE, LOCAL_BYTES_PER_TPC_HIGH,
         HIGH_LOW(kmd_local_bytes_per_tpc(&gpu->target->limits, group->stack_bytes)),
         gpu->generation->states_versions ? gpu->tpc_count : EVERY_SM);
}

static uint32_t transfer_flags(uint32_t rows, bool tiled_to, bool tiled_from)
{
    return BITS_PUT(COPY_LAUNCH_DMA_TRANSFER, COPY_NOT_PIPELINED) | BITS_PUT(COPY_LAUNCH_DMA_SRC_PITCH, !tiled_from) |
           BITS_PUT(COPY_LAUNCH_DMA_DST_PITCH, !tiled_to) |
           BITS_PUT(COPY_LAUNCH_DMA_MULTI_LINE, rows > 1 || tiled_to || tiled_from);
}

/* The source's method has the same fields. */
static uint32_t block_size(const struct kmd_channel *channel, struct tiling tiling)
{
    bool has_formats = channel->group->space->gpu->generation->has_gob_formats;
    return BITS_PUT(COPY_DST_BLOCK_SIZE_GOB_FORMAT, has_formats ? tiling.gob_format : 0) |
           BITS_PUT(COPY_DST_BLOCK_SIZE_HEIGHT, tiling.height_shift) |
           BITS_PUT(COPY_DST_BLOCK_SIZE_DEPTH, tiling.depth_shift) |
           BITS_PUT(COPY_DST_BLOCK_SIZE_GOB_HEIGHT, GOB_HEIGHT_CODE);
}

void kmd_push_copy(struct kmd_channel *channel, struct kmd_rows to, struct kmd_rows from, uint32_t row_bytes,
                   uint32_t rows)
{
    PUSH(channel, COPY, OFFSET_IN_HIGH, HIGH_LOW(from.address), HIGH_LOW(to.address), from.pitch, to.pitch, row_bytes,
         rows);
    if (to.tiling.rows) {
        PUSH(channel, COPY, DST_BLOCK_SIZE, block_size(channel, to.tiling), to.tiling.row_bytes, to.tiling.rows,
             to.tiling.slices, to.origin[2]);
        PUSH(channel, COPY, DST_ORIGIN_X, to.origin[0], to.origin[1]);
    }
    if (from.tiling.rows) {
        PUSH(channel, COPY, SRC_BLOCK_SIZE, block_size(channel, from.tiling), from.tiling.row_bytes, from.tiling.rows,
             from.tiling.slices, from.origin[2]);
        PUSH(channel, COPY, SRC_ORIGIN_X, from.origin[0], from.origin[1]);
    }
    PUSH(channel, COPY, LAUNCH_DMA, transfer_flags(rows, to.tiling.rows, from.tiling.rows));
}
