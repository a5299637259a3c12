#include "kmd-interface/peer.h"

#include "kmd-interface/channel.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <string.h>
#include <unistd.h>

enum { PATTERN_WORDS = 1024, PATIENCE_MICROSECONDS = 20000000, PAUSE_MICROSECONDS = 200 };

/* The start of each GPU's page in a trial */
struct board {
    uint32_t offered[PATTERN_WORDS], received[PATTERN_WORDS];
};

/* One GPU tries to reach another. */
struct trial {
    struct kmd_space *space, *far_space;
    struct kmd_buffer near, far, fence;
    uint64_t far_address; /* in `space` */
    bool is_mapped, has_group;
    struct kmd_notifier notifier;
    struct kmd_group group;
    struct kmd_channel *channel;
};

enum kmd_status kmd_peers_describe(struct kmd_gpu *one, struct kmd_gpu *other, struct kmd_peer_facts *facts)
{
    struct rm_peer_capabilities query = {{one->id, other->id}, .count = 2};
    *facts = (struct kmd_peer_facts){0};
    if (one->id == other->id)
        return KMD_INVALID;
    KMD_TRY(rm_control(one->driver, one->driver->client, RM_GET_PEER_CAPABILITIES, &query));
    if (query.capabilities & RM_PEER_READS && query.capabilities & RM_PEER_WRITES)
        *facts =
            (struct kmd_peer_facts){true, query.capabilities & RM_PEER_ATOMICS, query.capabilities & RM_PEER_NVLINK};
    return KMD_OK;
}

static enum kmd_status prepare(struct trial *trial)
{
    KMD_TRY(kmd_buffer_create(trial->space, KMD_VIDEO_PAGE_BYTES, KMD_VIDEO_PAGE_BYTES, &trial->near));
    KMD_TRY(kmd_buffer_create(trial->far_space, KMD_VIDEO_PAGE_BYTES, KMD_VIDEO_PAGE_BYTES, &trial->far));
    KMD_TRY(kmd_buffer_create_on_host(trial->space, KMD_HOST_PAGE_BYTES, &trial->fence));
    if (!(trial->far_address = kmd_address_reserve(KMD_VIDEO_PAGE_BYTES, KMD_VIDEO_PAGE_BYTES, 0, false)))
        return KMD_OUT_OF_MEMORY;
    KMD_TRY(kmd_memory_map(trial->space, &trial->far.memory, 0, KMD_VIDEO_PAGE_BYTES, trial->far_address, false));
    trial->is_mapped = true;
    KMD_TRY(kmd_notifier_create(trial->space->gpu, &trial->notifier));
    KMD_TRY(kmd_group_create(trial->space, KMD_COPY_OUT, &trial->notifier, &trial->group));
    trial->has_group = true;
    KMD_TRY(kmd_space_prepare_semaphore(trial->space, trial->fence.address));
    return kmd_channel_create(&trial->group, &trial->channel);
}

static void clear_away(struct trial *trial)
{
    if (trial->channel)
        kmd_channel_destroy(trial->channel);
    if (trial->has_group)
        kmd_group_destroy(&trial->group);
    kmd_notifier_destroy(&trial->notifier);
    if (trial->is_mapped)
        kmd_memory_unmap(trial->space, &trial->far.memory, trial->far_address);
    kmd_address_release(trial->far_address, KMD_VIDEO_PAGE_BYTES);
    kmd_buffer_destroy(trial->space, &trial->fence);
    kmd_buffer_destroy(trial->far_space, &trial->far);
    kmd_buffer_destroy(trial->space, &trial->near);
}

static void push_pattern(struct kmd_channel *channel, uint64_t to_board, uint64_t from_board)
{
    kmd_push_copy(channel, (struct kmd_rows){to_board + offsetof(struct board, received)},
                  (struct kmd_rows){from_board + offsetof(struct board, offered)}, sizeof(uint32_t[PATTERN_WORDS]), 1);
}

static bool has_received(const struct kmd_buffer *buffer, const uint32_t pattern[PATTERN_WORDS])
{
    uint32_t received[PATTERN_WORDS];
    kmd_window_read(received, buffer->window.cpu + offsetof(struct board, received), sizeof received);
    return !memcmp(received, pattern, sizeof received);
}

static bool patterns_arrive(struct trial *trial)
{
    uint32_t written[PATTERN_WORDS], read[PATTERN_WORDS];
    for (uint32_t i = 0; i < PATTERN_WORDS; i++) {
        written[i] = i + 1;
        read[i] = ~i;
    }
    memcpy(trial->near.window.cpu, written, sizeof written);
    memcpy(trial->far.window.cpu, read, sizeof read);
    kmd_window_flush();
    kmd_window_read(&(uint32_t){0}, trial->far.window.cpu, sizeof(uint32_t)); /* returns once the stores are there */

    struct kmd_fence done = {(const _Atomic uint64_t *)trial->fence.window.cpu, 1};
    if (!kmd_channel_has_room(trial->channel))
        return false;
    push_pattern(trial->channel, trial->far_address, trial->near.address);
    push_pattern(trial->channel, trial->near.address, trial->far_address);
    kmd_push_release(trial->channel, trial->fence.address, done.value, sizeof done.value);
    kmd_channel_submit(trial->channel, done);
    for (unsigned waited = 0; !kmd_fence_reached(done); waited += PAUSE_MICROSECONDS) {
        if (waited >= PATIENCE_MICROSECONDS || kmd_notifier_fired(&trial->notifier))
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return has_received(&trial->far, written) && has_received(&trial->near, read);
}

static enum kmd_status try_to_reach(struct kmd_space *space, struct kmd_space *far_space)
{
    struct trial trial = {space, far_space};
    enum kmd_status status = prepare(&trial);
    if (status == KMD_OK && !patterns_arrive(&trial)) {
        log_note(
            "/dev/nvidia%u claims to reach /dev/nvidia%u, but a pattern did not arrive, so there is no peer access; "
            "check the IOMMU and the access control of PCI Express switches",
            space->gpu->minor, far_space->gpu->minor);
        status = KMD_UNSUPPORTED;
    }
    clear_away(&trial);
    return status;
}

enum kmd_status kmd_peers_link(struct kmd_space *one, struct kmd_space *other)
{
    struct kmd_driver *driver = one->gpu->driver;
    struct rm_peer_parameters parameters = {one->gpu->subdevice, other->gpu->subdevice};
    rm_handle link;
    if (one->gpu->id == other->gpu->id) /* the module would train the GPU's links to itself */
        return KMD_INVALID;
    KMD_TRY(rm_alloc(driver, driver->client, RM_CLASS_PEER_LINK, &parameters, &link));
    enum kmd_status status = try_to_reach(one, other) ?: try_to_reach(other, one);
    if (status != KMD_OK)
        rm_free(driver, driver->client, &link);
    return status;
}
