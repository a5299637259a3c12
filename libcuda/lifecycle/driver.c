#include "libcuda/lifecycle/driver.h"

#include "kmd-interface/probe.h"
#include "libcuda/base/clock.h"
#include "libcuda/device/device.h"
#include "loader/variables.h"
#include "util/log.h"
#include "util/variable.h"

#include <sched.h>

bool launches_block;

static struct kmd_driver driver;
static struct lock init_lock = LOCK_OF(RANK_INIT);
static bool forked;

/* The child shares its parent's descriptors, so it must send nothing through them. */
static void refuse_in_child(void)
{
    forked = true;
    kmd_exports_drop(&driver);
    driver_status = CUDA_ERROR_NOT_INITIALIZED;
}

static CUresult no_usable_gpu(void)
{
    probe_log_problems("");
    return CUDA_ERROR_NO_DEVICE;
}

static CUresult open_gpus(void)
{
    bool has_usable = false;
    for (struct kmd_gpu *gpu = driver.gpus; gpu < driver.gpus + driver.gpu_count; gpu++) {
        if (kmd_gpu_open(gpu) == KMD_OK)
            has_usable = true;
        else
            log_note("/dev/nvidia%u is left out: %s; %s", gpu->minor, kmd_obstacle_texts[gpu->obstacle].cause,
                     kmd_obstacle_texts[gpu->obstacle].remedy);
    }
    return has_usable ? devices_select(&driver) : no_usable_gpu();
}

static CUresult start(void)
{
    variables_note_ignored();
    enum kmd_status status = kmd_driver_open(&driver);
    if (status == KMD_UNSUPPORTED)
        return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    if (status == KMD_NO_DEVICE || status == KMD_NO_PERMISSION)
        return no_usable_gpu();
    TRY(result_of_kmd(status));

    CUresult result = open_gpus();
    if (result == CUDA_SUCCESS && pthread_atfork(NULL, NULL, refuse_in_child))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        kmd_driver_close(&driver);
        return result;
    }
    observer_find();
    cpu_set_t cpus;
    launches_block = variable_is_on("CUDA_LAUNCH_BLOCKING");
    cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus);
    return CUDA_SUCCESS;
}

CUresult driver_start(void)
{
    if (driver_status == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    if (forked)
        return fail(CUDA_ERROR_NOT_INITIALIZED,
                    "this process was forked after cuInit and cannot use CUDA; fork earlier, or spawn a new program");
    lock_take(&init_lock);
    CUresult result = driver_status == CUDA_SUCCESS ? CUDA_SUCCESS : start();
    if (result == CUDA_SUCCESS)
        driver_status = CUDA_SUCCESS;
    lock_give(&init_lock);
    return result;
}
