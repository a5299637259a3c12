/* From PTX, or any other input of a link, to a cubin: by way of the cache, our compiler, or libnvJitLink. */
#pragma once

#include "loader/vendor_linker.h"

/* The newest PTX that the driver of DOORBELL_DRIVER_VERSION reads, as struct selection_rules wants it. */
unsigned ptx_version_limit(void);

/* Finds the errors of one PTX source before it is linked. */
MUST_CHECK CUresult check_ptx(const struct link_input *input, struct load_options *options);

/* Makes a cubin for options->jit.architecture, to be released with free(). */
MUST_CHECK CUresult compile_and_link(const struct link_input *inputs, size_t count, struct load_options *options,
                                     void **cubin, size_t *size);
