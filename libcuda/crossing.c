#include "libcuda/crossing.h"

#include <stdatomic.h>

struct crossing {
    struct context *waiter, *owner;
    struct point point;
};

_Atomic size_t crossing_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct crossing) crossings;

/* Drops those that are over, and those of a context that ends. Then it lets go of the lock. */
static void tidy_and_unlock(const struct context *ending)
{
    for (size_t i = crossings.count; i-- > 0;) {
        const struct crossing *crossing = &crossings.items[i];
        if (crossing->waiter == ending || crossing->owner == ending || crossing->waiter->status ||
            point_reached(crossing->point))
            ARRAY_SWAP_REMOVE(&crossings, i);
    }
    crossing_count = crossings.count;
    pthread_mutex_unlock(&lock);
}

CUresult crossing_add(struct context *waiter, struct context *owner, struct point point)
{
    if (waiter == owner || point_reached(point))
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    bool added = ARRAY_PUSH(&crossings, (struct crossing){waiter, owner, point});
    tidy_and_unlock(NULL);
    return added ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void pass_fault(const struct crossing *crossing)
{
    CUresult healthy = CUDA_SUCCESS, fault = context_check_alone(crossing->owner);
    if (!fault || fault == CUDA_ERROR_CONTEXT_IS_DESTROYED || point_reached(crossing->point))
        return;
    fault = context_waited(crossing->owner, fault);
    atomic_compare_exchange_strong(&crossing->waiter->status, &healthy, fault);
}

void crossings_pass_faults(void)
{
    pthread_mutex_lock(&lock);
    ARRAY_FOR_EACH (crossing, &crossings)
        pass_fault(crossing);
    tidy_and_unlock(NULL);
}

void crossings_forget(const struct context *context)
{
    pthread_mutex_lock(&lock);
    tidy_and_unlock(context);
}
