/* The commands of CONTROL, and their parameters. Each struct is as large as in any release; where a release has a
 * shorter one, releases.h gives its size. */
#pragma once

#include "kmd-interface/abi/classes.h"
#include "kmd-interface/abi/options.h"

/* A build for machines whose clocks may not be touched does not even hold the number. */
#ifdef CLOCK_REQUEST
#define RM_CLOCK_CONTROL(X) X(BOOST, 0x2080200a, SUBDEVICE, rm_boost)
#else
#define RM_CLOCK_CONTROL(X)
#endif

/* Ours, the number, the class that takes it, the struct. NVIDIA's name follows NVxxxx_CTRL_CMD_ in the comments below.
 */
#define RM_CONTROLS(X)                                                    \
    X(GET_BUILD_VERSION, 0x0101, CLIENT, rm_build_version)                \
    X(GET_PEER_CAPABILITIES, 0x012b, CLIENT, rm_peer_capabilities)        \
    X(GET_ATTACHED_IDS, 0x0201, CLIENT, rm_gpu_ids)                       \
    X(GET_ID_INFO, 0x0205, CLIENT, rm_id_info)                            \
    X(ATTACH_IDS, 0x0215, CLIENT, rm_attach_ids)                          \
    X(GET_UUID_FROM_ID, 0x0275, CLIENT, rm_uuid_from_id)                  \
    X(IMPORT_FROM_FD, 0x3d06, CLIENT, rm_import)                          \
    X(GET_EXPORT_INFO, 0x3d08, CLIENT, rm_export_info)                    \
    X(EXPORT_TO_FD, 0x3d0b, CLIENT, rm_export)                            \
    X(GET_CLASS_LIST, 0x800292, DEVICE, rm_class_list)                    \
    X(GET_GPU_INFO, 0x20800102, SUBDEVICE, rm_gpu_info)                   \
    X(GET_NAME, 0x20800110, SUBDEVICE, rm_name)                           \
    X(GET_COMPUTE_MODE, 0x20800131, SUBDEVICE, rm_compute_mode)           \
    X(GET_ECC_CONFIGURATION, 0x20800133, SUBDEVICE, rm_ecc_configuration) \
    X(RESERVE, 0x20800145, SUBDEVICE, rm_reserve)                         \
    X(UNRESERVE, 0x20800146, SUBDEVICE, rm_unreserve)                     \
    X(GET_UUID, 0x2080014a, SUBDEVICE, rm_uuid)                           \
    X(GET_ENGINES, 0x20800170, SUBDEVICE, rm_engines)                     \
    X(SET_NOTIFICATION, 0x20800301, SUBDEVICE, rm_notification)           \
    X(GET_TIME, 0x20800403, SUBDEVICE, rm_time)                           \
    X(GET_TIME_SAMPLES, 0x20800406, SUBDEVICE, rm_time_samples)           \
    X(GET_GRAPHICS_INFO, 0x20801201, SUBDEVICE, rm_graphics_info)         \
    X(SET_PREEMPTION_MODE, 0x20801210, SUBDEVICE, rm_preemption_mode)     \
    X(GET_SM_ORDER, 0x2080121b, SUBDEVICE, rm_sm_order)                   \
    X(GET_GPC_MASK, 0x2080122a, SUBDEVICE, rm_gpc_mask)                   \
    X(GET_TPC_MASK, 0x2080122b, SUBDEVICE, rm_tpc_mask)                   \
    X(GET_MEMORY_INFO, 0x20801303, SUBDEVICE, rm_memory_info)             \
    X(GET_ARCHITECTURE, 0x20801701, SUBDEVICE, rm_architecture)           \
    X(GET_PCI_INFO, 0x20801801, SUBDEVICE, rm_pci_info)                   \
    X(GET_BAR_INFO, 0x20801803, SUBDEVICE, rm_bar_info)                   \
    X(GET_BUS_INFO, 0x20801823, SUBDEVICE, rm_bus_info)                   \
    RM_CLOCK_CONTROL(X)                                                   \
    X(GET_PERFORMANCE_LEVEL, 0x2080200b, SUBDEVICE, rm_performance_level) \
    X(GET_COPY_CAPABILITIES, 0x20802a03, SUBDEVICE, rm_copy_capabilities) \
    X(SET_EXCEPTION_MASK, 0x83de0309, DEBUGGER, rm_exception_mask)        \
    X(READ_SM_ERRORS, 0x83de030c, DEBUGGER, rm_sm_errors)                 \
    X(GET_MMU_FAULT, 0x906f0106, HOPPER_CHANNEL, rm_mmu_fault)            \
    X(SCHEDULE, 0xa06c0101, CHANNEL_GROUP, rm_schedule)                   \
    X(SET_TIMESLICE, 0xa06c0103, CHANNEL_GROUP, rm_timeslice)             \
    X(GET_WORK_SUBMIT_TOKEN, 0xc36f0108, HOPPER_CHANNEL, rm_work_submit_token)

