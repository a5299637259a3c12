/* Whole files in and out. Each function gives 0 or an errno value. */
#pragma once

#include "util/macros.h"

/* Reads a file or a pipe to its end, into memory from malloc with a NUL after it. Gives EFBIG past the limit. */
MUST_CHECK int file_read(const char *path, size_t max_bytes, char **data, size_t *size);

/* Creates or replaces a file, whole or not at all. It follows symbolic links and keeps the file's permissions.
 * A device, a pipe or an open descriptor such as /dev/stdout is written to as it is. */
MUST_CHECK int file_write(const char *path, const void *data, size_t size);

/* Adds to the end of a file, which it may create. */
MUST_CHECK int file_append(const char *path, const void *data, size_t size);

/* Whether a file may have this size. A write past RLIMIT_FSIZE would kill the process with SIGXFSZ. */
bool file_may_reach(uint64_t bytes);

/* These two go on after a signal or a short transfer. Reading gives ENODATA if the file ends first. */
MUST_CHECK int file_read_exactly(int fd, void *data, size_t size);
MUST_CHECK int file_write_exactly(int fd, const void *data, size_t size);
