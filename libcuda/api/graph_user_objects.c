/* User objects. */
#include "libcuda/api/arguments.h"
#include "libcuda/graph/user_object.h"

#include <limits.h>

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
    return user_object_create(destroy, data, count, (struct user_object **)handle);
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
    user_object_release(object, count);
    return CUDA_SUCCESS;
}

CUresult api_cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count, unsigned flags)
{
    struct graph *graph;
    struct user_object *object;
    TRY(graph_from_handle(graph_handle, &graph));
    TRY(object_from_handle(handle, count, &object));
    REFUSE_IF(flags & ~CU_GRAPH_USER_OBJECT_MOVE, "unknown flags %#x for a reference to a user object", flags);
    return graph_hold_object(graph, object, count, flags);
}

CUresult api_cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned count)
{
    struct graph *graph;
    struct user_object *object;
    TRY(graph_from_handle(graph_handle, &graph));
    TRY(object_from_handle(handle, count, &object));
    return graph_drop_object(graph, object, count);
}
