#include "libcuda/managed/fork.h"

#include "libcuda/base/clock.h"
#include "libcuda/managed/policy.h"
#include "libcuda/managed/twin.h"
#include "libcuda/managed/windows.h"
#include "libcuda/stream/pause.h"
#include "util/log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FORK_PATIENCE_NS = NS_PER_SECOND, FORK_RETRY_US = 1000, FORK_TRIES = 10000 };

/* A file in memory that each child has mapped, and the parent has not. It can be sealed once no such mapping is left,
 * which is just when no child has the managed pages, whatever descriptors they have closed. */
static int token = -1;
static _Thread_local void *token_page = MAP_FAILED;
static _Thread_local bool is_forking;

static bool map_token(void)
{
    if (token < 0)
        token = memfd_create("doorbell-fork", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    token_page = mmap(NULL, KMD_HOST_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, token, 0);
    return token_page != MAP_FAILED;
}

void forks_catch_up(void)
{
    if (token >= 0 && fcntl(token, F_ADD_SEALS, F_SEAL_WRITE))
        return;
    if (token < 0 && !twin_count)
        return;
    if (token >= 0)
        close(token);
    token = -1;
    FOR_EACH_REGION (region) {
        region->is_shared_with_child = false;
        FOR_EACH_CHUNK (chunk, region)
            if (twin_send(chunk) && !region->stays_for_good)
                twin_drop(chunk);
    }
}

/* Says whether the host pages of every chunk are fit for a child. A child inherits no window. */
static bool prepare_chunks(bool is_paused)
{
    bool are_fit = true;
    FOR_EACH_REGION (region)
        FOR_EACH_CHUNK (chunk, region) {
            if (!chunk->is_away || (is_paused && policy_recall(chunk)))
                continue;
            chunk_strand(chunk);
            are_fit &= windows_close(chunk) && twin_fetch(chunk);
        }
    return are_fit;
}

/* Returns with the lock held. */
static bool try_to_prepare(void)
{
    bool is_paused = away_count && pause_within(away_count > stranded_count ? FORK_PATIENCE_NS : 0);
    moves_lock();
    bool are_fit = prepare_chunks(is_paused);
    if (is_paused)
        pause_end();
    return are_fit;
}

/* The lock is held over the fork. A child cannot use CUDA, so its own forks find nothing away. */
static void before_fork(void)
{
    if (driver_status != CUDA_SUCCESS)
        return;
    for (unsigned tries = 1; !try_to_prepare(); tries++) {
        if (tries == FORK_TRIES) {
            log_error("a forked child sees old contents in managed memory, which could not be read from the GPU");
            break;
        }
        moves_unlock();
        usleep(FORK_RETRY_US);
    }
    bool is_followed = !regions || map_token();
    FOR_EACH_REGION (region) {
        region->is_shared_with_child = true;
        region->stays_for_good |= !is_followed;
    }
    is_forking = true;
}

static void after_fork(void)
{
    if (!is_forking)
        return;
    is_forking = false;
    token_page = MAP_FAILED;
    moves_unlock();
}

static void after_fork_in_parent(void)
{
    if (token_page != MAP_FAILED)
        munmap(token_page, KMD_HOST_PAGE_BYTES);
    after_fork();
}

bool forks_watch(void)
{
    static bool is_watching;
    is_watching = is_watching || !pthread_atfork(before_fork, after_fork_in_parent, after_fork);
    return is_watching;
}
