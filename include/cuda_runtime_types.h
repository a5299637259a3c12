/* The types and constants of the CUDA runtime API. Names, values and layouts are fixed by the programs that use them.
 *
 * They describe release 13. libcudart.so.12 is built from the same text with CUDART_VERSION set lower, which gives
 * a few structs their older layout. */
#pragma once

#include "cuda_runtime/base.h"
#include "cuda_runtime/codes.h"
#include "cuda_runtime/copy.h"
#include "cuda_runtime/device.h"
#include "cuda_runtime/graph.h"
#include "cuda_runtime/launch.h"
#include "cuda_runtime/memory.h"
#include "cuda_runtime/stream.h"
#include "cuda_runtime/texture.h"
