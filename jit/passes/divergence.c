#include "jit/passes/divergence.h"

/* ---- Regions ---- */

struct region_search {
    struct compilation *compilation;
    struct region **regions;
    uint16_t *taken;   /* for each block, the barriers that are in use there or that its calls or its return destroy */
    uint32_t *seen_by; /* the join whose search last came by, plus one */
    int64_t budget;    /* keeps the time linear when barriers run out everywhere */
};

/* A block where paths meet, or the last way out of a loop; unless all that it does is lead to another join. */
static bool is_worth_meeting_at(const struct ir_block *block, bool *has_exit_region)
{
    if (!block->index || only_exits(block) || closes_cycle(block))
        return false;
    if (block->predecessors.count == 1) {
        const struct ir_block *loop = block->dominator->loop;
        if (!loop || is_in_loop(block, loop) || has_exit_region[loop->index])
            return false;
        has_exit_region[loop->index] = true;
    }
    const struct ir_instruction *first = first_after_phis(block);
    return first->opcode != IR_JUMP || closes_cycle(block->successors.items[0]);
}

static uint16_t barriers_destroyed(const struct compilation *compilation, const struct ir_block *block)
{
    /* The caller is free to use them, while threads that have not yet returned may need one. */
    uint16_t barriers = block->last->opcode == IR_RETURN ? (1U << FUNCTION_BARRIERS) - 1 : 0;
    if (!compilation->function->may_have[IR_CALL])
        return barriers;
    FOR_EACH_INSTRUCTION (instruction, block) {
        if (instruction->opcode == IR_CALL) {
            const struct ir_function *callee = known_callee(compilation, instruction);
            barriers |= callee ? callee->code.clobbered_barriers : (1U << FUNCTION_BARRIERS) - 1;
        }
    }
    return barriers;
}

/* Walks back from the join. Returns the barriers that are free throughout. */
static unsigned collect_blocks(struct region_search *search, struct ir_block *join, struct region *region)
{
    struct compilation *compilation = search->compilation;
    unsigned usable = compilation->function->is_kernel ? (1U << CALL_BARRIER) - 1 : (1U << FUNCTION_BARRIERS) - 1;
    unsigned available = usable & ~(1U << COLLECTIVE_BARRIER) & ~search->taken[region->start->index];
    search->seen_by[region->start->index] = join->index + 1;
    ARENA_PUSH(compilation->scratch, &region->blocks, region->start);
    for (uint32_t next = 0; next < region->blocks.count && available; next++) {
        const struct ir_block *block = next ? region->blocks.items[next] : join;
        for (uint32_t i = 0; i < block->predecessors.count; i++) {
            struct ir_block *predecessor = block->predecessors.items[i];
            if (predecessor == join || --search->budget < 0)
                return 0;
            if (search->seen_by[predecessor->index] == join->index + 1)
                continue;
            search->seen_by[predecessor->index] = join->index + 1;
            available &= ~search->taken[predecessor->index];
            ARENA_PUSH(compilation->scratch, &region->blocks, predecessor);
        }
    }
    return available;
}

static void find_exits(struct region_search *search, const struct ir_block *join, struct region *region)
{
    for (uint32_t i = 0; i < region->blocks.count; i++) {
        const struct ir_block *block = region->blocks.items[i];
        for (uint32_t j = 0; j < block->successors.count; j++) {
            struct ir_block *successor = block->successors.items[j];
            if (successor != join && search->seen_by[successor->index] != join->index + 1 && !only_exits(successor))
                ARENA_PUSH(search->compilation->scratch, &region->exits, successor);
        }
    }
}

/* Whether threads wait at the end of `outer` until those of the inner region have passed its join. */
static bool encloses(struct region_search *search, const struct region *outer, const struct region *inner,
                     const struct ir_block *join)
{
    if (!outer || !dominates(outer->start, inner->start))
        return false;
    for (uint32_t i = 0; i < outer->blocks.count && --search->budget >= 0; i++)
        if (outer->blocks.items[i] == join)
            return true;
    return false;
}

/* A warp has one copy of each barrier. Threads that break out run on while the others still need it, so it must stay
 * untouched as far as they can get. Lists those blocks, and returns the barriers that are free there. */
static unsigned follow_leavers(struct region_search *search, const struct ir_block *join, const struct region *region,
                               block_list *reached)
{
    unsigned available = UINT16_MAX;
    for (uint32_t next = 0; next <= reached->count; next++) {
        struct ir_block *const *ahead = next ? reached->items[next - 1]->successors.items : region->exits.items;
        uint32_t count = next ? reached->items[next - 1]->successors.count : region->exits.count;
        for (uint32_t i = 0; i < count; i++) {
            struct ir_block *block = ahead[i];
            if (block == region->start || --search->budget < 0)
                return 0;
            if (search->seen_by[block->index] == join->index + 1)
                continue;
            search->seen_by[block->index] = join->index + 1;
            if (encloses(search, search->regions[block->index], region, join))
                continue;
            available &= ~search->taken[block->index];
            ARENA_PUSH(search->compilation->scratch, reached, block);
        }
    }
    return available;
}

static void take_barrier(struct region_search *search, const block_list *blocks, unsigned barrier)
{
    for (uint32_t i = 0; i < blocks->count; i++)
        search->taken[blocks->items[i]->index] |= 1U << barrier;
}

