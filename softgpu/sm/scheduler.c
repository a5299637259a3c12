/*
 * The pool of workers, and how grids share it.
 *
 * A worker takes the first grid that has work, moves it to the back, and runs it for one slice: one cluster after
 * another until the budget is spent. A cluster that has not ended by then is parked in its grid. Parked clusters are
 * resumed before new ones start, which keeps few resident, unless one seems to wait: then more start, up to what a real
 * GPU holds at once. Clusters that wait for their wave (wave.h) are set aside until that many have started.
 */
#include "softgpu/sm/machine.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLICE_JUMPS = 8192,
    SLICES_PER_NEW_CLUSTER = 32, /* for a wait that does not look like one */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t work, slice_ended;
    struct list grids, workers;
    unsigned started, idle;
    _Atomic uint64_t last_version;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, LIST_EMPTY_VALUE(pool.grids),
          LIST_EMPTY_VALUE(pool.workers)};

static void *work(void *argument);

static unsigned host_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores);
}

/* Wakes a worker, or starts one if there is a core for it. Gives false if there is no worker at all. */
static bool call_worker(void)
{
    static unsigned most_workers;
    if (!most_workers)
        most_workers = host_cores();
    if (pool.idle || pool.started == most_workers) {
        pthread_cond_signal(&pool.work);
        return true;
    }

    /* The program's signals are not ours to take. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    struct worker *worker = calloc(1, sizeof *worker);
    if (worker && !pthread_create(&thread, NULL, work, worker)) {
        pthread_setname_np(thread, "softgpu-sm");
        pthread_detach(thread);
        list_append(&pool.workers, &worker->link);
        pool.started++;
    } else {
        free(worker);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool.started;
}

static bool can_start_cluster(const struct grid *grid)
{
    return grid->next_cluster < grid->cluster_count && grid->resident < grid->most_resident;
}

static bool is_over(const struct grid *grid)
{
    return !grid->running && (grid->stopping || (!grid->resident && grid->next_cluster >= grid->cluster_count));
}

static bool has_work(const struct grid *grid)
{
    return is_over(grid) || (!grid->stopping && (!list_is_empty(&grid->parked) || can_start_cluster(grid)));
}

static struct grid *next_grid(void)
{
    LIST_FOR_EACH (grid, &pool.grids, struct grid, link)
        if (has_work(grid))
            return grid;
    return NULL;
}

/* Gives a parked cluster, or NULL after making room for a new one. */
static struct cluster *take_cluster(struct grid *grid)
{
    bool wants_more = grid->wants_more || grid->slices % SLICES_PER_NEW_CLUSTER == 0;
    if (list_is_empty(&grid->parked) || (wants_more && can_start_cluster(grid))) {
        grid->resident++;
        return NULL;
    }
    struct cluster *cluster = CONTAINER_OF(grid->parked.next, struct cluster, link);
    list_remove(&cluster->link);
    return cluster;
}

/* Gives true if the cluster has threads left. One that ends lends its memory to the next. */
static bool run_clusters(struct worker *worker, struct cluster *cluster)
{
    struct grid *grid = worker->grid;
    if (setjmp(worker->on_stop)) {
        fesetround(FE_TONEAREST);
        return !worker->fault.kind;
    }
    while (cluster_run(worker, cluster)) {
        uint64_t number = atomic_fetch_add(&grid->next_cluster, 1);
        if (number >= grid->cluster_count)
            return false;
        cluster_start(cluster, number);
    }
    return true;
}

static void park_gathered(struct grid *grid)
{
    LIST_FOR_EACH (cluster, &grid->gathered, struct cluster, link) {
        cluster->wave.state = WAVE_PAST;
        list_remove(&cluster->link);
        list_append(&grid->parked, &cluster->link);
    }
    grid->gathered_count = 0;
}

/* `cluster` is NULL if it has ended. A wave goes on when it is whole, or when a latecomer may be waiting for it and
 * all the others have had a turn. */
static void put_back(struct grid *grid, struct cluster *cluster)
{
    bool gathers = cluster && cluster->wave.state == WAVE_WAITS;
    if (cluster)
        list_append(gathers ? &grid->gathered : &grid->parked, &cluster->link);
    else
        grid->resident--;
    grid->gathered_count += gathers;
    if (!can_start_cluster(grid) &&
        (grid->gathered_count == grid->resident || (cluster && !gathers && !grid->starting)))
        park_gathered(grid);
}

static void begin_slice(struct worker *worker, struct grid *grid)
{
    const struct sm_space *space = grid->launch.space;
    if (worker->mapping_version != space->mapping_version)
        memset(worker->tlb, 0, sizeof worker->tlb);
    worker->mapping_version = space->mapping_version;
    worker->code_version = space->code_version;
    worker->grid = grid;
    worker->budget = SLICE_JUMPS;
    worker->polled = false;
    worker->page_steps = NULL;
    memset(worker->banks, 0, sizeof worker->banks);
    worker->counts = (struct sm_counts){0};
    worker->fault.kind = SM_FAULT_NONE;
}

/* Called and left with the lock held. */
static void run_slice(struct worker *worker, struct grid *grid)
{
    grid->slices++;
    grid->running++;
    struct cluster *cluster = take_cluster(grid);
    bool starts = !cluster;
    grid->starting += starts;
    list_remove(&grid->link);
    list_append(&pool.grids, &grid->link);
    begin_slice(worker, grid);

    /* A grid that ends within its first slice is not worth a second worker. */
    struct grid *other = next_grid();
    if (other && (other != grid || grid->slices > 1))
        call_worker();
    pthread_mutex_unlock(&pool.lock);

    code_trim(worker);
    if (starts)
        cluster = cluster_create(worker, grid);
    bool no_memory = !cluster, unfinished = cluster && run_clusters(worker, cluster);
    if (!unfinished)
        cluster_destroy(worker, cluster);
    else if (worker->polled)
        sched_yield();

    pthread_mutex_lock(&pool.lock);
    grid->starting -= starts;
    if (grid->launch.counts)
        counts_add(grid->launch.counts, &worker->counts);
    put_back(grid, unfinished ? cluster : NULL);
    if (no_memory && !grid->stopping)
        fault_of_grid(grid, SM_FAULT_NO_MEMORY, "the host has no memory for a block");
    if (worker->fault.kind && !grid->stopping) {
        grid->fault = worker->fault;
        grid->stopping = true;
    }
    grid->wants_more = worker->polled;
    grid->running--;
    worker->grid = NULL;
    pthread_cond_broadcast(&pool.slice_ended);
}

/* Called and left with the lock held. */
static void finish(struct worker *worker, struct grid *grid)
{
    list_remove(&grid->link);
    if (next_grid())
        call_worker();
    pthread_mutex_unlock(&pool.lock);
    park_gathered(grid);
    LIST_FOR_EACH (cluster, &grid->parked, struct cluster, link)
        cluster_destroy(worker, cluster);
    grid->launch.done(grid->launch.argument, grid->fault.kind ? &grid->fault : NULL);
    free(grid);
    pthread_mutex_lock(&pool.lock);
}

static void *work(void *argument)
{
    /* A thread inherits its maker's rounding mode, and whether subnormals are flushed. */
    fesetenv(FE_DFL_ENV);
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        struct grid *grid = next_grid();
        if (!grid) {
            pool.idle++;
            pthread_cond_wait(&pool.work, &pool.lock);
            pool.idle--;
        } else if (is_over(grid)) {
            finish(argument, grid);
        } else {
            run_slice(argument, grid);
        }
    }
    return NULL;
}

