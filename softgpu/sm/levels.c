#include "softgpu/sm/levels.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/platform/x86.h>

/* The features are those that meson.build lets the compiler use. */
static enum level_of_host ask(void)
{
    bool has_avx2 = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA) && CPU_FEATURE_ACTIVE(F16C) &&
                    CPU_FEATURE_ACTIVE(BMI1) && CPU_FEATURE_ACTIVE(BMI2);
    bool has_avx512 = CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512CD) &&
                      CPU_FEATURE_ACTIVE(AVX512DQ) &&
                      __builtin_cpu_supports("avx512vl"); /* glibc's test of this bit overflows */
    return !has_avx2 ? LEVEL_SSE2 : has_avx512 ? LEVEL_AVX512 : LEVEL_AVX2;
}

enum level_of_host host_level(void)
{
    static _Atomic int known = -1;
    if (known < 0)
        known = ask();
    return known;
}
