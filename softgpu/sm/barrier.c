/* The sixteen barriers of a block, and the one of a cluster. A block's barrier counts a warp once all its lanes are
 * there. */
#include "softgpu/sm/gang.h"
#include "softgpu/sm/paths.h"
#include "softgpu/sm/watcher.h"

enum { PACKED_THREADS_SHIFT = 16, THREADS_MASK = 0xfff };
enum { NUMBER, THREADS, VOTE }; /* the sources of BAR */

static uint32_t reduce(const struct barrier *barrier)
{
    return barrier->reduction == SASS_BAR_RED_POPC  ? barrier->true_votes
           : barrier->reduction == SASS_BAR_RED_AND ? -(uint32_t)(barrier->true_votes == barrier->threads)
                                                    : -(uint32_t)(barrier->true_votes != 0);
}

static void release_if_complete(struct block *block, unsigned number)
{
    struct barrier *barrier = &block->barriers[number];
    if (!barrier->arrivals || barrier->arrivals < (barrier->expected ? barrier->expected : block->live_warps))
        return;
    WATCH(block->cluster, barrier_completes, block, number);
    FOR_EACH_BIT (index, barrier->warps) {
        if (barrier->threads)
            block->warps[index]->reduction = reduce(barrier);
        paths_release(block->warps[index], PATH_AT_BARRIER, number);
    }
    *barrier = (struct barrier){0};
}

static void count_warp_if_whole(struct warp *warp, unsigned number)
{
    if (warp->alive & ~warp->arrived[number])
        return;
    struct barrier *barrier = &warp->block->barriers[number];
    warp->partly_arrived &= ~(1u << number);
    barrier->warps |= 1u << warp->index;
    barrier->arrivals++;
    release_if_complete(warp->block, number);
}

static void bar(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned lane = first_lane(lanes);
    unsigned number = value_at(input(warp, step, NUMBER), lane) % BLOCK_BARRIERS;
    unsigned threads = value_at(input(warp, step, THREADS), lane);
    const struct sass_operand *sources = step->instruction->sources;
    if (sources[NUMBER].kind == SASS_REGISTER && sources[THREADS].kind == SASS_REGISTER)
        threads >>= PACKED_THREADS_SHIFT;
    threads &= THREADS_MASK;

    enum sass_bar_mode mode = step->modifiers.mode;
    unsigned declared = warp->worker->grid->launch.barriers;
    if (mode == SASS_BAR_SYNCALL)
        fault_unsupported(warp, "the barrier of a trap handler");
    if (number >= declared)
        fault(warp, lane, SM_FAULT_ILLEGAL_INSTRUCTION, "illegal instruction: barrier %u, but the launch declares %u",
              number, declared);
    if (threads % WARP_LANES)
        fault(warp, lane, SM_FAULT_ILLEGAL_INSTRUCTION,
              "illegal instruction: a barrier for %u threads, not whole warps", threads);

    struct barrier *barrier = &warp->block->barriers[number];
    barrier->expected = threads / WARP_LANES;
    if (mode != SASS_BAR_SYNC && mode != SASS_BAR_ARV) {
        barrier->reduction = mode;
        barrier->threads += __builtin_popcount(lanes);
        barrier->true_votes += __builtin_popcount(lanes & condition(warp, step, VOTE));
    }
    if (mode != SASS_BAR_ARV)
        paths_split(warp, (struct path){address_after(step), lanes, number, PATH_AT_BARRIER});
    warp->arrived[number] = lanes | (warp->partly_arrived >> number & 1 ? warp->arrived[number] : 0);
    warp->partly_arrived |= 1u << number;
    count_warp_if_whole(warp, number);
    paths_settle(warp);

    /* The last to come does not run ahead, so that it can join a gang. */
    if (mode != SASS_BAR_ARV && warp->next && warp->worker->grid->gang_warps > 1) {
        warp->address = warp->next->address;
        warp->next = NULL;
    }
}

/* A gang that is all that lives of its block has nobody to wait for. */
static GANG_LINK(gang_bar)
{
    const struct block *block = first->block;
    unsigned number = immediate(step, NUMBER);
    if (end - first != block->live_warps || number >= first->worker->grid->launch.barriers ||
        block->barriers[number].arrivals)
        return gang_steer(first, step, end, registers, rows);
    return gang_jump(first, step, step + 1, end, registers);
}

static struct links bar_link(struct step *step)
{
    bool is_of_all = step->modifiers.mode == SASS_BAR_SYNC && step->sources[NUMBER].row == ROW_ZERO &&
                     step->sources[THREADS].row == ROW_ZERO && !immediate(step, THREADS);
    return (struct links){.together = is_of_all ? gang_bar : NULL};
}

static void b2r(struct warp *warp, const struct step *step, uint32_t lanes)
{
    write_same(warp, step, warp->reduction, lanes);
    write_predicate(warp, step, 1, warp->reduction ? ALL_LANES : 0, lanes);
}

static void release_cluster_if_complete(struct cluster *cluster)
{
    if (!cluster->arrived_threads || cluster->arrived_threads < cluster->live_threads)
        return;
    WATCH(cluster, cluster_barrier_completes, cluster);
    cluster->arrived_threads = 0;
    for (unsigned rank = 0; rank < cluster->grid->cluster_blocks; rank++) {
        for (unsigned index = 0; index < cluster->grid->block_warps; index++) {
            struct warp *warp = cluster->blocks[rank].warps[index];
            warp->cluster_arrived = 0;
            paths_release(warp, PATH_AT_CLUSTER, 0);
        }
    }
}

static void cluster_arrive(struct warp *warp, UNUSED const struct step *step, uint32_t lanes)
{
    struct cluster *cluster = warp->block->cluster;
    cluster->arrived_threads += __builtin_popcount(lanes & ~warp->cluster_arrived);
    warp->cluster_arrived |= lanes;
    release_cluster_if_complete(cluster);
}

static void cluster_wait(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (!(lanes & warp->cluster_arrived))
        return;
    paths_split(warp, (struct path){address_after(step), lanes, 0, PATH_AT_CLUSTER});
    paths_settle(warp);
}

void barriers_forget_lanes(struct warp *warp, uint32_t lanes)
{
    struct block *block = warp->block;
    FOR_EACH_BIT (number, warp->partly_arrived)
        count_warp_if_whole(warp, number);
    if (!warp->alive) {
        block->live_warps--;
        if (block->has_group_waits)
            warpgroup_release(warp);
        for (unsigned number = 0; number < block->cluster->grid->launch.barriers; number++)
            release_if_complete(block, number);
    }
    block->cluster->live_threads -= __builtin_popcount(lanes);
    block->cluster->arrived_threads -= __builtin_popcount(lanes & warp->cluster_arrived);
    warp->cluster_arrived &= ~lanes;
    release_cluster_if_complete(block->cluster);
}

const struct behaviour barrier_behaviours[] = {
    {SASS_BAR, bar, SASS_BLOCKING, STEERS, bar_link},
    {SASS_B2R, b2r},
    {SASS_UCGABAR_ARV, cluster_arrive},
    {SASS_UCGABAR_WAIT, cluster_wait, 0, STEERS},
    {0},
};
