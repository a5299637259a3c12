/* Preloaded, it cuts the first write to a file short. Then the disk is full, or the signal in WRITE_FAULT comes. */
#include "util/macros.h"
#include "util/numbers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORT ssize_t write(int fd, const void *data, size_t size)
{
    static unsigned writes;
    int signal_number = (int)strtol(getenv("WRITE_FAULT") ?: "", NULL, DECIMAL);
    if (fd > STDERR_FILENO && !writes++) {
        size /= 2;
    } else if (fd > STDERR_FILENO && signal_number) {
        raise(signal_number);
    } else if (fd > STDERR_FILENO) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_write, fd, data, size);
}
