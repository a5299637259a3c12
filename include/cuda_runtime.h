/* The CUDA runtime API for C, with its constructors for small structs. */
#pragma once

#ifdef __CUDACC__
/* nvcc includes this name in every file, and needs the toolkit's, which also declares the device language. */
#include_next <cuda_runtime.h>
#else

#include "cuda_runtime_api.h"

static inline struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth)
{
    struct cudaExtent extent = {width, height, depth};
    return extent;
}

static inline struct cudaPos make_cudaPos(size_t x, size_t y, size_t z)
{
    struct cudaPos position = {x, y, z};
    return position;
}

static inline struct cudaPitchedPtr make_cudaPitchedPtr(void *pointer, size_t pitch, size_t width, size_t height)
{
    struct cudaPitchedPtr pitched = {pointer, pitch, width, height};
    return pitched;
}

#endif
