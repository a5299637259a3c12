/* The few operations on the host's vectors that the compiler does not find in a loop over lanes. None of them knows
 * an instruction of the GPU. A row is 2, 4 or 8 vectors, which are called its parts. */
#pragma once

#include "softgpu/sm/machine.h"

#include <string.h>
#if VECTOR_BYTES > 16
#include <immintrin.h>
#else
#include <emmintrin.h>
#endif

#ifdef SM_QUICK_BUILD /* see meson.build */
#define INLINE static inline
#define UNROLLED
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#define FOR_EACH_LANE(lane) for (unsigned(lane) = 0; (lane) < WARP_LANES; (lane)++)
#define FOR_EACH_UNROLLED(index, count) UNROLLED for (unsigned(index) = 0; (index) < (count); (index)++)
#define FOR_EACH_PART(part) FOR_EACH_UNROLLED (part, ROW_PARTS)

enum {
    PART_LANES = VECTOR_BYTES / sizeof(uint32_t),
    ROW_PARTS = WARP_LANES / PART_LANES,
    QUAD_LANES = 4,
    QUAD_BYTES = QUAD_LANES * sizeof(uint32_t),
    PART_QUADS = PART_LANES / QUAD_LANES,
};

typedef uint32_t word_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int32_t int_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef float float_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint64_t pair_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double double_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));

#if VECTOR_BYTES == 64
#define HOST(operation) _mm512_##operation
typedef __m512i host_vector;
#elif VECTOR_BYTES == 32
#define HOST(operation) _mm256_##operation
typedef __m256i host_vector;
#else
#define HOST(operation) _mm_##operation
typedef __m128i host_vector;
#endif
#define HOST_OF_TWO(operation, a, b) ((word_vector)HOST(operation)((host_vector)(a), (host_vector)(b)))

#define PARTS(row) ((word_vector *)(row)->lane)

#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
static const struct row lane_bits = {{FOUR_BITS(0), FOUR_BITS(4), FOUR_BITS(8), FOUR_BITS(12), FOUR_BITS(16),
                                      FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)}};

#define FOUR_NUMBERS(first) (first), (first) + 1, (first) + 2, (first) + 3
static const struct row lane_numbers = {{FOUR_NUMBERS(0), FOUR_NUMBERS(4), FOUR_NUMBERS(8), FOUR_NUMBERS(12),
                                         FOUR_NUMBERS(16), FOUR_NUMBERS(20), FOUR_NUMBERS(24), FOUR_NUMBERS(28)}};

/* ---- Masks ---- */

/* The lanes whose top bit is set. */
INLINE uint32_t lanes_with_sign(const struct row *row)
{
    const word_vector *parts = PARTS(row);
#if VECTOR_BYTES == 64
    return _mm512_kunpackw(_mm512_movepi32_mask((__m512i)parts[1]), _mm512_movepi32_mask((__m512i)parts[0]));
#else
    uint32_t lanes = 0;
    FOR_EACH_PART (part)
        lanes |= (uint32_t)HOST(movemask_ps)((float_vector)parts[part]) << part * PART_LANES;
    return lanes;
#endif
}

/* The mask of the lanes for which an expression in `lane` holds. */
#define LANES_WHERE(lane_, holds)                          \
    ({                                                     \
        struct row where_;                                 \
        FOR_EACH_LANE (lane_)                              \
            where_.lane[lane_] = -(uint32_t)(bool)(holds); \
        lanes_with_sign(&where_);                          \
    })

INLINE bool is_zero(word_vector value)
{
#if VECTOR_BYTES == 64
    return !_mm512_test_epi32_mask((__m512i)value, (__m512i)value);
#elif VECTOR_BYTES == 32
    return _mm256_testz_si256((__m256i)value, (__m256i)value);
#else
    return !_mm_movemask_ps((__m128)(value != 0));
#endif
}

/* Of a part of a row: `chosen` in `lanes`, and `other` in the rest. */
INLINE word_vector blend(uint32_t lanes, unsigned part, word_vector chosen, word_vector other)
{
#if VECTOR_BYTES == 64
    return (word_vector)_mm512_mask_blend_epi32(lanes >> part * PART_LANES, (__m512i)other, (__m512i)chosen);
#else
    word_vector is_other = (PARTS(&lane_bits)[part] & lanes) == 0;
    return (other & is_other) | (chosen & ~is_other);
#endif
}

/* ---- Arithmetic ---- */

INLINE word_vector same_words(uint32_t value)
{
    return (word_vector){0} + value;
}

INLINE int_vector larger_of(int_vector a, int_vector b)
{
#if VECTOR_BYTES > 16
    return (int_vector)HOST_OF_TWO(max_epi32, a, b);
#else
    return (a & (a > b)) | (b & ~(a > b));
#endif
}

/* The 64-bit numbers of the even lanes and of the odd ones, from their words and back. */
struct pairs {
    pair_vector even, odd;
};

INLINE struct pairs join_words(word_vector low, word_vector high)
{
#if VECTOR_BYTES == 64
    const __mmask16 odd_lanes = 0xaaaa;
    return (struct pairs){(pair_vector)_mm512_mask_moveldup_ps((__m512)low, odd_lanes, (__m512)high),
                          (pair_vector)_mm512_mask_movehdup_ps((__m512)high, (__mmask16)~odd_lanes, (__m512)low)};
#else
    pair_vector lows = (pair_vector)low, highs = (pair_vector)high;
    return (struct pairs){highs << 32 | (lows & UINT32_MAX), (highs & ~(uint64_t)UINT32_MAX) | lows >> 32};
#endif
}

