/* The controls: what the module says about a GPU, and the few switches of a channel group. */
#include "softgpu/module/module.h"

#include <stdio.h>
#include <string.h>

enum {
    REVISION = 0xa1,
    REGISTERS_BYTES = 16 * MIB,
    GPU_ID_STEP = 0x100,
};

static uint32_t pci_bus(const struct gpu *gpu)
{
    return machine_pci_bus(gpu_index(gpu));
}

static enum card_state state_of(const struct object *object)
{
    return settings.cards[gpu_index(object->gpu)];
}

static uint32_t gpu_id(const struct gpu *gpu)
{
    return pci_bus(gpu) * GPU_ID_STEP;
}

void describe_card(const struct gpu *gpu, struct rm_card_info *card)
{
    *card = (struct rm_card_info){
        .valid = true,
        .pci = {.domain = MACHINE_PCI_DOMAIN,
                .bus = pci_bus(gpu),
                .vendor_id = NVIDIA_VENDOR_ID,
                .device_id = settings.chip->device_id},
        .gpu_id = gpu_id(gpu),
        .registers_bytes = REGISTERS_BYTES,
        .bar1_bytes = settings.bar1_bytes,
        .minor = gpu_index(gpu),
    };
}

void describe_release(char *text, size_t bytes)
{
    snprintf(text, bytes, "%u.00", settings.release->major);
}

/* Each GPU differs in the first byte, so that a short prefix selects one. */
uint32_t describe_uuid(const struct gpu *gpu, uint32_t format, uint8_t *out)
{
    uint8_t uuid[RM_UUID_BYTES] = {
        0xd0 + gpu_index(gpu), 'o', 'o', 'r', 'b', 'e', 'l', 'l', ' ', 's', 'o', 'f', 't', 'g', 'p', 'u'};
    if (format == RM_UUID_BINARY) {
        memcpy(out, uuid, sizeof uuid);
        return sizeof uuid;
    }
    const uint8_t *byte = uuid;
    char *end = stpcpy((char *)out, "GPU");
    for (const char *shape = "-xxxx-xx-xx-xx-xxxxxx"; *shape; shape++)
        end += *shape == '-' ? sprintf(end, "-") : sprintf(end, "%02x", *byte++);
    return end - (char *)out + 1;
}

/* ---- The client ---- */

static bool is_attached(const struct gpu *gpu)
{
    return gpu->attached || gpu_is_open(gpu);
}

/* Gives NULL after a refusal. */
static struct gpu *find_gpu(uint32_t id, bool must_be_attached)
{
    for (struct gpu *gpu = module.gpus; gpu < module.gpus + settings.gpus; gpu++)
        if (gpu_id(gpu) == id && (is_attached(gpu) || !must_be_attached))
            return gpu;
    refuse(RM_INVALID_ARGUMENT, "no %sGPU has the id %#x", must_be_attached ? "attached " : "", id);
    return NULL;
}

/* Defines the handler of a control, for the table at the end of this file. */
#define HANDLER(tag) static enum rm_status handle_##tag(UNUSED struct object *object, UNUSED struct tag *parameters)

HANDLER(rm_build_version)
{
    enum { STRING_BYTES = 80 };
    if (!parameters->release || !parameters->version || !parameters->title) {
        parameters->string_bytes = STRING_BYTES;
        return RM_OK;
    }
    if (parameters->string_bytes < STRING_BYTES)
        return refuse(RM_INVALID_PARAM_STRUCT, "each string needs %d bytes", STRING_BYTES);
    describe_release(parameters->release, STRING_BYTES);
    describe_release(parameters->version, STRING_BYTES);
    snprintf(parameters->title, STRING_BYTES, "%s", settings.chip->name);
    return RM_OK;
}

HANDLER(rm_gpu_ids)
{
    uint32_t *next = memset(parameters->ids, UINT8_MAX, sizeof parameters->ids);
    for (const struct gpu *gpu = module.gpus; gpu < module.gpus + settings.gpus; gpu++)
        if (is_attached(gpu))
            *next++ = gpu_id(gpu);
    return RM_OK;
}

HANDLER(rm_attach_ids)
{
    for (size_t i = 0; i < RM_MAX_GPUS && parameters->ids[i] != RM_NO_GPU_ID; i++) {
        struct gpu *gpu = find_gpu(parameters->ids[i], false);
        if (!gpu) {
            parameters->failed_id = parameters->ids[i];
            return RM_INVALID_ARGUMENT;
        }
        gpu->attached = true;
    }
    return RM_OK;
}

