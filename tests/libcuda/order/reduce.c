/* Takes steps and nodes out of a failing program for as long as it stays legal and still fails. */
#include "tests/libcuda/order/reduce.h"
#include "tests/libcuda/order/model.h"

/* Takes out the steps that have become illegal, such as the uses of a buffer whose allocation is gone. */
static void drop_illegal_steps(struct program *program)
{
    struct model model;
    unsigned kept = 0;
    model_start(&model, program);
    for (unsigned i = 0; i < program->step_count; i++) {
        struct model next = model;
        if (model_step(&next, &program->steps[i]).illegal)
            continue;
        model = next;
        program->steps[kept++] = program->steps[i];
    }
    program->step_count = kept;
}

static bool keep_if_failing(struct program *program, struct program *smaller, bool (*fails)(const struct program *))
{
    drop_illegal_steps(smaller);
    if (!fails(smaller))
        return false;
    *program = *smaller;
    return true;
}

static void remove_steps(struct program *program, unsigned length, bool (*fails)(const struct program *))
{
    for (unsigned end = program->step_count; end; end = MIN(end - MIN(end, length), program->step_count)) {
        struct program smaller = *program;
        smaller.step_count = end - MIN(end, length);
        for (unsigned i = end; i < program->step_count; i++)
            smaller.steps[smaller.step_count++] = program->steps[i];
        keep_if_failing(program, &smaller, fails);
    }
}

static void empty_nodes(struct program *program, int graph, bool (*fails)(const struct program *))
{
    for (unsigned i = program->graphs[graph].node_count; i--;) {
        struct step node = program->graphs[graph].nodes[i];
        if (node.kind == EMPTY || node.kind == ALLOCATE || node.kind == FREE)
            continue;
        struct program smaller = *program;
        smaller.graphs[graph].nodes[i] = (struct step){EMPTY, node.id, node.stream, NONE, NONE, .after = node.after};
        if (!keep_if_failing(program, &smaller, fails) && has_body(&node))
            empty_nodes(program, node.object, fails);
    }
}

void reduce(struct program *program, bool (*fails)(const struct program *))
{
    for (unsigned length = program->step_count / 2; length > 1; length /= 2)
        remove_steps(program, length, fails);
    for (unsigned before = MAX_STEPS; program->step_count < before;) {
        before = program->step_count;
        remove_steps(program, 1, fails);
        for (unsigned i = 0; i < program->step_count; i++)
            if (program->steps[i].kind == LAUNCH)
                empty_nodes(program, program->steps[i].object, fails);
    }
}
