/* What follows the dots in a mnemonic. All zero is the plain instruction; opcodes.def says which opcode takes what.
 * The values are ours: the table maps them to each opcode's bits. */
#pragma once

#include <stdint.h>

/* Zero asks for the opcode's default. Decoding always names the type. */
enum sass_type {
    SASS_TYPE_DEFAULT,
    SASS_U8,
    SASS_S8,
    SASS_U16,
    SASS_S16,
    SASS_U32,
    SASS_S32,
    SASS_U64,
    SASS_S64,
    SASS_U128,
    SASS_U2,
    SASS_S2,
    SASS_U4,
    SASS_S4,
    SASS_U16X2,
    SASS_S16X2,
    SASS_U8X4,
    SASS_S8X4,
    SASS_F16,
    SASS_BF16,
    SASS_TF32,
    SASS_F32,
    SASS_F64,
    SASS_E4M3,
    SASS_E5M2,
    SASS_F16X2,
    SASS_F16X4,
    SASS_F16X8,
    SASS_BF16X2,
    SASS_BF16X4,
    SASS_BF16X8,
    SASS_F32X2,
    SASS_F32X4,
    SASS_TYPE_COUNT
};

/* To nearest even, down, up, towards zero. F2I and FRND print the last three as FLOOR, CEIL and TRUNC. */
enum sass_round { SASS_RN, SASS_RM, SASS_RP, SASS_RZ };

/* Up to SASS_COMPARE_T, bits 0 to 3 say whether less, equal, greater and unordered give true. */
enum sass_compare {
    SASS_COMPARE_F,
    SASS_COMPARE_LT,
    SASS_COMPARE_EQ,
    SASS_COMPARE_LE,
    SASS_COMPARE_GT,
    SASS_COMPARE_NE,
    SASS_COMPARE_GE,
    SASS_COMPARE_NUM,
    SASS_COMPARE_NAN,
    SASS_COMPARE_LTU,
    SASS_COMPARE_EQU,
    SASS_COMPARE_LEU,
    SASS_COMPARE_GTU,
    SASS_COMPARE_NEU,
    SASS_COMPARE_GEU,
    SASS_COMPARE_T,
    SASS_COMPARE_MIN,
    SASS_COMPARE_MAX, /* DSETP has these in place of F and T */
};

/* How a comparison joins its predicate source. */
enum sass_logic { SASS_AND, SASS_OR, SASS_XOR };

/* The consistency of a memory access. PTX's .cta and .cluster are STRONG_SM and STRONG_GPU. */
enum sass_order {
    SASS_WEAK,
    SASS_READ_ONLY,
    SASS_STRONG_SM,
    SASS_STRONG_GPU,
    SASS_STRONG_SYS,
    SASS_MMIO_GPU,
    SASS_MMIO_SYS,
    SASS_STRONG_SM_PRIVATE,
    SASS_STRONG_GPU_PRIVATE,
    SASS_READ_ONLY_PRIVATE,
    SASS_READ_ONLY_CTA,
    SASS_READ_ONLY_CTA_PRIVATE,
    SASS_READ_ONLY_SM,
    SASS_READ_ONLY_SM_PRIVATE,
    SASS_READ_ONLY_VC,
    SASS_READ_ONLY_VC_PRIVATE,
    SASS_READ_ONLY_GPU,
    SASS_WEAK_CTA, /* sm_75 gives a scope to every access. These are the ones that it does not use for the above */
    SASS_WEAK_GPU,
    SASS_STRONG_WHOLE_SM,
};

enum sass_scope { SASS_SCOPE_CTA, SASS_SCOPE_SM, SASS_SCOPE_GPU, SASS_SCOPE_SYS, SASS_SCOPE_VC };

enum sass_eviction {
    SASS_EVICT_NORMAL,
    SASS_EVICT_FIRST,
    SASS_EVICT_LAST,
    SASS_EVICT_LAST_USE,
    SASS_EVICT_UNCHANGED,
    SASS_NO_ALLOCATE,
};

enum sass_prefetch { SASS_PREFETCH_NONE, SASS_PREFETCH_64, SASS_PREFETCH_128, SASS_PREFETCH_256 };

/* Rows, columns and depth of a warp's matrix product. */
enum sass_shape {
    SASS_M8N8K4,
    SASS_M8N8K16,
    SASS_M8N8K32,
    SASS_M8N8K64,
    SASS_M8N8K128,
    SASS_M16N8K4,
    SASS_M16N8K8,
    SASS_M16N8K16,
    SASS_M16N8K32,
    SASS_M16N8K64,
    SASS_M16N8K128,
    SASS_M16N8K256,
};

