/* What the stack logs, as text for a test to check. The file that reads the log must be the one that captured it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int log_file = -1;

/* Call this before anything is logged. */
static inline void capture_log(void)
{
    char path[sizeof "/proc/self/fd/2147483647"];
    log_file = memfd_create("log", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", log_file);
    setenv("CUDA_LOG_FILE", path, true);
    unsetenv("DOORBELL_FOLD_LOG"); /* `doorbell run --explain` sets it, and a repeated line would be left out */
}

/* What the driver has logged since the last call. */
static inline const char *new_log_text(void)
{
    static char text[1 << 16];
    ssize_t length = read(log_file, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return text;
}
