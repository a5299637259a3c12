/* A wait for an interprocess event ends with an error when its record can never end: the process that made the record
 * has died, or its context has faulted. An argument leaves out the fault, for a GPU that is shared. */
#include "tests/support/kernels.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 1000, PATIENCE_SECONDS = 60 };
enum ending { EXPORTER_DIES, IMPORTER_DIES, EXPORTER_FAULTS, ENDING_COUNT };
enum stage { STARTED, EXPORTED, RECORDED, WAITING };

static struct meeting {
    CUipcEventHandle handle;
    _Atomic enum stage stage;
} * meeting;

static void await_stage(enum stage stage)
{
    while (meeting->stage < stage)
        usleep(POLL_US);
}

static CUevent shared_event(bool exports)
{
    CUevent event;
    if (exports) {
        REQUIRE(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
        REQUIRE(cuIpcGetEventHandle(&meeting->handle, event));
        meeting->stage = EXPORTED;
    } else {
        await_stage(EXPORTED);
        REQUIRE(cuIpcOpenEventHandle(&event, meeting->handle));
    }
    return event;
}

/* It never returns. */
static void record(enum ending ending)
{
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }\n";
    new_context(0);
    CUevent event = shared_event(ending != IMPORTER_DIES);
    CUstream stream = new_stream();
    _Atomic uint32_t *gate = new_pinned_memory(sizeof *gate);
    CUfunction stop = load_function(ptx, "stop");
    REQUIRE(cuStreamWaitValue32(stream, (uintptr_t)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    if (ending == EXPORTER_FAULTS)
        REQUIRE(cuLaunchKernel(stop, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    REQUIRE(cuEventRecord(event, stream));
    meeting->stage = RECORDED;
    await_stage(WAITING);
    if (ending != EXPORTER_FAULTS)
        raise(SIGKILL);
    *gate = 1;
    CHECK_EQUAL(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
    for (;;)
        pause();
}

static int wait_in_every_way(enum ending ending)
{
    CUcontext context = new_context(0);
    CUevent event = shared_event(ending == IMPORTER_DIES);
    CUstream stream = new_stream();
    await_stage(RECORDED);
    CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    meeting->stage = WAITING;
    CHECK_EQUAL(cuEventSynchronize(event), CUDA_ERROR_LAUNCH_FAILED);
    CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_LAUNCH_FAILED);
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_SUCCESS);

    /* A stream that waits can never go on, so its context is lost. */
    CHECK_EQUAL(cuStreamWaitEvent(stream, event, 0) ?: cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}

static pid_t start_child(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (!child)
        alarm(PATIENCE_SECONDS);
    return child;
}

int main(int argc, UNUSED char **argv)
{
    meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (enum ending ending = 0; ending < (argc == 1 ? ENDING_COUNT : EXPORTER_FAULTS); ending++) {
        int status = -1;
        meeting->stage = STARTED;
        pid_t recorder = start_child();
        if (!recorder)
            record(ending);
        pid_t waiter = start_child();
        if (!waiter)
            return wait_in_every_way(ending);
        if (!CHECK(recorder > 0 && waiter > 0))
            break;
        waitpid(waiter, &status, 0);
        CHECK_EQUAL(status, 0);
        kill(recorder, SIGKILL);
        waitpid(recorder, NULL, 0);
    }
    return check_summary();
}