enum rm_command {
#define X(name, number, class, tag) RM_##name = (number),
    RM_CONTROLS(X)
#undef X
};

static inline const char *rm_command_name(uint32_t command)
{
    switch (command) {
#define X(name, number, class, tag) \
    case number: return #name;
        RM_CONTROLS(X)
#undef X
    default: return "an unknown control";
    }
}

/* ---- The client ---- */

/* SYSTEM_GET_BUILD_VERSION. With null pointers it only sets `string_bytes` to the room that is needed. */
struct rm_build_version {
    uint32_t string_bytes;
    char *release, *version, *title;
    uint32_t change, official_change;
};
ASSERT_SIZE(rm_build_version, 40);

#define RM_NO_GPU_ID UINT32_MAX /* ends a list of ids */

/* SYSTEM_GET_P2P_CAPS_V2. Before release 550 it ends without `extended_peer_numbers`. */
enum {
    RM_PEER_WRITES = 1 << 0,
    RM_PEER_READS = 1 << 1,
    RM_PEER_MAILBOX = 1 << 2,
    RM_PEER_NVLINK = 1 << 3,
    RM_PEER_ATOMICS = 1 << 4,
    RM_PEER_PCI = 1 << 6,
};
enum { RM_FIRST_WITH_EXTENDED_PEERS = 550 };
struct rm_peer_capabilities {
    uint32_t ids[RM_MAX_GPUS], count;
    uint32_t capabilities, best_reading_engines, best_writing_engines;
    uint8_t reasons[9];
    uint32_t peer_numbers[RM_MAX_GPUS * RM_MAX_GPUS], extended_peer_numbers[RM_MAX_GPUS * RM_MAX_GPUS];
};
ASSERT_SIZE(rm_peer_capabilities, 8348);

/* GPU_GET_ATTACHED_IDS */
struct rm_gpu_ids {
    uint32_t ids[RM_MAX_GPUS];
};

/* GPU_ATTACH_IDS. Opening the GPU's node attaches it too. */
struct rm_attach_ids {
    uint32_t ids[RM_MAX_GPUS];
    uint32_t failed_id;
};
ASSERT_SIZE(rm_attach_ids, 132);

/* GPU_GET_ID_INFO_V2, for an attached GPU */
struct rm_id_info {
    uint32_t gpu_id, flags, device_instance, subdevice_instance, sli_status, board_id, gpu_instance;
    int32_t numa_node;
};
ASSERT_SIZE(rm_id_info, 32);

/* GPU_GET_UUID_FROM_GPU_ID, for an attached GPU. The text is "GPU-" and the usual five groups. */
enum { RM_UUID_TEXT = 0, RM_UUID_BINARY = 2, RM_UUID_BYTES = 16 };
struct rm_uuid_from_id {
    uint32_t gpu_id, format;
    uint8_t uuid[256];
    uint32_t bytes;
};
ASSERT_SIZE(rm_uuid_from_id, 268);

