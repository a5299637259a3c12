/* How far apart two instructions must be. The hardware checks none of this for fixed-latency results.
 * These are the rules, and the figures are the target's. A distance of 1 is no demand. */
#include "sass/timing.h"

static const struct timing *const timings[TARGET_TIMING_COUNT] = {
    [TARGET_TIMING_TURING] = &turing_timing, [TARGET_TIMING_AMPERE] = &ampere_timing,
    [TARGET_TIMING_HOPPER] = &hopper_timing, [TARGET_TIMING_SM_100] = &sm_100_timing,
    [TARGET_TIMING_SM_103] = &sm_103_timing, [TARGET_TIMING_SM_120] = &sm_120_timing,
};

/* Bits of sass_use.variant: a matrix product that takes half as many steps, and HADD2.F32. */
enum { SHORT_MMA = SASS_ODD_REGISTER << 1, WIDENS_HALF = SHORT_MMA << 1 };

enum { ADDEND = 2 }; /* the slot of c */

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
    case SASS_UMOV_64:
    case SASS_VOTEU:
    case SASS_ELECT: return UNIFORM_LOAD;
    case SASS_CREDUX:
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

static struct figures product_read(const struct timing *timing, struct sass_use writer, struct sass_use reader)
{
    bool is_short = writer.variant & SHORT_MMA, of_halves = writer.opcode == SASS_HMMA;
    if (reader.opcode == writer.opcode && reader.slot == ADDEND && is_short == !!(reader.variant & SHORT_MMA))
        return !is_short   ? timing->product.to_sum
               : of_halves ? timing->product.short_half_to_sum
                           : timing->product.short_to_sum;
    return !is_short   ? timing->product.to_other
           : of_halves ? timing->product.short_half_to_other
                       : timing->product.short_to_other;
}

/* A wide product takes two steps: it writes the low half first, and reads the addend's high half last. */
static bool is_low_half(struct sass_use writer)
{
    return writer.opcode == SASS_IMAD_WIDE && !(writer.variant & SASS_ODD_REGISTER);
}

