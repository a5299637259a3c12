/* The test hooks of the preloaded software GPU. */
#pragma once

#include "softgpu/softgpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *software_gpu_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (!symbol) {
        fputs("this test runs only with libsoftgpu.so preloaded\n", stderr);
        exit(EXIT_FAILURE);
    }
    return symbol;
}

/* SOFTGPU(fail_at)(3) calls softgpu_fail_at. */
#define SOFTGPU(name) ((__typeof__(&softgpu_##name))software_gpu_symbol("softgpu_" #name))

static inline struct softgpu_counts counts(void)
{
    struct softgpu_counts result;
    SOFTGPU(count)(&result);
    return result;
}
