/* The passes. jit/passes.c runs them in order. */
#pragma once

#include "jit/passes/compilation.h"

void shape_flow(struct compilation *compilation);
void promote_locals(struct compilation *compilation);
void build_ssa(struct compilation *compilation);
void lower_calls(struct compilation *compilation);
void share_special_registers(struct compilation *compilation);
void simplify(struct compilation *compilation);
void remove_dead_code(struct compilation *compilation);
void pack(struct compilation *compilation);
void gather_offsets(struct compilation *compilation);
void lower_wide(struct compilation *compilation);
void convert_ifs(struct compilation *compilation);
void unroll_loops(struct compilation *compilation);
void vectorize_accesses(struct compilation *compilation);
void combine(struct compilation *compilation);
void lift_loads(struct compilation *compilation);
void fit_textures(struct compilation *compilation);
void merge_atomics(struct compilation *compilation);
void converge(struct compilation *compilation);
void use_uniform_registers(struct compilation *compilation);
void legalize(struct compilation *compilation);
void hoist_invariants(struct compilation *compilation);
void balance_halves(struct compilation *compilation);
void schedule(struct compilation *compilation);
void allocate_registers(struct compilation *compilation);
void expand_pseudo_operations(struct compilation *compilation);
void guard_warpgroup_products(struct compilation *compilation);
void balance_pipes(struct compilation *compilation);
void lay_out(struct compilation *compilation);
void outline_collectives(struct compilation *compilation);
void guard_hazards(struct compilation *compilation);
void keep_factors(struct compilation *compilation);
void share_register_pool(struct compilation *compilation);
void drop_turns(struct compilation *compilation);
void park(struct compilation *compilation);
void encode(struct compilation *compilation);

/* Schedules again from the old order, for so many registers. No instruction may have come or gone. */
void schedule_tighter(struct compilation *compilation, uint32_t registers);

/* Schedules from the present order, for all the registers that the function may have. */
void schedule_again(struct compilation *compilation);

/* Fails if the function is not in well-formed SSA. */
void verify_ssa(struct compilation *compilation, const char *after);
