/* The life of what is kept for a grid, and findings that name a thread. */
#include "softgpu/check/grid.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

enum { AXES = 3, CLUSTER_CLOCKS = 3 };

/* ---- Findings ---- */

/* Takes the next coordinates from a number in which x runs fastest. */
static void split(uint64_t *number, const uint32_t size[AXES], uint32_t index[AXES])
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        index[axis] = *number % size[axis];
        *number /= size[axis];
    }
}

void report_add_thread(struct report *report, const struct operation *operation, uint32_t block, unsigned warp,
                       unsigned lane)
{
    uint32_t cluster[AXES], clusters[AXES], threads[AXES], rank[AXES], origin[AXES], thread[AXES];
    for (unsigned axis = 0; axis < AXES; axis++) {
        cluster[axis] = operation->cluster[axis];
        clusters[axis] = operation->grid[axis] / cluster[axis];
        threads[axis] = operation->block[axis];
    }
    uint64_t rest = block;
    split(&rest, cluster, rank);
    split(&rest, clusters, origin);
    split(&(uint64_t){warp * WARP_LANES + lane % WARP_LANES}, threads, thread);
    if (lane < WARP_LANES)
        fprintf(report->text, "by thread (%u,%u,%u)", thread[0], thread[1], thread[2]);
    else
        fprintf(report->text, "by %swarp %u", lane == LANE_SEVERAL ? "several lanes of " : "", warp);
    fprintf(report->text, " of block (%u,%u,%u)\n", origin[0] * cluster[0] + rank[0], origin[1] * cluster[1] + rank[1],
            origin[2] * cluster[2] + rank[2]);
}

static void add_own_place(struct report *report, const struct warp *warp, unsigned lane, uint64_t address)
{
    const struct watched_warp *watch = warp->watched;
    const struct watched_grid *grid = watch->cluster->grid;
    fputs("  ", report->text);
    report_add_thread(report, grid->standing.operation, watch->cluster->first_block + warp->block->rank, warp->index,
                      lane);
    report_add_code(report, address);
    if (address - grid->code.start >= grid->code.bytes) {
        fputs("  called from\n", report->text);
        if (!report->place.line)
            *report->place.file = '\0';
        report_add_code(report, watch->last_call ?: grid->code.start);
    }
    if (grid->standing.operation->code)
        symbols->demangle(grid->standing.operation->code->name, report->place.function);
}

bool report_in_thread(struct report *report, struct warp *warp, unsigned lane, enum finding_kind kind, uint64_t other,
                      const char *format, ...)
{
    uint64_t address = warp->worker->step ? warp->worker->step->address : warp->address;
    if (!report_is_wanted(kind, watched_grid_of(warp)->is_of_library) ||
        !report_is_new(kind, address, other ?: (uintptr_t)watched_grid_of(warp)->standing.operation->code))
        return false;
    char *summary;
    va_list arguments;
    va_start(arguments, format);
    check_require_memory(vasprintf(&summary, format, arguments) >= 0);
    va_end(arguments);
    report_begin(report, kind, "%s", summary);
    free(summary);
    add_own_place(report, warp, lane, address);
    return true;
}

static void report_fault(struct warp *warp, unsigned lane, const struct sm_fault *fault, const char *cause)
{
    struct report report;
    if (warp->watched->reported_step == fault->pc)
        return;
    bool is_outside = fault->kind == SM_FAULT_ILLEGAL_ADDRESS;
    const struct code *code = code_at(fault->pc);
    if (fault->kind == SM_FAULT_TRAP && code && strstr(code->name, "assertfail"))
        cause = "an assertion fails";
    if (!report_in_thread(&report, warp, lane, is_outside ? FINDING_OUT_OF_BOUNDS : FINDING_FAULT, 0, "%s", cause))
        return;
    if (is_outside || region_around(fault->address))
        region_print(report.text, fault->address);
    report_end(&report);
}

