/* Each thread's stack of contexts. */
#include "libcuda/context/context.h"

_Thread_local struct context *current_context;

static _Thread_local ARRAY(struct context *) covered; /* under the top */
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

CUresult context_push(struct context *context)
{
    if (current_context && !(watch_for_exit() && ARRAY_PUSH(&covered, current_context)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    current_context = context;
    return CUDA_SUCCESS;
}

struct context *context_pop(void)
{
    struct context *popped = current_context;
    current_context = covered.count ? covered.items[--covered.count] : NULL;
    return popped;
}
