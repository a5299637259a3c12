/*
 * Makes a program step by step. It draws a kind of step, tries several operands on a copy of the model, and keeps the
 * legal ones that lean hardest on an order. It knows which calls are valid, and nothing of which are ordered.
 */
#include "tests/libcuda/order/model.h"

#include <stdlib.h>

enum {
    FEWEST_STEPS = 20,
    MOST_STEPS = 70,
    RESERVED_STEPS = 2 * MAX_NODES + MAX_CONTEXTS + MAX_BUFFERS + MAX_EVENTS, /* for a last pattern and the end */
    CANDIDATES = 12,
    NEW_ORDER_SCORE = 4, /* for a step that only the step before it has made legal */
    FEW_STREAMS = 4,
    MANY_STREAMS = 40,
    FEWEST_BUFFERS = 4,
    MOST_BUFFERS = 10,
    MOST_NODES = 6,
    NARROWEST_FAN = 3,
    WIDEST_FAN = 16,
    MOST_NESTING = 2,
    MOST_RECORDS = 70,
    MOST_KERNEL_US = 300,
    MOST_HOST_FUNCTION_US = 1500,
    MOST_HOLD_US = 5000,
    MOST_RECORDS_US = 25000, /* long enough for that many records to end in another stream */
    MOST_GATED_STEPS = 12,
    PREFETCH_WEIGHT = 25,
};

static const unsigned usual_weights[STEP_KINDS] = {
    [KERNEL] = 16,      [HOST_FUNCTION] = 8,  [HOST_ACCESS] = 4,  [FILL] = 5,          [COPY] = 24,
    [BATCH] = 6,        [ALLOCATE] = 10,      [FREE] = 7,         [TRIM] = 1,          [RECORD] = 9,
    [WAIT] = 7,         [SYNC_EVENT] = 2,     [QUERY_EVENT] = 2,  [REPLACE_EVENT] = 1, [SIGNAL] = 3,
    [AWAIT] = 3,        [POLL_FLAG] = 1,      [HOLD] = 2,         [GATE] = 4,          [SYNC_STREAM] = 3,
    [QUERY_STREAM] = 1, [REPLACE_STREAM] = 1, [SYNC_CONTEXT] = 1, [LAUNCH] = 10,
};

struct generator {
    struct program *program;
    struct model model, previous; /* after the last step, and before it */
    unsigned short random[3];
    unsigned weights[STEP_KINDS];
    int contexts[MAX_CONTEXTS], streams[MAX_STREAMS]; /* those in use */
    unsigned context_count, stream_count;
    int next_id, last_stream, last_event;
    unsigned gated_steps; /* left until the gates open */
};

static unsigned below(struct generator *g, unsigned limit)
{
    return nrand48(g->random) % limit;
}

static bool one_in(struct generator *g, unsigned count)
{
    return !below(g, count);
}

#define PICK(g, ...) ((const int[]){__VA_ARGS__}[below(g, COUNT_OF(((const int[]){__VA_ARGS__})))])

/* ---- Objects ---- */

static int any_context(struct generator *g)
{
    return g->contexts[below(g, g->context_count)];
}

/* Drivers change their way of copying at powers of two. */
static size_t any_size_in_words(struct generator *g)
{
    if (uses(g->program, USE_MANAGED))
        return PICK(g, 2 * MIB, 2 * MIB, 5 * MIB) / sizeof(uint32_t) + PICK(g, 0, 1);
    size_t bytes =
        one_in(g, 8) ? PICK(g, MIB, MIB, 2 * MIB, 5 * MIB) : PICK(g, 4, 32, 256, 256, 4 * KIB, 64 * KIB, 64 * KIB);
    return bytes / sizeof(uint32_t) + (bytes > sizeof(uint32_t) ? PICK(g, -1, 0, 0, 1) : 0);
}

static void declare_buffers(struct generator *g)
{
    struct program *program = g->program;
    size_t sizes[] = {any_size_in_words(g), any_size_in_words(g)};
    program->buffer_count = FEWEST_BUFFERS + below(g, MOST_BUFFERS - FEWEST_BUFFERS + 1);
    for (unsigned i = 0; i < program->buffer_count; i++) {
        struct buffer *buffer = &program->buffers[i];
        buffer->memory = PICK(g, DEVICE, DEVICE, DEVICE, PINNED, PINNED, REGISTERED);
        buffer->context = any_context(g);
        buffer->words = sizes[one_in(g, 5)];
        if (uses(program, USE_PAGEABLE) && (i == 1 || one_in(g, 6)))
            buffer->memory = PAGEABLE;
        else if (uses(program, USE_MANAGED) && !one_in(g, 3))
            buffer->memory = MANAGED;
        else if (uses(program, USE_POOLS) && one_in(g, 3))
            buffer->memory = POOL;
        buffer->transient =
            buffer->memory == POOL || (buffer->memory != PAGEABLE && uses(program, USE_FREES) && one_in(g, 2));
    }
}

