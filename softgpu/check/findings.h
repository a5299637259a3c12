/* What passes between `doorbell check` and the processes that it watches. */
#pragma once

/* The path of a FIFO. Its presence turns the checker on. */
#define CHECK_VARIABLE "DOORBELL_CHECK"
#define CHECK_STRICT_VARIABLE "DOORBELL_CHECK_STRICT"
#define CHECK_LEAKS_VARIABLE "DOORBELL_CHECK_LEAKS"
#define CHECK_LIBRARIES_VARIABLE "DOORBELL_CHECK_LIBRARIES"

#define FINDING_KINDS(X)                      \
    X(OUT_OF_BOUNDS, "out-of-bounds")         \
    X(USE_AFTER_FREE, "use-after-free")       \
    X(UNINITIALISED, "uninitialised")         \
    X(SHARED_RACE, "shared-race")             \
    X(WARP_RACE, "warp-race")                 \
    X(GLOBAL_RACE, "global-race")             \
    X(STREAM_RACE, "stream-race")             \
    X(MISSING_WAIT, "missing-wait")           \
    X(DIVERGENT_BARRIER, "divergent-barrier") \
    X(WARP_MASK, "warp-mask")                 \
    X(LEAK, "leak")                           \
    X(HOST_ACCESS, "host-access")             \
    X(MISUSE, "misuse")                       \
    X(FAULT, "fault")                         \
    X(HANG, "hang")

enum finding_kind {
#define X(name, text) FINDING_##name,
    FINDING_KINDS(X)
#undef X
        FINDING_KIND_COUNT
};

static const char *const finding_names[] = {
#define X(name, text) text,
    FINDING_KINDS(X)
#undef X
};

/* A finding goes through the FIFO as these texts, each with a NUL after it, under a lock on the FIFO. */
enum finding_field {
    FIELD_KIND,
    FIELD_SUMMARY,
    FIELD_KERNEL,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_PLACES, /* equal for findings of one kind that repeat each other */
    FIELD_DETAILS,
    FIELD_COUNT
};
