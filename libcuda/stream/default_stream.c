#include "libcuda/stream/default_stream.h"

#include "libcuda/stream/queue.h"
#include "util/array.h"

#include <signal.h>

struct default_stream {
    struct context *context;
    uint64_t context_id; /* tells a primary context from its earlier lives */
    struct stream *stream;
};

struct thread_state {
    ARRAY(struct context *) covered; /* the stack of contexts, under its top */
    ARRAY(struct default_stream) streams;
};

_Thread_local struct context *current_context;

static _Thread_local struct thread_state state;
static pthread_key_t exit_key;
static bool has_exit_key;

static bool is_live(const struct default_stream *entry)
{
    return entry->context->id == entry->context_id && entry->context->status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void end_thread(UNUSED void *unused)
{
    ARRAY_FOR_EACH (entry, &state.streams)
        if (driver_status == CUDA_SUCCESS && is_live(entry)) {
            queues_count_streams(entry->context, -1);
            stream_destroy(entry->stream);
        }
    ARRAY_FREE(&state.streams);
    ARRAY_FREE(&state.covered);
}

__attribute__((constructor)) static void create_exit_key(void)
{
    has_exit_key = !pthread_key_create(&exit_key, end_thread);
}

static bool watch_for_exit(void)
{
    return has_exit_key && !pthread_setspecific(exit_key, &state);
}

CUresult context_push(struct context *context)
{
    if (current_context && !(watch_for_exit() && ARRAY_PUSH(&state.covered, current_context)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    current_context = context;
    return CUDA_SUCCESS;
}

struct context *context_pop(void)
{
    struct context *popped = current_context;
    current_context = state.covered.count ? state.covered.items[--state.covered.count] : NULL;
    return popped;
}

CUresult thread_default_stream(struct context *context, struct stream **stream)
{
    for (size_t i = state.streams.count; i-- > 0;) {
        const struct default_stream *entry = &state.streams.items[i];
        if (!is_live(entry)) {
            ARRAY_SWAP_REMOVE(&state.streams, i);
        } else if (entry->context == context) {
            *stream = entry->stream;
            return CUDA_SUCCESS;
        }
    }
    if (!watch_for_exit() || !ARRAY_RESERVE(&state.streams, state.streams.count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(stream_create(context, CU_STREAM_DEFAULT, 0, stream));
    queues_count_streams(context, 1);
    state.streams.items[state.streams.count++] = (struct default_stream){context, context->id, *stream};
    return CUDA_SUCCESS;
}

bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_setname_np(*thread, "doorbell");
    return !error;
}
