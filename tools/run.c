/* `doorbell run` sets the loader's variables and becomes the command. LD_AUDIT makes the loader take our libraries
 * wherever a program looks for NVIDIA's: see audit/audit.c. LD_LIBRARY_PATH serves those that search for themselves,
 * such as Triton and Python's ctypes. */
#include "tools/run.h"
#include "softgpu/chip.h"
#include "tools/audit/name.h"
#include "tools/command.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <paths.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_SOFT_GPUS = 8 };

static const char soft_gpu[] = "libsoftgpu.so";

static void set_variable(const char *name, const char *value)
{
    require_memory(!setenv(name, value, true));
}

/* In these lists an empty item means the current folder, so there must be none. */
static void join_variable(const char *name, const char *first, const char *second)
{
    bool has_both = first && *first && second && *second;
    char *value = format_text("%s%s%s", first ? first : "", has_both ? ":" : "", second ? second : "");
    set_variable(name, value);
    free(value);
}

/* Takes a library out of a list, where an outer `doorbell run` may have put another copy. Says whether it was there. */
static bool drop_library(const char *variable, const char *separators, const char *name)
{
    char *old = format_text("%s", getenv(variable) ?: ""), *position;
    bool was_there = false;
    unsetenv(variable);
    for (char *item = strtok_r(old, separators, &position); item; item = strtok_r(NULL, separators, &position)) {
        if (!strcmp(basename(item), name))
            was_there = true;
        else
            join_variable(variable, getenv(variable), item);
    }
    free(old);
    return was_there;
}

/* What the user named stays in front, as allocators and sanitizers need. LD_PRELOAD cannot hold a space, nor LD_AUDIT a
 * long path. A bare name is found through LD_LIBRARY_PATH, which can. */
static void add_library(const char *variable, const char *separators, const char *folder, const char *name)
{
    char *path = format_text("%s/%s", folder, name);
    if (access(path, R_OK))
        give_up("cannot read %s: %m", path);
    join_variable(variable, getenv(variable), strpbrk(path, separators) || strlen(path) >= NAME_MAX ? name : path);
    free(path);
}

/* The processes that have the same number share their GPUs. A run within a run joins it, unless it asks for others. */
static void use_software_machine(const char *folder, bool is_new)
{
    uint64_t machine;
    add_library("LD_PRELOAD", ": ", folder, soft_gpu);
    if (is_new) {
        if (getentropy(&machine, sizeof machine))
            give_up("cannot get a random number: %m");
        char *text = format_text("%" PRIu64, machine);
        set_variable("DOORBELL_SOFT_MACHINE", text);
        free(text);
    }
    char *nvml = format_text("%s/nvml", folder);
    join_variable("LD_LIBRARY_PATH", nvml, getenv("LD_LIBRARY_PATH"));
    join_variable("PATH", nvml, getenv("PATH") ?: _PATH_DEFPATH);
    free(nvml);
}

static void use_stack(bool soft, bool names_gpus)
{
    const char *folder = stack_folder();
    if (strpbrk(folder, ":;$"))
        give_up("the loader cannot use the folder %s; move it to a path without : ; or $", folder);
    if (drop_library("LD_PRELOAD", ": ", soft_gpu) || soft)
        use_software_machine(folder, names_gpus || !getenv("DOORBELL_SOFT_MACHINE"));
    drop_library("LD_AUDIT", ":", AUDIT_LIBRARY);
    add_library("LD_AUDIT", ":", folder, AUDIT_LIBRARY);
    join_variable("LD_LIBRARY_PATH", folder, getenv("LD_LIBRARY_PATH"));
    /* AddressSanitizer would refuse to start behind a preloaded library. And it guesses where the loader keeps dynamic
     * TLS, which under an auditor most libraries have; a wrong guess crashes its search for leaks. */
    join_variable("ASAN_OPTIONS", "verify_asan_link_order=0:intercept_tls_get_addr=0", getenv("ASAN_OPTIONS"));
}

