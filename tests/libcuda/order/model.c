/*
 * The rules come from NVIDIA's "API synchronization behavior" and "Stream synchronization behavior", the programming
 * guide and the comments in cuda.h. Those marked "measured" are what driver 580 does where the documents are silent.
 * None comes from Doorbell's code.
 *
 * An access is legal if every earlier access that conflicts with it must have ended. A legal program therefore reads
 * what it would read if its steps ran one by one, and that is how the values are computed.
 */
#include "tests/libcuda/order/model.h"

enum { EARLY_READ_BYTES = 64 * KIB };

/* ---- Sets of actions ---- */

static void join(struct actions *set, const struct actions *more)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= more->words[i];
}

static bool includes(const struct actions *set, const struct actions *part)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        if (part->words[i] & ~set->words[i])
            return false;
    return true;
}

static bool overlaps(const struct actions *set, const struct actions *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        if (set->words[i] & other->words[i])
            return true;
    return false;
}

static const struct actions nothing;

static bool is_empty(const struct actions *set)
{
    return includes(&nothing, set);
}

static void require(struct model *model, bool condition)
{
    model->verdict.illegal |= !condition;
}

/* Adds a new action to a point, and gives it as a set. */
static struct actions act(struct model *model, struct actions *point)
{
    struct actions action = nothing;
    unsigned index = model->action_count++;
    require(model, index < MAX_ACTIONS);
    if (index < MAX_ACTIONS)
        action.words[index / UINT64_WIDTH] = UINT64_C(1) << index % UINT64_WIDTH;
    join(point, &action);
    return action;
}

/* ---- Accesses ---- */

static void require_before(struct model *model, const struct actions *earlier, const struct actions *point)
{
    require(model, includes(point, earlier));
    model->verdict.crossings += !includes(&model->plainly_before, earlier);
}

static value read_buffer(struct model *model, int buffer, struct actions *point)
{
    struct buffer_state *state = &model->buffers[buffer];
    require(model, state->live);
    require_before(model, &state->writer, point);
    struct actions action = act(model, point);
    join(&state->readers, &action);
    return state->holds;
}

static void write_buffer(struct model *model, int buffer, value written, struct actions *point)
{
    struct buffer_state *state = &model->buffers[buffer];
    require(model, state->live);
    require_before(model, &state->writer, point);
    require_before(model, &state->readers, point);
    model->verdict.loses_check |= state->unchecked;
    *state = (struct buffer_state){true, written != ANY_VALUE, written, act(model, point)};
}

/* Gives the number of the step's earlier runs. */
static unsigned expect(struct model *model, const struct step *step, value seen, unsigned probes)
{
    struct expectation *expected = &model->expected[step->id];
    require(model, expected->runs < MAX_RUNS);
    if (expected->runs == MAX_RUNS)
        return 0;
    expected->probes = probes;
    expected->values[expected->runs] = seen;
    return expected->runs++;
}

static void touch(struct model *model, const struct step *step, struct actions *point)
{
    if (step->writes)
        require_before(model, &model->buffers[step->buffer].readers, point);
    value seen = read_buffer(model, step->buffer, point);
    unsigned run = expect(model, step, seen, probe_count(&model->program->buffers[step->buffer]));
    model->buffers[step->buffer].unchecked = false;
    if (step->writes)
        model->buffers[step->buffer] =
            (struct buffer_state){true, true, written_value(step->id, run), act(model, point)};
}

/* The check of a copy's source passes to its destination. */
static value read_source(struct model *model, int buffer, struct actions *point)
{
    value seen = read_buffer(model, buffer, point);
    require(model, seen != ANY_VALUE);
    model->buffers[buffer].unchecked = false;
    return seen;
}

static void move(struct model *model, const struct transfer *transfer, struct actions *point)
{
    write_buffer(model, transfer->to, read_source(model, transfer->from, point), point);
}

/* ---- Streams ---- */

/* Measured: an allocation starts here, and takes no part in the legacy stream's barrier. */
static struct actions own_start(const struct model *model, int stream)
{
    struct actions point = model->host;
    join(&point, &model->streams[stream]);
    return point;
}

/* The legacy stream waits for the blocking streams of its context, per-thread ones included, and they wait for it. */
static struct actions stream_start(const struct model *model, int index)
{
    const struct stream *streams = model->program->streams, *stream = &streams[index];
    struct actions point = own_start(model, index);
    join(&point, &model->barriers[stream->context]);
    if (stream->kind != NON_BLOCKING)
        join(&point, &model->streams[legacy_stream(stream->context)]);
    for (unsigned i = 0; stream->kind == LEGACY && i < model->program->stream_count; i++)
        if (streams[i].context == stream->context && streams[i].kind != NON_BLOCKING)
            join(&point, &model->streams[i]);
    return point;
}

