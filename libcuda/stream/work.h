/* One operation of a stream. An entry point checks its arguments into one of these; a stream runs it or a capture
 * keeps it. */
#pragma once

#include "kmd-interface/channel.h"
#include "kmd-interface/network.h"
#include "libcuda/context/context.h"

/* When the host touches the pageable memory of a copy, and so whether the call waits for its stream. */
enum copy_timing {
    COPY_IN_TURN,       /* in stream order, during the call */
    COPY_READS_AT_ONCE, /* a source is read during the call, ahead of the stream; a destination as above */
    COPY_LATER,         /* in stream order, by a worker; the call does not wait */
};

/* One side of a copy: a box of rows in linear memory or in an array. */
struct copy_side {
    uint64_t address; /* of the box's first byte */
    size_t pitch, slice_pitch;
    struct device *device; /* NULL for host memory */
    struct context *owner; /* of device or managed memory, if it has one */
    bool pageable;         /* no GPU can reach it */
    bool managed;
    bool sync_memops;     /* the program wants calls without Async to wait for copies of it */
    struct tiling tiling; /* if it has rows, `address` is a layer of an array, and the box starts at `origin` in that */
    uint32_t origin[3], layer;
    CUarray array;
};

/* Moves the start of a side by bytes, rows and slices. */
static inline void copy_side_advance(struct copy_side *side, size_t x, size_t y, size_t z)
{
    if (!side->tiling.rows) {
        side->address += x + y * side->pitch + z * side->slice_pitch;
        return;
    }
    side->origin[0] += x;
    side->origin[1] += y;
    if (side->tiling.slices > 1) {
        side->origin[2] += z;
    } else {
        side->layer += z;
        side->address += z * side->slice_pitch;
    }
}

struct function;

struct kernel_work {
    const struct function *function;
    struct kmd_grid grid; /* its parameters belong to the caller */
};

struct copy_work {
    struct copy_side to, from;
    size_t row_bytes, rows, slices;
    enum copy_timing timing;
};

static inline bool copy_is_one_run(const struct copy_work *copy)
{
    return copy->rows == 1 && copy->slices == 1 && !copy->to.tiling.rows && !copy->from.tiling.rows;
}

static inline size_t copy_bytes(const struct copy_work *copy)
{
    return copy->row_bytes * copy->rows * copy->slices;
}

struct fill_work {
    uint64_t address;
    size_t pitch, columns, rows;
    uint32_t value, element_bytes;
    struct device *device; /* NULL for host memory */
};

/* One of the two functions is set. */
struct host_work {
    CUhostFn function;
    CUstreamCallback callback;
    CUstream stream; /* the callback's first argument */
    void *data;
};

struct value_work {
    uint64_t address, value;
    unsigned bytes; /* 4 or 8 */
    unsigned flags; /* CU_STREAM_WAIT_VALUE_* or CU_STREAM_WRITE_VALUE_* */
    bool on_host;
    bool reduces; /* a write that combines the value with the word */
    CUstreamAtomicReductionOpType reduction;
};

/* A few bytes for the GPU, which travel inside the commands. */
struct store_work {
    uint64_t address;
    const void *data;
    size_t bytes;
};

/* Work of the driver's own that a worker does in stream order. */
struct task {
    /* Returning CUDA_ERROR_NOT_READY asks for another step once `next` is reached. */
    CUresult (*step)(struct task *task, struct point *next);

    /* After the last step, or in its place if the context has faulted or ended. It never blocks. */
    void (*end)(struct task *task);
};

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_FILL,
    WORK_HOST,
    WORK_WAIT_VALUE,
    WORK_WRITE_VALUE,
    /* A capture never sees the rest. */
    WORK_NETWORK,
    WORK_JOINS,
    WORK_JUNCTION,
    WORK_STORE,
    WORK_TIMESTAMP,
    WORK_COMMANDS,
    WORK_TASK,
};

struct work {
    enum work_kind kind;
    union {
        struct kernel_work kernel;
        struct copy_work copy;
        struct fill_work fill;
        struct host_work host;
        struct value_work value;
        struct store_work store;
        struct network *network; /* as it is submitted */
        struct {
            const struct kmd_network *stored_network; /* as it is enqueued */
            size_t first_join;
            enum kmd_join_action join_action;
            struct point last_launch; /* of that stored network */
        };
        struct kmd_time_request time;
        struct task *task;
        void (*commands)(struct kmd_channel *channel); /* pushes changes of the compute engine's state */
    };
};
