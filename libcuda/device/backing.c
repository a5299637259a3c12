#include "libcuda/device/backing.h"

#include "libcuda/device/device.h"

/* Windows stay open while their memory lives. They leave most of BAR1, and of the process's mappings, to others. */
#define WINDOW_LIMIT (2 * GIB)
enum { WINDOW_SHARE = 8 };

struct window {
    char *_Atomic cpu; /* set once the rest is */
    struct kmd_window view;
};

static struct lock windows_lock = LOCK_OF(RANK_WINDOWS); /* for opening one */

/* Takes the memory over, even if it fails. */
static CUresult adopt(struct backing *description, struct backing **backing)
{
    if (!(*backing = malloc(sizeof **backing))) {
        kmd_memory_free(&description->video);
        kmd_address_release(description->home, description->bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    **backing = *description;
    (*backing)->references = 1;
    return CUDA_SUCCESS;
}

CUresult backing_create(struct heap *heap, uint64_t bytes, struct backing **backing)
{
    struct backing made = {.heap = heap, .bytes = bytes};
    if (heap->device)
        TRY(result_of_kmd(kmd_memory_allocate(heap->device->gpu, bytes, &made.video)));
    else if (!(made.home = kmd_address_reserve(bytes, BACKING_PAGE_BYTES, 0, true)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return adopt(&made, backing);
}

CUresult backing_import(struct device *device, int fd, struct backing **backing)
{
    struct backing made = {.heap = &device->heap, .is_imported = true};
    enum kmd_status status = kmd_memory_import(device->gpu, fd, &made.video);
    TRY(status == KMD_NO_DEVICE ? CUDA_ERROR_NO_DEVICE : result_of_kmd(status));
    made.bytes = made.video.bytes;
    return adopt(&made, backing);
}

CUresult backing_export(const struct backing *backing, int *fd)
{
    return result_of_kmd(kmd_memory_export(&backing->video, fd));
}

void backing_release(struct backing *backing)
{
    if (!backing || --backing->references)
        return;
    struct window *windows = backing->windows;
    for (uint64_t page = 0; windows && page < backing->bytes / BACKING_PAGE_BYTES; page++) {
        backing->heap->window_bytes -= windows[page].view.bytes;
        kmd_window_close(&backing->video, &windows[page].view);
    }
    kmd_memory_free(&backing->video);
    kmd_address_release(backing->home, backing->bytes);
    free(windows);
    free(backing);
}

static char *open_window(struct backing *backing, uint64_t page)
{
    struct heap *heap = backing->heap;
    struct window *windows = backing->windows;
    if (!windows && !(windows = calloc(backing->bytes / BACKING_PAGE_BYTES, sizeof *windows)))
        return NULL;
    backing->windows = windows;
    struct window *window = &windows[page];
    if (!window->view.cpu && heap->window_bytes < MIN(heap->device->gpu->window_bytes / WINDOW_SHARE, WINDOW_LIMIT) &&
        kmd_window_open(&backing->video, page * BACKING_PAGE_BYTES, BACKING_PAGE_BYTES, &window->view) == KMD_OK) {
        heap->window_bytes += BACKING_PAGE_BYTES;
        window->cpu = window->view.cpu;
    }
    return window->cpu;
}

char *backing_window(struct backing *backing, uint64_t offset)
{
    struct window *windows = backing->windows;
    char *page = windows ? windows[offset / BACKING_PAGE_BYTES].cpu : NULL;
    if (!page && !backing->is_imported) {
        lock_take(&windows_lock);
        page = open_window(backing, offset / BACKING_PAGE_BYTES);
        lock_give(&windows_lock);
    }
    return page ? page + offset % BACKING_PAGE_BYTES : NULL;
}
