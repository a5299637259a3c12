/*
 * What the handlers of instructions share: their tables, and reading and writing operands for all lanes at once.
 * A handler computes every lane in loops that the compiler vectorises, and only the write is masked.
 */
#pragma once

#include "softgpu/sm/machine.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define FOR_EACH_LANE(lane) for (unsigned(lane) = 0; (lane) < WARP_LANES; (lane)++)

enum trait {
    STEERS = 1 << 0, /* see struct step */
    FLOATS = 1 << 1, /* a source's minus and bars act on its sign bit */
    HALVES = 1 << 2, /* or on both of its sign bits */
    ROUNDS = 1 << 3, /* the handler runs with the host's rounding mode set to the instruction's */
};

/* A row of a family's table, which ends with an empty one. A uniform opcode needs no row beside its twin's. */
struct behaviour {
    enum sass_opcode opcode;
    handler_fn *run;
    uint64_t flags; /* the modifiers that `run` honours; any other is a fault */
    unsigned traits;
};

extern const struct behaviour integer_behaviours[], bit_behaviours[], move_behaviours[], single_behaviours[],
    double_behaviours[], half_behaviours[], conversion_behaviours[], collective_behaviours[], memory_behaviours[],
    atomic_behaviours[], control_behaviours[], barrier_behaviours[], transaction_behaviours[], bulk_behaviours[],
    texture_behaviours[], surface_behaviours[], tensor_copy_behaviours[], matrix_behaviours[], warpgroup_behaviours[],
    pair_behaviours[];

/* NULL if there is none. */
const struct behaviour *find_behaviour(enum sass_opcode opcode);

/* pairs.c: ISETP and IMNMX with a 64-bit type. */
void compare_longs(const struct warp *warp, const struct step *step, uint32_t *less, uint32_t *equal);
handler_fn long_extreme;

#define SIGN_BIT 0x80000000u

#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
static const struct row lane_bits = {{FOUR_BITS(0), FOUR_BITS(4), FOUR_BITS(8), FOUR_BITS(12), FOUR_BITS(16),
                                      FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)}};

INLINE bool has_lane(uint32_t mask, unsigned lane)
{
    return (mask & lane_bits.lane[lane]) != 0;
}

/* The lane's bit if the condition holds, to be gathered into a mask. */
INLINE uint32_t lane_if(bool condition, unsigned lane)
{
    return -(uint32_t)condition & lane_bits.lane[lane];
}

INLINE unsigned first_lane(uint32_t mask)
{
    return __builtin_ctz(mask);
}

INLINE bool has_flag(const struct step *step, uint64_t flag)
{
    return step->modifiers.flags & flag;
}

INLINE bool is_signed_type(enum sass_type type)
{
    return type == SASS_S32 || type == SASS_S64 || type == SASS_S16 || type == SASS_S8 || type == SASS_S4 ||
           type == SASS_S2 || type == SASS_S16X2 || type == SASS_S8X4;
}

/* The low `bits` of a value, which are 1 to 32, as a signed or unsigned number. */
INLINE uint32_t extend(uint32_t value, unsigned bits, bool is_signed)
{
    value <<= 32 - bits;
    return is_signed ? (uint32_t)((int32_t)value >> (32 - bits)) : value >> (32 - bits);
}

/* ---- Sources ---- */

INLINE bool has_source(const struct step *step, unsigned index)
{
    return step->instruction->sources[index].kind != SASS_NONE;
}

/* A source's registers as they are. */
INLINE const struct row *source_rows(const struct warp *warp, const struct step *step, unsigned index)
{
    return &warp->rows[step->sources[index].row];
}

/* A source with its modifiers, ready for value_at. */
struct input {
    const struct row *rows;
    uint32_t keep, flip, increment;
};

INLINE struct input input(const struct warp *warp, const struct step *step, unsigned index)
{
    const struct source *source = &step->sources[index];
    return (struct input){&warp->rows[source->row], source->keep, source->flip, source->increment};
}

INLINE uint32_t value_at(struct input input, unsigned lane)
{
    return (input.rows->lane[lane] & input.keep) ^ input.flip;
}

/* The same for an integer that may have a minus. */
INLINE uint32_t integer_at(struct input input, unsigned lane)
{
    return value_at(input, lane) + input.increment;
}

INLINE uint64_t pair_at(const struct row *rows, unsigned lane)
{
    return (uint64_t)rows[1].lane[lane] << 32 | rows[0].lane[lane];
}

