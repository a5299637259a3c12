/* All that is not an instruction: symbols, initial values, the kernels' parameters, and who may call whom. */
#include "image/device_api.h"
#include "jit/lower/lowering.h"
#include "util/array.h"

#include <string.h>

enum { MAX_FRAME_BYTES = 16 * MIB, MAX_CALL_PARAMETER_BYTES = 64 * KIB };

#define FAIL_ON(module, status, declared, ...) \
    ptx_fail((module)->ptx->failure, status, (declared)->source, (declared)->position, __VA_ARGS__)

static const char *const driver_functions[] = {
    "vprintf",
    "malloc",
    "__cuda_syscall_aligned_malloc",
    "free",
    "__assertfail",
    "cudaGraphSetConditional",
    "cudaCGGetIntrinsicHandle",
    "cudaCGSynchronize",
    "cudaCGSynchronizeGrid",
};
static const char *const routine_names[] = {"divide_f32", "divide_f64", "root_f32", "root_f64", "divide_u64"};

static const char *name_of(const struct ptx_declaration *declared)
{
    return declared->symbol->name->text;
}

static bool is_supplied_by_driver(const struct ptx_function *function)
{
    for (unsigned index = 0; index < COUNT_OF(driver_functions); index++)
        if (!strcmp(name_of(&function->declared), driver_functions[index]))
            return true;
    return device_api_routine(name_of(&function->declared));
}

/* ---- The call graph ---- */

static void reach(struct lowered_module *module, struct ptx_function *function)
{
    uint32_t *visit = &module->functions[function->declared.index].visit;
    if (*visit != module->visit)
        ARENA_PUSH(module->ptx->arena, &module->reachable, function);
    *visit = module->visit;
}

void lower_find_reachable(struct lowered_module *module, struct ptx_function *root)
{
    module->visit++;
    module->reachable.count = 0;
    reach(module, root);
    bool has_all_callees = false;
    for (uint32_t index = 0; index < module->reachable.count; index++) {
        const struct ptx_function *function = module->reachable.items[index];
        ARRAY_FOR_EACH (reference, &function->references) {
            const struct ptx_symbol *symbol = (*reference)->symbol;
            if (symbol->kind == SYMBOL_FUNCTION && !symbol->function->is_kernel)
                reach(module, symbol->function->definition);
        }
        if (function->calls_indirectly && !has_all_callees) {
            has_all_callees = true;
            ARRAY_FOR_EACH (callee, &module->indirect_callees)
                reach(module, *callee);
        }
    }
}

/* ---- Symbols ---- */

static uint32_t symbol_of(const struct lowered_module *module, const struct ptx_symbol *symbol)
{
    return symbol->kind == SYMBOL_FUNCTION ? module->functions[symbol->function->definition->declared.index].symbol
                                           : module->variable_symbols[symbol->variable->definition->declared.index];
}

static void check_defined(const struct lowered_module *module, const struct ptx_symbol *symbol,
                          const struct ptx_source *source, const char *position)
{
    if (symbol_of(module, symbol) != NO_SYMBOL ||
        (symbol->kind != SYMBOL_FUNCTION && symbol->variable->space == SPACE_SHARED))
        return;
    const char *name = symbol->name->text;
    if (device_api_lack(name))
        ptx_fail(module->ptx->failure, JIT_UNSUPPORTED, source, position,
                 "'%s' is not supported: a kernel cannot %s here; do that from the host", name, device_api_lack(name));
    ptx_fail(module->ptx->failure, JIT_UNRESOLVED_SYMBOL, source, position,
             "'%s' is declared, but no source defines it; link the PTX that does", name);
}

static void check_references(struct lowered_module *module, struct ptx_function *function)
{
    struct ptx_failure *failure = module->ptx->failure;
    const struct ptx_source *source = function->declared.source;
    jmp_buf refused;
    failure->refusal_jump = &refused;
    if (setjmp(refused))
        function->refusal = ptx_take_refusal(failure, module->ptx->arena);
    else
        ARRAY_FOR_EACH (reference, &function->references)
            check_defined(module, (*reference)->symbol, source, source->text + (*reference)->offset);
    failure->refusal_jump = NULL;
}

static void check_all_defined(struct lowered_module *module)
{
    bool *is_checked = ARENA_NEW_ARRAY(module->ptx->arena, bool, module->ptx->functions.count);
    ARRAY_FOR_EACH (root, &module->ptx->functions) {
        bool is_exported = module->ir->options->export_functions && (*root)->declared.linkage != LINKAGE_PRIVATE;
        if ((*root)->definition != *root || !((*root)->is_kernel || is_exported))
            continue;
        lower_find_reachable(module, *root);
        ARRAY_FOR_EACH (item, &module->reachable) {
            if (!is_checked[(*item)->declared.index])
                check_references(module, *item);
            is_checked[(*item)->declared.index] = true;
        }
    }
}

