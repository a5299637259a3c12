/* The methods of Hopper's three classes, under NVIDIA's names but for the halves of addresses and sizes, which end in
 * HIGH and LOW here. A method is a register write: its offset, and a word whose fields are listed below it.
 * The other generations have the same methods, but for those that softgpu/engines/host.c takes away from them. */
#pragma once

#include "kmd-interface/abi/channel.h"

/* ---- The host (HOPPER_CHANNEL_GPFIFO_A), which fetches a channel's methods and runs those below HOST_METHOD_LIMIT
 * ---- */

enum { HOST_METHOD_LIMIT = 0x100 };

#define HOST_METHODS(X)            \
    X(SET_OBJECT, 0x0000)          \
    X(NOP, 0x0008)                 \
    X(NON_STALL_INTERRUPT, 0x0020) \
    X(MEM_OP_A, 0x0028)            \
    X(MEM_OP_B, 0x002c)            \
    X(MEM_OP_C, 0x0030)            \
    X(MEM_OP_D, 0x0034)            \
    X(SEM_ADDRESS_LOW, 0x005c)     \
    X(SEM_ADDRESS_HIGH, 0x0060)    \
    X(SEM_PAYLOAD_LOW, 0x0064)     \
    X(SEM_PAYLOAD_HIGH, 0x0068)    \
    X(SEM_EXECUTE, 0x006c)         \
    X(WFI, 0x0078)                 \
    X(YIELD, 0x0080)

#define HOST_FIELDS(X)                           \
    X(SET_OBJECT, CLASS, 15, 0)                  \
    X(MEM_OP_C, MEMBAR_GPU_ONLY, 2, 0)           \
    X(MEM_OP_D, OPERATION, 31, 27)               \
    X(SEM_EXECUTE, OPERATION, 2, 0)              \
    X(SEM_EXECUTE, SWITCH_WHILE_WAITING, 12, 12) \
    X(SEM_EXECUTE, WAIT_FOR_IDLE, 20, 20)        \
    X(SEM_EXECUTE, PAYLOAD_64, 24, 24)           \
    X(SEM_EXECUTE, TIMESTAMP, 25, 25)            \
    X(SEM_EXECUTE, REDUCTION, 30, 27)            \
    X(SEM_EXECUTE, UNSIGNED, 31, 31)             \
    X(WFI, ALL_SUBCONTEXTS, 0, 0)

enum host_method {
#define X(name, offset) HOST_##name = (offset),
    HOST_METHODS(X)
#undef X
};

enum {
#define X(method, name, high, low) HOST_##method##_##name = BITS(high, low),
    HOST_FIELDS(X)
#undef X
};

enum host_semaphore_operation {
    SEM_ACQUIRE_EQUAL,
    SEM_RELEASE,
    SEM_ACQUIRE_AT_LEAST,
    SEM_ACQUIRE_CIRCULAR, /* at least, by the sign of the difference */
    SEM_ACQUIRE_AND,
    SEM_ACQUIRE_NOR,
    SEM_REDUCTION,
};

/* The reductions of the host and of the copy engine */
enum host_reduction { SEM_MIN, SEM_MAX, SEM_XOR, SEM_AND, SEM_OR, SEM_ADD, SEM_INCREMENT, SEM_DECREMENT };

enum { MEM_OP_MEMBAR = 0x05, MEM_OP_L2_SYSMEM_INVALIDATE = 0x0e, MEM_OP_L2_FLUSH_DIRTY = 0x10 };

/* ---- The compute engine (HOPPER_COMPUTE_A) ---- */