/* OS_UNIX_EXPORT_OBJECTS_TO_FD. `fd` is a fresh descriptor of the control node. */
enum { RM_EXPORT_LABEL_BYTES = 64 };
struct rm_export {
    int32_t fd;
    rm_handle device;
    uint16_t capacity;
    uint8_t label[RM_EXPORT_LABEL_BYTES];
    rm_handle objects[512];
    uint16_t count, first;
};
ASSERT_SIZE(rm_export, 2128);

/* OS_UNIX_GET_EXPORT_OBJECT_INFO. Release 535 has no `gpu_instance`. */
struct rm_export_info {
    int32_t fd;
    uint32_t device_instance, gpu_instance;
    uint16_t capacity;
    uint8_t label[RM_EXPORT_LABEL_BYTES];
};
ASSERT_SIZE(rm_export_info, 80);

/* OS_UNIX_IMPORT_OBJECT_FROM_FD. The caller chooses the new handle. */
enum { RM_EXPORTED_OBJECT = 1 };
struct rm_import {
    int32_t fd;
    uint32_t type;
    rm_handle device, parent, object;
};
ASSERT_SIZE(rm_import, 20);

/* ---- The device and the subdevice ---- */

/* GPU_GET_CLASSLIST_V2 */
struct rm_class_list {
    uint32_t count, classes[200];
};
ASSERT_SIZE(rm_class_list, 804);

/* GPU_GET_NAME_STRING */
struct rm_name {
    uint32_t flags; /* 0: ASCII */
    char name[64], rest_of_unicode[64];
};
ASSERT_SIZE(rm_name, 132);

/* GPU_QUERY_COMPUTE_MODE_RULES */
enum { RM_COMPUTE_SHARED, RM_COMPUTE_EXCLUSIVE_THREAD, RM_COMPUTE_PROHIBITED, RM_COMPUTE_EXCLUSIVE_PROCESS };
struct rm_compute_mode {
    uint32_t mode;
};

/* PERF_BOOST. The module keeps each client's request apart. */
enum { RM_BOOST_CLEAR = 0, RM_BOOST_TO_HIGHEST = 2, RM_BOOST_FOR_CUDA = 1 << 4 };
#define RM_BOOST_UNTIL_CLEARED UINT32_MAX
struct rm_boost {
    uint32_t flags, seconds;
};
ASSERT_SIZE(rm_boost, 8);

/* GPU_ACQUIRE_COMPUTE_MODE_RESERVATION and GPU_RELEASE_COMPUTE_MODE_RESERVATION take no parameters. In an exclusive
 * mode the first answers STATE_IN_USE while any client has the reservation. Freeing the subdevice releases it too. */
struct rm_reserve {
};
struct rm_unreserve {
};

/* GPU_QUERY_ECC_CONFIGURATION: 1 is on. A GPU without ECC answers NOT_SUPPORTED. */
struct rm_ecc_configuration {
    uint32_t current, factory;
};

/* GPU_GET_GID_INFO */
struct rm_uuid {
    uint32_t index, format, bytes;
    uint8_t uuid[256];
};
ASSERT_SIZE(rm_uuid, 268);

/* GPU_GET_ENGINES_V2 */
struct rm_engines {
    uint32_t count, engines[84];
};
ASSERT_SIZE(rm_engines, 340);

/* EVENT_SET_NOTIFICATION arms an event other than a non-stalling interrupt. The event object must exist. */
enum { RM_NOTIFY_NEVER, RM_NOTIFY_ONCE, RM_NOTIFY_ALWAYS };
struct rm_notification {
    uint32_t notifier, action;
    bool notify_state;
    uint32_t info32;
    uint16_t info16;
};
ASSERT_SIZE(rm_notification, 20);

/* TIMER_GET_TIME: the clock of semaphore timestamps */
struct rm_time {
    uint64_t nanoseconds;
};

