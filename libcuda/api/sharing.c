/* The entry points that share cuMemAlloc's memory with other processes. */
#include "libcuda/api/arguments.h"
#include "libcuda/sharing/memory.h"

#include <string.h>

CUresult api_cuIpcGetMemHandle(CUipcMemHandle *given, CUdeviceptr pointer)
{
    struct context *context;
    struct allocation found;
    struct memory_handle handle;
    TRY(context_current(&context));
    if (!given || !memory_find(pointer, &found) || found.kind != ALLOCATION_DEVICE)
        return fail(CUDA_ERROR_INVALID_VALUE, "only memory from cuMemAlloc has a handle for other processes");
    TRY(shared_memory_offer(&found, &handle));
    memcpy(given, &handle, sizeof handle);
    return CUDA_SUCCESS;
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
    return shared_memory_open(context, &handle, pointer);
}

CUresult api_cuIpcCloseMemHandle(CUdeviceptr pointer)
{
    struct context *context;
    TRY(context_for_unsafe_call(&context));
    return shared_memory_close(pointer);
}
