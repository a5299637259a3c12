/* What the kernel module's resource manager (RM) answers in the `status` of a request: the NV_ERR_* codes that a
 * compute client can meet. */
#pragma once

#include <stdint.h>

#define RM_STATUSES(X)                      \
    X(OK, 0x00)                             \
    X(BUFFER_TOO_SMALL, 0x02)               \
    X(BUSY_RETRY, 0x03)                     \
    X(CARD_NOT_PRESENT, 0x05)               \
    X(CYCLE_DETECTED, 0x06)                 \
    X(DMA_IN_USE, 0x07)                     \
    X(DMA_MEM_NOT_LOCKED, 0x08)             \
    X(DMA_MEM_NOT_UNLOCKED, 0x09)           \
    X(ECC_ERROR, 0x0b)                      \
    X(FIFO_BAD_ACCESS, 0x0c)                \
    X(GPU_DMA_NOT_INITIALIZED, 0x0e)        \
    X(GPU_IS_LOST, 0x0f)                    \
    X(GPU_IN_FULLCHIP_RESET, 0x10)          \
    X(GPU_NOT_FULL_POWER, 0x11)             \
    X(GPU_UUID_NOT_FOUND, 0x12)             \
    X(ILLEGAL_ACTION, 0x16)                 \
    X(IN_USE, 0x17)                         \
    X(INFLATE_COMPRESSED_DATA_FAILED, 0x18) \
    X(INSERT_DUPLICATE_NAME, 0x19)          \
    X(INSUFFICIENT_RESOURCES, 0x1a)         \
    X(INSUFFICIENT_PERMISSIONS, 0x1b)       \
    X(INSUFFICIENT_POWER, 0x1c)             \
    X(INVALID_ACCESS_TYPE, 0x1d)            \
    X(INVALID_ADDRESS, 0x1e)                \
    X(INVALID_ARGUMENT, 0x1f)               \
    X(INVALID_BASE, 0x20)                   \
    X(INVALID_CHANNEL, 0x21)                \
    X(INVALID_CLASS, 0x22)                  \
    X(INVALID_CLIENT, 0x23)                 \
    X(INVALID_COMMAND, 0x24)                \
    X(INVALID_DATA, 0x25)                   \
    X(INVALID_DEVICE, 0x26)                 \
    X(INVALID_DMA_SPECIFIER, 0x27)          \
    X(INVALID_EVENT, 0x28)                  \
    X(INVALID_FLAGS, 0x29)                  \
    X(INVALID_FUNCTION, 0x2a)               \
    X(INVALID_HEAP, 0x2b)                   \
    X(INVALID_INDEX, 0x2c)                  \
    X(INVALID_LIMIT, 0x2e)                  \
    X(INVALID_LOCK_STATE, 0x2f)             \
    X(INVALID_METHOD, 0x30)                 \
    X(INVALID_OBJECT, 0x31)                 \
    X(INVALID_OBJECT_BUFFER, 0x32)          \
    X(INVALID_OBJECT_HANDLE, 0x33)          \
    X(INVALID_OBJECT_NEW, 0x34)             \
    X(INVALID_OBJECT_OLD, 0x35)             \
    X(INVALID_OBJECT_PARENT, 0x36)          \
    X(INVALID_OFFSET, 0x37)                 \
    X(INVALID_OPERATION, 0x38)              \
    X(INVALID_OWNER, 0x39)                  \
    X(INVALID_PARAM_STRUCT, 0x3a)           \
    X(INVALID_PARAMETER, 0x3b)              \
    X(INVALID_PATH, 0x3c)                   \
    X(INVALID_POINTER, 0x3d)                \
    X(INVALID_REQUEST, 0x3f)                \
    X(INVALID_STATE, 0x40)                  \
    X(INVALID_STRING_LENGTH, 0x41)          \
    X(INVALID_READ, 0x42)                   \
    X(INVALID_WRITE, 0x43)                  \
    X(INVALID_XLATE, 0x44)                  \
    X(MEMORY_TRAINING_FAILED, 0x47)         \
    X(MISSING_TABLE_ENTRY, 0x4a)            \
    X(MODULE_LOAD_FAILED, 0x4b)             \
    X(MORE_DATA_AVAILABLE, 0x4c)            \
    X(MORE_PROCESSING_REQUIRED, 0x4d)       \
    X(MULTIPLE_MEMORY_TYPES, 0x4e)          \
    X(NO_FREE_FIFOS, 0x4f)                  \
    X(NO_INTR_PENDING, 0x50)                \
    X(NO_MEMORY, 0x51)                      \
    X(NO_SUCH_DOMAIN, 0x52)                 \
    X(NO_VALID_PATH, 0x53)                  \
    X(NOT_COMPATIBLE, 0x54)                 \
    X(NOT_READY, 0x55)                      \
    X(NOT_SUPPORTED, 0x56)                  \
    X(OBJECT_NOT_FOUND, 0x57)               \
    X(OBJECT_TYPE_MISMATCH, 0x58)           \
    X(OPERATING_SYSTEM, 0x59)               \
    X(OTHER_DEVICE_FOUND, 0x5a)             \
    X(OUT_OF_RANGE, 0x5b)                   \
    X(OVERLAPPING_UVM_COMMIT, 0x5c)         \
    X(PAGE_TABLE_NOT_AVAIL, 0x5d)           \
    X(PID_NOT_FOUND, 0x5e)                  \
    X(PROTECTION_FAULT, 0x5f)               \
    X(RC_ERROR, 0x60)                       \
    X(REJECTED_VBIOS, 0x61)                 \
    X(RESET_REQUIRED, 0x62)                 \
    X(STATE_IN_USE, 0x63)                   \
    X(SIGNAL_PENDING, 0x64)                 \
    X(TIMEOUT, 0x65)                        \
    X(TIMEOUT_RETRY, 0x66)                  \
    X(UVM_ADDRESS_IN_USE, 0x68)             \
    X(MAX_SESSION_LIMIT_REACHED, 0x69)      \
    X(LIB_RM_VERSION_MISMATCH, 0x6a)        \
    X(PRIV_SEC_VIOLATION, 0x6b)             \
    X(GPU_IN_DEBUG_MODE, 0x6c)              \
    X(FEATURE_NOT_ENABLED, 0x6d)            \
    X(RESOURCE_LOST, 0x6e)                  \
    X(PMU_NOT_READY, 0x6f)                  \
    X(FLCN_ERROR, 0x70)                     \
    X(FATAL_ERROR, 0x71)                    \
    X(MEMORY_ERROR, 0x72)                   \
    X(INVALID_LICENSE, 0x73)                \
    X(FABRIC_MANAGER_NOT_PRESENT, 0x7a)     \
    X(NVLINK_FABRIC_NOT_READY, 0x81)        \
    X(GENERIC, 0xffff)

enum rm_status {
#define X(name, value) RM_##name = (value),
    RM_STATUSES(X)
#undef X
};

static inline const char *rm_status_name(uint32_t status)
{
    switch (status) {
#define X(name, value) \
    case value: return #name;
        RM_STATUSES(X)
#undef X
    default: return "an unknown status";
    }
}