/* TIMER_GET_GPU_CPU_TIME_CORRELATION_INFO: that clock beside one of the processor's, which is read just after it */
enum { RM_CPU_CLOCK_TSC = 2, RM_MAX_TIME_SAMPLES = 16 };
struct rm_time_samples {
    uint8_t cpu_clock, count;
    struct rm_time_sample {
        uint64_t cpu, nanoseconds;
    } samples[RM_MAX_TIME_SAMPLES];
};
ASSERT_SIZE(rm_time_samples, 264);

/* One question in a list: the caller sets `index`. */
struct rm_info {
    uint32_t index, value;
};

/* GPU_GET_INFO_V2, with NV2080_CTRL_GPU_INFO_INDEX_*. NVIDIA's sources call MIG "SMC". */
enum { RM_GPU_MIG_MODE = 0x2a };
enum { RM_MIG_UNSUPPORTED, RM_MIG_ON, RM_MIG_OFF, RM_MIG_ON_AFTER_RESET, RM_MIG_OFF_AFTER_RESET };
struct rm_gpu_info {
    uint32_t count;
    struct rm_info list[72];
};
ASSERT_SIZE(rm_gpu_info, 580);

/* Chooses a MIG partition's engine. All zero otherwise (NV2080_CTRL_GR_ROUTE_INFO). */
struct rm_route {
    uint32_t flags;
    uint64_t route;
};

/* GR_GET_INFO, with NV0080_CTRL_GR_INFO_INDEX_* */
enum {
    RM_GRAPHICS_GPC_COUNT = 0x07,  /* SHADER_PIPE_COUNT */
    RM_GRAPHICS_TPC_COUNT = 0x09,  /* SHADER_PIPE_SUB_COUNT */
    RM_GRAPHICS_SM_VERSION = 0x0c, /* 0x900 for 9.0 */
    RM_GRAPHICS_WARPS_PER_SM = 0x0d,
    RM_GRAPHICS_THREADS_PER_WARP = 0x0e,
    RM_GRAPHICS_MAX_GPCS = 0x14,         /* LITTER_NUM_GPCS: of the design, not of this chip */
    RM_GRAPHICS_MAX_TPCS_PER_GPC = 0x17, /* LITTER_NUM_TPC_PER_GPC */
    RM_GRAPHICS_CORE_COUNT = 0x1d,
    RM_GRAPHICS_SMS_PER_TPC = 0x20,
    RM_GRAPHICS_MAX_SUBCONTEXTS = 0x2c,
};
struct rm_graphics_info {
    uint32_t count;
    struct rm_info *list;
    struct rm_route route;
};
ASSERT_SIZE(rm_graphics_info, 32);

/* GR_SET_CTXSW_PREEMPTION_MODE */
enum { RM_PREEMPTION_SET_COMPUTE = 1 };
enum { RM_PREEMPT_WHEN_IDLE, RM_PREEMPT_AT_BLOCK, RM_PREEMPT_AT_INSTRUCTION };
struct rm_preemption_mode {
    uint32_t flags;
    rm_handle group;
    uint32_t graphics_mode, compute_mode;
    struct rm_route route;
};
ASSERT_SIZE(rm_preemption_mode, 32);

/* GR_GET_GLOBAL_SM_ORDER: where each SM lies, by the number that %smid gives. An entry has `sm_order_fields` of
 * releases.h 16-bit fields, and the number of SMs and of TPCs follow the last entry. */
enum { RM_MAX_SMS = 512 };
enum rm_sm_field {
    RM_SM_GPC,
    RM_SM_TPC_IN_GPC,
    RM_SM_IN_TPC,
    RM_SM_GLOBAL_TPC,
    RM_SM_VIRTUAL_GPC, /* a cluster runs within one */
    RM_SM_MAX_FIELDS = 10,
};
struct rm_sm_order {
    uint16_t fields[RM_MAX_SMS * RM_SM_MAX_FIELDS + 2];
    struct rm_route route;
};
ASSERT_SIZE(rm_sm_order, 10264);

/* GR_GET_GPC_MASK */
struct rm_gpc_mask {
    struct rm_route route;
    uint32_t mask;
};
ASSERT_SIZE(rm_gpc_mask, 24);