HANDLER(rm_id_info)
{
    const struct gpu *gpu = find_gpu(parameters->gpu_id, true);
    if (!gpu)
        return RM_INVALID_ARGUMENT;
    *parameters = (struct rm_id_info){gpu_id(gpu), .device_instance = gpu_index(gpu), .board_id = gpu_id(gpu),
                                      .gpu_instance = gpu_index(gpu), .numa_node = -1};
    return RM_OK;
}

HANDLER(rm_uuid_from_id)
{
    const struct gpu *gpu = find_gpu(parameters->gpu_id, true);
    if (!gpu)
        return RM_OBJECT_NOT_FOUND;
    parameters->bytes = describe_uuid(gpu, parameters->format, parameters->uuid);
    return RM_OK;
}

HANDLER(rm_peer_capabilities)
{
    if (parameters->count != 2 || parameters->ids[0] == parameters->ids[1])
        return refuse(RM_NOT_SUPPORTED, "only two different GPUs are modelled");
    if (!find_gpu(parameters->ids[0], true) || !find_gpu(parameters->ids[1], true))
        return RM_INVALID_ARGUMENT;
    parameters->capabilities = peer_capabilities();
    return RM_OK;
}

HANDLER(rm_export)
{
    return memory_export(object->client, parameters);
}

HANDLER(rm_export_info)
{
    return memory_describe_export(parameters);
}

HANDLER(rm_import)
{
    return memory_import(object->client, parameters);
}

/* ---- The device and the subdevice ---- */

void describe_classes(struct rm_class_list *list)
{
    list->count = 0;
#define X(name, number, theirs) list->classes[list->count++] = number;
    RM_COMMON_CLASSES(X)
#undef X
    const struct chip *chip = settings.chip;
    const uint32_t own[] = {chip->usermode_classes[0], chip->usermode_classes[1], chip->channel_classes[0],
                            chip->channel_classes[1],  chip->compute_class,       chip->copy_class};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i])
            list->classes[list->count++] = own[i];
}

HANDLER(rm_class_list)
{
    describe_classes(parameters);
    return RM_OK;
}

HANDLER(rm_name)
{
    if (parameters->flags)
        return refuse(RM_NOT_SUPPORTED, "only ASCII is modelled");
    snprintf(parameters->name, sizeof parameters->name, "%s", settings.chip->name);
    return RM_OK;
}

HANDLER(rm_compute_mode)
{
    parameters->mode = state_of(object) == CARD_EXCLUSIVE    ? RM_COMPUTE_EXCLUSIVE_PROCESS
                       : state_of(object) == CARD_PROHIBITED ? RM_COMPUTE_PROHIBITED
                                                             : RM_COMPUTE_SHARED;
    return RM_OK;
}

HANDLER(rm_reserve)
{
    return reservation_take(object);
}

HANDLER(rm_unreserve)
{
    if (!((struct subdevice *)object)->has_reservation)
        return refuse(RM_STATE_IN_USE, "the client does not have the reservation");
    reservation_drop(object);
    return RM_OK;
}

HANDLER(rm_ecc_configuration)
{
    *parameters = (struct rm_ecc_configuration){chip_has(CHIP_HAS_ECC), chip_has(CHIP_HAS_ECC)};
    return RM_OK;
}

HANDLER(rm_uuid)
{
    parameters->bytes = describe_uuid(object->gpu, parameters->format, parameters->uuid);
    return RM_OK;
}

HANDLER(rm_engines)
{
    parameters->count = 0;
    parameters->engines[parameters->count++] = RM_ENGINE_GRAPHICS;
    for (unsigned i = 0; i < CHIP_COPY_ENGINES; i++)
        parameters->engines[parameters->count++] = RM_ENGINE_COPY0 + i;
    return RM_OK;
}

HANDLER(rm_notification)
{
    if (parameters->action > RM_NOTIFY_ALWAYS)
        return refuse(RM_INVALID_ARGUMENT, "there is no action %u", parameters->action);
    if (!gpu_arm_listeners(object->gpu, object, parameters->notifier, parameters->action))
        return refuse(RM_INVALID_STATE, "the subdevice has no event object for notifier %u", parameters->notifier);
    return RM_OK;
}

