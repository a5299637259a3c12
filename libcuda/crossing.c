#include "libcuda/crossing.h"

#include "libcuda/sharing/events.h"
#include "libcuda/wait.h"

#include <stdatomic.h>

enum { LOOK_EVERY_NS = 1000000 };

struct crossing {
    struct context *waiter, *owner;
    struct point point;
};

_Atomic size_t crossing_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct crossing) crossings; /* one for each waiter and timeline */
static _Atomic uint64_t next_look_ns;

static struct crossing *find(const struct context *waiter, struct point point)
{
    ARRAY_FOR_EACH (crossing, &crossings)
        if (crossing->waiter == waiter && crossing->point.timeline == point.timeline)
            return crossing;
    return NULL;
}

CUresult crossing_add(struct context *waiter, struct context *owner, struct point point)
{
    if (waiter == owner || point_reached(point))
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    struct crossing *known = find(waiter, point), crossing = {waiter, owner, point};
    if (known && known->point.value < point.value)
        *known = crossing;
    bool added = known || ARRAY_PUSH(&crossings, crossing);
    crossing_count = crossings.count;
    pthread_mutex_unlock(&lock);
    return added ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult fault_behind(const struct crossing *crossing)
{
    if (!crossing->owner)
        return shared_record_check(crossing->point);
    CUresult fault = context_check_alone(crossing->owner);
    if (!fault || fault == CUDA_ERROR_CONTEXT_IS_DESTROYED || point_reached(crossing->point))
        return CUDA_SUCCESS;
    return context_waited(crossing->owner, fault);
}

/* Then it drops those that are over, and those of a context that ends. */
static void pass_faults(const struct context *ending)
{
    pthread_mutex_lock(&lock);
    for (size_t i = crossings.count; i-- > 0;) {
        const struct crossing *crossing = &crossings.items[i];
        CUresult fault = fault_behind(crossing);
        if (fault)
            atomic_compare_exchange_strong(&crossing->waiter->status, &(CUresult){CUDA_SUCCESS}, fault);
        if (crossing->waiter->status || point_reached(crossing->point) || (ending && crossing->owner == ending))
            ARRAY_SWAP_REMOVE(&crossings, i);
    }
    crossing_count = crossings.count;
    pthread_mutex_unlock(&lock);
}

void crossings_pass_faults(void)
{
    uint64_t now = now_ns();
    if (now < next_look_ns)
        return;
    next_look_ns = now + LOOK_EVERY_NS;
    pass_faults(NULL);
}

void crossings_pass_faults_now(void)
{
    pass_faults(NULL);
}

void crossings_forget(const struct context *context)
{
    pass_faults(context);
}
