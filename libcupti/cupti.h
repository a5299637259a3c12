/* The part of CUPTI's interface that this library serves, under NVIDIA's names. Each version of a record only adds to
 * the end of the one before, so the newest serves every client. tests/libcupti/layouts.py compares all of it with
 * NVIDIA's headers. */
#pragma once

#include "util/macros.h"

#include <cuda.h>

typedef enum {
    CUPTI_SUCCESS,
#define X(name) CUPTI_ERROR_##name,
#include "libcupti/results.def"
#undef X
    CUPTI_ERROR_UNKNOWN = 999,
} CUptiResult;

/* ---- Activities ---- */

typedef enum {
    CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    CUPTI_ACTIVITY_KIND_MEMSET = 2,
    CUPTI_ACTIVITY_KIND_KERNEL = 3,
    CUPTI_ACTIVITY_KIND_DRIVER = 4,
    CUPTI_ACTIVITY_KIND_RUNTIME = 5,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    CUPTI_ACTIVITY_KIND_NAME = 11,
    CUPTI_ACTIVITY_KIND_MARKER = 12,
    CUPTI_ACTIVITY_KIND_MARKER_DATA = 13,
    CUPTI_ACTIVITY_KIND_OVERHEAD = 17,
    CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION = 38,
    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION = 39,
} CUpti_ActivityKind;

enum {
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3,
    CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4,
    CUPTI_ACTIVITY_MEMCPY_KIND_ATOA = 5,
    CUPTI_ACTIVITY_MEMCPY_KIND_ATOD = 6,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOA = 7,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOD = 8,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9,
    CUPTI_ACTIVITY_MEMCPY_KIND_PTOP = 10,

    CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE = 1,
    CUPTI_ACTIVITY_MEMORY_KIND_PINNED = 2,
    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE = 3,
    CUPTI_ACTIVITY_MEMORY_KIND_ARRAY = 4,
    CUPTI_ACTIVITY_MEMORY_KIND_MANAGED = 5,

    CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE = 1,
    CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT = 2,
    CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE = 3,
    CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE = 4,

    CUPTI_ACTIVITY_FLAG_MARKER_INSTANTANEOUS = 1,
    CUPTI_ACTIVITY_FLAG_MARKER_START = 2,
    CUPTI_ACTIVITY_FLAG_MARKER_END = 4,

    CUPTI_ACTIVITY_OBJECT_THREAD = 2,
    CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER = 1,
    CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE = 1,
    CUPTI_ACTIVITY_PARTITIONED_GLOBAL_CACHE_CONFIG_OFF = 2,
    CUPTI_CHANNEL_TYPE_COMPUTE = 1,
    CUPTI_CHANNEL_TYPE_ASYNC_MEMCPY = 2,

    CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT = 0,
    CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM = 1,

    CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0 = 3,
    CUPTI_EXTERNAL_CORRELATION_KIND_SIZE = 6,
};

typedef enum {
    CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE = 0,
    CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER = 5,
    CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED = 8,
    CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER = 9,
    CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS = 10,
    CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS = 11,
    CUPTI_ACTIVITY_ATTR_ENABLE_HES = 13,
    CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE = 21,
    CUPTI_ACTIVITY_ATTR_TIMESTAMP_CALLBACK = 22,
    CUPTI_ACTIVITY_ATTR_HES_BUFFER_SIZE = 24,
} CUpti_ActivityAttribute;

typedef struct {
    _Alignas(uint64_t) uint32_t kind;
} CUpti_Activity;

typedef struct {
    uint32_t kind;
    uint8_t cacheConfig, sharedMemoryConfig;
    uint16_t registersPerThread;
    uint32_t partitionedGlobalCacheRequested, partitionedGlobalCacheExecuted;
    uint64_t start, end, completed;
    uint32_t deviceId, contextId, streamId;
    int32_t gridX, gridY, gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory;
    uint32_t localMemoryPerThread, localMemoryTotal, correlationId;
    int64_t gridId;
    const char *name;
    void *reserved0;
    uint64_t queued, submitted;
    uint8_t launchType, isSharedMemoryCarveoutRequested, sharedMemoryCarveoutRequested;
    uint32_t sharedMemoryExecuted;
    uint64_t graphNodeId;
    uint32_t shmemLimitConfig, graphId;
    void *pAccessPolicyWindow;
    uint32_t channelID, channelType, clusterX, clusterY, clusterZ, clusterSchedulingPolicy;
    uint64_t localMemoryTotal_v2;
    uint32_t maxPotentialClusterSize, maxActiveClusters;
    uint8_t isDeviceLaunched, padding3[7];
    int32_t priority;
    uint32_t padding4, executionModel, padding5, sourceGraphId;
    uint64_t sourceGraphNodeId;
} CUpti_ActivityKernel13;