HANDLER(rm_time)
{
    parameters->nanoseconds = chip_nanoseconds();
    return RM_OK;
}

HANDLER(rm_time_samples)
{
    if (!parameters->count || parameters->count > RM_MAX_TIME_SAMPLES)
        return refuse(RM_INVALID_ARGUMENT, "%u samples of the time are asked for", parameters->count);
    if (parameters->cpu_clock != RM_CPU_CLOCK_TSC)
        return refuse(RM_NOT_SUPPORTED, "the processor's clock %u is not modelled", parameters->cpu_clock);
    for (unsigned i = 0; i < parameters->count; i++) {
        parameters->samples[i].nanoseconds = chip_nanoseconds();
        parameters->samples[i].cpu = __builtin_ia32_rdtsc();
    }
    return RM_OK;
}

/* Answers a list of questions from a list of facts. */
static enum rm_status answer(struct rm_info *list, uint32_t count, uint32_t most, const struct rm_info *facts,
                             size_t fact_count)
{
    if (!list || !count || count > most)
        return refuse(RM_INVALID_ARGUMENT, "the list must have 1 to %u entries", most);
    for (struct rm_info *question = list; question < list + count; question++) {
        size_t i = 0;
        while (i < fact_count && facts[i].index != question->index)
            i++;
        if (i == fact_count)
            return refuse(RM_INVALID_ARGUMENT, "index %#x is not modelled", question->index);
        question->value = facts[i].value;
    }
    return RM_OK;
}

HANDLER(rm_gpu_info)
{
    const struct rm_info facts[] = {{RM_GPU_MIG_MODE, state_of(object) == CARD_MIG ? RM_MIG_ON : RM_MIG_OFF}};
    return answer(parameters->list, parameters->count, settings.release->gpu_infos, facts, COUNT_OF(facts));
}

HANDLER(rm_graphics_info)
{
    enum { MOST_QUESTIONS = 48 };
    const struct rm_info facts[] = {
        {RM_GRAPHICS_GPC_COUNT, settings.chip->gpcs},
        {RM_GRAPHICS_TPC_COUNT, chip_tpcs(settings.chip)},
        {RM_GRAPHICS_SM_VERSION, settings.chip->sm_version},
        {RM_GRAPHICS_WARPS_PER_SM, settings.chip->sm.warps},
        {RM_GRAPHICS_THREADS_PER_WARP, CHIP_WARP_THREADS},
        {RM_GRAPHICS_MAX_GPCS, settings.chip->gpcs},
        {RM_GRAPHICS_MAX_TPCS_PER_GPC, settings.chip->most_tpcs_per_gpc},
        {RM_GRAPHICS_CORE_COUNT, settings.chip->sm.count * settings.chip->cores_per_sm},
        {RM_GRAPHICS_SMS_PER_TPC, CHIP_SMS_PER_TPC},
        {RM_GRAPHICS_MAX_SUBCONTEXTS, CHIP_SUBCONTEXTS},
    };
    return answer(parameters->list, parameters->count, MOST_QUESTIONS, facts, COUNT_OF(facts));
}

HANDLER(rm_memory_info)
{
    const struct rm_info facts[] = {
        {RM_MEMORY_BAR1_KIB, settings.bar1_bytes / KIB},
        {RM_MEMORY_BAR1_FREE_KIB, (settings.bar1_bytes - object->gpu->bar1_bytes) / KIB},
        {RM_MEMORY_RAM_KIB, settings.memory_bytes / KIB},
        {RM_MEMORY_TOTAL_RAM_KIB, settings.memory_bytes / KIB},
        {RM_MEMORY_HEAP_KIB, settings.memory_bytes / KIB},
        {RM_MEMORY_HEAP_FREE_KIB, (settings.memory_bytes - ledger_used_bytes(gpu_index(object->gpu))) / KIB},
        {RM_MEMORY_PROTECTED_KIB, state_of(object) == CARD_CONFIDENTIAL ? settings.memory_bytes / KIB : 0},
        {RM_MEMORY_BUS_BITS, settings.chip->memory_bus_bits},
        {RM_MEMORY_L2_BYTES, settings.chip->l2_bytes},
    };
    return answer(parameters->list, parameters->count, settings.release->memory_infos, facts, COUNT_OF(facts));
}

