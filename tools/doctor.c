/* `doorbell doctor` gathers the facts about a machine, derives the problems from them, and prints both. */
#include "jit/jit.h"
#include "kmd-interface/abi/releases.h"
#include "kmd-interface/probe.h"
#include "loader/variables.h"
#include "loader/visible_gpus.h"
#include "tools/command.h"
#include "tools/json.h"
#include "tools/libraries.h"
#include "util/array.h"
#include "util/userfault.h"
#include "util/variable.h"

#include <cuda.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const library_names[] = {"libcuda.so.1", "libcudart.so.13", "libcudart.so.12"};

static const char *const origin_words[] = {
    [LIBRARY_MISSING] = "missing", [LIBRARY_OURS] = "Doorbell", [LIBRARY_NVIDIA] = "NVIDIA", [LIBRARY_STUB] = "stub"};

static const char *const mode_words[] = {
    [KMD_MODE_DEFAULT] = "default", [KMD_MODE_EXCLUSIVE] = "exclusive-process", [KMD_MODE_PROHIBITED] = "prohibited"};

/* The driver API of the libcuda that NVIDIA ships with each release of the kernel module. */
static const struct {
    unsigned release;
    const char *driver_api;
} vendor_releases[] = {{470, "11.4"}, {525, "12.0"}, {535, "12.2"}, {545, "12.3"}, {550, "12.4"},
                       {555, "12.5"}, {560, "12.6"}, {565, "12.7"}, {570, "12.8"}, {575, "12.9"},
                       {580, "13.0"}, {590, "13.1"}, {595, "13.2"}};

struct finding {
    const char *kind, *remedy;
    char *cause;
    bool is_fatal; /* it keeps programs from running; the others are notes */
};

struct examination {
    const char *root;
    struct probe probe;
    struct probe_names names[KMD_MAX_GPUS];
    struct kmd_driver driver; /* its GPUs are closed again, but keep their descriptions */
    enum kmd_compute_mode modes[KMD_MAX_GPUS];
    uint64_t free_bytes[KMD_MAX_GPUS];
    struct gpu_choice choice;
    enum visibility visibility;
    unsigned usable_count;
    bool is_release_unknown; /* by the module's own answer */
    const char *release, *vendor_api;
    char *our_api, *toolkit;
    struct library libraries[COUNT_OF(library_names)];
    ARRAY(struct finding) findings;
};

/* Opening is the proof. What the probe sees only explains a failure. */
static void open_gpus(struct examination *exam)
{
    struct kmd_driver driver;
    enum kmd_status status = kmd_driver_open(&driver);
    memcpy(exam->driver.version, driver.version, sizeof driver.version);
    exam->is_release_unknown = status == KMD_UNSUPPORTED;
    if (status != KMD_OK)
        return;
    for (unsigned index = 0; index < driver.gpu_count; index++) {
        struct kmd_gpu *gpu = &driver.gpus[index];
        if (kmd_gpu_open(gpu) == KMD_OK && (kmd_gpu_compute_mode(gpu, &exam->modes[index]) != KMD_OK ||
                                            kmd_gpu_free_bytes(gpu, &exam->free_bytes[index]) != KMD_OK))
            gpu->obstacle = KMD_REQUEST_FAILED;
        exam->usable_count += !gpu->obstacle && exam->modes[index] != KMD_MODE_PROHIBITED;
        exam->driver.gpus[index] = *gpu;
        kmd_gpu_close(gpu);
    }
    exam->driver.gpu_count = driver.gpu_count;
    kmd_driver_close(&driver);
}

/* The GPUs of a --root are not opened, so they have neither a speed nor a UUID. */
static enum visibility guess_visibility(const struct probe *probe)
{
    struct kmd_driver driver = {0};
    struct gpu_choice choice;
    for (const struct probe_gpu *gpu = probe->gpus; gpu < probe->gpus + probe->gpu_count; gpu++)
        if (!strcmp(gpu->driver, "nvidia") && !gpu->node_failure)
            driver.gpus[driver.gpu_count++].obstacle = gpu->is_supported ? KMD_NO_OBSTACLE : KMD_OTHER_GENERATION;
    enum visibility outcome = choose_visible(&driver, &choice);
    bool has_uuid = strstr(getenv("CUDA_VISIBLE_DEVICES") ?: "", UUID_PREFIX);
    return outcome == VISIBLE_NONE && has_uuid ? VISIBLE_SOME : outcome;
}

