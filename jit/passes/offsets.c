/* An access adds a number to its address for free, but only one that is added last. This turns (x + 4) * k + y into
 * (x * k + y) + 4 * k wherever the sum serves as an address and nothing else. The simplifier then folds the number
 * into the access, and finds that neighbouring accesses share the rest. */
#include "jit/passes/fold.h"

/* A sum of words or of pairs, as scaled * factor + added. */
struct sum {
    struct ir_operand *scaled, *added;
    int64_t factor;
};

/* Whether the operand is a number that could be an offset. */
static bool is_small_number(struct ir_operand operand, int64_t *number)
{
    uint64_t bits = (int32_t)operand.number;
    if (!is_number(operand) && !is_number_64(operand, &bits))
        return false;
    *number = (int64_t)bits;
    return fits_offset(*number, OFFSET_BITS);
}

static bool read_sum(struct ir_instruction *instruction, struct sum *sum)
{
    if (!instruction || is_guarded(instruction) || !is_plain_sum(instruction))
        return false;
    struct ir_operand *sources = instruction->sources;
    if (instruction->opcode == SASS_IADD3 && instruction->source_count == 2)
        *sum = (struct sum){&sources[0], &sources[1], 1};
    else if ((instruction->opcode == SASS_IMAD && instruction->source_count > ADDEND) ||
             instruction->opcode == IR_MULTIPLY_ADD_64)
        *sum = (struct sum){&sources[0], &sources[ADDEND]};
    else
        return false;
    /* With an unknown factor, only the addend can give up its number. */
    if (!sum->factor && !is_small_number(sources[1], &sum->factor))
        sum->factor = 0;
    return !has_modifier(*sum->scaled) && !has_modifier(*sum->added);
}

/* If the term is x + number, replaces it with x and returns the number. */
static int64_t take_number(struct compilation *compilation, struct ir_operand *term, int64_t factor)
{
    struct ir_instruction *maker = definition_of(compilation, ir_word(*term, 0));
    struct sum inner;
    int64_t number;
    if (!factor || !read_sum(maker, &inner) || inner.factor != 1 || !same_operand(maker->results[0], *term) ||
        !is_small_number(*inner.added, &number) || !fits_offset(number * factor, OFFSET_BITS - 1))
        return 0;
    *term = *inner.scaled;
    return number * factor;
}

static void move_numbers_out(struct compilation *compilation, struct ir_instruction *instruction)
{
    struct sum sum;
    if (!read_sum(instruction, &sum))
        return;
    struct ir_operand scaled = *sum.scaled, added = *sum.added, sources[ADDEND + 1];
    int64_t number = take_number(compilation, &scaled, sum.factor) + take_number(compilation, &added, 1);
    if (!number)
        return;
    memcpy(sources, instruction->sources, instruction->source_count * sizeof *sources);
    sources[0] = scaled;
    sources[sum.added - instruction->sources] = added;
    struct ir_builder builder = builder_before(compilation, instruction);
    unsigned width = ir_width(instruction->results);
    struct ir_operand rest =
        ir_compute(&builder, instruction->opcode, IR_PLAIN, width, sources, instruction->source_count);
    index_results(compilation, instruction->previous);
    struct ir_function *function = compilation->function;
    if (width == 1)
        rewrite(compilation, instruction, SASS_IADD3, IR_PLAIN, 1, IR_LIST(rest, ir_immediate(number)));
    else
        rewrite(compilation, instruction, IR_MULTIPLY_ADD_64, IR_PLAIN, 1,
                IR_LIST(rest, ir_immediate_64(function, 1), ir_immediate_64(function, number)));
}

static void count_use(uint32_t *address_uses, struct ir_operand operand)
{
    if (ir_word(operand, 0).kind == IR_VALUE)
        address_uses[ir_word(operand, 0).number]++;
}

void gather_offsets(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    index_values(compilation);
    uint32_t *address_uses = SCRATCH(compilation, uint32_t, function->value_count);
    instruction_list sums = {0}; /* users first */
    for (uint32_t index = function->blocks.count; index--;) {
        for (struct ir_instruction *at = function->blocks.items[index]->last; at; at = step_in_walk(at, false)) {
            struct ir_operand result = ir_word(ir_result(at, 0), 0);
            struct sum sum;
            if (has_address(at) && at->opcode != SASS_LDGSTS) {
                count_use(address_uses, at->sources[SASS_ADDRESS_BASE]);
            } else if (result.kind == IR_VALUE && address_uses[result.number] == uses_of(compilation, result) &&
                       read_sum(at, &sum)) {
                count_use(address_uses, sum.factor ? *sum.scaled : IR_NOTHING);
                count_use(address_uses, *sum.added);
                ARENA_PUSH(compilation->scratch, &sums, at);
            }
        }
    }
    uint32_t value_count = function->value_count;
    while (sums.count)
        move_numbers_out(compilation, sums.items[--sums.count]);
    if (function->value_count != value_count) {
        simplify(compilation);
        remove_dead_code(compilation);
    }
}
