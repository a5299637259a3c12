/* Which registers and barriers serve what, within a function and across calls. */
#pragma once

#include "jit/passes/compilation.h"

enum {
    /* NVIDIA's calling convention. */
    STACK_POINTER = SASS_STACK_POINTER,
    FRAME_POINTER = 2, /* ours, in functions whose stack pointer moves */
    FIRST_ARGUMENT = 4,
    ARGUMENT_REGISTERS = 12,
    CALL_TARGET = 16, /* ours: the pair that holds the address of an indirect call */
    RETURN_ADDRESS = 20,
    FRAME_ALIGNMENT = 16,

    HARDWARE_REGISTERS = 2, /* counted in a kernel's registers, but not for it to use */
    LEAST_REGISTER_LIMIT = 24,
    MOST_REGISTERS = 255,

    /* A warp has one set of uniform registers, even while its threads are apart. Code that may be divergent writes
     * only the scratch ones, and keeps nothing there while another path may run. */
    FIRST_SCRATCH_UNIFORM = 4,
    FIRST_LASTING_UNIFORM = 36,

    /* Convergence barriers. A function uses only those below FUNCTION_BARRIERS, so the others outlive calls. */
    FUNCTION_BARRIERS = 6,
    COLLECTIVE_BARRIER = 5, /* these two go around single instructions */
    CALL_BARRIER = 15,

    /* A collective that may find the warp apart has this source too: a predicate that says so, or the uniform mask for
     * BRA.DIV to test. Its slow path has the operands in fixed registers, from FIRST_ARGUMENT. */
    COLLECTIVE_CHECK = IR_MEMBER_MASK + 1,
    COLLECTIVE_REGISTERS = 4,
    COLLECTIVE_RETURN = FIRST_ARGUMENT + COLLECTIVE_REGISTERS, /* a pair, where the slow path is a call */
};

static inline unsigned collective_registers(const struct target *target)
{
    return COLLECTIVE_REGISTERS + (sass_has(target, SASS_ENDCOLLECTIVE) ? 0 : 2);
}

/* A kernel without one has the stack pointer's register for other uses. */
static inline bool has_stack(const struct ir_function *function)
{
    return !function->is_kernel || function->callees.count || function->moves_stack || function->local_bytes ||
           function->module->local_bytes || function->code.spill_bytes || function->may_have[SASS_LDL] ||
           function->may_have[SASS_STL];
}

/* ---- Sets of registers ---- */

static inline bool set_has(const struct ir_register_set *set, unsigned number)
{
    return set->bits[number / 64] >> number % 64 & 1;
}

static inline void set_add(struct ir_register_set *set, unsigned first, unsigned count)
{
    for (unsigned number = first; number < first + count; number++)
        set->bits[number / 64] |= UINT64_C(1) << number % 64;
}

static inline unsigned set_count(const struct ir_register_set *set)
{
    unsigned count = 0;
    for (unsigned i = 0; i < COUNT_OF(set->bits); i++)
        count += __builtin_popcountll(set->bits[i]);
    return count;
}

static inline void set_unite(struct ir_register_set *set, const struct ir_register_set *other)
{
    for (unsigned i = 0; i < COUNT_OF(set->bits); i++)
        set->bits[i] |= other->bits[i];
}

/* ---- Calls ---- */

/* The callee, if it is a private leaf, whose code is then known. */
const struct ir_function *private_leaf(const struct ir_module *module, uint32_t symbol);
const struct ir_function *known_callee(const struct compilation *compilation, const struct ir_instruction *call);

/* Threads may return by different ways. */
void gather_after_call(struct compilation *compilation, const struct ir_instruction *call,
                       struct ir_instruction *set_before, struct ir_instruction *wait_before);

/* The registers of a file that the instruction destroys after it has read its sources. False if there are none. */
bool clobbered_by(const struct compilation *compilation, const struct ir_instruction *instruction, enum ir_file file,
                  struct ir_register_set *set);

bool is_kept_by_callee(unsigned number);

/* After lower_calls, the operands of IR_PARAMETERS, IR_CALL and IR_RETURN stand for fixed registers. */
unsigned fixed_register(const struct ir_instruction *instruction, bool is_result, unsigned index);

/* CALL's address has had two layouts, and the newer one came with ENDCOLLECTIVE. */
static inline enum cubin_relocation_type call_relocation(const struct target *target)
{
    return sass_has(target, SASS_ENDCOLLECTIVE) ? CUBIN_RELOCATE_CALL : CUBIN_RELOCATE_OLD_CALL;
}

/* The WARPSYNC after which groups with different masks go on one by one. Where it has no name, every WARPSYNC does. */
static inline enum sass_warpsync_mode exclusive_meeting(const struct target *target)
{
    return sass_takes(target, SASS_WARPSYNC, &(struct sass_modifiers){.mode = SASS_WARPSYNC_EXCLUSIVE})
               ? SASS_WARPSYNC_EXCLUSIVE
               : SASS_WARPSYNC_PLAIN;
}

/* Warps that give registers away need more uniform ones that last. A callee counts on the usual share. */
static inline unsigned scratch_uniforms(const struct ir_function *function)
{
    enum { FEWER = 24 };
    return function->kernel.shares_registers && !function->callees.count ? FEWER : FIRST_LASTING_UNIFORM;
}
