#include "tools/watch.h"

#include "tools/command.h"
#include "tools/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OF_SIGNALS = 128 };

struct child child_start(char **command)
{
    static const int taken[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&signals, taken[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    int failure[2];
    char sign = 0;
    struct child child = {.signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)};
    if (child.signals < 0 || pipe2(failure, O_CLOEXEC) || (child.pid = fork()) < 0)
        give_up("cannot start a process: %m");
    if (!child.pid) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(command[0], command);
        UNUSED ssize_t written = write(failure[1], &sign, sizeof sign);
        run_become(command); /* which fails alike, and says why */
    }
    close(failure[1]);
    child.has_started = read(failure[0], &sign, sizeof sign) != sizeof sign;
    close(failure[0]);
    return child;
}

int child_watch(struct child *child, int descriptor, int (*attend)(void *data), void *data)
{
    struct pollfd sources[] = {{descriptor, POLLIN}, {child->signals, POLLIN}};
    int status = 0;
    while (!waitpid(child->pid, &status, WNOHANG)) {
        poll(sources, COUNT_OF(sources), attend(data));
        /* A terminal has sent its signal to the command too. */
        for (struct signalfd_siginfo got; sources[1].revents && read(child->signals, &got, sizeof got) > 0;)
            if (got.ssi_signo != SIGCHLD && got.ssi_code != SI_KERNEL)
                kill(child->pid, (int)got.ssi_signo);
    }
    close(child->signals);
    return WIFSIGNALED(status) ? STATUS_OF_SIGNALS + WTERMSIG(status) : WEXITSTATUS(status);
}
