#include "jit/passes/allocate.h"
#include "jit/passes/occupancy.h"

enum {
    QUAD_WORDS = 4,
    GENEROUS_ROUNDS = 2,
    SHARE_FOR_LOADS = 10, /* one register in so many */
    MOST_DOUBLINGS = 10,  /* more slack than there are registers */
    MOST_SPILL_ROUNDS = 4 * MOST_DOUBLINGS,
};

static void find_allowed(struct allocation *allocation)
{
    const struct ir_function *function = allocation->compilation->function;
    /* A private leaf saves nothing, and its caller may have a frame pointer. */
    bool spares_frame_pointer = function->moves_stack || function->is_private_leaf;
    for (unsigned number = 0; number + HARDWARE_REGISTERS < function->register_limit; number++)
        if (!(number == STACK_POINTER && has_stack(function)) && !(number == FRAME_POINTER && spares_frame_pointer))
            set_add(&allocation->allowed[IR_REGISTER], number, 1);
    set_add(&allocation->allowed[IR_PREDICATE], 0, SASS_TRUE_PREDICATE);
    set_add(&allocation->allowed[IR_UNIFORM], FIRST_SCRATCH_UNIFORM, SASS_FEWEST_UNIFORMS - FIRST_SCRATCH_UNIFORM);
    set_add(&allocation->allowed[IR_UNIFORM_PREDICATE], 0, SASS_TRUE_PREDICATE);
}

static void find_clobbers(struct allocation *allocation)
{
    struct compilation *compilation = allocation->compilation;
    FOR_EACH_BLOCK (block, compilation->function) {
        struct clobber clobber = {allocation->liveness.block_starts[block->index]};
        set_add(&clobber.registers, 0, scratch_uniforms(compilation->function));
        for (enum ir_file file = IR_UNIFORM; file < IR_FILE_COUNT && !block->is_converged && block->index; file++)
            ARENA_PUSH(compilation->scratch, &allocation->clobbers[file], clobber);
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (!may_switch_paths(instruction))
                continue;
            clobber.slot = instruction->position + CLOBBER_SLOT;
            for (enum ir_file file = 0; file < IR_FILE_COUNT; file++)
                if (clobbered_by(compilation, instruction, file, &clobber.registers))
                    ARENA_PUSH(compilation->scratch, &allocation->clobbers[file], clobber);
        }
    }
}

static void add_ceiling(struct allocation *allocation, struct range range, uint32_t registers)
{
    struct ceiling ceiling = {range};
    set_add(&ceiling.lacking, registers - HARDWARE_REGISTERS, MOST_REGISTERS + HARDWARE_REGISTERS - 1 - registers);
    if (registers < allocation->compilation->function->register_limit)
        ARENA_PUSH(allocation->compilation->scratch, &allocation->ceilings, ceiling);
}

static void find_ceilings(struct allocation *allocation)
{
    const uint32_t *starts = allocation->liveness.block_starts;
    FOR_EACH_BLOCK (block, allocation->compilation->function) {
        uint32_t from = starts[block->index], registers = block->register_ceiling;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode != SASS_USETMAXREG)
                continue;
            add_ceiling(allocation, (struct range){from, instruction->position + CLOBBER_SLOT}, registers);
            from = instruction->position + CLOBBER_SLOT;
            registers = ceiling_after(instruction, registers);
        }
        add_ceiling(allocation, (struct range){from, starts[block->index + 1]}, registers);
    }
}

static struct ir_operand register_of(struct allocation *allocation, uint32_t bundle)
{
    struct place place = place_of(allocation, bundle);
    const struct bundle *root = &allocation->bundles.items[place.bundle];
    return physical(root->file, root->number + place.column);
}

static struct ir_operand allocated(struct allocation *allocation, struct ir_operand word)
{
    return word.kind == IR_VALUE ? substituted(word, register_of(allocation, word.number)) : word;
}

static void emit_gathering(struct allocation *allocation, const struct gathering *gathering)
{
    struct ir_builder builder = builder_before(allocation->compilation, gathering->instruction);
    struct ir_operand target = register_of(allocation, gathering->bundle), *operand = gathering->operand;
    for (unsigned i = 0; i < ir_width(operand); i++) {
        struct move move = {physical(target.file, target.number + i), allocated(allocation, ir_words(operand)[i])};
        emit_parallel_moves(&builder, &move, 1);
    }
    target.width = ir_width(operand);
    *operand = substituted(*operand, target);
}

static void emit_edge(struct allocation *allocation, struct ir_block *from)
{
    struct move moves[MOST_REGISTERS + SASS_FEWEST_UNIFORMS + 2 * SASS_TRUE_PREDICATE];
    unsigned count = 0;
    FOR_EACH_PHI (phi, from->successors.items[0])
        moves[count++] =
            (struct move){allocated(allocation, phi->results[0]), allocated(allocation, phi->sources[from->edge])};
    struct ir_builder builder = builder_before(allocation->compilation, from->last);
    emit_parallel_moves(&builder, moves, count);
}

