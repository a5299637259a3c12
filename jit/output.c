/* Gathers the compiled functions and the variables into a cubin. Each function has a section of its own. */
#include "image/refusals.h"
#include "jit/backend.h"
#include "jit/passes/pass.h"

/* What a call needs, with all that it leads to. */
struct demand {
    uint32_t stack_bytes, registers;
    uint32_t next_callee;
    bool is_visited, is_finished;
};

struct writer {
    struct ir_module *module;
    struct demand *demands; /* for each symbol, and one more for an indirect call */
    ARENA_ARRAY(uint32_t) address_taken;
    uint32_t *numbers; /* for each symbol, its index in the cubin */
    ARENA_ARRAY(struct cubin_section) sections;
    ARENA_ARRAY(struct cubin_symbol) symbols;
    ARENA_ARRAY(struct cubin_kernel) kernels;
    ARENA_ARRAY(char) refusals;
    ARENA_ARRAY(struct ir_stub) stubs;
    uint32_t stubs_symbol; /* in the cubin */
};

/* ---- Registers and stack ---- */

static void add_callee(struct demand *demand, const struct demand *callee, uint32_t own_frame)
{
    uint64_t stack = callee->is_finished ? (uint64_t)callee->stack_bytes + own_frame : CUBIN_STACK_UNBOUNDED;
    demand->stack_bytes = MAX(demand->stack_bytes, MIN(stack, CUBIN_STACK_UNBOUNDED));
}

/* A search from a kernel that starts afresh, since within a recursion no function's own figure is whole. */
static struct demand find_demand(struct writer *writer, uint32_t kernel)
{
    struct ir_module *module = writer->module;
    struct ir_function *root = module->symbols.items[kernel].function;
    uint32_t indirect = module->symbols.count, registers = 0;
    ARENA_ARRAY(uint32_t) stack = {0}, visited = {0};
    ARENA_PUSH(module->arena, &stack, kernel);
    while (stack.count) {
        uint32_t symbol = stack.items[stack.count - 1];
        const struct ir_function *function = symbol == indirect ? NULL : module->symbols.items[symbol].function;
        struct demand *demand = &writer->demands[symbol];
        uint32_t frame = function ? function->code.frame_bytes : 0;
        uint32_t count = function ? function->callees.count : symbol == indirect ? writer->address_taken.count : 0;
        if (!demand->is_visited) {
            bool is_unbounded = function && function->moves_stack;
            *demand = (struct demand){is_unbounded ? CUBIN_STACK_UNBOUNDED : frame, .is_visited = true};
            registers = MAX(registers, function ? function->code.registers : LEAST_REGISTER_LIMIT);
            ARENA_PUSH(module->arena, &visited, symbol);
            if (function && !root->refusal.status)
                root->refusal = function->refusal;
        }
        if (demand->next_callee == count) {
            demand->is_finished = true;
            stack.count--;
            continue;
        }
        uint32_t callee = (function ? function->callees.items : writer->address_taken.items)[demand->next_callee];
        callee = callee == IR_ANY_CALLEE ? indirect : callee;
        if (writer->demands[callee].is_visited) {
            add_callee(demand, &writer->demands[callee], frame);
            demand->next_callee++;
        } else {
            ARENA_PUSH(module->arena, &stack, callee);
        }
    }
    struct demand whole = writer->demands[kernel];
    for (uint32_t i = 0; i < visited.count; i++)
        writer->demands[visited.items[i]].is_visited = false;
    whole.registers = registers;
    return whole;
}

/* ---- Sections ---- */

static uint32_t add_section(struct writer *writer, struct cubin_section section)
{
    ARENA_PUSH(writer->module->arena, &writer->sections, section);
    return writer->sections.count - 1;
}

static void add_refusal_text(struct writer *writer, const char *text)
{
    size_t bytes = strlen(text) + 1;
    ARENA_RESERVE(writer->module->arena, &writer->refusals, writer->refusals.count + bytes);
    memcpy(writer->refusals.items + writer->refusals.count, text, bytes);
    writer->refusals.count += bytes;
}

/* Gives its offset in the section of stubs. There are a few dozen kinds at most. */
static uint32_t place_stub(struct writer *writer, const struct ir_stub *stub)
{
    uint32_t index = 0;
    while (index < writer->stubs.count && memcmp(&writer->stubs.items[index], stub, sizeof *stub) != 0)
        index++;
    if (index == writer->stubs.count)
        ARENA_PUSH(writer->module->arena, &writer->stubs, *stub);
    return index * sizeof *stub;
}

static void add_stubs(struct writer *writer)
{
    enum { PADDING = 2 }; /* instructions are fetched ahead */
    for (unsigned added = 0; added < PADDING; added++) {
        struct ir_stub first = writer->stubs.items[0];
        ARENA_PUSH(writer->module->arena, &writer->stubs, first);
    }
    size_t bytes = writer->stubs.count * sizeof *writer->stubs.items;
    uint32_t section = add_section(
        writer, (struct cubin_section){CUBIN_CODE, 0, CUBIN_NONE, writer->stubs.items, bytes, CUBIN_CODE_ALIGNMENT});
    ARENA_PUSH(writer->module->arena, &writer->symbols,
               (struct cubin_symbol){"$collectives", CUBIN_FUNCTION, section, .size = bytes, .is_local = true});
}

