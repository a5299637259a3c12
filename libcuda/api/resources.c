/* The share of a GPU that a device, a context or a stream has, and its division. */
#include "libcuda/api/arguments.h"
#include "libcuda/green/life.h"
#include "libcuda/green/split.h"
#include "loader/variables.h"

#define REFUSE_RESOURCES(...) fail(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, __VA_ARGS__)

/* A resource of queues holds their configuration too. */
static CUresult describe(struct device *device, const struct green *green, CUdevResource *resource,
                         CUdevResourceType type)
{
    const struct sm_resource sms = green ? green->share->sms : resource_of_device(device);
    if (!resource)
        return CUDA_ERROR_INVALID_VALUE;
    if ((type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG || type == CU_DEV_RESOURCE_TYPE_WORKQUEUE) &&
        driver_offers(CUDA_13_1))
        return ANSWER(resource, (CUdevResource){type, .wqConfig = green ? green->share->queues : usual_queues(device)});
    if (type != CU_DEV_RESOURCE_TYPE_SM)
        return fail(CUDA_ERROR_INVALID_RESOURCE_TYPE, "%d is no type of resource", type);
    return ANSWER(resource, resource_write(&sms));
}

CUresult api_cuDeviceGetDevResource(CUdevice ordinal, CUdevResource *resource, CUdevResourceType type)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    return describe(device, NULL, resource, type);
}

CUresult api_cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type)
{
    struct context *context;
    if (!handle)
        return CUDA_ERROR_INVALID_CONTEXT;
    TRY(context_from_handle(handle, &context));
    return describe(context->device, green_of_handle(handle), resource, type);
}

CUresult api_cuStreamGetDevResource(CUstream handle, CUdevResource *resource, CUdevResourceType type)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    if (type != CU_DEV_RESOURCE_TYPE_SM)
        return fail(CUDA_ERROR_INVALID_RESOURCE_TYPE, "a stream can be asked only for its SMs");
    return describe(stream->context->device, stream->green, resource, type);
}

/* ---- Splits ---- */

static void answer_parts(CUdevResource *results, const struct sm_resource *parts, unsigned count,
                         CUdevResource *remainder, const struct sm_resource *rest)
{
    for (unsigned i = 0; i < count; i++)
        results[i] = resource_write(&parts[i]);
    if (remainder)
        *remainder = rest->tpcs ? resource_write(rest) : (CUdevResource){CU_DEV_RESOURCE_TYPE_INVALID};
}

/* As on NVIDIA's driver, unknown flags are ignored. */
CUresult api_cuDevSmResourceSplitByCount(CUdevResource *results, unsigned *count, const CUdevResource *input,
                                         CUdevResource *remainder, unsigned flags, unsigned least_sms)
{
    enum {
        BOTH = CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING | CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE
    };
    struct sm_resource whole, parts[KMD_MAX_TPCS], rest;
    if (!count || !input || (results && !*count) || (flags & BOTH) == BOTH)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(resource_read(input, &whole));
    if (whole.is_part)
        return REFUSE_RESOURCES("a part cannot be split again; make a green context of it, and split what that has");
    unsigned made = results ? *count : KMD_MAX_TPCS;
    TRY(split_evenly(&whole, least_sms, flags, &made, parts, &rest));
    if (results)
        answer_parts(results, parts, made, remainder, &rest);
    return ANSWER(count, made);
}

CUresult api_cuDevSmResourceSplit(CUdevResource *results, unsigned count, const CUdevResource *input,
                                  CUdevResource *remainder, unsigned flags, CU_DEV_SM_RESOURCE_GROUP_PARAMS *groups)
{
    struct sm_resource whole, parts[KMD_MAX_TPCS];
    if (!count || !input || !groups || flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(resource_read(input, &whole));
    if (count > KMD_MAX_TPCS)
        return REFUSE_RESOURCES("%u SMs cannot make %u groups", sm_count_of(&whole), count);
    struct sm_resource rest = split_begin(&whole);
    for (unsigned i = 0; i < count; i++) {
        TRY(split_off(&rest, &groups[i], &parts[i]));
        if (results && !parts[i].tpcs)
            return REFUSE_RESOURCES("no SMs are left for group %u", i);
    }
    for (unsigned i = 0; i < count; i++) {
        groups[i].smCount = sm_count_of(&parts[i]);
        groups[i].preferredCoscheduledSmCount = groups[i].preferredCoscheduledSmCount ?: groups[i].coscheduledSmCount;
    }
    answer_parts(results, parts, results ? count : 0, remainder, &rest);
    return CUDA_SUCCESS;
}

/* ---- Descriptions ---- */

static CUresult add_sms(struct sm_resource *sum, const CUdevResource *given)
{
    struct sm_resource part;
    TRY(resource_read(given, &part));
    if (!sum->tpcs)
        return ANSWER(sum, part);
    if (part.device != sum->device)
        return REFUSE_RESOURCES("the SMs of one green context must be of one device");
    sum->tpcs |= part.tpcs;
    sum->alignment = MIN(sum->alignment, part.alignment);
    return CUDA_SUCCESS;
}

/* Without SMs of its own it has those of the whole device. */
CUresult api_cuDevResourceGenerateDesc(CUdevResourceDesc *handle, CUdevResource *resources, unsigned count)
{
    struct sm_resource sms = {0};
    const CUdevWorkqueueConfigResource *queues = NULL;
    if (!handle || !resources || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUdevResource *resource = resources; resource < resources + count; resource++) {
        if (resource->type != CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG && resource->type != CU_DEV_RESOURCE_TYPE_WORKQUEUE)
            TRY(add_sms(&sms, resource));
        else if (queues || (unsigned)resource->wqConfig.sharingScope > CU_WORKQUEUE_SCOPE_GREEN_CTX_BALANCED)
            return REFUSE_RESOURCES("a green context takes one configuration of queues, with a known scope");
        else
            queues = &resource->wqConfig;
    }
    struct device *device = sms.device;
    if (queues && (device_from_ordinal(queues->device, &device) || (sms.tpcs && device != sms.device)))
        return REFUSE_RESOURCES("the resources of a green context must be of one device");
    if (!sms.tpcs)
        sms = resource_of_device(device);
    struct share *share;
    TRY(share_find(&sms, queues, &share));
    return ANSWER(handle, (CUdevResourceDesc)share);
}
