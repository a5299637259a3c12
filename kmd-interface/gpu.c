/* Opens one GPU and asks the module what it is. */
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PERFORMANCE_LEVELS = 2 }; /* idle and busy */

const struct kmd_obstacle_text kmd_obstacle_texts[] = {
    [KMD_WITHHELD] = {"withheld", "its node is missing or closed to this process",
                      "if the GPU is meant for it, give the container, job or user access to the node"},
    [KMD_REQUEST_FAILED] = {"cannot-open", "the kernel module refused a request",
                            "see its answer with `CUDA_LOG_FILE=stderr doorbell doctor`, and `dmesg | grep NVRM`"},
    [KMD_OTHER_GENERATION] = {"unsupported-gpu",
                              "it is not supported, since Doorbell does not drive GPUs of its generation",
                              "use NVIDIA's libcuda for this one"},
    [KMD_PARTITIONED] = {"mig", "MIG divides it into instances, which Doorbell does not drive",
                         "use NVIDIA's libcuda for this one, or ask its administrator for `nvidia-smi -mig 0`"},
    [KMD_CONFIDENTIAL] = {"confidential-computing",
                          "confidential computing is on, and Doorbell does not encrypt commands and copies",
                          "use NVIDIA's libcuda for this one"},
};

static enum kmd_status refuse(struct kmd_gpu *gpu, enum kmd_obstacle obstacle)
{
    gpu->obstacle = obstacle;
    return KMD_UNSUPPORTED;
}

static enum kmd_status create_objects(struct kmd_gpu *gpu)
{
    struct kmd_driver *driver = gpu->driver;
    struct rm_id_info id = {.gpu_id = gpu->id};
    KMD_TRY(rm_control(driver, driver->client, RM_GET_ID_INFO, &id));
    struct rm_device_parameters device = {.instance = id.device_instance,
                                          .share_client = driver->client,
                                          .address_space_mode = RM_DEVICE_MULTIPLE_ADDRESS_SPACES};
    KMD_TRY(rm_alloc(driver, driver->client, RM_CLASS_DEVICE, &device, &gpu->device));
    struct rm_subdevice_parameters subdevice = {id.subdevice_instance};
    return rm_alloc(driver, gpu->device, RM_CLASS_SUBDEVICE, &subdevice, &gpu->subdevice);
}

static enum kmd_status read_identity(struct kmd_gpu *gpu)
{
    struct rm_name name = {0};
    struct rm_uuid uuid = {.format = RM_UUID_BINARY};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_NAME, &name));
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_UUID, &uuid));
    memcpy(gpu->name, name.name, sizeof gpu->name - 1);
    memcpy(gpu->uuid, uuid.uuid, sizeof gpu->uuid);
    return KMD_OK;
}

static bool lists_class(const struct rm_class_list *list, uint32_t class)
{
    for (size_t i = 0; i < MIN(list->count, COUNT_OF(list->classes)); i++)
        if (list->classes[i] == class)
            return true;
    return false;
}

static bool is_of(const struct kmd_generation *row, const struct rm_architecture *chip,
                  const struct rm_class_list *list)
{
    return row->architecture == chip->architecture &&
           (!row->chips || (chip->implementation < UINT32_WIDTH && row->chips >> chip->implementation & 1)) &&
           lists_class(list, row->usermode_class) && lists_class(list, row->channel_class) &&
           lists_class(list, row->compute_class) && lists_class(list, row->copy_class);
}

static enum kmd_status find_generation(struct kmd_gpu *gpu)
{
    struct rm_architecture chip = {0};
    struct rm_class_list list = {0};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_ARCHITECTURE, &chip));
    KMD_TRY(rm_control(gpu->driver, gpu->device, RM_GET_CLASS_LIST, &list));
    for (const struct kmd_generation *row = generations; row < generations + COUNT_OF(generations); row++)
        if (generation_is_offered(row) && is_of(row, &chip, &list)) {
            gpu->generation = trace_enabled(TRACE_PLAIN) && row->target == plain_hopper.target ? &plain_hopper : row;
            gpu->target = row->target;
            gpu->links_grids = !gpu->generation->is_plain;
            gpu->compresses = row->compresses;
            gpu->mask_bits = qmd_mask_bits(row->qmd_layout);
            gpu->has_run = gpu->generation->has_run;
            gpu->peak_clock_khz = row->peak_clock_khz;
            return KMD_OK;
        }
    log_note("%s has architecture %#x and implementation %#x", gpu->name, chip.architecture, chip.implementation);
    return refuse(gpu, KMD_OTHER_GENERATION);
}

