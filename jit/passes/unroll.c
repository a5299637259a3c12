/* Unrolls short counted loops of one block, so that the loads of several trips can be under way at once.
 *
 *     if (enough trips) { do { body x N } while (enough trips); if (done) goto after; }
 *     do body while (more);
 *     after:
 */
#include "jit/passes/flow.h"
#include "jit/passes/fold.h"

enum {
    LARGEST_BODY = 48,
    SMALL_BODY = 12, /* in which the counting and the jump are a large share */
    COPIES = 4,
    LARGEST_STEP = 1 << 24, /* so that a few of them cannot overflow */
    MOST_POINTERS = 6,
    LARGEST_STRIDE = 1 << 16, /* so that a few of them fit an access's offset */
};

/* A pair of phis that grows by a fixed number of bytes. All copies of the body count from its value in the first. */
struct pointer {
    const struct ir_instruction *sums[2]; /* that make its next low and high word */
    int32_t stride;
    struct ir_operand first[2];
};

struct loop {
    struct ir_block *body, *entry, *latch, *exit;
    struct ir_operand counter, step, bound; /* the counter is a phi */
    struct ir_operand goes_on;
    unsigned compare, type; /* under which it goes on */
    struct pointer pointers[MOST_POINTERS];
    unsigned pointer_count;
};

struct unroller {
    struct compilation *compilation;
    struct ir_operand *current; /* for each value of the body, its latest copy */
    struct ir_operand *outside; /* and what stands for it after the loop */
    uint32_t value_count;
};

static bool is_invariant(const struct compilation *compilation, const struct loop *loop, struct ir_operand operand)
{
    const struct ir_instruction *definition = definition_of(compilation, operand);
    return !has_modifier(operand) && (!definition || definition->block != loop->body);
}

/* Of a sum of a value and a number. */
static struct ir_operand *value_in(const struct ir_instruction *sum)
{
    return &sum->sources[sum->sources[0].kind != IR_VALUE];
}

static struct ir_operand *number_in(const struct ir_instruction *sum)
{
    return &sum->sources[sum->sources[0].kind == IR_VALUE];
}

static bool feeds_own_phi(const struct compilation *compilation, const struct loop *loop,
                          const struct ir_instruction *sum)
{
    const struct ir_instruction *phi = definition_of(compilation, *value_in(sum));
    return phi && phi->opcode == IR_PHI && phi->block == loop->body && sum->block == loop->body && !is_guarded(sum) &&
           !has_modifier(*value_in(sum)) && same_operand(phi->sources[loop->latch->edge], sum->results[0]);
}

static void find_pointers(const struct compilation *compilation, struct loop *loop)
{
    enum { CARRY = 3 };
    FOR_EACH_INSTRUCTION (high, loop->body) {
        if (high->opcode != SASS_IADD3 || high->modifiers.flags != SASS_X || high->source_count != CARRY + 1 ||
            !has_one_result(high) || !is_zero(high->sources[2]) || loop->pointer_count == MOST_POINTERS)
            continue;
        const struct ir_instruction *low = definition_of(compilation, high->sources[CARRY]);
        if (!low || low->opcode != SASS_IADD3 || low->modifiers.flags || low->source_count != 2 ||
            has_modifier(high->sources[CARRY]) || uses_of(compilation, high->sources[CARRY]) != 1 ||
            !is_number(*number_in(low)) || !feeds_own_phi(compilation, loop, low) ||
            !feeds_own_phi(compilation, loop, high))
            continue;
        int32_t stride = number_in(low)->number;
        if (stride >= -LARGEST_STRIDE && stride <= LARGEST_STRIDE &&
            equals_number(*number_in(high), stride < 0 ? -1 : 0))
            loop->pointers[loop->pointer_count++] = (struct pointer){{low, high}, stride};
    }
}

