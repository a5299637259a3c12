/* The vocabulary of PTX, as tables. SM is the oldest `.target` that has the word, VERSION the oldest `.version`
 * (10 * major + minor); 0 means any that is still in use. */
#pragma once

#include "util/macros.h"

/* clang-format off */

/* X(NAME, text, SM, VERSION) */
#define PTX_OPCODES(X) \
    X(ABS, "abs", 0, 0) X(ACTIVEMASK, "activemask", 30, 62) X(ADD, "add", 0, 0) X(ADDC, "addc", 0, 0) \
    X(ALLOCA, "alloca", 52, 73) X(AND, "and", 0, 0) X(APPLYPRIORITY, "applypriority", 80, 74) X(ATOM, "atom", 0, 0) \
    X(BAR, "bar", 0, 0) X(BARRIER, "barrier", 30, 60) X(BFE, "bfe", 0, 0) X(BFI, "bfi", 0, 0) \
    X(BFIND, "bfind", 0, 0) X(BMSK, "bmsk", 70, 76) X(BRA, "bra", 0, 0) X(BREV, "brev", 0, 0) \
    X(BRKPT, "brkpt", 0, 0) X(BRX, "brx", 30, 60) X(CALL, "call", 0, 0) X(CLMAD, "clmad", 80, 93) \
    X(CLZ, "clz", 0, 0) X(CNOT, "cnot", 0, 0) \
    X(COPYSIGN, "copysign", 0, 0) X(COS, "cos", 0, 0) X(CP, "cp", 80, 70) X(CREATEPOLICY, "createpolicy", 80, 74) \
    X(CVT, "cvt", 0, 0) X(CVTA, "cvta", 0, 0) X(DISCARD, "discard", 80, 74) X(DIV, "div", 0, 0) \
    X(DP2A, "dp2a", 61, 50) X(DP4A, "dp4a", 61, 50) X(ELECT, "elect", 90, 80) X(EX2, "ex2", 0, 0) \
    X(EXIT, "exit", 0, 0) X(FENCE, "fence", 70, 60) X(FMA, "fma", 0, 0) X(FNS, "fns", 30, 60) \
    X(GETCTARANK, "getctarank", 90, 78) X(GRIDDEPCONTROL, "griddepcontrol", 90, 78) X(ISSPACEP, "isspacep", 0, 0) \
    X(ISTYPEP, "istypep", 30, 40) X(LD, "ld", 0, 0) X(LDMATRIX, "ldmatrix", 75, 65) X(LDU, "ldu", 0, 0) \
    X(LG2, "lg2", 0, 0) X(LOP3, "lop3", 50, 43) X(MAD, "mad", 0, 0) X(MAD24, "mad24", 0, 0) X(MADC, "madc", 0, 0) \
    X(MAPA, "mapa", 90, 78) X(MATCH, "match", 70, 60) X(MAX, "max", 0, 0) X(MBARRIER, "mbarrier", 80, 70) \
    X(MEMBAR, "membar", 0, 0) X(MIN, "min", 0, 0) X(MMA, "mma", 70, 64) X(MOV, "mov", 0, 0) \
    X(MOVMATRIX, "movmatrix", 75, 78) X(MUL, "mul", 0, 0) X(MUL24, "mul24", 0, 0) X(MULTIMEM, "multimem", 90, 81) \
    X(NANOSLEEP, "nanosleep", 70, 62) X(NEG, "neg", 0, 0) X(NOT, "not", 0, 0) X(OR, "or", 0, 0) \
    X(PMEVENT, "pmevent", 0, 0) X(POPC, "popc", 0, 0) X(PREFETCH, "prefetch", 0, 0) X(PREFETCHU, "prefetchu", 0, 0) \
    X(PRMT, "prmt", 0, 0) X(RCP, "rcp", 0, 0) X(RED, "red", 0, 0) X(REDUX, "redux", 80, 70) X(REM, "rem", 0, 0) \
    X(RET, "ret", 0, 0) X(RSQRT, "rsqrt", 0, 0) X(SAD, "sad", 0, 0) X(SELP, "selp", 0, 0) X(SET, "set", 0, 0) \
    X(SETMAXNREG, "setmaxnreg", 90, 80) X(SETP, "setp", 0, 0) X(SHF, "shf", 32, 31) X(SHFL, "shfl", 30, 30) \
    X(SHL, "shl", 0, 0) X(SHR, "shr", 0, 0) X(SIN, "sin", 0, 0) X(SLCT, "slct", 0, 0) X(SQRT, "sqrt", 0, 0) \
    X(ST, "st", 0, 0) X(STACKRESTORE, "stackrestore", 52, 73) X(STACKSAVE, "stacksave", 52, 73) \
    X(STMATRIX, "stmatrix", 90, 78) X(SUB, "sub", 0, 0) X(SUBC, "subc", 0, 0) X(SULD, "suld", 0, 0) \
    X(SUQ, "suq", 0, 0) X(SURED, "sured", 0, 0) X(SUST, "sust", 0, 0) X(SZEXT, "szext", 70, 76) \
    X(TANH, "tanh", 75, 70) X(TCGEN05, "tcgen05", 100, 86) \
    X(TENSORMAP, "tensormap", 90, 83) X(TESTP, "testp", 0, 0) X(TEX, "tex", 0, 0) \
    X(TLD4, "tld4", 0, 0) X(TRAP, "trap", 0, 0) X(TXQ, "txq", 0, 0) \
    X(VABSDIFF, "vabsdiff", 0, 0) X(VABSDIFF2, "vabsdiff2", 0, 0) X(VABSDIFF4, "vabsdiff4", 0, 0) \
    X(VADD, "vadd", 0, 0) X(VADD2, "vadd2", 0, 0) X(VADD4, "vadd4", 0, 0) \
    X(VAVRG2, "vavrg2", 0, 0) X(VAVRG4, "vavrg4", 0, 0) X(VMAD, "vmad", 0, 0) \
    X(VMAX, "vmax", 0, 0) X(VMAX2, "vmax2", 0, 0) X(VMAX4, "vmax4", 0, 0) \
    X(VMIN, "vmin", 0, 0) X(VMIN2, "vmin2", 0, 0) X(VMIN4, "vmin4", 0, 0) X(VOTE, "vote", 0, 0) \
    X(VSET, "vset", 0, 0) X(VSET2, "vset2", 0, 0) X(VSET4, "vset4", 0, 0) X(VSHL, "vshl", 0, 0) X(VSHR, "vshr", 0, 0) \
    X(VSUB, "vsub", 0, 0) X(VSUB2, "vsub2", 0, 0) X(VSUB4, "vsub4", 0, 0) \
    X(WGMMA, "wgmma", 90, 80) X(WMMA, "wmma", 70, 60) X(XOR, "xor", 0, 0)