typedef struct {
    uint32_t kind;
    uint8_t copyKind, srcKind, dstKind, flags;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId, runtimeCorrelationId;
    void *reserved0;
    uint64_t graphNodeId;
    uint32_t graphId, channelID, channelType;
    uint8_t isDeviceLaunched;
    uint64_t copyCount;
    uint32_t sourceGraphId;
    uint64_t sourceGraphNodeId;
} CUpti_ActivityMemcpy7;

typedef struct {
    uint32_t kind;
    uint8_t copyKind, srcKind, dstKind, flags;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, srcDeviceId, srcContextId, dstDeviceId, dstContextId, correlationId;
    void *reserved0;
    uint64_t graphNodeId;
    uint32_t graphId, channelID, channelType, pad1, sourceGraphId;
    uint64_t sourceGraphNodeId;
} CUpti_ActivityMemcpyPtoP5;

typedef struct {
    uint32_t kind, value;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId;
    uint16_t flags, memoryKind;
    void *reserved0;
    uint64_t graphNodeId;
    uint32_t graphId, channelID, channelType;
    uint8_t isDeviceLaunched;
    uint32_t sourceGraphId;
    uint64_t sourceGraphNodeId;
} CUpti_ActivityMemset5;

typedef struct {
    uint32_t kind, cbid;
    uint64_t start, end;
    uint32_t processId, threadId, correlationId, returnValue;
} CUpti_ActivityAPI;

typedef struct {
    uint32_t kind, externalKind;
    uint64_t externalId;
    uint32_t correlationId, reserved;
} CUpti_ActivityExternalCorrelation;

typedef struct {
    uint32_t kind, type;
    uint64_t start, end;
    uint32_t correlationId, contextId, streamId, cudaEventId;
    uint64_t cudaEventSyncId;
    uint32_t returnValue;
} CUpti_ActivitySynchronization2;

/* For a thread, `objectId` is its process's number and its own. */
typedef struct {
    uint32_t kind, overheadKind, objectKind, objectId[3];
    uint64_t start, end;
    uint32_t correlationId, reserved0;
    void *overheadData;
} CUpti_ActivityOverhead3;

typedef struct {
    uint32_t kind, flags;
    uint64_t timestamp;
    uint32_t id, objectKind, objectId[3];
    const char *name, *domain;
} CUpti_ActivityMarker2;

typedef struct {
    uint32_t kind, objectKind, objectId[3];
    const char *name;
} CUpti_ActivityName;

typedef struct {
    size_t structSize;
} CUpti_BufferCallbackRequestInfo;

typedef struct {
    size_t structSize;
    uint64_t threadId;
    void *ppRecordLayouts;
    size_t numRecordLayouts;
} CUpti_BufferCallbackCompleteInfo;

