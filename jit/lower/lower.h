/* From a parsed and linked PTX module to the intermediate form. */
#pragma once

#include "jit/ir.h"
#include "jit/ptx/ptx.h"

#include <stdatomic.h>

/* Routines that stand for rare or long cases of an instruction. The floating-point ones come in each rounding mode. */
enum {
    ROUNDING_MODES = 4,
    ROUTINE_DIVIDE_F32 = 0,
    ROUTINE_DIVIDE_F64 = ROUTINE_DIVIDE_F32 + ROUNDING_MODES,
    ROUTINE_ROOT_F32 = ROUTINE_DIVIDE_F64 + ROUNDING_MODES,
    ROUTINE_ROOT_F64 = ROUTINE_ROOT_F32 + ROUNDING_MODES,
    ROUTINE_DIVIDE_U64 = ROUTINE_ROOT_F64 + ROUNDING_MODES,
    ROUTINE_COUNT
};

enum { NO_SYMBOL = UINT32_MAX };

struct reference_slot {
    const struct ptx_variable *variable;
    uint32_t symbol, offset; /* in bank 0 */
};

struct lowered_function {
    uint32_t symbol; /* in the IR module, or NO_SYMBOL */
    uint32_t barriers;
    uint32_t visit; /* the last walk of the call graph that came here */

    /* Of a kernel: the references that it or its functions use, and whether its functions use any. */
    ARENA_ARRAY(struct reference_slot) slots;
    bool shares_slots;
};

struct lowered_module {
    struct ptx_module *ptx;
    struct ir_module *ir;
    struct lowered_function *functions; /* by their index in the PTX module */
    uint32_t *variable_symbols;         /* likewise */
    uint32_t *
        variable_offsets; /* of a .local, below the top of the stack; of a reference that a function names, in bank 0 */
    uint32_t first_routine;      /* a symbol */
    atomic_uint wanted_routines; /* a bit for each */

    /* What the last call of lower_find_reachable found. */
    ARENA_ARRAY(struct ptx_function *) reachable;
    ARENA_ARRAY(struct ptx_function *) indirect_callees;
    uint32_t visit;
};

/* Makes the symbols, fills in the variables, and lays out parameters and shared memory. With `is_complete`, anything
 * that a kernel may use must be defined. */
void lower_declarations(struct lowered_module *module, bool is_complete);

/* Checks and translates one defined function. Several may run at once; `scratch` is the thread's own. */
void lower_function(struct lowered_module *module, const struct ptx_function *function, struct ptx_failure *failure,
                    struct arena *scratch);

/* Once all functions are lowered: builds the routines that they call, and completes the kernels. */
void lower_finish(struct lowered_module *module);

/* Fills `reachable` with the function and all that it may call. */
void lower_find_reachable(struct lowered_module *module, struct ptx_function *root);

/* Gives each shared variable its address, by adding it to the offset of each operand that names the variable. */
void lower_shared_memory(struct lowered_module *module);

/* Gives each reference its words in the kernels' banks. Those of the module must have their symbols. */
void lower_references(struct lowered_module *module);
uint32_t add_reference_symbol(struct lowered_module *module, const struct ptx_variable *variable);

static inline struct ir_function *lowered(const struct lowered_module *module, const struct ptx_function *function)
{
    uint32_t symbol = module->functions[function->declared.index].symbol;
    return symbol == NO_SYMBOL ? NULL : module->ir->symbols.items[symbol].function;
}

static inline bool is_lowered_kernel(const struct lowered_module *module, const struct ptx_function *function)
{
    return function->is_kernel && lowered(module, function);
}