#define COMPUTE_METHODS(X)                            \
    X(NO_OPERATION, 0x0100)                           \
    X(WAIT_FOR_IDLE, 0x0110)                          \
    X(REPORT_PAYLOAD_LOW, 0x0158)                     \
    X(REPORT_PAYLOAD_HIGH, 0x015c)                    \
    X(REPORT_ADDRESS_LOW, 0x0160)                     \
    X(REPORT_ADDRESS_HIGH, 0x0164)                    \
    X(REPORT_EXECUTE, 0x0168)                         \
    X(LINE_LENGTH_IN, 0x0180)                         \
    X(LINE_COUNT, 0x0184)                             \
    X(OFFSET_OUT_HIGH, 0x0188)                        \
    X(OFFSET_OUT_LOW, 0x018c)                         \
    X(PITCH_OUT, 0x0190)                              \
    X(LAUNCH_DMA, 0x01b0)                             \
    X(LOAD_INLINE_DATA, 0x01b4)                       \
    X(SPAN_AREA_HIGH, 0x0200)                         \
    X(SPAN_AREA_LOW, 0x0204)                          \
    X(SPAN_AREA_SIZE, 0x0208)                         \
    X(INVALIDATE_SHADER_CACHES, 0x021c)               \
    X(INVALIDATE_TEXTURE_HEADER_CACHE_NO_WFI, 0x0244) \
    X(SET_CWD_REF_COUNTER, 0x0248)                    \
    X(SET_QMD_VERSION, 0x0288)                        \
    X(INVALIDATE_SKED_CACHES, 0x0298)                 \
    X(SHARED_WINDOW_HIGH, 0x02a0)                     \
    X(SHARED_WINDOW_LOW, 0x02a4)                      \
    X(SEND_PCAS_A, 0x02b4)                            \
    X(SEND_SIGNALING_PCAS_B, 0x02bc)                  \
    X(SEND_SIGNALING_PCAS2_B, 0x02c0)                 \
    X(LOCAL_BYTES_PER_TPC_HIGH, 0x02e4)               \
    X(LOCAL_BYTES_PER_TPC_LOW, 0x02e8)                \
    X(LOCAL_TPC_COUNT, 0x02ec)                        \
    X(SET_SPA_VERSION, 0x0310)                        \
    X(INLINE_QMD_HIGH, 0x0318)                        \
    X(INLINE_QMD_LOW, 0x031c)                         \
    X(LOAD_INLINE_QMD_DATA, 0x0320)                   \
    X(LOCAL_MEMORY_HIGH, 0x0790)                      \
    X(LOCAL_MEMORY_LOW, 0x0794)                       \
    X(SET_TEXTURE_HEADER_VERSION, 0x07ac)             \
    X(LOCAL_WINDOW_HIGH, 0x07b0)                      \
    X(LOCAL_WINDOW_LOW, 0x07b4)                       \
    X(INVALIDATE_TEXTURE_DATA_CACHE_NO_WFI, 0x1288)   \
    X(INVALIDATE_SAMPLER_CACHE, 0x1330)               \
    X(INVALIDATE_TEXTURE_HEADER_CACHE, 0x1334)        \
    X(INVALIDATE_TEXTURE_DATA_CACHE, 0x1338)          \
    X(INVALIDATE_SAMPLER_CACHE_NO_WFI, 0x1424)        \
    X(SET_SHADER_EXCEPTIONS, 0x1528)                  \
    X(SAMPLER_POOL_HIGH, 0x155c)                      \
    X(SAMPLER_POOL_LOW, 0x1560)                       \
    X(SAMPLER_POOL_LAST, 0x1564)                      \
    X(TEXTURE_POOL_HIGH, 0x1574)                      \
    X(TEXTURE_POOL_LOW, 0x1578)                       \
    X(TEXTURE_POOL_LAST, 0x157c)                      \
    X(INVALIDATE_SHADER_CACHES_NO_WFI, 0x1698)        \
    X(SEMAPHORE_HIGH, 0x1b00)                         \
    X(SEMAPHORE_LOW, 0x1b04)                          \
    X(SEMAPHORE_PAYLOAD, 0x1b08)                      \
    X(SEMAPHORE_EXECUTE, 0x1b0c)                      \
    X(TRAP_HANDLER_HIGH, 0x25f8)                      \
    X(TRAP_HANDLER_LOW, 0x25fc)                       \
    X(SET_BINDLESS_TEXTURE, 0x2608)

