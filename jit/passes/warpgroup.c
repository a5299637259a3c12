/* A warpgroup's product goes on using its registers until a WARPGROUP.DEPBAR, and may take them only after a
 * WARPGROUP.ARRIVE. The source has both where its own values need them. Where the allocator's moves or its reuse of a
 * register need more, this adds them, which is slow but right. */
#include "jit/passes/flow.h"

enum {
    IDLE = 0,
    OLDEST = 1, /* each commit brings a product one step nearer to this */
    OPEN = 10,  /* its group is not yet committed */
};

struct state {
    uint8_t written[MOST_REGISTERS + 1], read[MOST_REGISTERS + 1]; /* by products under way */
    uint8_t is_fresh[MOST_REGISTERS + 1]; /* another instruction has written it since the last arrival */
};

static unsigned registers_end(struct ir_operand operand)
{
    bool is_register = operand.kind == IR_PHYSICAL && operand.file == IR_REGISTER;
    return is_register ? MIN(operand.number + operand.width, SASS_ZERO_REGISTER) : 0;
}

#define FOR_EACH_REGISTER(index, operand) \
    for (unsigned(index) = (operand).number; (index) < registers_end(operand); (index)++)

static void commit(struct state *state)
{
    for (unsigned number = 0; number < MOST_REGISTERS; number++) {
        state->written[number] -= state->written[number] > OLDEST;
        state->read[number] -= state->read[number] > OLDEST;
    }
}

static void wait_for_groups(struct state *state, unsigned most_pending)
{
    for (unsigned number = 0; number < MOST_REGISTERS; number++) {
        state->written[number] *= state->written[number] >= OPEN - most_pending;
        state->read[number] *= state->read[number] >= OPEN - most_pending;
    }
}

/* The youngest product that the instruction would disturb. One may follow another into the same accumulator. */
static unsigned find_conflict(const struct state *state, const struct ir_instruction *instruction)
{
    bool is_product = is_warpgroup_product(instruction);
    unsigned youngest = IDLE;
    for (unsigned number = 0; instruction->opcode == SASS_CALL && number < MOST_REGISTERS; number++)
        youngest = MAX(youngest, MAX(state->written[number], state->read[number]));
    for (unsigned i = 0; i < instruction->result_count; i++)
        FOR_EACH_REGISTER (number, instruction->results[i])
            youngest = MAX(youngest, MAX(is_product ? IDLE : state->written[number], state->read[number]));
    for (unsigned i = 0; i < instruction->source_count && instruction->opcode != SASS_WARPGROUP; i++)
        FOR_EACH_REGISTER (number, instruction->sources[i])
            youngest = MAX(youngest, is_product && i == ADDEND ? IDLE : state->written[number]);
    return youngest;
}

static void start_product(struct compilation *compilation, struct state *state, struct ir_instruction *product,
                          bool repairs)
{
    bool needs_arrival = false;
    for (unsigned i = 0; i < product->source_count; i++) {
        if (product->result_count && same_operand(product->sources[i], product->results[0]))
            continue;
        FOR_EACH_REGISTER (number, product->sources[i]) {
            needs_arrival |= state->is_fresh[number];
            state->read[number] = OPEN;
        }
    }
    FOR_EACH_REGISTER (number, ir_result(product, 0)) {
        needs_arrival |= state->is_fresh[number];
        state->written[number] = OPEN;
    }
    if (needs_arrival && repairs) {
        struct ir_builder builder = builder_before(compilation, product);
        ir_emit(&builder, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_ARRIVE), IR_EMPTY, IR_EMPTY);
        memset(state->is_fresh, false, sizeof state->is_fresh);
    }
    if (product->modifiers.flags & SASS_COMMIT)
        commit(state);
}

static void drain(struct compilation *compilation, struct state *state, struct ir_instruction *before, bool is_open)
{
    struct ir_builder builder = builder_before(compilation, before);
    struct ir_operand never = {IR_BOOLEAN, IR_UNIFORM_PREDICATE, .invert = true};
    if (is_open) {
        ir_emit(&builder, SASS_HGMMA, IR_WITH(SASS_COMMIT, SASS_F16, SASS_F16, .columns = 1), IR_EMPTY,
                IR_LIST(IR_NOTHING, IR_NOTHING, IR_NOTHING, never));
        commit(state);
    }
    ir_emit(&builder, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_DEPBAR), IR_EMPTY, IR_LIST(ir_immediate(0)));
    wait_for_groups(state, 0);
}

static void follow(struct compilation *compilation, struct state *state, struct ir_block *block, bool repairs)
{
    FOR_EACH_INSTRUCTION (instruction, block) {
        unsigned conflict = repairs ? find_conflict(state, instruction) : IDLE;
        if (conflict != IDLE)
            drain(compilation, state, instruction, conflict == OPEN);
        if (is_warpgroup_product(instruction)) {
            start_product(compilation, state, instruction, repairs);
        } else if (instruction->opcode != SASS_WARPGROUP) {
            for (unsigned i = 0; i < instruction->result_count; i++)
                FOR_EACH_REGISTER (number, instruction->results[i])
                    state->is_fresh[number] = true;
        } else if (instruction->modifiers.mode == SASS_WARPGROUP_ARRIVE) {
            memset(state->is_fresh, false, sizeof state->is_fresh);
        } else {
            wait_for_groups(state, instruction->sources[0].number);
            instruction->sources[1] = IR_NOTHING; /* the guard, once the sources that kept registers alive are gone */
            instruction->source_count = 1;
        }
    }
}

/* Says whether `into` changed. */
static bool take_worst(struct state *into, const struct state *from)
{
    bool changed = false;
    for (size_t i = 0; i < sizeof *into; i++) {
        uint8_t *cell = (uint8_t *)into + i, other = ((const uint8_t *)from)[i];
        changed |= other > *cell;
        *cell = MAX(*cell, other);
    }
    return changed;
}

void guard_warpgroup_products(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    if (!has_warpgroup_products(function))
        return;
    struct state *entries = SCRATCH(compilation, struct state, function->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_BLOCK (block, function) {
            struct state state = entries[block->index];
            follow(compilation, &state, block, false);
            for (uint32_t i = 0; i < block->successors.count; i++)
                changed |= take_worst(&entries[block->successors.items[i]->index], &state);
        }
    }
    /* A repair only ends things sooner, so what was found stays safe. */
    FOR_EACH_BLOCK (block, function)
        follow(compilation, &entries[block->index], block, true);
}
