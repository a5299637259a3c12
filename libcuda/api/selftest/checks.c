/* The checks. Each works out on the CPU what the GPU must give. No kernel here can run for ever. */
#include "libcuda/api.h"
#include "libcuda/api/selftest/selftest.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS = TRIAL_WORDS / TRIAL_BLOCK,
    STEP_FACTOR = 31,
    TABLE_UNIT = 11,
    CHOICES = 4
}; /* as selftest.ptx has it */

#define MUST(condition)   \
    do {                  \
        if (!(condition)) \
            return false; \
    } while (0)

static bool compare(struct trial *trial, const char *what, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != trial->wanted[i])
            return trial_fail(trial, "word %zu %s is %#x and not %#x", i, what, words[i], trial->wanted[i]);
    return true;
}

static bool fetch_and_compare(struct trial *trial, const char *what, CUdeviceptr from, size_t count)
{
    CALL(cuMemcpyDtoHAsync_v2, trial->pinned, from, count * sizeof(uint32_t), trial->streams[0]);
    CALL(cuStreamSynchronize, trial->streams[0]);
    return compare(trial, what, trial->pinned, count);
}

static bool upload(struct trial *trial)
{
    memcpy(trial->wanted, trial->input, TRIAL_BYTES);
    memcpy(trial->pinned, trial->input, TRIAL_BYTES);
    CALL(cuMemcpyHtoDAsync_v2, trial->words, trial->pinned, TRIAL_BYTES, trial->streams[0]);
    return true;
}

static bool launch(struct trial *trial, CUfunction function, CUstream stream, void **arguments)
{
    CALL(cuLaunchKernel, function, BLOCKS, 1, 1, TRIAL_BLOCK, 1, 1, TRIAL_BLOCK * sizeof(uint32_t), stream, arguments,
         NULL);
    return true;
}

static void step_on_cpu(uint32_t *words, uint32_t addend)
{
    for (size_t i = 0; i < TRIAL_WORDS; i++)
        words[i] = words[i] * STEP_FACTOR + addend;
}

static bool step(struct trial *trial, CUstream stream, CUdeviceptr words, uint32_t addend)
{
    step_on_cpu(trial->wanted, addend);
    return launch(trial, trial->step, stream, (void *[]){&words, &addend});
}

static bool follow(struct trial *trial, CUstream stream, CUstream other)
{
    CUevent event;
    CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CALL(cuEventRecord, event, other);
    CALL(cuStreamWaitEvent, stream, event, 0);
    CALL(cuEventDestroy_v2, event);
    return true;
}

static bool round_trip(struct trial *trial, CUdeviceptr device, uint32_t *host, size_t bytes)
{
    size_t count = bytes / sizeof *host;
    for (size_t i = 0; i < count; i++)
        host[i] = trial->input[i % TRIAL_WORDS] + i;
    CALL(cuMemcpyHtoDAsync_v2, device, host, bytes, trial->streams[0]);
    CALL(cuStreamSynchronize, trial->streams[0]);
    memset(host, 0, bytes);
    CALL(cuMemcpyDtoHAsync_v2, host, device, bytes, trial->streams[0]);
    CALL(cuStreamSynchronize, trial->streams[0]);
    for (size_t i = 0; i < count; i++)
        if (host[i] != (uint32_t)(trial->input[i % TRIAL_WORDS] + i))
            return trial_fail(trial, "word %zu of %zu comes back changed, as %#x", i, count, host[i]);
    return true;
}

static bool check_copies(struct trial *trial)
{
    enum { FILLED = 1001, FILL = 0x5eed };
    MUST(round_trip(trial, trial->words, trial->pinned, TRIAL_ROOM_BYTES) && upload(trial));
    CALL(cuMemcpyDtoDAsync_v2, trial->other_words, trial->words, TRIAL_BYTES, trial->streams[0]);
    CALL(cuMemsetD32Async, trial->other_words + sizeof(uint32_t), FILL, FILLED, trial->streams[0]);
    for (size_t i = 1; i <= FILLED; i++)
        trial->wanted[i] = FILL;
    return fetch_and_compare(trial, "after three copies and a fill", trial->other_words, TRIAL_WORDS);
}