/* SEMAPHORE_* are SET_REPORT_SEMAPHORE_A to D, and REPORT_* their 64-bit form. Neither waits for running grids.
 * LOCAL_BYTES_PER_TPC and LOCAL_TPC_COUNT are SET_SHADER_LOCAL_MEMORY_NON_THROTTLED_A to C.
 * SEND_PCAS_A and INLINE_QMD take a QMD's address shifted right by 8. LOAD_INLINE_QMD_DATA is an array of methods. */
#define COMPUTE_FIELDS(X)                                 \
    X(REPORT_EXECUTE, OPERATION, 1, 0)                    \
    X(REPORT_EXECUTE, AWAKEN, 2, 2)                       \
    X(REPORT_EXECUTE, SIZE, 4, 3)                         \
    X(REPORT_EXECUTE, NO_FLUSH, 5, 5)                     \
    X(REPORT_EXECUTE, REDUCE, 6, 6)                       \
    X(REPORT_EXECUTE, REDUCTION, 9, 7)                    \
    X(REPORT_EXECUTE, SIGNED, 11, 10)                     \
    X(REPORT_EXECUTE, PAYLOAD_64, 12, 12)                 \
    X(REPORT_EXECUTE, TRAP, 14, 13)                       \
    X(LAUNCH_DMA, PITCH, 0, 0)                            \
    X(LAUNCH_DMA, COMPLETION, 5, 4)                       \
    X(LAUNCH_DMA, NO_SYSMEMBAR, 6, 6)                     \
    X(INVALIDATE_SHADER_CACHES, INSTRUCTION, 0, 0)        \
    X(INVALIDATE_SHADER_CACHES, LOCKS, 1, 1)              \
    X(INVALIDATE_SHADER_CACHES, FLUSH_DATA, 2, 2)         \
    X(INVALIDATE_SHADER_CACHES, DATA, 4, 4)               \
    X(INVALIDATE_SHADER_CACHES, CONSTANT, 12, 12)         \
    X(SET_CWD_REF_COUNTER, SELECT, 5, 0)                  \
    X(SET_CWD_REF_COUNTER, VALUE, 23, 8)                  \
    X(SET_QMD_VERSION, CURRENT, 15, 0)                    \
    X(SET_QMD_VERSION, OLDEST, 31, 16)                    \
    X(SEND_SIGNALING_PCAS_B, INVALIDATE, 0, 0)            \
    X(SEND_SIGNALING_PCAS_B, SCHEDULE, 1, 1)              \
    X(SEND_SIGNALING_PCAS2_B, ACTION, 3, 0)               \
    X(SEND_SIGNALING_PCAS2_B, SELECT, 13, 8)              \
    X(SEND_SIGNALING_PCAS2_B, OFFSET_MINUS_ONE, 23, 14)   \
    X(SET_SPA_VERSION, MINOR, 7, 0)                       \
    X(SET_SPA_VERSION, MAJOR, 15, 8)                      \
    X(INLINE_QMD_HIGH, ADDRESS, 8, 0)                     \
    X(INLINE_QMD_HIGH, IS_384_BYTES, 30, 30)              \
    X(INVALIDATE_SHADER_CACHES_NO_WFI, INSTRUCTION, 0, 0) \
    X(INVALIDATE_SHADER_CACHES_NO_WFI, DATA, 4, 4)        \
    X(INVALIDATE_SHADER_CACHES_NO_WFI, CONSTANT, 12, 12)  \
    X(SEMAPHORE_EXECUTE, OPERATION, 1, 0)                 \
    X(SEMAPHORE_EXECUTE, NO_FLUSH, 2, 2)                  \
    X(SEMAPHORE_EXECUTE, REDUCE, 3, 3)                    \
    X(SEMAPHORE_EXECUTE, REDUCTION, 11, 9)                \
    X(SEMAPHORE_EXECUTE, SIGNED, 18, 17)                  \
    X(SEMAPHORE_EXECUTE, AWAKEN, 20, 20)                  \
    X(SEMAPHORE_EXECUTE, ONE_WORD, 28, 28)

