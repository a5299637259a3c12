/* The calls of both APIs, as a listener hears of them. There is at most one: `doorbell trace`, or a libcupti. */
#pragma once

#include "util/macros.h"

enum call_wish {
    WISH_NUMBER = 1 << 0, /* the call gets a correlation, unless it is inside one that has */
    WISH_RECORD = 1 << 1,
    WISH_COVER = 1 << 2, /* the calls inside it get no records */
    WISH_HEAR = 1 << 3,
};
enum { WISH_BITS = 4 };

/* One exported function. It remembers what the listener has said of it. */
struct call_site {
    const char *symbol;
    bool is_of_runtime;
    _Atomic uint16_t tag; /* the listener's */
    _Atomic uint32_t name;
    _Atomic uint64_t wishes;     /* with the round of the question above them */
    _Atomic unsigned ignored_in; /* the value of calls_are_watched at which nobody wants it */
};

struct call {
    struct call_site *site;
    const void *arguments; /* a struct of them, in their order */
    int result;
    unsigned wishes;
    uint32_t outer_correlation, correlation;
    uint64_t start, note; /* the second is the listener's */
};

/* What the driver has made in a graph. `original` is what that is a clone of. */
enum object_news {
    NEWS_GRAPH_CLONED,
    NEWS_NODE_MADE,
    NEWS_NODE_CLONED,
    NEWS_EXECUTABLE_MADE,
};

struct news {
    enum object_news kind;
    const void *object, *original, *graph, *original_graph;
    int node_type;
};

/* Its own calls are not told to it. */
struct listener {
    unsigned (*wishes)(struct call_site *site);
    void (*enters)(struct call *call);
    void (*leaves)(struct call *call);
    void (*hears)(const struct news *news); /* may be NULL */
};

/* 0 while nobody watches. With a listener, the round of its wishes stands above the flags. */
enum { WATCHED_BY_LOG = 1 << 0, WATCHED_BY_LISTENER = 1 << 1, WATCHED_ROUND_SHIFT = 2 };
extern _Atomic unsigned calls_are_watched __attribute__((visibility("hidden")));

/* Whether an exported function takes its slow path. */
static inline bool call_is_watched(unsigned watched, const struct call_site *site)
{
    return UNLIKELY(watched) && watched != site->ignored_in;
}

void call_begins(struct call *call);
void call_ends(struct call *call);

/* That slow path. `begins` and `ends` are the two functions above, and the rest fill the caller's `struct arguments`.
 */
#define WATCHED_CALL(begins, ends, call_site, expression, ...) \
    ({                                                         \
        const struct arguments arguments_ = {__VA_ARGS__};     \
        struct call call_;                                     \
        call_.site = &(call_site);                             \
        call_.arguments = &arguments_;                         \
        begins(&call_);                                        \
        call_.result = (expression);                           \
        if (call_.wishes)                                      \
            ends(&call_);                                      \
        call_.result;                                          \
    })

/* The arguments are the members of the news. The driver may hold locks of graphs meanwhile. */
#define TELL_NEWS(...) (UNLIKELY(calls_are_watched) ? tell_news(&(struct news){__VA_ARGS__}) : (void)0)
void tell_news(const struct news *news);

/* Makes `doorbell trace` the listener, if the process runs under it. */
void calls_start_for_tool(void);

/* For cuProfilerStart and cuProfilerStop, which count only under `doorbell trace --marked`. */
void calls_mark_for_tool(bool records);

/* Whether no other listener is there. */
bool listener_may_attach(const struct listener *listener);

/* Attaches it, or says that its wishes have changed. It gives false if another is there. */
MUST_CHECK bool listener_attach(const struct listener *listener, bool wants_records);
void listener_detach(const struct listener *listener);
