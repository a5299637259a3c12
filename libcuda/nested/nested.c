/* Dynamic parallelism. Kernels leave their launches as orders in a ring, and a worker carries them out while the
 * kernels run on. docs/dynamic-parallelism.md has the whole picture. */
#include "kmd-interface/environment.h"
#include "libcuda/base/worker.h"
#include "libcuda/device/semaphore.h"
#include "libcuda/nested/family.h"
#include "libcuda/nested/mailbox.h"
#include "libcuda/nested/start.h"
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/queue.h"
#include "libcuda/transfer/builtin.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_LANES = 128,         /* as many grids as a GPU runs at once */
    LANES_WITH_CHANNELS = 2, /* the others share the spare one */
    MAX_RUNNING = 128,       /* in a lane, so that its channel is never full */
    STEPS_PER_LOOK = 1024,   /* orders taken, and items started, before other jobs have their turn */
    LEAST_BACKLOG = 1 << 20, /* past so many orders, kernels' launches fail */
};

struct family {
    const struct module *module;
    struct kmd_grid first;
    struct semaphore *semaphore; /* rises by one when it is complete */
};

/* A parent as the GPU runs it. */
struct parent_grid {
    struct parent parent;     /* first, so that freeing the one frees the other */
    struct kmd_kernel kernel; /* its function's, with its own environment */
};

/* Work that is on its way, until the host has seen it end. */
struct flight {
    struct list link;
    uint64_t end; /* on its lane's timeline; later, of a parent, the mailbox's mark behind its orders */
    struct parent *parent;
};

/* A stream of the driver's that serves one line at a time, or a stream of the program's in which families begin. */
struct lane {
    struct list link;
    const _Atomic uint64_t *timeline;
    struct stream *stream; /* NULL for the program's */
    struct line *line;
    struct list flights; /* by rising end */
};

/* While it is a job, it holds the context. */
struct nest {
    struct context_hook hook;
    struct job job;
    struct context *context;

    struct lock lock; /* guards the rest */
    struct mailbox mailbox;
    struct families families;
    struct list busy_lanes, idle_lanes, exits;
    unsigned lane_count;
    bool is_job;
};

static struct nest *nest_of(const struct context *context)
{
    struct context_hook *hook = context->parts[PART_NEST];
    return hook ? CONTAINER_OF(hook, struct nest, hook) : NULL;
}

static void complete_family(struct family *family)
{
    family->semaphore->timeline++;
    semaphore_give(family->semaphore, (struct point){0});
    free(family);
}

/* Makes `grid` that of a new parent. */
static CUresult add_parent(struct nest *nest, struct family *family, struct line *home, struct kmd_grid *grid,
                           struct parent **added)
{
    struct parent_grid *own = malloc(sizeof *own);
    CUresult result = own ? families_add_parent(&nest->families, &own->parent, home, family) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result) {
        free(own);
        return result;
    }
    const struct target *target = nest->context->device->gpu->target;
    const struct module *module = family->module;
    own->kernel = *grid->kernel;
    const struct nested_environment environment = {nest->mailbox.room.address,
                                                   module->nesting->children.address,
                                                   module->cubin->kernel_count * sizeof(struct child),
                                                   own->parent.serial,
                                                   own->parent.depth,
                                                   kmd_kernel_reserve_local(target, &own->kernel, NOTES_BYTES)};
    kmd_kernel_set_environment(target, &own->kernel, FIRST_ENVIRONMENT_WORD, &environment, sizeof environment);
    grid->kernel = &own->kernel;
    *added = &own->parent;
    return CUDA_SUCCESS;
}

/* ---- Lanes ---- */

static struct lane *new_lane(void)
{
    struct lane *lane = malloc(sizeof *lane);
    if (lane)
        *lane = (struct lane){LIST_EMPTY_VALUE(lane->link), .flights = LIST_EMPTY_VALUE(lane->flights)};
    return lane;
}

static void free_flights(struct list *flights)
{
    LIST_FOR_EACH (flight, flights, struct flight, link)
        free(flight);
}

static void free_lanes(struct list *lanes)
{
    LIST_FOR_EACH (lane, lanes, struct lane, link) {
        free_flights(&lane->flights);
        free(lane);
    }
}

/* Those with channels go to the front. */
static void set_idle(struct nest *nest, struct lane *lane)
{
    list_append(lane->stream->shares_channel ? &nest->idle_lanes : nest->idle_lanes.next, &lane->link);
}

static CUresult add_lane(struct nest *nest)
{
    struct lane *lane = new_lane();
    CUresult result = lane ? stream_create_internal(nest->context, 0, &lane->stream) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result) {
        free(lane);
        return result;
    }
    lane->stream->runs_children = true;
    lane->stream->shares_channel = nest->lane_count++ >= LANES_WITH_CHANNELS;
    lane->timeline = lane->stream->timeline;
    set_idle(nest, lane);
    return CUDA_SUCCESS;
}

