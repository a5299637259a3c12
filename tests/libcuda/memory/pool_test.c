/* Stream-ordered allocation: memory is reused as early as order allows, and never earlier. */
#include "tests/support/gate.h"
#include "tests/support/pools.h"

#include <pthread.h>

static CUcontext context;

static void test_order_of_reuse(void)
{
    CUmemoryPool pool = new_pool(4 * MIB);
    CUstream held = new_stream(), other = new_stream();
    uint32_t *seen = pinned_words(1);
    sem_t gate;
    hold(held, &gate);
    CUdeviceptr first = allocate(pool, 2 * MIB, held), address;
    REQUIRE(cuMemFreeAsync(first, held));
    CHECK_EQUAL(allocate(pool, 2 * MIB, held), first);
    REQUIRE(cuMemsetD32Async(first, 1, 1, held));
    REQUIRE(cuMemcpyDtoHAsync(seen, first, sizeof *seen, held));
    REQUIRE(cuMemFreeAsync(first, held));

    /* While there is other memory, another stream gets that and does not wait. */
    CHECK(allocate(pool, 2 * MIB, other) != first);
    REQUIRE(cuStreamSynchronize(other));
    REQUIRE(cuMemPoolTrimTo(pool, 0));
    CHECK_EQUAL(amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 4 * MIB);

    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &(int){0}));
    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, &(int){0}));
    CHECK_EQUAL(cuMemAllocFromPoolAsync(&address, MIB, pool, other), CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &(int){1}));
    CHECK_EQUAL(allocate(pool, MIB, other), first);
    CHECK_EQUAL(cuStreamQuery(other), CUDA_ERROR_NOT_READY);
    REQUIRE(cuMemsetD32Async(first, 2, 1, other));
    sem_post(&gate);
    REQUIRE(cuStreamSynchronize(other));
    CHECK(*seen == 1 && word_at(first) == 2);
}

static void test_pieces_join_again(void)
{
    enum { PIECES = 16 };
    CUmemoryPool pool = new_pool(PIECES * MIB);
    CUstream streams[] = {new_stream(), new_stream()};
    CUdeviceptr pieces[PIECES];
    sem_t gates[2];
    for (unsigned index = 0; index < PIECES; index++)
        pieces[index] = allocate(pool, MIB, NULL);
    hold(streams[0], &gates[0]);
    hold(streams[1], &gates[1]);
    for (unsigned index = 0; index < PIECES; index++)
        REQUIRE(cuMemFreeAsync(pieces[index], streams[index % 2]));
    sem_post(&gates[1]);
    sem_post(&gates[0]);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(allocate(pool, PIECES * MIB, NULL), pieces[0]);
    CHECK_EQUAL(amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH), PIECES * MIB);
    REQUIRE(cuMemFree(pieces[0]));
    REQUIRE(cuMemPoolDestroy(pool));
}

