/* A thread of its own reads the userfaultfd and passes the touches on through a pipe. It takes no lock, because moving
 * trapped pages with mremap returns only when that event has been read. */
#include "libcuda/managed/traps.h"

#include "libcuda/base/clock.h"
#include "util/log.h"
#include "util/thread.h"
#include "util/userfault.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* UFFDIO_REGISTER_MODE_MINOR, for pages that exist and are not mapped. The system's headers may be older. */
enum { MODE_MINOR = 1 << 2 };

enum { READING_END, WRITING_END, PIPE_ENDS };

static int userfault = -1, touches[PIPE_ENDS];

static bool pass_on(uint64_t address)
{
    return write(touches[WRITING_END], &address, sizeof address) == sizeof address;
}

static void *read_events(UNUSED void *argument)
{
    for (struct uffd_msg event;;) {
        if (read(userfault, &event, sizeof event) != sizeof event) {
            if (errno == EINTR)
                continue;
            return NULL;
        }
        uint64_t page = align_down(event.arg.pagefault.address, KMD_HOST_PAGE_BYTES);
        if (event.event == UFFD_EVENT_PAGEFAULT && !pass_on(page))
            trap_wake((struct range){page, KMD_HOST_PAGE_BYTES}); /* the pipe is full, so it must come again */
    }
}

static bool start_reading(void)
{
    pthread_t thread;
    if (pipe2(touches, O_CLOEXEC | O_NONBLOCK))
        return false;
    if (thread_start(&thread, read_events, NULL))
        return !pthread_detach(thread);
    close(touches[READING_END]);
    close(touches[WRITING_END]);
    return false;
}

bool traps_start(void)
{
    if (userfault >= 0)
        return true;
    const struct userfault_obstacle *obstacle = userfault_open(&userfault);
    if (obstacle) {
        log_note("managed memory stays on the host, since %s; %s", obstacle->cause, obstacle->remedy);
        return false;
    }
    if (start_reading())
        return true;
    log_note("managed memory stays on the host, for want of a thread or a pipe; raise `ulimit -u` and `ulimit -n`");
    close(userfault);
    userfault = -1;
    return false;
}

bool trap_set(struct range range)
{
    struct uffdio_register request = {{range.start, range.bytes}, UFFDIO_REGISTER_MODE_MISSING | MODE_MINOR};
    if (!ioctl(userfault, UFFDIO_REGISTER, &request) && !madvise((void *)range.start, range.bytes, MADV_DONTNEED))
        return true;
    log_note("the pages at %#lx cannot be watched, as after mlock: %m", range.start);
    trap_lift(range);
    return false;
}

/* If it fails, the next touch is reported too, and the caller can try again. */
void trap_lift(struct range range)
{
    ioctl(userfault, UFFDIO_UNREGISTER, &(struct uffdio_range){range.start, range.bytes});
    trap_wake(range);
}

void trap_wake(struct range range)
{
    ioctl(userfault, UFFDIO_WAKE, &(struct uffdio_range){range.start, range.bytes});
}

uint64_t traps_next_touch(int64_t timeout_ns)
{
    const struct timespec timeout = {timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND};
    uint64_t address;
    ppoll(&(struct pollfd){touches[READING_END], POLLIN}, 1, timeout_ns == TRAPS_FOR_EVER ? NULL : &timeout, NULL);
    return read(touches[READING_END], &address, sizeof address) == sizeof address ? address : 0;
}

/* A full pipe wakes the reader as well. */
void traps_interrupt(void)
{
    pass_on(0);
}
