/* User objects: counted references that tie a resource of the program to the graphs and launches that use it. */
#include "libcuda/graph/graph.h"

#include <limits.h>
#include <stdatomic.h>

struct user_object {
    uint32_t magic;
    _Atomic size_t references;
    CUhostFn destroy;
    void *data;
    _Atomic size_t place; /* among the objects of the graph that took or moved it last */
    bool is_internal;
};

static HANDLE_POOL(object_handles);

static void release(struct user_object *object, size_t count)
{
    if (atomic_fetch_sub(&object->references, count) > count)
        return;
    run_destructor(object->destroy, object->data);
    handle_end(&object_handles, object);
}

static CUresult check_count(unsigned count)
{
    REFUSE_IF(!count || count > INT_MAX, "%u is no number of references", count);
    return CUDA_SUCCESS;
}

static CUresult object_from_handle(CUuserObject handle, unsigned count, struct user_object **object)
{
    *object = (struct user_object *)handle;
    REFUSE_IF(!handle || (*object)->magic != MAGIC_USER_OBJECT, "%p is not a user object", (void *)handle);
    return check_count(count);
}

CUresult api_cuUserObjectCreate(CUuserObject *handle, void *data, CUhostFn destroy, unsigned count, unsigned flags)
{
    NEED(handle);
    NEED(destroy);
    TRY(check_count(count));
    REFUSE_IF(flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,
              "a user object needs the flag CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
    struct user_object *object = handle_create(&object_handles, sizeof *object);
    TRY(enough_memory(object));
    *object = (struct user_object){MAGIC_USER_OBJECT, count, destroy, data};
    *handle = (CUuserObject)object;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRetain(CUuserObject handle, unsigned count)
{
    struct user_object *object;
    TRY(object_from_handle(handle, count, &object));
    object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuUserObjectRelease(CUuserObject handle, unsigned count)
{
    struct user_object *object;
    TRY(object_from_handle(handle, count, &object));
    REFUSE_IF(count > object->references, "the user object has fewer than %u references", count);
    release(object, count);
    return CUDA_SUCCESS;
}

static struct held_object *held_at_place(const struct graph *graph, const struct user_object *object)
{
    size_t place = object->place;
    return place < graph->objects.count && graph->objects.items[place].object == object ? &graph->objects.items[place]
                                                                                        : NULL;
}

static void remove_held(struct graph *graph, size_t place)
{
    ARRAY_SWAP_REMOVE(&graph->objects, place);
    if (place < graph->objects.count)
        graph->objects.items[place].object->place = place;
}

/* A graph lists an object again if it is not at its place, so that taking one needs no search. This makes one entry. */
static struct held_object *gather_held(struct graph *graph, struct user_object *object)
{
    struct held_object all = {object};
    for (size_t place = graph->objects.count; place-- > 0;)
        if (graph->objects.items[place].object == object) {
            all.count += graph->objects.items[place].count;
            remove_held(graph, place);
        }
    return all.count && ARRAY_PUSH(&graph->objects, all) ? &graph->objects.items[graph->objects.count - 1] : NULL;
}

CUresult api_cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count, unsigned flags)
{
    struct graph *graph;
    struct user_object *object;
    TRY(graph_from_handle(graph_handle, &graph));
    TRY(object_from_handle(handle, count, &object));
    REFUSE_IF(flags & ~CU_GRAPH_USER_OBJECT_MOVE, "unknown flags %#x for a reference to a user object", flags);
    struct held_object *held = held_at_place(graph, object);
    if (held) {
        held->count += count;
    } else {
        TRY(enough_memory(ARRAY_PUSH(&graph->objects, (struct held_object){object, count})));
        object->place = graph->objects.count - 1;
    }
    if (!flags)
        object->references += count;
    return CUDA_SUCCESS;
}

CUresult api_cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count)
{
    struct graph *graph;
    struct user_object *object;
    TRY(graph_from_handle(graph_handle, &graph));
    TRY(object_from_handle(handle, count, &object));
    struct held_object *held = held_at_place(graph, object);
    if (!held || held->count < count)
        held = gather_held(graph, object);
    REFUSE_IF(!held || held->count < count, "the graph has fewer than %u references to the user object", count);
    held->count -= count;
    if (!held->count)
        remove_held(graph, held - graph->objects.items);
    release(object, count);
    return CUDA_SUCCESS;
}

CUresult graph_own(struct graph *graph, CUhostFn destroy, void *data)
{
    CUuserObject object;
    TRY(enough_memory(ARRAY_RESERVE(&graph->objects, graph->objects.count + 1)));
    TRY(api_cuUserObjectCreate(&object, data, destroy, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    ((struct user_object *)object)->is_internal = true;
    return api_cuGraphRetainUserObject((CUgraph)graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

CUresult graph_share_objects(struct graph *graph, const struct graph *original)
{
    ARRAY_FOR_EACH (held, &original->objects) {
        TRY(enough_memory(ARRAY_PUSH(&graph->objects, *held)));
        held->object->references += held->count;
    }
    return CUDA_SUCCESS;
}

void graph_release_objects(struct graph *graph)
{
    ARRAY_FOR_EACH (held, &graph->objects)
        release(held->object, held->count);
    ARRAY_FREE(&graph->objects);
}

void graph_release_user_objects(struct graph *graph)
{
    for (size_t place = graph->objects.count; place-- > 0;) {
        struct held_object held = graph->objects.items[place];
        if (held.object->is_internal)
            continue;
        remove_held(graph, place);
        release(held.object, held.count);
    }
}
