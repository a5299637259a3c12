#include "libcuda/sharing/memory.h"

#include "libcuda/device/peer.h"

#include <search.h>
#include <string.h>
#include <unistd.h>

/* The owner of an entry of kind ALLOCATION_IMPORTED. */
struct import {
    struct memory_handle handle;
    struct context *context;
    struct binding binding; /* of the whole block */
    unsigned opens;
};

/* Guards the tree and `opens`. */
static struct lock lock = LOCK_OF(RANK_SHARED_MEMORY);
static void *imports; /* those that are open, by context and handle */

static int compare_imports(const void *left, const void *right)
{
    const struct import *one = left, *other = right;
    if (one->context != other->context)
        return (uintptr_t)one->context < (uintptr_t)other->context ? -1 : 1;
    return memcmp(&one->handle, &other->handle, sizeof one->handle);
}

CUresult shared_memory_offer(const struct allocation *allocation, struct memory_handle *handle)
{
    OBSERVE(exported, allocation->address);
    *handle = (struct memory_handle){{.parcel = PARCEL_MEMORY, .address = allocation->address, .id = allocation->id},
                                     allocation->address - binding_range_at(allocation->address).start,
                                     allocation->bytes};
    return fd_server_sign(&handle->ticket);
}

/* If the allocation still lives after its memory was looked up, that is the right memory. */
CUresult shared_memory_descriptor(const struct ticket *ticket, int *fd, struct range *run)
{
    struct allocation found;
    struct backing *backing = binding_retain_backing_at(ticket->address, run);
    bool lives = backing && memory_find(ticket->address, &found) && found.id == ticket->id &&
                 (ticket->parcel == PARCEL_POOL ? found.pool != NULL : found.kind == ALLOCATION_DEVICE);
    CUresult result = lives ? backing_export(backing, fd) : CUDA_ERROR_INVALID_HANDLE;
    backing_release(backing);
    return result;
}

static void destroy(struct import *import)
{
    binding_end_whole(&import->binding);
    free(import);
}

static uint64_t address_of(const struct import *import)
{
    return import->binding.node.range.start + import->handle.offset;
}

static void release(struct allocation *allocation)
{
    struct import *import = allocation->owner;
    lock_take(&lock);
    if (import->opens)
        tdelete(import, &imports, compare_imports);
    lock_give(&lock);
    destroy(import);
}

static CUresult fetch_block(const struct import *import, struct backing **block)
{
    int fd;
    TRY(fd_server_fetch(&import->handle.ticket, &fd, NULL));
    CUresult result = backing_import(fd, block);
    close(fd);
    TRY(result);
    struct device *home = (*block)->heap->device, *user = import->context->device;
    return home == user ? CUDA_SUCCESS : peers_require(user, home, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

static CUresult map_block(struct import *import, struct backing *block)
{
    const struct memory_handle *handle = &import->handle;
    if (handle->offset > block->bytes || handle->bytes - 1 >= block->bytes - handle->offset)
        return fail(CUDA_ERROR_INVALID_HANDLE, "the handle is damaged");
    TRY(binding_make_whole(&import->binding, block, import->context->device));
    return memory_insert(&(struct allocation){
        address_of(import), handle->bytes, ALLOCATION_IMPORTED,
        .device = device_is_visible(block->heap->device) ? block->heap->device : import->context->device,
        .context = import->context, .owner = import, .release = release});
}

static CUresult open_locked(struct context *context, const struct memory_handle *handle, CUdeviceptr *pointer)
{
    struct import **known = tfind(&(struct import){.handle = *handle, .context = context}, &imports, compare_imports);
    if (known) {
        (*known)->opens++;
        *pointer = address_of(*known);
        return CUDA_SUCCESS;
    }
    struct import *import = malloc(sizeof *import);
    if (!import)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *import = (struct import){.handle = *handle, .context = context, .opens = 1};
    struct backing *block = NULL;
    CUresult result = tsearch(import, &imports, compare_imports)
                          ? fetch_block(import, &block) ?: map_block(import, block)
                          : CUDA_ERROR_OUT_OF_MEMORY;
    backing_release(block);
    if (result != CUDA_SUCCESS) {
        tdelete(import, &imports, compare_imports);
        destroy(import);
        return result;
    }
    *pointer = address_of(import);
    return CUDA_SUCCESS;
}

CUresult shared_memory_open(struct context *context, const struct memory_handle *handle, CUdeviceptr *pointer)
{
    lock_take(&lock);
    CUresult result = open_locked(context, handle, pointer);
    lock_give(&lock);
    return result;
}

CUresult shared_memory_close(CUdeviceptr pointer)
{
    struct allocation found;
    lock_take(&lock);
    bool is_import =
        memory_find(pointer, &found) && found.kind == ALLOCATION_IMPORTED && !found.pool && found.address == pointer;
    struct import *import = is_import ? found.owner : NULL;
    bool is_open = import && import->opens, is_last = is_open && !--import->opens;
    if (is_last)
        tdelete(import, &imports, compare_imports);
    lock_give(&lock);
    if (!is_open)
        return fail(CUDA_ERROR_INVALID_VALUE, "cuIpcOpenMemHandle has not given %#llx", pointer);
    return is_last ? memory_free(&found) : CUDA_SUCCESS;
}