INLINE void split_pairs(struct pairs pairs, word_vector *low, word_vector *high)
{
    struct pairs words = join_words((word_vector)pairs.even, (word_vector)pairs.odd);
    *low = (word_vector)words.even;
    *high = (word_vector)words.odd;
}

/* Of the low words. */
INLINE pair_vector even_products(pair_vector a, pair_vector b, bool is_signed)
{
#if VECTOR_BYTES > 16
    return (pair_vector)(is_signed ? HOST_OF_TWO(mul_epi32, a, b) : HOST_OF_TWO(mul_epu32, a, b));
#else
    return is_signed ? (pair_vector){(int64_t)(int32_t)a[0] * (int32_t)b[0], (int64_t)(int32_t)a[1] * (int32_t)b[1]}
                     : (pair_vector)HOST_OF_TWO(mul_epu32, a, b);
#endif
}

INLINE struct pairs wide_products(word_vector a, word_vector b, bool is_signed)
{
    return (struct pairs){even_products((pair_vector)a, (pair_vector)b, is_signed),
                          even_products((pair_vector)a >> 32, (pair_vector)b >> 32, is_signed)};
}

#if VECTOR_BYTES > 16
/* From and to IEEE's binary16 in the low half of each lane. */
INLINE word_vector halves_to_floats(word_vector halves)
{
#if VECTOR_BYTES == 64
    return (word_vector)_mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)halves));
#else
    __m256i low = (__m256i)(halves & UINT16_MAX);
    return (word_vector)_mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
#endif
}

INLINE word_vector floats_to_halves(word_vector floats)
{
    return (word_vector)HOST(cvtepu16_epi32)(HOST(cvtps_ph)((float_vector)floats, _MM_FROUND_TO_NEAREST_INT));
}
#endif

/* ---- Moving lanes ---- */

/* Each lane takes the lane of `from` that the low bits of its index name. */
INLINE word_vector permute(word_vector from, word_vector indices)
{
#if VECTOR_BYTES == 64
    return HOST_OF_TWO(permutexvar_epi32, indices, from);
#elif VECTOR_BYTES == 32
    return HOST_OF_TWO(permutevar8x32_epi32, from, indices);
#else
    indices %= PART_LANES;
    return (word_vector){from[indices[0]], from[indices[1]], from[indices[2]], from[indices[3]]};
#endif
}

/* The same from `count` vectors side by side, which is a power of two. */
INLINE word_vector permute_among(const word_vector *from, unsigned count, word_vector indices)
{
#if VECTOR_BYTES == 64
    if (count == 2)
        return (word_vector)_mm512_permutex2var_epi32((__m512i)from[0], (__m512i)indices, (__m512i)from[1]);
#endif
    word_vector result = permute(from[0], indices);
    for (unsigned index = 1; index < count; index++) {
        word_vector is_here = (indices & (count - 1) * PART_LANES) == index * PART_LANES;
        result = (permute(from[index], indices) & is_here) | (result & ~is_here);
    }
    return result;
}

/* Each byte takes the byte of its own lane that its index, from 0 to 3, names. */
INLINE word_vector permute_bytes(word_vector from, word_vector indices)
{
#if VECTOR_BYTES > 16
    const uint32_t each_byte = 0x01010101;
    return HOST_OF_TWO(shuffle_epi8, from, indices + PARTS(&lane_numbers)[0] % QUAD_LANES * 4 * each_byte);
#else
    word_vector result = {0};
    for (unsigned shift = 0; shift < 32; shift += 8)
        result |= (from >> 8 * (indices >> shift & 3) & UINT8_MAX) << shift;
    return result;
#endif
}

/* In each quad, word i of vector j changes places with word j of vector i. */
INLINE void transpose_quads(word_vector four[QUAD_LANES])
{
    word_vector a = HOST_OF_TWO(unpacklo_epi32, four[0], four[1]), b = HOST_OF_TWO(unpacklo_epi32, four[2], four[3]);
    word_vector c = HOST_OF_TWO(unpackhi_epi32, four[0], four[1]), d = HOST_OF_TWO(unpackhi_epi32, four[2], four[3]);
    four[0] = HOST_OF_TWO(unpacklo_epi64, a, b);
    four[1] = HOST_OF_TWO(unpackhi_epi64, a, b);
    four[2] = HOST_OF_TWO(unpacklo_epi64, c, d);
    four[3] = HOST_OF_TWO(unpackhi_epi64, c, d);
}

INLINE word_vector join_quads(const __m128i quads[PART_QUADS])
{
#if VECTOR_BYTES == 64
    __m512i half = _mm512_inserti32x4(_mm512_castsi128_si512(quads[0]), quads[1], 1);
    return (word_vector)_mm512_inserti32x4(_mm512_inserti32x4(half, quads[2], 2), quads[3], 3);
#elif VECTOR_BYTES == 32
    return (word_vector)_mm256_set_m128i(quads[1], quads[0]);
#else
    return (word_vector)quads[0];
#endif
}

/* ---- Memory ---- */

/* Up to 16 bytes in one load, with zeros above them. */
INLINE __m128i load_quad(const uint8_t *memory, unsigned bytes)
{
    if (bytes > sizeof(uint32_t))
        return bytes == QUAD_BYTES ? _mm_loadu_si128((const void *)memory) : _mm_loadl_epi64((const void *)memory);
    int32_t word = 0;
    memcpy(&word, memory, bytes);
    return _mm_cvtsi32_si128(word);
}
