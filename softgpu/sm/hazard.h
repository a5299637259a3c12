/* The hazard checker. The hardware does not interlock on registers: code must wait by stall counts and scoreboards,
 * or it reads stale values. The interpreter finishes each instruction at once and would never notice, so this follows
 * a warp and says where the hardware could have gone wrong. */
#pragma once

#include "sass/sass.h"

enum {
    /* Registers of all kinds are numbered in one range. */
    HAZARD_REGISTERS = SASS_ZERO_REGISTER + SASS_MOST_UNIFORMS + 2 * SASS_TRUE_PREDICATE + SASS_BARRIER_COUNT,
    HAZARD_SCOREBOARDS = SASS_NO_SCOREBOARD, /* the six, and the one of a warpgroup's products */
    HAZARD_SCOREBOARD_DEPTH = 64,
    HAZARD_QUEUES = 14,
    HAZARD_READERS = 3,
};

/* What the checker needs of an instruction, worked out once. */
struct hazard_instruction {
    const struct target *target;
    struct sass_access reads[SASS_MAX_ACCESSES], writes[SASS_TRUE_PREDICATE];
    struct sass_control control;
    uint16_t opcode;
    uint8_t read_count, write_count;
    uint8_t variant, least_stall;
    uint16_t late_kinds;
    uint8_t read_queue, write_queue;
    uint8_t counted_scoreboard, most_pending; /* what DEPBAR.LE waits for */
    bool is_arrival, ends_reads, reuses_result;
};

/* An earlier access to a register. */
struct hazard_access {
    uint32_t cycle, lanes;
    struct sass_use use;
    uint8_t queue; /* 0: the access has a fixed latency */
    uint8_t scoreboards[2];
};

/* One for each warp. All zero is a warp that has not started. Private to the checker. */
struct hazard_state {
    uint32_t cycle;
    uint32_t after_arrival; /* the cycle after that of the last WARPGROUP.ARRIVE, or 0 */
    uint32_t reads_done[HAZARD_QUEUES], writes_done[HAZARD_QUEUES]; /* for all that was issued before this cycle */
    struct hazard_scoreboard {
        uint32_t done, first, end;
        struct hazard_count {
            uint32_t cycle;
            uint8_t read_queue, write_queue;
        } counts[HAZARD_SCOREBOARD_DEPTH];
    } scoreboards[HAZARD_SCOREBOARDS];
    struct hazard_register {
        struct hazard_access write, reads[HAZARD_READERS];
    } registers[HAZARD_REGISTERS];
};

void hazard_prepare(const struct target *target, const struct sass_instruction *instruction,
                    struct hazard_instruction *prepared);

/* Call it before each instruction that the warp issues, whether or not its guard holds: `active_lanes` issue it, and
 * `executing_lanes` are those whose guard holds. Gives false, with the reason in `why`, on a hazard. */
MUST_CHECK bool hazard_check(struct hazard_state *state, const struct hazard_instruction *instruction,
                             uint32_t active_lanes, uint32_t executing_lanes, char *why, size_t why_bytes);
