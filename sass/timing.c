/* How far apart two instructions must be. The hardware checks none of this for fixed-latency results.
 * docs/sass.md says where the figures come from. */
#include "sass/sass.h"

/* Instructions that time alike. */
enum unit {
    ALU,
    FMA,
    IMAD,
    WIDE, /* IMAD.WIDE and IMAD.HI */
    F16,
    F64,
    HALF_ON_F64,
    MMA,
    R2UR,
    QUEUED, /* everything that has a scoreboard, and control */
    UNIFORM,
    UNIFORM_LOAD, /* ULDC, UMOV, VOTEU and ELECT */
    UNIT_COUNT
};

/* Bits of sass_use.variant: a matrix product that takes half as many steps, and HADD2.F32. */
enum { SHORT_MMA = SASS_ODD_REGISTER << 1, WIDENS_HALF = SHORT_MMA << 1 };

enum { ADDEND = 2 }; /* the slot of c */

struct figures {
    uint8_t safe, least;
};

static enum unit unit_of(enum sass_opcode opcode)
{
    switch (opcode) {
    case SASS_IMAD: return IMAD;
    case SASS_IMAD_WIDE:
    case SASS_IMAD_HI: return WIDE;
    case SASS_HFMA2_MMA: return HALF_ON_F64;
    case SASS_ULDC:
    case SASS_ULDC_GLOBAL:
    case SASS_UMOV:
    case SASS_VOTEU:
    case SASS_ELECT: return UNIFORM_LOAD;
    case SASS_R2UR: return R2UR;
    default: break;
    }
    switch (sass_opcodes[opcode].pipe) {
    case SASS_PIPE_ALU: return ALU;
    case SASS_PIPE_FMA: return FMA;
    case SASS_PIPE_F16: return F16;
    case SASS_PIPE_F64: return F64;
    case SASS_PIPE_TENSOR: return MMA;
    case SASS_PIPE_UNIFORM: return UNIFORM;
    default: return QUEUED;
    }
}

static struct figures same(unsigned cycles)
{
    return (struct figures){cycles, cycles};
}

static struct figures product_read(struct sass_use writer, struct sass_use reader)
{
    bool is_short = writer.variant & SHORT_MMA;
    if (reader.opcode == writer.opcode && reader.slot == ADDEND && is_short == !!(reader.variant & SHORT_MMA))
        return is_short ? (struct figures){16, writer.opcode == SASS_HMMA ? 16 : 14} : same(24);
    return (struct figures){33, !is_short ? 23 : writer.opcode == SASS_HMMA ? 15 : 12};
}

/* A wide product takes two steps: it writes the low half first, and reads the addend's high half last. */
static bool is_low_half(struct sass_use writer)
{
    return writer.opcode == SASS_IMAD_WIDE && !(writer.variant & SASS_ODD_REGISTER);
}

static struct figures wide_read(struct sass_use writer, struct sass_use reader, unsigned usual)
{
    bool from_wide = unit_of(writer.opcode) == WIDE, to_wide = unit_of(reader.opcode) == WIDE;
    if (from_wide && to_wide && reader.slot != ADDEND && !is_low_half(writer))
        return (struct figures){8, 6};
    if (is_low_half(writer) && unit_of(reader.opcode) == ALU)
        return same(usual - 2);
    if (to_wide && !from_wide && reader.slot == ADDEND && reader.variant & SASS_ODD_REGISTER)
        return (struct figures){usual, usual - 2};
    return same(usual);
}

static bool compares_halves(struct sass_use use)
{
    return use.opcode == SASS_HSET2 || use.opcode == SASS_HSETP2 || use.opcode == SASS_HMNMX2;
}

/* The pipe for halves has a short cut only from arithmetic to arithmetic, and from comparison to comparison. */
static bool has_half_short_cut(struct sass_use writer, struct sass_use reader)
{
    return compares_halves(writer) == compares_halves(reader) && !((writer.variant | reader.variant) & WIDENS_HALF);
}