/* Measured: a wait, a synchronization or a free has the legacy stream's barrier only if it is in that stream. */
static struct actions light_start(const struct model *model, int stream)
{
    return model->program->streams[stream].kind == LEGACY ? stream_start(model, stream) : own_start(model, stream);
}

static void stream_reach(struct model *model, int stream, const struct actions *point)
{
    join(&model->streams[stream], point);
    join(&model->issued[model->program->streams[stream].context], point);
}

static void host_wait(struct model *model, const struct actions *point)
{
    model->verdict.may_block = true;
    join(&model->host, point);
}

/* ---- Memory ---- */

static void allocate(struct model *model, int buffer, struct actions *point)
{
    require(model, !model->buffers[buffer].live);
    model->buffers[buffer] = (struct buffer_state){.live = true, .writer = act(model, point)};
}

static void release(struct model *model, int buffer, struct actions *point)
{
    write_buffer(model, buffer, ANY_VALUE, point);
    model->buffers[buffer].live = false;
}

static void pool_call(struct model *model, const struct step *step)
{
    struct actions point = step->kind == FREE ? light_start(model, step->stream) : own_start(model, step->stream);
    (step->kind == ALLOCATE ? allocate : release)(model, step->buffer, &point);
    stream_reach(model, step->stream, &point);
}

/*
 * Measured: a free waits for all work of the context that owns the memory, unless a pool does, and for no other context
 * of that device. Programs also rely on it not pulling memory from under another device.
 */
static void blocking_free(struct model *model, const struct step *step)
{
    const struct buffer *buffer = &model->program->buffers[step->buffer];
    bool waits = uses(model->program, USE_BUSY_FREES) && buffer->memory != POOL;
    if (waits)
        host_wait(model, &model->issued[buffer->context]);
    struct actions point = model->host;
    for (int context = 0; context < MAX_CONTEXTS; context++)
        if (waits && device_of(context) != device_of(buffer->context))
            join(&point, &model->issued[context]);
    release(model, step->buffer, &point);
}

static void memory_call(struct model *model, const struct step *step)
{
    model->verdict.may_block = step->blocking;
    if (!step->blocking)
        pool_call(model, step);
    else if (step->kind == ALLOCATE)
        allocate(model, step->buffer, &model->host);
    else
        blocking_free(model, step);
}

/* ---- Copies ---- */

/* Measured: a copy in the legacy stream is also in the legacy streams of the contexts that own its device memory. */
static uint32_t owners(const struct model *model, const struct step *step)
{
    const struct buffer *to = &model->program->buffers[step->transfers->to];
    const struct buffer *from = &model->program->buffers[step->transfers->from];
    if (model->program->streams[step->stream].kind != LEGACY)
        return 0;
    return !is_on_host(to) << to->context | !is_on_host(from) << from->context;
}

static bool is_blocking_legacy_call(const struct model *model, const struct step *step)
{
    return step->blocking && model->program->streams[step->stream].kind == LEGACY;
}

/*
 * Measured, against the documents: outside a blocking call in the legacy stream, NVIDIA's driver may do a copy's work
 * on host memory during the call, whatever the legacy stream's barrier says. A batch has also passed a fill of its
 * source.
 */
static void beware_early_copy(struct model *model, const struct step *step, const struct transfer *transfer)
{
    const struct buffer *to = &model->program->buffers[transfer->to], *from = &model->program->buffers[transfer->from];
    const struct buffer_state *source = &model->buffers[transfer->from], *destination = &model->buffers[transfer->to];
    struct actions certain = own_start(model, step->stream);
    if (uses(model->program, USE_PAPER) || !is_on_host(from) || is_blocking_legacy_call(model, step))
        return;
    if (from->words * sizeof(uint32_t) <= EARLY_READ_BYTES || from->memory == PAGEABLE)
        require(model, includes(&certain, &source->writer));
    if (step->kind == BATCH && from->memory != PAGEABLE)
        require(model, includes(&model->host, &source->writer));
    if (step->kind == BATCH && is_on_host(to))
        require(model, includes(&model->host, &destination->writer) && includes(&model->host, &destination->readers));
}

