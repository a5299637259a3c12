/* Edges. Each stands in the lists of both of its nodes, and knows its other place, so removing one searches nothing. */
#include "libcuda/graph/graph.h"

enum direction { TO_DEPENDENCIES, TO_DEPENDENTS };

static edge_list *edges_of(struct node *node, enum direction direction)
{
    return direction == TO_DEPENDENTS ? &node->dependents : &node->dependencies;
}

static struct edge *twin_of(const struct edge *edge, enum direction direction)
{
    return &edges_of(edge->node, !direction)->items[edge->twin];
}

static void close_gaps(struct node *node, enum direction direction)
{
    edge_list *edges = edges_of(node, direction);
    size_t kept = 0;
    if (!edges->gaps)
        return;
    ARRAY_FOR_EACH (edge, edges) {
        if (edge->node) {
            twin_of(edge, direction)->twin = kept;
            edges->items[kept++] = *edge;
        }
    }
    edges->count = kept;
    edges->gaps = 0;
}

void node_close_gaps(struct node *node)
{
    close_gaps(node, TO_DEPENDENCIES);
    close_gaps(node, TO_DEPENDENTS);
}

/* A list is at most half gaps. */
static void leave_gap(struct node *node, enum direction direction, size_t index)
{
    edge_list *edges = edges_of(node, direction);
    edges->items[index].node = NULL;
    if (++edges->gaps > edges->count / 2)
        close_gaps(node, direction);
}

static struct edge *find_in(const edge_list *edges, const struct node *other)
{
    ARRAY_FOR_EACH (edge, edges)
        if (edge->node == other)
            return edge;
    return NULL;
}

struct edge *edge_find(const struct node *from, const struct node *to)
{
    if (to->dependencies.count <= from->dependents.count)
        return find_in(&to->dependencies, from);
    const struct edge *edge = find_in(&from->dependents, to);
    return edge ? twin_of(edge, TO_DEPENDENTS) : NULL;
}

static bool make_room(edge_list *edges)
{
    if (edges->capacity)
        return ARRAY_RESERVE(edges, edges->count + 1);
    edges->items = edges->few;
    if (edges->count < FEW_EDGES)
        return true;
    struct edge *items = NULL;
    if (!array_reserve(&items, &edges->capacity, edges->count + 1, sizeof *items))
        return false;
    edges->items = memcpy(items, edges->few, sizeof edges->few);
    return true;
}

void node_free_edges(struct node *node)
{
    for (enum direction direction = TO_DEPENDENCIES; direction <= TO_DEPENDENTS; direction++)
        if (edges_of(node, direction)->capacity)
            free(edges_of(node, direction)->items);
}

CUresult edge_link(struct node *from, struct node *to, CUgraphEdgeData data)
{
    edge_list *leaving = &from->dependents, *entering = &to->dependencies;
    TRY(enough_memory(make_room(leaving) && make_room(entering)));
    leaving->items[leaving->count] = (struct edge){to, data, entering->count};
    entering->items[entering->count++] = (struct edge){from, data, leaving->count++};
    return CUDA_SUCCESS;
}

/* Edges with data let a kernel start before the one in front of it ends. Here it never does, which they allow. */
static CUresult check_and_link(struct node *from, struct node *to, CUgraphEdgeData data, bool exists)
{
    REFUSE_IF(from == to, "a graph node cannot depend on itself");
    REFUSE_IF(exists, "the graph already has that edge");
    CUgraphEdgeData known = {.from_port = data.from_port, .type = data.type};
    REFUSE_IF(memcmp(&data, &known, sizeof data) != 0 || data.from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER ||
                  data.type > CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
              "an edge has an unknown port or type");
    REFUSE_IF((!edge_is_plain(data) && node_type(from) != CU_GRAPH_NODE_TYPE_KERNEL) ||
                  (data.type && node_type(to) != CU_GRAPH_NODE_TYPE_KERNEL),
              "only edges between kernels can be programmatic");
    return edge_link(from, to, data);
}

CUresult edge_add(struct node *from, struct node *to, CUgraphEdgeData data)
{
    return check_and_link(from, to, data, edge_find(from, to));
}

/* An edge to a new node can only be the last of its dependency's. */
CUresult node_connect(struct node *node, struct dependencies after)
{
    for (size_t i = 0; i < after.count; i++) {
        struct node *from = (struct node *)after.nodes[i];
        bool exists = from->dependents.count && from->dependents.items[from->dependents.count - 1].node == node;
        TRY(check_and_link(from, node, edge_data_at(after.data, i), exists));
    }
    return CUDA_SUCCESS;
}

void edge_remove(struct node *from, struct node *to)
{
    const struct edge *edge = edge_find(from, to);
    if (!edge)
        return;
    leave_gap(from, TO_DEPENDENTS, edge->twin);
    leave_gap(to, TO_DEPENDENCIES, edge - to->dependencies.items);
    graph_note_gap(to->graph);
}

void node_disconnect(struct node *node)
{
    for (enum direction direction = TO_DEPENDENCIES; direction <= TO_DEPENDENTS; direction++) {
        ARRAY_FOR_EACH (edge, edges_of(node, direction))
            if (edge->node)
                leave_gap(edge->node, !direction, edge->twin);
        edges_of(node, direction)->count = edges_of(node, direction)->gaps = 0;
    }
}
