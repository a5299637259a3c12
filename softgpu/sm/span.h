/*
 * Nearly every access of a warp is aligned and lies in one piece of the host's memory. It is then checked and made for
 * all lanes at once. Any other goes lane by lane through address.c, which also reports the faults.
 * `bytes` and `space` are constants where these are inlined into a link.
 */
#pragma once

#include "softgpu/sm/address.h"
#include "softgpu/sm/trail.h"

/* A lane that takes no part has the offset of the first that does, so that a load may serve every lane. */
struct span {
    struct row offsets;
    uint8_t *memory, *first; /* the second is where the first lane points, unless that is a stack */
    uint32_t bytes;          /* that may be read from `memory` on */
};

enum { NEAR_BITS = 29 }; /* the lanes of a global span agree in the bits of their base registers above these */

/* Completes a span whose offsets are set. Turning the low bits to the top makes one comparison of two. */
INLINE bool span_holds(struct span *span, uint32_t first, uint32_t lanes, unsigned bytes, word_vector stray)
{
    unsigned shift = __builtin_ctz(bytes);
    span->first = (uint8_t *)((uintptr_t)span->memory + first);
    FOR_EACH_PART (part) {
        word_vector *offsets = &PARTS(&span->offsets)[part];
        if (UNLIKELY(lanes != ALL_LANES))
            *offsets = blend(lanes, part, *offsets, same_words(first));
        stray |= (*offsets >> shift | *offsets << (-shift & 31)) >= span->bytes >> shift;
    }
    return is_zero(stray);
}

INLINE bool span_in_window(struct span *span, const struct row *base, unsigned shift, uint32_t displacement,
                           uint32_t lanes, unsigned bytes)
{
    FOR_EACH_PART (part)
        PARTS(&span->offsets)[part] = (PARTS(base)[part] << shift) + displacement;
    return span_holds(span, (base->lane[first_lane(lanes)] << shift) + displacement, lanes, bytes, same_words(0));
}

INLINE bool span_in_shared(const struct warp *warp, const struct row *base, unsigned shift, uint32_t displacement,
                           uint32_t lanes, unsigned bytes, struct span *span)
{
    span->memory = warp->shared.memory;
    span->bytes = warp->shared.bytes;
    bool holds = span_in_window(span, base, shift, displacement - warp->shared.start, lanes, bytes);
    span->bytes += SHARED_SLACK_BYTES;
    return holds;
}

INLINE bool span_in_local(const struct warp *warp, const struct row *base, uint32_t displacement, uint32_t lanes,
                          unsigned bytes, struct span *span)
{
    span->memory = warp->stacks.memory;
    span->bytes = warp->stacks.bytes; /* none before the first access */
    bool holds = span_in_window(span, base, 0, displacement - warp->stacks.start, lanes, bytes);
    FOR_EACH_PART (part)
        PARTS(&span->offsets)[part] += PARTS(&lane_numbers)[part] * warp->stack_stride;
    return holds;
}

/* Whether the lanes' high words are all the same, and their low ones are near each other, as a vector of zeros. */
INLINE word_vector strays(const struct row *low, const struct row *high, uint32_t lanes)
{
    word_vector stray = {0};
    FOR_EACH_PART (part) {
        word_vector differs = (PARTS(high)[part] ^ high->lane[first_lane(lanes)]) |
                              (PARTS(low)[part] ^ low->lane[first_lane(lanes)]) >> NEAR_BITS;
        stray |= LIKELY(lanes == ALL_LANES) ? differs : blend(lanes, part, differs, same_words(0));
    }
    return stray;
}

/* It tries only the mapping that the step used last. */
INLINE bool span_in_global(const struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                           struct span *span)
{
    const struct row *low = source_rows(warp, step, SASS_ADDRESS_BASE), *high = &warp->rows[step->memo.high_row];
    const struct sm_mapping *mapping = &warp->worker->tlb[step->memo.tlb_entry];
    uint64_t offset = wide_address_at(warp, step, first_lane(lanes)) - mapping->address;
    if (UNLIKELY(offset >= mapping->bytes || (access.is_write && mapping->read_only)))
        return false;

    /* In a large mapping, the span starts nearby. */
    const uint64_t near = UINT64_C(1) << NEAR_BITS;
    uint64_t start = offset < 2 * near ? 0 : align_down(offset, near) - near;
    uint32_t first = offset - start;
    span->memory = (uint8_t *)mapping->host + start;
    span->bytes = MIN(mapping->bytes - start, 3 * near);
    FOR_EACH_PART (part)
        PARTS(&span->offsets)[part] = PARTS(low)[part] + (first - low->lane[first_lane(lanes)]);
    return span_holds(span, first, lanes, access.bytes, strays(low, high, lanes));
}

