/* The callback API, the numbers of objects, and what is refused. */
#include "journal/table.h"
#include "libcupti/cupti.h"
#include "tests/support/traced_work.h"

#include <cuda_runtime_api.h>

enum { LAUNCH_ID = 307, MEM_ALLOC_ID = 243, MALLOC_ID = 20, MOST_HEARD = 32, MARK = 0x5eed, EVENT_KIND = 6 };

CUptiResult cuptiProfilerInitialize(void *parameters);

struct launch_parameters {
    CUfunction function;
    unsigned grid[3], block[3], shared_bytes;
    CUstream stream;
};

static struct heard {
    CUpti_CallbackDomain domain;
    uint32_t id;
    CUpti_CallbackData call;
    int result;
    uint64_t note, node, original_node;
    struct launch_parameters launch;
} heard[MOST_HEARD];
static unsigned heard_count;

static void hear(void *data, CUpti_CallbackDomain domain, uint32_t id, const void *facts)
{
    REQUIRE(data != heard || heard_count == MOST_HEARD);
    struct heard *one = &heard[heard_count++];
    *one = (struct heard){domain, id};
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        const CUpti_GraphData *graph = ((const CUpti_ResourceData *)facts)->resourceDescriptor;
        CHECK_EQUAL(cuptiGetGraphNodeId((CUgraphNode)graph->node, &one->node), CUPTI_SUCCESS);
        if (graph->originalNode)
            CHECK_EQUAL(cuptiGetGraphNodeId((CUgraphNode)graph->originalNode, &one->original_node), CUPTI_SUCCESS);
        return;
    }
    one->call = *(const CUpti_CallbackData *)facts;
    one->note = *one->call.correlationData;
    *one->call.correlationData = MARK;
    one->result = one->call.callbackSite == CUPTI_API_EXIT ? *(int *)one->call.functionReturnValue : -1;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == LAUNCH_ID)
        one->launch = *(const struct launch_parameters *)one->call.functionParams;
    REQUIRE(cuCtxGetCurrent(&(CUcontext){0})); /* of which it must not hear */
}

static void launches_are_heard(CUpti_SubscriberHandle subscriber, CUcontext context)
{
    CUstream stream = new_stream();
    uint32_t context_id = 0, device = 1;
    CHECK_EQUAL(cuptiEnableDomain(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API), CUPTI_SUCCESS);
    linger(stream, 7, 0);
    CHECK_EQUAL(cuptiEnableDomain(false, subscriber, CUPTI_CB_DOMAIN_DRIVER_API), CUPTI_SUCCESS);
    REQUIRE(cuStreamSynchronize(stream));
    CHECK(!cuptiGetContextId(context, &context_id) && !cuptiGetDeviceId(context, &device) && device == 0);
    REQUIRE(heard_count != 2);
    for (unsigned i = 0; i < 2; i++) {
        const CUpti_CallbackData *call = &heard[i].call;
        CHECK(heard[i].id == LAUNCH_ID && call->callbackSite == i && !strcmp(call->functionName, "cuLaunchKernel"));
        CHECK(!strcmp(call->symbolName, "_Z6lingery") && call->context == context && call->contextUid == context_id);
        CHECK(heard[i].launch.function == linger_function && heard[i].launch.grid[0] == 7 &&
              heard[i].launch.stream == stream);
    }
    CHECK(heard[1].note == MARK && heard[1].result == CUDA_SUCCESS);
    CHECK(heard[0].call.correlationId && heard[0].call.correlationId == heard[1].call.correlationId);
}

/* It is the first call of the runtime. */
static void the_drivers_calls_lie_within_the_runtimes(CUpti_SubscriberHandle subscriber)
{
    static const uint32_t order[] = {MALLOC_ID, MEM_ALLOC_ID, MEM_ALLOC_ID, MALLOC_ID};
    heard_count = 0;
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, MALLOC_ID), CUPTI_SUCCESS);
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, MEM_ALLOC_ID), CUPTI_SUCCESS);
    CHECK_EQUAL(cudaMalloc(&(void *){0}, (size_t)1 << 50), cudaErrorMemoryAllocation);
    CHECK_EQUAL(cuptiEnableAllDomains(false, subscriber), CUPTI_SUCCESS);
    REQUIRE(heard_count != COUNT_OF(order));
    for (unsigned i = 0; i < COUNT_OF(order); i++)
        CHECK(heard[i].id == order[i] && heard[i].call.correlationId == heard[0].call.correlationId);
    CHECK(heard[2].result == CUDA_ERROR_OUT_OF_MEMORY && heard[3].result == cudaErrorMemoryAllocation);
}

