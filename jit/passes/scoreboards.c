/* Six counters tell when instructions of variable latency have read their sources and written their results. The first
 * sweep shares them out. Each sweep carries what is pending along every jump and adds the waits, until nothing new
 * arrives anywhere. */
#include "jit/passes/hazards.h"

#include <stdlib.h>

enum { ALL_SCOREBOARDS = (1 << SASS_SCOREBOARD_COUNT) - 1, WORDS = CELL_COUNT / sizeof(uint64_t) };
enum { SLOW_CYCLES = 100, KEPT_FOR_QUICK = 0x30 }; /* so that no quick result has to wait for global memory */
#define NEVER UINT32_MAX

/* For each register, the scoreboards that must come to rest before it is read, and before it is written. */
struct pending {
    union {
        struct {
            uint8_t writes[CELL_COUNT], reads[CELL_COUNT];
        };
        uint64_t words[2 * WORDS];
    };
    uint8_t busy;
    uint8_t fences; /* those of instructions that signal. A jump waits for them, so they never travel */
};

struct deadlines {
    uint32_t result, sources; /* the next instruction in the row that needs the one, or overwrites the others */
};

struct planner {
    struct compilation *compilation;
    const struct footprint *footprints;
    struct pending now, **arriving; /* by jumps, for each instruction */
    struct deadlines *deadlines;
    unsigned usable;
    struct {
        uint32_t deadline; /* when it will be waited for */
        uint32_t done;     /* roughly when it comes to rest, as if an instruction took a cycle */
    } scoreboards[SASS_SCOREBOARD_COUNT];
};

/* These let the next instruction issue, and tell by a scoreboard when they have taken effect. Only arithmetic runs
 * meanwhile. */
static bool signals_as_write(const struct sass_instruction *sass)
{
    return sass->opcode == SASS_FENCE || sass->opcode == SASS_USETMAXREG || sass_exchanges_barrier(sass) ||
           (sass->opcode == SASS_SYNCS && sass->modifiers.mode == SASS_SYNCS_CCTL_IV);
}

static bool signals_as_read(const struct sass_instruction *sass)
{
    return sass->opcode == SASS_MEMBAR && sass->modifiers.scope == SASS_SCOPE_CTA;
}

static void find_deadlines(struct planner *planner)
{
    uint32_t next_access[CELL_COUNT], next_write[CELL_COUNT];
    memset(next_access, 0xff, sizeof next_access);
    memset(next_write, 0xff, sizeof next_write);
    for (uint32_t index = planner->compilation->machine.count; index--;) {
        const struct footprint *footprint = &planner->footprints[index];
        struct deadlines *deadlines = &planner->deadlines[index];
        *deadlines = (struct deadlines){NEVER, NEVER};
        for (unsigned pass = 0; pass < 2; pass++) {
            for (unsigned i = 0; i < footprint->count; i++) {
                struct sass_access access = footprint->accesses[i];
                bool writes = i >= footprint->read_count;
                for (unsigned cell = cell_of(access); cell < cell_of(access) + access.count; cell++) {
                    if (pass) {
                        next_access[cell] = index;
                        next_write[cell] = writes ? index : next_write[cell];
                    } else if (writes) {
                        deadlines->result = MIN(deadlines->result, next_access[cell]);
                    } else if (footprint->late_kinds >> access.kind & 1) {
                        deadlines->sources = MIN(deadlines->sources, next_write[cell]);
                    }
                }
            }
        }
    }
}

