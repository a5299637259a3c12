#include "libcuda/memory/peer_access.h"

#include "libcuda/device/peer.h"
#include "libcuda/stream/synchronize.h"

#include <sched.h>
#include <stdlib.h>

/* A peer that ends has another id when it starts again, and its grant is then stale. */
struct grant {
    struct context *peer;
    uint64_t peer_id;
    struct device *home;
};

struct grants {
    struct context_hook hook;
    struct device *device;
    ARRAY(struct grant) list;
    _Atomic uint64_t homes; /* a bit for each */
};

static struct lock lock = LOCK_OF(RANK_PEER_GRANTS);
static unsigned counts[KMD_MAX_GPUS][KMD_MAX_GPUS]; /* of grants, by the memory's device and the user's */
static _Atomic unsigned entered;

static struct grants *grants_of(const struct context *context)
{
    struct context_hook *hook = context->parts[PART_PEERS];
    return hook ? CONTAINER_OF(hook, struct grants, hook) : NULL;
}

/* ---- These want the lock held ---- */

static CUresult count_grant(struct device *home, const struct device *user)
{
    unsigned *count = &counts[home->ordinal][user->ordinal];
    if (!*count)
        TRY(audience_change(&home->heap.peers, device_bit(user), (struct reach){UINT64_MAX, UINT64_MAX}));
    ++*count;
    return CUDA_SUCCESS;
}

static void uncount_grant(struct device *home, const struct device *user)
{
    if (!--counts[home->ordinal][user->ordinal]) {
        UNUSED CUresult never_fails = audience_change(&home->heap.peers, device_bit(user), (struct reach){0});
    }
}

static struct grant *find_grant(const struct grants *grants, const struct context *peer)
{
    ARRAY_FOR_EACH (grant, &grants->list)
        if (grant->peer == peer)
            return grant;
    return NULL;
}

static CUresult add_grant(struct grants *grants, struct context *peer)
{
    struct grant *known = find_grant(grants, peer), grant = {peer, peer->id, peer->device};
    if (known && known->peer_id == peer->id)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (known && known->home == peer->device) {
        *known = grant;
        return CUDA_SUCCESS;
    }
    if (known)
        known->peer = NULL;
    if (!ARRAY_PUSH(&grants->list, grant))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = count_grant(grant.home, grants->device);
    if (result == CUDA_SUCCESS)
        grants->homes |= device_bit(grant.home);
    else
        grants->list.count--;
    return result;
}

/* The grant still counts. */
static bool remove_grant(struct grants *grants, const struct context *peer)
{
    struct grant *known = grants ? find_grant(grants, peer) : NULL;
    uint64_t homes = 0;
    if (!known || known->peer_id != peer->id)
        return false;
    *known = grants->list.items[--grants->list.count];
    ARRAY_FOR_EACH (grant, &grants->list)
        homes |= device_bit(grant->home);
    grants->homes = homes;
    return true;
}

/* ---- These take it ---- */

static void end_grants(struct context_hook *hook)
{
    struct grants *grants = CONTAINER_OF(hook, struct grants, hook);
    lock_take(&lock);
    ARRAY_FOR_EACH (grant, &grants->list)
        uncount_grant(grant->home, grants->device);
    lock_give(&lock);
    ARRAY_FREE(&grants->list);
    free(grants);
}

CUresult peer_access_enable(struct context *context, struct context *peer)
{
    if (peer->device == context->device)
        return fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "a device is not its own peer");
    TRY(peers_require(context->device, peer->device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED));
    if (!grants_of(context)) {
        struct grants *grants = malloc(sizeof *grants);
        if (!grants)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *grants = (struct grants){{.ending = end_grants}, context->device};
        if (context_attach(context, PART_PEERS, &grants->hook) != &grants->hook)
            free(grants);
    }
    lock_take(&lock);
    CUresult result = add_grant(grants_of(context), peer);
    lock_give(&lock);
    return result;
}

CUresult peer_access_disable(struct context *context, struct context *peer)
{
    lock_take(&lock);
    bool was_enabled = remove_grant(grants_of(context), peer);
    lock_give(&lock);
    if (!was_enabled)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    while (entered)
        sched_yield();
    CUresult result = context_synchronize(context);
    lock_take(&lock);
    if (result == CUDA_SUCCESS || context->status != CUDA_SUCCESS) /* else its work may still be running */
        uncount_grant(peer->device, context->device);
    lock_give(&lock);
    return result;
}

/* ---- Questions ---- */

bool context_has_peer(const struct context *context, const struct device *device)
{
    const struct grants *grants = grants_of(context);
    return grants && grants->homes & device_bit(device);
}

CUmemAccess_flags context_access_to(const struct context *context, const struct allocation *first, struct range range)
{
    bool is_of_heap = first->kind == ALLOCATION_DEVICE || first->kind == ALLOCATION_VARIABLE;
    if (first->kind == ALLOCATION_REGISTERED && first->flags & CU_MEMHOSTREGISTER_READ_ONLY)
        return CU_MEM_ACCESS_FLAGS_PROT_READ;
    if (allocation_is_on_host(first))
        return first->kind == ALLOCATION_MAPPING ? first->flags : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (first->device == context->device && !allocation_has_own_reach(first))
        return CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (first->kind == ALLOCATION_GRAPH) /* it is bound only while it is in use */
        return reach_access(audience_reach(&first->device->graph_peers), device_bit(context->device));
    if (is_of_heap)
        return context_has_peer(context, first->device) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                        : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return reach_access(binding_reach_over(range), device_bit(context->device));
}

void peer_access_enter(void)
{
    entered++;
}

void peer_access_leave(void)
{
    entered--;
}
