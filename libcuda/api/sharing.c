/* The entry points that share cuMemAlloc's memory, and events, with other processes. */
#include "libcuda/api/arguments.h"
#include "libcuda/sharing/events.h"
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

CUresult api_cuIpcGetEventHandle(CUipcEventHandle *given, CUevent event_handle)
{
    struct event *event;
    if (!given || !event_handle)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(event_from_handle(event_handle, &event));
    return shared_event_offer(event->shared, given);
}

CUresult api_cuIpcOpenEventHandle(CUevent *opened, CUipcEventHandle given)
{
    struct context *context;
    struct shared_event *shared;
    struct event *event;
    TRY(context_current(&context));
    if (!opened)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(shared_event_open(&given, &shared));
    CUresult result = event_create(context, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, &event);
    if (result != CUDA_SUCCESS) {
        shared_event_give(shared);
        return result;
    }
    event->shared = shared;
    return ANSWER(opened, (CUevent)event);
}
