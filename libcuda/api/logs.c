/* The log inside the process. */
#include "libcuda/api/arguments.h"
#include "libcuda/base/log_history.h"

CUresult api_cuLogsRegisterCallback(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle)
{
    return function ? log_add_callback(function, data, handle) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuLogsUnregisterCallback(CUlogsCallbackHandle handle)
{
    return log_remove_callback(handle);
}

CUresult api_cuLogsCurrent(CUlogIterator *iterator, unsigned flags)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : ANSWER(iterator, log_history_end());
}

CUresult api_cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *bytes, unsigned flags)
{
    return !buffer || !bytes || !*bytes || flags ? CUDA_ERROR_INVALID_VALUE : log_history_read(iterator, buffer, bytes);
}

CUresult api_cuLogsDumpToFile(CUlogIterator *iterator, const char *path, unsigned flags)
{
    return !path || flags ? CUDA_ERROR_INVALID_VALUE : log_history_write(iterator, path);
}
