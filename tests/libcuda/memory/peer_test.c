/* Peer access on three GPUs. With the argument `apart` the cards cannot reach each other, or only claim to. */
#include "tests/support/gate.h"
#include "tests/support/kernels.h"
#include "tests/support/mix.h"
#include "tests/support/pools.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE (2 * MIB)
#define NONE CU_MEM_ACCESS_FLAGS_PROT_NONE
#define READ CU_MEM_ACCESS_FLAGS_PROT_READ
#define WRITE CU_MEM_ACCESS_FLAGS_PROT_READWRITE

enum { GPUS = 3, EXPORTED_FD = 50, SEED = 4 };

static CUcontext contexts[GPUS];

static void enter(int device)
{
    if (!contexts[device])
        REQUIRE(cuDevicePrimaryCtxRetain(&contexts[device], device));
    REQUIRE(cuCtxSetCurrent(contexts[device]));
}

static CUmemAccessDesc access_for(int device, CUmemAccess_flags access)
{
    return (CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, device}, access};
}

static CUresult allow(CUdeviceptr address, size_t bytes, int device, CUmemAccess_flags access)
{
    return cuMemSetAccess(address, bytes, (CUmemAccessDesc[]){access_for(device, access)}, 1);
}

static void launch_mix(CUdeviceptr to, CUdeviceptr from, CUstream stream)
{
    REQUIRE(cuLaunchKernel(load_function(mix_ptx, "mix"), 1, 1, 1, 1, 1, 1, 0, stream,
                           (void *[]){&to, &from, &from, &from, &(uint32_t){SEED}}, NULL));
}

/* In a context of its own, since it may fault. */
static CUresult try_kernel(int device, CUdeviceptr to, CUdeviceptr from)
{
    CUcontext context = new_context(device);
    launch_mix(to, from, NULL);
    CUresult result = cuCtxSynchronize();
    REQUIRE(cuCtxDestroy(context));
    return result;
}

static void check_kernel_reaches(int device, CUdeviceptr word)
{
    REQUIRE(cuMemcpyHtoD(word, &(uint32_t){1}, sizeof(uint32_t)));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(try_kernel(device, word, word), CUDA_SUCCESS);
    CHECK_EQUAL(word_at(word), mix_on_host(1, 1, 1, SEED));
}

static CUmemGenericAllocationHandle create_on(int device)
{
    CUmemGenericAllocationHandle handle;
    REQUIRE(cuMemCreate(&handle, PAGE,
                        &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                               access_for(device, NONE).location},
                        0));
    return handle;
}

static CUdeviceptr map(const CUmemGenericAllocationHandle *handles, size_t count)
{
    CUdeviceptr base;
    REQUIRE(cuMemAddressReserve(&base, count * PAGE, 0, 0, 0));
    for (size_t i = 0; i < count; i++)
        REQUIRE(cuMemMap(base + i * PAGE, PAGE, 0, handles[i], 0));
    return base;
}

/* It has more parts than there are buffers between two devices. */
static void test_large_copy(void)
{
    const size_t words = 13 * MIB / sizeof(uint32_t), bytes = words * sizeof(uint32_t);
    enter(1);
    CUdeviceptr there = new_device_memory(bytes);
    enter(0);
    CUdeviceptr here = new_device_memory(bytes);
    uint32_t *sent = pinned_words(2 * words), *received = sent + words;
    for (size_t i = 0; i < words; i++)
        sent[i] = i;
    CUstream stream = new_stream();
    REQUIRE(cuMemcpyHtoDAsync(here, sent, bytes, stream));
    REQUIRE(cuMemcpyPeerAsync(there, contexts[1], here, contexts[0], bytes, stream));
    REQUIRE(cuMemcpyDtoHAsync(received, there, bytes, stream));
    REQUIRE(cuStreamSynchronize(stream));
    CHECK(!memcmp(sent, received, bytes));
}

