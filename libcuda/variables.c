#include "libcuda/variables.h"

#include "util/log.h"

#include <stdlib.h>
#include <string.h>

bool variable_is_word(const char *value, const char *word)
{
    return strcspn(value, "\r") == strlen(word) && !strncmp(value, word, strlen(word));
}

void variables_note_ignored(void)
{
    static const char *const switches[] = {"CUDA_LAUNCH_BLOCKING", "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",
                                           "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"};
    static const char *const loading_modes[] = {"CUDA_MODULE_LOADING", "CUDA_MODULE_DATA_LOADING"};
    for (size_t index = 0; index < COUNT_OF(switches); index++) {
        const char *value = getenv(switches[index]);
        if (value && *value && !strpbrk(value, "0123456789"))
            log_note("%s=%s is not a number, so it counts as 0; use 1", switches[index], value);
    }
    for (size_t index = 0; index < COUNT_OF(loading_modes); index++) {
        const char *value = getenv(loading_modes[index]);
        if (value && *value && !variable_is_word(value, "LAZY") && !variable_is_word(value, "EAGER"))
            log_note("%s=%s is ignored; use LAZY or EAGER", loading_modes[index], value);
    }
    trace_note_unknown_topics();
}
