/* How `doorbell selftest` reaches the driver's checks: a table of cuGetExportTable. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

static const CUuuid selftest_uuid = {"Doorbell checks"};
#define SELFTEST_UUID_TEXT "446f6f72-6265-6c6c-2063-6865636b7300"

enum selftest_verdict {
    SELFTEST_RIGHT,
    SELFTEST_WRONG,   /* a wrong answer or a fault */
    SELFTEST_HUNG,    /* it is still running */
    SELFTEST_NOT_RUN, /* for a reason that says nothing about the card, such as a lack of memory */
};

struct selftest_result {
    const char *name, *what;
    enum selftest_verdict verdict;
    CUresult error; /* of the call that failed, if one did */
    uint64_t nanoseconds;
    char problem[200];
};

/* What a bug report needs and the driver API does not tell. */
struct selftest_facts {
    const char *module_release;
    uint64_t window_bytes;
    unsigned device_id;
    bool is_plain;
};

struct selftest_table {
    size_t bytes;
    void (*describe)(CUdevice device, struct selftest_facts *facts);
    /* Runs one check in a context of its own. Gives false if there is no such check. */
    bool (*run)(CUdevice device, unsigned index, struct selftest_result *result);
};
