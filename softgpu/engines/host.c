/* The host: it fetches a channel's ring and push buffers, runs its own methods, and passes the others to an engine. */
#include "kmd-interface/abi/method_names.h"
#include "softgpu/engines/channel.h"

#include <inttypes.h>

enum {
    ENTRIES_PER_STEP = 32,
    OVERTAKEN_COPY_DELAY_NS = 300000, /* long enough for a driver that trusts the release to see stale data */
};

/* For each method the bits that it may have set; 0 for one that is not modelled */
static uint32_t allowed_bits[SUBCHANNELS][METHOD_LIMIT / sizeof(uint32_t)];
static pthread_once_t allowed_bits_once = PTHREAD_ONCE_INIT;

static void forbid_bits(enum subchannel subchannel, uint32_t method, uint32_t bits)
{
    STATE(allowed_bits[subchannel], method) &= ~bits;
}

/* The lists of methods have what any chip has. */
static void forbid_what_the_chip_lacks(void)
{
    const uint32_t beyond_40_bits = ~(uint32_t)((CHANNEL_ADDRESS_LIMIT - 1) >> UINT32_WIDTH);
    if (!chip_has(CHIP_HAS_PCAS2))
        forbid_bits(SUBCHANNEL_COMPUTE, COMPUTE_SEND_SIGNALING_PCAS2_B, UINT32_MAX);
    if (!chip_has(CHIP_HAS_WIDE_SEMAPHORES)) {
        for (uint32_t method = COMPUTE_REPORT_PAYLOAD_LOW; method <= COMPUTE_REPORT_EXECUTE; method += sizeof method)
            forbid_bits(SUBCHANNEL_COMPUTE, method, UINT32_MAX);
        forbid_bits(SUBCHANNEL_COPY, COPY_SEMAPHORE_PAYLOAD_HIGH, UINT32_MAX);
        forbid_bits(SUBCHANNEL_COPY, COPY_LAUNCH_DMA, BITS_PUT(COPY_LAUNCH_DMA_PAYLOAD_64, true));
    }
    if (!chip_has(CHIP_HAS_WIDE_ADDRESSES)) {
        forbid_bits(SUBCHANNEL_HOST, HOST_SEM_ADDRESS_HIGH, beyond_40_bits);
        forbid_bits(SUBCHANNEL_COMPUTE, COMPUTE_SEMAPHORE_HIGH, beyond_40_bits);
        forbid_bits(SUBCHANNEL_COMPUTE, COMPUTE_REPORT_ADDRESS_HIGH, beyond_40_bits);
    }
    if (!chip_has(CHIP_HAS_TEXTURE_HEADERS_2))
        forbid_bits(SUBCHANNEL_COMPUTE, COMPUTE_SET_TEXTURE_HEADER_VERSION, UINT32_MAX);
    if (!chip_has(CHIP_HAS_GOB_FORMATS)) {
        forbid_bits(SUBCHANNEL_COPY, COPY_DST_BLOCK_SIZE, BITS_PUT(COPY_DST_BLOCK_SIZE_GOB_FORMAT, UINT32_MAX));
        forbid_bits(SUBCHANNEL_COPY, COPY_SRC_BLOCK_SIZE, BITS_PUT(COPY_SRC_BLOCK_SIZE_GOB_FORMAT, UINT32_MAX));
    }
}

static void list_allowed_bits(void)
{
    for (const struct method_info *info = method_infos; info < method_infos + COUNT_OF(method_infos); info++) {
        uint32_t bits = method_field_bits(info->subchannel, info->method);
        STATE(allowed_bits[info->subchannel], info->method) = bits ? bits : UINT32_MAX;
    }
    for (unsigned i = 0; i < QMD_WORDS; i++)
        STATE(allowed_bits[SUBCHANNEL_COMPUTE], COMPUTE_LOAD_INLINE_QMD_DATA + i * sizeof(uint32_t)) = UINT32_MAX;
    forbid_what_the_chip_lacks();
}

static bool is_acquired(enum host_semaphore_operation operation, bool wide, uint64_t value, uint64_t payload)
{
    uint64_t mask = wide ? UINT64_MAX : UINT32_MAX;
    payload &= mask;
    switch (operation) {
    case SEM_ACQUIRE_EQUAL: return value == payload;
    case SEM_ACQUIRE_AT_LEAST: return value >= payload;
    case SEM_ACQUIRE_CIRCULAR: return ((value - payload) & mask) <= mask / 2;
    case SEM_ACQUIRE_AND: return value & payload;
    default: return ~(value | payload) & mask;
    }
}

