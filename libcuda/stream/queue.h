/* A context's channels, and which stream holds each.
 *
 * A stream holds a channel of its own while it has work there, so it can stall that channel without harm to another
 * stream. An idle channel goes to whoever needs it. A stream that finds none hands its work to host_queue.h, and more
 * channels are made. */
#pragma once

#include "libcuda/stream/stream.h"

enum {
    MAX_QUEUES = 32,      /* of one engine, the spare among them */
    MAX_QUEUES_AHEAD = 8, /* that are made for streams merely because they exist */
};

struct queue {
    struct kmd_channel *channel;
    struct stream *_Atomic holder;
    struct point last;        /* its last work; under the holder's lock */
    uint64_t code_generation; /* the context's, when this channel last dropped cached code */

    /* The timeline of a compute channel's submissions that are no stream's work; under the holder's lock. */
    struct semaphore *signals;
    uint64_t signal_count;
};

struct engine_queues {
    struct kmd_group group;
    _Atomic unsigned count; /* a fault reads it with no lock */
    struct queue queues[MAX_QUEUES];
    struct queue *spare; /* never stalled, for streams that found no channel; see host_queue.h */
};

struct queues {
    struct lock lock, spare_lock;
    struct kmd_notifier notifier;
    _Atomic bool has_notifier;
    struct engine_queues engines[KMD_ENGINE_COUNT];
    _Atomic unsigned stream_count; /* that the program has made */
    _Atomic bool wants_more;       /* compute channels, perhaps */
    _Atomic bool streams_copy;     /* the program has pinned memory, so each stream is likely to want copy channels */
    bool starved;                  /* a stream has found none since the last were made */
    unsigned shortages;            /* how often that was */

    struct rwlock stacks_lock; /* shared by launches that use the local memory, and taken alone to replace it */
    struct point stacks_known; /* when the engine has been told of that memory */
};

MUST_CHECK CUresult queues_create(struct context *context);
void queues_destroy(struct context *context);

/* Makes the first channels of an engine, and with `streams_copy` a copy channel for each of the first streams. */
MUST_CHECK CUresult queues_open_engine(struct context *context, enum kmd_engine engine);

/* Notes that the program has made or destroyed a stream. */
void queues_count_streams(struct context *context, int change);

/* Makes the compute channels that are wanted, if this is a moment for it. */
void queues_catch_up(struct context *context);

/* Gets the stream, whose lock is held, a queue of that engine. It stays without one if all are busy. */
MUST_CHECK CUresult queue_claim(struct stream *stream, enum kmd_engine engine);

/* Notes that work has found no compute channel. More are made if it has to wait on the host, or if that befalls
 * many streams that wait for events. */
void queues_note_shortage(const struct stream *stream, bool waits_on_host);

/* An engine has a spare queue once a claim has come up empty, or after this. */
MUST_CHECK CUresult queue_make_spare(struct context *context, enum kmd_engine engine);

/* Waits for room in the stream's full queue while the stream moves. One that stands still may be waiting for the caller
 * itself, so then this gives NULL for the queue, and the work goes to the host queue. The stream's lock is held. */
MUST_CHECK CUresult queue_await_room(struct stream *stream, enum kmd_engine engine, struct queue **queue);

/* Whether no other stream of the context has work on the compute engine. */
bool stream_has_compute_alone(const struct stream *stream);
