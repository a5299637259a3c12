#include "libcuda/transfer/warm_up.h"

#include "libcuda/stream/queue.h"
#include "libcuda/transfer/builtin.h"
#include "libcuda/transfer/staging.h"
#include "util/log.h"

enum { ENGINE_WORTHY_BYTES = 64 << 10 }; /* smaller copies seldom need an engine */

void warm_up_context(struct context *context)
{
    if (context->status == CUDA_SUCCESS && (queues_open_engine(context, KMD_COMPUTE) || builtins_load(context)))
        log_note("the context's first launch will try that again");
}

static void open_copy_engines(struct context *context)
{
    if (queues_open_engine(context, KMD_COPY_IN) || queues_open_engine(context, KMD_COPY_OUT))
        log_note("the copy that needs the channel will try that again");
}

void warm_up_copies(struct context *context, size_t bytes)
{
    if (bytes > ENGINE_WORTHY_BYTES)
        open_copy_engines(context);
}

void warm_up_device_copies(struct context *context, size_t bytes)
{
    warm_up_copies(context, bytes);
    if (bytes > ENGINE_WORTHY_BYTES && staging_prepare(context, bytes) != CUDA_SUCCESS)
        log_note("the copy that needs the buffers will try that again");
}

void warm_up_pinned_copies(struct context *context, size_t bytes)
{
    if (bytes <= ENGINE_WORTHY_BYTES)
        return;
    context->queues->streams_copy = true;
    staging_forgo(context, bytes);
    open_copy_engines(context);
}

void warm_up_stream(struct context *context)
{
    if (context->queues->streams_copy)
        open_copy_engines(context);
}
