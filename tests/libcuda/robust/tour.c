/* A tour of the driver API beyond the plain job: a library, pools, virtual memory, a graph that allocates, and a
 * host function. */
#include "tests/libcuda/robust/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILL = 3, AMOUNT = 9, GRAPH_LAUNCHES = 2, PAGEABLE_WORDS = 1 << 18, MAPPED_BYTES = 2 << 20, TIGHT_PAGES = 3 };

struct sights {
    struct job job;
    CUlibrary library;
    CUstream stream;
    CUdeviceptr pooled, reserved;
    CUmemoryPool tight_pool;
    CUdeviceptr pages[TIGHT_PAGES];
    CUmemGenericAllocationHandle physical;
    bool is_mapped;
    CUgraph graph;
    CUgraphExec executable;
    _Atomic unsigned host_calls;
};

static void count_call(void *count)
{
    ++*(_Atomic unsigned *)count;
}

static CUresult map_memory(struct sights *own)
{
    const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = device};
    TRY(cuMemAddressReserve(&own->reserved, MAPPED_BYTES, 0, 0, 0));
    TRY(cuMemCreate(&own->physical, MAPPED_BYTES, &properties, 0));
    TRY(cuMemMap(own->reserved, MAPPED_BYTES, 0, own->physical, 0));
    own->is_mapped = true;
    return cuMemSetAccess(own->reserved, MAPPED_BYTES, &(CUmemAccessDesc){device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                          1);
}

/* The first and the last page of a full pool come back as one allocation. */
static CUresult remap_pages(struct sights *own)
{
    const CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                       .maxSize = TIGHT_PAGES * MAPPED_BYTES};
    TRY(cuMemPoolCreate(&own->tight_pool, &properties));
    for (unsigned i = 0; i < TIGHT_PAGES; i++)
        TRY(cuMemAllocFromPoolAsync(&own->pages[i], MAPPED_BYTES, own->tight_pool, own->stream));
    for (unsigned i = 0; i < TIGHT_PAGES; i += 2) {
        TRY(cuMemFreeAsync(own->pages[i], own->stream));
        own->pages[i] = 0;
    }
    TRY(cuMemAllocFromPoolAsync(&own->pages[0], 2 * MAPPED_BYTES, own->tight_pool, own->stream));
    return cuMemsetD32Async(own->pages[0] + MAPPED_BYTES - sizeof(unsigned), FILL, 2, own->stream);
}

static CUresult record_work(struct sights *own)
{
    CUdeviceptr scratch;
    TRY(job_launch(&own->job, own->stream, own->pooled, 1, AMOUNT));
    TRY(cuLaunchHostFunc(own->stream, count_call, &own->host_calls));
    TRY(cuMemAllocAsync(&scratch, 2 * MAPPED_BYTES, own->stream));
    TRY(cuMemcpyDtoDAsync(scratch + MAPPED_BYTES, own->pooled, sizeof(unsigned), own->stream));
    TRY(cuMemcpyDtoDAsync(own->reserved, scratch + MAPPED_BYTES, sizeof(unsigned), own->stream));
    return cuMemFreeAsync(scratch, own->stream);
}

static CUresult make_graph(struct sights *own)
{
    TRY(cuStreamBeginCapture(own->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUresult recorded = record_work(own), ended = cuStreamEndCapture(own->stream, &own->graph);
    TRY(recorded);
    TRY(ended);
    return cuGraphInstantiate(&own->executable, own->graph, 0);
}

static CUresult visit(struct sights *own)
{
    static unsigned pageable[PAGEABLE_WORDS];
    CUkernel kernel;
    TRY(cuInit(0));
    TRY(cuCtxCreate(&own->job.context, NULL, 0, 0));
    TRY(cuLibraryLoadData(&own->library, job_ptx, NULL, NULL, 0, NULL, NULL, 0));
    TRY(cuLibraryGetKernel(&kernel, own->library, "step"));
    own->job.kernel = (CUfunction)kernel;
    TRY(cuStreamCreate(&own->stream, CU_STREAM_NON_BLOCKING));
    TRY(cuMemAllocAsync(&own->pooled, sizeof(unsigned), own->stream));
    TRY(cuMemsetD32Async(own->pooled, FILL, 1, own->stream));
    TRY(remap_pages(own));
    TRY(map_memory(own));
    TRY(make_graph(own));
    unsigned wanted = FILL;
    for (unsigned i = 0; i < GRAPH_LAUNCHES; i++, wanted = job_step(wanted, AMOUNT))
        TRY(cuGraphLaunch(own->executable, own->stream));
    TRY(cuStreamSynchronize(own->stream));
    pageable[0] = 0;
    TRY(cuMemcpyDtoH(pageable, own->reserved, sizeof pageable));
    if (pageable[0] != wanted || own->host_calls != GRAPH_LAUNCHES) {
        fprintf(stderr, "every call succeeded, but gave %u after %u host calls\n", pageable[0], own->host_calls);
        _exit(EXIT_FAILURE);
    }
    return CUDA_SUCCESS;
}

/* The one failure of a run may hit this call, and then the second try has to work. */
#define UNDO(made, call)                                                  \
    do {                                                                  \
        if ((made) && (call) != CUDA_SUCCESS && (call) != CUDA_SUCCESS) { \
            fputs(#call " failed twice\n", stderr);                       \
            _exit(EXIT_FAILURE);                                          \
        }                                                                 \
    } while (0)

CUresult job_tour(void)
{
    struct sights own = {0};
    CUmemoryPool pool = NULL;
    CUresult result = visit(&own);
    UNDO(own.pooled, cuMemFreeAsync(own.pooled, own.stream));
    for (unsigned i = 0; i < TIGHT_PAGES; i++)
        UNDO(own.pages[i], cuMemFreeAsync(own.pages[i], own.stream));
    UNDO(own.tight_pool, cuMemPoolDestroy(own.tight_pool));
    UNDO(own.stream, cuStreamSynchronize(own.stream));
    UNDO(own.pooled, cuDeviceGetDefaultMemPool(&pool, 0));
    UNDO(pool, cuMemPoolTrimTo(pool, 0));
    UNDO(own.executable, cuGraphExecDestroy(own.executable));
    UNDO(own.graph, cuGraphDestroy(own.graph));
    UNDO(own.is_mapped, cuMemUnmap(own.reserved, MAPPED_BYTES));
    UNDO(own.physical, cuMemRelease(own.physical));
    UNDO(own.reserved, cuMemAddressFree(own.reserved, MAPPED_BYTES));
    UNDO(own.stream, cuStreamDestroy(own.stream));
    UNDO(own.library, cuLibraryUnload(own.library));
    UNDO(own.job.context, job_close(&own.job));
    return result;
}
