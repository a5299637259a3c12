/* Counts out the cycles between instructions of fixed latency. It follows the row, and at each jump looks ahead along
 * all paths from the target for as long as anything is in flight. */
#include "jit/passes/hazards.h"

enum {
    USUAL_HORIZON = 16, /* no distance is greater, but for those from a matrix product */
    LONGEST_LATENCY = SASS_MAX_DISTANCE,
    REMEMBERED = 2,      /* a guarded write does not hide the one before, nor a quick read a slow one */
    WARPGROUP_STALL = 4, /* ptxas leaves up to four after these */
    LONGEST_KEPT_STALL = 2,
};

struct event {
    int64_t cycle;
    struct sass_use use;
};

struct timer {
    struct compilation *compilation;
    const struct footprint *footprints;
    struct event writes[CELL_COUNT][REMEMBERED], reads[CELL_COUNT][REMEMBERED];
    int64_t scoreboard_set[SASS_NO_SCOREBOARD + 1];
    int64_t settled; /* by then all ordinary registers that need no scoreboard are written */
    int64_t horizon; /* by then nothing is in flight */
};

static int64_t after(const struct timer *timer, const struct event *events, enum sass_dependence dependence,
                     enum sass_kind kind, struct sass_use use, int64_t cycle)
{
    for (unsigned i = 0; i < REMEMBERED && events[i].cycle + LONGEST_LATENCY > cycle; i++)
        cycle = MAX(cycle, events[i].cycle + sass_distance(timer->compilation->target, dependence, kind, events[i].use,
                                                           use, SASS_SAFE));
    return cycle;
}

/* The first cycle from `cycle` on at which the instruction may issue. */
static int64_t earliest(const struct timer *timer, uint32_t index, int64_t cycle)
{
    const struct sass_instruction *sass = &timer->compilation->machine.items[index].sass;
    const struct footprint *footprint = &timer->footprints[index];
    if (cycle >= timer->horizon)
        return cycle;
    /* The jump's own stall passes before the unknown code starts. */
    if (needs_quiet(sass) || sass->opcode == SASS_USETMAXREG)
        cycle = MAX(cycle, timer->horizon - sass_least_stall(timer->compilation->target, sass, SASS_SAFE));
    if (sass_is_arrival(sass))
        cycle = MAX(cycle, timer->settled);
    FOR_EACH_BIT (number, sass->control.wait_mask)
        cycle = MAX(cycle, timer->scoreboard_set[number] + SASS_SCOREBOARD_DISTANCE);
    for (unsigned i = 0; i < footprint->count; i++) {
        struct sass_access access = footprint->accesses[i];
        for (unsigned j = 0, cell = cell_of(access); j < access.count; j++, cell++) {
            struct sass_use use = sass_use_of(sass, access, j);
            bool writes = i >= footprint->read_count;
            cycle = after(timer, timer->writes[cell], writes ? SASS_WRITE_AFTER_WRITE : SASS_READ_AFTER_WRITE,
                          access.kind, use, cycle);
            if (writes)
                cycle = after(timer, timer->reads[cell], SASS_WRITE_AFTER_READ, access.kind, use, cycle);
        }
    }
    return cycle;
}

/* How much later than `cycle` the code at `index` must start. The depth is small, since a jump takes five cycles. */
static int64_t delay_for(const struct timer *timer, uint32_t index, int64_t cycle)
{
    int64_t delay = 0;
    for (; cycle < timer->horizon; index++) {
        const struct machine_instruction *machine = &timer->compilation->machine.items[index];
        delay = MAX(delay, earliest(timer, index, cycle) - cycle);
        cycle += MAX(sass_least_stall(timer->compilation->target, &machine->sass, SASS_SAFE), 1);
        if (machine->sass.opcode == SASS_BRA) {
            int64_t taken = delay_for(timer, machine->target, cycle);
            delay = MAX(delay, taken);
        }
        if (!falls_through(&machine->sass))
            break;
    }
    return delay;
}

static void record(struct timer *timer, uint32_t index, int64_t cycle)
{
    const struct sass_instruction *sass = &timer->compilation->machine.items[index].sass;
    const struct footprint *footprint = &timer->footprints[index];
    unsigned pipe = sass_opcodes[sass->opcode].pipe;
    timer->scoreboard_set[sass->control.write_scoreboard] = timer->scoreboard_set[sass->control.read_scoreboard] =
        cycle;
    if (footprint->count || sass->opcode == SASS_WARPSYNC)
        timer->horizon = MAX(timer->horizon, cycle + (pipe == SASS_PIPE_TENSOR ? LONGEST_LATENCY : USUAL_HORIZON));
    if (pipe <= SASS_PIPE_TENSOR && pipe != SASS_PIPE_UNIFORM)
        timer->settled = MAX(timer->settled, cycle + sass_typical_latency(timer->compilation->target, sass) + 1);
    timer->horizon = MAX(timer->horizon, cycle + SASS_SCOREBOARD_DISTANCE);
    for (unsigned i = 0; i < footprint->count; i++) {
        struct sass_access access = footprint->accesses[i];
        for (unsigned j = 0, cell = cell_of(access); j < access.count; j++, cell++) {
            struct event *events = i < footprint->read_count ? timer->reads[cell] : timer->writes[cell];
            if (events[0].use.opcode != sass->opcode)
                events[1] = events[0];
            events[0] = (struct event){cycle, sass_use_of(sass, access, j)};
        }
    }
}

