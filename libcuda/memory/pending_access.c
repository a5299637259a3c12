#include "libcuda/memory/pending_access.h"

#include "libcuda/context/capture_hooks.h"
#include "libcuda/memory/peer_access.h"
#include "libcuda/stream/synchronize.h"
#include "libcuda/stream/wait.h"

struct access {
    struct range range;
    const struct context *owner;
    struct context *context;
    struct point end;
};

static struct lock lock = LOCK_OF(RANK_FOREIGN_ACCESSES);
static ARRAY(struct access) accesses;
static _Atomic bool has_accesses;

/* Drops those that are over, or never will be. */
static void tidy(void)
{
    for (size_t i = accesses.count; i-- > 0;)
        if (point_reached(accesses.items[i].end) || accesses.items[i].context->status != CUDA_SUCCESS)
            ARRAY_SWAP_REMOVE(&accesses, i);
    has_accesses = accesses.count;
}

CUresult note_foreign_access(struct stream *stream, const struct context *owner, uint64_t address, uint64_t bytes)
{
    lock_take(&lock);
    bool is_full = accesses.count == accesses.capacity;
    if (is_full)
        tidy();
    bool noted = (!is_full || ARRAY_RESERVE(&accesses, 2 * accesses.count)) && /* so that tidying stays rare */
                 ARRAY_PUSH(&accesses, (struct access){{address, bytes}, owner, stream->context, stream_point(stream)});
    has_accesses = accesses.count;
    lock_give(&lock);
    return noted ? CUDA_SUCCESS : stream_synchronize(stream);
}

static bool find_access(const struct context *owner, struct range range, struct access *found)
{
    found->context = NULL;
    lock_take(&lock);
    tidy();
    ARRAY_FOR_EACH (access, &accesses)
        if (owner ? access->owner == owner
                  : access->range.start < range_end(range) && range.start < range_end(access->range))
            *found = *access;
    lock_give(&lock);
    return found->context;
}

/* The range counts only if there is no owner. */
static void await_matching_accesses(const struct context *owner, struct range range)
{
    for (struct access access; UNLIKELY(has_accesses) && find_access(owner, range, &access);) {
        if (!context_hold(access.context))
            continue;
        CUresult result = wait_until(access.context, access.end, false);
        context_release(access.context);
        if (result == CUDA_ERROR_NOT_PERMITTED) /* the caller is a host function that stands before the access */
            return;
    }
}

void await_foreign_accesses(uint64_t address, uint64_t bytes)
{
    await_matching_accesses(NULL, (struct range){address, bytes});
}

void await_foreign_accesses_to(const struct context *owner)
{
    await_matching_accesses(owner, (struct range){0});
}

static CUresult await_context(struct context *user)
{
    if (!user || user->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return CUDA_SUCCESS;
    TRY(check_unsafe_call(user));
    return context_synchronize(user);
}

/* NVIDIA's stack does not wait for the other contexts of the owner's device, unless the memory is managed. */
static bool reaches(const struct context *context, const struct allocation *allocation)
{
    bool is_home = context->device == allocation->device;
    if (allocation_is_on_host(allocation))
        return !is_home || !allocation->context || allocation->kind == ALLOCATION_MANAGED;
    if (allocation->context)
        return !is_home && context_has_peer(context, allocation->device);
    return context == context->device->primary &&
           (is_home || (allocation->kind != ALLOCATION_MAPPING &&
                        context_access_to(context, allocation, (struct range){allocation->address, 1})));
}

static CUresult await_if_it_reaches(struct context *context, const void *data)
{
    const struct allocation *allocation = data;
    if (reaches(context, allocation) && context != allocation->context) {
        UNUSED CUresult fault = context_synchronize(context); /* it is not the caller's concern */
    }
    return CUDA_SUCCESS;
}

void await_accesses_to_memory_of(struct context *ending)
{
    struct allocation entry, widest = {0}; /* whoever reaches any of it reaches this */
    for (uint64_t from = 0; memory_find_any(from, UINT64_MAX - from, &entry); from = entry.address + entry.bytes)
        if (entry.context == ending && allocation_is_on_host(&entry) &&
            (!widest.context || entry.kind == ALLOCATION_MANAGED))
            widest = entry;
    if (device_count > 1) {
        const struct allocation video = {.kind = ALLOCATION_DEVICE, .device = ending->device, .context = ending};
        UNUSED CUresult never_fails = contexts_visit(await_if_it_reaches, &video);
    }
    if (widest.context) {
        UNUSED CUresult never_fails = contexts_visit(await_if_it_reaches, &widest);
    }
}

CUresult await_accesses(const struct allocation *allocation)
{
    struct context *owner = allocation->context, *current = current_context;
    bool on_host = allocation_is_on_host(allocation);
    TRY(await_context(owner));
    if (current && current != owner && (on_host || allocation->device == current->device))
        TRY(await_context(current));
    await_foreign_accesses(allocation->address, allocation->bytes);
    bool has_peers = device_count > 1 && audience_reach(&allocation->device->heap.peers).readers;
    return on_host || !owner || has_peers ? contexts_visit(await_if_it_reaches, allocation) : CUDA_SUCCESS;
}

void await_loss_of_access(uint64_t who, struct range range)
{
    FOR_EACH_BIT (ordinal, who) {
        bool is_host = UINT64_C(1) << ordinal == REACH_HOST;
        UNUSED CUresult fault =
            await_accesses(&(struct allocation){range.start, range.bytes, ALLOCATION_MAPPING,
                                                .device = &devices[is_host ? 0 : ordinal], .is_of_host = is_host});
    }
}
