/* The entry points for the memory that a device keeps for graphs. */
#include "libcuda/api.h"
#include "libcuda/graph/graph.h"
#include "libcuda/graph/scratch.h"

CUresult api_cuDeviceGraphMemTrim(CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    scratch_trim(device);
    return CUDA_SUCCESS;
}

static enum scratch_gauge gauge_of(CUgraphMem_attribute attribute)
{
    return attribute <= CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? SCRATCH_USED : SCRATCH_RESERVED;
}

static bool is_high_mark(CUgraphMem_attribute attribute)
{
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult api_cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute, void *value)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    REFUSE_IF(attribute > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, "%d is no attribute of graph memory", attribute);
    NEED(value);
    struct gauge gauge = scratch_read_gauge(device, gauge_of(attribute));
    *(cuuint64_t *)value = is_high_mark(attribute) ? gauge.high : gauge.current;
    return CUDA_SUCCESS;
}

CUresult api_cuDeviceSetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute, void *value)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    REFUSE_IF(!is_high_mark(attribute) || !value || *(cuuint64_t *)value,
              "only a high mark can be set, and only to zero");
    scratch_reset_gauge(device, gauge_of(attribute));
    return CUDA_SUCCESS;
}