static void add_path(struct report *report, const struct warp *warp, const struct path *path, uint64_t *last)
{
    bool waits = path->state != PATH_READY;
    uint64_t address = path->address - (waits ? SASS_INSTRUCTION_BYTES : 0);
    fprintf(report->text, "  in block (%u,%u,%u), lanes %#x of warp %u %s %s\n", warp->block->index[0],
            warp->block->index[1], warp->block->index[2], path->lanes, warp->index, waits ? "wait" : "run",
            address == *last ? "there too" : "at");
    if (address != *last)
        report_add_code(report, address);
    *last = address;
}

static void add_all_paths(struct report *report, const struct cluster *cluster)
{
    uint64_t last = 0;
    for (unsigned rank = 0; rank < cluster->grid->cluster_blocks; rank++) {
        for (unsigned index = 0; index < cluster->grid->block_warps; index++) {
            const struct warp *warp = cluster->blocks[rank].warps[index];
            if (warp->active)
                add_path(report, warp, &(struct path){warp->address, warp->active}, &last);
            for (unsigned path = 0; path < warp->path_count; path++)
                add_path(report, warp, &warp->paths[path], &last);
        }
    }
}

static void report_stop(struct warp *warp, unsigned lane, const struct sm_fault *fault, const char *cause)
{
    struct report report;
    if (fault->kind != SM_FAULT_DEADLOCK) {
        report_fault(warp, lane, fault, cause);
    } else if (report_is_new(FINDING_HANG, fault->pc, 0)) {
        report_begin(&report, FINDING_HANG, "every thread of a block waits for another");
        add_all_paths(&report, warp->block->cluster);
        report_end(&report);
    }
}

static void answer_interruption(UNUSED struct worker *worker, struct warp *warp)
{
    enum { MOST_CLUSTERS = 4 };
    struct watched_cluster *cluster = warp->watched->cluster;
    unsigned interruption = signals_interruption;
    if (LIKELY(interruption % 2 == 0) || cluster->interruption == interruption)
        return;
    cluster->interruption = interruption;
    if (cluster->grid->answers++ >= MOST_CLUSTERS)
        return;
    struct report report;
    report_begin(&report, FINDING_HANG, "the program was interrupted while a kernel ran");
    add_all_paths(&report, warp->block->cluster);
    report_end(&report);
}

/* ---- Clusters ---- */

static size_t shared_words(const struct watched_grid *grid)
{
    return divide_up(grid->shared.bytes, WORD_BYTES);
}

static bool cluster_created(struct cluster *cluster)
{
    const struct grid *grid = cluster->grid;
    struct watched_cluster *watched = cluster->watched = check_allocate(sizeof *watched);
    unsigned words = grid->cluster_blocks * grid->block_warps + 1;
    *watched = (struct watched_cluster){grid->launch.watched, words, 0, grid->cluster_blocks, grid->block_warps};
    watched->fenced = check_allocate(CLUSTER_CLOCKS * words * sizeof *watched->fenced);
    watched->arrived = watched->fenced + words;
    watched->passed = watched->arrived + words;
    for (unsigned rank = 0; rank < watched->blocks; rank++) {
        struct watched_block *block = &watched->each[rank];
        block->undefined = check_allocate(shared_words(watched->grid) * WORD_BYTES);
        block->touches = check_allocate(shared_words(watched->grid) * SHARED_TOUCHES * sizeof(touch));
        block->clocks = check_allocate(BLOCK_CLOCKS * words * sizeof *block->clocks);
        for (unsigned index = 0; index < grid->block_warps; index++) {
            struct watched_warp *watch = cluster->blocks[rank].warps[index]->watched = check_allocate(sizeof *watch);
            *watch = (struct watched_warp){watched, block, rank * grid->block_warps + index,
                                           .known = check_allocate(words * sizeof *watch->known)};
        }
    }
    return true;
}

static void empty_warp(struct watched_warp *watch)
{
    free(watch->lane_times);
    free(watch->bits);
    free(watch->local_undefined);
    ARRAY_FREE(&watch->copies.flights);
    ARRAY_FREE(&watch->products.flights);
    ARRAY_FREE(&watch->issued);
    *watch = (struct watched_warp){watch->cluster, watch->block, watch->number, 1, watch->known};
    memset(watch->known, 0, watch->cluster->clock_words * sizeof *watch->known);
}

