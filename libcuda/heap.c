#include "libcuda/heap.h"

#include "libcuda/pinning.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_UNIT ((uint64_t)KMD_VIDEO_PAGE_BYTES)
#define MAX_SHARED_PIECE (BLOCK_UNIT / 2)
#define MAX_PIECE_BYTES ((uint64_t)1 << 46)

/* How much freed memory is kept, and how much larger than asked an idle block may be. */
#define HOST_IDLE_LIMIT (128 * MIB)
#define VIDEO_IDLE_LIMIT GIB
enum { VIDEO_IDLE_SHARE = 32, SLACK_SHARE = 8 };

/* Windows stay open while their block lives. They leave most of BAR1, and of the process's mappings, to others. */
#define WINDOW_LIMIT (2 * GIB)
enum { WINDOW_SHARE = 8 };

struct heap host_heap;

void heap_init(struct heap *heap, struct device *device)
{
    *heap = (struct heap){
        .device = device,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle_limit_bytes =
            device ? MIN(device->gpu->memory_bytes / VIDEO_IDLE_SHARE, VIDEO_IDLE_LIMIT) : HOST_IDLE_LIMIT,
    };
    list_init(&heap->shared_blocks);
    list_init(&heap->whole_blocks);
    list_init(&heap->idle_blocks);
}

static void destroy_block(struct block *block)
{
    for (uint64_t page = 0; block->windows && page < block->bytes / BLOCK_UNIT; page++) {
        block->heap->window_bytes -= block->windows[page].bytes;
        kmd_window_close(&block->video, &block->windows[page]);
    }
    kmd_memory_free(&block->video);
    pinning_release(block->pinning);
    kmd_address_release(block->address, block->bytes);
    ranges_destroy(&block->pieces);
    free(block->windows);
    free(block);
}

static CUresult back_block(struct block *block)
{
    struct device *device = block->heap->device;
    if (device)
        TRY(result_of_kmd(kmd_memory_allocate(device->gpu, block->bytes, &block->video)));
    block->address = kmd_address_reserve(block->bytes, BLOCK_UNIT, 0, !device);
    if (!block->address || (block->bytes == BLOCK_UNIT && !ranges_init(&block->pieces, block->address, block->bytes)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!device)
        return pinning_create(block->address, block->bytes, false, &block->pinning);
    return result_of_kmd(kmd_memory_map(&device->space, &block->video, 0, block->bytes, block->address, false));
}

static CUresult create_block(struct heap *heap, uint64_t bytes, struct block **created)
{
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *block = (struct block){.heap = heap, .bytes = bytes};
    list_init(&block->link);
    CUresult result = back_block(block);
    if (result == CUDA_SUCCESS)
        *created = block;
    else
        destroy_block(block);
    return result;
}

/* Gives back the blocks that have been idle longest, until no more than `keep_bytes` are left. */
static bool trim_to(struct heap *heap, uint64_t keep_bytes)
{
    bool trimmed = heap->idle_bytes > keep_bytes;
    while (heap->idle_bytes > keep_bytes) {
        struct block *oldest = CONTAINER_OF(heap->idle_blocks.next, struct block, link);
        list_remove(&oldest->link);
        heap->idle_bytes -= oldest->bytes;
        destroy_block(oldest);
    }
    return trimmed;
}

bool heap_trim(struct heap *heap)
{
    pthread_mutex_lock(&heap->lock);
    bool trimmed = trim_to(heap, 0);
    pthread_mutex_unlock(&heap->lock);
    return trimmed;
}

bool heap_reclaim(struct heap *heap)
{
    if (heap->reclaim)
        heap->reclaim(heap);
    return heap_trim(heap) || heap->reclaim;
}

static CUresult take_block(struct heap *heap, uint64_t bytes, struct block **taken)
{
    LIST_FOR_EACH (block, &heap->idle_blocks, struct block, link)
        if (block->bytes >= bytes && block->bytes - bytes <= bytes / SLACK_SHARE) {
            list_remove(&block->link);
            heap->idle_bytes -= block->bytes;
            *taken = block;
            return CUDA_SUCCESS;
        }
    CUresult result = create_block(heap, bytes, taken);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && trim_to(heap, 0))
        result = create_block(heap, bytes, taken);
    return result;
}

static void make_idle(struct block *block)
{
    struct heap *heap = block->heap;
    list_remove(&block->link);
    if (block->bytes > heap->idle_limit_bytes) {
        destroy_block(block);
        return;
    }
    list_append(&heap->idle_blocks, &block->link);
    heap->idle_bytes += block->bytes;
    trim_to(heap, heap->idle_limit_bytes);
}

/* The block that was used last is tried first, so full ones gather at the back. */
static void move_to_front(struct block *block)
{
    list_remove(&block->link);
    list_append(block->heap->shared_blocks.next, &block->link);
}

