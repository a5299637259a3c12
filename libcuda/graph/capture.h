/* What streams and events ask of stream capture. */
#pragma once

#include "libcuda/event/event.h"

/* For a stream whose `capture` is set. */
MUST_CHECK CUresult capture_work(struct stream *stream, const struct work *work);
MUST_CHECK CUresult capture_record_event(struct stream *stream, struct event *event, unsigned flags);
MUST_CHECK CUresult capture_refuse_stream(struct stream *stream); /* it was queried, synchronised or copied on */
MUST_CHECK CUresult capture_spoil(struct stream *stream, CUresult result); /* its work was refused with `result` */
void capture_stream_destroyed(struct stream *stream);

/* For a stream whose `capture` or an event whose `captured` is set. */
MUST_CHECK CUresult capture_wait_event(struct stream *stream, struct event *event, unsigned flags);

/* For an event whose `captured` is set. */
MUST_CHECK CUresult capture_refuse_event(struct event *event); /* it was queried, synchronised or timed */
void capture_forget_event(struct event *event);                /* it is recorded outside a capture, or destroyed */

/* For a context whose `captures` is not 0. Each may return CUDA_SUCCESS to let the call go on. */
MUST_CHECK CUresult capture_check_legacy(struct context *context);      /* the legacy stream is used */
MUST_CHECK CUresult capture_check_synchronize(struct context *context); /* the context is synchronised */
MUST_CHECK CUresult capture_check_unsafe_call(void);                    /* an allocation, a free or the like */

/* cuMemAllocAsync and cuMemFreeAsync, for a stream whose `capture` is set. */
MUST_CHECK CUresult capture_allocate(struct stream *stream, struct device *device, size_t bytes, CUdeviceptr *address);
MUST_CHECK CUresult capture_free(struct stream *stream, CUdeviceptr address);