typedef void CUpti_BuffersCallbackRequestFunc(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void CUpti_BuffersCallbackCompleteFunc(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                               size_t used_bytes);
typedef void CUpti_BuffersCallbackRequestFunc_v2(uint8_t **buffer, size_t *bytes, size_t *most_records,
                                                 CUpti_BufferCallbackRequestInfo *info);
typedef void CUpti_BuffersCallbackCompleteFunc_v2(uint8_t *buffer, size_t bytes, size_t used_bytes,
                                                  CUpti_BufferCallbackCompleteInfo *info);
typedef uint64_t CUpti_TimestampCallbackFunc(void);

/* ---- Callbacks ---- */

typedef enum {
    CUPTI_CB_DOMAIN_DRIVER_API = 1,
    CUPTI_CB_DOMAIN_RUNTIME_API = 2,
    CUPTI_CB_DOMAIN_RESOURCE = 3,
    CUPTI_CB_DOMAIN_STATE = 6,
} CUpti_CallbackDomain;

enum {
    CUPTI_API_ENTER = 0,
    CUPTI_API_EXIT = 1,

    CUPTI_CBID_RESOURCE_GRAPH_CLONED = 11,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED = 13,
    CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED = 18,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED = 20,
};

typedef struct {
    uint32_t callbackSite;
    const char *functionName;
    const void *functionParams;
    void *functionReturnValue;
    const char *symbolName;
    CUcontext context;
    uint32_t contextUid;
    uint64_t *correlationData;
    uint32_t correlationId;
} CUpti_CallbackData;

typedef struct {
    CUcontext context;
    CUstream resourceHandle;
    void *resourceDescriptor;
} CUpti_ResourceData;

typedef struct {
    const void *graph, *originalGraph, *node, *originalNode;
    uint32_t nodeType;
    const void *dependency, *graphExec;
} CUpti_GraphData;

typedef struct {
    size_t structSize;
    const char *subscriberName;
    char *oldSubscriberName;
    size_t oldSubscriberSize;
    uint8_t allowMultipleSubscribers;
} CUpti_SubscriberParams;

typedef struct subscriber *CUpti_SubscriberHandle;
typedef void CUpti_CallbackFunc(void *data, CUpti_CallbackDomain domain, uint32_t id, const void *facts);

/* ---- Functions ---- */

#pragma GCC visibility push(default)

CUptiResult cuptiGetVersion(uint32_t *version);
CUptiResult cuptiGetResultString(CUptiResult result, const char **text);
CUptiResult cuptiGetErrorMessage(CUptiResult result, const char **text);
CUptiResult cuptiGetLastError(void);
CUptiResult cuptiGetTimestamp(uint64_t *time);
CUptiResult cuptiGetTimestamp_v2(CUpti_SubscriberHandle subscriber, uint64_t *time);
CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id);
CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id);
CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t *id);
CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id);
CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *id);
CUptiResult cuptiGetGraphExecId(CUgraphExec executable, uint32_t *id);
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id);
CUptiResult cuptiSetThreadIdType(uint32_t type);
CUptiResult cuptiGetThreadIdType(uint32_t *type);
CUptiResult cuptiFinalize(void);

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc *callback, void *data);
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc *callback, void *data,
                              CUpti_SubscriberParams *parameters);
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber);
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                uint32_t id);
CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain);
CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber);
CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                  uint32_t id);
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name);

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind);
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind);
CUptiResult cuptiActivityEnable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *configuration);
CUptiResult cuptiActivityDisable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void *configuration);
CUptiResult cuptiActivityEnableDriverApi(uint32_t id, uint8_t enable);
CUptiResult cuptiActivityEnableRuntimeApi(uint32_t id, uint8_t enable);
CUptiResult cuptiActivityEnableDriverApi_v2(CUpti_SubscriberHandle subscriber, uint32_t id, uint8_t enable);
CUptiResult cuptiActivityEnableRuntimeApi_v2(CUpti_SubscriberHandle subscriber, uint32_t id, uint8_t enable);
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable);
CUptiResult cuptiActivityPushExternalCorrelationId(uint32_t kind, uint64_t id);
CUptiResult cuptiActivityPopExternalCorrelationId(uint32_t kind, uint64_t *id);
CUptiResult cuptiActivityPushExternalCorrelationId_v2(CUpti_SubscriberHandle subscriber, uint32_t kind, uint64_t id);
CUptiResult cuptiActivityPopExternalCorrelationId_v2(CUpti_SubscriberHandle subscriber, uint32_t kind, uint64_t *id);
CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value);
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value);
CUptiResult cuptiActivityGetAttribute_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityAttribute attribute,
                                         size_t *bytes, void *value);
CUptiResult cuptiActivitySetAttribute_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityAttribute attribute,
                                         size_t *bytes, void *value);

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc *clock);
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc *request,
                                           CUpti_BuffersCallbackCompleteFunc *complete);
CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle subscriber,
                                              CUpti_BuffersCallbackRequestFunc_v2 *request,
                                              CUpti_BuffersCallbackCompleteFunc_v2 *complete);
CUptiResult cuptiActivityFlushAll(uint32_t flags);
CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds);
CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t used_bytes, CUpti_Activity **record);
CUptiResult cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle subscriber, uint8_t *buffer, size_t used_bytes,
                                          CUpti_Activity **record);
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count);
CUptiResult cuptiActivityGetNumDroppedRecords_v2(CUpti_SubscriberHandle subscriber, CUcontext context, uint32_t stream,
                                                 size_t *dropped);

/* NVTX calls it in the library that NVTX_INJECTION64_PATH names. */
int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id));

#pragma GCC visibility pop
