#include "util/userfault.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.1 and 5.14. The system's headers may be older. */
#define NEW_USERFAULT_FD _IO(UFFDIO, 0)
enum { FEATURE_MINOR_SHMEM = 1 << 10 };

static const struct userfault_obstacle forbidden = {
    "this process may not use userfaultfd",
    "ask the administrator for access to /dev/userfaultfd, or for `sysctl vm.unprivileged_userfaultfd=1`; a container "
    "needs `--device /dev/userfaultfd`"};
static const struct userfault_obstacle absent = {"this system has no userfaultfd for shared memory",
                                                 "use Linux 5.14 or later, outside a sandbox that hides it"};
static const struct userfault_obstacle exhausted = {"no descriptor is left for userfaultfd", "raise `ulimit -n`"};

static int open_by_device(void)
{
    int node = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
    if (node < 0)
        return node;
    int fd = ioctl(node, NEW_USERFAULT_FD, O_CLOEXEC);
    close(node);
    return fd;
}

/* Anyone may have the kind that hears only of the program's own touches, but `read` into such memory would fail. */
const struct userfault_obstacle *userfault_open(int *fd)
{
    *fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    int failure = errno;
    if (*fd < 0 && (*fd = open_by_device()) < 0)
        return failure == EPERM || failure == EACCES ? &forbidden : failure == EMFILE ? &exhausted : &absent;
    struct uffdio_api api = {UFFD_API, FEATURE_MINOR_SHMEM | UFFD_FEATURE_MISSING_SHMEM | UFFD_FEATURE_EVENT_REMAP};
    if (!ioctl(*fd, UFFDIO_API, &api))
        return NULL;
    close(*fd);
    *fd = -1;
    return &absent;
}
