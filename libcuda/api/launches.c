/* Kernel launches. */
#include "libcuda/api/arguments.h"
#include "libcuda/launch/check.h"
#include "libcuda/launch/references.h"
#include "libcuda/lifecycle/driver.h"
#include "libcuda/managed/managed.h"

#include <string.h>

/* These events may fire before the kernel ends, and need not. */
static CUresult record_launch_events(const CUlaunchConfig *config)
{
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            TRY(api_cuEventRecord(attribute->value.programmaticEvent.event, config->hStream));
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            TRY(api_cuEventRecord(attribute->value.launchCompletionEvent.event, config->hStream));
    }
    return CUDA_SUCCESS;
}

static CUresult submit_with_references(struct stream *stream, const struct work *work, char *parameters)
{
    if (stream->capture)
        return capture_spoil(stream, references_refuse_graph(work->kernel.function));
    TRY(stream_check_capture(stream));
    return references_launch(stream, work, parameters);
}

static inline CUresult submit_kernel(struct stream *stream, const struct work *work, char *parameters)
{
    return UNLIKELY(work->kernel.function->reference_count) ? submit_with_references(stream, work, parameters)
                                                            : stream_submit(stream, work);
}

static CUresult submit_among_managed(struct stream *stream, const struct work *work, char *parameters)
{
    if (!function_listens(work->kernel.function)) {
        managed_note_kernel(work->kernel.grid.parameters, work->kernel.grid.kernel->parameter_bytes);
        return submit_kernel(stream, work, parameters);
    }
    managed_before_listener();
    CUresult result = submit_kernel(stream, work, parameters);
    managed_after_listener(stream);
    return result;
}

CUresult api_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
{
    char buffer[TARGET_MAX_PARAMETER_BYTES];
    struct stream *stream;
    struct work work;
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_from_handle(config->hStream, &stream));
    CUresult result = launch_check(stream->context, stream->partition, config, stream->priority, function, parameters,
                                   extra, buffer, &work);
    if (UNLIKELY(result))
        return stream->capture ? capture_spoil(stream, result) : result;
    TRY(UNLIKELY(managed_may_move) && !stream->capture ? submit_among_managed(stream, &work, buffer)
                                                       : submit_kernel(stream, &work, buffer));
    TRY(record_launch_events(config));
    return UNLIKELY(launches_block) && !stream->capture ? stream_synchronize(stream) : CUDA_SUCCESS;
}

CUresult api_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                            unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                            void **parameters, void **extra)
{
    const CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
    return api_cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult api_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                       CUstream stream, void **parameters)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = true};
    const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x,      block_y,
                                   block_z, shared_bytes, stream, &cooperative, 1};
    return api_cuLaunchKernelEx(&config, function, parameters, NULL);
}