static void gather(struct examination *exam)
{
    probe_system(exam->root, &exam->probe);
    for (unsigned index = 0; index < exam->probe.gpu_count; index++)
        probe_find_names(&exam->probe.gpus[index], &exam->names[index]);
    if (*exam->root)
        exam->usable_count = exam->probe.usable_count;
    else
        open_gpus(exam);
    exam->visibility = *exam->root ? guess_visibility(&exam->probe) : choose_visible(&exam->driver, &exam->choice);

    exam->release = *exam->driver.version ? exam->driver.version : exam->probe.release;
    for (size_t row = 0; row < COUNT_OF(vendor_releases); row++)
        if (vendor_releases[row].release == strtoul(exam->release, NULL, DECIMAL))
            exam->vendor_api = vendor_releases[row].driver_api;
    unsigned our_api = chosen_driver_version() ?: CUDA_VERSION;
    exam->our_api = format_text("%u.%u", cuda_major(our_api), cuda_minor(our_api));
    exam->toolkit = find_in_output("nvcc --version 2>/dev/null", "release ");
    if (exam->toolkit)
        exam->toolkit[strcspn(exam->toolkit, ",")] = 0;
    for (size_t index = 0; index < COUNT_OF(library_names); index++)
        exam->libraries[index] = find_library(library_names[index]);
}

static void add_finding(struct examination *exam, const char *kind, bool is_fatal, char *cause, const char *remedy)
{
    require_memory(ARRAY_PUSH(&exam->findings, (struct finding){kind, remedy, cause, is_fatal}));
}

static bool takes_contexts(const struct examination *exam, const struct kmd_gpu *gpu)
{
    return exam->modes[gpu - exam->driver.gpus] != KMD_MODE_PROHIBITED;
}

static void judge_gpu(struct examination *exam, const struct kmd_gpu *gpu)
{
    const struct kmd_obstacle_text *text = &kmd_obstacle_texts[gpu->obstacle];
    bool probe_told = exam->probe.gpu_count && exam->probe.problem_count &&
                      (gpu->obstacle == KMD_WITHHELD || gpu->obstacle == KMD_OTHER_GENERATION);
    bool others_serve = false;
    for (unsigned index = 0; index < exam->choice.visible.count; index++)
        others_serve |= takes_contexts(exam, exam->choice.visible.gpus[index]);

    if (gpu->obstacle && !probe_told)
        add_finding(exam, text->kind, !exam->usable_count,
                    format_text("/dev/nvidia%u is left out: %s", gpu->minor, text->cause), text->remedy);
    else if (!takes_contexts(exam, gpu))
        add_finding(exam, "prohibited", !others_serve,
                    format_text("the compute mode of /dev/nvidia%u is prohibited, so it takes no context", gpu->minor),
                    "ask its administrator for `nvidia-smi -c DEFAULT`");
}

static void judge_gpus(struct examination *exam)
{
    if (exam->is_release_unknown) {
        add_finding(exam, "unsupported-release", true,
                    format_text("the kernel module is release %s, whose ioctls Doorbell does not know", exam->release),
                    RM_RELEASE_REMEDY);
        return;
    }
    /* A GPU that the module lists although the bus shows none is the software one, or lies in a sandbox that hides
     * /sys. */
    for (unsigned index = 0; index < exam->probe.problem_count; index++) {
        const struct probe_problem *problem = &exam->probe.problems[index];
        if (!exam->driver.gpu_count || exam->probe.gpu_count)
            add_finding(exam, problem->kind, !exam->usable_count, format_text("%s", problem->cause), problem->remedy);
    }
    for (unsigned index = 0; index < exam->driver.gpu_count; index++)
        judge_gpu(exam, &exam->driver.gpus[index]);
    if (!exam->usable_count && !exam->findings.count)
        add_finding(exam, "cannot-open", true, format_text("the module and its nodes are there, but no GPU opens"),
                    "see the module's answer with `CUDA_LOG_FILE=stderr doorbell doctor`, and `dmesg | grep NVRM`");
}

