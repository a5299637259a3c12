/* The part of NVIDIA's management library that has a meaning for the software GPU. The layouts and numbers are those of
 * its interface, and each type's comment gives its name there. */
#pragma once

#include "util/macros.h"

#include <stdint.h>

enum nvml_result {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_VERSION_MISMATCH = 25,
};

/* What the first member of a struct with versions holds */
#define NVML_VERSION(tag, number) ((uint32_t)sizeof(struct tag) | (number) << 24)

struct nvml_device;

enum { NVML_TEXT_BYTES = 96, NVML_BUS_ID_BYTES = 32, NVML_SHORT_BUS_ID_BYTES = 16 };

struct nvml_pci_numbers {
    uint32_t domain, bus, device, device_id, subsystem_id;
};

struct nvml_pci { /* nvmlPciInfo_t */
    char short_bus_id[NVML_SHORT_BUS_ID_BYTES];
    struct nvml_pci_numbers numbers;
    char bus_id[NVML_BUS_ID_BYTES];
};

struct nvml_pci_extended { /* nvmlPciInfoExt_v1_t */
    uint32_t version;
    struct nvml_pci_numbers numbers;
    uint32_t base_class, subclass;
    char bus_id[NVML_BUS_ID_BYTES];
};

struct nvml_memory { /* nvmlMemory_t */
    uint64_t total, free, used;
};

struct nvml_memory_v2 { /* nvmlMemory_v2_t */
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct nvml_utilization { /* nvmlUtilization_t */
    uint32_t gpu_percent, memory_percent;
};

struct nvml_process_v1 { /* nvmlProcessInfo_v1_t */
    uint32_t pid;
    uint64_t bytes;
};

#define NVML_NO_INSTANCE UINT32_MAX
struct nvml_process { /* nvmlProcessInfo_v2_t */
    uint32_t pid;
    uint64_t bytes;
    uint32_t gpu_instance, compute_instance;
};

enum { NVML_FIELD_LINK_COUNT = 91, NVML_FIELD_LINK_STATE = 165, NVML_TYPE_UNSIGNED = 1 };
struct nvml_field { /* nvmlFieldValue_t */
    uint32_t id, scope;
    int64_t microseconds, latency;
    uint32_t type, result;
    uint64_t value;
};

struct nvml_fabric { /* the start of nvmlGpuFabricInfoV_t */
    uint32_t version;
    uint8_t cluster_uuid[16];
    uint32_t status, clique;
    uint8_t state; /* 0: the GPU is part of no fabric */
    uint32_t health;
};

enum { NVML_MODE_DEFAULT = 0, NVML_MODE_PROHIBITED = 2, NVML_MODE_EXCLUSIVE_PROCESS = 3 };
enum { NVML_PEER_READ, NVML_PEER_WRITE, NVML_PEER_NVLINK, NVML_PEER_ATOMICS, NVML_PEER_PCI };
enum { NVML_PEER_OK = 0, NVML_PEER_CHIPSET_NOT_SUPPORTED = 1, NVML_PEER_NOT_SUPPORTED = 5 };
enum { NVML_LINK_HAS_PEER_ACCESS = 0, NVML_LINK_HAS_PEER_ATOMICS = 2, NVML_LINK_IS_VALID = 5 };
enum { NVML_ON_ONE_BOARD = 0, NVML_ON_ONE_HOST_BRIDGE = 30 };

#define NVML_CALL EXPORT enum nvml_result

/* ---- system.c ---- */

NVML_CALL nvmlInit_v2(void);
NVML_CALL nvmlInitWithFlags(unsigned flags);
NVML_CALL nvmlShutdown(void);
EXPORT const char *nvmlErrorString(int result);
NVML_CALL nvmlSystemGetDriverVersion(char *text, unsigned bytes);
NVML_CALL nvmlSystemGetNVMLVersion(char *text, unsigned bytes);
NVML_CALL nvmlSystemGetCudaDriverVersion_v2(int *version);
NVML_CALL nvmlSystemGetProcessName(unsigned pid, char *text, unsigned bytes);

/* ---- devices.c ---- */

NVML_CALL nvmlDeviceGetCount_v2(unsigned *count);
NVML_CALL nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device);
NVML_CALL nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device);
NVML_CALL nvmlDeviceGetHandleByPciBusId_v2(const char *text, struct nvml_device **device);
NVML_CALL nvmlDeviceGetIndex(struct nvml_device *device, unsigned *index);
NVML_CALL nvmlDeviceGetName(struct nvml_device *device, char *text, unsigned bytes);
NVML_CALL nvmlDeviceGetUUID(struct nvml_device *device, char *text, unsigned bytes);
NVML_CALL nvmlDeviceGetPciInfo_v2(struct nvml_device *device, struct nvml_pci *pci);
NVML_CALL nvmlDeviceGetPciInfo_v3(struct nvml_device *device, struct nvml_pci *pci);
NVML_CALL nvmlDeviceGetPciInfoExt(struct nvml_device *device, struct nvml_pci_extended *pci);
NVML_CALL nvmlDeviceGetCudaComputeCapability(struct nvml_device *device, int *major, int *minor);
NVML_CALL nvmlDeviceGetArchitecture(struct nvml_device *device, unsigned *architecture);
NVML_CALL nvmlDeviceGetNumGpuCores(struct nvml_device *device, unsigned *cores);
NVML_CALL nvmlDeviceGetComputeMode(struct nvml_device *device, unsigned *mode);
NVML_CALL nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending);
NVML_CALL nvmlDeviceIsMigDeviceHandle(struct nvml_device *device, unsigned *is_instance);

