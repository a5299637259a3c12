#include "libcuda/nested/mailbox.h"

#include <cuda_runtime/codes.h>
#include <stdatomic.h>
#include <string.h>

/* A slot is held only from a thread's request for a buffer to its launch. More than the GPU's threads are never used.
 */
enum { LEAST_SMALL_SLOTS = 1 << 15, MOST_SMALL_SLOTS = 1 << 19, SMALL_SLOTS_PER_LARGE = 16 };

_Static_assert(CU_DEVICE_ATTRIBUTE_MAX <= ATTRIBUTE_COUNT, "a kernel can ask for every attribute");

CUresult (*ask_device)(int *value, CUdevice_attribute attribute, CUdevice ordinal);

/* A load from it takes a microsecond, and stores need kmd_window_flush. */
static volatile struct nested_state *state_of(const struct mailbox *mailbox)
{
    return kmd_room_at(&mailbox->room, mailbox->room.address);
}

static CUresult store_text(const struct piece *piece, const char *text, size_t *end, uint64_t *address)
{
    *address = piece->address + *end;
    *end += strlen(text) + 1;
    return heap_write(piece, *address - piece->address, text, strlen(text) + 1);
}

static CUresult store_error_words(struct mailbox *mailbox)
{
    static const struct {
        int code;
        const char *name, *text;
        int since;
    } known[] = {
#define ERROR(error, ...) {error, #error, __VA_ARGS__},
#include "util/runtime_errors.inc"
#undef ERROR
        {NO_ANSWER, "unrecognized error code", "unrecognized error code"},
    };
    struct error_words table[COUNT_OF(known)];
    size_t bytes = sizeof table, end = sizeof table;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        bytes += strlen(known[i].name) + strlen(known[i].text) + 2;
    TRY(heap_allocate(&mailbox->context->device->heap, bytes, &mailbox->errors));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        table[i].code = known[i].code;
        TRY(store_text(&mailbox->errors, known[i].name, &end, &table[i].name));
        TRY(store_text(&mailbox->errors, known[i].text, &end, &table[i].text));
    }
    return heap_write(&mailbox->errors, 0, table, sizeof table);
}

CUresult mailbox_open(struct mailbox *mailbox, struct context *context)
{
    struct device *device = context->device;
    *mailbox = (struct mailbox){context};
    TRY(result_of_kmd(kmd_room_take(&device->space, sizeof(struct nested_state), &mailbox->room)));
    TRY(heap_allocate(&host_heap, RING_BYTES, &mailbox->ring));
    TRY(heap_write(&mailbox->ring, 0, NULL, RING_BYTES));
    TRY(store_error_words(mailbox));

    struct nested_state state = {.ring = mailbox->ring.address,
                                 .errors = mailbox->errors.address,
                                 .device = device->ordinal,
                                 .device_count = device_count,
                                 .shared_unit = device->gpu->target->limits.shared_unit_bytes};
    memset(state.limits, NO_ANSWER, sizeof state.limits);
    for (int attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        CUresult result = ask_device(&state.attributes[attribute], attribute, device->ordinal);
        TRY(result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result);
    }
    memcpy((void *)state_of(mailbox), &state, sizeof state);
    return mailbox_fit(mailbox, true);
}

void mailbox_close(struct mailbox *mailbox)
{
    struct piece *pieces[] = {&mailbox->ring, &mailbox->errors, &mailbox->slots};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        if (pieces[i]->address)
            heap_free(pieces[i]);
    kmd_room_give(&mailbox->context->device->space, &mailbox->room);
}

static bool wants_slots(const struct mailbox *mailbox)
{
    size_t limit = mailbox->context->limits.pending_launches;
    return mailbox->slot_count < MAX(MIN(limit, MOST_SMALL_SLOTS), LEAST_SMALL_SLOTS);
}

static CUresult make_slots(struct mailbox *mailbox)
{
    uint32_t small = LEAST_SMALL_SLOTS;
    while (small < MIN(mailbox->context->limits.pending_launches, MOST_SMALL_SLOTS))
        small *= 2;
    uint32_t large = small / SMALL_SLOTS_PER_LARGE;
    size_t claim_bytes = (small + large) * sizeof(uint32_t), small_bytes = (size_t)small * SMALL_SLOT_BYTES;
    struct piece piece;
    TRY(heap_allocate(&mailbox->context->device->heap, claim_bytes + small_bytes + (size_t)large * LARGE_SLOT_BYTES,
                      &piece));
    CUresult result = heap_write(&piece, 0, NULL, claim_bytes);
    if (result) {
        heap_free(&piece);
        return result;
    }
    if (mailbox->slots.address)
        heap_free(&mailbox->slots);
    mailbox->slots = piece;
    mailbox->slot_count = small;
    uint64_t slots = piece.address + claim_bytes;
    state_of(mailbox)->small_pool = (struct slot_pool){slots, piece.address, small, SMALL_SLOT_BYTES};
    state_of(mailbox)->large_pool =
        (struct slot_pool){slots + small_bytes, piece.address + small * sizeof(uint32_t), large, LARGE_SLOT_BYTES};
    return CUDA_SUCCESS;
}

CUresult mailbox_fit(struct mailbox *mailbox, bool is_idle)
{
    const struct context *context = mailbox->context;
    const struct context_limits *limits = &context->limits;
    volatile struct nested_state *state = state_of(mailbox);
    if (is_idle && wants_slots(mailbox))
        TRY(make_slots(mailbox));
    state->limits[CU_LIMIT_STACK_SIZE] = limits->stack_bytes;
    state->limits[CU_LIMIT_PRINTF_FIFO_SIZE] = limits->printf_bytes;
    state->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = limits->malloc_heap_bytes;
    state->limits[CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = limits->pending_launches;
    state->pending_limit = MIN(limits->pending_launches, UINT32_MAX);
    state->cache_config = context->cache_config;
    kmd_window_flush();
    return CUDA_SUCCESS;
}

/* The ring is left zeroed, so that the first word of an order shows when all of it is there. */
CUresult mailbox_take(struct mailbox *mailbox, struct whole_order *order)
{
    char *ring = (char *)mailbox->ring.address;
    uint32_t start = mailbox->consumed % RING_BYTES;
    uint32_t bytes = atomic_load_explicit((_Atomic uint32_t *)(ring + start), memory_order_acquire);
    if (!bytes)
        return CUDA_ERROR_NOT_READY;
    if (bytes % ORDER_UNIT || bytes < sizeof order->head || bytes > sizeof *order)
        return fail(CUDA_ERROR_LAUNCH_FAILED, "a kernel has written outside the buffer for a child's parameters");
    uint32_t first_part = MIN(bytes, RING_BYTES - start);
    memcpy(order, ring + start, first_part);
    memcpy((char *)order + first_part, ring, bytes - first_part);
    memset(ring + start, 0, first_part);
    memset(ring, 0, bytes - first_part);
    order->head.bytes = bytes;
    mailbox->consumed += bytes;
    return CUDA_SUCCESS;
}

void mailbox_tell(struct mailbox *mailbox, bool is_full)
{
    if (mailbox->told == mailbox->consumed && mailbox->is_full == is_full)
        return;
    kmd_window_flush(); /* the zeros come first */
    state_of(mailbox)->is_full = mailbox->is_full = is_full;
    state_of(mailbox)->consumed = mailbox->told = mailbox->consumed;
    kmd_window_flush();
}

uint32_t mailbox_mark(const struct mailbox *mailbox)
{
    __builtin_ia32_lfence(); /* a load from a window may pass the one that saw a grid end */
    return state_of(mailbox)->written;
}
