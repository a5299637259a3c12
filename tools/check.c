/* `doorbell check` runs a command on the software GPU with the checker on. Its processes send their findings through a
 * FIFO, so that they arrive even where a test runner has captured stderr, and this one stays to gather them. */
#include "softgpu/check/findings.h"
#include "tools/command.h"
#include "tools/findings.h"
#include "tools/run.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OF_SIGNALS = 128 }; /* as a shell has it */

/* These make each tensor an allocation of its own, freed when the program drops it. The user's own values stay. */
static const char *const allocator_variables[][2] = {
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
    {"TF_GPU_ALLOCATOR", "cuda_malloc"},
    {"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0"},
};

struct mailbox {
    char *folder, *path;
    int fifo;
};

static struct mailbox open_mailbox(void)
{
    const char *temporary = getenv("TMPDIR");
    char *pattern = format_text("%s/doorbell-check-XXXXXX", temporary && *temporary ? temporary : P_tmpdir);
    struct mailbox mailbox = {mkdtemp(pattern) ? realpath(pattern, NULL) : NULL};
    if (!mailbox.folder)
        give_up("cannot make %s: %m; set TMPDIR to a folder that may be written", pattern);
    free(pattern);
    mailbox.path = format_text("%s/findings", mailbox.folder);
    if (mkfifo(mailbox.path, S_IRUSR | S_IWUSR) ||
        (mailbox.fifo = open(mailbox.path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        give_up("cannot make the FIFO %s: %m", mailbox.path);
    return mailbox;
}

static void empty_mailbox(const struct mailbox *mailbox)
{
    char bytes[PIPE_BUF];
    for (ssize_t count; (count = read(mailbox->fifo, bytes, sizeof bytes)) > 0;)
        findings_receive(bytes, count);
}

static void close_mailbox(struct mailbox *mailbox)
{
    unlink(mailbox->path);
    rmdir(mailbox->folder);
    empty_mailbox(mailbox);
    close(mailbox->fifo);
    free(mailbox->path);
    free(mailbox->folder);
}

/* Gives the command's status. */
static int watch(char **command, const struct mailbox *mailbox)
{
    static const int taken[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&signals, taken[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    struct pollfd sources[] = {{mailbox->fifo, POLLIN}, {signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN}};
    pid_t child = sources[1].fd < 0 ? -1 : fork();
    if (child < 0)
        give_up("cannot start a process: %m");
    if (!child) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        run_become(command);
    }
    int status = 0;
    while (!waitpid(child, &status, WNOHANG)) {
        poll(sources, COUNT_OF(sources), -1);
        empty_mailbox(mailbox);
        /* A terminal has sent its signal to the command too. */
        for (struct signalfd_siginfo got; read(sources[1].fd, &got, sizeof got) > 0;)
            if (got.ssi_signo != SIGCHLD && got.ssi_code != SI_KERNEL)
                kill(child, (int)got.ssi_signo);
    }
    close(sources[1].fd);
    return WIFSIGNALED(status) ? STATUS_OF_SIGNALS + WTERMSIG(status) : WEXITSTATUS(status);
}

static void set_switch(const char *name, bool is_on)
{
    require_memory(!setenv(name, is_on ? "1" : "0", true));
}

static int check(int count, char **arguments)
{
    enum { GPU = 1, GPUS, JSON, SUPPRESSIONS, STRICT, LEAKS, LIBRARIES, OPTION_COUNT };
    static const struct option options[] = {
        {"gpu", required_argument, NULL, GPU},       {"gpus", required_argument, NULL, GPUS},
        {"json", required_argument, NULL, JSON},     {"suppressions", required_argument, NULL, SUPPRESSIONS},
        {"strict", no_argument, NULL, STRICT},       {"leaks", no_argument, NULL, LEAKS},
        {"libraries", no_argument, NULL, LIBRARIES}, LAST_OPTIONS,
    };
    const char *given[OPTION_COUNT] = {0};
    for (int option; (option = next_option(count, arguments, "+:", options)) != -1;) {
        given[option] = optarg ?: "";
        if (option == SUPPRESSIONS)
            findings_read_suppressions(optarg);
    }
    if (optind == count)
        give_up("no command to check; try `doorbell check -- ./program`");
    run_prepare(true, given[GPU], given[GPUS]);
    set_switch(CHECK_STRICT_VARIABLE, given[STRICT]);
    set_switch(CHECK_LEAKS_VARIABLE, given[LEAKS]);
    set_switch(CHECK_LIBRARIES_VARIABLE, given[LIBRARIES]);
    for (size_t i = 0; i < COUNT_OF(allocator_variables); i++)
        require_memory(!setenv(allocator_variables[i][0], allocator_variables[i][1], false));
    FILE *json = given[JSON] ? fopen(given[JSON], "we") : NULL;
    if (given[JSON] && !json)
        give_up("cannot write %s: %m", given[JSON]);

    struct mailbox mailbox = open_mailbox();
    require_memory(!setenv(CHECK_VARIABLE, mailbox.path, true));
    int status = watch(arguments + optind, &mailbox);
    close_mailbox(&mailbox);
    if (json) {
        dup2(fileno(json), STDOUT_FILENO);
        fclose(json);
        findings_print_json(status);
    }
    return findings_summarise() ? EXIT_FAILURE : status;
}

#define X(name, text) "  " text "\n"
const struct command check_command = {
    .name = "check",
    .summary = "run a command on the software GPU, and report its kernels' bugs",
    .help = "Usage: doorbell check [OPTION]... -- COMMAND [ARGUMENT]...\n"
            "Runs a command and its children on the software GPU, and reports their CUDA bugs on stderr.\n"
            "The exit status is 1 if there are any, else the command's. Compile with -lineinfo to get source lines.\n\n"
            "  --gpu NAME           which software GPU, such as rtx4090 or sm_86 (default h100)\n"
            "  --gpus N             how many, from 1 to 8\n"
            "  --json FILE          write the findings there too\n"
            "  --suppressions FILE  silence the findings that match one of its lines, KIND:TEXT\n"
            "  --strict             report every read of uninitialised memory, even if it is only copied\n"
            "  --leaks              report what is not freed at exit\n"
            "  --libraries          report every kind of finding in NVIDIA's libraries too\n\n"
            "The kinds of finding are:\n" FINDING_KINDS(X),
    .main = check,
};
#undef X
