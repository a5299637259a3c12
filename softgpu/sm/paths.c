#include "softgpu/sm/paths.h"

enum { PAUSE_COST = 32 }; /* in jumps of the slice's budget */

INLINE struct path remove_path(struct warp *warp, unsigned index)
{
    struct path path = warp->paths[index];
    if (index < --warp->path_count)
        memmove(&warp->paths[index], &warp->paths[index + 1], (warp->path_count - index) * sizeof path);
    return path;
}

/* Makes the waiting paths within `lanes` ready, as one path for each address. They run before older ones. */
static void release_several(struct warp *warp, uint32_t lanes)
{
    struct path released[WARP_LANES];
    unsigned count = 0;
    for (unsigned index = warp->path_count; index--;) {
        if (!(warp->paths[index].lanes & lanes))
            continue;
        struct path path = remove_path(warp, index);
        unsigned same = 0;
        while (same < count && released[same].address != path.address)
            same++;
        if (same == count)
            released[count++] = (struct path){.address = path.address};
        released[same].lanes |= path.lanes;
    }
    for (unsigned index = 0; index < count; index++)
        warp->paths[warp->path_count++] = released[index];
}

INLINE void release_lanes(struct warp *warp, uint32_t lanes)
{
    struct path *newest = &warp->paths[warp->path_count - 1];
    if (LIKELY(newest->lanes == lanes)) {
        newest->state = PATH_READY;
        newest->subject = 0;
    } else {
        release_several(warp, lanes);
    }
}

/* The lanes that a waiting path needs. */
INLINE uint32_t awaited_by(const struct warp *warp, const struct path *path)
{
    bool at_bsync = path->state == PATH_AT_BSYNC;
    return warp->alive &
           (at_bsync ? warp->rows[ROW_CONVERGENCE + path->subject].lane[first_lane(path->lanes)] : path->subject);
}

/* The lanes of a loop come to its BSYNC one after another. As one path they keep the list short. */
void paths_wait_at_bsync(struct warp *warp, struct path path)
{
    unsigned index = warp->path_count;
    while (index && warp->paths[index - 1].state == PATH_READY)
        index--;
    struct path *last = &warp->paths[index ? index - 1 : 0];
    if (index && last->state == PATH_AT_BSYNC && last->address == path.address &&
        awaited_by(warp, last) == awaited_by(warp, &path)) {
        last->lanes |= path.lanes;
        warp->active &= ~path.lanes;
    } else {
        paths_split(warp, path);
    }
}

static bool at_warpsync(const struct path *path)
{
    return path->state == PATH_AT_WARPSYNC || path->state == PATH_AT_EXCLUSIVE || path->state == PATH_AT_COLLECTIVE;
}

/* The lanes that wait for the same thing as `path`. In a recursion, several depths wait at one BSYNC for other lanes.
 */
static uint32_t waiting_with(const struct warp *warp, const struct path *path)
{
    uint32_t lanes = 0, awaited = awaited_by(warp, path);
    for (const struct path *other = warp->paths; other < warp->paths + warp->path_count; other++) {
        bool same_kind =
            at_warpsync(path) ? at_warpsync(other) : other->state == path->state && other->subject == path->subject;
        if (same_kind && awaited_by(warp, other) == awaited)
            lanes |= other->lanes;
    }
    return lanes;
}

/* Lanes may come to a collective from several places. All of them run one copy of it, and ENDCOLLECTIVE sends them
 * back. */
static void start_collective(struct warp *warp, uint32_t lanes, uint64_t address)
{
    for (unsigned index = 0; index < warp->path_count; index++)
        if (warp->paths[index].lanes & lanes)
            warp->paths[index].address = address;
    release_lanes(warp, lanes);
}

/* The lanes that wait for others of their warp. */
INLINE uint32_t meeting_lanes(const struct warp *warp)
{
    uint32_t lanes = 0;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        lanes |= path->state == PATH_AT_BSYNC || at_warpsync(path) ? path->lanes : 0;
    return lanes;
}

