#include "libcuda/base/status.h"

#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

_Atomic CUresult driver_status = CUDA_ERROR_NOT_INITIALIZED;

CUresult fail(CUresult result, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if ((log_enabled() || observer) && vasprintf(&text, format, arguments) >= 0) {
        if (observer)
            observer_note_reason(text);
        log_error("%s", text);
        free(text);
    }
    va_end(arguments);
    return result;
}

CUresult result_of_kmd(enum kmd_status status)
{
    static const CUresult results[] = {
        [KMD_OK] = CUDA_SUCCESS,
        [KMD_NO_DEVICE] = CUDA_ERROR_NO_DEVICE,
        [KMD_NO_PERMISSION] = CUDA_ERROR_NOT_PERMITTED,
        [KMD_UNSUPPORTED] = CUDA_ERROR_NOT_SUPPORTED,
        [KMD_OUT_OF_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
        [KMD_INVALID] = CUDA_ERROR_INVALID_VALUE,
        [KMD_BUSY] = CUDA_ERROR_DEVICE_UNAVAILABLE,
        [KMD_FAILED] = CUDA_ERROR_OPERATING_SYSTEM,
    };
    return results[status];
}
