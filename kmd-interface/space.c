/* Addresses: a GPU's address space, reservations in the process, and buffers at low addresses. */
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/rm.h"
#include "util/log.h"
#include "util/pages.h"

#include <sys/mman.h>

/* The module keeps the addresses below this for itself. */
#define SPACE_BASE UINT64_C(0x5000000)

/* The upper half of a generic address tells an SM which window it lies in. */
#define WINDOW_BYTES (4 * GIB)

enum { RESERVATION = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

/* MADV_COLLAPSE, from Linux 6.1. The C library's headers may be older. */
enum { ADVICE_COLLAPSE = 25 };

static uint64_t reserve(uint64_t bytes, uint64_t alignment, uint64_t hint)
{
    if (hint && hint % alignment == 0) {
        void *at = mmap((void *)hint, bytes, PROT_NONE, RESERVATION, -1, 0);
        if (at == (void *)hint)
            return hint;
        if (at != MAP_FAILED)
            munmap(at, bytes);
    }
    uint64_t slack = alignment - KMD_HOST_PAGE_BYTES;
    char *at = bytes > SIZE_MAX - slack ? MAP_FAILED : mmap(NULL, bytes + slack, PROT_NONE, RESERVATION, -1, 0);
    if (at == MAP_FAILED)
        return 0;
    uint64_t address = align_up((uint64_t)at, alignment), before = address - (uint64_t)at;
    if (before)
        munmap(at, before);
    if (slack - before)
        munmap((void *)(address + bytes), slack - before);
    return address;
}

/* Huge pages are faster to fill, pin and free. Most systems give them to shared memory only by this request, and only
 * where one page is present already. */
static void ask_for_huge_pages(char *start, uint64_t bytes)
{
    madvise(start, bytes, MADV_HUGEPAGE);
    for (uint64_t done = 0; done + KMD_VIDEO_PAGE_BYTES <= bytes; done += KMD_VIDEO_PAGE_BYTES) {
        *(volatile char *)(start + done) = 0;
        if (madvise(start + done, KMD_VIDEO_PAGE_BYTES, ADVICE_COLLAPSE))
            break;
    }
}

/* A fork would copy private pages that are pinned, all at once. */
uint64_t kmd_address_reserve(uint64_t bytes, uint64_t alignment, uint64_t hint, bool accessible)
{
    uint64_t address = reserve(bytes, alignment, hint);
    if (!address || !accessible)
        return address;
    if (mmap((void *)address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED) {
        kmd_address_release(address, bytes);
        return 0;
    }
    ask_for_huge_pages((char *)address, bytes);
    return address;
}

enum kmd_status kmd_address_alias(uint64_t address, uint64_t original, uint64_t bytes)
{
    return pages_alias((void *)address, (void *)original, bytes) ? KMD_OK : KMD_OUT_OF_MEMORY;
}

void kmd_address_clear(uint64_t address, uint64_t bytes)
{
    if (mmap((void *)address, bytes, PROT_NONE, RESERVATION | MAP_FIXED, -1, 0) == MAP_FAILED)
        log_note("the host memory at %#lx stays until its addresses are released", address);
}

void kmd_address_release(uint64_t address, uint64_t bytes)
{
    if (address)
        munmap((void *)address, bytes);
}

static struct kmd_memory usermode_memory(const struct kmd_space *space)
{
    return (struct kmd_memory){.gpu = space->gpu, .handle = space->usermode_handle};
}

static enum kmd_status fill_space(struct kmd_space *space)
{
    struct kmd_gpu *gpu = space->gpu;
    space->shared_window = kmd_address_reserve(2 * WINDOW_BYTES, WINDOW_BYTES, 0, false);
    space->local_window = space->shared_window + WINDOW_BYTES;
    if (!space->shared_window || !ranges_init(&space->low_addresses, LOW_START, LOW_BYTES)) {
        log_error("cannot reserve addresses for shared and local memory; raise `ulimit -v`");
        return KMD_OUT_OF_MEMORY;
    }

    struct rm_address_space_parameters tables = {.base = SPACE_BASE};
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_ADDRESS_SPACE, &tables, &space->handle));
    struct rm_virtual_memory_parameters range = {.address_space = space->handle};
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_VIRTUAL_MEMORY, &range, &space->range_handle));

    /* Through BAR1, a ring of the doorbell cannot pass the stores to video memory before it. */
    struct rm_usermode_parameters usermode = {.through_bar1 = true};
    KMD_TRY(rm_alloc(gpu->driver, gpu->subdevice, gpu->generation->usermode_class,
                     gpu->generation->is_plain ? NULL : &usermode, &space->usermode_handle));
    struct kmd_memory registers = usermode_memory(space);
    struct kmd_window window;
    KMD_TRY(rm_map(&registers, 0, USERMODE_BYTES, RM_WRITE_ONLY, &window));
    space->usermode = (volatile uint32_t *)window.cpu;
    return gpu->generation->is_plain ? aliases_create(space) : KMD_OK; /* last, as other threads then see them */
}

