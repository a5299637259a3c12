/* The copy engine: lines of bytes or of remapped elements, between pitched or block-linear surfaces. */
#include "softgpu/engines/channel.h"
#include "softgpu/gob.h"

#include <string.h>

enum {
    PIECE_BYTES = 1 * MIB, /* page tables are held for this much at a time */
    MAX_COMPONENTS = 4,
    MAX_ELEMENT_BYTES = MAX_COMPONENTS * sizeof(uint32_t),
    BATCH_ELEMENTS = 1024,
};

static enum outcome move_bytes(struct channel *channel, uint64_t to, uint64_t from, uint64_t bytes)
{
    while (bytes) {
        uint64_t piece = MIN(bytes, PIECE_BYTES);
        memory_hold(channel);
        const void *source = memory_resolve(channel, from, &piece, false, "the source");
        void *destination = source ? memory_resolve(channel, to, &piece, true, "the destination") : NULL;
        if (destination)
            memmove(destination, source, piece);
        if (destination && settings.cards[channel->group->gpu->index] == CARD_FAULTY)
            *(uint8_t *)destination = 0;
        memory_let_go(channel);
        if (!destination)
            return FAILED;
        to += piece;
        from += piece;
        bytes -= piece;
    }
    return DONE;
}

struct remap {
    unsigned component_bytes, components, source_bytes, destination_bytes;
    enum remap_source sources[MAX_COMPONENTS];
    bool reads, skips;
};

static enum outcome read_remap(struct channel *channel, struct remap *remap)
{
    uint32_t word = STATE(channel->copy, COPY_REMAP);
    unsigned source_components = BITS_GET(COPY_REMAP_SRC_COMPONENTS_MINUS_ONE, word) + 1;
    *remap = (struct remap){
        .component_bytes = BITS_GET(COPY_REMAP_COMPONENT_BYTES_MINUS_ONE, word) + 1,
        .components = BITS_GET(COPY_REMAP_DST_COMPONENTS_MINUS_ONE, word) + 1,
        .sources = {BITS_GET(COPY_REMAP_DST_X, word), BITS_GET(COPY_REMAP_DST_Y, word),
                    BITS_GET(COPY_REMAP_DST_Z, word), BITS_GET(COPY_REMAP_DST_W, word)},
    };
    remap->source_bytes = source_components * remap->component_bytes;
    remap->destination_bytes = remap->components * remap->component_bytes;
    for (unsigned i = 0; i < remap->components; i++) {
        enum remap_source source = remap->sources[i];
        if (source > REMAP_NO_WRITE || (source <= REMAP_SRC_W && source >= source_components))
            return channel_fail(channel, XID_COPY_ENGINE_ERROR, "component %u of the remap has no source", i);
        remap->reads |= source <= REMAP_SRC_W;
        remap->skips |= source == REMAP_NO_WRITE;
    }
    return DONE;
}

static void remap_batch(const struct channel *channel, const struct remap *remap, char *out, const char *in,
                        size_t count)
{
    for (size_t element = 0; element < count; element++, in += remap->source_bytes) {
        for (unsigned i = 0; i < remap->components; i++, out += remap->component_bytes) {
            enum remap_source source = remap->sources[i];
            if (source <= REMAP_SRC_W)
                memcpy(out, in + source * remap->component_bytes, remap->component_bytes);
            else if (source != REMAP_NO_WRITE)
                memcpy(out, &STATE(channel->copy, source == REMAP_CONST_A ? COPY_REMAP_CONST_A : COPY_REMAP_CONST_B),
                       remap->component_bytes);
        }
    }
}

