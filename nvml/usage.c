/* What the processes of the machine have of a GPU now. */
#include "nvml/library.h"

enum nvml_result nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory)
{
    struct survey survey;
    TRY(survey_device(device, &survey));
    uint64_t total = machine->memory_bytes, used = survey.gpu.used_bytes;
    return ANSWER(memory, (struct nvml_memory){total, total - used, used});
}

enum nvml_result nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    struct nvml_memory plain;
    TRY(memory ? nvmlDeviceGetMemoryInfo(device, &plain) : NVML_INVALID_ARGUMENT);
    if (memory->version != NVML_VERSION(nvml_memory_v2, 2))
        return NVML_VERSION_MISMATCH;
    return ANSWER(memory, (struct nvml_memory_v2){memory->version, plain.total, 0, plain.free, plain.used});
}

/* A running grid is what reads and writes memory, so one time serves for both figures. */
enum nvml_result nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *utilization)
{
    struct survey survey;
    TRY(survey_device(device, &survey));
    return ANSWER(utilization, (struct nvml_utilization){survey.gpu.busy_percent, survey.gpu.busy_percent});
}

/* `count` comes in as the room in the list. */
static enum nvml_result count_processes(struct nvml_device *device, unsigned *count, const void *list,
                                        struct survey *survey)
{
    TRY(count ? survey_device(device, survey) : NVML_INVALID_ARGUMENT);
    unsigned room = *count;
    *count = survey->gpu.process_count;
    return *count > room ? NVML_INSUFFICIENT_SIZE : *count && !list ? NVML_INVALID_ARGUMENT : NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetComputeRunningProcesses(struct nvml_device *device, unsigned *count,
                                                      struct nvml_process_v1 *processes)
{
    struct survey survey;
    TRY(count_processes(device, count, processes, &survey));
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (struct nvml_process_v1){survey.gpu.processes[i].pid, survey.gpu.processes[i].bytes};
    return NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetComputeRunningProcesses_v3(struct nvml_device *device, unsigned *count,
                                                         struct nvml_process *processes)
{
    struct survey survey;
    TRY(count_processes(device, count, processes, &survey));
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (struct nvml_process){survey.gpu.processes[i].pid, survey.gpu.processes[i].bytes,
                                             NVML_NO_INSTANCE, NVML_NO_INSTANCE};
    return NVML_SUCCESS;
}
ALSO_NAMED(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2);

enum nvml_result nvmlDeviceGetGraphicsRunningProcesses_v3(struct nvml_device *device, unsigned *count,
                                                          UNUSED void *processes)
{
    return check_device(device) ?: ANSWER(count, 0);
}
ALSO_NAMED(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses_v2);
ALSO_NAMED(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);
