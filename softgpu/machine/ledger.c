/* The accounts of all of a user's machines lie in one file of shared memory, each marked with its machine. An account
 * is open while its byte of the file is locked. The lock lasts as long as the process maps the file, so the system
 * drops it at an exit, an exec or a kill, and nobody has to tidy up. */
#include "softgpu/machine/ledger.h"

#include "softgpu/machine/activity.h"
#include "util/log.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SHARES = 1024, PERCENT = 100 };

struct share {
    _Atomic uint64_t id; /* 0: unused */
    _Atomic uint64_t bytes, gpu_index;
};

struct account {
    _Atomic uint32_t pid, share_count;
    struct {
        _Atomic uint64_t allocated_bytes, unshared_bytes;
        struct activity activity;
    } gpus[CHIP_MAX_GPUS];
    struct share shares[MAX_SHARES];
};

struct ledger {
    _Atomic uint64_t machines[MACHINE_MAX_PROCESSES];
    struct account accounts[MACHINE_MAX_PROCESSES];
};

static struct ledger *ledger; /* NULL for a process that is a machine by itself */
static struct account *own, alone;
static pthread_mutex_t activity_lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- The file ---- */

/* The name has the size of an account, so that builds with other layouts keep apart. */
static int open_file(int flags)
{
    char name[NAME_MAX];
    struct stat status;
    snprintf(name, sizeof name, "/doorbell-softgpu-%u-%zx", (unsigned)geteuid(), sizeof(struct account));
    int fd = shm_open(name, O_RDWR | O_NONBLOCK | flags, S_IRUSR | S_IWUSR);
    if (fd < 0 || (!fstat(fd, &status) && status.st_uid == geteuid()))
        return fd;
    close(fd);
    return -1;
}

static struct flock lock_of(unsigned index)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = index, .l_len = 1};
}

