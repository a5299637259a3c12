#include "libcuda/pinning.h"

#include <stdlib.h>

struct pinning {
    struct list link;
    uint64_t address, bytes;
    bool read_only;
    unsigned references;
    struct kmd_memory memories[]; /* by device */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list pinnings = LIST_EMPTY_VALUE(pinnings);

static CUresult pin_for(struct pinning *pinning, struct device *device)
{
    struct kmd_memory *memory = &pinning->memories[device->ordinal];
    TRY(result_of_kmd(
        kmd_memory_pin(device->gpu, (void *)pinning->address, pinning->bytes, pinning->read_only, memory)));
    return result_of_kmd(
        kmd_memory_map(&device->space, memory, 0, pinning->bytes, pinning->address, pinning->read_only));
}

static void destroy(struct pinning *pinning)
{
    for (unsigned i = 0; i < device_count; i++)
        kmd_memory_free(&pinning->memories[i]);
    list_remove(&pinning->link);
    free(pinning);
}

static CUresult create_locked(uint64_t address, uint64_t bytes, bool read_only, struct pinning **created)
{
    LIST_FOR_EACH (pinning, &pinnings, struct pinning, link)
        if (pinning->address == address && pinning->bytes == bytes && pinning->read_only == read_only) {
            pinning->references++;
            *created = pinning;
            return CUDA_SUCCESS;
        }

    struct pinning *pinning = calloc(1, sizeof *pinning + device_count * sizeof *pinning->memories);
    if (!pinning)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *pinning = (struct pinning){.address = address, .bytes = bytes, .read_only = read_only, .references = 1};
    list_append(&pinnings, &pinning->link);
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
    pthread_mutex_lock(&lock);
    CUresult result = create_locked(address, bytes, read_only, pinning);
    pthread_mutex_unlock(&lock);
    return result;
}

void pinning_release(struct pinning *pinning)
{
    pthread_mutex_lock(&lock);
    if (pinning && !--pinning->references)
        destroy(pinning);
    pthread_mutex_unlock(&lock);
}

CUresult pinnings_add_device(struct device *device)
{
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    LIST_FOR_EACH (pinning, &pinnings, struct pinning, link)
        if (result == CUDA_SUCCESS)
            result = pin_for(pinning, device);
    if (result == CUDA_SUCCESS)
        device->active = true;
    else
        LIST_FOR_EACH (pinning, &pinnings, struct pinning, link)
            kmd_memory_free(&pinning->memories[device->ordinal]);
    pthread_mutex_unlock(&lock);
    return result;
}
