/* Queries from before CUDA 3.2, whose sizes have 32 bits. Scripts that load libcuda by ctypes reach them by their plain
 * names. */
#include "libcuda/api/arguments.h"

CUresult api_cuDeviceTotalMem(unsigned *bytes, CUdevice ordinal)
{
    size_t wide;
    TRY(api_cuDeviceTotalMem_v2(&wide, ordinal));
    return ANSWER(bytes, MIN(wide, UINT32_MAX));
}

CUresult api_cuMemGetInfo(unsigned *free_bytes, unsigned *total_bytes)
{
    size_t wide_free, wide_total;
    TRY(api_cuMemGetInfo_v2(&wide_free, &wide_total));
    TRY(ANSWER(free_bytes, MIN(wide_free, UINT32_MAX)));
    return ANSWER(total_bytes, MIN(wide_total, UINT32_MAX));
}
