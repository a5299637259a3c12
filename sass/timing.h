/* The figures that the rules in timing.c choose from, in cycles. Each family of GPUs has a file of them. Private to
 * this folder. */
#pragma once

#include "sass/sass.h"

/* Instructions that time alike. */
enum unit {
    ALU,
    FMA,
    IMAD,
    WIDE, /* IMAD.WIDE and IMAD.HI */
    F16,
    F64,
    HALF_ON_F64,
    MMA,
    R2UR,
    QUEUED, /* everything that has a scoreboard, and control */
    UNIFORM,
    UNIFORM_LOAD, /* ULDC, UMOV, VOTEU and ELECT */
    UNIT_COUNT
};

/* For SASS_SAFE and SASS_LEAST. */
struct figures {
    uint8_t safe, least;
};

enum { MOST_DISTANT_PAIRS = 6 };

struct timing {
    /* Bits for the units that need scoreboards here, as well as their distances. Not every chip of the family has them
     * at full speed, and code must run on all. Within such a unit the distance is enough. */
    uint16_t waited_units;
    bool waits_for_constants;        /* ULDC has a variable latency, and is called LDCU */
    bool waits_for_integer_products; /* IMMA has a variable latency, although the rest of its unit has not */

    /* An ordinary register, by the unit that writes it and the unit that reads it. */
    uint8_t register_read[MMA][UNIT_COUNT];
    uint8_t clock_extra;         /* CS2R is safe only so much later */
    uint8_t half_detour;         /* where the pipe for halves has no short cut */
    uint8_t unaddressed_gain;    /* of a queued reader that is no load or store */
    uint8_t low_half_gain;       /* of the integer pipe, when it reads the low half of a wide product */
    uint8_t wide_step;           /* between the two halves of a wide product */
    struct figures wide_to_wide; /* from its high half to a factor of the next */

    /* A matrix product's result, read as the sum of the next one or otherwise. A short product has half the steps. */
    struct {
        struct figures to_sum, short_half_to_sum, short_to_sum, to_other, short_half_to_other, short_to_other;
    } product;

    /* A predicate, read as an operand of integer or FP32 arithmetic ("near"), or otherwise. */
    struct {
        struct figures within_pipe, across_pipes, far, double_near, double_far, r2ur_near, half_near, half_to_half,
            to_half, half_far;
    } predicate;

    /* A uniform register, written by the uniform pipe, by one of UNIFORM_LOAD or by R2UR. "Early" readers are
     * control instructions and ULDC. */
    struct {
        struct figures to_uniform, to_vector, to_queued, to_control, to_elect, to_constant_load, to_load, load_to_early,
            load_to_other, r2ur_to_early, r2ur_to_other;
    } uniform;

    /* Likewise a uniform predicate. "Near" readers are logic and BRA. */
    struct {
        struct figures to_uniform, to_vector_logic, to_branch, to_other, load_near, load_far;
    } uniform_predicate;

    /* Reads that ptxas always keeps further from their write than the figures above ask. The JIT does too. */
    struct distant_pair {
        uint8_t kind, writer, reader, safe; /* enum sass_kind, enum unit twice, and cycles */
    } distant_pairs[MOST_DISTANT_PAIRS];

    /* A write after a write by another unit. "Long" units are those on the pipe for doubles. */
    struct {
        struct figures usual, product_by_queued, product_by_other, long_by_short, long_by_long, long_predicate_by_short,
            long_predicate_by_other, r2ur_by_load, r2ur_by_other, uniform_by_queued, uniform_by_other,
            uniform_predicate_by_queued, uniform_predicate_by_other;
    } rewrite;

    /* A write after a read. */
    struct {
        struct figures product_factor, product_other, short_by_queued, other_by_queued, by_product, half_by_half,
            uniform_by_load, uniform_predicate_by_load;
    } overwrite;

    /* What an instruction itself must carry. */
    struct {
        struct figures branch, convergence, other_control, barrier, cache_control, program_counter, dependence_barrier;
    } stall;

    /* For scheduling only. */
    uint16_t latency[SASS_PIPE_COUNT], l1_latency, l2_latency;
    uint8_t interval[SASS_PIPE_COUNT], product_interval, wide_interval; /* the last two of integer products */
};

extern const struct timing turing_timing, ampere_timing, hopper_timing, sm_100_timing, sm_103_timing, sm_120_timing;