/* ---- usage.c ---- */

NVML_CALL nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory);
NVML_CALL nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *memory);
NVML_CALL nvmlDeviceGetUtilizationRates(struct nvml_device *device, struct nvml_utilization *utilization);
NVML_CALL nvmlDeviceGetComputeRunningProcesses(struct nvml_device *device, unsigned *count,
                                               struct nvml_process_v1 *processes);
NVML_CALL nvmlDeviceGetComputeRunningProcesses_v3(struct nvml_device *device, unsigned *count,
                                                  struct nvml_process *processes);
NVML_CALL nvmlDeviceGetGraphicsRunningProcesses_v3(struct nvml_device *device, unsigned *count, void *processes);

/* ---- topology.c ---- */

NVML_CALL nvmlDeviceGetP2PStatus(struct nvml_device *one, struct nvml_device *other, unsigned question,
                                 unsigned *status);
NVML_CALL nvmlDeviceGetTopologyCommonAncestor(struct nvml_device *one, struct nvml_device *other, unsigned *level);
NVML_CALL nvmlDeviceOnSameBoard(struct nvml_device *one, struct nvml_device *other, int *is_same);
NVML_CALL nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, unsigned *is_active);
NVML_CALL nvmlDeviceGetNvLinkCapability(struct nvml_device *device, unsigned link, unsigned question, unsigned *answer);
NVML_CALL nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link, struct nvml_pci *pci);
NVML_CALL nvmlDeviceGetNvLinkRemotePciInfo(struct nvml_device *device, unsigned link, struct nvml_pci *pci);
NVML_CALL nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link, unsigned *type);
NVML_CALL nvmlDeviceGetCurrPcieLinkGeneration(struct nvml_device *device, unsigned *generation);
NVML_CALL nvmlDeviceGetCurrPcieLinkWidth(struct nvml_device *device, unsigned *lanes);
NVML_CALL nvmlDeviceGetGpuFabricInfoV(struct nvml_device *device, struct nvml_fabric *fabric);
NVML_CALL nvmlDeviceGetFieldValues(struct nvml_device *device, int count, struct nvml_field *fields);
