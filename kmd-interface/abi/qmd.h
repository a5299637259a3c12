/* The QMD ("queue meta data"), version 4.0: the 384 bytes that describe one grid to the compute scheduler. */
#pragma once

#include "kmd-interface/abi/methods.h"

enum { QMD_WORDS = 96 };
enum { QMD_PREFETCH_UNIT = 256 }; /* of addresses and sizes alike */
enum { QMD_RELEASES = 3, QMD_DEPENDENTS = 2, QMD_CONSTANT_BUFFERS = 8 };

struct qmd {
    uint32_t words[QMD_WORDS];
};

/* NVIDIA's name (NVCBC0_QMDV04_00_*) with the halves of an address joined, the highest and the lowest bit, and for an
 * array its length and the bits from one element to the next. */
#define QMD_FIELDS(X)                                                 \
    X(DEPENDENCE_COUNTER, 15, 0, 1, 0)                                \
    X(GROUP_ID, 21, 16, 1, 0)                                         \
    X(ADD_TO_HEAD_OF_QMD_GROUP, 22, 22, 1, 0)                         \
    X(TYPE, 25, 23, 1, 0)                                             \
    X(ARRIVE_AT_LATCH_VALID, 28, 28, 1, 0)                            \
    X(WAIT_ON_LATCH_VALID, 29, 29, 1, 0)                              \
    X(REQUIRE_SCHEDULING_PCAS, 30, 30, 1, 0)                          \
    X(TPC_DISABLE_MASK_VALID, 31, 31, 1, 0)                           \
    X(CIRCULAR_QUEUE_SIZE, 56, 32, 1, 0)                              \
    X(INNER_GET, 94, 64, 1, 0)                                        \
    X(INNER_OVERFLOW, 95, 95, 1, 0)                                   \
    X(INNER_PUT, 126, 96, 1, 0)                                       \
    X(INNER_STICKY_OVERFLOW, 127, 127, 1, 0)                          \
    X(HW_ONLY_INNER_GET, 190, 160, 1, 0)                              \
    X(HW_ONLY_INNER_PUT, 222, 192, 1, 0)                              \
    X(HW_ONLY_SPAN_LIST_HEAD_INDEX, 253, 224, 1, 0)                   \
    X(HW_ONLY_SPAN_LIST_HEAD_INDEX_VALID, 254, 254, 1, 0)             \
    X(HW_ONLY_SKED_NEXT_QMD_POINTER, 287, 256, 1, 0)                  \
    X(HW_ONLY_DEPENDENCE_COUNTER, 303, 288, 1, 0)                     \
    X(HW_ONLY_REQUIRE_SCHEDULING_PCAS, 304, 304, 1, 0)                \
    X(RELEASE_ENABLE, 320, 320, 3, 16)                                \
    X(RELEASE_STRUCTURE_SIZE, 322, 321, 3, 16)                        \
    X(RELEASE_MEMBAR_TYPE, 323, 323, 3, 16)                           \
    X(RELEASE_REDUCTION_ENABLE, 324, 324, 3, 16)                      \
    X(RELEASE_REDUCTION_OP, 327, 325, 3, 16)                          \
    X(RELEASE_REDUCTION_FORMAT, 329, 328, 3, 16)                      \
    X(RELEASE_TRAP_TYPE, 331, 330, 3, 16)                             \
    X(RELEASE_PAYLOAD64B, 332, 332, 3, 16)                            \
    X(RELEASE_RESERVED_INFO, 335, 333, 3, 16)                         \
    X(DEPENDENT_ENABLE, 368, 368, 2, 5)                               \
    X(DEPENDENT_ACTION, 371, 369, 2, 5)                               \
    X(DEPENDENT_PREFETCH, 372, 372, 2, 5)                             \
    X(SELF_COPY_ON_COMPLETION, 378, 378, 1, 0)                        \
    X(DEMOTE_L2_EVICT_LAST, 379, 379, 1, 0)                           \
    X(DISABLE_AUTO_INVALIDATE, 380, 380, 1, 0)                        \
    X(CORRELATION_ID_INTERNAL, 381, 381, 1, 0)                        \
    X(CWD_MEMBAR_TASK_CHASING_ENABLE, 382, 382, 1, 0)                 \
    X(CORRELATION_ID, 415, 384, 1, 0)                                 \
    X(CONSTANT_BUFFER_VALID, 416, 416, 8, 4)                          \
    X(CONSTANT_BUFFER_PREFETCH, 418, 417, 8, 4)                       \
    X(CONSTANT_BUFFER_INVALIDATE, 419, 419, 8, 4)                     \
    X(DEPENDENT_POINTER, 479, 448, 2, 32)                             \
    X(SHADER_LOCAL_MEMORY_LOW_SIZE, 535, 512, 1, 0)                   \
    X(SASS_VERSION, 543, 536, 1, 0)                                   \
    X(SHADER_LOCAL_MEMORY_HIGH_SIZE, 567, 544, 1, 0)                  \
    X(API_VISIBLE_CALL_LIMIT, 568, 568, 1, 0)                         \
    X(SAMPLER_INDEX, 569, 569, 1, 0)                                  \
    X(CONSTANT_BUFFER_PREFETCH_PRE_MAX_SIZE_SHIFTED8, 575, 570, 1, 0) \
    X(MINOR_VERSION, 579, 576, 1, 0)                                  \
    X(MAJOR_VERSION, 583, 580, 1, 0)                                  \
    X(SHARED_MEMORY_SIZE, 601, 584, 1, 0)                             \
    X(INVALIDATE_TEXTURE_HEADER_CACHE, 602, 602, 1, 0)                \
    X(INVALIDATE_TEXTURE_SAMPLER_CACHE, 603, 603, 1, 0)               \
    X(INVALIDATE_TEXTURE_DATA_CACHE, 604, 604, 1, 0)                  \
    X(INVALIDATE_SHADER_DATA_CACHE, 605, 605, 1, 0)                   \
    X(INVALIDATE_INSTRUCTION_CACHE, 606, 606, 1, 0)                   \
    X(INVALIDATE_SHADER_CONSTANT_CACHE, 607, 607, 1, 0)               \
    X(MIN_SM_CONFIG_SHARED_MEM_SIZE, 613, 608, 1, 0)                  \
    X(MAX_SM_CONFIG_SHARED_MEM_SIZE, 619, 614, 1, 0)                  \
    X(TARGET_SM_CONFIG_SHARED_MEM_SIZE, 625, 620, 1, 0)               \
    X(SHARED_ALLOCATION_ENABLE, 626, 626, 1, 0)                       \
    X(RELEASE_ADDRESS, 696, 640, 3, 128)                              \
    X(RELEASE_PAYLOAD, 767, 704, 3, 128)                              \
    X(GRID_WIDTH, 1055, 1024, 1, 0)                                   \
    X(GRID_HEIGHT, 1071, 1056, 1, 0)                                  \
    X(GRID_DEPTH, 1103, 1088, 1, 0)                                   \
    X(CWD_REFERENCE_COUNT_DELTA_MINUS_ONE, 1127, 1120, 1, 0)          \
    X(CWD_REFERENCE_COUNT_ID, 1133, 1128, 1, 0)                       \
    X(CWD_REFERENCE_COUNT_INCR_ENABLE, 1134, 1134, 1, 0)              \
    X(CWD_REFERENCE_COUNT_DECR_ENABLE, 1135, 1135, 1, 0)              \
    X(CWD_MEMBAR_TYPE, 1137, 1136, 1, 0)                              \
    X(SEQUENTIALLY_RUN_CTAS, 1138, 1138, 1, 0)                        \
    X(CTA_LAUNCH_QUEUE, 1139, 1139, 1, 0)                             \
    X(FREE_CTA_SLOTS_EMPTY_SM, 1147, 1140, 1, 0)                      \
    X(SYNC_DOMAIN_ID, 1149, 1148, 1, 0)                               \
    X(PRE_EXIT_AT_LAST_CTA_LAUNCH, 1150, 1150, 1, 0)                  \
    X(ENABLE_PROGRAM_PRE_EXIT, 1151, 1151, 1, 0)                      \
    X(CTA_THREAD_DIMENSION0, 1167, 1152, 1, 0)                        \
    X(CTA_THREAD_DIMENSION1, 1183, 1168, 1, 0)                        \
    X(CTA_THREAD_DIMENSION2, 1199, 1184, 1, 0)                        \
    X(REGISTER_COUNT, 1208, 1200, 1, 0)                               \
    X(BARRIER_COUNT, 1215, 1211, 1, 0)                                \
    X(PROGRAM_ADDRESS, 1272, 1216, 1, 0)                              \
    X(OCCUPANCY_THRESHOLD_WARP, 1287, 1280, 1, 0)                     \
    X(OCCUPANCY_MAX_WARP, 1295, 1288, 1, 0)                           \
    X(OCCUPANCY_THRESHOLD_REGISTER, 1303, 1296, 1, 0)                 \
    X(OCCUPANCY_MAX_REGISTER, 1311, 1304, 1, 0)                       \
    X(OCCUPANCY_THRESHOLD_SHARED_MEM, 1319, 1312, 1, 0)               \
    X(OCCUPANCY_MAX_SHARED_MEM, 1327, 1320, 1, 0)                     \
    X(PROGRAM_PREFETCH_ADDRESS_SHIFTED, 1392, 1344, 1, 0)             \
    X(PROGRAM_PREFETCH_SIZE, 1401, 1393, 1, 0)                        \
    X(PROGRAM_PREFETCH_TYPE, 1403, 1402, 1, 0)                        \
    X(LATCH_ACQUIRE_INVALIDATE_SHADER_DATA_CACHE, 1406, 1406, 1, 0)   \
    X(LATCH_ACQUIRE_INVALIDATE_TEXTURE_DATA_CACHE, 1407, 1407, 1, 0)  \
    X(GRID_WIDTH_RESUME, 1439, 1408, 1, 0)                            \
    X(GRID_HEIGHT_RESUME, 1455, 1440, 1, 0)                           \
    X(GRID_DEPTH_RESUME, 1471, 1456, 1, 0)                            \
    X(ARRIVE_AT_LATCH_ID, 1503, 1472, 1, 0)                           \
    X(WAIT_ON_LATCH_ID, 1535, 1504, 1, 0)                             \
    X(CONSTANT_BUFFER_ADDRESS_SHIFTED6, 1586, 1536, 8, 64)            \
    X(CONSTANT_BUFFER_SIZE_SHIFTED4, 1599, 1587, 8, 64)               \
    X(CIRCULAR_QUEUE_ADDRESS, 2087, 2048, 1, 0)                       \
    X(CIRCULAR_QUEUE_ENTRY_SIZE, 2127, 2112, 1, 0)                    \
    X(COALESCE_WAITING_PERIOD, 2135, 2128, 1, 0)                      \
    X(QUEUE_ENTRIES_PER_CTA_LOG2, 2140, 2136, 1, 0)                   \
    X(GPC_CGA_WIDTH, 2149, 2144, 1, 0)                                \
    X(GPC_CGA_HEIGHT, 2157, 2152, 1, 0)                               \
    X(GPC_CGA_DEPTH, 2165, 2160, 1, 0)                                \
    X(CGA_CTA_DISTRIBUTION_MODE, 2207, 2207, 1, 0)                    \
    X(GPU_CGA_WIDTH, 2223, 2208, 1, 0)                                \
    X(GPU_CGA_HEIGHT, 2239, 2224, 1, 0)                               \
    X(GPU_CGA_DEPTH, 2255, 2240, 1, 0)                                \
    X(DEBUG_ID, 2431, 2368, 1, 0)                                     \
    X(TPC_DISABLE_MASK, 2463, 2432, 8, 32)                            \
    X(OUTER_PUT, 3038, 3008, 1, 0)                                    \
    X(OUTER_OVERFLOW, 3039, 3039, 1, 0)                               \
    X(OUTER_GET, 3070, 3040, 1, 0)                                    \
    X(OUTER_STICKY_OVERFLOW, 3071, 3071, 1, 0)