enum sass_dimension {
    SASS_1D,
    SASS_2D,
    SASS_3D,
    SASS_4D,
    SASS_5D,
    SASS_CUBE,
    SASS_1D_ARRAY,
    SASS_2D_ARRAY,
    SASS_CUBE_ARRAY,
    SASS_1D_BUFFER,
};

/* The values of `mode` and `submode`, by opcode. */
enum sass_mufu_mode {
    SASS_MUFU_COS,
    SASS_MUFU_SIN,
    SASS_MUFU_EX2,
    SASS_MUFU_LG2,
    SASS_MUFU_RCP,
    SASS_MUFU_RSQ,
    SASS_MUFU_RCP64H,
    SASS_MUFU_RSQ64H,
    SASS_MUFU_SQRT,
    SASS_MUFU_TANH,
};
enum sass_fmul_mode {
    SASS_SCALE_NONE,
    SASS_SCALE_D2,
    SASS_SCALE_D4,
    SASS_SCALE_D8,
    SASS_SCALE_M2,
    SASS_SCALE_M4,
    SASS_SCALE_M8
};
enum sass_idp_mode { SASS_IDP_4A, SASS_IDP_2A_LO, SASS_IDP_2A_HI };
enum sass_prmt_mode {
    SASS_PRMT_INDEX,
    SASS_PRMT_F4E,
    SASS_PRMT_B4E,
    SASS_PRMT_RC8,
    SASS_PRMT_ECL,
    SASS_PRMT_ECR,
    SASS_PRMT_RC16
};
enum sass_f2fp_mode {
    SASS_PACK_AB,
    SASS_PACK_B,
    SASS_MERGE_C,
    SASS_PACK_AB_MERGE_C,
    SASS_UNPACK_B,
    SASS_UNPACK_B_MERGE_C
};
enum sass_vote_mode { SASS_VOTE_ALL, SASS_VOTE_ANY, SASS_VOTE_EQ }; /* MATCH too */
enum sass_shfl_mode { SASS_SHFL_IDX, SASS_SHFL_UP, SASS_SHFL_DOWN, SASS_SHFL_BFLY };
enum sass_ldc_mode { SASS_LDC_IA, SASS_LDC_IL, SASS_LDC_IS, SASS_LDC_ISL };

/* Atomics, reductions and REDUX. CAST gives 1 if it swapped; POPC_INC adds the number of lanes. */
enum sass_atomic_mode {
    SASS_ATOMIC_ADD,
    SASS_ATOMIC_MIN,
    SASS_ATOMIC_MAX,
    SASS_ATOMIC_INC,
    SASS_ATOMIC_DEC,
    SASS_ATOMIC_AND,
    SASS_ATOMIC_OR,
    SASS_ATOMIC_XOR,
    SASS_ATOMIC_EXCH,
    SASS_ATOMIC_CAS,
    SASS_ATOMIC_CAST,
    SASS_ATOMIC_CAST_SPIN,
    SASS_ATOMIC_POPC_INC,
    SASS_ATOMIC_ARRIVE, /* at an mbarrier, before sm_90 */
};
enum sass_stride { SASS_X1, SASS_X4 = 2, SASS_X8, SASS_X16 }; /* the submode of LDS, STS and ATOMS, as a shift */
enum sass_qspc_mode { SASS_SPACE_GLOBAL, SASS_SPACE_LOCAL, SASS_SPACE_SHARED, SASS_SPACE_CLUSTER };
enum sass_cctl_mode {
    SASS_CCTL_PF1,
    SASS_CCTL_PF2,
    SASS_CCTL_WB,
    SASS_CCTL_IV,
    SASS_CCTL_IVALL,
    SASS_CCTL_RS,
    SASS_CCTL_IVALLP,
    SASS_CCTL_WBALL,
    SASS_CCTL_WBALLP,
    SASS_CCTL_PML2,
    SASS_CCTL_DML2,
    SASS_CCTL_RML2,
}; /* UTMACCTL too */
enum sass_membar_mode { SASS_MEMBAR_SC, SASS_MEMBAR_ALL, SASS_MEMBAR_MMIO, SASS_MEMBAR_PLAIN };
enum sass_fence_mode { SASS_FENCE_ASYNC_SHARED, SASS_FENCE_ASYNC_GLOBAL };
enum sass_arrives_mode { SASS_ARRIVES_TRANSCNT, SASS_ARRIVES_ARVCNT };
enum sass_syncs_mode {
    SASS_SYNCS_ARRIVE,
    SASS_SYNCS_ARRIVE_RED,
    SASS_SYNCS_PHASECHK,
    SASS_SYNCS_TRYWAIT,
    SASS_SYNCS_EXCH,
    SASS_SYNCS_CAS,
    SASS_SYNCS_LD,
    SASS_SYNCS_CCTL_IV,
    SASS_SYNCS_CCTL_WB,
    SASS_SYNCS_CCTL_IVALL,
    SASS_SYNCS_CCTL_WBALL,
};

