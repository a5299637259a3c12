/* The callback API: one subscriber, which hears of calls and of the making of graphs. */
#include "libcupti/library.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { DOMAINS = CUPTI_CB_DOMAIN_STATE + 1 };

static struct subscriber {
    _Atomic bool is_taken;
    CUpti_CallbackFunc *_Atomic callback;
    void *_Atomic data;
    _Atomic bool enabled[DOMAINS][CALL_IDS];
} only;

/* ---- Hearing ---- */

static CUpti_CallbackDomain domain_of(const struct call_site *site)
{
    return site->is_of_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
}

static const uint32_t news_ids[] = {
    [NEWS_GRAPH_CLONED] = CUPTI_CBID_RESOURCE_GRAPH_CLONED,
    [NEWS_NODE_MADE] = CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    [NEWS_NODE_CLONED] = CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
    [NEWS_EXECUTABLE_MADE] = CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
};

/* Kineto leaves the callbacks of contexts enabled for good. They never come, so they must not slow the calls. */
bool callbacks_are_wanted(void)
{
    for (unsigned id = 0; id < CALL_IDS; id++)
        if (only.enabled[CUPTI_CB_DOMAIN_DRIVER_API][id] || only.enabled[CUPTI_CB_DOMAIN_RUNTIME_API][id])
            return true;
    for (size_t i = 0; i < COUNT_OF(news_ids); i++)
        if (only.enabled[CUPTI_CB_DOMAIN_RESOURCE][news_ids[i]])
            return true;
    return false;
}

unsigned callback_wishes(const struct call_site *site)
{
    return only.enabled[domain_of(site)][site->tag % CALL_IDS] ? WISH_HEAR | WISH_NUMBER : 0;
}

static uint64_t identity_or_0(enum identity identity, void *handle)
{
    uint64_t id;
    return driver->identify(identity, handle, &id) ? id : 0;
}

/* The runtime's launches name a function of the host, which the driver does not know. */
static const char *kernel_of(const struct call *call)
{
    const char *symbol = call->site->symbol;
    if (!strstr(symbol, "Launch") || !strstr(symbol, "Kernel") || strstr(symbol, "MultiDevice"))
        return NULL;
    if (call->site->is_of_runtime)
        return "";
    void *const *arguments = call->arguments;
    return (const char *)identity_or_0(NAME_OF_FUNCTION, arguments[strstr(symbol, "KernelEx") != NULL]) ?: "";
}

void callback_tell(struct call *call, uint32_t moment)
{
    CUpti_CallbackDomain domain = domain_of(call->site);
    uint32_t id = call->site->tag % CALL_IDS;
    CUpti_CallbackFunc *callback = only.callback;
    if (!only.enabled[domain][id] || !callback)
        return;
    const CUpti_CallbackData facts = {
        .callbackSite = moment,
        .functionName = call->site->symbol,
        .functionParams = call->arguments,
        .functionReturnValue = moment == CUPTI_API_EXIT ? &call->result : NULL,
        .symbolName = kernel_of(call),
        .context = (CUcontext)identity_or_0(HANDLE_OF_CONTEXT, NULL),
        .contextUid = identity_or_0(ID_OF_CONTEXT, NULL),
        .correlationData = &call->note,
        .correlationId = call->correlation,
    };
    callback(only.data, domain, id, &facts);
}

void callback_tell_news(const struct news *news)
{
    CUpti_CallbackFunc *callback = only.callback;
    if (!only.enabled[CUPTI_CB_DOMAIN_RESOURCE][news_ids[news->kind]] || !callback)
        return;
    CUpti_GraphData graph = {news->graph, news->original_graph, NULL, news->original, news->node_type};
    *(news->kind == NEWS_EXECUTABLE_MADE ? &graph.graphExec : &graph.node) = news->object;
    const CUpti_ResourceData facts = {(CUcontext)identity_or_0(HANDLE_OF_CONTEXT, NULL), NULL, &graph};
    callback(only.data, CUPTI_CB_DOMAIN_RESOURCE, news_ids[news->kind], &facts);
}

/* ---- Subscribing ---- */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc *callback, void *data)
{
    REFUSE_UNLESS(subscriber);
    TRY(driver_claim());
    if (atomic_exchange(&only.is_taken, true))
        return refuse(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, "there is a subscriber already");
    only.data = data;
    only.callback = callback;
    *subscriber = &only;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc *callback, void *data,
                              CUpti_SubscriberParams *parameters)
{
    CUptiResult result = cuptiSubscribe(subscriber, callback, data);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && parameters && parameters->oldSubscriberName)
        snprintf(parameters->oldSubscriberName, parameters->oldSubscriberSize, "%s",
                 only.is_taken ? "another client of CUPTI" : "doorbell trace");
    return result;
}

static CUptiResult check_subscriber(CUpti_SubscriberHandle subscriber)
{
    REFUSE_UNLESS(subscriber == &only && only.is_taken);
    return CUPTI_SUCCESS;
}

static CUptiResult check_callback(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, uint32_t id)
{
    REFUSE_UNLESS(domain && domain < (unsigned)DOMAINS && id < CALL_IDS);
    return check_subscriber(subscriber);
}

static void set_domain(CUpti_CallbackDomain domain, bool enable)
{
    for (unsigned id = 0; id < CALL_IDS; id++)
        only.enabled[domain][id] = enable;
}

static void set_all_domains(bool enable)
{
    for (unsigned domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < DOMAINS; domain++)
        set_domain(domain, enable);
}

void callbacks_end(void)
{
    set_all_domains(false);
    only.callback = NULL;
    only.is_taken = false;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    TRY(check_subscriber(subscriber));
    callbacks_end();
    return driver_follow_wishes();
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                uint32_t id)
{
    TRY(check_callback(subscriber, domain, id));
    only.enabled[domain][id] = enable;
    return driver_follow_wishes();
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    TRY(check_callback(subscriber, domain, 0));
    set_domain(domain, enable);
    return driver_follow_wishes();
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    TRY(check_subscriber(subscriber));
    set_all_domains(enable);
    return driver_follow_wishes();
}

CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                  uint32_t id)
{
    REFUSE_UNLESS(enable);
    TRY(check_callback(subscriber, domain, id));
    *enable = only.enabled[domain][id];
    return CUPTI_SUCCESS;
}
