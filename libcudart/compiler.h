/* The calls that nvcc and clang put into a program's host code. docs/runtime.md says when each is made. */
#pragma once

#include "cuda_runtime_types.h"

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const void *stub, const char *device_function, const char *name,
                            int thread_limit, void *thread_index, void *block_index, dim3 *block, dim3 *grid,
                            int *warp_size);
void __cudaRegisterVar(void **handle, void *shadow, const char *device_variable, const char *name, int external,
                       size_t bytes, int constant, int global);
void __cudaRegisterManagedVar(void **handle, void **pointer, const char *device_variable, const char *name,
                              int external, size_t bytes, int constant, int global);
char __cudaInitModule(void **handle);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream);
cudaError_t __cudaGetKernel(void **handle, const void *stub);
cudaError_t __cudaLaunchKernel(void *handle, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                               cudaStream_t stream);
