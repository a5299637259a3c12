/* The methods of the compute engine. Most only set state, which a launch reads. */
#include "kmd-interface/abi/method_names.h"
#include "softgpu/engines/channel.h"

#include <inttypes.h>

enum { SHORT_QMD_BYTES = 256 };

static enum outcome begin_inline_copy(struct channel *channel, uint32_t word)
{
    if (!BITS_GET(COMPUTE_LAUNCH_DMA_PITCH, word) || BITS_GET(COMPUTE_LAUNCH_DMA_COMPLETION, word) > COMPUTE_DMA_FLUSH)
        return channel_fail(channel, XID_BAD_METHOD, "only pitch layout without a semaphore is modelled");
    channel->inline_done = 0;
    channel->inline_bytes = align_up(STATE(channel->group->compute, COMPUTE_LINE_LENGTH_IN), sizeof(uint32_t)) *
                            STATE(channel->group->compute, COMPUTE_LINE_COUNT);
    return DONE;
}

/* Each line begins with a new word. */
enum outcome compute_inline_data(struct channel *channel, const uint32_t *words, size_t count)
{
    uint64_t length = STATE(channel->group->compute, COMPUTE_LINE_LENGTH_IN), padded = align_up(length, sizeof *words);
    if (count * sizeof *words > channel->inline_bytes - channel->inline_done)
        return channel_fail(channel, XID_BAD_METHOD, "there is more data than LAUNCH_DMA announced");
    while (count) {
        uint64_t line = channel->inline_done / padded, column = channel->inline_done % padded;
        uint64_t piece = MIN(count * sizeof *words, padded - column);
        uint64_t address = STATE64(channel->group->compute, COMPUTE_OFFSET_OUT) +
                           line * STATE(channel->group->compute, COMPUTE_PITCH_OUT) + column;
        if (memory_write(channel, address, words, MIN(piece, length - column), "the destination") == FAILED)
            return FAILED;
        channel->inline_done += piece;
        words += piece / sizeof *words;
        count -= piece / sizeof *words;
    }
    return DONE;
}

/* The last word of an inline QMD stores it and schedules it. */
static enum outcome take_inline_qmd_word(struct channel *channel, uint32_t method)
{
    uint32_t high = STATE(channel->group->compute, COMPUTE_INLINE_QMD_HIGH);
    size_t bytes = BITS_GET(COMPUTE_INLINE_QMD_HIGH_IS_384_BYTES, high) ? sizeof(struct qmd) : SHORT_QMD_BYTES;
    if (method != COMPUTE_LOAD_INLINE_QMD_DATA + bytes - sizeof(uint32_t))
        return DONE;
    uint64_t address = (BITS_GET(COMPUTE_INLINE_QMD_HIGH_ADDRESS, high) << UINT32_WIDTH |
                        STATE(channel->group->compute, COMPUTE_INLINE_QMD_LOW))
                       << QMD_ADDRESS_SHIFT;
    if (address >= CHANNEL_ADDRESS_LIMIT)
        return channel_fail(channel, XID_BAD_METHOD, "the QMD, at %#" PRIx64 ", must lie below 2^40", address);
    if (memory_write(channel, address, &STATE(channel->group->compute, COMPUTE_LOAD_INLINE_QMD_DATA), bytes,
                     "the QMD") == FAILED)
        return FAILED;
    return scheduler_act(channel, address, PCAS_INVALIDATE_COPY_SCHEDULE);
}

static enum outcome send_pcas(struct channel *channel, enum pcas_action action)
{
    return scheduler_act(channel, (uint64_t)STATE(channel->group->compute, COMPUTE_SEND_PCAS_A) << QMD_ADDRESS_SHIFT,
                         action);
}

/* As on hardware, this does not wait for running grids. */
static enum outcome report(struct channel *channel, uint32_t operation, const struct release *release, bool awaken)
{
    if (operation != COMPUTE_RELEASE)
        return channel_fail(channel, XID_BAD_METHOD, "only releases are modelled");
    enum outcome outcome = semaphore_release(channel, release);
    if (outcome == DONE && awaken)
        channel_interrupt(channel, SUBCHANNEL_COMPUTE);
    return outcome;
}