/* What an arrival adds: A arrivals and T transaction bytes, each 0, 1 or the register (R; X takes it away). */
enum sass_syncs_submode {
    SASS_SYNCS_A1TR,
    SASS_SYNCS_A1T0,
    SASS_SYNCS_A0T1,
    SASS_SYNCS_A0TR,
    SASS_SYNCS_A0TX,
    SASS_SYNCS_ART0
};
enum sass_bulk_mode { SASS_BULK_SHARED_FROM_GLOBAL, SASS_BULK_GLOBAL_FROM_SHARED, SASS_BULK_SHARED_FROM_SHARED };
enum sass_warpgroup_mode { SASS_WARPGROUP_ARRIVE, SASS_WARPGROUP_DEPBAR, SASS_WARPGROUP_WAIT };
enum sass_lod_mode { SASS_LOD_AUTO, SASS_LOD_ZERO, SASS_LOD_BIAS, SASS_LOD_LEVEL };
enum sass_txq_mode { SASS_TXQ_DIMENSION, SASS_TXQ_TEXTURE_TYPE, SASS_TXQ_SAMPLER_POSITION };
enum sass_surface_submode { SASS_SURFACE_CLAMP, SASS_SURFACE_IGNORE, SASS_SURFACE_TRAP };
enum sass_bra_mode { SASS_BRA_PLAIN, SASS_BRA_U, SASS_BRA_DIV, SASS_BRA_CONV };
enum sass_bra_submode { SASS_BRA_ALL, SASS_BRA_ANY };
enum sass_warpsync_mode { SASS_WARPSYNC_PLAIN, SASS_WARPSYNC_EXCLUSIVE, SASS_WARPSYNC_COLLECTIVE };
enum sass_bpt_mode { SASS_BPT_TRAP, SASS_BPT_INT, SASS_BPT_PAUSE, SASS_BPT_DRAIN };
enum sass_bar_mode {
    SASS_BAR_SYNC,
    SASS_BAR_ARV,
    SASS_BAR_RED_POPC,
    SASS_BAR_RED_AND,
    SASS_BAR_RED_OR,
    SASS_BAR_SYNCALL
};
enum sass_depbar_mode { SASS_DEPBAR_LE, SASS_DEPBAR_DRAIN };
enum sass_setmaxreg_mode { SASS_SETMAXREG_DEALLOC, SASS_SETMAXREG_TRY_ALLOC };

