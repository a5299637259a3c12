/* The values that can be asked for by name. */
#include "nvml/smi/smi.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { NANOSECONDS_PER_MILLISECOND = 1000000 };

static const struct value not_available = {"[N/A]"};

PRINTF_LIKE(1, 2) static struct value formatted(const char *format, ...)
{
    struct value value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value.text, sizeof value.text, format, arguments);
    va_end(arguments);
    return value;
}

/* Defines the reader of a field: `call` fills a variable named `got`, and the rest formats it. */
#define READER(name, declaration, call, ...)                    \
    static struct value name(UNUSED struct subject subject)     \
    {                                                           \
        declaration;                                            \
        return (call) ? not_available : formatted(__VA_ARGS__); \
    }
#define TEXT_READER(name, call) READER(name, char got[NVML_TEXT_BYTES], call, "%s", got)
#define PCI_READER(name, ...) READER(name, struct nvml_pci got, nvmlDeviceGetPciInfo_v3(subject.gpu, &got), __VA_ARGS__)
#define MEMORY_READER(name, member)                                             \
    READER(name, struct nvml_memory_v2 got = {NVML_VERSION(nvml_memory_v2, 2)}, \
           nvmlDeviceGetMemoryInfo_v2(subject.gpu, &got), "%" PRIu64, got.member / MIB)

/* clang-format off */
TEXT_READER(driver_version, nvmlSystemGetDriverVersion(got, sizeof got))
TEXT_READER(gpu_name, nvmlDeviceGetName(subject.gpu, got, sizeof got))
TEXT_READER(uuid, nvmlDeviceGetUUID(subject.gpu, got, sizeof got))
READER(gpu_count, unsigned got, nvmlDeviceGetCount_v2(&got), "%u", got)
READER(gpu_index, unsigned got, nvmlDeviceGetIndex(subject.gpu, &got), "%u", got)
READER(capability, int got[2], nvmlDeviceGetCudaComputeCapability(subject.gpu, &got[0], &got[1]), "%d.%d", got[0], got[1])
READER(compute_mode, unsigned got, nvmlDeviceGetComputeMode(subject.gpu, &got), "%s",
       got == NVML_MODE_DEFAULT ? "Default" : got == NVML_MODE_PROHIBITED ? "Prohibited" : "Exclusive_Process")
READER(mig_mode, unsigned got, nvmlDeviceGetMigMode(subject.gpu, &got, &got), "%s", got ? "Enabled" : "Disabled")
READER(gpu_load, struct nvml_utilization got, nvmlDeviceGetUtilizationRates(subject.gpu, &got), "%u", got.gpu_percent)
READER(memory_load, struct nvml_utilization got, nvmlDeviceGetUtilizationRates(subject.gpu, &got), "%u", got.memory_percent)
READER(pcie_generation, unsigned got, nvmlDeviceGetCurrPcieLinkGeneration(subject.gpu, &got), "%u", got)
READER(pcie_lanes, unsigned got, nvmlDeviceGetCurrPcieLinkWidth(subject.gpu, &got), "%u", got)
PCI_READER(bus_id, "%s", got.bus_id)
PCI_READER(pci_domain, "0x%04X", got.numbers.domain)
PCI_READER(pci_bus, "0x%02X", got.numbers.bus)
PCI_READER(pci_device, "0x%02X", got.numbers.device)
PCI_READER(device_id, "0x%08X", got.numbers.device_id)
PCI_READER(subsystem_id, "0x%08X", got.numbers.subsystem_id)
MEMORY_READER(total_memory, total)
MEMORY_READER(reserved_memory, reserved)
MEMORY_READER(used_memory, used)
MEMORY_READER(free_memory, free)

static struct value timestamp(UNUSED struct subject subject)
/* clang-format on */
{
    char seconds[NVML_TEXT_BYTES];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y/%m/%d %H:%M:%S", localtime_r(&now.tv_sec, &(struct tm){0}));
    return formatted("%s.%03ld", seconds, now.tv_nsec / NANOSECONDS_PER_MILLISECOND);
}

