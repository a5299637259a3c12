/* Copies in one, two and three dimensions. All become a box of rows; transfer/ chooses how it moves. */
#include "libcuda/api/arguments.h"
#include "libcuda/texture/texture.h"
#include "libcuda/transfer/copy_order.h"
#include "libcuda/work/check.h"
#include "libcuda/work/copy_batch.h"

/* The members that CUDA_MEMCPY2D, CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER share. */
#define PLANE_SIDE(copy, end)                                                                                       \
    .end##MemoryType = (copy)->end##MemoryType, .end##Host = (copy)->end##Host, .end##Device = (copy)->end##Device, \
    .end##Array = (copy)->end##Array, .end##XInBytes = (copy)->end##XInBytes, .end##Y = (copy)->end##Y,             \
    .end##Pitch = (copy)->end##Pitch
#define PLANE(copy) \
    PLANE_SIDE(copy, src), PLANE_SIDE(copy, dst), .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height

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
