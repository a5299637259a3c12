#include "cache/cache.h"

#include "cache/entry.h"
#include "cache/folder.h"
#include "cache/upkeep.h"
#include "util/log.h"
#include "util/numbers.h"
#include "util/variable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t read_limit(void)
{
    const char *text = GUARDED_VARIABLE("CUDA_CACHE_MAXSIZE");
    if (!text)
        return CACHE_DEFAULT_LIMIT;
    char *end;
    uint64_t bytes = strtoull(text, &end, DECIMAL);
    while (isspace((unsigned char)*end))
        end++;
    if (isdigit((unsigned char)*text) && !*end)
        return MIN(bytes, CACHE_LARGEST_LIMIT);
    log_note("CUDA_CACHE_MAXSIZE=%s is not a number of bytes; the limit stays at %zu", text, CACHE_DEFAULT_LIMIT);
    return CACHE_DEFAULT_LIMIT;
}

void cache_configure(struct cache *cache)
{
    const char *path = GUARDED_VARIABLE("CUDA_CACHE_PATH"), *home = GUARDED_VARIABLE("HOME");
    cache->max_bytes = read_limit();
    cache->is_public = false;
    cache->is_disabled = variable_is_on("CUDA_CACHE_DISABLE");
    variable_note_unless_number("CUDA_CACHE_DISABLE");
    cache->why_off = NULL;
    cache->counts = NULL;
    if (cache->is_disabled)
        cache->why_off = "CUDA_CACHE_DISABLE is set";
    else if (!path && !home)
        cache->why_off = "neither CUDA_CACHE_PATH nor HOME is set";
    else if (snprintf(cache->folder, sizeof cache->folder, "%s%s/doorbell", path ? path : home,
                      path ? "" : "/.nv/ComputeCache") >= (int)sizeof cache->folder)
        cache->why_off = "its path is too long";
    if (cache->why_off)
        cache->folder[0] = 0;
}

void cache_key_add(struct cache_key *key, const void *bytes, size_t size)
{
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    uint64_t chain[] = {key->high, key->low, part.high64, part.low64, size};
    XXH128_hash_t whole = XXH3_128bits(chain, sizeof chain);
    *key = (struct cache_key){whole.high64, whole.low64};
}

static int load_entry(const struct cache *cache, int folder, const char *name, void **data, size_t *size)
{
    struct cache_entry_header header;
    int fd = cache_open_entry(folder, name);
    if (fd < 0)
        return errno;
    int failure = cache_read_entry(fd, name, cache->max_bytes, &header, data);
    if (!failure) {
        *size = header.size;
        cache_mark_used(fd);
        if (cache->is_public)
            fchmod(fd, cache_file_mode(cache));
    }
    close(fd);
    return failure;
}

bool cache_load(const struct cache *cache, struct cache_key key, void **data, size_t *size)
{
    char name[CACHE_NAME_SIZE];
    cache_name_entry(key, name);
    if (cache->why_off) {
        TRACE(TRACE_CACHE, "miss %s: %s", name, cache->why_off);
        if (!cache->is_disabled)
            log_note("cache miss: there is no compute cache, because %s. Set CUDA_CACHE_PATH to compile only once",
                     cache->why_off);
        return false;
    }
    int folder = cache_open_folder(cache, false);
    int failure = folder < 0 ? errno : load_entry(cache, folder, name, data, size);
    if (folder >= 0)
        close(folder);
    if (!failure && cache->counts) {
        cache->counts->hits++;
        cache->counts->bytes += sizeof(struct cache_entry_header) + *size;
    }
    if (!failure)
        TRACE(TRACE_CACHE, "hit %s: %zu bytes", name, *size);
    else
        TRACE(TRACE_CACHE, "miss %s: %s", name, failure == ENOENT ? "no entry" : cache_describe_failure(failure));
    if (failure && failure != ENOENT)
        log_note("cache miss: cannot use %s/%s: %s", cache->folder, folder < 0 ? "" : name,
                 cache_describe_failure(failure));
    return !failure;
}

int cache_store(const struct cache *cache, struct cache_key key, const char *label, const void *data, size_t size)
{
    if (cache->why_off)
        return ENOENT;
    char name[CACHE_NAME_SIZE];
    cache_name_entry(key, name);
    int folder = cache_open_folder(cache, true);
    int failure = folder < 0 ? errno : cache_make_room(cache, folder, name, sizeof(struct cache_entry_header) + size);
    failure = failure ?: cache_write_entry(folder, cache_file_mode(cache), key, label, data, size);
    if (folder >= 0)
        close(folder);
    if (cache->counts) {
        cache->counts->stores += !failure;
        cache->counts->bytes += sizeof(struct cache_entry_header) + size;
        cache->counts->store_failure = failure ?: cache->counts->store_failure;
    }
    if (failure)
        log_note("cannot store %zu bytes in the compute cache %s: %s. The next run is a cache miss too", size,
                 cache->folder, cache_describe_failure(failure));
    return failure;
}
