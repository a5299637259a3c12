/* Where the work of an entry point goes: into the capture of its stream, or to the GPU. */
#pragma once

#include "libcuda/graph/capture.h"
#include "libcuda/work/run.h"

/* Fails for a use of the stream that a capture cannot keep. */
MUST_CHECK static inline CUresult stream_check_capture(struct stream *stream)
{
    if (stream->capture)
        return capture_refuse_stream(stream);
    return stream == stream->context->legacy && stream->context->captures ? capture_check_legacy(stream->context)
                                                                          : CUDA_SUCCESS;
}

MUST_CHECK static inline CUresult stream_submit(struct stream *stream, const struct work *work)
{
    if (UNLIKELY(stream->context->captures)) {
        if (stream->capture)
            return capture_work(stream, work);
        TRY(stream_check_capture(stream));
    }
    return stream_run(stream, work);
}
