/* Every fault of the cache must give a logged miss or the right bytes, and never a hang or wrong bytes. */
#include "cache/cache.h"
#include "cache/folder.h"
#include "cache/upkeep.h"
#include "tests/support/check.h"
#include "util/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VALUE_BYTES = 5000, ENTRY_BYTES = VALUE_BYTES + sizeof(struct cache_entry_header), OTHER_USER = 65534 };

static char scratch[] = "/tmp/doorbell-cache-XXXXXX";
static struct cache cache;

/* The library's writes come here, so that the disk can fill, or the process die, after any number of bytes. */
static size_t bytes_until_fault = SIZE_MAX;
static bool fault_kills;

/* The log stands for a file on another disk. */
static bool is_log(int fd)
{
    struct stat file, log;
    return !fstat(fd, &file) && !stat("log", &log) && file.st_ino == log.st_ino;
}

ssize_t __wrap_write(int fd, const void *bytes, size_t size);
ssize_t __wrap_write(int fd, const void *bytes, size_t size)
{
    if (is_log(fd))
        return syscall(SYS_write, fd, bytes, size);
    if (!bytes_until_fault && fault_kills)
        raise(SIGKILL);
    if (!bytes_until_fault) {
        errno = ENOSPC;
        return -1;
    }
    size = MIN(size, bytes_until_fault);
    if (bytes_until_fault != SIZE_MAX)
        bytes_until_fault -= size;
    return syscall(SYS_write, fd, bytes, size);
}

static struct cache_key key_of(unsigned number)
{
    struct cache_key key = {0};
    cache_key_add(&key, &number, sizeof number);
    return key;
}

static void fill_value(unsigned number, unsigned char value[VALUE_BYTES])
{
    for (size_t index = 0; index < VALUE_BYTES; index++)
        value[index] = index * 7 + number;
}

static int store(unsigned number)
{
    unsigned char value[VALUE_BYTES];
    fill_value(number, value);
    return cache_store(&cache, key_of(number), "a test", value, sizeof value);
}

static bool hits(unsigned number)
{
    unsigned char value[VALUE_BYTES];
    void *data;
    size_t size;
    if (!cache_load(&cache, key_of(number), &data, &size))
        return false;
    fill_value(number, value);
    CHECK(size == sizeof value && !memcmp(data, value, size));
    free(data);
    return true;
}

static const char *path_of(unsigned number)
{
    static char paths[2][PATH_MAX + CACHE_NAME_SIZE];
    char name[CACHE_NAME_SIZE], *path = paths[number % 2];
    cache_name_entry(key_of(number), name);
    snprintf(path, sizeof paths[0], "%s/%s", cache.folder, name);
    return path;
}

static void check_log(const char *part)
{
    char *text = NULL;
    size_t size;
    CHECK(!file_read("log", MIB, &text, &size));
    CHECK_CONTAINS(text, part);
    free(text);
    CHECK(!truncate("log", 0));
}

static unsigned mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_mode & ALLPERMS;
}

static struct cache_listing totals(void)
{
    struct cache_listing listing;
    int folder = cache_open_folder(&cache, false);
    CHECK_EQUAL(cache_list(folder, &listing), 0);
    close(folder);
    free(listing.files.items);
    return listing;
}

static void use_cache(const char *path, uint64_t max_bytes)
{
    setenv("CUDA_CACHE_PATH", path, true);
    cache_configure(&cache);
    cache.max_bytes = max_bytes ? max_bytes : cache.max_bytes;
}

/* Gives the child's wait status. Root would pass every permission check, so the child can be another user. */
static int in_child(void (*body)(void), bool as_other_user)
{
    int status = -1;
    pid_t child = fork();
    if (!child) {
        if (as_other_user && !geteuid() && setuid(OTHER_USER))
            _exit(EXIT_FAILURE);
        body();
        _exit(checks_failed != 0);
    }
    waitpid(child, &status, 0);
    return status;
}

static void test_keys(void)
{
    struct cache_key left = {0}, right = {0};
    cache_key_add(&left, "ab", 2);
    cache_key_add(&left, "c", 1);
    cache_key_add(&right, "a", 1);
    cache_key_add(&right, "bc", 2);
    CHECK(left.low != right.low && left.high != right.high);
    right = left;
    cache_key_add(&right, "", 0);
    CHECK(left.low != right.low);
}