static enum outcome report_32(struct channel *channel, uint32_t word)
{
    struct release release = {
        .address = STATE64(channel->group->compute, COMPUTE_SEMAPHORE),
        .payload = STATE(channel->group->compute, COMPUTE_SEMAPHORE_PAYLOAD),
        .timestamp = !BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_ONE_WORD, word),
        .reduces = BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_REDUCE, word),
        .is_signed = BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_SIGNED, word),
        .reduction = BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_REDUCTION, word),
    };
    return report(channel, BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_OPERATION, word), &release,
                  BITS_GET(COMPUTE_SEMAPHORE_EXECUTE_AWAKEN, word));
}

static enum outcome report_64(struct channel *channel, uint32_t word)
{
    struct release release = {
        .address = STATE64(channel->group->compute, COMPUTE_REPORT_ADDRESS),
        .payload = STATE64(channel->group->compute, COMPUTE_REPORT_PAYLOAD),
        .reduces = BITS_GET(COMPUTE_REPORT_EXECUTE_REDUCE, word),
        .is_signed = BITS_GET(COMPUTE_REPORT_EXECUTE_SIGNED, word),
        .reduction = BITS_GET(COMPUTE_REPORT_EXECUTE_REDUCTION, word),
    };
    if (release_set_size(channel, &release, BITS_GET(COMPUTE_REPORT_EXECUTE_SIZE, word),
                         BITS_GET(COMPUTE_REPORT_EXECUTE_PAYLOAD_64, word)) == FAILED)
        return FAILED;
    return report(channel, BITS_GET(COMPUTE_REPORT_EXECUTE_OPERATION, word), &release,
                  BITS_GET(COMPUTE_REPORT_EXECUTE_AWAKEN, word) || BITS_GET(COMPUTE_REPORT_EXECUTE_TRAP, word));
}

enum outcome compute_method(struct channel *channel, uint32_t method)
{
    uint32_t word = STATE(channel->group->compute, method);
    if (channel->inline_done != channel->inline_bytes)
        return channel_fail(channel, XID_BAD_METHOD, "%" PRIu64 " bytes of inline data are missing before it",
                            channel->inline_bytes - channel->inline_done);
    if (is_inline_qmd_method(SUBCHANNEL_COMPUTE, method))
        return take_inline_qmd_word(channel, method);
    switch (method) {
    case COMPUTE_LAUNCH_DMA: return begin_inline_copy(channel, word);
    case COMPUTE_SEMAPHORE_EXECUTE: return report_32(channel, word);
    case COMPUTE_REPORT_EXECUTE: return report_64(channel, word);
    case COMPUTE_SEND_SIGNALING_PCAS2_B:
        return send_pcas(channel, BITS_GET(COMPUTE_SEND_SIGNALING_PCAS2_B_ACTION, word));
    case COMPUTE_SEND_SIGNALING_PCAS_B: return send_pcas(channel, word); /* its two bits are the first four actions */

    case COMPUTE_WAIT_FOR_IDLE:
    case COMPUTE_INVALIDATE_SAMPLER_CACHE:
    case COMPUTE_INVALIDATE_TEXTURE_HEADER_CACHE:
    case COMPUTE_INVALIDATE_TEXTURE_DATA_CACHE: return channel_wait_for_idle(channel);

    case COMPUTE_INVALIDATE_SHADER_CACHES:
        if (channel_wait_for_idle(channel) == BLOCKED)
            return BLOCKED;
        __attribute__((fallthrough));
    case COMPUTE_INVALIDATE_SHADER_CACHES_NO_WFI:
        if (BITS_GET(COMPUTE_INVALIDATE_SHADER_CACHES_INSTRUCTION, word))
            sm_invalidate_code(page_tables_sm_space(channel->description.tables));
        return DONE;
    default: return DONE;
    }
}
