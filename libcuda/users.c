#include "libcuda/users.h"

#include "libcuda/graph/capture.h"

static CUresult await_user(struct context *user)
{
    if (!user || user->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return CUDA_SUCCESS;
    if (user->captures)
        TRY(capture_check_unsafe_call());
    return context_synchronize(user);
}

CUresult await_users(const struct allocation *allocation)
{
    struct context *owner = allocation->context, *current = current_context;
    bool current_reaches_it = current && (allocation_is_on_host(allocation) || allocation->device == current->device);
    TRY(await_user(owner));
    if (current != owner && (!owner || current_reaches_it))
        TRY(await_user(current));
    return CUDA_SUCCESS;
}
