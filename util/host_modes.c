#include "util/host_modes.h"

struct host_modes host_modes_reset(void)
{
    /* The C locale is a static object of glibc's, so this cannot fail and there is nothing to free. */
    struct host_modes modes = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL))};
    fegetenv(&modes.arithmetic);
    fesetenv(FE_DFL_ENV);
    return modes;
}

void host_modes_restore(const struct host_modes *modes)
{
    fesetenv(&modes->arithmetic);
    uselocale(modes->locale);
}
