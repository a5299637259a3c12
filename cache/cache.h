/* The compute cache: key in, bytes out, on disk. Nothing that goes wrong here is an error; it is a logged miss.
 * Any number of threads and processes may use one cache at once. docs/cache.md has the layout. */
#pragma once

#include "util/macros.h"

#include <limits.h>

#define CACHE_DEFAULT_LIMIT GIB
#define CACHE_LARGEST_LIMIT (4 * GIB)

struct cache_counts {
    size_t hits, stores;
    uint64_t bytes; /* of those entries */
    int store_failure;
};

struct cache {
    char folder[PATH_MAX]; /* our own, under CUDA_CACHE_PATH. Empty if the cache is off */
    const char *why_off;
    bool is_disabled; /* off on purpose, so a miss is not worth a line in the log */
    uint64_t max_bytes;
    bool is_public;              /* what is written is readable by all. Only `doorbell cache warm` sets it */
    struct cache_counts *counts; /* NULL, or where one thread counts what happens */
};

struct cache_key {
    uint64_t high, low;
};

/* Reads CUDA_CACHE_PATH, CUDA_CACHE_DISABLE, CUDA_CACHE_MAXSIZE and HOME. It makes no system call and holds nothing. */
void cache_configure(struct cache *cache);

/* Starting from all zero, folds in each thing that the result depends on. Boundaries count: "ab","c" is not "a","bc".
 */
void cache_key_add(struct cache_key *key, const void *bytes, size_t size);

/* On a hit, gives the bytes, to be released with free(). Traces `hit` or `miss`. */
MUST_CHECK bool cache_load(const struct cache *cache, struct cache_key key, void **data, size_t *size);

/* Stores the bytes if it can, and evicts what no longer fits. `label` says what they are in `doorbell cache list`.
 * Gives 0, or the errno value that it logged. */
int cache_store(const struct cache *cache, struct cache_key key, const char *label, const void *data, size_t size);