/* A field is BITS(high, low) with the array's stride above it. */
enum { QMD_STRIDE_SHIFT = 23 };
enum qmd_field {
#define X(name, high, low, count, stride) QMD_##name = BITS(high, low) | (stride) << QMD_STRIDE_SHIFT,
    QMD_FIELDS(X)
#undef X
};

enum qmd_type {
    QMD_QUEUE,
    QMD_NULL_GRID,           /* runs nothing, but has dependences and releases */
    QMD_PLAIN_GRID,          /* GRID_CTA */
    QMD_CLUSTER_GRID,        /* GRID_GPC_CGA: the grid counts clusters of GPC_CGA_* blocks */
    QMD_COOPERATIVE_GRID,    /* GRID_GPU_CGA: the grid is 1x1x1 and GPU_CGA_* count blocks */
    QMD_COOPERATIVE_CLUSTERS /* GRID_GPU_GPC_CGA */
};
enum dependent_action {
    DEPENDENT_INCREMENT_PUT = 0,
    DEPENDENT_SCHEDULE = 1,
    DEPENDENT_INVALIDATE_COPY_SCHEDULE = 3,
    DEPENDENT_DECREMENT_DEPENDENCE = 4,
};
enum { QMD_BANK_ON_DEMAND, QMD_BANK_BEFORE_START, QMD_BANK_AFTER_START }; /* CONSTANT_BUFFER_PREFETCH */
enum { QMD_CODE_AT_START, QMD_CODE_AFTER_START };                         /* PROGRAM_PREFETCH_TYPE */
enum { QMD_NO_MEMBAR = 0, QMD_SYSTEM_MEMBAR = 1, QMD_GPU_MEMBAR = 3 };    /* CWD_MEMBAR_TYPE */
enum { QMD_RELEASE_AT_ONCE, QMD_RELEASE_AFTER_SYSTEM_MEMBAR };            /* RELEASE_MEMBAR_TYPE */
enum { QMD_NO_TRAP, QMD_TRAP_ALWAYS }; /* RELEASE_TRAP_TYPE: a non-stalling interrupt */