/* XLA follows a node from its making to the executable graph, whose numbers the activities have. */
static void nodes_can_be_followed(CUpti_SubscriberHandle subscriber)
{
    uint32_t executable_id = 0;
    heard_count = 0;
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED),
                0);
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED),
                0);
    CHECK_EQUAL(cuptiGetGraphExecId(instantiate(new_diamond(0)), &executable_id), CUPTI_SUCCESS);
    REQUIRE(heard_count != 8);
    for (unsigned i = 0; i < 4; i++) {
        CHECK(heard[i].id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && heard[4 + i].original_node == heard[i].node);
        CHECK_EQUAL(heard[4 + i].node, (uint64_t)executable_id << 32 | i);
    }
}

static void nothing_remains(CUpti_SubscriberHandle subscriber)
{
    enum { CONTEXT_CREATED = 1 };
    const struct journal_table *table;
    REQUIRE(cuGetExportTable((const void **)&table, &(CUuuid){JOURNAL_UUID}));
    CHECK_EQUAL(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER), CUPTI_SUCCESS);
    CHECK(*table->recording && *table->calls_are_watched);
    CHECK_EQUAL(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_DRIVER), CUPTI_SUCCESS);
    CHECK_EQUAL(cuptiEnableAllDomains(false, subscriber), CUPTI_SUCCESS);
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CONTEXT_CREATED), CUPTI_SUCCESS);
    CHECK(!*table->recording && !*table->calls_are_watched);
}

static void the_rest_is_refused(CUpti_SubscriberHandle subscriber)
{
    const char *text = NULL;
    CHECK_EQUAL(cuptiSubscribe(&(CUpti_SubscriberHandle){0}, hear, NULL),
                CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    CHECK_EQUAL(cuptiProfilerInitialize(NULL), CUPTI_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(cuptiActivityEnable((CUpti_ActivityKind)EVENT_KIND), CUPTI_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(cuptiGetLastError(), CUPTI_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(cuptiGetLastError(), CUPTI_SUCCESS);
    CHECK_EQUAL(cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, 1 << 20),
                CUPTI_ERROR_INVALID_PARAMETER);
    CHECK_EQUAL(cuptiEnableDomain(true, NULL, CUPTI_CB_DOMAIN_DRIVER_API), CUPTI_ERROR_INVALID_PARAMETER);
    CHECK_EQUAL(cuptiGetStreamId(NULL, (CUstream)8, &(uint32_t){0}), CUPTI_ERROR_INVALID_STREAM);
    CHECK(!cuptiGetResultString(CUPTI_ERROR_NOT_SUPPORTED, &text) && !strcmp(text, "CUPTI_ERROR_NOT_SUPPORTED"));
    CHECK(!cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, MALLOC_ID, &text) && !strcmp(text, "cudaMalloc_v3020"));
}

int main(void)
{
    CUpti_SubscriberHandle subscriber;
    REQUIRE(cuptiSubscribe(&subscriber, hear, heard)); /* before cuInit */
    CUcontext context = use_primary_context();
    load_traced_kernels();
    launches_are_heard(subscriber, context);
    the_drivers_calls_lie_within_the_runtimes(subscriber);
    nothing_remains(subscriber);
    nodes_can_be_followed(subscriber);
    the_rest_is_refused(subscriber);
    CHECK_EQUAL(cuptiUnsubscribe(subscriber), CUPTI_SUCCESS);
    heard_count = 0;
    new_diamond(0);
    CHECK_EQUAL(heard_count, 0);
    return check_summary();
}
