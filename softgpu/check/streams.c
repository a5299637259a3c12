/* The order of the program's work, as vector clocks over its streams. It is the order that the program asked for, not
 * the one in which the work happened to run. All threads of the host count as one. */
#include "softgpu/check/process.h"
#include "softgpu/sm/machine.h"
#include "util/array.h"

#include <string.h>

enum { KEPT_MARKS = 1024 };

/* What comes before a point of a timeline. */
struct mark {
    uint64_t value;
    struct stream_clock clock;
};

/* An operation whose turn has not come. A kernel's comes when the GPU starts it, and another's when `point` is reached.
 */
struct pending {
    struct pending *next;
    struct observed_point point;
    struct standing standing;
    union {
        struct range range; /* that is freed, or of a kernel's shared memory */
        struct observed_transfer transfer;
        struct observed_memory memory;
    };
    bool is_due;
};

struct stream {
    struct observed_stream seen;
    unsigned slot;
    ARRAY(struct mark) marks; /* rising. For an older point the first stands in, which claims too much order */
    struct pending *launches, **last_launch;
};

struct operation *operation_chunks[1 << (UINT32_WIDTH - OPERATION_CHUNK_BITS)];

static ARRAY(struct stream *) streams;
static struct stream_clock clocks[STREAM_SLOTS], host_clock;
static struct pending *effects, **last_effect = &effects;

static void join(struct stream_clock *clock, const struct stream_clock *other)
{
    for (unsigned slot = 0; slot < STREAM_SLOTS; slot++)
        clock->ticks[slot] = MAX(clock->ticks[slot], other->ticks[slot]);
    clock->is_gated |= other->is_gated;
}

/* Whatever opened a gate had been submitted by now. */
static void host_joins(const struct stream_clock *clock)
{
    join(&host_clock, clock);
    for (unsigned slot = 0; clock->is_gated && slot < STREAM_SLOTS; slot++)
        join(&host_clock, &clocks[slot]);
    host_clock.is_gated = false;
}

static struct stream *find_stream(const volatile void *timeline)
{
    ARRAY_FOR_EACH (stream, &streams)
        if ((*stream)->seen.point.timeline == timeline)
            return *stream;
    return NULL;
}

/* Puts the stream behind the host, and behind those with which it takes turns. */
static struct stream *enter(const struct observed_stream *seen)
{
    struct stream *stream = find_stream(seen->point.timeline);
    if (!stream) {
        stream = check_allocate(sizeof *stream);
        *stream = (struct stream){.slot = streams.count % STREAM_SLOTS, .last_launch = &stream->launches};
        check_require_memory(ARRAY_PUSH(&streams, stream));
    }
    stream->seen = *seen;
    struct stream_clock *clock = &clocks[stream->slot];
    if (clock->is_gated && host_clock.ticks[stream->slot] == clock->ticks[stream->slot] &&
        *seen->point.timeline >= seen->point.value)
        clock->is_gated = false; /* the host has seen the stream end */
    clock->is_gated |= seen->is_late;
    join(clock, &host_clock);
    ARRAY_FOR_EACH (other, &streams) {
        const struct observed_stream *its = &(*other)->seen;
        if (its->context == seen->context && its->is_blocking && seen->is_blocking && its->is_legacy != seen->is_legacy)
            join(clock, &clocks[(*other)->slot]);
    }
    return stream;
}

static void mark(struct stream *stream, uint64_t value)
{
    if (stream->marks.count && stream->marks.items[stream->marks.count - 1].value >= value)
        value = stream->marks.items[--stream->marks.count].value;
    if (stream->marks.count == 2 * KEPT_MARKS) {
        memcpy(stream->marks.items, stream->marks.items + KEPT_MARKS, KEPT_MARKS * sizeof(struct mark));
        stream->marks.count = KEPT_MARKS;
    }
    check_require_memory(ARRAY_PUSH(&stream->marks, (struct mark){value, clocks[stream->slot]}));
}

