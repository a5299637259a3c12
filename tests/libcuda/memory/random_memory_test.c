/* Random allocations from a tight pool and from graphs, over streams that are held back at random. Every allocation is
 * marked, and read back just before its free, so memory that was handed out twice or unmapped too early shows.
 *
 * Usage: random_memory_test [FIRST_SEED [SEEDS]] */
#include "tests/libcuda/memory/marks.h"
#include "tests/support/gate.h"
#include "tests/support/graphs.h"
#include "util/numbers.h"

enum {
    SEEDS = 6,
    ROUNDS = 8,
    STEPS = 40,
    STREAMS = 3,
    SLOTS = 12,
    GRAPHS = 4,
    GRAPH_ALLOCATIONS = 6,
    LARGEST_MIB = 48,
    SIZE_BITS = 14,
    MOST_MARKS = LARGEST_MIB + 3,
};

#define POOL_BYTES (160 * MIB)
#define PAGE_BYTES (2 * MIB)

/* Its last allocation outlasts the launch. */
struct random_graph {
    CUgraphExec executable;
    struct marked result;
    struct reading readings[GRAPH_ALLOCATIONS];
    CUstream live_in;
    bool has_run;
};

static struct {
    unsigned seed;
    uint32_t last_mark;
    CUmemoryPool pool;
    CUstream streams[STREAMS];
    CUevent event;
    struct {
        struct marked memory;
        CUstream stream;
    } slots[SLOTS];
    struct random_graph graphs[GRAPHS];
    struct reading readings[STEPS + SLOTS + GRAPHS];
    size_t reading_count;
} run;

static uint32_t *words, *graph_words;

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&run.seed) % limit;
}

static size_t random_bytes(void)
{
    size_t most_words = LARGEST_MIB * MIB / sizeof(uint32_t) >> (below(2) ? 0 : below(SIZE_BITS));
    return (1 + below(most_words)) * sizeof(uint32_t);
}

static void put_behind(CUstream stream, CUstream other)
{
    REQUIRE(cuEventRecord(run.event, other));
    REQUIRE(cuStreamWaitEvent(stream, run.event, 0));
}

static void read_and_free(struct marked memory, CUstream owner)
{
    CUstream stream = below(4) ? owner : run.streams[below(STREAMS)];
    if (stream != owner)
        put_behind(stream, owner);
    run.readings[run.reading_count] = read_marks(memory, words + run.reading_count * MOST_MARKS, stream);
    run.reading_count++;
    REQUIRE(cuMemFreeAsync(memory.address, stream));
    if (stream != owner)
        put_behind(owner, stream);
}

/* ---- Graphs ---- */

/* Two branches allocate and free, and now and then one falls in behind the other. */
static struct random_graph make_graph(uint32_t *own_words)
{
    struct random_graph graph = {0};
    struct marked live[2][GRAPH_ALLOCATIONS];
    unsigned counts[2] = {0}, made = 0, freed = 0;
    begin_capture(run.streams[0]);
    put_behind(run.streams[1], run.streams[0]);
    while (freed < GRAPH_ALLOCATIONS) {
        unsigned branch = below(2);
        CUstream stream = run.streams[branch];
        if (!below(4)) {
            put_behind(stream, run.streams[!branch]);
        } else if (made < GRAPH_ALLOCATIONS && below(2)) {
            live[branch][counts[branch]++] = allocate_marked(run.pool, random_bytes(), ++run.last_mark, stream);
            made++;
        } else if (counts[branch]) {
            struct marked *memory = &live[branch][below(counts[branch])];
            graph.readings[freed] = read_marks(*memory, own_words + freed * MOST_MARKS, stream);
            freed++;
            REQUIRE(cuMemFreeAsync(memory->address, stream));
            *memory = live[branch][--counts[branch]];
        }
    }
    graph.result = allocate_marked(run.pool, random_bytes(), ++run.last_mark, run.streams[0]);
    put_behind(run.streams[0], run.streams[1]);
    graph.executable = end_capture(run.streams[0]);
    return graph;
}

static void free_result(struct random_graph *graph)
{
    if (graph->live_in)
        read_and_free(graph->result, graph->live_in);
}

static void step_graph(struct random_graph *graph, CUstream stream)
{
    free_result(graph);
    if (graph->live_in && below(2)) {
        graph->live_in = NULL;
        return;
    }
    REQUIRE(cuGraphLaunch(graph->executable, stream));
    graph->live_in = stream;
    graph->has_run = true;
}

/* ---- The pool ---- */

/* With `whole_pages`, the most that the live allocations can keep from others. */
static size_t live_bytes(bool whole_pages)
{
    size_t bytes = 0;
    for (unsigned i = 0; i < SLOTS; i++)
        if (run.slots[i].memory.address)
            bytes += run.slots[i].memory.bytes + (whole_pages ? 2 * PAGE_BYTES : 0);
    return bytes;
}

static void free_slot(unsigned slot)
{
    if (run.slots[slot].memory.address)
        read_and_free(run.slots[slot].memory, run.slots[slot].stream);
    run.slots[slot].memory.address = 0;
}

