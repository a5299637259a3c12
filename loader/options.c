#include "loader/options.h"

#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_THREADS_PER_BLOCK = 1024,
};

void jit_log_append(struct jit_log *log, const char *text)
{
    if (!log->buffer || !log->capacity)
        return;
    size_t length = text ? MIN(strlen(text), log->capacity - 1 - log->used) : 0;
    if (length)
        memcpy(log->buffer + log->used, text, length);
    log->used += length;
    log->buffer[log->used] = '\0';
    *log->length = (void *)log->used;
}

CUresult load_failed(struct load_options *options, CUresult result, const char *format, ...)
{
    char text[KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jit_log_append(&options->errors, text);
    log_error("%s", text);
    return result;
}

static CUresult bad_value(const char *option, unsigned value, const char *allowed)
{
    log_error("%s is %u; it must be %s", option, value, allowed);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult read_option(struct load_options *options, CUjit_option name, void **value)
{
    unsigned number = (uintptr_t)*value;
    switch (name) {
    case CU_JIT_MAX_REGISTERS: options->jit.max_registers = number; break;
    case CU_JIT_THREADS_PER_BLOCK:
    case CU_JIT_MAX_THREADS_PER_BLOCK:
        options->jit.threads_per_block = MIN(number, MAX_THREADS_PER_BLOCK);
        if (name == CU_JIT_THREADS_PER_BLOCK) /* it also reports what the compiler aims at */
            *value = (void *)(uintptr_t)options->jit.threads_per_block;
        break;
    case CU_JIT_WALL_TIME:
        options->wall_time = value;
        *value = NULL;
        break;
    case CU_JIT_INFO_LOG_BUFFER: options->info.buffer = *value; break;
    case CU_JIT_ERROR_LOG_BUFFER: options->errors.buffer = *value; break;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
        options->info = (struct jit_log){options->info.buffer, number, value};
        break;
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        options->errors = (struct jit_log){options->errors.buffer, number, value};
        break;
    case CU_JIT_OPTIMIZATION_LEVEL: options->jit.unoptimized = number == 0; break;
    case CU_JIT_TARGET:
        options->jit.architecture = number % CU_COMPUTE_ACCELERATED_TARGET_BASE;
        if (options->jit.architecture > CU_TARGET_COMPUTE_121)
            return bad_value("CU_JIT_TARGET", number, "a CUjit_target");
        break;
    case CU_JIT_LOG_VERBOSE: options->jit.verbose = number; break;
    case CU_JIT_BINARY_LOADER_THREAD_COUNT:
    case CU_JIT_SPLIT_COMPILE: options->jit.threads = number; break;
    case CU_JIT_CACHE_MODE:
        if (number > CU_JIT_CACHE_OPTION_CA)
            return bad_value("CU_JIT_CACHE_MODE", number, "a CUjit_cacheMode");
        break;
    case CU_JIT_GLOBAL_SYMBOL_COUNT:
        if (!number)
            break;
        log_error("CU_JIT_GLOBAL_SYMBOL_NAMES is not supported; pass the addresses as kernel parameters");
        return CUDA_ERROR_NOT_SUPPORTED;
    default: /* The rest are hints, or ask for debugging data. None changes what the code computes. */
        if ((unsigned)name >= CU_JIT_NUM_OPTIONS)
            return bad_value("a JIT option", name, "a CUjit_option");
    }
    return CUDA_SUCCESS;
}

CUresult load_options_read(struct load_options *options, unsigned count, const CUjit_option *names, void **values)
{
    if (count && (!names || !values))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        CUresult result = read_option(options, names[i], &values[i]);
        if (result)
            return result;
    }
    jit_log_append(&options->info, NULL);
    jit_log_append(&options->errors, NULL);
    return CUDA_SUCCESS;
}
