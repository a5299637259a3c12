/* An importer maps an exporter's events while it has one open or work on one pending, and no longer. */
#include "tests/support/kernels.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 1000, PATIENCE_SECONDS = 60 };
enum use { NO_USE, STREAM_WAITS, OTHER_CONTEXT_WAITS, WHOLE_CONTEXT_WAITS, RECORDS, CONTEXT_ENDS, USE_COUNT };
enum stage { STARTED, EXPORTED, DESTROYED, UNMAPPED };

static struct meeting {
    CUipcEventHandle handle;
    _Atomic enum stage stage;
} * meetings;

static void await_stage(const struct meeting *meeting, enum stage stage)
{
    while (meeting->stage < stage)
        usleep(POLL_US);
}

static int mapped_boards(void)
{
    char *line = NULL;
    size_t bytes = 0;
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return -1;
    while (getline(&line, &bytes, maps) > 0)
        count += strstr(line, "doorbell events") != NULL;
    free(line);
    fclose(maps);
    return count;
}

static _Atomic uint32_t *close_gate(CUstream stream)
{
    _Atomic uint32_t *gate = new_pinned_memory(sizeof *gate);
    *gate = 0;
    REQUIRE(cuStreamWaitValue32(stream, (uintptr_t)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    return gate;
}

/* Each record stays pending until the importer has destroyed its event. */
static int export_events(void)
{
    new_context(0);
    CUstream stream = new_stream();
    for (struct meeting *meeting = meetings; meeting < meetings + USE_COUNT; meeting++) {
        CUevent event;
        REQUIRE(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
        REQUIRE(cuIpcGetEventHandle(&meeting->handle, event));
        _Atomic uint32_t *gate = close_gate(stream);
        REQUIRE(cuEventRecord(event, stream));
        meeting->stage = EXPORTED;
        await_stage(meeting, DESTROYED);
        *gate = 1;
        await_stage(meeting, UNMAPPED);
        CHECK_EQUAL(cuEventSynchronize(event), CUDA_SUCCESS);
    }
    return check_summary();
}

static void import_event(struct meeting *meeting, enum use use)
{
    CUevent event, twin;
    CUcontext context = new_context(0);
    await_stage(meeting, EXPORTED);
    REQUIRE(cuIpcOpenEventHandle(&event, meeting->handle));
    REQUIRE(cuIpcOpenEventHandle(&twin, meeting->handle));
    REQUIRE(cuEventDestroy(twin));
    CHECK_EQUAL(mapped_boards(), 1);
    CHECK_EQUAL(cuEventQuery(event), CUDA_ERROR_NOT_READY);

    CUcontext user = use == OTHER_CONTEXT_WAITS || use == CONTEXT_ENDS ? new_context(0) : context;
    CUstream stream = new_stream();
    _Atomic uint32_t *gate = close_gate(stream);
    if (use == WHOLE_CONTEXT_WAITS)
        REQUIRE(cuCtxWaitEvent(user, event));
    else if (use == RECORDS)
        REQUIRE(cuEventRecord(event, stream));
    else if (use != NO_USE)
        REQUIRE(cuStreamWaitEvent(stream, event, 0));
    REQUIRE(use == CONTEXT_ENDS ? cuCtxDestroy(context) : cuEventDestroy(event));
    CHECK_EQUAL(mapped_boards(), use != NO_USE);
    if (use == WHOLE_CONTEXT_WAITS)
        CHECK_EQUAL(cuStreamQuery(new_stream()), CUDA_ERROR_NOT_READY);

    meeting->stage = DESTROYED;
    *gate = 1;
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_SUCCESS);
    while (mapped_boards()) /* the alarm ends a leak */
        usleep(POLL_US);
    meeting->stage = UNMAPPED;

    /* These would read a point that was left behind. */
    CHECK_EQUAL(cuStreamSynchronize(new_stream()), CUDA_SUCCESS);
    REQUIRE(cuCtxDestroy(user));
    if (use == OTHER_CONTEXT_WAITS)
        REQUIRE(cuCtxDestroy(context));
}

int main(void)
{
    int status = -1;
    meetings = mmap(NULL, USE_COUNT * sizeof *meetings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t exporter = fork();
    alarm(PATIENCE_SECONDS);
    if (!exporter)
        return export_events();
    for (enum use use = 0; use < USE_COUNT; use++)
        import_event(&meetings[use], use);
    waitpid(exporter, &status, 0);
    CHECK_EQUAL(status, 0);
    return check_summary();
}