static enum outcome execute_semaphore(struct channel *channel, uint32_t word)
{
    enum host_semaphore_operation operation = BITS_GET(HOST_SEM_EXECUTE_OPERATION, word);
    struct release release = {
        .address = STATE64(channel->host, HOST_SEM_ADDRESS),
        .payload = STATE64(channel->host, HOST_SEM_PAYLOAD),
        .wide = BITS_GET(HOST_SEM_EXECUTE_PAYLOAD_64, word),
        .timestamp = BITS_GET(HOST_SEM_EXECUTE_TIMESTAMP, word),
        .reduces = operation == SEM_REDUCTION,
        .is_signed = !BITS_GET(HOST_SEM_EXECUTE_UNSIGNED, word),
    };
    if (operation > SEM_REDUCTION ||
        (release.reduces && !reduction_of_host(BITS_GET(HOST_SEM_EXECUTE_REDUCTION, word), &release.reduction)))
        return channel_fail(channel, XID_BAD_PUSH_BUFFER, "%#x names no operation", word);

    if (operation != SEM_RELEASE && operation != SEM_REDUCTION) {
        uint64_t value;
        if (semaphore_read(channel, release.address, release.wide, &value) == FAILED)
            return FAILED;
        return is_acquired(operation, release.wide, value, release.payload) ? DONE : BLOCKED;
    }
    if (BITS_GET(HOST_SEM_EXECUTE_WAIT_FOR_IDLE, word)) {
        enum outcome outcome = channel_wait_for_idle(channel);
        if (outcome != DONE)
            return outcome;
    } else if (channel->copy_pending) {
        uint64_t overtaken = chip_nanoseconds() + OVERTAKEN_COPY_DELAY_NS;
        channel->copy_not_before = MAX(channel->copy_not_before, overtaken);
    }
    return semaphore_release(channel, &release);
}

static enum outcome bind_object(struct channel *channel, enum subchannel subchannel, uint32_t class)
{
    bool fits = (subchannel == SUBCHANNEL_COMPUTE && class == settings.chip->compute_class) ||
                (subchannel == SUBCHANNEL_COPY && class == settings.chip->copy_class);
    if (!fits || !channel->objects[subchannel])
        return channel_fail(channel, XID_BAD_PUSH_BUFFER,
                            "SET_OBJECT: the channel has no object of class %#x for subchannel %u", class, subchannel);
    channel->bound[subchannel] = true;
    return DONE;
}

static enum outcome host_method(struct channel *channel, enum subchannel subchannel, uint32_t method, uint32_t word)
{
    STATE(channel->host, method) = word;
    switch (method) {
    case HOST_SET_OBJECT: return bind_object(channel, subchannel, word);
    case HOST_SEM_EXECUTE: return execute_semaphore(channel, word);
    case HOST_WFI: return channel_wait_for_idle(channel);
    case HOST_NON_STALL_INTERRUPT: channel_interrupt(channel, SUBCHANNEL_HOST); return DONE;
    case HOST_MEM_OP_D: {
        uint32_t operation = BITS_GET(HOST_MEM_OP_D_OPERATION, word);
        if (operation != MEM_OP_MEMBAR && operation != MEM_OP_L2_SYSMEM_INVALIDATE &&
            operation != MEM_OP_L2_FLUSH_DIRTY)
            return channel_fail(channel, XID_BAD_PUSH_BUFFER, "operation %#x is privileged or not modelled", operation);
        return DONE;
    }
    default: return DONE;
    }
}

/* Runs the next method, or a run of inline data, and sets `*count` to the number of words that it took. */
static enum outcome run_method(struct channel *channel, const uint32_t *words, size_t *count)
{
    enum subchannel subchannel = channel->subchannel = BITS_GET(HEADER_SUBCHANNEL, channel->header);
    uint32_t method = channel->method = header_method(channel->header, channel->words_done);
    bool is_inline_data = subchannel == SUBCHANNEL_COMPUTE && method == COMPUTE_LOAD_INLINE_DATA;
    if (!is_inline_data || header_method(channel->header, channel->words_done + 1) != method)
        *count = 1;

