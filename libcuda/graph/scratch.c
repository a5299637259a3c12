#include "libcuda/graph/scratch.h"

#include "libcuda/device/binding.h"
#include "libcuda/stream/foreign_wait.h"
#include "libcuda/work/run.h"
#include "util/log.h"

#include <stdlib.h>

/* Slots have 2, 2, 4, 8 and 16 MiB, and then 32 each. A frame has one of these sizes. */
enum { FRAME_SIZES = 5 };
_Static_assert(BACKING_PAGE_BYTES << (FRAME_SIZES - 1) == SCRATCH_SLOT_BYTES, "the sizes double");

struct frame {
    struct list link; /* in its store, unless it is held */
    struct backing *backing;
    struct list slots; /* whose frame it is */
    unsigned holds;
    use_list uses;
};

struct slot {
    struct list link; /* among those of its frame */
    struct device *device;
    struct range range;
    struct frame *frame;    /* that its next launch gets, if it can; or NULL */
    struct binding binding; /* of that frame, unless a rebinding is on its way */
    struct list rebindings; /* in the order in which they will happen */
    unsigned holds;
    use_list uses;
    uint64_t stamp;
    bool lacks_frame; /* while a claim is held */
};

/* A slot that must change its frame while its last launch may still run does so in stream order, by a host function. */
struct rebinding {
    struct list link, slot_link;
    uintptr_t ticket;
    struct slot *slot;
    struct backing *backing; /* counted */
};

struct store {
    struct list frames[FRAME_SIZES];
    struct gauge gauges[SCRATCH_GAUGE_COUNT];
};

struct lock scratch_lock = LOCK_OF(RANK_GRAPH_MEMORY);
static struct store stores[KMD_MAX_GPUS];
static struct list rebindings = LIST_EMPTY_VALUE(rebindings);
static uint64_t last_stamp, last_ticket;

static struct store *store_of(const struct device *device)
{
    struct store *store = &stores[device->ordinal];
    for (unsigned size = 0; size < FRAME_SIZES && !store->frames[size].next; size++)
        list_init(&store->frames[size]);
    return store;
}

static struct list *frames_of_size(const struct device *device, uint64_t bytes)
{
    return &store_of(device)->frames[__builtin_ctzl(bytes / BACKING_PAGE_BYTES)];
}

/* ---- Uses ---- */

static bool uses_add(use_list *uses, struct use use)
{
    for (size_t i = uses->count; i--;) {
        struct point point = uses->items[i].point;
        if (point.timeline == use.point.timeline) {
            if (point.value < use.point.value)
                uses->items[i] = use;
            return true;
        }
        if (point_reached(point))
            ARRAY_SWAP_REMOVE(uses, i);
    }
    return !use.point.timeline || ARRAY_PUSH(uses, use);
}

static bool have_ended(const use_list *uses)
{
    ARRAY_FOR_EACH (use, uses)
        if (!point_reached(use->point))
            return false;
    return true;
}

static bool is_implied(struct point point, const use_list *uses)
{
    ARRAY_FOR_EACH (use, uses)
        if (use->point.timeline == point.timeline && use->point.value >= point.value)
            return true;
    return false;
}

/* A launch comes after its stream's work, and after every use of its own slots. */
static bool is_free_for(const struct frame *frame, const struct slot *slot, const struct stream *stream)
{
    ARRAY_FOR_EACH (use, &frame->uses)
        if (use->point.timeline != stream->timeline && !point_reached(use->point) &&
            !is_implied(use->point, &slot->uses))
            return false;
    return true;
}

static bool wait_for(struct claim *claim, const use_list *uses, const struct stream *stream)
{
    ARRAY_FOR_EACH (use, uses)
        if (use->point.timeline != stream->timeline && !point_reached(use->point) && !uses_add(&claim->waits, *use))
            return false;
    return true;
}

/* ---- Page tables ---- */

static CUresult bind(struct slot *slot, struct backing *backing)
{
    if (slot->binding.backing == backing)
        return CUDA_SUCCESS;
    binding_end(&slot->binding);
    return binding_make(&slot->binding, (struct binding_request){backing, 0, slot->range, &slot->device->graph_peers});
}

