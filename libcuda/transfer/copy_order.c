#include "libcuda/transfer/copy_order.h"

#include "libcuda/stream/foreign_wait.h"
#include "libcuda/transfer/transfer.h"

/* The contexts that a copy is in order with. Each is held. */
struct partners {
    struct context *contexts[3];
    size_t count;
    bool with_all_streams;
};

/* A context that has faulted will run nothing that the copy could pass. */
static void add_partner(struct partners *partners, struct context *context)
{
    for (size_t i = 0; i < partners->count; i++)
        if (partners->contexts[i] == context)
            return;
    if (context && context->status == CUDA_SUCCESS && context_hold(context))
        partners->contexts[partners->count++] = context;
}

/* Memory of pools and mappings has no context. On another device, the one that programs share stands in. */
static struct context *foreign_owner(const struct stream *stream, const struct copy_side *side)
{
    bool is_abroad = side->device && side->device != stream->context->device;
    struct context *owner = side->owner ?: is_abroad ? side->device->primary : NULL;
    return owner == stream->context ? NULL : owner;
}

static CUresult come_after(struct stream *stream, struct context *partner, bool with_all_streams)
{
    struct point point;
    if (with_all_streams)
        return stream_wait_for_context(stream, partner);
    TRY(stream_mark(partner->legacy, &point));
    return stream_wait_across(stream, partner, point);
}

static CUresult come_before(struct stream *stream, struct context *partner, bool with_all_streams)
{
    struct point point = stream_point(stream);
    if (point_reached(point) && !observer) /* who must hear of the order */
        return CUDA_SUCCESS;
    TRY(foreign_wait_add(partner, stream->context, point));
    return with_all_streams ? context_wait_for(partner, point) : stream_wait_for(partner->legacy, point);
}

static CUresult copy_among(const struct partners *partners, struct stream *stream, const struct copy_work *copy)
{
    for (size_t i = 0; i < partners->count; i++)
        TRY(come_after(stream, partners->contexts[i], partners->with_all_streams));
    TRY(transfer_copy(stream, copy));
    for (size_t i = 0; i < partners->count; i++)
        TRY(come_before(stream, partners->contexts[i], partners->with_all_streams));
    return CUDA_SUCCESS;
}

static const struct device *home_of(const struct copy_side *side)
{
    return side->owner ? side->owner->device : side->device;
}

CUresult copy_in_order(struct stream *stream, const struct copy_work *copy, bool is_async)
{
    struct context *to = foreign_owner(stream, &copy->to), *from = foreign_owner(stream, &copy->from);
    if (LIKELY(!to && !from) || (is_async && stream != stream->context->legacy))
        return transfer_copy(stream, copy);

    const struct device *to_home = home_of(&copy->to), *from_home = home_of(&copy->from);
    struct partners partners = {.with_all_streams = !is_async && to_home && from_home && to_home != from_home};
    add_partner(&partners, to);
    add_partner(&partners, from);
    if (partners.with_all_streams)
        add_partner(&partners, stream->context);
    CUresult result = copy_among(&partners, stream, copy);
    for (size_t i = 0; i < partners.count; i++)
        context_release(partners.contexts[i]);
    return result;
}
