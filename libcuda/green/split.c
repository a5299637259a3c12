#include "libcuda/green/split.h"

#define REFUSE_SPLIT(...) fail(CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, __VA_ARGS__)

/* Hands out the TPCs of a set. Sizes count TPCs here. */
struct dealer {
    const struct kmd_gpu *gpu;
    tpc_set left;
    unsigned unit, next_gpc;
};

static tpc_set left_in(const struct dealer *dealer, unsigned gpc)
{
    tpc_set found = 0;
    for (unsigned tpc = 0; tpc < KMD_MAX_TPCS; tpc++)
        found |= dealer->gpu->tpc_gpcs[tpc] == gpc ? tpc_bit(tpc) : 0;
    return found & dealer->left;
}

static unsigned units_in(const struct dealer *dealer, unsigned gpc)
{
    return tpc_count(left_in(dealer, gpc)) / dealer->unit;
}

static unsigned units_left(const struct dealer *dealer)
{
    unsigned units = 0;
    for (unsigned gpc = 0; gpc < dealer->gpu->gpc_count; gpc++)
        units += units_in(dealer, gpc);
    return units;
}

/* The lowest of `choice`, or all of them if there are fewer. */
static tpc_set take(struct dealer *dealer, tpc_set choice, unsigned count)
{
    tpc_set others = choice;
    while (others && count--)
        others &= others - 1;
    dealer->left &= ~(choice ^ others);
    return choice ^ others;
}

/* The smallest GPC that has so many units, or else the largest. */
static unsigned best_fit(const struct dealer *dealer, unsigned units)
{
    unsigned best = 0;
    for (unsigned gpc = 1; gpc < dealer->gpu->gpc_count; gpc++) {
        unsigned has = units_in(dealer, gpc), best_has = units_in(dealer, best);
        if (best_has < units ? has > best_has : has >= units && has < best_has)
            best = gpc;
    }
    return best;
}

/* The dealer has that many. Those from different GPCs have more of the way to memory to themselves, so they come from
 * each in turn, unless `together` of them are wanted in one. */
static tpc_set take_units(struct dealer *dealer, unsigned units, unsigned together)
{
    tpc_set taken = 0;
    while (units) {
        unsigned wanted = MIN(units, together);
        unsigned gpc = together > 1 ? best_fit(dealer, wanted) : dealer->next_gpc++ % dealer->gpu->gpc_count;
        unsigned got = MIN(wanted, units_in(dealer, gpc));
        taken |= take(dealer, left_in(dealer, gpc), got * dealer->unit);
        units -= got;
    }
    return taken;
}

/* Fills a part up to `size`, first with what can be in no unit of `usual_unit`. */
static tpc_set fill_up(struct dealer *dealer, tpc_set part, unsigned size, unsigned usual_unit)
{
    for (unsigned gpc = 0; gpc < dealer->gpu->gpc_count; gpc++)
        if (tpc_count(left_in(dealer, gpc)) < usual_unit)
            part |= take(dealer, left_in(dealer, gpc), size - tpc_count(part));
    return part | take(dealer, dealer->left, size - tpc_count(part));
}

static unsigned usual_unit_of(struct device *device)
{
    return resource_of_device(device).alignment / sms_per_tpc(device);
}

struct sm_resource split_begin(const struct sm_resource *whole)
{
    return (struct sm_resource){whole->device, whole->tpcs, sms_per_tpc(whole->device), .is_part = true};
}

/* As on NVIDIA's driver, there are as many parts as there are SMs for, provided that each gets one unit. */
CUresult split_evenly(const struct sm_resource *whole, unsigned least_sms, unsigned flags, unsigned *count,
                      struct sm_resource *parts, struct sm_resource *rest)
{
    struct device *device = whole->device;
    unsigned pair = sms_per_tpc(device), available = sm_count_of(whole);
    bool is_loose = flags & CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING;
    unsigned alignment = is_loose ? pair : whole->alignment;
    if (least_sms > available)
        return REFUSE_SPLIT("%u SMs cannot be split into parts of %u", available, least_sms);
    unsigned least = MAX(least_sms, is_loose ? pair : least_partition_of(whole));
    unsigned size = MIN(divide_up(least, alignment) * alignment, available) / pair;
    struct dealer dealer = {device->gpu, whole->tpcs, alignment / pair};
    *count = MIN(MIN(*count, available / pair / size), units_left(&dealer));
    if (!*count)
        return REFUSE_SPLIT("no %u of these SMs lie in one GPC; use CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING",
                            alignment);

