/* Each copy of NVIDIA's runtime in a process keeps its state for a context here, and looks it up on nearly every call.
 * So a look-up takes no lock: the list only grows while the context lives, and a removed entry is marked. */
#include "libcuda/api/private/tables.h"

struct stored {
    struct stored *next;
    void *key;
    void *_Atomic value;
    storage_destructor *destroy;
    _Atomic bool is_present;
};

struct storage {
    struct context_hook hook;
    struct context *context;
    struct stored *_Atomic entries;
};

static struct lock storage_lock = LOCK_OF(RANK_PRIVATE_STORAGE); /* for writers */

static struct storage *storage_of(struct context *context)
{
    struct context_hook *hook = context->parts[PART_PRIVATE];
    return hook ? CONTAINER_OF(hook, struct storage, hook) : NULL;
}

static struct stored *find(struct context *context, const void *key)
{
    const struct storage *storage = storage_of(context);
    struct stored *entry = storage ? storage->entries : NULL;
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

static void ending(struct context_hook *hook)
{
    struct storage *storage = CONTAINER_OF(hook, struct storage, hook);
    for (struct stored *entry = storage->entries; entry; entry = entry->next) {
        if (entry->is_present && entry->destroy)
            entry->destroy(context_handle(storage->context), entry->key, entry->value);
        entry->is_present = false;
    }
    storage->context->parts[PART_PRIVATE] = NULL;
    for (struct stored *entry = storage->entries, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free(storage);
}

/* A fault does not count here: the runtime needs its state to report one, and to reset the device. */
static CUresult storage_context(CUcontext handle, struct context **context)
{
    *context = handle ? context_of_handle(handle) : current_context;
    return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static struct stored *add(struct context *context, void *key)
{
    struct storage *storage = storage_of(context);
    if (!storage) {
        storage = malloc(sizeof *storage);
        if (!storage)
            return NULL;
        *storage = (struct storage){{.ending = ending}, context};
        context_attach(context, PART_PRIVATE, &storage->hook);
    }
    struct stored *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct stored){storage->entries, key};
        storage->entries = entry;
    }
    return entry;
}

CUresult storage_put(CUcontext handle, void *key, void *value, storage_destructor *destroy)
{
    struct context *context;
    TRY(storage_context(handle, &context));
    if (context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    lock_take(&storage_lock);
    struct stored *entry = find(context, key) ?: add(context, key);
    if (entry) {
        entry->value = value;
        entry->destroy = destroy;
        entry->is_present = true;
    }
    lock_give(&storage_lock);
    return entry ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult storage_remove(CUcontext handle, void *key)
{
    struct context *context;
    TRY(storage_context(handle, &context));
    struct stored *entry = find(context, key);
    if (entry)
        entry->is_present = false;
    return CUDA_SUCCESS;
}

CUresult storage_get(void **value, CUcontext handle, void *key)
{
    struct context *context;
    TRY(storage_context(handle, &context));
    const struct stored *entry = find(context, key);
    if (!entry || !entry->is_present)
        return context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                                                                  : CUDA_ERROR_INVALID_HANDLE;
    *value = entry->value;
    return CUDA_SUCCESS;
}