static void test_apart(void)
{
    int answer;
    enter(1);
    enter(0);
    REQUIRE(cuDeviceCanAccessPeer(&answer, 0, 1));
    CHECK_EQUAL(answer, false);
    CHECK_EQUAL(cuCtxEnablePeerAccess(contexts[1], 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    CHECK_EQUAL(allow(map((CUmemGenericAllocationHandle[]){create_on(0)}, 1), PAGE, 2, READ),
                CUDA_ERROR_INVALID_DEVICE);
    test_large_copy();
}

static void test_enabling(void)
{
    int answer;
    CUdeviceptr seen;
    REQUIRE(cuDeviceCanAccessPeer(&answer, 0, 0));
    CHECK_EQUAL(answer, false);
    REQUIRE(cuDeviceGetP2PAttribute(&answer, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 0, 1));
    CHECK_EQUAL(answer, true);
    enter(1);
    CUdeviceptr early = new_device_memory(sizeof(uint32_t));
    enter(0);
    CHECK_EQUAL(try_kernel(0, early, early), CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQUAL(cuCtxDisablePeerAccess(contexts[1]), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    REQUIRE(cuCtxEnablePeerAccess(contexts[1], 0));
    CHECK_EQUAL(cuCtxEnablePeerAccess(contexts[1], 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    CHECK_EQUAL(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, early), CUDA_SUCCESS);
    REQUIRE(cuStreamWriteValue32(NULL, early, SEED, 0));
    CHECK_EQUAL(word_at(early), SEED);
    check_kernel_reaches(0, early);
    CHECK_EQUAL(try_kernel(2, early, early), CUDA_ERROR_ILLEGAL_ADDRESS);
    test_large_copy();

    enter(1);
    CUdeviceptr late = new_device_memory(8 * PAGE);
    check_kernel_reaches(0, late);
    enter(0);
    REQUIRE(cuCtxDisablePeerAccess(contexts[1]));
    CHECK_EQUAL(cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, early), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(try_kernel(0, late, late), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void test_free_and_reset_wait_for_a_peer(void)
{
    struct gate gate = {0};
    for (int resets = 0; resets < 2; resets++) {
        enter(2);
        CUdeviceptr word = new_device_memory(PAGE);
        enter(0);
        REQUIRE(cuCtxEnablePeerAccess(contexts[2], 0));
        CUstream stream = new_stream();
        launch_mix(word, word, stream);
        gate_close(&gate, GATE_SOON_POLLS);
        gate_hold(&gate, stream);
        launch_mix(word, word, stream);
        enter(2);
        REQUIRE(resets ? cuDevicePrimaryCtxReset(2) : cuMemFree(word));
        enter(0);
        CHECK_EQUAL(cuStreamQuery(stream), CUDA_SUCCESS);
        gate_open(&gate);
        if (!resets)
            REQUIRE(cuCtxDisablePeerAccess(contexts[2]));
    }
    REQUIRE(cuDevicePrimaryCtxRetain(&contexts[2], 2));
    CHECK_EQUAL(cuCtxEnablePeerAccess(contexts[2], 0), CUDA_SUCCESS);
    REQUIRE(cuCtxDisablePeerAccess(contexts[2]));
}

/* One range lies on two GPUs, and only a third reaches all of it. */
static void test_mappings(void)
{
    unsigned long long access;
    uint32_t words[2] = {0};
    CUdeviceptr base = map((CUmemGenericAllocationHandle[]){create_on(0), create_on(1)}, 2);
    CUdeviceptr seam = base + PAGE - sizeof *words;
    REQUIRE(allow(base, PAGE, 0, WRITE));
    REQUIRE(allow(base + PAGE, PAGE, 1, WRITE));
    CHECK_EQUAL(cuMemsetD32(seam, SEED, 2), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(allow(base, 2 * PAGE, 2, WRITE));
    REQUIRE(cuMemsetD32(seam, SEED, 2));
    REQUIRE(cuMemcpyDtoH(words, seam, sizeof words));
    CHECK(words[0] == SEED && words[1] == SEED);
    REQUIRE(allow(base, PAGE, 0, NONE));
    check_kernel_reaches(2, base);
    CHECK_EQUAL(try_kernel(0, base, base), CUDA_ERROR_ILLEGAL_ADDRESS);
    REQUIRE(allow(base, PAGE, 1, READ));
    REQUIRE(cuMemGetAccess(&access, &second_device, base));
    CHECK_EQUAL(access, READ);
    CHECK_EQUAL(try_kernel(1, base + PAGE, base), CUDA_SUCCESS);
    CHECK_EQUAL(try_kernel(1, base, base), CUDA_ERROR_ILLEGAL_ADDRESS);
    REQUIRE(cuMemUnmap(base, 2 * PAGE));
    CHECK_EQUAL(try_kernel(2, base, base), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void test_pools_and_graphs(void)
{
    CUmemoryPool pool = new_pool(0);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    CUdeviceptr early = allocate(pool, PAGE, stream);
    REQUIRE(cuMemPoolSetAccess(pool, (CUmemAccessDesc[]){access_for(1, WRITE)}, 1));
    check_kernel_reaches(1, early);
    check_kernel_reaches(1, allocate(pool, 32 * PAGE, stream) + 31 * PAGE);
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUdeviceptr captured = allocate(pool, PAGE, stream);
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphLaunch(executable, stream));
    REQUIRE(cuStreamSynchronize(stream));
    check_kernel_reaches(1, captured);
    REQUIRE(cuMemPoolSetAccess(pool, (CUmemAccessDesc[]){access_for(1, NONE)}, 1));
    CHECK_EQUAL(try_kernel(1, early, early), CUDA_ERROR_ILLEGAL_ADDRESS);
}

/* Its one device is the parent's second. */
static void import_in_child(void)
{
    CUipcMemHandle given;
    CUmemGenericAllocationHandle handle;
    CUdeviceptr opened;
    enter(0);
    CHECK(read(STDIN_FILENO, &given, sizeof given) == sizeof given);
    REQUIRE(cuIpcOpenMemHandle(&opened, given, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    REQUIRE(cuMemImportFromShareableHandle(&handle, (void *)EXPORTED_FD, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    CUdeviceptr mapped = map(&handle, 1);
    REQUIRE(allow(mapped, PAGE, 0, WRITE));
    REQUIRE(cuMemsetD32(opened, 1, 1));
    launch_mix(mapped, opened, NULL);
    CHECK_EQUAL(word_at(mapped), mix_on_host(1, 1, 1, SEED));
    REQUIRE(cuIpcCloseMemHandle(opened));
}

static void test_imports(char *program, const char *visible)
{
    int fd, line[2], status;
    pid_t child;
    CUipcMemHandle given;
    posix_spawn_file_actions_t actions;
    CUmemGenericAllocationHandle handle = create_on(0);
    CUdeviceptr mapped = map(&handle, 1), word = new_device_memory(sizeof(uint32_t));
    REQUIRE(allow(mapped, PAGE, 0, WRITE));
    REQUIRE(cuMemExportToShareableHandle(&fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    REQUIRE(cuIpcGetMemHandle(&given, word));
    CHECK(!pipe(line) && write(line[1], &given, sizeof given) == sizeof given);
    setenv("CUDA_VISIBLE_DEVICES", visible, true);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, line[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fd, EXPORTED_FD);
    CHECK(!posix_spawn(&child, program, &actions, NULL, (char *[]){program, "child", NULL}, environ) &&
          waitpid(child, &status, 0) == child && !status);
    posix_spawn_file_actions_destroy(&actions);
    CHECK(word_at(word) == 1 && word_at(mapped) == mix_on_host(1, 1, 1, SEED));
}

int main(int count, char **arguments)
{
    REQUIRE(cuInit(0));
    if (count > 1) {
        (strcmp(arguments[1], "child") ? test_apart : import_in_child)();
        return check_summary();
    }
    test_enabling();
    test_free_and_reset_wait_for_a_peer();
    test_mappings();
    test_pools_and_graphs();
    test_imports(arguments[0], "1,0");
    test_imports(arguments[0], "1");
    return check_summary();
}
