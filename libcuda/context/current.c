/* Each thread's stack of contexts. */
#include "libcuda/context/green.h"

_Thread_local struct context *current_context;
_Thread_local struct green *current_green;

struct entry {
    struct context *context;
    struct green *green;
};

static _Thread_local ARRAY(struct entry) covered; /* under the top */
static pthread_key_t exit_key;
static bool has_exit_key;

static void end_thread(UNUSED void *unused)
{
    ARRAY_FREE(&covered);
}

__attribute__((constructor)) static void create_exit_key(void)
{
    has_exit_key = !pthread_key_create(&exit_key, end_thread);
}

static bool watch_for_exit(void)
{
    return has_exit_key && !pthread_setspecific(exit_key, &covered);
}

CUresult context_push(struct context *context, struct green *green)
{
    if (current_context && !(watch_for_exit() && ARRAY_PUSH(&covered, (struct entry){current_context, current_green})))
        return CUDA_ERROR_OUT_OF_MEMORY;
    context_set_current(context, green);
    return CUDA_SUCCESS;
}

CUcontext context_pop(void)
{
    CUcontext popped = handle_within(current_context, current_green);
    struct entry next = covered.count ? covered.items[--covered.count] : (struct entry){0};
    context_set_current(next.context, next.green);
    return popped;
}
