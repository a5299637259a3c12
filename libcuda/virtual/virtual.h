/* What pointer queries need of the virtual memory API. */
#pragma once

#include "libcuda/memory.h"

struct mapping_facts {
    struct range reservation;
    CUmemAllocationHandleType handle_types;
};

/* All zero if cuMemMap has mapped nothing there. */
struct mapping_facts mapping_facts_at(uint64_t address);
