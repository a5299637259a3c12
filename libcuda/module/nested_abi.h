/* What nested.ptx and the host agree on. The PTX goes through the preprocessor, so these are macros, and the structs
 * at the end are checked against them. */
#pragma once

/* struct nested_environment lies in %envreg, from this one on. It differs for each grid. */
#define FIRST_ENVIRONMENT_WORD 24

/* A thread's notes lie above its stack: the grid's serial, the thread's number, its last error, its tail launches. */
#define NOTES_BYTES 16
#define NOTES_ERROR 8
#define NOTES_TAILS 12

/* struct child: what a kernel's address leads to in device code. It starts as struct cudaFuncAttributes does. */
#define CHILD_BYTES 128
#define CHILD_SHARED_BYTES 0
#define CHILD_MAX_THREADS 24
#define CHILD_MAX_DYNAMIC_BYTES 44
#define CHILD_ATTRIBUTES_END 52
#define CHILD_PARAMETER_BYTES 52
#define CHILD_RESIDENT_WARPS 56
#define CHILD_CLUSTER 60

/* struct order: one call of a kernel's, for the host to carry out. A kernel's parameters or a box follow it. */
#define ORDER_BYTES 0
#define ORDER_KIND 4
#define ORDER_SERIAL 8
#define ORDER_BLOCK 12
#define ORDER_STREAM 16
#define ORDER_SUBJECT 24
#define ORDER_GRID_SIZE 32
#define ORDER_BLOCK_SIZE 44
#define ORDER_SHARED_BYTES 56
#define ORDER_SLOT 60
#define ORDER_HEAD_BYTES 64
#define ORDER_UNIT 16
#define MAX_CHILD_PARAMETER_BYTES 4096
#define SMALL_SLOT_BYTES 256
#define LARGE_SLOT_BYTES (ORDER_HEAD_BYTES + MAX_CHILD_PARAMETER_BYTES)
#define RING_BYTES 0x400000

#define ORDER_LAUNCH 1
#define ORDER_COPY 2
#define ORDER_FILL 3
#define ORDER_RECORD 4
#define ORDER_WAIT 5

/* struct order_box. Each side is an address, a pitch and a slice's pitch, and a fill has its value for a source. */
#define BOX_TO 0
#define BOX_FROM 24
#define BOX_SIZE 48
#define BOX_BYTES 72
#define SIDE_PITCH 8
#define SIDE_SLICE_PITCH 16

/* The streams that have fixed handles. Those below the first are a block's own. */
#define STREAM_TAIL 3
#define STREAM_FIRE_AND_FORGET 4

/* struct slot_pool: where orders lie while a thread fills them in. */
#define POOL_SLOTS 0
#define POOL_CLAIMS 8
#define POOL_COUNT 16
#define POOL_SLOT_BYTES 20
#define POOL_IN_USE 24
#define POOL_CURSOR 28

/* struct nested_state */
#define STATE_SMALL_POOL 0
#define STATE_LARGE_POOL 32
#define STATE_RING 64
#define STATE_LAST_HANDLE 72
#define STATE_ERRORS 80
#define STATE_PROMISED 88
#define STATE_WRITTEN 92
#define STATE_CONSUMED 96
#define STATE_STALLED_AT 100
#define STATE_IS_FULL 104
#define STATE_PENDING_LIMIT 108
#define STATE_DEVICE 112
#define STATE_DEVICE_COUNT 116
#define STATE_CACHE_CONFIG 120
#define STATE_SHARED_UNIT 124
#define STATE_LIMITS 128
#define STATE_ATTRIBUTES 192
#define LIMIT_COUNT 8
#define ATTRIBUTE_COUNT 192
#define NO_ANSWER (-1)

/* struct error_words. A list of them ends with one whose code is NO_ANSWER. */
#define WORDS_CODE 0
#define WORDS_NAME 8
#define WORDS_TEXT 16
#define WORDS_BYTES 24

#ifndef __ASSEMBLER__
#include "util/macros.h"

struct nested_environment {
    uint64_t state, children;
    uint32_t children_bytes, serial, depth, thread_notes;
};

struct child {
    _Alignas(CHILD_BYTES) uint64_t shared_bytes;
    uint64_t constant_bytes, local_bytes;
    int32_t max_threads; /* 0 if the kernel cannot be launched */
    int32_t registers, ptx_version, binary_version, cache_mode, max_dynamic_bytes, carveout;
    uint32_t parameter_bytes, resident_warps, cluster[3];
};

struct order {
    uint32_t bytes; /* with what follows, in whole units. In the ring it is stored last */
    uint32_t kind, serial, block;
    uint64_t stream, subject; /* the kernel's address, or the event */
    uint32_t grid_size[3], block_size[3], shared_bytes, slot;
};

struct order_box {
    struct order_side {
        uint64_t address, pitch, slice_pitch;
    } to, from;
    uint64_t row_bytes, rows, slices;
};

struct slot_pool {
    uint64_t slots, claims; /* a word for each slot */
    uint32_t count, slot_bytes, in_use, cursor;
};

struct error_words {
    int64_t code;
    uint64_t name, text;
};

/* It lies in video memory. The counters of the ring are in bytes, and may wrap. */
struct nested_state {
    struct slot_pool small_pool, large_pool;
    uint64_t ring, last_handle, errors;
    uint32_t promised, written, consumed;
    uint32_t stalled_at; /* `consumed` + 1, once a thread has waited in vain for that to move */
    uint32_t is_full;    /* the host holds all the orders that it will */
    uint32_t pending_limit, device, device_count, cache_config, shared_unit;
    int64_t limits[LIMIT_COUNT];
    int32_t attributes[ATTRIBUTE_COUNT];
};

#define LIES_AT(type, member, offset) (offsetof(struct type, member) == (offset))
_Static_assert(sizeof(struct child) == CHILD_BYTES && LIES_AT(child, max_threads, CHILD_MAX_THREADS) &&
                   LIES_AT(child, max_dynamic_bytes, CHILD_MAX_DYNAMIC_BYTES) &&
                   LIES_AT(child, parameter_bytes, CHILD_PARAMETER_BYTES) && LIES_AT(child, cluster, CHILD_CLUSTER),
               "a child's layout");
_Static_assert(sizeof(struct order) == ORDER_HEAD_BYTES && LIES_AT(order, stream, ORDER_STREAM) &&
                   LIES_AT(order, grid_size, ORDER_GRID_SIZE) && LIES_AT(order, slot, ORDER_SLOT) &&
                   sizeof(struct order_box) == BOX_BYTES && LIES_AT(order_box, row_bytes, BOX_SIZE),
               "an order's layout");
_Static_assert(LIES_AT(slot_pool, cursor, POOL_CURSOR) && LIES_AT(nested_state, ring, STATE_RING) &&
                   LIES_AT(nested_state, consumed, STATE_CONSUMED) && LIES_AT(nested_state, is_full, STATE_IS_FULL) &&
                   LIES_AT(nested_state, shared_unit, STATE_SHARED_UNIT) &&
                   LIES_AT(nested_state, attributes, STATE_ATTRIBUTES) && sizeof(struct error_words) == WORDS_BYTES,
               "the state's layout");
#endif
