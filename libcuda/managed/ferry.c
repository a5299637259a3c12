#include "libcuda/managed/ferry.h"

#include "kmd-interface/channel.h"
#include "libcuda/base/clock.h"
#include "libcuda/device/pinning.h"
#include "util/log.h"

#include <immintrin.h>
#include <time.h>

/* Small enough to be ready for semaphores on every GPU. */
struct pinned {
    _Atomic uint64_t timeline;
    _Alignas(FERRY_DECK_BYTES) char deck[FERRY_DECK_BYTES];
};

static struct ferry {
    struct pinned *pinned;
    struct pinning *pinning;
    struct kmd_notifier notifier;
    struct kmd_group group;
    struct kmd_channel *channel;
} ferry;

void ferry_close(void)
{
    if (ferry.channel)
        kmd_channel_destroy(ferry.channel);
    if (ferry.group.handle)
        kmd_group_destroy(&ferry.group);
    kmd_notifier_destroy(&ferry.notifier);
    pinning_release(ferry.pinning);
    kmd_address_release((uint64_t)ferry.pinned, sizeof *ferry.pinned);
    ferry = (struct ferry){0};
}

bool ferry_open(struct device *device)
{
    if (ferry.channel)
        return true;
    ferry.pinned = (struct pinned *)kmd_address_reserve(sizeof *ferry.pinned, _Alignof(struct pinned), 0, true);
    if (ferry.pinned &&
        pinning_create((uint64_t)ferry.pinned, sizeof *ferry.pinned, false, &ferry.pinning) == CUDA_SUCCESS &&
        kmd_notifier_create(device->gpu, &ferry.notifier) == KMD_OK &&
        kmd_group_create(&device->space, KMD_COPY_OUT, &ferry.notifier, &ferry.group) == KMD_OK &&
        kmd_channel_create(&ferry.group, &ferry.channel) == KMD_OK)
        return true;
    ferry_close();
    return false;
}

static bool await_copy(struct kmd_fence done)
{
    for (uint64_t start_ns = now_ns(); !kmd_fence_reached(done);) {
        uint64_t waited_ns = now_ns() - start_ns;
        if (kmd_notifier_fired(&ferry.notifier))
            return false;
        if (waited_ns < spin_ns(CU_CTX_SCHED_AUTO))
            _mm_pause();
        else
            nanosleep(&(struct timespec){.tv_nsec = (long)nap_ns(waited_ns)}, NULL);
    }
    return true;
}

bool ferry_copy(struct device *device, uint64_t to, uint64_t from, uint32_t bytes)
{
    if (!ferry_open(device))
        return false;
    struct kmd_fence done = {&ferry.pinned->timeline, ferry.pinned->timeline + 1};
    while (!kmd_channel_has_room(ferry.channel)) /* the copies before have all ended */
        _mm_pause();
    kmd_push_copy(ferry.channel, (struct kmd_rows){to, bytes}, (struct kmd_rows){from, bytes}, bytes, 1);
    kmd_push_done(ferry.channel, done);
    kmd_channel_submit(ferry.channel, done);
    if (await_copy(done))
        return true;
    log_error("%s failed to copy managed memory from %#lx to %#lx; see `dmesg | grep NVRM`", device->gpu->name, from,
              to);
    ferry_close();
    return false;
}

const char *ferry_read(struct device *device, uint64_t from)
{
    bool is_read = ferry_open(device) && ferry_copy(device, (uint64_t)ferry.pinned->deck, from, FERRY_DECK_BYTES);
    return is_read ? ferry.pinned->deck : NULL;
}
