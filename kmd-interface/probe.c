#include "kmd-interface/probe.h"

#include "kmd-interface/abi/releases.h"
#include "kmd-interface/generations.h"
#include "util/file.h"
#include "util/log.h"
#include "util/numbers.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DISPLAY_CLASS = 0x03, CLASS_SHIFT = 16, LARGEST_FILE = 64 * KIB };

/* NVIDIA gives each chip a block of PCI device numbers. A row holds up to the next one. This only names a
 * GPU that cannot be opened and asked. */
static const struct chips {
    uint16_t first_id;
    const char *generation;
} chips[] = {
    {0x0000, "Volta or older"}, {0x1e00, "Turing"}, {0x2080, "Ampere"},
    {0x2180, "Turing"},         {0x2200, "Ampere"}, {0x2300, "Hopper"},
    {0x2400, "Ampere"},         {0x2600, "Ada"},    {0x2900, "Blackwell or newer"},
};

struct path {
    char text[PATH_MAX];
};

PRINTF_LIKE(2, 3) static struct path path_in(const char *root, const char *format, ...)
{
    struct path path;
    size_t length = strnlen(root, sizeof path.text / 2);
    memcpy(path.text, root, length);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
    va_end(arguments);
    return path;
}

/* NULL if it cannot be read. */
static char *read_text(struct path path)
{
    char *text;
    size_t size;
    return file_read(path.text, LARGEST_FILE, &text, &size) ? NULL : text;
}

/* The number after a label, or -1. */
static long read_number(struct path path, const char *label)
{
    char *text = read_text(path), *found = text ? strstr(text, label) : NULL;
    long number = found ? strtol(found + strlen(label), NULL, 0) : -1;
    free(text);
    return number;
}

static int failure_to_reach(struct path path, int mode)
{
    return access(path.text, mode) ? errno : 0;
}

static bool exists(struct path path)
{
    return !failure_to_reach(path, F_OK);
}

/* The release is the first word that begins with a digit, in either of the two files that hold it. */
static void read_release(const char *root, struct probe *probe)
{
    char *text = read_text(path_in(root, "/sys/module/nvidia/version"))
                     ?: read_text(path_in(root, "/proc/driver/nvidia/version"));
    char *position, *word = text ? strtok_r(text, " \t\n", &position) : NULL;
    while (word && !isdigit((unsigned char)*word))
        word = strtok_r(NULL, " \t\n", &position);
    snprintf(probe->release, sizeof probe->release, "%s", word ? word : "");
    probe->has_module = text || exists(path_in(root, "/sys/module/nvidia"));
    free(text);
}

static void read_gpu(const char *root, const char *address, struct probe_gpu *gpu)
{
    snprintf(gpu->address, sizeof gpu->address, "%.*s", PROBE_WORD_BYTES - 1, address);
    gpu->device_id = read_number(path_in(root, "/sys/bus/pci/devices/%s/device", address), "");
    for (size_t row = 0; row < COUNT_OF(chips) && chips[row].first_id <= gpu->device_id; row++)
        gpu->generation = chips[row].generation;
    for (size_t row = 0; row < COUNT_OF(generations); row++)
        gpu->is_supported |=
            generation_is_offered(&generations[row]) && strstr(gpu->generation, generations[row].target->name);
    struct path driver = {""};
    if (readlink(path_in(root, "/sys/bus/pci/devices/%s/driver", address).text, driver.text, sizeof driver.text - 1) >
        0)
        snprintf(gpu->driver, sizeof gpu->driver, "%.*s", PROBE_WORD_BYTES - 1, basename(driver.text));
    gpu->minor = read_number(path_in(root, "/proc/driver/nvidia/gpus/%s/information", address), "Device Minor:");
    if (gpu->minor >= 0)
        gpu->node_failure = failure_to_reach(path_in(root, "/dev/nvidia%d", gpu->minor), R_OK | W_OK);
}

static void read_gpus(const char *root, struct probe *probe)
{
    struct dirent **devices = NULL;
    int count = scandir(path_in(root, "/sys/bus/pci/devices").text, &devices, NULL, alphasort);
    for (int index = 0; index < count; index++) {
        const char *address = devices[index]->d_name;
        if (probe->gpu_count < KMD_MAX_GPUS &&
            read_number(path_in(root, "/sys/bus/pci/devices/%s/vendor", address), "") == PROBE_NVIDIA_VENDOR &&
            read_number(path_in(root, "/sys/bus/pci/devices/%s/class", address), "") >> CLASS_SHIFT == DISPLAY_CLASS)
            read_gpu(root, address, &probe->gpus[probe->gpu_count++]);
        free(devices[index]);
    }
    free(devices);
}

PRINTF_LIKE(4, 5) static void report(struct probe *probe, const char *kind, const char *remedy, const char *format, ...)
{
    struct probe_problem *problem = &probe->problems[probe->problem_count++];
    problem->kind = kind;
    problem->remedy = remedy;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->cause, sizeof problem->cause, format, arguments);
    va_end(arguments);
}

