/* Times what a large library asks of the runtime as it is loaded, on whichever libcudart.so.13 is loaded.
 * It needs no GPU. */
#include "libcudart/compiler.h"

#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { FATBINS = 20000, KERNELS_IN_EACH = 5, STUB_BYTES = 64, WRAPPER_MAGIC = 0x466243b1, MILLISECONDS = 1000 };

/* A fatbin's header with no entries behind it. */
static const struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entry_bytes;
} fatbin = {0xba55ed50, 1, sizeof fatbin};

static struct wrapper {
    int magic, version;
    const void *fatbin, *extra;
} wrappers[FATBINS];

static char stubs[FATBINS][KERNELS_IN_EACH][STUB_BYTES];

int main(void)
{
    clock_t start = clock();
    for (int i = 0; i < FATBINS; i++) {
        wrappers[i] = (struct wrapper){WRAPPER_MAGIC, 1, &fatbin};
        void **handle = __cudaRegisterFatBinary(&wrappers[i]);
        for (int kernel = 0; kernel < KERNELS_IN_EACH; kernel++)
            __cudaRegisterFunction(handle, stubs[i][kernel], "kernel", "kernel", -1, NULL, NULL, NULL, NULL, NULL);
        __cudaRegisterFatBinaryEnd(handle);
    }
    printf("%d fatbins with %d kernels each: %.1f ms of CPU time\n", FATBINS, KERNELS_IN_EACH,
           (double)(clock() - start) * MILLISECONDS / CLOCKS_PER_SEC);
    return 0;
}
