/* What the cases of the scale benchmark share. Each runs in a process of its own, with a context. */
#pragma once

#include "util/macros.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define NEED(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)
#define FOR_EACH_BELOW(index, count) for (size_t index = 0; (index) < (count); (index)++)

struct scale_case {
    const char *name;
    void (*run)(size_t count);
    size_t usual_count;
};

/* Each ends with a case that has no name. */
extern const struct scale_case object_cases[], graph_cases[];

/* A kernel that adds 1 to the word at its one parameter, as PTX and loaded. */
extern const char counting_ptx[];
extern CUfunction counting_kernel;
extern CUdeviceptr counter;
extern CUstream stream;

void launch(CUfunction function, CUstream where);

/* Waits for the GPU and checks the counter. The time counts for no phase. */
void expect_count(size_t launches);

/* The time since the last call was that of this phase, or of none if it is NULL. */
void end_phase(const char *name);

/* Zeros that last until the process ends. */
void *new_items(size_t count, size_t item_bytes);
#define ITEMS(type, count) ((type *)new_items(count, sizeof(type)))

/* The numbers below `count`, in an order that is the same on every run. */
size_t *shuffled(size_t count);