/* The modifiers that are on or off. */
#define SASS_FLAG(bit) ((uint64_t)1 << (bit))
#define SASS_FTZ SASS_FLAG(0)        /* subnormal inputs and results become zero */
#define SASS_FMZ SASS_FLAG(1)        /* FTZ, and zero times anything is zero */
#define SASS_SAT SASS_FLAG(2)        /* clamp to [0, 1], or to an integer's range */
#define SASS_RELU SASS_FLAG(3)       /* a negative result becomes zero */
#define SASS_SATFINITE SASS_FLAG(4)  /* infinity becomes the largest finite value */
#define SASS_KEEP_NAN SASS_FLAG(5)   /* .NAN: a minimum or maximum with a NaN is NaN */
#define SASS_XORSIGN SASS_FLAG(6)    /* the result's sign is the XOR of the sources' signs */
#define SASS_NTZ SASS_FLAG(7)        /* NaN converts to zero */
#define SASS_X SASS_FLAG(8)          /* the upper part of a wider sum or comparison */
#define SASS_HI SASS_FLAG(9)         /* the high half of a 64-bit shift */
#define SASS_SX32 SASS_FLAG(10)      /* LEA.HI: the high half is the sign of a */
#define SASS_RIGHT SASS_FLAG(11)     /* SHF.R */
#define SASS_WRAP SASS_FLAG(12)      /* .W: the amount wraps instead of being clamped */
#define SASS_SH SASS_FLAG(13)        /* FLO gives the shift that brings the bit to the top */
#define SASS_PAND SASS_FLAG(14)      /* LOP3's predicate is joined by AND */
#define SASS_ACC SASS_FLAG(15)       /* the four differences are summed */
#define SASS_BF SASS_FLAG(16)        /* true is 1.0 instead of all ones */
#define SASS_H_AND SASS_FLAG(17)     /* both halves must compare true */
#define SASS_E SASS_FLAG(18)         /* the address has 64 bits */
#define SASS_BASE32 SASS_FLAG(19)    /* with E and a uniform address: the base register is a 32-bit offset */
#define SASS_BYPASS SASS_FLAG(20)    /* past L1 */
#define SASS_ZFILL SASS_FLAG(21)     /* the address's low bits count trailing bytes to fill with zeros */
#define SASS_TRANSPOSE SASS_FLAG(22) /* of the matrix, or of A */
#define SASS_TRANSPOSE_B SASS_FLAG(23)
#define SASS_SPARSE SASS_FLAG(24)
#define SASS_COMMIT SASS_FLAG(25)   /* gsb0: this product ends a group */
#define SASS_NEGATE_A SASS_FLAG(26) /* of a warpgroup's product */
#define SASS_NEGATE_B SASS_FLAG(27)
#define SASS_MULTICAST SASS_FLAG(28)
#define SASS_IM2COL SASS_FLAG(29)
#define SASS_ABS SASS_FLAG(30)   /* the target is an address */
#define SASS_CLEAR SASS_FLAG(31) /* BMOV empties the barrier that it reads; NANOSLEEP cancels its timer */
#define SASS_NDV SASS_FLAG(32)   /* the quad counts as converged */
#define SASS_R2UR_OR SASS_FLAG(33)
#define SASS_AOFFI SASS_FLAG(34) /* a texture access has texel offsets */
#define SASS_DEPTH_COMPARE SASS_FLAG(35)
#define SASS_MULTISAMPLE SASS_FLAG(36)
#define SASS_NODEP SASS_FLAG(37)
#define SASS_BYTE_ADDRESS SASS_FLAG(38) /* .BA: a surface's x counts bytes */
#define SASS_FORMATTED SASS_FLAG(39)    /* .P: a store converts `part` + 1 channels to the surface's format */
#define SASS_SCALAR SASS_FLAG(40)       /* .SCR: a texture's arguments are split evenly between a and b */
#define SASS_DROP SASS_FLAG(41)         /* .OPTOUT: the arrival also lowers the count of later phases */
#define SASS_NO_COMPLETE SASS_FLAG(42)  /* .TMASK: the arrival gives the pending count */
#define SASS_BLOCKING SASS_FLAG(43)     /* BAR without .DEFER_BLOCKING */
#define SASS_FLUSH SASS_FLAG(44)
#define SASS_WAKE_ON_SYNCS SASS_FLAG(45) /* a transaction barrier may end the sleep */
#define SASS_CLAMP_LEVEL SASS_FLAG(46)   /* .CL */
#define SASS_OOB SASS_FLAG(47)           /* a factor that a tensor copy found out of bounds makes the result zero */
#define SASS_RANDOM SASS_FLAG(48)        /* NANOSLEEP.RAND */
#define SASS_WHOLE_WARP SASS_FLAG(49)    /* NANOSLEEP.WARP */
#define SASS_MAGNITUDE SASS_FLAG(56)     /* CREDUX compares absolute values */

/* These change no result. */
#define SASS_NAMED_POLICY SASS_FLAG(50)   /* sm_80 to sm_89: the descriptor is not the default one */
#define SASS_POLICY_FOLLOWS SASS_FLAG(51) /* LDGSTS: the register after the shared uniform holds one */
#define SASS_SAME_ADDRESS SASS_FLAG(52)   /* LDS.U: many lanes read one word */
#define SASS_COUNTS_DEPTH SASS_FLAG(53)   /* a call or return changes a count that only a debugger reads */
#define SASS_RELIABLE SASS_FLAG(54)       /* these two say what ptxas knows of a convergence barrier */
#define SASS_RECONVERGENT SASS_FLAG(55)
#define SASS_HINTS                                                                                     \
    (SASS_RELIABLE | SASS_RECONVERGENT | SASS_COUNTS_DEPTH | SASS_NAMED_POLICY | SASS_POLICY_FOLLOWS | \
     SASS_SAME_ADDRESS)

struct sass_modifiers {
    uint64_t flags;
    uint8_t type, source_type, second_type; /* enum sass_type */
    uint8_t mode, submode;
    uint8_t round, compare, logic, order, scope, eviction, prefetch, shape, dimension; /* the enums of these names */
    uint8_t part;                                                                      /* a byte or channel, from 0 */
    uint8_t columns; /* of a warpgroup's product, in eights */
};
