/* The cache's folder, and whom to trust. Entries are code: whoever can write one can run it in our process's GPU
 * context. So the folder is opened once, judged, and from then on reached only through that descriptor. */
#pragma once

#include "cache/cache.h"

#include <errno.h>
#include <sys/stat.h>

/* The failure where another unprivileged user could have written there. */
#define UNTRUSTED EKEYREJECTED

/* Gives a descriptor, or -1 with errno set. With `create`, it makes the missing folders. */
int cache_open_folder(const struct cache *cache, bool create);

/* Whether only this user and root can have written a file or folder. */
bool cache_trusts(const struct stat *status);

mode_t cache_file_mode(const struct cache *cache);

/* strerror, which also knows UNTRUSTED and what the entry reader gives. */
const char *cache_describe_failure(int failure);