HANDLER(rm_bus_info)
{
    const struct rm_info facts[] = {
        {RM_BUS_LINK_CAPABILITIES, settings.chip->link_capabilities},
        {RM_BUS_NUMBER, pci_bus(object->gpu)},
        {RM_BUS_DEVICE, 0},
        {RM_BUS_DOMAIN, MACHINE_PCI_DOMAIN},
    };
    return answer(parameters->list, parameters->count, COUNT_OF(parameters->list), facts, COUNT_OF(facts));
}

/* Grids share the host's threads in time slices, whatever the mode. */
HANDLER(rm_preemption_mode)
{
    if (!object_find(object->client, parameters->group, RM_CLASS_CHANNEL_GROUP, "group"))
        return RM_INVALID_OBJECT_HANDLE;
    if (parameters->flags != RM_PREEMPTION_SET_COMPUTE || parameters->compute_mode > RM_PREEMPT_AT_INSTRUCTION)
        return refuse(RM_INVALID_ARGUMENT, "only the three compute modes are modelled");
    return RM_OK;
}

HANDLER(rm_sm_order)
{
    const struct rm_release *release = settings.release;
    struct chip_tpc tpcs[SM_MAX_TPCS];
    unsigned sm = 0;
    memset(parameters, 0, rm_control_bytes(release, RM_GET_SM_ORDER));
    chip_list_tpcs(settings.chip, tpcs);
    for (; sm < settings.chip->sm.count; sm++) {
        const struct chip_tpc *tpc = &tpcs[sm / CHIP_SMS_PER_TPC];
        uint16_t *fields = &parameters->fields[rm_sm_order_index(release, sm, 0)];
        fields[RM_SM_GPC] = tpc->gpc;
        fields[RM_SM_VIRTUAL_GPC] = tpc->virtual_gpc;
        fields[RM_SM_TPC_IN_GPC] = tpc->in_gpc;
        fields[RM_SM_IN_TPC] = sm % CHIP_SMS_PER_TPC;
        fields[RM_SM_GLOBAL_TPC] = sm / CHIP_SMS_PER_TPC;
    }
    uint16_t *counts = &parameters->fields[rm_sm_order_index(release, RM_MAX_SMS, 0)];
    counts[0] = sm;
    counts[1] = sm / CHIP_SMS_PER_TPC;
    return RM_OK;
}

HANDLER(rm_gpc_mask)
{
    parameters->mask = (1U << settings.chip->gpcs) - 1;
    return RM_OK;
}

HANDLER(rm_tpc_mask)
{
    parameters->mask =
        parameters->gpc < settings.chip->gpcs ? (1U << settings.chip->tpcs_of_gpc[parameters->gpc]) - 1 : 0;
    return RM_OK;
}

HANDLER(rm_architecture)
{
    *parameters =
        (struct rm_architecture){state_of(object) == CARD_VOLTA ? RM_ARCHITECTURE_VOLTA : settings.chip->architecture,
                                 settings.chip->implementation, REVISION};
    return RM_OK;
}

HANDLER(rm_pci_info)
{
    *parameters =
        (struct rm_pci_info){NVIDIA_VENDOR_ID, settings.chip->device_id, NVIDIA_VENDOR_ID, settings.chip->subsystem_id,
                             REVISION,         settings.chip->device_id};
    return RM_OK;
}

HANDLER(rm_bar_info)
{
    *parameters = (struct rm_bar_info){2,
                                       {{.mib = REGISTERS_BYTES / MIB, .bytes = REGISTERS_BYTES},
                                        {.mib = settings.bar1_bytes / MIB, .bytes = settings.bar1_bytes}}};
    return RM_OK;
}

#ifdef CLOCK_REQUEST
HANDLER(rm_boost)
{
    module.counts.clock_requests++;
    module.counts.clock_flags = parameters->flags;
    module.counts.clock_duration = parameters->seconds;
    return RM_OK;
}
#endif

HANDLER(rm_performance_level)
{
    if (parameters->count > COUNT_OF(parameters->clocks))
        return refuse(RM_INVALID_ARGUMENT, "the list has %u entries", parameters->count);
    for (uint32_t i = 0; i < parameters->count; i++) {
        __typeof__(*parameters->clocks) *clock = &parameters->clocks[i];
        if (clock->domain != RM_CLOCK_GPC && clock->domain != RM_CLOCK_MEMORY)
            return refuse(RM_INVALID_ARGUMENT, "clock domain %#x is not modelled", clock->domain);
        clock->max_khz = clock->domain == RM_CLOCK_GPC ? settings.chip->gpc_khz : settings.chip->memory_khz;
        clock->min_khz = clock->current_khz = clock->default_khz = clock->max_khz;
    }
    return RM_OK;
}

