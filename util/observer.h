/* What the driver tells a tool that lives in the same process: where code lies, what the program has allocated, how its
 * work is ordered, and which calls were refused. The driver looks the tool up by name when it starts, and knows nothing
 * else of it. Any thread may call these, under any lock of the driver, so they must not call CUDA. */
#pragma once

#include "util/range_tree.h"

/* A function that takes nothing and gives a `const struct observer *`, or NULL. */
#define OBSERVER_SYMBOL "doorbell_observer"

/* One section of code. All that it points to lasts until code_removed names the module. */
struct observed_code {
    const void *module;
    struct range range;
    const char *name;
    const void *image;
    size_t image_bytes;
    const void *instructions;                          /* before they were relocated */
    const void *collective_offsets, *collective_masks; /* as in struct cubin_kernel */
    size_t collective_count;
};

/* A counter that rises as a stream's work ends, and a value of it. */
struct observed_point {
    const _Atomic uint64_t *timeline;
    uint64_t value;
};

struct observed_stream {
    struct observed_point point; /* of its last work */
    const void *context;
    bool is_legacy, is_blocking;
    bool is_late; /* the work is the body of a conditional node, which the driver submits after what follows it */
};

enum observed_kind {
    OBSERVED_DEVICE,
    OBSERVED_POOL,
    OBSERVED_GRAPH,
    OBSERVED_HEAP, /* from malloc in a kernel, of which the driver does not hear */
    OBSERVED_VARIABLE,
    OBSERVED_MAPPING,
    OBSERVED_IMPORTED,
    OBSERVED_PINNED,
    OBSERVED_REGISTERED,
    OBSERVED_MANAGED,
};

struct observed_memory {
    struct range range;
    struct range extent; /* with the gaps around it, in which nothing else of the driver's lies */
    enum observed_kind kind;
    const void *context; /* with which it ends, if the program is to free it before that */
    const char *name;    /* of a variable */
};

/* An address of 0 stands for a side that is no linear memory, and for the source of a fill. */
struct observed_rows {
    uint64_t address;
    size_t pitch, slice_pitch;
};

struct observed_transfer {
    struct observed_rows to, from;
    size_t row_bytes, rows, slices;
    bool is_fill;
};

/* A grid whose first release is a timestamp with this serial number gets its counts written behind that. */
enum { OBSERVED_COUNTS_SERIAL = 0x746e6f63, OBSERVED_COUNTS_BYTES = 64 };

struct observer {
    void (*code_placed)(const struct observed_code *code);
    void (*code_removed)(const void *module);

    bool runs_grids; /* on the host, and can count what they do */

    /* If this is set, the driver puts gaps around allocations, delays their reuse, and calls all that follows. */
    bool checks;
    void (*code_is_internal)(uint64_t address);

    /* These two happen in the order of the stream, or at once if it is NULL. */
    void (*allocated)(const struct observed_memory *memory, const struct observed_stream *stream);
    void (*freed)(struct range range, const struct observed_stream *stream);
    void (*addresses_reused)(struct range range);
    void (*exported)(uint64_t address);
    void (*context_ends)(const void *context, bool is_reset);

    /* The stream's point is the one that the kernel's end will release. Shared memory is [start, start + bytes). */
    void (*launching)(const struct observed_stream *stream, struct range shared);
    void (*transferring)(const struct observed_stream *stream, const struct observed_transfer *transfer);

    /* All that the stream has been given so far ends with its point. */
    void (*advanced)(const struct observed_stream *stream);
    void (*stream_waits)(const struct observed_stream *stream, struct observed_point point);

    /* The stream's later work waits for something that the program controls: a value, a host function or a process. */
    void (*stream_gated)(const struct observed_stream *stream);
    void (*host_saw)(struct observed_point point);
    void (*host_saw_context)(const void *context, bool only_blocking);

    /* `reason` is empty if the driver gave none. */
    void (*refused)(const char *symbol, const char *result, const char *reason);
};
