#include "libcuda/graph/conditional.h"

#include "libcuda/graph/condition.h"
#include "libcuda/graph/plan.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/transfer/builtin.h"

struct branches {
    _Atomic unsigned references;    /* the node's, and one for each launch that is pending */
    struct action action;           /* a copy of the node's */
    const struct function *deepest; /* the kernel with the largest stack, if any has one */
};

/* The node in one launch. */
struct decision {
    struct task task;
    struct branches *branches;
    struct stream *stream; /* in which the bodies run */
    uint32_t correlation;  /* of the launch */
    bool has_run;
};

static void release(struct branches *branches)
{
    if (!branches || --branches->references)
        return;
    ARRAY_FOR_EACH (body, &branches->action.bodies)
        plans_drop(*body);
    action_free(&branches->action);
    free(branches);
}

void conditional_forget(struct node *node)
{
    release(node->branches);
    node->branches = NULL;
}

void conditionals_forget_around(struct node *node)
{
    for (; node; node = node->graph->owner)
        conditional_forget(node);
}

/* Disables in the copy what is disabled in the original, and finds the deepest stack. */
static void survey(struct branches *branches, const struct action *copy, const struct action *original)
{
    for (size_t body = 0; body < copy->bodies.count; body++) {
        for (size_t i = 0; i < copy->bodies.items[body]->nodes.count; i++) {
            struct node *node = copy->bodies.items[body]->nodes.items[i];
            const struct node *model = original->bodies.items[body]->nodes.items[i];
            node->disabled = model->disabled;
            if (node_is_running_kernel(node))
                branches->deepest = deeper_of(branches->deepest, node->action.work.kernel.function);
            survey(branches, &node->action, &model->action);
        }
    }
}

/* A worker loads no module: a thread that unloads one holds the modules' lock, and may be waiting for this node. */
static CUresult prepare_body(struct graph *body, struct context *context)
{
    if (recording || graph_has(body, 1U << CU_GRAPH_NODE_TYPE_MEMCPY | 1U << CU_GRAPH_NODE_TYPE_MEMSET |
                                         1U << CU_GRAPH_NODE_TYPE_MEMCPY_BATCH | 1U << CU_GRAPH_NODE_TYPE_BATCH_MEM_OP))
        TRY(builtins_load(context));
    return plan_upload(body, context);
}

CUresult conditional_upload(struct node *node)
{
    if (node->branches)
        return CUDA_SUCCESS;
    struct branches *branches = calloc(1, sizeof *branches);
    TRY(enough_memory(branches));
    branches->references = 1;
    CUresult result = action_copy(&branches->action, &node->action);
    if (!result)
        survey(branches, &branches->action, &node->action);
    ARRAY_FOR_EACH (body, &branches->action.bodies)
        result = result ?: prepare_body(*body, node->action.context);
    if (result)
        release(branches);
    else
        node->branches = branches;
    return result;
}

static CUresult decide(struct task *task, struct point *next)
{
    struct decision *decision = CONTAINER_OF(task, struct decision, task);
    const struct action *action = &decision->branches->action;
    const CUDA_CONDITIONAL_NODE_PARAMS *given = &action->given.conditional;
    uint32_t value = 0;
    TRY(condition_read(given->handle, &value));
    size_t branch = given->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;
    if (branch >= action->bodies.count || (decision->has_run && given->type != CU_GRAPH_COND_TYPE_WHILE))
        return CUDA_SUCCESS;
    TRY(graph_check_actions(action->bodies.items[branch])); /* the launch checked them, but some time ago */
    decision->has_run = true;
    stacks_held_by_task = action->context;
    submits_late = true;
    this_correlation = decision->correlation;
    CUresult result = plan_run(action->bodies.items[branch], decision->stream);
    this_correlation = 0;
    submits_late = false;
    stacks_held_by_task = NULL;
    *next = stream_point(decision->stream);
    return result ?: CUDA_ERROR_NOT_READY;
}

static void end_decision(struct task *task)
{
    struct decision *decision = CONTAINER_OF(task, struct decision, task);
    stream_destroy(decision->stream);
    release(decision->branches);
    free(decision);
}

static CUresult enqueue_decision(struct branches *branches, struct stream *stream)
{
    struct stream *own;
    TRY(stream_create_internal(stream->context, stream->priority, &own));
    struct decision *decision = malloc(sizeof *decision);
    if (!decision) {
        stream_destroy(own);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *decision = (struct decision){{decide, end_decision}, branches, own, this_correlation};
    branches->references++;
    OBSERVE(stream_gated, OBSERVED_STREAM(stream));
    return stream_enqueue_task(stream, &decision->task);
}

CUresult conditional_run(struct node *node, struct stream *stream)
{
    TRY(conditional_upload(node));
    struct branches *branches = node->branches;
    if (!branches->deepest)
        return enqueue_decision(branches, stream);
    uint32_t stack_bytes;
    TRY(stacks_hold(stream, stack_needed(branches->deepest), &stack_bytes));
    CUresult result = enqueue_decision(branches, stream);
    stacks_release(stream->context);
    return result;
}
