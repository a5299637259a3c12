#include "libcuda/graph/user_object.h"

#include <stdatomic.h>

static HANDLE_POOL(object_handles);

CUresult user_object_create(CUhostFn destroy, void *data, unsigned count, struct user_object **created)
{
    struct user_object *object = handle_create(&object_handles, sizeof *object);
    TRY(enough_memory(object));
    *object = (struct user_object){MAGIC_USER_OBJECT, count, destroy, data};
    *created = object;
    return CUDA_SUCCESS;
}

void user_object_release(struct user_object *object, size_t count)
{
    if (atomic_fetch_sub(&object->references, count) > count)
        return;
    run_destructor(object->destroy, object->data);
    handle_end(&object_handles, object);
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

CUresult graph_hold_object(struct graph *graph, struct user_object *object, unsigned count, bool moves)
{
    struct held_object *held = held_at_place(graph, object);
    if (held) {
        held->count += count;
    } else {
        TRY(enough_memory(ARRAY_PUSH(&graph->objects, (struct held_object){object, count})));
        object->place = graph->objects.count - 1;
    }
    if (!moves)
        object->references += count;
    return CUDA_SUCCESS;
}

CUresult graph_drop_object(struct graph *graph, struct user_object *object, unsigned count)
{
    struct held_object *held = held_at_place(graph, object);
    if (!held || held->count < count)
        held = gather_held(graph, object);
    REFUSE_IF(!held || held->count < count, "the graph has fewer than %u references to the user object", count);
    held->count -= count;
    if (!held->count)
        remove_held(graph, held - graph->objects.items);
    user_object_release(object, count);
    return CUDA_SUCCESS;
}

CUresult graph_own(struct graph *graph, CUhostFn destroy, void *data)
{
    struct user_object *object;
    TRY(enough_memory(ARRAY_RESERVE(&graph->objects, graph->objects.count + 1)));
    TRY(user_object_create(destroy, data, 1, &object));
    object->is_internal = true;
    return graph_hold_object(graph, object, 1, true);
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
        user_object_release(held->object, held->count);
    ARRAY_FREE(&graph->objects);
}

void graph_release_user_objects(struct graph *graph)
{
    for (size_t place = graph->objects.count; place-- > 0;) {
        struct held_object held = graph->objects.items[place];
        if (held.object->is_internal)
            continue;
        remove_held(graph, place);
        user_object_release(held.object, held.count);
    }
}
