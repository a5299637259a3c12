/* A channel takes a millisecond to make, and so does pinning. The calls that set a program up do what its first copies
 * will need, and no channel is made that the program can do without. This runs on the software GPU only. */
#include "tests/softgpu/hooks.h"
#include "tests/support/kernels.h"

enum { STREAMS = 4, MANY_STREAMS = 32, BYTES = 256 << 10, MOST_PAGEABLE_BYTES = 16 << 20, MARK = 0x5a };

static void copy_in_all_streams(const CUstream streams[STREAMS], char *pinned)
{
    CUdeviceptr memory = new_device_memory((size_t)STREAMS * BYTES);
    _Atomic uint32_t *gate = (_Atomic uint32_t *)pinned_words(1);
    memset(pinned, MARK, BYTES);
    uint64_t objects = counts().objects;
    for (size_t i = 0; i < STREAMS; i++) {
        REQUIRE(cuStreamWaitValue32(streams[i], (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
        REQUIRE(cuMemcpyHtoDAsync(memory + i * BYTES, pinned, BYTES, streams[i]));
        REQUIRE(cuMemcpyDtoHAsync(pinned + (i + 1) * BYTES, memory + i * BYTES, BYTES, streams[i]));
    }
    CHECK_EQUAL(counts().objects, objects);
    *gate = 1;
    REQUIRE(cuCtxSynchronize());
    for (size_t i = 0; i < STREAMS; i++)
        CHECK(!memcmp(pinned + (i + 1) * BYTES, pinned, BYTES));
}

static void create_streams(CUstream streams[STREAMS])
{
    for (unsigned i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
}

/* Gives the number of objects that the copies made. */
static uint64_t copy_pageable(CUdeviceptr memory, size_t bytes)
{
    char *sent = malloc(bytes), *back = calloc(1, bytes);
    for (size_t i = 0; i < bytes; i++)
        sent[i] = (char)(i ^ i / 1021);
    uint64_t objects = counts().objects;
    REQUIRE(cuMemcpyHtoD(memory, sent, bytes));
    REQUIRE(cuMemcpyDtoH(back, memory, bytes));
    CHECK(!memcmp(sent, back, bytes));
    free(sent);
    free(back);
    return counts().objects - objects;
}

static void test_first_pageable_copies(void)
{
    CUcontext context = new_context(0);
    for (size_t bytes = BYTES; bytes <= MOST_PAGEABLE_BYTES; bytes *= 8)
        CHECK_EQUAL(copy_pageable(new_device_memory(bytes), bytes), 0);
    REQUIRE(cuCtxDestroy(context));
}

/* Device memory that pinned memory can fill brings nothing but itself. A pageable copy to it is still right. */
static void test_no_needless_buffers(void)
{
    CUcontext context = new_context(0);
    new_pinned_memory(MOST_PAGEABLE_BYTES);
    uint64_t objects = counts().objects;
    CUdeviceptr memory = new_device_memory(MOST_PAGEABLE_BYTES);
    CHECK_EQUAL(counts().objects - objects, 1);
    CHECK(copy_pageable(memory, MOST_PAGEABLE_BYTES) > 0);
    REQUIRE(cuCtxDestroy(context));
}

/* It counts itself in a word on the host once another there is set, by way of its stack. */
static const char waiting_ptx[] = PTX_HEADER ".entry wait(.param .u64 words) {\n"
                                             ".local .align 4 .b8 stack[64];\n"
                                             ".reg .u64 a, s; .reg .u32 v; .reg .pred p;\n"
                                             "ld.param.u64 a, [words];\n"
                                             "again: ld.volatile.global.u32 v, [a];\n"
                                             "setp.eq.u32 p, v, 0; @p bra again;\n"
                                             "mov.u64 s, stack; mad.wide.u32 s, v, 4, s;\n"
                                             "st.volatile.local.u32 [s], v; ld.volatile.local.u32 v, [stack+4];\n"
                                             "red.global.add.u32 [a+4], v;\n"
                                             "}";

/* Launches one kernel in each stream, and says whether the wait for them makes channels. */
static bool brings_channels(unsigned stream_count, bool follows_event)
{
    CUcontext context = new_context(0);
    CUfunction function = load_function(waiting_ptx, "wait");
    CHECK(attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) > 0);
    _Atomic uint32_t *words = (_Atomic uint32_t *)pinned_words(2);
    CUstream streams[MANY_STREAMS];
    CUevent fired;
    REQUIRE(cuEventCreate(&fired, CU_EVENT_DISABLE_TIMING));
    REQUIRE(cuEventRecord(fired, NULL));
    for (unsigned i = 0; i < stream_count; i++)
        streams[i] = new_stream();
    for (unsigned i = 0; i < stream_count; i++) {
        if (follows_event)
            REQUIRE(cuStreamWaitEvent(streams[i], fired, 0));
        REQUIRE(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, streams[i], (void *[]){&words}, NULL));
        if (!i && stream_count > 1) { /* so that the others do not have to wait for the stacks */
            words[0] = 1;
            REQUIRE(cuStreamSynchronize(streams[i]));
            words[0] = 0;
        }
    }
    uint64_t objects = counts().objects;
    words[0] = 1;
    REQUIRE(cuCtxSynchronize());
    bool has_more = counts().objects != objects;
    CHECK_EQUAL(words[1], stream_count);
    REQUIRE(cuCtxDestroy(context));
    return has_more;
}

int main(void)
{
    static _Alignas(4096) char registered[(STREAMS + 1) * BYTES];
    CUstream streams[STREAMS];

    CUcontext context = new_context(0);
    char *pinned = new_pinned_memory(sizeof registered);
    create_streams(streams);
    copy_in_all_streams(streams, pinned);
    REQUIRE(cuCtxDestroy(context));

    context = new_context(0);
    create_streams(streams);
    REQUIRE(cuMemHostRegister(registered, sizeof registered, 0));
    copy_in_all_streams(streams, registered);
    REQUIRE(cuCtxDestroy(context));

    test_first_pageable_copies();
    test_no_needless_buffers();

    /* Neither the setting up of stacks nor many independent kernels is a reason for more channels, but a wide fork is.
     */
    CHECK(!brings_channels(1, false));
    CHECK(!brings_channels(MANY_STREAMS, false));
    CHECK(brings_channels(MANY_STREAMS, true));
    return check_summary();
}