static void set_driver_version(const char *text)
{
    regex_t pattern;
    require_memory(!regcomp(&pattern, "^[1-9][0-9]?\\.[0-9]{1,2}$", REG_EXTENDED | REG_NOSUB));
    if (regexec(&pattern, text, 0, NULL, 0))
        give_up("--driver-version takes a CUDA version such as 12.4, not '%s'", text);
    regfree(&pattern);
    set_variable("DOORBELL_DRIVER_VERSION", text);
}

static void choose_soft_gpu(const char *name, bool soft)
{
    if (!soft)
        give_up("--gpu chooses a software GPU, so it needs --soft; choose real ones with CUDA_VISIBLE_DEVICES");
    char *architecture = format_text("sm_%u", architecture_named(name));
    if (!chip_find(architecture))
        give_up("--gpu takes one of %s, not '%s'", chip_list().text, name);
    set_variable("DOORBELL_SOFT_MODEL", chip_find(name) ? name : architecture);
    free(architecture);
}

void run_prepare(bool soft, const char *gpu, const char *gpus)
{
    if (gpu)
        choose_soft_gpu(gpu, soft);
    if (gpus) {
        parse_number("--gpus", gpus, 1, MOST_SOFT_GPUS);
        if (!soft)
            give_up("--gpus counts software GPUs, so it needs --soft; choose real ones with CUDA_VISIBLE_DEVICES");
        set_variable("DOORBELL_SOFT_GPUS", gpus);
    }
    use_stack(soft, gpu || gpus);
}

void run_become(char **command)
{
    execvp(command[0], command);
    const char *name = command[0];
    int error = errno;
    bool is_here = error == ENOENT && !access(name, F_OK);
    if (is_here && strchr(name, '/'))
        give_up("cannot run '%s': its interpreter is missing, or its #! line ends with CRLF", name);
    if (is_here)
        give_up("cannot run '%s': it is not on PATH; for the file in this folder, write ./%s", name, name);
    if (error == ENOENT && strpbrk(name, "= "))
        give_up("cannot run '%s': there is no such program; for a line of the shell, use `sh -c` or `env`", name);
    give_up("cannot run '%s': %s", name, strerror(error));
}

static int run(int count, char **arguments)
{
    enum { SOFT = 1, GPU, GPUS, DRIVER_VERSION, EXPLAIN };
    static const struct option options[] = {
        {"soft", no_argument, NULL, SOFT},       {"gpu", required_argument, NULL, GPU},
        {"gpus", required_argument, NULL, GPUS}, {"driver-version", required_argument, NULL, DRIVER_VERSION},
        {"explain", no_argument, NULL, EXPLAIN}, LAST_OPTIONS,
    };
    bool soft = false;
    const char *gpu = NULL, *gpus = NULL;
    for (int option; (option = next_option(count, arguments, "+:", options)) != -1;) {
        switch (option) {
        case SOFT: soft = true; break;
        case GPU: gpu = optarg; break;
        case GPUS: gpus = optarg; break;
        case DRIVER_VERSION: set_driver_version(optarg); break;
        default: set_variable("CUDA_LOG_FILE", "stderr"); set_variable("DOORBELL_FOLD_LOG", "1");
        }
    }
    if (optind == count)
        give_up("no command to run; try `doorbell run -- ./program`");
    run_prepare(soft, gpu, gpus);
    run_become(arguments + optind);
}

const struct command run_command = {
    .name = "run",
    .summary = "run a command and its children on this stack",
    .help =
        "Usage: doorbell run [OPTION]... -- COMMAND [ARGUMENT]...\n"
        "Runs a command and its children on Doorbell's libcuda and libcudart. The exit status is the command's.\n\n"
        "  --soft                use the software GPU in place of real ones\n"
        "  --gpu NAME            with --soft: which, by card or architecture, such as rtx4090 or sm_89 (default h100)\n"
        "  --gpus N              with --soft: how many, from 1 to 8\n"
        "  --driver-version X.Y  report this driver API version, such as 12.4\n"
        "  --explain             print the cause and the remedy of each failure on stderr\n",
    .main = run,
};
