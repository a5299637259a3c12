/* Copies in one, two and three dimensions. All become a box of rows; transfer.c chooses how it moves. */
#include "libcuda/api/arguments.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/texture/texture.h"
#include "libcuda/transfer/copy_order.h"
#include "libcuda/work/copy_batch.h"

/* One side of a CUDA_MEMCPY3D. */
struct side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, pitch, height;
};

#define SIDE(copy, end)                                                                                             \
    (struct side)                                                                                                   \
    {                                                                                                               \
        (copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device, (copy)->end##Array, (copy)->end##XInBytes, \
            (copy)->end##Y, (copy)->end##Z, (copy)->end##Pitch, (copy)->end##Height                                 \
    }

/* The members that CUDA_MEMCPY2D, CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER share. */
#define PLANE_SIDE(copy, end)                                                                                       \
    .end##MemoryType = (copy)->end##MemoryType, .end##Host = (copy)->end##Host, .end##Device = (copy)->end##Device, \
    .end##Array = (copy)->end##Array, .end##XInBytes = (copy)->end##XInBytes, .end##Y = (copy)->end##Y,             \
    .end##Pitch = (copy)->end##Pitch
#define PLANE(copy) \
    PLANE_SIDE(copy, src), PLANE_SIDE(copy, dst), .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height

static CUresult locate(uint64_t address, uint64_t bytes, CUmemorytype type, bool is_written, struct copy_side *side)
{
    struct allocation found;
    side->address = address;
    if (!memory_find(address, &found)) {
        side->pageable = true;
        if (type == CU_MEMORYTYPE_DEVICE || !address)
            return fail(CUDA_ERROR_INVALID_VALUE, "a copy names %#lx, where nothing is allocated", address);
        return CUDA_SUCCESS;
    }
    if (!memory_holds(&found, address, bytes))
        return fail(CUDA_ERROR_INVALID_VALUE, "a copy of %lu bytes at %#lx leaves the %lu accessible bytes at %#lx",
                    bytes, address, found.bytes, found.address);
    if (is_written && !memory_is_writable(&found, address, bytes))
        return fail(CUDA_ERROR_INVALID_VALUE, "a copy writes to read-only memory at %#lx", address);
    side->managed = found.kind == ALLOCATION_MANAGED;
    if (!allocation_is_on_host(&found))
        side->device = found.device;
    if (side->device || side->managed)
        side->owner = found.context;
    side->sync_memops = found.sync_memops;
    return CUDA_SUCCESS;
}

static bool box_offset(const struct copy_side *side, size_t x, size_t y, size_t z, uint64_t *offset)
{
    unsigned __int128 sum = x + (unsigned __int128)y * side->pitch + (unsigned __int128)z * side->slice_pitch;
    *offset = sum;
    return sum <= INT64_MAX;
}

static CUresult check_side(struct side given, const struct copy_work *box, struct copy_side *side)
{
    if (given.type == CU_MEMORYTYPE_ARRAY)
        return array_side(given.array, given.x, given.y, given.z, box, side);
    if (given.type != CU_MEMORYTYPE_HOST && given.type != CU_MEMORYTYPE_DEVICE && given.type != CU_MEMORYTYPE_UNIFIED)
        return fail(CUDA_ERROR_INVALID_VALUE, "%d is no type of memory", given.type);
    size_t pitch = given.pitch ? given.pitch : box->row_bytes, height = given.height ? given.height : box->rows;
    bool has_slices = box->slices > 1 || given.z, has_rows = box->rows > 1 || has_slices;
    if (box->row_bytes > pitch || (has_rows && (given.x + box->row_bytes > pitch || pitch > INT32_MAX)))
        return fail(CUDA_ERROR_INVALID_VALUE, "rows of %zu bytes do not fit a pitch of %zu", given.x + box->row_bytes,
                    pitch);
    if (has_slices && (given.y + box->rows > height || height > UINT32_MAX))
        return fail(CUDA_ERROR_INVALID_VALUE, "%zu rows do not fit slices of %zu", given.y + box->rows, height);

    *side = (struct copy_side){.pitch = pitch, .slice_pitch = pitch * height};
    uint64_t start, bytes;
    if (!box_offset(side, given.x, given.y, given.z, &start) ||
        !box_offset(side, box->row_bytes, box->rows - 1, box->slices - 1, &bytes))
        return CUDA_ERROR_INVALID_VALUE;
    return locate((given.type == CU_MEMORYTYPE_HOST ? (uint64_t)given.host : given.device) + start, bytes, given.type,
                  side == &box->to, side);
}

CUresult work_from_copy(const CUDA_MEMCPY3D *copy, struct work *work)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;
    *work = (struct work){WORK_COPY,
                          .copy = {.row_bytes = copy->WidthInBytes, .rows = copy->Height, .slices = copy->Depth}};
    if (!copy->WidthInBytes || !copy->Height || !copy->Depth)
        return CUDA_SUCCESS;
    TRY(check_side(SIDE(copy, src), &work->copy, &work->copy.from));
    return check_side(SIDE(copy, dst), &work->copy, &work->copy.to);
}