static void declare_streams(struct generator *g)
{
    struct program *program = g->program;
    for (int context = 0; context < MAX_CONTEXTS; context++) {
        program->streams[program->stream_count++] = (struct stream){LEGACY, context};
        program->streams[program->stream_count++] = (struct stream){PER_THREAD, context};
    }
    for (unsigned i = 0; i < g->context_count; i++) {
        g->streams[g->stream_count++] = legacy_stream(g->contexts[i]);
        if (one_in(g, 2))
            g->streams[g->stream_count++] = legacy_stream(g->contexts[i]) + PER_THREAD;
    }
    for (unsigned left = uses(program, USE_MANY_STREAMS) ? MANY_STREAMS : 2 + below(g, FEW_STREAMS); left; left--) {
        enum stream_kind kind = PICK(g, BLOCKING, NON_BLOCKING);
        g->streams[g->stream_count++] = program->stream_count;
        program->streams[program->stream_count++] = (struct stream){kind, one_in(g, 2) ? *g->contexts : any_context(g)};
    }
}

static void declare_objects(struct generator *g)
{
    struct program *program = g->program;
    g->contexts[g->context_count++] = 0;
    if (uses(program, USE_CONTEXTS))
        g->contexts[g->context_count++] = 1;
    if (uses(program, USE_DEVICES))
        g->contexts[g->context_count++] = MAX_CONTEXTS - 1;
    declare_buffers(g);
    declare_streams(g);
    program->event_count = g->context_count + below(g, MAX_EVENTS - g->context_count + 1);
    for (unsigned i = 0; i < program->event_count; i++) {
        struct event *event = &program->events[i];
        event->kind = uses(program, USE_INTERPROCESS) && !one_in(g, 4) ? INTERPROCESS : PICK(g, TIMED, UNTIMED);
        event->context = g->contexts[i % g->context_count];
        event->transient = one_in(g, 3);
    }
}

static void draw_weights(struct generator *g)
{
    const struct program *program = g->program;
    unsigned *weights = g->weights;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++)
        weights[kind] = kind == PREFETCH ? 0 : usual_weights[kind] * PICK(g, 1, 1, 3);
    weights[PREFETCH] = uses(program, USE_MANAGED) * PREFETCH_WEIGHT;
    weights[BATCH] *= uses(program, USE_BATCHES);
    weights[TRIM] *= uses(program, USE_POOLS);
    weights[GATE] *= uses(program, USE_GATES);
    weights[LAUNCH] *= uses(program, USE_GRAPHS);
    if (!uses(program, USE_VALUES))
        weights[SIGNAL] = weights[AWAIT] = weights[POLL_FLAG] = 0;
}

static enum step_kind any_kind(struct generator *g)
{
    unsigned total = 0;
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++)
        total += g->weights[kind];
    enum step_kind kind = 0;
    for (unsigned rest = below(g, total); rest >= g->weights[kind]; kind++)
        rest -= g->weights[kind];
    return kind;
}

static int any_stream(struct generator *g)
{
    return one_in(g, 3)   ? g->last_stream
           : one_in(g, 6) ? legacy_stream(any_context(g))
                          : g->streams[below(g, g->stream_count)];
}

/* ---- Operands. Each of these gives false if what it drew makes no valid call. ---- */

static bool kernels_reach(const struct buffer *buffer, int context)
{
    return host_reaches(buffer) ? buffer->memory != PAGEABLE : buffer->context == context;
}

static bool copies_reach(const struct buffer *buffer, int context)
{
    return buffer->memory == DEVICE || host_reaches(buffer) || buffer->context == context;
}