static bool check_kernel(struct trial *trial)
{
    MUST(upload(trial));
    CALL(cuMemsetD32Async, trial->words + TRIAL_BYTES, 0, 1, trial->streams[0]);
    MUST(launch(trial, trial->mix, trial->streams[0], (void *[]){&trial->words, &(uint64_t){0}}));
    trial->wanted[TRIAL_WORDS] = 0;
    for (size_t i = 0; i < TRIAL_WORDS; i++) {
        uint32_t x = trial->input[i], y = trial->input[i ^ (TRIAL_BLOCK - 1)], z = trial->input[i ^ (TRIAL_BLOCK - 2)];
        uint32_t stack[CHOICES] = {x, y, z, BLOCKS}, low = (uint8_t)x;
        trial->wanted[i] = stack[y % CHOICES] * (y % CHOICES + 1) * TABLE_UNIT + z + low * low + low + 2 * x;
        trial->wanted[TRIAL_WORDS] += x;
    }
    return fetch_and_compare(trial, "of the result", trial->words, TRIAL_WORDS + 1);
}

/* Kernels that do not commute, on two streams in turn. */
static bool take_turns(struct trial *trial, unsigned turns)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        CUstream stream = trial->streams[turn % 2];
        MUST(step(trial, stream, trial->words, turn) && step(trial, stream, trial->words, ~turn));
        MUST(follow(trial, trial->streams[(turn + 1) % 2], stream));
    }
    return true;
}

static bool check_order(struct trial *trial)
{
    enum { TURNS = 4 };
    return upload(trial) && take_turns(trial, TURNS) &&
           fetch_and_compare(trial, "after kernels on two streams", trial->words, TRIAL_WORDS);
}

/* More submissions than a channel's ring holds, and a round trip through the host between kernels. */
static bool check_long_order(struct trial *trial)
{
    enum { ROUNDS = 6, TURNS = 100 };
    MUST(upload(trial));
    for (unsigned round = 0; round < ROUNDS; round++) {
        MUST(take_turns(trial, TURNS));
        CALL(cuMemcpyDtoHAsync_v2, trial->pinned, trial->words, TRIAL_ROOM_BYTES, trial->streams[0]);
        MUST(step(trial, trial->streams[0], (CUdeviceptr)trial->pinned, round));
        CALL(cuMemcpyHtoDAsync_v2, trial->words, trial->pinned, TRIAL_ROOM_BYTES, trial->streams[0]);
    }
    return fetch_and_compare(trial, "after a long stream", trial->words, TRIAL_WORDS);
}

/* Each size takes another way: through the CPU's window, inside the commands, or through a staging buffer. */
static bool check_pageable(struct trial *trial)
{
    enum { LARGE_BYTES = 12 << 20 };
    for (size_t count = 1; count <= TRIAL_WORDS; count *= 2) {
        for (size_t i = 0; i < TRIAL_WORDS; i++)
            trial->wanted[i] = trial->input[i] ^ count;
        for (unsigned pass = 0; pass < 2; pass++) { /* the second finds the stream busy */
            CALL(cuMemcpyHtoDAsync_v2, trial->words, trial->wanted, count * sizeof(uint32_t), trial->streams[0]);
            MUST(step(trial, trial->streams[0], trial->words, pass));
        }
        CALL(cuStreamSynchronize, trial->streams[0]);
        CALL(cuMemcpyDtoH_v2, trial->pageable, trial->words, count * sizeof(uint32_t));
        MUST(compare(trial, "of pageable memory", trial->pageable, count));
    }
    CUdeviceptr large;
    CALL(cuMemAlloc_v2, &large, LARGE_BYTES);
    uint32_t *host = malloc(LARGE_BYTES);
    bool is_right =
        host ? round_trip(trial, large, host, LARGE_BYTES) : trial_call(trial, "malloc", CUDA_ERROR_OUT_OF_MEMORY);
    free(host);
    return is_right;
}