/* X(NAME, text, class, bits, SM) */
#define PTX_TYPES(X) \
    X(PRED, "pred", PREDICATE, 1, 0) \
    X(B8, "b8", BITS, 8, 0) X(B16, "b16", BITS, 16, 0) X(B32, "b32", BITS, 32, 0) X(B64, "b64", BITS, 64, 0) \
    X(B128, "b128", BITS, 128, 70) \
    X(U8, "u8", UNSIGNED, 8, 0) X(U16, "u16", UNSIGNED, 16, 0) X(U32, "u32", UNSIGNED, 32, 0) \
    X(U64, "u64", UNSIGNED, 64, 0) \
    X(S8, "s8", SIGNED, 8, 0) X(S16, "s16", SIGNED, 16, 0) X(S32, "s32", SIGNED, 32, 0) X(S64, "s64", SIGNED, 64, 0) \
    X(F16, "f16", FLOAT, 16, 0) X(F16X2, "f16x2", FLOAT, 32, 53) X(F32, "f32", FLOAT, 32, 0) \
    X(F64, "f64", FLOAT, 64, 0) X(BF16, "bf16", FLOAT, 16, 80) X(BF16X2, "bf16x2", FLOAT, 32, 80) \
    X(TF32, "tf32", FLOAT, 32, 80) X(E4M3, "e4m3", FLOAT, 8, 89) X(E5M2, "e5m2", FLOAT, 8, 89) \
    X(E4M3X2, "e4m3x2", FLOAT, 16, 89) X(E5M2X2, "e5m2x2", FLOAT, 16, 89) \
    X(U16X2, "u16x2", UNSIGNED, 32, 90) X(S16X2, "s16x2", SIGNED, 32, 90) \
    X(B1, "b1", BITS, 1, 0) X(U2, "u2", UNSIGNED, 2, 0) X(S2, "s2", SIGNED, 2, 0) X(U4, "u4", UNSIGNED, 4, 0) \
    X(S4, "s4", SIGNED, 4, 0) X(B1024, "b1024", BITS, 1024, 90) X(F32X2, "f32x2", FLOAT, 64, 100) \
    X(TEXREF, "texref", OPAQUE, 64, 0) X(SAMPLERREF, "samplerref", OPAQUE, 64, 0) X(SURFREF, "surfref", OPAQUE, 64, 0)

