/* Streams that may overlap do overlap, and a stream that waits blocks no other. Every kernel ends by itself. */
#include "tests/support/kernels.h"
#include "tests/support/random.h"

#include <dlfcn.h>
#include <unistd.h>

enum { FACTOR = 5, PATIENCE_POLLS = 30000, POLL_US = 1000 };

/* `await` says that it has started, and waits until *go is set or the time is up. It leaves what it saw in *state.
 * `step` sets *to = *from * FACTOR + amount, so that the result tells the order of the launches. */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry await(.param .u64 state, .param .u64 go, .param .u64 nanoseconds)\n"
                          "{\n"
                          "    .reg .pred %waiting;\n"
                          "    .reg .u32 %seen;\n"
                          "    .reg .u64 %state, %go, %now, %end;\n"
                          "    ld.param.u64 %state, [state];\n"
                          "    ld.param.u64 %go, [go];\n"
                          "    ld.param.u64 %end, [nanoseconds];\n"
                          "    st.volatile.global.u32 [%state], 1;\n"
                          "    mov.u64 %now, %globaltimer;\n"
                          "    add.u64 %end, %end, %now;\n"
                          "again:\n"
                          "    ld.volatile.global.u32 %seen, [%go];\n"
                          "    mov.u64 %now, %globaltimer;\n"
                          "    setp.eq.u32 %waiting, %seen, 0;\n"
                          "    setp.lt.and.u64 %waiting, %now, %end, %waiting;\n"
                          "    @%waiting bra again;\n"
                          "    st.volatile.global.u32 [%state], %seen;\n"
                          "    ret;\n"
                          "}\n"
                          ".visible .entry step(.param .u64 to, .param .u64 from, .param .u32 amount)\n"
                          "{\n"
                          "    .reg .u32 %value, %amount;\n"
                          "    .reg .u64 %to, %from;\n"
                          "    ld.param.u64 %to, [to];\n"
                          "    ld.param.u64 %from, [from];\n"
                          "    ld.param.u32 %amount, [amount];\n"
                          "    ld.global.u32 %value, [%from];\n"
                          "    mad.lo.u32 %value, %value, 5, %amount;\n"
                          "    st.global.u32 [%to], %value;\n"
                          "    ret;\n"
                          "}\n";

static CUfunction await_kernel, step_kernel;

static void step(CUstream stream, CUdeviceptr to, CUdeviceptr from, uint32_t amount)
{
    REQUIRE(cuLaunchKernel(step_kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&to, &from, &amount}, NULL));
}

static bool becomes(const _Atomic uint32_t *word, uint32_t value)
{
    for (unsigned polls = 0; polls < PATIENCE_POLLS && *word != value; polls++)
        usleep(POLL_US);
    return *word == value;
}

/* Two kernels run at once. While they do, a copy out ends, and then a copy in tells them to stop. */
static void test_kernels_and_copies_overlap(void)
{
    enum { BYTES = 4 * MIB, GO = 7 };
    /* A real GPU is shared, so its kernels stay short. A busy host can starve the software GPU for longer. */
    uint64_t nanoseconds = dlsym(RTLD_DEFAULT, "softgpu_count") ? UINT64_C(20000000000) : 500000000;
    CUstream kernels[] = {new_stream(), new_stream()}, in = new_stream(), out = new_stream();
    _Atomic uint32_t *states = new_pinned_memory(COUNT_OF(kernels) * sizeof *states);
    uint32_t *host = new_pinned_memory(BYTES);
    CUdeviceptr go = new_device_memory(BYTES);
    REQUIRE(cuMemcpyHtoDAsync(go, host, BYTES, in));
    REQUIRE(cuStreamSynchronize(in));
    REQUIRE(cuMemcpyDtoHAsync(host, go, BYTES, out));
    REQUIRE(cuStreamSynchronize(out));

    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        REQUIRE(cuLaunchKernel(await_kernel, 1, 1, 1, 1, 1, 1, 0, kernels[i],
                               (void *[]){&(CUdeviceptr){(uintptr_t)&states[i]}, &go, &nanoseconds}, NULL));
    CHECK(becomes(&states[0], 1) && becomes(&states[1], 1));
    host[1] = GO;
    REQUIRE(cuMemcpyDtoHAsync(host, go, BYTES, out));
    REQUIRE(cuStreamSynchronize(out));
    CHECK_EQUAL(host[1], 0);
    host[0] = GO;
    REQUIRE(cuMemcpyHtoDAsync(go, host, BYTES, in));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(states[0], GO);
    CHECK_EQUAL(states[1], GO);
}

/* The last word that each copy reads is the first that the other writes. Both can carry the other's word only if each
 * began before the other had ended. That needs some luck with the host's scheduler, so there are several tries. */
