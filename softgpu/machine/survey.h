/* The software machine as a whole: the GPUs that all processes of one `doorbell run` have in common. */
#pragma once

#include "softgpu/chip.h"

enum {
    MACHINE_MAX_PROCESSES = 1024,
    MACHINE_PCI_DOMAIN = 0xd00b, /* no host has it, so a program that looks in /sys finds no other device there */
    NVIDIA_VENDOR_ID = 0x10de,
    UUID_TEXT_BYTES = sizeof "GPU-00000000-0000-0000-0000-000000000000",
    RELEASE_TEXT_BYTES = sizeof "65535.00",
};

static inline unsigned machine_pci_bus(unsigned gpu_index)
{
    return gpu_index + 1;
}

struct survey {
    const struct settings *settings;
    char release[RELEASE_TEXT_BYTES];
    struct gpu_survey {
        char uuid[UUID_TEXT_BYTES];
        uint64_t used_bytes;
        unsigned busy_percent; /* of about the last second, in which a grid was running */
        unsigned process_count;
        struct {
            uint32_t pid;
            uint64_t bytes;
        } processes[MACHINE_MAX_PROCESSES];
    } gpu;
};

/* What NVML rests on. It finds this with dlsym. False if there is no such GPU. */
bool softgpu_survey(unsigned gpu_index, struct survey *survey);
