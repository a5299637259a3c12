/* The rest of the interface, which is mostly hardware counters. It is there so that programs link and load. */
#include "libcupti/library.h"

#define X(name)                                                                                                  \
    EXPORT CUptiResult cupti##name(void);                                                                        \
    CUptiResult cupti##name(void)                                                                                \
    {                                                                                                            \
        return refuse(CUPTI_ERROR_NOT_SUPPORTED, "%s is not supported; docs/tracing.md says what is", __func__); \
    }
#include "libcupti/unsupported.def"
