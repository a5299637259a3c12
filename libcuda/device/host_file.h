/* A file in memory, whose descriptor a program passes to other processes. A label behind its bytes says what it is. */
#pragma once

#include "libcuda/base/status.h"

enum host_file_kind { HOST_FILE_MEMORY = 1, HOST_FILE_POOL };

struct host_label {
    uint64_t kind, bytes;
    CUmemLocation place;
    uint8_t gpu_uuid[KMD_UUID_BYTES]; /* since ordinals differ between processes */
    uint64_t token;
};

/* The bytes are zero. */
MUST_CHECK CUresult host_file_create(const struct host_label *label, int *fd);

/* False for any other descriptor. */
MUST_CHECK bool host_file_read(int fd, enum host_file_kind kind, struct host_label *label);
