/*
 * The code that works on whole rows is compiled three times, for three levels of x86-64, and the program runs the best
 * copy that its CPU has. All other code runs on any x86-64.
 */
#pragma once

#if defined(__AVX512F__)
#define LEVEL "avx512"
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define LEVEL "avx2"
#define VECTOR_BYTES 32
#else
#define LEVEL "sse2"
#define VECTOR_BYTES 16
#endif

/* This ends the declaration of whatever each copy defines for itself. */
#define PER_LEVEL(name) __asm__(#name "_" LEVEL)

enum level_of_host { LEVEL_SSE2, LEVEL_AVX2, LEVEL_AVX512 };

/* It asks glibc, so GLIBC_TUNABLES can hide a feature. */
enum level_of_host host_level(void);

/* For the other code: declares all copies of such a name, and picks one. */
#define DECLARE_LEVELS(name) extern __typeof__(name) name##_sse2, name##_avx2, name##_avx512
#define FOR_HOST(name) \
    (host_level() == LEVEL_AVX512 ? name##_avx512 : host_level() == LEVEL_AVX2 ? name##_avx2 : name##_sse2)