static bool draw_transfer(struct generator *g, struct step *step)
{
    const struct program *program = g->program;
    struct transfer *transfer = &step->transfers[step->transfer_count++];
    for (unsigned tries = 0; tries < CANDIDATES; tries++) {
        transfer->to = below(g, program->buffer_count);
        transfer->from = below(g, program->buffer_count);
        const struct buffer *to = &program->buffers[transfer->to], *from = &program->buffers[transfer->from];
        if (to != from && to->words == from->words && copies_reach(to, context_of(program, step)) &&
            copies_reach(from, context_of(program, step)) &&
            (!is_on_host(to) || !is_on_host(from) || (uses(program, USE_HOST_COPIES) && one_in(g, 3))))
            return true;
    }
    return false;
}

static bool draw_copy(struct generator *g, struct step *step)
{
    if (!draw_transfer(g, step))
        return false;
    const struct buffer *to = &g->program->buffers[step->transfers->to];
    const struct buffer *from = &g->program->buffers[step->transfers->from];
    step->form = PICK(g, PLAIN, PITCHED, DIRECTED, PEER);
    if ((step->form == PITCHED && !has_rows(to)) || (step->form == DIRECTED && is_on_host(to) && is_on_host(from)) ||
        (step->form == PEER && (to->memory != DEVICE || from->memory != DEVICE)))
        step->form = PLAIN;
    return true;
}

static bool draw_batch(struct generator *g, struct step *step)
{
    for (unsigned i = 0, count = 1 + below(g, MAX_TRANSFERS); i < count; i++) {
        if (!draw_transfer(g, step))
            return false;
        if (is_on_host(&g->program->buffers[step->transfers[i].from]))
            step->transfers[i].order = PICK(g, IN_STREAM, IN_STREAM, DURING_CALL, ANY_TIME);
    }
    return g->program->streams[step->stream].kind != LEGACY;
}

static bool draw_operands(struct generator *g, struct step *step)
{
    const struct program *program = g->program;
    int context = context_of(program, step);
    if (step->kind <= FILL || step->kind == ALLOCATE || step->kind == FREE || step->kind == PREFETCH)
        step->buffer = below(g, program->buffer_count);
    if (step->kind >= RECORD && step->kind <= REPLACE_EVENT)
        step->object = step->kind != RECORD && one_in(g, 2) ? g->last_event : (int)below(g, program->event_count);
    const struct buffer *buffer = &program->buffers[MAX(step->buffer, 0)];
    const struct event *event = &program->events[MAX(step->object, 0)];
    switch (step->kind) {
    case KERNEL:
        step->writes = !one_in(g, 3);
        step->delay_us = one_in(g, 4) ? below(g, MOST_KERNEL_US) : 0;
        step->early = uses(program, USE_EARLY_STARTS) && !one_in(g, 3);
        return kernels_reach(buffer, context);
    case HOST_FUNCTION: step->delay_us = one_in(g, 2) ? below(g, MOST_HOST_FUNCTION_US) : 0; /* fall through */
    case HOST_ACCESS: step->writes = !one_in(g, 3); return host_reaches(buffer);
    case PREFETCH: step->writes = !one_in(g, 5); return buffer->memory == MANAGED;
    case FILL:
        step->form = buffer->words == 1 && buffer->memory != POOL ? PICK(g, PLAIN, WORD)
                     : has_rows(buffer)                           ? PICK(g, PLAIN, PITCHED)
                                                                  : PLAIN;
        return kernels_reach(buffer, context);
    case COPY: return draw_copy(g, step);
    case BATCH: return draw_batch(g, step);
    case ALLOCATE:
    case FREE:
        step->blocking = buffer->memory != POOL || (step->kind == FREE && one_in(g, 8));
        return buffer->transient && buffer->memory != GRAPH_OWNED &&
               (buffer->context == context || (step->kind == FREE && step->blocking));
    case RECORD: step->times = 1; return event->context == context;
    case REPLACE_EVENT: return event->transient && event->context == context;
    case SYNC_EVENT:
    case SYNC_STREAM: step->polls = one_in(g, 3); return true;
    case SIGNAL:
    case AWAIT:
    case POLL_FLAG: step->object = below(g, MAX_FLAGS); return true;
    case HOLD: step->delay_us = 1 + below(g, MOST_HOLD_US); return true;
    case REPLACE_STREAM: return program->streams[step->stream].kind >= BLOCKING;
    case LAUNCH:
        step->object = below(g, MAX(program->graph_count, 1));
        return program->graph_count && !program->graphs[step->object].nested &&
               program->graphs[step->object].context == context;
    default: return true;
    }
}