enum compute_method {
#define X(name, offset) COMPUTE_##name = (offset),
    COMPUTE_METHODS(X)
#undef X
};

enum {
#define X(method, name, high, low) COMPUTE_##method##_##name = BITS(high, low),
    COMPUTE_FIELDS(X)
#undef X
};

enum { COMPUTE_RELEASE = 0, COMPUTE_DMA_NO_FLUSH = 0, COMPUTE_DMA_FLUSH = 1, COMPUTE_CWD_REF_COUNTERS = 64 };

/* The sizes and reductions of the compute engine's semaphores and of a QMD's. Four words end in a timestamp. */
enum release_size { RELEASE_FOUR_WORDS, RELEASE_ONE_WORD, RELEASE_TWO_WORDS };
enum reduction {
    REDUCE_ADD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_INCREMENT,
    REDUCE_DECREMENT,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR
};

/* What a "posted compare and swap" does to a QMD in the scheduler's cache */
enum pcas_action {
    PCAS_NOP = 0x0,
    PCAS_INVALIDATE = 0x1,
    PCAS_SCHEDULE = 0x2,
    PCAS_INVALIDATE_COPY_SCHEDULE = 0x3,
    PCAS_INCREMENT_PUT = 0x6,
    PCAS_DECREMENT_DEPENDENCE = 0x7,
    PCAS_PREFETCH = 0x8,
    PCAS_PREFETCH_SCHEDULE = 0x9,
    PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE = 0xa,
    PCAS_INVALIDATE_PREFETCH_COPY_FORCE_REQUIRE_SCHEDULING = 0xb,
    PCAS_INCREMENT_DEPENDENCE = 0xc,
    PCAS_INCREMENT_CWD_REF_COUNTER = 0xd,
};

/* Of a QMD of any version. */
enum { QMD_ALIGNMENT = 256, QMD_ADDRESS_SHIFT = 8 };

/* ---- The copy engine (HOPPER_DMA_COPY_A) ---- */

#define COPY_METHODS(X)               \
    X(NOP, 0x0100)                    \
    X(SEMAPHORE_HIGH, 0x0240)         \
    X(SEMAPHORE_LOW, 0x0244)          \
    X(SEMAPHORE_PAYLOAD_LOW, 0x0248)  \
    X(SEMAPHORE_PAYLOAD_HIGH, 0x024c) \
    X(LAUNCH_DMA, 0x0300)             \
    X(OFFSET_IN_HIGH, 0x0400)         \
    X(OFFSET_IN_LOW, 0x0404)          \
    X(OFFSET_OUT_HIGH, 0x0408)        \
    X(OFFSET_OUT_LOW, 0x040c)         \
    X(PITCH_IN, 0x0410)               \
    X(PITCH_OUT, 0x0414)              \
    X(LINE_LENGTH_IN, 0x0418)         \
    X(LINE_COUNT, 0x041c)             \
    X(REMAP_CONST_A, 0x0700)          \
    X(REMAP_CONST_B, 0x0704)          \
    X(REMAP, 0x0708)                  \
    X(DST_BLOCK_SIZE, 0x070c)         \
    X(DST_WIDTH, 0x0710)              \
    X(DST_HEIGHT, 0x0714)             \
    X(DST_DEPTH, 0x0718)              \
    X(DST_LAYER, 0x071c)              \
    X(SRC_BLOCK_SIZE, 0x0728)         \
    X(SRC_WIDTH, 0x072c)              \
    X(SRC_HEIGHT, 0x0730)             \
    X(SRC_DEPTH, 0x0734)              \
    X(SRC_LAYER, 0x0738)              \
    X(SRC_ORIGIN_X, 0x0744)           \
    X(SRC_ORIGIN_Y, 0x0748)           \
    X(DST_ORIGIN_X, 0x074c)           \
    X(DST_ORIGIN_Y, 0x0750)

