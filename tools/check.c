/* `doorbell check` runs a command on the software GPU with the checker on. Its processes send their findings through a
 * FIFO, so that they arrive even where a test runner has captured stderr, and this one stays to gather them. */
#include "softgpu/check/findings.h"
#include "tools/command.h"
#include "tools/findings.h"
#include "tools/run.h"
#include "tools/watch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static int empty_mailbox(void *data)
{
    const struct mailbox *mailbox = data;
    char bytes[PIPE_BUF];
    for (ssize_t count; (count = read(mailbox->fifo, bytes, sizeof bytes)) > 0;)
        findings_receive(bytes, count);
    return UNTIL_READABLE;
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
    const struct report_file json = given[JSON] ? report_file_open(given[JSON]) : (struct report_file){0};

    struct mailbox mailbox = open_mailbox();
    require_memory(!setenv(CHECK_VARIABLE, mailbox.path, true));
    struct child child = child_start(arguments + optind);
    int error = json.path && child.has_started ? report_file_empty(&json) : 0;
    int status = child_watch(&child, mailbox.fifo, empty_mailbox, &mailbox);
    close_mailbox(&mailbox);
    if (error)
        give_up("cannot write %s: %s", json.path, strerror(error));
    if (json.path && child.has_started) {
        dup2(json.fd, STDOUT_FILENO);
        findings_print_json(status);
    } else if (json.path) {
        report_file_abandon(&json);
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