/* A double's modifiers, and its immediate, belong to the high word. */
INLINE uint64_t double_bits_at(struct input input, unsigned lane)
{
    return (uint64_t)((input.rows[1].lane[lane] & input.keep) ^ input.flip) << 32 | input.rows[0].lane[lane];
}

INLINE uint32_t immediate(const struct step *step, unsigned index)
{
    return step->sources[index].flip;
}

/* An immediate or a uniform register. */
INLINE uint32_t uniform(const struct warp *warp, const struct step *step, unsigned index)
{
    return value_at(input(warp, step, index), 0);
}

/* The lanes for which a predicate source is true. One that the form lacks is true. */
INLINE uint32_t condition(const struct warp *warp, const struct step *step, unsigned index)
{
    return warp->predicates[step->sources[index].predicate] ^ step->sources[index].flip;
}

/* ---- Destinations ---- */

INLINE void write_row(struct row *restrict to, const struct row *restrict from, uint32_t lanes)
{
    if (LIKELY(lanes == ALL_LANES)) {
        /* Spelt in vectors, or it becomes a memcpy and the result takes a detour through the stack. */
        typedef uint32_t piece __attribute__((vector_size(32), may_alias));
        for (unsigned i = 0; i < sizeof *to / sizeof(piece); i++)
            ((volatile piece *)to)[i] = ((const piece *)from)[i];
        return;
    }
    FOR_EACH_LANE (lane) {
        uint32_t written = -(uint32_t)has_lane(lanes, lane);
        to->lane[lane] = (from->lane[lane] & written) | (to->lane[lane] & ~written);
    }
}

INLINE struct row *destination_rows(struct warp *warp, const struct step *step)
{
    return &warp->rows[step->destinations[0].row];
}

/* Writes `count` registers from destination 0 on. */
INLINE void write_results(struct warp *warp, const struct step *step, const struct row *results, unsigned count,
                          uint32_t lanes)
{
    struct row *to = destination_rows(warp, step);
    lanes |= step->destinations[0].always;
    for (unsigned i = 0; i < count; i++)
        write_row(&to[i], &results[i], lanes);
}

INLINE void write_result(struct warp *warp, const struct step *step, const struct row *result, uint32_t lanes)
{
    write_results(warp, step, result, 1, lanes);
}

INLINE void broadcast(struct row *row, uint32_t value)
{
    FOR_EACH_LANE (lane)
        row->lane[lane] = value;
}

INLINE void write_same(struct warp *warp, const struct step *step, uint32_t value, uint32_t lanes)
{
    struct row result;
    broadcast(&result, value);
    write_result(warp, step, &result, lanes);
}

INLINE void set_pair(struct row *rows, unsigned lane, uint64_t value)
{
    rows[0].lane[lane] = value;
    rows[1].lane[lane] = value >> 32;
}

INLINE bool wants_predicate(const struct step *step, unsigned index)
{
    return step->destinations[index].predicate != PREDICATE_DISCARD;
}

INLINE void write_predicate(struct warp *warp, const struct step *step, unsigned index, uint32_t value, uint32_t lanes)
{
    uint32_t *predicate = &warp->predicates[step->destinations[index].predicate];
    lanes |= step->destinations[index].always;
    *predicate = (value & lanes) | (*predicate & ~lanes);
}

/* ---- Comparisons ---- */

/* The lanes for which the step's comparison holds. Lanes in none of the three masks are unordered. */
INLINE uint32_t comparison(const struct step *step, uint32_t less, uint32_t equal, uint32_t greater)
{
    unsigned compare = step->modifiers.compare;
    return (compare & SASS_COMPARE_LT ? less : 0) | (compare & SASS_COMPARE_EQ ? equal : 0) |
           (compare & SASS_COMPARE_GT ? greater : 0) | (compare & SASS_COMPARE_NAN ? ~(less | equal | greater) : 0);
}

/* Joins a comparison with its predicate, which is source 2. */
INLINE uint32_t joined(const struct warp *warp, const struct step *step, uint32_t holds)
{
    uint32_t other = condition(warp, step, 2);
    enum sass_logic logic = step->modifiers.logic;
    return logic == SASS_AND ? holds & other : logic == SASS_OR ? holds | other : holds ^ other;
}

/* The first predicate takes the comparison and the second its opposite. */
INLINE void write_comparison(struct warp *warp, const struct step *step, uint32_t holds, uint32_t lanes)
{
    uint32_t first = joined(warp, step, holds), second = joined(warp, step, ~holds);
    write_predicate(warp, step, 0, first, lanes);
    write_predicate(warp, step, 1, second, lanes);
}
