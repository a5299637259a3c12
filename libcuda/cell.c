#include "libcuda/cell.h"

#include "libcuda/pinning.h"

#include <sys/mman.h>

enum { BATCH_BYTES = 16 << 10, TRIES_BEFORE_GROWING = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list free_cells = LIST_EMPTY_VALUE(free_cells); /* the oldest first */

/* A batch stays for the life of the process, so that any point can always be read. */
static CUresult add_batch(void)
{
    struct cell *cells = (struct cell *)kmd_address_reserve(BATCH_BYTES, KMD_HOST_PAGE_BYTES, 0, true);
    if (!cells)
        return CUDA_ERROR_OUT_OF_MEMORY;
    madvise(cells, BATCH_BYTES, MADV_DONTFORK); /* a copy on write would part the CPU's page from the GPU's */
    struct pinning *pinning;
    CUresult result = pinning_create((uint64_t)cells, BATCH_BYTES, false, &pinning);
    if (result != CUDA_SUCCESS) {
        kmd_address_release((uint64_t)cells, BATCH_BYTES);
        return result;
    }
    for (size_t i = 0; i < BATCH_BYTES / sizeof *cells; i++)
        list_append(free_cells.next, &cells[i].link);
    return CUDA_SUCCESS;
}

static struct cell *first_free(void)
{
    return CONTAINER_OF(free_cells.next, struct cell, link);
}

/* A cell that is still busy goes to the back, so that it keeps no other from being used again. */
static bool find_idle(void)
{
    for (unsigned tries = 0; tries < TRIES_BEFORE_GROWING && !list_is_empty(&free_cells); tries++) {
        struct cell *cell = first_free();
        if (point_reached(cell->busy_until))
            return true;
        list_remove(&cell->link);
        list_append(&free_cells, &cell->link);
    }
    return false;
}

CUresult cell_take(struct cell **cell)
{
    pthread_mutex_lock(&lock);
    CUresult result = find_idle() ? CUDA_SUCCESS : add_batch();
    if (result == CUDA_SUCCESS) {
        *cell = first_free();
        list_remove(&(*cell)->link);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

void cell_give(struct cell *cell, struct point busy_until)
{
    pthread_mutex_lock(&lock);
    cell->busy_until = busy_until;
    list_append(&free_cells, &cell->link);
    pthread_mutex_unlock(&lock);
}
