#include "libcuda/pool/arena.h"

#include "libcuda/device/binding.h"

#define SLAB_PAGES (SLAB_BYTES / BACKING_PAGE_BYTES)

/* Asking for the free memory costs about as much as allocating this much and freeing it in vain. */
#define UNCHECKED_GROWTH_BYTES (8 * SLAB_BYTES)

struct slab {
    struct list link; /* among the candidates or the spares, or alone */
    uint64_t bytes;
    uint64_t addresses[SLAB_PAGES]; /* where each page now serves */
    unsigned views;                 /* it lives while it has one */
    bool is_spare;
};

struct view {
    struct range_node node; /* first, so that a node is its view */
    struct list link;       /* while it is being made */
    struct binding binding;
    struct slab *slab;
    uint64_t vacated_bytes;
};

/* The share of one view in a range that is bound throughout. */
struct part {
    struct view *view; /* NULL past the end */
    struct range range;
};

static struct part part_from(const struct arena *arena, struct range whole, uint64_t start)
{
    struct view *view = start < range_end(whole) ? (struct view *)range_tree_at(arena->views, start) : NULL;
    return (struct part){view, {start, view ? MIN(range_end(view->node.range), range_end(whole)) - start : 0}};
}

/* The current view may be freed. */
#define FOR_EACH_VIEW(item, arena, whole)                                                     \
    for (__typeof__(struct part)(item) = part_from(arena, whole, (whole).start); (item).view; \
         (item) = part_from(arena, whole, range_end((item).range)))

void arena_init(struct arena *arena, struct heap *heap, uint64_t max_bytes)
{
    *arena = (struct arena){.heap = heap, .max_bytes = max_bytes};
    spans_init(&arena->spans);
    list_init(&arena->candidates);
    list_init(&arena->spares);
    audience_init(&arena->peers);
}

static void destroy_view(struct view *view)
{
    binding_end(&view->binding);
    if (!--view->slab->views)
        free(view->slab);
    free(view);
}

/* ---- Taking ---- */

static void end_sparing(struct arena *arena, struct slab *slab)
{
    slab->is_spare = false;
    list_remove(&slab->link);
    arena->heap->spare_bytes -= slab->bytes;
}

static void put_to_use(struct arena *arena, struct slab *slab)
{
    if (slab->is_spare) {
        end_sparing(arena, slab);
        gauge_add(&arena->reserved, slab->bytes);
    }
}

struct span *arena_take(struct arena *arena, struct range range)
{
    if (!spans_stock(&arena->spans, SPAN_RECORDS_PER_CUT + 1))
        return NULL;
    spans_cut(&arena->spans, range, false);
    if (!list_is_empty(&arena->spares))
        FOR_EACH_VIEW (part, arena, range)
            put_to_use(arena, part.view->slab);
    return spans_record(&arena->spans, range);
}

/* ---- Extending ---- */

/* The views of new addresses, before they join the arena. */
struct extension {
    struct list views;
    uint64_t next_address;
    struct audience *peers;
};

static CUresult add_view(struct extension *extension, struct slab *slab, struct backing *backing, uint64_t offset,
                         uint64_t bytes)
{
    struct range range = {extension->next_address, bytes};
    struct view *view = malloc(sizeof *view);
    if (!view)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *view = (struct view){{range}, .slab = slab};
    CUresult result = binding_make(&view->binding, (struct binding_request){backing, offset, range, extension->peers});
    if (result != CUDA_SUCCESS) {
        free(view);
        return result;
    }
    slab->views++;
    list_append(&extension->views, &view->link);
    extension->next_address += bytes;
    return CUDA_SUCCESS;
}

