/* Makes the blocks and warps of a cluster, and lets its warps take turns. A cluster never runs on two workers at once.
 */
#include "softgpu/sm/history.h"
#include "softgpu/sm/instructions.h"
#include "softgpu/sm/watcher.h"

#include <stdlib.h>

enum {
    TURN_COST = 2,        /* in jumps: so that a slice of tiny blocks ends too */
    MOST_GANG_WARPS = 16, /* more gain nothing, since their registers push each other out of the host's cache */
    MOST_SPARE_BYTES = 16 * MIB,
};

struct storage {
    struct storage *next; /* among a worker's spares */
    size_t bytes;
    _Alignas(struct warp) uint8_t memory[];
};

static uint64_t volume(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

/* The coordinates of item `number`, with x running fastest. */
static void locate(uint64_t number, const uint32_t size[3], uint32_t index[3])
{
    for (unsigned axis = 0; axis < 3; axis++) {
        bool fits = number < size[axis];
        index[axis] = fits ? number : number % size[axis];
        number = fits ? 0 : number / size[axis];
    }
}

void grid_measure(struct grid *grid)
{
    const struct sm_model *model = model_of(grid);
    struct sm_launch *launch = &grid->launch;
    bool divides = true;
    for (unsigned axis = 0; axis < 3; axis++) {
        launch->cluster[axis] = MAX(launch->cluster[axis], 1);
        grid->clusters[axis] = launch->grid[axis] / launch->cluster[axis];
        divides &= launch->grid[axis] % launch->cluster[axis] == 0;
    }
    uint64_t threads = volume(launch->block);
    if (!threads || threads > MAX_BLOCK_WARPS * WARP_LANES || volume(launch->cluster) > MAX_CLUSTER_BLOCKS ||
        !divides || launch->registers > MAX_REGISTERS || launch->barriers > BLOCK_BARRIERS ||
        launch->shared_bytes > model->shared_bytes ||
        (uint64_t)launch->local_low_bytes + launch->local_high_bytes > WINDOW_BYTES) {
        fault_of_grid(grid, SM_FAULT_OUT_OF_RANGE, "no SM can hold a block or a cluster of this size");
        return;
    }
    grid->block_threads = threads;
    grid->block_warps = divide_up(threads, WARP_LANES);
    bool is_step_by_step = launch->watcher || launch->check_hazards || launch->counts;
    grid->gang_warps = is_step_by_step ? 1 : MIN(grid->block_warps, MOST_GANG_WARPS);
    grid->cluster_blocks = volume(launch->cluster);
    grid->cluster_count = volume(grid->clusters);

    unsigned sm_blocks = MIN(model->blocks, model->warps / grid->block_warps);
    sm_blocks = MIN(sm_blocks, model->shared_bytes / MAX(launch->shared_bytes, 1));
    grid->most_resident = launch->cooperative ? UINT32_MAX : model->count * sm_blocks / grid->cluster_blocks;
}

void fill_with_junk(void *memory, size_t bytes)
{
    uint32_t *words = memory;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = JUNK;
}

/* Only the first block in this memory starts with JUNK. Later ones find what the one before left, as on hardware. */
static bool make_warp(struct warp *warp, struct block *block, unsigned index)
{
    const struct sm_launch *launch = &block->cluster->grid->launch;
    memset(warp, 0, offsetof(struct warp, rows[ROW_UNIFORM]));
    warp->block = block;
    warp->index = index;
    warp->is_last = index + 1 == block->cluster->grid->block_warps;
    warp->shared = (struct window){block->shared, block->rank << WINDOW_BITS, launch->shared_bytes};
    fill_with_junk(&warp->rows[ROW_UNIFORM], (ROW_REGISTER - ROW_UNIFORM + launch->registers) * sizeof(struct row));
    for (unsigned predicate = 0; predicate < PREDICATE_TRUE; predicate++) {
        warp->predicates[predicate] = JUNK * (2 * predicate + 1);
        warp->predicates[PREDICATE_UNIFORM + predicate] = -(predicate & 1);
    }
    warp->predicates[PREDICATE_TRUE] = ALL_LANES;
    FOR_EACH_LANE (lane) {
        uint32_t thread[3];
        locate(index * WARP_LANES + lane, launch->block, thread);
        for (unsigned axis = 0; axis < 3; axis++)
            warp->rows[ROW_THREAD_INDEX + axis].lane[lane] = thread[axis];
    }
    block->warps[index] = warp;
    return !launch->check_hazards || (warp->history = calloc(1, sizeof *warp->history));
}

static size_t shared_stride(const struct grid *grid)
{
    return align_up(grid->launch.shared_bytes + SHARED_SLACK_BYTES, HOST_CACHE_LINE_BYTES);
}

/* Its memory holds the warps and then the shared memory. */
static bool make_block(struct cluster *cluster, unsigned rank, struct warp *warps)
{
    const struct grid *grid = cluster->grid;
    struct block *block = &cluster->blocks[rank];
    block->cluster = cluster;
    block->rank = rank;
    block->shared = (uint8_t *)(warps + grid->block_warps);
    fill_with_junk(block->shared, grid->launch.shared_bytes);
    for (unsigned index = 0; index < grid->block_warps; index++)
        if (!make_warp(&warps[index], block, index))
            return false;
    return true;
}

/* Memory of this size would come fresh from the system, and its page faults can take longer than a small grid. */
static struct storage *take_storage(struct worker *worker, size_t bytes)
{
    struct storage *storage;
    while ((storage = worker->spares)) {
        worker->spares = storage->next;
        worker->spare_bytes -= storage->bytes;
        if (storage->bytes >= bytes)
            return storage;
        free(storage);
    }
    storage = aligned_alloc(_Alignof(struct storage), sizeof *storage + bytes);
    if (storage)
        storage->bytes = bytes;
    return storage;
}

static void give_storage(struct worker *worker, struct storage *storage)
{
    if (!storage || worker->spare_bytes + storage->bytes > MOST_SPARE_BYTES) {
        free(storage);
        return;
    }
    storage->next = worker->spares;
    worker->spares = storage;
    worker->spare_bytes += storage->bytes;
}

struct cluster *cluster_create(struct worker *worker, struct grid *grid)
{
    struct cluster *cluster = calloc(1, sizeof *cluster + grid->cluster_blocks * sizeof(struct block));
    if (!cluster)
        return NULL;
    cluster->grid = grid;
    size_t block_bytes = grid->block_warps * sizeof(struct warp) + shared_stride(grid);
    cluster->storage = take_storage(worker, grid->cluster_blocks * block_bytes);
    bool is_made = cluster->storage;
    for (unsigned rank = 0; is_made && rank < grid->cluster_blocks; rank++)
        is_made = make_block(cluster, rank, (struct warp *)(cluster->storage->memory + rank * block_bytes));
    if (is_made && (!grid->launch.watcher || grid->launch.watcher->cluster_created(cluster)))
        return cluster;
    cluster_destroy(worker, cluster);
    return NULL;
}

void cluster_destroy(struct worker *worker, struct cluster *cluster)
{
    if (!cluster)
        return;
    WATCH(cluster, cluster_ends, cluster);
    for (unsigned rank = 0; rank < cluster->grid->cluster_blocks; rank++) {
        struct block *block = &cluster->blocks[rank];
        for (unsigned index = 0; index < MAX_BLOCK_WARPS && block->warps[index]; index++) {
            free(block->warps[index]->stacks.memory);
            if (block->warps[index]->history)
                free(block->warps[index]->history->issues.items);
            free(block->warps[index]->history);
        }
    }
    give_storage(worker, cluster->storage);
    free(cluster);
}

static void start_warp(struct warp *warp, const struct grid *grid)
{
    unsigned threads = grid->block_threads - warp->index * WARP_LANES;
    warp->active = warp->alive = threads >= WARP_LANES ? ALL_LANES : (1u << threads) - 1;
    warp->address = grid->launch.program_address;
    warp->blocks_run++;
    warp->registers = grid->launch.registers;
    warp->path_count = warp->claimed = warp->partly_arrived = warp->cluster_arrived = 0;
    warp->has_yielded = warp->repeats_step = false;
    memset(warp->group_counts, 0, sizeof warp->group_counts);
    if (warp->history)
        history_start_block(warp);
}

void cluster_start(struct cluster *cluster, uint64_t number)
{
    const struct grid *grid = cluster->grid;
    uint32_t origin[3];
    locate(number, grid->clusters, origin);
    cluster->number = number;
    if (cluster->wave.line_count)
        memset(cluster->wave.lines, 0, sizeof cluster->wave.lines);
    cluster->wave.line_count = 0;
    cluster->wave.state = WAVE_BEFORE_STORE;
    cluster->live_threads = grid->cluster_blocks * grid->block_threads;
    cluster->arrived_threads = cluster->turn = 0;
    for (unsigned rank = 0; rank < grid->cluster_blocks; rank++) {
        struct block *block = &cluster->blocks[rank];
        locate(rank, grid->launch.cluster, block->index);
        for (unsigned axis = 0; axis < 3; axis++)
            block->index[axis] += origin[axis] * grid->launch.cluster[axis];
        block->live_warps = grid->block_warps;
        block->has_group_waits = false;
        memset(block->barriers, 0, grid->launch.barriers * sizeof *block->barriers);
        for (unsigned index = 0; index < grid->block_warps; index++)
            start_warp(block->warps[index], grid);
    }
    WATCH(cluster, cluster_started, cluster);
}

static struct warp *next_warp(struct cluster *cluster)
{
    const struct grid *grid = cluster->grid;
    unsigned rank = cluster->turn / MAX_BLOCK_WARPS, index = cluster->turn % MAX_BLOCK_WARPS;
    if (index + 1 < grid->block_warps)
        cluster->turn++;
    else
        cluster->turn = rank + 1 < grid->cluster_blocks ? (rank + 1) * MAX_BLOCK_WARPS : 0;
    return cluster->blocks[rank].warps[index];
}

/* How many warps from this one on can run as a gang. Their turns are then taken too. */
static unsigned gather_gang(struct cluster *cluster, const struct warp *first)
{
    const struct grid *grid = cluster->grid;
    unsigned count = 1, most = first->active == ALL_LANES ? MIN(grid->gang_warps, grid->block_warps - first->index) : 1;
    for (const struct warp *warp = first + 1; count < most; count++, warp++) {
        if (warp->active != ALL_LANES || warp->address != first->address || warp->registers != first->registers)
            break;
        next_warp(cluster);
    }
    return count;
}

FAULTS static void report_deadlock(struct worker *worker, struct cluster *cluster)
{
    static const char *const places[] = {
        [PATH_AT_BSYNC] = "a BSYNC",
        [PATH_AT_WARPSYNC] = "a WARPSYNC",
        [PATH_AT_EXCLUSIVE] = "a WARPSYNC",
        [PATH_AT_COLLECTIVE] = "a WARPSYNC",
        [PATH_AT_BARRIER] = "a block barrier",
        [PATH_AT_CLUSTER] = "the cluster barrier",
        [PATH_AT_GROUP] = "a wait for their warpgroup",
    };
    struct warp *warp;
    do
        warp = next_warp(cluster);
    while (!warp->alive);
    const struct path *path = &warp->paths[0];
    warp->worker = worker;
    worker->step = code_find(warp, path->address - SASS_INSTRUCTION_BYTES);
    fault(warp, first_lane(path->lanes), SM_FAULT_DEADLOCK, "deadlock: every thread waits, and lanes %#x do so at %s",
          path->lanes, places[path->state]);
}

bool cluster_run(struct worker *worker, struct cluster *cluster)
{
    const struct grid *grid = cluster->grid;
    unsigned waiting = 0;
    while (cluster->live_threads) {
        if (worker->budget <= 0 || atomic_load_explicit(&grid->stopping, memory_order_relaxed))
            return false;
        struct warp *warp = next_warp(cluster);
        if (warp->active) {
            waiting = 0;
            unsigned count = gather_gang(cluster, warp);
            worker->budget -= count * TURN_COST;
            warps_run(worker, warp, count);
        } else if (++waiting == grid->cluster_blocks * grid->block_warps) {
            report_deadlock(worker, cluster);
        }
    }
    return true;
}