static struct figures wide_read(const struct timing *timing, struct sass_use writer, struct sass_use reader,
                                unsigned usual)
{
    bool from_wide = unit_of(writer.opcode) == WIDE, to_wide = unit_of(reader.opcode) == WIDE;
    if (from_wide && to_wide && reader.slot != ADDEND && !is_low_half(writer))
        return timing->wide_to_wide;
    if (is_low_half(writer) && unit_of(reader.opcode) == ALU)
        return same(usual - timing->low_half_gain);
    if (to_wide && !from_wide && reader.slot == ADDEND && reader.variant & SASS_ODD_REGISTER)
        return (struct figures){usual, usual - timing->wide_step};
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

static enum unit reading_unit(struct sass_use reader)
{
    return reader.opcode == SASS_DMMA ? MMA : unit_of(reader.opcode);
}

static struct figures register_read(const struct timing *timing, struct sass_use writer, struct sass_use reader)
{
    enum unit from = unit_of(writer.opcode), to = reading_unit(reader);
    if (from >= MMA)
        return from == MMA ? product_read(timing, writer, reader) : same(1);
    unsigned usual = timing->register_read[from][to];
    if (from == F16 && to == F16 && !has_half_short_cut(writer, reader))
        usual += timing->half_detour;
    unsigned safe = usual + (writer.opcode == SASS_CS2R ? timing->clock_extra : 0);
    if (to == R2UR || to == QUEUED) {
        /* Only loads, stores and their like need the full figure. */
        bool is_access =
            sass_opcodes[reader.opcode].pipe == SASS_PIPE_MEMORY &&
            (sass_opcodes[reader.opcode].properties & (SASS_LOADS | SASS_STORES) || reader.opcode == SASS_SHFL);
        return (struct figures){safe, usual - (is_access ? 0 : timing->unaddressed_gain) -
                                          (to == R2UR && is_low_half(writer))};
    }
    struct figures figures = from == WIDE || to == WIDE ? wide_read(timing, writer, reader, usual) : same(usual);
    figures.safe += safe - usual;
    return figures;
}

static struct figures predicate_read(const struct timing *timing, struct sass_use writer, struct sass_use reader)
{
    enum unit from = writer.opcode == SASS_ELECT ? ALU : unit_of(writer.opcode), to = unit_of(reader.opcode);
    bool is_operand = reader.slot != SASS_SLOT_GUARD && reader.opcode != SASS_VOTE;
    bool to_integer = is_operand && to <= WIDE;
    switch (from) {
    case QUEUED: return same(1);
    case F64:
        return to_integer || (is_operand && to == F64) ? timing->predicate.double_near : timing->predicate.double_far;
    case R2UR:
        if (timing->waited_units & 1 << R2UR)
            return same(1);
        return to_integer ? timing->predicate.r2ur_near : timing->predicate.far;
    case F16:
        if (to_integer)
            return timing->predicate.half_near;
        return is_operand && to == F16 ? timing->predicate.half_to_half : timing->predicate.half_far;
    default:
        if (!to_integer)
            return is_operand && to == F16 ? timing->predicate.to_half : timing->predicate.far;
        return (from == ALU) == (to == ALU) ? timing->predicate.within_pipe : timing->predicate.across_pipes;
    }
}

static struct figures uniform_read(const struct timing *timing, struct sass_use writer, struct sass_use reader)
{
    enum unit to = unit_of(reader.opcode);
    bool to_control = sass_opcodes[reader.opcode].pipe == SASS_PIPE_CONTROL;
    bool is_early = to_control || reader.opcode == SASS_ULDC;
    switch (unit_of(writer.opcode)) {
    case UNIFORM:
        if (reader.opcode == SASS_ELECT)
            return timing->uniform.to_elect;
        if (to == UNIFORM_LOAD)
            return reader.opcode == SASS_ULDC ? timing->uniform.to_constant_load : timing->uniform.to_load;
        if (to == QUEUED)
            return to_control ? timing->uniform.to_control : timing->uniform.to_queued;
        return to == UNIFORM ? timing->uniform.to_uniform : timing->uniform.to_vector;
    case UNIFORM_LOAD: return is_early ? timing->uniform.load_to_early : timing->uniform.load_to_other;
    case R2UR: return is_early ? timing->uniform.r2ur_to_early : timing->uniform.r2ur_to_other;
    default: return same(1);
    }
}

static struct figures uniform_predicate_read(const struct timing *timing, struct sass_use writer,
                                             struct sass_use reader)
{
    bool is_operand = reader.slot != SASS_SLOT_GUARD;
    bool to_logic = is_operand && (unit_of(reader.opcode) == UNIFORM || reader.opcode == SASS_PLOP3);
    switch (unit_of(writer.opcode)) {
    case UNIFORM:
        if (to_logic)
            return reader.opcode == SASS_PLOP3 ? timing->uniform_predicate.to_vector_logic
                                               : timing->uniform_predicate.to_uniform;
        return reader.opcode == SASS_BRA ? timing->uniform_predicate.to_branch : timing->uniform_predicate.to_other;
    case UNIFORM_LOAD:
        return to_logic || reader.opcode == SASS_BRA ? timing->uniform_predicate.load_near
                                                     : timing->uniform_predicate.load_far;
    default: return same(1);
    }
}

static struct figures read_after_write(const struct timing *timing, enum sass_kind kind, struct sass_use writer,
                                       struct sass_use reader)
{
    switch (kind) {
    case SASS_REGISTER: return register_read(timing, writer, reader);
    case SASS_PREDICATE: return predicate_read(timing, writer, reader);
    case SASS_UNIFORM: return uniform_read(timing, writer, reader);
    case SASS_UNIFORM_PREDICATE: return uniform_predicate_read(timing, writer, reader);
    default: return same(1);
    }
}

static struct figures keep_distant(const struct timing *timing, enum sass_kind kind, struct sass_use writer,
                                   struct sass_use reader, struct figures figures)
{
    const struct distant_pair *pairs = timing->distant_pairs;
    for (const struct distant_pair *pair = pairs; pair < pairs + MOST_DISTANT_PAIRS && pair->safe; pair++)
        if (pair->kind == kind && pair->writer == unit_of(writer.opcode) && pair->reader == reading_unit(reader))
            figures.safe = MAX(figures.safe, pair->safe);
    return figures;
}

/* The second write must land after the first, so it waits for the difference of the two pipes' lengths. */
static struct figures write_after_write(const struct timing *timing, enum sass_kind kind, enum unit first,
                                        enum unit second)
{
    bool first_is_long = first == F64 || first == HALF_ON_F64;
    if (first == QUEUED || first == second)
        return same(1);
    switch (kind) {
    case SASS_REGISTER:
        if (first == MMA)
            return second == QUEUED ? timing->rewrite.product_by_queued : timing->rewrite.product_by_other;
        if (first_is_long && second <= HALF_ON_F64)
            return second <= F16 ? timing->rewrite.long_by_short : timing->rewrite.long_by_long;
        return timing->rewrite.usual;
    case SASS_PREDICATE:
        if (first_is_long || first == R2UR)
            return second <= F16 ? timing->rewrite.long_predicate_by_short : timing->rewrite.long_predicate_by_other;
        return timing->rewrite.usual;
    case SASS_UNIFORM:
        if (first == R2UR)
            return second == UNIFORM_LOAD ? timing->rewrite.r2ur_by_load : timing->rewrite.r2ur_by_other;
        if (second == QUEUED)
            return timing->rewrite.uniform_by_queued;
        return first == UNIFORM ? timing->rewrite.uniform_by_other : same(1);
    case SASS_UNIFORM_PREDICATE:
        if (first != UNIFORM)
            return same(1);
        return second == QUEUED ? timing->rewrite.uniform_predicate_by_queued
                                : timing->rewrite.uniform_predicate_by_other;
    default: return same(1);
    }
}

static struct figures write_after_read(const struct timing *timing, enum sass_kind kind, struct sass_use reader,
                                       enum unit writer)
{
    enum unit unit = unit_of(reader.opcode);
    switch (kind) {
    case SASS_REGISTER:
        if (unit == MMA && writer != MMA)
            return reader.variant & SHORT_MMA || writer == QUEUED || reader.slot == ADDEND
                       ? timing->overwrite.product_other
                       : timing->overwrite.product_factor;
        if (writer == QUEUED)
            return unit <= F16 ? timing->overwrite.short_by_queued : timing->overwrite.other_by_queued;
        if (writer == MMA)
            return timing->overwrite.by_product;
        return unit == F16 && writer == F16 ? timing->overwrite.half_by_half : same(1);
    case SASS_UNIFORM: return unit == UNIFORM && writer == UNIFORM_LOAD ? timing->overwrite.uniform_by_load : same(1);
    case SASS_UNIFORM_PREDICATE: return writer == UNIFORM_LOAD ? timing->overwrite.uniform_predicate_by_load : same(1);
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

unsigned sass_distance(const struct target *target, enum sass_dependence dependence, enum sass_kind kind,
                       struct sass_use first, struct sass_use second, enum sass_margin margin)
{
    const struct timing *timing = timings[target->timing];
    struct figures figures;
    if (dependence == SASS_READ_AFTER_WRITE)
        figures = keep_distant(timing, kind, first, second, read_after_write(timing, kind, first, second));
    else if (dependence == SASS_WRITE_AFTER_WRITE)
        figures = write_after_write(timing, kind, unit_of(first.opcode), unit_of(second.opcode));
    else
        figures = write_after_read(timing, kind, first, unit_of(second.opcode));
    if (first.opcode == SASS_IMMA && second.opcode != SASS_IMMA && timing->waits_for_integer_products)
        figures.least = 1; /* the scoreboard is enough */
    return margin == SASS_SAFE ? figures.safe : figures.least;
}

bool sass_is_waited(const struct target *target, enum sass_opcode opcode)
{
    const struct timing *timing = timings[target->timing];
    return sass_opcodes[opcode].properties & SASS_WAITED || timing->waited_units >> unit_of(opcode) & 1 ||
           (opcode == SASS_ULDC && timing->waits_for_constants) ||
           (opcode == SASS_IMMA && timing->waits_for_integer_products);
}

unsigned sass_late_kinds(const struct target *target, const struct sass_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    bool reads_uniforms = (opcode >= SASS_UBLKCP && opcode <= SASS_UTMACCTL) || sass_exchanges_barrier(instruction);
    bool reads_registers = sass_is_waited(target, opcode) || sass_opcodes[opcode].pipe == SASS_PIPE_WARPGROUP;
    return reads_uniforms << SASS_UNIFORM | reads_registers << SASS_REGISTER;
}

bool sass_ends_reads(const struct sass_instruction *instruction)
{
    return instruction->opcode == SASS_BAR && instruction->modifiers.flags & SASS_BLOCKING;
}

unsigned sass_least_stall(const struct target *target, const struct sass_instruction *instruction,
                          enum sass_margin margin)
{
    const struct timing *timing = timings[target->timing];
    struct figures figures = same(1);
    bool is_guarded = instruction->guard.kind != SASS_NONE && instruction->guard.index != SASS_TRUE_PREDICATE;
    switch (instruction->opcode) {
    case SASS_BRA ... SASS_BRX:
    case SASS_JMP ... SASS_JMX: figures = timing->stall.branch; break;
    case SASS_BREAK ... SASS_WARPSYNC:
    case SASS_YIELD ... SASS_NANOSLEEP: figures = timing->stall.convergence; break;
    case SASS_CALL ... SASS_EXIT: /* without a guard, cuFFT 11.2 ships these with stalls of 1 to 3 */
    case SASS_BSYNC: figures = is_guarded ? timing->stall.convergence : timing->stall.other_control; break;
    case SASS_BRXU:
    case SASS_ENDCOLLECTIVE:
    case SASS_BPT: figures = timing->stall.other_control; break;
    case SASS_BAR:
    case SASS_MEMBAR:
    case SASS_CGAERRBAR:
    case SASS_CCTLL:
    case SASS_UCGABAR_ARV: figures = timing->stall.barrier; break;
    case SASS_CCTL: figures = timing->stall.cache_control; break;
    case SASS_LEPC: figures = timing->stall.program_counter; break;
    case SASS_DEPBAR: figures = timing->stall.dependence_barrier; break;
    default: break;
    }
    return margin == SASS_SAFE ? figures.safe : figures.least;
}

unsigned sass_typical_latency(const struct target *target, const struct sass_instruction *instruction)
{
    const struct timing *timing = timings[target->timing];
    switch (instruction->opcode) {
    case SASS_LD:
    case SASS_LDG:
    case SASS_ATOM:
    case SASS_ATOMG: return timing->l2_latency;
    case SASS_LDL: return timing->l1_latency;
    default: return timing->latency[sass_opcodes[instruction->opcode].pipe];
    }
}

unsigned sass_issue_interval(const struct target *target, const struct sass_instruction *instruction)
{
    const struct timing *timing = timings[target->timing];
    enum unit unit = unit_of(instruction->opcode);
    if (unit == WIDE)
        return timing->wide_interval;
    if (unit == IMAD || instruction->opcode == SASS_IDP)
        return timing->product_interval;
    return timing->interval[sass_opcodes[instruction->opcode].pipe];
}
