/* A graph is nodes and edges. Each node has an action: what it does, checked and ready to run.
 *
 * As in NVIDIA's API, a program must not use one graph from two threads at once, so graphs have no lock.
 * docs/graphs.md has the whole picture. */
#pragma once

#include "libcuda/api.h"
#include "libcuda/event.h"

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
    CUgraphNodeParams given; /* as the program reads it back; its pointers lead into this action */
    struct context *context; /* where it must run, or NULL for anywhere */
    struct work work;        /* of a kernel, a copy, a fill or a host function */
    void *storage;           /* a kernel's parameters, or the list of memory operations or of accesses */
    ARRAY(CUlaunchAttribute) attributes;
    ARRAY(struct graph *) bodies; /* the child graph, or the branches of a condition */
    struct graph_memory *memory;  /* that it allocates or frees */
};

struct edge {
    struct node *node; /* the other end */
    CUgraphEdgeData data;
};

typedef ARRAY(struct edge) edge_list;

struct node {
    uint32_t magic;
    struct graph *graph;
    size_t index;    /* in the graph's nodes */
    uint64_t id;     /* grows with each node that is made */
    uint64_t origin; /* the id of the node that this is a clone of, else its own */
    edge_list dependencies, dependents;
    struct action action;

    /* In an executable graph. */
    bool disabled;
    struct chain *chain; /* of its plan, if the kernel is part of one */
    size_t place_in_chain;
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
    ARRAY(struct node *) nodes; /* in the order of their making, and so by `origin` */
    ARRAY(struct held_object) objects;
    ARRAY(struct condition) conditions;
    ARRAY(struct node *) free_nodes; /* whose memory a later allocation of this graph may take over */
    bool is_body;                    /* a node owns it */
    bool is_capturing;
    struct plan *plan; /* in an executable graph; NULL until it is next needed */
};

static inline CUgraphNodeType node_type(const struct node *node)
{
    return node->action.given.type;
}

/* graph.c */

MUST_CHECK CUresult graph_from_handle(CUgraph handle, struct graph **graph);
MUST_CHECK CUresult node_from_handle(CUgraphNode handle, struct node **node);
MUST_CHECK CUresult graph_create(struct graph **graph);
MUST_CHECK CUresult graph_clone(const struct graph *graph, struct graph **clone);
void graph_destroy(struct graph *graph);

/* Whether it, or a graph inside it, has a node of one of these types (a bit for each). */
bool graph_has(const struct graph *graph, unsigned types);

#define MEMORY_NODES (1U << CU_GRAPH_NODE_TYPE_MEM_ALLOC | 1U << CU_GRAPH_NODE_TYPE_MEM_FREE)

/* The clone of the node with this id, or NULL. */
struct node *graph_find_clone(const struct graph *graph, uint64_t id);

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

/* A flag for each node, by index: is it one of these, or before one? Release it with free(). NULL without memory. */
bool *graph_mark_ancestors(const struct graph *graph, struct dependencies of);

/* action.c. The action is set only on success. */

MUST_CHECK CUresult action_from_parameters(struct action *action, const CUgraphNodeParams *given,
                                           const struct action *replaced);
MUST_CHECK CUresult action_from_work(struct action *action, const struct work *work, struct stream *stream);
MUST_CHECK CUresult action_copy(struct action *action, const struct action *original);
MUST_CHECK CUresult action_set_attributes(struct action *action, const CUlaunchAttribute *attributes, size_t count);
void action_free(struct action *action);

/* nodes.c */

/* Adds a node of any type. An allocation's address and a condition's bodies are written back. */
MUST_CHECK CUresult graph_add_described(struct graph *graph, struct dependencies after, CUgraphNodeParams *given,
                                        struct node **node);

/* user_object.c */

/* Makes the graph call `destroy` when it, its clones and their launches are all gone. */
MUST_CHECK CUresult graph_own(struct graph *graph, CUhostFn destroy, void *data);
MUST_CHECK CUresult graph_share_objects(struct graph *graph, const struct graph *original);
void graph_release_objects(struct graph *graph);

/* Calls the function on the context's thread for host functions, once the point is reached. If the context has
 * ended or faulted, nothing runs on its GPU any more, and the call is made at once. */
void run_after(struct context *context, struct point point, CUhostFn function, void *data);