/* Lets go one group of those whose wait is over. */
static bool release_group(struct warp *warp, uint32_t meeting)
{
    uint32_t together = 0;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (!(path->lanes & meeting) || awaited_by(warp, path) & ~meeting)
            continue;
        uint32_t present = waiting_with(warp, path);
        if (awaited_by(warp, path) & ~present)
            continue;
        if (path->state == PATH_AT_WARPSYNC) {
            together |= present;
            continue;
        }
        if (path->state == PATH_AT_BSYNC)
            paths_pass_bsync(warp, path->subject, present);
        if (path->state == PATH_AT_COLLECTIVE)
            start_collective(warp, present, path->address);
        else
            release_lanes(warp, present);
        return true;
    }
    if (together)
        release_lanes(warp, together);
    return together;
}

/* A BSYNC is no promise: it gives up on lanes that yield or wait elsewhere, or they might wait for it for ever. */
static bool abandon_bsync(struct warp *warp)
{
    uint32_t on_their_way = 0;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        on_their_way |= path->state == PATH_READY && !path->subject ? path->lanes : 0;
    for (unsigned index = warp->path_count; index--;) {
        const struct path *path = &warp->paths[index];
        if (path->state != PATH_AT_BSYNC || awaited_by(warp, path) & on_their_way)
            continue;
        uint32_t leaving = waiting_with(warp, path);
        struct row *expected = &warp->rows[ROW_CONVERGENCE + path->subject];
        FOR_EACH_LANE (lane)
            expected->lane[lane] &= ~leaving;
        release_lanes(warp, leaving);
        warp->has_yielded = true;
        return true;
    }
    return false;
}

/* Makes the newest ready path the running one, as of warp->address. */
INLINE bool pick_path(struct warp *warp)
{
    for (unsigned index = warp->path_count; index--;) {
        if (warp->paths[index].state == PATH_READY) {
            struct path path = remove_path(warp, index);
            warp->active = path.lanes;
            warp->address = path.address;
            return true;
        }
    }
    return false;
}

/* Lanes that only wait at different BSYNCs, with no yield to excuse it, are a compiler's mistake and stay deadlocked.
 */
bool paths_may_abandon_bsync(const struct warp *warp)
{
    bool waits_elsewhere = warp->partly_arrived;
    for (unsigned index = 0; index < warp->path_count; index++)
        waits_elsewhere |= warp->paths[index].state != PATH_AT_BSYNC && warp->paths[index].state != PATH_READY;
    return waits_elsewhere || warp->has_yielded;
}

void paths_settle(struct warp *warp)
{
    uint32_t meeting;
    while ((meeting = meeting_lanes(warp)) && release_group(warp, meeting))
        continue;
    if (warp->active)
        return;
    bool runs = pick_path(warp) || (meeting && paths_may_abandon_bsync(warp) && abandon_bsync(warp) && pick_path(warp));
    warp->next = runs ? code_find(warp, warp->address) : NULL;
}

void paths_release(struct warp *warp, enum path_state state, uint32_t subject)
{
    uint32_t lanes = paths_wait_for(warp, state, subject);
    if (lanes)
        release_lanes(warp, lanes);

    /* The warp whose turn it is picks in paths_settle. */
    if (!warp->active && !warp->next)
        pick_path(warp);
}

void paths_pause(struct warp *warp)
{
    warp->worker->budget -= PAUSE_COST;
    warp->address = warp->next->address;
    warp->next = NULL;
}

void paths_yield(struct warp *warp)
{
    paths_pause(warp);
    if (!warp->path_count)
        return;
    warp->has_yielded = true;
    memmove(&warp->paths[1], &warp->paths[0], warp->path_count++ * sizeof(struct path));
    warp->paths[0] = (struct path){warp->address, warp->active, true, PATH_READY};
    abandon_bsync(warp);
    pick_path(warp);
}
