/* Runs the kernel of stored.ptx from the file that it is given, and prints its results. */
#include <cuda.h>

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(call) ((call) ? (puts(#call " failed"), exit(EXIT_FAILURE)) : (void)0)

enum { RESULTS = 6, THREADS = 64, BLOCKS = 3, DYNAMIC_BYTES = 8 };

static void print_variable(CUmodule module, const char *name)
{
    CUdeviceptr address;
    unsigned value;
    REQUIRE(cuModuleGetGlobal(&address, NULL, module, name));
    REQUIRE(cuMemcpyDtoH(&value, address, sizeof value));
    printf("%s %u\n", name, value);
}

int main(int count, char **arguments)
{
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr address;
    unsigned results[RESULTS], n = 5;
    unsigned char small = 200;
    REQUIRE(count != 2);
    REQUIRE(cuInit(0));
    REQUIRE(cuCtxCreate(&context, NULL, 0, 0));
    REQUIRE(cuModuleLoad(&module, arguments[1]));
    REQUIRE(cuModuleGetFunction(&kernel, module, "stored"));
    REQUIRE(cuMemAlloc(&address, sizeof results));
    REQUIRE(cuLaunchKernel(kernel, 1, BLOCKS, 1, THREADS, 1, 1, DYNAMIC_BYTES, NULL, (void *[]){&small, &address, &n},
                           NULL));
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuMemcpyDtoH(results, address, sizeof results));
    for (unsigned i = 0; i < RESULTS; i++)
        printf("%u\n", results[i]);
    print_variable(module, "counter");
    print_variable(module, "shown");
    return cuCtxDestroy(context) ? EXIT_FAILURE : EXIT_SUCCESS;
}