static void test_variables(void)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } limits[] = {{"", GIB},   {"0", 0},   {"12345", 12345}, {"12345\r", 12345}, {"99999999999999999999999", 4 * GIB},
                  {"-1", GIB}, {"2G", GIB}};
    for (size_t index = 0; index < COUNT_OF(limits); index++) {
        setenv("CUDA_CACHE_MAXSIZE", limits[index].text, true);
        use_cache("variables", 0);
        CHECK_EQUAL(cache.max_bytes, limits[index].bytes);
    }
    check_log("CUDA_CACHE_MAXSIZE=2G is not a number of bytes");
    unsetenv("CUDA_CACHE_MAXSIZE");

    setenv("CUDA_CACHE_DISABLE", "1", true);
    use_cache("variables", 0);
    CHECK(store(1) && !hits(1) && access("variables", F_OK));
    unsetenv("CUDA_CACHE_DISABLE");

    setenv("HOME", "home", true);
    use_cache("", 0);
    CHECK(!store(1) && hits(1));
    CHECK_EQUAL(mode_of("home/.nv/ComputeCache/doorbell"), 0700);
    unsetenv("HOME");
    use_cache("", 0);
    CHECK(store(1) && !hits(1));
    check_log("neither CUDA_CACHE_PATH nor HOME");

    use_cache("log", 0);
    CHECK(store(1) == ENOTDIR && !hits(1));
    check_log("Not a directory");
}

static void test_private_by_default(void)
{
    mode_t mask = umask(0);
    use_cache("a/b", 0);
    CHECK(!hits(1) && access("a", F_OK));
    CHECK(!store(1) && hits(1) && !hits(2));
    CHECK(mode_of("a") == 0700 && mode_of("a/b/doorbell") == 0700 && mode_of(path_of(1)) == 0600);
    umask(mask);
}

static void check_miss_then_healed(const char *reason)
{
    CHECK(!hits(1));
    check_log(reason);
    CHECK(!store(1) && hits(1));
}

static void test_damage(void)
{
    char *good;
    size_t size;
    use_cache("damage", 0);
    if (!CHECK(!store(1) && !store(2) && !file_read(path_of(1), MIB, &good, &size)))
        return;
    for (size_t length = 0; length < size; length += length < 200 ? 13 : 997) {
        CHECK(!truncate(path_of(1), length));
        check_miss_then_healed("cut short");
    }
    for (size_t offset = 0; offset < size; offset += offset < 200 ? 1 : 997) {
        good[offset] ^= 1;
        CHECK(!file_write(path_of(1), good, size));
        good[offset] ^= 1;
        check_miss_then_healed("cache miss");
    }
    CHECK(!file_write(path_of(1), good, size + 1));
    check_miss_then_healed("damaged");
    CHECK(!truncate(path_of(1), 3 * GIB));
    check_miss_then_healed("larger than");
    CHECK(!rename(path_of(2), path_of(1)));
    check_miss_then_healed("damaged");

    CHECK(!unlink(path_of(1)) && !mkfifo(path_of(1), 0600));
    check_miss_then_healed("not a plain file");
    CHECK(!unlink(path_of(1)) && !mkdir(path_of(1), 0700));
    check_miss_then_healed("not a plain file");
    CHECK(!rename(path_of(1), "damage/elsewhere") && !symlink("../elsewhere", path_of(1)));
    check_miss_then_healed("symbolic link");

    CHECK(!unlink("damage/doorbell/tally") && !mkfifo("damage/doorbell/tally", 0600) && !store(2));
    CHECK(!unlink("damage/doorbell/tally") && !symlink("../../victim", "damage/doorbell/tally") && !store(2));
    CHECK(access("victim", F_OK));
    free(good);
}

static void test_trust(void)
{
    use_cache("trust", 0);
    CHECK(!store(1) && !chmod(path_of(1), 0660));
    check_miss_then_healed("another user could have written it");
    CHECK(!chmod(cache.folder, 01777) && !hits(1) && store(2) == UNTRUSTED);
    check_log("another user could have written it");
    CHECK(!chmod(cache.folder, 0700) && hits(1));
    if (geteuid())
        return;
    CHECK(!chown(path_of(1), OTHER_USER, 0));
    check_miss_then_healed("another user could have written it");
    CHECK(!chown(cache.folder, OTHER_USER, 0) && !hits(1));
}

static void use_read_only(void)
{
    CHECK(hits(1) && hits(2) && !hits(3));
    CHECK_EQUAL(store(3), EACCES);
    check_log("Permission denied");
}

static void test_public_and_read_only(void)
{
    mode_t mask = umask(077);
    use_cache("image/cache", 0);
    cache.is_public = true;
    CHECK(!store(1) && !store(2) && !chmod(path_of(2), 0600) && hits(2));
    CHECK(mode_of("image") == 0755 && mode_of(cache.folder) == 0755 && mode_of(path_of(2)) == 0644);
    umask(mask);
    CHECK(!rename("image", "moved"));
    use_cache("moved/cache", 0);
    CHECK(!chmod(cache.folder, 0555));
    CHECK_EQUAL(in_child(use_read_only, true), 0);
    CHECK(!chmod(cache.folder, 0755));
}

