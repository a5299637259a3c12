/* Strings the blocks into one row of machine instructions, and adds the jumps that this order needs. Empty blocks
 * vanish, an exit becomes a guarded EXIT, and the few moves of an edge run under the branch's condition. */
#include "jit/passes/flow.h"

struct reference {
    uint32_t from;
    const struct ir_block *block;             /* the start of this, */
    const struct ir_instruction *instruction; /* or the end of this */
};

struct layout {
    struct compilation *compilation;
    struct ir_block **stands_for; /* for each block, the first after it that does something */
    bool *is_absorbed;            /* for each block: it runs as part of its predecessor */
    uint32_t *starts;
    ARENA_ARRAY(struct reference) references;
};

static struct machine_instruction *append(struct layout *layout, const struct ir_instruction *instruction)
{
    struct compilation *compilation = layout->compilation;
    ARENA_RESERVE(compilation->scratch, &compilation->machine, compilation->machine.count + 1);
    struct machine_instruction *machine = &compilation->machine.items[compilation->machine.count++];
    to_machine_form(instruction, &machine->sass);
    machine->target = NO_TARGET;
    machine->place = instruction->place;
    return machine;
}

static struct machine_instruction *append_new(struct layout *layout, unsigned opcode, struct ir_operand guard,
                                              struct ir_operand third_source)
{
    struct ir_operand operands[] = {IR_NOTHING, IR_NOTHING, third_source, guard};
    return append(layout, &(struct ir_instruction){.opcode = opcode,
                                                   .source_count = COUNT_OF(operands) - 1,
                                                   .results = operands,
                                                   .sources = operands});
}

static void append_instruction(struct layout *layout, struct ir_instruction *instruction)
{
    instruction->position = layout->compilation->machine.count;
    struct machine_instruction *machine = append(layout, instruction);
    struct sass_operand *sources = machine->sass.sources;
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i].kind == IR_LABEL)
            ARENA_PUSH(layout->compilation->scratch, &layout->references,
                       (struct reference){instruction->position, NULL, instruction->sources[i].instruction});
    if (instruction->opcode == IR_SYMBOL_HALF) {
        machine->sass.opcode = SASS_MOV;
        machine->relocation = sources[1].value ? CUBIN_RELOCATE_HIGH_32 : CUBIN_RELOCATE_LOW_32;
        sources[1] = sources[2] = (struct sass_operand){SASS_NONE};
    } else if (instruction->opcode == SASS_CALL && sources[0].kind == SASS_IMMEDIATE) {
        machine->relocation = call_relocation(layout->compilation->target);
    }
    if (machine->relocation) {
        machine->symbol = sources[0].value;
        sources[0].value = 0;
    }
}

/* A uniform condition is the mask of a collective: the jump is taken if the lanes that are here are others. */
static void append_jump(struct layout *layout, struct ir_operand condition, const struct ir_block *target)
{
    target = layout->stands_for[target->index];
    bool tests_mask = condition.file == IR_UNIFORM;
    if (only_exits(target) && !tests_mask) {
        append_new(layout, SASS_EXIT, condition, IR_NOTHING);
        return;
    }
    ARENA_PUSH(layout->compilation->scratch, &layout->references,
               (struct reference){layout->compilation->machine.count, target});
    struct machine_instruction *jump =
        append_new(layout, SASS_BRA, tests_mask ? IR_NOTHING : condition, tests_mask ? condition : IR_NOTHING);
    jump->sass.sources[0].kind = SASS_TARGET;
    jump->sass.modifiers.mode = tests_mask ? SASS_BRA_DIV : SASS_BRA_PLAIN;
}

static bool can_run_under(const struct ir_block *block, struct ir_operand condition)
{
    enum { MOST_INSTRUCTIONS = 4 };
    unsigned count = 0;
    if (block->last->opcode != IR_JUMP || condition.file != IR_PREDICATE)
        return false;
    for (const struct ir_instruction *instruction = block->first; instruction != block->last;
         instruction = instruction->next)
        if ((instruction->opcode != SASS_MOV && instruction->opcode != SASS_IMAD &&
             instruction->opcode != SASS_BREAK) ||
            is_guarded(instruction) || ++count > MOST_INSTRUCTIONS)
            return false;
    return count;
}

static void find_shortcuts(struct layout *layout)
{
    struct ir_function *function = layout->compilation->function;
    FOR_EACH_BLOCK (block, function) {
        layout->stands_for[block->index] = block;
        for (uint32_t i = 0; block->last->opcode == IR_BRANCH && i < block->successors.count; i++)
            layout->is_absorbed[block->successors.items[i]->index] =
                can_run_under(block->successors.items[i], block->last->sources[0]);
    }
    /* The target of a backward jump stays, so that a loop keeps a block even if it is empty. */
    bool *stays = SCRATCH(layout->compilation, bool, function->blocks.count);
    stays[0] = true;
    for (uint32_t index = function->blocks.count; index--;) {
        const struct ir_block *block = function->blocks.items[index];
        if (block->last->opcode != IR_JUMP)
            continue;
        struct ir_block *next = block->successors.items[0];
        stays[next->index] |= next->index <= index;
        if (!stays[index] && (block->first == block->last || layout->is_absorbed[index]))
            layout->stands_for[index] = layout->stands_for[next->index];
    }
}