static void check_sizes(const struct lowered_module *module, const struct ptx_function *function)
{
    uint64_t frame_bytes = 0;
    ARRAY_FOR_EACH (item, &function->variables) {
        const struct ptx_variable *variable = *item;
        frame_bytes += variable->bytes + variable->alignment;
        bool may_lack_size = !function->is_kernel && function->parameters.count &&
                             function->parameters.items[function->parameters.count - 1] == variable->declared.symbol;
        if (variable->space == SPACE_PARAM &&
            ((!variable->bytes && !may_lack_size) || variable->bytes > MAX_CALL_PARAMETER_BYTES))
            FAIL_ON(module, JIT_UNSUPPORTED, &variable->declared,
                    "a parameter must have a known size of at most %d bytes", MAX_CALL_PARAMETER_BYTES);
        if (frame_bytes > MAX_FRAME_BYTES)
            FAIL_ON(module, JIT_INVALID_PTX, &variable->declared, "a function's variables may take at most %d bytes",
                    MAX_FRAME_BYTES);
    }
}

/* A parameter is aligned within the bank, not within the list. */
static void describe_kernel(const struct lowered_module *module, const struct ptx_function *function,
                            struct ir_function *lowered)
{
    struct cubin_parameter *parameters =
        ARENA_NEW_ARRAY(module->ptx->arena, struct cubin_parameter, function->parameters.count);
    const uint32_t base = module->ir->target->bank->parameters;
    uint64_t end = base;
    for (uint32_t index = 0; index < function->parameters.count; index++) {
        const struct ptx_variable *variable = function->parameters.items[index]->variable;
        uint64_t bytes = is_reference(variable) ? 0 : variable->bytes; /* a reference is bound, not passed */
        end = bytes ? align_up(end, variable->alignment) : end;
        parameters[index] = (struct cubin_parameter){end - base, bytes};
        end += bytes;
        if (end - base > TARGET_MAX_PARAMETER_BYTES)
            FAIL_ON(module, JIT_INVALID_PTX, &variable->declared, "a kernel's parameters may take at most %d bytes",
                    TARGET_MAX_PARAMETER_BYTES);
    }
    const struct ptx_launch_bounds *bounds = &function->bounds;
    struct cubin_kernel *kernel = &lowered->kernel;
    *kernel = (struct cubin_kernel){.register_limit = bounds->max_registers,
                                    .parameter_base = base,
                                    .parameter_bytes = end - base,
                                    .parameter_count = function->parameters.count,
                                    .parameters = parameters,
                                    .max_cluster_blocks = bounds->max_cluster_rank,
                                    .explicit_cluster = bounds->is_explicit_cluster,
                                    .blocks_are_clusters = bounds->blocks_are_clusters};
    memcpy(kernel->max_threads, bounds->max_threads, sizeof kernel->max_threads);
    memcpy(kernel->required_threads, bounds->required_threads, sizeof kernel->required_threads);
    memcpy(kernel->cluster_size, bounds->cluster, sizeof kernel->cluster_size);
    lowered->min_blocks = bounds->min_blocks;
    lowered->is_kernel = true;
}

static void add_function(struct lowered_module *module, struct ptx_function *function)
{
    const struct ptx_declaration *declared = &function->declared;
    uint32_t *symbol = &module->functions[declared->index].symbol;
    *symbol = NO_SYMBOL;
    check_sizes(module, function);
    if (function->definition != function || !(declared->is_defined || is_supplied_by_driver(function)))
        return;
    *symbol =
        ir_add_symbol(module->ir, (struct ir_symbol){name_of(declared),
                                                     declared->is_defined ? IR_FUNCTION_SYMBOL : IR_EXTERNAL_SYMBOL,
                                                     declared->is_defined && declared->linkage == LINKAGE_PRIVATE});
    if (function->is_kernel && declared->is_defined)
        describe_kernel(module, function, lowered(module, function));
    else if (declared->address_is_taken)
        ARENA_PUSH(module->ptx->arena, &module->indirect_callees, function);
}

/* Every kernel keeps the top of its threads' stacks for these, so that functions find them too. */
static void add_local_variable(struct lowered_module *module, const struct ptx_variable *variable)
{
    uint64_t depth = align_up(module->ir->local_bytes + variable->bytes, variable->alignment);
    if (variable->alignment > MAX_ACCESS_BYTES || depth > MAX_FRAME_BYTES)
        FAIL_ON(module, JIT_UNSUPPORTED, &variable->declared,
                "a module's .local variables may take at most %d bytes, aligned to at most %d", MAX_FRAME_BYTES,
                MAX_ACCESS_BYTES);
    module->ir->local_bytes = module->variable_offsets[variable->declared.index] = depth;
}

