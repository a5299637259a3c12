/* Runs each kernel of FILE.ptx as the driver compiles it and as FILE.cubin has it, and compares what they write.
 * It stops at the first fault. generate.py makes such files, and has the same constants.
 *
 * usage: compare FILE.ptx... */
#include <cuda.h>

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS = 2,
    BLOCK_THREADS = 64,
    THREADS = BLOCKS * BLOCK_THREADS,
    INPUT_WORDS = 512 + THREADS,
    OUTPUT_WORDS = 256, /* for each thread */
    STACK_BYTES = 4096,
    NAME_BYTES = 64,
};

/* The exit status tells the kind of failure, so that a reduction can keep to one. */
enum status { AGREE, DIFFER, BAD_SETUP, NOT_COMPILED, REFERENCE_FAULTS, FAULTS };

static CUdeviceptr input, output;
static unsigned kernels, differing;

static void require(CUresult result, const char *what, enum status status)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    printf("%s: %s\n", what, name);
    exit(status);
}

static uint32_t random_half(void)
{
    static const uint32_t edges[] = {0,          1,          2,          31,         32,         0xff,
                                     0x7fff,     0x8000,     0xffff,     0x3c003c00, 0x7fffffff, 0x80000000,
                                     0xffffffff, 0xfffffffe, 0x7f800000, 0xff800000, 0x7ff00000, 0x00800000};
    enum { KINDS = 8, SMALL = 200 };
    union {
        float number;
        uint32_t bits;
    } modest = {(float)((drand48() - 0.5) * SMALL)};
    switch (lrand48() % KINDS) {
    case 0: return edges[lrand48() % (sizeof edges / sizeof *edges)];
    case 1: return lrand48() % SMALL - SMALL / 2;
    case 2:
    case 3:
    case 4: return modest.bits;
    default: return mrand48();
    }
}

static void set_up(void)
{
    CUdevice device;
    CUcontext context;
    require(cuInit(0), "cuInit", BAD_SETUP);
    require(cuDeviceGet(&device, 0), "cuDeviceGet", BAD_SETUP);
    require(cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain", BAD_SETUP);
    require(cuCtxSetCurrent(context), "cuCtxSetCurrent", BAD_SETUP);
    require(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, STACK_BYTES), "cuCtxSetLimit", BAD_SETUP);

    uint32_t halves[2 * INPUT_WORDS];
    srand48(1);
    for (size_t index = 0; index < sizeof halves / sizeof *halves; index++)
        halves[index] = random_half();
    require(cuMemAlloc(&input, sizeof halves), "cuMemAlloc", BAD_SETUP);
    require(cuMemAlloc(&output, sizeof(uint64_t[THREADS][OUTPUT_WORDS])), "cuMemAlloc", BAD_SETUP);
    require(cuMemcpyHtoD(input, halves, sizeof halves), "cuMemcpyHtoD", BAD_SETUP);
}

static char *read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    long bytes = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *contents = bytes > 0 ? calloc(bytes + 1, 1) : NULL;
    if (!contents || fseek(file, 0, SEEK_SET) != 0 || fread(contents, bytes, 1, file) != 1) {
        printf("cannot read %s\n", path);
        exit(BAD_SETUP);
    }
    fclose(file);
    return contents;
}

static void run(CUmodule module, const char *name, uint64_t results[THREADS][OUTPUT_WORDS], enum status on_fault)
{
    enum { FILL = 0x5a };
    uint32_t number = 6;
    CUfunction function;
    require(cuModuleGetFunction(&function, module, name), name, NOT_COMPILED);
    require(cuMemsetD8(output, FILL, THREADS * sizeof *results), "cuMemsetD8", BAD_SETUP);
    require(cuLaunchKernel(function, BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, (void *[]){&input, &output, &number},
                           NULL),
            name, on_fault);
    require(cuMemcpyDtoH(results, output, THREADS * sizeof *results), name, on_fault);
    require(cuCtxSynchronize(), name, on_fault);
}

static void compare_kernel(CUmodule reference, CUmodule candidate, const char *name)
{
    static uint64_t wanted[THREADS][OUTPUT_WORDS], got[THREADS][OUTPUT_WORDS];
    run(reference, name, wanted, REFERENCE_FAULTS);
    run(candidate, name, got, FAULTS);
    kernels++;
    for (unsigned word = 0; word < OUTPUT_WORDS; word++) {
        for (unsigned thread = 0; thread < THREADS; thread++) {
            if (got[thread][word] != wanted[thread][word]) {
                printf("%s: thread %u has %#" PRIx64 " at [%%out+%zu], and %#" PRIx64 " with ptxas's code\n", name,
                       thread, got[thread][word], word * sizeof(uint64_t), wanted[thread][word]);
                differing++;
                return;
            }
        }
    }
}

static void compare_file(const char *path)
{
    char cubin_path[PATH_MAX], name[NAME_BYTES];
    const char *suffix = strrchr(path, '.');
    snprintf(cubin_path, sizeof cubin_path, "%.*s.cubin", suffix ? (int)(suffix - path) : 0, path);
    char *text = read_file(path), *cubin = read_file(cubin_path);
    CUmodule reference, candidate;
    require(cuModuleLoadData(&reference, cubin), cubin_path, BAD_SETUP);
    require(cuModuleLoadData(&candidate, text), path, NOT_COMPILED);
    for (const char *entry = text; (entry = strstr(entry, ".entry ")); entry++)
        if (sscanf(entry, ".entry %63[^(]", name) == 1)
            compare_kernel(reference, candidate, name);
    require(cuModuleUnload(reference), "cuModuleUnload", BAD_SETUP);
    require(cuModuleUnload(candidate), "cuModuleUnload", BAD_SETUP);
    free(cubin);
    free(text);
}

int main(int argc, char **argv)
{
    set_up();
    for (int index = 1; index < argc; index++)
        compare_file(argv[index]);
    printf("%u programs, %u differ\n", kernels, differing);
    return !kernels ? BAD_SETUP : differing ? DIFFER : AGREE;
}
