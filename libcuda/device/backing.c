#include "libcuda/device/backing.h"

#include "libcuda/device/device.h"
#include "libcuda/device/host_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Windows stay open while their memory lives. They leave most of BAR1, and of the process's mappings, to others. */
#define WINDOW_LIMIT (2 * GIB)
enum { WINDOW_SHARE = 8 };

struct window {
    char *_Atomic cpu; /* set once the rest is */
    struct kmd_window view;
};

static struct lock windows_lock = LOCK_OF(RANK_WINDOWS); /* for opening one */

static void free_memory(struct backing *backing)
{
    kmd_memory_free(&backing->video);
    kmd_address_release(backing->home, backing->bytes);
    if (backing->fd >= 0)
        close(backing->fd);
}

/* Takes the memory over, even if it fails. */
static CUresult adopt(struct backing *description, struct backing **backing)
{
    if (!(*backing = malloc(sizeof **backing))) {
        free_memory(description);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    **backing = *description;
    (*backing)->references = 1;
    return CUDA_SUCCESS;
}

CUresult backing_create(struct heap *heap, uint64_t bytes, struct backing **backing)
{
    struct backing made = {.heap = heap, .bytes = bytes, .fd = -1};
    if (heap->device)
        TRY(result_of_kmd(kmd_memory_allocate(heap->device->gpu, bytes, &made.video)));
    else if (!(made.home = kmd_address_reserve(bytes, BACKING_PAGE_BYTES, 0, true)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return adopt(&made, backing);
}

CUresult backing_create_compressible(struct heap *heap, uint64_t bytes, struct backing **backing)
{
    struct backing made = {.heap = heap, .bytes = bytes, .fd = -1};
    TRY(result_of_kmd(kmd_memory_allocate_compressible(heap->device->gpu, bytes, &made.video)));
    return adopt(&made, backing);
}

/* Takes the descriptor over, even if it fails. */
static CUresult adopt_file(int fd, uint64_t bytes, bool is_imported, struct backing **backing)
{
    struct backing made = {.heap = &host_heap, .bytes = bytes, .is_imported = is_imported, .fd = fd};
    made.home = kmd_address_reserve(bytes, BACKING_PAGE_BYTES, 0, false);
    if (made.home &&
        mmap((void *)made.home, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED)
        return adopt(&made, backing);
    free_memory(&made);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult backing_create_shareable(struct heap *heap, uint64_t bytes, CUmemLocation place, struct backing **backing)
{
    int fd;
    if (heap->device)
        return backing_create(heap, bytes, backing);
    if (bytes / KMD_HOST_PAGE_BYTES > (uint64_t)sysconf(_SC_PHYS_PAGES)) /* a file of any size would be granted */
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(host_file_create(&(struct host_label){HOST_FILE_MEMORY, bytes, place}, &fd));
    return adopt_file(fd, bytes, false, backing);
}

static CUresult duplicate(int fd, int *copy)
{
    int made = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (made < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot get a descriptor for shared host memory: %m");
    *copy = made;
    return CUDA_SUCCESS;
}

CUresult backing_import(int fd, struct backing **backing)
{
    struct backing made = {.is_imported = true, .fd = -1};
    struct host_label label;
    struct device *device;
    if (host_file_read(fd, HOST_FILE_MEMORY, &label))
        return duplicate(fd, &fd) ?: adopt_file(fd, label.bytes, true, backing);
    enum kmd_status status = kmd_memory_locate(devices->gpu->driver, fd, &made.video);
    if (status == KMD_NO_DEVICE)
        return fail(CUDA_ERROR_INVALID_DEVICE, "the memory is on a GPU that this process cannot open");
    TRY(result_of_kmd(status));
    TRY(device_of_gpu(made.video.gpu, &device));
    TRY(result_of_kmd(kmd_memory_import(fd, &made.video)));
    made.heap = &device->heap;
    made.bytes = made.video.bytes;
    return adopt(&made, backing);
}

CUresult backing_export(const struct backing *backing, int *fd)
{
    return backing->home ? duplicate(backing->fd, fd) : result_of_kmd(kmd_memory_export(&backing->video, fd));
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
    free_memory(backing);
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
    if (!page && !backing->is_imported && !backing->video.is_compressible) {
        lock_take(&windows_lock);
        page = open_window(backing, offset / BACKING_PAGE_BYTES);
        lock_give(&windows_lock);
    }
    return page ? page + offset % BACKING_PAGE_BYTES : NULL;
}
