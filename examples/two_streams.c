/* Two streams and an event, for docs/streams.md. This shows the commands that the GPU gets:
 *
 *     DOORBELL_DEBUG=api,push doorbell run --soft -- ./two_streams */
#include <cuda.h>

#include <stdio.h>
#include <stdlib.h>

/* *word = *word * 10 + digit; so the digits tell in which order the kernels ran. */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_80\n"
                          ".address_size 64\n"
                          ".visible .entry append(.param .u64 word, .param .u32 digit)\n"
                          "{\n"
                          "    .reg .u64 %word;\n"
                          "    .reg .u32 %digit, %value;\n"
                          "    ld.param.u64 %word, [word];\n"
                          "    ld.param.u32 %digit, [digit];\n"
                          "    ld.u32 %value, [%word];\n"
                          "    mad.lo.u32 %value, %value, 10, %digit;\n"
                          "    st.u32 [%word], %value;\n"
                          "    ret;\n"
                          "}\n";

enum { DIGITS_IN_ORDER = 12 };

#define CHECK(call) check((call), #call)

static void check(CUresult status, const char *call)
{
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with error %d. Set CUDA_LOG_FILE=stderr to see why.\n", call, status);
        exit(EXIT_FAILURE);
    }
}

static void launch(CUfunction append, CUstream stream, unsigned *word, unsigned digit)
{
    void *parameters[] = {&word, &digit};
    CHECK(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL));
}

int main(void)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction append;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&append, module, "append"));

    unsigned *word;
    CUstream a, b;
    CUevent event;
    CHECK(cuMemAllocHost((void **)&word, sizeof *word));
    CHECK(cuStreamCreate(&a, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&b, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    *word = 0;

    launch(append, a, word, 1);
    CHECK(cuEventRecord(event, a));
    CHECK(cuStreamWaitEvent(b, event, 0));
    launch(append, b, word, 2);
    CHECK(cuStreamSynchronize(b));

    unsigned digits = *word;
    CHECK(cuDevicePrimaryCtxRelease(device));
    printf("%s: the kernels wrote %u\n", digits == DIGITS_IN_ORDER ? "PASS" : "FAIL", digits);
    return digits == DIGITS_IN_ORDER ? EXIT_SUCCESS : EXIT_FAILURE;
}