static CUresult add_slab(struct arena *arena, struct extension *extension, uint64_t bytes)
{
    struct backing *backing = NULL;
    struct slab *slab = malloc(sizeof *slab);
    if (!slab)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *slab = (struct slab){LIST_EMPTY_VALUE(slab->link), bytes};
    CUresult result = arena->is_shareable ? backing_create_shareable(arena->heap, bytes, (CUmemLocation){0}, &backing)
                                          : backing_create(arena->heap, bytes, &backing);
    if (result == CUDA_SUCCESS)
        result = add_view(extension, slab, backing, 0, bytes);
    backing_release(backing);
    if (result != CUDA_SUCCESS)
        free(slab);
    return result;
}

static CUresult add_views(struct arena *arena, struct extension *extension, const struct gathering *gathering,
                          uint64_t fresh_bytes)
{
    ARRAY_FOR_EACH (range, &gathering->ranges)
        FOR_EACH_VIEW (part, arena, *range)
            TRY(add_view(extension, part.view->slab, part.view->binding.backing,
                         part.view->binding.offset + (part.range.start - part.view->node.range.start),
                         part.range.bytes));
    for (uint64_t done = 0; done < fresh_bytes; done += SLAB_BYTES)
        TRY(add_slab(arena, extension, MIN(fresh_bytes - done, SLAB_BYTES)));
    return CUDA_SUCCESS;
}

static void move_pages_to(struct arena *arena, struct view *view)
{
    range_tree_insert(&arena->views, &view->node);
    put_to_use(arena, view->slab);
    for (uint64_t done = 0; done < view->node.range.bytes; done += BACKING_PAGE_BYTES)
        view->slab->addresses[(view->binding.offset + done) / BACKING_PAGE_BYTES] = view->node.range.start + done;
}

static bool has_room(const struct arena *arena, uint64_t fresh_bytes)
{
    uint64_t free_bytes;
    const struct device *device = arena->heap->device;
    if (fresh_bytes > arena->max_bytes - arena->held_bytes)
        return false;
    return !device || fresh_bytes <= UNCHECKED_GROWTH_BYTES || kmd_gpu_free_bytes(device->gpu, &free_bytes) != KMD_OK ||
           fresh_bytes <= free_bytes;
}

CUresult arena_extend(struct arena *arena, const struct gathering *gathering, uint64_t bytes, bool is_generous,
                      struct span **taken)
{
    uint64_t fresh_bytes = gathering->wanted_bytes - gathering->bytes;
    if (fresh_bytes && is_generous)
        fresh_bytes = MAX(fresh_bytes, MIN(SLAB_BYTES, arena->max_bytes - arena->held_bytes));
    if (!has_room(arena, fresh_bytes) ||
        !spans_stock(&arena->spans, (gathering->ranges.count + 1) * SPAN_RECORDS_PER_CUT))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct range whole = {.bytes = gathering->bytes + fresh_bytes};
    if (!(whole.start = kmd_address_reserve(whole.bytes, BACKING_PAGE_BYTES, 0, false)))
        return CUDA_ERROR_OUT_OF_MEMORY;

    struct extension extension = {LIST_EMPTY_VALUE(extension.views), whole.start, &arena->peers};
    CUresult result = add_views(arena, &extension, gathering, fresh_bytes);
    if (result != CUDA_SUCCESS) {
        LIST_FOR_EACH (view, &extension.views, struct view, link)
            destroy_view(view);
        kmd_address_release(whole.start, whole.bytes);
        return result;
    }
    ARRAY_FOR_EACH (range, &gathering->ranges)
        spans_cut(&arena->spans, *range, true);
    LIST_FOR_EACH (view, &extension.views, struct view, link)
        move_pages_to(arena, view);
    arena->held_bytes += fresh_bytes;
    gauge_add(&arena->reserved, fresh_bytes);

    /* The rest of a page that has moved may not be free yet, so it goes with the allocation. */
    bytes = MAX(bytes, gathering->bytes);
    *taken = spans_record(&arena->spans, (struct range){whole.start, bytes});
    if (whole.bytes > bytes)
        spans_add_settled(&arena->spans,
                          spans_record(&arena->spans, (struct range){whole.start + bytes, whole.bytes - bytes}));
    return CUDA_SUCCESS;
}

