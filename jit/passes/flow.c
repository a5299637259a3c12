#include "jit/passes/flow.h"

#define UNREACHED UINT32_MAX

void remove_predecessor(struct ir_block *block, const struct ir_block *predecessor)
{
    uint32_t last = --block->predecessors.count, index = last ? predecessor->edge : 0;
    block->predecessors.items[index] = block->predecessors.items[last];
    block->predecessors.items[index]->edge = index;
    FOR_EACH_PHI (phi, block) {
        phi->sources[index] = phi->sources[last];
        phi->sources[last] = IR_NOTHING; /* now the guard */
        phi->source_count--;
    }
}

static void take_successors(struct ir_block *to, struct ir_block *from)
{
    to->successors = from->successors;
    to->edge = from->edge;
    memset(&from->successors, 0, sizeof from->successors);
    for (uint32_t i = 0; i < to->successors.count; i++) {
        struct ir_block *successor = to->successors.items[i];
        if (successor->predecessors.count)
            successor->predecessors.items[to->edge] = to;
    }
}

struct ir_block *split_block(struct ir_function *function, struct ir_instruction *last)
{
    struct ir_block *rest = ir_new_block(function);
    while (last->next)
        move_instruction(last->next, rest, NULL);
    take_successors(rest, last->block);
    return rest;
}

bool absorb_successor(struct ir_block *block)
{
    if (block->last->opcode != IR_JUMP || block->successors.items[0]->predecessors.count != 1)
        return false;
    struct ir_block *successor = block->successors.items[0];
    remove_instruction(block->last);
    FOR_EACH_INSTRUCTION (instruction, successor) {
        if (instruction->opcode == IR_PHI)
            instruction->opcode = IR_COPY;
        move_instruction(instruction, block, NULL);
    }
    block->is_never_unrolled |= successor->is_never_unrolled;
    take_successors(block, successor);
    return true;
}

/* A depth-first search. Gives each block's place in postorder, or UNREACHED. An edge closes a cycle if it does not
 * lead to a lower place. */
static uint32_t *find_postorder(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t count = function->blocks.count, depth = 0, finished = 0;
    uint32_t *places = memset(SCRATCH(compilation, uint32_t, count), 0xff, count * sizeof *places);
    uint32_t *edges_taken = SCRATCH(compilation, uint32_t, count);
    struct ir_block **stack = SCRATCH(compilation, struct ir_block *, count);
    stack[depth++] = function->blocks.items[0];
    places[0] = 0;
    while (depth) {
        struct ir_block *block = stack[depth - 1];
        if (edges_taken[block->index] == block->successors.count) {
            places[block->index] = finished++;
            depth--;
            continue;
        }
        struct ir_block *successor = block->successors.items[edges_taken[block->index]++];
        if (places[successor->index] == UNREACHED) {
            places[successor->index] = 0;
            stack[depth++] = successor;
        }
    }
    return places;
}

static void prune_and_join(struct compilation *compilation)
{
    const uint32_t *places = find_postorder(compilation);
    FOR_EACH_BLOCK (block, compilation->function) {
        if (places[block->index] != UNREACHED)
            continue;
        for (uint32_t i = 0; i < block->successors.count; i++)
            remove_predecessor(block->successors.items[i], block);
        block->successors.count = 0;
    }
    /* Only the first of a chain absorbs, or instructions would move many times. */
    FOR_EACH_BLOCK (block, compilation->function) {
        if (places[block->index] == UNREACHED || !block->last)
            continue;
        if (block->predecessors.count != 1 || block->predecessors.items[0]->last->opcode != IR_JUMP)
            while (absorb_successor(block))
                continue;
    }
}