static void set_stall(struct machine_instruction *machine, int64_t stall)
{
    machine->sass.control.stall = MIN(stall, SASS_MAX_STALL);
    machine->extra_stall = stall - machine->sass.control.stall;
    machine->sass.control.keep_warp =
        stall <= LONGEST_KEPT_STALL || sass_opcodes[machine->sass.opcode].pipe >= SASS_PIPE_MISC;
}

/* A pipe that takes a warp in two halves cannot start one in the next cycle. */
static unsigned least_stall(const struct timer *timer, const struct sass_instruction *sass,
                            const struct sass_instruction *next)
{
    unsigned pipe = sass_opcodes[sass->opcode].pipe;
    bool is_busy = next && sass_opcodes[next->opcode].pipe == pipe && pipe <= SASS_PIPE_TENSOR &&
                   sass_issue_interval(timer->compilation->target, sass) > 1;
    if (pipe == SASS_PIPE_WARPGROUP || sass->opcode == SASS_WARPGROUP)
        return sass_is_arrival(sass) ? SASS_ARRIVAL_DISTANCE : WARPGROUP_STALL;
    return MAX(sass_least_stall(timer->compilation->target, sass, SASS_SAFE), 1U + is_busy);
}

/* How many of its sources may stay in the operand cache. They are all registers, so each has its usual place. */
static unsigned reusable_sources(const struct sass_instruction *sass)
{
    unsigned opcode = sass->opcode, count = 0;
    if (opcode == SASS_FFMA || opcode == SASS_IMAD || opcode == SASS_HFMA2 || opcode == SASS_IDP || opcode == SASS_DFMA)
        count = 3;
    else if (opcode == SASS_FADD || opcode == SASS_FMUL || opcode == SASS_FSETP)
        count = 2;
    for (unsigned i = 0; i < count; i++)
        if (sass->sources[i].kind != SASS_REGISTER)
            return 0;
    return is_unguarded(sass) ? count : 0;
}

/* A source that the next instruction has in the same place need not be fetched from its bank again. */
static void mark_reuse(struct sass_instruction *sass, const struct sass_instruction *next)
{
    if (sass->opcode != next->opcode || !sass->control.keep_warp || next->control.wait_mask)
        return;
    const struct sass_operand *result = &sass->destinations[0];
    for (unsigned i = MIN(reusable_sources(sass), reusable_sources(next)); i--;) {
        unsigned index = sass->sources[i].index;
        sass->sources[i].reuse = index == next->sources[i].index && index != SASS_ZERO_REGISTER &&
                                 (result->kind != SASS_REGISTER || index != result->index);
    }
}

void set_stalls(struct compilation *compilation, const struct footprint *footprints)
{
    struct timer *timer = SCRATCH(compilation, struct timer, 1);
    timer->compilation = compilation;
    timer->footprints = footprints;
    struct machine_instruction *row = compilation->machine.items;
    bool serialize = compilation->function->module->options->serialize;
    int64_t previous = LONGEST_LATENCY;
    for (uint32_t index = 0; index < compilation->machine.count; index++) {
        struct machine_instruction *machine = &row[index];
        int64_t cycle = previous;
        if (index) {
            cycle += serialize ? SASS_MAX_STALL : least_stall(timer, &machine[-1].sass, &machine->sass);
            if (falls_through(&machine[-1].sass)) {
                cycle = earliest(timer, index, cycle);
                if (machine->sass.opcode == SASS_BRA)
                    cycle += delay_for(timer, machine->target, cycle + least_stall(timer, &machine->sass, NULL));
            }
            set_stall(&machine[-1], cycle - previous);
            if (!sass_is_waited(compilation->target, machine->sass.opcode))
                mark_reuse(&machine[-1].sass, &machine->sass);
            if (!falls_through(&machine[-1].sass))
                cycle += LONGEST_LATENCY;
        }
        record(timer, index, cycle);
        previous = cycle;
    }
    set_stall(&row[compilation->machine.count - 1],
              least_stall(timer, &row[compilation->machine.count - 1].sass, NULL));
}

void guard_hazards(struct compilation *compilation)
{
    struct footprint *footprints = SCRATCH(compilation, struct footprint, compilation->machine.count);
    for (uint32_t index = 0; index < compilation->machine.count; index++) {
        const struct sass_instruction *sass = &compilation->machine.items[index].sass;
        struct sass_access accesses[2 * SASS_MAX_ACCESSES];
        unsigned read_count = sass_reads(sass, accesses), count = read_count + sass_writes(sass, accesses + read_count);
        footprints[index] = (struct footprint){arena_copy(compilation->scratch, accesses, count * sizeof *accesses),
                                               read_count, count, sass_late_kinds(compilation->target, sass)};
    }
    set_scoreboards(compilation, footprints);
    set_stalls(compilation, footprints);
}