static enum outcome remap_line(struct channel *channel, const struct remap *remap, uint64_t to, uint64_t from,
                               uint64_t elements)
{
    char in[BATCH_ELEMENTS * MAX_ELEMENT_BYTES], out[BATCH_ELEMENTS * MAX_ELEMENT_BYTES];
    for (uint64_t done = 0; done < elements; done += BATCH_ELEMENTS) {
        size_t count = MIN(elements - done, BATCH_ELEMENTS), bytes = count * remap->destination_bytes;
        uint64_t place = to + done * remap->destination_bytes;
        if (remap->reads && memory_read(channel, from + done * remap->source_bytes, in, count * remap->source_bytes,
                                        "the source") == FAILED)
            return FAILED;
        if (remap->skips && memory_read(channel, place, out, bytes, "the destination") == FAILED)
            return FAILED;
        if (!done || remap->reads || remap->skips) /* the batches of a plain fill are all alike */
            remap_batch(channel, remap, out, in, count);
        if (memory_write(channel, place, out, bytes, "the destination") == FAILED)
            return FAILED;
    }
    return DONE;
}

/* One side of a copy that involves block-linear memory. Its `tiling` has no rows if it is pitched. */
struct side {
    uint64_t address;
    int32_t pitch;
    struct tiling tiling;
    uint32_t x, y, z;
};

