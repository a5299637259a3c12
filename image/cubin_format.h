/* What NVIDIA adds to ELF. The names of attributes are those that `cuobjdump -elf` prints. */
#pragma once

#include <elf.h>
#include <stdint.h>

enum {
    CUDA_MACHINE = 190,
    CUDA_OSABI_8 = 0x41,
    ABI_OF_CUDA_12 = 7,
    ABI_OF_CUDA_13 = 8,

    /* e_flags of ABI 7: the architecture in byte 0, and that of the PTX in byte 2. */
    ABI7_PTX_ARCHITECTURE_SHIFT = 16,
    ABI7_FLAG_SPECIFIC = 0x800,
    ABI7_BARRIERS_SHIFT = 20, /* in the sh_flags of code */
    ABI7_BARRIERS_MASK = 0x1f,

    /* e_flags of ABI 8. */
    ABI8_FLAG_64_BIT = 0x4,
    ABI8_ARCHITECTURE_SHIFT = 8,
    ABI8_NOTE_SECTION_SHIFT = 24,

    CODE_REGISTERS_SHIFT = 24, /* in the sh_info of code, before sm_90 */

    SHT_CUDA_INFO = 0x70000000,
    SHT_CUDA_CALLGRAPH = 0x70000001,
    SHT_CUDA_ZEROED = 0x70000007, /* .nv.global before linking */
    SHT_CUDA_COMPAT = 0x70000086,
    SHF_CUDA_TARGET_NOTE = 0x1000000,
    SHF_CUDA_TOOL_NOTE = 0x2000000,

    STT_CUDA_TEXTURE = 10,
    STT_CUDA_SAMPLER = 11,
    STT_CUDA_SURFACE = 12,
    STT_CUDA_OBJECT = 13, /* a variable before linking */
    STO_CUDA_MANAGED = 0x4,
    STO_CUDA_KERNEL = 0x10,

    /* Relocations of a kernel's bank 0. */
    R_CUDA_TEX_HEADER_INDEX = 6,
    R_CUDA_SURF_HEADER_INDEX = 52,
    R_CUDA_SAMP_HEADER_INDEX_0 = 101,

    NOTE_TARGET = 1000,
    NOTE_TOOL = 2000,
    NOTE_VERSION = 2,
};

/* .nv.info and .nv.compat are lists of these. */
struct attribute_header {
    uint8_t format, attribute;
    uint16_t value; /* for FORMAT_SIZED, the length of the payload that follows */
};

enum attribute_format { FORMAT_NONE = 1, FORMAT_BYTE, FORMAT_HALF, FORMAT_SIZED };

enum attribute {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_PARAM_CBANK = 0x0a,
    ATTRIBUTE_EXTERNS = 0x0f,
    ATTRIBUTE_REQNTID = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_MIN_STACK_SIZE = 0x12,
    ATTRIBUTE_BINDLESS_TEXTURE_BANK = 0x15,
    ATTRIBUTE_BINDLESS_SURFACE_BANK = 0x16,
    ATTRIBUTE_KPARAM_INFO = 0x17,
    ATTRIBUTE_CBANK_PARAM_SIZE = 0x19,
    ATTRIBUTE_MAXREG_COUNT = 0x1b,
    ATTRIBUTE_EXIT_INSTR_OFFSETS = 0x1c,
    ATTRIBUTE_COOP_GROUP_INSTR_OFFSETS = 0x28,
    ATTRIBUTE_COOP_GROUP_MASK_REGIDS = 0x29,
    ATTRIBUTE_REGCOUNT = 0x2f,
    ATTRIBUTE_SW_WAR = 0x36,
    ATTRIBUTE_CUDA_API_VERSION = 0x37,
    ATTRIBUTE_CTA_PER_CLUSTER = 0x3d,
    ATTRIBUTE_EXPLICIT_CLUSTER = 0x3e,
    ATTRIBUTE_MAX_CLUSTER_RANK = 0x3f,
    ATTRIBUTE_KPARAM_INFO_V2 = 0x45,
    ATTRIBUTE_NUM_BARRIERS = 0x4c,
    ATTRIBUTE_REG_RECONFIG = 0x54,
    ATTRIBUTE_BLOCKS_ARE_CLUSTERS = 0x5b,
};

enum compat_attribute { COMPAT_ISA_CLASS = 0x02, COMPAT_ACCELERATOR_TARGET = 0x09 };

/* The payload of KPARAM_INFO and KPARAM_INFO_V2. */
struct parameter_attribute {
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t packed;
};

enum {
    PARAMETER_SIZE_SHIFT = 18,
    PARAMETER_IN_BANK = 0x1f << 12,
    PARAMETER_V2_SIZE_MASK = 0xffff,
    PARAMETER_V1_MAX_BYTES = 4352, /* a kernel with more uses KPARAM_INFO_V2 */
};

/* The payload of PARAM_CBANK. */
struct parameter_bank_attribute {
    uint32_t symbol;
    uint16_t base, size;
};

/* .nv.callgraph holds four lists of these. Each opens with caller 0 and its own number. */
struct call_edge {
    uint32_t caller, callee;
};

enum { CALL_LIST_DIRECT = -1, CALL_LIST_LAST = -4 };

#define NOTE_OWNER "NVIDIA Corp" /* names the format, not the author */

struct note_header {
    Elf64_Nhdr sizes;
    char owner[sizeof NOTE_OWNER];
};

/* .note.nv.cuinfo */
struct target_note {
    struct note_header header;
    uint16_t version, ptx_architecture;
    uint32_t toolkit;
};
