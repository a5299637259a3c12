/* What a small PTX module costs to load from the compute cache, on whichever libcuda.so.1 the loader finds.
 *
 *     CUDA_CACHE_PATH=$(mktemp -d) cache_hit [ENTRIES]
 *
 * One process fills the cache with ENTRIES different modules (default 100). A second one loads 100 of them, each once,
 * so that no memory of an earlier load can help, and runs them. It prints "name<TAB>median<TAB>unit" lines, which
 * count only if it exits with 0. */
#include <cuda.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLES = 100, PTX_BYTES = 512 };

#define CHECK(call) check((call), #call)

static void check(CUresult status, const char *call)
{
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", call, status);
        exit(EXIT_FAILURE);
    }
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static void report(const char *name, double samples[SAMPLES])
{
    qsort(samples, SAMPLES, sizeof *samples, by_value);
    printf("%s\t%.4g\tus\n", name, samples[SAMPLES / 2]);
}

static void start(void)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
}

/* The kernel stores its number. Gives the time until it is ready to launch. */
static double load(unsigned number, CUmodule *module, CUfunction *kernel)
{
    char ptx[PTX_BYTES];
    snprintf(ptx, sizeof ptx,
             ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry put(.param .u64 out) {\n"
             "  .reg .u64 %%out;\n  ld.param.u64 %%out, [out];\n  st.u32 [%%out], %u;\n  ret;\n}\n",
             number);
    double before = microseconds();
    CHECK(cuModuleLoadData(module, ptx));
    CHECK(cuModuleGetFunction(kernel, *module, "put"));
    return microseconds() - before;
}

/* The figure is that of the last loads, when the cache is fullest. */
static void fill(unsigned entries)
{
    double samples[SAMPLES];
    start();
    for (unsigned number = 0; number < entries; number++) {
        CUmodule module;
        CUfunction kernel;
        samples[number % SAMPLES] = load(number, &module, &kernel);
        CHECK(cuModuleUnload(module));
    }
    report("load_cache_miss", samples);
}

static void hit(unsigned entries)
{
    double samples[SAMPLES];
    CUdeviceptr out;
    start();
    CHECK(cuMemAlloc(&out, sizeof(unsigned)));
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        unsigned number = sample * (entries / SAMPLES), written = ~number;
        CUmodule module;
        CUfunction kernel;
        samples[sample] = load(number, &module, &kernel);
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out}, NULL));
        CHECK(cuMemcpyDtoH(&written, out, sizeof written));
        CHECK(written == number ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN);
        CHECK(cuModuleUnload(module));
    }
    report("load_cache_hit", samples);
}

int main(int count, char **arguments)
{
    int entries = count > 1 ? atoi(arguments[1]) : SAMPLES, status;
    if (entries < SAMPLES || !getenv("CUDA_CACHE_PATH")) {
        fprintf(stderr, "Usage: CUDA_CACHE_PATH=EMPTY-FOLDER cache_hit [ENTRIES, at least %d]\n", SAMPLES);
        return 2;
    }
    if (!fork()) {
        fill(entries);
        return EXIT_SUCCESS;
    }
    if (wait(&status) < 0 || status)
        return EXIT_FAILURE;
    hit(entries);
    return EXIT_SUCCESS;
}
