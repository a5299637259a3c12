#include "cache/folder.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PRIVATE_FOLDER = 0700, PUBLIC_FOLDER = 0755, PRIVATE_FILE = 0600, PUBLIC_FILE = 0644 };

bool cache_trusts(const struct stat *status)
{
    return (status->st_uid == 0 || status->st_uid == geteuid()) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

mode_t cache_file_mode(const struct cache *cache)
{
    return cache->is_public ? PUBLIC_FILE : PRIVATE_FILE;
}

const char *cache_describe_failure(int failure)
{
    switch (failure) {
    case UNTRUSTED: return "another user could have written it; it must belong to you or root, with `chmod go-w`";
    case ENODATA: return "it is cut short";
    case EBADMSG: return "it is damaged";
    case EMEDIUMTYPE: return "it is not a plain file";
    case EFBIG: return "the entry is larger than CUDA_CACHE_MAXSIZE or `ulimit -f` allows";
    case ELOOP: return "it is a symbolic link";
    default: return strerror(failure);
    }
}

/* Gives the first failure that matters, which says more than the ENOENT that follows from it. */
static int make_folders(const struct cache *cache)
{
    char path[sizeof cache->folder];
    int failure = 0;
    for (size_t length = 1; cache->folder[length - 1]; length++) {
        if (cache->folder[length] && cache->folder[length] != '/')
            continue;
        *(char *)mempcpy(path, cache->folder, length) = 0;
        if (mkdir(path, PRIVATE_FOLDER))
            failure = errno == EEXIST ? 0 : errno == ENOENT && failure ? failure : errno;
        else
            failure = cache->is_public && chmod(path, PUBLIC_FOLDER) ? errno : 0;
    }
    return failure;
}

int cache_open_folder(const struct cache *cache, bool create)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int folder = open(cache->folder, flags);
    if (folder < 0 && errno == ENOENT && create) {
        errno = make_folders(cache);
        folder = errno ? -1 : open(cache->folder, flags);
    }
    struct stat status;
    if (folder < 0 && errno == ENOTDIR) /* O_DIRECTORY hides that O_NOFOLLOW was the cause */
        errno = !lstat(cache->folder, &status) && S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR;
    if (folder < 0)
        return -1;
    if (fstat(folder, &status) || !cache_trusts(&status)) {
        close(folder);
        errno = UNTRUSTED;
        return -1;
    }
    if (cache->is_public)
        fchmod(folder, PUBLIC_FOLDER);
    return folder;
}
