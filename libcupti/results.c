/* Errors, and their texts. */
#include "libcupti/library.h"
#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local CUptiResult last_error;

CUptiResult refuse(CUptiResult result, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (log_enabled() && vasprintf(&text, format, arguments) >= 0) {
        log_error("CUPTI: %s", text);
        free(text);
    }
    va_end(arguments);
    return last_error = result;
}

CUptiResult cuptiGetLastError(void)
{
    CUptiResult result = last_error;
    last_error = CUPTI_SUCCESS;
    return result;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
#define X(name) "CUPTI_ERROR_" #name,
    static const char *const names[] = {
        "CUPTI_SUCCESS",
#include "libcupti/results.def"
    };
    REFUSE_UNLESS(text);
    *text = result < COUNT_OF(names) ? names[result] : "CUPTI_ERROR_UNKNOWN";
    REFUSE_UNLESS(result < COUNT_OF(names) || result == CUPTI_ERROR_UNKNOWN);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetErrorMessage(CUptiResult result, const char **text)
{
    TRY(cuptiGetResultString(result, text));
    if (result == CUPTI_ERROR_NOT_SUPPORTED)
        *text = "Doorbell's CUPTI does not support this; it has activities and callbacks, but no hardware counters";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        *text = "another profiler, or `doorbell trace`, is already watching this process";
    return CUPTI_SUCCESS;
}