bool sm_start(const struct sm_launch *launch)
{
    struct grid *grid = calloc(1, sizeof *grid);
    if (!grid)
        return false;
    grid->launch = *launch;
    list_init(&grid->parked);
    list_init(&grid->gathered);
    grid_measure(grid);

    pthread_mutex_lock(&pool.lock);
    bool has_worker = call_worker();
    if (has_worker)
        list_append(&pool.grids, &grid->link);
    pthread_mutex_unlock(&pool.lock);
    if (!has_worker)
        free(grid);
    return has_worker;
}

void sm_cancel(const void *argument)
{
    pthread_mutex_lock(&pool.lock);
    LIST_FOR_EACH (grid, &pool.grids, struct grid, link)
        if (grid->launch.argument == argument && !grid->stopping)
            fault_of_grid(grid, SM_FAULT_CANCELLED, "cancelled");
    pthread_cond_signal(&pool.work);
    pthread_mutex_unlock(&pool.lock);
}

struct sm_space *sm_space_create(const struct sm_model *model, sm_translate_fn *translate, void *owner)
{
    struct sm_space *space = malloc(sizeof *space);
    if (space)
        *space = (struct sm_space){model, translate, owner, ++pool.last_version, ++pool.last_version};
    return space;
}

void sm_space_destroy(struct sm_space *space)
{
    free(space);
}

static bool holds_older_mappings(const struct sm_space *space, uint64_t version)
{
    LIST_FOR_EACH (worker, &pool.workers, struct worker, link)
        if (worker->grid && worker->grid->launch.space == space && worker->mapping_version < version)
            return true;
    return false;
}

void sm_invalidate_mappings(struct sm_space *space)
{
    pthread_mutex_lock(&pool.lock);
    uint64_t version = ++pool.last_version;
    space->mapping_version = version;
    while (holds_older_mappings(space, version))
        pthread_cond_wait(&pool.slice_ended, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void sm_invalidate_code(struct sm_space *space)
{
    space->code_version = ++pool.last_version;
}