static void fill_slot(unsigned slot, CUstream stream)
{
    struct marked memory = {.bytes = random_bytes(), .mark = ++run.last_mark};
    CUresult result = cuMemAllocFromPoolAsync(&memory.address, memory.bytes, run.pool, stream);
    if (result) {
        CHECK(result == CUDA_ERROR_OUT_OF_MEMORY && live_bytes(true) + align_up(memory.bytes, PAGE_BYTES) > POOL_BYTES);
        return;
    }
    write_marks(memory, stream);
    run.slots[slot].memory = memory;
    run.slots[slot].stream = stream;
}

/* ---- A run ---- */

static void check_gauges(void)
{
    cuuint64_t reserved = amount(run.pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), results = 0;
    CHECK_EQUAL(amount(run.pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), live_bytes(false));
    CHECK(reserved >= live_bytes(false) && reserved <= POOL_BYTES);
    for (unsigned i = 0; i < GRAPHS; i++)
        results += run.graphs[i].live_in ? run.graphs[i].result.bytes : 0;
    CHECK(graph_amount(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT) >= results);
    CHECK(graph_amount(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT) >= graph_amount(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT));
}

static void check_marks(void)
{
    REQUIRE(cuCtxSynchronize());
    while (run.reading_count)
        CHECK(is_intact(run.readings[--run.reading_count]));
    for (struct random_graph *graph = run.graphs; graph < run.graphs + GRAPHS; graph++) {
        for (unsigned i = 0; graph->has_run && i < GRAPH_ALLOCATIONS; i++)
            CHECK(is_intact(graph->readings[i]));
        graph->has_run = false;
    }
}

static void take_step(void)
{
    enum { TRIM_POOL, TRIM_GRAPHS, LAST_GRAPH_STEP = 4, CHOICES = 16 };
    unsigned choice = below(CHOICES), slot = below(SLOTS);
    CUstream stream = run.streams[below(STREAMS)];
    if (choice == TRIM_POOL)
        REQUIRE(cuMemPoolTrimTo(run.pool, below(2) ? 0 : random_bytes()));
    else if (choice == TRIM_GRAPHS)
        REQUIRE(cuDeviceGraphMemTrim(0));
    else if (choice <= LAST_GRAPH_STEP)
        step_graph(&run.graphs[below(GRAPHS)], stream);
    else if (run.slots[slot].memory.address)
        free_slot(slot);
    else
        fill_slot(slot, stream);
    check_gauges();
}

static void play_round(void)
{
    sem_t gates[STREAMS];
    unsigned opening_steps[STREAMS];
    REQUIRE(
        cuMemPoolSetAttribute(run.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){below(3) * POOL_BYTES / 2}));
    for (unsigned i = 0; i < STREAMS; i++) {
        hold(run.streams[i], &gates[i]);
        opening_steps[i] = below(2) ? STEPS - 1 : below(STEPS);
    }
    for (unsigned step = 0; step < STEPS; step++) {
        take_step();
        for (unsigned i = 0; i < STREAMS; i++)
            if (opening_steps[i] == step)
                sem_post(&gates[i]);
    }
    check_marks();
}

static void play(unsigned seed)
{
    run.seed = seed;
    run.pool = new_pool(POOL_BYTES);
    for (unsigned i = 0; i < GRAPHS; i++)
        run.graphs[i] = make_graph(graph_words + i * GRAPH_ALLOCATIONS * MOST_MARKS);
    for (unsigned round = 0; round < ROUNDS; round++)
        play_round();
    for (unsigned i = 0; i < SLOTS; i++)
        free_slot(i);
    for (unsigned i = 0; i < GRAPHS; i++) {
        free_result(&run.graphs[i]);
        REQUIRE(cuGraphExecDestroy(run.graphs[i].executable));
    }
    check_marks();
    REQUIRE(cuMemPoolTrimTo(run.pool, 0));
    REQUIRE(cuDeviceGraphMemTrim(0));
    CHECK_EQUAL(amount(run.pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    CHECK_EQUAL(graph_amount(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0);
    REQUIRE(cuMemPoolDestroy(run.pool));
}

int main(int count, char **arguments)
{
    unsigned first = count > 1 ? strtoul(arguments[1], NULL, DECIMAL) : 1;
    unsigned seeds = count > 2 ? strtoul(arguments[2], NULL, DECIMAL) : SEEDS;
    new_context(0);
    words = pinned_words(COUNT_OF(run.readings) * MOST_MARKS);
    graph_words = pinned_words(GRAPHS * GRAPH_ALLOCATIONS * MOST_MARKS);
    REQUIRE(cuEventCreate(&run.event, CU_EVENT_DISABLE_TIMING));
    for (unsigned i = 0; i < STREAMS; i++)
        run.streams[i] = new_stream();
    for (unsigned seed = first; seed < first + seeds && !checks_failed; seed++) {
        play(seed);
        if (checks_failed)
            fprintf(stderr, "  with seed %u\n", seed);
    }
    return check_summary();
}
