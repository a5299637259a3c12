/* When managed memory moves into video memory and when it stays, and that it keeps its contents either way. */
#include "tests/libcuda/memory/managed.h"
#include "tests/support/gate.h"

#include <fcntl.h>

enum { MANY_LAUNCHES = 40, CYCLES = 30, MOST_VAIN_MOVES = 3 };

static void test_repeated_use(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    add_and_wait(words);
    CHECK_AWAY(words, 0);
    size_t free_before = free_bytes();
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS);
    CHECK(!can_move || free_bytes() + BYTES <= free_before);
    CHECK(can_move || strstr(new_log_text(), "stays on the host, since"));

    CHECK_EQUAL(words[0], 2);
    CHECK_AWAY(words, CHUNKS - 1);
    add_and_wait(words);
    check_and_free(words, 3);
}

static void test_every_byte(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    size_t count = BYTES / sizeof *words, wrong = 0;
    for (size_t i = 0; i < count; i++)
        words[i] = i;
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS);
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != i + (i % PROBE_WORDS == 0);
    CHECK_EQUAL(wrong, 0);
    CHECK_AWAY(words, 0);
    REQUIRE(cuMemFree((uintptr_t)words));
}

static void test_prefetch_of_a_part(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    prefetch_to(words + CHUNK_BYTES / sizeof *words, CHUNK_BYTES + 1, CU_MEM_LOCATION_TYPE_DEVICE);
    CHECK_AWAY(words, 2);
    add_and_wait(words);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_HOST);
    CHECK_AWAY(words, 0);
    check_and_free(words, 1);
}

static void test_small_allocation(void)
{
    CUdeviceptr small;
    REQUIRE(cuMemAllocManaged(&small, CHUNK_BYTES - 1, CU_MEM_ATTACH_GLOBAL));
    prefetch_to((uint32_t *)small, CHUNK_BYTES - 1, CU_MEM_LOCATION_TYPE_DEVICE);
    CHECK(!is_trapped((void *)small));
    REQUIRE(cuMemFree(small));
}

/* The kernels find the buffer through a pointer in memory. */
static void test_unnamed_use(unsigned flags)
{
    volatile uint32_t *words = new_managed(flags);
    volatile uint32_t **pointer = new_pinned_memory(sizeof *pointer);
    *pointer = words;
    for (unsigned i = 0; i < MANY_LAUNCHES; i++) {
        launch_probes("add_behind", pointer, NULL);
        REQUIRE(cuCtxSynchronize());
    }
    CHECK_AWAY(words, flags == CU_MEM_ATTACH_GLOBAL ? CHUNKS : 0);
    check_and_free(words, MANY_LAUNCHES);
    REQUIRE(cuMemFreeHost(pointer));
}

static void test_graph(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    add(words, stream);
    add(words, stream);
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    for (unsigned i = 0; i < 2; i++) {
        CHECK_AWAY(words, 0);
        REQUIRE(cuGraphLaunch(executable, stream));
        REQUIRE(cuStreamSynchronize(stream));
    }
    CHECK_AWAY(words, CHUNKS);
    check_and_free(words, 4);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuStreamDestroy(stream));
}

static void test_taking_turns_with_the_host(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    unsigned moves = 0;
    for (unsigned cycle = 1; cycle <= CYCLES; cycle++) {
        add_and_wait(words);
        moves += is_trapped(words);
        CHECK(probes_hold(words, cycle));
    }
    CHECK(moves <= MOST_VAIN_MOVES);
    check_and_free(words, CYCLES);
}

static void test_advice(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    REQUIRE(cuMemAdvise((uintptr_t)words, CHUNK_BYTES, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
                        (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}));
    add_and_wait(words);
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS - 1);
    CHECK(!is_trapped(words));
    check_and_free(words, 2);
}

static void test_copies_leave_it_there(void)
{
    volatile uint32_t *words = new_managed_away();
    uint32_t *pageable = malloc(BYTES);
    REQUIRE(cuMemcpyDtoH(pageable, (uintptr_t)words, BYTES));
    CHECK(probes_hold(pageable, 1));
    add_and_wait(words);
    REQUIRE(cuMemcpyHtoD((uintptr_t)words, pageable, BYTES));
    CHECK_EQUAL(word_at((uintptr_t)words), 1);
    CHECK_AWAY(words, CHUNKS);
    check_and_free(words, 1);
    free(pageable);
}

/* A launch gives up on a stream that waits for its caller, and the move comes at the next idle launch. */
static void test_busy_gpu(void)
{
    static struct gate gate;
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    gate_close(&gate, GATE_LATE_POLLS);
    gate_hold(&gate, NULL);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add(words, NULL);
    CHECK_AWAY(words, 0);
    CHECK(gate_open(&gate));
    REQUIRE(cuCtxSynchronize());
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS);
    check_and_free(words, 2);
}

/* A device may be writing into the pages, and no trap would stop it. A pipe stands for a file here. */
static void test_direct_transfers(void)
{
    int ends[2];
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    CHECK(!pipe2(ends, O_DIRECT));
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add_and_wait(words);
    CHECK_AWAY(words, 0);
    CHECK(!can_move || strstr(new_log_text(), "O_DIRECT"));
    close(ends[0]);
    close(ends[1]);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    CHECK_AWAY(words, CHUNKS);
    check_and_free(words, 1);
}

static void test_short_memory(void)
{
    volatile uint32_t *words = new_managed_away();
    CUdeviceptr all = new_device_memory(align_down(free_bytes(), CHUNK_BYTES) + (can_move ? BYTES / 2 : -BYTES));
    CHECK_AWAY(words, 0);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add_and_wait(words);
    CHECK_AWAY(words, 0);
    CHECK(!can_move || strstr(new_log_text(), "video memory is short"));
    REQUIRE(cuMemFree(all));
    check_and_free(words, 2);
}

static void test_second_device(void)
{
    volatile uint32_t *words = new_managed_away();
    new_context(1);
    CHECK_AWAY(words, 0);
    module = load_module(managed_ptx);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add_and_wait(words);
    add_and_wait(words);
    CHECK_AWAY(words, 0);
    check_and_free(words, 3);
}

int main(void)
{
    int devices;
    start_managed_test();
    test_repeated_use();
    test_every_byte();
    test_prefetch_of_a_part();
    test_small_allocation();
    test_unnamed_use(CU_MEM_ATTACH_GLOBAL);
    test_unnamed_use(CU_MEM_ATTACH_HOST);
    test_graph();
    test_taking_turns_with_the_host();
    test_advice();
    test_copies_leave_it_there();
    test_busy_gpu();
    test_direct_transfers();
    if (free_bytes() <= GIB) /* a real card is not filled */
        test_short_memory();
    REQUIRE(cuDeviceGetCount(&devices));
    if (devices > 1)
        test_second_device();
    return check_summary();
}