static struct figures register_read(struct sass_use writer, struct sass_use reader)
{
    /* clang-format off */
    static const uint8_t table[][UNIT_COUNT] = {
        /* read by       ALU FMA IMAD WIDE F16 F64 HALF_ON_F64 MMA  R2UR QUEUED */
        [ALU] =         {4,  5,  5,   5,   5,  6,  6,          7,   5,   5},
        [FMA] =         {5,  4,  4,   4,   5,  6,  6,          7,   5,   5},
        [IMAD] =        {5,  4,  4,   4,   5,  6,  6,          7,   5,   5},
        [WIDE] =        {5,  4,  4,   4,   5,  6,  6,          7,   5,   5},
        [F16] =         {5,  5,  5,   5,   4,  6,  6,          7,   5,   5},
        [F64] =         {10, 10, 10,  10,  10, 8,  10,         11,  7,   7},
        [HALF_ON_F64] = {10, 10, 10,  10,  10, 8,  8,          11,  7,   7},
    };
    /* clang-format on */
    enum unit from = unit_of(writer.opcode), to = reader.opcode == SASS_DMMA ? MMA : unit_of(reader.opcode);
    if (from >= MMA)
        return from == MMA ? product_read(writer, reader) : same(1);
    unsigned usual = table[from][to] + (from == F16 && to == F16 && !has_half_short_cut(writer, reader));
    unsigned safe = usual + (writer.opcode == SASS_CS2R ? 2 : 0);
    if (to == R2UR || to == QUEUED) {
        /* Only loads, stores and their like need the full figure. */
        bool is_access =
            sass_opcodes[reader.opcode].pipe == SASS_PIPE_MEMORY &&
            (sass_opcodes[reader.opcode].properties & (SASS_LOADS | SASS_STORES) || reader.opcode == SASS_SHFL);
        return (struct figures){safe, usual - !is_access - (to == R2UR && is_low_half(writer))};
    }
    struct figures figures = from == WIDE || to == WIDE ? wide_read(writer, reader, usual) : same(usual);
    figures.safe += safe - usual;
    return figures;
}

static struct figures predicate_read(struct sass_use writer, struct sass_use reader)
{
    enum unit from = writer.opcode == SASS_ELECT ? ALU : unit_of(writer.opcode), to = unit_of(reader.opcode);
    bool is_operand = reader.slot != SASS_SLOT_GUARD && reader.opcode != SASS_VOTE;
    bool to_integer = is_operand && to <= WIDE;
    switch (from) {
    case QUEUED: return same(1);
    case F64: return same(to_integer || (is_operand && to == F64) ? 6 : 14);
    case R2UR: return same(to_integer ? 8 : 13);
    case F16: return to_integer ? same(5) : (struct figures){13, is_operand && to == F16 ? 5 : 13};
    default: return same(!to_integer ? 13 : (from == ALU) == (to == ALU) ? 4 : 5);
    }
}

static struct figures uniform_read(struct sass_use writer, struct sass_use reader)
{
    enum unit to = unit_of(reader.opcode);
    bool to_control = sass_opcodes[reader.opcode].pipe == SASS_PIPE_CONTROL;
    switch (unit_of(writer.opcode)) {
    case UNIFORM:
        if (to == UNIFORM_LOAD)
            return reader.opcode == SASS_ELECT ? (struct figures){12, 8} : same(reader.opcode == SASS_ULDC ? 12 : 7);
        return to == QUEUED ? (struct figures){to_control ? 12 : 9, 9} : same(to == UNIFORM ? 4 : 6);
    case UNIFORM_LOAD: return (struct figures){to_control || reader.opcode == SASS_ULDC ? 5 : 2, 2};
    case R2UR: return (struct figures){to_control || reader.opcode == SASS_ULDC ? 15 : 13, 13};
    default: return same(1);
    }
}

static struct figures uniform_predicate_read(struct sass_use writer, struct sass_use reader)
{
    bool is_operand = reader.slot != SASS_SLOT_GUARD;
    bool to_logic = is_operand && (unit_of(reader.opcode) == UNIFORM || reader.opcode == SASS_PLOP3);
    switch (unit_of(writer.opcode)) {
    case UNIFORM:
        if (to_logic)
            return same(reader.opcode == SASS_PLOP3 ? 6 : 4);
        return same(reader.opcode == SASS_BRA ? 9 : 11);
    case UNIFORM_LOAD: return to_logic || reader.opcode == SASS_BRA ? (struct figures){3, 1} : same(5);
    default: return same(1);
    }
}

