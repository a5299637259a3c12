/* `doorbell trace` runs a command, and reads the journal of each of its processes while they run. A process hands its
 * journal over through a socket, whose closing then tells of its end. */
#include "tools/command.h"
#include "tools/run.h"
#include "tools/trace/events.h"
#include "tools/trace/output.h"
#include "tools/trace/summary.h"
#include "tools/watch.h"
#include "util/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAUSE_MS = 5, PATIENCE_SECONDS = 2 };

struct guest {
    int connection;
    struct journal *journal;
    struct traced_process *process;
};

struct session {
    int listener;
    bool is_marked;
    ARRAY(struct guest) guests;
    uint64_t processes, refused, left_running;
    struct losses losses;
};

static int open_listener(void)
{
    uint64_t number;
    if (getentropy(&number, sizeof number))
        give_up("cannot get a random number: %m");
    char *name = format_text("doorbell-trace-%016" PRIx64, number);
    struct sockaddr_un address = socket_address(name);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, &address, sizeof address) || listen(listener, SOMAXCONN))
        give_up("cannot listen for the command's processes: %m");
    require_memory(!setenv(JOURNAL_VARIABLE, name, true));
    free(name);
    return listener;
}

/* The message is the size of a journal, which differs if the process is on another build of Doorbell. */
static struct journal *receive_journal(int connection)
{
    uint64_t bytes;
    int file;
    struct stat facts;
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){PATIENCE_SECONDS}, sizeof(struct timeval));
    if (!socket_receive(connection, &bytes, sizeof bytes, &file) || file < 0)
        return NULL;
    bool fits = bytes == sizeof(struct journal) && !fstat(file, &facts) && (uint64_t)facts.st_size == bytes;
    struct journal *journal = fits ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return journal == MAP_FAILED ? NULL : journal;
}

static void admit_guests(struct session *session)
{
    for (int connection; (connection = accept4(session->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t pid = socket_peer(connection);
        struct journal *journal = pid < 0 ? NULL : receive_journal(connection);
        if (journal) {
            require_memory(
                ARRAY_PUSH(&session->guests, (struct guest){connection, journal, process_begin(pid, journal)}));
            session->processes++;
        } else {
            close(connection);
            session->refused++;
        }
    }
}

static bool has_ended(const struct guest *guest)
{
    return recv(guest->connection, &(char){0}, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN;
}

static void dismiss(struct session *session, size_t index, bool is_over)
{
    enum { TURNS_FOR_ALL = JOURNAL_CHUNKS };
    struct guest guest = session->guests.items[index];
    guest.journal->reader_has_left = true;
    for (unsigned turn = 0; turn < TURNS_FOR_ALL && process_read(guest.process, is_over); turn++)
        continue;
    process_end(guest.process, &session->losses);
    session->left_running += !is_over;
    munmap(guest.journal, sizeof *guest.journal);
    close(guest.connection);
    ARRAY_SWAP_REMOVE(&session->guests, index);
}

static int attend(void *data)
{
    struct session *session = data;
    bool has_more = false;
    admit_guests(session);
    for (size_t i = session->guests.count; i-- > 0;) {
        if (has_ended(&session->guests.items[i]))
            dismiss(session, i, true);
        else
            has_more |= process_read(session->guests.items[i].process, false);
    }
    if (has_more)
        return 0;
    output_flush();
    return session->guests.count ? PAUSE_MS : UNTIL_READABLE;
}

static void end_session(struct session *session)
{
    admit_guests(session);
    close(session->listener);
    while (session->guests.count)
        dismiss(session, 0, has_ended(session->guests.items));
    ARRAY_FREE(&session->guests);
}

static void tell_of(uint64_t count, const char *what)
{
    if (count)
        fprintf(stderr, "%s: %" PRIu64 ".\n", what, count);
}

static void report(const struct session *session, const char *path)
{
    summary_print();
    if (session->processes)
        fprintf(stderr, "\nThe trace of %" PRIu64 " process%s is in %s. Open it at https://ui.perfetto.dev.\n",
                session->processes, session->processes == 1 ? "" : "es", path);
    else
        fprintf(stderr, "doorbell trace: no process of the command called %s or NVTX, so %s has no events.\n",
                session->is_marked ? "cuProfilerStart" : "CUDA", path);
    tell_of(session->losses.dropped, "Records that were dropped, since they came faster than they could be written");
    tell_of(session->losses.unfinished, "Pieces of work that had not ended when their process or context did");
    tell_of(session->left_running, "Processes that outlive the command, and are traced no further");
    tell_of(session->refused, "Processes that are left out, as another user's or on another build of Doorbell");
}

static int trace(int count, char **arguments)
{
    enum { SOFT = 1, GPU, GPUS, MARKED };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"soft", no_argument, NULL, SOFT},
        {"gpu", required_argument, NULL, GPU},    {"gpus", required_argument, NULL, GPUS},
        {"marked", no_argument, NULL, MARKED},    LAST_OPTIONS,
    };
    bool soft = false, marked = false;
    const char *path = NULL, *gpu = NULL, *gpus = NULL;
    for (int option; (option = next_option(count, arguments, "+:o:", options)) != -1;) {
        switch (option) {
        case SOFT: soft = true; break;
        case GPU: gpu = optarg; break;
        case GPUS: gpus = optarg; break;
        case MARKED: marked = true; break;
        default: path = optarg;
        }
    }
    if (optind == count || !path)
        give_up("no %s; try `doorbell trace -o trace.json -- ./program`", path ? "command to trace" : "file to write");
    run_prepare(soft, gpu, gpus);
    char *injection = format_text("%s/libcupti.so.13", stack_folder());
    require_memory(!setenv("NVTX_INJECTION64_PATH", injection, true));
    free(injection);
    require_memory(!(marked ? setenv(MARKS_VARIABLE, "1", true) : unsetenv(MARKS_VARIABLE)));
    struct session session = {open_listener(), marked};
    output_open(path);

    events_start_clock();
    struct child child = child_start(arguments + optind);
    (child.has_started ? output_start : output_abandon)();
    int status = child_watch(&child, session.listener, attend, &session);
    if (!child.has_started)
        return status;
    end_session(&session);
    int error = output_close();
    report(&session, path);
    if (error)
        give_up("cannot write all of %s: %s", path, strerror(error));
    return status;
}

const struct command trace_command = {
    .name = "trace",
    .summary = "run a command, and write a timeline of its calls and its GPU work",
    .help =
        "Usage: doorbell trace [OPTION]... -o FILE -- COMMAND [ARGUMENT]...\n"
        "Runs a command and its children on this stack, writes what they and their GPUs did as Chrome trace JSON,\n"
        "and prints a summary on stderr. Perfetto opens the file. The exit status is the command's.\n\n"
        "  -o, --output FILE  where to write the trace\n"
        "  --marked           record calls and work only between cuProfilerStart and cuProfilerStop\n"
        "  --soft             use the software GPU, which counts each kernel's instructions and accesses\n"
        "  --gpu NAME         with --soft: which, by card or architecture, such as rtx4090 or sm_89 (default h100)\n"
        "  --gpus N           with --soft: how many, from 1 to 8\n",
    .main = trace,
};
