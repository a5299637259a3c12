/* Versions, the numbers of objects, attributes, and the forms of functions that name their subscriber. */
#include "libcupti/library.h"

#include <string.h>

_Atomic uint32_t thread_id_type;

CUptiResult cuptiGetVersion(uint32_t *version)
{
    REFUSE_UNLESS(version);
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(uint32_t type)
{
    REFUSE_UNLESS(type <= CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    thread_id_type = type;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(uint32_t *type)
{
    REFUSE_UNLESS(type);
    *type = thread_id_type;
    return CUPTI_SUCCESS;
}

/* ---- Objects ---- */

static CUptiResult identify(enum identity identity, void *handle, CUptiResult refusal, uint32_t *id)
{
    uint64_t wide;
    REFUSE_UNLESS(id);
    TRY(driver_find());
    if (!driver->identify(identity, handle, &wide))
        return refuse(refusal, "%p is not the kind of handle that was asked about", handle);
    *id = wide;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    return identify(ID_OF_CONTEXT, context, CUPTI_ERROR_INVALID_CONTEXT, id);
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    return identify(ID_OF_CONTEXT_DEVICE, context, CUPTI_ERROR_INVALID_CONTEXT, id);
}

CUptiResult cuptiGetStreamIdEx(UNUSED CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    return identify(ID_OF_STREAM, !stream && per_thread ? CU_STREAM_PER_THREAD : stream, CUPTI_ERROR_INVALID_STREAM,
                    id);
}

CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t *id)
{
    return cuptiGetStreamIdEx(context, stream, false, id);
}

CUptiResult cuptiGetGraphExecId(CUgraphExec executable, uint32_t *id)
{
    return identify(ID_OF_EXECUTABLE, executable, CUPTI_ERROR_INVALID_PARAMETER, id);
}

/* XLA passes executable graphs here too. */
CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *id)
{
    uint64_t unused;
    bool is_executable = !driver_find() && driver->identify(ID_OF_EXECUTABLE, graph, &unused);
    return identify(is_executable ? ID_OF_EXECUTABLE : ID_OF_GRAPH, graph, CUPTI_ERROR_INVALID_PARAMETER, id);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    TRY(driver_find());
    REFUSE_UNLESS(id && driver->identify(ID_OF_NODE, node, id));
    return CUPTI_SUCCESS;
}

/* ---- Attributes ---- */

/* Most tune how NVIDIA's library keeps its records. They are kept here, and change nothing. */
static _Atomic uint64_t attributes[CUPTI_ACTIVITY_ATTR_HES_BUFFER_SIZE + 1];

static size_t bytes_of(CUpti_ActivityAttribute attribute)
{
    bool is_flag =
        attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
        (attribute >= CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED &&
         attribute != CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS &&
         attribute != CUPTI_ACTIVITY_ATTR_TIMESTAMP_CALLBACK && attribute != CUPTI_ACTIVITY_ATTR_HES_BUFFER_SIZE);
    return attribute == CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE ? sizeof(uint32_t)
           : is_flag                                       ? sizeof(uint8_t)
                                                           : sizeof(uint64_t);
}

static CUptiResult check_attribute(CUpti_ActivityAttribute attribute, const size_t *bytes, const void *value)
{
    REFUSE_UNLESS(bytes && value && attribute < COUNT_OF(attributes));
    if (*bytes < bytes_of(attribute))
        return refuse(CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT, "attribute %u has %zu bytes", attribute,
                      bytes_of(attribute));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value)
{
    TRY(check_attribute(attribute, bytes, value));
    uint64_t kept = attribute == CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE ? thread_id_type : attributes[attribute];
    memcpy(value, &kept, *bytes = bytes_of(attribute));
    return CUPTI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value)
{
    uint64_t given = 0;
    TRY(check_attribute(attribute, bytes, value));
    memcpy(&given, value, bytes_of(attribute));
    if (given && (attribute == CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS || attribute == CUPTI_ACTIVITY_ATTR_ENABLE_HES))
        return refuse(CUPTI_ERROR_NOT_SUPPORTED,
                      "records of the client's own layout, and hardware events, are not supported");
    if (attribute == CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE)
        TRY(cuptiSetThreadIdType(given));
    if (attribute == CUPTI_ACTIVITY_ATTR_TIMESTAMP_CALLBACK)
        TRY(cuptiActivityRegisterTimestampCallback((CUpti_TimestampCallbackFunc *)given));
    attributes[attribute] = given;
    return CUPTI_SUCCESS;
}

/* ---- There is only one subscriber, so naming it changes nothing ---- */

#define FOR_SUBSCRIBER(function, arguments, ...)                                     \
    CUptiResult function##_v2(UNUSED CUpti_SubscriberHandle subscriber, __VA_ARGS__) \
    {                                                                                \
        return function arguments; /* NOLINT(bugprone-macro-parentheses) */          \
    }

FOR_SUBSCRIBER(cuptiGetTimestamp, (time), uint64_t *time)
FOR_SUBSCRIBER(cuptiActivityEnable, (kind), CUpti_ActivityKind kind, UNUSED void *configuration)
FOR_SUBSCRIBER(cuptiActivityDisable, (kind), CUpti_ActivityKind kind, UNUSED void *configuration)
FOR_SUBSCRIBER(cuptiActivityEnableDriverApi, (id, enable), uint32_t id, uint8_t enable)
FOR_SUBSCRIBER(cuptiActivityEnableRuntimeApi, (id, enable), uint32_t id, uint8_t enable)
FOR_SUBSCRIBER(cuptiActivityPushExternalCorrelationId, (kind, id), uint32_t kind, uint64_t id)
FOR_SUBSCRIBER(cuptiActivityPopExternalCorrelationId, (kind, id), uint32_t kind, uint64_t *id)
FOR_SUBSCRIBER(cuptiActivityGetAttribute, (attribute, bytes, value), CUpti_ActivityAttribute attribute, size_t *bytes,
               void *value)
FOR_SUBSCRIBER(cuptiActivitySetAttribute, (attribute, bytes, value), CUpti_ActivityAttribute attribute, size_t *bytes,
               void *value)
FOR_SUBSCRIBER(cuptiActivityGetNextRecord, (buffer, used_bytes, record), uint8_t *buffer, size_t used_bytes,
               CUpti_Activity **record)
FOR_SUBSCRIBER(cuptiActivityGetNumDroppedRecords, (context, stream, dropped), CUcontext context, uint32_t stream,
               size_t *dropped)
