/* What the tests of the driver's loader share. */
#pragma once

#include "tests/support/check.h"

#include <cuda.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PTX_HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"

/* For a call without which the test cannot go on. */
#define NEED(call) (CHECK_EQUAL(call, CUDA_SUCCESS) ? (void)0 : (fputs(new_log_text(), stderr), exit(EXIT_FAILURE)))

static int log_file = -1;

/* Call this before anything is logged. */
static inline void capture_log(void)
{
    char path[sizeof "/proc/self/fd/2147483647"];
    log_file = memfd_create("log", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", log_file);
    setenv("CUDA_LOG_FILE", path, true);
}

/* What the driver has logged since the last call. */
static inline const char *new_log_text(void)
{
    static char text[1 << 16];
    ssize_t length = read(log_file, text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

static inline CUcontext begin_context(void)
{
    CUcontext context;
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));
    return context;
}

static inline CUfunction function_in(CUmodule module, const char *name)
{
    CUfunction function;
    NEED(cuModuleGetFunction(&function, module, name));
    return function;
}

/* Runs one thread of a kernel that takes the address of a 32-bit result. */
static inline unsigned result_of(CUfunction function)
{
    CUdeviceptr address;
    unsigned result = 0;
    NEED(cuMemAlloc(&address, sizeof result));
    NEED(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    NEED(cuMemcpyDtoH(&result, address, sizeof result));
    NEED(cuMemFree(address));
    return result;
}

static inline int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value;
    NEED(cuFuncGetAttribute(&value, attribute, function));
    return value;
}