    uint32_t allowed = method < METHOD_LIMIT ? STATE(allowed_bits[method_owner(subchannel, method)], method) : 0;
    if (!allowed)
        return channel_fail(channel, XID_BAD_METHOD, "method %#x on subchannel %u is not modelled", method, subchannel);
    if (*words & ~allowed)
        return channel_fail(channel, XID_BAD_METHOD, "the bits %#x of %#x are not modelled", *words & ~allowed, *words);
    if (method < HOST_METHOD_LIMIT)
        return host_method(channel, subchannel, method, *words);
    if (!channel->bound[subchannel] || !channel->objects[subchannel])
        return channel_fail(channel, XID_BAD_METHOD, "no SET_OBJECT has bound subchannel %u", subchannel);

    /* An engine's method comes after the copy before it, but passes running grids. */
    enum outcome outcome = copy_finish(channel);
    if (outcome != DONE)
        return outcome;
    if (is_inline_data)
        return compute_inline_data(channel, words, *count);
    if (subchannel == SUBCHANNEL_COMPUTE) {
        STATE(channel->group->compute, method) = *words;
        return compute_method(channel, method);
    }
    STATE(channel->copy, method) = *words;
    channel->copy_pending = method == COPY_LAUNCH_DMA;
    if (channel->copy_pending)
        channel->copy_not_before = delay_draw(channel);
    return DONE;
}

static enum outcome run_header(struct channel *channel, uint32_t header)
{
    uint32_t count = BITS_GET(HEADER_COUNT, header);
    channel->header = header;
    channel->words_done = 0;
    switch (BITS_GET(HEADER_KIND, header)) {
    case HEADER_IMMEDIATE: return run_method(channel, &count, &(size_t){1});
    case HEADER_INCREMENT:
    case HEADER_INCREMENT_ONCE:
    case HEADER_SAME: channel->words_left = count; return DONE;
    default: return header ? channel_fail(channel, XID_BAD_PUSH_BUFFER, "%#x is no method header", header) : DONE;
    }
}

/* A header's data may go on in the next push buffer. */
static enum outcome run_push_buffer(struct channel *channel)
{
    if (!delay_is_over(channel->push_not_before))
        return BLOCKED;
    while (channel->position < channel->push.count) {
        const uint32_t *words = &channel->push.items[channel->position];
        bool is_data = channel->words_left;
        size_t count = is_data ? MIN(channel->words_left, channel->push.count - channel->position) : 1;
        enum outcome outcome = is_data ? run_method(channel, words, &count) : run_header(channel, *words);
        channel->method = 0;
        if (outcome != DONE)
            return outcome;
        channel->position += count;
        if (is_data) {
            channel->words_done += count;
            channel->words_left -= count;
        }
    }
    return DONE;
}

/* The whole push buffer is read at once: like the hardware, the host fetches ahead of what it runs. */
static enum outcome fetch_entry(struct channel *channel)
{
    const struct channel_description *ring = &channel->description;
    uint64_t entry;
    if (channel->put >= ring->ring_entries)
        return channel_fail(channel, XID_BAD_PUSH_BUFFER, "GP_PUT is %u in a ring of %u entries", channel->put,
                            ring->ring_entries);
    if (memory_read(channel, ring->ring_address + channel->get * sizeof entry, &entry, sizeof entry, "the ring") ==
        FAILED)
        return FAILED;
    channel->get = (channel->get + 1) % ring->ring_entries;

    uint64_t address = BITS_GET(RING_ADDRESS, entry), words = BITS_GET(RING_WORDS, entry);
    uint64_t known = ring_entry(address, words) | BITS_PUT(RING_WAIT, 1);
    if (entry & ~known || address % sizeof(uint32_t) || (!words && address >> UINT32_WIDTH))
        return channel_fail(channel, XID_BAD_PUSH_BUFFER,
                            "ring entry %#" PRIx64 " is malformed; push buffers lie below 2^40", entry);
    if (!ARRAY_RESERVE(&channel->push, words))
        return channel_fail(channel, XID_CHANNEL_RESET, "the host is out of memory");
    channel->push.count = words;
    channel->position = 0;
    channel->push_not_before = delay_draw(channel);
    return memory_read(channel, address, channel->push.items, words * sizeof(uint32_t), "the push buffer");
}

bool host_step(struct channel *channel)
{
    pthread_once(&allowed_bits_once, list_allowed_bits);
    size_t position = channel->position;
    unsigned entries = 0;
    while (run_push_buffer(channel) == DONE && channel->get != channel->put && entries < ENTRIES_PER_STEP &&
           fetch_entry(channel) == DONE)
        entries++;
    bool copied = channel->copy_pending && !channel->group->error.xid && copy_finish(channel) == DONE;
    return entries || position != channel->position || copied;
}
