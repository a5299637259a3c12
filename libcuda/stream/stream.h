/* A stream is a counter in pinned memory, its timeline. Each piece of work gets the next number and stores it there
 * when it ends. Events, and the order within and between streams, are all points on such timelines. */
#pragma once

#include "journal/write.h"
#include "kmd-interface/channel.h"
#include "libcuda/context/green.h"
#include "libcuda/stream/work.h"

#define NO_POLICY ((CUsynchronizationPolicy)-1)

/* Attributes that change no result. They are only kept. */
struct stream_hints {
    CUsynchronizationPolicy synchronization_policy;
    CUaccessPolicyWindow access_window;
    CUlaunchMemSyncDomain sync_domain;
    CUlaunchMemSyncDomainMap sync_domain_map;
};

/* Where the journal wants the times of some work. With no address it does not want that one. */
struct work_times {
    struct kmd_time_request start, end;
};

/* A stream's memory is never freed. It serves the next stream once its work has ended. */
struct stream {
    _Alignas(HOST_CACHE_LINE_BYTES) uint32_t magic; /* the alignment keeps threads off each other's cache lines */
    struct stream *next, *_Atomic next_busy;
    struct list destroyed_link;
    bool is_internal;            /* the program cannot name it */
    bool runs_children;          /* that kernels have launched */
    bool shares_channel;         /* it claims none of its own, and so leaves its work to the host queue */
    _Atomic bool follows_events; /* the program has had it wait for one */
    struct context *context;
    struct green *_Atomic green;
    const struct kmd_partition *partition; /* to which its kernels keep */
    uint64_t id;
    unsigned flags;
    int priority;
    struct capture *_Atomic capture; /* set while it captures; belongs to graph/ */
    struct stream_hints hints;

    _Atomic uint64_t *timeline;
    _Atomic uint64_t submitted;
    _Atomic uint64_t last_gate;       /* the point of the program's last wait for a value in host memory */
    _Atomic uint64_t last_listener;   /* see pause_note_listener */
    _Atomic uint64_t running_on_host; /* the point of the host function or the task that is running, or 0 */
    uint64_t joined;                  /* its last point that the legacy stream is behind; under that stream's lock */

    struct lock lock;                       /* guards the rest, and the growth of `submitted` */
    bool is_listed;                         /* among the busy streams */
    uint64_t legacy_seen;                   /* the legacy stream's last point that this one is behind */
    struct queue *queues[KMD_ENGINE_COUNT]; /* that it holds */
    struct queue *last_queue;               /* where its last work went, or NULL */
    enum work_kind last_kind;               /* WORK_KERNEL for all that ran as a grid */
    uint64_t stands_before;                 /* the point that it last failed to reach while its channel was full */
    struct host_queue *host_queue;
    struct journal_lane lane; /* of the journal */
    uint64_t last_timed;      /* its last point whose time the journal has */
};

/* Resolves the default streams too. Fails as context_current does. */
MUST_CHECK CUresult stream_from_handle(CUstream handle, struct stream **stream);

static inline CUstream stream_handle(struct stream *stream)
{
    return (CUstream)stream;
}

MUST_CHECK CUresult stream_create(struct context *context, unsigned flags, int priority, struct stream **stream);

/* Such a stream never takes turns with the legacy stream. */
MUST_CHECK CUresult stream_create_green(struct green *green, int priority, struct stream **stream);

/* For a green context that ends. Its streams can then only be destroyed. */
void streams_detach(const struct green *green);
bool stream_is_detached(CUstream handle);

/* One for the driver's own use, which no other stream or context_wait_for holds up. */
MUST_CHECK CUresult stream_create_internal(struct context *context, int priority, struct stream **stream);

/* Returns at once. Work that the stream still holds runs. */
void stream_destroy(struct stream *stream);

/* For a context that ends: once its channels are gone. All its points are then reached. */
void streams_end(struct context *context);

/* What the stream has been given so far. */
static inline struct point stream_point(const struct stream *stream)
{
    return (struct point){stream->timeline, stream->submitted};
}

static inline bool stream_is_blocking(const struct stream *stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

/* The thread is submitting the body of a conditional node, long after the launch of its graph. */
extern _Thread_local bool submits_late;

/* The stream as an observer sees it, until the enclosing block ends. */
#define OBSERVED_STREAM_AT(stream, point)                                                                       \
    (&(struct observed_stream){observed_point(point), (stream)->context, (stream) == (stream)->context->legacy, \
                               stream_is_blocking(stream), submits_late})
#define OBSERVED_STREAM(stream) OBSERVED_STREAM_AT(stream, stream_point(stream))

/* Streams have priorities from 0 down to this, the most urgent. */
enum { GREATEST_PRIORITY = 1 - KMD_PRIORITIES };

static inline int clamp_priority(int priority)
{
    return MAX(MIN(priority, 0), GREATEST_PRIORITY);
}
