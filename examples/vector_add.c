/* Vector addition on the driver API, with the kernel as PTX. It needs no CUDA toolkit.
 *
 *     cc vector_add.c -o vector_add $(pkg-config --cflags --libs doorbell)
 *     doorbell run --soft -- ./vector_add */
#include <cuda.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 50000, BLOCK = 256, NAME_BYTES = 128 };

/* index = blockIdx.x * blockDim.x + threadIdx.x; if (index < count) sum[index] = a[index] + b[index]; */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_80\n"
                          ".address_size 64\n"
                          ".visible .entry add(.param .u64 a, .param .u64 b, .param .u64 sum, .param .u32 count)\n"
                          "{\n"
                          "    .reg .pred %past_end;\n"
                          "    .reg .u32 %block, %width, %thread, %index, %count;\n"
                          "    .reg .u64 %a, %b, %sum;\n"
                          "    .reg .f32 %x, %y;\n"
                          "    mov.u32 %block, %ctaid.x;\n"
                          "    mov.u32 %width, %ntid.x;\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mad.lo.u32 %index, %block, %width, %thread;\n"
                          "    ld.param.u32 %count, [count];\n"
                          "    setp.ge.u32 %past_end, %index, %count;\n"
                          "    @%past_end bra done;\n"
                          "    ld.param.u64 %a, [a];\n"
                          "    ld.param.u64 %b, [b];\n"
                          "    ld.param.u64 %sum, [sum];\n"
                          "    mad.wide.u32 %a, %index, 4, %a;\n"
                          "    mad.wide.u32 %b, %index, 4, %b;\n"
                          "    mad.wide.u32 %sum, %index, 4, %sum;\n"
                          "    ld.f32 %x, [%a];\n"
                          "    ld.f32 %y, [%b];\n"
                          "    add.f32 %x, %x, %y;\n"
                          "    st.f32 [%sum], %x;\n"
                          "done:\n"
                          "    ret;\n"
                          "}\n";

#define CHECK(call) check((call), #call)

static void check(CUresult status, const char *call)
{
    const char *name = "an unknown error";
    if (status != CUDA_SUCCESS) {
        cuGetErrorName(status, &name);
        fprintf(stderr, "%s failed: %s. Set CUDA_LOG_FILE=stderr to see why.\n", call, name);
        exit(EXIT_FAILURE);
    }
}

static CUdeviceptr copy_to_device(const float values[COUNT])
{
    CUdeviceptr copy;
    CHECK(cuMemAlloc(&copy, COUNT * sizeof *values));
    CHECK(cuMemcpyHtoD(copy, values, COUNT * sizeof *values));
    return copy;
}

int main(void)
{
    static float a[COUNT], b[COUNT], sum[COUNT];
    for (unsigned index = 0; index < COUNT; index++) {
        a[index] = (float)index / 2;
        b[index] = COUNT - (float)index;
    }

    CUdevice device;
    CUcontext context;
    char name[NAME_BYTES];
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDeviceGetName(name, sizeof name, device));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));

    /* The driver compiles the PTX here, or finds the result in its cache. */
    CUmodule module;
    CUfunction add;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&add, module, "add"));

    CUdeviceptr device_a = copy_to_device(a), device_b = copy_to_device(b), device_sum = copy_to_device(sum);
    unsigned count = COUNT;
    void *parameters[] = {&device_a, &device_b, &device_sum, &count};
    CHECK(cuLaunchKernel(add, (COUNT + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL, parameters, NULL));
    CHECK(cuMemcpyDtoH(sum, device_sum, sizeof sum));
    CHECK(cuDevicePrimaryCtxRelease(device)); /* which frees the memory and the module */

    unsigned wrong = 0;
    for (unsigned index = 0; index < COUNT; index++)
        wrong += sum[index] != a[index] + b[index];
    printf("%s: %u of %u sums are right, on %s\n", wrong ? "FAIL" : "PASS", count - wrong, count, name);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
