#include "libcuda/work/copy_batch.h"

#include "libcuda/work/check.h"

#include <stdlib.h>
#include <string.h>

CUDA_MEMCPY3D copy_batch_box(const copy_batch *batch, size_t index)
{
    return (CUDA_MEMCPY3D){.dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = batch->dsts[index],
                           .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = batch->srcs[index],
                           .WidthInBytes = batch->sizes[index],
                           .Height = 1,
                           .Depth = 1};
}

static CUresult check_attributes(const copy_batch *batch)
{
    const size_t *starts = batch->attrsIdxs;
    for (size_t i = 0; i < batch->numAttrs; i++) {
        CUmemcpySrcAccessOrder order = batch->attrs[i].srcAccessOrder;
        if (starts[i] >= batch->count || (i ? starts[i] <= starts[i - 1] : starts[i] != 0))
            return fail(CUDA_ERROR_INVALID_VALUE, "the attributes' indices must rise from 0, and stay below %zu",
                        batch->count);
        if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
            return fail(CUDA_ERROR_INVALID_VALUE, "%d is no order of access", order);
    }
    return CUDA_SUCCESS;
}

CUresult copy_batch_check(const copy_batch *batch, bool may_be_empty)
{
    if (!batch->count || !batch->dsts || !batch->srcs || !batch->sizes || !batch->numAttrs || !batch->attrs ||
        !batch->attrsIdxs)
        return fail(CUDA_ERROR_INVALID_VALUE, "a batch has at least one copy and one set of attributes");
    TRY(check_attributes(batch));
    for (size_t i = 0; i < batch->count; i++) {
        const CUDA_MEMCPY3D box = copy_batch_box(batch, i);
        if (box.WidthInBytes)
            TRY(work_from_copy(&box, &(struct work){0}));
        else if (!may_be_empty)
            return fail(CUDA_ERROR_INVALID_VALUE, "copy %zu of the batch has no bytes", i);
    }
    return CUDA_SUCCESS;
}

static void *append(char **end, const void *list, size_t bytes)
{
    void *start = *end;
    *end = mempcpy(start, list, bytes);
    return start;
}

void *copy_batch_keep(copy_batch *batch)
{
    size_t copy_bytes = sizeof *batch->dsts + sizeof *batch->srcs + sizeof *batch->sizes;
    size_t attribute_bytes = sizeof *batch->attrsIdxs + sizeof *batch->attrs;
    char *block = malloc(batch->count * copy_bytes + batch->numAttrs * attribute_bytes), *end = block;
    if (!block)
        return NULL;
    batch->dsts = append(&end, batch->dsts, batch->count * sizeof *batch->dsts);
    batch->srcs = append(&end, batch->srcs, batch->count * sizeof *batch->srcs);
    batch->sizes = append(&end, batch->sizes, batch->count * sizeof *batch->sizes);
    batch->attrsIdxs = append(&end, batch->attrsIdxs, batch->numAttrs * sizeof *batch->attrsIdxs);
    batch->attrs = append(&end, batch->attrs, batch->numAttrs * sizeof *batch->attrs);
    return block;
}
