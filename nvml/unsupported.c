/* The rest of the interface. It is there so that programs link and load, and it invents no figure. */
#include "nvml/library.h"

static enum nvml_result not_supported(void)
{
    return check_started() ?: NVML_NOT_SUPPORTED;
}

#define X(name) ALSO_NAMED(not_supported, nvml##name);
#include "nvml/unsupported.def"
