/* The slow paths of the exported functions, and cuGetProcAddress. */
#include "libcuda/api/entry/export.h"

#include "libcuda/api.h"
#include "loader/variables.h"
#include "util/log.h"

#include <string.h>

static _Thread_local bool refusal_is_expected;

__attribute__((constructor)) static void start_watching(void)
{
    if (trace_enabled(TRACE_API))
        calls_are_watched |= WATCHED_BY_LOG;
    calls_start_for_tool();
}

CUresult expected_refusal(CUresult result)
{
    refusal_is_expected = true;
    return result;
}

CUresult entry_failed(const char *symbol, CUresult result)
{
    if (calling_stream && result == CUDA_ERROR_INVALID_CONTEXT) /* a permitted call has named a default stream */
        result = refuse_in_callback();
    TRACE(TRACE_API, "%s returns %s", symbol, result_name(result));
    /* Short of a launch, this may be a library's probe. Where it is none, the reason was logged as an error. */
    bool may_probe = result == CUDA_ERROR_NO_BINARY_FOR_GPU && !strstr(symbol, "Launch");
    if (result != CUDA_ERROR_NOT_READY && !refusal_is_expected) /* the first is the ordinary answer of a query */
        (may_probe ? log_note : log_error)("%s returns %s (%d)", symbol, result_name(result), result);
    if (observer)
        observer_tell_refusal(symbol, result_name(result));
    refusal_is_expected = false;
    return result;
}

/* GCC's libgomp learns from this answer that it is in a callback. */
CUresult refuse_in_callback(void)
{
    static _Atomic bool told;
    if (!told)
        log_note("a host function or stream callback called CUDA, and few calls are permitted there; leave the call to "
                 "another thread");
    told = true;
    return expected_refusal(CUDA_ERROR_NOT_PERMITTED);
}

CUresult entry_unsupported(const char *symbol)
{
    TRACE(TRACE_API, "%s is not supported", symbol);
    log_error("%s is not supported by Doorbell; docs/coverage.md lists what is", symbol);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* The first row whose name is not below `name`. */
static const struct entry_point *first_row_of(const char *name)
{
    size_t low = 0, high = entry_point_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(entry_points[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &entry_points[low];
}

/* Bindings that are newer than the driver ask for dozens of functions at start-up, and do without them. */
static CUresult refuse_newer(const char *name, int version)
{
    static _Atomic bool told;
    if (!told)
        log_note("%s is asked for as of CUDA version %d, which is later than this driver's; it has no newer functions",
                 name, version);
    told = true;
    return expected_refusal(CUDA_ERROR_INVALID_VALUE);
}

CUresult api_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *status)
{
    if (!name || !function ||
        flags & ~(CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
        return CUDA_ERROR_INVALID_VALUE;
    if (version > 0 && !driver_offers(version))
        return refuse_newer(name, version);

    CUdriverProcAddressQueryResult answer = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *function = NULL;
    const struct entry_point *end = entry_points + entry_point_count;
    for (const struct entry_point *row = first_row_of(name); row < end && !strcmp(row->name, name); row++) {
        if (row->since <= version)
            *function = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? row->per_thread : row->legacy;
        answer = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (status)
        *status = answer;
    return CUDA_SUCCESS;
}
