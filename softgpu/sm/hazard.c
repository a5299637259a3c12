/* The checker keeps a clock that advances by the stall counts alone, as if no wait ever took time, and for each
 * register the last write and the reads since. A fixed-latency access is over after a number of cycles. Any other is
 * over once the warp has waited for its scoreboard, or for that of a later instruction in the same queue. */
#include "softgpu/sm/hazard.h"

#include <stdio.h>

/* Instructions of one queue read their registers in order, and deliver their results in order. */
enum queue {
    FIXED_LATENCY,
    UNORDERED,
    MEMORY,        /* for reads: all loads, stores and atomics */
    SHARED_MEMORY, /* for results: those from further away may overtake each other */
    CONSTANTS,
    SPECIAL_FUNCTIONS,
    WIDE_CONVERSIONS,
    TO_UNIFORM,
    TEXTURES,
    DOUBLE_MATRICES,
    WARPGROUP_MATRICES,
    BARRIERS,
    DOUBLES, /* these two have distances too */
    MATRICES,
    QUEUE_COUNT
};
_Static_assert((int)QUEUE_COUNT == (int)HAZARD_QUEUES, "the state has room for each queue");

enum {
    GROUP_SCOREBOARD = SASS_SCOREBOARD_COUNT,
    DRAIN = 0, /* a stall that lasts until the pipes are empty */
};

static const struct {
    uint16_t first;
    char prefix[3];
} files[] = {
    [SASS_REGISTER] = {0, "R"},
    [SASS_UNIFORM] = {SASS_ZERO_REGISTER, "UR"},
    [SASS_PREDICATE] = {SASS_ZERO_REGISTER + SASS_MOST_UNIFORMS, "P"},
    [SASS_UNIFORM_PREDICATE] = {SASS_ZERO_REGISTER + SASS_MOST_UNIFORMS + SASS_TRUE_PREDICATE, "UP"},
    [SASS_BARRIER] = {HAZARD_REGISTERS - SASS_BARRIER_COUNT, "B"},
};

/* ---- Preparing ---- */

static enum queue write_queue_of(const struct target *target, const struct sass_instruction *instruction)
{
    const struct sass_opcode_info *info = &sass_opcodes[instruction->opcode];
    if (info->pipe == SASS_PIPE_WARPGROUP)
        return WARPGROUP_MATRICES;
    if (!sass_is_waited(target, instruction->opcode))
        return FIXED_LATENCY;
    if (info->pipe == SASS_PIPE_F64 || info->pipe == SASS_PIPE_TENSOR)
        return info->pipe == SASS_PIPE_F64 ? DOUBLES : MATRICES;
    switch (instruction->opcode) {
    case SASS_LDS:
    case SASS_STS:
    case SASS_ATOMS:
    case SASS_LDSM:
    case SASS_STSM:
    case SASS_MOVM:
    case SASS_QSPC:
    case SASS_SHFL: return SHARED_MEMORY;
    case SASS_ULDC:
    case SASS_LDC: return CONSTANTS;
    case SASS_S2UR:
    case SASS_R2UR:
    case SASS_REDUX: return TO_UNIFORM;
    case SASS_TEX ... SASS_TXQ: return TEXTURES;
    case SASS_DMMA: return DOUBLE_MATRICES;
    case SASS_B2R: return BARRIERS;
    case SASS_BMOV: return instruction->destinations[0].kind == SASS_BARRIER ? BARRIERS : UNORDERED;
    default: break;
    }
    if (info->pipe == SASS_PIPE_XU)
        return sass_destination_count(instruction, 0) + sass_source_count(instruction, 0) > 2 ? WIDE_CONVERSIONS
                                                                                              : SPECIAL_FUNCTIONS;
    return UNORDERED;
}

static enum queue read_queue_of(const struct target *target, const struct sass_instruction *instruction)
{
    enum sass_pipe pipe = sass_opcodes[instruction->opcode].pipe;
    return pipe == SASS_PIPE_MEMORY    ? MEMORY
           : pipe == SASS_PIPE_TEXTURE ? TEXTURES
                                       : write_queue_of(target, instruction);
}

/* The operand cache would keep the old value of a register that the instruction overwrites. */
static bool reuses_result(const struct sass_instruction *instruction)
{
    const struct sass_operand *result = &instruction->destinations[0];
    if (result->kind != SASS_REGISTER || result->index == SASS_ZERO_REGISTER || !instruction->control.keep_warp)
        return false;
    for (unsigned slot = 0; slot < SASS_MAX_SOURCES; slot++) {
        const struct sass_operand *source = &instruction->sources[slot];
        if (source->reuse && source->index < result->index + sass_destination_count(instruction, 0) &&
            result->index < source->index + sass_source_count(instruction, slot))
            return true;
    }
    return false;
}