static struct value process_id(struct subject subject)
{
    return formatted("%u", subject.process->pid);
}

static struct value process_memory(struct subject subject)
{
    return formatted("%" PRIu64, subject.process->bytes / MIB);
}

/* A process chooses its own name, which must not steer a terminal or start a row. */
struct value process_name(struct subject subject)
{
    struct value name;
    if (nvmlSystemGetProcessName(subject.process->pid, name.text, sizeof name.text))
        return not_available;
    for (char *letter = name.text; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = '?';
    return name;
}

/* A name that ends with a dot stands for all that begin so. */
const struct field gpu_fields[] = {
    {"timestamp", .read = timestamp},
    {"driver_version", .read = driver_version},
    {"count", .read = gpu_count},
    {"name", "gpu_name", .read = gpu_name},
    {"uuid", "gpu_uuid", .read = uuid},
    {"index", .read = gpu_index},
    {"pci.bus_id", "gpu_bus_id", .read = bus_id},
    {"pci.domain", .read = pci_domain},
    {"pci.bus", .read = pci_bus},
    {"pci.device", .read = pci_device},
    {"pci.device_id", .read = device_id},
    {"pci.sub_device_id", .read = subsystem_id},
    {"pcie.link.gen.current", "pcie.link.gen.max", .read = pcie_generation},
    {"pcie.link.width.current", "pcie.link.width.max", .read = pcie_lanes},
    {"memory.total", NULL, "MiB", total_memory},
    {"memory.reserved", NULL, "MiB", reserved_memory},
    {"memory.used", NULL, "MiB", used_memory},
    {"memory.free", NULL, "MiB", free_memory},
    {"compute_mode", .read = compute_mode},
    {"compute_cap", .read = capability},
    {"utilization.gpu", NULL, "%", gpu_load},
    {"utilization.memory", NULL, "%", memory_load},
    {"mig.mode.current", "mig.mode.pending", .read = mig_mode},
    {"serial", "gpu_serial"},
    {"display_mode", "display_active"},
    {"persistence_mode"},
    {"vbios_version"},
    {"pstate"},
    {"fan.speed", NULL, "%"},
    {"power.management"},
    {"power.", "enforced.power.limit", "W"},
    {"clocks.", NULL, "MHz"},
    {"clocks_throttle_reasons.", "clocks_event_reasons."},
    {"utilization.", NULL, "%"},
    {"temperature."},
    {"pcie."},
    {"ecc.", "retired_pages."},
    {"accounting.", "driver_model."},
    {"inforom.", "encoder."},
    {"gom.", "fabric."},
    {NULL},
};

const struct field process_fields[] = {
    {"timestamp", .read = timestamp},
    {"gpu_name", .read = gpu_name},
    {"gpu_bus_id", .read = bus_id},
    {"gpu_serial"},
    {"gpu_uuid", .read = uuid},
    {"pid", .read = process_id},
    {"process_name", "name", .read = process_name},
    {"used_gpu_memory", "used_memory", "MiB", process_memory},
    {NULL},
};

static bool matches(const char *pattern, const char *name)
{
    size_t length = pattern ? strlen(pattern) : 0;
    return length && !strncasecmp(pattern, name, length + (pattern[length - 1] != '.'));
}

const struct field *find_field(const struct field *table, const char *name)
{
    for (const struct field *field = table; field->name; field++)
        if (matches(field->name, name) || matches(field->alias, name))
            return field;
    return NULL;
}

struct value gpu_value(struct nvml_device *gpu, const char *name)
{
    const struct field *field = find_field(gpu_fields, name);
    return field && field->read ? field->read((struct subject){gpu}) : not_available;
}

unsigned list_processes(struct nvml_device *gpu, struct nvml_process processes[MAX_PROCESSES])
{
    unsigned count = MAX_PROCESSES;
    return nvmlDeviceGetComputeRunningProcesses_v3(gpu, &count, processes) ? 0 : count;
}