/* X(NAME, text, SM). Each line starts a group, and the lowering relies on the order within a group. */
#define PTX_MODIFIERS(X) \
    X(RN, "rn", 0) X(RM, "rm", 0) X(RP, "rp", 0) X(RZ, "rz", 0) X(RNA, "rna", 80) \
    X(RNI, "rni", 0) X(RMI, "rmi", 0) X(RPI, "rpi", 0) X(RZI, "rzi", 0) \
    X(FTZ, "ftz", 0) X(NOFTZ, "noftz", 0) X(SAT, "sat", 0) X(SATFINITE, "satfinite", 0) X(RELU, "relu", 80) \
        X(APPROX, "approx", 0) X(FULL, "full", 0) X(KEEP_NAN, "NaN", 80) X(XORSIGN, "xorsign", 86) X(ABS, "abs", 0) \
        X(OOB, "oob", 90) X(CC, "cc", 0) X(PACK, "pack", 72) X(SHIFTAMT, "shiftamt", 0) X(UNI, "uni", 0) \
        X(TURNS, "2pi", 0) \
    X(LT, "lt", 0) X(EQ, "eq", 0) X(LE, "le", 0) X(GT, "gt", 0) X(NE, "ne", 0) X(GE, "ge", 0) X(NUM, "num", 0) \
        X(NAN, "nan", 0) X(LTU, "ltu", 0) X(EQU, "equ", 0) X(LEU, "leu", 0) X(GTU, "gtu", 0) X(NEU, "neu", 0) \
        X(GEU, "geu", 0) X(LS, "ls", 0) X(HS, "hs", 0) X(LO, "lo", 0) X(HI, "hi", 0) X(WIDE, "wide", 0) \
    X(ADD, "add", 0) X(MIN, "min", 0) X(MAX, "max", 0) X(INC, "inc", 0) X(DEC, "dec", 0) X(AND, "and", 0) \
        X(OR, "or", 0) X(XOR, "xor", 0) X(EXCH, "exch", 0) X(CAS, "cas", 0) X(POPC, "popc", 0) \
    X(FINITE, "finite", 0) X(INFINITE, "infinite", 0) X(NUMBER, "number", 0) X(NOTANUMBER, "notanumber", 0) \
        X(NORMAL, "normal", 0) X(SUBNORMAL, "subnormal", 0) \
    X(L, "l", 0) X(R, "r", 0) \
    X(CLAMP, "clamp", 0) X(WRAP, "wrap", 0) \
    X(F4E, "f4e", 0) X(B4E, "b4e", 0) X(RC8, "rc8", 0) X(ECL, "ecl", 0) X(ECR, "ecr", 0) X(RC16, "rc16", 0) \
    X(PO, "po", 0) X(SHR7, "shr7", 0) X(SHR15, "shr15", 0) \
    X(GLOBAL, "global", 0) X(CONST, "const", 0) X(LOCAL, "local", 0) X(PARAM, "param", 0) \
        X(PARAM_ENTRY, "param::entry", 0) X(PARAM_FUNC, "param::func", 0) X(SHARED, "shared", 0) \
        X(SHARED_CTA, "shared::cta", 0) X(SHARED_CLUSTER, "shared::cluster", 90) \
    X(V2, "v2", 0) X(V4, "v4", 0) X(V8, "v8", 90) \
    X(WEAK, "weak", 0) X(VOLATILE, "volatile", 0) X(RELAXED, "relaxed", 70) X(ACQUIRE, "acquire", 70) \
        X(RELEASE, "release", 70) X(ACQ_REL, "acq_rel", 70) X(SC, "sc", 70) X(MMIO, "mmio", 70) \
    X(CTA, "cta", 0) X(CLUSTER, "cluster", 90) X(GPU, "gpu", 0) X(SYS, "sys", 0) X(GL, "gl", 0) \
    X(CA, "ca", 0) X(CG, "cg", 0) X(CS, "cs", 0) X(LU, "lu", 0) X(CV, "cv", 0) X(WB, "wb", 0) X(WT, "wt", 0) \
        X(NC, "nc", 0) X(READ_ONLY_PROXY, "proxy::readonly", 90) \
    X(L1_EVICT_FIRST, "L1::evict_first", 70) X(L1_EVICT_NORMAL, "L1::evict_normal", 70) \
        X(L1_EVICT_LAST, "L1::evict_last", 70) X(L1_EVICT_UNCHANGED, "L1::evict_unchanged", 70) \
        X(L1_NO_ALLOCATE, "L1::no_allocate", 70) \
    X(L2_EVICT_UNCHANGED, "L2::evict_unchanged", 80) X(L2_EVICT_FIRST, "L2::evict_first", 80) \
        X(L2_EVICT_LAST, "L2::evict_last", 80) X(L2_EVICT_NORMAL, "L2::evict_normal", 80) \
    X(L2_64B, "L2::64B", 75) X(L2_128B, "L2::128B", 75) X(L2_256B, "L2::256B", 80) \
    X(L2_CACHE_HINT, "L2::cache_hint", 80) X(L1, "L1", 0) X(L2, "L2", 0) X(UNIFIED, "unified", 90) X(TO, "to", 0) \
        X(FRACTIONAL, "fractional", 0) X(RANGE, "range", 0) X(CVT, "cvt", 0) X(L1_32B, "L1::32B", 90) \
        X(VALID_ADDRESS, "valid_addr", 90) \
    X(PROXY, "proxy", 0) X(ALIAS, "alias", 0) X(ASYNC, "async", 0) X(TENSORMAP, "tensormap", 90) \
        X(TENSORMAP_GENERIC, "tensormap::generic", 90) X(ASYNC_GENERIC, "async::generic", 90) \
        X(MBARRIER_INIT, "mbarrier_init", 90) X(RESTRICT_CTA, "sync_restrict::shared::cta", 90) \
        X(RESTRICT_CLUSTER, "sync_restrict::shared::cluster", 90) \
        X(RESTRICT_CLUSTER_READS, "sync_restrict::shared::cluster::read", 90) \
        X(RESTRICT_READS, "sync_restrict::read", 90) X(RESTRICT_ASYNC, "sync_restrict::proxy::async", 90) \
    X(SYNC, "sync", 0) X(ALIGNED, "aligned", 0) X(ARRIVE, "arrive", 0) X(WAIT, "wait", 0) X(RED, "red", 0) \
        X(WARP, "warp", 0) X(MASK, "mask", 0) X(LAUNCH_DEPENDENTS, "launch_dependents", 0) \
    X(IDX, "idx", 0) X(UP, "up", 0) X(DOWN, "down", 0) X(BFLY, "bfly", 0) \
    X(ALL, "all", 0) X(ANY, "any", 0) X(BALLOT, "ballot", 0) \
    X(INIT, "init", 0) X(INVAL, "inval", 0) X(ARRIVE_DROP, "arrive_drop", 0) X(TEST_WAIT, "test_wait", 0) \
        X(TRY_WAIT, "try_wait", 90) X(PENDING_COUNT, "pending_count", 0) X(EXPECT_TX, "expect_tx", 90) \
        X(COMPLETE_TX, "complete_tx", 90) X(CHECK_LAYOUT, "check_layout", 90) X(NO_COMPLETE, "noComplete", 0) \
        X(PARITY, "parity", 0) X(LAYOUT_0, "layout::v0", 0) X(LAYOUT_1, "layout::v1", 90) \
        X(PRIMARY_PHASE, "phase_type::primary", 90) X(CONDITIONAL_PHASE, "phase_type::conditional", 90) \
        X(MBARRIER, "mbarrier", 0) X(NOINC, "noinc", 0) X(COMPLETE_TX_BYTES, "mbarrier::complete_tx::bytes", 90) \
    X(COMMIT_GROUP, "commit_group", 0) X(WAIT_GROUP, "wait_group", 0) X(WAIT_ALL, "wait_all", 0) X(READ, "read", 0) \
        X(BULK, "bulk", 90) X(BULK_GROUP, "bulk_group", 90) X(REDUCE, "reduce", 90) X(PREFETCH, "prefetch", 0) \
        X(TENSOR, "tensor", 90) X(TILE, "tile", 0) X(IM2COL, "im2col", 0) X(IM2COL_NO_OFFS, "im2col_no_offs", 0) \
        X(MULTICAST, "multicast::cluster", 90) X(MULTICAST_16, "multicast::cluster::16b", 90) \
        X(IGNORE_OOB, "ignore_oob", 90) X(REPLACE, "replace", 0) X(CP_FENCEPROXY, "cp_fenceproxy", 0) \
        X(QUERY, "query", 0) X(IS_LARGE, "alloc_class_large", 0) \
    X(SMALL_ALLOCATION, "alloc_small", 0) X(LARGE_ALLOCATION, "alloc_large", 0) X(SAME_ALLOCATION, "alloc_same", 0) \
    X(GLOBAL_ADDRESS, "global_address", 0) X(RANK, "rank", 0) X(BOX_DIM, "box_dim", 0) \
        X(GLOBAL_DIM, "global_dim", 0) X(GLOBAL_STRIDE, "global_stride", 0) X(ELEMENT_STRIDE, "element_stride", 0) \
        X(ELEMTYPE, "elemtype", 0) X(INTERLEAVE_LAYOUT, "interleave_layout", 0) X(SWIZZLE_MODE, "swizzle_mode", 0) \
        X(FILL_MODE, "fill_mode", 0) \
    X(A, "a", 0) X(B, "b", 0) X(C, "c", 0) X(D, "d", 0) X(G, "g", 0) X(P, "p", 0) \
    X(X1, "x1", 0) X(X2, "x2", 0) X(X4, "x4", 0) \
    X(ROW, "row", 0) X(COL, "col", 0) \
    X(TRANS, "trans", 0) X(LOAD, "load", 0) X(STORE, "store", 0) X(MMA, "mma", 0) X(MMA_ASYNC, "mma_async", 0) \
        X(FENCE, "fence", 0) X(SP, "sp", 80) X(SP_ORDERED, "sp::ordered_metadata", 80) \
    X(1D, "1d", 0) X(2D, "2d", 0) X(3D, "3d", 0) X(4D, "4d", 0) X(5D, "5d", 0) X(A1D, "a1d", 0) X(A2D, "a2d", 0) \
        X(CUBE, "cube", 0) X(ACUBE, "acube", 0) X(2DMS, "2dms", 0) X(A2DMS, "a2dms", 0) \
    X(BASE, "base", 0) X(LEVEL, "level", 0) X(GRAD, "grad", 0) X(TRAP, "trap", 0) X(ZERO, "zero", 0) \
    X(WIDTH, "width", 0) X(HEIGHT, "height", 0) X(DEPTH, "depth", 0) X(CHANNEL_DATA_TYPE, "channel_data_type", 0) \
        X(CHANNEL_ORDER, "channel_order", 0) X(NORMALIZED_COORDS, "normalized_coords", 0) \
        X(ARRAY_SIZE, "array_size", 0) X(NUM_MIPMAP_LEVELS, "num_mipmap_levels", 0) X(NUM_SAMPLES, "num_samples", 0) \
        X(MEMORY_LAYOUT, "memory_layout", 0) X(FORCE_UNNORMALIZED_COORDS, "force_unnormalized_coords", 0) \
        X(FILTER_MODE, "filter_mode", 0) X(ADDR_MODE_0, "addr_mode_0", 0) X(ADDR_MODE_1, "addr_mode_1", 0) \
        X(ADDR_MODE_2, "addr_mode_2", 0)

