/* Each thread's last error, and the names of errors. */
#include "libcudart/runtime.h"

_Thread_local struct thread_state this_thread;

static const struct error_words {
    cudaError_t error;
    const char *name, *text;
    int since;
} known_errors[] = {
#define ERROR(error, ...) {error, #error, __VA_ARGS__},
#include "util/runtime_errors.inc"
#undef ERROR
};

static const struct error_words unrecognized = {cudaErrorUnknown, "unrecognized error code", "unrecognized error code"};

static const struct error_words *words_of(cudaError_t error)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (known_errors[i].error == error && (!known_errors[i].since || known_errors[i].since <= runtime_version()))
            return &known_errors[i];
    return &unrecognized;
}

cudaError_t record_error(cudaError_t error)
{
    if (error)
        this_thread.last_error = error;
    return error;
}

/* The two APIs give each error the same number. "Not ready" is an answer, and so is not kept. */
cudaError_t record_result(CUresult result)
{
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)
        return (cudaError_t)result;
    return record_error(words_of((cudaError_t)result)->error);
}

cudaError_t cudaPeekAtLastError(void)
{
    return driver_start_error ? driver_start_error : this_thread.last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = cudaPeekAtLastError();
    this_thread.last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return words_of(error)->name;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return words_of(error)->text;
}