static void put_registers_in(struct allocation *allocation, struct ir_instruction *instruction)
{
    instruction->has_fallbacks = false;
    for (unsigned i = 0; i < instruction->result_count + read_count(instruction); i++) {
        struct ir_operand *operand = &instruction->results[i];
        FOR_EACH_WORD (word, operand, 1)
            *word = allocated(allocation, *word);
        if (operand->kind == IR_VECTOR && instruction->opcode != IR_CALL) {
            struct ir_operand first = substituted(*operand, operand->words[0]);
            first.width = operand->width;
            *operand = first;
        }
    }
}

static void rewrite_function(struct allocation *allocation)
{
    struct ir_function *function = allocation->compilation->function;
    for (uint32_t i = 0; i < allocation->gatherings.count; i++)
        emit_gathering(allocation, &allocation->gatherings.items[i]);
    FOR_EACH_BLOCK (block, function)
        if (block->last->opcode == IR_JUMP)
            emit_edge(allocation, block);
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (instruction->opcode == IR_PHI)
                remove_instruction(instruction);
            else
                put_registers_in(allocation, instruction);
        }
    }
}

static void analyze(struct allocation *allocation)
{
    struct compilation *compilation = allocation->compilation;
    arena_reset(compilation->scratch);
    struct allocation fresh = {compilation, analyze_liveness(compilation), compilation->function->value_count};
    memcpy(fresh.first_temporary, allocation->first_temporary, sizeof fresh.first_temporary);
    *allocation = fresh;
    allocation->taken = allocation->lingering = new_timeline(compilation->scratch, fresh.liveness.slot_count);
    find_allowed(allocation);
    find_clobbers(allocation);
    if (compilation->function->kernel.shares_registers)
        find_ceilings(allocation);
    coalesce(allocation);
}

/* How many registers the gaps between vectors have cost beyond the goal. */
static int excess_over_goal(const struct allocation *allocation)
{
    int end = 0;
    for (uint32_t i = 0; i < allocation->bundles.count; i++) {
        const struct bundle *bundle = &allocation->bundles.items[i];
        if (bundle->parent == i && bundle->file == IR_REGISTER)
            end = MAX(end, bundle->number + bundle->width);
    }
    return end + HARDWARE_REGISTERS - (int)allocation->compilation->register_goal;
}

void allocate_registers(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    struct allocation allocation = {compilation};
    unsigned failures[IR_FILE_COUNT] = {0};
    bool can_reschedule = compilation->optimize && function->is_kernel;
    /* The other files spill into registers, so those come last. */
    for (bool all_fit = false; !all_fit;) {
        analyze(&allocation);
        enum ir_file file = IR_FILE_COUNT;
        do
            all_fit = assign_registers(&allocation, --file);
        while (all_fit && file != IR_REGISTER);
        int excess = !all_fit ? QUAD_WORDS : is_too_long_to_retry(&allocation) ? 0 : excess_over_goal(&allocation);
        if (can_reschedule && file == IR_REGISTER && excess > 0) {
            schedule_tighter(compilation,
                             MAX((int)compilation->register_goal - excess - QUAD_WORDS, LEAST_REGISTER_LIMIT));
            all_fit = can_reschedule = false;
            continue;
        }
        if (all_fit)
            break;
        can_reschedule = false;
        /* What a generous round has kept in registers, the next may spill. */
        unsigned generous_rounds = file == IR_REGISTER && compilation->optimize ? GENEROUS_ROUNDS : 0;
        if (failures[file] <= generous_rounds)
            allocation.first_temporary[file] = function->value_count;
        /* Slack grows fast, so that there are few rounds. Loads need some room from the start. */
        unsigned slack = ((1U << MIN(failures[file], MOST_DOUBLINGS)) - 1) / 2;
        if (file == IR_REGISTER)
            slack += 1 + (failures[file] || !generous_rounds || function->kernel.shares_registers
                              ? 0
                              : function->register_limit / SHARE_FOR_LOADS);
        if (!spill(&allocation, file, slack, failures[file] < generous_rounds) && slack > MOST_REGISTERS)
            pass_fail(compilation, "one of its instructions needs more than the %u registers allowed",
                      function->register_limit);
        if (generous_rounds && !failures[file] && !is_too_long_to_retry(&allocation) && function->code.spill_bytes)
            schedule_again(compilation);
        if (++failures[file] > MOST_SPILL_ROUNDS)
            pass_fail(compilation, "spilling does not make it fit, which is a fault of this compiler");
    }
    rewrite_function(&allocation);
}
