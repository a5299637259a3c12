/* Which entry of a fatbin runs on a GPU, and why. The rules are NVIDIA's: the best SASS, else the highest PTX. */
#pragma once

#include "image/fatbin.h"

struct selection_rules {
    unsigned gpu;         /* 90 for an H100 */
    unsigned ptx_version; /* the newest that is allowed, as 10 * major + minor; 0 for any */
    bool force_ptx;       /* CUDA_FORCE_PTX_JIT, CUDA_FORCE_JIT */
    bool disable_ptx;     /* CUDA_DISABLE_PTX_JIT, CUDA_DISABLE_JIT */
};

enum selection_outcome {
    SELECTED_SASS,
    SELECTED_PTX,
    SELECTION_NO_IMAGE,     /* CUDA_ERROR_NO_BINARY_FOR_GPU */
    SELECTION_JIT_DISABLED, /* CUDA_ERROR_JIT_COMPILATION_DISABLED */
    SELECTION_PTX_TOO_NEW,  /* CUDA_ERROR_UNSUPPORTED_PTX_VERSION */
};

struct selection {
    enum selection_outcome outcome;
    const struct fatbin_entry *entry; /* NULL if nothing can run */
};

/* The rules with the four variables read. A bare cubin loads even when the JIT is forced, so clear
 * force_ptx for one. All other functions here are pure. */
struct selection_rules selection_rules_from_environment(unsigned gpu, unsigned ptx_version);

struct selection select_image(const struct fatbin *fatbin, const struct selection_rules *rules);

/* Why one entry runs or does not, as a phrase such as "SASS runs only on GPUs of its own major version". */
const char *selection_reason(const struct fatbin_entry *entry, const struct selection_rules *rules,
                             struct selection selection);

/* Such as "SASS for sm_80" or "PTX 9.0 for compute_90a". What is unknown has its numbers. */
enum { SELECTION_NAME_SIZE = 64 };
void selection_name_entry(const struct fatbin_entry *entry, char name[SELECTION_NAME_SIZE]);

/* These two give text to be released with free(), or NULL if memory runs out. */

/* What the user can do about a refusal, with the -gencode flag to add. */
char *selection_remedy(const struct selection_rules *rules, enum selection_outcome outcome);

/* A refusal in one line for the log: the GPU (`gpu_name` may be NULL), each entry with its reason, and the remedy. */
char *selection_explain(const struct fatbin *fatbin, const struct selection_rules *rules, const char *gpu_name);
