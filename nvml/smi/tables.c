/* What is printed for people. Scripts read some of it too, so the columns are where NVIDIA's command has them. */
#include "nvml/smi/smi.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { PER_MAJOR = 1000, PER_MINOR = 10, NAME_COLUMNS = 37 };

static const char full_rule[] =
    "+-----------------------------------------------------------------------------------------+";
static const char split_rule[] =
    "+-----------------------------------------+------------------------+----------------------+";

void print_list(const struct gpus *gpus)
{
    for (unsigned i = 0; i < gpus->count; i++)
        printf("GPU %s: %s (UUID: %s)\n", gpu_value(gpus->items[i], "index").text,
               gpu_value(gpus->items[i], "name").text, gpu_value(gpus->items[i], "uuid").text);
}

static void print_gpu(struct nvml_device *gpu)
{
    struct value mode = gpu_value(gpu, "compute_mode");
    printf("| %3s  %-29.29s  N/A |   %-16s N/A |                  N/A |\n", gpu_value(gpu, "index").text,
           gpu_value(gpu, "name").text, gpu_value(gpu, "pci.bus_id").text);
    printf("| N/A   N/A   N/A             N/A  /  N/A | %7sMiB / %6sMiB | %6s%% %12s |\n",
           gpu_value(gpu, "memory.used").text, gpu_value(gpu, "memory.total").text,
           gpu_value(gpu, "utilization.gpu").text, strchr(mode.text, '_') ? "E. Process" : mode.text);
    printf("| %39s | %22s | %20s |\n%s\n", "", "", gpu_value(gpu, "mig.mode.current").text, split_rule);
}

static unsigned print_processes_of(struct nvml_device *gpu)
{
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = list_processes(gpu, processes);
    for (unsigned i = 0; i < count; i++) {
        struct value name = process_name((struct subject){gpu, &processes[i]});
        size_t length = strlen(name.text);
        printf("| %4s   N/A  N/A %15u      C   %-*s %6" PRIu64 "MiB |\n", gpu_value(gpu, "index").text,
               processes[i].pid, NAME_COLUMNS, name.text + length - MIN(length, NAME_COLUMNS),
               processes[i].bytes / MIB);
    }
    return count;
}

void print_summary(const struct gpus *gpus)
{
    char release[NVML_TEXT_BYTES] = "N/A", cuda[NVML_TEXT_BYTES] = "N/A", date[NVML_TEXT_BYTES];
    int version;
    nvmlSystemGetDriverVersion(release, sizeof release);
    if (!nvmlSystemGetCudaDriverVersion_v2(&version))
        snprintf(cuda, sizeof cuda, "%d.%d", version / PER_MAJOR, version % PER_MAJOR / PER_MINOR);
    printf("%s%s\n", ctime_r(&(time_t){time(NULL)}, date), full_rule);
    printf("| NVIDIA-SMI %-22s Driver Version: %-14s CUDA Version: %-8s |\n%s\n", release, release, cuda, split_rule);
    puts("| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |\n"
         "| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |\n"
         "|                                         |                        |               MIG M. |\n"
         "|=========================================+========================+======================|");
    for (unsigned i = 0; i < gpus->count; i++)
        print_gpu(gpus->items[i]);
    printf("\n%s\n| %-87s |\n", full_rule, "Processes:");
    puts("|  GPU   GI   CI              PID   Type   Process name                        GPU Memory |\n"
         "|        ID   ID                                                               Usage      |\n"
         "|=========================================================================================|");
    unsigned count = 0;
    for (unsigned i = 0; i < gpus->count; i++)
        count += print_processes_of(gpus->items[i]);
    if (!count)
        printf("|  %-86s |\n", "No running processes found");
    puts(full_rule);
}

/* A cell has the first word if the answer to the question is yes, and else the second. */
static void print_matrix(const struct gpus *gpus, unsigned question, const char *yes, const char *no)
{
    for (unsigned i = 0; i < gpus->count; i++)
        printf("\tGPU%s", gpu_value(gpus->items[i], "index").text);
    for (unsigned i = 0; i < gpus->count; i++) {
        printf("\nGPU%s", gpu_value(gpus->items[i], "index").text);
        for (unsigned j = 0, status; j < gpus->count; j++) {
            bool holds =
                !nvmlDeviceGetP2PStatus(gpus->items[i], gpus->items[j], question, &status) && status == NVML_PEER_OK;
            printf("\t%s", i == j ? " X " : holds ? yes : no);
        }
    }
    puts("\n\nLegend:\n\n  X    = The GPU itself");
}

void print_topology(const struct gpus *gpus)
{
    print_matrix(gpus, NVML_PEER_NVLINK, "NV1", "PHB");
    puts("  PHB  = PCI Express, through the host bridge\n  NV1  = One NVLink");
}

void print_peer_status(const struct gpus *gpus, const char *letter)
{
    static const char letters[] = "rwnap"; /* in the order of NVML_PEER_* */
    const char *found = strlen(letter) == 1 ? strchr(letters, *letter) : NULL;
    if (!found)
        quit(EXIT_WRONG_ARGUMENT, "-p2p takes r (read), w (write), n (NVLink), a (atomics) or p (PCI Express)");
    print_matrix(gpus, found - letters, "OK", "NS");
    puts("  OK   = Supported\n  NS   = Not supported");
}