static struct figures read_after_write(enum sass_kind kind, struct sass_use writer, struct sass_use reader)
{
    switch (kind) {
    case SASS_REGISTER: return register_read(writer, reader);
    case SASS_PREDICATE: return predicate_read(writer, reader);
    case SASS_UNIFORM: return uniform_read(writer, reader);
    case SASS_UNIFORM_PREDICATE: return uniform_predicate_read(writer, reader);
    default: return same(1);
    }
}

/* The second write must land after the first, so it waits for the difference of the two pipes' lengths. */
static struct figures write_after_write(enum sass_kind kind, enum unit first, enum unit second)
{
    bool first_is_long = first == F64 || first == HALF_ON_F64;
    if (first == QUEUED || first == second)
        return same(1);
    switch (kind) {
    case SASS_REGISTER:
        if (first == MMA)
            return (struct figures){33, second == QUEUED ? 1 : 13};
        if (first_is_long && second <= HALF_ON_F64)
            return (struct figures){6, second <= F16 ? 3 : 1};
        return (struct figures){2, 1};
    case SASS_PREDICATE:
        if (first_is_long || first == R2UR)
            return (struct figures){7, second <= F16 ? 2 : 1};
        return (struct figures){2, 1};
    case SASS_UNIFORM:
        if (first == R2UR)
            return second == UNIFORM_LOAD ? (struct figures){11, 10} : same(4);
        return same(second == QUEUED ? 4 : first == UNIFORM ? 7 : 1);
    case SASS_UNIFORM_PREDICATE: return same(first == UNIFORM ? 7 + (second == QUEUED) : 1);
    default: return same(1);
    }
}

static struct figures write_after_read(enum sass_kind kind, struct sass_use reader, enum unit writer)
{
    enum unit unit = unit_of(reader.opcode);
    switch (kind) {
    case SASS_REGISTER:
        if (unit == MMA && writer != MMA)
            return (struct figures){7, reader.variant & SHORT_MMA || writer == QUEUED || reader.slot == ADDEND ? 1 : 7};
        if (writer == QUEUED)
            return (struct figures){2, unit <= F16 ? 2 : 1};
        return (struct figures){writer == MMA || (unit == F16 && writer == F16) ? 2 : 1, 1};
    case SASS_UNIFORM: return same(unit == UNIFORM && writer == UNIFORM_LOAD ? 3 : 1);
    case SASS_UNIFORM_PREDICATE: return (struct figures){writer == UNIFORM_LOAD ? 2 : 1, 1};
    default: return same(1);
    }
}

struct sass_use sass_use_of(const struct sass_instruction *instruction, struct sass_access access, unsigned offset)
{
    /* B fills two registers in a full product, and four if A is sparse. */
    bool is_short = unit_of(instruction->opcode) == MMA &&
                    sass_source_count(instruction, 1) < (instruction->modifiers.flags & SASS_SPARSE ? 4 : 2);
    bool widens = instruction->opcode == SASS_HADD2 && instruction->modifiers.type == SASS_F32;
    return (struct sass_use){instruction->opcode, access.slot,
                             (offset & SASS_ODD_REGISTER) | (is_short ? SHORT_MMA : 0) | (widens ? WIDENS_HALF : 0)};
}

unsigned sass_distance(enum sass_dependence dependence, enum sass_kind kind, struct sass_use first,
                       struct sass_use second, enum sass_margin margin)
{
    struct figures figures;
    if (dependence == SASS_READ_AFTER_WRITE)
        figures = read_after_write(kind, first, second);
    else if (dependence == SASS_WRITE_AFTER_WRITE)
        figures = write_after_write(kind, unit_of(first.opcode), unit_of(second.opcode));
    else
        figures = write_after_read(kind, first, unit_of(second.opcode));
    return margin == SASS_SAFE ? figures.safe : figures.least;
}