/* The first stream waits for a value that the second writes only after a kernel of its own. */
static bool check_overlap(struct trial *trial)
{
    const uint64_t value = UINT64_C(0x123456789);
    const CUstream *streams = trial->streams;
    CUevent start, end;
    float milliseconds;
    MUST(upload(trial));
    CALL(cuMemsetD32Async, trial->other_words, 0, 2, streams[0]);
    CALL(cuStreamSynchronize, streams[0]);
    CALL(cuEventCreate, &start, 0);
    CALL(cuEventCreate, &end, 0);
    CALL(cuEventRecord, start, streams[0]);
    CALL(cuStreamWaitValue64_v2, streams[0], trial->other_words, value, CU_STREAM_WAIT_VALUE_EQ);
    MUST(launch(trial, trial->step, streams[0], (void *[]){&trial->words, &(uint32_t){2}}));
    CALL(cuEventRecord, end, streams[0]);
    MUST(step(trial, streams[1], trial->words, 1));
    CALL(cuStreamWriteValue64_v2, streams[1], trial->other_words, value, 0);
    step_on_cpu(trial->wanted, 2);
    MUST(fetch_and_compare(trial, "after a wait for a value", trial->words, TRIAL_WORDS));
    CALL(cuEventElapsedTime_v2, &milliseconds, start, end);
    return milliseconds > 0 || trial_fail(trial, "two kernels took %g ms", milliseconds);
}

static bool check_graph(struct trial *trial)
{
    enum { TURNS = 4, LAUNCHES = 10 };
    CUgraph graph;
    CUgraphExec executable;
    CALL(cuStreamBeginCapture_v2, trial->streams[0], CU_STREAM_CAPTURE_MODE_RELAXED);
    MUST(take_turns(trial, TURNS));
    CALL(cuStreamEndCapture, trial->streams[0], &graph);
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    CALL(cuGraphDestroy, graph);
    MUST(upload(trial));
    for (unsigned i = 0; i < LAUNCHES; i++) {
        CALL(cuGraphLaunch, executable, trial->streams[0]);
        for (unsigned turn = 0; turn < TURNS; turn++) {
            step_on_cpu(trial->wanted, turn);
            step_on_cpu(trial->wanted, ~turn);
        }
    }
    CALL(cuGraphExecDestroy, executable);
    return fetch_and_compare(trial, "after a graph", trial->words, TRIAL_WORDS);
}

/* Compiles a KERNEL and runs it. */
static bool run_ptx(struct trial *trial, const char *text, uint64_t argument)
{
    CUmodule module;
    CUfunction function;
    CALL(cuModuleLoadData, &module, text);
    CALL(cuModuleGetFunction, &function, module, "kernel");
    return launch(trial, function, trial->streams[0], (void *[]){&trial->words, &argument});
}

/* `body` turns %x, the word of thread %i, into its result. */
#define KERNEL(body)                                                                                              \
    ".version 8.0\n.target sm_75\n.address_size 64\n"                                                             \
    ".visible .entry kernel(.param .u64 words, .param .u64 argument) {\n"                                         \
    ".reg .pred %p; .reg .u32 %i, %x, %t<4>; .reg .u64 %word, %argument, %wide; .reg .f32 %f<2>; .reg .f64 %d;\n" \
    "mov.u32 %t0, %ctaid.x; mov.u32 %t1, %ntid.x; mov.u32 %i, %tid.x; mad.lo.u32 %i, %t0, %t1, %i;\n"             \
    "ld.param.u64 %word, [words]; ld.param.u64 %argument, [argument];\n"                                          \
    "mad.wide.u32 %word, %i, 4, %word; ld.global.u32 %x, [%word];\n" body "st.global.u32 [%word], %x;\n}\n"