/* GR_GET_TPC_MASK */
struct rm_tpc_mask {
    struct rm_route route;
    uint32_t gpc, mask;
};
ASSERT_SIZE(rm_tpc_mask, 24);

/* FB_GET_INFO_V2, with NV2080_CTRL_FB_INFO_INDEX_* */
enum {
    RM_MEMORY_BAR1_KIB = 0x05,
    RM_MEMORY_RAM_KIB = 0x07,
    RM_MEMORY_TOTAL_RAM_KIB = 0x08,
    RM_MEMORY_HEAP_KIB = 0x09, /* what clients can have */
    RM_MEMORY_BUS_BITS = 0x0b,
    RM_MEMORY_HEAP_FREE_KIB = 0x16,
    RM_MEMORY_L2_BYTES = 0x1b,
    RM_MEMORY_BAR1_FREE_KIB = 0x1d,
    RM_MEMORY_PROTECTED_KIB = 0x33, /* 0 unless confidential computing is on */
};
struct rm_memory_info {
    uint32_t count;
    struct rm_info list[128];
};
ASSERT_SIZE(rm_memory_info, 1028);

/* MC_GET_ARCH_INFO */
enum {
    RM_ARCHITECTURE_VOLTA = 0x140,
    RM_ARCHITECTURE_TURING = 0x160,
    RM_ARCHITECTURE_AMPERE = 0x170,
    RM_ARCHITECTURE_HOPPER = 0x180,
    RM_ARCHITECTURE_ADA = 0x190,
    RM_ARCHITECTURE_BLACKWELL_100 = 0x1a0,
    RM_ARCHITECTURE_BLACKWELL_200 = 0x1b0,
};
struct rm_architecture {
    uint32_t architecture, implementation, revision;
    uint8_t subrevision;
};
ASSERT_SIZE(rm_architecture, 16);

/* BUS_GET_PCI_INFO */
struct rm_pci_info {
    uint16_t vendor_id, device_id, subsystem_vendor_id, subsystem_id;
    uint32_t revision, extended_device_id;
};
ASSERT_SIZE(rm_pci_info, 16);

/* BUS_GET_PCI_BAR_INFO */
struct rm_bar_info {
    uint32_t count;
    struct {
        uint32_t flags, mib;
        uint64_t bytes, address;
    } bars[8];
};
ASSERT_SIZE(rm_bar_info, 200);

/* BUS_GET_INFO_V2, with NV2080_CTRL_BUS_INFO_INDEX_* */
enum { RM_BUS_LINK_CAPABILITIES = 0x03, RM_BUS_NUMBER = 0x0f, RM_BUS_DEVICE = 0x10, RM_BUS_DOMAIN = 0x2c };
struct rm_bus_info {
    uint32_t count;
    struct rm_info list[52];
};
ASSERT_SIZE(rm_bus_info, 420);

/* PERF_GET_LEVEL_INFO_V2 reads the clocks of a performance level, in kHz. The open headers do not name the domains. */
enum { RM_CLOCK_GPC = 1 << 0, RM_CLOCK_MEMORY = 1 << 4 }; /* NV2080_CTRL_CLK_DOMAIN_* */
struct rm_performance_level {
    uint32_t level, flags;
    struct {
        uint32_t flags, domain, current_khz, default_khz, min_khz, max_khz;
    } clocks[32];
    uint32_t count;
};
ASSERT_SIZE(rm_performance_level, 780);

/* CE_GET_CAPS_V2, with NV2080_CTRL_CE_CAPS_CE_* */
enum {
    RM_COPY_OF_GRAPHICS = 1 << 0, /* serves compute channels, and no channel group of its own */
    RM_COPY_SHARED = 1 << 1,      /* shares its hardware with another */
    RM_COPY_BEST_FOR_HOST_READS = 1 << 2,
    RM_COPY_BEST_FOR_HOST_WRITES = 1 << 3,
    RM_COPY_REACHES_HOST = 1 << 5,
};
struct rm_copy_capabilities {
    uint32_t engine;
    uint16_t capabilities;
};
ASSERT_SIZE(rm_copy_capabilities, 8);

