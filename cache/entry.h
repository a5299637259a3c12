/* One entry: a file named after its key, holding a header and the bytes. Its mtime is its last use. */
#pragma once

#include "cache/cache.h"

#include <sys/types.h>

enum { CACHE_KEY_DIGITS = 32, CACHE_NAME_SIZE = 64, CACHE_LABEL_SIZE = 88 };

struct cache_entry_header {
    char magic[8];
    uint64_t checksum; /* of all that follows it, the bytes included */
    struct cache_key key;
    uint64_t size;
    char label[CACHE_LABEL_SIZE];
};

void cache_name_entry(struct cache_key key, char name[CACHE_NAME_SIZE]);

/* Whether a file is an entry, or one that is being written or was abandoned. The cache touches no other. */
enum cache_name_kind { CACHE_NAME_FOREIGN, CACHE_NAME_ENTRY, CACHE_NAME_UNFINISHED };
enum cache_name_kind cache_classify_name(const char *name);

/* Gives a descriptor, or -1 with errno set. It neither follows a link nor waits for a pipe. */
int cache_open_entry(int folder, const char *name);

/* These two give 0 or a failure for cache_describe_failure. `data` comes from malloc. */
int cache_read_entry(int fd, const char *name, uint64_t max_bytes, struct cache_entry_header *header, void **data);
int cache_write_entry(int folder, mode_t mode, struct cache_key key, const char *label, const void *data, size_t size);

void cache_mark_used(int fd);