static void drop_rebinding(struct rebinding *rebinding)
{
    list_remove(&rebinding->link);
    list_remove(&rebinding->slot_link);
    backing_release(rebinding->backing);
    free(rebinding);
}

/* Those of a context that has ended never happen. */
static void drop_rebindings(struct slot *slot)
{
    LIST_FOR_EACH (rebinding, &slot->rebindings, struct rebinding, slot_link)
        drop_rebinding(rebinding);
}

static void cancel_ticket(uintptr_t ticket)
{
    LIST_FOR_EACH (rebinding, &rebindings, struct rebinding, link)
        if (rebinding->ticket == ticket)
            drop_rebinding(rebinding);
}

static void rebind_in_turn(void *ticket)
{
    lock_take(&scratch_lock);
    LIST_FOR_EACH (rebinding, &rebindings, struct rebinding, link)
        if (rebinding->ticket == (uintptr_t)ticket && bind(rebinding->slot, rebinding->backing))
            log_error("cannot map the graph memory at %#lx, so the graph will fault", rebinding->slot->range.start);
    cancel_ticket((uintptr_t)ticket);
    lock_give(&scratch_lock);
}

/* What the slot will be bound to when its uses have ended. */
static const struct backing *final_backing(struct slot *slot)
{
    return list_is_empty(&slot->rebindings)
               ? slot->binding.backing
               : CONTAINER_OF(slot->rebindings.previous, struct rebinding, slot_link)->backing;
}

static CUresult bind_for_launch(struct claim *claim, struct slot *slot)
{
    struct backing *backing = slot->frame->backing;
    if (have_ended(&slot->uses)) {
        drop_rebindings(slot);
        return bind(slot, backing);
    }
    if (final_backing(slot) == backing)
        return CUDA_SUCCESS;
    struct rebinding *rebinding = malloc(sizeof *rebinding);
    if (!rebinding)
        return CUDA_ERROR_OUT_OF_MEMORY;
    claim->ticket = claim->ticket ?: ++last_ticket;
    *rebinding = (struct rebinding){.ticket = claim->ticket, .slot = slot, .backing = backing_retain(backing)};
    list_append(&rebindings, &rebinding->link);
    list_append(&slot->rebindings, &rebinding->slot_link);
    return CUDA_SUCCESS;
}

/* ---- Frames ---- */

static void set_frame(struct slot *slot, struct frame *frame)
{
    list_remove(&slot->link);
    if (frame)
        list_append(&frame->slots, &slot->link);
    slot->frame = frame;
}

static void hold(struct slot *slot)
{
    slot->holds++;
    if (!slot->frame->holds++)
        list_remove(&slot->frame->link);
}

static void let_go(struct slot *slot)
{
    slot->holds--;
    if (!--slot->frame->holds)
        list_append(frames_of_size(slot->device, slot->frame->backing->bytes), &slot->frame->link);
}

/* With no memory to note the use, the slot stays held until its addresses go. */
static void let_go_after(struct slot *slot, struct use use)
{
    if (uses_add(&slot->uses, use) && uses_add(&slot->frame->uses, use))
        let_go(slot);
}

static void destroy_frame(struct store *store, struct frame *frame)
{
    LIST_FOR_EACH (slot, &frame->slots, struct slot, link) {
        set_frame(slot, NULL);
        if (have_ended(&slot->uses)) {
            drop_rebindings(slot);
            binding_end(&slot->binding);
        }
    }
    for (enum scratch_gauge which = 0; which < SCRATCH_GAUGE_COUNT; which++)
        store->gauges[which].current -= frame->backing->bytes;
    list_remove(&frame->link);
    backing_release(frame->backing);
    ARRAY_FREE(&frame->uses);
    free(frame);
}

void scratch_trim(struct device *device)
{
    lock_take(&scratch_lock);
    struct store *store = store_of(device);
    for (unsigned size = 0; size < FRAME_SIZES; size++)
        LIST_FOR_EACH (frame, &store->frames[size], struct frame, link)
            if (have_ended(&frame->uses))
                destroy_frame(store, frame);
    lock_give(&scratch_lock);
}

static void give_way(struct heap *heap)
{
    scratch_trim(heap->device);
}

