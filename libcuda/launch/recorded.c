#include "libcuda/launch/recorded.h"

#include "libcuda/module/function.h"

_Thread_local uint64_t work_origin;

/* Threads that race here store the same name. */
static uint32_t name_of(const struct function *function)
{
    uint32_t *kept = (uint32_t *)&function->journal_name, name = __atomic_load_n(kept, __ATOMIC_RELAXED);
    if (UNLIKELY(!name))
        __atomic_store_n(kept, name = journal_name(function->name), __ATOMIC_RELAXED);
    return name;
}

static void describe_kernel(const struct kernel_work *kernel, struct kernel_facts *facts)
{
    const struct kmd_grid *grid = &kernel->grid;
    *facts = (struct kernel_facts){
        .name = name_of(kernel->function),
        .grid = {grid->grid[0], grid->grid[1], grid->grid[2]},
        .block = {grid->block[0], grid->block[1], grid->block[2]},
        .registers = grid->kernel->registers,
        .cluster = {grid->cluster[0], grid->cluster[1], grid->cluster[2]},
        .is_cooperative = grid->cooperative,
        .priority = (int8_t)-grid->priority,
        .carveout_percent = (int8_t)grid->carveout_percent,
        .static_shared_bytes = grid->kernel->static_shared_bytes,
        .dynamic_shared_bytes = grid->dynamic_shared_bytes,
    };
}

static struct side_facts describe_side(const struct copy_side *side)
{
    enum memory_place place = side->array      ? PLACE_ARRAY
                              : side->managed  ? PLACE_MANAGED
                              : side->device   ? PLACE_DEVICE
                              : side->pageable ? PLACE_PAGEABLE
                                               : PLACE_PINNED;
    return (struct side_facts){place, side->device ? side->device->ordinal : 0};
}

void describe_work(const struct work *work, uint64_t origin, struct work_facts *facts)
{
    const struct copy_work *copy = &work->copy;
    const struct fill_work *fill = &work->fill;
    *facts = (struct work_facts){FACTS_HOST_FUNCTION, .origin = origin};
    if (work->kind == WORK_KERNEL) {
        facts->kind = FACTS_KERNEL;
        describe_kernel(&work->kernel, &facts->kernel);
    } else if (work->kind == WORK_COPY) {
        facts->kind = FACTS_COPY;
        facts->transfer =
            (struct transfer_facts){copy_bytes(copy), 0, describe_side(&copy->to), describe_side(&copy->from)};
    } else if (work->kind == WORK_FILL) {
        facts->kind = FACTS_FILL;
        facts->transfer = (struct transfer_facts){fill->columns * fill->element_bytes * fill->rows, fill->value,
                                                  describe_side(&(struct copy_side){.device = fill->device})};
    }
}

CUresult run_recorded(struct stream *stream, const struct work *work,
                      CUresult (*run)(struct stream *stream, const struct work *work))
{
    if (work->kind == WORK_COPY && !copy_bytes(&work->copy))
        return run(stream, work);
    struct timed_span span;
    span.stream = stream;
    describe_work(work, work_origin, &span.facts);
    timed_span_open(&span);
    CUresult result = run(stream, work);
    timed_span_close(&span, result);
    return result;
}
