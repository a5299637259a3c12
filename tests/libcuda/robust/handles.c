/* A handle that is null, of another kind, of another context or destroyed gets an error, and the rest goes on working.
 */
#include "tests/libcuda/robust/job.h"
#include "tests/support/check.h"

enum kind { CONTEXT, STREAM, EVENT, MODULE, FUNCTION, LIBRARY, GRAPH, EXECUTABLE, KINDS };

static CUdeviceptr memory;

static CUresult make(void *handles[KINDS])
{
    struct job job;
    TRY(job_open(&job));
    handles[CONTEXT] = job.context;
    handles[MODULE] = job.module;
    handles[FUNCTION] = job.kernel;
    TRY(cuMemAlloc(&memory, sizeof(unsigned)));
    TRY(cuStreamCreate((CUstream *)&handles[STREAM], 0));
    TRY(cuEventCreate((CUevent *)&handles[EVENT], 0));
    TRY(cuLibraryLoadData((CUlibrary *)&handles[LIBRARY], job_ptx, NULL, NULL, 0, NULL, NULL, 0));
    TRY(cuGraphCreate((CUgraph *)&handles[GRAPH], 0));
    return cuGraphInstantiate((CUgraphExec *)&handles[EXECUTABLE], handles[GRAPH], 0);
}

static CUresult use(enum kind kind, void *handle)
{
    switch (kind) {
    case CONTEXT: return cuCtxGetId(handle, &(unsigned long long){0});
    case STREAM: return cuStreamSynchronize(handle);
    case EVENT: return cuEventRecord(handle, NULL);
    case MODULE: return cuModuleGetFunction(&(CUfunction){NULL}, handle, "step");
    case FUNCTION: return job_launch(&(struct job){.kernel = handle}, NULL, memory, 1, 1);
    case LIBRARY: return cuLibraryGetKernel(&(CUkernel){NULL}, handle, "step");
    case GRAPH: return cuGraphGetNodes(handle, NULL, &(size_t){0});
    default: return cuGraphLaunch(handle, NULL);
    }
}

static CUresult destroy(enum kind kind, void *handle)
{
    switch (kind) {
    case CONTEXT: return cuCtxDestroy(handle);
    case STREAM: return cuStreamDestroy(handle);
    case EVENT: return cuEventDestroy(handle);
    case MODULE: return cuModuleUnload(handle);
    case LIBRARY: return cuLibraryUnload(handle);
    case GRAPH: return cuGraphDestroy(handle);
    default: return cuGraphExecDestroy(handle);
    }
}

static CUresult refusal(enum kind kind)
{
    return kind == CONTEXT ? CUDA_ERROR_INVALID_CONTEXT
           : kind >= GRAPH ? CUDA_ERROR_INVALID_VALUE
                           : CUDA_ERROR_INVALID_HANDLE;
}

static void test_other_kinds(void *const handles[KINDS])
{
    for (enum kind wanted = 0; wanted < KINDS; wanted++) {
        for (enum kind given = 0; given < KINDS; given++)
            if (!CHECK_EQUAL(use(wanted, handles[given]), given == wanted ? CUDA_SUCCESS : refusal(wanted)))
                fprintf(stderr, "  with kind %u for kind %u\n", given, wanted);
        if (wanted != CONTEXT && wanted != STREAM) /* there null is the current one */
            CHECK(use(wanted, NULL) != CUDA_SUCCESS);
    }
}

/* `other` is of a context that is not current. */
static void test_other_context(void *const other[KINDS])
{
    CHECK_EQUAL(use(EVENT, other[EVENT]), CUDA_ERROR_INVALID_HANDLE);
    CHECK_EQUAL(use(FUNCTION, other[FUNCTION]), CUDA_ERROR_INVALID_HANDLE);
}

/* Only a context outlives its end. The others are known by what is left in freed memory, which AddressSanitizer
 * forbids to read. */
static void test_destroyed(void *const handles[KINDS])
{
    for (enum kind kind = KINDS - 1; kind > CONTEXT; kind--) {
        if (kind == FUNCTION)
            continue;
        CHECK_EQUAL(destroy(kind, handles[kind]), CUDA_SUCCESS);
#ifndef __SANITIZE_ADDRESS__
        CHECK_EQUAL(use(kind, handles[kind]), refusal(kind));
        CHECK_EQUAL(destroy(kind, handles[kind]), kind == LIBRARY ? CUDA_ERROR_INVALID_VALUE : refusal(kind));
        if (kind == MODULE)
            CHECK_EQUAL(use(FUNCTION, handles[FUNCTION]), refusal(FUNCTION));
#endif
    }
    CHECK_EQUAL(destroy(CONTEXT, handles[CONTEXT]), CUDA_SUCCESS);
    CHECK_EQUAL(use(CONTEXT, handles[CONTEXT]), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CHECK_EQUAL(destroy(CONTEXT, handles[CONTEXT]), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

int main(void)
{
    void *first[KINDS], *second[KINDS];
    if (!CHECK(!make(first) && !make(second)))
        return check_summary();
    test_other_kinds(second);
    test_other_context(first);
    test_destroyed(second);
    CHECK_EQUAL(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
    test_destroyed(first);
    CHECK_EQUAL(job_run(), CUDA_SUCCESS);
    return check_summary();
}