static void add_variable(struct lowered_module *module, const struct ptx_variable *variable)
{
    const struct ptx_declaration *declared = &variable->declared;
    module->variable_symbols[declared->index] = NO_SYMBOL;
    if (variable->definition != variable)
        return;
    if (is_reference(variable))
        module->variable_symbols[declared->index] = add_reference_symbol(module, variable);
    else if (variable->space == SPACE_LOCAL)
        add_local_variable(module, variable);
    if (is_reference(variable) || !declared->is_defined ||
        (variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST))
        return;
    module->variable_symbols[declared->index] = ir_add_symbol(
        module->ir,
        (struct ir_symbol){name_of(declared), variable->space == SPACE_CONST ? IR_CONSTANT_SYMBOL : IR_GLOBAL_SYMBOL,
                           declared->linkage == LINKAGE_PRIVATE, variable->is_managed, .size = variable->bytes,
                           .alignment = variable->alignment});
    if (module->ir->constant_bytes > BANK_BYTES)
        FAIL_ON(module, JIT_INVALID_PTX, declared,
                "with '%s' the module has %lu bytes of constants, and at most %d fit", name_of(declared),
                module->ir->constant_bytes, BANK_BYTES);
}

static void fill_variable(struct lowered_module *module, const struct ptx_variable *variable, bool is_complete)
{
    uint32_t index = module->variable_symbols[variable->declared.index];
    if (index == NO_SYMBOL || !variable->initializer.count)
        return;
    struct ir_symbol *symbol = &module->ir->symbols.items[index];
    uint8_t *data = variable->initializer.items;
    symbol->data = data;
    symbol->data_bytes = MIN(variable->initializer.count, symbol->size);

    ARRAY_FOR_EACH (relocation, &variable->relocations) {
        const struct ptx_symbol *target = relocation->symbol;
        const struct ptx_source *source = variable->declared.source;
        if (is_complete)
            check_defined(module, target, source, relocation->position);
        if (symbol_of(module, target) == NO_SYMBOL)
            continue;
        if (relocation->bytes != sizeof(uint32_t) && relocation->bytes != sizeof(uint64_t))
            ptx_fail(module->ptx->failure, JIT_UNSUPPORTED, source, relocation->position,
                     "an address must be stored whole");
        const struct ir_symbol *pointed = &module->ir->symbols.items[symbol_of(module, target)];
        if (pointed->kind >= IR_TEXTURE_SYMBOL)
            ptx_fail(module->ptx->failure, JIT_UNSUPPORTED, source, relocation->position,
                     "a reference cannot be stored in a variable");
        if (pointed->kind == IR_CONSTANT_SYMBOL && !relocation->is_generic) {
            uint64_t address = pointed->bank_offset + relocation->addend;
            memcpy(data + relocation->offset, &address, relocation->bytes);
            continue;
        }
        uint32_t type = relocation->bytes == sizeof(uint32_t) ? CUBIN_RELOCATE_32
                        : relocation->is_generic              ? CUBIN_RELOCATE_GENERIC_64
                                                              : CUBIN_RELOCATE_64;
        ARENA_PUSH(module->ptx->arena, &symbol->relocations,
                   (struct cubin_relocation){relocation->offset, type, symbol_of(module, target), relocation->addend});
    }
}

static void add_routines(struct lowered_module *module)
{
    module->first_routine = module->ir->symbols.count;
    for (unsigned routine = 0; routine < ROUTINE_COUNT; routine++) {
        const char *name =
            arena_format(module->ptx->arena, "__doorbell_%s%s%s", routine_names[routine / ROUNDING_MODES],
                         routine == ROUTINE_DIVIDE_U64 ? "" : "_",
                         routine == ROUTINE_DIVIDE_U64 ? "" : ptx_modifiers[DOT_RN + routine % ROUNDING_MODES].text);
        uint32_t symbol = ir_add_symbol(module->ir, (struct ir_symbol){name, IR_FUNCTION_SYMBOL, .is_local = true});
        module->ir->symbols.items[symbol].function->never_inline = true;
    }
}

void lower_declarations(struct lowered_module *module, bool is_complete)
{
    const struct ptx_module *ptx = module->ptx;
    module->functions = ARENA_NEW_ARRAY(ptx->arena, struct lowered_function, ptx->functions.count);
    module->variable_symbols = ARENA_NEW_ARRAY(ptx->arena, uint32_t, ptx->variables.count);
    module->variable_offsets = ARENA_NEW_ARRAY(ptx->arena, uint32_t, ptx->variables.count);
    ARRAY_FOR_EACH (function, &ptx->functions)
        add_function(module, *function);
    ARRAY_FOR_EACH (variable, &ptx->variables)
        add_variable(module, *variable);
    add_routines(module);
    ARRAY_FOR_EACH (bits, &ptx->doubles)
        ir_add_literal(module->ir, *bits);
    ARRAY_FOR_EACH (variable, &ptx->variables)
        fill_variable(module, *variable, is_complete);
    if (is_complete)
        check_all_defined(module);
    lower_shared_memory(module);
    lower_references(module);
}

void lower_finish(struct lowered_module *module)
{
    FOR_EACH_BIT (routine, module->wanted_routines)
        build_routine(module, routine);
    ARRAY_FOR_EACH (root, &module->ptx->functions) {
        if (!is_lowered_kernel(module, *root))
            continue;
        uint32_t *barriers = &lowered(module, *root)->kernel.barriers;
        lower_find_reachable(module, *root);
        ARRAY_FOR_EACH (function, &module->reachable)
            *barriers = MAX(*barriers, module->functions[(*function)->declared.index].barriers);
    }
}
