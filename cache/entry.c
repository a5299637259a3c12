#include "cache/entry.h"

#include "cache/folder.h"
#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

static const char magic[] = "Doorbell";
static const char unfinished_mark[] = ".tmp";

void cache_name_entry(struct cache_key key, char name[CACHE_NAME_SIZE])
{
    snprintf(name, CACHE_NAME_SIZE, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

enum cache_name_kind cache_classify_name(const char *name)
{
    if (strspn(name, "0123456789abcdef") != CACHE_KEY_DIGITS || strlen(name) >= CACHE_NAME_SIZE)
        return CACHE_NAME_FOREIGN;
    const char *rest = name + CACHE_KEY_DIGITS;
    return !*rest                                                     ? CACHE_NAME_ENTRY
           : !strncmp(rest, unfinished_mark, strlen(unfinished_mark)) ? CACHE_NAME_UNFINISHED
                                                                      : CACHE_NAME_FOREIGN;
}

static uint64_t checksum_of(const struct cache_entry_header *header, const void *data)
{
    size_t start = offsetof(struct cache_entry_header, key);
    return XXH3_64bits_withSeed(data, header->size, XXH3_64bits((const char *)header + start, sizeof *header - start));
}

int cache_open_entry(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static int read_header(int fd, const char *name, uint64_t max_bytes, struct cache_entry_header *header)
{
    struct stat status;
    if (fstat(fd, &status))
        return errno;
    if (!S_ISREG(status.st_mode))
        return EMEDIUMTYPE;
    if (!cache_trusts(&status))
        return UNTRUSTED;
    if ((uint64_t)status.st_size > max_bytes)
        return EFBIG;
    int failure = file_read_exactly(fd, header, sizeof *header);
    if (failure)
        return failure;
    char true_name[CACHE_NAME_SIZE];
    cache_name_entry(header->key, true_name);
    if (memcmp(header->magic, magic, sizeof header->magic) != 0 || strcmp(name, true_name) != 0)
        return EBADMSG;
    uint64_t present = MAX((uint64_t)status.st_size, sizeof *header) - sizeof *header;
    return header->size > present ? ENODATA : header->size < present ? EBADMSG : 0;
}

int cache_read_entry(int fd, const char *name, uint64_t max_bytes, struct cache_entry_header *header, void **data)
{
    int failure = read_header(fd, name, max_bytes, header);
    if (failure)
        return failure;
    void *bytes = malloc(header->size + 1);
    failure = bytes ? file_read_exactly(fd, bytes, header->size) : ENOMEM;
    if (!failure && header->checksum != checksum_of(header, bytes))
        failure = EBADMSG;
    if (failure)
        free(bytes);
    else
        *data = bytes;
    return failure;
}

/* The kernel's own stamps move only every few milliseconds, which would blur the order of use. In a folder that is
 * not ours this fails, which is harmless: nothing is evicted there either. */
void cache_mark_used(int fd)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(fd, times);
}

/* The file appears by a rename, so a reader sees all of it or none. There is no fsync: after a power cut the
 * checksum fails, and that is a miss. */
int cache_write_entry(int folder, mode_t mode, struct cache_key key, const char *label, const void *data, size_t size)
{
    struct cache_entry_header header = {.key = key, .size = size};
    memcpy(header.magic, magic, sizeof header.magic);
    snprintf(header.label, sizeof header.label, "%s", label ? label : "");
    header.checksum = checksum_of(&header, data);

    /* Containers that share a folder can have equal thread numbers, hence the time. */
    char name[CACHE_NAME_SIZE], unfinished[CACHE_NAME_SIZE];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    cache_name_entry(key, name);
    snprintf(unfinished, sizeof unfinished, "%.*s%s%x-%x", CACHE_KEY_DIGITS, name, unfinished_mark, (unsigned)gettid(),
             (unsigned)now.tv_nsec);

    int fd = openat(folder, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return errno;
    fchmod(fd, mode); /* whatever the umask */
    int failure = file_write_exactly(fd, &header, sizeof header) ?: file_write_exactly(fd, data, size);
    cache_mark_used(fd);
    if (close(fd) && !failure)
        failure = errno;
    if (!failure && renameat(folder, unfinished, folder, name) &&
        (errno != EISDIR || unlinkat(folder, name, AT_REMOVEDIR) || renameat(folder, unfinished, folder, name)))
        failure = errno;
    if (failure)
        unlinkat(folder, unfinished, 0);
    return failure;
}
