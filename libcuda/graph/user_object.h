/* User objects: counted references that tie a resource of the program to the graphs and launches that use it. */
#pragma once

#include "libcuda/graph/graph.h"

struct user_object {
    uint32_t magic;
    _Atomic size_t references;
    CUhostFn destroy;
    void *data;
    _Atomic size_t place; /* among the objects of the graph that took or moved it last */
    bool is_internal;
};

MUST_CHECK CUresult user_object_create(CUhostFn destroy, void *data, unsigned count, struct user_object **created);
void user_object_release(struct user_object *object, size_t count);

/* With `moves` the graph takes over references of the caller. Else it gets new ones. */
MUST_CHECK CUresult graph_hold_object(struct graph *graph, struct user_object *object, unsigned count, bool moves);
MUST_CHECK CUresult graph_drop_object(struct graph *graph, struct user_object *object, unsigned count);
