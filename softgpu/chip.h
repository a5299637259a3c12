/* The modelled GPU, and the variables that change it. */
#pragma once

#include "kmd-interface/abi/qmd_layouts.h"
#include "kmd-interface/abi/releases.h"
#include "softgpu/sm/sm.h"

#include <time.h>

#define CHIP_ADDRESS_LIMIT (UINT64_C(1) << (chip_has(CHIP_HAS_WIDE_ADDRESSES) ? 57 : 49))

/* The same on all chips. */
enum {
    CHIP_MAX_GPUS = 8,
    CHIP_MAX_GPCS = 12,
    CHIP_MAX_SHARED_SIZES = 10,
    CHIP_MAX_ALIKE_CLASSES = 2,
    CHIP_SMS_PER_TPC = 2,
    CHIP_COPY_ENGINES = 5,
    CHIP_GRAPHICS_COPY_ENGINES = 2, /* the first ones, which serve compute channels */
    CHIP_CHANNELS = 2048,
    CHIP_SUBCONTEXTS = 64,
    CHIP_WARP_THREADS = 32,
    CHIP_SM_REGISTERS = 64 * KIB,
    CHIP_SMALL_PAGE = 4 * KIB,
    CHIP_BIG_PAGE = 64 * KIB,
    CHIP_HUGE_PAGE = 2 * MIB,
};

enum chip_feature {
    CHIP_HAS_PCAS2 = 1 << 0,
    CHIP_HAS_WIDE_SEMAPHORES = 1 << 1, /* the engines release 64 bits, and not only the host */
    CHIP_HAS_WIDE_ADDRESSES = 1 << 2,  /* 57 bits. Otherwise 49, and 40 for a semaphore */
    CHIP_HAS_TEXTURE_HEADERS_2 = 1 << 3,
    CHIP_HAS_GOB_FORMATS = 1 << 4,
    CHIP_HAS_ECC = 1 << 5,
};

struct chip {
    const char *card, *name; /* the first is for `--gpu` */
    uint16_t device_id, subsystem_id;
    uint32_t architecture, implementation, sm_version; /* as the module numbers them */
    uint32_t usermode_classes[CHIP_MAX_ALIKE_CLASSES], channel_classes[CHIP_MAX_ALIKE_CLASSES];
    uint32_t compute_class, copy_class;
    const struct qmd_layout *qmd;
    unsigned features; /* enum chip_feature */
    struct sm_model sm;
    unsigned gpcs, most_tpcs_per_gpc, tpcs_of_gpc[CHIP_MAX_GPCS];
    unsigned lone_tpcs; /* the last of the first GPC, each of which counts as a virtual GPC of its own */
    unsigned cores_per_sm, max_cluster_blocks;
    unsigned shared_sizes_kib[CHIP_MAX_SHARED_SIZES]; /* that an SM can be configured to */
    uint32_t gpc_khz, memory_khz, memory_bus_bits, l2_bytes, link_capabilities;
    uint64_t memory_bytes, bar1_bytes; /* unless a variable says otherwise */
};

/* Where a TPC lies, and its bit in a QMD's mask. */
struct chip_tpc {
    unsigned gpc, virtual_gpc, in_gpc, mask_bit;
};

/* Fills in one for each TPC, in the order of %smid. */
void chip_list_tpcs(const struct chip *chip, struct chip_tpc tpcs[SM_MAX_TPCS]);

/* The first is modelled unless a variable names another. */
extern const struct chip chips[];

/* By a card's name or its sm_XY. NULL if there is none. */
const struct chip *chip_find(const char *name);

/* For messages: "h100 (sm_90), t4 (sm_75)". */
struct chip_list {
    char text[TARGET_COUNT * sizeof "rtx5090 (sm_120), "];
};
struct chip_list chip_list(void);

static inline unsigned chip_tpcs(const struct chip *chip)
{
    return chip->sm.count / CHIP_SMS_PER_TPC;
}

/* The words of DOORBELL_SOFT_CARDS */
enum card_state {
    CARD_DEFAULT,
    CARD_EXCLUSIVE,
    CARD_PROHIBITED,
    CARD_MIG,
    CARD_CONFIDENTIAL,
    CARD_VOLTA,
    CARD_WITHHELD,
    CARD_FAULTY
};

/* The words of DOORBELL_SOFT_LINKS. A lossy link claims to work, as PCI Express does behind some IOMMUs. */
enum links { LINKS_NVLINK, LINKS_PCIE, LINKS_NONE, LINKS_LOSSY };

struct settings {
    const struct chip *chip;
    unsigned gpus;
    enum card_state cards[CHIP_MAX_GPUS];
    uint64_t memory_bytes, bar1_bytes, fail_at;
    const struct rm_release *release;
    uint64_t delay_seed; /* 0: no work is delayed */
    enum links links;
    uint64_t machine; /* what the processes of one machine have in common; 0 for one that is alone */
    bool check_hazards;
};

/* Valid once settings_read has succeeded. */
extern struct settings settings;

static inline bool chip_has(enum chip_feature feature)
{
    return settings.chip->features & feature;
}

/* Reads the DOORBELL_SOFT_* variables. It logs a wrong one and gives false. */
MUST_CHECK bool settings_read(void);

/* The clock of timestamps */
static inline uint64_t chip_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
