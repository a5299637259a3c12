/* The device nodes of the software kernel module. Each function sets errno as the system call does. */
#pragma once

#include "util/macros.h"

#include <sys/types.h>

/* The size of the sparse file that holds video memory. It tells a descriptor with exported memory, which stands for one
 * of the control node, from all others. */
#define VIDEO_FILE_BYTES (INT64_C(1) << 62)

/* These two take no lock and start nothing. */
bool is_node_path(const char *path);
bool is_node_descriptor(int fd);

bool node_exists(const char *path);
int node_open(const char *path, int flags);
int node_ioctl(int fd, unsigned long request, void *argument);
void *node_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset);
void node_clear_event(int fd);

/* Frees what was made through the descriptor. The caller closes it. */
void node_close(int fd);
