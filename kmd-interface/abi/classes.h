/* The classes of object that ALLOC makes, and their parameters. Each struct is as large as in any release. */
#pragma once

#include "kmd-interface/abi/escapes.h"

/* Ours, the number, NVIDIA's. The parent's class is given with the parameters. */
#define RM_COMMON_CLASSES(X)                                 \
    X(SYSTEM_MEMORY, 0x3e, NV01_MEMORY_SYSTEM)               \
    X(VIDEO_MEMORY, 0x40, NV01_MEMORY_LOCAL_USER)            \
    X(CLIENT, 0x41, NV01_ROOT_CLIENT)                        \
    X(VIRTUAL_MEMORY, 0x70, NV01_MEMORY_VIRTUAL)             \
    X(OS_DESCRIPTOR, 0x71, NV01_MEMORY_SYSTEM_OS_DESCRIPTOR) \
    X(OS_EVENT, 0x79, NV01_EVENT_OS_EVENT)                   \
    X(DEVICE, 0x80, NV01_DEVICE_0)                           \
    X(SUBDEVICE, 0x2080, NV20_SUBDEVICE_0)                   \
    X(PEER_LINK, 0x503b, NV50_P2P)                           \
    X(DEBUGGER, 0x83de, GT200_DEBUGGER)                      \
    X(CONTEXT_SHARE, 0x9067, FERMI_CONTEXT_SHARE_A)          \
    X(ADDRESS_SPACE, 0x90f1, FERMI_VASPACE_A)                \
    X(CHANNEL_GROUP, 0xa06c, KEPLER_CHANNEL_GROUP_A)

/* A chip has one copy and one compute class. It also has the usermode and channel classes of older chips. */
#define RM_GENERATION_CLASSES(X)                                 \
    X(TURING_USERMODE, 0xc461, TURING_USERMODE_A)                \
    X(TURING_CHANNEL, 0xc46f, TURING_CHANNEL_GPFIFO_A)           \
    X(TURING_COPY, 0xc5b5, TURING_DMA_COPY_A)                    \
    X(TURING_COMPUTE, 0xc5c0, TURING_COMPUTE_A)                  \
    X(AMPERE_USERMODE, 0xc561, AMPERE_USERMODE_A)                \
    X(AMPERE_CHANNEL, 0xc56f, AMPERE_CHANNEL_GPFIFO_A)           \
    X(AMPERE_100_COPY, 0xc6b5, AMPERE_DMA_COPY_A)                \
    X(AMPERE_100_COMPUTE, 0xc6c0, AMPERE_COMPUTE_A)              \
    X(AMPERE_COPY, 0xc7b5, AMPERE_DMA_COPY_B)                    \
    X(AMPERE_COMPUTE, 0xc7c0, AMPERE_COMPUTE_B)                  \
    X(ADA_COMPUTE, 0xc9c0, ADA_COMPUTE_A)                        \
    X(HOPPER_USERMODE, 0xc661, HOPPER_USERMODE_A)                \
    X(HOPPER_CHANNEL, 0xc86f, HOPPER_CHANNEL_GPFIFO_A)           \
    X(HOPPER_COPY, 0xc8b5, HOPPER_DMA_COPY_A)                    \
    X(HOPPER_COMPUTE, 0xcbc0, HOPPER_COMPUTE_A)                  \
    X(BLACKWELL_USERMODE, 0xc761, BLACKWELL_USERMODE_A)          \
    X(BLACKWELL_CHANNEL, 0xc96f, BLACKWELL_CHANNEL_GPFIFO_A)     \
    X(BLACKWELL_100_COPY, 0xc9b5, BLACKWELL_DMA_COPY_A)          \
    X(BLACKWELL_100_COMPUTE, 0xcdc0, BLACKWELL_COMPUTE_A)        \
    X(BLACKWELL_200_CHANNEL, 0xca6f, BLACKWELL_CHANNEL_GPFIFO_B) \
    X(BLACKWELL_200_COPY, 0xcab5, BLACKWELL_DMA_COPY_B)          \
    X(BLACKWELL_200_COMPUTE, 0xcec0, BLACKWELL_COMPUTE_B)

#define RM_CLASSES(X) RM_COMMON_CLASSES(X) RM_GENERATION_CLASSES(X)

enum rm_class {
#define X(name, number, theirs) RM_CLASS_##name = (number),
    RM_CLASSES(X)
#undef X
};

static inline const char *rm_class_name(uint32_t class)
{
    switch (class) {
#define X(name, number, theirs) \
    case number: return #theirs;
        RM_CLASSES(X)
#undef X
    default: return "an unknown class";
    }
}

/* NV2080_ENGINE_TYPE_*. Copy engine N, up to 9, is RM_ENGINE_COPY0 + N. */
enum { RM_ENGINE_GRAPHICS = 0x1, RM_ENGINE_COPY0 = 0x9, RM_ENGINE_COPY9 = 0x12 };

