/* Whole files in and out. Each function gives 0 or an errno value. */
#pragma once

#include "util/macros.h"

/* Reads a file or a pipe to its end, into memory from malloc with a NUL after it. Gives EFBIG past the limit. */
MUST_CHECK int file_read(const char *path, size_t max_bytes, char **data, size_t *size);

/* Creates or replaces a file. */
MUST_CHECK int file_write(const char *path, const void *data, size_t size);

/* These two go on after a signal or a short transfer. Reading gives ENODATA if the file ends first. */
MUST_CHECK int file_read_exactly(int fd, void *data, size_t size);
MUST_CHECK int file_write_exactly(int fd, const void *data, size_t size);