/* ---- Giving back ---- */

static void vacate_view(struct arena *arena, struct view *view, uint64_t bytes)
{
    struct range range = view->node.range;
    view->vacated_bytes += bytes;
    if (view->vacated_bytes < range.bytes)
        return;
    range_tree_remove(&arena->views, range.start);
    destroy_view(view);
    kmd_address_release(range.start, range.bytes);
}

static void note_settled(struct spans *spans, struct range range, bool is_vacated)
{
    struct arena *arena = (struct arena *)spans;
    FOR_EACH_VIEW (part, arena, range) {
        if (is_vacated)
            vacate_view(arena, part.view, part.range.bytes);
        else if (list_is_empty(&part.view->slab->link))
            list_append(&arena->candidates, &part.view->slab->link);
    }
}

void arena_settle(struct arena *arena, const _Atomic uint64_t *seeking)
{
    spans_settle(&arena->spans, seeking, note_settled);
}

/* Moves past the pages of a slab that lie side by side, and gives their addresses. */
static struct range next_pages(const struct slab *slab, size_t *page)
{
    struct range run = {slab->addresses[*page]};
    for (; *page < slab->bytes / BACKING_PAGE_BYTES && slab->addresses[*page] == range_end(run); ++*page)
        run.bytes += BACKING_PAGE_BYTES;
    return run;
}

static bool is_idle(const struct arena *arena, const struct slab *slab)
{
    for (size_t page = 0; page < slab->bytes / BACKING_PAGE_BYTES;) {
        struct range run = next_pages(slab, &page);
        const struct span *span = spans_at(&arena->spans, run.start);
        if (!span || span->lane != &arena->spans.settled || range_end(span->node.range) < range_end(run))
            return false;
    }
    return true;
}

/* Its views, and with them its memory, go when the arena next settles. */
static void release_slab(struct arena *arena, struct slab *slab)
{
    if (!spans_stock(&arena->spans, SLAB_PAGES * SPAN_RECORDS_PER_CUT))
        return;
    for (size_t page = 0; page < slab->bytes / BACKING_PAGE_BYTES;)
        spans_cut(&arena->spans, next_pages(slab, &page), true);
    if (slab->is_spare)
        end_sparing(arena, slab);
    else
        arena->reserved.current -= slab->bytes;
    arena->held_bytes -= slab->bytes;
    list_remove(&slab->link);
}

static bool spare_slab(struct arena *arena, struct slab *slab)
{
    if (arena->heap->spare_bytes + slab->bytes > arena->heap->idle_limit_bytes)
        return false;
    arena->heap->spare_bytes += slab->bytes;
    arena->reserved.current -= slab->bytes;
    slab->is_spare = true;
    list_remove(&slab->link);
    list_append(&arena->spares, &slab->link);
    return true;
}

void arena_trim_to_threshold(struct arena *arena, uint64_t threshold)
{
    uint64_t held_bytes = arena->held_bytes;
    arena_settle(arena, NULL);
    LIST_FOR_EACH (slab, &arena->candidates, struct slab, link) {
        if (arena->reserved.current <= threshold)
            break;
        if (!is_idle(arena, slab))
            list_remove(&slab->link);
        else if (!spare_slab(arena, slab))
            release_slab(arena, slab);
    }
    if (arena->held_bytes < held_bytes)
        arena_settle(arena, NULL);
}

void arena_trim(struct arena *arena, uint64_t keep_bytes)
{
    arena_settle(arena, NULL);
    LIST_FOR_EACH (slab, &arena->spares, struct slab, link)
        release_slab(arena, slab);
    LIST_FOR_EACH (slab, &arena->candidates, struct slab, link) {
        if (!is_idle(arena, slab))
            list_remove(&slab->link);
        else if (arena->reserved.current - slab->bytes >= keep_bytes)
            release_slab(arena, slab);
    }
    arena_settle(arena, NULL);
}