/* A shared scoreboard is waited for at the earlier deadline, and rests at the later end. */
static unsigned choose(struct planner *planner, uint32_t deadline, uint32_t done, unsigned excluded)
{
    unsigned best = 0;
    int64_t least = INT64_MAX;
    FOR_EACH_BIT (number, planner->usable & ~excluded) {
        int64_t cost = -1;
        if (planner->now.busy >> number & 1) {
            int64_t its_deadline = planner->scoreboards[number].deadline, its_done = planner->scoreboards[number].done;
            int64_t delay =
                its_deadline < deadline ? done - MAX(its_deadline, its_done) : its_done - MAX(deadline, done);
            cost = MAX(delay, 0) * UINT16_MAX + MIN(llabs(its_deadline - deadline), UINT16_MAX - 1);
        }
        if (cost < least)
            best = number, least = cost;
    }
    bool is_shared = planner->now.busy >> best & 1;
    planner->scoreboards[best].deadline = is_shared ? MIN(planner->scoreboards[best].deadline, deadline) : deadline;
    planner->scoreboards[best].done = is_shared ? MAX(planner->scoreboards[best].done, done) : done;
    return best;
}

static void share_out(struct planner *planner, uint32_t index)
{
    enum { READ_CYCLES = 12 };
    struct sass_instruction *sass = &planner->compilation->machine.items[index].sass;
    const struct footprint *footprint = &planner->footprints[index];
    struct deadlines deadlines = planner->deadlines[index];
    unsigned latency = sass_typical_latency(planner->compilation->target, sass);
    bool writes = footprint->count > footprint->read_count || signals_as_write(sass), reads = signals_as_read(sass);
    for (unsigned i = 0; i < footprint->read_count; i++)
        reads |= footprint->late_kinds >> footprint->accesses[i].kind & 1;
    if (sass->opcode == SASS_LDGDEPBAR)
        sass->control.write_scoreboard = IR_ASYNC_SCOREBOARD;
    else if (sass->opcode == SASS_UTMACMDFLUSH)
        sass->control.read_scoreboard = IR_ASYNC_SCOREBOARD;
    else if (writes)
        sass->control.write_scoreboard =
            choose(planner, deadlines.result, index + latency, latency >= SLOW_CYCLES ? KEPT_FOR_QUICK : 0);
    /* The result's scoreboard covers the sources too, if that is soon enough. */
    if (reads && (!writes || deadlines.sources < deadlines.result || deadlines.result == NEVER))
        sass->control.read_scoreboard = choose(planner, deadlines.sources, index + READ_CYCLES,
                                               ~KEPT_FOR_QUICK | 1U << sass->control.write_scoreboard);
}

static bool waits_for_all(const struct planner *planner, uint32_t index)
{
    const struct machine_instruction *machine = planner->compilation->machine.items;
    unsigned opcode = machine[index].sass.opcode;
    return needs_quiet(&machine[index].sass) || opcode == SASS_MEMBAR || opcode == SASS_CCTL || opcode == SASS_FENCE ||
           opcode == IR_AWAIT_READS || opcode == SASS_USETMAXREG || sass_is_arrival(&machine[index].sass) ||
           (index && machine[index - 1].sass.opcode == SASS_USETMAXREG) ||
           planner->compilation->function->module->options->serialize;
}

static void wait(struct planner *planner, uint32_t index)
{
    struct sass_control *control = &planner->compilation->machine.items[index].sass.control;
    const struct footprint *footprint = &planner->footprints[index];
    struct pending *now = &planner->now;
    if (!now->busy)
        return;
    for (unsigned i = 0; i < footprint->count; i++) {
        struct sass_access access = footprint->accesses[i];
        for (unsigned cell = cell_of(access); cell < cell_of(access) + access.count; cell++)
            control->wait_mask |= now->writes[cell] | (i >= footprint->read_count ? now->reads[cell] : 0);
    }
    const struct sass_opcode_info *info = &sass_opcodes[planner->compilation->machine.items[index].sass.opcode];
    if (info->pipe > SASS_PIPE_UNIFORM || info->properties & ~SASS_COMMUTES)
        control->wait_mask |= now->fences;
    if (waits_for_all(planner, index))
        control->wait_mask |= now->busy;
    if (!(control->wait_mask & now->busy))
        return;
    now->busy &= ~control->wait_mask;
    now->fences &= now->busy;
    for (unsigned i = 0; i < COUNT_OF(now->words); i++)
        now->words[i] &= now->busy * (UINT64_MAX / UINT8_MAX);
}

