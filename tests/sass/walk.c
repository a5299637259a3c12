/* Runs the hazard checker along the paths of each function in some cubins, without executing anything. A walk follows
 * one lane whose predicates take random values, so it also goes where no test input does.
 * With --mutate it then breaks each wait and each stall in turn, and counts how many of these faults are found. */
#include "softgpu/sm/hazard.h"
#include "tests/sass/cubins.h"

enum { WALKS = 8, MOST_CALLS = 16, MOST_VISITS = 2, LANE = 1 };

struct step {
    struct sass_instruction instruction;
    struct hazard_instruction prepared;
    unsigned visits;
};

struct function {
    const struct target *target;
    const char *file, *name;
    struct step *steps;
    size_t count;
};

struct walker {
    struct hazard_state state;
    bool predicates[SASS_UNIFORM_PREDICATE + 1][SASS_TRUE_PREDICATE];
    size_t returns[MOST_CALLS], depth;
};

static struct {
    unsigned long instructions, faults, waits, waits_found, stalls, stalls_found;
} totals;

static bool holds(const struct walker *walker, const struct sass_operand *predicate)
{
    if (predicate->kind != SASS_PREDICATE && predicate->kind != SASS_UNIFORM_PREDICATE)
        return true;
    return (predicate->index == SASS_TRUE_PREDICATE || walker->predicates[predicate->kind][predicate->index]) !=
           predicate->invert;
}

/* Gives the next instruction, or SIZE_MAX where the path cannot be followed. */
static size_t next_step(struct walker *walker, const struct sass_instruction *instruction, size_t index)
{
    size_t target = index + 1 + instruction->sources[0].value / SASS_INSTRUCTION_BYTES;
    if (!(sass_opcodes[instruction->opcode].properties & SASS_JUMPS) || !holds(walker, &instruction->sources[1]))
        return index + 1;
    bool is_direct = instruction->sources[0].kind == SASS_TARGET && instruction->sources[2].kind == SASS_NONE;
    switch (instruction->opcode) {
    case SASS_BRA: return is_direct || lrand48() % 2 ? target : index + 1;
    case SASS_CALL:
        if (!is_direct || walker->depth == MOST_CALLS)
            return SIZE_MAX;
        walker->returns[walker->depth++] = index + 1;
        return target;
    case SASS_RET: return walker->depth ? walker->returns[--walker->depth] : SIZE_MAX;
    default: return SIZE_MAX;
    }
}

/* Walks from `index` until it meets code that it has often seen. */
static bool walk(struct function *function, size_t index, bool reports)
{
    static struct walker walker;
    memset(&walker, 0, sizeof walker);
    for (unsigned predicate = 0; predicate < SASS_TRUE_PREDICATE; predicate++)
        walker.predicates[SASS_PREDICATE][predicate] = lrand48() % 2;
    for (size_t overrun = 0; index < function->count && overrun < SASS_MAX_DISTANCE * WALKS;) {
        struct step *step = &function->steps[index];
        overrun = step->visits++ < MOST_VISITS ? 0 : overrun + 1;
        bool executes = holds(&walker, &step->instruction.guard);
        char why[SASS_TEXT_BYTES], text[SASS_TEXT_BYTES];
        if (!hazard_check(&walker.state, &step->prepared, LANE, executes, why, sizeof why)) {
            if (reports)
                printf("%s: %s+%#zx: %s: %s\n", function->file, function->name, index * SASS_INSTRUCTION_BYTES,
                       sass_print(function->target, &step->instruction, index * SASS_INSTRUCTION_BYTES, text), why);
            return false;
        }
        index = executes ? next_step(&walker, &step->instruction, index) : index + 1;
        for (unsigned write = 0; executes && write < step->prepared.write_count; write++) {
            struct sass_access access = step->prepared.writes[write];
            if (access.kind == SASS_PREDICATE || access.kind == SASS_UNIFORM_PREDICATE)
                walker.predicates[access.kind][access.index] = lrand48() % 2;
        }
    }
    return true;
}

/* Starting in the middle only forgets earlier accesses, so each instruction can be reached that way. */
static bool walk_everywhere(struct function *function, unsigned rounds, bool reports)
{
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t index = 0; index < function->count; index++)
            function->steps[index].visits = 0;
        for (size_t index = 0; index < function->count; index++)
            if (!function->steps[index].visits && !walk(function, index, reports))
                return false;
    }
    return true;
}

static bool finds_fault(struct function *function, struct step *step, struct sass_control broken)
{
    struct sass_control good = step->prepared.control;
    step->prepared.control = broken;
    bool found = !walk_everywhere(function, WALKS, false);
    step->prepared.control = good;
    return found;
}

static void mutate(struct function *function)
{
    enum { LATENCY_STALL = 4 }; /* shorter stalls mostly pace a pipe, which the hardware does anyway */
    for (struct step *step = function->steps; step < function->steps + function->count; step++) {
        struct sass_control broken = step->prepared.control;
        FOR_EACH_BIT (scoreboard, step->instruction.control.wait_mask) {
            broken.wait_mask = step->prepared.control.wait_mask & ~(1 << scoreboard);
            totals.waits++;
            totals.waits_found += finds_fault(function, step, broken);
        }
        broken = step->prepared.control;
        if (broken.stall-- >= LATENCY_STALL && sass_opcodes[step->instruction.opcode].pipe < SASS_PIPE_XU) {
            totals.stalls++;
            totals.stalls_found += finds_fault(function, step, broken);
        }
    }
}

static void check_function(const struct cubin_code *code, void *mutates)
{
    struct function *function = &(struct function){code->target, code->file, code->name, NULL, code->count};
    function->steps = calloc(function->count + 1, sizeof *function->steps);
    bool is_good = function->steps;
    for (size_t index = 0; is_good && index < function->count; index++) {
        struct step *step = &function->steps[index];
        struct sass_error error;
        is_good = sass_decode(function->target, word_at(code, index), &step->instruction, &error);
        if (is_good)
            hazard_prepare(function->target, &step->instruction, &step->prepared);
        else
            printf("%s: %s: %s\n", function->file, function->name, error.text);
    }
    is_good = is_good && walk_everywhere(function, WALKS, true);
    totals.instructions += function->count;
    totals.faults += !is_good;
    if (is_good && *(bool *)mutates)
        mutate(function);
    free(function->steps);
}

int main(int argc, char **argv)
{
    bool mutates = argc > 1 && strcmp(argv[1], "--mutate") == 0;
    for (int index = 1 + mutates; index < argc; index++)
        totals.faults += !for_each_code(argv[index], check_function, &mutates);
    printf("%lu instructions, %lu functions with a fault\n", totals.instructions, totals.faults);
    if (mutates) {
        printf("found %lu of %lu removed waits and %lu of %lu shortened stalls\n", totals.waits_found, totals.waits,
               totals.stalls_found, totals.stalls);
        /* Not all are faults: ptxas also waits twice for one thing, and stalls for a pipe to be free. */
        totals.faults += totals.waits_found * 4 <= totals.waits * 3 || totals.stalls_found * 4 <= totals.stalls * 3;
    }
    return totals.faults || !totals.instructions;
}