static struct step new_step(const struct generator *g, enum step_kind kind, int stream)
{
    return (struct step){kind, g->next_id, stream, NONE, NONE};
}

/* The calls without a stream use the legacy one. Of those for the per-thread one, cuMemcpy stands for all. */
static bool draw_step(struct generator *g, struct step *step)
{
    if (!draw_operands(g, step))
        return false;
    enum stream_kind kind = g->program->streams[step->stream].kind;
    if ((step->kind == COPY || step->kind == FILL) && uses(g->program, USE_BLOCKING) && !one_in(g, 3))
        step->blocking = kind == LEGACY ? step->form != WORD : kind == PER_THREAD && step->kind == COPY && !step->form;
    return true;
}

/* ---- Steps ---- */

/* 0 for a step that may not come next */
static unsigned score(const struct generator *g, const struct step *step)
{
    struct model trial = g->model;
    struct verdict verdict = model_step(&trial, step);
    if (verdict.illegal || verdict.loses_check)
        return 0;
    if (!verdict.crossings && step->kind != HOST_ACCESS)
        return 1;
    trial = g->previous;
    return 1 + !!verdict.crossings + NEW_ORDER_SCORE * model_step(&trial, step).illegal;
}

static bool append(struct generator *g, struct step step)
{
    step.id = g->next_id;
    struct model next = g->model;
    if (model_step(&next, &step).illegal)
        return false;
    g->previous = g->model;
    g->model = next;
    g->next_id++;
    g->program->steps[g->program->step_count++] = step;
    g->last_stream = step.stream;
    if (step.kind == RECORD)
        g->last_event = step.object;
    return true;
}

/* `stream` may be NONE. */
static bool choose(struct generator *g, enum step_kind kind, int stream, struct step *best)
{
    unsigned best_score = 0;
    for (unsigned i = 0; i < CANDIDATES; i++) {
        struct step step = new_step(g, kind, stream == NONE ? any_stream(g) : stream);
        unsigned step_score = draw_step(g, &step) ? score(g, &step) : 0;
        if (step_score > best_score) {
            best_score = step_score;
            *best = step;
        }
    }
    return best_score;
}

static bool add(struct generator *g, enum step_kind kind, int stream)
{
    struct step step;
    return choose(g, kind, stream, &step) && append(g, step);
}

/* ---- Graphs ---- */

/* A graph grows node by node, and stays one that `launch` may launch now. */
struct draft {
    struct step launch;
    int scratch;     /* the buffer that it allocates, or NONE */
    uint32_t events; /* each is in one node at most */
};

static bool may_be_in_node(const struct generator *g, const struct draft *draft, int index, bool in_body)
{
    const struct buffer *buffer = &g->program->buffers[index];
    /* A node may read pageable memory at any time. */
    return index == draft->scratch || (!buffer->transient && buffer->memory != PAGEABLE &&
                                       (!in_body || kernels_reach(buffer, context_of(g->program, &draft->launch))));
}

static bool draw_node(struct generator *g, struct draft *draft, struct step *node, bool in_body)
{
    const struct program *program = g->program;
    if (!draw_operands(g, node))
        return false;
    if (node->form != PITCHED)
        node->form = PLAIN;
    if (node->kind == RECORD || node->kind == WAIT) {
        const struct event *event = &program->events[node->object];
        bool is_new = !(draft->events >> node->object & 1);
        draft->events |= 1U << node->object;
        return is_new && !event->transient && event->kind != INTERPROCESS;
    }
    if (node->kind == COPY)
        return may_be_in_node(g, draft, node->transfers->to, in_body) &&
               may_be_in_node(g, draft, node->transfers->from, in_body) &&
               !(is_on_host(&program->buffers[node->transfers->to]) &&
                 is_on_host(&program->buffers[node->transfers->from]));
    return node->buffer == NONE || may_be_in_node(g, draft, node->buffer, in_body);
}

static void add_node(struct generator *g, struct graph *graph, struct step node)
{
    node.id = g->next_id++;
    graph->nodes[graph->node_count++] = node;
}

static bool follows_one_kernel(const struct graph *graph, const struct step *node)
{
    return __builtin_popcount(node->after) == 1 && graph->nodes[__builtin_ctz(node->after)].kind == KERNEL;
}

static bool try_node(struct generator *g, const struct draft *draft, struct graph *graph, struct step node)
{
    node.early &= follows_one_kernel(graph, &node);
    add_node(g, graph, node);
    if (score(g, &draft->launch))
        return true;
    graph->node_count--;
    g->next_id--;
    return false;
}