/* ---- The debugger ---- */

/* DEBUG_SET_EXCEPTION_MASK: the exceptions that halt the SM for the debugger. The others end the channel group. */
enum {
    RM_EXCEPTION_FATAL = 1 << 0,
    RM_EXCEPTION_TRAP = 1 << 1,
    RM_EXCEPTION_SINGLE_STEP = 1 << 2,
    RM_EXCEPTION_INTERRUPT = 1 << 3,
    RM_EXCEPTION_PREEMPTED = 1 << 4,
    RM_EXCEPTION_PREEMPTION_STARTED = 1 << 5,
};
struct rm_exception_mask {
    uint32_t mask;
};

/* DEBUG_READ_ALL_SM_ERROR_STATES. The kinds of warp error are those that nouveau and nvgpu print. */
enum { RM_SMS_PER_READ = 100, RM_WARP_ERROR = BITS(15, 0), RM_WARP_ERROR_WARP = BITS(23, 16) };
enum rm_warp_error {
    RM_WARP_NO_ERROR = 0x00,
    RM_WARP_STACK_ERROR = 0x01,
    RM_WARP_API_STACK_ERROR = 0x02,
    RM_WARP_PC_WRAP = 0x04,
    RM_WARP_MISALIGNED_PC = 0x05,
    RM_WARP_PC_OVERFLOW = 0x06,
    RM_WARP_MISALIGNED_REGISTER = 0x08,
    RM_WARP_ILLEGAL_ENCODING = 0x09,
    RM_WARP_ILLEGAL_PARAMETER = 0x0b,
    RM_WARP_REGISTER_OUT_OF_RANGE = 0x0d,
    RM_WARP_ADDRESS_OUT_OF_RANGE = 0x0e,
    RM_WARP_MISALIGNED_ADDRESS = 0x0f,
    RM_WARP_INVALID_ADDRESS_SPACE = 0x10,
    RM_WARP_INVALID_CONSTANT_ADDRESS = 0x12,
    RM_WARP_STACK_OVERFLOW = 0x16,
    RM_WARP_MMU_FAULT = 0x17,
    RM_WARP_MMU_NACK = 0x20,
};
enum { RM_SM_MULTIPLE_WARP_ERRORS = 1 << 2, RM_SM_BREAKPOINT_INTERRUPT = 1 << 4 }; /* of `global_error` */
struct rm_sm_error {
    uint32_t global_error, warp_error, short_pc, global_report_mask, warp_report_mask;
    uint64_t address, pc;
    uint32_t cluster_error, cluster_report_mask;
};
struct rm_sm_errors {
    rm_handle channel;
    uint32_t count;
    struct rm_sm_error sms[RM_SMS_PER_READ];
    uint32_t unused;
    bool has_mmu_fault;
    uint32_t mmu_fault, first_sm;
};
ASSERT_SIZE(rm_sm_errors, 4824);
ASSERT_OFFSET(rm_sm_errors, first_sm, 4820);

/* ---- Channels and their groups ---- */

/* NV906F GET_MMU_FAULT_INFO. Reading clears it. */
enum { RM_FAULT_NO_DIRECTORY = 0, RM_FAULT_NO_PAGE = 2, RM_FAULT_READ_ONLY = 6 }; /* NV_PFAULT_FAULT_TYPE_* */
struct rm_mmu_fault {
    uint32_t address_high, address_low, type;
    char text[32];
    uint64_t programs[7];
};
ASSERT_SIZE(rm_mmu_fault, 104);

/* NVA06C GPFIFO_SCHEDULE */
struct rm_schedule {
    bool enable, skip_submit, skip_enable;
};

/* NVA06C SET_TIMESLICE */
struct rm_timeslice {
    uint64_t microseconds;
};

/* NVC36F GPFIFO_GET_WORK_SUBMIT_TOKEN: what to write to the doorbell for this channel */
struct rm_work_submit_token {
    uint32_t token;
};