/* With REMAP on, lengths, widths and X origins count elements, not bytes. A block's size is in GOBs, as powers of two.
 */
#define COPY_FIELDS(X)                          \
    X(LAUNCH_DMA, TRANSFER, 1, 0)               \
    X(LAUNCH_DMA, FLUSH, 2, 2)                  \
    X(LAUNCH_DMA, SEMAPHORE, 4, 3)              \
    X(LAUNCH_DMA, INTERRUPT, 6, 5)              \
    X(LAUNCH_DMA, SRC_PITCH, 7, 7)              \
    X(LAUNCH_DMA, DST_PITCH, 8, 8)              \
    X(LAUNCH_DMA, MULTI_LINE, 9, 9)             \
    X(LAUNCH_DMA, REMAP, 10, 10)                \
    X(LAUNCH_DMA, REDUCTION, 17, 14)            \
    X(LAUNCH_DMA, UNSIGNED, 18, 18)             \
    X(LAUNCH_DMA, REDUCE, 19, 19)               \
    X(LAUNCH_DMA, FLUSH_GPU_ONLY, 25, 25)       \
    X(LAUNCH_DMA, DISABLE_PLC, 26, 26)          \
    X(LAUNCH_DMA, PAYLOAD_64, 27, 27)           \
    X(REMAP, DST_X, 2, 0)                       \
    X(REMAP, DST_Y, 6, 4)                       \
    X(REMAP, DST_Z, 10, 8)                      \
    X(REMAP, DST_W, 14, 12)                     \
    X(REMAP, COMPONENT_BYTES_MINUS_ONE, 17, 16) \
    X(REMAP, SRC_COMPONENTS_MINUS_ONE, 21, 20)  \
    X(REMAP, DST_COMPONENTS_MINUS_ONE, 25, 24)  \
    X(DST_BLOCK_SIZE, WIDTH, 3, 0)              \
    X(DST_BLOCK_SIZE, HEIGHT, 7, 4)             \
    X(DST_BLOCK_SIZE, DEPTH, 11, 8)             \
    X(DST_BLOCK_SIZE, GOB_HEIGHT, 15, 12)       \
    X(DST_BLOCK_SIZE, GOB_FORMAT, 17, 16)       \
    X(SRC_BLOCK_SIZE, WIDTH, 3, 0)              \
    X(SRC_BLOCK_SIZE, HEIGHT, 7, 4)             \
    X(SRC_BLOCK_SIZE, DEPTH, 11, 8)             \
    X(SRC_BLOCK_SIZE, GOB_HEIGHT, 15, 12)       \
    X(SRC_BLOCK_SIZE, GOB_FORMAT, 17, 16)

enum copy_method {
#define X(name, offset) COPY_##name = (offset),
    COPY_METHODS(X)
#undef X
};

enum {
#define X(method, name, high, low) COPY_##method##_##name = BITS(high, low),
    COPY_FIELDS(X)
#undef X
};

enum { COPY_NO_TRANSFER, COPY_PIPELINED, COPY_NOT_PIPELINED };
enum { COPY_NO_SEMAPHORE, COPY_RELEASE, COPY_RELEASE_WITH_TIMESTAMP };
enum { COPY_NO_INTERRUPT = 0, COPY_NON_STALL_INTERRUPT = 2 };
enum { COPY_GOB_8_ROWS = 1 };
enum remap_source { REMAP_SRC_X, REMAP_SRC_Y, REMAP_SRC_Z, REMAP_SRC_W, REMAP_CONST_A, REMAP_CONST_B, REMAP_NO_WRITE };