/* DEVICE, under the client (NV0080_ALLOC_PARAMETERS). A descriptor of the GPU's node must be open. */
enum { RM_DEVICE_MULTIPLE_ADDRESS_SPACES = 2 };
struct rm_device_parameters {
    uint32_t instance; /* from RM_GET_ID_INFO */
    rm_handle share_client, target_client, target_device;
    uint32_t flags;
    uint64_t space_bytes, internal_start, internal_limit;
    uint32_t address_space_mode;
};
ASSERT_SIZE(rm_device_parameters, 56);

/* SUBDEVICE, under the device (NV2080_ALLOC_PARAMETERS) */
struct rm_subdevice_parameters {
    uint32_t instance;
};

/* PEER_LINK, under the client: lets two GPUs map each other's video memory (NV503B_ALLOC_PARAMETERS). With zeros the
 * module chooses the peer numbers and the mailbox. */
struct rm_peer_parameters {
    rm_handle subdevice, peer_subdevice;
    uint32_t peer_numbers[2];
    uint64_t mailbox_address;
    uint32_t mailbox_bytes, flags, extended_peer_numbers[2];
    uint64_t bar1_windows[4], fabric_addresses[2];
};
ASSERT_SIZE(rm_peer_parameters, 88);

/* HOPPER_USERMODE, under the subdevice: the registers that a process may map (NV_HOPPER_USERMODE_A_PARAMS).
 * Without parameters, which older classes do not take, they are mapped through BAR0. */
struct rm_usermode_parameters {
    bool through_bar1, privileged;
};
ASSERT_SIZE(rm_usermode_parameters, 2);

/* ADDRESS_SPACE, under the device (NV_VASPACE_ALLOCATION_PARAMETERS). With no flags the module keeps the tables. */
enum { RM_SPACE_EXTERNALLY_OWNED = 1 << 3, RM_SPACE_FAULTS = 1 << 6 };
struct rm_address_space_parameters {
    uint32_t index, flags;
    uint64_t bytes, internal_start, internal_limit;
    uint32_t big_page_bytes;
    uint64_t base;
    uint32_t pasid;
};
ASSERT_SIZE(rm_address_space_parameters, 56);
ASSERT_OFFSET(rm_address_space_parameters, base, 40);

/* VIRTUAL_MEMORY, under the device: the part of an address space that MAP_MEMORY_DMA may use
 * (NV_MEMORY_VIRTUAL_ALLOCATION_PARAMS). A limit of 0 means all of it. */
struct rm_virtual_memory_parameters {
    uint64_t offset, limit;
    rm_handle address_space;
};
ASSERT_SIZE(rm_virtual_memory_parameters, 24);

/* VIDEO_MEMORY and SYSTEM_MEMORY, under the device (NV_MEMORY_ALLOCATION_PARAMS) */
enum { RM_MEMORY_TYPE_IMAGE = 0, RM_MEMORY_TYPE_NOTIFIER = 13 };
enum { /* NVOS32_ALLOC_FLAGS_* */
       RM_MEMORY_IGNORE_BANK_PLACEMENT = 1 << 0,
       RM_MEMORY_FORCE_ALIGNMENT = 1 << 8,
       RM_MEMORY_HANDLE_PROVIDED = 1 << 14,
       RM_MEMORY_MAP_NOT_REQUIRED = 1 << 15,
       RM_MEMORY_PERSISTENT = 1 << 16,
};
enum { /* NVOS32_ATTR_* */
       RM_ATTRIBUTE_HAS_COVERAGE = BITS(3, 3),
       RM_ATTRIBUTE_COMPRESSION = BITS(13, 12),
       RM_ATTRIBUTE_PAGE_SIZE = BITS(24, 23),
       RM_ATTRIBUTE_LOCATION = BITS(26, 25),
       RM_ATTRIBUTE_PHYSICALITY = BITS(28, 27),
       RM_ATTRIBUTE_COHERENCY = BITS(31, 29),
};
enum { RM_COMPRESSION_NONE, RM_COMPRESSION_REQUIRED, RM_COMPRESSION_ANY }; /* what was granted comes back */
enum { RM_COVERAGE_MOST = BITS(11, 2), RM_COVERAGE_LEAST = BITS(21, 12) }; /* NVOS32_ALLOC_COMPR_COVG_* */
enum { RM_COVERAGE_WHOLE = 1000 };
enum { RM_PAGES_DEFAULT, RM_PAGES_4K, RM_PAGES_64K, RM_PAGES_2M };
enum { RM_LOCATION_VIDEO, RM_LOCATION_SYSTEM };
enum { RM_PHYSICAL_DEFAULT, RM_PHYSICAL_NONCONTIGUOUS, RM_PHYSICAL_CONTIGUOUS, RM_PHYSICAL_ALLOW_NONCONTIGUOUS };
enum { RM_COHERENCY_UNCACHED, RM_COHERENCY_CACHED, RM_COHERENCY_WRITE_COMBINED };
enum { RM_ATTRIBUTE2_GPU_CACHEABLE = BITS(3, 2) }; /* NVOS32_ATTR2_* */
enum { RM_GPU_CACHEABLE_DEFAULT, RM_GPU_CACHEABLE_YES, RM_GPU_CACHEABLE_NO };
struct rm_memory_parameters {
    uint32_t owner; /* any number but 0 and ~0 */
    uint32_t type, flags, width, height, pitch;
    uint32_t attributes, attributes2, format, compression_coverage, zcull_coverage;
    uint64_t range_low, range_high;
    uint64_t bytes; /* comes back rounded up to whole pages */
    uint64_t alignment, offset, limit, address;
    uint32_t tag_offset;
    rm_handle address_space;
    uint32_t internal_flags, tag;
    int32_t numa_node;
};
ASSERT_SIZE(rm_memory_parameters, 128);
ASSERT_OFFSET(rm_memory_parameters, bytes, 64);

