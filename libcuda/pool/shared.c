#include "libcuda/pool/shared.h"

#include "libcuda/device/host_file.h"
#include "libcuda/sharing/fd_server.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

struct pointer_handle {
    struct ticket ticket;
    uint64_t bytes, pool_token;
};
_Static_assert(sizeof(struct pointer_handle) == sizeof(CUmemPoolPtrExportData), "it has no padding to leak");

/* The owner of an imported allocation. Its pages may lie in several slabs. */
struct import {
    struct pool *pool;
    struct range pages;
    struct part {
        struct binding binding;
        struct part *next;
    } * parts;
};

/* ---- The exporter ---- */

static CUresult label_pool(CUmemoryPool handle, struct host_label *label)
{
    struct pool *pool;
    TRY(pool_from_handle(handle, &pool));
    if (!pool->arena.is_shareable)
        return fail(CUDA_ERROR_INVALID_VALUE, "to export a pool or its memory, create it with the type in handleTypes");
    if (!pool->token && getentropy(&pool->token, sizeof pool->token))
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot get a random name for the pool: %m");
    *label = (struct host_label){HOST_FILE_POOL, .place = pool->kind.place, .token = pool->token};
    if (pool->arena.heap->device)
        memcpy(label->gpu_uuid, pool->arena.heap->device->gpu->uuid, sizeof label->gpu_uuid);
    return CUDA_SUCCESS;
}

CUresult pool_export(CUmemoryPool handle, int *fd)
{
    struct host_label label;
    return WITH_POOLS_LOCKED(label_pool(handle, &label)) ?: host_file_create(&label, fd);
}