static int new_graph(struct generator *g, int context, bool nested)
{
    g->program->graphs[g->program->graph_count] = (struct graph){context, one_in(g, 2), nested};
    return g->program->graph_count++;
}

static uint32_t any_dependencies(struct generator *g, const struct graph *graph)
{
    uint32_t after = 0;
    for (unsigned left = graph->node_count ? below(g, 3) : 0; left; left--)
        after |= 1U << below(g, graph->node_count);
    return after;
}

static enum step_kind any_node_kind(struct generator *g, enum step_kind parent, unsigned depth)
{
    bool may_nest = depth < MOST_NESTING && g->program->graph_count < MAX_GRAPHS;
    if (may_nest && parent != CHILD && uses(g->program, USE_CONDITIONALS) && one_in(g, 5))
        return PICK(g, IF, WHILE, SWITCH);
    if (may_nest && parent == LAUNCH && one_in(g, 12))
        return CHILD;
    if (parent <= CHILD && one_in(g, 3))
        return parent == LAUNCH ? PICK(g, HOST_FUNCTION, HOST_FUNCTION, RECORD, WAIT) : HOST_FUNCTION;
    return PICK(g, KERNEL, KERNEL, KERNEL, KERNEL, COPY, COPY, FILL, EMPTY);
}

static bool has_room(const struct generator *g)
{
    return g->next_id < MAX_STEPS - RESERVED_STEPS;
}

static void grow_graph(struct generator *g, struct draft *draft, const struct step *parent, unsigned depth)
{
    struct graph *graph = &g->program->graphs[parent->object];
    for (unsigned left = 1 + below(g, MOST_NODES >> depth) + !depth; left && has_room(g); left--) {
        enum step_kind kind = any_node_kind(g, parent->kind, depth);
        for (unsigned i = 0; i < CANDIDATES; i++) {
            struct step node = new_step(g, kind, legacy_stream(graph->context));
            node.after = any_dependencies(g, graph);
            if (has_body(&node)) {
                node.object = new_graph(g, graph->context, true);
                node.times = PICK(g, 2, 3);
                if (try_node(g, draft, graph, node))
                    grow_graph(g, draft, &node, depth + 1);
                break;
            }
            if (!draw_node(g, draft, &node, parent->kind > CHILD))
                continue;
            if (node.early && graph->node_count && one_in(g, 2))
                node.after = 1U << (graph->node_count - 1);
            if (try_node(g, draft, graph, node))
                break;
        }
    }
}

static uint32_t all_nodes(const struct graph *graph)
{
    return (1U << graph->node_count) - 1;
}

static void add_kernel_after(struct generator *g, struct draft *draft, struct graph *graph, uint32_t after)
{
    for (unsigned i = 0; i < CANDIDATES && has_room(g); i++) {
        struct step node = new_step(g, KERNEL, legacy_stream(graph->context));
        node.after = after;
        if (draw_node(g, draft, &node, false) && try_node(g, draft, graph, node))
            return;
    }
}

/* Kernels side by side after all that the graph has, and one that joins them. */
static void add_fan(struct generator *g, struct draft *draft, struct graph *graph)
{
    uint32_t before = all_nodes(graph);
    for (unsigned left = NARROWEST_FAN + below(g, WIDEST_FAN - NARROWEST_FAN + 1); left; left--)
        add_kernel_after(g, draft, graph, before);
    add_kernel_after(g, draft, graph, all_nodes(graph));
}

static void add_graph(struct generator *g, int stream)
{
    struct program *program = g->program;
    int context = program->streams[stream].context;
    struct draft draft = {new_step(g, LAUNCH, stream), NONE};
    draft.launch.object = new_graph(g, context, false);
    struct graph *graph = &program->graphs[draft.launch.object];
    struct step node = new_step(g, ALLOCATE, legacy_stream(context));
    if (uses(program, USE_POOLS) && program->buffer_count < MAX_BUFFERS && one_in(g, 2)) {
        node.buffer = draft.scratch = program->buffer_count++;
        program->buffers[draft.scratch] = (struct buffer){GRAPH_OWNED, context, program->buffers->words, true};
        add_node(g, graph, node);
    }
    grow_graph(g, &draft, &draft.launch, 0);
    if (uses(program, USE_WIDE_GRAPHS) && one_in(g, 2))
        add_fan(g, &draft, graph);
    for (unsigned i = 0; i < 2 && draft.scratch != NONE; i++) {
        node.kind = i ? FREE : KERNEL;
        node.after = all_nodes(graph);
        add_node(g, graph, node);
    }
    append(g, draft.launch);
}