static void test_copies_overlap_each_other(void)
{
    enum { WORDS = 16 * MIB, BYTES = WORDS * sizeof(uint32_t), LAST = WORDS - 1, TRIES = 50 };
    CUstream in = new_stream(), out = new_stream();
    uint32_t *host = new_pinned_memory(2 * BYTES), came_in = 0;
    _Atomic uint32_t *gate = new_pinned_memory(sizeof *gate);
    CUdeviceptr device = new_device_memory(2 * BYTES);
    bool overlapped = false;
    for (uint32_t try = 1; try <= TRIES && !overlapped; try++) {
        host[0] = try;
        REQUIRE(cuMemsetD32(device, try, 1));
        REQUIRE(cuCtxSynchronize());
        REQUIRE(cuStreamWaitValue32(in, (uintptr_t)gate, try, CU_STREAM_WAIT_VALUE_EQ));
        REQUIRE(cuStreamWaitValue32(out, (uintptr_t)gate, try, CU_STREAM_WAIT_VALUE_EQ));
        REQUIRE(cuMemcpyHtoDAsync(device + LAST * sizeof *host, host, BYTES, in));
        REQUIRE(cuMemcpyDtoHAsync(host + LAST, device, BYTES, out));
        *gate = try;
        REQUIRE(cuCtxSynchronize());
        REQUIRE(cuMemcpyDtoH(&came_in, device + 2 * LAST * sizeof *host, sizeof came_in));
        overlapped = came_in == try && host[2 * LAST] == try;
    }
    CHECK(overlapped);
}

/* One value passes through 64 streams in a random order, by kernels and by copies. All of it is queued behind a gate.
 */
static void test_cross_waits(void)
{
    enum { STREAMS = 64, HOPS = 640, COPY_BYTES = 128 * KIB };
    CUstream streams[STREAMS];
    for (unsigned i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    _Atomic uint32_t *gate = new_pinned_memory(sizeof *gate);
    uint32_t *host = new_pinned_memory(COPY_BYTES), wanted = 0;
    CUdeviceptr value = new_device_memory(COPY_BYTES);
    CUevent event;
    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    REQUIRE(cuMemcpyHtoDAsync(value, host, COPY_BYTES, streams[0]));
    REQUIRE(cuStreamWaitValue32(streams[0], (uintptr_t)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    REQUIRE(cuEventRecord(event, streams[0]));
    for (unsigned hop = 0; hop < HOPS; hop++) {
        CUstream stream = streams[hop < STREAMS ? STREAMS - 1 - hop : random_below(STREAMS)];
        REQUIRE(cuStreamWaitEvent(stream, event, 0));
        if (random_below(4)) {
            step(stream, value, value, hop);
        } else {
            REQUIRE(cuMemcpyDtoHAsync(host, value, COPY_BYTES, stream));
            step(stream, (uintptr_t)host, (uintptr_t)host, hop);
            REQUIRE(cuMemcpyHtoDAsync(value, host, COPY_BYTES, stream));
        }
        REQUIRE(cuEventRecord(event, stream));
        wanted = wanted * FACTOR + hop;
    }
    CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    *gate = 1;
    REQUIRE(cuEventSynchronize(event));
    REQUIRE(cuMemcpyDtoH(host, value, sizeof *host));
    CHECK_EQUAL(*host, wanted);
}

/* More streams wait than there are channels. Others still finish, and each gate frees its stream alone. */
static void test_gates(bool on_device)
{
    enum { STREAMS = 100, COPY_BYTES = 128 * KIB };
    CUstream streams[STREAMS], free_stream = new_stream();
    uint32_t *results = new_pinned_memory((STREAMS + 1) * sizeof *results), *host = new_pinned_memory(COPY_BYTES);
    CUdeviceptr scratch = new_device_memory(COPY_BYTES);
    CUdeviceptr gates = on_device ? new_device_memory(STREAMS * sizeof *results)
                                  : (uintptr_t)new_pinned_memory(STREAMS * sizeof *results);
    REQUIRE(cuMemsetD32(gates, 0, STREAMS));
    REQUIRE(cuCtxSynchronize());
    for (unsigned i = 0; i < STREAMS; i++) {
        streams[i] = new_stream();
        REQUIRE(cuStreamWaitValue32(streams[i], gates + i * sizeof *results, 1, CU_STREAM_WAIT_VALUE_GEQ));
        step(streams[i], (uintptr_t)&results[i], gates + i * sizeof *results, i);
        REQUIRE(cuMemcpyHtoDAsync(scratch, host, COPY_BYTES, streams[i]));
    }

    step(free_stream, (uintptr_t)&results[STREAMS], (uintptr_t)&results[STREAMS], 1);
    REQUIRE(cuMemcpyHtoDAsync(scratch, host, COPY_BYTES, free_stream));
    REQUIRE(cuMemcpyDtoHAsync(host, scratch, COPY_BYTES, free_stream));
    REQUIRE(cuStreamSynchronize(free_stream));
    CHECK_EQUAL(results[STREAMS], 1);
    for (unsigned i = STREAMS; i-- > 0;) {
        CHECK_EQUAL(cuStreamQuery(streams[i]), CUDA_ERROR_NOT_READY);
        REQUIRE(cuStreamWriteValue32(free_stream, gates + i * sizeof *results, 1, 0));
        REQUIRE(cuStreamSynchronize(streams[i]));
        CHECK_EQUAL(results[i], FACTOR + i);
        REQUIRE(cuStreamDestroy(streams[i]));
    }
}

int main(void)
{
    CUcontext context = new_context(0);
    CUmodule module = load_module(ptx);
    REQUIRE(cuModuleGetFunction(&await_kernel, module, "await"));
    REQUIRE(cuModuleGetFunction(&step_kernel, module, "step"));
    test_kernels_and_copies_overlap();
    test_copies_overlap_each_other();
    test_cross_waits();
    test_gates(false);
    test_gates(true);
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