static struct region *find_region(struct region_search *search, struct ir_block *join)
{
    struct region *region = SCRATCH(search->compilation, struct region, 1);
    region->start = join->dominator;
    while (region->start->loop && !is_in_loop(join, region->start->loop))
        region->start = region->start->loop->dominator;
    unsigned available = collect_blocks(search, join, region);
    if (!available)
        return NULL;
    find_exits(search, join, region);
    block_list reached = {0};
    available &= follow_leavers(search, join, region, &reached);
    if (!available)
        return NULL;
    region->barrier = __builtin_ctz(available);
    take_barrier(search, &region->blocks, region->barrier);
    take_barrier(search, &reached, region->barrier);
    return region;
}

/* Outer regions go first, since they matter most if the barriers run out. */
static struct region **find_regions(struct compilation *compilation)
{
    enum { STEPS_PER_BLOCK = 64 };
    struct ir_function *function = compilation->function;
    uint32_t count = function->blocks.count;
    struct region **regions = SCRATCH(compilation, struct region *, count);
    bool *has_exit_region = SCRATCH(compilation, bool, count);
    struct region_search search = {compilation, regions, SCRATCH(compilation, uint16_t, count),
                                   SCRATCH(compilation, uint32_t, count), (int64_t)STEPS_PER_BLOCK * count};
    FOR_EACH_BLOCK (block, function)
        search.taken[block->index] = barriers_destroyed(compilation, block);
    for (uint32_t index = count; index--;)
        if (is_worth_meeting_at(function->blocks.items[index], has_exit_region))
            regions[index] = find_region(&search, function->blocks.items[index]);
    return regions;
}

/* ---- Uniformity ---- */

bool parts_threads(const struct divergence *divergence, const struct ir_block *block)
{
    unsigned ways_on = 0;
    for (uint32_t i = 0; i < block->successors.count && ways_on < 2; i++)
        ways_on += !only_exits(block->successors.items[i]);
    return ways_on > 1 && !is_uniform(divergence, block->last->sources[0]);
}

bool is_entered_as_one(const struct divergence *divergence, const struct ir_block *block)
{
    for (uint32_t i = 0; i < block->predecessors.count; i++)
        if (!divergence->agrees[block->predecessors.items[i]->index] ||
            parts_threads(divergence, block->predecessors.items[i]))
            return false;
    return true;
}

static bool gathers_all(const struct divergence *divergence, const struct region *region)
{
    if (!region || !divergence->agrees[region->start->index])
        return false;
    for (uint32_t i = 0; i < region->exits.count; i++)
        if (!is_entered_as_one(divergence, region->exits.items[i]))
            return false;
    return true;
}

static bool collective_varies(const struct divergence *divergence, const struct ir_instruction *instruction)
{
    enum { WHOLE_WARP = 0x1f };
    if (!(instruction->flags & IR_MEMBERS) || !equals_number(instruction->sources[IR_MEMBER_MASK], ALL_LANES))
        return true;
    if (instruction->opcode == SASS_SHFL)
        return instruction->modifiers.mode != SASS_SHFL_IDX || !is_uniform(divergence, instruction->sources[1]) ||
               !equals_number(instruction->sources[2], WHOLE_WARP);
    return instruction->opcode != SASS_VOTE && instruction->opcode != SASS_REDUX;
}

static bool results_vary(const struct divergence *divergence, struct ir_instruction *instruction, bool entered_as_one)
{
    unsigned properties = properties_of(instruction);
    bool agrees = divergence->agrees[instruction->block->index];
    if (properties & SASS_COLLECTIVE)
        return !agrees || collective_varies(divergence, instruction);
    switch (instruction->opcode) {
    case SASS_S2R: return !is_shared_by_block(instruction->sources[0].number);
    case SASS_LDG:
    case SASS_LDS:
        if (!agrees || properties & SASS_STORES)
            return true;
        break;
    case SASS_USETMAXREG: return false;
    case SASS_SYNCS:
        if (!agrees || !tests_phase(instruction))
            return true;
        break;
    case IR_PHI:
        if (!entered_as_one)
            return true;
        break;
    default:
        if (!is_pure(instruction))
            return true;
    }
    FOR_EACH_USE (use, instruction)
        if (divergence->varies[use->number])
            return true;
    return false;
}

/* One round. It starts from the hope that nothing varies, and says whether it had to give some of that up. */
static bool spread(struct ir_function *function, struct divergence *divergence, bool distrusts_cycles)
{
    bool changed = false;
    FOR_EACH_BLOCK (block, function) {
        bool as_one = is_entered_as_one(divergence, block) && !(distrusts_cycles && closes_cycle(block));
        if (divergence->agrees[block->index] && !as_one &&
            !gathers_all(divergence, divergence->regions[block->index])) {
            divergence->agrees[block->index] = false;
            changed = true;
        }
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (!instruction->result_count || !results_vary(divergence, instruction, as_one))
                continue;
            FOR_EACH_RESULT (result, instruction) {
                changed |= !divergence->varies[result->number];
                divergence->varies[result->number] = true;
            }
        }
    }
    return changed;
}

struct divergence analyze_divergence(struct compilation *compilation)
{
    enum { PATIENT_ROUNDS = 10 };
    struct ir_function *function = compilation->function;
    struct divergence divergence = {find_regions(compilation), SCRATCH(compilation, bool, function->blocks.count),
                                    SCRATCH(compilation, bool, function->value_count)};
    FOR_EACH_BLOCK (block, function) {
        divergence.agrees[block->index] = function->is_kernel;
        for (uint32_t i = 0; i < block->successors.count; i++)
            divergence.is_irreducible |=
                block->successors.items[i]->index <= block->index && !dominates(block->successors.items[i], block);
    }
    for (unsigned round = 0; spread(function, &divergence, round >= PATIENT_ROUNDS); round++)
        continue;
    return divergence;
}
