#include "libcuda/device/pinning.h"

#include <stdlib.h>

struct pinning {
    struct range_node node; /* first, so that a node is its pinning */
    struct list link;
    bool read_only;
    unsigned references;
    struct kmd_memory memories[]; /* by device */
};

static struct lock lock = LOCK_OF(RANK_PINNINGS);
static struct list pinnings = LIST_EMPTY_VALUE(pinnings);
static struct range_node *by_address;

static CUresult pin_for(struct pinning *pinning, struct device *device)
{
    struct kmd_memory *memory = &pinning->memories[device->ordinal];
    struct range range = pinning->node.range;
    TRY(result_of_kmd(kmd_memory_pin(device->gpu, (void *)range.start, range.bytes, pinning->read_only, memory)));
    return result_of_kmd(kmd_memory_map(&device->space, memory, 0, range.bytes, range.start, pinning->read_only));
}

static void destroy(struct pinning *pinning)
{
    for (unsigned i = 0; i < device_count; i++)
        kmd_memory_free(&pinning->memories[i]);
    list_remove(&pinning->link);
    range_tree_remove(&by_address, pinning->node.range.start);
    free(pinning);
}

static CUresult share(struct pinning *pinning, struct range range, bool read_only)
{
    if (pinning->node.range.start != range.start || pinning->node.range.bytes != range.bytes ||
        pinning->read_only != read_only)
        return fail(CUDA_ERROR_INVALID_VALUE, "the page at %#lx is pinned already, with other pages or other access",
                    MAX(range.start, pinning->node.range.start));
    pinning->references++;
    return CUDA_SUCCESS;
}

static CUresult create_locked(uint64_t address, uint64_t bytes, bool read_only, struct pinning **created)
{
    struct range range = {address, bytes};
    struct pinning *pinning = (struct pinning *)range_tree_find(by_address, range);
    if (pinning) {
        TRY(share(pinning, range, read_only));
        *created = pinning;
        return CUDA_SUCCESS;
    }

    if (!(pinning = calloc(1, sizeof *pinning + device_count * sizeof *pinning->memories)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *pinning = (struct pinning){{range}, .read_only = read_only, .references = 1};
    list_append(&pinnings, &pinning->link);
    range_tree_insert(&by_address, &pinning->node);
    for (unsigned i = 0; i < device_count; i++) {
        CUresult result = devices[i].active ? pin_for(pinning, &devices[i]) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS) {
            destroy(pinning);
            return result;
        }
    }
    *created = pinning;
    return CUDA_SUCCESS;
}

CUresult pinning_create(uint64_t address, uint64_t bytes, bool read_only, struct pinning **pinning)
{
    lock_take(&lock);
    CUresult result = create_locked(address, bytes, read_only, pinning);
    lock_give(&lock);
    return result;
}

void pinning_release(struct pinning *pinning)
{
    lock_take(&lock);
    if (pinning && !--pinning->references)
        destroy(pinning);
    lock_give(&lock);
}

bool pinning_unmap(uint64_t address, struct device *device)
{
    lock_take(&lock);
    const struct pinning *pinning = (struct pinning *)range_tree_at(by_address, address);
    bool is_unmapped = kmd_memory_unmap(&device->space, &pinning->memories[device->ordinal], address);
    lock_give(&lock);
    return is_unmapped;
}

CUresult pinnings_add_device(struct device *device)
{
    CUresult result = CUDA_SUCCESS;
    lock_take(&lock);
    LIST_FOR_EACH (pinning, &pinnings, struct pinning, link)
        if (result == CUDA_SUCCESS)
            result = pin_for(pinning, device);
    if (result == CUDA_SUCCESS)
        device->active = true;
    else
        LIST_FOR_EACH (pinning, &pinnings, struct pinning, link)
            kmd_memory_free(&pinning->memories[device->ordinal]);
    lock_give(&lock);
    return result;
}
