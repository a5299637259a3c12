/* Tells run.py what it runs on, so that it can choose the waivers. */
#include "conform.h"

#include <dlfcn.h>

enum { NAME_BYTES = 256, VERSION_MAJOR = 1000, VERSION_MINOR = 10 };

int main(void)
{
    char name[NAME_BYTES];
    int version, major, minor;
    Dl_info library;
    NEED(cuInit(0));
    NEED(cuDeviceGetName(name, sizeof name, 0));
    NEED(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    NEED(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    NEED(cuDriverGetVersion(&version));
    if (!dladdr(dlsym(RTLD_NEXT, "cuInit"), &library))
        return 1;
    printf("card: %s\ndriver: %d.%d\nlibrary: %s\n", name, version / VERSION_MAJOR,
           version % VERSION_MAJOR / VERSION_MINOR, library.dli_fname);
    printf("architecture: %d%d\n", major, minor);
    return 0;
}