enum kmd_status kmd_space_create(struct kmd_gpu *gpu, struct kmd_space *space)
{
    *space = (struct kmd_space){.gpu = gpu, .lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&space->network_buffers);
    enum kmd_status status = fill_space(space);
    if (status != KMD_OK)
        kmd_space_destroy(space);
    return status;
}

void kmd_space_destroy(struct kmd_space *space)
{
    struct kmd_gpu *gpu = space->gpu;
    kmd_address_release((uint64_t)space->usermode, USERMODE_BYTES);
    rm_free(gpu->driver, gpu->subdevice, &space->usermode_handle);
    rm_free(gpu->driver, gpu->device, &space->range_handle);
    rm_free(gpu->driver, gpu->device, &space->handle);
    aliases_destroy(space);
    ranges_destroy(&space->low_addresses);
    kmd_address_release(space->shared_window, 2 * WINDOW_BYTES);
}

uint64_t low_take(struct kmd_space *space, uint64_t bytes)
{
    pthread_mutex_lock(&space->lock);
    uint64_t address = ranges_take(&space->low_addresses, align_up(bytes, KMD_VIDEO_PAGE_BYTES));
    pthread_mutex_unlock(&space->lock);
    return address;
}

void low_give(struct kmd_space *space, uint64_t address, uint64_t bytes)
{
    pthread_mutex_lock(&space->lock);
    ranges_give(&space->low_addresses, address, align_up(bytes, KMD_VIDEO_PAGE_BYTES));
    pthread_mutex_unlock(&space->lock);
}

static enum kmd_status map_low(struct kmd_space *space, struct kmd_buffer *buffer)
{
    buffer->address = low_take(space, buffer->memory.bytes);
    if (!buffer->address)
        return KMD_OUT_OF_MEMORY;
    return kmd_memory_map(space, &buffer->memory, 0, buffer->memory.bytes, buffer->address, false);
}

enum kmd_status kmd_buffer_create(struct kmd_space *space, uint64_t bytes, uint64_t cpu_bytes,
                                  struct kmd_buffer *buffer)
{
    *buffer = (struct kmd_buffer){0};
    enum kmd_status status = kmd_memory_allocate(space->gpu, bytes, &buffer->memory) ?: map_low(space, buffer);
    if (status == KMD_OK && cpu_bytes)
        status = kmd_window_open(&buffer->memory, 0, cpu_bytes, &buffer->window);
    if (status != KMD_OK)
        kmd_buffer_destroy(space, buffer);
    return status;
}

enum kmd_status kmd_buffer_create_on_host(struct kmd_space *space, uint64_t bytes, struct kmd_buffer *buffer)
{
    char *pages = (char *)kmd_address_reserve(bytes, KMD_HOST_PAGE_BYTES, 0, true);
    *buffer = (struct kmd_buffer){.memory.on_host = true, .window = {pages, bytes}};
    if (!pages)
        return KMD_OUT_OF_MEMORY;
    madvise(pages, bytes, MADV_DONTFORK); /* a child must not reach its parent's rings */
    enum kmd_status status = kmd_memory_pin(space->gpu, pages, bytes, false, &buffer->memory) ?: map_low(space, buffer);
    if (status != KMD_OK)
        kmd_buffer_destroy(space, buffer);
    return status;
}

void kmd_buffer_destroy(struct kmd_space *space, struct kmd_buffer *buffer)
{
    const struct kmd_memory memory = buffer->memory;
    if (!memory.on_host)
        kmd_window_close(&memory, &buffer->window);
    kmd_memory_free(&buffer->memory);
    kmd_address_release((uint64_t)buffer->window.cpu, buffer->window.bytes);
    if (buffer->address)
        low_give(space, buffer->address, memory.bytes);
    *buffer = (struct kmd_buffer){0};
}