HANDLER(rm_copy_capabilities)
{
    uint32_t number = parameters->engine - RM_ENGINE_COPY0;
    if (number >= CHIP_COPY_ENGINES)
        return RM_NOT_SUPPORTED;
    parameters->capabilities = RM_COPY_REACHES_HOST | (number < CHIP_COPY_ENGINES - 1 ? RM_COPY_SHARED : 0) |
                               (number < CHIP_GRAPHICS_COPY_ENGINES ? RM_COPY_OF_GRAPHICS : 0);
    return RM_OK;
}

/* ---- Channels, groups and the debugger ---- */

HANDLER(rm_exception_mask)
{
    if (parameters->mask & RM_EXCEPTION_FATAL)
        return refuse(RM_NOT_SUPPORTED, "halting the SMs at a fatal error is not modelled");
    return RM_OK;
}

HANDLER(rm_sm_errors)
{
    if (!object_find(object->client, parameters->channel, RM_CLASS_HOPPER_CHANNEL, "channel"))
        return RM_INVALID_OBJECT_HANDLE;
    if (parameters->count > RM_SMS_PER_READ || parameters->first_sm >= settings.chip->sm.count)
        return refuse(RM_INVALID_ARGUMENT, "at most %d SMs can be read at once, from one of the %u on", RM_SMS_PER_READ,
                      settings.chip->sm.count);
    struct group_error error = group_read_error(((struct debugger *)object)->group);
    memset(parameters->sms, 0, sizeof parameters->sms);
    if (error.sm - parameters->first_sm < parameters->count)
        parameters->sms[error.sm - parameters->first_sm] = error.sm_error;
    parameters->has_mmu_fault = error.xid == XID_MMU_FAULT;
    parameters->mmu_fault = error.mmu_fault_type;
    return RM_OK;
}

HANDLER(rm_mmu_fault)
{
    struct group_error error = group_read_error(((struct channel_group *)object->parent)->group);
    if (error.xid != XID_MMU_FAULT || error.token != channel_token(((struct channel_object *)object)->id))
        error = (struct group_error){0};
    uint64_t page = align_down(error.address, CHIP_SMALL_PAGE);
    *parameters = (struct rm_mmu_fault){page >> UINT32_WIDTH, page, error.mmu_fault_type};
    snprintf(parameters->text, sizeof parameters->text, "%s",
             error.mmu_fault_type == RM_FAULT_READ_ONLY ? "FAULT_RO_VIOLATION" : "FAULT_PDE");
    return RM_OK;
}

HANDLER(rm_schedule)
{
    return group_schedule(((struct channel_group *)object)->group, parameters->enable) ? RM_OK : RM_NO_MEMORY;
}

HANDLER(rm_timeslice)
{
    return parameters->microseconds ? RM_OK : refuse(RM_INVALID_ARGUMENT, "the time slice is 0");
}

HANDLER(rm_work_submit_token)
{
    parameters->token = channel_token(((struct channel_object *)object)->id);
    return RM_OK;
}

enum rm_status control_run(const struct rm_control *request)
{
    name_request("CONTROL %s (%#x)", rm_command_name(request->command), request->command);
    uint32_t bytes = rm_control_bytes(settings.release, request->command);
    if (!bytes && request->command != RM_RESERVE && request->command != RM_UNRESERVE)
        return other_control_run(request);
    if (!request->parameters != !bytes || request->parameter_bytes != bytes)
        return refuse(RM_INVALID_PARAM_STRUCT, "its parameters have %u bytes; release %u wants %u",
                      request->parameters ? request->parameter_bytes : 0, settings.release->major, bytes);
    struct client *client = client_find(request->client);
    struct object *object;
    switch (request->command) {
#define X(name, number, class, tag)                                                \
    case number:                                                                   \
        object = object_find(client, request->object, RM_CLASS_##class, "object"); \
        return object ? handle_##tag(object, request->parameters) : RM_INVALID_OBJECT_HANDLE;
        RM_CONTROLS(X)
#undef X
    default: return RM_NOT_SUPPORTED;
    }
}
