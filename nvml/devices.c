/* Finding a GPU, and what it is. */
#include "nvml/library.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ID_BITS = 16, HEXADECIMAL = 16, PCI_CLASS_DISPLAY = 3, PCI_SUBCLASS_3D = 2 };

enum nvml_result nvmlDeviceGetCount_v2(unsigned *count)
{
    return check_started() ?: ANSWER(count, machine->gpus);
}
ALSO_NAMED(nvmlDeviceGetCount_v2, nvmlDeviceGetCount);

enum nvml_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    TRY(check_started());
    return index < machine->gpus ? ANSWER(device, &nvml_devices[index]) : NVML_INVALID_ARGUMENT;
}
ALSO_NAMED(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex);

enum nvml_result nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device)
{
    struct survey survey;
    TRY(check_started());
    if (!uuid || !device)
        return NVML_INVALID_ARGUMENT;
    for (unsigned i = 0; i < machine->gpus; i++) {
        TRY(survey_device(&nvml_devices[i], &survey));
        if (!strcasecmp(uuid, survey.gpu.uuid) || !strcasecmp(uuid, survey.gpu.uuid + strlen("GPU-")))
            return ANSWER(device, &nvml_devices[i]);
    }
    return NVML_NOT_FOUND;
}

/* The text is [DOMAIN:]BUS:DEVICE[.FUNCTION]. */
enum nvml_result nvmlDeviceGetHandleByPciBusId_v2(const char *text, struct nvml_device **device)
{
    TRY(check_started());
    if (!text || !device || fnmatch("?(+([[:xdigit:]]):)+([[:xdigit:]]):+([[:xdigit:]])?(.[0-7])", text, FNM_EXTMATCH))
        return NVML_INVALID_ARGUMENT;
    const char *second = strchr(text, ':') + 1, *slot = strrchr(text, ':') + 1;
    bool has_domain = second != slot;
    unsigned long domain = has_domain ? strtoul(text, NULL, HEXADECIMAL) : MACHINE_PCI_DOMAIN;
    unsigned long bus = strtoul(has_domain ? second : text, NULL, HEXADECIMAL);
    for (unsigned i = 0; i < machine->gpus; i++)
        if (domain == MACHINE_PCI_DOMAIN && bus == machine_pci_bus(i) && !slot[strspn(slot, "0.")])
            return ANSWER(device, &nvml_devices[i]);
    return NVML_NOT_FOUND;
}
ALSO_NAMED(nvmlDeviceGetHandleByPciBusId_v2, nvmlDeviceGetHandleByPciBusId);

enum nvml_result nvmlDeviceGetIndex(struct nvml_device *device, unsigned *index)
{
    return check_device(device) ?: ANSWER(index, device->index);
}
ALSO_NAMED(nvmlDeviceGetIndex, nvmlDeviceGetMinorNumber);

enum nvml_result nvmlDeviceGetName(struct nvml_device *device, char *text, unsigned bytes)
{
    return check_device(device) ?: answer_text(text, bytes, machine->chip->name);
}

enum nvml_result nvmlDeviceGetUUID(struct nvml_device *device, char *text, unsigned bytes)
{
    struct survey survey;
    return survey_device(device, &survey) ?: answer_text(text, bytes, survey.gpu.uuid);
}

/* The earlier versions of the struct end before the long text. */
enum nvml_result nvmlDeviceGetPciInfo_v2(struct nvml_device *device, struct nvml_pci *pci)
{
    TRY(check_device(device));
    if (!pci)
        return NVML_INVALID_ARGUMENT;
    pci->numbers = (struct nvml_pci_numbers){MACHINE_PCI_DOMAIN, machine_pci_bus(device->index), 0,
                                             (uint32_t)machine->chip->device_id << ID_BITS | NVIDIA_VENDOR_ID,
                                             (uint32_t)machine->chip->subsystem_id << ID_BITS | NVIDIA_VENDOR_ID};
    snprintf(pci->short_bus_id, sizeof pci->short_bus_id, "%04X:%02hhX:00.0", MACHINE_PCI_DOMAIN,
             (uint8_t)pci->numbers.bus);
    return NVML_SUCCESS;
}
ALSO_NAMED(nvmlDeviceGetPciInfo_v2, nvmlDeviceGetPciInfo);

enum nvml_result nvmlDeviceGetPciInfo_v3(struct nvml_device *device, struct nvml_pci *pci)
{
    TRY(nvmlDeviceGetPciInfo_v2(device, pci));
    snprintf(pci->bus_id, sizeof pci->bus_id, "%08X:%02X:00.0", pci->numbers.domain, pci->numbers.bus);
    return NVML_SUCCESS;
}

enum nvml_result nvmlDeviceGetPciInfoExt(struct nvml_device *device, struct nvml_pci_extended *pci)
{
    struct nvml_pci plain;
    TRY(pci ? nvmlDeviceGetPciInfo_v3(device, &plain) : NVML_INVALID_ARGUMENT);
    if (pci->version != NVML_VERSION(nvml_pci_extended, 1))
        return NVML_VERSION_MISMATCH;
    *pci = (struct nvml_pci_extended){pci->version, plain.numbers, PCI_CLASS_DISPLAY, PCI_SUBCLASS_3D};
    return answer_text(pci->bus_id, sizeof pci->bus_id, plain.bus_id);
}

enum nvml_result nvmlDeviceGetCudaComputeCapability(struct nvml_device *device, int *major, int *minor)
{
    TRY(check_device(device));
    return ANSWER(major, machine->chip->sm.target->major) ?: ANSWER(minor, machine->chip->sm.target->minor);
}

enum nvml_result nvmlDeviceGetArchitecture(struct nvml_device *device, unsigned *architecture)
{
    enum { TURING = 6, AMPERE, ADA, HOPPER, BLACKWELL };
    static const struct {
        int major, minor; /* its first compute capability */
        unsigned number;
    } newest_first[] = {{10, 0, BLACKWELL}, {9, 0, HOPPER}, {8, 9, ADA}, {8, 0, AMPERE}, {7, 5, TURING}};
    int major = 0, minor = 0;
    TRY(nvmlDeviceGetCudaComputeCapability(device, &major, &minor));
    for (__auto_type row = &newest_first[0]; row < newest_first + COUNT_OF(newest_first); row++)
        if (major > row->major || (major == row->major && minor >= row->minor))
            return ANSWER(architecture, row->number);
    return NVML_NOT_SUPPORTED;
}

enum nvml_result nvmlDeviceGetNumGpuCores(struct nvml_device *device, unsigned *cores)
{
    return check_device(device) ?: ANSWER(cores, machine->chip->sm.count * machine->chip->cores_per_sm);
}

enum nvml_result nvmlDeviceGetComputeMode(struct nvml_device *device, unsigned *mode)
{
    TRY(check_device(device));
    switch (machine->cards[device->index]) {
    case CARD_EXCLUSIVE: return ANSWER(mode, NVML_MODE_EXCLUSIVE_PROCESS);
    case CARD_PROHIBITED: return ANSWER(mode, NVML_MODE_PROHIBITED);
    default: return ANSWER(mode, NVML_MODE_DEFAULT);
    }
}

enum nvml_result nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending)
{
    TRY(check_device(device));
    return ANSWER(current, machine->cards[device->index] == CARD_MIG) ?: ANSWER(pending, *current);
}

enum nvml_result nvmlDeviceIsMigDeviceHandle(struct nvml_device *device, unsigned *is_instance)
{
    return check_device(device) ?: ANSWER(is_instance, false);
}