bool sass_reads_late(enum sass_opcode opcode, enum sass_kind kind)
{
    if (kind == SASS_UNIFORM)
        return opcode >= SASS_UBLKCP && opcode <= SASS_UTMACCTL;
    return kind == SASS_REGISTER &&
           (sass_opcodes[opcode].properties & SASS_WAITED || sass_opcodes[opcode].pipe == SASS_PIPE_WARPGROUP);
}

unsigned sass_least_stall(const struct sass_instruction *instruction, enum sass_margin margin)
{
    struct figures figures = same(1);
    bool is_guarded = instruction->guard.kind != SASS_NONE && instruction->guard.index != SASS_TRUE_PREDICATE;
    switch (instruction->opcode) {
    case SASS_BRA ... SASS_BRX:
    case SASS_JMP ... SASS_JMX:
    case SASS_BREAK ... SASS_WARPSYNC:
    case SASS_YIELD ... SASS_NANOSLEEP: figures = same(5); break;
    case SASS_CALL ... SASS_EXIT: /* without a guard, cuFFT 11.2 ships these with stalls of 1 to 3 */
    case SASS_BSYNC: figures = is_guarded ? same(5) : (struct figures){5, 1}; break;
    case SASS_BRXU:
    case SASS_ENDCOLLECTIVE:
    case SASS_BPT: figures = (struct figures){5, 1}; break;
    case SASS_BAR:
    case SASS_MEMBAR:
    case SASS_CGAERRBAR:
    case SASS_CCTLL:
    case SASS_UCGABAR_ARV: figures = (struct figures){6, 1}; break;
    case SASS_CCTL: figures = (struct figures){11, 1}; break;
    case SASS_LEPC: figures = (struct figures){7, 1}; break;
    case SASS_DEPBAR: figures = same(4); break;
    default: break;
    }
    return margin == SASS_SAFE ? figures.safe : figures.least;
}

unsigned sass_typical_latency(const struct sass_instruction *instruction)
{
    static const uint16_t by_pipe[SASS_PIPE_COUNT] = {
        [SASS_PIPE_ALU] = 5,     [SASS_PIPE_FMA] = 4,       [SASS_PIPE_F16] = 5,         [SASS_PIPE_F64] = 8,
        [SASS_PIPE_UNIFORM] = 8, [SASS_PIPE_TENSOR] = 33,   [SASS_PIPE_WARPGROUP] = 128, [SASS_PIPE_XU] = 18,
        [SASS_PIPE_MEMORY] = 28, [SASS_PIPE_TEXTURE] = 400, [SASS_PIPE_MISC] = 25,       [SASS_PIPE_CONTROL] = 1,
    };
    enum { FROM_L2 = 300, FROM_L1 = 40 };
    switch (instruction->opcode) {
    case SASS_LD:
    case SASS_LDG:
    case SASS_ATOM:
    case SASS_ATOMG: return FROM_L2;
    case SASS_LDL: return FROM_L1;
    default: return by_pipe[sass_opcodes[instruction->opcode].pipe];
    }
}

unsigned sass_issue_interval(const struct sass_instruction *instruction)
{
    /* A quarter of an SM has 32 lanes for FP32, 16 for most else, and 4 for special functions. */
    static const uint8_t by_pipe[SASS_PIPE_COUNT] = {
        [SASS_PIPE_ALU] = 2,     [SASS_PIPE_FMA] = 1,     [SASS_PIPE_F16] = 2,       [SASS_PIPE_F64] = 2,
        [SASS_PIPE_UNIFORM] = 2, [SASS_PIPE_TENSOR] = 16, [SASS_PIPE_WARPGROUP] = 2, [SASS_PIPE_XU] = 8,
        [SASS_PIPE_MEMORY] = 4,  [SASS_PIPE_TEXTURE] = 4, [SASS_PIPE_MISC] = 2,      [SASS_PIPE_CONTROL] = 1,
    };
    enum unit unit = unit_of(instruction->opcode);
    return unit == WIDE                                      ? 4
           : unit == IMAD || instruction->opcode == SASS_IDP ? 2
                                                             : by_pipe[sass_opcodes[instruction->opcode].pipe];
}