static CUresult create_frame(const struct slot *slot, struct frame **created)
{
    struct heap *heap = &slot->device->heap;
    struct backing *backing;
    TRY(backing_create(heap, slot->range.bytes, &backing));
    struct frame *frame = malloc(sizeof *frame);
    if (!frame) {
        backing_release(backing);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *frame = (struct frame){LIST_EMPTY_VALUE(frame->link), backing, LIST_EMPTY_VALUE(frame->slots)};
    for (enum scratch_gauge which = 0; which < SCRATCH_GAUGE_COUNT; which++)
        gauge_add(&store_of(slot->device)->gauges[which], backing->bytes);
    heap->keepers[KEEPER_GRAPHS] = give_way;
    *created = frame;
    return CUDA_SUCCESS;
}

/* Memory that costs nothing comes first, then new memory, and only then a wait for another stream, even for a
 * frame that is larger than needed. */
static CUresult find_frame(struct claim *claim, const struct slot *slot, const struct stream *stream, bool may_wait,
                           struct frame **found)
{
    struct list *frames = frames_of_size(slot->device, slot->range.bytes);
    LIST_FOR_EACH (frame, frames, struct frame, link)
        if (is_free_for(frame, slot, stream)) {
            *found = frame;
            return CUDA_SUCCESS;
        }
    CUresult result = create_frame(slot, found);
    for (uint64_t bytes = 2 * slot->range.bytes; list_is_empty(frames) && bytes <= SCRATCH_SLOT_BYTES; bytes *= 2)
        frames = frames_of_size(slot->device, bytes);
    if (result != CUDA_ERROR_OUT_OF_MEMORY || !may_wait || list_is_empty(frames))
        return result;
    *found = slot->frame && !slot->frame->holds ? slot->frame : CONTAINER_OF(frames->next, struct frame, link);
    return wait_for(claim, &(*found)->uses, stream) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* ---- Slots ---- */

static size_t slot_index(uint64_t offset)
{
    uint64_t page = offset / BACKING_PAGE_BYTES;
    if (offset >= SCRATCH_SLOT_BYTES)
        return FRAME_SIZES - 1 + offset / SCRATCH_SLOT_BYTES;
    return page ? UINT64_WIDTH - __builtin_clzl(page) : 0;
}

static uint64_t slot_offset(size_t index)
{
    if (index >= FRAME_SIZES)
        return (index - (FRAME_SIZES - 1)) * SCRATCH_SLOT_BYTES;
    return index ? BACKING_PAGE_BYTES << (index - 1) : 0;
}

static size_t first_slot(const struct scratch *scratch, struct range range)
{
    return slot_index(range.start - scratch->range.start);
}

static size_t last_slot(const struct scratch *scratch, struct range range)
{
    return slot_index(range_end(range) - 1 - scratch->range.start);
}

static bool add_slot(struct scratch *scratch)
{
    uint64_t start = slot_offset(scratch->slots.count), end = slot_offset(scratch->slots.count + 1);
    struct slot *slot = malloc(sizeof *slot);
    if (!slot || !ARRAY_PUSH(&scratch->slots, slot)) {
        free(slot);
        return false;
    }
    *slot = (struct slot){LIST_EMPTY_VALUE(slot->link),
                          scratch->device,
                          {scratch->range.start + start, end - start},
                          .rebindings = LIST_EMPTY_VALUE(slot->rebindings)};
    return true;
}

void scratch_end(struct scratch *scratch)
{
    lock_take(&scratch_lock);
    ARRAY_FOR_EACH (item, &scratch->slots) {
        struct slot *slot = *item;
        while (slot->holds)
            let_go(slot);
        set_frame(slot, NULL);
        drop_rebindings(slot);
        binding_end(&slot->binding);
        ARRAY_FREE(&slot->uses);
        free(slot);
    }
    lock_give(&scratch_lock);
    ARRAY_FREE(&scratch->slots);
}

void scratch_hold(struct scratch *scratch, struct range range)
{
    for (size_t i = first_slot(scratch, range); i <= last_slot(scratch, range); i++)
        hold(scratch->slots.items[i]);
}

void scratch_let_go(struct scratch *scratch, struct range range, struct use last_use)
{
    for (size_t i = first_slot(scratch, range); i <= last_slot(scratch, range); i++)
        let_go_after(scratch->slots.items[i], last_use);
}

/* ---- Claims ---- */

void claim_free(struct claim *claim)
{
    ARRAY_FREE(&claim->slots);
    ARRAY_FREE(&claim->waits);
    *claim = (struct claim){0};
}

bool claim_add(struct claim *claim, struct scratch *scratch, struct range range, bool allocates)
{
    claim->stamp = claim->stamp ?: ++last_stamp;
    while (scratch->slots.count <= last_slot(scratch, range))
        if (!add_slot(scratch))
            return false;
    for (size_t i = first_slot(scratch, range); i <= last_slot(scratch, range); i++) {
        struct slot *slot = scratch->slots.items[i];
        if (slot->stamp != claim->stamp && !ARRAY_PUSH(&claim->slots, slot))
            return false;
        slot->stamp = claim->stamp;
    }
    if (allocates)
        claim->allocating_count = claim->slots.count;
    return true;
}

static bool can_keep_frame(const struct slot *slot, const struct stream *stream)
{
    return slot->holds || (slot->frame && !slot->frame->holds && is_free_for(slot->frame, slot, stream));
}

static CUresult fill_slots(struct claim *claim, size_t count, const struct stream *stream, bool may_wait)
{
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = claim->slots.items[i];
        struct frame *frame = NULL;
        if (!slot->lacks_frame)
            continue;
        TRY(find_frame(claim, slot, stream, may_wait, &frame));
        set_frame(slot, frame);
        hold(slot);
        slot->lacks_frame = false;
    }
    for (size_t i = 0; i < claim->allocating_count; i++) {
        if (!wait_for(claim, &claim->slots.items[i]->uses, stream))
            return CUDA_ERROR_OUT_OF_MEMORY;
        TRY(bind_for_launch(claim, claim->slots.items[i]));
    }
    return CUDA_SUCCESS;
}

/* All that can keep their frames do so first, lest another slot take one. */
CUresult claim_hold(struct claim *claim, size_t count, const struct stream *stream, bool may_wait)
{
    claim->waits.count = 0;
    claim->ticket = 0;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = claim->slots.items[i];
        slot->lacks_frame = !can_keep_frame(slot, stream);
        if (!slot->lacks_frame)
            hold(slot);
    }
    CUresult result = fill_slots(claim, count, stream, may_wait);
    if (result == CUDA_SUCCESS)
        return result;
    cancel_ticket(claim->ticket);
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = claim->slots.items[i];
        if (!slot->lacks_frame)
            let_go(slot);
        if (!slot->holds && have_ended(&slot->uses))
            binding_end(&slot->binding);
    }
    return result;
}

