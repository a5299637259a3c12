/* The log inside the process. A program can ask why a call failed although nobody has set CUDA_LOG_FILE. */
#pragma once

#include "libcuda/base/status.h"

/* `handle` may be NULL. */
MUST_CHECK CUresult log_add_callback(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle);
MUST_CHECK CUresult log_remove_callback(CUlogsCallbackHandle handle);

/* An iterator, which may be NULL, says where to start, and is moved to the end. */
CUlogIterator log_history_end(void);
MUST_CHECK CUresult log_history_read(CUlogIterator *iterator, char *buffer, size_t *bytes);
MUST_CHECK CUresult log_history_write(CUlogIterator *iterator, const char *path);
