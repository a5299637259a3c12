/* The runtime's descriptions of a copy, as the driver's one description. Graph nodes use these too. */
#pragma once

#include "libcudart/runtime.h"

cudaError_t copy_describe_1d(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);
cudaError_t copy_describe_3d(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *wanted);

/* The way back. */
cudaError_t copy_read_3d(struct cudaMemcpy3DParms *found, const CUDA_MEMCPY3D *copy);

/* The device pointer for one end of a copy to or from a variable. */
cudaError_t copy_symbol_as_target(void **to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind);
cudaError_t copy_symbol_as_source(void **from, const void *symbol, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind kind);