static void report_node(struct probe *probe, const char *node, int failure)
{
    if (failure == EACCES)
        report(probe, "no-permission",
               "join the group that `ls -l /dev/nvidia*` shows and log in again, or load the module with "
               "NVreg_DeviceFileMode=0666",
               "user %u has no permission to read and write %s", (unsigned)getuid(), node);
    else if (failure == EPERM)
        report(probe, "no-permission",
               "give the container or the job access to the GPU, as with `docker run --gpus all`",
               "this process's cgroup denies it permission to use %s", node);
    else if (failure)
        report(probe, "no-device-node",
               probe->in_container ? "start the container with the GPU's nodes, as with `docker run --gpus all`"
                                   : "create the nodes as root with `nvidia-modprobe -c 0`, or by running nvidia-smi",
               "the device node %s is missing", node);
}

static struct target_list driven_list(void)
{
    struct target_list list = {""};
    size_t length = 0;
    for (const struct kmd_generation *row = generations; row < generations + COUNT_OF(generations); row++)
        if (generation_is_offered(row))
            length += snprintf(list.text + length, sizeof list.text - length, "%ssm_%u", length ? ", " : "",
                               row->target->architecture);
    return list;
}

static void judge_gpu(struct probe *probe, const struct probe_gpu *gpu)
{
    if (!gpu->is_supported)
        report(probe, "unsupported-gpu", "use NVIDIA's libcuda for this GPU, or try `doorbell run --soft`",
               "the GPU at %s (device %04x) is %s, and Doorbell supports only %s", gpu->address, gpu->device_id,
               gpu->generation, driven_list().text);
    if (!strcmp(gpu->driver, "nouveau") || !strncasecmp(gpu->driver, "nova", strlen("nova")))
        report(probe, "nouveau",
               "blacklist that driver in /etc/modprobe.d, install NVIDIA's kernel module, rebuild the initramfs and "
               "reboot",
               "the GPU at %s is bound to %s, not to the nvidia module", gpu->address, gpu->driver);
    else if (strstr(gpu->driver, "vfio") || !strcmp(gpu->driver, "pci-stub"))
        report(
            probe, "vfio",
            "run in the virtual machine that has it, or give it back to the host, as with `driverctl unset-override`",
            "the GPU at %s is bound to %s, which keeps it for a virtual machine", gpu->address, gpu->driver);
    else if (probe->has_module && strcmp(gpu->driver, "nvidia") != 0)
        report(probe, "not-bound", "see why in `dmesg | grep NVRM`; the module may be too old or too new for this GPU",
               "the nvidia module is loaded, but the GPU at %s is bound to %s", gpu->address,
               *gpu->driver ? gpu->driver : "no driver");
    else if (gpu->node_failure)
        report_node(probe, path_in("", "/dev/nvidia%d", gpu->minor).text, gpu->node_failure);
}

/* Reports what stands in the way of every GPU. */
static void judge_system(struct probe *probe)
{
    bool has_free_gpu = false;
    for (unsigned index = 0; index < probe->gpu_count; index++)
        has_free_gpu |= !*probe->gpus[index].driver;

    if (!probe->has_module && probe->is_wsl)
        report(probe, "wsl", "use NVIDIA's libcuda from /usr/lib/wsl/lib, or try `doorbell run --soft`",
               "this is WSL, where a GPU is reached through Windows (/dev/dxg) and not through the nvidia module");
    else if (!probe->gpu_count && (!probe->has_module || !probe->control_failure))
        report(probe, "no-gpu", "use a machine with an NVIDIA GPU, or the software GPU: `doorbell run --soft`",
               "there is no NVIDIA GPU on the PCI bus%s",
               probe->has_module ? "" : ", and the nvidia kernel module is not loaded");
    else if (!probe->has_module && has_free_gpu)
        report(probe, "no-module",
               "install NVIDIA's kernel module and run `modprobe nvidia` as root; with Secure Boot it must be signed",
               "the nvidia kernel module is not loaded");
    else if (probe->has_module)
        report_node(probe, "/dev/nvidiactl", probe->control_failure);

    if (*probe->release && !rm_find_release(strtoul(probe->release, NULL, DECIMAL)))
        report(probe, "unsupported-release", RM_RELEASE_REMEDY,
               "the kernel module is release %s, whose ioctls Doorbell does not know", probe->release);
}

void probe_system(const char *root, struct probe *probe)
{
    memset(probe, 0, sizeof *probe);
    char *kernel = read_text(path_in(root, "/proc/sys/kernel/osrelease"));
    probe->is_wsl = exists(path_in(root, "/dev/dxg")) || (kernel && strcasestr(kernel, "microsoft"));
    free(kernel);
    probe->in_container = exists(path_in(root, "/.dockerenv")) || exists(path_in(root, "/run/.containerenv"));
    probe->control_failure = failure_to_reach(path_in(root, "/dev/nvidiactl"), R_OK | W_OK);
    read_release(root, probe);
    read_gpus(root, probe);

    judge_system(probe);
    bool system_is_sound = !probe->problem_count;
    for (unsigned index = 0; index < probe->gpu_count; index++) {
        unsigned before = probe->problem_count;
        judge_gpu(probe, &probe->gpus[index]);
        probe->usable_count += system_is_sound && probe->problem_count == before;
    }
}

void probe_log_problems(const char *root)
{
    struct probe *probe = log_enabled() ? malloc(sizeof *probe) : NULL;
    if (!probe)
        return;
    probe_system(root, probe);
    for (unsigned index = 0; index < probe->problem_count; index++)
        log_error("%s. Remedy: %s", probe->problems[index].cause, probe->problems[index].remedy);
    free(probe);
}
