/* The checker, as the engines see it. docs/checking.md says what it finds, and how. */
#pragma once

#include "softgpu/sm/sm.h"

/* Whether `doorbell check` watches this process. */
extern bool check_is_on;

/* Has a grid watched. The driver knows it by one of the semaphores that its end releases. */
struct check_release {
    uint64_t address, payload;
};
void check_grid_starts(struct sm_launch *launch, const struct check_release *releases, unsigned count);
void check_grid_ended(struct sm_launch *launch);

/* Words to follow a fault's message: the demangled kernel and the source lines, as far as they are known. This works
 * with the checker off too. */
void check_explain_fault(const struct sm_launch *launch, uint64_t pc, char *text, size_t capacity);
