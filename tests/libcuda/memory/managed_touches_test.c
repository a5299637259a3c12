/* Whatever touches managed memory that is in video memory sees the latest bytes, and loses no write. */
#include "tests/libcuda/memory/managed.h"
#include "tests/support/gate.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

enum { SPARE = 16, MARK = 1000, WRITERS = 3, ROUNDS = 150, MOST_WINDOWS = 32 };

static void test_system_calls(void)
{
    volatile uint32_t *from = new_managed_away(), *to = new_managed_away();
    int file = memfd_create("file", 0);
    add_and_wait(from);
    CHECK_EQUAL(write(file, (void *)from, BYTES), BYTES);
    CHECK_EQUAL(pread(file, (void *)to, BYTES, 0), BYTES);
    close(file);
    add_and_wait(to);
    check_and_free(from, 2);
    check_and_free(to, 3);
}

/* The driver itself is stopped at the touch, in the middle of a call. */
static void test_arguments_in_managed_memory(void)
{
    volatile uint32_t *words = new_managed_away();
    CUdeviceptr *answer = (CUdeviceptr *)&words[SPARE];
    REQUIRE(cuMemAlloc(answer, sizeof(uint32_t)));
    REQUIRE(cuMemcpyHtoD(*answer, (void *)&words[CHUNK_BYTES / sizeof *words], sizeof(uint32_t)));
    CHECK_EQUAL(word_at(*answer), 1);
    REQUIRE(cuMemFree(*answer));
    check_and_free(words, 1);
}

static void test_signal_to_a_kernel(void)
{
    volatile uint32_t *words = new_managed_away(), *mail = words + SPARE;
    int ends[2];
    uint32_t addend = MARK;
    start_answering(mail, NULL);
    CHECK(probes_hold(words, 1));
    CHECK(!pipe(ends) && write(ends[1], &addend, sizeof addend) == sizeof addend);
    CHECK_EQUAL(read(ends[0], (void *)&mail[ADDEND], sizeof addend), sizeof addend);
    add(words, NULL);
    ask(mail, 1);
    CHECK(await_word(&mail[ANSWER]));
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(mail[ANSWER], MARK + 1);
    close(ends[0]);
    close(ends[1]);
    check_and_free(words, 2);
}

