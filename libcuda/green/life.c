#include "libcuda/green/life.h"

#include "libcuda/base/handle_pool.h"
#include "libcuda/green/masks.h"
#include "libcuda/stream/busy_streams.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/queue.h"
#include "libcuda/stream/synchronize.h"

#include <stdlib.h>
#include <string.h>

enum { SHARE_MAGIC = 0x45524853 };       /* "SHRE" */
enum { STREAM_QUEUES = MAX_QUEUES - 1 }; /* all but the spare */

static HANDLE_POOL(green_handles);

static struct lock shares_lock = LOCK_OF(RANK_SHARES); /* guards these, and the making of partitions */
static struct share *shares;
static struct {
    bool is_known;
    uint8_t bits[KMD_MAX_TPCS];
} masks[KMD_MAX_GPUS];

static bool is_same(const struct share *share, const struct sm_resource *sms, CUdevWorkqueueConfigResource queues)
{
    const struct sm_resource *own = &share->sms;
    return own->device == sms->device && own->tpcs == sms->tpcs && own->alignment == sms->alignment &&
           own->flags == sms->flags && own->locality_domain == sms->locality_domain &&
           !memcmp(&share->queues, &queues, sizeof queues);
}

CUdevWorkqueueConfigResource usual_queues(const struct device *device)
{
    return (CUdevWorkqueueConfigResource){device->ordinal, STREAM_QUEUES};
}

CUresult share_find(const struct sm_resource *sms, const CUdevWorkqueueConfigResource *given, struct share **found)
{
    const CUdevWorkqueueConfigResource queues = given ? *given : usual_queues(sms->device);
    lock_take(&shares_lock);
    struct share *share = shares;
    while (share && !is_same(share, sms, queues))
        share = share->next;
    if (!share && (share = malloc(sizeof *share))) {
        *share = (struct share){SHARE_MAGIC, shares, *sms, queues};
        share->sms.is_part = false;
        shares = share;
    }
    lock_give(&shares_lock);
    *found = share;
    return share ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult share_from_handle(CUdevResourceDesc handle, struct share **share)
{
    *share = (struct share *)handle;
    if ((uintptr_t)handle < KMD_HOST_PAGE_BYTES || (*share)->magic != SHARE_MAGIC)
        return fail(CUDA_ERROR_INVALID_VALUE, "%p is no result of cuDevResourceGenerateDesc", handle);
    return CUDA_SUCCESS;
}

/* It sets only the bits that were seen to stand for other TPCs, so the share's own are always left. */
static CUresult make_partition(struct context *context, struct share *share)
{
    const struct device *device = context->device;
    struct kmd_partition *partition = &share->partition;
    if (partition->sm_count)
        return CUDA_SUCCESS;
    uint8_t *bits = masks[device->ordinal].bits;
    if (!masks[device->ordinal].is_known)
        TRY(masks_measure(context, bits));
    masks[device->ordinal].is_known = true;
    for (unsigned tpc = 0; tpc < device->gpu->tpc_count; tpc++) {
        if (share->sms.tpcs & tpc_bit(tpc))
            partition->gpc_sm_counts[device->gpu->tpc_gpcs[tpc]] += sms_per_tpc(device);
        else
            partition->disabled[bits[tpc] / UINT32_WIDTH] |= 1U << bits[tpc] % UINT32_WIDTH;
    }
    partition->sm_count = sm_count_of(&share->sms);
    return CUDA_SUCCESS;
}

CUresult green_create(struct context *primary, struct share *share, struct green **created)
{
    bool is_whole = share->sms.tpcs == resource_of_device(primary->device).tpcs;
    lock_take(&shares_lock);
    CUresult result = is_whole ? CUDA_SUCCESS : make_partition(primary, share);
    lock_give(&shares_lock);
    TRY(result);
    struct green *green = handle_create(&green_handles, sizeof *green);
    if (!green)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *green =
        (struct green){GREEN_MAGIC, primary, primary->id, context_new_id(), share, is_whole ? NULL : &share->partition};
    result = stream_create_green(green, 0, &green->default_stream);
    if (result) {
        handle_end(&green_handles, green);
        return result;
    }
    queues_count_streams(primary, 1);
    *created = green;
    return CUDA_SUCCESS;
}

void green_destroy(struct green *green)
{
    if (green_status(green) != CUDA_ERROR_CONTEXT_IS_DESTROYED) {
        queues_count_streams(green->context, -1);
        stream_destroy(green->default_stream);
        streams_detach(green);
    }
    ARRAY_FREE(&green->awaited);
    handle_end(&green_handles, green);
}

CUresult stream_wait_for_green(struct stream *stream, const struct green *green)
{
    FOR_EACH_BUSY_STREAM (other, green->context)
        if (other->green == green)
            TRY(stream_wait_for(stream, stream_point(other)));
    return CUDA_SUCCESS;
}

/* A stream of its own waits first, which turns any kind of event into a point. */
CUresult green_wait_for_event(struct green *green, struct event *event)
{
    struct stream *waiter;
    TRY(stream_create_internal(green->context, 0, &waiter));
    CUresult result = stream_wait_for_event(waiter, event) ?: green_wait_for(green, stream_point(waiter));
    stream_destroy(waiter);
    return result;
}

CUresult green_synchronize(const struct green *green)
{
    FOR_EACH_BUSY_STREAM (stream, green->context)
        if (stream->green == green)
            TRY(point_wait(green->context, stream_point(stream)));
    return point_wait(green->context, (struct point){0});
}
