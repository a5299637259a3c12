/* From a CUDA_MEMCPY3D to a box of rows whose sides are known to be there. */
#include "libcuda/texture/texture.h"
#include "libcuda/work/check.h"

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
    side->device = memory_gateway(&found, address, bytes, is_written);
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