/* ---- The program ---- */

static void add_access(struct generator *g, int stream)
{
    if (!add(g, PICK(g, KERNEL, KERNEL, COPY, HOST_FUNCTION), stream))
        add(g, KERNEL, stream);
}

/* A step of this kind that names the buffer. `stream` may be NONE. A free may drop what a kernel has just written. */
static bool add_on(struct generator *g, enum step_kind kind, int stream, int buffer)
{
    for (unsigned i = 0; i < CANDIDATES * CANDIDATES; i++) {
        struct step step = new_step(g, kind, stream == NONE ? any_stream(g) : stream);
        bool names_it =
            draw_step(g, &step) && (step.transfer_count ? step.transfers->from == buffer : step.buffer == buffer);
        if (names_it && (kind == FREE || score(g, &step)) && append(g, step))
            return true;
    }
    return false;
}

/* Memory is freed behind slow work, and at once allocated and written again. */
static void add_reuse(struct generator *g, int buffer)
{
    int user = one_in(g, 2) ? any_stream(g) : legacy_stream(any_context(g)) + PER_THREAD;
    if (!g->model.buffers[buffer].live && add_on(g, ALLOCATE, NONE, buffer))
        add_on(g, KERNEL, NONE, buffer);
    add(g, HOLD, user);
    add_on(g, KERNEL, user, buffer);
    if (add_on(g, FREE, NONE, buffer) && add_on(g, ALLOCATE, NONE, buffer))
        add_on(g, PICK(g, KERNEL, FILL), NONE, buffer);
}

/* A stream of the context that is not its legacy one */
static int side_stream(struct generator *g, int context)
{
    for (unsigned i = 0; i < CANDIDATES; i++) {
        int stream = g->streams[below(g, g->stream_count)];
        if (g->program->streams[stream].context == context && stream != legacy_stream(context))
            return stream;
    }
    return legacy_stream(context) + PER_THREAD;
}

static bool add_use(struct generator *g, int stream, int buffer)
{
    return add_on(g, PICK(g, KERNEL, KERNEL, COPY, HOST_FUNCTION), stream, buffer) || add_on(g, KERNEL, stream, buffer);
}

/* Slow work, an event, and a stream that waits for it. Later records of the event must not change that wait. */
static void add_handover(struct generator *g, int buffer)
{
    int context = g->program->buffers[buffer].context;
    int producer = one_in(g, 4) ? any_stream(g) : side_stream(g, context), consumer = any_stream(g);
    struct step hold = new_step(g, HOLD, producer);
    hold.delay_us = 1 + below(g, uses(g->program, USE_INTERPROCESS) ? MOST_RECORDS_US : MOST_HOLD_US);
    append(g, hold);
    add_use(g, producer, buffer);
    if (!add(g, RECORD, producer))
        return;
    struct step wait = new_step(g, WAIT, consumer == producer ? side_stream(g, context) : consumer);
    struct step again = new_step(g, RECORD, side_stream(g, g->program->events[g->last_event].context));
    wait.object = again.object = g->last_event;
    again.times = 1 + below(g, MOST_RECORDS);
    for (unsigned i = 0; i < CANDIDATES && (again.stream == producer || again.stream == wait.stream); i++)
        again.stream = side_stream(g, context_of(g->program, &again));
    append(g, wait);
    add_use(g, wait.stream, buffer);
    append(g, again);
}

/* A slow host function, and a copy that must wait for it */
static void add_late_source(struct generator *g, int buffer)
{
    int stream = any_stream(g);
    struct step writer = new_step(g, HOST_FUNCTION, stream);
    writer.buffer = buffer;
    writer.writes = true;
    writer.delay_us = MOST_HOST_FUNCTION_US;
    if (!append(g, writer))
        return;
    for (unsigned i = 0; i < CANDIDATES * CANDIDATES; i++) {
        enum step_kind kind = uses(g->program, USE_BATCHES) ? PICK(g, COPY, BATCH) : COPY;
        struct step copy = new_step(g, kind, kind == COPY ? legacy_stream(context_of(g->program, &writer)) : stream);
        if (draw_step(g, &copy) && copy.transfers->from == buffer &&
            !is_on_host(&g->program->buffers[copy.transfers->to]) && score(g, &copy) && append(g, copy))
            return;
    }
}

