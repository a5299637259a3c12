/* What nvcc generates around a kernel, written out in C: a fatbin, its registration, and a launch by the address of
 * a host function. It needs no CUDA toolkit.
 *
 * The argument is the architecture of the fatbin's only image, as in `-gencode arch=compute_N,code=compute_N`.
 * An H100 runs `fatbin_by_hand 90`, and has no kernel image in `fatbin_by_hand 100`. */
#include <cuda_runtime_api.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANSWER = 42, PTX_BYTES = 512, KIND_PTX = 1, ENTRY_VERSION = 0x0101, FLAGS_LINUX_64_BIT = 0x11 };

#define FATBIN_MAGIC 0xba55ed50
#define WRAPPER_MAGIC 0x466243b1

static struct fatbin {
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t entries_size;
    } header;
    struct {
        uint16_t kind, version;
        uint32_t header_size;
        uint64_t size;
        uint32_t compressed_size, options;
        uint16_t ptx_minor, ptx_major;
        uint32_t architecture;
        uint64_t source_name, flags, unused, decompressed_size;
    } entry;
    char ptx[PTX_BYTES];
} fatbin = {
    .header = {.magic = FATBIN_MAGIC, .version = 1, sizeof fatbin.header, sizeof fatbin.entry + PTX_BYTES},
    .entry = {KIND_PTX, ENTRY_VERSION, sizeof fatbin.entry, PTX_BYTES, .ptx_major = 9, .flags = FLAGS_LINUX_64_BIT},
};

static struct {
    uint32_t magic, version;
    const struct fatbin *fatbin;
    void *objects;
} wrapper = {.magic = WRAPPER_MAGIC, .version = 1, .fatbin = &fatbin};

/* The runtime exports these for generated code, and no public header declares them. */
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFunction(void **handle, const void *host_function, const char *device_function, const char *name,
                            int thread_limit, void *thread, void *block, void *block_size, void *grid_size, int *warp);
void __cudaRegisterFatBinaryEnd(void **handle);

/* Only its address matters: it stands for the kernel on the host. */
static void answer(void)
{
}

static void register_kernel(unsigned architecture)
{
    fatbin.entry.architecture = architecture;
    snprintf(
        fatbin.ptx, sizeof fatbin.ptx,
        ".version 9.0\n.target sm_%u\n.address_size 64\n"
        ".visible .entry answer(.param .u64 result)\n"
        "{\n    .reg .u64 %%result;\n    ld.param.u64 %%result, [result];\n    st.u32 [%%result], %d;\n    ret;\n}\n",
        architecture, ANSWER);
    void **handle = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(handle, answer, "answer", "answer", -1, NULL, NULL, NULL, NULL, NULL);
    __cudaRegisterFatBinaryEnd(handle);
}

static void check(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s failed: %s (%s)\n", what, cudaGetErrorName(status), cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

int main(int count, char **arguments)
{
    register_kernel(strtoul(count > 1 ? arguments[1] : "90", NULL, 10));

    int value = 0;
    void *result, *parameters[] = {&result};
    const dim3 one = {1, 1, 1};
    check(cudaMalloc(&result, sizeof value), "cudaMalloc");
    check(cudaLaunchKernel(answer, one, one, parameters, 0, NULL), "the launch");
    check(cudaMemcpy(&value, result, sizeof value, cudaMemcpyDeviceToHost), "cudaMemcpy");
    check(cudaFree(result), "cudaFree");
    printf("%s: the kernel wrote %d\n", value == ANSWER ? "PASS" : "FAIL", value);
    return value == ANSWER ? EXIT_SUCCESS : EXIT_FAILURE;
}