/* Element `index` of an array field */
static inline enum qmd_field qmd_element(enum qmd_field field, unsigned index)
{
    return field + (field >> QMD_STRIDE_SHIFT) * index;
}

static inline uint64_t qmd_field_mask(enum qmd_field field)
{
    return BITS_MAX(field & ((1 << QMD_STRIDE_SHIFT) - 1)) << BITS_LOW(field) % 32;
}

/* A field lies within two words. With a constant field these two come down to a few instructions. */
static inline uint64_t qmd_get(const struct qmd *qmd, enum qmd_field field)
{
    const uint32_t *word = &qmd->words[BITS_LOW(field) / 32];
    uint64_t mask = qmd_field_mask(field), pair = word[0] | (mask >> 32 ? (uint64_t)word[1] << 32 : 0);
    return (pair & mask) >> BITS_LOW(field) % 32;
}

static inline void qmd_set(struct qmd *qmd, enum qmd_field field, uint64_t value)
{
    uint32_t *word = &qmd->words[BITS_LOW(field) / 32];
    uint64_t mask = qmd_field_mask(field), bits = value << BITS_LOW(field) % 32 & mask;
    word[0] = (word[0] & ~mask) | bits;
    if (mask >> 32)
        word[1] = (word[1] & ~(mask >> 32)) | bits >> 32;
}
