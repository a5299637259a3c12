/* Marks in device memory: its first and last words, and one at each multiple of a stride. Pages that two allocations
 * share have their marks in the same places, whatever their addresses. */
#pragma once

#include "tests/support/pools.h"

#define MARK_STRIDE MIB

struct marked {
    CUdeviceptr address;
    size_t bytes; /* whole words */
    uint32_t mark;
};

static inline size_t inner_marks(struct marked memory)
{
    return (align_up(memory.address + memory.bytes, MARK_STRIDE) - align_up(memory.address, MARK_STRIDE)) / MARK_STRIDE;
}

static inline void write_marks(struct marked memory, CUstream stream)
{
    REQUIRE(cuMemsetD32Async(memory.address, memory.mark, 1, stream));
    REQUIRE(cuMemsetD32Async(memory.address + memory.bytes - sizeof memory.mark, memory.mark, 1, stream));
    if (inner_marks(memory))
        REQUIRE(cuMemsetD2D32Async(align_up(memory.address, MARK_STRIDE), MARK_STRIDE, memory.mark, 1,
                                   inner_marks(memory), stream));
}

/* Marks on their way to pinned memory. */
struct reading {
    uint32_t *words;
    size_t count;
    uint32_t mark;
};

static inline size_t mark_count(struct marked memory)
{
    return 2 + inner_marks(memory);
}

static inline struct reading read_marks(struct marked memory, uint32_t *words, CUstream stream)
{
    CUDA_MEMCPY2D inner = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = align_up(memory.address, MARK_STRIDE),
                           .srcPitch = MARK_STRIDE,
                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                           .dstHost = &words[2],
                           .dstPitch = sizeof *words,
                           .WidthInBytes = sizeof *words,
                           .Height = inner_marks(memory)};
    REQUIRE(cuMemcpyDtoHAsync(&words[0], memory.address, sizeof *words, stream));
    REQUIRE(cuMemcpyDtoHAsync(&words[1], memory.address + memory.bytes - sizeof *words, sizeof *words, stream));
    if (inner.Height)
        REQUIRE(cuMemcpy2DAsync(&inner, stream));
    return (struct reading){words, mark_count(memory), memory.mark};
}

static inline struct reading new_reading(struct marked memory, CUstream stream)
{
    return read_marks(memory, pinned_words(mark_count(memory)), stream);
}

/* Call it once the stream has been waited for. It clears the words, for a graph that reads them again. */
static inline bool is_intact(struct reading reading)
{
    size_t wrong = 0;
    for (size_t i = 0; i < reading.count; i++) {
        wrong += reading.words[i] != reading.mark;
        reading.words[i] = ~reading.mark;
    }
    return !wrong;
}

static inline struct marked allocate_marked(CUmemoryPool pool, size_t bytes, uint32_t mark, CUstream stream)
{
    struct marked memory = {allocate(pool, bytes, stream), bytes, mark};
    write_marks(memory, stream);
    return memory;
}
