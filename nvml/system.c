/* The start and end of the library, and what is not about one GPU. */
#include "nvml/library.h"
#include "util/log.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct nvml_device nvml_devices[CHIP_MAX_GPUS] = {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}};
const struct settings *_Atomic machine;

static void *_Atomic take_survey;
static _Atomic unsigned starts;

enum nvml_result check_started(void)
{
    return starts ? NVML_SUCCESS : NVML_UNINITIALIZED;
}

enum nvml_result check_device(const struct nvml_device *device)
{
    TRY(check_started());
    for (unsigned i = 0; i < machine->gpus; i++)
        if (device == &nvml_devices[i])
            return NVML_SUCCESS;
    return NVML_INVALID_ARGUMENT;
}

enum nvml_result survey_device(const struct nvml_device *device, struct survey *survey)
{
    TRY(check_device(device));
    __typeof__(&softgpu_survey) found = take_survey;
    return found(device->index, survey) ? NVML_SUCCESS : NVML_INVALID_ARGUMENT;
}

enum nvml_result answer_text(char *to, unsigned bytes, const char *text)
{
    if (!to)
        return NVML_INVALID_ARGUMENT;
    return (unsigned)snprintf(to, bytes, "%s", text) < bytes ? NVML_SUCCESS : NVML_INSUFFICIENT_SIZE;
}

enum nvml_result nvmlInit_v2(void)
{
    struct survey survey;
    __typeof__(&softgpu_survey) found = dlsym(RTLD_DEFAULT, "softgpu_survey");
    take_survey = (void *)found;
    if (!found)
        log_error("this NVML serves the software GPU alone; start the program with `doorbell run --soft`");
    if (!found || !found(0, &survey))
        return NVML_DRIVER_NOT_LOADED;
    machine = survey.settings;
    starts++;
    return NVML_SUCCESS;
}
ALSO_NAMED(nvmlInit_v2, nvmlInit);

enum nvml_result nvmlInitWithFlags(UNUSED unsigned flags)
{
    return nvmlInit_v2();
}

enum nvml_result nvmlShutdown(void)
{
    unsigned seen = starts;
    while (seen && !atomic_compare_exchange_weak(&starts, &seen, seen - 1))
        continue;
    return seen ? NVML_SUCCESS : NVML_UNINITIALIZED;
}

const char *nvmlErrorString(int result)
{
    switch (result) {
    case NVML_SUCCESS: return "Success";
    case NVML_UNINITIALIZED: return "Uninitialized";
    case NVML_INVALID_ARGUMENT: return "Invalid Argument";
    case NVML_NOT_SUPPORTED: return "Not Supported";
    case NVML_NOT_FOUND: return "Not Found";
    case NVML_INSUFFICIENT_SIZE: return "Insufficient Size";
    case NVML_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_VERSION_MISMATCH: return "Argument Version Mismatch";
    default: return "Unknown Error";
    }
}

enum nvml_result nvmlSystemGetDriverVersion(char *text, unsigned bytes)
{
    struct survey survey;
    TRY(survey_device(nvml_devices, &survey));
    return answer_text(text, bytes, survey.release);
}

/* It is the major version of CUDA, and then the module's release. */
enum nvml_result nvmlSystemGetNVMLVersion(char *text, unsigned bytes)
{
    enum { PER_MAJOR = 1000 };
    char whole[NVML_TEXT_BYTES];
    int cuda;
    struct survey survey;
    TRY(survey_device(nvml_devices, &survey) ?: nvmlSystemGetCudaDriverVersion_v2(&cuda));
    snprintf(whole, sizeof whole, "%d.%s", cuda / PER_MAJOR, survey.release);
    return answer_text(text, bytes, whole);
}

/* As NVIDIA's library does, it asks the driver that a program would get. */
enum nvml_result nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE);
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    enum nvml_result result = !get_version           ? NVML_NOT_FOUND
                              : get_version(version) ? NVML_INVALID_ARGUMENT
                                                     : NVML_SUCCESS;
    if (driver)
        dlclose(driver);
    return result;
}
ALSO_NAMED(nvmlSystemGetCudaDriverVersion_v2, nvmlSystemGetCudaDriverVersion);

/* A name that is too long is cut. */
enum nvml_result nvmlSystemGetProcessName(unsigned pid, char *text, unsigned bytes)
{
    char path[sizeof "/proc/4294967295/cmdline"];
    TRY(check_started());
    if (!text || !bytes)
        return NVML_INVALID_ARGUMENT;
    snprintf(path, sizeof path, "/proc/%u/cmdline", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NVML_NOT_FOUND;
    text[fread(text, 1, bytes - 1, file)] = '\0';
    fclose(file);
    return NVML_SUCCESS;
}
