#include "libcuda/device/heap.h"

#include "libcuda/base/deferred.h"
#include "libcuda/device/binding.h"
#include "libcuda/device/device.h"

#include <string.h>

#define MAX_SHARED_PIECE (BACKING_PAGE_BYTES / 2)
#define MAX_PIECE_BYTES ((uint64_t)1 << 46)

/* How much freed memory is kept, and how much larger than asked an idle block may be. */
#define HOST_IDLE_LIMIT (128 * MIB)
#define VIDEO_IDLE_LIMIT GIB
enum { VIDEO_IDLE_SHARE = 32, SLACK_SHARE = 8 };

struct block {
    struct range_node node; /* first, so that a node is its block */
    struct binding binding;
    struct list idle_link;
    struct sized idle_size;
};

struct heap host_heap;

void heap_init(struct heap *heap, struct device *device)
{
    *heap = (struct heap){
        .device = device,
        .lock = LOCK_OF(RANK_HEAP),
        .gaps = {.fence = BACKING_PAGE_BYTES},
        .idle_limit_bytes =
            device ? MIN(device->gpu->memory_bytes / VIDEO_IDLE_SHARE, VIDEO_IDLE_LIMIT) : HOST_IDLE_LIMIT,
    };
    list_init(&heap->idle_blocks);
    audience_init(&heap->peers);
}

/* ---- Blocks ---- */

static CUresult create_block(struct heap *heap, uint64_t bytes, struct block **created)
{
    struct backing *backing;
    TRY(backing_create(heap, bytes, &backing));
    struct block *block = malloc(sizeof *block);
    CUresult result = block ? binding_make_whole(&block->binding, backing, heap->device) : CUDA_ERROR_OUT_OF_MEMORY;
    backing_release(backing);
    if (result != CUDA_SUCCESS) {
        free(block);
        return result;
    }
    block->node.range = block->binding.node.range;
    range_tree_insert(&heap->blocks, &block->node);
    *created = block;
    return CUDA_SUCCESS;
}

static void destroy_block(struct heap *heap, struct block *block)
{
    range_tree_remove(&heap->blocks, block->node.range.start);
    binding_end_whole(&block->binding);
    free(block);
}

static struct block *end_idleness(struct heap *heap, struct block *block)
{
    list_remove(&block->idle_link);
    size_index_remove(&heap->idle_sizes, &block->idle_size);
    heap->idle_bytes -= block->node.range.bytes;
    return block;
}

/* Gives back the blocks that have been idle longest, until no more than `keep_bytes` are left. */
static bool trim_to(struct heap *heap, uint64_t keep_bytes)
{
    bool trimmed = heap->idle_bytes > keep_bytes;
    while (heap->idle_bytes > keep_bytes && !list_is_empty(&heap->idle_blocks))
        destroy_block(heap, end_idleness(heap, CONTAINER_OF(heap->idle_blocks.next, struct block, idle_link)));
    if (!keep_bytes && heap->empty_block) {
        ranges_remove(&heap->gaps, heap->empty_block);
        destroy_block(heap, (struct block *)range_tree_at(heap->blocks, heap->empty_block));
        heap->empty_block = 0;
        return true;
    }
    return trimmed;
}

bool heap_drop_idle(struct heap *heap)
{
    lock_take(&heap->lock);
    bool trimmed = trim_to(heap, 0);
    lock_give(&heap->lock);
    return trimmed;
}

uint64_t heap_kept_bytes(struct heap *heap)
{
    lock_take(&heap->lock);
    uint64_t bytes = heap->idle_bytes + heap->spare_bytes + (heap->empty_block ? BACKING_PAGE_BYTES : 0);
    lock_give(&heap->lock);
    return bytes;
}

bool heap_trim(struct heap *heap)
{
    bool has_keeper = false;
    for (enum heap_keeper keeper = 0; keeper < KEEPER_COUNT; keeper++)
        if (heap->keepers[keeper]) {
            heap->keepers[keeper](heap);
            has_keeper = true;
        }
    return heap_drop_idle(heap) || has_keeper;
}

void heap_reclaim(struct heap *heap)
{
    deferred_run_due();
    if (heap->evict)
        heap->evict();
    heap_trim(heap);
}

static CUresult take_block(struct heap *heap, uint64_t bytes, struct block **taken)
{
    struct sized *fit = size_index_fit(&heap->idle_sizes, bytes);
    if (fit && CONTAINER_OF(fit, struct block, idle_size)->node.range.bytes - bytes <= bytes / SLACK_SHARE) {
        *taken = end_idleness(heap, CONTAINER_OF(fit, struct block, idle_size));
        return CUDA_SUCCESS;
    }
    CUresult result = create_block(heap, bytes, taken);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && trim_to(heap, 0))
        result = create_block(heap, bytes, taken);
    return result;
}

