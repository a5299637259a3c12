/* The ioctls of /dev/nvidiactl and /dev/nvidiaN, which NVIDIA calls escapes. The ioctl itself fails only if its size or
 * node is wrong; the answer is in `status`. Requests go to the control node unless a comment says otherwise. */
#pragma once

#include "kmd-interface/abi/layout.h"
#include "kmd-interface/abi/status.h"

#include <sys/ioctl.h>

#define RM_CONTROL_NODE "/dev/nvidiactl"
#define RM_GPU_NODE_PREFIX "/dev/nvidia" /* followed by the minor number */

enum { RM_IOCTL_MAGIC = 'F', RM_MAX_GPUS = 32 };

#define RM_IOCTL(escape, bytes) _IOC(_IOC_READ | _IOC_WRITE, RM_IOCTL_MAGIC, escape, bytes)

/* NV_ESC_* and NV_ESC_RM_* */
#define RM_ESCAPES(X)         \
    X(ALLOC_MEMORY, 0x27)     \
    X(FREE, 0x29)             \
    X(CONTROL, 0x2a)          \
    X(ALLOC, 0x2b)            \
    X(MAP_MEMORY, 0x4e)       \
    X(UNMAP_MEMORY, 0x4f)     \
    X(MAP_MEMORY_DMA, 0x57)   \
    X(UNMAP_MEMORY_DMA, 0x58) \
    X(CARD_INFO, 200)         \
    X(REGISTER_FD, 201)       \
    X(ALLOC_OS_EVENT, 206)    \
    X(FREE_OS_EVENT, 207)     \
    X(CHECK_VERSION, 210)

enum rm_escape {
#define X(name, number) RM_ESCAPE_##name = (number),
    RM_ESCAPES(X)
#undef X
};

static inline const char *rm_escape_name(uint32_t escape)
{
    switch (escape) {
#define X(name, number) \
    case number: return #name;
        RM_ESCAPES(X)
#undef X
    default: return "an unknown escape";
    }
}

/* Names an object within a client. The module chooses a client's own handle, and the caller all others. */
typedef uint32_t rm_handle;

/* CARD_INFO fills an array of these, which must have room for every GPU (nv_ioctl_card_info_t). */
struct rm_card_info {
    bool valid;
    struct {
        uint32_t domain;
        uint8_t bus, slot, function;
        uint16_t vendor_id, device_id;
    } pci;
    uint32_t gpu_id;
    uint16_t interrupt_line;
    uint64_t registers_address, registers_bytes;
    uint64_t bar1_address, bar1_bytes;
    uint32_t minor;
    char name[10];
};
ASSERT_SIZE(rm_card_info, 72);
ASSERT_OFFSET(rm_card_info, minor, 56);

/* CHECK_VERSION (nv_ioctl_rm_api_version_t). A query gives the module's release, such as "580.178.04". */
enum { RM_VERSION_STRICT = 0, RM_VERSION_RELAXED = '1', RM_VERSION_QUERY = '2' };
struct rm_check_version {
    uint32_t command, recognized;
    char version[64];
};
ASSERT_SIZE(rm_check_version, 72);

/* REGISTER_FD, on a GPU's node, ties that descriptor to one of the control node (nv_ioctl_register_fd_t). */
struct rm_register_fd {
    int32_t control_fd;
};

/* ALLOC (NVOS21_PARAMETERS). The module knows the size of each class's parameters, so `parameter_bytes` may be 0. */
struct rm_alloc {
    rm_handle client, parent, object;
    uint32_t class;
    void *parameters;
    uint32_t parameter_bytes, status;
};
ASSERT_SIZE(rm_alloc, 32);

/* FREE (NVOS00_PARAMETERS) also frees the object's children and undoes its mappings. */
struct rm_free {
    rm_handle client, parent, object;
    uint32_t status;
};
ASSERT_SIZE(rm_free, 16);

/* CONTROL (NVOS54_PARAMETERS). The size must be exactly that of the module's release. */
struct rm_control {
    rm_handle client, object;
    uint32_t command, flags;
    void *parameters;
    uint32_t parameter_bytes, status;
};
ASSERT_SIZE(rm_control, 32);

/* ALLOC_MEMORY, on a GPU's node and with RM_CLASS_OS_DESCRIPTOR, pins pages of the process
 * (nv_ioctl_nvos02_parameters_with_fd). The parent is the device. */
