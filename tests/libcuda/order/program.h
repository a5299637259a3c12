/*
 * A program is a list of calls on a few buffers, streams, events and graphs. It is plain data: generate.c makes it,
 * model.c says whether it is free of races and what it must read, and run.c gives it to a driver.
 *
 * A buffer holds one value, in a few words that are spread over it, and each value names the step that wrote it.
 */
#pragma once

#include "util/macros.h"

#include <stdio.h>

enum {
    NONE = -1,
    MAX_CONTEXTS = 3, /* two on the first device, and one on the second */
    MAX_STREAMS = 48,
    MAX_BUFFERS = 16,
    MAX_EVENTS = 5,
    MAX_FLAGS = 6,
    MAX_GRAPHS = 8,
    MAX_NODES = 28,
    MAX_STEPS = 192, /* with the nodes */
    MAX_TRANSFERS = 3,
    MAX_RUNS = 16, /* of one node */
    MAX_PROBES = 8,
};

/* What a program may use. Each draws some of them, so that the others are not in the way. */
#define FEATURES(X)                                                                   \
    X(CONTEXTS, "contexts")                                                           \
    X(DEVICES, "devices")                                                             \
    X(MANY_STREAMS, "streams")                                                        \
    X(GATES, "gates")                                                                 \
    X(PAGEABLE, "pageable")                                                           \
    X(HOST_COPIES, "host-copies")                                                     \
    X(BLOCKING, "blocking")                                                           \
    X(BATCHES, "batches")                                                             \
    X(INTERPROCESS, "ipc")                                                            \
    X(VALUES, "values")                                                               \
    X(POOLS, "pools")                                                                 \
    X(FREES, "frees")                                                                 \
    X(BUSY_FREES, "busy-frees")                                                       \
    X(GRAPHS, "graphs")                                                               \
    X(CONDITIONALS, "conditionals")                                                   \
    X(WIDE_GRAPHS, "wide-graphs")                                                     \
    X(EARLY_STARTS, "early-starts")                                                   \
    X(PAPER, "paper")     /* what NVIDIA documents, but its driver 580 does not do */ \
    X(MANAGED, "managed") /* not drawn: all programs have it, or none */

#define FEATURE_CONSTANT(constant, name) USE_##constant,
enum feature { FEATURES(FEATURE_CONSTANT) FEATURE_COUNT };

enum memory { DEVICE, POOL, GRAPH_OWNED, MANAGED, PINNED, REGISTERED, PAGEABLE };

struct buffer {
    enum memory memory;
    int context;
    size_t words;
    bool transient; /* steps allocate and free it */
};

/* The first streams of a program are the legacy and the per-thread one of each context. */
enum stream_kind { LEGACY, PER_THREAD, BLOCKING, NON_BLOCKING };
enum { DEFAULT_STREAMS = 2 };

struct stream {
    enum stream_kind kind;
    int context;
};

enum event_kind { TIMED, UNTIMED, INTERPROCESS };

struct event {
    enum event_kind kind;
    int context;
    bool transient; /* steps replace it, so no graph has it */
};

enum step_kind {
    /* These three read `buffer`, and then overwrite it if `writes`. */
    KERNEL,
    HOST_FUNCTION,
    HOST_ACCESS,
    FILL,
    COPY,
    BATCH,
    ALLOCATE,
    FREE,
    TRIM,
    PREFETCH, /* of `buffer`: to the device if `writes`, else to the host */

    /* `object` is an event. */
    RECORD,
    WAIT,
    SYNC_EVENT,
    QUERY_EVENT,
    REPLACE_EVENT,

    /* `object` is a flag in pinned memory. */
    SIGNAL,
    AWAIT,
    POLL_FLAG,

    HOLD, /* the stream waits until a timer lets it go */
    GATE, /* the stream waits until the next OPEN_GATES */
    OPEN_GATES,
    SYNC_STREAM,
    QUERY_STREAM,
    REPLACE_STREAM,
    SYNC_CONTEXT,

