/* Linking: each name that sources share gets one definition. After parsing, no scope is open, so a name's `symbol`
 * is free to hold the best declaration seen so far. */
#include "jit/ptx/ptx.h"
#include "util/array.h"

#define FAIL_ON(module, declared, ...) \
    ptx_fail((module)->failure, JIT_INVALID_PTX, (declared)->source, (declared)->position, __VA_ARGS__)

/* A small scalar travels as a word, however it is declared. */
static bool lists_match(const ptx_parameter_list *one, const ptx_parameter_list *other)
{
    if (one->count != other->count)
        return false;
    for (uint32_t index = 0; index < one->count; index++)
        if (divide_up(ptx_parameter_bytes(one->items[index]), sizeof(uint32_t)) !=
            divide_up(ptx_parameter_bytes(other->items[index]), sizeof(uint32_t)))
            return false;
    return true;
}

bool ptx_signatures_match(const struct ptx_function *one, const struct ptx_function *other)
{
    return one->is_kernel == other->is_kernel && lists_match(&one->results, &other->results) &&
           lists_match(&one->parameters, &other->parameters);
}

static struct ptx_declaration *declaration_of(const struct ptx_symbol *symbol)
{
    return symbol->kind == SYMBOL_FUNCTION ? &symbol->function->declared : &symbol->variable->declared;
}

static bool is_shared_among_sources(const struct ptx_declaration *declared)
{
    return declared->linkage != LINKAGE_PRIVATE || !declared->is_defined;
}

enum strength { UNDEFINED, WEAK, COMMON, STRONG };

static enum strength strength_of(const struct ptx_declaration *declared)
{
    if (!declared->is_defined)
        return UNDEFINED;
    return declared->linkage == LINKAGE_WEAK ? WEAK : declared->linkage == LINKAGE_COMMON ? COMMON : STRONG;
}

static void offer(struct ptx_module *module, const struct ptx_declaration *declared)
{
    struct ptx_symbol *symbol = declared->symbol, *best = symbol->name->symbol;
    if (!is_shared_among_sources(declared))
        return;
    if (!best) {
        symbol->name->symbol = symbol;
        return;
    }
    const struct ptx_declaration *rival = declaration_of(best);
    const char *rival_source = rival->source->name ? rival->source->name : "another source";
    if (best->kind != symbol->kind ||
        (symbol->kind == SYMBOL_FUNCTION ? !ptx_signatures_match(symbol->function, best->function)
                                         : symbol->variable->space != best->variable->space))
        FAIL_ON(module, declared, "'%s' does not match its declaration in %s", symbol->name->text, rival_source);
    enum strength strength = strength_of(declared), rival_strength = strength_of(rival);
    if (strength == STRONG && rival_strength == STRONG)
        FAIL_ON(module, declared, "'%s' is also defined in %s", symbol->name->text, rival_source);
    bool is_larger = symbol->kind == SYMBOL_VARIABLE && symbol->variable->bytes > best->variable->bytes;
    if (strength > rival_strength || (strength == COMMON && rival_strength == COMMON && is_larger))
        symbol->name->symbol = symbol;
}

void ptx_link(struct ptx_module *module)
{
    ARRAY_FOR_EACH (function, &module->functions)
        offer(module, &(*function)->declared);
    ARRAY_FOR_EACH (variable, &module->variables)
        offer(module, &(*variable)->declared);

    ARRAY_FOR_EACH (item, &module->functions)
        if (is_shared_among_sources(&(*item)->declared) && (*item)->definition == *item)
            (*item)->definition = (*item)->declared.symbol->name->symbol->function;
    ARRAY_FOR_EACH (item, &module->functions) {
        struct ptx_function *function = *item;
        for (uint32_t steps = 0; function->definition->definition != function->definition; steps++) {
            if (steps == module->functions.count)
                FAIL_ON(module, &function->declared, "the aliases of this function form a circle");
            function->definition = function->definition->definition;
        }
        function->definition->declared.address_is_taken |= function->declared.address_is_taken;
    }
    ARRAY_FOR_EACH (item, &module->variables) {
        struct ptx_variable *variable = *item;
        if (is_shared_among_sources(&variable->declared))
            variable->definition = variable->declared.symbol->name->symbol->variable;
        variable->definition->alignment = MAX(variable->definition->alignment, variable->alignment);
    }
}
