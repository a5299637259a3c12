#include "kmd-interface/group.h"

#include "kmd-interface/abi/channel.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

enum { SPAN_BYTES_PER_TPC = 64 << 10, LOCAL_UNIT_PER_TPC = 32 << 10 };

enum kmd_status kmd_notifier_create(struct kmd_gpu *gpu, struct kmd_notifier *notifier)
{
    struct rm_memory_parameters parameters = {
        .owner = gpu->driver->client,
        .type = RM_MEMORY_TYPE_NOTIFIER,
        .flags = RM_MEMORY_IGNORE_BANK_PLACEMENT | RM_MEMORY_HANDLE_PROVIDED | RM_MEMORY_MAP_NOT_REQUIRED,
        .attributes = BITS_PUT(RM_ATTRIBUTE_LOCATION, RM_LOCATION_SYSTEM) |
                      BITS_PUT(RM_ATTRIBUTE_PHYSICALITY, RM_PHYSICAL_ALLOW_NONCONTIGUOUS) |
                      BITS_PUT(RM_ATTRIBUTE_COHERENCY, RM_COHERENCY_CACHED),
        .bytes = KMD_HOST_PAGE_BYTES,
    };
    *notifier = (struct kmd_notifier){.memory = {.gpu = gpu, .on_host = true, .bytes = KMD_HOST_PAGE_BYTES}};
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_SYSTEM_MEMORY, &parameters, &notifier->memory.handle));
    enum kmd_status status = kmd_window_open(&notifier->memory, 0, KMD_HOST_PAGE_BYTES, &notifier->window);
    if (status != KMD_OK)
        kmd_notifier_destroy(notifier);
    return status;
}

void kmd_notifier_destroy(struct kmd_notifier *notifier)
{
    kmd_window_close(&notifier->memory, &notifier->window);
    kmd_memory_free(&notifier->memory);
}

bool kmd_notifier_fired(const struct kmd_notifier *notifier)
{
    const struct rm_notifier *report = (const struct rm_notifier *)notifier->window.cpu;
    return report && __atomic_load_n(&report->status, __ATOMIC_ACQUIRE);
}

/* The first engine that is free for a group of its own takes reads of host memory, and the second writes. */
static enum kmd_status choose_copy_engine(struct kmd_gpu *gpu, enum kmd_engine engine, uint32_t *chosen)
{
    struct rm_engines list = {0};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_ENGINES, &list));
    unsigned wanted = engine == KMD_COPY_IN ? 1 : 2, found = 0;
    for (size_t i = 0; i < MIN(list.count, COUNT_OF(list.engines)) && found < wanted; i++) {
        struct rm_copy_capabilities copy = {.engine = list.engines[i]};
        if (copy.engine < RM_ENGINE_COPY0 || copy.engine > RM_ENGINE_COPY9)
            continue;
        KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_COPY_CAPABILITIES, &copy));
        if (!(copy.capabilities & RM_COPY_OF_GRAPHICS) && copy.capabilities & RM_COPY_REACHES_HOST) {
            *chosen = copy.engine;
            found++;
        }
    }
    if (!found)
        log_error("%s has no copy engine that reaches host memory", gpu->name);
    return found ? KMD_OK : KMD_UNSUPPORTED;
}

static enum kmd_status fill_group(struct kmd_group *group)
{
    struct kmd_gpu *gpu = group->space->gpu;
    if (group->engine != KMD_COMPUTE)
        KMD_TRY(choose_copy_engine(gpu, group->engine, &group->engine_type));
    struct rm_channel_group_parameters parameters = {.address_space = group->space->handle,
                                                     .engine = group->engine_type};
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_CHANNEL_GROUP, &parameters, &group->handle));
    if (group->engine != KMD_COMPUTE)
        return KMD_OK;
    struct rm_context_share_parameters share = {group->space->handle, RM_SUBCONTEXT_ASYNC};
    KMD_TRY(rm_alloc(gpu->driver, group->handle, RM_CLASS_CONTEXT_SHARE, &share, &group->context_share));
    if (!gpu->generation->states_versions)
        return KMD_OK;
    group->span_bytes = gpu->tpc_count * SPAN_BYTES_PER_TPC;
    return kmd_buffer_create(group->space, group->span_bytes, 0, &group->spans);
}

enum kmd_status kmd_group_create(struct kmd_space *space, enum kmd_engine engine, const struct kmd_notifier *notifier,
                                 struct kmd_group *group)
{
    *group =
        (struct kmd_group){.space = space, .notifier = notifier, .engine = engine, .engine_type = RM_ENGINE_GRAPHICS};
    enum kmd_status status = fill_group(group);
    if (status != KMD_OK)
        kmd_group_destroy(group);
    return status;
}

static void free_local_memory(struct kmd_group *group)
{
    uint64_t bytes = group->local_memory.bytes;
    group->stack_bytes = 0;
    kmd_memory_free(&group->local_memory);
    kmd_address_release(group->local_address, bytes);
    group->local_address = 0;
}

void kmd_group_destroy(struct kmd_group *group)
{
    struct kmd_gpu *gpu = group->space->gpu;
    rm_free(gpu->driver, gpu->device, &group->handle);
    kmd_buffer_destroy(group->space, &group->spans);
    free_local_memory(group);
}

uint64_t kmd_local_bytes_per_tpc(const struct target_limits *limits, uint32_t stack_bytes)
{
    return align_up((uint64_t)(stack_bytes + KMD_STACK_GUARD_BYTES) * limits->threads_per_sm * limits->sms_per_tpc,
                    LOCAL_UNIT_PER_TPC);
}

enum kmd_status kmd_group_resize_stacks(struct kmd_group *group, uint32_t stack_bytes)
{
    struct kmd_gpu *gpu = group->space->gpu;
    struct kmd_memory *memory = &group->local_memory;
    free_local_memory(group);
    stack_bytes = align_up(stack_bytes, KMD_STACK_ALIGNMENT);
    KMD_TRY(
        kmd_memory_allocate(gpu, kmd_local_bytes_per_tpc(&gpu->target->limits, stack_bytes) * gpu->tpc_count, memory));
    group->local_address = kmd_address_reserve(memory->bytes, KMD_VIDEO_PAGE_BYTES, 0, false);
    enum kmd_status status = group->local_address
                                 ? kmd_memory_map(group->space, memory, 0, memory->bytes, group->local_address, false)
                                 : KMD_OUT_OF_MEMORY;
    if (status == KMD_OK)
        group->stack_bytes = stack_bytes;
    else
        free_local_memory(group);
    return status;
}
