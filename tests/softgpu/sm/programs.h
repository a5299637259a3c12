/* Writes programs of a few instructions, and runs them on the rig. */
#pragma once

#include "sass/label.h"
#include "sass/sass.h"
#include "tests/softgpu/sm/rig.h"

#include <string.h>

#define R(number)               \
    {                           \
        SASS_REGISTER, (number) \
    }
#define RZ R(SASS_ZERO_REGISTER)
#define P(number)                \
    {                            \
        SASS_PREDICATE, (number) \
    }
#define B(number)              \
    {                          \
        SASS_BARRIER, (number) \
    }
#define IMMEDIATE(number)                 \
    {                                     \
        SASS_IMMEDIATE, .value = (number) \
    }
#define CONSTANT(bank, offset)                   \
    {                                            \
        SASS_CONSTANT, (bank), .value = (offset) \
    }
#define SKIP(instructions)                                          \
    {                                                               \
        SASS_TARGET, .value = (instructions)*SASS_INSTRUCTION_BYTES \
    }
#define EMIT(opcode_, ...) emit((struct sass_instruction){.opcode = SASS_##opcode_, __VA_ARGS__})
#define TO(...) .destinations = {__VA_ARGS__}
#define FROM(...) .sources = {__VA_ARGS__}
#define GLOBAL(offset)               \
    R(DATA), {0}, IMMEDIATE(offset), \
    {                                \
        0                            \
    }
#define WIDE .modifiers.flags = SASS_E

enum {
    DATA = 2,
    THREAD = 4,
    BLOCK = 5,
    VALUE = 6,
    REGISTERS = 16,
    SHARED_BYTES = 2048,
    STACK_BYTES = 64,
    STACK_TOP = 1 << 24
};

static const char kernel_name[] = "probe";
static struct sass_word *code;
static volatile uint32_t *data;
static struct run run;

static inline void emit_with(struct sass_control control, struct sass_instruction instruction)
{
    struct sass_error error;
    instruction.control = control;
    rig_require(sass_encode(TARGET_DEFAULT, &instruction, code++, &error), error.text);
}

static inline void emit(struct sass_instruction instruction)
{
    emit_with((struct sass_control){SASS_MAX_STALL, false, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD}, instruction);
}

static inline void point_at(const volatile void *memory)
{
    EMIT(MOV, TO(R(DATA)), FROM(IMMEDIATE((uint32_t)(uintptr_t)memory)));
    EMIT(MOV, TO(R(DATA + 1)), FROM(IMMEDIATE((uintptr_t)memory >> 32)));
}

/* Starts a labelled program that has fresh data and its thread's and block's numbers in registers. */
static inline struct sm_launch begin(unsigned blocks, unsigned threads)
{
    uint8_t *start = (uint8_t *)rig_allocate(4 * RIG_PAGE) + RIG_PAGE;
    struct sass_label label = {sizeof kernel_name - 1, RIG_PAGE, SASS_LABEL_MAGIC};
    memcpy(start - sizeof label, &label, sizeof label);
    memcpy(start - sizeof label - label.name_bytes, kernel_name, label.name_bytes);
    code = (struct sass_word *)start;
    data = rig_allocate(RIG_PAGE);
    point_at(data);
    EMIT(S2R, TO(R(THREAD)), FROM({SASS_SPECIAL, SASS_SR_TID_X}));
    EMIT(S2R, TO(R(BLOCK)), FROM({SASS_SPECIAL, SASS_SR_CTAID_X}));
    return (struct sm_launch){.program_address = (uintptr_t)start,
                              .grid = {blocks, 1, 1},
                              .block = {threads, 1, 1},
                              .registers = REGISTERS,
                              .barriers = 2,
                              .shared_bytes = SHARED_BYTES,
                              .local_high_bytes = STACK_BYTES,
                              .constant_banks[0] = {(uintptr_t)data, 16}};
}

static inline void start(struct run *into, struct sm_launch launch)
{
    EMIT(EXIT);
    rig_start(into, launch);
}

static inline enum sm_fault_kind finish(struct sm_launch launch)
{
    start(&run, launch);
    return rig_wait(&run);
}

static inline void set_if(enum sass_compare compare, unsigned predicate, unsigned source, unsigned value)
{
    EMIT(ISETP, TO(P(predicate)), FROM(R(source), IMMEDIATE(value)), .modifiers.compare = compare);
}

static inline void store(unsigned index, uint32_t value)
{
    EMIT(MOV, TO(R(VALUE)), FROM(IMMEDIATE(value)));
    EMIT(STG, FROM(GLOBAL(4 * index), R(VALUE)), WIDE);
}

static inline void spin_until(unsigned index, uint32_t value)
{
    EMIT(LDG, TO(R(VALUE)), FROM(GLOBAL(4 * index)), WIDE);
    set_if(SASS_COMPARE_NE, 1, VALUE, value);
    EMIT(BRA, FROM(SKIP(-3)), .guard = P(1));
}
