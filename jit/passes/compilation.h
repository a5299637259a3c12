/* The state of one function's compilation, and how a pass reports. */
#pragma once

#include "jit/ir.h"

struct value_facts {
    struct ir_instruction *definition;
    uint32_t uses;
    uint32_t zeros; /* bits that are known to be clear, once note_bits has seen the definition */
};

struct machine_instruction {
    struct sass_instruction sass;
    uint32_t target;     /* the index of the instruction that its SASS_TARGET or relocation names, or NO_TARGET */
    uint32_t table_size; /* of a BRX: how many jumps follow it */
    uint32_t relocation; /* enum cubin_relocation_type, or 0 */
    uint32_t symbol;
    uint32_t place;       /* in the source, or 0 */
    uint32_t extra_stall; /* beyond what the control bits hold; NOPs make it up */
};
#define NO_TARGET UINT32_MAX

typedef ARENA_ARRAY(struct ir_instruction *) instruction_list;

struct compilation {
    struct ir_function *function;
    const struct target *target;
    struct arena *scratch; /* emptied after each pass, until the layout puts `machine` there */
    bool optimize;

    ARENA_ARRAY(struct value_facts) values; /* from index_values; in `scratch` */
    uint32_t ordered_blocks;                /* those after so many were added since the last analyze_flow */
    uint32_t register_goal;                 /* using more would lower the occupancy */
    instruction_list unscheduled;           /* the order that the scheduler found */
    uint32_t outgoing_bytes;                /* the frame, from the bottom: arguments, local variables, spills, saves */
    ARENA_ARRAY(struct machine_instruction) machine; /* from the layout on, in place of the blocks */
};

#define SCRATCH(compilation, type, count) ARENA_NEW_ARRAY((compilation)->scratch, type, count)

/* Gives up on the function, with a reason for the user. */
PRINTF_LIKE(2, 3) _Noreturn void pass_fail(struct compilation *compilation, const char *format, ...);

/* These add to the function's listing. */
PRINTF_LIKE(2, 3) void print_text(struct ir_function *function, const char *format, ...);
void print_instruction(struct ir_function *function, const struct ir_instruction *instruction);
void print_function(const struct compilation *compilation);
