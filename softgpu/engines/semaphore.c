/* Semaphores are words of memory. The host, both engines and QMDs all release them in the same way. */
#include "softgpu/engines/channel.h"

#include <inttypes.h>

bool reduction_of_host(uint32_t number, enum reduction *reduction)
{
    static const enum reduction reductions[] = {
        [SEM_MIN] = REDUCE_MIN,
        [SEM_MAX] = REDUCE_MAX,
        [SEM_XOR] = REDUCE_XOR,
        [SEM_AND] = REDUCE_AND,
        [SEM_OR] = REDUCE_OR,
        [SEM_ADD] = REDUCE_ADD,
        [SEM_INCREMENT] = REDUCE_INCREMENT,
        [SEM_DECREMENT] = REDUCE_DECREMENT,
    };
    if (number >= COUNT_OF(reductions))
        return false;
    *reduction = reductions[number];
    return true;
}

static uint64_t reduce(const struct release *release, uint64_t old)
{
    uint64_t operand = release->wide ? release->payload : (uint32_t)release->payload;
    uint64_t sign = release->is_signed ? UINT64_C(1) << ((release->wide ? UINT64_WIDTH : UINT32_WIDTH) - 1) : 0;
    switch (release->reduction) {
    case REDUCE_ADD: return old + operand;
    case REDUCE_MIN: return (old ^ sign) < (operand ^ sign) ? old : operand;
    case REDUCE_MAX: return (old ^ sign) > (operand ^ sign) ? old : operand;
    case REDUCE_INCREMENT: return old >= operand ? 0 : old + 1;
    case REDUCE_DECREMENT: return !old || old > operand ? operand : old - 1;
    case REDUCE_AND: return old & operand;
    case REDUCE_OR: return old | operand;
    case REDUCE_XOR: return old ^ operand;
    }
    return old;
}

/* Holds memory unless it gives NULL. */
static void *hold_semaphore(struct channel *channel, uint64_t address, uint64_t bytes, bool writes)
{
    if (address % bytes) {
        channel_fail(channel, XID_BAD_PUSH_BUFFER, "a semaphore of %" PRIu64 " bytes at %#" PRIx64 " is misaligned",
                     bytes, address);
        return NULL;
    }
    memory_hold(channel);
    void *host = memory_resolve(channel, address, &bytes, writes, "the semaphore");
    if (!host)
        memory_let_go(channel);
    return host;
}

static uint64_t load(const void *host, bool wide)
{
    return wide ? __atomic_load_n((const uint64_t *)host, __ATOMIC_ACQUIRE)
                : __atomic_load_n((const uint32_t *)host, __ATOMIC_ACQUIRE);
}

static bool replace(void *host, bool wide, uint64_t old, uint64_t value)
{
    return wide ? __sync_bool_compare_and_swap((uint64_t *)host, old, value)
                : __sync_bool_compare_and_swap((uint32_t *)host, old, value);
}

enum outcome semaphore_release(struct channel *channel, const struct release *release)
{
    uint64_t bytes = release->timestamp ? sizeof(struct semaphore_report)
                     : release->wide    ? sizeof(uint64_t)
                                        : sizeof(uint32_t);
    uint32_t *words = hold_semaphore(channel, release->address, bytes, true);
    if (!words)
        return FAILED;
    if (release->timestamp) { /* first, since the payload tells that it is there */
        __atomic_store_n(&((struct semaphore_report *)words)->nanoseconds, chip_nanoseconds(), __ATOMIC_RELAXED);
        if (!release->wide)
            __atomic_store_n(&words[1], 0, __ATOMIC_RELAXED);
    }
    uint64_t old;
    do
        old = load(words, release->wide);
    while (!replace(words, release->wide, old, release->reduces ? reduce(release, old) : release->payload));
    memory_let_go(channel);
    return DONE;
}

enum outcome semaphore_read(struct channel *channel, uint64_t address, bool wide, uint64_t *value)
{
    const void *host = hold_semaphore(channel, address, wide ? sizeof(uint64_t) : sizeof(uint32_t), false);
    if (!host)
        return FAILED;
    *value = load(host, wide);
    memory_let_go(channel);
    return DONE;
}

enum outcome release_set_size(struct channel *channel, struct release *release, enum release_size size, bool payload_64)
{
    if (size > RELEASE_TWO_WORDS || (payload_64 && size == RELEASE_ONE_WORD))
        return channel_fail(channel, XID_GRAPHICS_EXCEPTION, "the payload does not fit a semaphore of size %u", size);
    if (!payload_64)
        release->payload = (uint32_t)release->payload;
    release->timestamp = size == RELEASE_FOUR_WORDS;
    release->wide = payload_64 || size == RELEASE_TWO_WORDS;
    return DONE;
}
