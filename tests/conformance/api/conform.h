/* Code shared by all programs. C programs use the driver API, .cu programs the runtime API. */
#ifndef CONFORM_H
#define CONFORM_H

#include <cuda.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)
#define IMPOSSIBLE_SIZE ((size_t)1 << 50)

/* ---- Transcript lines ---- */

static inline void begin(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
}
static inline void show_text(const char *what, const char *text)
{
    printf("%s: %s\n", what, text ? text : "(null)");
}
static inline void show_int(const char *what, long long value)
{
    printf("%s: %lld\n", what, value);
}
static inline void show_bool(const char *what, int value)
{
    show_text(what, value ? "yes" : "no");
}

/* A formatted label, valid until the thread's next call. */
__attribute__((format(printf, 1, 2))) static inline const char *label(const char *format, ...)
{
    static __thread char text[200];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return text;
}

static inline const char *status_name(CUresult status)
{
    static __thread char number[32];
    const char *name = NULL;
    if (cuGetErrorName(status, &name) == CUDA_SUCCESS && name)
        return name;
    snprintf(number, sizeof number, "CUresult %d", (int)status);
    return number;
}

#ifdef __CUDACC__
static inline const char *status_name(cudaError_t status)
{
    return cudaGetErrorName(status);
}
#endif

/* Prints the status of a call. */
#define SHOW(what, call) show_text(what, status_name(call))

/* Makes the call, then prints `result` if it succeeded and the error's name if not. */
#define SHOW_INT(what, call, result) SHOW_WITH(show_int, what, call, result)
#define SHOW_BOOL(what, call, result) SHOW_WITH(show_bool, what, call, result)
#define SHOW_TEXT(what, call, result) SHOW_WITH(show_text, what, call, result)
#define SHOW_WITH(show, what, call, result) \
    do {                                    \
        __typeof__(call) status_ = (call);  \
        if (status_)                        \
            SHOW(what, status_);            \
        else                                \
            show(what, result);             \
    } while (0)

/* A step the rest of the program depends on: silent on success, fatal otherwise. */
#define NEED(call)                                                            \
    do {                                                                      \
        __typeof__(call) needed_ = (call);                                    \
        if (needed_) {                                                        \
            printf("cannot continue: %s: %s\n", #call, status_name(needed_)); \
            exit(1);                                                          \
        }                                                                     \
    } while (0)

/* ---- Test data ---- */

static inline HOST_DEVICE unsigned pattern(unsigned index, unsigned seed)
{
    return index * 2654435761u + seed;
}

static inline void fill_pattern(unsigned *words, size_t count, unsigned seed)
{
    for (size_t i = 0; i < count; i++)
        words[i] = pattern((unsigned)i, seed);
}

/* Counts the words that differ from pattern * mul + add. */
static inline int pattern_mismatches(const unsigned *words, size_t count, unsigned seed, unsigned mul, unsigned add)
{
    int wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != pattern((unsigned)i, seed) * mul + add;
    return wrong;
}

static inline int byte_mismatches(const void *a, const void *b, size_t size)
{
    int wrong = 0;
    for (size_t i = 0; i < size; i++)
        wrong += ((const char *)a)[i] != ((const char *)b)[i];
    return wrong;
}

/* ---- Gates: a host function that holds its stream until the program opens it (5 s at most) ---- */

struct gate {
    int open, passed;
};

static inline void gate_wait(void *arg)
{
    struct gate *gate = (struct gate *)arg;
    for (int ms = 0; ms < 5000 && !__atomic_load_n(&gate->open, __ATOMIC_ACQUIRE); ms++)
        usleep(1000);
    __atomic_store_n(&gate->passed, 1, __ATOMIC_RELEASE);
}

static inline void gate_open(struct gate *gate)
{
    __atomic_store_n(&gate->open, 1, __ATOMIC_RELEASE);
}
static inline int gate_holds(struct gate *gate)
{
    return !__atomic_load_n(&gate->passed, __ATOMIC_ACQUIRE);
}

/* Gives work that is free to run the time to do so. */
static inline void settle(void)
{
    usleep(30000);
}

/* ---- Driver API set-up. Images are read from the working directory, which is the build folder. ---- */

static inline CUcontext begin_with_context(void)
{
    CUcontext context;
    begin();
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));
    return context;
}

static inline void *read_image(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    void *image = size < 0 ? NULL : calloc(1, size + 1);
    if (!image || fseek(file, 0, SEEK_SET) || fread(image, 1, size, file) != (size_t)size) {
        printf("cannot read: %s\n", path);
        exit(1);
    }
    fclose(file);
    return image;
}

static inline CUmodule load_module(const char *path)
{
    CUmodule module;
    NEED(cuModuleLoad(&module, path));
    return module;
}

static inline CUfunction get_function(CUmodule module, const char *name)
{
    CUfunction function;
    NEED(cuModuleGetFunction(&function, module, name));
    return function;
}

static inline CUdeviceptr device_alloc(size_t size)
{
    CUdeviceptr pointer;
    NEED(cuMemAlloc(&pointer, size));
    return pointer;
}

/* Launches at least `count` threads in blocks of 64. */
static inline CUresult launch(CUfunction function, unsigned count, CUstream stream, void **params)
{
    return cuLaunchKernel(function, (count + 63) / 64, 1, 1, 64, 1, 1, 0, stream, params, NULL);
}

static inline unsigned device_word(CUdeviceptr pointer)
{
    unsigned word;
    NEED(cuMemcpyDtoH(&word, pointer, sizeof word));
    return word;
}

static inline int device_mismatches(CUdeviceptr pointer, size_t count, unsigned seed, unsigned mul, unsigned add)
{
    unsigned *words = (unsigned *)malloc(count * sizeof *words);
    NEED(cuMemcpyDtoH(words, pointer, count * sizeof *words));
    int wrong = pattern_mismatches(words, count, seed, mul, add);
    free(words);
    return wrong;
}

#endif