static void copy(struct model *model, const struct step *step)
{
    const struct transfer *transfer = step->transfers;
    const struct buffer *to = &model->program->buffers[transfer->to], *from = &model->program->buffers[transfer->from];
    /* "Peer-to-Peer Memory Copy": it follows all work on either device, and all later work follows it. */
    bool between_devices = step->blocking && !host_reaches(to) && !host_reaches(from) &&
                           device_of(to->context) != device_of(from->context);
    beware_early_copy(model, step, transfer);
    struct actions point = stream_start(model, step->stream);
    FOR_EACH_BIT (context, owners(model, step)) {
        struct actions theirs = between_devices ? model->issued[context] : stream_start(model, legacy_stream(context));
        join(&point, &theirs);
    }

    if (from->memory == PAGEABLE && !is_on_host(to)) {
        /* The source is staged before the call returns. Only the blocking call must first wait for the stream. */
        bool waits = uses(model->program, USE_PAPER) ? step->blocking : is_blocking_legacy_call(model, step);
        host_wait(model, waits ? &point : &nothing);
        write_buffer(model, transfer->to, read_source(model, transfer->from, &model->host), &point);
    } else {
        move(model, transfer, &point);
        bool both_on_host = is_on_host(to) && is_on_host(from), any_on_host = host_reaches(to) || host_reaches(from);
        if (both_on_host || to->memory == PAGEABLE || (step->blocking && any_on_host))
            host_wait(model, &point);
    }

    stream_reach(model, step->stream, &point);
    FOR_EACH_BIT (context, owners(model, step)) {
        stream_reach(model, legacy_stream(context), &point);
        if (between_devices)
            join(&model->barriers[context], &point);
    }
}

/* A batch is in stream order as a whole, and its copies are in none. */
static void batch(struct model *model, const struct step *step, struct actions *point)
{
    const struct actions start = *point;
    struct actions read_in_call = nothing;
    for (unsigned i = 0; i < step->transfer_count; i++) {
        const struct transfer *transfer = &step->transfers[i];
        const struct buffer *to = &model->program->buffers[transfer->to];
        const struct buffer *from = &model->program->buffers[transfer->from];
        beware_early_copy(model, step, transfer);
        struct actions own = transfer->order == IN_STREAM ? start : model->host;
        value seen = read_source(model, transfer->from, &own);
        if (transfer->order == DURING_CALL)
            join(&read_in_call, &own);
        join(&own, &start);
        write_buffer(model, transfer->to, seen, &own);
        join(point, &own);
        model->verdict.may_block |= to->memory == PAGEABLE || from->memory == PAGEABLE ||
                                    transfer->order == DURING_CALL || (is_on_host(to) && is_on_host(from));
    }
    join(&model->host, &read_in_call);
}

/* ---- Work, in a stream or as a node ---- */

static void work(struct model *model, const struct step *step, struct actions *point);

static void run_graph(struct model *model, int index, struct actions *point)
{
    const struct graph *graph = &model->program->graphs[index];
    struct actions start = *point, ends[MAX_NODES];
    for (unsigned i = 0; i < graph->node_count; i++) {
        ends[i] = start;
        FOR_EACH_BIT (earlier, graph->nodes[i].after)
            join(&ends[i], &ends[earlier]);
        work(model, &graph->nodes[i], &ends[i]);
        join(point, &ends[i]);
    }
}

static unsigned evaluate_condition(struct model *model, const struct step *step)
{
    return (expect(model, step, ANY_VALUE, 1) + 1) % step->times;
}

/* Measured: NVIDIA's driver may wait in a call on an interprocess event, and crashes if another context waits for it.
 */
static struct actions *use_event(struct model *model, const struct step *step)
{
    const struct event *event = &model->program->events[step->object];
    model->verdict.may_block |= event->kind == INTERPROCESS;
    if (event->kind == INTERPROCESS && !uses(model->program, USE_PAPER))
        require(model, event->context == context_of(model->program, step));
    return &model->events[step->object];
}

/* Moves `point` from the start of the work to its end. */
static void work(struct model *model, const struct step *step, struct actions *point)
{
    switch (step->kind) {
    case KERNEL:
    case HOST_FUNCTION: touch(model, step, point); break;
    case FILL: write_buffer(model, step->buffer, written_value(step->id, 0), point); break;
    case COPY: move(model, step->transfers, point); break;
    case BATCH: batch(model, step, point); break;
    case ALLOCATE: /* measured: the launch of a graph with memory may wait for its launch in another stream */
        model->verdict.may_block |= !uses(model->program, USE_PAPER);
        allocate(model, step->buffer, point);
        break;
    case FREE: release(model, step->buffer, point); break;
    case RECORD:
        act(model, point);
        *use_event(model, step) = *point;
        break;
    case WAIT: join(point, use_event(model, step)); break;
    case SIGNAL:
        require(model, is_empty(&model->flags[step->object]));
        act(model, point);
        model->flags[step->object] = *point;
        break;
    case AWAIT: /* the write comes first, since streams may share a queue */
        require(model, !is_empty(&model->flags[step->object]));
        join(point, &model->flags[step->object]);
        break;
    case HOLD: act(model, point); break;
    case GATE: {
        struct actions gate = act(model, point);
        join(&model->closed_gates, &gate);
        break;
    }
    case LAUNCH: /* it follows the graph's earlier launches, in whatever stream */
        join(point, &model->launches[step->object]);
        run_graph(model, step->object, point);
        model->launches[step->object] = *point;
        break;
    case CHILD: run_graph(model, step->object, point); break;
    case IF:
    case SWITCH:
        if ((evaluate_condition(model, step) == 0) == (step->kind == SWITCH))
            run_graph(model, step->object, point);
        break;
    case WHILE:
        while (evaluate_condition(model, step) && !model->verdict.illegal)
            run_graph(model, step->object, point);
        break;
    default: break;
    }
}

