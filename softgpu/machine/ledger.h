/* What each process has of the machine's GPUs. A process writes its own account and reads all. The module's lock is
 * held for every call but ledger_count_grid. */
#pragma once

#include "softgpu/machine/survey.h"

/* Video memory as the ledger knows it. Once it is exported it has an id, and counts once however many hold it. */
struct holding {
    unsigned gpu_index;
    uint64_t bytes, id;
    bool is_imported;
    struct share *share; /* set by the ledger */
};

/* False if the GPU has no room. An import always succeeds. */
MUST_CHECK bool ledger_take(struct holding *holding);
void ledger_share(struct holding *holding, uint64_t id);
void ledger_give(const struct holding *holding);

void ledger_count_grid(unsigned gpu_index, int change);

/* These two are about all processes of the machine. */
uint64_t ledger_used_bytes(unsigned gpu_index);
void ledger_survey(unsigned gpu_index, struct gpu_survey *survey);

/* For a forked child, which has no account yet. */
void ledger_forget(void);