static CUresult enqueue_preparations(const struct claim *claim, struct stream *stream)
{
    ARRAY_FOR_EACH (use, &claim->waits)
        TRY(stream_wait_across(stream, use->context, use->point));
    if (!claim->ticket)
        return CUDA_SUCCESS;
    return stream_run(stream, &(struct work){WORK_HOST, .host = {rebind_in_turn, .data = (void *)claim->ticket}});
}

CUresult claim_enter(struct claim *claim, struct stream *stream)
{
    CUresult result = enqueue_preparations(claim, stream);
    if (result != CUDA_SUCCESS) {
        lock_take(&scratch_lock);
        cancel_ticket(claim->ticket);
        lock_give(&scratch_lock);
    }
    return result;
}

void claim_let_go(struct claim *claim, size_t count, const struct stream *stream)
{
    struct use use = {stream->context, stream_point(stream)};
    lock_take(&scratch_lock);
    for (size_t i = 0; i < count; i++)
        let_go_after(claim->slots.items[i], use);
    lock_give(&scratch_lock);
}

/* ---- The device's totals ---- */

struct gauge scratch_read_gauge(const struct device *device, enum scratch_gauge which)
{
    lock_take(&scratch_lock);
    struct gauge gauge = store_of(device)->gauges[which];
    lock_give(&scratch_lock);
    return gauge;
}

void scratch_reset_gauge(const struct device *device, enum scratch_gauge which)
{
    lock_take(&scratch_lock);
    struct gauge *gauge = &store_of(device)->gauges[which];
    gauge->high = gauge->current;
    lock_give(&scratch_lock);
}