/* A timeline that is no stream's here belongs to another process. */
static const struct stream_clock *clock_at(struct observed_point point)
{
    static const struct stream_clock nothing, unseen = {.is_gated = true};
    const struct stream *stream = find_stream(point.timeline);
    if (!stream || !stream->marks.count)
        return point.timeline && point.value && !stream ? &unseen : &nothing;
    size_t index = stream->marks.count - 1;
    while (index && stream->marks.items[index].value > point.value)
        index--;
    return &stream->marks.items[index].clock;
}

static struct operation *add_operation(enum operation_kind kind, const struct stack *stack)
{
    static uint32_t count;
    struct operation **chunk = &operation_chunks[++count >> OPERATION_CHUNK_BITS];
    if (!*chunk)
        *chunk = check_allocate(sizeof **chunk << OPERATION_CHUNK_BITS);
    *operation_at(count) = (struct operation){count, .kind = kind, .stack = stack};
    return operation_at(count);
}

/* It returns with the lock held. */
static struct pending *begin(const struct observed_stream *seen, enum operation_kind kind)
{
    const struct stack *stack = stack_capture();
    check_lock();
    struct stream *stream = enter(seen);
    struct operation *operation = add_operation(kind, stack);
    operation->slot = stream->slot;
    operation->is_late = seen->is_late;
    operation->tick = ++clocks[stream->slot].ticks[stream->slot];
    struct pending *pending = check_allocate(sizeof *pending), ***last = &last_effect;
    *pending = (struct pending){NULL, seen->point, {operation, clocks[stream->slot]}};
    if (kind == OPERATION_KERNEL)
        last = &stream->last_launch;
    if (kind != OPERATION_COPY && kind != OPERATION_FILL) /* their points are not yet known */
        mark(stream, seen->point.value);
    **last = pending;
    *last = &pending->next;
    return pending;
}

static void apply(const struct pending *effect)
{
    const struct operation *operation = effect->standing.operation;
    if (operation->kind == OPERATION_ALLOCATE)
        region_add(&effect->memory, operation->stack, operation->number);
    else if (operation->kind == OPERATION_FREE)
        regions_free(effect->range, operation->stack, &effect->standing);
    else
        transfer_apply(&effect->transfer, &effect->standing);
}

static bool find_due_effects(void)
{
    bool found = false;
    for (struct pending *effect = effects; effect; effect = effect->next)
        if (!effect->is_due && *effect->point.timeline >= effect->point.value)
            found = effect->is_due = true;
    return found;
}

void streams_catch_up(void)
{
    /* The GPU goes on meanwhile. Once a search finds nothing new, no effect can overtake one that it follows. */
    while (find_due_effects())
        continue;
    struct pending **link = &effects;
    while (*link) {
        struct pending *effect = *link;
        if (effect->is_due) {
            *link = effect->next;
            apply(effect);
            free(effect);
        } else {
            link = &effect->next;
        }
    }
    last_effect = link;
}

static void end_effect(void)
{
    streams_catch_up();
    check_unlock();
}

static const char *host_address(const struct sm_space *space, uint64_t address)
{
    struct sm_mapping mapping;
    return space->translate(space->owner, address, &mapping) ? (char *)mapping.host + (address - mapping.address)
                                                             : NULL;
}

/* A semaphore may reach a timeline through a second mapping of its page. */
static struct stream *find_released_stream(const struct sm_space *space, uint64_t address)
{
    struct stream *direct = find_stream((void *)address);
    const char *word = direct ? NULL : host_address(space, address);
    if (word)
        ARRAY_FOR_EACH (stream, &streams)
            if (host_address(space, (uint64_t)(*stream)->seen.point.timeline) == word)
                return *stream;
    return direct;
}

/* A release may hold only the low half of its value. */
static int32_t distance_to(const struct pending *launch, const struct check_release *release)
{
    return (int32_t)(release->payload - launch->point.value);
}