static void judge_visibility(struct examination *exam)
{
    static const char *const effects[] = {
        [VISIBLE_SOME] = "and programs see only the GPUs that it lists",
        [VISIBLE_NONE] = "which hides every GPU",
        [VISIBLE_ONLY_SKIPPED] = "which names only GPUs that Doorbell cannot use",
        [VISIBLE_TWICE] = "which names a GPU twice",
    };
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    enum visibility outcome = exam->visibility == VISIBLE_NONE && !exam->usable_count ? VISIBLE_SOME : exam->visibility;
    if (outcome == VISIBLE_UNKNOWN_ORDER)
        add_finding(exam, "unknown-order", true, format_text("CUDA_DEVICE_ORDER is '%s'", getenv("CUDA_DEVICE_ORDER")),
                    "unset it, or use FASTEST_FIRST or PCI_BUS_ID");
    else if (list && strstr(list, MIG_PREFIX))
        add_finding(exam, "mig", outcome != VISIBLE_SOME,
                    format_text("CUDA_VISIBLE_DEVICES is '%s', and Doorbell drives no MIG instance", list),
                    "use NVIDIA's libcuda for it");
    else if (list)
        add_finding(exam, "hidden", outcome != VISIBLE_SOME,
                    format_text("CUDA_VISIBLE_DEVICES is '%s', %s", list, effects[outcome]), "unset it to see all");
}

static void judge_variables(struct examination *exam)
{
    variables_note_ignored();
    if (!chosen_driver_version())
        add_finding(exam, "bad-variable", true,
                    format_text("DOORBELL_DRIVER_VERSION is '%s'", VARIABLE("DOORBELL_DRIVER_VERSION")),
                    "unset it, or give a version such as 12.4");
    if (chosen_compiler() == COMPILER_MISSPELLED)
        add_finding(exam, "bad-variable", true, format_text("DOORBELL_JIT is '%s'", VARIABLE("DOORBELL_JIT")),
                    "unset it, or use auto, native or vendor");
}

static void judge_versions(struct examination *exam)
{
    const struct library *driver = &exam->libraries[0];
    unsigned long our_major = strtoul(exam->our_api, NULL, DECIMAL);
    unsigned long toolkit_major = exam->toolkit ? strtoul(exam->toolkit, NULL, DECIMAL) : 0;
    if (driver->origin == LIBRARY_STUB)
        add_finding(exam, "stub-library", true,
                    format_text("%s is the toolkit's stub library, which is only for linking: programs get "
                                "cudaErrorStubLibrary",
                                driver->path),
                    "take the stubs folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or use `doorbell run`");
    if (driver->origin == LIBRARY_NVIDIA && strchr(driver->version, '.') && *exam->release &&
        strcmp(driver->version, exam->release) != 0)
        add_finding(
            exam, "library-mismatch", false,
            format_text("NVIDIA's libcuda is release %s and the kernel module is %s", driver->version, exam->release),
            "reboot after updating NVIDIA's driver, or use `doorbell run`, which needs only the module");
    if (our_major < cuda_major(CUDA_VERSION))
        add_finding(exam, "insufficient-driver", true,
                    format_text("DOORBELL_DRIVER_VERSION makes the driver report %s, so a program built for runtime %u "
                                "gets cudaErrorInsufficientDriver",
                                exam->our_api, cuda_major(CUDA_VERSION)),
                    "unset DOORBELL_DRIVER_VERSION");
    else if (toolkit_major > our_major)
        add_finding(exam, "insufficient-driver", false,
                    format_text("what toolkit %s builds gets cudaErrorInsufficientDriver from driver API %s",
                                exam->toolkit, exam->our_api),
                    "update Doorbell, or build with an older toolkit");
    else if (exam->toolkit && strtod(exam->toolkit, NULL) > strtod(exam->our_api, NULL))
        add_finding(exam, "newer-toolkit", false,
                    format_text("toolkit %s is newer than driver API %s, so its PTX may get "
                                "cudaErrorUnsupportedPtxVersion",
                                exam->toolkit, exam->our_api),
                    "build SASS for the GPU, with `-gencode arch=compute_90,code=sm_90`");
}

static void judge_managed_memory(struct examination *exam)
{
    int fd;
    if (*exam->root || !exam->usable_count)
        return;
    const struct userfault_obstacle *obstacle = userfault_open(&fd);
    if (obstacle)
        add_finding(
            exam, "no-userfaultfd", false,
            format_text("managed memory stays on the host, where kernels reach it slowly, since %s", obstacle->cause),
            obstacle->remedy);
    else
        close(fd);
    for (unsigned index = 0; !obstacle && index < exam->driver.gpu_count; index++) {
        const struct kmd_gpu *gpu = &exam->driver.gpus[index];
        if (!gpu->obstacle && !kmd_gpu_spare_bytes(gpu, exam->free_bytes[index]))
            add_finding(
                exam, "short-memory", false,
                format_text("/dev/nvidia%u has only %s of video memory free, so managed memory stays on the host",
                            gpu->minor, format_size(exam->free_bytes[index]).text),
                "end the programs that hold it; `nvidia-smi` lists them");
    }
}

