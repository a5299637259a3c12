#include "libcuda/stream/foreign_wait.h"

#include "libcuda/base/clock.h"
#include "libcuda/stream/fault.h"
#include "libcuda/stream/synchronize.h"

#include <stdatomic.h>

enum { LOOK_EVERY_NS = 1000000 };

struct foreign_wait {
    struct context *waiter, *owner;
    struct point point;
};

_Atomic size_t foreign_wait_count;
CUresult (*check_other_process)(struct point point);

static struct lock lock = LOCK_OF(RANK_FOREIGN_WAITS);
static ARRAY(struct foreign_wait) foreign_waits; /* one for each waiter and timeline */
static _Atomic uint64_t next_look_ns;

static struct foreign_wait *find(const struct context *waiter, struct point point)
{
    ARRAY_FOR_EACH (foreign_wait, &foreign_waits)
        if (foreign_wait->waiter == waiter && foreign_wait->point.timeline == point.timeline)
            return foreign_wait;
    return NULL;
}

CUresult foreign_wait_add(struct context *waiter, struct context *owner, struct point point)
{
    if (waiter == owner || point_reached(point))
        return CUDA_SUCCESS;
    lock_take(&lock);
    struct foreign_wait *known = find(waiter, point), foreign_wait = {waiter, owner, point};
    if (known && known->point.value < point.value)
        *known = foreign_wait;
    bool added = known || ARRAY_PUSH(&foreign_waits, foreign_wait);
    foreign_wait_count = foreign_waits.count;
    lock_give(&lock);
    return added ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult fault_behind(const struct foreign_wait *foreign_wait)
{
    if (!foreign_wait->owner)
        return check_other_process(foreign_wait->point);
    CUresult fault = context_check_alone(foreign_wait->owner);
    if (!fault || fault == CUDA_ERROR_CONTEXT_IS_DESTROYED || point_reached(foreign_wait->point))
        return CUDA_SUCCESS;
    return context_waited(foreign_wait->owner, fault);
}

/* Then it drops those that are over, and those of a context that ends. */
static void pass_faults(const struct context *ending)
{
    lock_take(&lock);
    for (size_t i = foreign_waits.count; i-- > 0;) {
        const struct foreign_wait *foreign_wait = &foreign_waits.items[i];
        CUresult fault = fault_behind(foreign_wait);
        if (fault)
            atomic_compare_exchange_strong(&foreign_wait->waiter->status, &(CUresult){CUDA_SUCCESS}, fault);
        if (foreign_wait->waiter->status || point_reached(foreign_wait->point) ||
            (ending && foreign_wait->owner == ending))
            ARRAY_SWAP_REMOVE(&foreign_waits, i);
    }
    foreign_wait_count = foreign_waits.count;
    lock_give(&lock);
}

void foreign_waits_pass_faults(void)
{
    uint64_t now = now_ns();
    if (now < next_look_ns)
        return;
    next_look_ns = now + LOOK_EVERY_NS;
    pass_faults(NULL);
}

void foreign_waits_pass_faults_now(void)
{
    pass_faults(NULL);
}

void foreign_waits_forget(const struct context *context)
{
    pass_faults(context);
}

void foreign_waits_forget_range(struct range timelines)
{
    lock_take(&lock);
    for (size_t i = foreign_waits.count; i-- > 0;)
        if ((uint64_t)foreign_waits.items[i].point.timeline - timelines.start < timelines.bytes)
            ARRAY_SWAP_REMOVE(&foreign_waits, i);
    foreign_wait_count = foreign_waits.count;
    lock_give(&lock);
}