void hazard_prepare(const struct target *target, const struct sass_instruction *instruction,
                    struct hazard_instruction *prepared)
{
    *prepared = (struct hazard_instruction){
        .target = target,
        .control = instruction->control,
        .opcode = instruction->opcode,
        .variant = sass_use_of(instruction, (struct sass_access){0}, 0).variant,
        .least_stall = sass_least_stall(target, instruction, SASS_LEAST),
        .late_kinds = sass_late_kinds(target, instruction),
        .read_queue = read_queue_of(target, instruction),
        .write_queue = write_queue_of(target, instruction),
        .counted_scoreboard = SASS_NO_SCOREBOARD,
        .is_arrival = sass_is_arrival(instruction),
        .ends_reads = sass_ends_reads(instruction),
        .reuses_result = reuses_result(instruction),
    };
    prepared->read_count = sass_reads(instruction, prepared->reads);
    struct sass_access writes[SASS_MAX_ACCESSES];
    prepared->write_count = sass_writes(instruction, writes);
    for (unsigned index = 0; index < prepared->write_count; index++)
        prepared->writes[index] = writes[index];

    const struct sass_operand *sources = instruction->sources;
    if (instruction->opcode == SASS_DEPBAR) {
        prepared->control.wait_mask |= sources[2].value;
        if (instruction->modifiers.mode == SASS_DEPBAR_LE) {
            prepared->counted_scoreboard = sources[0].value;
            prepared->most_pending = sources[1].value;
        }
    } else if (instruction->opcode == SASS_WARPGROUP && instruction->modifiers.mode == SASS_WARPGROUP_DEPBAR) {
        prepared->counted_scoreboard = GROUP_SCOREBOARD;
        prepared->most_pending = sources[0].value;
    } else if (instruction->modifiers.flags & SASS_COMMIT) {
        prepared->control.write_scoreboard = GROUP_SCOREBOARD;
    }
}

/* ---- Scoreboards ---- */

/* The clock may wrap. */
static bool is_before(uint32_t cycle, uint32_t other)
{
    return (int32_t)(cycle - other) < 0;
}

static void advance(uint32_t *done, uint32_t cycle)
{
    if (!is_before(cycle, *done))
        *done = cycle + 1;
}

static void release_oldest(struct hazard_state *state, struct hazard_scoreboard *scoreboard)
{
    const struct hazard_count *count = &scoreboard->counts[scoreboard->first++ % HAZARD_SCOREBOARD_DEPTH];
    advance(&scoreboard->done, count->cycle);
    advance(&state->reads_done[count->read_queue], count->cycle);
    advance(&state->writes_done[count->write_queue], count->cycle);
}

/* A wait does not see a count that was raised less than `least_age` cycles before. */
static void wait_for(struct hazard_state *state, unsigned index, unsigned most_pending, unsigned least_age)
{
    struct hazard_scoreboard *scoreboard = &state->scoreboards[index];
    while (scoreboard->end - scoreboard->first > most_pending &&
           state->cycle - scoreboard->counts[scoreboard->first % HAZARD_SCOREBOARD_DEPTH].cycle >= least_age)
        release_oldest(state, scoreboard);
}

static void raise_count(struct hazard_state *state, unsigned index, enum queue read_queue, enum queue write_queue)
{
    if (index == SASS_NO_SCOREBOARD)
        return;
    struct hazard_scoreboard *scoreboard = &state->scoreboards[index];
    if (scoreboard->end - scoreboard->first == HAZARD_SCOREBOARD_DEPTH)
        release_oldest(state, scoreboard); /* a full counter holds the warp up */
    scoreboard->counts[scoreboard->end++ % HAZARD_SCOREBOARD_DEPTH] =
        (struct hazard_count){state->cycle, read_queue, write_queue};
}

static bool is_released(const struct hazard_state *state, const struct hazard_access *access,
                        const uint32_t *queues_done)
{
    for (size_t index = 0; index < COUNT_OF(access->scoreboards); index++) {
        unsigned scoreboard = access->scoreboards[index];
        if (scoreboard != SASS_NO_SCOREBOARD && is_before(access->cycle, state->scoreboards[scoreboard].done))
            return true;
    }
    return access->queue != UNORDERED && is_before(access->cycle, queues_done[access->queue]);
}

/* ---- Checking ---- */

/* One register of the instruction being checked. */
struct check {
    struct hazard_state *state;
    const struct hazard_instruction *instruction;
    enum sass_kind kind;
    unsigned number;
    struct sass_use use;
    uint32_t lanes;
    char *why;
    size_t why_bytes;
};

static const struct {
    char verb[12], earlier[8];
} wording[] = {
    [SASS_READ_AFTER_WRITE] = {"read", "writes"},
    [SASS_WRITE_AFTER_WRITE] = {"overwritten", "writes"},
    [SASS_WRITE_AFTER_READ] = {"overwritten", "reads"},
};