static bool is_pinned(const struct copy_side *side)
{
    return !side->device && !side->pageable;
}

static bool is_host_memory(const struct copy_side *side)
{
    return !side->device && !side->managed;
}

/* A call without Async returns when the host may use its memory again. So does any from host memory to host memory. */
static bool must_wait(const struct stream *stream, const struct copy_work *copy, bool async)
{
    if (async)
        return is_host_memory(&copy->to) && is_host_memory(&copy->from);
    return is_pinned(&copy->to) || is_pinned(&copy->from) || copy->to.sync_memops || copy->from.sync_memops ||
           stream->context->flags & CU_CTX_SYNC_MEMOPS;
}

static CUresult run_copy(struct stream *stream, struct work *work, bool async)
{
    if (async && stream->capture)
        return stream_submit(stream, work);
    TRY(stream_check_capture(stream));
    if (!copy_bytes(&work->copy))
        return CUDA_SUCCESS;
    bool waits = must_wait(stream, &work->copy, async);
    work->copy.timing = async && !waits ? COPY_READS_AT_ONCE : COPY_IN_TURN;
    TRY(copy_in_order(stream, &work->copy, async));
    if (!waits)
        return CUDA_SUCCESS;
    return async ? stream_synchronize_unless_gated(stream) : stream_synchronize(stream);
}

CUresult copy_box(const CUDA_MEMCPY3D *copy, CUstream handle, bool async)
{
    struct stream *stream;
    struct work work;
    TRY(stream_from_handle(handle, &stream));
    TRY(work_from_copy(copy, &work));
    return run_copy(stream, &work, async);
}

/* As on NVIDIA's stack, a batch waits only for a source that it must read during the call and in stream order. */
CUresult copy_in_batch(const CUDA_MEMCPY3D *copy, CUstream handle, CUmemcpySrcAccessOrder order)
{
    struct stream *stream;
    struct work work;
    TRY(stream_from_handle(handle, &stream));
    TRY(work_from_copy(copy, &work));
    bool from_pageable = work.copy.from.pageable, during_call = order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    if (from_pageable && !work.copy.to.pageable)
        work.copy.timing = order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM ? COPY_IN_TURN : COPY_READS_AT_ONCE;
    else
        work.copy.timing = during_call ? COPY_IN_TURN : COPY_LATER;
    TRY(stream_submit(stream, &work));
    return during_call && !from_pageable ? api_cuStreamSynchronize(handle) : CUDA_SUCCESS;
}

static CUDA_MEMCPY3D box_of_run(uint64_t to, CUmemorytype to_type, uint64_t from, CUmemorytype from_type, size_t bytes)
{
    return (CUDA_MEMCPY3D){.dstMemoryType = to_type,
                           .dstHost = (void *)to,
                           .dstDevice = to,
                           .srcMemoryType = from_type,
                           .srcHost = (void *)from,
                           .srcDevice = from,
                           .WidthInBytes = bytes,
                           .Height = 1,
                           .Depth = 1};
}

static CUresult copy_run(uint64_t to, CUmemorytype to_type, uint64_t from, CUmemorytype from_type, size_t bytes,
                         CUstream handle, bool async)
{
    const CUDA_MEMCPY3D copy = box_of_run(to, to_type, from, from_type, bytes);
    return copy_box(&copy, handle, async);
}

CUresult api_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return copy_run(to, CU_MEMORYTYPE_UNIFIED, from, CU_MEMORYTYPE_UNIFIED, bytes, NULL, false);
}

CUresult api_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return copy_run(to, CU_MEMORYTYPE_UNIFIED, from, CU_MEMORYTYPE_UNIFIED, bytes, stream, true);
}

CUresult api_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    return copy_run(to, CU_MEMORYTYPE_DEVICE, (uint64_t)from, CU_MEMORYTYPE_HOST, bytes, NULL, false);
}

CUresult api_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    return copy_run(to, CU_MEMORYTYPE_DEVICE, (uint64_t)from, CU_MEMORYTYPE_HOST, bytes, stream, true);
}

CUresult api_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    return copy_run((uint64_t)to, CU_MEMORYTYPE_HOST, from, CU_MEMORYTYPE_DEVICE, bytes, NULL, false);
}

