/* A store must not list a folder of 50,000 entries to learn whether the limit is near. So each one first appends a byte
 * for every 4 KiB to a tally file, whose length is then an upper bound of the cache's size. Appending is atomic, so
 * nobody takes a lock, and a killed or stopped process holds nobody up. Only a store that finds the tally empty or over
 * the limit lists the folder, evicts, and cuts the tally to the truth. */
#include "cache/upkeep.h"

#include "cache/folder.h"
#include "util/file.h"
#include "util/log.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    TALLY_UNIT = 4 * KIB,
    CHEAP_LISTING_FILES = 256,
    HEADROOM_DIVISOR = 16,  /* a larger cache evicts this share more, so that the next listing is far off */
    ABANDONED_SECONDS = 60, /* nobody takes this long between two writes */
};

static const char tally_name[] = "tally";

static int compare_last_use(const void *left, const void *right)
{
    const struct timespec *a = &((const struct cache_file *)left)->last_use;
    const struct timespec *b = &((const struct cache_file *)right)->last_use;
    return a->tv_sec != b->tv_sec ? (a->tv_sec > b->tv_sec) - (a->tv_sec < b->tv_sec) : (int)(a->tv_nsec - b->tv_nsec);
}

int cache_list(int folder, struct cache_listing *listing)
{
    *listing = (struct cache_listing){0};
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    int failure = directory ? 0 : errno;
    for (struct dirent *item; !failure && (item = readdir(directory));) {
        struct stat status;
        if (cache_classify_name(item->d_name) == CACHE_NAME_FOREIGN ||
            fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        struct cache_file file = {.size = status.st_size, .last_use = status.st_mtim};
        memcpy(file.name, item->d_name, strlen(item->d_name));
        listing->total_bytes += file.size;
        failure = ARRAY_PUSH(&listing->files, file) ? 0 : ENOMEM;
    }
    if (directory)
        closedir(directory);
    else if (fd >= 0)
        close(fd);
    if (listing->files.count)
        qsort(listing->files.items, listing->files.count, sizeof(struct cache_file), compare_last_use);
    return failure;
}

int cache_verify(int folder, const char *name, struct cache_entry_header *header)
{
    int fd = cache_open_entry(folder, name);
    if (fd < 0)
        return errno;
    void *data = NULL;
    int failure = cache_read_entry(fd, name, CACHE_LARGEST_LIMIT, header, &data);
    free(data);
    close(fd);
    return failure;
}

/* A file that another process removed first counts as removed. */
static int remove_file(int folder, struct cache_listing *listing, struct cache_file *file,
                       struct cache_removal *removed)
{
    if (unlinkat(folder, file->name, 0) && (errno != EISDIR || unlinkat(folder, file->name, AT_REMOVEDIR)) &&
        errno != ENOENT)
        return errno;
    TRACE(TRACE_CACHE, "remove %s: %zu bytes", file->name, file->size);
    listing->total_bytes -= file->size;
    removed->files++;
    removed->bytes += file->size;
    file->name[0] = 0;
    return 0;
}

static bool is_being_written(const struct cache_file *file)
{
    return cache_classify_name(file->name) == CACHE_NAME_UNFINISHED &&
           time(NULL) - file->last_use.tv_sec <= ABANDONED_SECONDS;
}

static int evict_down_to(int folder, struct cache_listing *listing, uint64_t bytes, struct cache_removal *removed)
{
    int failure = 0;
    ARRAY_FOR_EACH (file, &listing->files)
        if (listing->total_bytes > bytes && file->name[0] && !is_being_written(file))
            failure = remove_file(folder, listing, file, removed) ?: failure;
    return listing->total_bytes > bytes ? failure : 0;
}

static int append_to_tally(int tally, uint64_t units)
{
    static const char zeros[KIB];
    int failure = 0;
    for (uint64_t done = 0; done < units && !failure; done += sizeof zeros)
        failure = file_write_exactly(tally, zeros, MIN(units - done, sizeof zeros));
    return failure;
}

static int recount(const struct cache *cache, int folder, int tally, const char *new_name, uint64_t new_bytes)
{
    struct cache_listing listing;
    struct cache_removal removed = {0};
    off_t before = lseek(tally, 0, SEEK_END);
    int failure = cache_list(folder, &listing);
    ARRAY_FOR_EACH (file, &listing.files) {
        if (!strcmp(file->name, new_name)) { /* about to be replaced */
            listing.total_bytes -= file->size;
            file->name[0] = 0;
        }
    }
    uint64_t room = cache->max_bytes - new_bytes;
    if (listing.files.count > CHEAP_LISTING_FILES)
        room -= room / HEADROOM_DIVISOR;
    failure = failure ?: evict_down_to(folder, &listing, room, &removed);
    ARRAY_FREE(&listing.files);
    if (removed.files)
        log_note("the compute cache %s has reached its limit of %zu bytes, and evicted %zu of its entries (%zu bytes). "
                 "Raise CUDA_CACHE_MAXSIZE if they are compiled again",
                 cache->folder, cache->max_bytes, removed.files, removed.bytes);

    off_t appended_meanwhile = lseek(tally, 0, SEEK_END) - before;
    uint64_t units = divide_up(listing.total_bytes + new_bytes, TALLY_UNIT) + MAX(appended_meanwhile, 0);
    return failure ?: !file_may_reach(units) ? EFBIG : ftruncate(tally, (off_t)units) ? errno : 0;
}

static int open_tally(const struct cache *cache, int folder, struct stat *status)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (!fstatat(folder, tally_name, status, AT_SYMLINK_NOFOLLOW) &&
        (!S_ISREG(status->st_mode) || status->st_uid != geteuid() || !(status->st_mode & S_IWUSR)))
        unlinkat(folder, tally_name, S_ISDIR(status->st_mode) ? AT_REMOVEDIR : 0);
    int tally = openat(folder, tally_name, flags, cache_file_mode(cache));
    if (tally >= 0 && cache->is_public)
        fchmod(tally, cache_file_mode(cache));
    if (tally >= 0 && fstat(tally, status))
        status->st_size = 0;
    return tally;
}

