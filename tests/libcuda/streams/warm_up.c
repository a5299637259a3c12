/* A channel takes a millisecond to make, so the calls that set a program up make those that its copies will need. This
 * runs on the software GPU only. */
#include "tests/softgpu/hooks.h"
#include "tests/support/driver.h"

enum { STREAMS = 4, BYTES = 256 << 10, MARK = 0x5a };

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
    return check_summary();
}
