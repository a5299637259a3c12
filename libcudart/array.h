/* Element formats. The runtime gives the bits of each channel; the driver gives a format and a number of channels. */
#pragma once

#include "libcudart/runtime.h"

cudaError_t format_to_driver(const struct cudaChannelFormatDesc *format, CUarray_format *code, unsigned *channels);
cudaError_t format_from_driver(struct cudaChannelFormatDesc *format, CUarray_format code, unsigned channels);

cudaError_t array_element_bytes(CUarray array, size_t *bytes);
