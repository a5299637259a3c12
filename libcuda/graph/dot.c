/* A graph as text for Graphviz. */
#include "libcuda/graph/graph.h"
#include "libcuda/module/function.h"

#include <stdio.h>

static const char *const type_names[] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = "KERNEL",
    [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
    [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
    [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
    [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
    [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
    [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
    [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
    [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "BATCH_MEM_OP",
    [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "CONDITIONAL",
    [CU_GRAPH_NODE_TYPE_MEMCPY_BATCH] = "MEMCPY_BATCH",
};

static const unsigned detail_flags[COUNT_OF(type_names)] = {
    [CU_GRAPH_NODE_TYPE_KERNEL] = CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_MEMCPY] = CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_MEMSET] = CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS,
    [CU_GRAPH_NODE_TYPE_MEM_FREE] = CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS,
};

static void print_details(FILE *file, const struct action *action)
{
    const CUgraphNodeParams *given = &action->given;
    const struct kmd_grid *grid = &action->work.kernel.grid;
    const struct copy_work *copy = &action->work.copy;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        fprintf(file, "\\n<<<(%u,%u,%u), (%u,%u,%u), %u>>>", grid->grid[0], grid->grid[1], grid->grid[2],
                grid->block[0], grid->block[1], grid->block[2], grid->dynamic_shared_bytes);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        fprintf(file, "\\n%zu x %zu x %zu bytes\\n%#lx to %#lx", copy->row_bytes, copy->rows, copy->slices,
                copy->from.address, copy->to.address);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        fprintf(file, "\\n%zu x %zu times %#x\\nat %#llx", given->memset.width, given->memset.height,
                given->memset.value, given->memset.dst);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        fprintf(file, "\\n%zu bytes at %#llx", given->alloc.bytesize, given->alloc.dptr);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE: fprintf(file, "\\n%#llx", given->free.dptr); break;
    default: break;
    }
}

static void print_graph(FILE *file, const struct graph *graph, unsigned flags)
{
    ARRAY_FOR_EACH (item, &graph->nodes) {
        const struct node *node = *item;
        fprintf(file, "node%lu [label=\"%u %s", node->id, node->local_id, type_names[node_type(node)]);
        if (node_type(node) == CU_GRAPH_NODE_TYPE_KERNEL)
            fprintf(file, "\\n%s",
                    action_has_lapsed(&node->action) ? "(unloaded)" : node->action.work.kernel.function->name);
        if (flags & (CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE | detail_flags[node_type(node)]))
            print_details(file, &node->action);
        fputs("\"];\n", file);
        ARRAY_FOR_EACH (edge, &node->dependencies)
            fprintf(file, "node%lu -> node%lu;\n", edge->node->id, node->id);
        for (size_t i = 0; i < node->action.bodies.count; i++) {
            fprintf(file, "subgraph cluster_%lu_%zu {\nlabel=\"graph %u, body %zu of node %u\";\n", node->id, i,
                    node->action.bodies.items[i]->id, i, node->local_id);
            print_graph(file, node->action.bodies.items[i], flags);
            fputs("}\n", file);
        }
    }
}

CUresult graph_write_dot(const struct graph *graph, const char *path, unsigned flags)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s: %m", path);
    fprintf(file, "digraph dot {\nlabel=\"graph %u\";\nnode [shape=box];\n", graph->id);
    print_graph(file, graph, flags);
    fputs("}\n", file);
    bool failed = ferror(file);
    if (fclose(file) || failed)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s: %m", path);
    return CUDA_SUCCESS;
}