CUresult pool_export_pointer(CUdeviceptr pointer, CUmemPoolPtrExportData *data)
{
    struct allocation found;
    struct host_label label;
    if (!memory_find(pointer, &found) || !found.pool || found.address != pointer || found.kind == ALLOCATION_IMPORTED)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is not the start of memory from a pool of this process", pointer);
    TRY(WITH_POOLS_LOCKED(label_pool(found.pool, &label)));
    struct pointer_handle handle = {
        {.parcel = PARCEL_POOL, .address = pointer, .id = found.id}, found.bytes, label.token};
    TRY(fd_server_sign(&handle.ticket));
    OBSERVE(exported, pointer);
    memcpy(data, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

/* ---- The importer ---- */

static CUresult find_place(struct host_label *label)
{
    if (label->place.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_SUCCESS;
    for (label->place.id = 0; (unsigned)label->place.id < device_count; label->place.id++)
        if (!memcmp(devices[label->place.id].gpu->uuid, label->gpu_uuid, sizeof label->gpu_uuid))
            return CUDA_SUCCESS;
    return fail(CUDA_ERROR_INVALID_DEVICE, "the pool is on a GPU that CUDA_VISIBLE_DEVICES hides");
}

static CUresult create_imported(const struct host_label *label, CUmemoryPool *handle)
{
    struct pool *pool;
    TRY(pool_create((struct pool_kind){CU_MEM_ALLOCATION_TYPE_PINNED, label->place}, 0, &pool));
    pool->is_imported = true;
    pool->token = label->token;
    *handle = pool_handle(pool);
    return CUDA_SUCCESS;
}

CUresult pool_import(int fd, CUmemoryPool *handle)
{
    struct host_label label;
    if (!host_file_read(fd, HOST_FILE_POOL, &label))
        return fail(CUDA_ERROR_INVALID_VALUE, "descriptor %d is not from Doorbell's cuMemPoolExportToShareableHandle",
                    fd);
    return find_place(&label) ?: WITH_POOLS_LOCKED(create_imported(&label, handle));
}

static CUresult hold_pool(CUmemoryPool handle, uint64_t token, struct pool **pool)
{
    TRY(pool_from_handle(handle, pool));
    if (!(*pool)->is_imported || (*pool)->token != token)
        return fail(CUDA_ERROR_INVALID_VALUE, "the pointer is not from the pool that was imported as %p", handle);
    (*pool)->imports++;
    return CUDA_SUCCESS;
}

static void destroy(struct import *import)
{
    for (struct part *part; (part = import->parts); free(part)) {
        import->parts = part->next;
        binding_end(&part->binding);
    }
    kmd_address_release(import->pages.start, import->pages.bytes);
    pool_end_import(import->pool);
    free(import);
}

static void release(struct allocation *removed)
{
    destroy(removed->owner);
}

/* `run` says which pages of the backing come next, and is cut to those that are wanted. */
static CUresult bind_part(struct import *import, uint64_t done, struct backing *backing, struct range *run)
{
    struct arena *arena = &import->pool->arena;
    run->bytes = MIN(run->bytes, import->pages.bytes - done);
    if (backing->heap != arena->heap || !run->bytes || run->start > backing->bytes ||
        run->bytes > backing->bytes - run->start)
        return fail(CUDA_ERROR_INVALID_VALUE, "the pointer's data is damaged");
    struct part *part = calloc(1, sizeof *part);
    if (!part)
        return CUDA_ERROR_OUT_OF_MEMORY;
    part->next = import->parts;
    import->parts = part;
    return binding_make(
        &part->binding,
        (struct binding_request){backing, run->start, {import->pages.start + done, run->bytes}, &arena->peers});
}

static CUresult fetch_pages(struct import *import, struct ticket ticket)
{
    uint64_t first_page = align_down(ticket.address, BACKING_PAGE_BYTES);
    struct range run;
    for (uint64_t done = 0; done < import->pages.bytes; done += run.bytes) {
        struct backing *backing = NULL;
        int fd;
        ticket.address = MAX(ticket.address, first_page + done);
        TRY(fd_server_fetch(&ticket, &fd, &run));
        CUresult result = backing_import(fd, &backing) ?: bind_part(import, done, backing, &run);
        backing_release(backing);
        close(fd);
        TRY(result);
    }
    return CUDA_SUCCESS;
}

static CUresult fill_import(struct import *import, const struct pointer_handle *given, CUdeviceptr *pointer)
{
    uint64_t offset = given->ticket.address % BACKING_PAGE_BYTES;
    struct device *device = import->pool->arena.heap->device;
    if (given->bytes - 1 >= import->pool->arena.max_bytes)
        return fail(CUDA_ERROR_INVALID_VALUE, "the pointer's data is damaged");
    import->pages.bytes = align_up(offset + given->bytes, BACKING_PAGE_BYTES);
    if (!(import->pages.start = kmd_address_reserve(import->pages.bytes, BACKING_PAGE_BYTES, 0, false)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(fetch_pages(import, given->ticket));
    TRY(memory_insert(&(struct allocation){
        import->pages.start + offset, given->bytes, ALLOCATION_IMPORTED, .device = device ?: device_at_hand(),
        .owner = import, .pool = pool_handle(import->pool), .release = release, .is_of_host = !device}));
    *pointer = import->pages.start + offset;
    return CUDA_SUCCESS;
}

CUresult pool_import_pointer(CUmemoryPool handle, const CUmemPoolPtrExportData *data, CUdeviceptr *pointer)
{
    struct pointer_handle given;
    memcpy(&given, data, sizeof given);
    if (given.ticket.parcel != PARCEL_POOL)
        return fail(CUDA_ERROR_INVALID_VALUE, "the data is not from Doorbell's cuMemPoolExportPointer");
    struct import *import = calloc(1, sizeof *import);
    CUresult result =
        import ? WITH_POOLS_LOCKED(hold_pool(handle, given.pool_token, &import->pool)) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS)
        free(import);
    else if ((result = fill_import(import, &given, pointer)) != CUDA_SUCCESS)
        destroy(import);
    return result;
}