static bool is_far_enough(const struct check *check, enum sass_dependence dependence,
                          const struct hazard_access *earlier)
{
    unsigned distance = check->state->cycle - earlier->cycle;
    if (distance >= SASS_MAX_DISTANCE)
        return true;
    unsigned needed =
        sass_distance(check->instruction->target, dependence, check->kind, earlier->use, check->use, SASS_LEAST);
    if (distance >= needed)
        return true;
    snprintf(check->why, check->why_bytes,
             "%s%u is %s %u cycles after the %.15s that %s it; the stalls must add up to %u", files[check->kind].prefix,
             check->number, wording[dependence].verb, distance, sass_opcodes[earlier->use.opcode].name,
             wording[dependence].earlier, needed);
    return false;
}

static bool follows_in_queue(const struct hazard_instruction *instruction, enum sass_dependence dependence,
                             enum queue queue)
{
    if (queue == UNORDERED)
        return false;
    if (dependence == SASS_READ_AFTER_WRITE)
        return (queue == WARPGROUP_MATRICES || queue >= DOUBLES) && instruction->read_queue == queue;
    return queue == (dependence == SASS_WRITE_AFTER_READ ? instruction->read_queue : instruction->write_queue);
}

static bool is_waited_for(const struct check *check, enum sass_dependence dependence,
                          const struct hazard_access *earlier)
{
    const struct hazard_state *state = check->state;
    bool ends_with_reads = dependence == SASS_WRITE_AFTER_READ || earlier->queue == MEMORY;
    if (is_released(state, earlier, ends_with_reads ? state->reads_done : state->writes_done) ||
        follows_in_queue(check->instruction, dependence, earlier->queue))
        return true;

    char remedy[sizeof "no wait for scoreboard 255 has seen it"] = "it has no scoreboard";
    unsigned scoreboard = earlier->scoreboards[earlier->scoreboards[0] == SASS_NO_SCOREBOARD];
    if (scoreboard != SASS_NO_SCOREBOARD)
        snprintf(remedy, sizeof remedy, "no wait for scoreboard %u has seen it", scoreboard);
    snprintf(check->why, check->why_bytes, "%s%u is %s while the %.15s that %s it may be under way: %s",
             files[check->kind].prefix, check->number, wording[dependence].verb, sass_opcodes[earlier->use.opcode].name,
             wording[dependence].earlier, remedy);
    return false;
}

/* Another warp may start a warpgroup's product as soon as this one has arrived. */
static bool is_handed_over(const struct check *check, enum sass_dependence dependence,
                           const struct hazard_access *earlier)
{
    if (check->instruction->write_queue != WARPGROUP_MATRICES || check->kind != SASS_REGISTER ||
        earlier->queue == WARPGROUP_MATRICES || is_before(earlier->cycle, check->state->after_arrival))
        return true;
    snprintf(check->why, check->why_bytes, "R%u is %s with no WARPGROUP.ARRIVE after the %.15s that %s it",
             check->number, wording[dependence].verb, sass_opcodes[earlier->use.opcode].name,
             wording[dependence].earlier);
    return false;
}

static bool may_follow(const struct check *check, enum sass_dependence dependence, const struct hazard_access *earlier)
{
    if (!(earlier->lanes & check->lanes))
        return true;
    if (!is_handed_over(check, dependence, earlier))
        return false;
    if (earlier->queue == FIXED_LATENCY)
        return is_far_enough(check, dependence, earlier);
    return is_waited_for(check, dependence, earlier) &&
           (earlier->queue < DOUBLES || is_far_enough(check, dependence, earlier));
}

static bool may_write(const struct check *check, const struct hazard_register *history)
{
    for (unsigned index = 0; index < HAZARD_READERS; index++)
        if (!may_follow(check, SASS_WRITE_AFTER_READ, &history->reads[index]))
            return false;
    return may_follow(check, SASS_WRITE_AFTER_WRITE, &history->write);
}

/* ---- Remembering ---- */

/* The first place is for fixed-latency reads. A late read replaces one that it implies, else the oldest. */
static void note_read(const struct check *check, struct hazard_register *history)
{
    const struct hazard_instruction *instruction = check->instruction;
    struct hazard_access read = {check->state->cycle,
                                 check->lanes,
                                 check->use,
                                 instruction->read_queue,
                                 {instruction->control.read_scoreboard, instruction->control.write_scoreboard}};
    if (read.queue == FIXED_LATENCY || !(instruction->late_kinds >> check->kind & 1)) {
        read.queue = FIXED_LATENCY;
        history->reads[0] = read;
        return;
    }
    struct hazard_access *place = &history->reads[1];
    for (struct hazard_access *other = place; other < history->reads + HAZARD_READERS; other++) {
        if (!other->lanes || is_released(check->state, other, check->state->reads_done) ||
            (other->queue == read.queue && !(other->lanes & ~read.lanes))) {
            place = other;
            break;
        }
        if (is_before(other->cycle, place->cycle))
            place = other;
    }
    *place = read;
}