void streams_take_launch(const struct sm_space *space, const struct check_release *releases, unsigned count,
                         struct standing *standing, struct range *shared)
{
    for (const struct check_release *release = releases; release < releases + count; release++) {
        struct stream *stream = find_released_stream(space, release->address);
        while (stream && stream->launches && distance_to(stream->launches, release) >= 0) {
            struct pending launch = *stream->launches;
            free(stream->launches);
            if (!(stream->launches = launch.next))
                stream->last_launch = &stream->launches;
            if (!distance_to(&launch, release)) { /* an earlier one never ran */
                *standing = launch.standing;
                *shared = launch.range;
                return;
            }
        }
    }
    *standing = (struct standing){add_operation(OPERATION_KERNEL, stack_capture()), {.is_gated = true}};
}

void streams_show_to_host(const struct standing *standing)
{
    check_lock();
    host_joins(&standing->clock);
    check_unlock();
}

void operation_print(FILE *text, const struct operation *operation)
{
    static const char *const names[] = {
        [OPERATION_KERNEL] = "kernel ",         [OPERATION_COPY] = "a copy", [OPERATION_FILL] = "a fill",
        [OPERATION_ALLOCATE] = "an allocation", [OPERATION_FREE] = "a free",
    };
    char kernel[FRAME_TEXT_BYTES];
    symbols->demangle(operation->code ? operation->code->name : "", kernel);
    fprintf(text, "%s%s in stream %u, from\n", names[operation->kind], kernel, operation->slot);
}

/* ---- What the driver tells ---- */

static void allocated(const struct observed_memory *memory, const struct observed_stream *stream)
{
    if (stream) {
        begin(stream, OPERATION_ALLOCATE)->memory = *memory;
        end_effect();
        return;
    }
    const struct stack *stack = stack_capture();
    check_lock();
    streams_catch_up();
    region_add(memory, stack, 0);
    check_unlock();
}

static void freed(struct range range, const struct observed_stream *stream)
{
    if (stream) {
        begin(stream, OPERATION_FREE)->range = range;
        end_effect();
        return;
    }
    const struct stack *stack = stack_capture();
    check_lock();
    streams_catch_up();
    regions_free(range, stack, NULL);
    check_unlock();
}

static void launching(const struct observed_stream *stream, struct range shared)
{
    begin(stream, OPERATION_KERNEL)->range = shared;
    check_unlock();
}

static void transferring(const struct observed_stream *stream, const struct observed_transfer *transfer)
{
    begin(stream, transfer->is_fill ? OPERATION_FILL : OPERATION_COPY)->transfer = *transfer;
    end_effect();
}

static void advanced(const struct observed_stream *seen)
{
    check_lock();
    mark(enter(seen), seen->point.value);
    check_unlock();
}

static void stream_waits(const struct observed_stream *seen, struct observed_point point)
{
    check_lock();
    join(&clocks[enter(seen)->slot], clock_at(point));
    check_unlock();
}

static void stream_gated(const struct observed_stream *seen)
{
    check_lock();
    clocks[enter(seen)->slot].is_gated = true;
    check_unlock();
}

static void host_saw(struct observed_point point)
{
    check_lock();
    host_joins(clock_at(point));
    check_unlock();
}

static void host_saw_context(const void *context, bool only_blocking)
{
    check_lock();
    ARRAY_FOR_EACH (stream, &streams)
        if ((*stream)->seen.context == context && (!only_blocking || (*stream)->seen.is_blocking))
            host_joins(&clocks[(*stream)->slot]);
    streams_catch_up();
    check_unlock();
}

void streams_observe(struct observer *observer)
{
    observer->allocated = allocated;
    observer->freed = freed;
    observer->launching = launching;
    observer->transferring = transferring;
    observer->advanced = advanced;
    observer->stream_waits = stream_waits;
    observer->stream_gated = stream_gated;
    observer->host_saw = host_saw;
    observer->host_saw_context = host_saw_context;
}
