/* Starting the driver and finding its functions at run time. */
#pragma once

#include "base.h"
#include "errors.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum CUdriverProcAddress_flags_enum {
    CU_GET_PROC_ADDRESS_DEFAULT = 0,
    CU_GET_PROC_ADDRESS_LEGACY_STREAM = 1 << 0,
    CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 1 << 1,
} CUdriverProcAddress_flags;

typedef enum CUdriverProcAddressQueryResult_enum {
    CU_GET_PROC_ADDRESS_SUCCESS = 0,
    CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND = 1,
    CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT = 2,
} CUdriverProcAddressQueryResult;

CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int *driver_version);
CUresult cuGetProcAddress(const char *symbol, void **function, int cuda_version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbol_status);
CUresult cuGetExportTable(const void **export_table, const CUuuid *export_table_id);

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
/* A program that is built for per-thread default streams gets those variants unless it asks for the others. */
static inline CUresult cuGetProcAddress_v2_ptsz(const char *symbol, void **function, int cuda_version, cuuint64_t flags,
                                                CUdriverProcAddressQueryResult *symbol_status)
{
    cuuint64_t stream = flags & CU_GET_PROC_ADDRESS_LEGACY_STREAM ? 0 : CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    return cuGetProcAddress_v2(symbol, function, cuda_version, flags | stream, symbol_status);
}
#define cuGetProcAddress_v2 cuGetProcAddress_v2_ptsz
#endif

/* Markers for profilers. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

#ifdef __cplusplus
}
#endif