/* More of it is touched during one kernel than windows stay open. */
static void test_many_windows(void)
{
    enum { PAGES = MOST_WINDOWS + 4, PAGE_WORDS = CHUNK_BYTES / sizeof(uint32_t) };
    CUdeviceptr address;
    REQUIRE(cuMemAllocManaged(&address, (size_t)PAGES * CHUNK_BYTES, CU_MEM_ATTACH_GLOBAL));
    volatile uint32_t *words = (uint32_t *)address, *mail = words + SPARE;
    REQUIRE(cuMemsetD32(address, 0, (size_t)PAGES * PAGE_WORDS));
    REQUIRE(cuCtxSynchronize());
    prefetch_to(words, (size_t)PAGES * CHUNK_BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    start_answering(mail, NULL);
    for (unsigned pass = 0; pass < 2; pass++)
        for (size_t page = 0; page < PAGES; page++)
            words[page * PAGE_WORDS] += page;
    ask(mail, 1);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(mail[ANSWER], 1);
    prefetch_to(words, (size_t)PAGES * CHUNK_BYTES, CU_MEM_LOCATION_TYPE_HOST);
    for (size_t page = 0; page < PAGES; page++)
        CHECK_EQUAL(words[page * PAGE_WORDS], 2 * page);
    REQUIRE(cuMemFree(address));
}

/* Neither a trap nor a window */
static bool is_host_memory(const volatile uint32_t *word)
{
    char line[256];
    uintptr_t low, high;
    bool is_anonymous = false;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx ", &low, &high) == 2 && low <= (uintptr_t)word && (uintptr_t)word < high)
            is_anonymous = strstr(line, "/dev/zero");
    if (maps)
        fclose(maps);
    return is_anonymous && !is_trapped(word);
}

static void add_on_host(void *argument)
{
    volatile uint32_t *words = argument;
    for (size_t probe = 0; probe < PROBES; probe++)
        words[probe * PROBE_WORDS]++;
    words[SPARE] = is_host_memory(words);
}

/* Streams that stand behind the host function do not keep the memory in video memory. */
static void test_host_function(void)
{
    volatile uint32_t *words = new_managed_away();
    CUstream first = new_stream(), second = new_stream();
    CUevent event;
    sem_t gate;
    REQUIRE(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    hold(first, &gate);
    REQUIRE(cuLaunchHostFunc(first, add_on_host, (void *)words));
    add(words, first);
    REQUIRE(cuEventRecord(event, first));
    REQUIRE(cuStreamWaitEvent(second, event, 0));
    add(words, second);
    sem_post(&gate);
    REQUIRE(cuCtxSynchronize());
    CHECK(words[SPARE]);
    check_and_free(words, 4);
    REQUIRE(cuEventDestroy(event));
    REQUIRE(cuStreamDestroy(first));
    REQUIRE(cuStreamDestroy(second));
}

/* With no fence, which is right only in the host's own pages. The stream has work that would move the memory. */
static void ask_listener(volatile uint32_t *words, CUstream stream)
{
    volatile uint32_t *mail = words + SPARE;
    CHECK(await_word(started));
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add(words, stream);
    CHECK_AWAY(words, 0);
    mail[ADDEND] = MARK;
    CHECK(is_host_memory(mail));
    atomic_store_explicit((volatile _Atomic uint32_t *)&mail[QUESTION], 1, memory_order_release);
    REQUIRE(cuCtxSynchronize());
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS);
    CHECK_EQUAL(mail[ANSWER], MARK + 1);
    check_and_free(words, 3);
}

static void test_listener(const char *name)
{
    volatile uint32_t *words = new_managed_away();
    launch_answer(name, words + SPARE, spin_ms(), NULL);
    ask_listener(words, NULL);
}

static void test_listener_in_a_graph(void)
{
    volatile uint32_t *words = new_managed_away();
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_answer("listen", words + SPARE, spin_ms(), stream);
    REQUIRE(cuStreamEndCapture(stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphLaunch(executable, stream));
    ask_listener(words, stream);
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
    REQUIRE(cuStreamDestroy(stream));
}

/* The streams stand still there, so a pause could be had. */
static void test_listener_behind_a_host_function(void)
{
    volatile uint32_t *words = new_managed_away();
    sem_t gate;
    hold(NULL, &gate);
    launch_answer("listen", words + SPARE, spin_ms(), NULL);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    sem_post(&gate);
    ask_listener(words, NULL);
}

static void test_prefetches_for_listeners(void)
{
    enum { TURNS = 6 };
    volatile uint32_t *words = new_managed_away();
    for (unsigned turn = 0; turn < TURNS; turn++) {
        launch_answer("listen", words + SPARE, 0, NULL);
        REQUIRE(cuCtxSynchronize());
        prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    }
    CHECK_AWAY(words, 0);
    check_and_free(words, 1);
}

/* A direct transfer must pin the pages, which Linux refuses for a window. A pipe stands for the file here. */
static void test_pinning_during_a_kernel(void)
{
    enum { KERNEL_MS = 400 };
    volatile uint32_t *words = new_managed_away();
    int ends[2];
    uint32_t seen = 0;
    CHECK(!pipe2(ends, O_DIRECT));
    launch_answer("answer", words + SPARE, KERNEL_MS, NULL);
    CHECK(await_word(started));
    if (CHECK_EQUAL(vmsplice(ends[1], &(struct iovec){(void *)words, sizeof seen}, 1, 0), sizeof seen))
        CHECK(read(ends[0], &seen, sizeof seen) == sizeof seen && seen == 1);
    CHECK(is_host_memory(words));
    close(ends[0]);
    close(ends[1]);
    REQUIRE(cuCtxSynchronize());
    check_and_free(words, 1);
}

static void test_wait_for_a_value(void)
{
    volatile uint32_t *words = new_managed_away();
    REQUIRE(cuStreamWaitValue32(NULL, (uintptr_t)&words[SPARE], 1, CU_STREAM_WAIT_VALUE_EQ));
    add(words, NULL);
    REQUIRE(cuStreamWriteValue32(NULL, (uintptr_t)&words[SPARE + 1], MARK, 0));
    CHECK_AWAY(words, 0);
    ask(words + SPARE, 1);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(words[SPARE + 1], MARK);
    check_and_free(words, 2);
}

/* ---- Forks ---- */

struct child {
    pid_t pid;
    int go[2];
};

/* The child checks the probes. Once it is let go, it writes the mark. It keeps no other descriptor meanwhile. */
static struct child start_child(volatile uint32_t *words, uint32_t expected, volatile uint32_t *marked)
{
    struct child child;
    char byte;
    CHECK(!pipe(child.go));
    if (!(child.pid = fork())) {
        bool is_right = probes_hold(words, expected);
        dup2(child.go[0], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        is_right &= read(STDIN_FILENO, &byte, 1) == 0;
        *marked = MARK;
        _exit(!is_right);
    }
    close(child.go[0]);
    return child;
}

static void end_child(struct child child)
{
    int status;
    close(child.go[1]);
    CHECK(waitpid(child.pid, &status, 0) == child.pid && !status);
}

static void test_fork(void)
{
    volatile uint32_t *words = new_managed_away();
    struct child child = start_child(words, 1, &words[SPARE]);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    CHECK_AWAY(words, 0);
    end_child(child);
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    CHECK_AWAY(words, CHUNKS);
    CHECK_EQUAL(word_at((uintptr_t)&words[SPARE]), MARK);
    check_and_free(words, 1);
}

/* The child writes while the kernel runs, or when it has ended. */
static void test_fork_during_a_kernel(bool child_ends_first)
{
    volatile uint32_t *words = new_managed_away(), *mail = words + SPARE;
    start_answering(mail, NULL);
    words[SPARE - 1] = 1;
    struct child child = start_child(words, 1, &mail[ADDEND]);
    if (child_ends_first)
        end_child(child);
    ask(mail, 1);
    REQUIRE(cuCtxSynchronize());
    if (!child_ends_first)
        end_child(child);
    CHECK_EQUAL(mail[ANSWER], child_ends_first ? MARK + 1 : 1);
    CHECK(mail[ADDEND] == MARK && words[SPARE - 1] == 1);
    add_and_wait(words);
    check_and_free(words, 2);
}

/* The parent's next work comes after the child's write, although the GPU has never been idle. */
static void test_work_after_a_childs_write(void)
{
    volatile uint32_t *words = new_managed_away(), *mail = words + SPARE, *marked = &words[CHUNK_BYTES / sizeof *words];
    CUstream stream = new_stream();
    REQUIRE(cuMemsetD32Async((uintptr_t)&marked[1], 0, 1, stream));
    REQUIRE(cuStreamSynchronize(stream));
    start_answering(mail, NULL);
    end_child(start_child(words, 1, &marked[1]));
    REQUIRE(cuMemsetD32Async((uintptr_t)&marked[1], MARK + 1, 1, stream));
    REQUIRE(cuStreamSynchronize(stream));
    ask(mail, 1);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(marked[1], MARK + 1);
    check_and_free(words, 1);
    REQUIRE(cuStreamDestroy(stream));
}

/* ---- All at once ---- */

struct writer {
    pthread_t thread;
    volatile uint32_t *words;
    uint32_t passes;
};

static _Atomic bool is_over;

static void *write_on(void *argument)
{
    struct writer *writer = argument;
    for (; !is_over; writer->passes++) {
        for (size_t probe = 0; probe < PROBES; probe++)
            writer->words[probe * PROBE_WORDS]++;
        usleep(writer->passes % 8 * POLL_US / 2);
    }
    return NULL;
}

static void *launch_on(void *argument)
{
    struct writer *writer = argument;
    use_primary_context();
    CUstream stream = new_stream();
    for (; !is_over; writer->passes++) {
        add(writer->words, stream);
        if (writer->passes % 4 == 0)
            REQUIRE(cuStreamSynchronize(stream));
    }
    REQUIRE(cuStreamSynchronize(stream));
    REQUIRE(cuStreamDestroy(stream));
    return NULL;
}

/* Threads and kernels count up words of their own in the same pages, which are sent back and forth meanwhile. */
static void test_races(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    struct writer writers[WRITERS];
    is_over = false;
    for (unsigned i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.words = words + 1 + i};
        CHECK(!pthread_create(&writers[i].thread, NULL, i ? write_on : launch_on, &writers[i]));
    }
    for (unsigned round = 0; round < ROUNDS; round++) {
        prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
        add(words, NULL);
        usleep(round % 4 * POLL_US);
    }
    is_over = true;
    for (unsigned i = 0; i < WRITERS; i++) {
        pthread_join(writers[i].thread, NULL);
        CHECK(probes_hold(writers[i].words, writers[i].passes));
    }
    REQUIRE(cuCtxSynchronize());
    check_and_free(words, ROUNDS);
}

int main(void)
{
    struct sigaction before, after;
    sigaction(SIGSEGV, NULL, &before);
    start_managed_test();
    test_system_calls();
    test_arguments_in_managed_memory();
    test_signal_to_a_kernel();
    test_many_windows();
    test_host_function();
    test_listener("listen");
    test_listener("listen_by_acquire");
    test_listener("listen_by_atomic");
    test_listener_in_a_graph();
    test_listener_behind_a_host_function();
    test_prefetches_for_listeners();
    test_pinning_during_a_kernel();
    test_wait_for_a_value();
    test_fork();
    test_fork_during_a_kernel(true);
    test_fork_during_a_kernel(false);
    test_work_after_a_childs_write();
    test_races();
    CHECK(!sigaction(SIGSEGV, NULL, &after) && after.sa_handler == before.sa_handler);
    return check_summary();
}