static void issue(struct planner *planner, uint32_t index)
{
    struct sass_control control = planner->compilation->machine.items[index].sass.control;
    const struct footprint *footprint = &planner->footprints[index];
    uint8_t written = 1U << control.write_scoreboard & planner->usable,
            read = 1U << control.read_scoreboard & planner->usable;
    planner->now.busy |= written | read;
    const struct sass_instruction *sass = &planner->compilation->machine.items[index].sass;
    if (signals_as_write(sass) || signals_as_read(sass))
        planner->now.fences |= written | read;
    for (unsigned i = 0; i < footprint->count; i++) {
        struct sass_access access = footprint->accesses[i];
        for (unsigned cell = cell_of(access); cell < cell_of(access) + access.count; cell++) {
            if (i >= footprint->read_count)
                planner->now.writes[cell] |= written;
            else if (footprint->late_kinds >> access.kind & 1)
                planner->now.reads[cell] |= read ? read : written;
        }
    }
}

/* Says whether `into` grew. */
static bool unite(struct pending *into, const struct pending *from)
{
    uint64_t added = from->busy & ~into->busy;
    into->busy |= from->busy;
    for (unsigned i = 0; i < COUNT_OF(into->words); i++) {
        added |= from->words[i] & ~into->words[i];
        into->words[i] |= from->words[i];
    }
    return added;
}

static bool sweep(struct planner *planner, bool is_first)
{
    bool changed = false;
    for (uint32_t index = 0; index < planner->compilation->machine.count; index++) {
        const struct machine_instruction *machine = &planner->compilation->machine.items[index];
        if (planner->arriving[index])
            unite(&planner->now, planner->arriving[index]);
        wait(planner, index);
        if (sass_is_waited(planner->compilation->target, machine->sass.opcode)) {
            if (is_first)
                share_out(planner, index);
            issue(planner, index);
        }
        if (machine->sass.opcode == SASS_BRA && planner->now.busy) {
            if (!planner->arriving[machine->target])
                planner->arriving[machine->target] = SCRATCH(planner->compilation, struct pending, 1);
            changed |= unite(planner->arriving[machine->target], &planner->now) && machine->target <= index;
        }
        if (!falls_through(&machine->sass))
            planner->now = (struct pending){0};
    }
    return changed;
}

void set_scoreboards(struct compilation *compilation, const struct footprint *footprints)
{
    struct ir_function *function = compilation->function;
    uint32_t count = compilation->machine.count;
    struct planner planner = {compilation, footprints, .arriving = SCRATCH(compilation, struct pending *, count),
                              .deadlines = SCRATCH(compilation, struct deadlines, count), .usable = ALL_SCOREBOARDS};
    bool counts_groups = false;
    for (uint32_t i = 0; i < function->callees.count; i++) {
        const struct ir_function *callee = private_leaf(function->module, function->callees.items[i]);
        counts_groups |= !callee || callee->code.counts_groups;
    }
    for (uint32_t index = 0; index < count; index++) {
        unsigned opcode = compilation->machine.items[index].sass.opcode;
        counts_groups |= opcode == SASS_LDGDEPBAR || opcode == SASS_UTMACMDFLUSH || opcode == SASS_DEPBAR;
    }
    function->code.counts_groups = counts_groups;
    if (counts_groups || !function->is_kernel)
        planner.usable &= ~(1U << IR_ASYNC_SCOREBOARD);
    /* Another compiler's caller may have left anything in flight. */
    if (!function->is_kernel && function->module->options->export_functions)
        compilation->machine.items[0].sass.control.wait_mask = ALL_SCOREBOARDS;
    find_deadlines(&planner);
    for (bool is_first = true; sweep(&planner, is_first); is_first = false)
        continue;
}