static const char *node_state(int failure)
{
    return failure ? strerror(failure) : "can be read and written";
}

/* The index by which CUDA_VISIBLE_DEVICES names the GPU, or -1. */
static int index_of(const struct examination *exam, const struct kmd_gpu *gpu)
{
    int index = (int)exam->choice.numbered.count - 1;
    while (index >= 0 && exam->choice.numbered.gpus[index] != gpu)
        index--;
    return index;
}

static void print_gpus(const struct examination *exam)
{
    puts("GPUs");
    for (unsigned index = 0; index < exam->driver.gpu_count; index++) {
        const struct kmd_gpu *gpu = &exam->driver.gpus[index];
        printf("  /dev/nvidia%u", gpu->minor);
        if (index_of(exam, gpu) >= 0)
            printf(" (index %d)", index_of(exam, gpu));
        if (gpu->obstacle)
            printf(" is left out%s%s\n", *gpu->name ? ": " : "", gpu->name);
        else
            printf(" opens: %s, sm_%u%u, %u SMs, %s, compute mode %s\n", gpu->name, gpu->target->major,
                   gpu->target->minor, gpu->sm_count, format_size(gpu->memory_bytes).text,
                   mode_words[exam->modes[index]]);
    }
    for (unsigned index = 0; index < exam->probe.gpu_count; index++) {
        const struct probe_gpu *gpu = &exam->probe.gpus[index];
        const struct probe_names *names = &exam->names[index];
        printf("  PCI %s: %s (%s, device %04x), kernel driver %s, DRM node %s\n", gpu->address,
               *names->model ? names->model : "NVIDIA GPU", gpu->generation, gpu->device_id,
               *gpu->driver ? gpu->driver : "none", *names->drm_node ? names->drm_node : "none (none is needed)");
    }
    if (!exam->driver.gpu_count && !exam->probe.gpu_count)
        puts("  none");
    printf("\nDevice nodes\n  /dev/nvidiactl: %s\n", node_state(exam->probe.control_failure));
    for (unsigned index = 0; index < exam->probe.gpu_count; index++)
        if (exam->probe.gpus[index].minor >= 0)
            printf("  /dev/nvidia%d: %s\n", exam->probe.gpus[index].minor,
                   node_state(exam->probe.gpus[index].node_failure));
}

static void print_versions(const struct examination *exam)
{
    printf("\nVersions\n  Kernel module  %-11s", *exam->release ? exam->release : "none");
    if (exam->vendor_api)
        printf(" NVIDIA's own libcuda for it offers driver API %s, the \"CUDA Version\" of nvidia-smi.\n",
               exam->vendor_api);
    else
        puts(" nvidia.ko, the only part of NVIDIA's driver that Doorbell needs.");
    printf("  Driver API     %-11s What Doorbell's libcuda offers on any module. It compiles PTX up to %u.%u.\n",
           exam->our_api, short_major(JIT_NEWEST_PTX_VERSION), short_minor(JIT_NEWEST_PTX_VERSION));
    printf(
        "  Runtime        %-11s Doorbell's libcudart. A program's runtime needs a driver API of its major or later.\n",
        "13 and 12");
    printf("  Toolkit        %-11s The nvcc on PATH. It sets the runtime of what it builds; running needs none.\n",
           exam->toolkit ? exam->toolkit : "none");

    puts("\nLibraries that a program started from here gets (`doorbell run` gives it Doorbell's)");
    for (size_t index = 0; index < COUNT_OF(library_names); index++) {
        const struct library *library = &exam->libraries[index];
        printf("  %-16s %s%s%s\n", library_names[index], origin_words[library->origin], library->path ? ": " : "",
               library->path ? library->path : "");
    }
}

static void print_text(const struct examination *exam, bool is_healthy)
{
    print_gpus(exam);
    print_versions(exam);
    ARRAY_FOR_EACH (finding, &exam->findings)
        printf("\n%s: %s.\n  Remedy: %s.\n", finding->is_fatal ? "Problem" : "Note", finding->cause, finding->remedy);
    if (is_healthy)
        printf("\nDoorbell can use %u GPU%s.\n", exam->usable_count, plural(exam->usable_count));
}

