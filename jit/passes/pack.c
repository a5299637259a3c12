/* Copies a function's instructions so that they lie in memory in the order of the code, and numbers its values in that
 * order. Once a function outgrows the processor's caches, each walk over scattered instructions waits for memory, and
 * time would grow faster than size. */
#include "jit/passes/pass.h"

struct packer {
    struct compilation *compilation;
    uint32_t *numbers;                       /* for each old value, its new number plus one */
    ARENA_ARRAY(struct ir_operand *) labels; /* they still point at old instructions */
};

static uint32_t renumbered(struct packer *packer, uint32_t value)
{
    if (!packer->numbers[value])
        packer->numbers[value] = ++packer->compilation->function->value_count;
    return packer->numbers[value] - 1;
}

/* Leaves the way to the copy in the old one's `next`. */
static void move_to_new_memory(struct packer *packer, struct ir_instruction *old)
{
    struct arena *arena = &packer->compilation->function->instructions;
    size_t slots = old->result_count + read_count(old), words = 0;
    for (size_t i = 0; i < slots; i++)
        words += old->results[i].kind == IR_VECTOR ? old->results[i].width : 0;
    struct ir_instruction *copy = arena_allocate(arena, 1, sizeof *old + (slots + words) * sizeof *old->results);
    *copy = *old;
    copy->results = memcpy(copy + 1, old->results, slots * sizeof *old->results);
    copy->sources = copy->results + copy->result_count;
    struct ir_operand *spare = copy->results + slots;
    for (struct ir_operand *operand = copy->results; operand < copy->results + slots; operand++) {
        if (operand->kind == IR_VECTOR) {
            operand->words = memcpy(spare, operand->words, operand->width * sizeof *spare);
            spare += operand->width;
        } else if (operand->kind == IR_LABEL) {
            ARENA_PUSH(packer->compilation->scratch, &packer->labels, operand);
        }
    }
    FOR_EACH_VALUE (value, copy->results, slots)
        value->number = renumbered(packer, value->number);
    *(copy->previous ? &copy->previous->next : &copy->block->first) = copy;
    *(copy->next ? &copy->next->previous : &copy->block->last) = copy;
    old->next = copy;
}

void pack(struct compilation *compilation)
{
    /* The old memory becomes scratch, and so ends with the pass. */
    struct arena old = compilation->function->instructions;
    compilation->function->instructions = *compilation->scratch;
    *compilation->scratch = old;
    struct packer packer = {compilation, SCRATCH(compilation, uint32_t, compilation->function->value_count)};
    compilation->function->value_count = 0;
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            move_to_new_memory(&packer, instruction);
    for (uint32_t i = 0; i < packer.labels.count; i++)
        packer.labels.items[i]->instruction = packer.labels.items[i]->instruction->next;
}