/* The pointer that is the base of a global access, and whether it has made this trip's step by then. */
static const struct pointer *pointer_of(const struct loop *loop, const struct ir_instruction *access, bool *has_stepped)
{
    if ((access->opcode != SASS_LDG && access->opcode != SASS_STG) ||
        ir_width(&access->sources[SASS_ADDRESS_BASE]) != 2 ||
        !fits_offset((int32_t)ir_source(access, SASS_ADDRESS_OFFSET).number, OFFSET_BITS - 1))
        return NULL;
    const struct ir_operand *base = access->sources[SASS_ADDRESS_BASE].words;
    for (const struct pointer *pointer = loop->pointers; pointer < loop->pointers + loop->pointer_count; pointer++) {
        const struct ir_instruction *low = pointer->sums[0], *high = pointer->sums[1];
        *has_stepped = same_operand(base[0], low->results[0]) && same_operand(base[1], high->results[0]);
        if (*has_stepped || (same_operand(base[0], *value_in(low)) && same_operand(base[1], *value_in(high))))
            return pointer;
    }
    return NULL;
}

static bool is_worth_unrolling(const struct loop *loop)
{
    const struct ir_block *body = loop->body;
    unsigned size = 0, loaded = 0, stored = 0;
    bool loads_constants = false, has_one_base = loop->pointer_count, has_stepped;
    FOR_EACH_INSTRUCTION (instruction, body) {
        unsigned properties = properties_of(instruction);
        if (properties & (SASS_ORDERS | SASS_VOLATILE) || (properties & SASS_LOADS && properties & SASS_STORES))
            return false;
        loads_constants |= properties & SASS_LOADS && !spaces_of(instruction);
        *(properties & SASS_STORES ? &stored : &loaded) |= spaces_of(instruction);
        has_one_base &= !spaces_of(instruction) || pointer_of(loop, instruction, &has_stepped) == loop->pointers;
        size += instruction->opcode != IR_PHI;
    }
    /* A load passes a store to the same space only if both have one base. */
    bool overlaps_loads = loads_constants || loaded & ~stored || (loaded && has_one_base);
    return size <= (overlaps_loads ? LARGEST_BODY : SMALL_BODY) && !body->is_never_unrolled;
}

/* Whether `tested` is a phi that grows by a fixed step, or that phi's next value. */
static bool find_counter(const struct compilation *compilation, struct loop *loop, struct ir_operand tested)
{
    FOR_EACH_PHI (phi, loop->body) {
        struct ir_operand next = phi->sources[loop->latch->edge];
        const struct ir_instruction *sum = made_by(compilation, next, SASS_IADD3);
        if ((!same_operand(tested, next) && !same_operand(tested, phi->results[0])) || !is_plain_sum(sum) ||
            sum->source_count != 2)
            continue;
        loop->counter = phi->results[0];
        bool is_first = same_operand(sum->sources[0], loop->counter);
        loop->step = sum->sources[is_first];
        return same_operand(sum->sources[!is_first], loop->counter) && is_invariant(compilation, loop, loop->step);
    }
    return false;
}

static bool recognize(const struct compilation *compilation, struct ir_block *body, struct loop *loop)
{
    if (body->loop != body || body->last->opcode != IR_BRANCH || body->predecessors.count != 2)
        return false;
    bool leaves_if_true = body->successors.items[0]->loop != body;
    *loop = (struct loop){body, body->dominator, body->successors.items[leaves_if_true],
                          body->successors.items[!leaves_if_true]};
    loop->goes_on = leaves_if_true ? ir_inverted(body->last->sources[0]) : body->last->sources[0];
    const struct ir_instruction *test = made_by(compilation, loop->goes_on, SASS_ISETP);
    if (loop->latch->first->opcode != IR_JUMP || loop->latch->successors.items[0] != body || !test ||
        test->modifiers.flags || test->modifiers.logic != SASS_AND || !is_true(ir_source(test, 2)))
        return false;
    find_pointers(compilation, loop);
    if (!is_worth_unrolling(loop))
        return false;
    bool bound_is_first = is_invariant(compilation, loop, test->sources[0]);
    loop->bound = test->sources[!bound_is_first];
    loop->type = test->modifiers.type;
    loop->compare = test->modifiers.compare ^ (loop->goes_on.invert ? SASS_COMPARE_NUM : 0);
    loop->compare = bound_is_first ? mirrored(loop->compare) : loop->compare;
    if (!is_invariant(compilation, loop, loop->bound) ||
        !find_counter(compilation, loop, test->sources[bound_is_first]))
        return false;
    bool rises = loop->compare == SASS_COMPARE_LT || loop->compare == SASS_COMPARE_LE;
    if (!is_number(loop->step))
        return rises;
    int32_t step = loop->step.number;
    return step >= -LARGEST_STEP && step <= LARGEST_STEP && step &&
           (loop->compare == SASS_COMPARE_NE ||
            (step > 0 ? rises
                      : mirrored(loop->compare) == SASS_COMPARE_LT || mirrored(loop->compare) == SASS_COMPARE_LE));
}

