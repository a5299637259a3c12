/* Divides a set of SMs. A cluster must lie in one GPC, so a part is made of units that do, as far as those last. */
#pragma once

#include "libcuda/green/resource.h"

/* Into equal parts of at least `least_sms`, as cuDevSmResourceSplitByCount does. `parts` has room for KMD_MAX_TPCS.
 * `count` comes as the most that are wanted. The rest may be empty. */
MUST_CHECK CUresult split_evenly(const struct sm_resource *whole, unsigned least_sms, unsigned flags, unsigned *count,
                                 struct sm_resource *parts, struct sm_resource *rest);

/* Starts a split into parts of different kinds. All is then in the rest. */
struct sm_resource split_begin(const struct sm_resource *whole);

/* Takes one part out of the rest, as cuDevSmResourceSplit does. It is empty only if no size was asked for. */
MUST_CHECK CUresult split_off(struct sm_resource *rest, const CU_DEV_SM_RESOURCE_GROUP_PARAMS *wanted,
                              struct sm_resource *part);
