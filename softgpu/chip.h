/* The modelled GPU, an H100 SXM, and the variables that change it. */
#pragma once

#include "kmd-interface/abi/releases.h"
#include "softgpu/sm/sm.h"

#include <time.h>

#define CHIP_NAME "Doorbell software H100"
#define CHIP_ADDRESS_LIMIT (UINT64_C(1) << 57)

enum {
    CHIP_MAX_GPUS = 8,
    CHIP_GPCS = 8,
    CHIP_TPCS_PER_GPC = 9, /* at most */
    CHIP_SMS_PER_TPC = 2,
    CHIP_TPCS = SM_COUNT / CHIP_SMS_PER_TPC,
    CHIP_COPY_ENGINES = 5,
    CHIP_GRAPHICS_COPY_ENGINES = 2, /* the first ones, which serve compute channels */
    CHIP_CHANNELS = 2048,
    CHIP_SUBCONTEXTS = 64,
    CHIP_WARP_THREADS = 32,
    CHIP_SM_WARPS = 64,
    CHIP_SM_BLOCKS = 32,
    CHIP_SM_REGISTERS = 64 * KIB,
    CHIP_SMALL_PAGE = 4 * KIB,
    CHIP_BIG_PAGE = 64 * KIB,
    CHIP_HUGE_PAGE = 2 * MIB,
};

/* The words of DOORBELL_SOFT_CARDS */
enum card_state {
    CARD_DEFAULT,
    CARD_EXCLUSIVE,
    CARD_PROHIBITED,
    CARD_MIG,
    CARD_CONFIDENTIAL,
    CARD_VOLTA,
    CARD_WITHHELD
};

struct settings {
    unsigned gpus;
    enum card_state cards[CHIP_MAX_GPUS];
    uint64_t memory_bytes, bar1_bytes, fail_at;
    const struct rm_release *release;
    uint64_t delay_seed; /* 0: no work is delayed */
    bool check_hazards;
};

/* Valid once settings_read has succeeded. */
extern struct settings settings;

/* Reads the DOORBELL_SOFT_* variables. It logs a wrong one and gives false. */
MUST_CHECK bool settings_read(void);

/* The clock of timestamps */
static inline uint64_t chip_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