int cache_make_room(const struct cache *cache, int folder, const char *name, uint64_t bytes)
{
    struct stat status;
    int tally = open_tally(cache, folder, &status);
    if (tally < 0)
        return errno;
    uint64_t units = divide_up(bytes, TALLY_UNIT);
    bool is_allowed = bytes <= cache->max_bytes && file_may_reach(MAX(bytes, status.st_size + units));
    int failure = is_allowed ? append_to_tally(tally, units) : EFBIG;
    if (!failure && (!status.st_size || (uint64_t)lseek(tally, 0, SEEK_END) > cache->max_bytes / TALLY_UNIT))
        failure = recount(cache, folder, tally, name, bytes);
    close(tally);
    return failure;
}

static bool is_useless(int folder, const struct cache_file *file)
{
    struct cache_entry_header header;
    if (cache_classify_name(file->name) == CACHE_NAME_UNFINISHED)
        return !is_being_written(file);
    int failure = cache_verify(folder, file->name, &header);
    return failure && failure != ENOMEM && failure != EMFILE && failure != ENFILE;
}

int cache_prune(const struct cache *cache, int folder, struct cache_removal *removed)
{
    struct cache_listing listing;
    int failure = cache_list(folder, &listing);
    ARRAY_FOR_EACH (file, &listing.files)
        if (!failure && is_useless(folder, file))
            failure = remove_file(folder, &listing, file, removed);
    failure = failure ?: evict_down_to(folder, &listing, cache->max_bytes, removed);
    ARRAY_FREE(&listing.files);
    unlinkat(folder, tally_name, 0); /* the next store counts afresh */
    return failure;
}

int cache_clear(int folder, struct cache_removal *removed)
{
    struct cache_listing listing;
    int failure = cache_list(folder, &listing);
    ARRAY_FOR_EACH (file, &listing.files)
        failure = remove_file(folder, &listing, file, removed) ?: failure;
    ARRAY_FREE(&listing.files);
    unlinkat(folder, tally_name, 0);
    return failure;
}
