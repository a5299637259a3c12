/* Branches, ends of threads, the stack, and signals to the world outside. */
#include "jit/lower/lowering.h"

enum { LAST_EVENT = 15, STACK_ALIGNMENT = 8, MAX_ALIGNMENT = 1 << 23 };

void lower_branch(struct lowering *self)
{
    take(self, DOT_UNI);
    struct ir_block *target = block_of_label(self, take_operand(self, 0));
    if (self->guard.kind == IR_NONE)
        jump_to(self, target);
    else
        branch_if(self, self->guard, target);
}

void lower_indexed_branch(struct lowering *self)
{
    need(self, DOT_IDX);
    take(self, DOT_UNI);
    datum index = source(self, 0, TYPE_U32);
    const struct ptx_operand *table = take_operand(self, 1);
    if (table->kind != OPERAND_SYMBOL || table->symbol->kind != SYMBOL_BRANCH_TARGETS || !table->symbol->index)
        reject(self, table, "the label of a .branchtargets list is needed here");
    uint32_t count = table->symbol->index;
    struct ir_block **targets = ARENA_NEW_ARRAY(self->scratch, struct ir_block *, count);
    for (uint32_t target = 0; target < count; target++)
        targets[target] = block_of_label(self, &table->symbol->targets[target]);
    ir_switch(&self->builder, index, targets, count);
}

void lower_leave(struct lowering *self)
{
    if (self->opcode == PTX_RET) {
        take(self, DOT_UNI);
        emit_return(self);
        return;
    }
    if (self->opcode == PTX_TRAP)
        emit(self, SASS_BPT, IR_WITH(.mode = SASS_BPT_TRAP), IR_EMPTY, IR_LIST(ir_immediate(IR_TRAP_CODE)));
    emit(self, IR_EXIT, IR_PLAIN, IR_EMPTY, IR_EMPTY);
}

void lower_signal(struct lowering *self)
{
    switch (self->opcode) {
    case PTX_BRKPT:
        emit(self, SASS_BPT, IR_WITH(.mode = SASS_BPT_TRAP), IR_EMPTY, IR_LIST(ir_immediate(IR_TRAP_CODE)));
        break;
    case PTX_NANOSLEEP:
        emit(self, SASS_NANOSLEEP, IR_PLAIN, IR_EMPTY, IR_LIST(source(self, 0, take_type(self, TYPE_SET(U32)))));
        break;
    case PTX_PMEVENT: {
        const struct ptx_operand *event = take_operand(self, 0);
        uint32_t mask = take(self, DOT_MASK) ? constant_of(self, event, 0, UINT16_MAX)
                                             : 1 << constant_of(self, event, 0, LAST_EVENT);
        emit(self, SASS_PMTRIG, IR_PLAIN, IR_EMPTY, IR_LIST(ir_immediate(mask)));
        break;
    }
    default: {
        bool waits = take(self, DOT_WAIT);
        if (!waits)
            need(self, DOT_LAUNCH_DEPENDENTS);
        emit(self, waits ? SASS_ACQBULK : SASS_PREEXIT, IR_PLAIN, IR_EMPTY, IR_EMPTY);
    }
    }
}

void lower_stack(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(U32) | TYPE_SET(U64));
    if (self->opcode == PTX_STACKRESTORE) {
        emit(self, IR_STACK_RESTORE, IR_PLAIN, IR_EMPTY, IR_LIST(low_word(source(self, 0, type))));
        return;
    }
    datum address = new_word(self);
    if (self->opcode == PTX_STACKSAVE) {
        emit(self, IR_STACK_SAVE, IR_PLAIN, IR_LIST(address), IR_EMPTY);
    } else {
        uint32_t alignment = operand_count(self) > 2 ? constant_of(self, take_operand(self, 2), 0, MAX_ALIGNMENT) : 0;
        if (alignment && !is_power_of_two(alignment))
            reject(self, take_operand(self, 2), "an alignment must be a power of two");
        emit(self, IR_ALLOCA, IR_PLAIN, IR_LIST(address),
             IR_LIST(low_word(source(self, 1, type)), ir_immediate(MAX(alignment, STACK_ALIGNMENT))));
    }
    result(self, type, type == TYPE_U64 ? ir_extend(&self->builder, address, false) : address);
}
