/* Writing files so that a failure loses nothing: a full disk, a size limit and a signal all leave the old content. */
#include "util/file.h"
#include "util/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LINKS = 40, WRITE_FLAGS = O_WRONLY | O_CLOEXEC | O_NOCTTY, NAME_BYTES = 64 };

/* A name in a folder, after all symbolic links */
struct place {
    int folder;
    char name[PATH_MAX];
    bool is_descriptor; /* a link of /proc, as /dev/stdout is: it stands for an open file, not for a path */
};

bool file_may_reach(uint64_t bytes)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_FSIZE, &limit) && bytes <= limit.rlim_cur;
}

static int close_after(int fd, int failure)
{
    return close(fd) && !failure ? errno : failure;
}

/* Opens the folder part of the name, and leaves the last part. */
static int enter_folder(struct place *place)
{
    char *last = basename(place->name), folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(last - place->name), place->name);
    int inner = openat(place->folder, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (inner < 0)
        return errno;
    if (place->folder >= 0)
        close(place->folder);
    place->folder = inner;
    memmove(place->name, last, strlen(last) + 1);
    return 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static int follow_links(const char *path, struct place *place)
{
    if (snprintf(place->name, sizeof place->name, "%s", path) >= (int)sizeof place->name)
        return ENAMETOOLONG;
    for (unsigned links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        struct statfs system;
        int failure = enter_folder(place);
        ssize_t length = failure ? -1 : readlinkat(place->folder, place->name, target, sizeof target - 1);
        if (length < 0)
            return failure;
        place->is_descriptor = !fstatfs(place->folder, &system) && system.f_type == PROC_SUPER_MAGIC;
        if (place->is_descriptor)
            return 0;
        memcpy(place->name, target, length);
        place->name[length] = 0;
    }
    return ELOOP;
}

/* Writes at the descriptor's position, or refuses if that would pass the size limit. */
static int write_on(int fd, const void *data, size_t size)
{
    struct stat status;
    if (!fstat(fd, &status) && S_ISREG(status.st_mode) && !file_may_reach(status.st_size + size))
        return EFBIG;
    return file_write_exactly(fd, data, size);
}

int file_append(const char *path, const void *data, size_t size)
{
    int fd = open(path, WRITE_FLAGS | O_CREAT | O_APPEND, DEFFILEMODE);
    return fd < 0 ? errno : close_after(fd, write_on(fd, data, size));
}

/* Opening /dev/stdout anew would start at the file's beginning, even after `>>`, and fails for a socket. */
static int write_to_descriptor(const struct place *place, const struct stat *wanted, const void *data, size_t size)
{
    struct stat own;
    int fd = (int)strtol(place->name, NULL, DECIMAL);
    if (!fstat(fd, &own) && own.st_dev == wanted->st_dev && own.st_ino == wanted->st_ino)
        return write_on(fd, data, size);
    fd = openat(place->folder, place->name, WRITE_FLAGS | O_APPEND);
    return fd < 0 ? errno : close_after(fd, write_on(fd, data, size));
}

/* `old` is the file that is replaced, or NULL. */
static int write_and_rename(const struct place *place, const struct stat *old, const void *data, size_t size)
{
    char unfinished[NAME_BYTES];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(unfinished, sizeof unfinished, ".doorbell-%x-%x", (unsigned)gettid(), (unsigned)now.tv_nsec);
    int fd = openat(place->folder, unfinished, WRITE_FLAGS | O_CREAT | O_EXCL, old ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (fd < 0)
        return errno;
    /* Only root can keep another's ownership. Rights that were one group's do not go to another. */
    bool keeps_group = old && (!fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, -1, old->st_gid));
    if (old)
        fchmod(fd, old->st_mode & (keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    int failure = close_after(fd, file_write_exactly(fd, data, size) ?: fdatasync(fd) ? errno : 0);
    if (!failure && renameat(place->folder, unfinished, place->folder, place->name))
        failure = errno;
    if (failure)
        unlinkat(place->folder, unfinished, 0);
    return failure;
}

/* For a file that may be written but not replaced. The room is taken before the first byte changes. */
static int overwrite(int fd, const struct stat *old, const void *data, size_t size)
{
    int failure = (off_t)size > old->st_size ? posix_fallocate(fd, old->st_size, (off_t)size - old->st_size) : 0;
    failure = failure ?: file_write_exactly(fd, data, size);
    return ftruncate(fd, failure ? old->st_size : (off_t)size) && !failure ? errno : failure;
}

/* `fd` is the old file, or -1. Signals wait, so that none leaves the unfinished file behind. */
static int replace(const struct place *place, int fd, const struct stat *old, const void *data, size_t size)
{
    if (!file_may_reach(size))
        return EFBIG;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = write_and_rename(place, old, data, size);
    if (old && (failure == EACCES || failure == EPERM || failure == EBUSY || failure == EROFS))
        failure = overwrite(fd, old, data, size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static int write_to_place(const char *path, const struct place *place, const void *data, size_t size)
{
    struct stat old;
    if (place->is_descriptor)
        return stat(path, &old) ? errno : write_to_descriptor(place, &old, data, size);
    /* Opening the path lets the system judge the file's permissions and the links to it. */
    int fd = open(path, WRITE_FLAGS);
    if (fd < 0)
        return errno == ENOENT && *place->name ? replace(place, -1, NULL, data, size) : errno;
    int failure = fstat(fd, &old) ? errno : 0;
    if (!failure)
        failure = S_ISREG(old.st_mode) ? replace(place, fd, &old, data, size) : file_write_exactly(fd, data, size);
    return close_after(fd, failure);
}

int file_write(const char *path, const void *data, size_t size)
{
    struct place place = {.folder = AT_FDCWD};
    int failure = follow_links(path, &place) ?: write_to_place(path, &place, data, size);
    if (place.folder >= 0)
        close(place.folder);
    return failure;
}
