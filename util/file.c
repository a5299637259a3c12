#include "util/file.h"

#include "util/array.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_AHEAD_BYTES = 4 * KIB };

static int read_to_end(int fd, size_t max_bytes, char **data, size_t *size)
{
    struct stat status;
    if (fstat(fd, &status))
        return errno;
    ARRAY(char) text = {0};
    int failure = 0;
    for (ssize_t length = 1; length && !failure;) {
        size_t known = MAX(text.count, (size_t)status.st_size);
        if (known > max_bytes)
            failure = EFBIG;
        else if (!ARRAY_RESERVE(&text, known + READ_AHEAD_BYTES))
            failure = ENOMEM;
        else
            length = TEMP_FAILURE_RETRY(read(fd, text.items + text.count, text.capacity - text.count));
        if (length < 0)
            failure = errno;
        text.count += length;
    }
    if (failure) {
        ARRAY_FREE(&text);
        return failure;
    }
    text.items[text.count] = 0;
    *data = text.items;
    *size = text.count;
    return 0;
}

int file_read(const char *path, size_t max_bytes, char **data, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return errno;
    int failure = read_to_end(fd, max_bytes, data, size);
    close(fd);
    return failure;
}

int file_read_exactly(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (length <= 0)
            return length ? errno : ENODATA;
        done += length;
    }
    return 0;
}

int file_write_exactly(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (length <= 0)
            return length ? errno : ENOSPC;
        done += length;
    }
    return 0;
}
