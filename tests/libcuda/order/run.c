/* Runs a program on the driver that the process has, and compares what its steps saw with what the model says. */
#include "tests/libcuda/order/run.h"
#include "tests/libcuda/order/model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_US = 50, HOST_PAGE_BYTES = 4096, MOST_REPORTS = 5 };

struct runner runner;

static void enter_context(int context)
{
    REQUIRE(cuCtxSetCurrent(runner.contexts[context]));
}

/* Where the cards allow it, copies between them are then done by the engines, and else by way of the host. */
static void enable_peer_access(int context, int peer)
{
    int can_access;
    CUmemoryPool pool;
    REQUIRE(cuDeviceCanAccessPeer(&can_access, device_of(context), device_of(peer)));
    if (!can_access)
        return;
    enter_context(context);
    REQUIRE(cuCtxEnablePeerAccess(runner.contexts[peer], 0));
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, device_of(peer)));
    REQUIRE(cuMemPoolSetAccess(
        pool, &(CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, device_of(context)}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        1));
}

unsigned runner_start(unsigned devices, unsigned patience_ms)
{
    int present;
    REQUIRE(cuInit(0));
    REQUIRE(cuDeviceGetCount(&present));
    devices = MIN(devices, (unsigned)present);
    for (int context = 0; context < MAX_CONTEXTS && device_of(context) < (int)devices; context++) {
        if (context && device_of(context) == device_of(context - 1))
            REQUIRE(cuCtxCreate(&runner.contexts[context], NULL, 0, device_of(context)));
        else
            REQUIRE(cuDevicePrimaryCtxRetain(&runner.contexts[context], device_of(context)));
        enter_context(context);
        load_kernels(context);
        runner.context_count++;
    }
    for (int context = 0; context < (int)runner.context_count; context++)
        for (int peer = 0; peer < (int)runner.context_count; peer++)
            if (device_of(context) != device_of(peer))
                enable_peer_access(context, peer);
    REQUIRE(cuMemHostAlloc((void **)&runner.board, sizeof *runner.board,
                           CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    watchdog_start(patience_ms);
    return devices;
}

/* ---- Objects ---- */

static void allocate(int index, CUstream stream)
{
    enum memory memory = runner.program->buffers[index].memory;
    size_t bytes = bytes_of(index);
    void *host = NULL;
    switch (memory) {
    case DEVICE: REQUIRE(cuMemAlloc(&runner.addresses[index], bytes)); return;
    case MANAGED: REQUIRE(cuMemAllocManaged(&runner.addresses[index], bytes, CU_MEM_ATTACH_GLOBAL)); return;
    case POOL:
    case GRAPH_OWNED: REQUIRE(cuMemAllocAsync(&runner.addresses[index], bytes, stream)); return;
    case PINNED: REQUIRE(cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)); break;
    case REGISTERED:
    case PAGEABLE: host = aligned_alloc(HOST_PAGE_BYTES, align_up(bytes, HOST_PAGE_BYTES)); break;
    }
    REQUIRE(host ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    if (memory == REGISTERED)
        REQUIRE(cuMemHostRegister(host, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    runner.addresses[index] = address_of(host);
}

static void release(int index)
{
    switch (runner.program->buffers[index].memory) {
    case PINNED: REQUIRE(cuMemFreeHost(host_words(index))); break;
    case REGISTERED: REQUIRE(cuMemHostUnregister(host_words(index))); /* fall through */
    case PAGEABLE: free(host_words(index)); break;
    default: REQUIRE(cuMemFree(runner.addresses[index])); break;
    }
}

static void initialize(int index)
{
    const struct buffer *buffer = &runner.program->buffers[index];
    uint32_t word = runner.salt | (FIRST_INITIAL_VALUE + index);
    if (!is_on_host(buffer))
        REQUIRE(cuMemsetD32(runner.addresses[index], word, buffer->words));
    for (unsigned probe = 0; is_on_host(buffer) && probe < probe_count(buffer); probe++)
        host_words(index)[probe * probe_stride(buffer)] = word;
}

static void create_stream(int index)
{
    enum stream_kind kind = runner.program->streams[index].kind;
    if (kind < BLOCKING)
        runner.streams[index] = kind == LEGACY ? NULL : CU_STREAM_PER_THREAD;
    else
        REQUIRE(cuStreamCreate(&runner.streams[index], kind == BLOCKING ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
}

static void create_event(int index)
{
    static const unsigned flags[] = {
        [UNTIMED] = CU_EVENT_DISABLE_TIMING, [INTERPROCESS] = CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS};
    REQUIRE(cuEventCreate(&runner.events[index], flags[runner.program->events[index].kind]));
}

static void synchronize_all(void)
{
    for (unsigned context = 0; context < runner.context_count; context++) {
        enter_context(context);
        REQUIRE(cuCtxSynchronize());
    }
}

static void create_objects(const struct program *program)
{
    for (unsigned i = 0; i < program->buffer_count; i++) {
        enter_context(program->buffers[i].context);
        if (!program->buffers[i].transient) {
            allocate(i, NULL);
            initialize(i);
        }
    }
    for (unsigned i = 0; i < program->stream_count; i++) {
        enter_context(program->streams[i].context);
        create_stream(i);
    }
    for (unsigned i = 0; i < program->event_count; i++) {
        enter_context(program->events[i].context);
        create_event(i);
    }
    for (const struct step *step = program->steps; step < program->steps + program->step_count; step++) {
        enter_context(context_of(program, step));
        if (step->kind == LAUNCH && !runner.executables[step->object])
            runner.executables[step->object] = instantiate(step->object);
    }
    synchronize_all();
}

static void destroy_objects(const struct program *program, const struct model *model)
{
    for (unsigned i = 0; i < program->graph_count; i++) {
        if (runner.executables[i])
            REQUIRE(cuGraphExecDestroy(runner.executables[i]));
        runner.executables[i] = NULL;
    }
    for (unsigned i = 0; i < program->event_count; i++)
        REQUIRE(cuEventDestroy(runner.events[i]));
    for (unsigned i = 0; i < program->stream_count; i++)
        if (program->streams[i].kind >= BLOCKING)
            REQUIRE(cuStreamDestroy(runner.streams[i]));
    for (unsigned i = 0; i < program->buffer_count; i++) {
        enter_context(program->buffers[i].context);
        if (model->buffers[i].live)
            release(i);
    }
}

/* ---- Steps ---- */

static bool is_ready(const struct step *step, CUstream stream)
{
    if (step->kind == POLL_FLAG)
        return runner.board->flags[step->object];
    CUresult query = step->object == NONE ? cuStreamQuery(stream) : cuEventQuery(runner.events[step->object]);
    if (query != CUDA_ERROR_NOT_READY)
        REQUIRE(query);
    return query == CUDA_SUCCESS;
}

static void synchronize(const struct step *step, CUstream stream)
{
    if (step->kind == POLL_FLAG || step->polls) {
        while (!is_ready(step, stream))
            usleep(POLL_US);
    } else if (step->kind == SYNC_EVENT) {
        REQUIRE(cuEventSynchronize(runner.events[step->object]));
    } else {
        REQUIRE(cuStreamSynchronize(stream));
    }
}

static void trim(int context)
{
    CUmemoryPool pool;
    REQUIRE(cuDeviceGetDefaultMemPool(&pool, device_of(context)));
    REQUIRE(cuMemPoolTrimTo(pool, 0));
}

static void prefetch(const struct step *step, CUstream stream)
{
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device_of(context_of(runner.program, step))};
    REQUIRE(cuMemPrefetchAsync(runner.addresses[step->buffer], bytes_of(step->buffer),
                               step->writes ? location : (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}, 0, stream));
}

void issue(const struct step *step, CUstream stream)
{
    struct board *board = runner.board;
    switch (step->kind) {
    case KERNEL: issue_kernel(step, stream); break;
    case HOST_FUNCTION: REQUIRE(cuLaunchHostFunc(stream, touch_on_host, bind_host_touch(step))); break;
    case HOST_ACCESS: touch_on_host(bind_host_touch(step)); break;
    case FILL: issue_fill(step, stream); break;
    case COPY: issue_copy(step, stream); break;
    case BATCH: issue_batch(step, stream); break;
    case ALLOCATE: allocate(step->buffer, stream); break;
    case FREE:
        if (step->blocking)
            release(step->buffer);
        else
            REQUIRE(cuMemFreeAsync(runner.addresses[step->buffer], stream));
        break;
    case TRIM: trim(context_of(runner.program, step)); break;
    case PREFETCH: prefetch(step, stream); break;
    case RECORD:
        for (unsigned i = 0; i < step->times; i++)
            REQUIRE(cuEventRecord(runner.events[step->object], stream));
        break;
    case WAIT: REQUIRE(cuStreamWaitEvent(stream, runner.events[step->object], 0)); break;
    case REPLACE_EVENT:
        REQUIRE(cuEventDestroy(runner.events[step->object]));
        create_event(step->object);
        break;
    case SIGNAL: REQUIRE(cuStreamWriteValue32(stream, address_of(&board->flags[step->object]), 1, 0)); break;
    case AWAIT: REQUIRE(cuStreamWaitValue32(stream, address_of(&board->flags[step->object]), 1, 0)); break;
    case HOLD:
    case GATE:
        close_gate(step->id, step->delay_us);
        REQUIRE(cuStreamWaitValue32(stream, address_of(&board->gates[step->id]), 1, 0));
        break;
    case OPEN_GATES: open_gates(); break;
    case SYNC_EVENT:
    case SYNC_STREAM:
    case POLL_FLAG: synchronize(step, stream); break;
    case QUERY_EVENT:
    case QUERY_STREAM:
        *board->log[step->id] = (struct sightings){1, {runner.salt | (is_ready(step, stream) ? READY : NOT_READY)}};
        break;
    case REPLACE_STREAM:
        REQUIRE(cuStreamDestroy(stream));
        create_stream(step->stream);
        break;
    case SYNC_CONTEXT: REQUIRE(cuCtxSynchronize()); break;
    case LAUNCH: REQUIRE(cuGraphLaunch(runner.executables[step->object], stream)); break;
    default: break;
    }
}

/* ---- The check ---- */

/* Says what is wrong, if anything is. */
static bool saw_right(int id, unsigned probe, const struct expectation *expected)
{
    const struct sightings *seen = &runner.board->log[id][probe];
    if (seen->runs != expected->runs) {
        printf("#%d ran %u times, not %u\n", id, seen->runs, expected->runs);
        return false;
    }
    for (unsigned run = 0; run < seen->runs; run++) {
        uint32_t word = seen->values[run];
        if (expected->values[run] == ANY_VALUE || word == (runner.salt | expected->values[run]))
            continue;
        printf("#%d, in run %u and probe %u, saw ", id, run + 1, probe);
        if ((word ^ runner.salt) <= UINT16_MAX)
            print_value(stdout, (value)word);
        else
            printf("%#x", word);
        printf(" instead of ");
        print_value(stdout, expected->values[run]);
        printf("\n");
        return false;
    }
    return true;
}

static void check(const struct model *model)
{
    unsigned wrong = 0;
    for (int id = 0; id < MAX_STEPS && wrong < MOST_REPORTS; id++) {
        const struct expectation *expected = &model->expected[id];
        bool right = true;
        for (unsigned probe = 0; right && probe < MAX(expected->probes, 1); probe++)
            right = saw_right(id, probe, expected);
        wrong += !right;
    }
    if (wrong)
        fail(WRONG_VALUE);
}

void run_program(const struct program *program)
{
    static struct model model;
    watchdog_enter(NONE);
    model_start(&model, program);
    for (unsigned i = 0; i < program->step_count; i++)
        model_step(&model, &program->steps[i]);

    runner.program = program;
    runner.salt += UINT16_MAX + 1;
    memset(runner.board, 0, sizeof *runner.board);
    create_objects(program);
    for (const struct step *step = program->steps; step < program->steps + program->step_count; step++) {
        watchdog_enter(step->id);
        enter_context(context_of(program, step));
        issue(step, runner.streams[step->stream]);
    }
    watchdog_enter(NONE);
    open_gates();
    synchronize_all();
    check(&model);
    destroy_objects(program, &model);
}
