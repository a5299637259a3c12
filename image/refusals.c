#include "image/refusals.h"

#include <string.h>

const char *cubin_refusal(const struct cubin *cubin, const char *kernel_name)
{
    const struct cubin_symbol *table = cubin_find(cubin, CUBIN_REFUSALS_NAME, CUBIN_VARIABLE);
    const char *section = table ? cubin->sections[table->section].data : NULL;
    if (!section || !table->size || section[table->offset + table->size - 1])
        return NULL;
    const char *end = section + table->offset + table->size;
    for (const char *name = section + table->offset, *reason; name < end && (reason = strchr(name, 0) + 1) < end;
         name = strchr(reason, 0) + 1)
        if (!strcmp(name, kernel_name))
            return reason;
    return NULL;
}
