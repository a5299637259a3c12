/* Texture, sampler and surface references. A kernel has a word for each in bank 0, after its parameters, where a launch
 * puts the handle. A function's code serves every kernel that may call it, so a reference that a function names has
 * the same word in all of them. */
#include "jit/lower/lowering.h"
#include "util/array.h"

/* A reference as a 64-bit value is its handle, with one of these bits in the upper word. */
enum { TEXTURE_TAG_BIT = 29 };

static const struct ptx_variable *reference_in(const struct ptx_operand *operand)
{
    const struct ptx_symbol *symbol = operand->symbol;
    return symbol->kind == SYMBOL_VARIABLE && is_reference(symbol->variable) ? symbol->variable->definition : NULL;
}

uint32_t add_reference_symbol(struct lowered_module *module, const struct ptx_variable *variable)
{
    return ir_add_symbol(module->ir, (struct ir_symbol){variable->declared.symbol->name->text,
                                                        IR_TEXTURE_SYMBOL + (variable->type - TYPE_TEXREF)});
}

static struct reference_slot *find_slot(const struct lowered_function *kernel, const struct ptx_variable *variable)
{
    ARRAY_FOR_EACH (slot, &kernel->slots)
        if (slot->variable == variable)
            return slot;
    return NULL;
}

static void add_slot(struct lowered_module *module, struct lowered_function *kernel,
                     const struct ptx_variable *variable)
{
    if (find_slot(kernel, variable))
        return;
    uint32_t symbol = variable->is_parameter ? add_reference_symbol(module, variable)
                                             : module->variable_symbols[variable->declared.index];
    ARENA_PUSH(module->ptx->arena, &kernel->slots, (struct reference_slot){variable, symbol});
}

static uint32_t end_of_parameters(const struct lowered_module *module, const struct ptx_function *kernel)
{
    return module->ir->target->bank->parameters + align_up(lowered(module, kernel)->kernel.parameter_bytes, WORD_BYTES);
}

/* Lists what the kernel may use, and marks what its functions name. Gives whether they name any. */
static bool find_slots(struct lowered_module *module, struct ptx_function *root, bool *is_in_function)
{
    struct lowered_function *kernel = &module->functions[root->declared.index];
    bool shares = false;
    ARRAY_FOR_EACH (parameter, &root->parameters)
        if (is_reference((*parameter)->variable))
            add_slot(module, kernel, (*parameter)->variable);
    lower_find_reachable(module, root);
    ARRAY_FOR_EACH (function, &module->reachable) {
        ARRAY_FOR_EACH (operand, &(*function)->references) {
            const struct ptx_variable *variable = reference_in(*operand);
            if (!variable)
                continue;
            add_slot(module, kernel, variable);
            is_in_function[variable->declared.index] |= *function != root;
            shares |= *function != root;
        }
    }
    return shares;
}

static void place_slots(struct lowered_module *module, const struct ptx_function *root, uint32_t common_end)
{
    const struct lowered_function *kernel = &module->functions[root->declared.index];
    struct cubin_reference *references =
        ARENA_NEW_ARRAY(module->ptx->arena, struct cubin_reference, kernel->slots.count);
    uint32_t end = MAX(end_of_parameters(module, root), kernel->shares_slots ? common_end : 0);
    ARRAY_FOR_EACH (slot, &kernel->slots) {
        if (kernel->shares_slots && !slot->variable->is_parameter)
            slot->offset = module->variable_offsets[slot->variable->declared.index];
        if (!slot->offset) {
            slot->offset = end;
            end += WORD_BYTES;
        }
        references[slot - kernel->slots.items] = (struct cubin_reference){slot->offset, slot->symbol};
    }
    if (end > BANK_BYTES)
        ptx_fail(module->ptx->failure, JIT_INVALID_PTX, root->declared.source, root->declared.position,
                 "the parameters and references of this kernel take more than %d bytes", BANK_BYTES);
    lowered(module, root)->kernel.references = references;
    lowered(module, root)->kernel.reference_count = kernel->slots.count;
}

void lower_references(struct lowered_module *module)
{
    const struct ptx_module *ptx = module->ptx;
    if (!ptx->has_references)
        return;
    bool *is_in_function = ARENA_NEW_ARRAY(ptx->arena, bool, ptx->variables.count);
    uint32_t common_end = 0;
    ARRAY_FOR_EACH (root, &ptx->functions) {
        if (is_lowered_kernel(module, *root) && find_slots(module, *root, is_in_function)) {
            module->functions[(*root)->declared.index].shares_slots = true;
            common_end = MAX(common_end, end_of_parameters(module, *root));
        }
    }
    for (uint32_t index = 0; index < ptx->variables.count; index++) {
        if (is_in_function[index]) {
            module->variable_offsets[index] = common_end;
            common_end += WORD_BYTES;
        }
    }
    ARRAY_FOR_EACH (root, &ptx->functions)
        if (is_lowered_kernel(module, *root))
            place_slots(module, *root, common_end);
}

static uint32_t tag_of(enum ptx_type type)
{
    return 1U << (TEXTURE_TAG_BIT + (type - TYPE_TEXREF));
}

datum reference_value(struct lowering *self, const struct ptx_operand *operand)
{
    const struct ptx_variable *variable = reference_in(operand);
    if (!variable)
        return IR_NOTHING;
    if (operand->value || variable->bytes > type_bytes(variable->type))
        refuse(self, "an array of references is not implemented");
    const struct reference_slot *slot = find_slot(&self->module->functions[self->function->declared.index], variable);
    uint32_t offset = slot ? slot->offset : self->module->variable_offsets[variable->declared.index];
    return pair(self, ir_constant(0, offset), ir_immediate(tag_of(variable->type)));
}

void lower_is_reference(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(TEXREF) | TYPE_SET(SAMPLERREF) | TYPE_SET(SURFREF));
    datum tag = masked(self, high_word(source(self, 1, TYPE_U64)), tag_of(type));
    result(self, TYPE_PRED, compare(self, SASS_COMPARE_NE, tag, ZERO, false));
}
