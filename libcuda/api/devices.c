/* Which devices there are. */
#include "libcuda/api/arguments.h"
#include "util/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUS_ID_PARTS = 3 };

CUresult api_cuDeviceGetCount(int *count)
{
    return ANSWER(count, device_count);
}

CUresult api_cuDeviceGet(CUdevice *handle, int ordinal)
{
    struct device *device;
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_from_ordinal(ordinal, &device));
    return ANSWER(handle, ordinal);
}

CUresult api_cuDeviceGetName(char *name, int bytes, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!name || bytes <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(name, bytes, "%s", device->gpu->name);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!uuid)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(uuid->bytes, device->gpu->uuid, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return ANSWER(bytes, device->gpu->memory_bytes);
}

CUresult api_cuDeviceGetPCIBusId(char *text, int bytes, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!text || bytes <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    const struct kmd_pci *pci = &device->gpu->pci;
    if (snprintf(text, bytes, "%04X:%02X:%02X.%X", pci->domain, pci->bus, pci->slot, pci->function) >= bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "a PCI bus id does not fit %d bytes", bytes);
    return CUDA_SUCCESS;
}

#define ANY_DOMAIN UINT32_MAX

/* Reads [DOMAIN:]BUS:SLOT[.FUNCTION]. */
static bool parse_bus_id(const char *text, struct kmd_pci *pci)
{
    unsigned long parts[MAX_BUS_ID_PARTS];
    size_t count = 0;
    char *end;
    do {
        parts[count++] = strtoul(text, &end, HEXADECIMAL);
        if (end == text)
            return false;
        text = end + 1;
    } while (*end == ':' && count < MAX_BUS_ID_PARTS);
    if (count < 2)
        return false;
    unsigned long function = *end == '.' ? strtoul(text, &end, HEXADECIMAL) : 0;
    *pci = (struct kmd_pci){count == MAX_BUS_ID_PARTS ? parts[0] : ANY_DOMAIN, parts[count - 2], parts[count - 1],
                            function};
    return !*end;
}

CUresult api_cuDeviceGetByPCIBusId(CUdevice *handle, const char *text)
{
    struct kmd_pci wanted;
    if (!text || !parse_bus_id(text, &wanted))
        return fail(CUDA_ERROR_INVALID_VALUE, "a PCI bus id has the form 0000:3B:00.0");
    const struct device *found = NULL; /* in the lowest domain that fits */
    for (unsigned i = 0; i < device_count; i++) {
        const struct kmd_pci *pci = &devices[i].gpu->pci;
        bool domain_fits =
            wanted.domain == ANY_DOMAIN ? !found || pci->domain < found->gpu->pci.domain : pci->domain == wanted.domain;
        if (domain_fits && pci->bus == wanted.bus && pci->slot == wanted.slot && pci->function == wanted.function)
            found = &devices[i];
    }
    return found ? ANSWER(handle, found->ordinal)
                 : fail(CUDA_ERROR_INVALID_DEVICE, "the process sees no GPU at %s", text);
}

/* Over PCI Express no atomic operation of a GPU is atomic for the CPU. */
CUresult api_cuDeviceGetHostAtomicCapabilities(unsigned *capabilities, const CUatomicOperation *operations,
                                               unsigned count, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!capabilities || !operations || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        if ((unsigned)operations[i] >= CU_ATOMIC_OPERATION_MAX)
            return fail(CUDA_ERROR_INVALID_VALUE, "%d is no atomic operation", operations[i]);
    memset(capabilities, 0, count * sizeof *capabilities);
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceGetExecAffinitySupport(int *supported, UNUSED CUexecAffinityType type, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return ANSWER(supported, false);
}

/* No GPU is part of a fabric. */
CUresult api_cuDeviceGetCliqueCount(size_t *count, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return ANSWER(count, 0);
}

CUresult api_cuDeviceGetCliqueInfo(UNUSED CUcliqueInfo *cliques, size_t *count, CUdevice ordinal)
{
    return api_cuDeviceGetCliqueCount(count, ordinal);
}
