/* The numbers by which CUPTI knows the functions of both APIs. */
#include "libcupti/library.h"

#include <ctype.h>
#include <string.h>

#define X(name) #name,
static const char *const driver_names[CALL_IDS] = {
    NULL,
#include "libcupti/driver_calls.def"
};
static const char *const runtime_names[CALL_IDS] = {
    NULL,
#include "libcupti/runtime_calls.def"
};

const char *call_name_of(bool is_of_runtime, uint32_t id)
{
    return id < CALL_IDS ? (is_of_runtime ? runtime_names : driver_names)[id] : NULL;
}

/* A runtime function's name ends with the release that gave it its form, as in cudaMalloc_v3020. Some symbols of CUDA
 * 12 have a version of their own, which CUDA 13 has dropped. */
static bool is_form_of(const char *name, const char *symbol)
{
    for (;; name++, symbol++) {
        if (!strncmp(symbol, "_v", 2) && isdigit(symbol[2]))
            symbol += strlen("_v2");
        if (!*symbol || *symbol != *name)
            return !*symbol && name == strrchr(name, '_') && name[1] == 'v';
    }
}

/* The newest form is the last. */
uint32_t call_id_of(const struct call_site *site)
{
    for (uint32_t id = CALL_IDS - 1; id; id--) {
        const char *name = call_name_of(site->is_of_runtime, id);
        if (name && (site->is_of_runtime ? is_form_of(name, site->symbol) : !strcmp(name, site->symbol)))
            return id;
    }
    return 0;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    REFUSE_UNLESS(name && (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API));
    *name = call_name_of(domain == CUPTI_CB_DOMAIN_RUNTIME_API, id);
    REFUSE_UNLESS(*name);
    return CUPTI_SUCCESS;
}