    /* `object` is a graph. All but LAUNCH are nodes. */
    LAUNCH,
    CHILD,
    IF,
    WHILE,
    SWITCH,

    EMPTY,
    STEP_KINDS,
};

/* Which of the calls for a fill or a copy. DIRECTED is cuMemcpyHtoD and the like; WORD is cuStreamWriteValue32. */
enum form { PLAIN, PITCHED, DIRECTED, PEER, WORD };

/* When a batch may read a source */
enum source_order { IN_STREAM, DURING_CALL, ANY_TIME };

struct transfer {
    int to, from;
    enum source_order order;
};

struct step {
    enum step_kind kind;
    int id;
    int stream; /* its context is the current one; a node has the legacy stream of its graph's context */
    int buffer, object;
    struct transfer transfers[MAX_TRANSFERS];
    unsigned transfer_count;
    enum form form;
    bool writes;
    bool blocking;  /* the call without "Async" */
    bool early;     /* a kernel with programmatic dependent launch; it waits before it touches its buffer */
    bool polls;     /* it synchronizes by repeated queries */
    unsigned times; /* of a record; a condition counts its evaluations modulo this */
    unsigned delay_us;
    uint32_t after; /* the earlier nodes that a node depends on */
};

struct graph {
    int context;
    bool captured, nested;
    struct step nodes[MAX_NODES];
    unsigned node_count;
};

struct program {
    uint32_t seed, features;
    struct buffer buffers[MAX_BUFFERS];
    struct stream streams[MAX_STREAMS];
    struct event events[MAX_EVENTS];
    struct graph graphs[MAX_GRAPHS];
    struct step steps[MAX_STEPS];
    unsigned buffer_count, stream_count, event_count, graph_count, step_count;
};

/* What a buffer holds or a query says */
typedef uint16_t value;
enum {
    ANY_VALUE,
    READY,
    NOT_READY,
    FIRST_INITIAL_VALUE,
    FIRST_WRITTEN_VALUE = FIRST_INITIAL_VALUE + MAX_BUFFERS,
};

static inline value written_value(int id, unsigned run)
{
    return FIRST_WRITTEN_VALUE + id * MAX_RUNS + run;
}

static inline bool uses(const struct program *program, enum feature feature)
{
    return program->features >> feature & 1;
}

static inline int device_of(int context)
{
    return context == MAX_CONTEXTS - 1;
}

static inline int legacy_stream(int context)
{
    return context * DEFAULT_STREAMS;
}

static inline int context_of(const struct program *program, const struct step *step)
{
    return program->streams[step->stream].context;
}

static inline bool is_on_host(const struct buffer *buffer)
{
    return buffer->memory >= PINNED;
}

/* To the calls, managed memory is device memory with CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: those without "Async" wait. */
static inline bool host_reaches(const struct buffer *buffer)
{
    return buffer->memory >= MANAGED;
}

static inline bool has_body(const struct step *step)
{
    return step->kind >= LAUNCH && step->kind <= SWITCH;
}

/* A pitched call takes a buffer as MAX_PROBES rows without their last words. The probes lie on the diagonal. */
static inline size_t row_words(const struct buffer *buffer)
{
    return buffer->words / MAX_PROBES;
}

static inline bool has_rows(const struct buffer *buffer)
{
    return row_words(buffer) > 1;
}

static inline unsigned probe_count(const struct buffer *buffer)
{
    return MIN(buffer->words, MAX_PROBES);
}

static inline size_t probe_stride(const struct buffer *buffer)
{
    return has_rows(buffer) ? row_words(buffer) + (row_words(buffer) - 2) / (MAX_PROBES - 1) : 1;
}

/* ---- generate.c ---- */

/* The program depends on these two numbers alone. */
void generate(struct program *program, uint32_t seed, uint32_t allowed_features);

/* ---- print.c ---- */

extern const char *const feature_names[FEATURE_COUNT];

void print_value(FILE *out, value what);
void print_program(FILE *out, const struct program *program);