/* The line stays without one if all are busy. */
static CUresult find_lane(struct nest *nest, struct line *line)
{
    if (list_is_empty(&nest->idle_lanes) && nest->lane_count < MAX_LANES)
        TRY(add_lane(nest));
    if (list_is_empty(&nest->idle_lanes))
        return CUDA_SUCCESS;
    line->lane = CONTAINER_OF(nest->idle_lanes.next, struct lane, link);
    line->lane->line = line;
    list_remove(&line->lane->link);
    list_append(&nest->busy_lanes, &line->lane->link);
    return CUDA_SUCCESS;
}

static void release_lane(struct nest *nest, struct lane *lane)
{
    list_remove(&lane->link);
    if (lane->stream) {
        lane->line->lane = NULL;
        set_idle(nest, lane);
    } else {
        free(lane);
    }
}

/* ---- The job ---- */

/* Says whether any has ended. The orders of a parent may still lie in the ring, behind those of other grids. */
static bool land_flights(struct nest *nest)
{
    struct list parents = LIST_EMPTY_VALUE(parents);
    bool moved = false;
    LIST_FOR_EACH (lane, &nest->busy_lanes, struct lane, link) {
        uint64_t reached = *lane->timeline;
        for (bool is_last = false; !is_last; moved = true) {
            struct flight *flight = CONTAINER_OF(lane->flights.next, struct flight, link);
            struct line *line = lane->line;
            if (flight->end > reached)
                break;
            list_remove(&flight->link);
            if ((is_last = list_is_empty(&lane->flights)))
                release_lane(nest, lane);
            if (flight->parent) {
                list_append(&parents, &flight->link);
            } else {
                line_finish(&nest->families, line);
                free(flight);
            }
        }
    }
    uint32_t mark = list_is_empty(&parents) ? 0 : mailbox_mark(&nest->mailbox);
    LIST_FOR_EACH (flight, &parents, struct flight, link)
        flight->end = mark;
    list_move_all(&nest->exits, &parents);
    return moved;
}

static CUresult take_orders(struct nest *nest, bool *moved)
{
    struct whole_order order;
    for (unsigned step = 0; step < STEPS_PER_LOOK; step++) {
        CUresult result = mailbox_take(&nest->mailbox, &order);
        if (result == CUDA_ERROR_NOT_READY)
            break;
        TRY(result ?: families_take_order(&nest->families, &order.head));
        *moved = true;
    }
    LIST_FOR_EACH (flight, &nest->exits, struct flight, link) {
        if (!mailbox_has_passed(&nest->mailbox, flight->end))
            break;
        families_note_exit(&nest->families, flight->parent);
        list_remove(&flight->link);
        free(flight);
    }
    size_t backlog = nest->families.item_count + nest->families.parent_count;
    mailbox_tell(&nest->mailbox, backlog > MAX(nest->context->limits.pending_launches, LEAST_BACKLOG));
    return CUDA_SUCCESS;
}

static CUresult submit(struct nest *nest, struct line *line, const struct order *order, struct flight *flight)
{
    struct family *family = line->owner->family;
    struct stream *stream = line->lane->stream;
    char parameters[MAX_CHILD_PARAMETER_BYTES];
    struct work work;
    stream->partition = family->first.partition;
    if (order->kind != ORDER_LAUNCH)
        return transfer_by_order(order, stream);
    TRY(work_from_order(order, family->module, &family->first, parameters, &work));
    if (function_is_parent(work.kernel.function))
        TRY(add_parent(nest, family, line, &work.kernel.grid, &flight->parent));
    return start_work(stream, &work);
}

/* Items that are no parents follow one another in their lane, where the GPU keeps their order. */
static CUresult start_items(struct nest *nest, bool *moved)
{
    struct line *line;
    for (unsigned step = 0; step < STEPS_PER_LOOK && (line = families_ready_line(&nest->families)); step++) {
        if (line->running >= MAX_RUNNING) {
            line_defer(line);
            continue;
        }
        if (!line->lane)
            TRY(find_lane(nest, line));
        if (!line->lane)
            break;
        struct flight *flight = calloc(1, sizeof *flight);
        if (!flight)
            return CUDA_ERROR_OUT_OF_MEMORY;
        list_append(&line->lane->flights, &flight->link);
        struct item *item = line_start(&nest->families, line);
        CUresult result = submit(nest, line, &item->order, flight);
        free(item);
        TRY(result);
        flight->end = stream_point(line->lane->stream).value;
        *moved = true;
    }
    return CUDA_SUCCESS;
}

/* The call that began a family has long returned, so a failure can only end the context. What is left then stays until
 * the context is destroyed, since the GPU may still use it. */
static enum job_need look(struct job *job)
{
    struct nest *nest = CONTAINER_OF(job, struct nest, job);
    struct context *context = nest->context;
    CUresult result = context_check(context);
    lock_take(&nest->lock);
    bool moved = !result && land_flights(nest);
    submits_late = true;
    result = result ?: take_orders(nest, &moved) ?: start_items(nest, &moved);
    submits_late = false;
    bool goes_on = nest->is_job = !result && nest->families.parent_count;
    if (result)
        atomic_compare_exchange_strong(&context->status, &(CUresult){CUDA_SUCCESS}, result);
    lock_give(&nest->lock);
    if (!goes_on)
        context_release(context);
    return !goes_on ? JOB_HAS_ENDED : moved ? JOB_WAITS_ANEW : JOB_WAITS;
}