/* X(NAME, text, type, components, SM). Those with a count of minus N come numbered from 0 to N - 1. */
#define PTX_SPECIALS(X) \
    X(TID, "%tid", U32, 4, 0) X(NTID, "%ntid", U32, 4, 0) X(CTAID, "%ctaid", U32, 4, 0) \
    X(NCTAID, "%nctaid", U32, 4, 0) X(LANEID, "%laneid", U32, 1, 0) X(WARPID, "%warpid", U32, 1, 0) \
    X(NWARPID, "%nwarpid", U32, 1, 0) X(SMID, "%smid", U32, 1, 0) X(NSMID, "%nsmid", U32, 1, 0) \
    X(GRIDID, "%gridid", U64, 1, 0) X(LANEMASK_EQ, "%lanemask_eq", U32, 1, 0) \
    X(LANEMASK_LT, "%lanemask_lt", U32, 1, 0) X(LANEMASK_LE, "%lanemask_le", U32, 1, 0) \
    X(LANEMASK_GT, "%lanemask_gt", U32, 1, 0) X(LANEMASK_GE, "%lanemask_ge", U32, 1, 0) \
    X(CLOCK, "%clock", U32, 1, 0) X(CLOCK_HI, "%clock_hi", U32, 1, 0) X(CLOCK64, "%clock64", U64, 1, 0) \
    X(GLOBALTIMER, "%globaltimer", U64, 1, 0) X(GLOBALTIMER_LO, "%globaltimer_lo", U32, 1, 0) \
    X(GLOBALTIMER_HI, "%globaltimer_hi", U32, 1, 0) X(PM, "%pm", U32, -8, 0) X(ENVREG, "%envreg", U32, -32, 0) \
    X(PM0_64, "%pm0_64", U64, 1, 50) X(PM1_64, "%pm1_64", U64, 1, 50) X(PM2_64, "%pm2_64", U64, 1, 50) \
    X(PM3_64, "%pm3_64", U64, 1, 50) X(PM4_64, "%pm4_64", U64, 1, 50) X(PM5_64, "%pm5_64", U64, 1, 50) \
    X(PM6_64, "%pm6_64", U64, 1, 50) X(PM7_64, "%pm7_64", U64, 1, 50) \
    X(TOTAL_SMEM_SIZE, "%total_smem_size", U32, 1, 0) X(AGGR_SMEM_SIZE, "%aggr_smem_size", U32, 1, 90) \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size", U32, 1, 0) X(CURRENT_GRAPH_EXEC, "%current_graph_exec", U64, 1, 50) \
    X(RESERVED_SMEM_BEGIN, "%reserved_smem_offset_begin", U32, 1, 80) \
    X(RESERVED_SMEM_END, "%reserved_smem_offset_end", U32, 1, 80) \
    X(RESERVED_SMEM_CAP, "%reserved_smem_offset_cap", U32, 1, 80) \
    X(RESERVED_SMEM, "%reserved_smem_offset_", U32, -2, 80) \
    X(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster", PRED, 1, 90) X(CLUSTERID, "%clusterid", U32, 4, 90) \
    X(NCLUSTERID, "%nclusterid", U32, 4, 90) X(CLUSTER_CTAID, "%cluster_ctaid", U32, 4, 90) \
    X(CLUSTER_NCTAID, "%cluster_nctaid", U32, 4, 90) X(CLUSTER_CTARANK, "%cluster_ctarank", U32, 1, 90) \
    X(CLUSTER_NCTARANK, "%cluster_nctarank", U32, 1, 90) \
    X(BLOCK_MEMORY_OFFSET, "%perctamemoryoffset", U64, 1, 0) X(BLOCK_MEMORY_SIZE, "%perctamemorysize", U32, 1, 0)

