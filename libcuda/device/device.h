/* A visible GPU. Its contexts share one address space and one heap. */
#pragma once

#include "libcuda/base/status.h"
#include "libcuda/device/heap.h"
#include "loader/visible_gpus.h"

struct device {
    CUdevice ordinal;
    struct kmd_gpu *gpu;
    struct lock lock;    /* guards the rest, but for the heap */
    _Atomic bool active; /* `space` and `heap` exist */
    struct kmd_space space;
    struct heap heap;
    struct audience graph_peers; /* of the memory of all its graphs */
    struct context *_Atomic primary;
    struct context *courier;          /* hidden; it serves copies that other devices' streams ask for */
    struct context *_Atomic reserver; /* the one context of a card in the exclusive mode */
    _Atomic unsigned primary_references, primary_flags;
    bool has_details;
    struct kmd_gpu_details details;
};

/* The first `device_count` are visible. Hidden ones follow, once memory has been imported from them. */
extern struct device devices[KMD_MAX_GPUS];
extern unsigned device_count;

/* While it is held no device becomes active. */
extern struct lock activation_lock;

/* A bit for each device that is active, or has been about to be. The hook is called when there are several. */
extern _Atomic uint64_t wanted_devices;
extern CUresult (*_Atomic before_second_device)(void);

static inline uint64_t device_bit(const struct device *device)
{
    return UINT64_C(1) << device->ordinal;
}

static inline bool device_is_visible(const struct device *device)
{
    return device < devices + device_count;
}

/* Opens a hidden GPU again. It only holds memory, and never becomes active. */
MUST_CHECK CUresult device_of_gpu(struct kmd_gpu *gpu, struct device **device);

MUST_CHECK CUresult device_from_ordinal(CUdevice ordinal, struct device **device);

/* Fills `devices` with the visible ones of the GPUs that have opened, and closes the others. */
MUST_CHECK CUresult devices_select(struct kmd_driver *driver);

/* Creates the address space, if this is its first use. */
MUST_CHECK CUresult device_activate(struct device *device);
