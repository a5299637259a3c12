/* A graph is nodes and edges. Each node has an action: what it does, checked and ready to run.
 *
 * As in NVIDIA's API, a program must not use one graph from two threads at once, so graphs have no lock.
 * Removing a node or an edge leaves a gap, a null node, in its list. graph_from_handle closes them
 * before a graph is read, and a clone has none. docs/graphs.md has the whole picture. */
#pragma once

#include "libcuda/base/deferred.h"
#include "libcuda/base/handle_pool.h"
#include "libcuda/event/event.h"

#include <string.h>

/* The first word of each handle. */
enum graph_magic {
    MAGIC_GRAPH = 0x48505247,       /* "GRPH" */
    MAGIC_NODE = 0x45444f4e,        /* "NODE" */
    MAGIC_EXECUTABLE = 0x43455845,  /* "EXEC" */
    MAGIC_USER_OBJECT = 0x4a424f55, /* "UOBJ" */
};

#define REFUSE_IF(condition, ...)                               \
    do {                                                        \
        if (UNLIKELY(condition))                                \
            return fail(CUDA_ERROR_INVALID_VALUE, __VA_ARGS__); \
    } while (0)

#define NEED(pointer) REFUSE_IF(!(pointer), "`%s` is null", #pointer)

static inline CUresult enough_memory(bool allocated)
{
    return allocated ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

struct action {
    void *storage; /* a kernel's parameters, or the list of memory operations or of accesses */
    ARRAY(CUlaunchAttribute) attributes;
    ARRAY(struct graph *) bodies; /* the child graph, or the branches of a condition */
    struct graph_memory *memory;  /* that it allocates or frees */

    /* These are large, so they follow what every walk over the nodes reads. */
    CUgraphNodeParams given; /* as the program reads it back; its pointers lead into this action */
    struct context *context; /* where it must run, or NULL for anywhere */
    struct green *green;     /* within that, or NULL */
    struct work work;        /* of a kernel, a copy, a fill or a host function */

    /* The program may destroy these first. See action_check. */
    uint64_t context_id;
    struct watch green_watch;
    struct watch watches[2]; /* its function, its event, or the arrays that it copies between */
};

struct edge {
    struct node *node; /* the other end */
    CUgraphEdgeData data;
    size_t twin; /* where the edge stands in that node's list */
};

enum { FEW_EDGES = 2 };

/* In the order in which the edges were made. An update pairs nodes by that. */
typedef struct {
    struct edge *items; /* `few` while the capacity is 0, and then on the heap */
    size_t count, capacity, gaps;
    struct edge few[FEW_EDGES];
} edge_list;

struct node {
    uint32_t magic;
    struct graph *graph;
    size_t index;           /* in the graph's nodes */
    uint64_t id;            /* grows with each node that is made */
    uint64_t origin;        /* the id of the node that this is a clone of, else its own */
    unsigned local_id;      /* counts the nodes made in its graph; a clone has its original's */
    uint64_t mark;          /* of the last walk of a capture that met it */
    bool is_of_side_stream; /* captured, but not from the stream that began the capture */
    edge_list dependencies, dependents;
    struct action action;

    /* In an executable graph. */
    bool disabled;
    struct network *network; /* of a plan, if the node runs as a kernel of one */
    uint32_t place_in_network;
    struct branches *branches; /* see conditional.h */
};

struct held_object {
    struct user_object *object;
    size_t count;
};

/* A word in pinned memory that kernels set and conditional nodes read. Its address is its handle. */
struct condition {
    uint64_t address;
    uint32_t initial;
    bool reset_at_launch;
};

struct graph {
    uint32_t magic;
    unsigned id, nodes_made;
    ARRAY(struct node *) nodes; /* in the order of their making, and so by `origin` */
    ARRAY(struct held_object) objects;
    ARRAY(struct condition) conditions;
    struct graph_layout *layout; /* of the memory that its nodes allocate, or NULL */
    struct node *owner;          /* whose body it is, or NULL */
    size_t place_in_owner;
    size_t node_gaps;
    bool may_have_gaps, may_have_memory_nodes; /* itself, or a graph inside it */
    bool is_capturing;
    struct recapture *recapture; /* while it is captured anew */
    bool is_abandoned;           /* it was destroyed with its owner during a capture, which will finish that */
    uint64_t checked_after;      /* watched_handles_ended + 1 when graph_check_actions last passed, or 0 */
    struct plan *plan;           /* in an executable graph; NULL until it is next needed */
};

static inline CUgraphNodeType node_type(const struct node *node)
{
    return node->action.given.type;
}

static inline bool node_is_running_kernel(const struct node *node)
{
    return node_type(node) == CU_GRAPH_NODE_TYPE_KERNEL && !node->disabled;
}

/* graph.c */

/* Graphs inside a graph go this many levels deep at most, which bounds all recursion over them. */
enum { MAX_GRAPH_NESTING = 256 };

MUST_CHECK CUresult graph_from_handle(CUgraph handle, struct graph **graph);

/* The same for a call that only adds or removes, or counts nodes. The gaps stay until graph_close_gaps. */
MUST_CHECK CUresult graph_to_edit(CUgraph handle, struct graph **graph);
void graph_close_gaps(struct graph *graph);
void graph_note_gap(struct graph *graph);

MUST_CHECK CUresult node_from_handle(CUgraphNode handle, struct node **node);
MUST_CHECK CUresult graph_create(struct graph **graph);
MUST_CHECK CUresult graph_clone(const struct graph *graph, struct graph **clone);
void graph_destroy(struct graph *graph);

/* Gives the graph the conditions of the original, and references to its user objects. */
MUST_CHECK CUresult graph_copy_resources(struct graph *graph, const struct graph *original);

/* Whether it, or a graph inside it, has a node of one of these types (a bit for each). */
bool graph_has(const struct graph *graph, unsigned types);

#define MEMORY_NODES (1U << CU_GRAPH_NODE_TYPE_MEM_ALLOC | 1U << CU_GRAPH_NODE_TYPE_MEM_FREE)

/* Refuses a graph that may lose no node or edge. */
MUST_CHECK CUresult graph_check_removal(struct graph *graph);

/* Refuses to put `inner` into a node of `graph` if that nests too deeply. NULL stands for an empty graph. */
MUST_CHECK CUresult graph_check_nesting(const struct graph *graph, const struct graph *inner);

/* action_check for each node that is enabled. It is quick unless something that a graph names has been destroyed. */
MUST_CHECK CUresult graph_check_actions(struct graph *graph);

/* The node's clone in the graph or in one inside it, or NULL. */
struct node *graph_find_clone(const struct graph *graph, const struct node *original);

/* The nodes that a new one comes after. `data` may be NULL. */
struct dependencies {
    const CUgraphNode *nodes;
    const CUgraphEdgeData *data;
    size_t count;
};

MUST_CHECK CUresult graph_check_dependencies(const struct graph *graph, struct dependencies after);

/* Takes over the action, whether it succeeds or not. */
MUST_CHECK CUresult graph_add(struct graph *graph, struct dependencies after, struct action *action,
                              struct node **node);

void node_remove(struct node *node);

/* Each takes over what it is given, and destroys what the node had. */
void node_set_action(struct node *node, struct action *action);
void node_set_child(struct node *node, struct graph *child);

/* edge.c */

static inline bool edge_is_plain(CUgraphEdgeData data)
{
    return !memcmp(&data, &(CUgraphEdgeData){0}, sizeof data);
}

static inline CUgraphEdgeData edge_data_at(const CUgraphEdgeData *data, size_t index)
{
    return data ? data[index] : (CUgraphEdgeData){0};
}

/* The edge as it stands in the list of `to`, or NULL. The shorter of the two lists is searched. */
struct edge *edge_find(const struct node *from, const struct node *to);

/* Frees its lists, and leaves the other ends of their edges as they are. */
void node_free_edges(struct node *node);

/* Adding checks the edge, and linking does not. Removing one that is not there does nothing. */
MUST_CHECK CUresult edge_add(struct node *from, struct node *to, CUgraphEdgeData data);
MUST_CHECK CUresult edge_link(struct node *from, struct node *to, CUgraphEdgeData data);
void edge_remove(struct node *from, struct node *to);

/* For a node that has no edges yet. */
MUST_CHECK CUresult node_connect(struct node *node, struct dependencies after);
void node_disconnect(struct node *node);
void node_close_gaps(struct node *node);

/* action.c. The action is set only on success. */

MUST_CHECK CUresult action_from_parameters(struct action *action, const CUgraphNodeParams *given,
                                           const struct action *replaced);
MUST_CHECK CUresult action_from_work(struct action *action, const struct work *work, struct stream *stream);
MUST_CHECK CUresult action_copy(struct action *action, const struct action *original);
MUST_CHECK CUresult action_set_attributes(struct action *action, const CUlaunchAttribute *attributes, size_t count);
void action_free(struct action *action);

/* As the program reads them back. */
CUgraphNodeParams action_parameters(const struct action *action);

/* Whether an executable graph could give the action these parameters, which are of its type. */
bool action_keeps_shape(const struct action *action, const CUgraphNodeParams *given);

/* The second is for kernels that pass the first. */
bool same_but_for_parameters(const struct kernel_work *a, const struct kernel_work *b);
bool same_parameters(const struct kernel_work *a, const struct kernel_work *b);

/* Refuses an action whose context, function, event or array has been destroyed. Nothing of those is read before it. */
MUST_CHECK CUresult action_check(const struct action *action);
bool action_has_lapsed(const struct action *action);

/* dot.c */

MUST_CHECK CUresult graph_write_dot(const struct graph *graph, const char *path, unsigned flags);

/* add.c */

/* graph_check_nesting for what a node with these parameters would hold. */
MUST_CHECK CUresult graph_check_nesting_of(const struct graph *graph, const CUgraphNodeParams *given);

/* Adds a node of any type. An allocation's address and a condition's bodies are written back. */
MUST_CHECK CUresult graph_add_described(struct graph *graph, struct dependencies after, CUgraphNodeParams *given,
                                        struct node **node);

/* user_object.c */

/* Makes the graph call `destroy` when it, its clones and their launches are all gone. */
MUST_CHECK CUresult graph_own(struct graph *graph, CUhostFn destroy, void *data);
MUST_CHECK CUresult graph_share_objects(struct graph *graph, const struct graph *original);
void graph_release_objects(struct graph *graph);

/* The same for those that the program made, and not graph_own. */
void graph_release_user_objects(struct graph *graph);
