/*
 * What the handlers of instructions share: their tables, and reading and writing operands for all lanes at once.
 * A handler computes every lane in loops that the compiler vectorises, and only the write is masked.
 */
#pragma once

#include "softgpu/sm/vectors.h"

enum trait {
    STEERS = 1 << 0,      /* see struct step */
    FLOATS = 1 << 1,      /* a source's minus and bars act on its sign bit */
    HALVES = 1 << 2,      /* or on both of its sign bits */
    ROUNDS = 1 << 3,      /* the handler runs with the host's rounding mode set to the instruction's */
    READS_BANK = 1 << 4,  /* it fetches its constant itself */
    READS_GUARD = 1 << 5, /* its own links apply the guard */
    ENDS_GANG = 1 << 6,   /* its results show in which order the warps came */
    HAS_TRAIL = 1 << 7,   /* for trail.h, as every step with .E has */
};

/* A row of a family's table, which ends with an empty one. A uniform opcode needs no row beside its twin's. */
struct behaviour {
    enum sass_opcode opcode;
    handler_fn *run;
    uint64_t flags; /* the modifiers that `run` honours; any other is a fault */
    unsigned traits;
    struct links (*link)(struct step *step); /* if there is one, it gives links made for this step, or NULLs */
};

#define FAMILY(name) extern const struct behaviour name##_behaviours[] PER_LEVEL(name##_behaviours)
FAMILY(integer);
FAMILY(bit);
FAMILY(move);
FAMILY(single);
FAMILY(special_function);
FAMILY(double);
FAMILY(half);
FAMILY(conversion);
FAMILY(collective);
FAMILY(memory);
FAMILY(constant);
FAMILY(atomic);
FAMILY(control);
FAMILY(barrier);
FAMILY(transaction);
FAMILY(bulk);
FAMILY(texture);
FAMILY(surface);
FAMILY(tensor_copy);
FAMILY(matrix);
FAMILY(warpgroup);
FAMILY(pair);

/* chain.c. The first gives NULL if there is none, and the second sets the functions of a step that is decoded. */
const struct behaviour *find_behaviour(enum sass_opcode opcode) PER_LEVEL(find_behaviour);
void chain_join(struct step *step, const struct behaviour *behaviour) PER_LEVEL(chain_join);

/* Runs a copy of a step, which may have been changed. Only the original can use its links. */
handler_fn chain_run_copy PER_LEVEL(chain_run_copy);

/* pairs.c: ISETP and IMNMX with a 64-bit type. */
struct order {
    uint32_t less, equal;
};
struct order compare_longs(const struct warp *warp, const struct step *step) PER_LEVEL(compare_longs);
handler_fn long_extreme PER_LEVEL(long_extreme);

#define SIGN_BIT 0x80000000u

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

/* Adds to a sum and counts the carry. */
INLINE void accumulate(uint32_t *sum, uint32_t *carries, uint32_t addend)
{
    *sum += addend;
    *carries += *sum < addend;
}

/* ---- Sources ---- */

/* The lanes for which the guard holds, active or not. */
INLINE uint32_t guard_of(const struct warp *warp, const struct step *step)
{
    return warp->predicates[step->guard] ^ step->guard_flip;
}

INLINE bool is_guarded(const struct step *step)
{
    return step->guard != PREDICATE_TRUE || step->guard_flip;
}

