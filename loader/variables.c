#include "loader/variables.h"

#include "util/log.h"
#include "util/numbers.h"
#include "util/variable.h"

#include <cuda.h>
#include <string.h>

enum { MAX_VERSION_PART = 99 };

enum compiler_choice chosen_compiler(void)
{
    const char *name = VARIABLE("DOORBELL_JIT");
    if (!name || !strcmp(name, "auto"))
        return COMPILER_AUTO;
    if (!strcmp(name, "native"))
        return COMPILER_NATIVE;
    return strcmp(name, "vendor") ? COMPILER_MISSPELLED : COMPILER_VENDOR;
}

unsigned chosen_driver_version(void)
{
    const char *wanted = VARIABLE("DOORBELL_DRIVER_VERSION");
    if (!wanted)
        return CUDA_VERSION;
    char *end;
    unsigned long major = strtoul(wanted, &end, DECIMAL), minor = *end == '.' ? strtoul(end + 1, &end, DECIMAL) : 0;
    return *end || !major || major > MAX_VERSION_PART || minor > MAX_VERSION_PART ? 0 : cuda_version(major, minor);
}

bool driver_offers(unsigned version)
{
    static _Atomic unsigned offered;
    if (!offered)
        offered = MIN(chosen_driver_version() ?: CUDA_VERSION, CUDA_VERSION);
    return version <= offered;
}

void variables_note_ignored(void)
{
    static const char *const switches[] = {"CUDA_LAUNCH_BLOCKING", "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",
                                           "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT",   "CUDA_DISABLE_PERF_BOOST"};
    static const char *const loading_modes[] = {"CUDA_MODULE_LOADING", "CUDA_MODULE_DATA_LOADING"};
    for (size_t index = 0; index < COUNT_OF(switches); index++)
        variable_note_unless_number(switches[index]);
    for (size_t index = 0; index < COUNT_OF(loading_modes); index++) {
        const char *value = VARIABLE(loading_modes[index]);
        if (value && strcmp(value, "LAZY") != 0 && strcmp(value, "EAGER") != 0)
            log_note("%s=%s is ignored; use LAZY or EAGER", loading_modes[index], value);
    }
    trace_note_unknown_topics();
}