/* CHANNEL_GROUP, under the device (NV_CHANNEL_GROUP_ALLOCATION_PARAMETERS). Its channels share one context of one
 * engine, and fail together. */
struct rm_channel_group_parameters {
    rm_handle error_notifier, ecc_notifier, address_space;
    uint32_t engine;
    bool for_virtual_gpu;
    uint32_t reserved, internal_flags; /* from release 615 on */
};
ASSERT_SIZE(rm_channel_group_parameters, 28);

/* CONTEXT_SHARE, under the group (NV_CTXSHARE_ALLOCATION_PARAMETERS) */
enum { RM_SUBCONTEXT_SYNC, RM_SUBCONTEXT_ASYNC };
struct rm_context_share_parameters {
    rm_handle address_space;
    uint32_t flags, subcontext;
};
ASSERT_SIZE(rm_context_share_parameters, 12);

/* HOPPER_CHANNEL, under the group (NV_CHANNEL_ALLOC_PARAMS). It names a context share or an address space, not both. */
enum { RM_MAX_SUBDEVICES = 8, RM_CHANNEL_SECOND_RUNQUEUE = 1 << 4 };
struct rm_channel_parameters {
    rm_handle error_notifier; /* memory that begins with a struct rm_notifier */
    rm_handle ring_memory;
    uint64_t ring_address;
    uint32_t ring_entries; /* a power of two */
    uint32_t flags;
    rm_handle context_share, address_space;
    rm_handle userd_memory[RM_MAX_SUBDEVICES];
    uint64_t userd_offset[RM_MAX_SUBDEVICES];
    uint32_t engine; /* 0: the group's */
    uint32_t channel_id;
    uint8_t for_the_module[232];
};
ASSERT_SIZE(rm_channel_parameters, 368);
ASSERT_OFFSET(rm_channel_parameters, engine, 128);

/* Release 610 puts one more handle in the middle. rm_channel_for and rm_channel_from in releases.h convert. */
struct rm_channel_parameters_610 {
    uint8_t head[offsetof(struct rm_channel_parameters, userd_memory)];
    rm_handle other_address_space; /* hHandleVASpace; 0 */
    rm_handle userd_memory[RM_MAX_SUBDEVICES];
    _Alignas(uint64_t)
        uint8_t tail[sizeof(struct rm_channel_parameters) - offsetof(struct rm_channel_parameters, userd_offset)];
};
ASSERT_SIZE(rm_channel_parameters_610, 376);
ASSERT_OFFSET(rm_channel_parameters_610, other_address_space, 32);
ASSERT_OFFSET(rm_channel_parameters_610, tail, 72);

/* HOPPER_COPY, under a channel (NVB0B5_ALLOCATION_PARAMETERS). HOPPER_COMPUTE takes no parameters. */
enum { RM_COPY_BY_INSTANCE, RM_COPY_BY_ENGINE_TYPE };
struct rm_copy_parameters {
    uint32_t version; /* how `engine` is meant: N or RM_ENGINE_COPY0 + N */
    uint32_t engine;
};
ASSERT_SIZE(rm_copy_parameters, 8);

/* OS_EVENT, under the subdevice (NV0005_ALLOC_PARAMETERS). With both flags below, each non-stalling interrupt of the
 * source makes the descriptor readable, and the poll that sees this clears it. Such interrupts wake every listener
 * on the GPU, so a wake-up only means "look again". */
enum { /* NV2080_NOTIFIERS_* */
       RM_NOTIFIER_GRAPHICS = 12,
       RM_NOTIFIER_COPY0 = 23,
       RM_NOTIFIER_HOST = 35,          /* FIFO_EVENT_MTHD */
       RM_NOTIFIER_CHANNEL_ERROR = 37, /* RC_ERROR; needs RM_SET_NOTIFICATION, and no RM_EVENT_NON_STALL */
};
enum { RM_EVENT_SOURCE = BITS(15, 0) };
enum { RM_EVENT_NON_STALL = 1 << 27, RM_EVENT_WITHOUT_DATA = 1 << 28 };
struct rm_event_parameters {
    rm_handle client, source;
    uint32_t class;    /* RM_CLASS_OS_EVENT */
    uint32_t notifier; /* the source and the flags */
    uint64_t fd;       /* as given to ALLOC_OS_EVENT */
};
ASSERT_SIZE(rm_event_parameters, 24);

/* DEBUGGER, under the device (NV83DE_ALLOC_PARAMETERS) */
struct rm_debugger_parameters {
    rm_handle unused, client, compute_object;
};
ASSERT_SIZE(rm_debugger_parameters, 12);