CUresult api_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return copy_run((uint64_t)to, CU_MEMORYTYPE_HOST, from, CU_MEMORYTYPE_DEVICE, bytes, stream, true);
}

CUresult api_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return copy_run(to, CU_MEMORYTYPE_DEVICE, from, CU_MEMORYTYPE_DEVICE, bytes, NULL, false);
}

CUresult api_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return copy_run(to, CU_MEMORYTYPE_DEVICE, from, CU_MEMORYTYPE_DEVICE, bytes, stream, true);
}

/* An address says whose it is, so the context counts only for memory that has none, or that all share. */
static CUresult name_owner(struct copy_side *side, CUcontext handle)
{
    struct context *context;
    TRY(context_from_handle(handle, &context));
    if (side->managed || (!side->owner && side->device == context->device))
        side->owner = context;
    return CUDA_SUCCESS;
}

static CUresult copy_with_peers(const CUDA_MEMCPY3D *copy, CUcontext to, CUcontext from)
{
    struct stream *stream;
    struct work work;
    TRY(stream_from_handle(NULL, &stream));
    TRY(work_from_copy(copy, &work));
    TRY(name_owner(&work.copy.to, to));
    TRY(name_owner(&work.copy.from, from));
    return run_copy(stream, &work, false);
}

CUresult api_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes)
{
    const CUDA_MEMCPY3D copy = box_of_run(to, CU_MEMORYTYPE_DEVICE, from, CU_MEMORYTYPE_DEVICE, bytes);
    return copy_with_peers(&copy, to_context, from_context);
}

CUresult api_cuMemcpyPeerAsync(CUdeviceptr to, UNUSED CUcontext to_context, CUdeviceptr from,
                               UNUSED CUcontext from_context, size_t bytes, CUstream stream)
{
    return api_cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

static CUresult copy_plane(const CUDA_MEMCPY2D *plane, CUstream stream, bool async)
{
    return plane ? copy_box(&(CUDA_MEMCPY3D){PLANE(plane), .Depth = 1}, stream, async) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMemcpy2D_v2(const CUDA_MEMCPY2D *plane)
{
    return copy_plane(plane, NULL, false);
}

CUresult api_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *plane)
{
    return copy_plane(plane, NULL, false);
}

CUresult api_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *plane, CUstream stream)
{
    return copy_plane(plane, stream, true);
}

CUresult api_cuMemcpy3D_v2(const CUDA_MEMCPY3D *box)
{
    return copy_box(box, NULL, false);
}

CUresult api_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *box, CUstream stream)
{
    return copy_box(box, stream, true);
}

static CUDA_MEMCPY3D box_of_peer(const CUDA_MEMCPY3D_PEER *peer)
{
    return (CUDA_MEMCPY3D){PLANE(peer),        .Depth = peer->Depth,         .srcZ = peer->srcZ,
                           .dstZ = peer->dstZ, .srcHeight = peer->srcHeight, .dstHeight = peer->dstHeight};
}

CUresult api_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *peer)
{
    if (!peer)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_MEMCPY3D box = box_of_peer(peer);
    return copy_with_peers(&box, peer->dstContext, peer->srcContext);
}

CUresult api_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *peer, CUstream stream)
{
    if (!peer)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_MEMCPY3D box = box_of_peer(peer);
    return copy_box(&box, stream, true);
}

CUresult check_batch_stream(CUstream handle)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (stream == stream->context->legacy)
        return fail(CUDA_ERROR_INVALID_VALUE, "a batch needs another stream than the legacy one");
    return CUDA_SUCCESS;
}

static CUresult submit_batch(const copy_batch *batch, CUstream stream)
{
    TRY(copy_batch_check(batch, false));
    for (size_t i = 0, attribute = 0; i < batch->count; i++) {
        attribute += attribute + 1 < batch->numAttrs && batch->attrsIdxs[attribute + 1] == i;
        const CUDA_MEMCPY3D copy = copy_batch_box(batch, i);
        TRY(copy_in_batch(&copy, stream, batch->attrs[attribute].srcAccessOrder));
    }
    return CUDA_SUCCESS;
}

CUresult api_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *attribute_starts, size_t attribute_count,
                                   CUstream stream)
{
    TRY(check_batch_stream(stream));
    return submit_batch(&(copy_batch){count, to, from, bytes, attributes, attribute_starts, attribute_count}, stream);
}

CUresult api_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
                                         CUstream stream)
{
    if (!bytes)
        return api_cuMemcpyAsync(to, from, 0, stream);
    return submit_batch(&(copy_batch){1, &to, &from, &bytes, attributes, &(size_t){0}, 1}, stream);
}