static bool is_hollow(const struct program *program, const struct step *step)
{
    if (step->kind != LAUNCH && step->kind != CHILD)
        return step->kind == EMPTY;
    const struct graph *graph = &program->graphs[step->object];
    for (unsigned i = 0; i < graph->node_count; i++)
        if (!is_hollow(program, &graph->nodes[i]))
            return false;
    return true;
}

static void stream_work(struct model *model, const struct step *step)
{
    /* Measured: a wait for an event without a record, or a graph without work, is no barrier. */
    if (step->kind == WAIT ? is_empty(use_event(model, step)) : is_hollow(model->program, step))
        return;
    struct actions point = (step->kind == WAIT ? light_start : stream_start)(model, step->stream);
    work(model, step, &point);
    stream_reach(model, step->stream, &point);
    if (step->kind == FILL && step->blocking && host_reaches(&model->program->buffers[step->buffer]))
        host_wait(model, &point);
}

/* ---- Calls ---- */

static void query(struct model *model, const struct step *step, const struct actions *point, bool is_exact)
{
    bool is_held = overlaps(point, &model->closed_gates), has_ended = is_exact && includes(&model->host, point);
    expect(model, step, is_held ? NOT_READY : has_ended ? READY : ANY_VALUE, 1);
}

static void call(struct model *model, const struct step *step)
{
    struct actions end = light_start(model, step->stream);
    switch (step->kind) {
    case HOST_ACCESS: touch(model, step, &model->host); break;
    case COPY: copy(model, step); break;
    case ALLOCATE:
    case FREE: memory_call(model, step); break;
    case TRIM: model->verdict.may_block = true; break;
    case PREFETCH: require(model, model->buffers[step->buffer].live); break; /* a hint, which may come at any time */
    case SYNC_EVENT: host_wait(model, use_event(model, step)); break;
    case QUERY_EVENT: query(model, step, use_event(model, step), true); break;
    case REPLACE_EVENT: *use_event(model, step) = nothing; break;
    case POLL_FLAG:
        require(model, !is_empty(&model->flags[step->object]));
        host_wait(model, &model->flags[step->object]);
        break;
    case OPEN_GATES: model->closed_gates = nothing; break;
    case SYNC_STREAM: host_wait(model, &end); break;
    case QUERY_STREAM: query(model, step, &model->streams[step->stream], false); break;
    case REPLACE_STREAM: /* the old stream's work goes on, and the new one may need resources */
        model->verdict.may_block = true;
        model->streams[step->stream] = nothing;
        break;
    case SYNC_CONTEXT: host_wait(model, &model->issued[context_of(model->program, step)]); break;
    default: stream_work(model, step); break;
    }
}

struct verdict model_step(struct model *model, const struct step *step)
{
    unsigned first_action = model->action_count;
    model->verdict = (struct verdict){0};
    model->plainly_before = model->host;
    join(&model->plainly_before, &model->own_work[step->stream]);
    call(model, step);
    for (unsigned i = first_action; i < MIN(model->action_count, MAX_ACTIONS); i++)
        model->own_work[step->stream].words[i / UINT64_WIDTH] |= UINT64_C(1) << i % UINT64_WIDTH;

    /* Streams may share a queue, so a closed gate may hold up any of them. */
    require(model, !model->verdict.may_block || is_empty(&model->closed_gates));
    return model->verdict;
}

void model_start(struct model *model, const struct program *program)
{
    *model = (struct model){program};
    for (unsigned i = 0; i < program->buffer_count; i++)
        if (!program->buffers[i].transient)
            model->buffers[i] = (struct buffer_state){.live = true, .holds = FIRST_INITIAL_VALUE + i};
}