/* X(NAME, text) */
#define PTX_DIRECTIVES(X) \
    X(VERSION, "version") X(TARGET, "target") X(ADDRESS_SIZE, "address_size") X(FILE, "file") X(LOC, "loc") \
    X(SECTION, "section") X(PRAGMA, "pragma") X(ALIAS, "alias") X(ENTRY, "entry") X(FUNC, "func") \
    X(VISIBLE, "visible") X(EXTERN, "extern") X(WEAK, "weak") X(COMMON, "common") \
    X(REG, "reg") X(GLOBAL, "global") X(CONST, "const") X(LOCAL, "local") X(PARAM, "param") X(SHARED, "shared") \
    X(TEX, "tex") X(ALIGN, "align") X(ATTRIBUTE, "attribute") X(MANAGED, "managed") X(UNIFIED, "unified") \
    X(PTR, "ptr") X(V2, "v2") X(V4, "v4") \
    X(MAXNREG, "maxnreg") X(MAXNTID, "maxntid") X(REQNTID, "reqntid") X(MINNCTAPERSM, "minnctapersm") \
    X(MAXNCTAPERSM, "maxnctapersm") X(REQNCTAPERCLUSTER, "reqnctapercluster") X(EXPLICITCLUSTER, "explicitcluster") \
    X(MAXCLUSTERRANK, "maxclusterrank") X(BLOCKSARECLUSTERS, "blocksareclusters") X(NORETURN, "noreturn") \
    X(ABI_PRESERVE, "abi_preserve") X(ABI_PRESERVE_CONTROL, "abi_preserve_control") \
    X(BRANCHTARGETS, "branchtargets") X(CALLTARGETS, "calltargets") X(CALLPROTOTYPE, "callprototype") \
    X(LANGUAGE, "language") X(MINPERCTAMEMORY, "minperctamemory") X(LOC_INTERMEDIATE, "loc_intermediate") \
    X(INTERMEDIATE_SOURCE, "nv_intermediate_source_section")

