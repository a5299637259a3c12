/* Why no GPU can be opened, from what /sys, /proc and /dev show. It opens no device, and nothing that opens a GPU
 * depends on it. `root` is "" for this system, or a folder that holds a copy of those three. */
#pragma once

#include "kmd-interface/kmd.h"

enum { PROBE_WORD_BYTES = 32, PROBE_TEXT_BYTES = 256, PROBE_MAX_PROBLEMS = 2 * KMD_MAX_GPUS + 4 };

struct probe_gpu {
    char address[PROBE_WORD_BYTES]; /* "0000:01:00.0" */
    uint16_t device_id;
    const char *generation; /* "Hopper" */
    bool is_supported;
    char driver[PROBE_WORD_BYTES]; /* the kernel driver that has it; empty if none */
    int minor;                     /* of /dev/nvidiaN, or -1 */
    int node_failure;              /* why that node cannot be used, as an errno value */
};

struct probe_problem {
    const char *kind; /* a word for scripts, such as "no-module" */
    char cause[PROBE_TEXT_BYTES];
    const char *remedy;
};

struct probe {
    bool is_wsl, in_container, has_module;
    char release[PROBE_WORD_BYTES]; /* of the module; empty if it does not show */
    int control_failure;            /* the same as node_failure, for /dev/nvidiactl */
    unsigned gpu_count, usable_count, problem_count;
    struct probe_gpu gpus[KMD_MAX_GPUS]; /* NVIDIA's on the PCI bus, in its order */
    struct probe_problem problems[PROBE_MAX_PROBLEMS];
};

void probe_system(const char *root, struct probe *probe);

/* For cuInit when it finds no GPU: logs each problem with its remedy. It does nothing without CUDA_LOG_FILE. */
void probe_log_problems(const char *root);

/* What libpciaccess and libdrm add, for `doorbell doctor`. It lies in a file of its own, so that
 * libcuda links neither. The texts are empty where nothing is known. */
struct probe_names {
    char model[PROBE_TEXT_BYTES];    /* from the system's list of PCI devices */
    char drm_node[PROBE_TEXT_BYTES]; /* such as /dev/dri/renderD128 */
};
void probe_find_names(const struct probe_gpu *gpu, struct probe_names *names);

enum { PROBE_NVIDIA_VENDOR = 0x10de };
