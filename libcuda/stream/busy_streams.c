#include "libcuda/stream/busy_streams.h"

/* So few stay listed, which keeps the context's lock out of their launches. */
enum { FEW_STREAMS = 16 };

void busy_streams_add(struct stream *stream)
{
    struct busy_streams *busy = &stream->context->busy;
    lock_take(&busy->lock);
    stream->is_listed = true;
    stream->next_busy = busy->first;
    busy->first = stream;
    busy->count++;
    lock_give(&busy->lock);
}

static bool unlist_if_idle(struct stream *stream)
{
    if (!point_reached(stream_point(stream)) || !lock_try(&stream->lock))
        return false;
    bool is_idle = point_reached(stream_point(stream));
    stream->is_listed = !is_idle;
    lock_give(&stream->lock);
    return is_idle;
}

struct stream *busy_streams_first(struct context *context)
{
    struct busy_streams *busy = &context->busy;
    if (UNLIKELY(busy->count > FEW_STREAMS) && lock_try(&busy->lock)) {
        for (struct stream *_Atomic *link = &busy->first; *link;) {
            struct stream *stream = *link;
            if (unlist_if_idle(stream)) {
                *link = stream->next_busy;
                busy->count--;
            } else {
                link = &stream->next_busy;
            }
        }
        lock_give(&busy->lock);
    }
    return busy->first;
}

void busy_streams_clear(struct context *context)
{
    for (struct stream *stream = context->busy.first; stream; stream = stream->next_busy)
        stream->is_listed = false;
    context->busy.first = NULL;
    context->busy.count = 0;
}