static void print_gpus_json(const struct examination *exam)
{
    json_open("gpus", '[');
    for (unsigned index = 0; index < exam->driver.gpu_count; index++) {
        const struct kmd_gpu *gpu = &exam->driver.gpus[index];
        json_open(NULL, '{');
        json_number("minor", gpu->minor);
        json_text("name", gpu->name);
        json_bool("opens", !gpu->obstacle);
        if (index_of(exam, gpu) >= 0)
            json_number("index", index_of(exam, gpu));
        if (gpu->obstacle) {
            json_text("obstacle", kmd_obstacle_texts[gpu->obstacle].kind);
        } else {
            json_text("compute_mode", mode_words[exam->modes[index]]);
            json_number("architecture", gpu->target->architecture);
            json_number("memory_bytes", gpu->memory_bytes);
        }
        json_close('}');
    }
    json_close(']');
    json_open("pci", '[');
    for (unsigned index = 0; index < exam->probe.gpu_count; index++) {
        const struct probe_gpu *gpu = &exam->probe.gpus[index];
        json_open(NULL, '{');
        json_text("address", gpu->address);
        json_number("device_id", gpu->device_id);
        json_text("model", exam->names[index].model);
        json_text("generation", gpu->generation);
        json_text("kernel_driver", gpu->driver);
        json_text("drm_node", exam->names[index].drm_node);
        json_close('}');
    }
    json_close(']');
}

static void print_json(const struct examination *exam, bool is_healthy)
{
    json_open(NULL, '{');
    json_bool("healthy", is_healthy);
    json_number("usable_gpus", exam->usable_count);
    print_gpus_json(exam);
    json_open("versions", '{');
    json_text("doorbell", DOORBELL_VERSION);
    json_text("kernel_module", exam->release);
    json_text("nvidia_driver_api", exam->vendor_api);
    json_text("driver_api", exam->our_api);
    json_text("runtime", "13 and 12");
    json_text("toolkit", exam->toolkit);
    json_close('}');
    json_open("libraries", '{');
    for (size_t index = 0; index < COUNT_OF(library_names); index++) {
        json_open(library_names[index], '{');
        json_text("origin", origin_words[exam->libraries[index].origin]);
        json_text("path", exam->libraries[index].path);
        json_close('}');
    }
    json_close('}');
    json_open("problems", '[');
    ARRAY_FOR_EACH (finding, &exam->findings) {
        json_open(NULL, '{');
        json_text("kind", finding->kind);
        json_bool("fatal", finding->is_fatal);
        json_text("cause", finding->cause);
        json_text("remedy", finding->remedy);
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static int doctor(int count, char **arguments)
{
    enum { JSON = 1, ROOT };
    static const struct option options[] = {
        {"json", no_argument, NULL, JSON}, {"root", required_argument, NULL, ROOT}, LAST_OPTIONS};
    static struct examination exam;
    struct stat status;
    bool json = false, is_healthy = true;
    exam.root = "";
    for (int option; (option = next_option(count, arguments, ":", options)) != -1;) {
        if (option == ROOT && (stat(optarg, &status) || !S_ISDIR(status.st_mode)))
            give_up("--root takes a folder, and '%s' is not one", optarg);
        if (option == ROOT)
            exam.root = optarg;
        json |= option == JSON;
    }
    if (optind < count)
        give_up("unexpected argument '%s'; see `doorbell doctor --help`", arguments[optind]);

    gather(&exam);
    judge_gpus(&exam);
    judge_visibility(&exam);
    judge_variables(&exam);
    judge_versions(&exam);
    judge_managed_memory(&exam);
    ARRAY_FOR_EACH (finding, &exam.findings)
        is_healthy &= !finding->is_fatal;
    (json ? print_json : print_text)(&exam, is_healthy);
    return is_healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check the GPU, kernel module, device nodes and libraries",
    .help = "Usage: doorbell doctor [--json] [--root FOLDER]\n"
            "Shows the GPUs, the kernel module, the device nodes, the CUDA libraries and how their versions relate,\n"
            "with a remedy for each problem.\n\n"
            "  --json         print JSON\n"
            "  --root FOLDER  examine the sys, proc and dev in that folder, and open no GPU\n\n"
            "Exit status: 0 if programs can use a GPU, 1 if a problem stands in the way.\n",
    .main = doctor,
};
