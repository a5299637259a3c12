/* What the programs about green contexts share: a kernel that notes the SMs on which it runs. */
#ifndef GREEN_H
#define GREEN_H

#include "conform.h"

enum { MAX_SMS = 256, SPREAD_BLOCKS = 2 * MAX_SMS, WARP = 32 };

static const char where_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                ".visible .entry where(.param .u64 marks) {\n"
                                "  .reg .b32 sm; .reg .b64 at;\n"
                                "  ld.param.u64 at, [marks]; mov.u32 sm, %smid; mad.wide.u32 at, sm, 1, at;\n"
                                "  st.global.u8 [at], 1; nanosleep.u32 20000;\n"
                                "}\n";

struct sms {
    unsigned char has[MAX_SMS];
};

static CUfunction where;
static CUdeviceptr marks;
static void *where_parameters[] = {&marks};
static CUdevResource whole;

static inline CUcontext begin_with_resources(void)
{
    CUcontext primary = begin_with_context();
    CUmodule module;
    NEED(cuModuleLoadData(&module, where_ptx));
    where = get_function(module, "where");
    marks = device_alloc(sizeof(struct sms));
    NEED(cuMemsetD8(marks, 0, sizeof(struct sms)));
    NEED(cuCtxSynchronize());
    NEED(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    return primary;
}

static inline CUresult mark_sms(CUstream stream)
{
    return cuLaunchKernel(where, SPREAD_BLOCKS, 1, 1, WARP, 1, 1, 0, stream, where_parameters, NULL);
}

/* Waits for the stream, and takes the marks away. */
static inline struct sms marked_sms(CUstream stream)
{
    struct sms sms;
    NEED(cuMemcpyDtoHAsync(&sms, marks, sizeof sms, stream));
    NEED(cuMemsetD8Async(marks, 0, sizeof sms, stream));
    NEED(cuStreamSynchronize(stream));
    return sms;
}

static inline struct sms sms_of(CUstream stream)
{
    NEED(mark_sms(stream));
    return marked_sms(stream);
}

static inline int shared_sms(struct sms a, struct sms b)
{
    int count = 0;
    for (unsigned sm = 0; sm < MAX_SMS; sm++)
        count += a.has[sm] && b.has[sm];
    return count;
}

static inline int count_sms(struct sms sms)
{
    return shared_sms(sms, sms);
}

static inline CUgreenCtx green_of(CUdevResource *resources, unsigned count)
{
    CUdevResourceDesc description;
    CUgreenCtx green;
    NEED(cuDevResourceGenerateDesc(&description, resources, count));
    NEED(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    return green;
}

static inline CUstream stream_of(CUgreenCtx green)
{
    CUstream stream;
    NEED(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

static inline const char *describe(const CUdevResource *resource)
{
    static char texts[2][64];
    static unsigned turn;
    char *text = texts[turn++ % COUNT(texts)];
    if (resource->type != CU_DEV_RESOURCE_TYPE_SM)
        snprintf(text, sizeof *texts, "type %d", resource->type);
    else
        snprintf(text, sizeof *texts, "%u (least %u, aligned to %u)", resource->sm.smCount,
                 resource->sm.minSmPartitionSize, resource->sm.smCoscheduledAlignment);
    return text;
}

#endif
