/* A warpgroup's product reads its factor from registers until a wait ends its group. This makes the factor a source of
 * each such wait, so that it keeps its registers. There are no phis yet, so the wait may lie in a later trip of a loop.
 */
#include "jit/passes/flow.h"

enum {
    OLDEST = 8,       /* commits; no wait leaves more groups pending */
    MOST_VISITS = 64, /* of blocks, for each product. Beyond them the pass `warpgroup` makes it right */
    MOST_SOURCES = 128,
};

/* Where a search goes on, and how many groups have been committed since the product started. */
struct visit {
    struct ir_instruction *from;
    unsigned commits;
};

static void add_sources(struct compilation *compilation, struct ir_instruction *wait, struct ir_operand *factor)
{
    FOR_EACH_VALUE (word, factor, 1)
        if (wait->source_count < MOST_SOURCES)
            set_source(compilation, wait, wait->source_count, *word);
}

/* Gives the wait that ends the product's group in this block, or NULL. */
static struct ir_instruction *follow(struct visit *visit)
{
    for (struct ir_instruction *at = visit->from; at; at = at->next) {
        if (is_warpgroup_product(at) && at->modifiers.flags & SASS_COMMIT)
            visit->commits = MIN(visit->commits + 1, OLDEST);
        if (is_warpgroup_wait(at) && visit->commits > at->sources[0].number)
            return at;
    }
    return NULL;
}

static void keep_factor(struct compilation *compilation, struct ir_instruction *product)
{
    struct visit visits[MOST_VISITS] = {{product}};
    for (unsigned next = 0, count = 1; next < count; next++) {
        struct visit visit = visits[next];
        struct ir_instruction *wait = follow(&visit);
        if (wait)
            add_sources(compilation, wait, product->sources);
        const struct ir_block *block = visit.from->block;
        for (uint32_t i = 0; !wait && i < block->successors.count && count < MOST_VISITS; i++) {
            visits[count] = (struct visit){block->successors.items[i]->first, visit.commits};
            unsigned same = 0;
            while (visits[same].from != visits[count].from || visits[same].commits != visit.commits)
                same++;
            count += same == count;
        }
    }
}

void keep_factors(struct compilation *compilation)
{
    if (!has_warpgroup_products(compilation->function))
        return;
    FOR_EACH_BLOCK (block, compilation->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (is_warpgroup_product(instruction) && instruction->sources[0].kind == IR_VECTOR)
                keep_factor(compilation, instruction);
}
