/* cuGetProcAddress: versions, flags and the query status. */
#include "conform.h"

static void *find(const char *name, int version, cuuint64_t flags)
{
    void *function = NULL;
    CUdriverProcAddressQueryResult result = (CUdriverProcAddressQueryResult)99;
    CUresult status = cuGetProcAddress(name, &function, version, flags, &result);
    printf("\"%s\" at %d with flags %d: %s, query status %d, %s\n", name, version, (int)flags, status_name(status),
           (int)result, function ? "found" : "null");
    return function;
}

static void compare(const char *name, int version_a, cuuint64_t flags_a, int version_b, cuuint64_t flags_b)
{
    void *a = find(name, version_a, flags_a), *b = find(name, version_b, flags_b);
    show_bool(label("%s, both are the same", name), a == b);
}

int main(void)
{
    const cuuint64_t legacy = CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                     per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUcontext context;
    CUdeviceptr pointer;
    void *function;

    begin();
    CUresult (*init)(unsigned) = find("cuInit", 13000, 0);
    if (init)
        SHOW("cuInit through its pointer", init(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));

    find("cuNoSuchFunction", 13000, 0);
    find("", 13000, 0);
    find("cuMemAlloc_v2", 13000, 0);
    find("cuLaunchKernel_ptsz", 13000, 0);
    find("cuInit", 0, 0);
    find("cuInit", 13010, 0);
    find("cuInit", 99000, 0);
    find("cuInit", 13000, 8);
    SHOW("no status argument", cuGetProcAddress("cuInit", &function, 13000, 0, NULL));
    compare("cuMemAllocAsync", 11010, 0, 11020, 0);
    compare("cuLibraryLoadData", 11080, 0, 12000, 0);
    compare("cuMemAlloc", 2000, 0, 3020, 0);
    compare("cuMemAlloc", 3020, 0, 13000, 0);
    compare("cuCtxCreate", 3020, 0, 11040, 0);
    compare("cuCtxCreate", 11040, 0, 12050, 0);
    compare("cuCtxCreate", 12050, 0, 13000, 0);
    compare("cuCtxSynchronize", 12090, 0, 13000, 0);
    compare("cuEventElapsedTime", 12000, 0, 13000, 0);
    compare("cuGetProcAddress", 11030, 0, 12000, 0);
    compare("cuLaunchKernel", 13000, 0, 13000, legacy);
    compare("cuLaunchKernel", 13000, legacy, 13000, per_thread);
    compare("cuMemcpyHtoD", 13000, legacy, 13000, per_thread);
    compare("cuMemFree", 13000, legacy, 13000, per_thread);

    CUresult (*allocate)(CUdeviceptr *, size_t) = find("cuMemAlloc", 13000, 0);
    if (allocate)
        SHOW_TEXT("free what the pointer allocated", allocate(&pointer, 256), status_name(cuMemFree(pointer)));

    CUresult (*stream_id)(CUstream, unsigned long long *) = find("cuStreamGetId", 13000, per_thread);
    unsigned long long id, per_thread_id;
    NEED(cuStreamGetId(CU_STREAM_PER_THREAD, &per_thread_id));
    if (stream_id)
        SHOW_BOOL("null means the per-thread stream there", stream_id(NULL, &id), id == per_thread_id);
    return 0;
}
