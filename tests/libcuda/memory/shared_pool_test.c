/* Pools and host memory from cuMemCreate, in two processes on one GPU. The child is this program again. */
#include "tests/support/kernels.h"
#include "tests/support/mix.h"
#include "tests/support/pools.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE (2 * MIB)
#define BYTES (40 * MIB + 4) /* more than a slab */
#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

enum { FIRST_FD = 50, SEED = 4, FIRST_WORD = 11, LAST_WORD, HOST_WORD };
enum { DEVICE_POOL, HOST_POOL, POOLS, HOST_MEMORY = POOLS, SHARED_THINGS };

static const CUmemLocation first_node = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};

static CUdeviceptr last_of(CUdeviceptr start)
{
    return start + BYTES - sizeof(uint32_t);
}

static uint32_t *map_on_host(CUmemGenericAllocationHandle handle)
{
    CUdeviceptr address;
    const CUmemAccessDesc both[] = {{first_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                                    {first_node, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    REQUIRE(cuMemAddressReserve(&address, PAGE, 0, 0, 0));
    REQUIRE(cuMemMap(address, PAGE, 0, handle, 0));
    CHECK_EQUAL(cuMemsetD32(address, 0, 1), CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < COUNT_OF(both); i++)
        REQUIRE(cuMemSetAccess(address, PAGE, &both[i], 1));
    REQUIRE(cuMemRelease(handle));
    return (uint32_t *)address;
}

static void child(void)
{
    CUmemPoolPtrExportData data[POOLS];
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties;
    CUmemoryPool pool;
    CUdeviceptr first, none;
    CUfunction mix = load_function(mix_ptx, "mix");
    CHECK(read(STDIN_FILENO, data, sizeof data) == sizeof data);
    CHECK_EQUAL(cuMemPoolImportFromShareableHandle(&pool, (void *)(FIRST_FD + HOST_MEMORY), DESCRIPTOR, 0),
                CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemImportFromShareableHandle(&handle, (void *)(FIRST_FD + HOST_MEMORY), DESCRIPTOR));
    REQUIRE(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
    CHECK_EQUAL(properties.location.type, first_node.type);
    uint32_t *host = map_on_host(handle);
    CHECK_EQUAL(host[0], HOST_WORD);
    for (intptr_t i = 0; i < POOLS; i++) {
        REQUIRE(cuMemPoolImportFromShareableHandle(&pool, (void *)(FIRST_FD + i), DESCRIPTOR, 0));
        CHECK_EQUAL(cuMemAllocFromPoolAsync(&none, 1, pool, NULL), CUDA_ERROR_INVALID_VALUE);
        CHECK_EQUAL(cuMemPoolImportPointer(&none, pool, &data[!i]), CUDA_ERROR_INVALID_VALUE);
        REQUIRE(cuMemPoolImportPointer(&first, pool, &data[i]));
        CHECK_EQUAL(cuIpcCloseMemHandle(first), CUDA_ERROR_INVALID_VALUE);
        REQUIRE(cuMemPoolDestroy(pool));
        CUdeviceptr last = last_of(first);
        REQUIRE(cuLaunchKernel(mix, 1, 1, 1, 1, 1, 1, 0, NULL,
                               (void *[]){&last, &first, &last, &host, &(uint32_t){SEED}}, NULL));
        REQUIRE(cuMemcpyAsync((CUdeviceptr)&host[1 + i], last, sizeof *host, NULL));
        REQUIRE(i ? cuMemFree(first) : cuMemFreeAsync(first, NULL));
    }
    REQUIRE(cuMemUnmap((CUdeviceptr)host, PAGE));
}

static void run_child(char *program, const int fds[SHARED_THINGS], const CUmemPoolPtrExportData data[POOLS])
{
    int line[2], status;
    pid_t process;
    posix_spawn_file_actions_t actions;
    CHECK(!pipe(line) && write(line[1], data, POOLS * sizeof *data) == POOLS * sizeof *data);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, line[0], STDIN_FILENO);
    for (int i = 0; i < SHARED_THINGS; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], FIRST_FD + i);
    CHECK(!posix_spawn(&process, program, &actions, NULL, (char *[]){program, "child", NULL}, environ) &&
          waitpid(process, &status, 0) == process && !status);
    posix_spawn_file_actions_destroy(&actions);
}

static void parent(char *program)
{
    int fds[SHARED_THINGS];
    CUmemPoolPtrExportData data[POOLS];
    CUdeviceptr starts[POOLS];
    CUmemGenericAllocationHandle handle;
    REQUIRE(
        cuMemCreate(&handle, PAGE, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, DESCRIPTOR, first_node}, 0));
    REQUIRE(cuMemExportToShareableHandle(&fds[HOST_MEMORY], handle, DESCRIPTOR, 0));
    uint32_t *host = map_on_host(handle);
    host[0] = HOST_WORD;
    for (int i = 0; i < POOLS; i++) {
        CUmemoryPool pool;
        REQUIRE(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, DESCRIPTOR,
                                                         i == HOST_POOL ? first_node : first_device}));
        REQUIRE(cuMemPoolExportToShareableHandle(&fds[i], pool, DESCRIPTOR, 0));
        allocate(pool, 1, NULL);
        starts[i] = allocate(pool, BYTES, NULL);
        REQUIRE(cuMemsetD32(starts[i], FIRST_WORD, 1));
        REQUIRE(cuMemsetD32(last_of(starts[i]), LAST_WORD, 1));
        REQUIRE(cuMemPoolExportPointer(&data[i], starts[i]));
    }
    REQUIRE(cuCtxSynchronize());
    run_child(program, fds, data);
    for (int i = 0; i < POOLS; i++) {
        CHECK_EQUAL(word_at(last_of(starts[i])), mix_on_host(FIRST_WORD, LAST_WORD, HOST_WORD, SEED));
        CHECK_EQUAL(host[1 + i], word_at(last_of(starts[i])));
    }
}

