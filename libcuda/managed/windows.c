/* A window and a trap replace each other by one mremap, so that no thread finds a gap or a stale page between them. */
#include "libcuda/managed/windows.h"

#include "libcuda/managed/traps.h"
#include "util/pages.h"

/* BAR1 may have only 256 MiB, for all processes. */
enum { MAX_WINDOWS = 32 };

static struct window {
    const struct chunk *chunk; /* NULL if there is none */
    struct kmd_window view;
} windows[MAX_WINDOWS];
static size_t next; /* they are used in turn */

static void forget(struct window *window)
{
    kmd_window_forget(&window->chunk->video, &window->view);
    window->chunk = NULL;
}

/* Taking the mapping away interrupts each CPU that has it, which sends its combined stores. They cannot be passed by
 * the ferry's doorbell, which goes the same way later. */
static bool close_window(struct window *window)
{
    if (!window->chunk)
        return true;
    uint64_t home = home_of(window->chunk->region, (uint64_t)window->view.cpu);
    struct range trap = {kmd_address_reserve(BACKING_PAGE_BYTES, BACKING_PAGE_BYTES, 0, false), BACKING_PAGE_BYTES};
    if (!trap.start || kmd_address_alias(trap.start, home, trap.bytes) != KMD_OK || !trap_set(trap) ||
        !pages_move(window->view.cpu, (void *)trap.start, trap.bytes)) {
        kmd_address_release(trap.start, trap.bytes);
        return false;
    }
    forget(window);
    return true;
}

static bool open_next(const struct chunk *chunk, uint64_t page)
{
    struct window *window = &windows[next++ % MAX_WINDOWS];
    if (!close_window(window) ||
        kmd_window_open(&chunk->video, page - chunk->range.start, BACKING_PAGE_BYTES, &window->view) != KMD_OK)
        return false;
    if (!pages_move((void *)page, window->view.cpu, BACKING_PAGE_BYTES)) {
        kmd_window_close(&chunk->video, &window->view);
        return false;
    }
    window->view.cpu = (char *)page;
    window->chunk = chunk;
    return true;
}

/* After a failure the next try closes one more, so a BAR1 that is full gets room. */
bool window_open(struct chunk *chunk, uint64_t address)
{
    uint64_t page = align_down(address, BACKING_PAGE_BYTES);
    for (const struct window *window = windows; window < windows + MAX_WINDOWS; window++)
        if (window->chunk && (uint64_t)window->view.cpu == page)
            return true;
    return open_next(chunk, page);
}

bool windows_close(const struct chunk *chunk)
{
    bool are_closed = true;
    for (struct window *window = windows; window < windows + MAX_WINDOWS; window++)
        are_closed &= window->chunk != chunk || close_window(window);
    return are_closed;
}

void windows_forget(const struct region *region)
{
    for (struct window *window = windows; window < windows + MAX_WINDOWS; window++)
        if (window->chunk && window->chunk->region == region)
            forget(window);
}
