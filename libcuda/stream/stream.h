/* A stream is a counter in pinned memory, its timeline. Each piece of work gets the next number and stores it there
 * when it ends. Events, and the order within and between streams, are all points on such timelines. */
#pragma once

#include "kmd-interface/channel.h"
#include "libcuda/stream/work.h"

#define NO_POLICY ((CUsynchronizationPolicy)-1)

/* Attributes that change no result. They are only kept. */
struct stream_hints {
    CUsynchronizationPolicy synchronization_policy;
    CUaccessPolicyWindow access_window;
    CUlaunchMemSyncDomain sync_domain;
    CUlaunchMemSyncDomainMap sync_domain_map;
};

/* A stream's memory is never freed. It serves the next stream once its work has ended. */
struct stream {
    _Alignas(HOST_CACHE_LINE_BYTES) uint32_t magic; /* the alignment keeps threads off each other's cache lines */
    struct stream *next, *_Atomic next_busy;
    struct list destroyed_link;
    bool is_internal; /* the program cannot name it */
    struct context *context;
    uint64_t id;
    unsigned flags;
    int priority;
    struct capture *_Atomic capture; /* set while it captures; belongs to graph/ */
    struct stream_hints hints;

    _Atomic uint64_t *timeline;
    _Atomic uint64_t submitted;
    _Atomic uint64_t last_gate; /* the point of the program's last wait for a value in host memory */
    uint64_t joined;            /* its last point that the legacy stream is behind; under that stream's lock */

    pthread_mutex_t lock;                   /* guards the rest, and the growth of `submitted` */
    bool is_listed;                         /* among the busy streams */
    uint64_t legacy_seen;                   /* the legacy stream's last point that this one is behind */
    struct queue *queues[KMD_ENGINE_COUNT]; /* that it holds */
    struct queue *last_queue;               /* where its last work went, or NULL */
    enum work_kind last_kind;               /* WORK_KERNEL for all that ran as a grid */
    uint64_t stands_before;                 /* the point that it last failed to reach while its channel was full */
    struct host_queue *host_queue;
};

/* Resolves the default streams too. Fails as context_current does. */
MUST_CHECK CUresult stream_from_handle(CUstream handle, struct stream **stream);

static inline CUstream stream_handle(struct stream *stream)
{
    return (CUstream)stream;
}

MUST_CHECK CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **stream);

/* One for the driver's own use, which no other stream or context_wait_for holds up. */
MUST_CHECK CUresult stream_create_internal(struct context *context, int priority, struct stream **stream);

/* Returns at once. Work that the stream still holds runs. */
void stream_destroy(struct stream *stream);

/* For a context that ends: once its channels are gone. All its points are then reached. */
void streams_end(struct context *context);

/* Hands the work to the stream's capture if it has one, else runs it. */
MUST_CHECK CUresult stream_submit(struct stream *stream, const struct work *work);

/* Runs the work whether the stream captures or not. It keeps no pointer into it. */
MUST_CHECK CUresult stream_run(struct stream *stream, const struct work *work);

/* Puts the work on the timeline as it is: kernels have their stacks, and an engine can reach all that a copy names.
 * `done` may be NULL. */
MUST_CHECK CUresult stream_enqueue(struct stream *stream, const struct work *work, struct point *done);

/* Takes over the task, and ends it if it cannot be enqueued. */
MUST_CHECK CUresult stream_enqueue_task(struct stream *stream, struct task *task);

/* Fails for a use of the stream that a capture cannot keep. */
MUST_CHECK CUresult stream_check_capture(struct stream *stream);

/* Whether stream_synchronize would return at once, and whether its next work could start at once. */
bool stream_has_ended(const struct stream *stream);
bool stream_is_idle(struct stream *stream);

/* Gives a point that is reached when all that the stream holds or waits for has ended. */
MUST_CHECK CUresult stream_mark(struct stream *stream, struct point *point);

/* Makes the stream's later work come after the point, which may be another context's. */
MUST_CHECK CUresult stream_wait_for(struct stream *stream, struct point point);

/* Puts the stream behind all that the streams of a context hold now. */
MUST_CHECK CUresult stream_wait_for_context(struct stream *stream, struct context *context);

/* Makes all later work of the program in the context come after the point. */
MUST_CHECK CUresult context_wait_for(struct context *context, struct point point);

/* Sends commands that set the compute engine's state for the whole context, and waits for them alone. The first
 * only gives the point at which they have been carried out. */
MUST_CHECK CUresult context_configure_soon(struct context *context, void (*commands)(struct kmd_channel *channel),
                                           struct point *done);
MUST_CHECK CUresult context_configure(struct context *context, void (*commands)(struct kmd_channel *channel));

/* Waits on the host. */
MUST_CHECK CUresult stream_synchronize(struct stream *stream);

/* The same, but it gives up, with success, once the context has stood for seconds at a wait for a value in host memory.
 * That is then most likely for the caller itself to write. */
MUST_CHECK CUresult stream_synchronize_unless_gated(struct stream *stream);
MUST_CHECK CUresult point_wait(struct context *context, struct point point);

static inline bool point_reached(struct point point)
{
    return !point.timeline || *point.timeline >= point.value;
}

/* What the stream has been given so far. */
static inline struct point stream_point(const struct stream *stream)
{
    return (struct point){stream->timeline, stream->submitted};
}

static inline bool stream_is_blocking(const struct stream *stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

/* Streams have priorities from 0 down to this, the most urgent. */
enum { GREATEST_PRIORITY = 1 - KMD_PRIORITIES };

static inline int clamp_priority(int priority)
{
    return MAX(MIN(priority, 0), GREATEST_PRIORITY);
}