static struct ir_operand emit_test(struct ir_builder *builder, unsigned compare, unsigned type, struct ir_operand a,
                                   struct ir_operand b, struct ir_operand also)
{
    return ir_test(builder, SASS_ISETP, IR_WITH(.compare = compare, .type = type), IR_LIST(a, b, also));
}

/* Whether, from this value of the counter, the loop would go on after each of the first COPIES - 1 trips. */
static struct ir_operand emit_enough(struct ir_builder *builder, const struct loop *loop, struct ir_operand counter,
                                     struct ir_operand limit, struct ir_operand also)
{
    if (loop->compare != SASS_COMPARE_NE)
        return emit_test(builder, loop->compare, loop->type, counter, limit, also);
    bool rises = (int32_t)loop->step.number > 0;
    struct ir_operand left =
        ir_compute(builder, SASS_IADD3, IR_PLAIN, 1,
                   IR_LIST(rises ? loop->bound : counter, ir_negated(rises ? counter : loop->bound)));
    return emit_test(builder, SASS_COMPARE_GT, SASS_U32, left,
                     ir_immediate((COPIES - 1) * (rises ? loop->step.number : -loop->step.number)), also);
}

static struct ir_operand latest(const struct unroller *unroller, struct ir_operand operand)
{
    bool is_copied = operand.kind == IR_VALUE && operand.number < unroller->value_count &&
                     unroller->current[operand.number].kind != IR_NONE;
    return is_copied ? substituted(operand, unroller->current[operand.number]) : operand;
}

static void count_from_first(struct compilation *compilation, const struct loop *loop,
                             const struct ir_instruction *original, struct ir_instruction *copy, int32_t trip)
{
    bool has_stepped;
    const struct pointer *pointer = pointer_of(loop, original, &has_stepped);
    if (pointer) {
        uint32_t offset = ir_source(original, SASS_ADDRESS_OFFSET).number + (trip + has_stepped) * pointer->stride;
        copy->sources[SASS_ADDRESS_BASE] = ir_vector(compilation->function, pointer->first, 2);
        set_source(compilation, copy, SASS_ADDRESS_OFFSET, ir_immediate(offset));
    }
    for (pointer = loop->pointers; pointer < loop->pointers + loop->pointer_count; pointer++) {
        for (unsigned word = 0; word < 2; word++) {
            if (original == pointer->sums[word]) {
                copy->sources[1] = word ? *number_in(original) : ir_immediate((trip + 1) * pointer->stride);
                copy->sources[0] = pointer->first[word];
            }
        }
    }
}

static void copy_body(struct unroller *unroller, const struct loop *loop, struct ir_builder *builder, int32_t trip)
{
    for (struct ir_instruction *original = first_after_phis(loop->body); original != loop->body->last;
         original = original->next) {
        struct ir_instruction *copy = ir_emit(builder, original->opcode, original->modifiers, original->results,
                                              original->result_count, original->sources, original->source_count);
        copy->flags = original->flags;
        copy->place = original->place;
        *ir_guard(copy) = *ir_guard(original);
        if (original->has_fallbacks)
            add_fallbacks(unroller->compilation, copy);
        for (unsigned i = 0; original->has_fallbacks && i < original->result_count; i++)
            for (unsigned j = 0; j < ir_width(&original->results[i]); j++)
                ir_words(&ir_fallbacks(copy)[i])[j] = ir_word(ir_fallbacks(original)[i], j);
        FOR_EACH_USE (use, copy)
            *use = latest(unroller, *use);
        count_from_first(unroller->compilation, loop, original, copy, trip);
        FOR_EACH_RESULT (result, copy) {
            struct ir_operand *current = &unroller->current[result->number];
            *result = *current = ir_new_value(builder->function, result->file);
        }
    }
}

