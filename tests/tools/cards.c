/* Does what its arguments say, and prints the results on one line, for test_cards.py. */
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEFT_SHARE = 32 };

static void list_devices(void)
{
    int count = 0, bus = 0;
    cuDeviceGetCount(&count);
    for (int device = 0; device < count; device++)
        printf("bus%d ", cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device) ? -1 : bus);
}

static int take_step(const char *step)
{
    static CUcontext context;
    int answer = -1;
    size_t bytes;
    if (!strcmp(step, "mode"))
        cuDeviceGetAttribute(&answer, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 0);
    else if (!strcmp(step, "retain"))
        answer = (int)cuDevicePrimaryCtxRetain(&context, 0);
    else if (!strcmp(step, "reset"))
        answer = (int)cuDevicePrimaryCtxReset(0);
    else if (!strcmp(step, "create"))
        answer = (int)cuCtxCreate(&context, NULL, 0, 0);
    else if (!strcmp(step, "destroy"))
        answer = (int)cuCtxDestroy(context);
    else if (!strcmp(step, "set"))
        answer = (int)cudaSetDevice(0);
    else if (!strcmp(step, "prefer"))
        answer = (int)cudaSetValidDevices((int[]){0, 2}, 2);
    else if (!strcmp(step, "use"))
        answer = (int)(cudaFree(NULL) ?: cudaGetLastError());
    else if (!strcmp(step, "device"))
        cudaGetDevice(&answer);
    else if (!strcmp(step, "fill"))
        answer = (int)(cuMemGetInfo(&bytes, NULL) ?: cuMemAlloc(&(CUdeviceptr){0}, bytes - bytes / LEFT_SHARE));
    return answer;
}

int main(int count, char **steps)
{
    CUresult result = cuInit(0);
    if (result)
        printf("cuInit%d ", result);
    for (char **step = steps + 1; step < steps + count && !result; step++) {
        if (!strcmp(*step, "list")) {
            list_devices();
        } else if (!strcmp(*step, "pause")) {
            puts("");
            fflush(stdout);
            getchar();
        } else {
            printf("%d ", take_step(*step));
        }
    }
    puts("");
    return EXIT_SUCCESS;
}
