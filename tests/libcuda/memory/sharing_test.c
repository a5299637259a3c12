/* Memory and events in two processes. The child is this program again, with its end of a socket as standard input. */
#include "tests/support/gate.h"
#include "tests/support/pools.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE (2 * MIB)

enum { WORDS = 100, EXPORTED_FD = 50, ROUNDS = 70 };
enum { FROM_PARENT = 11, FROM_CHILD, MAPPED_FROM_PARENT, MAPPED_FROM_CHILD, LATE };

struct handles {
    CUipcMemHandle memory, freed;
    CUipcEventHandle event;
};

static int line = STDIN_FILENO;

static CUdeviceptr map_whole(CUmemGenericAllocationHandle handle)
{
    CUdeviceptr address;
    REQUIRE(cuMemAddressReserve(&address, PAGE, 0, 0, 0));
    REQUIRE(cuMemMap(address, PAGE, 0, handle, 0));
    REQUIRE(cuMemSetAccess(address, PAGE, &(CUmemAccessDesc){first_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    REQUIRE(cuMemRelease(handle));
    return address;
}

static void refuse_bad_handles(struct handles handles)
{
    CUdeviceptr address;
    CUevent event;
    CUmemGenericAllocationHandle handle;
    CHECK_EQUAL(cuIpcOpenMemHandle(&address, handles.freed, 0), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(cuIpcOpenMemHandle(&address, (CUipcMemHandle){0}, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuIpcOpenEventHandle(&event, (CUipcEventHandle){0}), CUDA_ERROR_INVALID_VALUE);
    for (size_t byte = 0; byte <= sizeof(uint64_t); byte += sizeof(uint64_t)) { /* in the name, and in the key */
        CUipcMemHandle damaged = handles.memory;
        damaged.reserved[byte] ^= 1;
        CHECK_EQUAL(cuIpcOpenMemHandle(&address, damaged, 0), CUDA_ERROR_INVALID_HANDLE);
    }
    CHECK_EQUAL(cuMemImportFromShareableHandle(&handle, (void *)STDIN_FILENO, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR),
                CUDA_ERROR_INVALID_VALUE);
}

static void child(void)
{
    struct handles handles;
    CUdeviceptr shared, again, base;
    size_t bytes;
    CUevent event;
    CUmemGenericAllocationHandle handle;
    CHECK(read(line, &handles, sizeof handles) == sizeof handles);
    refuse_bad_handles(handles);

    REQUIRE(cuIpcOpenMemHandle(&shared, handles.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    REQUIRE(cuIpcOpenMemHandle(&again, handles.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    REQUIRE(cuIpcCloseMemHandle(again));
    REQUIRE(cuMemGetAddressRange(&base, &bytes, shared + 1));
    CHECK(again == shared && base == shared && bytes == WORDS * sizeof(uint32_t));
    CHECK_EQUAL(cuMemFree(shared), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(word_at(shared), FROM_PARENT);

    REQUIRE(cuMemImportFromShareableHandle(&handle, (void *)EXPORTED_FD, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    close(EXPORTED_FD);
    CUdeviceptr mapped = map_whole(handle);
    CHECK_EQUAL(word_at(mapped), MAPPED_FROM_PARENT);
    REQUIRE(cuMemsetD32(mapped + PAGE / 2, MAPPED_FROM_CHILD, 1));

    /* The parent holds its stream in front of the record, so this copy must wait for the late value. */
    REQUIRE(cuIpcOpenEventHandle(&event, handles.event));
    CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    REQUIRE(cuStreamWaitEvent(NULL, event, 0));
    REQUIRE(cuMemcpyDtoDAsync(shared + sizeof(uint32_t), shared, sizeof(uint32_t), NULL));
    REQUIRE(cuMemsetD32Async(shared, FROM_CHILD, 1, NULL));
    for (unsigned round = 0; round < ROUNDS; round++)
        REQUIRE(cuEventRecord(event, NULL));
    CHECK(write(line, "", 1) == 1 && read(line, &(char){0}, 1) == 1);

    REQUIRE(cuEventDestroy(event));
    REQUIRE(cuIpcCloseMemHandle(shared));
    CHECK_EQUAL(cuIpcCloseMemHandle(shared), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(word_at(mapped + PAGE / 2), MAPPED_FROM_CHILD); /* it outlives the parent's mapping */
}

static pid_t start_child(char *program, int exported)
{
    int ends[2];
    pid_t process;
    posix_spawn_file_actions_t actions;
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, exported, EXPORTED_FD);
    CHECK(!posix_spawn(&process, "/proc/self/exe", &actions, NULL, (char *[]){program, "child", NULL}, environ));
    close(ends[1]);
    close(exported);
    line = ends[0];
    return process;
}

static CUdeviceptr export_mapped_memory(int *fd)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = first_device};
    CUmemGenericAllocationHandle handle;
    REQUIRE(cuMemCreate(&handle, PAGE, &properties, 0));
    CHECK_EQUAL(cuMemExportToShareableHandle(fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
                CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemRelease(handle));
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    REQUIRE(cuMemCreate(&handle, PAGE, &properties, 0));
    REQUIRE(cuMemExportToShareableHandle(fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    return map_whole(handle);
}

static CUdeviceptr export_allocations(struct handles *handles)
{
    CUdeviceptr neighbour, freed, shared, own;
    REQUIRE(cuMemAlloc(&neighbour, 1));
    REQUIRE(cuMemAlloc(&freed, 1));
    REQUIRE(cuIpcGetMemHandle(&handles->freed, freed));
    REQUIRE(cuMemFree(freed));
    REQUIRE(cuMemAlloc(&shared, WORDS * sizeof(uint32_t)));
    REQUIRE(cuIpcGetMemHandle(&handles->memory, shared));
    CHECK_EQUAL(cuIpcOpenMemHandle(&own, handles->memory, 0), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_EQUAL(cuIpcGetMemHandle(&(CUipcMemHandle){0}, (CUdeviceptr)pinned_words(1)), CUDA_ERROR_INVALID_VALUE);
    return shared;
}

static void parent(char *program)
{
    struct handles handles;
    int exported, status;
    CUevent event;
    sem_t gate;
    CUstream stream = new_stream();
    CUdeviceptr shared = export_allocations(&handles), mapped = export_mapped_memory(&exported);
    REQUIRE(cuMemsetD32(shared, FROM_PARENT, WORDS));
    REQUIRE(cuMemsetD32(mapped, MAPPED_FROM_PARENT, 1));
    REQUIRE(cuCtxSynchronize());

    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK_EQUAL(cuIpcGetEventHandle(&handles.event, event), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
    REQUIRE(cuEventQuery(event));
    hold(stream, &gate);
    REQUIRE(cuMemsetD32Async(shared, LATE, 1, stream));
    REQUIRE(cuEventRecord(event, stream));
    REQUIRE(cuIpcGetEventHandle(&handles.event, event));

    pid_t process = start_child(program, exported);
    CHECK(write(line, &handles, sizeof handles) == sizeof handles && read(line, &(char){0}, 1) == 1);
    sem_post(&gate);
    REQUIRE(cuEventSynchronize(event));
    CHECK_EQUAL(word_at(shared), FROM_CHILD);
    CHECK_EQUAL(word_at(shared + sizeof(uint32_t)), LATE);
    CHECK_EQUAL(word_at(mapped + PAGE / 2), MAPPED_FROM_CHILD);
    REQUIRE(cuMemUnmap(mapped, PAGE));
    CHECK(write(line, "", 1) == 1 && waitpid(process, &status, 0) == process && !status);
}

/* More than a process can have at once. */
static void test_events_are_reused(void)
{
    enum { EVENTS = 5000 };
    for (unsigned i = 0; i < EVENTS; i++) {
        CUevent event;
        REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
        REQUIRE(cuEventQuery(event));
        REQUIRE(cuEventDestroy(event));
    }
}

int main(int count, char **arguments)
{
    new_context(0);
    if (count > 1) {
        child();
    } else {
        parent(arguments[0]);
        test_events_are_reused();
    }
    return check_summary();
}