static void test_kept_memory_gives_way(void)
{
    size_t before = free_bytes(), most = align_down(before / 4 * 3, 2 * MIB);
    CUmemoryPool pool = new_pool(0), other = new_pool(0);
    CUdeviceptr address;
    REQUIRE(cuMemFreeAsync(allocate(pool, most, NULL), NULL));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), most);
    REQUIRE(cuMemFree(allocate(other, most, NULL)));
    REQUIRE(cuMemAlloc(&address, most));
    CHECK_EQUAL(amount(other, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    CHECK_EQUAL(cuMemAllocFromPoolAsync(&address, most, pool, NULL), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_EQUAL(cuMemAllocFromPoolAsync(&address, SIZE_MAX, pool, NULL), CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(cuMemFree(address));
    CHECK_EQUAL(free_bytes(), before);
}

static void test_lifetimes(void)
{
    size_t before = free_bytes();
    CUmemoryPool pool = new_pool(0);
    CUcontext passing = new_context(0);
    CUdeviceptr address = allocate(pool, 4, NULL), plain;
    REQUIRE(cuMemsetD32(address, 7, 1));
    REQUIRE(cuCtxDestroy(passing));
    REQUIRE(cuMemPoolDestroy(pool));
    CHECK_EQUAL(cuMemPoolTrimTo(pool, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(word_at(address), 7);
    CHECK_EQUAL(cuMemFreeAsync(address + 1, NULL), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemFreeAsync(address, NULL));
    CHECK_EQUAL(cuMemFreeAsync(address, NULL), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(free_bytes(), before);

    CUstream held = new_stream();
    sem_t gate;
    REQUIRE(cuMemAlloc(&plain, 4 * MIB));
    hold(held, &gate);
    REQUIRE(cuMemFreeAsync(plain, held));
    REQUIRE(cuMemAlloc(&address, 4 * MIB));
    CHECK(address != plain);
    size_t while_held = free_bytes();
    sem_post(&gate);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(free_bytes(), while_held + 4 * MIB);
}

static void test_locations(void)
{
    CUmemoryPool pool, same;
    CUmemAccess_flags access;
    CUmemLocation first = first_device, second = second_device, host = {CU_MEM_LOCATION_TYPE_HOST};
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, 0));
    REQUIRE(cuMemGetMemPool(&same, &first, CU_MEM_ALLOCATION_TYPE_PINNED));
    CHECK(same == pool);
    CHECK_EQUAL(cuMemSetMemPool(&host, CU_MEM_ALLOCATION_TYPE_PINNED, pool), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuDeviceSetMemPool(1, pool), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){first, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    CHECK_EQUAL(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){second, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1),
                CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(cuMemPoolGetAccess(&access, pool, &second));
    CHECK_EQUAL(access, CU_MEM_ACCESS_FLAGS_PROT_NONE);
}

static void test_pool_on_host(CUmemAllocationType type, CUmemLocation place)
{
    CUmemoryPool standard, own, current;
    CUstream stream = new_stream();
    unsigned is_managed;
    REQUIRE(cuMemGetDefaultMemPool(&standard, &place, type));
    REQUIRE(cuMemPoolCreate(&own, &(CUmemPoolProps){type, .location = place, .maxSize = 2 * MIB}));
    REQUIRE(cuMemSetMemPool(&place, type, own));
    REQUIRE(cuMemGetMemPool(&current, &place, type));
    CHECK(current == own);
    REQUIRE(cuMemPoolSetAccess(own, &(CUmemAccessDesc){second_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));

    CUdeviceptr first = allocate(own, 2 * MIB, stream);
    REQUIRE(cuMemFreeAsync(first, stream));
    CHECK_EQUAL(allocate(own, 2 * MIB, stream), first);
    REQUIRE(cuMemsetD32Async(first, 7, 1, stream));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(*(uint32_t *)first, 7);
    REQUIRE(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, first));
    CHECK_EQUAL(is_managed, type == CU_MEM_ALLOCATION_TYPE_MANAGED);
    REQUIRE(cuMemFree(first));
    CHECK_EQUAL(amount(own, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);

    REQUIRE(cuMemPoolDestroy(own));
    REQUIRE(cuMemGetMemPool(&current, &place, type));
    CHECK(current == standard);
    CHECK_EQUAL(cuMemPoolDestroy(standard), CUDA_ERROR_INVALID_VALUE);
}

/* Each allocation is marked, and its marks are read back just before its free. An overlap would change one. */
static void *churn(void *pool)
{
    enum { SLOTS = 8, STEPS = 600, STREAMS = 2, LARGEST_WORDS = 60000 };
    REQUIRE(cuCtxSetCurrent(context));
    CUstream streams[STREAMS] = {new_stream(), new_stream()};
    uint32_t *seen = pinned_words(2 * STEPS), wanted[STEPS] = {0};
    unsigned seed = (uintptr_t)seen;
    struct {
        CUdeviceptr first, last;
        uint32_t mark;
    } slots[SLOTS] = {0};
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned slot = step < STEPS - SLOTS ? (unsigned)rand_r(&seed) % SLOTS : STEPS - 1 - step;
        CUstream stream = streams[slot % STREAMS];
        if (slots[slot].first) {
            wanted[step] = slots[slot].mark;
            REQUIRE(cuMemcpyDtoHAsync(&seen[2 * step], slots[slot].first, sizeof *seen, stream));
            REQUIRE(cuMemcpyDtoHAsync(&seen[2 * step + 1], slots[slot].last, sizeof *seen, stream));
            REQUIRE(cuMemFreeAsync(slots[slot].first, stream));
            slots[slot].first = 0;
        } else if (step < STEPS - SLOTS) {
            size_t words = 1 + (rand_r(&seed) % LARGEST_WORDS >> rand_r(&seed) % 12);
            slots[slot].first = allocate(pool, words * sizeof *seen, stream);
            slots[slot].last = slots[slot].first + (words - 1) * sizeof *seen;
            slots[slot].mark = rand_r(&seed);
            REQUIRE(cuMemsetD32Async(slots[slot].first, slots[slot].mark, words, stream));
        }
    }
    REQUIRE(cuCtxSynchronize());
    for (unsigned step = 0; step < STEPS; step++)
        CHECK(seen[2 * step] == wanted[step] && seen[2 * step + 1] == wanted[step]);
    return NULL;
}

static void test_threads(void)
{
    CUmemoryPool pool = new_pool(0);
    pthread_t threads[4];
    REQUIRE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){0}));
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        CHECK(!pthread_create(&threads[index], NULL, churn, pool));
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(amount(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
    CHECK_EQUAL(amount(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
}

int main(void)
{
    context = new_context(0);
    test_order_of_reuse();
    test_pieces_join_again();
    test_kept_memory_gives_way();
    test_lifetimes();
    test_locations();
    test_pool_on_host(CU_MEM_ALLOCATION_TYPE_PINNED, (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST});
    test_pool_on_host(CU_MEM_ALLOCATION_TYPE_MANAGED, (CUmemLocation){CU_MEM_LOCATION_TYPE_NONE});
    test_pool_on_host(CU_MEM_ALLOCATION_TYPE_MANAGED, first_device);
    test_threads();
    return check_summary();
}
