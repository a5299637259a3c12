/* Makes room in a loop by shrinking what only passes through it. There are only seven predicates, and a loop that
 * compares a lot needs them all, so the others wait as bits of one register. Several sums of one value and a number are
 * made again afterwards, so that only that value waits. */
#include "jit/passes/flow.h"
#include "jit/passes/fold.h"
#include "util/array.h"

enum { BUSY_TESTS = 6, FEWEST_PARKED = 3, DEEPEST = 4 };

struct use {
    struct ir_instruction *user;
    struct ir_operand *operand;
};
typedef ARENA_ARRAY(struct use) use_list;

/* ---- Predicates ---- */

/* Those that pass through one loop. */
struct lot {
    const struct ir_block *header;
    struct ir_block *entrance;                /* where they are packed */
    uint32_t parked[WORD_BITS], parked_count; /* values, by their bit */
    use_list uses;
};

static unsigned bit_of(const struct lot *lot, uint32_t value)
{
    unsigned bit = 0;
    while (bit < lot->parked_count && lot->parked[bit] != value)
        bit++;
    return bit;
}

static void consider_predicate(struct compilation *compilation, struct lot *lot, struct use use)
{
    const struct ir_block *home = definition_of(compilation, *use.operand)->block, *block = use.user->block;
    if (block->loop_depth >= lot->header->loop_depth || home->index >= lot->header->index)
        return;
    while (!lot->parked_count && !dominates(lot->entrance, block))
        lot->entrance = lot->entrance->dominator;
    unsigned bit = bit_of(lot, use.operand->number);
    if (bit == WORD_BITS || !dominates(home, lot->entrance) || !dominates(lot->entrance, block))
        return;
    lot->parked[bit] = use.operand->number;
    lot->parked_count = MAX(lot->parked_count, bit + 1);
    ARENA_PUSH(compilation->scratch, &lot->uses, use);
}

static struct ir_operand emit_packing(struct compilation *compilation, const struct lot *lot)
{
    struct ir_builder builder = builder_before(compilation, lot->entrance->last);
    struct ir_operand packed = IR_NOTHING;
    for (unsigned bit = 0; bit < lot->parked_count; bit++) {
        struct ir_operand predicate = {IR_VALUE, IR_PREDICATE, .number = lot->parked[bit]};
        struct ir_operand one =
            ir_compute(&builder, SASS_SEL, IR_PLAIN, 1, IR_LIST(ir_immediate(1U << bit), ir_immediate(0), predicate));
        packed = bit ? ir_compute(&builder, SASS_IADD3, IR_PLAIN, 1, IR_LIST(packed, one)) : one;
    }
    return packed;
}

static void park_predicates(struct compilation *compilation, const struct lot *lot)
{
    if (lot->parked_count < FEWEST_PARKED)
        return;
    struct ir_operand packed = emit_packing(compilation, lot), predicates[WORD_BITS];
    const struct ir_block *blocks[WORD_BITS] = {0}; /* where each was last unpacked */
    ARRAY_FOR_EACH (use, &lot->uses) {
        unsigned bit = bit_of(lot, use->operand->number);
        if (blocks[bit] != use->user->block) {
            struct ir_builder builder = builder_before(compilation, use->user);
            blocks[bit] = use->user->block;
            predicates[bit] = ir_new_value(compilation->function, IR_PREDICATE);
            ir_emit(&builder, SASS_LOP3, IR_PLAIN, IR_LIST(IR_NOTHING, predicates[bit]),
                    IR_LIST(packed, ir_immediate(1U << bit), ir_immediate(0), ir_immediate(TABLE_A & TABLE_B)));
        }
        *use->operand = substituted(*use->operand, predicates[bit]);
    }
}

/* ---- Sums ---- */

/* The maker of the word, if it is a value plus a number. */
static const struct ir_instruction *offset_sum(const struct compilation *compilation, struct ir_operand word)
{
    const struct ir_instruction *sum = made_by(compilation, word, SASS_IADD3);
    bool is_simple =
        is_plain_sum(sum) && sum->source_count == 2 && sum->sources[0].kind == IR_VALUE && is_number(sum->sources[1]);
    return is_simple ? sum : NULL;
}

static void remake_sums(struct compilation *compilation, const use_list *uses)
{
    if (uses->count < FEWEST_PARKED)
        return;
    struct {
        uint32_t sums;               /* of which it is the value */
        struct ir_instruction *copy; /* of a sum: the latest */
        bool is_counted;
    } *values = arena_allocate(compilation->scratch, compilation->values.count, sizeof *values);
    ARRAY_FOR_EACH (use, uses) {
        values[offset_sum(compilation, *use->operand)->sources[0].number].sums +=
            !values[use->operand->number].is_counted;
        values[use->operand->number].is_counted = true;
    }
    ARRAY_FOR_EACH (use, uses) {
        const struct ir_instruction *sum = offset_sum(compilation, *use->operand);
        struct ir_instruction **copy = &values[use->operand->number].copy;
        if (sum->sources[0].number >= compilation->values.count || values[sum->sources[0].number].sums < FEWEST_PARKED)
            continue;
        if (!*copy || (*copy)->block != use->user->block) {
            struct ir_builder builder = builder_before(compilation, use->user);
            ir_compute(&builder, SASS_IADD3, IR_PLAIN, 1, sum->sources, sum->source_count);
            *copy = use->user->previous;
        }
        *use->operand = substituted(*use->operand, (*copy)->results[0]);
    }
}

/* ---- The search ---- */

/* For each header, how many predicates its loop makes outside inner ones. NULL if there is no loop. */
static uint32_t *count_tests(struct compilation *compilation)
{
    uint32_t *tests = NULL;
    FOR_EACH_BLOCK (block, compilation->function) {
        if (!block->loop)
            continue;
        tests = tests ?: SCRATCH(compilation, uint32_t, compilation->function->blocks.count);
        FOR_EACH_INSTRUCTION (instruction, block)
            tests[block->loop->index] += ir_result(instruction, 0).file == IR_PREDICATE;
    }
    return tests;
}

void park(struct compilation *compilation)
{
    const uint32_t *tests = count_tests(compilation);
    if (!tests)
        return;
    index_values(compilation);
    struct lot lot = {0};                /* of the last busy loop so far */
    uint32_t headers[DEEPEST + 1] = {0}; /* the index of the last one within so many loops */
    use_list sums = {0};
    FOR_EACH_BLOCK (block, compilation->function) {
        if (tests[block->index] >= BUSY_TESTS) {
            park_predicates(compilation, &lot);
            lot = (struct lot){block, block->dominator};
        }
        if (block->loop == block && block->loop_depth <= DEEPEST)
            headers[block->loop_depth - 1] = block->index;
        uint32_t header = headers[MIN(block->loop_depth, DEEPEST)];
        for (struct ir_instruction *user = first_after_phis(block); user && header; user = user->next) {
            FOR_EACH_USE (use, user) {
                const struct ir_instruction *sum = offset_sum(compilation, *use);
                if (sum && sum->block->index < header && sum->block->loop == block->loop)
                    ARENA_PUSH(compilation->scratch, &sums, (struct use){user, use});
                else if (use->file == IR_PREDICATE && lot.header)
                    consider_predicate(compilation, &lot, (struct use){user, use});
            }
        }
    }
    park_predicates(compilation, &lot);
    remake_sums(compilation, &sums);
}