/* A module that cannot answer one of these questions, as that of a virtual GPU may not, does not have the mode. */
static enum kmd_status check_modes(struct kmd_gpu *gpu)
{
    struct rm_gpu_info mig = {1, {{RM_GPU_MIG_MODE}}};
    if (rm_control(gpu->driver, gpu->subdevice, RM_GET_GPU_INFO, &mig) == KMD_OUT_OF_MEMORY)
        return KMD_OUT_OF_MEMORY;
    if (mig.list[0].value == RM_MIG_ON || mig.list[0].value == RM_MIG_OFF_AFTER_RESET)
        return refuse(gpu, KMD_PARTITIONED);
    struct rm_memory_info protected = {1, {{RM_MEMORY_PROTECTED_KIB}}};
    if (rm_control(gpu->driver, gpu->subdevice, RM_GET_MEMORY_INFO, &protected) == KMD_OUT_OF_MEMORY)
        return KMD_OUT_OF_MEMORY;
    return protected.list[0].value ? refuse(gpu, KMD_CONFIDENTIAL) : KMD_OK;
}

static enum kmd_status count_units(struct kmd_gpu *gpu)
{
    const struct rm_release *release = gpu->driver->release;
    struct rm_sm_order order = {0};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_SM_ORDER, &order));
    gpu->sm_count = MIN(order.fields[rm_sm_order_index(release, RM_MAX_SMS, 0)], RM_MAX_SMS);
    for (unsigned sm = 0; sm < gpu->sm_count; sm++) {
        unsigned gpc = order.fields[rm_sm_order_index(release, sm, RM_SM_VIRTUAL_GPC)];
        unsigned tpc = order.fields[rm_sm_order_index(release, sm, RM_SM_GLOBAL_TPC)];
        if (gpc < KMD_MAX_GPCS && tpc < KMD_MAX_TPCS)
            gpu->tpc_gpcs[tpc] = gpc;
        if (gpc < KMD_MAX_GPCS) {
            gpu->gpc_sm_counts[gpc]++;
            gpu->gpc_count = MAX(gpu->gpc_count, gpc + 1);
        }
    }
    return KMD_OK;
}

static enum kmd_status read_sizes(struct kmd_gpu *gpu)
{
    struct rm_memory_info info = {2, {{RM_MEMORY_HEAP_KIB}, {RM_MEMORY_BAR1_KIB}}};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_MEMORY_INFO, &info));
    gpu->memory_bytes = info.list[0].value * KIB;
    gpu->window_bytes = info.list[1].value * KIB;
    return KMD_OK;
}

static enum kmd_status describe(struct kmd_gpu *gpu)
{
    KMD_TRY(create_objects(gpu));
    KMD_TRY(read_identity(gpu));
    KMD_TRY(check_modes(gpu));
    enum kmd_status counted = count_units(gpu); /* also for a GPU that is refused, whose speed gives it its index */
    KMD_TRY(find_generation(gpu));
    KMD_TRY(counted);
    gpu->tpc_count = gpu->sm_count / gpu->target->limits.sms_per_tpc;
    return read_sizes(gpu);
}

static bool is_withheld(const struct kmd_gpu *gpu)
{
    char path[KMD_NAME_BYTES];
    snprintf(path, sizeof path, RM_GPU_NODE_PREFIX "%u", gpu->minor);
    return access(path, R_OK | W_OK) && (errno == ENOENT || errno == EACCES || errno == EPERM);
}

enum kmd_status kmd_gpu_open(struct kmd_gpu *gpu)
{
    gpu->obstacle = KMD_NO_OBSTACLE;
    enum kmd_status status = rm_open_gpu_node(gpu, &gpu->fd) ?: describe(gpu);
    if (status == KMD_OK)
        return KMD_OK;
    if (!gpu->obstacle)
        gpu->obstacle = gpu->fd < 0 && is_withheld(gpu) ? KMD_WITHHELD : KMD_REQUEST_FAILED;
    kmd_gpu_close(gpu);
    return status;
}

void kmd_gpu_close(struct kmd_gpu *gpu)
{
    rm_free(gpu->driver, gpu->driver->client, &gpu->device);
    gpu->subdevice = 0;
    if (gpu->fd >= 0)
        close(gpu->fd);
    gpu->fd = -1;
}

enum kmd_status kmd_gpu_free_bytes(struct kmd_gpu *gpu, uint64_t *bytes)
{
    struct rm_memory_info info = {1, {{RM_MEMORY_HEAP_FREE_KIB}}};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_MEMORY_INFO, &info));
    *bytes = info.list[0].value * KIB;
    return KMD_OK;
}

