/* A warpgroup's product has its registers from the WARPGROUP.ARRIVE before it, since another warp may start it, until a
 * WARPGROUP.DEPBAR. The source has both where its own values need them. Where the allocator's moves or its reuse of a
 * register need more, this adds them, which is slow but right. */
#include "jit/passes/flow.h"

enum {
    IDLE = 0,
    OLDEST = 1, /* each commit brings a product one step nearer to this */
    OPEN = 10,  /* its group is not yet committed */
};

enum touch { UNTOUCHED, WAS_READ, WAS_WRITTEN };

struct state {
    uint8_t written[MOST_REGISTERS + 1], read[MOST_REGISTERS + 1]; /* by products under way */
    uint8_t touch[MOST_REGISTERS + 1]; /* what other instructions have done to it since the last arrival */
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

/* An empty product commits those that are open. That can only make a later wait cover more. */
static void close_group(struct compilation *compilation, struct state *state, struct ir_instruction *before)
{
    if (!memchr(state->written, OPEN, sizeof state->written))
        return;
    struct ir_builder builder = builder_before(compilation, before);
    struct ir_operand never = {IR_BOOLEAN, IR_UNIFORM_PREDICATE, .invert = true};
    ir_emit(&builder, SASS_HGMMA, IR_WITH(SASS_COMMIT, SASS_F16, SASS_F16, .columns = 1), IR_EMPTY,
            IR_LIST(IR_NOTHING, IR_NOTHING, IR_NOTHING, never));
    commit(state);
}

/* ptxas never lets a warp arrive within a group. */
static void arrive(struct compilation *compilation, struct state *state, struct ir_instruction *arrival, bool repairs)
{
    if (repairs)
        close_group(compilation, state, arrival);
    memset(state->touch, UNTOUCHED, sizeof state->touch);
}

static bool needs_arrival(const struct state *state, const struct ir_instruction *product)
{
    bool is_needed = false;
    for (unsigned i = 0; i < product->result_count + product->source_count; i++)
        FOR_EACH_REGISTER (number, product->results[i])
            is_needed |= state->touch[number] >= (i < product->result_count ? WAS_READ : WAS_WRITTEN);
    return is_needed;
}

static void start_product(struct compilation *compilation, struct state *state, struct ir_instruction *product,
                          bool repairs)
{
    if (repairs && needs_arrival(state, product)) {
        struct ir_builder builder = builder_before(compilation, product);
        arrive(compilation, state,
               ir_emit(&builder, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_ARRIVE), IR_EMPTY, IR_EMPTY), repairs);
    }
    for (unsigned i = 0; i < product->source_count; i++)
        if (!product->result_count || !same_operand(product->sources[i], product->results[0]))
            FOR_EACH_REGISTER (number, product->sources[i])
                state->read[number] = OPEN;
    FOR_EACH_REGISTER (number, ir_result(product, 0))
        state->written[number] = OPEN;
    if (product->modifiers.flags & SASS_COMMIT)
        commit(state);
}

static void drain(struct compilation *compilation, struct state *state, struct ir_instruction *before)
{
    struct ir_builder builder = builder_before(compilation, before);
    close_group(compilation, state, before);
    ir_emit(&builder, SASS_WARPGROUP, IR_WITH(.mode = SASS_WARPGROUP_DEPBAR), IR_EMPTY, IR_LIST(ir_immediate(0)));
    wait_for_groups(state, 0);
}

static void note_touches(struct state *state, const struct ir_instruction *instruction)
{
    if (instruction->opcode == SASS_CALL)
        memset(state->touch, WAS_WRITTEN, sizeof state->touch);
    for (unsigned i = 0; i < instruction->result_count + instruction->source_count; i++)
        FOR_EACH_REGISTER (number, instruction->results[i])
            state->touch[number] = MAX(state->touch[number], i < instruction->result_count ? WAS_WRITTEN : WAS_READ);
}

static void follow(struct compilation *compilation, struct state *state, struct ir_block *block, bool repairs)
{
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (repairs && find_conflict(state, instruction) != IDLE)
            drain(compilation, state, instruction);
        if (is_warpgroup_product(instruction)) {
            start_product(compilation, state, instruction, repairs);
        } else if (instruction->opcode != SASS_WARPGROUP) {
            note_touches(state, instruction);
        } else if (instruction->modifiers.mode == SASS_WARPGROUP_ARRIVE) {
            arrive(compilation, state, instruction, repairs);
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
    memset(entries->touch, WAS_WRITTEN,
           sizeof entries->touch); /* by a caller, and the other warps may not be here yet */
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