static void note_write(const struct check *check, struct hazard_register *history)
{
    const struct hazard_instruction *instruction = check->instruction;
    history->write = (struct hazard_access){check->state->cycle,
                                            check->lanes,
                                            check->use,
                                            instruction->write_queue,
                                            {instruction->control.write_scoreboard, SASS_NO_SCOREBOARD}};
    if (check->kind == SASS_BARRIER) {
        history->write.queue = FIXED_LATENCY; /* all that use it pass through one unit */
    } else if (check->kind == SASS_PREDICATE && instruction->opcode == SASS_ATOM) {
        /* It tells which window the address is in, which is known as soon as the address is read. */
        history->write.queue = instruction->read_queue;
        history->write.scoreboards[1] = instruction->control.read_scoreboard;
    }
    if (instruction->opcode == SASS_R2UR) /* it has nothing to do but read */
        history->write.scoreboards[1] = instruction->control.read_scoreboard;
    for (unsigned index = 0; index < HAZARD_READERS; index++)
        history->reads[index].lanes &= ~check->lanes;
}

enum step { CHECK_READS, CHECK_WRITES, NOTE_WRITES, NOTE_READS };

static inline bool visit(struct check *check, enum step step, uint32_t active_lanes, uint32_t executing_lanes)
{
    const struct hazard_instruction *instruction = check->instruction;
    bool reads = step == CHECK_READS || step == NOTE_READS;
    const struct sass_access *access = reads ? instruction->reads : instruction->writes;
    for (unsigned left = reads ? instruction->read_count : instruction->write_count; left > 0; left--, access++) {
        check->kind = access->kind;
        check->lanes = reads && access->slot == SASS_SLOT_GUARD ? active_lanes : executing_lanes;
        for (unsigned offset = 0; offset < access->count && check->lanes; offset++) {
            check->number = access->index + offset;
            check->use = (struct sass_use){instruction->opcode, access->slot,
                                           instruction->variant | (offset & SASS_ODD_REGISTER)};
            struct hazard_register *history = &check->state->registers[files[access->kind].first + check->number];
            if (step == NOTE_READS)
                note_read(check, history);
            else if (step == NOTE_WRITES)
                note_write(check, history);
            else if (reads ? !may_follow(check, SASS_READ_AFTER_WRITE, &history->write) : !may_write(check, history))
                return false;
        }
    }
    return true;
}

bool hazard_check(struct hazard_state *state, const struct hazard_instruction *instruction, uint32_t active_lanes,
                  uint32_t executing_lanes, char *why, size_t why_bytes)
{
    const struct sass_control *control = &instruction->control;
    FOR_EACH_BIT (scoreboard, control->wait_mask)
        wait_for(state, scoreboard, 0, SASS_SCOREBOARD_DISTANCE);
    if (instruction->counted_scoreboard != SASS_NO_SCOREBOARD)
        wait_for(state, instruction->counted_scoreboard, instruction->most_pending, 1);

    if (instruction->ends_reads)
        advance(&state->reads_done[MEMORY], state->cycle);

    struct check check = {state, instruction, .why = why, .why_bytes = why_bytes};
    bool is_safe = visit(&check, CHECK_READS, active_lanes, executing_lanes) &&
                   visit(&check, CHECK_WRITES, active_lanes, executing_lanes);
    if (control->stall != DRAIN && control->stall < instruction->least_stall) {
        snprintf(why, why_bytes, "the stall is %u and must be at least %u", control->stall, instruction->least_stall);
        is_safe = false;
    } else if (instruction->reuses_result) {
        snprintf(why, why_bytes, "a source is kept for reuse although the instruction overwrites it");
        is_safe = false;
    } else if (instruction->write_queue == WARPGROUP_MATRICES && state->after_arrival &&
               state->cycle - state->after_arrival < SASS_ARRIVAL_DISTANCE - 1) {
        snprintf(why, why_bytes, "the stalls since the WARPGROUP.ARRIVE must add up to %u", SASS_ARRIVAL_DISTANCE);
        is_safe = false;
    }
    if (instruction->is_arrival)
        state->after_arrival = state->cycle + 1;

    visit(&check, NOTE_WRITES, active_lanes, executing_lanes);
    visit(&check, NOTE_READS, active_lanes, executing_lanes);
    raise_count(state, control->read_scoreboard, instruction->read_queue, UNORDERED);
    raise_count(state, control->write_scoreboard, instruction->read_queue, instruction->write_queue);
    state->cycle += control->stall == DRAIN ? SASS_MAX_DISTANCE : control->stall;
    return is_safe;
}