    unsigned together = flags & CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE
                            ? MAX(device->gpu->target->limits.max_cluster_blocks / alignment, 1)
                            : 1;
    *rest = split_begin(whole);
    for (unsigned i = 0; i < *count; i++) {
        unsigned units = MIN(size / dealer.unit, divide_up(units_left(&dealer), *count - i));
        parts[i] = (struct sm_resource){device, dealer.unit > 1 ? take_units(&dealer, units, together) : 0, alignment,
                                        .is_part = true};
    }
    for (unsigned i = 0; i < *count; i++)
        parts[i].tpcs = fill_up(&dealer, parts[i].tpcs, size, usual_unit_of(device));
    rest->tpcs = dealer.left;
    return CUDA_SUCCESS;
}

static CUresult check_group(const struct device *device, const CU_DEV_SM_RESOURCE_GROUP_PARAMS *wanted)
{
    enum {
        LOCAL = CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_ID,
        WIDER = CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_SUPPLEMENTAL_SMS,
    };
    unsigned pair = sms_per_tpc(device), together = wanted->coscheduledSmCount ?: pair, flags = wanted->flags;
    unsigned most = device->gpu->target->limits.max_cluster_blocks ? MAX_COSCHEDULED_SMS : pair;
    bool backfills = flags & CU_DEV_SM_RESOURCE_GROUP_BACKFILL;
    if (flags & ~(CU_DEV_SM_RESOURCE_GROUP_BACKFILL | LOCAL | WIDER) || (flags & (LOCAL | WIDER)) == WIDER)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#x are no flags of a group of SMs", flags);
    if (flags & LOCAL && wanted->localityDomainId &&
        wanted->localityDomainId != CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_ID_ANY)
        return fail(CUDA_ERROR_INVALID_VALUE, "a device has one locality domain, and none numbered %u",
                    wanted->localityDomainId);
    if (together % pair || together > most || wanted->preferredCoscheduledSmCount % together ||
        wanted->preferredCoscheduledSmCount > most)
        return REFUSE_SPLIT("SMs are scheduled together in multiples of %u up to %u, and the preferred number is a "
                            "multiple of the required one",
                            pair, most);
    if (wanted->smCount % (backfills ? pair : together) || (wanted->smCount && wanted->smCount < together))
        return REFUSE_SPLIT("%u SMs make no groups of %u", wanted->smCount, together);
    return CUDA_SUCCESS;
}

/* With no number of SMs to schedule together, it takes the usual units while they last. */
CUresult split_off(struct sm_resource *rest, const CU_DEV_SM_RESOURCE_GROUP_PARAMS *wanted, struct sm_resource *part)
{
    struct device *device = rest->device;
    TRY(check_group(device, wanted));
    unsigned pair = sms_per_tpc(device), required = wanted->coscheduledSmCount / pair;
    struct dealer dealer = {device->gpu, rest->tpcs, required ?: usual_unit_of(device)};
    bool backfills = wanted->flags & CU_DEV_SM_RESOURCE_GROUP_BACKFILL || !required;
    unsigned has_units = units_left(&dealer);
    unsigned most = backfills && (has_units || !required) ? tpc_count(dealer.left) : has_units * dealer.unit;
    unsigned size = wanted->smCount ? wanted->smCount / pair : most, units = MIN(size / dealer.unit, has_units);
    if (size > most)
        return REFUSE_SPLIT("only %u of the SMs that are left can make this group, not %u", most * pair, size * pair);

    unsigned together = MAX(wanted->preferredCoscheduledSmCount / pair / dealer.unit, 1);
    tpc_set tpcs = dealer.unit > 1 || together > 1 ? take_units(&dealer, units, together) : 0;
    bool is_aligned = required || units * dealer.unit == size;
    *part = (struct sm_resource){device,
                                 fill_up(&dealer, tpcs, size, usual_unit_of(device)),
                                 is_aligned ? dealer.unit * pair : pair,
                                 wanted->flags,
                                 wanted->localityDomainId,
                                 true};
    rest->tpcs = dealer.left;
    return CUDA_SUCCESS;
}