/* Finds what the ADDRESS operands of a step point at, for some lanes. */
INLINE bool span_of(const struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                    struct span *span)
{
    const struct row *base = source_rows(warp, step, SASS_ADDRESS_BASE);
    uint32_t displacement = short_displacement(warp, step);
    enum space space = access.space;
    if (space == SPACE_GENERIC) {
        uint64_t first = wide_address_at(warp, step, first_lane(lanes));
        space = has_flag(step, SASS_E) ? space_of(warp, first) : SPACE_CLUSTER;
        if (space != SPACE_GLOBAL && !is_zero(strays(base, &warp->rows[step->memo.high_row], lanes)))
            return false;
        displacement -= space == SPACE_LOCAL ? warp->worker->grid->launch.local_window : 0;
    }
    switch (space) {
    case SPACE_GLOBAL: return span_in_global(warp, step, lanes, access, span);
    case SPACE_LOCAL: return span_in_local(warp, base, displacement, lanes, access.bytes, span);
    case SPACE_SHARED:
        return span_in_shared(warp, base, step->memo.address_shift, displacement, lanes, access.bytes, span);
    default: return false;
    }
}

/* Leaves a step with .E the mapping of its first lane, for span_in_global. */
void span_find_mapping(struct warp *warp, const struct step *step, uint32_t lanes) PER_LEVEL(span_find_mapping);

/* A pointer for each of the lanes, wherever they point. The others' mean nothing. */
void locate_lanes(struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                  struct pointers *pointers) PER_LEVEL(locate_lanes);

/* ---- Moving the data ---- */

/* The compiler would take the lanes out of the vectors one by one, which is slower than reading them back. */
INLINE const uint32_t *stored(const struct row *row, struct row *copy)
{
    FOR_EACH_PART (part)
        PARTS(copy)[part] = PARTS(row)[part];
    __asm__("" : "+m"(*copy));
    return copy->lane;
}

INLINE void span_look_ahead(struct warp *warp, const struct step *step, const struct span *span, unsigned bytes)
{
    intptr_t stride = trail_foresee(warp, warp, step, (uintptr_t)span->first);
    if (!stride)
        return;
    struct row copy;
    const uint32_t *offsets = stored(&span->offsets, &copy);
    unsigned samples = bytes > sizeof(uint64_t) ? 8 : 4;
    FOR_EACH_UNROLLED (sample, samples)
        trail_fetch(span->memory + offsets[sample * WARP_LANES / samples], stride);
}

#ifdef __SANITIZE_THREAD__ /* it would report the words between, which no lane wants and another thread may write */
#define MAY_READ_BETWEEN false
#else
#define MAY_READ_BETWEEN true
#endif

/* If a part's lanes read close together, as in a row of a matrix, one or two vectors of memory serve them all. */
INLINE unsigned nearby_bytes(unsigned bytes)
{
    return (bytes > sizeof(uint32_t) ? 2 : 1) * VECTOR_BYTES;
}

INLINE void pick_nearby(const uint8_t *memory, word_vector offsets, unsigned bytes, word_vector *words)
{
    word_vector window[2];
    unsigned vectors = nearby_bytes(bytes) / VECTOR_BYTES;
    for (unsigned index = 0; index < vectors; index++)
        memcpy(&window[index], memory + index * VECTOR_BYTES, VECTOR_BYTES);
    FOR_EACH_UNROLLED (word, registers_for(bytes))
        words[word] = permute_among(window, vectors, offsets / sizeof(uint32_t) + word);
    if (bytes < sizeof(uint32_t))
        words[0] >>= offsets % sizeof(uint32_t) * UINT8_WIDTH;
}

INLINE bool load_nearby(const struct span *span, unsigned part, unsigned bytes, word_vector *words)
{
    word_vector offsets = PARTS(&span->offsets)[part];
    uint32_t start = bytes < sizeof(uint32_t) ? align_down(offsets[0], sizeof(uint32_t)) : offsets[0];
    offsets -= start;
    if (!MAY_READ_BETWEEN || !is_zero(offsets & -nearby_bytes(bytes)) || start + nearby_bytes(bytes) > span->bytes)
        return false;
    pick_nearby(span->memory + start, offsets, bytes, words);
    return true;
}

/*
 * If every part of a whole warp reads nearby, no span is needed: one address of each part and the distances from it
 * tell that all are good. It gives false if not, and else fetches what lies `stride` bytes further on.
 */