/* ---- A context's nest ---- */

static void end_nest(struct context_hook *hook)
{
    struct nest *nest = CONTAINER_OF(hook, struct nest, hook);
    families_end(&nest->families);
    free_lanes(&nest->busy_lanes);
    free_lanes(&nest->idle_lanes);
    free_flights(&nest->exits);
    mailbox_close(&nest->mailbox);
    free(nest);
}

/* A worker loads no module, so the kernels for copies and fills come now. */
static CUresult make_nest(struct context *context)
{
    TRY(builtins_load(context));
    struct nest *nest = malloc(sizeof *nest);
    if (!nest)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *nest = (struct nest){{.ending = end_nest},
                          {.look = look},
                          context,
                          LOCK_OF(RANK_NEST),
                          .busy_lanes = LIST_EMPTY_VALUE(nest->busy_lanes),
                          .idle_lanes = LIST_EMPTY_VALUE(nest->idle_lanes),
                          .exits = LIST_EMPTY_VALUE(nest->exits)};
    families_init(&nest->families, complete_family);
    CUresult result = mailbox_open(&nest->mailbox, context);
    if (result || context_attach(context, PART_NEST, &nest->hook) != &nest->hook)
        end_nest(&nest->hook);
    else
        queues_count_streams(context, LANES_WITH_CHANNELS + 1); /* and the stream that waits for them */
    return result;
}

static CUresult prepare(struct context *context)
{
    return nest_of(context) ? CUDA_SUCCESS : make_nest(context);
}

/* ---- The launch that begins a family ---- */

static CUresult start_job(struct nest *nest)
{
    if (nest->is_job)
        return CUDA_SUCCESS;
    if (!context_hold(nest->context))
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if ((nest->is_job = worker_add(&nest->job)))
        return CUDA_SUCCESS;
    context_release(nest->context);
    return fail(CUDA_ERROR_OUT_OF_MEMORY,
                "cannot start the thread that launches a kernel's children; raise `ulimit -u`");
}

static CUresult begin_family(struct nest *nest, struct kernel_work *kernel, struct flight *flight,
                             struct point *complete)
{
    TRY(mailbox_fit(&nest->mailbox, !nest->families.parent_count));
    TRY(start_job(nest));
    struct family *family = malloc(sizeof *family);
    CUresult result = family ? semaphore_take(&family->semaphore) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result) {
        free(family);
        return result;
    }
    family->module = CONTAINER_OF(kernel->function, struct module_function, function)->module;
    family->first = kernel->grid;
    *complete = (struct point){&family->semaphore->timeline, family->semaphore->timeline + 1};
    result = add_parent(nest, family, NULL, &kernel->grid, &flight->parent);
    if (result)
        complete_family(family);
    return result;
}

/* It takes over `spare` if the stream has no lane. Threads that share a stream may come here in any order. */
static void watch_for_end(struct nest *nest, struct flight *flight, struct point end, struct lane **spare)
{
    struct lane *lane = NULL;
    LIST_FOR_EACH (busy, &nest->busy_lanes, struct lane, link)
        lane = busy->timeline == end.timeline ? busy : lane;
    if (!lane) {
        lane = *spare;
        *spare = NULL;
        lane->timeline = end.timeline;
        list_append(&nest->busy_lanes, &lane->link);
    }
    struct list *behind = &lane->flights;
    while (behind->previous != &lane->flights && CONTAINER_OF(behind->previous, struct flight, link)->end > end.value)
        behind = behind->previous;
    flight->end = end.value;
    list_append(behind, &flight->link);
}

/* The lock is not held while the work is enqueued, since a stream that is full makes that wait for the job. */
static CUresult enqueue_parent(struct stream *stream, struct work *work, struct flight **flight, struct lane **spare)
{
    struct nest *nest = nest_of(stream->context);
    struct point complete, end = {0};
    lock_take(&nest->lock);
    CUresult result = begin_family(nest, &work->kernel, *flight, &complete);
    lock_give(&nest->lock);
    TRY(result);

    result = stream_enqueue_until(stream, work, complete, &end);
    lock_take(&nest->lock);
    if (end.timeline) {
        watch_for_end(nest, *flight, end, spare);
        *flight = NULL;
    } else {
        families_note_exit(&nest->families, (*flight)->parent);
    }
    lock_give(&nest->lock);
    workers_wake();
    return result;
}

static CUresult launch(struct stream *stream, const struct work *work)
{
    struct work own = *work;
    struct flight *flight = calloc(1, sizeof *flight);
    struct lane *spare = new_lane();
    CUresult result = flight && spare ? enqueue_parent(stream, &own, &flight, &spare) : CUDA_ERROR_OUT_OF_MEMORY;
    free(flight);
    free(spare);
    return result;
}

__attribute__((constructor)) static void set_hooks(void)
{
    nesting_hooks = (struct nesting_hooks){prepare, launch};
}
