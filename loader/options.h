/* The CU_JIT_* options of a load or a link, and the logs that go back to the caller through them. */
#pragma once

#include "cache/cache.h"
#include "jit/jit.h"

#include <cuda.h>

struct jit_log {
    char *buffer;
    size_t capacity;
    void **length; /* the caller's value of the size option, which receives the length of the text */
    size_t used;
};

/* All zero gives the defaults. */
struct load_options {
    struct jit_options jit;
    struct jit_log info, errors;
    void **wall_time;          /* the caller's value that receives the milliseconds spent, as a float */
    float milliseconds;        /* so far */
    bool is_link;              /* for cuLinkComplete, whose failures have a code of their own */
    const struct cache *cache; /* NULL: the one that the environment names */
};

/* Adds the caller's options to `options`, which then points into `values`. */
MUST_CHECK CUresult load_options_read(struct load_options *options, unsigned count, const CUjit_option *names,
                                      void **values);

/* Adds text to one of the caller's logs, as far as it fits. `text` may be NULL. */
void jit_log_append(struct jit_log *log, const char *text);

/* Writes the reason for a failure to the caller's error log and to CUDA_LOG_FILE, and gives `result`. */
PRINTF_LIKE(3, 4) CUresult load_failed(struct load_options *options, CUresult result, const char *format, ...);
