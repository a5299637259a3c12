#include "libcuda/device/semaphore.h"

#include "libcuda/base/lock.h"
#include "libcuda/device/pinning.h"

#include <sys/mman.h>

enum { BATCH_BYTES = 16 << 10, TRIES_BEFORE_GROWING = 64 };

static struct lock lock = LOCK_OF(RANK_SEMAPHORES);
static struct list free_semaphores = LIST_EMPTY_VALUE(free_semaphores); /* the oldest first */

/* A batch stays for the life of the process, so that any point can always be read. */
static CUresult add_batch(void)
{
    struct semaphore *semaphores = (struct semaphore *)kmd_address_reserve(BATCH_BYTES, KMD_HOST_PAGE_BYTES, 0, true);
    if (!semaphores)
        return CUDA_ERROR_OUT_OF_MEMORY;
    madvise(semaphores, BATCH_BYTES, MADV_DONTFORK); /* a copy on write would part the CPU's page from the GPU's */
    struct pinning *pinning;
    CUresult result = pinning_create((uint64_t)semaphores, BATCH_BYTES, false, &pinning);
    if (result != CUDA_SUCCESS) {
        kmd_address_release((uint64_t)semaphores, BATCH_BYTES);
        return result;
    }
    for (size_t i = 0; i < BATCH_BYTES / sizeof *semaphores; i++)
        list_append(free_semaphores.next, &semaphores[i].link);
    return CUDA_SUCCESS;
}

static struct semaphore *first_free(void)
{
    return CONTAINER_OF(free_semaphores.next, struct semaphore, link);
}

/* A semaphore that is still busy goes to the back, so that it keeps no other from being used again. */
static bool find_idle(void)
{
    for (unsigned tries = 0; tries < TRIES_BEFORE_GROWING && !list_is_empty(&free_semaphores); tries++) {
        struct semaphore *semaphore = first_free();
        if (point_reached(semaphore->busy_until))
            return true;
        list_remove(&semaphore->link);
        list_append(&free_semaphores, &semaphore->link);
    }
    return false;
}

CUresult semaphore_take(struct semaphore **semaphore)
{
    lock_take(&lock);
    CUresult result = find_idle() ? CUDA_SUCCESS : add_batch();
    if (result == CUDA_SUCCESS) {
        *semaphore = first_free();
        list_remove(&(*semaphore)->link);
    }
    lock_give(&lock);
    return result;
}

void semaphore_give(struct semaphore *semaphore, struct point busy_until)
{
    lock_take(&lock);
    semaphore->busy_until = busy_until;
    list_append(&free_semaphores, &semaphore->link);
    lock_give(&lock);
}
