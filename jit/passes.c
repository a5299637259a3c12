/* The list of passes that a function goes through. */
#include "jit/backend.h"
#include "jit/passes/list.h"
#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { OPTIMIZES = 1, LEAVES_SSA = 2, HANDS_ON_SCRATCH = 4 };

static const struct {
    const char *name;
    void (*run)(struct compilation *);
    unsigned traits;
} PASSES[] = {
    {"shape", shape_flow},
    {"promote", promote_locals, OPTIMIZES},
    {"factors", keep_factors},
    {"ssa", build_ssa, LEAVES_SSA},
    {"pack", pack, LEAVES_SSA},
    {"calls", lower_calls, LEAVES_SSA},
    {"dead", remove_dead_code, LEAVES_SSA},
    {"specials", share_special_registers, OPTIMIZES | LEAVES_SSA},
    {"simplify", simplify, LEAVES_SSA},
    {"dead", remove_dead_code, LEAVES_SSA},
    {"offsets", gather_offsets, OPTIMIZES | LEAVES_SSA},
    {"turns", drop_turns, OPTIMIZES | LEAVES_SSA},
    {"wide", lower_wide, LEAVES_SSA},
    {"simplify", simplify, LEAVES_SSA},
    {"dead", remove_dead_code, LEAVES_SSA},
    {"ifs", convert_ifs, OPTIMIZES | LEAVES_SSA},
    {"unroll", unroll_loops, OPTIMIZES | LEAVES_SSA},
    {"simplify", simplify, OPTIMIZES | LEAVES_SSA},
    {"dead", remove_dead_code, OPTIMIZES | LEAVES_SSA},
    {"vectorize", vectorize_accesses, OPTIMIZES | LEAVES_SSA},
    {"combine", combine, OPTIMIZES | LEAVES_SSA},
    {"atomics", merge_atomics, OPTIMIZES | LEAVES_SSA},
    {"simplify", simplify, OPTIMIZES | LEAVES_SSA},
    {"dead", remove_dead_code, OPTIMIZES | LEAVES_SSA},
    {"lift", lift_loads, OPTIMIZES | LEAVES_SSA},
    {"park", park, OPTIMIZES | LEAVES_SSA},
    {"textures", fit_textures, LEAVES_SSA},
    {"pool", share_register_pool, LEAVES_SSA},
    {"converge", converge, LEAVES_SSA},
    {"uniform", use_uniform_registers, OPTIMIZES | LEAVES_SSA},
    {"legalize", legalize, LEAVES_SSA},
    {"dead", remove_dead_code, LEAVES_SSA},
    {"pack", pack, LEAVES_SSA},
    {"hoist", hoist_invariants, OPTIMIZES | LEAVES_SSA},
    {"halves", balance_halves, OPTIMIZES | LEAVES_SSA},
    {"schedule", schedule, OPTIMIZES | LEAVES_SSA},
    {"allocate", allocate_registers},
    {"expand", expand_pseudo_operations},
    {"warpgroup", guard_warpgroup_products},
    {"balance", balance_pipes, OPTIMIZES},
    {"layout", lay_out, HANDS_ON_SCRATCH},
    {"outline", outline_collectives, HANDS_ON_SCRATCH},
    {"hazards", guard_hazards, HANDS_ON_SCRATCH},
    {"encode", encode},
};

void pass_fail(struct compilation *compilation, const char *format, ...)
{
    enum { LONGEST_REASON = 512 };
    struct ir_function *function = compilation->function;
    char *reason = ARENA_NEW_ARRAY(&function->arena, char, LONGEST_REASON);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, LONGEST_REASON, format, arguments);
    va_end(arguments);
    function->error = reason;
    longjmp(*function->arena.out_of_memory, IR_FAILED);
}

#define MOVE_ARRAY(arena, array)       \
    ((array).capacity = (array).count, \
     (array).items = arena_copy((arena), (array).items, (array).count * sizeof *(array).items))

/* Frees all but the outcome, which waits in `scratch` meanwhile. */
static void keep_only_code(struct ir_function *function, struct arena *scratch)
{
    struct arena *homes[] = {scratch, &function->arena};
    arena_free(&function->instructions);
    for (unsigned i = 0; i < COUNT_OF(homes); i++) {
        MOVE_ARRAY(homes[i], function->code.words);
        MOVE_ARRAY(homes[i], function->code.relocations);
        MOVE_ARRAY(homes[i], function->code.exits);
        MOVE_ARRAY(homes[i], function->code.stubs);
        MOVE_ARRAY(homes[i], function->code.rows);
        MOVE_ARRAY(homes[i], function->callees);
        MOVE_ARRAY(homes[i], function->listing);
        function->kernel.parameters =
            arena_copy(homes[i], function->kernel.parameters,
                       function->kernel.parameter_count * sizeof *function->kernel.parameters);
        if (!i)
            arena_free(&function->arena);
    }
    memset(&function->blocks, 0, sizeof function->blocks);
}

void ir_compile_function(struct ir_function *function, struct arena *scratch)
{
    const struct jit_options *options = function->module->options;
    struct compilation compilation = {function, ir_target(function), scratch, !options->unoptimized};
    bool verifies = options->print_passes || options->serialize || trace_enabled(TRACE_VERIFY);
    for (unsigned i = 0; i < COUNT_OF(PASSES); i++) {
        if (PASSES[i].traits & OPTIMIZES && !compilation.optimize)
            continue;
        PASSES[i].run(&compilation);
        if (options->print_passes) {
            print_text(function, "\n// %s after %s\n", function->module->symbols.items[function->symbol].name,
                       PASSES[i].name);
            print_function(&compilation);
        }
        if (PASSES[i].traits & LEAVES_SSA && verifies)
            verify_ssa(&compilation, PASSES[i].name);
        if (!(PASSES[i].traits & HANDS_ON_SCRATCH))
            arena_reset(scratch);
        memset(&compilation.values, 0, sizeof compilation.values);
    }
    keep_only_code(function, scratch);
    arena_reset(scratch);
}
