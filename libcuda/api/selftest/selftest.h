/* Checks that a card gives right answers. They use the driver API as a program would. */
#pragma once

#include "libcuda/api/selftest/table.h"
#include "libcuda/context/context.h"

extern const struct selftest_table selftest_table;

/* Comes before every context. The first on a kind of card that Doorbell has never run on takes the short checks. */
MUST_CHECK CUresult selftest_admit(struct device *device);

/* ---- For the checks ---- */

enum { TRIAL_WORDS = 4096, TRIAL_BYTES = TRIAL_WORDS * sizeof(uint32_t), TRIAL_BLOCK = 128 };
enum { TRIAL_ROOM_BYTES = 128 << 10 }; /* a copy of this size goes to a copy engine, and a small one does not */

/* What a check starts with. All of it ends with its context. */
struct trial {
    struct selftest_result result;
    CUfunction step, mix;
    CUstream streams[2];
    CUdeviceptr words, other_words; /* each has TRIAL_ROOM_BYTES */
    uint32_t *pinned;               /* likewise */
    uint32_t input[TRIAL_WORDS], wanted[TRIAL_WORDS + 1], pageable[TRIAL_WORDS + 1];
};

struct check {
    const char *name, *what;
    bool (*run)(struct trial *trial);
};

/* The first SHORT_CHECKS take some milliseconds. */
enum { SHORT_CHECKS = 3, ALL_CHECKS = 9 };
extern const struct check selftest_checks[ALL_CHECKS];

/* These two give false after noting the problem. */
bool trial_call(struct trial *trial, const char *call, CUresult result);
PRINTF_LIKE(2, 3) bool trial_fail(struct trial *trial, const char *format, ...);

/* CALL(cuMemAlloc_v2, &address, bytes) returns false from a check if the call fails. */
#define CALL(function, ...)                                             \
    do {                                                                \
        if (!trial_call(trial, #function, api_##function(__VA_ARGS__))) \
            return false;                                               \
    } while (0)