INLINE bool load_close(const struct warp *warp, const struct step *step, struct access access,
                       const struct sm_mapping *mapping, intptr_t stride, struct row *rows)
{
    const struct row *low = source_rows(warp, step, SASS_ADDRESS_BASE), *high = &warp->rows[step->memo.high_row];
    bool is_global = access.space == SPACE_GLOBAL;
    unsigned window = nearby_bytes(access.bytes);
    uint64_t limit = mapping->bytes < window ? 0 : mapping->bytes - window + 1, starts[ROW_PARTS];
    word_vector offsets[ROW_PARTS], stray = {0};
    FOR_EACH_PART (part) {
        unsigned lane = part * PART_LANES;
        starts[part] =
            (is_global ? wide_address_at(warp, step, lane) : short_address_at(warp, step, lane)) - mapping->address;
        bool may_wrap = is_global && low->lane[lane] > -window;
        if (UNLIKELY(starts[part] >= limit) || UNLIKELY(starts[part] % access.bytes) || UNLIKELY(may_wrap))
            return false;
        offsets[part] = PARTS(low)[part] - low->lane[lane];
        stray |= offsets[part] & ~(window - access.bytes);
        if (is_global)
            stray |= PARTS(high)[part] ^ high->lane[lane];
    }
    if (UNLIKELY(!is_zero(stray)))
        return false;
    FOR_EACH_PART (part) {
        const uint8_t *memory = (const uint8_t *)mapping->host + starts[part];
        for (unsigned line = 0; is_global && line < window; line += HOST_CACHE_LINE_BYTES)
            trail_fetch(memory + line, stride);
        word_vector words[QUAD_LANES];
        pick_nearby(memory, offsets[part], access.bytes, words);
        FOR_EACH_UNROLLED (word, registers_for(access.bytes))
            PARTS(&rows[word])[part] = words[word];
    }
    return true;
}

INLINE void load_scattered(const uint8_t *memory, const uint32_t offsets[PART_LANES], unsigned bytes,
                           word_vector words[QUAD_LANES])
{
    FOR_EACH_UNROLLED (place, QUAD_LANES) {
        __m128i quads[PART_QUADS];
        FOR_EACH_UNROLLED (quad, PART_QUADS)
            quads[quad] = load_quad(memory + offsets[quad * QUAD_LANES + place], bytes);
        words[place] = join_quads(quads);
    }
    transpose_quads(words);
}

/* Reads every lane. Above an element of less than a word there may be anything. */
INLINE void span_load(const struct span *span, unsigned bytes, bool may_be_near, struct row *rows)
{
    FOR_EACH_PART (part) {
        word_vector words[QUAD_LANES];
        if (!may_be_near || !load_nearby(span, part, bytes, words)) {
            word_vector offsets = PARTS(&span->offsets)[part];
            __asm__("" : "+m"(offsets)); /* see `stored` */
            load_scattered(span->memory, (const uint32_t *)&offsets, bytes, words);
        }
        FOR_EACH_UNROLLED (word, registers_for(bytes))
            PARTS(&rows[word])[part] = words[word];
    }
}

/* Whether the lanes follow each other without a gap. */
INLINE bool span_is_dense(const struct span *span, unsigned bytes)
{
    word_vector differs = {0};
    FOR_EACH_PART (part)
        differs |= (PARTS(&span->offsets)[part] - PARTS(&lane_numbers)[part] * bytes) ^ PARTS(&span->offsets)[0][0];
    return is_zero(differs);
}

/* Where lanes meet, the last one wins. Other threads see each lane's 64 bits whole. */
INLINE void span_store(const struct span *span, uint32_t lanes, unsigned bytes, const struct row *rows)
{
    _Alignas(VECTOR_BYTES) uint8_t packed[WARP_LANES * QUAD_BYTES];
    const uint8_t *data = bytes == sizeof(uint32_t) ? (const uint8_t *)rows : packed;
    if (bytes == 1)
        FOR_EACH_LANE (lane)
            packed[lane] = rows->lane[lane];
    else if (bytes == 2)
        FOR_EACH_LANE (lane)
            ((uint16_t __attribute__((may_alias)) *)packed)[lane] = rows->lane[lane];
    else if (bytes > sizeof(uint32_t))
        FOR_EACH_LANE (lane)
            FOR_EACH_UNROLLED (word, registers_for(bytes))
                ((uint32_t __attribute__((may_alias)) *)packed)[lane * registers_for(bytes) + word] =
                    rows[word].lane[lane];

    uint8_t *memory = span->memory;
    if (lanes == ALL_LANES && span_is_dense(span, bytes)) {
        memory += PARTS(&span->offsets)[0][0];
        unsigned piece = MIN(WARP_LANES * bytes, VECTOR_BYTES);
        FOR_EACH_UNROLLED (index, WARP_LANES * bytes / piece)
            memcpy(memory + index * piece, data + index * piece, piece);
        return;
    }
#if VECTOR_BYTES == 64
    if (lanes != ALL_LANES && bytes == sizeof(uint32_t)) { /* the host cannot guess when a loop over them ends */
        FOR_EACH_PART (part)
            _mm512_mask_i32scatter_epi32(memory, lanes >> part * PART_LANES, (__m512i)PARTS(&span->offsets)[part],
                                         (__m512i)PARTS(rows)[part], 1);
        return;
    }
#endif
    struct row copy;
    const uint32_t *offsets = stored(&span->offsets, &copy);
    if (lanes == ALL_LANES) {
        FOR_EACH_UNROLLED (lane, WARP_LANES)
            memcpy(memory + offsets[lane], data + lane * bytes, bytes);
    } else {
        FOR_EACH_BIT (lane, lanes)
            memcpy(memory + offsets[lane], data + lane * bytes, bytes);
    }
}
