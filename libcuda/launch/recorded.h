/* Describes kernels, copies, fills and host functions for the journal. */
#pragma once

#include "libcuda/stream/span.h"

/* The node of a graph that the thread is submitting, as work_facts has it. */
extern _Thread_local uint64_t work_origin __attribute__((tls_model("initial-exec")));

void describe_work(const struct work *work, uint64_t origin, struct work_facts *facts);

/* Calls `run` within a span. */
MUST_CHECK CUresult run_recorded(struct stream *stream, const struct work *work,
                                 CUresult (*run)(struct stream *stream, const struct work *work));
