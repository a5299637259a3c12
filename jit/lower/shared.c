/* The layout of shared memory.
 *
 * A function's code serves every kernel that may call it, so a variable that a function names has one address: the
 * first that is free in all of those kernels. What only kernels name follows, laid out for each kernel apart. Dynamic
 * memory comes last; all its names are the same place. */
#include "jit/lower/lowering.h"
#include "util/array.h"

enum { DYNAMIC_ALIGNMENT = 16 };

struct kernel_layout {
    struct ptx_function *function;
    uint64_t end;
    uint32_t alignment, dynamic_alignment; /* the second is 0 if it has no dynamic memory */
    bool shares_dynamic;                   /* a function names it */
};

struct variable_layout {
    ARENA_ARRAY(struct kernel_layout *) users; /* the kernels that reach it, if a function names it */
    bool is_in_function;
    const struct kernel_layout *placed_for; /* else the kernel for which `address` holds */
    uint64_t address;
};

struct layout {
    struct lowered_module *module;
    ARENA_ARRAY(struct kernel_layout) kernels;
    struct variable_layout *variables;
};

static const struct ptx_variable *shared_variable(const struct ptx_operand *reference)
{
    const struct ptx_symbol *symbol = reference->symbol;
    return symbol->kind == SYMBOL_VARIABLE && symbol->variable->space == SPACE_SHARED ? symbol->variable->definition
                                                                                      : NULL;
}

static bool is_dynamic(const struct ptx_variable *variable)
{
    return !variable->declared.is_defined;
}

static void note_use(struct layout *layout, struct kernel_layout *kernel, const struct ptx_variable *variable,
                     bool is_in_function)
{
    struct variable_layout *place = &layout->variables[variable->declared.index];
    kernel->alignment = MAX(kernel->alignment, variable->alignment);
    if (is_dynamic(variable)) {
        kernel->dynamic_alignment = MAX(kernel->dynamic_alignment, MAX(variable->alignment, DYNAMIC_ALIGNMENT));
        kernel->shares_dynamic |= is_in_function;
        return;
    }
    place->is_in_function |= is_in_function;
    if (!place->users.count || place->users.items[place->users.count - 1] != kernel)
        ARENA_PUSH(layout->module->ptx->arena, &place->users, kernel);
}

static void find_users(struct layout *layout)
{
    struct lowered_module *module = layout->module;
    ARRAY_FOR_EACH (function, &module->ptx->functions)
        if (is_lowered_kernel(module, *function))
            ARENA_PUSH(
                module->ptx->arena, &layout->kernels,
                (struct kernel_layout){*function, cubin_reserved_shared_bytes(module->ir->target->architecture), 1});
    ARRAY_FOR_EACH (kernel, &layout->kernels) {
        lower_find_reachable(module, kernel->function);
        ARRAY_FOR_EACH (function, &module->reachable)
            ARRAY_FOR_EACH (reference, &(*function)->references)
                if (shared_variable(*reference))
                    note_use(layout, kernel, shared_variable(*reference), !(*function)->is_kernel);
    }
}

static void place_for_functions(struct layout *layout)
{
    ARRAY_FOR_EACH (item, &layout->module->ptx->variables) {
        struct variable_layout *place = &layout->variables[(*item)->declared.index];
        if (!place->is_in_function)
            continue;
        ARRAY_FOR_EACH (kernel, &place->users)
            place->address = MAX(place->address, align_up((*kernel)->end, (*item)->alignment));
        ARRAY_FOR_EACH (kernel, &place->users)
            (*kernel)->end = place->address + (*item)->bytes;
    }
}

static void place_for_kernel(struct layout *layout, struct kernel_layout *kernel)
{
    ARRAY_FOR_EACH (reference, &kernel->function->references) {
        const struct ptx_variable *variable = shared_variable(*reference);
        if (!variable || is_dynamic(variable))
            continue;
        struct variable_layout *place = &layout->variables[variable->declared.index];
        if (!place->is_in_function && place->placed_for != kernel) {
            place->placed_for = kernel;
            place->address = align_up(kernel->end, variable->alignment);
            kernel->end = place->address + variable->bytes;
        }
        (*reference)->value += place->address;
    }
}

static void finish_kernel(const struct layout *layout, const struct kernel_layout *kernel)
{
    const struct ptx_declaration *declared = &kernel->function->declared;
    const struct target *target = layout->module->ir->target;
    uint64_t bytes = kernel->end - cubin_reserved_shared_bytes(target->architecture);
    unsigned limit =
        declared->source->target_is_specific ? target->limits.max_shared_bytes : target->limits.default_shared_bytes;
    if (bytes > limit)
        ptx_fail(layout->module->ptx->failure, JIT_INVALID_PTX, declared->source, declared->position,
                 "'%s' has %lu bytes of static shared memory, and the limit is %u; use dynamic shared memory",
                 declared->symbol->name->text, bytes, limit);
    struct cubin_kernel *description = &lowered(layout->module, kernel->function)->kernel;
    description->shared_bytes = bytes;
    description->shared_alignment = MAX(kernel->alignment, kernel->dynamic_alignment);
    ARRAY_FOR_EACH (reference, &kernel->function->references)
        if (shared_variable(*reference) && is_dynamic(shared_variable(*reference)))
            (*reference)->value += kernel->end;
}

void lower_shared_memory(struct lowered_module *module)
{
    struct layout layout = {
        module, .variables = ARENA_NEW_ARRAY(module->ptx->arena, struct variable_layout, module->ptx->variables.count)};
    find_users(&layout);
    place_for_functions(&layout);
    uint64_t common_dynamic = 0;
    uint32_t common_alignment = 1;
    ARRAY_FOR_EACH (kernel, &layout.kernels) {
        place_for_kernel(&layout, kernel);
        kernel->end = align_up(kernel->end, MAX(kernel->dynamic_alignment, 1));
        if (kernel->shares_dynamic) {
            common_alignment = MAX(common_alignment, kernel->dynamic_alignment);
            common_dynamic = align_up(MAX(common_dynamic, kernel->end), common_alignment);
        }
    }
    ARRAY_FOR_EACH (kernel, &layout.kernels) {
        if (kernel->shares_dynamic)
            kernel->end = common_dynamic;
        finish_kernel(&layout, kernel);
    }
    ARRAY_FOR_EACH (function, &module->ptx->functions)
        ARRAY_FOR_EACH (reference, &(*function)->references) {
            const struct ptx_variable *variable = shared_variable(*reference);
            if (variable && !(*function)->is_kernel)
                (*reference)->value +=
                    is_dynamic(variable) ? common_dynamic : layout.variables[variable->declared.index].address;
        }
}
