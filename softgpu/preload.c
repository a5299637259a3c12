/* The functions of the C library that this library stands in for. All that is not about a node of the GPUs
 * passes straight through, without a lock. */
#undef _FORTIFY_SOURCE   /* its wrappers would clash with these definitions */
#undef _FILE_OFFSET_BITS /* each name is defined as it is written */

#include "kmd-interface/abi/escapes.h"
#include "softgpu/module/nodes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The C library names its parameters as no program may. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* RTLD_NEXT counts from the caller of the C library's dlsym. Through another library's wrapper of dlsym it would find
 * our own definition again, so this asks for the C library's by its version. */
static void *next_symbol(void *_Atomic *cache, const char *name)
{
    void *symbol = *cache;
    if (!symbol) {
        __typeof__(&dlsym) look_up = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
        *cache = symbol = look_up(RTLD_NEXT, name);
    }
    return symbol;
}

/* The definition that this library hides */
#define NEXT(function)                                           \
    ({                                                           \
        static void *_Atomic cache;                              \
        (__typeof__(&(function)))next_symbol(&cache, #function); \
    })

/* The last argument of open is there only if a file may be created. */
#define MODE_AFTER(flags)                                                                                  \
    ({                                                                                                     \
        va_list arguments;                                                                                 \
        va_start(arguments, flags);                                                                        \
        mode_t mode = (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0; \
        va_end(arguments);                                                                                 \
        mode;                                                                                              \
    })

/* What fortified programs call */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t bytes);

/* What programs call that were built for a C library before 2.33, as conda's Python is */
int __xstat(int version, const char *path, struct stat *status);
int __xstat64(int version, const char *path, struct stat64 *status);

EXPORT int open(const char *path, int flags, ...)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(open)(path, flags, MODE_AFTER(flags));
}

EXPORT int open64(const char *path, int flags, ...)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(open64)(path, flags, MODE_AFTER(flags));
}

EXPORT int __open_2(const char *path, int flags)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(__open_2)(path, flags);
}

EXPORT int __open64_2(const char *path, int flags)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(__open64_2)(path, flags);
}

EXPORT int openat(int folder, const char *path, int flags, ...)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(openat)(folder, path, flags, MODE_AFTER(flags));
}

EXPORT int openat64(int folder, const char *path, int flags, ...)
{
    return is_node_path(path) ? node_open(path, flags) : NEXT(openat64)(folder, path, flags, MODE_AFTER(flags));
}

/* A node that exists looks like /dev/null: a character device that anyone may read and write. */
static const char *stand_in(const char *path)
{
    return !is_node_path(path) ? path : node_exists(path) ? "/dev/null" : "";
}

EXPORT int access(const char *path, int mode)
{
    return NEXT(access)(stand_in(path), mode);
}

EXPORT int stat(const char *path, struct stat *status)
{
    return NEXT(stat)(stand_in(path), status);
}

EXPORT int stat64(const char *path, struct stat64 *status)
{
    return NEXT(stat64)(stand_in(path), status);
}

EXPORT int __xstat(UNUSED int version, const char *path, struct stat *status)
{
    return NEXT(stat)(stand_in(path), status);
}

EXPORT int __xstat64(UNUSED int version, const char *path, struct stat64 *status)
{
    return NEXT(stat64)(stand_in(path), status);
}

EXPORT int fstat(int fd, struct stat *status)
{
    int result = NEXT(fstat)(fd, status);
    return !result && status->st_size == VIDEO_FILE_BYTES ? stat(RM_CONTROL_NODE, status) : result;
}

EXPORT int fstat64(int fd, struct stat64 *status)
{
    int result = NEXT(fstat64)(fd, status);
    return !result && status->st_size == VIDEO_FILE_BYTES ? stat64(RM_CONTROL_NODE, status) : result;
}

EXPORT int close(int fd)
{
    if (is_node_descriptor(fd))
        node_close(fd);
    return NEXT(close)(fd);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return is_node_descriptor(fd) ? node_ioctl(fd, request, argument) : NEXT(ioctl)(fd, request, argument);
}

EXPORT void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if (!(flags & MAP_ANONYMOUS) && is_node_descriptor(fd))
        return node_mmap(address, bytes, protection, flags, fd, offset);
    return NEXT(mmap)(address, bytes, protection, flags, fd, offset);
}

EXPORT void *mmap64(void *address, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    return mmap(address, bytes, protection, flags, fd, offset);
}

/* As with the real module, the poll that reports an event also clears it. */
static int clear_events(int ready, const struct pollfd *fds, nfds_t count)
{
    for (nfds_t i = 0; ready > 0 && i < count; i++)
        if (fds[i].revents & POLLIN && is_node_descriptor(fds[i].fd))
            node_clear_event(fds[i].fd);
    return ready;
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    return clear_events(NEXT(poll)(fds, count, timeout), fds, count);
}

EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t bytes)
{
    return clear_events(NEXT(__poll_chk)(fds, count, timeout, bytes), fds, count);
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    return clear_events(NEXT(ppoll)(fds, count, timeout, mask), fds, count);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
