/* Modules and their symbols. */
#include "image/device_api.h"
#include "jit/builder.h"

/* The bank's last slots are kept for the externals, which have no other way to their addresses. */
#define VARIABLE_ADDRESS_BYTES (32 * KIB)

enum { MOST_LITERALS = 1024, LITERAL_SLOTS = 2039 /* a prime */ };

uint32_t ir_add_symbol(struct ir_module *module, struct ir_symbol symbol)
{
    uint32_t index = module->symbols.count;
    symbol.alignment = MAX(symbol.alignment, 1);
    symbol.address_slot = CUBIN_NONE;
    if (symbol.kind == IR_FUNCTION_SYMBOL) {
        symbol.function = ARENA_NEW(module->arena, struct ir_function);
        symbol.function->arena.reserve = symbol.function->instructions.reserve = module->arena->reserve;
        ir_claim_function(symbol.function, module->arena->out_of_memory);
        symbol.function->module = module;
        symbol.function->symbol = index;
    } else if (symbol.kind == IR_CONSTANT_SYMBOL) {
        symbol.bank_offset = align_up(module->constant_bytes, symbol.alignment);
        module->constant_bytes = align_up(module->constant_bytes, symbol.alignment) + symbol.size;
    } else if (!module->options->export_functions && !module->literals.count &&
               (symbol.kind == IR_EXTERNAL_SYMBOL
                    ? !device_api_routine(symbol.name)
                    : symbol.kind == IR_GLOBAL_SYMBOL && module->address_bytes < VARIABLE_ADDRESS_BYTES)) {
        /* An exported function runs with its caller's banks, and relocations in code show who calls the runtime. */
        symbol.address_slot = module->address_bytes;
        module->address_bytes += sizeof(uint64_t);
    }
    ARENA_PUSH(module->arena, &module->symbols, symbol);
    return index;
}

static uint16_t *literal_slot(const struct ir_module *module, uint64_t bits)
{
    for (uint64_t slot = bits % LITERAL_SLOTS;; slot = (slot + 1) % LITERAL_SLOTS)
        if (!module->literal_table[slot] || module->literals.items[module->literal_table[slot] - 1] == bits)
            return &module->literal_table[slot];
}

void ir_add_literal(struct ir_module *module, uint64_t bits)
{
    /* An instruction has room for the high word. A load that needs a scoreboard is no gain. */
    if (!(uint32_t)bits || module->literals.count == MOST_LITERALS || module->options->export_functions ||
        module->address_bytes > VARIABLE_ADDRESS_BYTES || sass_is_waited(module->target, SASS_ULDC))
        return;
    if (!module->literal_table)
        module->literal_table = ARENA_NEW_ARRAY(module->arena, uint16_t, LITERAL_SLOTS);
    uint16_t *slot = literal_slot(module, bits);
    if (!*slot) {
        ARENA_PUSH(module->arena, &module->literals, bits);
        *slot = module->literals.count;
    }
}

struct ir_operand ir_literal(const struct ir_module *module, uint64_t bits)
{
    uint32_t found = module->literal_table ? *literal_slot(module, bits) : 0;
    return found ? ir_constant(CUBIN_BANK_ADDRESSES, (found - 1) * sizeof bits + module->address_bytes) : IR_NOTHING;
}

void ir_claim_function(struct ir_function *function, jmp_buf *on_failure)
{
    function->arena.out_of_memory = function->instructions.out_of_memory = on_failure;
}

void ir_refuse_function(struct ir_function *function, struct jit_refusal refusal)
{
    function->refusal = refusal;
    function->never_inline = true;
    function->moves_stack = false;
    function->blocks.count = function->callees.count = function->local_bytes = 0;
    function->code = (struct ir_code){0};
    struct ir_builder builder = {function, ir_new_block(function)};
    ir_emit(&builder, SASS_BPT, IR_WITH(.mode = SASS_BPT_TRAP), IR_EMPTY, IR_LIST(ir_immediate(IR_TRAP_CODE)));
    ir_emit(&builder, IR_EXIT, IR_PLAIN, IR_EMPTY, IR_EMPTY);
}

void ir_free_module(struct ir_module *module)
{
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        struct ir_function *function = module->symbols.items[i].function;
        if (function) {
            arena_free(&function->arena);
            arena_free(&function->instructions);
            arena_free(&function->refusal_texts);
        }
    }
}