#define PTX_OPCODE_ITEM(name, ...) PTX_##name,
#define PTX_TYPE_ITEM(name, ...) TYPE_##name,
#define PTX_MODIFIER_ITEM(name, ...) DOT_##name,
#define PTX_SPECIAL_ITEM(name, ...) SPECIAL_##name,
#define PTX_DIRECTIVE_ITEM(name, ...) DIRECTIVE_##name,

/* PTX_LABEL is the place of a label among the instructions. */
enum ptx_opcode { PTX_NO_OPCODE, PTX_OPCODES(PTX_OPCODE_ITEM) PTX_LABEL, PTX_OPCODE_COUNT };
enum ptx_type { TYPE_NONE, PTX_TYPES(PTX_TYPE_ITEM) TYPE_COUNT };
enum ptx_modifier { DOT_NONE, PTX_MODIFIERS(PTX_MODIFIER_ITEM) DOT_COUNT };
enum ptx_special { SPECIAL_NONE, PTX_SPECIALS(PTX_SPECIAL_ITEM) SPECIAL_COUNT };
enum ptx_directive { DIRECTIVE_NONE, PTX_DIRECTIVES(PTX_DIRECTIVE_ITEM) DIRECTIVE_COUNT };

/* clang-format on */

_Static_assert(PTX_OPCODE_COUNT <= 256, "an opcode fits a byte");
_Static_assert(TYPE_COUNT <= 64, "a set of types fits a 64-bit mask");

enum ptx_type_class {
    CLASS_NONE,
    CLASS_PREDICATE,
    CLASS_BITS,
    CLASS_UNSIGNED,
    CLASS_SIGNED,
    CLASS_FLOAT,
    CLASS_OPAQUE
};

/* One row of any of the tables; each table fills the fields that it has. */
struct ptx_word {
    const char *text;
    uint8_t oldest_target, oldest_version;
    uint8_t type_class, type;
    int8_t components;
    uint16_t bits;
};

extern const struct ptx_word ptx_opcodes[PTX_OPCODE_COUNT], ptx_types[TYPE_COUNT], ptx_modifiers[DOT_COUNT],
    ptx_specials[SPECIAL_COUNT], ptx_directives[DIRECTIVE_COUNT];

static inline unsigned type_bits(enum ptx_type type)
{
    return ptx_types[type].bits;
}

static inline unsigned type_bytes(enum ptx_type type)
{
    return ptx_types[type].bits / 8;
}

static inline bool is_signed(enum ptx_type type)
{
    return ptx_types[type].type_class == CLASS_SIGNED;
}

static inline bool is_float(enum ptx_type type)
{
    return ptx_types[type].type_class == CLASS_FLOAT;
}
