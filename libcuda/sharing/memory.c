/* cuMemAlloc's memory in other processes. The importer maps the whole block that holds the allocation. */
#include "libcuda/memory.h"

#include "libcuda/calls/arguments.h"
#include "libcuda/sharing/post.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct memory_handle {
    struct ticket ticket;
    uint64_t offset, bytes; /* in the block */
};
_Static_assert(sizeof(struct memory_handle) == sizeof(CUipcMemHandle), "equal allocations give equal handles");

/* The owner of an entry of kind ALLOCATION_IMPORTED. */
struct import {
    struct list link;
    struct memory_handle handle;
    struct context *context;
    struct kmd_memory memory;
    uint64_t block_address;
    unsigned opens;
};

/* Guards the list and `opens`. The lock of the table of allocations is taken inside it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list imports = LIST_EMPTY_VALUE(imports);

CUresult api_cuIpcGetMemHandle(CUipcMemHandle *given, CUdeviceptr pointer)
{
    struct context *context;
    struct allocation found;
    TRY(context_current(&context));
    if (!given || !memory_find(pointer, &found) || found.kind != ALLOCATION_DEVICE)
        return fail(CUDA_ERROR_INVALID_VALUE, "only memory from cuMemAlloc has a handle for other processes");
    struct memory_handle handle = {{.parcel = PARCEL_MEMORY, .address = found.address, .id = found.id},
                                   found.address - found.piece.block->address,
                                   found.bytes};
    TRY(post_sign(&handle.ticket));
    memcpy(given, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult shared_memory_descriptor(const struct ticket *ticket, int *fd)
{
    struct kmd_memory memory;
    if (!memory_find_video(ticket->address, ticket->id, &memory))
        return CUDA_ERROR_INVALID_HANDLE;
    return result_of_kmd(kmd_memory_export(&memory, fd));
}

static void destroy(struct import *import)
{
    uint64_t bytes = import->memory.bytes;
    kmd_memory_free(&import->memory);
    kmd_address_release(import->block_address, bytes);
    free(import);
}

static void release(struct allocation *allocation)
{
    struct import *import = allocation->owner;
    pthread_mutex_lock(&lock);
    list_remove(&import->link);
    pthread_mutex_unlock(&lock);
    destroy(import);
}

static CUresult fetch_block(struct import *import)
{
    int fd;
    TRY(post_fetch(&import->handle.ticket, &fd));
    enum kmd_status status = kmd_memory_import(import->context->device->gpu, fd, &import->memory);
    close(fd);
    if (status == KMD_NO_DEVICE)
        return fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                    "the memory is on another GPU; open it in a context of that one");
    return result_of_kmd(status);
}

static CUresult map_block(struct import *import)
{
    const struct memory_handle *handle = &import->handle;
    struct device *device = import->context->device;
    uint64_t bytes = import->memory.bytes;
    if (handle->offset > bytes || handle->bytes - 1 >= bytes - handle->offset)
        return fail(CUDA_ERROR_INVALID_HANDLE, "the handle is damaged");
    TRY(device_activate(device));
    if (!(import->block_address = kmd_address_reserve(bytes, KMD_VIDEO_PAGE_BYTES, 0, false)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(result_of_kmd(kmd_memory_map(&device->space, &import->memory, 0, bytes, import->block_address, false)));
    return memory_insert(&(struct allocation){import->block_address + handle->offset, handle->bytes,
                                              ALLOCATION_IMPORTED, .device = device, .context = import->context,
                                              .owner = import, .release = release});
}

static CUresult open_locked(struct context *context, const struct memory_handle *handle, CUdeviceptr *pointer)
{
    LIST_FOR_EACH (import, &imports, struct import, link)
        if (import->opens && import->context == context && !memcmp(&import->handle, handle, sizeof *handle)) {
            import->opens++;
            return ANSWER(pointer, import->block_address + handle->offset);
        }
    struct import *import = malloc(sizeof *import);
    if (!import)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *import = (struct import){.handle = *handle, .context = context, .opens = 1};
    CUresult result = fetch_block(import) ?: map_block(import);
    if (result != CUDA_SUCCESS) {
        destroy(import);
        return result;
    }
    list_append(&imports, &import->link);
    return ANSWER(pointer, import->block_address + handle->offset);
}

CUresult api_cuIpcOpenMemHandle_v2(CUdeviceptr *pointer, CUipcMemHandle given, unsigned flags)
{
    struct context *context;
    struct memory_handle handle;
    TRY(context_for_unsafe_call(&context));
    memcpy(&handle, &given, sizeof handle);
    if (!pointer || flags & ~CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    if (handle.ticket.parcel != PARCEL_MEMORY)
        return fail(CUDA_ERROR_INVALID_VALUE, "the handle is not from Doorbell's cuIpcGetMemHandle");
    pthread_mutex_lock(&lock);
    CUresult result = open_locked(context, &handle, pointer);
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult api_cuIpcCloseMemHandle(CUdeviceptr pointer)
{
    struct context *context;
    struct allocation found;
    TRY(context_for_unsafe_call(&context));
    pthread_mutex_lock(&lock);
    bool is_import = memory_find(pointer, &found) && found.kind == ALLOCATION_IMPORTED && found.address == pointer;
    struct import *import = is_import ? found.owner : NULL;
    bool is_open = import && import->opens, is_last = is_open && !--import->opens;
    pthread_mutex_unlock(&lock);
    if (!is_open)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuIpcOpenMemHandle has not given %#llx", pointer);
    return is_last ? memory_free(&found) : CUDA_SUCCESS;
}
