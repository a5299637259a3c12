#include "libcuda/stream/default_stream.h"

#include "libcuda/stream/queue.h"
#include "util/array.h"

struct default_stream {
    struct context *context;
    uint64_t context_id; /* tells a primary context from its earlier lives */
    struct stream *stream;
};

_Thread_local bool per_thread_default_stream;

static _Thread_local ARRAY(struct default_stream) streams;
static pthread_key_t exit_key;
static bool has_exit_key;

static bool is_live(const struct default_stream *entry)
{
    return !context_has_ended(entry->context, entry->context_id);
}

static void end_thread(UNUSED void *unused)
{
    ARRAY_FOR_EACH (entry, &streams)
        if (driver_status == CUDA_SUCCESS && is_live(entry)) {
            queues_count_streams(entry->context, -1);
            stream_destroy(entry->stream);
        }
    ARRAY_FREE(&streams);
}

__attribute__((constructor)) static void create_exit_key(void)
{
    has_exit_key = !pthread_key_create(&exit_key, end_thread);
}

static bool watch_for_exit(void)
{
    return has_exit_key && !pthread_setspecific(exit_key, &streams);
}

CUresult thread_default_stream(struct context *context, struct stream **stream)
{
    for (size_t i = streams.count; i-- > 0;) {
        const struct default_stream *entry = &streams.items[i];
        if (!is_live(entry)) {
            ARRAY_SWAP_REMOVE(&streams, i);
        } else if (entry->context == context) {
            *stream = entry->stream;
            return CUDA_SUCCESS;
        }
    }
    if (!watch_for_exit() || !ARRAY_RESERVE(&streams, streams.count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(stream_create(context, CU_STREAM_DEFAULT, 0, stream));
    queues_count_streams(context, 1);
    streams.items[streams.count++] = (struct default_stream){context, context->id, *stream};
    return CUDA_SUCCESS;
}