static void link(struct ir_function *function, struct ir_block *from)
{
    for (uint32_t i = 0; i < from->successors.count; i++) {
        from->edge = from->successors.items[i]->predecessors.count;
        ARENA_PUSH(&function->arena, &from->successors.items[i]->predecessors, from);
    }
}

static void jump(struct ir_function *function, struct ir_block *from, struct ir_block *to)
{
    ir_jump(&(struct ir_builder){function, from}, to);
    link(function, from);
}

/* Ends the builder's block with a branch to two new ones. */
static void fork_to(struct ir_builder *builder, struct ir_operand condition, struct ir_block **if_true,
                    struct ir_block **if_false)
{
    *if_true = ir_new_block(builder->function);
    *if_false = ir_new_block(builder->function);
    ir_branch(builder, condition, *if_true, *if_false);
    link(builder->function, builder->block);
}

static struct ir_operand emit_phi(struct ir_function *function, struct ir_block *block, enum ir_file file,
                                  struct ir_operand first, struct ir_operand second)
{
    struct ir_operand result = ir_new_value(function, file);
    ir_emit(&(struct ir_builder){function, block, block->first}, IR_PHI, IR_PLAIN, IR_LIST(result),
            IR_LIST(first, second));
    return result;
}

static struct ir_operand defined(struct ir_operand operand, enum ir_file file)
{
    return operand.kind != IR_NONE ? operand : file == IR_PREDICATE ? ir_boolean(false) : ir_immediate(0);
}

/* Fills `main` with the copies. Returns, for each phi of the body, what it would be in the next trip. */
static struct ir_operand *emit_main(struct unroller *unroller, struct loop *loop, struct ir_builder *main)
{
    unsigned count = 0;
    FOR_EACH_PHI (phi, loop->body)
        count++;
    struct ir_operand *next = SCRATCH(unroller->compilation, struct ir_operand, count), *cursor = next;
    struct ir_instruction **phis = SCRATCH(unroller->compilation, struct ir_instruction *, count);
    FOR_EACH_PHI (phi, loop->body) {
        *cursor = ir_new_value(main->function, phi->results[0].file);
        phis[cursor - next] =
            ir_emit(main, IR_PHI, IR_PLAIN, cursor, 1, IR_LIST(phi->sources[!loop->latch->edge], IR_NOTHING));
        cursor++;
    }
    for (unsigned copy = 0; copy < COPIES; copy++) {
        cursor = next;
        FOR_EACH_PHI (phi, loop->body)
            unroller->current[phi->results[0].number] = *cursor++;
        for (unsigned i = 0; !copy && i < loop->pointer_count; i++)
            for (unsigned word = 0; word < 2; word++)
                loop->pointers[i].first[word] = latest(unroller, *value_in(loop->pointers[i].sums[word]));
        copy_body(unroller, loop, main, (int32_t)copy);
        cursor = next;
        FOR_EACH_PHI (phi, loop->body)
            *cursor++ = defined(latest(unroller, phi->sources[loop->latch->edge]), phi->results[0].file);
    }
    for (unsigned i = 0; i < count; i++)
        phis[i]->sources[1] = next[i];
    return next;
}