/* A kernel's address serves only to launch it. Its own code also holds places within it, for returns. */
static uint32_t type_to_write(const struct ir_module *module, const struct cubin_relocation *relocation)
{
    const struct ir_function *target =
        relocation->symbol < IR_FIRST_STUB ? module->symbols.items[relocation->symbol].function : NULL;
    if (!target || !target->is_kernel || relocation->addend)
        return relocation->type;
    switch (relocation->type) {
    case CUBIN_RELOCATE_LOW_32: return CUBIN_RELOCATE_DESCRIPTOR_LOW;
    case CUBIN_RELOCATE_HIGH_32: return CUBIN_RELOCATE_DESCRIPTOR_HIGH;
    case CUBIN_RELOCATE_64:
    case CUBIN_RELOCATE_GENERIC_64: return CUBIN_RELOCATE_DESCRIPTOR_64;
    default: return relocation->type;
    }
}

static void add_function(struct writer *writer, struct ir_function *function, struct cubin_symbol *symbol)
{
    struct ir_code *code = &function->code;
    for (uint32_t i = 0; i < code->relocations.count; i++) {
        struct cubin_relocation *relocation = &code->relocations.items[i];
        relocation->type = type_to_write(writer->module, relocation);
        if (relocation->symbol >= IR_FIRST_STUB)
            relocation->addend = place_stub(writer, &code->stubs.items[relocation->symbol - IR_FIRST_STUB]);
        relocation->symbol =
            relocation->symbol >= IR_FIRST_STUB ? writer->stubs_symbol : writer->numbers[relocation->symbol];
    }
    symbol->kind = function->is_kernel ? CUBIN_KERNEL : CUBIN_FUNCTION;
    symbol->size = code->words.count * sizeof *code->words.items;
    symbol->section = add_section(
        writer, (struct cubin_section){CUBIN_CODE, 0, function->is_kernel ? writer->kernels.count : CUBIN_NONE,
                                       code->words.items, symbol->size, CUBIN_CODE_ALIGNMENT, code->relocations.count,
                                       code->relocations.items, code->rows.count, code->rows.items});
    if (!function->is_kernel)
        return;
    struct cubin_kernel *kernel = &function->kernel;
    struct demand demand = find_demand(writer, function->symbol);
    kernel->symbol = writer->numbers[function->symbol];
    kernel->code = symbol->section;
    kernel->own_bank = CUBIN_NONE;
    struct cubin_reference *references =
        ARENA_NEW_ARRAY(writer->module->arena, struct cubin_reference, kernel->reference_count);
    for (uint32_t i = 0; i < kernel->reference_count; i++)
        references[i] =
            (struct cubin_reference){kernel->references[i].offset, writer->numbers[kernel->references[i].symbol]};
    kernel->references = references;
    kernel->registers = demand.registers;
    kernel->frame_bytes = code->frame_bytes;
    kernel->stack_bytes = demand.stack_bytes;
    kernel->exits = code->exits.items;
    kernel->exit_count = code->exits.count;
    ARENA_PUSH(writer->module->arena, &writer->kernels, *kernel);
    if (function->refusal.status) {
        add_refusal_text(writer, symbol->name);
        add_refusal_text(writer, function->refusal.message);
    }
}

enum data_section { CONSTANT_DATA, INITIALIZED_DATA, ZEROED_DATA, DATA_SECTION_COUNT };

static bool belongs_in(const struct ir_symbol *variable, enum data_section which)
{
    if (variable->kind != IR_GLOBAL_SYMBOL)
        return variable->kind == IR_CONSTANT_SYMBOL && which == CONSTANT_DATA;
    return which == (variable->data || variable->relocations.count ? INITIALIZED_DATA : ZEROED_DATA);
}

static void add_variables(struct writer *writer, enum data_section which)
{
    struct ir_module *module = writer->module;
    struct cubin_section section = {CUBIN_GLOBAL, .kernel = CUBIN_NONE};
    if (which == CONSTANT_DATA)
        section.kind = CUBIN_CONSTANT, section.bank = CUBIN_BANK_VARIABLES;
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        const struct ir_symbol *variable = &module->symbols.items[i];
        if (!belongs_in(variable, which))
            continue;
        struct cubin_symbol *symbol = &writer->symbols.items[writer->numbers[i]];
        symbol->kind = CUBIN_VARIABLE;
        symbol->section = writer->sections.count;
        symbol->offset = align_up(section.size, variable->alignment);
        symbol->size = variable->size;
        section.size = symbol->offset + symbol->size;
        section.alignment = MAX(section.alignment, variable->alignment);
    }
    if (!section.alignment)
        return;
    /* Constants are read in pairs of words. */
    section.size = align_up(MAX(section.size, 1), sizeof(uint64_t));
    char *data = which == ZEROED_DATA ? NULL : ARENA_NEW_ARRAY(module->arena, char, section.size);
    ARENA_ARRAY(struct cubin_relocation) relocations = {0};
    for (uint32_t i = 0; data && i < module->symbols.count; i++) {
        const struct ir_symbol *variable = &module->symbols.items[i];
        if (!belongs_in(variable, which))
            continue;
        uint64_t offset = writer->symbols.items[writer->numbers[i]].offset;
        if (variable->data)
            memcpy(data + offset, variable->data, variable->data_bytes);
        for (uint32_t j = 0; j < variable->relocations.count; j++) {
            struct cubin_relocation relocation = variable->relocations.items[j];
            relocation.offset += offset;
            relocation.type = type_to_write(module, &relocation);
            relocation.symbol = writer->numbers[relocation.symbol];
            ARENA_PUSH(module->arena, &relocations, relocation);
        }
    }
    section.data = data;
    section.relocations = relocations.items;
    section.relocation_count = relocations.count;
    add_section(writer, section);
}