INLINE bool has_source(const struct step *step, unsigned index)
{
    return step->sources[index].exists;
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

/* These two are for a source that is known to have less: no bars and perhaps no minus, or nothing at all. */
INLINE struct input integer_input(const struct warp *warp, const struct step *step, unsigned index, bool may_negate)
{
    const struct source *source = &step->sources[index];
    return (struct input){&warp->rows[source->row], UINT32_MAX, source->flip, may_negate && source->increment};
}

INLINE struct input bare_input(const struct row *rows)
{
    return (struct input){rows, UINT32_MAX};
}

INLINE bool negates_any(const struct step *step)
{
    return step->sources[0].increment | step->sources[1].increment | step->sources[2].increment;
}

INLINE bool modifies_any(const struct step *step)
{
    const struct source *sources = step->sources;
    return sources[0].flip | sources[1].flip | sources[2].flip | ~(sources[0].keep & sources[1].keep & sources[2].keep);
}

INLINE word_vector part_of(struct input input, unsigned part)
{
    return (PARTS(input.rows)[part] & input.keep) ^ input.flip;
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
    return value_at(integer_input(warp, step, index, false), 0);
}

/* Whether a predicate source can be false. */
INLINE bool is_conditional(const struct step *step, unsigned index)
{
    return step->sources[index].predicate != PREDICATE_TRUE || step->sources[index].flip;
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
        /* Volatile, or it becomes a memcpy and the result takes a detour through the stack. */
        FOR_EACH_PART (part)
            ((volatile word_vector *)to)[part] = PARTS(from)[part];
        return;
    }
    FOR_EACH_PART (part) {
        /* A load must wait long for a masked store before it, so the compiler may not see that this could be one. */
        word_vector old = ((volatile word_vector *)to)[part];
        ((volatile word_vector *)to)[part] = blend(lanes, part, PARTS(from)[part], old);
    }
}

/* The same for a row that is no register. */
INLINE void select_row(struct row *to, const struct row *from, uint32_t lanes)
{
    FOR_EACH_PART (part)
        PARTS(to)[part] = blend(lanes, part, PARTS(from)[part], PARTS(to)[part]);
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
    if (UNLIKELY(lanes != ALL_LANES))
        lanes |= step->destinations[0].always;
    FOR_EACH_UNROLLED (i, count)
        write_row(&to[i], &results[i], lanes);
}

INLINE void write_result(struct warp *warp, const struct step *step, const struct row *result, uint32_t lanes)
{
    write_results(warp, step, result, 1, lanes);
}

INLINE void broadcast(struct row *row, uint32_t value)
{
    FOR_EACH_PART (part)
        PARTS(row)[part] = same_words(value);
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
    if (UNLIKELY(lanes != ALL_LANES)) {
        lanes |= step->destinations[index].always;
        value = (value & lanes) | (*predicate & ~lanes);
    }
    *predicate = value;
}

/* ---- Comparisons ---- */

/* Whether two numbers are ordered in one of the ways that the low three bits of `compare` allow. */
#define ORDERED_AS(compare, x, y)                                                             \
    (((compare)&SASS_COMPARE_LT && (x) < (y)) || ((compare)&SASS_COMPARE_EQ && (x) == (y)) || \
     ((compare)&SASS_COMPARE_GT && (x) > (y)))

/* The lanes for which a comparison of floats holds. One that allows for NaN denies the orders that it lacks. */
#define LANES_THAT_COMPARE(lane, compare, x, y)                             \
    ({                                                                      \
        uint32_t denies_ = -(uint32_t)(bool)((compare)&SASS_COMPARE_NAN);   \
        LANES_WHERE(lane, ORDERED_AS((compare) ^ denies_, x, y)) ^ denies_; \
    })

/* Joins a comparison with its predicate, which is source 2. */
INLINE uint32_t joined(const struct warp *warp, const struct step *step, uint32_t holds)
{
    uint32_t other = condition(warp, step, 2);
    enum sass_logic logic = step->modifiers.logic;
    return logic == SASS_AND ? holds & other : logic == SASS_OR ? holds | other : holds ^ other;
}

/* Whether the step only ANDs its comparison with that predicate, and has one result. */
INLINE bool joins_simply(const struct step *step)
{
    return step->modifiers.logic == SASS_AND && !wants_predicate(step, 1);
}

/* The first predicate takes the comparison and the second its opposite. */
INLINE void write_comparison(struct warp *warp, const struct step *step, uint32_t holds, uint32_t lanes, bool is_simple)
{
    if (is_simple) {
        write_predicate(warp, step, 0, holds & condition(warp, step, 2), lanes);
        return;
    }
    uint32_t first = joined(warp, step, holds), second = joined(warp, step, ~holds);
    write_predicate(warp, step, 0, first, lanes);
    if (wants_predicate(step, 1))
        write_predicate(warp, step, 1, second, lanes);
}