static CUresult take_shared(struct heap *heap, struct piece *piece)
{
    LIST_FOR_EACH (block, &heap->shared_blocks, struct block, link) {
        piece->block = block;
        piece->address = ranges_take(&block->pieces, piece->bytes);
        if (piece->address)
            break;
    }
    if (!piece->address) {
        TRY(take_block(heap, BLOCK_UNIT, &piece->block));
        piece->address = ranges_take(&piece->block->pieces, piece->bytes);
    }
    if (!piece->address) {
        make_idle(piece->block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    move_to_front(piece->block);
    return CUDA_SUCCESS;
}

static CUresult take_whole(struct heap *heap, struct piece *piece)
{
    TRY(take_block(heap, align_up(piece->bytes, BLOCK_UNIT), &piece->block));
    list_append(&heap->whole_blocks, &piece->block->link);
    piece->address = piece->block->address;
    return CUDA_SUCCESS;
}

static CUresult take_piece(struct heap *heap, struct piece *piece)
{
    pthread_mutex_lock(&heap->lock);
    CUresult result = piece->bytes <= MAX_SHARED_PIECE ? take_shared(heap, piece) : take_whole(heap, piece);
    pthread_mutex_unlock(&heap->lock);
    return result;
}

CUresult heap_allocate(struct heap *heap, size_t bytes, struct piece *allocated)
{
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    struct piece piece = {.bytes = align_up(MAX(bytes, 1), HEAP_ALIGNMENT)};
    if (heap->device)
        TRY(device_activate(heap->device));
    if (bytes <= MAX_PIECE_BYTES) {
        result = take_piece(heap, &piece);
        if (result == CUDA_ERROR_OUT_OF_MEMORY && heap_reclaim(heap))
            result = take_piece(heap, &piece);
    }
    if (result != CUDA_SUCCESS)
        return fail(result, "cannot get %zu bytes of %s memory; free some, or ask for less", bytes,
                    heap->device ? "device" : "pinned host");
    *allocated = piece;
    return CUDA_SUCCESS;
}

void heap_free(struct piece *piece)
{
    struct block *block = piece->block;
    if (!block)
        return;
    struct heap *heap = block->heap;
    pthread_mutex_lock(&heap->lock);
    if (piece->bytes <= MAX_SHARED_PIECE)
        ranges_give(&block->pieces, piece->address, piece->bytes);
    if (!block->pieces.taken_count)
        make_idle(block);
    pthread_mutex_unlock(&heap->lock);
    *piece = (struct piece){0};
}

static char *open_window(struct block *block, uint64_t page)
{
    struct heap *heap = block->heap;
    if (!block->windows && !(block->windows = calloc(block->bytes / BLOCK_UNIT, sizeof *block->windows)))
        return NULL;
    struct kmd_window *window = &block->windows[page];
    if (!window->cpu && heap->window_bytes < MIN(heap->device->gpu->window_bytes / WINDOW_SHARE, WINDOW_LIMIT) &&
        kmd_window_open(&block->video, page * BLOCK_UNIT, BLOCK_UNIT, window) == KMD_OK)
        heap->window_bytes += BLOCK_UNIT;
    return window->cpu;
}

char *heap_window(struct block *block, uint64_t address)
{
    uint64_t offset = address - block->address;
    pthread_mutex_lock(&block->heap->lock);
    char *page = open_window(block, offset / BLOCK_UNIT);
    pthread_mutex_unlock(&block->heap->lock);
    return page ? page + offset % BLOCK_UNIT : NULL;
}

static const char *window_in(struct list *blocks, uint64_t address)
{
    LIST_FOR_EACH (block, blocks, struct block, link)
        if (address - block->address < block->bytes)
            return open_window(block, (address - block->address) / BLOCK_UNIT);
    return NULL;
}

bool heap_peek(struct heap *heap, uint64_t address, uint32_t *word)
{
    pthread_mutex_lock(&heap->lock);
    const char *page = window_in(&heap->shared_blocks, address);
    if (!page)
        page = window_in(&heap->whole_blocks, address);
    if (page)
        kmd_window_read(word, page + align_down(address % BLOCK_UNIT, sizeof *word), sizeof *word);
    pthread_mutex_unlock(&heap->lock);
    return page;
}

static void write_bytes(char *to, const char *from, size_t bytes)
{
    if (from)
        memcpy(to, from, bytes);
    else
        memset(to, 0, bytes);
}

/* Past the limit on open windows, it opens one for this write alone. */
static CUresult write_in_page(struct block *block, uint64_t address, const char *data, size_t bytes)
{
    struct kmd_window passing = {0};
    uint64_t offset = address - block->address;
    char *to = heap_window(block, address);
    if (!to) {
        TRY(result_of_kmd(kmd_window_open(&block->video, align_down(offset, BLOCK_UNIT), BLOCK_UNIT, &passing)));
        to = passing.cpu + offset % BLOCK_UNIT;
    }
    write_bytes(to, data, bytes);
    kmd_window_flush();
    kmd_window_close(&block->video, &passing);
    return CUDA_SUCCESS;
}

CUresult heap_write(const struct piece *piece, size_t offset, const void *data, size_t bytes)
{
    uint64_t address = piece->address + offset;
    if (!piece->block->heap->device) {
        write_bytes((char *)address, data, bytes);
        return CUDA_SUCCESS;
    }
    for (size_t done = 0, part; done < bytes; done += part) {
        part = MIN(bytes - done, BLOCK_UNIT - (address + done) % BLOCK_UNIT);
        TRY(write_in_page(piece->block, address + done, data ? (const char *)data + done : NULL, part));
    }
    return CUDA_SUCCESS;
}
