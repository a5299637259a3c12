/* The calls on streams and events that are more than the driver's. */
#include "libcudart/runtime.h"

/* Only a default stream needs a context, so a host function may ask about any other. */
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device)
{
    if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
        TRY(context_enter());
    return CALL(cuStreamGetDevice, stream, device);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    NEED(milliseconds);
    return CALL(cuEventElapsedTime, milliseconds, start, end);
}