/* A sample reads the timer across the bus three times, and the one that counts is about one read before the ticks. */
enum kmd_status kmd_gpu_sample_time(struct kmd_gpu *gpu, uint64_t *nanoseconds, uint64_t *ticks)
{
    enum { SAMPLES = 3, READS_PER_SAMPLE = 3 };
    struct rm_time_samples asked = {RM_CPU_CLOCK_TSC, SAMPLES};
    uint64_t before = __builtin_ia32_rdtsc();
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_TIME_SAMPLES, &asked));
    uint64_t after = __builtin_ia32_rdtsc();
    const struct rm_time_sample *best = asked.samples;
    for (const struct rm_time_sample *sample = best + 1; sample + 1 < asked.samples + SAMPLES; sample++)
        if (sample[1].cpu - sample->cpu < best[1].cpu - best->cpu)
            best = sample;
    *nanoseconds = best[1].nanoseconds;
    *ticks = best[1].cpu - (best[1].cpu - best->cpu) / READS_PER_SAMPLE;
    if (*ticks < before || *ticks > after) /* a sandbox may give the process a counter of its own */
        *ticks = before + (after - before) / 2;
    return KMD_OK;
}

enum kmd_status kmd_gpu_details(struct kmd_gpu *gpu, struct kmd_gpu_details *details)
{
    struct rm_memory_info memory = {2, {{RM_MEMORY_BUS_BITS}, {RM_MEMORY_L2_BYTES}}};
    struct rm_pci_info pci = {0};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_MEMORY_INFO, &memory));
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_PCI_INFO, &pci));
    *details = (struct kmd_gpu_details){
        .memory_bus_bits = memory.list[0].value,
        .l2_bytes = memory.list[1].value,
        .pci_subsystem_id = (uint32_t)pci.subsystem_id << UINT16_WIDTH | pci.subsystem_vendor_id,
    };

    /* A GPU may have no ECC, and a virtual one may keep its clocks to itself. */
    struct rm_ecc_configuration ecc = {0};
    if (rm_control(gpu->driver, gpu->subdevice, RM_GET_ECC_CONFIGURATION, &ecc) == KMD_OK)
        details->ecc_enabled = ecc.current;
    for (unsigned level = 0; level < PERFORMANCE_LEVELS; level++) {
        struct rm_performance_level query = {level, .clocks = {{.domain = RM_CLOCK_MEMORY}}, .count = 1};
        if (rm_control(gpu->driver, gpu->subdevice, RM_GET_PERFORMANCE_LEVEL, &query) == KMD_OK)
            details->memory_clock_khz = MAX(details->memory_clock_khz, query.clocks[0].default_khz);
    }
    return KMD_OK;
}

enum kmd_status kmd_gpu_compute_mode(struct kmd_gpu *gpu, enum kmd_compute_mode *mode)
{
    struct rm_compute_mode rules = {0};
    KMD_TRY(rm_control(gpu->driver, gpu->subdevice, RM_GET_COMPUTE_MODE, &rules));
    switch (rules.mode) {
    case RM_COMPUTE_SHARED: *mode = KMD_MODE_DEFAULT; break;
    case RM_COMPUTE_EXCLUSIVE_THREAD:
    case RM_COMPUTE_EXCLUSIVE_PROCESS: *mode = KMD_MODE_EXCLUSIVE; break;
    default: *mode = KMD_MODE_PROHIBITED; break;
    }
    return KMD_OK;
}

#ifdef CLOCK_REQUEST
enum kmd_status kmd_gpu_request_clock(struct kmd_gpu *gpu, bool highest)
{
    struct rm_boost boost = {RM_BOOST_FOR_CUDA | (highest ? RM_BOOST_TO_HIGHEST : RM_BOOST_CLEAR),
                             highest ? RM_BOOST_UNTIL_CLEARED : 0};
    return rm_control(gpu->driver, gpu->subdevice, RM_BOOST, &boost);
}
#endif

enum kmd_status kmd_gpu_reserve(struct kmd_gpu *gpu)
{
    return rm_control(gpu->driver, gpu->subdevice, RM_RESERVE, NULL);
}

void kmd_gpu_unreserve(struct kmd_gpu *gpu)
{
    if (rm_control(gpu->driver, gpu->subdevice, RM_UNRESERVE, NULL) != KMD_OK)
        log_note("/dev/nvidia%u stays reserved until the process ends", gpu->minor);
}
