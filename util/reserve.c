#include "util/reserve.h"

#include "util/macros.h"

#include <limits.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define USABLE_BYTES (16 * MIB)
#define MAPPED_BYTES (USABLE_BYTES + HUGE_PAGE_BYTES)

void reserve_open(struct reserve *reserve)
{
    *reserve = (struct reserve){.lock = PTHREAD_MUTEX_INITIALIZER};
#if !defined(__SANITIZE_ADDRESS__) && !defined(FUZZING) /* the sanitizer watches only what malloc gives */
    char *mapping =
        mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    reserve->mapping = mapping;
    reserve->next = mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES;
    reserve->end = reserve->next + USABLE_BYTES;
    madvise(reserve->next, USABLE_BYTES, MADV_HUGEPAGE);
#endif
}

void reserve_close(struct reserve *reserve)
{
    if (reserve->mapping)
        munmap(reserve->mapping, MAPPED_BYTES);
}

static unsigned exponent_for(size_t bytes)
{
    return CHAR_BIT * sizeof bytes - __builtin_clzl(MAX(bytes, sizeof(max_align_t)) - 1);
}

void *reserve_take(struct reserve *reserve, size_t *bytes)
{
    unsigned exponent = exponent_for(*bytes);
    if (!reserve->mapping || exponent >= RESERVE_SIZES)
        return NULL;
    size_t rounded = (size_t)1 << exponent;
    pthread_mutex_lock(&reserve->lock);
    void *block = reserve->spare[exponent];
    if (block) {
        reserve->spare[exponent] = *(void **)block;
    } else if (rounded <= (size_t)(reserve->end - reserve->next)) {
        block = reserve->next;
        reserve->next += rounded;
    }
    pthread_mutex_unlock(&reserve->lock);
    *bytes = block ? rounded : *bytes;
    return block;
}

void reserve_give_back(struct reserve *reserve, void *block, size_t bytes)
{
    void **spare = &reserve->spare[exponent_for(bytes)];
    pthread_mutex_lock(&reserve->lock);
    *(void **)block = *spare;
    *spare = block;
    pthread_mutex_unlock(&reserve->lock);
}