static void empty_cluster(struct cluster *cluster)
{
    struct watched_cluster *watched = cluster->watched;
    ARRAY_FOR_EACH (transaction, &watched->transactions) {
        free(transaction->clock);
        ARRAY_FREE(&transaction->flights);
    }
    ARRAY_FREE(&watched->transactions);
    for (unsigned rank = 0; rank < watched->blocks; rank++)
        for (unsigned index = 0; index < watched->block_warps; index++)
            empty_warp(cluster->blocks[rank].warps[index]->watched);
}

/* The touches of shared memory stay. Those of another cluster count as none. */
static void cluster_started(struct cluster *cluster)
{
    struct watched_cluster *watched = cluster->watched;
    size_t clock_bytes = watched->clock_words * sizeof(uint32_t);
    empty_cluster(cluster);
    watched->first_block = cluster->number * watched->blocks;
    memset(watched->fenced, 0, CLUSTER_CLOCKS * clock_bytes);
    for (struct watched_block *block = watched->each; block < watched->each + watched->blocks; block++) {
        *block = (struct watched_block){block->undefined, block->touches, block->clocks};
        memset(block->undefined, UINT8_MAX, watched->grid->shared.bytes);
        memset(block->clocks, 0, BLOCK_CLOCKS * clock_bytes);
    }
}

static void release_held(void *region)
{
    region_release(region);
}

static void cluster_ends(struct cluster *cluster)
{
    struct watched_cluster *watched = cluster->watched;
    empty_cluster(cluster);
    for (unsigned rank = 0; rank < watched->blocks; rank++) {
        for (unsigned index = 0; index < watched->block_warps; index++) {
            free(cluster->blocks[rank].warps[index]->watched->known);
            free(cluster->blocks[rank].warps[index]->watched);
        }
        free(watched->each[rank].undefined);
        free(watched->each[rank].touches);
        free(watched->each[rank].clocks);
    }
    tdestroy(watched->held, release_held);
    free(watched->fenced);
    free(watched);
}

static void barrier_completes(struct block *block, unsigned number)
{
    barriers_judge(block, number);
    order_complete_barrier(block, number);
}

static const struct sm_watcher watcher = {
    .cluster_created = cluster_created,
    .cluster_started = cluster_started,
    .cluster_ends = cluster_ends,
    .turn = answer_interruption,
    .step = watch_step,
    .barrier_completes = barrier_completes,
    .cluster_barrier_completes = order_complete_cluster_barrier,
    .copy = access_copy,
    .matrix_read = access_matrix,
    .transaction = flights_signal,
    .fault = report_stop,
};

/* ---- Grids ---- */

void check_grid_starts(struct sm_launch *launch, const struct check_release *releases, unsigned count)
{
    struct watched_grid *grid = check_allocate(sizeof *grid);
    grid->shared = (struct range){0, launch->shared_bytes};
    check_lock();
    streams_catch_up();
    streams_take_launch(launch->space, releases, count, &grid->standing, &grid->shared);
    struct operation *operation = grid->standing.operation;
    const struct code *code = operation->code = code_at(launch->program_address);
    for (unsigned axis = 0; axis < AXES; axis++) {
        operation->grid[axis] = launch->grid[axis];
        operation->block[axis] = launch->block[axis];
        operation->cluster[axis] = MAX(launch->cluster[axis], 1);
    }
    check_unlock();
    if (!code || code->is_internal) { /* the driver has told of the copy or fill that it does */
        free(grid);
        return;
    }
    grid->code = code->node.range;
    grid->is_of_library = code->is_of_library;
    launch->watcher = &watcher;
    launch->watched = grid;
    signals_running_grids++;
}

void check_grid_ended(struct sm_launch *launch)
{
    struct watched_grid *grid = launch->watched;
    signals_running_grids--;
    for (uint64_t i = 0; i < grid->published_count; i++)
        free(grid->published[i]);
    free(grid->published);
    free(grid);
}
