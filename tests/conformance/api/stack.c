/* Tells run.py what it runs on, so that it can choose the waivers. */
#include "conform.h"

#include <dlfcn.h>

enum { NAME_BYTES = 256, VERSION_MAJOR = 1000, VERSION_MINOR = 10 };

int main(void)
{
    char name[NAME_BYTES];
    int version;
    Dl_info library;
    NEED(cuInit(0));
    NEED(cuDeviceGetName(name, sizeof name, 0));
    NEED(cuDriverGetVersion(&version));
    if (!dladdr(dlsym(RTLD_NEXT, "cuInit"), &library))
        return 1;
    printf("card: %s\ndriver: %d.%d\nlibrary: %s\n", name, version / VERSION_MAJOR,
           version % VERSION_MAJOR / VERSION_MINOR, library.dli_fname);
    return 0;
}