static void add_addresses(struct writer *writer)
{
    struct ir_module *module = writer->module;
    ARENA_ARRAY(struct cubin_relocation) relocations = {0};
    for (uint32_t i = 0; i < module->symbols.count; i++)
        if (module->symbols.items[i].address_slot != CUBIN_NONE)
            ARENA_PUSH(module->arena, &relocations,
                       (struct cubin_relocation){module->symbols.items[i].address_slot, CUBIN_RELOCATE_64,
                                                 writer->numbers[i]});
    size_t literal_bytes = module->literals.count * sizeof *module->literals.items;
    if (!relocations.count && !literal_bytes)
        return;
    char *data = ARENA_NEW_ARRAY(module->arena, char, module->address_bytes + literal_bytes);
    if (literal_bytes)
        memcpy(data + module->address_bytes, module->literals.items, literal_bytes);
    add_section(writer, (struct cubin_section){CUBIN_CONSTANT, CUBIN_BANK_ADDRESSES, CUBIN_NONE, data,
                                               module->address_bytes + literal_bytes, sizeof(uint64_t),
                                               relocations.count, relocations.items});
}

static void add_symbol(struct writer *writer, uint32_t index)
{
    const struct ir_symbol *entry = &writer->module->symbols.items[index];
    enum cubin_symbol_kind kind = entry->kind == IR_TEXTURE_SYMBOL   ? CUBIN_TEXTURE
                                  : entry->kind == IR_SAMPLER_SYMBOL ? CUBIN_SAMPLER
                                  : entry->kind == IR_SURFACE_SYMBOL ? CUBIN_SURFACE
                                                                     : CUBIN_FUNCTION;
    writer->numbers[index] = writer->symbols.count;
    ARENA_PUSH(writer->module->arena, &writer->symbols,
               (struct cubin_symbol){entry->name, kind, CUBIN_NONE, .is_local = entry->is_local,
                                     .is_managed = entry->is_managed});
}

bool ir_write_cubin(struct ir_module *module, void **image, size_t *size, struct image_error *error)
{
    struct writer writer = {module, ARENA_NEW_ARRAY(module->arena, struct demand, module->symbols.count + 1),
                            .numbers = ARENA_NEW_ARRAY(module->arena, uint32_t, module->symbols.count + 1)};
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        const struct ir_symbol *entry = &module->symbols.items[i];
        if (entry->function && !entry->function->is_needed)
            continue;
        if (entry->function && entry->function->is_address_taken && !entry->function->is_kernel)
            ARENA_PUSH(module->arena, &writer.address_taken, i);
        add_symbol(&writer, i);
    }
    writer.stubs_symbol = writer.symbols.count;
    for (uint32_t i = 0; i < module->symbols.count; i++) {
        struct ir_function *function = module->symbols.items[i].function;
        if (function && function->is_needed)
            add_function(&writer, function, &writer.symbols.items[writer.numbers[i]]);
    }
    if (writer.stubs.count)
        add_stubs(&writer);
    if (writer.refusals.count)
        add_symbol(&writer, ir_add_symbol(module, (struct ir_symbol){CUBIN_REFUSALS_NAME, IR_GLOBAL_SYMBOL,
                                                                     .is_local = true, .size = writer.refusals.count,
                                                                     .data = writer.refusals.items,
                                                                     .data_bytes = writer.refusals.count}));
    for (enum data_section which = 0; which < DATA_SECTION_COUNT; which++)
        add_variables(&writer, which);
    add_addresses(&writer);
    struct cubin cubin = {
        .target = {module->target->architecture, module->is_specific ? TARGET_SPECIFIC : TARGET_PLAIN},
        .ptx_architecture = module->ptx_architecture,
        .section_count = writer.sections.count,
        .symbol_count = writer.symbols.count,
        .kernel_count = writer.kernels.count,
        .sections = writer.sections.items,
        .symbols = writer.symbols.items,
        .kernels = writer.kernels.items,
        .lines = module->lines,
    };
    return cubin_write(&cubin, image, size, error);
}
