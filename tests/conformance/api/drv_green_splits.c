/* How the SMs of a card with 132 of them are split, and what fits into the parts. */
#include "green.h"

enum {
    IGNORE = CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING,
    LARGE = CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE
};
enum { LARGEST_CLUSTER = 16 };

static CUdevResource groups[MAX_SMS], rest;

static unsigned split(const char *name, const CUdevResource *input, unsigned flags, unsigned least, unsigned wanted)
{
    unsigned count = wanted, possible = 0;
    memset(&rest, 0, sizeof rest);
    CUresult asked = cuDevSmResourceSplitByCount(NULL, &possible, input, NULL, flags, least);
    CUresult result = cuDevSmResourceSplitByCount(groups, &count, input, &rest, flags, least);
    printf("%s, flags %u, %u of %u: ", name, flags, wanted, least);
    printf("%s", asked ? status_name(asked) : label("%u possible", possible));
    if (result)
        printf(", %s\n", status_name(result));
    else
        printf(", %u of %s, rest %s\n", count, count ? describe(groups) : "nothing", describe(&rest));
    return result ? 0 : count;
}

static void show_fit(const char *name, CUdevResource *resource)
{
    CUgreenCtx green = green_of(resource, 1);
    CUlaunchConfig config = {LARGEST_CLUSTER, 1, 1, 1024, 1, 1, 0, stream_of(green)};
    CUdevResource own;
    int value = 0;
    NEED(cuGreenCtxGetDevResource(green, &own, CU_DEV_RESOURCE_TYPE_SM));
    printf("%s: %s, runs on %d", name, describe(&own), count_sms(sms_of(config.hStream)));
    NEED(cuOccupancyMaxPotentialClusterSize(&value, where, &config));
    printf(", a cluster of its alignment %s\n", value >= (int)own.sm.smCoscheduledAlignment ? "fits" : "does not fit");
    NEED(cuStreamDestroy(config.hStream));
    NEED(cuGreenCtxDestroy(green));
}

static void show_parts(unsigned flags, unsigned least, unsigned wanted)
{
    unsigned count = split("parts", &whole, flags, least, wanted);
    if (count) {
        show_fit("  first", &groups[0]);
        show_fit("  last", &groups[count - 1]);
    }
    if (count && rest.type == CU_DEV_RESOURCE_TYPE_SM && rest.sm.smCount)
        show_fit("  rest", &rest);
}

static void split_again(const char *name, CUdevResource resource, unsigned first_flags, unsigned last_flags)
{
    static const unsigned sizes[] = {0, 2, 4, 8, 16, 24};
    CUgreenCtx green = green_of(&resource, 1);
    NEED(cuGreenCtxGetDevResource(green, &resource, CU_DEV_RESOURCE_TYPE_SM));
    for (unsigned flags = first_flags; flags <= last_flags; flags++)
        for (size_t i = 0; i < COUNT(sizes); i++)
            split(name, &resource, flags, sizes[i], MAX_SMS);
    NEED(cuGreenCtxDestroy(green));
}

int main(void)
{
    static const unsigned sizes[] = {0,  1,  2,  3,  4,  6,  8,  9,   10,  12,  16,  17,  20,  24,  32,
                                     40, 48, 56, 64, 66, 72, 96, 112, 120, 121, 128, 129, 131, 132, 133};
    begin_with_resources();
    NEED(cuFuncSetAttribute(where, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    show_fit("the whole", &whole);
    for (unsigned flags = 0; flags <= (IGNORE | LARGE); flags++)
        for (size_t i = 0; i < COUNT(sizes); i++)
            split("device", &whole, flags, sizes[i], MAX_SMS);
    for (unsigned flags = 0; flags <= LARGE; flags++) {
        show_parts(flags, 1, MAX_SMS);
        show_parts(flags, 16, 1);
        show_parts(flags, 16, MAX_SMS);
        show_parts(flags, 24, MAX_SMS);
        show_parts(flags, 64, MAX_SMS);
        show_parts(flags, 128, 1);
    }
    split("device", &whole, 0, 32, 1);
    CUdevResource group = groups[0], others = rest;
    split_again("a group of 32", group, 0, LARGE);
    /* With other flags, driver 580 gives fewer SMs than were asked for. */
    split_again("the rest of 100", others, IGNORE, IGNORE);
    split("device", &whole, IGNORE, 20, 1);
    split_again("a loose group of 20", groups[0], 0, LARGE);
    return 0;
}
