/* Fails each file operation of the cache in turn, through stores, hits and evictions. A look-up must miss or give the
 * right bytes, nothing may be left open or half written, and the cache must work afterwards. */
#include "cache/cache.h"
#include "cache/folder.h"
#include "cache/upkeep.h"
#include "tests/support/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { VALUE_BYTES = 5000, VALUES = 4, ROOM = 2, FEWEST_OPERATIONS = 100, MOST_DESCRIPTORS = 64 };

static unsigned operations_left;

static bool is_failing(void)
{
    if (!operations_left || --operations_left)
        return false;
    errno = EIO;
    return true;
}

/* The linker sends the library's calls here. meson.build lists the same names. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FAILING(type, name, failure, parameters, arguments)        \
    type __real_##name parameters;                                 \
    type __wrap_##name parameters;                                 \
    type __wrap_##name parameters                                  \
    {                                                              \
        return is_failing() ? (failure) : __real_##name arguments; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FAILING(int, open64, -1, (const char *path, int flags, mode_t mode), (path, flags, mode))
FAILING(int, openat64, -1, (int at, const char *path, int flags, mode_t mode), (at, path, flags, mode))
FAILING(int, mkdir, -1, (const char *path, mode_t mode), (path, mode))
FAILING(int, fchmod, -1, (int fd, mode_t mode), (fd, mode))
FAILING(int, fstat64, -1, (int fd, struct stat *status), (fd, status))
FAILING(int, fstatat64, -1, (int at, const char *path, struct stat *status, int flags), (at, path, status, flags))
FAILING(int, ftruncate64, -1, (int fd, off_t size), (fd, size))
FAILING(int, futimens, -1, (int fd, const struct timespec *times), (fd, times))
FAILING(int, renameat, -1, (int at, const char *path, int new_at, const char *to), (at, path, new_at, to))
FAILING(int, unlinkat, -1, (int at, const char *path, int flags), (at, path, flags))
FAILING(off_t, lseek64, -1, (int fd, off_t offset, int whence), (fd, offset, whence))
FAILING(ssize_t, read, -1, (int fd, void *bytes, size_t size), (fd, bytes, size))
FAILING(ssize_t, write, -1, (int fd, const void *bytes, size_t size), (fd, bytes, size))
FAILING(DIR *, fdopendir, NULL, (int fd), (fd))
FAILING(struct dirent *, readdir64, NULL, (DIR * folder), (folder))

static unsigned count_descriptors(void)
{
    unsigned count = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* Stores more values than fit, and gives how many could be read back at once. */
static unsigned store_and_load(const struct cache *cache)
{
    unsigned hits = 0;
    for (unsigned number = 0; number < VALUES; number++) {
        struct cache_key key = {.low = number};
        char value[VALUE_BYTES];
        void *data;
        size_t size;
        memset(value, number, sizeof value);
        cache_store(cache, key, "a test", value, sizeof value);
        if (cache_load(cache, key, &data, &size)) {
            hits += CHECK(size == sizeof value && !memcmp(data, value, size));
            free(data);
        }
    }
    return hits;
}

static void check_and_remove(const struct cache *cache)
{
    struct cache_listing listing;
    int folder = cache_open_folder(cache, false);
    CHECK_EQUAL(cache_list(folder, &listing), 0);
    CHECK_EQUAL(listing.files.count, ROOM);
    ARRAY_FOR_EACH (file, &listing.files)
        CHECK_EQUAL(cache_classify_name(file->name), CACHE_NAME_ENTRY);
    ARRAY_FREE(&listing.files);
    CHECK_EQUAL(cache_clear(folder, &(struct cache_removal){0}), 0);
    close(folder);
    CHECK(!rmdir(cache->folder));
}

int main(void)
{
    char scratch[] = "/tmp/doorbell-cache-XXXXXX";
    struct cache cache = {.max_bytes = ROOM * (VALUE_BYTES + sizeof(struct cache_entry_header))};
    if (!CHECK(mkdtemp(scratch)))
        return check_summary();
    snprintf(cache.folder, sizeof cache.folder, "%s/doorbell", scratch);
    unsigned descriptors = count_descriptors(), number = 0;
    for (bool reached = true; reached && !checks_failed;) {
        operations_left = ++number;
        CHECK(store_and_load(&cache) >= VALUES - 1);
        reached = !operations_left;
        operations_left = 0;
        CHECK_EQUAL(store_and_load(&cache), VALUES);
        check_and_remove(&cache);
        CHECK_EQUAL(count_descriptors(), descriptors);
    }
    printf("failed %u operations in turn\n", number);
    CHECK(number > FEWEST_OPERATIONS && !rmdir(scratch));
    return check_summary();
}
