/* The QMDs of the other generations. They say the same things as version 4.0 in other places, so each is a list of
 * where the fields of qmd.h lie in it. A list has only the fields that some driver is known to use. */
#pragma once

#include "kmd-interface/abi/qmd.h"

struct qmd_place {
    enum qmd_field field, place; /* in version 4.0, and in the other */
    uint8_t count;               /* of an array's elements */
    int8_t shift;                /* the other holds the value shifted right by this, or if it is negative, left */
};

struct qmd_layout {
    unsigned major, minor, bytes;
    uint32_t global_caching;        /* the bit SM_GLOBAL_CACHING_ENABLE as a field, or 0 */
    const struct qmd_place *places; /* end with a count of 0. NULL for version 4.0 itself */
};

/* clang-format off */
#define QMD_ARRAY(name, high, low, count, stride, shift) \
    {QMD_##name, BITS(high, low) | (stride) << QMD_STRIDE_SHIFT, count, shift}
#define QMD_SHIFTED(name, high, low, shift) QMD_ARRAY(name, high, low, 1, 0, shift)
#define QMD_AT(name, high, low) QMD_SHIFTED(name, high, low, 0)
#define QMD_SECOND_AT(name, high, low) {QMD_##name + (QMD_##name >> QMD_STRIDE_SHIFT), BITS(high, low), 1}

#define QMD_PLACES_BEFORE_4 \
    QMD_AT(GROUP_ID, 133, 128), \
    QMD_AT(INVALIDATE_TEXTURE_HEADER_CACHE, 186, 186), \
    QMD_AT(INVALIDATE_TEXTURE_SAMPLER_CACHE, 187, 187), \
    QMD_AT(INVALIDATE_TEXTURE_DATA_CACHE, 188, 188), \
    QMD_AT(INVALIDATE_SHADER_DATA_CACHE, 189, 189), \
    QMD_AT(INVALIDATE_INSTRUCTION_CACHE, 190, 190), \
    QMD_AT(INVALIDATE_SHADER_CONSTANT_CACHE, 191, 191), \
    QMD_AT(CWD_MEMBAR_TYPE, 369, 368), \
    QMD_AT(API_VISIBLE_CALL_LIMIT, 378, 378), \
    QMD_AT(SAMPLER_INDEX, 382, 382), \
    QMD_AT(GRID_WIDTH, 415, 384), \
    QMD_AT(GRID_HEIGHT, 431, 416), \
    QMD_AT(GRID_DEPTH, 463, 448), \
    QMD_AT(SHARED_MEMORY_SIZE, 561, 544), \
    QMD_AT(MIN_SM_CONFIG_SHARED_MEM_SIZE, 567, 562), \
    QMD_AT(MAX_SM_CONFIG_SHARED_MEM_SIZE, 574, 569), \
    QMD_AT(MINOR_VERSION, 579, 576), \
    QMD_AT(MAJOR_VERSION, 583, 580), \
    QMD_AT(CTA_THREAD_DIMENSION0, 607, 592), \
    QMD_AT(CTA_THREAD_DIMENSION1, 623, 608), \
    QMD_AT(CTA_THREAD_DIMENSION2, 639, 624), \
    QMD_ARRAY(CONSTANT_BUFFER_VALID, 640, 640, 8, 1, 0), \
    QMD_AT(REGISTER_COUNT, 656, 648), \
    QMD_AT(TARGET_SM_CONFIG_SHARED_MEM_SIZE, 662, 657), \
    QMD_ARRAY(TPC_DISABLE_MASK, 703, 672, 2, 32, 0), /* SM_DISABLE_MASK, with a bit for each TPC */ \
    QMD_ARRAY(CONSTANT_BUFFER_ADDRESS_SHIFTED6, 1072, 1024, 8, 64, -6), \
    QMD_ARRAY(CONSTANT_BUFFER_INVALIDATE, 1074, 1074, 8, 64, 0), \
    QMD_ARRAY(CONSTANT_BUFFER_SIZE_SHIFTED4, 1087, 1075, 8, 64, 0), \
    QMD_AT(PROGRAM_ADDRESS, 1584, 1536)

/* NVC3C0_QMDV02_02_*, which Turing takes */
static const struct qmd_place qmd_2_places[] = {
    QMD_PLACES_BEFORE_4,
    QMD_ARRAY(RELEASE_ENABLE, 138, 138, 2, 1, 0),
    QMD_AT(RELEASE_MEMBAR_TYPE, 366, 366),
    QMD_ARRAY(RELEASE_ADDRESS, 775, 736, 2, 96, 0),
    QMD_ARRAY(RELEASE_STRUCTURE_SIZE, 799, 799, 2, 96, 0),
    QMD_ARRAY(RELEASE_PAYLOAD, 831, 800, 2, 96, 0),
    QMD_AT(SHADER_LOCAL_MEMORY_LOW_SIZE, 951, 928),
    QMD_AT(BARRIER_COUNT, 959, 955),
    QMD_AT(SHADER_LOCAL_MEMORY_HIGH_SIZE, 983, 960),
    QMD_AT(SASS_VERSION, 1023, 1016),
    {0},
};

/* NVC6C0_QMDV03_00_*: Ampere and Ada */
static const struct qmd_place qmd_3_places[] = {
    QMD_PLACES_BEFORE_4,
    QMD_AT(DEPENDENT_POINTER, 511, 480),
    QMD_AT(DEPENDENT_ENABLE, 512, 512),
    QMD_AT(DEPENDENT_ACTION, 515, 513),
    QMD_AT(DEPENDENT_PREFETCH, 516, 516),
    QMD_AT(SHADER_LOCAL_MEMORY_LOW_SIZE, 759, 736),
    QMD_AT(BARRIER_COUNT, 767, 763),
    QMD_ARRAY(RELEASE_ADDRESS, 807, 768, 2, 128, 0),
    QMD_ARRAY(RELEASE_MEMBAR_TYPE, 819, 819, 2, 128, 0),
    QMD_ARRAY(RELEASE_ENABLE, 823, 823, 2, 128, 0),
    QMD_ARRAY(RELEASE_PAYLOAD64B, 829, 829, 2, 128, 0),
    QMD_ARRAY(RELEASE_STRUCTURE_SIZE, 831, 830, 2, 128, 0),
    QMD_ARRAY(RELEASE_PAYLOAD, 895, 832, 2, 128, 0),
    QMD_AT(SHADER_LOCAL_MEMORY_HIGH_SIZE, 1623, 1600),
    QMD_AT(PROGRAM_PREFETCH_ADDRESS_SHIFTED, 287, 256),
    QMD_SHIFTED(PROGRAM_PREFETCH_ADDRESS_SHIFTED, 1640, 1632, 32),
    QMD_AT(PROGRAM_PREFETCH_SIZE, 1649, 1641),
    QMD_AT(SASS_VERSION, 1663, 1656),
    {0},
};

/* NVCDC0_QMDV05_00_*: Blackwell */
static const struct qmd_place qmd_5_places[] = {
    QMD_AT(GROUP_ID, 149, 144),
    QMD_AT(TYPE, 153, 151),
    QMD_AT(TPC_DISABLE_MASK_VALID, 159, 159),
    QMD_ARRAY(RELEASE_ENABLE, 288, 288, 2, 16, 0),
    QMD_ARRAY(RELEASE_STRUCTURE_SIZE, 290, 289, 2, 16, 0),
    QMD_ARRAY(RELEASE_MEMBAR_TYPE, 291, 291, 2, 16, 0),
    QMD_ARRAY(RELEASE_PAYLOAD64B, 300, 300, 2, 16, 0),
    QMD_AT(DEPENDENT_ENABLE, 336, 336),
    QMD_AT(DEPENDENT_ACTION, 339, 337),
    QMD_AT(DEPENDENT_PREFETCH, 340, 340),
    QMD_AT(DEPENDENT_POINTER, 415, 384),
    QMD_AT(SASS_VERSION, 455, 448),
    QMD_AT(API_VISIBLE_CALL_LIMIT, 456, 456),
    QMD_AT(SAMPLER_INDEX, 457, 457),
    QMD_AT(MINOR_VERSION, 467, 464),
    QMD_AT(MAJOR_VERSION, 471, 468),
    QMD_AT(INVALIDATE_TEXTURE_HEADER_CACHE, 472, 472),
    QMD_AT(INVALIDATE_TEXTURE_SAMPLER_CACHE, 473, 473),
    QMD_AT(INVALIDATE_TEXTURE_DATA_CACHE, 474, 474),
    QMD_AT(INVALIDATE_SHADER_DATA_CACHE, 475, 475),
    QMD_AT(INVALIDATE_INSTRUCTION_CACHE, 476, 476),
    QMD_AT(INVALIDATE_SHADER_CONSTANT_CACHE, 477, 477),
    QMD_AT(RELEASE_ADDRESS, 536, 480),
    QMD_AT(RELEASE_PAYLOAD, 607, 544),
    QMD_AT(CWD_MEMBAR_TYPE, 625, 624),
    QMD_SECOND_AT(RELEASE_ADDRESS, 824, 768),
    QMD_SECOND_AT(RELEASE_PAYLOAD, 895, 832),
    QMD_SHIFTED(PROGRAM_ADDRESS, 1076, 1024, 4),
    QMD_AT(PROGRAM_PREFETCH_SIZE, 1085, 1077),
    QMD_AT(CTA_THREAD_DIMENSION0, 1103, 1088),
    QMD_AT(CTA_THREAD_DIMENSION1, 1119, 1104),
    QMD_AT(CTA_THREAD_DIMENSION2, 1127, 1120),
    QMD_AT(REGISTER_COUNT, 1136, 1128),
    QMD_AT(BARRIER_COUNT, 1141, 1137),
    QMD_SHIFTED(SHARED_MEMORY_SIZE, 1162, 1152, 7),
    QMD_AT(MIN_SM_CONFIG_SHARED_MEM_SIZE, 1168, 1163),
    QMD_AT(MAX_SM_CONFIG_SHARED_MEM_SIZE, 1174, 1169),
    QMD_AT(TARGET_SM_CONFIG_SHARED_MEM_SIZE, 1180, 1175),
    QMD_SHIFTED(SHADER_LOCAL_MEMORY_LOW_SIZE, 1199, 1184, 4),
    QMD_SHIFTED(SHADER_LOCAL_MEMORY_HIGH_SIZE, 1215, 1200, 4),
    QMD_AT(GRID_WIDTH, 1279, 1248),
    QMD_AT(GRID_HEIGHT, 1295, 1280),
    QMD_AT(GRID_DEPTH, 1327, 1312),
    QMD_ARRAY(CONSTANT_BUFFER_ADDRESS_SHIFTED6, 1394, 1344, 8, 64, 0),
    QMD_ARRAY(CONSTANT_BUFFER_SIZE_SHIFTED4, 1407, 1395, 8, 64, 0),
    QMD_ARRAY(CONSTANT_BUFFER_VALID, 1856, 1856, 8, 4, 0),
    QMD_ARRAY(CONSTANT_BUFFER_INVALIDATE, 1859, 1859, 8, 4, 0),
    QMD_AT(PROGRAM_PREFETCH_ADDRESS_SHIFTED, 1936, 1888),
    QMD_AT(GPC_CGA_WIDTH, 2053, 2048),
    QMD_AT(GPC_CGA_HEIGHT, 2061, 2056),
    QMD_AT(GPC_CGA_DEPTH, 2069, 2064),
    QMD_ARRAY(TPC_DISABLE_MASK, 2271, 2240, 4, 32, 0),
    {0},
};
/* clang-format on */

static const struct qmd_layout qmd_layout_2 = {2, 2, 256, BITS(134, 134), qmd_2_places};
static const struct qmd_layout qmd_layout_3 = {3, 0, 256, BITS(134, 134), qmd_3_places};
static const struct qmd_layout qmd_layout_4 = {4, 0, sizeof(struct qmd)};
static const struct qmd_layout qmd_layout_5 = {5, 0, sizeof(struct qmd), 0, qmd_5_places};

/* Of the mask of TPCs, as far as any driver is known to use it. */
static inline unsigned qmd_mask_bits(const struct qmd_layout *layout)
{
    return (layout->major < qmd_layout_4.major ? 2 : 4) * UINT32_WIDTH;
}

static inline uint64_t qmd_shift_right(uint64_t value, int shift)
{
    return shift < 0 ? value << -shift : value >> shift;
}

/* From the places of version 4.0 to those of the layout. */
static inline struct qmd qmd_to_layout(const struct qmd_layout *layout, const struct qmd *qmd)
{
    if (!layout->places)
        return *qmd;
    struct qmd laid_out = {0};
    for (const struct qmd_place *row = layout->places; row->count; row++)
        for (unsigned i = 0; i < row->count; i++)
            qmd_set(&laid_out, qmd_element(row->place, i),
                    qmd_shift_right(qmd_get(qmd, qmd_element(row->field, i)), row->shift));
    if (layout->global_caching)
        qmd_set(&laid_out, layout->global_caching, true);
    return laid_out;
}

/* The way back. Before version 4.0 a QMD has no type, and its mask always counts. */
static inline struct qmd qmd_from_layout(const struct qmd_layout *layout, const struct qmd *laid_out)
{
    if (!layout->places)
        return *laid_out;
    struct qmd qmd = {0};
    for (const struct qmd_place *row = layout->places; row->count; row++)
        for (unsigned i = 0; i < row->count; i++) {
            enum qmd_field field = qmd_element(row->field, i);
            uint64_t part = qmd_shift_right(qmd_get(laid_out, qmd_element(row->place, i)), -row->shift);
            qmd_set(&qmd, field, qmd_get(&qmd, field) | part);
        }
    if (layout->major < qmd_layout_4.major) {
        qmd_set(&qmd, QMD_TYPE, QMD_PLAIN_GRID);
        qmd_set(&qmd, QMD_TPC_DISABLE_MASK_VALID, true);
    }
    return qmd;
}