/* Slow work, then any call in the legacy stream, and work that only this call orders behind the first */
static void add_barrier(struct generator *g, int buffer)
{
    int context = g->program->buffers[buffer].context, slow = side_stream(g, context);
    enum step_kind kind = one_in(g, 2) ? WAIT : any_kind(g);
    if (kind == WAIT && one_in(g, 2))
        add(g, RECORD, legacy_stream(context));
    add(g, HOLD, slow);
    if (!add_on(g, KERNEL, slow, buffer) || kind == GATE || !add(g, kind, legacy_stream(context)))
        return;
    int next = side_stream(g, context);
    add_on(g, KERNEL, next == slow ? legacy_stream(context) + PER_THREAD : next, buffer);
}

static void add_any(struct generator *g)
{
    enum step_kind kind = any_kind(g);
    struct step step;
    int buffer = below(g, g->program->buffer_count);
    bool is_pageable = g->program->buffers[buffer].memory == PAGEABLE;
    if (kind == RECORD && one_in(g, 2)) {
        add_handover(g, buffer);
    } else if (kind == WAIT && one_in(g, 2)) {
        add_barrier(g, buffer);
    } else if ((kind == ALLOCATE || kind == FREE) && g->program->buffers[buffer].transient) {
        add_reuse(g, buffer);
    } else if (kind >= HOST_FUNCTION && kind <= BATCH && is_pageable && one_in(g, 2)) {
        add_late_source(g, buffer);
    } else if (kind == LAUNCH && g->program->graph_count < MAX_GRAPHS && one_in(g, g->program->graph_count + 1)) {
        add_graph(g, any_stream(g));
    } else if (choose(g, kind, NONE, &step)) {
        if (kind <= BATCH && kind != HOST_ACCESS && one_in(g, 4)) /* a missing order shows only behind slow work */
            add(g, HOLD, step.stream);
        append(g, step);
        if (kind == GATE && !g->gated_steps)
            g->gated_steps = 2 + below(g, MOST_GATED_STEPS);
        if (kind == GATE && uses(g->program, USE_GRAPHS) && g->program->graph_count < MAX_GRAPHS && one_in(g, 2))
            add_graph(g, step.stream);
        if (kind >= RECORD && kind != HOLD && one_in(g, 2)) /* use the order that it has made */
            add_access(g, NONE);
    }
    if (g->gated_steps && !--g->gated_steps)
        add(g, OPEN_GATES, 0);
}

/* Reads every value that is left, and every event. */
static void add_ending(struct generator *g)
{
    const struct program *program = g->program;
    if (g->gated_steps)
        add(g, OPEN_GATES, 0);
    for (unsigned i = 0; i < g->context_count; i++)
        add(g, SYNC_CONTEXT, legacy_stream(g->contexts[i]));
    for (unsigned i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        struct step step = new_step(g, host_reaches(buffer) ? HOST_ACCESS : KERNEL, legacy_stream(buffer->context));
        step.buffer = i;
        append(g, step);
    }
    for (unsigned i = 0; i < program->event_count; i++) {
        struct step step = new_step(g, QUERY_EVENT, legacy_stream(program->events[i].context));
        step.object = i;
        append(g, step);
    }
}

void generate(struct program *program, uint32_t seed, uint32_t allowed_features)
{
    enum { WARM_UP_DRAWS = 4 }; /* the first numbers of neighbouring seeds are alike */
    struct generator generator = {program, .random = {seed, seed >> UINT16_WIDTH}}, *g = &generator;
    *program = (struct program){seed};
    for (unsigned i = 0; i < WARM_UP_DRAWS; i++)
        nrand48(g->random);
    for (enum feature feature = 0; feature < USE_MANAGED; feature++)
        program->features |=
            (uint32_t)(feature == USE_MANY_STREAMS ? one_in(g, 6) : !one_in(g, 3)) << feature & allowed_features;
    program->features |= allowed_features & 1U << USE_MANAGED;
    declare_objects(g);
    draw_weights(g);
    model_start(&g->model, program);
    g->previous = g->model;
    for (unsigned steps = FEWEST_STEPS + below(g, MOST_STEPS - FEWEST_STEPS);
         program->step_count < steps && has_room(g);)
        add_any(g);
    add_ending(g);
}
