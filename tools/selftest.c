/* `doorbell selftest` runs the driver's own checks on each GPU, and prints a table for a bug report. */
#include "libcuda/api/selftest/table.h"
#include "tools/command.h"
#include "tools/run.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAME_BYTES = 128, NS_PER_MS = 1000000 };

static void *driver;

static void *driver_symbol(const char *name)
{
    void *symbol = dlsym(driver, name);
    if (!symbol)
        give_up("%s", dlerror());
    return symbol;
}

#define DRIVER(function) ((__typeof__(&(function)))driver_symbol(#function))

static bool succeeds(const char *what, CUresult result)
{
    const char *name = "an unknown error";
    if (result == CUDA_SUCCESS)
        return true;
    DRIVER(cuGetErrorName)(result, &name);
    printf("%s gave %s. `doorbell doctor` tells why.\n", what, name);
    return false;
}

static void print_heading(CUdevice device)
{
    char name[NAME_BYTES] = "";
    int major = 0, minor = 0, sm_count = 0;
    size_t bytes = 0;
    DRIVER(cuDeviceGetName)(name, sizeof name, device);
    DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    DRIVER(cuDeviceGetAttribute)(&sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    DRIVER(cuDeviceTotalMem_v2)(&bytes, device);
    printf("\nGPU %d: %s, sm_%d%d, %d SMs, %s\n", device, name, major, minor, sm_count, format_size(bytes).text);
}

/* A card that hangs gets no more work. */
static bool check_gpu(const struct selftest_table *table, CUdevice device)
{
    static const char *const verdicts[] = {
        [SELFTEST_RIGHT] = "pass", [SELFTEST_WRONG] = "FAIL", [SELFTEST_HUNG] = "HUNG", [SELFTEST_NOT_RUN] = "ERROR"};
    struct selftest_facts facts;
    struct selftest_result result = {0};
    bool all_right = true;
    print_heading(device);
    table->describe(device, &facts);
    printf("Device %04x, BAR1 %s, kernel module %s, %s path\n\n", facts.device_id, format_size(facts.window_bytes).text,
           facts.module_release, facts.is_plain ? "plain" : "linked");
    for (unsigned index = 0; result.verdict != SELFTEST_HUNG && table->run(device, index, &result); index++) {
        printf("  %-12s%-6s%6lu ms  %s\n", result.name, verdicts[result.verdict], result.nanoseconds / NS_PER_MS,
               result.verdict == SELFTEST_RIGHT ? result.what : result.problem);
        fflush(stdout);
        all_right &= result.verdict == SELFTEST_RIGHT;
    }
    return all_right;
}

static int selftest(int count, char **arguments)
{
    enum { SOFT = 1, GPU, OPTION_COUNT };
    static const struct option options[] = {
        {"soft", no_argument, NULL, SOFT}, {"gpu", required_argument, NULL, GPU}, LAST_OPTIONS};
    const char *given[OPTION_COUNT] = {0};
    for (int option; (option = next_option(count, arguments, ":", options)) != -1;)
        given[option] = optarg ?: "";
    if (optind < count)
        give_up("unexpected argument '%s'; choose GPUs with CUDA_VISIBLE_DEVICES", arguments[optind]);
    if (given[SOFT] || given[GPU]) { /* only a new process can preload the software GPU */
        run_prepare(given[SOFT], given[GPU], NULL);
        run_become((char *[]){"/proc/self/exe", "selftest", NULL});
    }

    /* It is this build's compiler that is checked, and the log belongs in the report. */
    require_memory(!setenv("CUDA_CACHE_DISABLE", "1", true) && !setenv("DOORBELL_JIT", "native", true) &&
                   !unsetenv("CUDA_DISABLE_PTX_JIT") && !setenv("CUDA_LOG_FILE", "stderr", false));
    char *path = format_text("%s/libcuda.so.1", stack_folder());
    driver = dlopen(path, RTLD_NOW);
    free(path);
    if (!driver)
        give_up("%s", dlerror());
    puts("Doorbell " DOORBELL_VERSION);
    fflush(stdout);

    const struct selftest_table *table;
    int gpus;
    if (!succeeds("cuInit", DRIVER(cuInit)(0)) || !succeeds("cuDeviceGetCount", DRIVER(cuDeviceGetCount)(&gpus)) ||
        !succeeds("cuGetExportTable", DRIVER(cuGetExportTable)((const void **)&table, &selftest_uuid)))
        return EXIT_FAILURE;
    bool all_right = true;
    for (CUdevice device = 0; device < gpus; device++)
        all_right &= check_gpu(table, device);
    puts(all_right ? "\nAll checks pass." : "\nA check has failed. Please put all of this into a bug report.");
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command selftest_command = {
    .name = "selftest",
    .summary = "check that each GPU gives right answers",
    .help = "Usage: doorbell selftest [--soft [--gpu NAME]]\n"
            "Runs copies, kernels, streams, a graph, the JIT and textures on each visible GPU, and compares the\n"
            "results with the CPU's. It needs no toolkit. The table that it prints is fit for a bug report.\n\n"
            "  --soft      check the software GPU in place of real ones\n"
            "  --gpu NAME  with --soft: which, such as rtx4090 or sm_89 (default h100)\n\n"
            "Exit status: 0 if all checks pass, 1 if one does not.\n",
    .main = selftest,
};