#define TILED_SIDE(state, end)                                                             \
    {STATE(state, COPY_##end##_WIDTH),                                                     \
     STATE(state, COPY_##end##_HEIGHT),                                                    \
     STATE(state, COPY_##end##_DEPTH),                                                     \
     BITS_GET(COPY_##end##_BLOCK_SIZE_HEIGHT, STATE(state, COPY_##end##_BLOCK_SIZE)),      \
     BITS_GET(COPY_##end##_BLOCK_SIZE_DEPTH, STATE(state, COPY_##end##_BLOCK_SIZE)),       \
     BITS_GET(COPY_##end##_BLOCK_SIZE_GOB_FORMAT, STATE(state, COPY_##end##_BLOCK_SIZE))}, \
        STATE(state, COPY_##end##_ORIGIN_X), STATE(state, COPY_##end##_ORIGIN_Y), STATE(state, COPY_##end##_LAYER)

static bool holds_box(const struct side *side, uint64_t length, uint64_t lines)
{
    return side->address % GOB_BYTES == 0 && side->x + length <= side->tiling.row_bytes &&
           side->y + lines <= side->tiling.rows && side->z < side->tiling.slices;
}

/* Shortens `bytes` to what lies in one piece. */
static uint64_t locate_run(const struct side *side, uint32_t x, uint32_t line, uint32_t *bytes)
{
    if (!side->tiling.rows)
        return side->address + (int64_t)line * side->pitch + x;
    *bytes = MIN(*bytes, GOB_PIECE_BYTES - (side->x + x) % GOB_PIECE_BYTES);
    return side->address + gob_offset(side->tiling, side->x + x, side->y + line, side->z);
}

static enum outcome transfer_tiled(struct channel *channel, uint32_t word)
{
    const uint32_t *state = channel->copy;
    struct side from = {STATE64(state, COPY_OFFSET_IN), (int32_t)STATE(state, COPY_PITCH_IN), TILED_SIDE(state, SRC)};
    struct side to = {STATE64(state, COPY_OFFSET_OUT), (int32_t)STATE(state, COPY_PITCH_OUT), TILED_SIDE(state, DST)};
    uint32_t length = STATE(state, COPY_LINE_LENGTH_IN), lines = STATE(state, COPY_LINE_COUNT);
    bool tiled_from = !BITS_GET(COPY_LAUNCH_DMA_SRC_PITCH, word), tiled_to = !BITS_GET(COPY_LAUNCH_DMA_DST_PITCH, word);
    if ((tiled_from && !holds_box(&from, length, lines)) || (tiled_to && !holds_box(&to, length, lines)))
        return channel_fail(channel, XID_COPY_ENGINE_ERROR,
                            "a block-linear image is misaligned, or the copy leaves it");
    from.tiling.rows *= tiled_from;
    to.tiling.rows *= tiled_to;
    for (uint32_t line = 0; line < lines; line++) {
        for (uint32_t x = 0, bytes; x < length; x += bytes) {
            bytes = length - x;
            uint64_t source = locate_run(&from, x, line, &bytes), destination = locate_run(&to, x, line, &bytes);
            if (move_bytes(channel, destination, source, bytes) == FAILED)
                return FAILED;
        }
    }
    return DONE;
}

static enum outcome transfer(struct channel *channel, uint32_t word)
{
    const uint32_t *state = channel->copy;
    bool remaps = BITS_GET(COPY_LAUNCH_DMA_REMAP, word);
    struct remap remap = {.reads = true};
    if (remaps && read_remap(channel, &remap) == FAILED)
        return FAILED;
    if ((remap.reads && !BITS_GET(COPY_LAUNCH_DMA_SRC_PITCH, word)) || !BITS_GET(COPY_LAUNCH_DMA_DST_PITCH, word))
        return remaps || !BITS_GET(COPY_LAUNCH_DMA_MULTI_LINE, word)
                   ? channel_fail(channel, XID_COPY_ENGINE_ERROR,
                                  "block-linear layout is modelled only for lines of bytes")
                   : transfer_tiled(channel, word);

    uint64_t from = STATE64(state, COPY_OFFSET_IN), to = STATE64(state, COPY_OFFSET_OUT);
    uint32_t length = STATE(state, COPY_LINE_LENGTH_IN);
    uint32_t lines = BITS_GET(COPY_LAUNCH_DMA_MULTI_LINE, word) ? STATE(state, COPY_LINE_COUNT) : 1;
    for (uint32_t line = 0; line < lines; line++) {
        if ((remaps ? remap_line(channel, &remap, to, from, length) : move_bytes(channel, to, from, length)) == FAILED)
            return FAILED;
        from += (int32_t)STATE(state, COPY_PITCH_IN);
        to += (int32_t)STATE(state, COPY_PITCH_OUT);
    }
    return DONE;
}

static enum outcome launch(struct channel *channel, uint32_t word)
{
    uint32_t kind = BITS_GET(COPY_LAUNCH_DMA_TRANSFER, word), semaphore = BITS_GET(COPY_LAUNCH_DMA_SEMAPHORE, word);
    uint32_t interrupt = BITS_GET(COPY_LAUNCH_DMA_INTERRUPT, word);
    struct release release = {
        .address = STATE64(channel->copy, COPY_SEMAPHORE),
        .payload = STATE64(channel->copy, COPY_SEMAPHORE_PAYLOAD),
        .wide = BITS_GET(COPY_LAUNCH_DMA_PAYLOAD_64, word),
        .timestamp = semaphore == COPY_RELEASE_WITH_TIMESTAMP,
        .reduces = BITS_GET(COPY_LAUNCH_DMA_REDUCE, word),
        .is_signed = !BITS_GET(COPY_LAUNCH_DMA_UNSIGNED, word),
    };
    if (kind > COPY_NOT_PIPELINED || semaphore > COPY_RELEASE_WITH_TIMESTAMP ||
        (interrupt != COPY_NO_INTERRUPT && interrupt != COPY_NON_STALL_INTERRUPT) ||
        (release.reduces && !reduction_of_host(BITS_GET(COPY_LAUNCH_DMA_REDUCTION, word), &release.reduction)))
        return channel_fail(channel, XID_COPY_ENGINE_ERROR,
                            "the transfer, semaphore or interrupt of %#x is not modelled", word);
    if ((kind != COPY_NO_TRANSFER && transfer(channel, word) == FAILED) ||
        (semaphore != COPY_NO_SEMAPHORE && semaphore_release(channel, &release) == FAILED))
        return FAILED;
    if (interrupt != COPY_NO_INTERRUPT)
        channel_interrupt(channel, SUBCHANNEL_COPY);
    return DONE;
}

enum outcome copy_finish(struct channel *channel)
{
    if (!channel->copy_pending)
        return DONE;
    if (!delay_is_over(channel->copy_not_before))
        return BLOCKED;
    uint32_t method = channel->method;
    enum subchannel subchannel = channel->subchannel;
    channel->copy_pending = false;
    channel->method = COPY_LAUNCH_DMA;
    channel->subchannel = SUBCHANNEL_COPY;
    enum outcome outcome = launch(channel, STATE(channel->copy, COPY_LAUNCH_DMA));
    channel->method = method;
    channel->subchannel = subchannel;
    return outcome;
}
