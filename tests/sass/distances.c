/* Measures how close ptxas's code brings dependent instructions, which is where the timing figures come from.
 *
 *     distances FILE.cubin...
 *
 * It prints a line for each pair of pipes and each pair of figures that the rules give it: the four closest distances
 * that occur, and how often. `!` marks a line whose least figure would refuse ptxas's code, and `?` one whose safe
 * figure is below all that was seen. Only straight code without guards counts.
 * A last line with `!` names each opcode that was seen with a scoreboard, although the rules give it a fixed latency.
 */
#include "tests/sass/cubins.h"

#include <string.h>

enum { KINDS = SASS_UNIFORM_PREDICATE + 1, DEPENDENCES = SASS_WRITE_AFTER_READ + 1, SHOWN = 4, MOST_CASES = 1 << 12 };

struct use {
    struct sass_use use;
    unsigned long cycle; /* 0: none */
    bool is_late;
};

static struct history {
    struct use write, read;
    bool is_read;
} registers[KINDS][SASS_ZERO_REGISTER];

static struct timing_case {
    struct key {
        uint8_t dependence, kind, first_pipe, second_pipe, safe, least;
    } key;
    uint16_t first, second; /* the opcodes that came closest */
    unsigned closest;
    unsigned long counts[SASS_MAX_DISTANCE];
} cases[MOST_CASES];
static size_t case_count;
static unsigned long unexpected_scoreboards[SASS_OPCODE_COUNT];

static void note(const struct target *target, enum sass_dependence dependence, enum sass_kind kind, struct use first,
                 struct use second)
{
    unsigned long distance = second.cycle - first.cycle;
    bool has_scoreboard = sass_is_waited(target, first.use.opcode) &&
                          sass_opcodes[first.use.opcode].pipe != SASS_PIPE_F64 &&
                          sass_opcodes[first.use.opcode].pipe != SASS_PIPE_TENSOR &&
                          (dependence != SASS_WRITE_AFTER_READ || first.is_late);
    if (!first.cycle || !distance || distance >= SASS_MAX_DISTANCE || has_scoreboard)
        return;
    struct key key = {dependence,
                      kind,
                      sass_opcodes[first.use.opcode].pipe,
                      sass_opcodes[second.use.opcode].pipe,
                      sass_distance(target, dependence, kind, first.use, second.use, SASS_SAFE),
                      sass_distance(target, dependence, kind, first.use, second.use, SASS_LEAST)};
    static uint16_t last[DEPENDENCES][SASS_PIPE_COUNT][SASS_PIPE_COUNT];
    uint16_t *index = &last[dependence][key.first_pipe][key.second_pipe];
    if (memcmp(&cases[*index].key, &key, sizeof key) != 0)
        for (*index = 0; *index < case_count && memcmp(&cases[*index].key, &key, sizeof key) != 0;)
            ++*index;
    struct timing_case *found = &cases[*index];
    if (*index == case_count && case_count < MOST_CASES - 1)
        cases[case_count++] = (struct timing_case){key, .closest = SASS_MAX_DISTANCE};
    found->counts[distance]++;
    if (distance < found->closest)
        found->closest = distance, found->first = first.use.opcode, found->second = second.use.opcode;
}

static void visit(const struct target *target, const struct sass_instruction *instruction, unsigned long cycle,
                  bool writes)
{
    struct sass_access accesses[SASS_MAX_ACCESSES];
    unsigned count = writes ? sass_writes(instruction, accesses) : sass_reads(instruction, accesses);
    bool is_guarded = instruction->guard.index != SASS_TRUE_PREDICATE || instruction->guard.invert;
    for (const struct sass_access *access = accesses; access < accesses + count; access++) {
        for (unsigned offset = 0; offset < access->count && access->kind < KINDS; offset++) {
            struct history *history = &registers[access->kind][access->index + offset];
            struct use use = {sass_use_of(instruction, *access, offset), cycle,
                              sass_late_kinds(target, instruction) >> access->kind & 1};
            if (!writes) {
                note(target, SASS_READ_AFTER_WRITE, access->kind, history->write, use);
                history->read = is_guarded && access->slot != SASS_SLOT_GUARD ? (struct use){.cycle = 0} : use;
                history->is_read = true;
                continue;
            }
            if (!history->is_read) /* or that read would decide the distance */
                note(target, SASS_WRITE_AFTER_WRITE, access->kind, history->write, use);
            note(target, SASS_WRITE_AFTER_READ, access->kind, history->read, use);
            *history = (struct history){.write = is_guarded ? (struct use){.cycle = 0} : use};
        }
    }
}

static void measure(const struct cubin_code *code, UNUSED void *argument)
{
    static unsigned long cycle;
    cycle += SASS_MAX_DISTANCE;
    for (size_t index = 0; index < code->count; index++) {
        struct sass_instruction instruction;
        if (!sass_decode(code->target, word_at(code, index), &instruction, NULL)) {
            cycle += SASS_MAX_DISTANCE;
            continue;
        }
        unexpected_scoreboards[instruction.opcode] += instruction.control.write_scoreboard != SASS_NO_SCOREBOARD &&
                                                      !sass_is_waited(code->target, instruction.opcode);
        visit(code->target, &instruction, cycle, false);
        visit(code->target, &instruction, cycle, true);
        bool leaves = sass_opcodes[instruction.opcode].properties & SASS_JUMPS;
        cycle += leaves || !instruction.control.stall ? SASS_MAX_DISTANCE : instruction.control.stall;
    }
}

static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct key));
}

int main(int argc, char **argv)
{
    static const char dependences[][4] = {"RAW", "WAW", "WAR"}, kinds[][3] = {"", "R", "UR", "P", "UP"};
    for (int index = 1; index < argc; index++)
        if (!for_each_code(argv[index], measure, NULL))
            return EXIT_FAILURE;
    qsort(cases, case_count, sizeof *cases, by_key);
    bool refuses = false;
    for (const struct timing_case *each = cases; each < cases + case_count; each++) {
        refuses |= each->closest < each->key.least;
        printf("%c %s %s %s>%s %u/%u:",
               each->closest < each->key.least  ? '!'
               : each->closest > each->key.safe ? '?'
                                                : ' ',
               dependences[each->key.dependence], kinds[each->key.kind], sass_opcodes[each->first].name,
               sass_opcodes[each->second].name, each->key.safe, each->key.least);
        for (unsigned distance = 0, shown = 0; distance < SASS_MAX_DISTANCE && shown < SHOWN; distance++)
            if (each->counts[distance])
                shown++, printf(" %ux%lu", distance, each->counts[distance]);
        putchar('\n');
    }
    for (unsigned opcode = 0; opcode < SASS_OPCODE_COUNT; opcode++)
        if (unexpected_scoreboards[opcode])
            printf("! %s has a scoreboard x%lu\n", sass_opcodes[opcode].name, unexpected_scoreboards[opcode]);
    return refuses || !case_count;
}
