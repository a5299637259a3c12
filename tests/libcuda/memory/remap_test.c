/* A pool's addresses are apart from its memory: what is free serves any request, and a trim returns it. */
#include "tests/libcuda/memory/marks.h"
#include "tests/support/gate.h"

#define SLAB_BYTES (32 * MIB)

static cuuint64_t reserved(CUmemoryPool pool)
{
    return amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
}

static size_t tenths_of(size_t bytes, unsigned tenths)
{
    return align_down(bytes / 10 * tenths, MIB);
}

static void test_small_allocation_keeps_little(void)
{
    size_t all = free_bytes();
    CUmemoryPool pool = new_pool(0);
    CUdeviceptr plain;
    REQUIRE(cuMemFreeAsync(allocate(pool, tenths_of(all, 6), NULL), NULL));
    struct marked small = allocate_marked(pool, KIB, 1, NULL);
    REQUIRE(cuCtxSynchronize());
    REQUIRE(cuMemPoolTrimTo(pool, 0));
    CHECK(reserved(pool) <= SLAB_BYTES);
    REQUIRE(cuMemAlloc(&plain, tenths_of(all, 7)));
    REQUIRE(cuMemFree(plain));
    REQUIRE(cuMemFree(allocate(pool, tenths_of(all, 7), NULL)));
    CHECK_EQUAL(word_at(small.address), small.mark);
    REQUIRE(cuMemFree(small.address));
    REQUIRE(cuMemPoolDestroy(pool));
}

/* The old addresses must work for as long as the work in front of their frees may run. */
static void test_pending_frees_serve_a_larger_request(bool across_streams)
{
    CUstream streams[3] = {new_stream()};
    struct reading readings[3];
    sem_t gates[2];
    CUmemoryPool pool = new_pool(0);
    size_t all = free_bytes();
    for (unsigned i = 1; i < COUNT_OF(streams); i++)
        streams[i] = across_streams ? new_stream() : streams[0];
    struct marked old[] = {allocate_marked(pool, tenths_of(all, 4), 1, streams[0]), {0}};
    CUdeviceptr between = allocate(pool, 2 * SLAB_BYTES, streams[0]);
    old[1] = allocate_marked(pool, tenths_of(all, 4), 2, streams[1]);
    uint32_t *words = pinned_words(3 * (all / MARK_STRIDE));
    for (unsigned i = 0; i < COUNT_OF(old); i++) {
        hold(streams[i], &gates[i]);
        readings[i] = read_marks(old[i], words + i * (all / MARK_STRIDE), streams[i]);
        REQUIRE(cuMemFreeAsync(old[i].address, streams[i]));
    }
    struct marked large = allocate_marked(pool, tenths_of(all, 7), 3, streams[2]);
    readings[2] = read_marks(large, words + 2 * (all / MARK_STRIDE), streams[2]);
    CHECK_EQUAL(cuStreamQuery(streams[2]), CUDA_ERROR_NOT_READY);
    sem_post(&gates[0]);
    sem_post(&gates[1]);
    REQUIRE(cuCtxSynchronize());
    for (unsigned i = 0; i < COUNT_OF(readings); i++)
        CHECK(is_intact(readings[i]));
    REQUIRE(cuMemFree(large.address));
    REQUIRE(cuMemFree(between));
    REQUIRE(cuMemPoolTrimTo(pool, 0));
    CHECK_EQUAL(reserved(pool), 0);
    REQUIRE(cuMemPoolDestroy(pool));
}

static void test_scattered_pages_serve_one_request(CUmemLocation place)
{
    enum { PIECES = 32, PIECE_BYTES = 2 << 20 };
    struct marked pieces[PIECES];
    struct reading readings[PIECES];
    CUmemoryPool pool;
    REQUIRE(cuMemPoolCreate(
        &pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, .location = place, .maxSize = PIECES * PIECE_BYTES}));
    for (unsigned i = 0; i < PIECES; i++)
        pieces[i] = allocate_marked(pool, PIECE_BYTES, i + 1, NULL);
    for (unsigned i = 0; i < PIECES; i += 2)
        REQUIRE(cuMemFreeAsync(pieces[i].address, NULL));
    pieces[0] = allocate_marked(pool, PIECES / 2 * PIECE_BYTES, PIECES + 1, NULL);
    CHECK_EQUAL(reserved(pool), PIECES * PIECE_BYTES);
    for (unsigned i = 0; i < PIECES; i += i ? 2 : 1) {
        readings[i] = new_reading(pieces[i], NULL);
        CHECK_EQUAL(word_at(pieces[i].address + pieces[i].bytes - MARK_STRIDE), pieces[i].mark);
        REQUIRE(cuMemFree(pieces[i].address));
        CHECK(is_intact(readings[i]));
    }
    CHECK_EQUAL(reserved(pool), 0);
    REQUIRE(cuMemPoolDestroy(pool));
}

static void test_growing_buffer_reserves_little_more(void)
{
    enum { STEPS = 64, STEP_BYTES = 2 << 20 };
    CUmemoryPool pool = new_pool(0);
    for (size_t step = 1; step <= STEPS; step++)
        REQUIRE(cuMemFreeAsync(allocate(pool, step * STEP_BYTES, NULL), NULL));
    CHECK(amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH) <= STEPS * STEP_BYTES + 2 * SLAB_BYTES);
    REQUIRE(cuMemPoolDestroy(pool));
    REQUIRE(cuCtxSynchronize());
}

int main(void)
{
    new_context(0);
    test_small_allocation_keeps_little();
    test_pending_frees_serve_a_larger_request(false);
    test_pending_frees_serve_a_larger_request(true);
    test_scattered_pages_serve_one_request(first_device);
    test_scattered_pages_serve_one_request((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST});
    test_growing_buffer_reserves_little_more();
    return check_summary();
}
