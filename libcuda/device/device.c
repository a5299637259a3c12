#include "libcuda/device/device.h"

#include "libcuda/device/pinning.h"

#include <stdlib.h>
#include <string.h>

struct device devices[KMD_MAX_GPUS];
unsigned device_count;
struct lock activation_lock = LOCK_OF(RANK_ACTIVATION);
_Atomic uint64_t wanted_devices;
CUresult (*_Atomic before_second_device)(void);

CUresult device_from_ordinal(CUdevice ordinal, struct device **device)
{
    if (ordinal < 0 || (unsigned)ordinal >= device_count)
        return fail(CUDA_ERROR_INVALID_DEVICE, "there is no device %d; the process sees %u", ordinal, device_count);
    *device = &devices[ordinal];
    return CUDA_SUCCESS;
}

CUresult device_activate(struct device *device)
{
    if (device->active)
        return CUDA_SUCCESS;
    wanted_devices |= device_bit(device);
    if (!is_power_of_two(wanted_devices) && before_second_device)
        TRY(before_second_device());
    lock_take(&activation_lock);
    CUresult result = CUDA_SUCCESS;
    if (!device->active && (result = result_of_kmd(kmd_space_create(device->gpu, &device->space))) == CUDA_SUCCESS) {
        result = pinnings_add_device(device);
        if (result != CUDA_SUCCESS)
            kmd_space_destroy(&device->space);
    }
    lock_give(&activation_lock);
    return result;
}

static void init_device(struct device *device, struct kmd_gpu *gpu)
{
    *device = (struct device){.ordinal = device - devices, .gpu = gpu, .lock = LOCK_OF(RANK_DEVICE)};
    heap_init(&device->heap, device);
    audience_init(&device->graph_peers);
}

CUresult device_of_gpu(struct kmd_gpu *gpu, struct device **device)
{
    enum kmd_status status = KMD_OK;
    lock_take(&activation_lock);
    for (*device = devices; (*device)->gpu && (*device)->gpu != gpu;)
        ++*device;
    if (!(*device)->gpu && (status = kmd_gpu_open(gpu)) == KMD_OK)
        init_device(*device, gpu);
    lock_give(&activation_lock);
    return result_of_kmd(status);
}

static CUresult explain(enum visibility outcome, unsigned numbered_count)
{
    const char *order = getenv("CUDA_DEVICE_ORDER"), *list = getenv("CUDA_VISIBLE_DEVICES");
    switch (outcome) {
    case VISIBLE_ONLY_SKIPPED:
        return fail(CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES=\"%s\" names only GPUs that are left out", list);
    case VISIBLE_NONE:
        if (strstr(list, MIG_PREFIX))
            return fail(CUDA_ERROR_NO_DEVICE,
                        "CUDA_VISIBLE_DEVICES=\"%s\" names a MIG instance, which Doorbell does not drive; use NVIDIA's "
                        "libcuda for it",
                        list);
        return fail(CUDA_ERROR_NO_DEVICE,
                    "CUDA_VISIBLE_DEVICES=\"%s\" hides every GPU; unset it, or begin it with an index below %u", list,
                    numbered_count);
    case VISIBLE_TWICE: return fail(CUDA_ERROR_INVALID_DEVICE, "CUDA_VISIBLE_DEVICES=\"%s\" names a GPU twice", list);
    case VISIBLE_UNKNOWN_ORDER:
        return fail(CUDA_ERROR_INVALID_DEVICE, "CUDA_DEVICE_ORDER is \"%s\"; use FASTEST_FIRST or PCI_BUS_ID", order);
    default: return CUDA_SUCCESS;
    }
}

CUresult devices_select(struct kmd_driver *driver)
{
    struct gpu_choice choice;
    enum visibility outcome = choose_visible(driver, &choice);
    TRY(explain(outcome, choice.numbered.count));
    device_count = choice.visible.count;
    for (unsigned i = 0; i < device_count; i++)
        init_device(&devices[i], choice.visible.gpus[i]);
    for (unsigned i = 0; i < driver->gpu_count; i++)
        if (!gpu_list_has(&choice.visible, &driver->gpus[i]))
            kmd_gpu_close(&driver->gpus[i]);
    heap_init(&host_heap, NULL);
    return CUDA_SUCCESS;
}