/* A way out from the middle of a loop goes aside, so that staying in takes no jump. */
static void set_exits_aside(const struct layout *layout)
{
    const struct ir_function *function = layout->compilation->function;
    const struct ir_block *next = NULL;
    for (uint32_t index = function->blocks.count - 1; index; index--) {
        struct ir_block *block = function->blocks.items[index];
        const struct ir_block *loop = block->dominator->loop;
        if (layout->stands_for[index] != block)
            continue;
        block->is_cold |= loop && next && !is_in_loop(block, loop) && is_in_loop(next, loop);
        next = block->is_cold ? next : block;
    }
}

static void append_branch(struct layout *layout, const struct ir_block *block, const struct ir_block *next)
{
    struct ir_operand conditions[] = {block->last->sources[0], ir_inverted(block->last->sources[0])};
    struct ir_block *const *targets = block->successors.items;
    for (unsigned i = 0; i < 2; i++) {
        FOR_EACH_INSTRUCTION (instruction, targets[i]) {
            if (!layout->is_absorbed[targets[i]->index] || instruction == targets[i]->last)
                break;
            *ir_guard(instruction) = conditions[i];
            append_instruction(layout, instruction);
        }
    }
    const struct ir_block *first = layout->stands_for[targets[0]->index],
                          *second = layout->stands_for[targets[1]->index];
    bool turns =
        conditions[0].file == IR_PREDICATE && (first == next || (second != next && second->index < first->index));
    if (first != second)
        append_jump(layout, conditions[turns], targets[turns]);
    if ((turns ? first : second) != next)
        append_jump(layout, IR_NOTHING, targets[!turns]);
}

static void append_end(struct layout *layout, const struct ir_block *block, const struct ir_block *next)
{
    struct machine_instruction *machine;
    struct ir_operand return_address = physical(IR_REGISTER, RETURN_ADDRESS);
    switch (block->last->opcode) {
    case IR_JUMP:
        if (layout->stands_for[block->successors.items[0]->index] != next)
            append_jump(layout, IR_NOTHING, block->successors.items[0]);
        break;
    case IR_BRANCH: append_branch(layout, block, next); break;
    case IR_SWITCH:
        machine = append_new(layout, SASS_BRX, IR_NOTHING, block->last->sources[0]);
        machine->sass.sources[0].kind = SASS_TARGET;
        machine->table_size = block->successors.count;
        for (uint32_t i = 0; i < block->successors.count; i++)
            append_jump(layout, IR_NOTHING, block->successors.items[i]);
        break;
    case IR_RETURN:
        machine = append_new(layout, SASS_RET, IR_NOTHING, return_address);
        machine->sass.modifiers.flags = SASS_ABS;
        machine->sass.sources[0].kind = SASS_IMMEDIATE;
        break;
    default: append_new(layout, SASS_EXIT, IR_NOTHING, IR_NOTHING);
    }
}

void lay_out(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t count = function->blocks.count, kept = 0, instructions = 0;
    struct layout layout = {compilation, SCRATCH(compilation, struct ir_block *, count),
                            SCRATCH(compilation, bool, count), SCRATCH(compilation, uint32_t, count)};
    find_shortcuts(&layout);
    set_exits_aside(&layout);
    struct ir_block **order = SCRATCH(compilation, struct ir_block *, count + 1);
    for (unsigned cold = 0; cold < 2; cold++)
        FOR_EACH_BLOCK (block, function)
            if (block->is_cold == cold && layout.stands_for[block->index] == block &&
                !(block->index && only_exits(block)))
                order[kept++] = block;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            instructions++;
    ARENA_RESERVE(compilation->scratch, &compilation->machine, instructions + count);
    for (uint32_t i = 0; i < kept; i++) {
        layout.starts[order[i]->index] = compilation->machine.count;
        FOR_EACH_INSTRUCTION (instruction, order[i])
            if (instruction != order[i]->last)
                append_instruction(&layout, instruction);
        uint32_t end = compilation->machine.count;
        append_end(&layout, order[i], order[i + 1]);
        for (; end < compilation->machine.count; end++)
            compilation->machine.items[end].place = compilation->machine.items[end].place ?: order[i]->last->place;
    }
    for (uint32_t i = 0; i < layout.references.count; i++) {
        const struct reference *reference = &layout.references.items[i];
        compilation->machine.items[reference->from].target =
            reference->block ? layout.starts[reference->block->index] : reference->instruction->position + 1;
    }
}
