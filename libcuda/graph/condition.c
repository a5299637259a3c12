#include "libcuda/graph/condition.h"

#include "kmd-interface/network.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/work/check.h"
#include "libcuda/work/run.h"

#include <stdlib.h>

/* Its address also marks the words of conditions in the table of allocations. */
static void release_word(struct allocation *word)
{
    if (word->owner)
        kmd_room_give(&word->device->space, word->owner);
    free(word->owner);
    heap_free(&word->piece);
}

static void remove_word(void *address)
{
    struct allocation word;
    if (memory_remove((uintptr_t)address, &word))
        release_word(&word);
}

static bool find_word(CUgraphConditionalHandle handle, struct allocation *word)
{
    return memory_find(handle, word) && word->address == handle && word->release == release_word;
}

static _Atomic uint32_t *value_of(const struct allocation *word)
{
    return word->owner ? kmd_room_at(word->owner, word->address) : (void *)(uintptr_t)word->address;
}

static CUresult place_in_video_memory(struct allocation *word)
{
    struct kmd_room *room = word->owner = calloc(1, sizeof *room);
    TRY(enough_memory(room));
    TRY(result_of_kmd(kmd_room_take(&word->device->space, word->bytes, room)));
    word->address = room->address;
    word->kind = ALLOCATION_VARIABLE;
    return CUDA_SUCCESS;
}

static CUresult place_on_host(struct allocation *word)
{
    TRY(heap_allocate(&host_heap, word->bytes, &word->piece));
    word->address = word->piece.address;
    word->kind = ALLOCATION_PINNED;
    return CUDA_SUCCESS;
}

static CUresult make_word(struct device *device, struct allocation *word)
{
    *word = (struct allocation){.bytes = sizeof(uint32_t), .device = device, .release = release_word};
    CUresult result = (device_count > 1 ? place_on_host : place_in_video_memory)(word) ?: memory_insert(word);
    if (result)
        release_word(word);
    return result;
}

CUresult condition_add(struct graph *graph, struct context *context, unsigned initial, bool reset_at_launch,
                       CUgraphConditionalHandle *handle)
{
    struct allocation word;
    TRY(enough_memory(ARRAY_RESERVE(&graph->conditions, graph->conditions.count + 1)));
    TRY(make_word(context->device, &word));
    void *address = (void *)(uintptr_t)word.address;
    CUresult result = graph_own(graph, remove_word, address);
    if (result) {
        remove_word(address);
        return result;
    }
    const struct range range = {word.address, word.bytes};
    if (word.kind == ALLOCATION_VARIABLE) /* the table tells of the other kinds */
        OBSERVE(allocated, &(struct observed_memory){range, range, OBSERVED_VARIABLE, .name = "condition"}, NULL);
    *value_of(&word) = initial;
    kmd_window_flush();
    graph->conditions.items[graph->conditions.count++] = (struct condition){word.address, initial, reset_at_launch};
    *handle = word.address;
    return CUDA_SUCCESS;
}

bool is_condition(CUgraphConditionalHandle handle)
{
    struct allocation word;
    return find_word(handle, &word);
}

CUresult condition_read(CUgraphConditionalHandle handle, uint32_t *value)
{
    struct allocation word;
    if (!find_word(handle, &word))
        return fail(CUDA_ERROR_INVALID_HANDLE, "the graph that made the condition %#llx has been destroyed",
                    (unsigned long long)handle);
    *value = *value_of(&word);
    return CUDA_SUCCESS;
}

CUresult condition_reset(const struct condition *condition, struct stream *stream)
{
    struct work work;
    const struct value_work write = {condition->address, condition->initial, sizeof condition->initial};
    return check_value(stream->context, WORK_WRITE_VALUE, write, &work) ?: stream_run(stream, &work);
}