static void unroll(struct unroller *unroller, struct loop *loop)
{
    struct ir_function *function = unroller->compilation->function;
    struct ir_block *body = loop->body, *enter, *skip, *repeat, *leave, *resume, *finish;
    uint32_t entry_edge = !loop->latch->edge;
    struct ir_builder builder = {function, loop->entry};
    remove_instruction(loop->entry->last);
    struct ir_operand limit = IR_NOTHING, is_sound = ir_boolean(true), start = IR_NOTHING, counter = IR_NOTHING;
    if (loop->compare != SASS_COMPARE_NE) {
        limit =
            ir_compute(&builder, SASS_IMAD, IR_PLAIN, 1, IR_LIST(loop->step, ir_immediate(1 - COPIES), loop->bound));
        if (!is_number(loop->step))
            is_sound = emit_test(&builder, SASS_COMPARE_LE, SASS_U32, loop->step, ir_immediate(LARGEST_STEP), is_sound);
        is_sound = emit_test(&builder, loop->compare, loop->type, limit, loop->bound, is_sound);
    }
    FOR_EACH_PHI (phi, body)
        if (same_operand(phi->results[0], loop->counter))
            start = defined(phi->sources[entry_edge], IR_REGISTER);
    fork_to(&builder, emit_enough(&builder, loop, start, limit, is_sound), &enter, &skip);

    builder.block = ir_new_block(function);
    struct ir_block *main = builder.block, *before_rest = ir_new_block(function);
    jump(function, enter, main);
    const struct ir_operand *next = emit_main(unroller, loop, &builder);
    FOR_EACH_PHI (phi, body) {
        counter = same_operand(phi->results[0], loop->counter) ? *next : counter;
        phi->sources[entry_edge] =
            emit_phi(function, before_rest, phi->results[0].file, phi->sources[entry_edge], *next++);
    }
    fork_to(&builder, emit_enough(&builder, loop, counter, limit, ir_boolean(true)), &repeat, &leave);
    jump(function, repeat, main);
    builder.block = leave;
    fork_to(&builder, latest(unroller, loop->goes_on), &resume, &finish);
    jump(function, skip, before_rest);
    jump(function, resume, before_rest);
    ir_jump(&(struct ir_builder){function, before_rest}, body);
    body->predecessors.items[before_rest->edge = entry_edge] = before_rest;

    struct ir_block *out = ir_new_block(function);
    body->successors.items[body->successors.items[1] == loop->exit] = out;
    ARENA_PUSH(&function->arena, &out->predecessors, body);
    loop->exit->predecessors.count = 0;
    jump(function, out, loop->exit);
    jump(function, finish, loop->exit);
    FOR_EACH_INSTRUCTION (instruction, body) {
        FOR_EACH_RESULT (result, instruction) {
            unroller->outside[result->number] =
                emit_phi(function, loop->exit, result->file, *result, latest(unroller, *result));
            unroller->current[result->number] = IR_NOTHING;
        }
    }
}

/* A use that the loop's own exit does not dominate is in the loop, or is the source of the new phi. */
static void use_values_after_loops(struct unroller *unroller)
{
    FOR_EACH_BLOCK (block, unroller->compilation->function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            FOR_EACH_USE (use, instruction) {
                if (use->number >= unroller->value_count || unroller->outside[use->number].kind == IR_NONE)
                    continue;
                struct ir_operand outside = unroller->outside[use->number];
                const struct ir_block *where =
                    instruction->opcode == IR_PHI ? block->predecessors.items[use - instruction->sources] : block;
                if (dominates(definition_of(unroller->compilation, outside)->block, where))
                    *use = substituted(*use, outside);
            }
        }
    }
}

void unroll_loops(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    ARENA_ARRAY(struct loop) loops = {0};
    struct loop loop;
    index_values(compilation);
    FOR_EACH_BLOCK (block, function)
        if (recognize(compilation, block, &loop))
            ARENA_PUSH(compilation->scratch, &loops, loop);
    if (!loops.count)
        return;
    struct unroller unroller = {compilation, SCRATCH(compilation, struct ir_operand, function->value_count),
                                SCRATCH(compilation, struct ir_operand, function->value_count), function->value_count};
    for (uint32_t i = 0; i < loops.count; i++)
        unroll(&unroller, &loops.items[i]);
    index_values(compilation);
    analyze_flow(compilation);
    use_values_after_loops(&unroller);
}