/* A small allocation begins inside a page. Once it is freed, it can be imported no more. */
static void test_import_in_the_same_process(void)
{
    int fd;
    CUmemPoolPtrExportData data;
    CUmemoryPool pool = new_pool(0), imported;
    CUdeviceptr again;
    allocate(pool, 1, NULL);
    CUdeviceptr word = allocate(pool, sizeof(uint32_t), NULL);
    REQUIRE(cuMemPoolExportToShareableHandle(&fd, pool, DESCRIPTOR, 0));
    REQUIRE(cuMemPoolImportFromShareableHandle(&imported, (void *)(intptr_t)fd, DESCRIPTOR, 0));
    REQUIRE(cuMemPoolExportPointer(&data, word));
    REQUIRE(cuMemPoolImportPointer(&again, imported, &data));
    REQUIRE(cuMemsetD32(word, SEED, 1));
    CHECK_EQUAL(word_at(again), SEED);
    REQUIRE(cuMemFree(again));
    REQUIRE(cuMemFree(word));
    CHECK_EQUAL(cuMemPoolImportPointer(&again, imported, &data), CUDA_ERROR_INVALID_HANDLE);
}

static void test_what_was_not_made_for_sharing(void)
{
    int fd;
    unsigned type;
    CUmemoryPool pool;
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, DESCRIPTOR, {CU_MEM_LOCATION_TYPE_HOST}};
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK_EQUAL(cuMemPoolExportToShareableHandle(&fd, pool, DESCRIPTOR, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemPoolExportPointer(&(CUmemPoolPtrExportData){0}, allocate(pool, 1, NULL)),
                CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuMemCreate(&handle, PAGE, &properties, 0), CUDA_ERROR_INVALID_VALUE);
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_NONE;
    REQUIRE(cuMemCreate(&handle, PAGE, &properties, 0));
    CHECK_EQUAL(cuMemExportToShareableHandle(&fd, handle, DESCRIPTOR, 0), CUDA_ERROR_INVALID_VALUE);
    uint32_t *host = map_on_host(handle);
    REQUIRE(cuMemsetD32((CUdeviceptr)host, SEED, PAGE / sizeof *host));
    CHECK_EQUAL(host[PAGE / sizeof *host - 1], SEED);
    REQUIRE(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)host));
    CHECK_EQUAL(type, CU_MEMORYTYPE_HOST);
    REQUIRE(cuMemUnmap((CUdeviceptr)host, PAGE));
}

int main(int count, char **arguments)
{
    use_primary_context();
    if (count > 1) {
        child();
    } else {
        parent(arguments[0]);
        test_import_in_the_same_process();
        test_what_was_not_made_for_sharing();
    }
    return check_summary();
}