/* A loop that each thread leaves at its own time, with the long sequences of division and square root in it. */
static bool check_jit(struct trial *trial)
{
    static const char text[] = KERNEL("and.b32 %t0, %i, 7;\n"
                                      "again: add.u32 %t1, %i, 1; div.u32 %t2, %x, %t1; xor.b32 %x, %x, %t2;\n"
                                      "shr.u32 %t2, %x, 20; mul.lo.u32 %t2, %t2, %t2; cvt.rn.f32.u32 %f0, %t2;\n"
                                      "sqrt.rn.f32 %f0, %f0; cvt.rzi.u32.f32 %t2, %f0; add.u32 %x, %x, %t2;\n"
                                      "mul.wide.u32 %wide, %x, 3; cvt.rn.f64.u64 %d, %wide; div.rn.f64 %d, %d, 3.0;\n"
                                      "cvt.rzi.u32.f64 %t2, %d; mad.lo.u32 %x, %x, 2, %t2;\n"
                                      "setp.ne.u32 %p, %t0, 0; sub.u32 %t0, %t0, 1; @%p bra again;\n");
    enum { MOST_ROUNDS = 8, ROOT_SHIFT = 20 };
    MUST(upload(trial) && run_ptx(trial, text, 0));
    for (uint32_t i = 0; i < TRIAL_WORDS; i++)
        for (unsigned round = 0; round <= i % MOST_ROUNDS; round++) {
            uint32_t x = trial->wanted[i] ^ trial->wanted[i] / (i + 1);
            trial->wanted[i] = (x + (x >> ROOT_SHIFT)) * 3;
        }
    return fetch_and_compare(trial, "of the result", trial->words, TRIAL_WORDS);
}

/* The copy engine and the texture unit must agree on the layout of an array, which can depend on the texel's size. */
static bool check_texture(struct trial *trial, CUarray_format format, size_t texel_bytes)
{
    static const char text[] = KERNEL("and.b32 %t0, %i, 63; shr.u32 %t1, %i, 6;\n"
                                      "cvt.rn.f32.u32 %f0, %t0; cvt.rn.f32.u32 %f1, %t1;\n"
                                      "tex.2d.v4.u32.f32 {%x, %t1, %t2, %t3}, [%argument, {%f0, %f1}];\n");
    enum { SIDE = 64 };
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    const CUDA_TEXTURE_DESC sampling = {.flags = CU_TRSF_READ_AS_INTEGER};
    CUtexObject texture;
    MUST(upload(trial));
    CALL(cuArrayCreate_v2, &resource.res.array.hArray, &(CUDA_ARRAY_DESCRIPTOR){SIDE, SIDE, format, 1});
    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = trial->words,
                                .srcPitch = SIDE * texel_bytes,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = resource.res.array.hArray,
                                .WidthInBytes = SIDE * texel_bytes,
                                .Height = SIDE};
    CALL(cuMemcpy2DAsync_v2, &copy, trial->streams[0]);
    CALL(cuTexObjectCreate, &texture, &resource, &sampling, NULL);
    MUST(run_ptx(trial, text, texture));
    memset(trial->wanted, 0, TRIAL_BYTES);
    for (size_t i = 0; i < TRIAL_WORDS; i++)
        memcpy(&trial->wanted[i], (const char *)trial->input + i * texel_bytes, texel_bytes);
    return fetch_and_compare(trial, "of an array", trial->words, TRIAL_WORDS);
}

static bool check_textures(struct trial *trial)
{
    return check_texture(trial, CU_AD_FORMAT_UNSIGNED_INT32, sizeof(uint32_t)) &&
           check_texture(trial, CU_AD_FORMAT_UNSIGNED_INT16, sizeof(uint16_t)) &&
           check_texture(trial, CU_AD_FORMAT_UNSIGNED_INT8, sizeof(uint8_t));
}

const struct check selftest_checks[ALL_CHECKS] = {
    {"copies", "to, within and from the GPU, and a fill", check_copies},
    {"kernel", "shared, local and constant memory, floats, atomics", check_kernel},
    {"order", "kernels on two streams, joined by events", check_order},
    {"long order", "1,200 launches with copies between them", check_long_order},
    {"pageable", "copies of 4 bytes to 12 MiB, some around kernels", check_pageable},
    {"overlap", "a stream that waits holds up no other; timed events", check_overlap},
    {"graph", "captured from two streams, launched ten times", check_graph},
    {"jit", "PTX with loops, divisions and roots, against the CPU", check_jit},
    {"textures", "arrays of 8, 16 and 32 bits", check_textures},
};
