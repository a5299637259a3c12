/* Looking at the whole cache: listing it and keeping it within its limit. Functions give 0 or an errno value. */
#pragma once

#include "cache/entry.h"
#include "util/array.h"

#include <time.h>

struct cache_file {
    char name[CACHE_NAME_SIZE];
    uint64_t size;
    struct timespec last_use;
};

/* Entries and unfinished files, the least recently used first. */
struct cache_listing {
    ARRAY(struct cache_file) files;
    uint64_t total_bytes;
};

struct cache_removal {
    size_t files;
    uint64_t bytes;
};

/* Whatever it gives, free listing->files afterwards. */
int cache_list(int folder, struct cache_listing *listing);

/* Reads a listed file through. Gives 0 and its header if it would be a hit, else why not. */
int cache_verify(int folder, const char *name, struct cache_entry_header *header);

/* Counts a new entry in, and evicts others if it would not fit. Gives EFBIG if it alone is over the limit. */
int cache_make_room(const struct cache *cache, int folder, const char *name, uint64_t bytes);

/* Removes what is damaged or abandoned, and then the least recently used until the rest fits the limit. */
int cache_prune(const struct cache *cache, int folder, struct cache_removal *removed);
int cache_clear(int folder, struct cache_removal *removed);