/* A topological sort that follows the old order. A block that had to wait, or is new, comes as soon as it can. */
static void sort_blocks(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t count = function->blocks.count, sorted_count = 0, depth = 0;
    const uint32_t *places = find_postorder(compilation);
    uint32_t *awaited = SCRATCH(compilation, uint32_t, count);
    struct ir_block **sorted = SCRATCH(compilation, struct ir_block *, count);
    struct ir_block **stack = SCRATCH(compilation, struct ir_block *, count);
    FOR_EACH_BLOCK (block, function)
        for (uint32_t i = 0; i < block->successors.count; i++)
            awaited[block->successors.items[i]->index] +=
                places[block->successors.items[i]->index] < places[block->index];
    for (uint32_t cursor = 0; cursor < compilation->ordered_blocks; cursor++) {
        if (places[cursor] != UNREACHED && !awaited[cursor])
            stack[depth++] = function->blocks.items[cursor];
        while (depth) {
            struct ir_block *block = sorted[sorted_count++] = stack[--depth];
            for (uint32_t i = 0; i < block->successors.count; i++) {
                uint32_t next = block->successors.items[i]->index;
                if (places[next] < places[block->index] && !--awaited[next] &&
                    (next < cursor || next >= compilation->ordered_blocks))
                    stack[depth++] = block->successors.items[i];
            }
        }
    }
    for (uint32_t i = 0; i < sorted_count; i++) {
        function->blocks.items[i] = sorted[i];
        sorted[i]->index = i;
        sorted[i]->dominator = sorted[i]->loop = sorted[i]->outer_loop = NULL;
    }
    compilation->ordered_blocks = function->blocks.count = sorted_count;
}

static struct ir_block *common_dominator(struct ir_block *a, struct ir_block *b)
{
    while (a != b) {
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

/* The iteration of Cooper, Harvey and Kennedy. Late predecessors go first, which keeps the climbs short. */
static void find_dominators(struct ir_function *function)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_BLOCK (block, function) {
            struct ir_block *dominator = NULL;
            for (uint32_t i = block->predecessors.count; i--;) {
                struct ir_block *predecessor = block->predecessors.items[i];
                if (predecessor->dominator || !predecessor->index)
                    dominator = dominator ? common_dominator(dominator, predecessor) : predecessor;
            }
            changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
}

static void number_dominator_tree(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    uint32_t *below = SCRATCH(compilation, uint32_t, function->blocks.count);
    for (uint32_t i = function->blocks.count - 1; i > 0; i--)
        below[function->blocks.items[i]->dominator->index] += below[i] + 1;
    uint32_t *next = SCRATCH(compilation, uint32_t, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        block->first_below = block->dominator ? next[block->dominator->index] : 0;
        block->last_below = block->first_below + below[block->index];
        next[block->index] = block->first_below + 1;
        if (block->dominator)
            next[block->dominator->index] = block->last_below + 1;
    }
}

/* Inner loops come first. A walk back from the latches steps over each of them at its header. */
static void find_loops(struct compilation *compilation)
{
    struct ir_function *function = compilation->function;
    ARENA_ARRAY(struct ir_block *) work = {0};
    for (uint32_t index = function->blocks.count; index--;) {
        struct ir_block *header = function->blocks.items[index];
        for (uint32_t i = 0; i < header->predecessors.count; i++) {
            if (dominates(header, header->predecessors.items[i])) {
                header->loop = header;
                ARENA_PUSH(compilation->scratch, &work, header->predecessors.items[i]);
            }
        }
        while (work.count) {
            struct ir_block *block = work.items[--work.count];
            if (block->loop) {
                for (block = block->loop; block->outer_loop;)
                    block = block->outer_loop;
                if (block == header)
                    continue;
                block->outer_loop = header;
            } else {
                block->loop = header;
            }
            for (uint32_t i = 0; i < block->predecessors.count; i++)
                ARENA_PUSH(compilation->scratch, &work, block->predecessors.items[i]);
        }
    }
    FOR_EACH_BLOCK (block, function) {
        const struct ir_block *around = block->loop == block ? block->outer_loop : block->loop;
        block->loop_depth = (around ? around->loop_depth : 0) + (block->loop == block);
    }
}

void analyze_flow(struct compilation *compilation)
{
    prune_and_join(compilation);
    sort_blocks(compilation);
    find_dominators(compilation->function);
    number_dominator_tree(compilation);
    find_loops(compilation);
}
