#include "libcuda/stream/synchronize.h"

#include "libcuda/base/clock.h"
#include "libcuda/base/deferred.h"
#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/wait.h"
#include "util/log.h"

#include <stdatomic.h>

enum { GATE_PATIENCE_SECONDS = 2 };

CUresult context_waited(struct context *context, CUresult result)
{
    CUresult seen = result;
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return result;
    if (result == CUDA_SUCCESS) {
        queues_catch_up(context);
        deferred_run_due();
    }
    for (struct context_hook *hook = context->hooks; hook; hook = hook->next)
        if (hook->waited)
            result = hook->waited(hook, result);
    if (result != seen && result != CUDA_SUCCESS)
        atomic_compare_exchange_strong(&context->status, &seen, result);
    return result;
}

CUresult point_wait(struct context *context, struct point point)
{
    return context_waited(context, wait_until(context, point, false));
}

bool stream_has_ended(const struct stream *stream)
{
    if (stream == stream->context->legacy)
        FOR_EACH_BUSY_STREAM (other, stream->context)
            if (stream_is_blocking(other) && !point_reached(stream_point(other)))
                return false;
    return point_reached(stream_point(stream));
}

bool stream_is_idle(struct stream *stream)
{
    return stream_has_ended(stream) &&
           (!stream_is_blocking(stream) || point_reached(stream_point(stream->context->legacy)));
}

static CUresult wait_for_streams(struct context *context, bool only_blocking)
{
    const struct stream *own = calling_stream;
    if (UNLIKELY(own) && own->context == context && (!only_blocking || stream_is_blocking(own)))
        return refuse_own_wait();
    FOR_EACH_BUSY_STREAM (stream, context) {
        struct point point = stream_point(stream);
        if (!point_reached(point) && (!only_blocking || stream_is_blocking(stream)))
            TRY(wait_until(context, point, false));
    }
    OBSERVE(host_saw_context, context, only_blocking);
    return context_check(context);
}

CUresult stream_synchronize(struct stream *stream)
{
    struct context *context = stream->context;
    if (stream == context->legacy)
        return context_waited(context, wait_for_streams(context, true));
    return point_wait(context, stream_point(stream));
}

static bool stands_at_gate(struct context *context)
{
    FOR_EACH_BUSY_STREAM (stream, context)
        if (*stream->timeline + 1 == stream->last_gate)
            return true;
    return false;
}

CUresult stream_synchronize_unless_gated(struct stream *stream)
{
    struct point point = stream_point(stream);
    uint64_t last_free_ns = now_ns();
    for (struct patience patience = {0}; !point_reached(point) && !calling_stream;) {
        if (wait_a_little(stream->context, &patience) != CUDA_SUCCESS)
            break;
        if (!stands_at_gate(stream->context)) {
            last_free_ns = now_ns();
        } else if (now_ns() - last_free_ns > GATE_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND) {
            log_note("a copy within host memory stays pending, since a stream has waited for a value for %d s",
                     GATE_PATIENCE_SECONDS);
            return CUDA_SUCCESS;
        }
    }
    return stream_synchronize(stream);
}

CUresult context_synchronize(struct context *context)
{
    return context_waited(context, wait_for_streams(context, false));
}
