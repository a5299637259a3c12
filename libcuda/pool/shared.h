/* Pools in other processes. The descriptor of a pool only names it. The importer of an allocation fetches the pages
 * under it from the exporter, and binds them at addresses of its own. */
#pragma once

#include "libcuda/pool/pool.h"

MUST_CHECK CUresult pool_export(CUmemoryPool handle, int *fd);
MUST_CHECK CUresult pool_import(int fd, CUmemoryPool *handle);

MUST_CHECK CUresult pool_export_pointer(CUdeviceptr pointer, CUmemPoolPtrExportData *data);
MUST_CHECK CUresult pool_import_pointer(CUmemoryPool handle, const CUmemPoolPtrExportData *data, CUdeviceptr *pointer);