enum { /* NVOS02_FLAGS_* */
       RM_PIN_NONCONTIGUOUS = 1 << 4,
       RM_PIN_CACHED = 1 << 12,
       RM_PIN_GPU_CACHEABLE = 1 << 18,
       RM_PIN_USER_READ_ONLY = 1 << 21,
       RM_PIN_DEVICE_READ_ONLY = 1 << 22,
       RM_PIN_NO_MAP = 1 << 30,
       RM_PIN_USUAL = RM_PIN_NONCONTIGUOUS | RM_PIN_CACHED | RM_PIN_NO_MAP,
};
struct rm_alloc_memory {
    rm_handle client, parent, object;
    uint32_t class, flags;
    void *address;  /* a page boundary */
    uint64_t limit; /* the size less one */
    uint32_t status, padding;
    int32_t fd; /* -1 */
};
ASSERT_SIZE(rm_alloc_memory, 56);
ASSERT_OFFSET(rm_alloc_memory, fd, 48);

/* MAP_MEMORY prepares `fd` for one mmap at offset 0 (nv_ioctl_nvos33_parameters_with_fd). That is a fresh descriptor:
 * the control node's for system memory, else the GPU's. */
enum { RM_CPU_MAP_ACCESS = BITS(1, 0) }; /* NVOS33_FLAGS_ACCESS */
enum rm_access { RM_READ_WRITE, RM_READ_ONLY, RM_WRITE_ONLY };
struct rm_map_memory {
    rm_handle client, device, memory;
    uint64_t offset, bytes;
    uint64_t cookie; /* out: names the mapping to UNMAP_MEMORY (pLinearAddress) */
    uint32_t status, flags;
    int32_t fd;
};
ASSERT_SIZE(rm_map_memory, 56);
ASSERT_OFFSET(rm_map_memory, fd, 48);

/* UNMAP_MEMORY gives back the room in BAR1 (NVOS34_PARAMETERS). The caller does the munmap. */
struct rm_unmap_memory {
    rm_handle client, device, memory;
    uint64_t cookie;
    uint32_t status, flags;
};
ASSERT_SIZE(rm_unmap_memory, 32);

/* MAP_MEMORY_DMA enters memory into the GPU's page tables (NVOS46_PARAMETERS). `range` is an RM_CLASS_VIRTUAL_MEMORY.
 */
enum {                                 /* NVOS46_FLAGS_* */
       RM_GPU_MAP_ACCESS = BITS(1, 0), /* enum rm_access */
       RM_GPU_MAP_PAGE_SIZE = BITS(11, 8),
       RM_GPU_MAP_PEER = BITS(21, 20),
};
enum {
    RM_GPU_MAP_READ_ONLY = RM_READ_ONLY,
    RM_GPU_MAP_SNOOP = 1 << 4, /* for system memory that the CPU caches */
    RM_GPU_MAP_PAGES_4K = 1 << 8,
    RM_GPU_MAP_PAGES_64K = 2 << 8,
    RM_GPU_MAP_PAGES_2M = 4 << 8,
    RM_GPU_MAP_FIXED = 1 << 15, /* at `address`, else where the module chooses */
};
enum { RM_PEER_WITHOUT_SLI = 2 };
struct rm_map_dma {
    rm_handle client, device, range, memory;
    uint64_t offset, bytes;
    uint32_t flags, flags2, kind;
    uint64_t address;
    uint32_t status;
};
ASSERT_SIZE(rm_map_dma, 64);
ASSERT_OFFSET(rm_map_dma, address, 48);

/* The same before release 580. */
struct rm_map_dma_535 {
    rm_handle client, device, range, memory;
    uint64_t offset, bytes;
    uint32_t flags;
    uint64_t address;
    uint32_t status;
};
ASSERT_SIZE(rm_map_dma_535, 56);

/* UNMAP_MEMORY_DMA (NVOS47_PARAMETERS) */
struct rm_unmap_dma {
    rm_handle client, device, range, memory;
    uint32_t flags;
    uint64_t address;
    uint64_t bytes; /* 0: the whole mapping */
    uint32_t status;
};
ASSERT_SIZE(rm_unmap_dma, 48);

/* The same before release 550. */
struct rm_unmap_dma_535 {
    rm_handle client, device, range, memory;
    uint32_t flags;
    uint64_t address;
    uint32_t status;
};
ASSERT_SIZE(rm_unmap_dma_535, 40);

/* ALLOC_OS_EVENT and FREE_OS_EVENT go to the descriptor that is to be polled, and `fd` is its number
 * (nv_ioctl_alloc_os_event_t). An RM_CLASS_OS_EVENT object then says what wakes it. */
struct rm_os_event {
    rm_handle client, device;
    int32_t fd;
    uint32_t status;
};
ASSERT_SIZE(rm_os_event, 16);