static void make_idle(struct heap *heap, uint64_t address)
{
    struct block *block = (struct block *)range_tree_at(heap->blocks, address);
    uint64_t bytes = block->node.range.bytes, limit = heap->idle_limit_bytes - heap->spare_bytes;
    if (bytes > limit) {
        destroy_block(heap, block);
        return;
    }
    list_append(&heap->idle_blocks, &block->idle_link);
    size_index_add(&heap->idle_sizes, &block->idle_size, bytes);
    heap->idle_bytes += bytes;
    trim_to(heap, limit);
}

/* ---- Pieces ---- */

static CUresult take_shared(struct heap *heap, struct piece *piece)
{
    struct block *block;
    if ((piece->address = ranges_take(&heap->gaps, piece->bytes))) {
        if (piece->address == heap->empty_block)
            heap->empty_block = 0;
        return CUDA_SUCCESS;
    }
    TRY(take_block(heap, BACKING_PAGE_BYTES, &block));
    struct range range = block->node.range;
    if (ranges_add(&heap->gaps, range)) {
        piece->address = ranges_take(&heap->gaps, piece->bytes);
        if (piece->address - range.start < range.bytes)
            return CUDA_SUCCESS;
        ranges_remove(&heap->gaps, range.start);
    }
    make_idle(heap, range.start);
    return piece->address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult take_whole(struct heap *heap, struct piece *piece)
{
    struct block *block;
    TRY(take_block(heap, align_up(piece->bytes, BACKING_PAGE_BYTES), &block));
    piece->address = block->node.range.start;
    return CUDA_SUCCESS;
}

static CUresult take_piece(struct heap *heap, struct piece *piece)
{
    lock_take(&heap->lock);
    CUresult result = piece->bytes <= MAX_SHARED_PIECE ? take_shared(heap, piece) : take_whole(heap, piece);
    lock_give(&heap->lock);
    return result;
}

CUresult heap_allocate(struct heap *heap, size_t bytes, struct piece *allocated)
{
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    struct piece piece = {.bytes = align_up(MAX(bytes, 1), HEAP_ALIGNMENT), .heap = heap};
    if (heap->device)
        TRY(device_activate(heap->device));
    if (bytes <= MAX_PIECE_BYTES) {
        result = take_piece(heap, &piece);
        if (result == CUDA_ERROR_OUT_OF_MEMORY) {
            heap_reclaim(heap);
            result = take_piece(heap, &piece);
        }
    }
    if (result != CUDA_SUCCESS)
        return fail(result, "cannot get %zu bytes of %s memory; free some, or ask for less", bytes,
                    heap->device ? "device" : "pinned host");
    OBSERVE(addresses_reused, (struct range){piece.address, piece.bytes});
    *allocated = piece;
    return CUDA_SUCCESS;
}

static void give_shared(struct heap *heap, const struct piece *piece)
{
    struct range gap = ranges_give(&heap->gaps, piece->address, piece->bytes);
    if (gap.bytes < BACKING_PAGE_BYTES)
        return;
    if (heap->empty_block) {
        ranges_remove(&heap->gaps, gap.start);
        make_idle(heap, gap.start);
    } else {
        heap->empty_block = gap.start;
    }
}

void heap_free(struct piece *piece)
{
    struct heap *heap = piece->heap;
    if (!heap)
        return;
    lock_take(&heap->lock);
    if (piece->bytes > MAX_SHARED_PIECE)
        make_idle(heap, piece->address);
    else
        give_shared(heap, piece);
    lock_give(&heap->lock);
    *piece = (struct piece){0};
}

void heap_discard(struct piece *piece)
{
    struct heap *heap = piece->heap;
    lock_take(&heap->lock);
    destroy_block(heap, (struct block *)range_tree_at(heap->blocks, piece->address));
    lock_give(&heap->lock);
    *piece = (struct piece){0};
}

CUresult heap_write(const struct piece *piece, size_t offset, const void *data, size_t bytes)
{
    uint64_t address = piece->address + offset;
    if (piece->heap->device)
        return binding_write(address, data, bytes);
    if (data)
        memcpy((void *)address, data, bytes);
    else
        memset((void *)address, 0, bytes);
    return CUDA_SUCCESS;
}
