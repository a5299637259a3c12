/* Graphs take memory when they are launched, and share it where their launches cannot overlap. */
#include "tests/libcuda/memory/marks.h"
#include "tests/support/gate.h"
#include "tests/support/graphs.h"

#include <pthread.h>

#define SLOT_BYTES (32 * MIB)

static CUcontext context;
static CUmemoryPool pool;

static cuuint64_t reserved(void)
{
    return graph_amount(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
}

static void check_nothing_is_left(void)
{
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK_EQUAL(reserved(), 0);
    CHECK_EQUAL(graph_amount(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT), 0);
}

/* It marks its scratch memory, stops at the gate if it has one, and reads the marks back. */
struct job {
    CUgraphExec executable;
    struct reading reading;
};

static struct job new_job(size_t bytes, uint32_t mark, sem_t *gate)
{
    CUstream stream = new_stream();
    uint32_t *words = pinned_words(bytes / MARK_STRIDE + 3);
    begin_capture(stream);
    struct marked scratch = allocate_marked(pool, bytes, mark, stream);
    if (gate)
        hold(stream, gate);
    struct reading reading = read_marks(scratch, words, stream);
    REQUIRE(cuMemFreeAsync(scratch.address, stream));
    struct job job = {end_capture(stream), reading};
    REQUIRE(cuStreamDestroy(stream));
    return job;
}

static void end_job(struct job job)
{
    CHECK(is_intact(job.reading));
    REQUIRE(cuGraphExecDestroy(job.executable));
}

static void test_growing_scratch_needs_only_its_peak(void)
{
    enum { STEPS = 128, STEP_BYTES = 2 << 20 };
    CUstream stream = new_stream();
    begin_capture(stream);
    for (size_t step = 1; step <= STEPS; step++) {
        CUdeviceptr scratch = allocate(pool, step * STEP_BYTES, stream);
        REQUIRE(cuMemsetD32Async(scratch + step * STEP_BYTES - sizeof(uint32_t), 1, 1, stream));
        REQUIRE(cuMemFreeAsync(scratch, stream));
    }
    CUgraphExec executable = end_capture(stream);
    CHECK_EQUAL(reserved(), 0);
    REQUIRE(cuGraphUpload(executable, stream));
    CHECK_EQUAL(reserved(), STEPS * STEP_BYTES);
    REQUIRE(cuGraphLaunch(executable, stream));
    CHECK_EQUAL(reserved(), STEPS * STEP_BYTES);
    check_nothing_is_left();
    REQUIRE(cuGraphExecDestroy(executable));
}

static void test_graphs_of_one_stream_share(void)
{
    struct job jobs[64];
    CUstream stream = new_stream();
    size_t bytes = align_up(free_bytes() / 32, SLOT_BYTES);
    for (unsigned i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = new_job(bytes, i + 1, NULL);
    for (unsigned i = 0; i < COUNT_OF(jobs); i++)
        REQUIRE(cuGraphLaunch(jobs[i].executable, stream));
    CHECK_EQUAL(reserved(), bytes);
    check_nothing_is_left();
    for (unsigned i = 0; i < COUNT_OF(jobs); i++)
        end_job(jobs[i]);
}

static void test_thousands_of_large_graphs_find_addresses(void)
{
    static CUgraph graphs[4000];
    CUstream stream = new_stream();
    size_t bytes = free_bytes() / 128;
    for (unsigned i = 0; i < COUNT_OF(graphs); i++) {
        begin_capture(stream);
        REQUIRE(cuMemFreeAsync(allocate(pool, bytes, stream), stream));
        REQUIRE(cuStreamEndCapture(stream, &graphs[i]));
    }
    for (unsigned i = 0; i < COUNT_OF(graphs); i++)
        REQUIRE(cuGraphDestroy(graphs[i]));
}

/* The two share at first. Then one moves to another stream while its last launch and the other graph have yet to run.
 */
static void test_graphs_that_may_overlap_part(void)
{
    sem_t start, gate;
    CUstream first = new_stream(), second = new_stream();
    struct job moving = new_job(SLOT_BYTES, 1, NULL), staying = new_job(SLOT_BYTES, 2, &gate);
    hold(first, &start);
    REQUIRE(cuGraphLaunch(moving.executable, first));
    REQUIRE(cuGraphLaunch(staying.executable, first));
    CHECK_EQUAL(reserved(), SLOT_BYTES);
    REQUIRE(cuGraphLaunch(moving.executable, second));
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK_EQUAL(reserved(), 2 * SLOT_BYTES);
    sem_post(&start);
    REQUIRE(cuStreamSynchronize(second));
    REQUIRE(cuGraphLaunch(moving.executable, second));
    REQUIRE(cuStreamSynchronize(second));
    sem_post(&gate);
    check_nothing_is_left();
    end_job(moving);
    end_job(staying);
}

static void test_graphs_take_turns_when_memory_is_short(void)
{
    sem_t gate;
    CUstream first = new_stream(), second = new_stream();
    size_t bytes = align_down(free_bytes() / 10 * 6, SLOT_BYTES);
    struct job early = new_job(bytes, 1, &gate), late = new_job(bytes, 2, NULL);
    CUdeviceptr plain;
    REQUIRE(cuGraphLaunch(early.executable, first));
    REQUIRE(cuGraphLaunch(late.executable, second));
    CHECK_EQUAL(cuStreamQuery(second), CUDA_ERROR_NOT_READY);
    sem_post(&gate);
    REQUIRE(cuCtxSynchronize());
    CHECK(is_intact(late.reading));

    /* Idle graph memory gives way to others, and a launch that then finds none fails cleanly. */
    REQUIRE(cuMemAlloc(&plain, bytes));
    CHECK_EQUAL(cuGraphLaunch(late.executable, second), CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(cuMemFree(plain));
    REQUIRE(cuGraphLaunch(late.executable, second));
    check_nothing_is_left();
    end_job(early);
    end_job(late);
}

static void test_live_memory_is_not_shared(void)
{
    CUstream stream = new_stream();
    CUdeviceptr base;
    size_t bytes;
    struct job job = new_job(2 * SLOT_BYTES, 1, NULL);
    begin_capture(stream);
    CUdeviceptr scratch = allocate(pool, 2 * SLOT_BYTES, stream);
    struct marked result = allocate_marked(pool, MIB, 2, stream);
    REQUIRE(cuMemFreeAsync(scratch, stream));
    CUgraphExec producer = end_capture(stream);
    REQUIRE(cuGraphLaunch(producer, stream));
    REQUIRE(cuGraphExecDestroy(producer));
    REQUIRE(cuGraphLaunch(job.executable, stream));
    REQUIRE(cuStreamSynchronize(stream));
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK_EQUAL(reserved(), SLOT_BYTES);
    REQUIRE(cuMemGetAddressRange(&base, &bytes, result.address + 1));
    CHECK(base == result.address && bytes == result.bytes);
    struct reading reading = new_reading(result, stream);
    REQUIRE(cuMemFreeAsync(result.address, stream));
    check_nothing_is_left();
    CHECK(is_intact(reading));
    end_job(job);
}

static void *launch_and_trim(void *job)
{
    enum { LAUNCHES = 60, LAUNCHES_PER_TRIM = 7 };
    const struct job *own = job;
    REQUIRE(cuCtxSetCurrent(context));
    CUstream streams[] = {new_stream(), new_stream()};
    for (unsigned i = 1; i <= LAUNCHES; i++) {
        REQUIRE(cuGraphLaunch(own->executable, streams[i % 2]));
        if (i % LAUNCHES_PER_TRIM == 0)
            REQUIRE(cuDeviceGraphMemTrim(0));
        REQUIRE(cuStreamSynchronize(streams[i % 2]));
        CHECK(is_intact(own->reading));
    }
    return NULL;
}

static void test_threads(void)
{
    pthread_t threads[4];
    struct job jobs[COUNT_OF(threads)];
    for (unsigned i = 0; i < COUNT_OF(threads); i++)
        jobs[i] = new_job((i + 1) * SLOT_BYTES / 2, i + 1, NULL);
    for (unsigned i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL, launch_and_trim, &jobs[i]));
    for (unsigned i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        REQUIRE(cuGraphExecDestroy(jobs[i].executable));
    }
    check_nothing_is_left();
}

/* A copy node knows its memory only by address. */
static void test_copy_node_outlives_an_allocation(void)
{
    const size_t bytes = free_bytes() / 16; /* too large to be kept when freed */
    CUstream stream = new_stream();
    uint32_t *word = pinned_words(1);
    CUdeviceptr addresses;
    REQUIRE(cuMemAlloc(&addresses, bytes));
    begin_capture(stream);
    REQUIRE(cuMemcpyHtoDAsync(addresses, word, sizeof *word, stream));
    CUgraphExec executable = end_capture(stream);
    for (CUdeviceptr again = addresses; again == addresses && ++*word < 3;) {
        REQUIRE(cuGraphLaunch(executable, stream));
        REQUIRE(cuStreamSynchronize(stream));
        CHECK_EQUAL(word_at(addresses), *word);
        REQUIRE(cuMemFree(addresses));
        REQUIRE(cuMemAlloc(&again, bytes));
    }
    REQUIRE(cuGraphExecDestroy(executable));
}

int main(void)
{
    context = new_context(0);
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, 0));
    test_growing_scratch_needs_only_its_peak();
    test_graphs_of_one_stream_share();
    test_thousands_of_large_graphs_find_addresses();
    test_graphs_that_may_overlap_part();
    test_graphs_take_turns_when_memory_is_short();
    test_live_memory_is_not_shared();
    test_threads();
    test_copy_node_outlives_an_allocation();
    return check_summary();
}