static void store_and_die(void)
{
    bytes_until_fault = VALUE_BYTES / 2;
    fault_kills = true;
    store(1);
}

static void store_past_file_limit(void)
{
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){VALUE_BYTES, VALUE_BYTES}));
    CHECK_EQUAL(store(1), EFBIG);
}

static void test_interrupted_writes(void)
{
    use_cache("interrupted", 0);
    for (size_t room = 0; room < ENTRY_BYTES; room = room * 2 + 1) {
        bytes_until_fault = room;
        CHECK_EQUAL(store(1), ENOSPC);
        bytes_until_fault = SIZE_MAX;
        check_log("No space left");
        CHECK(!hits(1) && !totals().files.count);
    }
    CHECK_EQUAL(in_child(store_past_file_limit, false), 0);
    CHECK_EQUAL(in_child(store_and_die, false), SIGKILL);
    CHECK(!hits(1) && totals().files.count == 1);
    CHECK(!store(1) && hits(1));
}

static void test_eviction(void)
{
    use_cache("eviction", 3 * ENTRY_BYTES);
    CHECK(!store(1) && !store(2) && !store(3) && hits(1) && !store(4));
    CHECK(!hits(2) && hits(3) && hits(1) && hits(4));
    CHECK(!store(4) && hits(3) && hits(1) && hits(4));
    cache.max_bytes = ENTRY_BYTES - 1;
    CHECK(store(5) == EFBIG && totals().files.count == 3);

    use_cache("many", 400 * ENTRY_BYTES);
    for (unsigned number = 0; number < 1000; number++) {
        if (number == 300)
            CHECK(!truncate("many/doorbell/tally", 0));
        CHECK(!store(number) && hits(0));
        if (number % 50 == 0)
            CHECK(totals().total_bytes <= cache.max_bytes);
    }
    CHECK(totals().files.count > 350 && hits(999) && hits(700) && !hits(500));
}

static void test_prune_and_clear(void)
{
    use_cache("upkeep", 0);
    CHECK(!store(1) && !store(2) && !store(3) && !truncate(path_of(3), 1));
    CHECK(!file_write("upkeep/index", "", 0) && !file_write("upkeep/doorbell/notes", "", 0));
    const char *abandoned = "upkeep/doorbell/00000000000000000000000000000000.tmp1-1";
    CHECK(!file_write(abandoned, "", 0) && !utimensat(AT_FDCWD, abandoned, (struct timespec[2]){{1}, {1}}, 0));
    struct cache_removal removed = {0};
    int folder = cache_open_folder(&cache, false);
    CHECK(!cache_prune(&cache, folder, &removed) && removed.files == 2 && hits(2) && hits(1));
    cache.max_bytes = ENTRY_BYTES;
    CHECK(!cache_prune(&cache, folder, &removed) && hits(1) && !hits(2));
    CHECK(!cache_clear(folder, &removed) && removed.files == 4 && !hits(1));
    CHECK(!access("upkeep/index", F_OK) && !access("upkeep/doorbell/notes", F_OK));
    close(folder);
}

/* They all wait for one pipe to close, and then race to make the folders, store, read and evict. */
static void test_many_processes(void)
{
    enum { PROCESSES = 64, ROUNDS = 20, KEYS = 8 };
    int gate[2], status;
    use_cache("race/for/folders", KEYS / 2 * ENTRY_BYTES);
    CHECK(!pipe(gate));
    for (unsigned process = 0; process < PROCESSES; process++) {
        if (fork())
            continue;
        close(gate[1]);
        CHECK(!read(gate[0], &status, 1));
        for (unsigned round = 0; round < ROUNDS; round++) {
            int failure = hits((process + round) % KEYS) ? 0 : store((process + round) % KEYS);
            CHECK_EQUAL(failure, 0);
        }
        _exit(checks_failed != 0);
    }
    close(gate[0]);
    close(gate[1]);
    for (unsigned process = 0; process < PROCESSES; process++)
        CHECK(wait(&status) > 0 && !status);
    CHECK(!store(KEYS) && hits(KEYS) && totals().total_bytes <= cache.max_bytes);
}

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *walk)
{
    return remove(path);
}

int main(void)
{
    if (!mkdtemp(scratch) || chmod(scratch, 0755) || chdir(scratch) || file_write("log", "", 0) || chmod("log", 0666))
        return EXIT_FAILURE;
    setenv("CUDA_LOG_FILE", "log", true);
    unsetenv("CUDA_CACHE_DISABLE");
    test_keys();
    test_variables();
    test_private_by_default();
    test_damage();
    test_trust();
    test_public_and_read_only();
    test_interrupted_writes();
    test_eviction();
    test_prune_and_clear();
    test_many_processes();
    CHECK(!nftw(scratch, remove_one, FOPEN_MAX, FTW_DEPTH | FTW_PHYS));
    return check_summary();
}
