/* Which orders CUDA guarantees. The model takes a program's steps in turn, and a copy of it is a snapshot. */
#pragma once

#include "tests/libcuda/order/program.h"

enum { MAX_ACTIONS = 512 };

/* Each run of a step or node is an action. A point in a program is the set of actions that must have ended by then. */
struct actions {
    uint64_t words[MAX_ACTIONS / UINT64_WIDTH];
};

struct buffer_state {
    bool live, unchecked;
    value holds;
    struct actions writer, readers; /* the last write, and the reads since */
};

/* What a step must see each time that it runs, in each of its probes */
struct expectation {
    uint8_t runs, probes;
    value values[MAX_RUNS];
};

/* What the model says of a step */
struct verdict {
    bool illegal;       /* it races, may deadlock, or is no valid call */
    bool may_block;     /* the call may wait for the GPU */
    bool loses_check;   /* it destroys a value that nothing has read */
    unsigned crossings; /* its accesses that only an order between streams, or a wait in the call, makes safe */
};

struct model {
    const struct program *program;
    struct actions host, closed_gates;
    struct actions streams[MAX_STREAMS], events[MAX_EVENTS], flags[MAX_FLAGS], launches[MAX_GRAPHS];
    struct actions issued[MAX_CONTEXTS];   /* all work of a context */
    struct actions barriers[MAX_CONTEXTS]; /* all later work of a context waits for these */
    struct buffer_state buffers[MAX_BUFFERS];
    struct expectation expected[MAX_STEPS];
    unsigned action_count;

    /* Of the step in hand */
    struct verdict verdict;
    struct actions plainly_before; /* what the host has waited for, and the stream's own work */
    struct actions own_work[MAX_STREAMS];
};

void model_start(struct model *model, const struct program *program);

/* After an illegal step the model is of no more use. */
struct verdict model_step(struct model *model, const struct step *step);