static bool is_open(int fd, unsigned index)
{
    struct flock lock = lock_of(index);
    return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool try_to_lock(int fd, unsigned index)
{
    struct flock lock = lock_of(index);
    return !fcntl(fd, F_OFD_SETLK, &lock);
}

/* Touching a page for which the system has no room would kill the process, as would passing `ulimit -f`. */
static bool open_account(int fd)
{
    struct rlimit limit;
    unsigned index = 0;
    while (index < MACHINE_MAX_PROCESSES && !try_to_lock(fd, index))
        index++;
    if (index == MACHINE_MAX_PROCESSES || getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof *ledger ||
        fallocate(fd, 0, 0, (off_t)offsetof(struct ledger, accounts[index + 1])))
        return false;
    struct ledger *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return false;
    madvise(mapped, sizeof *mapped, MADV_DONTFORK);
    ledger = mapped;
    ledger->machines[index] = 0;
    own = memset(&ledger->accounts[index], 0, sizeof *own);
    ledger->machines[index] = settings.machine;
    return true;
}

static struct account *own_account(void)
{
    if (own)
        return own;
    own = memset(&alone, 0, sizeof alone);
    int fd = settings.machine ? open_file(O_CREAT) : -1;
    if (settings.machine && (fd < 0 || !open_account(fd)))
        log_note("software GPU: this process has no room in /dev/shm, so it counts memory apart from the others");
    if (fd >= 0)
        close(fd);
    own->pid = getpid();
    return own;
}

void ledger_forget(void)
{
    ledger = NULL;
    own = NULL;
    activity_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

struct accounts {
    const struct account *items[MACHINE_MAX_PROCESSES];
    size_t count;
};

static void list_accounts(struct accounts *accounts)
{
    int fd = -1;
    accounts->items[0] = own_account();
    accounts->count = 1;
    for (unsigned i = 0; ledger && i < MACHINE_MAX_PROCESSES; i++) {
        if (ledger->machines[i] != settings.machine || &ledger->accounts[i] == own)
            continue;
        if (fd < 0)
            fd = open_file(0);
        if (is_open(fd, i))
            accounts->items[accounts->count++] = &ledger->accounts[i];
    }
    if (fd >= 0)
        close(fd);
}

/* ---- Reading ---- */

static int compare_ids(const void *left, const void *right)
{
    return (uintptr_t)left < (uintptr_t)right ? -1 : left != right;
}

static void keep_id(UNUSED void *id)
{
}

static uint64_t used_bytes(const struct accounts *accounts, unsigned gpu_index)
{
    void *counted = NULL;
    uint64_t bytes = 0;
    for (size_t i = 0; i < accounts->count; i++) {
        const struct account *account = accounts->items[i];
        bytes += account->gpus[gpu_index].unshared_bytes;
        for (const struct share *share = account->shares; share < account->shares + account->share_count; share++) {
            void *id = (void *)share->id;
            if (id && share->gpu_index == gpu_index && !tfind(id, &counted, compare_ids)) {
                tsearch(id, &counted, compare_ids);
                bytes += share->bytes;
            }
        }
    }
    tdestroy(counted, keep_id);
    return bytes;
}

static uint64_t claimed_bytes(unsigned gpu_index)
{
    struct accounts accounts;
    list_accounts(&accounts);
    return used_bytes(&accounts, gpu_index);
}

/* Another process may have claimed more than there is, and be about to take that back. */
uint64_t ledger_used_bytes(unsigned gpu_index)
{
    uint64_t bytes = claimed_bytes(gpu_index);
    return MIN(bytes, settings.memory_bytes);
}

void ledger_survey(unsigned gpu_index, struct gpu_survey *survey)
{
    struct accounts accounts;
    double busy = 0;
    list_accounts(&accounts);
    survey->used_bytes = ledger_used_bytes(gpu_index);
    survey->process_count = 0;
    for (size_t i = 0; i < accounts.count; i++) {
        const struct account *account = accounts.items[i];
        uint64_t bytes = account->gpus[gpu_index].allocated_bytes;
        busy += activity_share(&account->gpus[gpu_index].activity);
        if (bytes)
            survey->processes[survey->process_count++] = (__typeof__(*survey->processes)){account->pid, bytes};
    }
    survey->busy_percent = lround(fmin(busy, 1) * PERCENT);
}

/* ---- Writing ---- */

/* NULL if the account is full. The memory then counts only while its maker has it. */
static struct share *add_share(const struct holding *holding)
{
    struct share *share = own->shares;
    while (share < own->shares + own->share_count && share->id)
        share++;
    if (share == own->shares + MAX_SHARES)
        return NULL;
    share->bytes = holding->bytes;
    share->gpu_index = holding->gpu_index;
    share->id = holding->id;
    own->share_count += share == own->shares + own->share_count;
    return share;
}

/* It claims the memory before it looks again, so that two processes cannot both have the last of it. */
bool ledger_take(struct holding *holding)
{
    __auto_type gpu = &own_account()->gpus[holding->gpu_index];
    if (holding->is_imported) {
        holding->share = add_share(holding);
        return true;
    }
    if (holding->bytes > settings.memory_bytes - ledger_used_bytes(holding->gpu_index))
        return false;
    gpu->unshared_bytes += holding->bytes;
    gpu->allocated_bytes += holding->bytes;
    if (claimed_bytes(holding->gpu_index) <= settings.memory_bytes)
        return true;
    ledger_give(holding);
    return false;
}

void ledger_share(struct holding *holding, uint64_t id)
{
    holding->id = id;
    if (!holding->share && (holding->share = add_share(holding)))
        own->gpus[holding->gpu_index].unshared_bytes -= holding->bytes;
}

void ledger_give(const struct holding *holding)
{
    if (!holding->is_imported)
        own->gpus[holding->gpu_index].allocated_bytes -= holding->bytes;
    if (holding->share)
        holding->share->id = 0;
    else if (!holding->is_imported)
        own->gpus[holding->gpu_index].unshared_bytes -= holding->bytes;
}

void ledger_count_grid(unsigned gpu_index, int change)
{
    pthread_mutex_lock(&activity_lock);
    if (own)
        activity_count(&own->gpus[gpu_index].activity, change);
    pthread_mutex_unlock(&activity_lock);
}
