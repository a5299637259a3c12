/* Transfers under an observer, who hears of each as the program asked for it, whichever way the driver takes. */
#pragma once

#include "libcuda/stream/stream.h"

/* Has `run` do a copy, a fill or the write of a value. */
MUST_CHECK CUresult transfer_observed(struct stream *stream, const struct work *work,
                                      CUresult (*run)(struct stream *stream, const struct work *work));
