/* Prints which driver and runtime it got. Its DT_RPATH names the build folder, and so wins over LD_LIBRARY_PATH. */
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
    Dl_info driver, runtime;
    if (!dladdr(cuInit, &driver) || !dladdr(cudaMalloc, &runtime))
        return 1;
    printf("%s\n%s\n", driver.dli_fname, runtime.dli_fname);
    return 0;
}
