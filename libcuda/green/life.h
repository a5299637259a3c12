/* The descriptions of green contexts, their start and end, and waits that concern one alone. */
#pragma once

#include "kmd-interface/kernel.h"
#include "libcuda/context/green.h"
#include "libcuda/event/event.h"
#include "libcuda/green/resource.h"
#include "libcuda/stream/stream.h"

/* A CUdevResourceDesc. It lasts for the life of the process, so equal ones are one. */
struct share {
    uint32_t magic;
    struct share *next;
    struct sm_resource sms;
    CUdevWorkqueueConfigResource queues;
    struct kmd_partition partition; /* from its first green context on */
};

/* Each stream has a channel of its own, so a configuration of queues is only kept. NULL stands for the usual one. */
CUdevWorkqueueConfigResource usual_queues(const struct device *device);
MUST_CHECK CUresult share_find(const struct sm_resource *sms, const CUdevWorkqueueConfigResource *queues,
                               struct share **share);
MUST_CHECK CUresult share_from_handle(CUdevResourceDesc handle, struct share **share);

/* The caller keeps the primary context active until green_destroy. */
MUST_CHECK CUresult green_create(struct context *primary, struct share *share, struct green **green);

/* Its streams are detached, and their work runs on. */
void green_destroy(struct green *green);

/* Puts the stream behind all that the streams of a green context hold now. */
MUST_CHECK CUresult stream_wait_for_green(struct stream *stream, const struct green *green);
MUST_CHECK CUresult green_wait_for_event(struct green *green, struct event *event);
MUST_CHECK CUresult green_synchronize(const struct green *green);
