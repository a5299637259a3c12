/* Each rule of the hazard checker, on the shortest code that obeys it and the same code broken. */
#include "softgpu/sm/hazard.h"
#include "tests/sass/instructions.h"
#include "tests/support/check.h"

enum { NONE = SASS_NO_SCOREBOARD, ALL_LANES = -1 };

static struct hazard_state state;
static char why[SASS_TEXT_BYTES];

static void start(void)
{
    memset(&state, 0, sizeof state);
    why[0] = '\0';
}

static bool issue_for(uint32_t lanes, struct sass_instruction instruction, unsigned stall, unsigned write,
                      unsigned read, unsigned wait_mask)
{
    struct hazard_instruction prepared;
    instruction.control = (struct sass_control){stall, true, write, read, wait_mask};
    hazard_prepare(TARGET_DEFAULT, &instruction, &prepared);
    return hazard_check(&state, &prepared, ALL_LANES, lanes, why, sizeof why);
}

static bool issue(struct sass_instruction instruction, unsigned stall, unsigned write, unsigned read,
                  unsigned wait_mask)
{
    return issue_for(ALL_LANES, instruction, stall, write, read, wait_mask);
}

#define MOVE(to, from) INSTRUCTION(MOV, TO(R(to)), FROM(R(from)))
#define LOAD_SHARED(to, address) INSTRUCTION(LDS, TO(R(to)), FROM(R(address)))
#define LOAD_GLOBAL(to, address) INSTRUCTION(LDG, TO(R(to)), FROM(R(address)), WITH(.flags = SASS_E))
#define STORE_SHARED(address, data) INSTRUCTION(STS, FROM(R(address), [SASS_DATA] = R(data)))

static void check_distance(struct sass_instruction first, struct sass_instruction second, unsigned needed)
{
    for (unsigned stall = needed - 1; stall <= needed; stall++) {
        start();
        CHECK(issue(first, stall, NONE, NONE, 0));
        CHECK_EQUAL(issue(second, SASS_MAX_STALL, 0, NONE, 0), stall == needed);
    }
}

static void test_stalls(void)
{
    struct sass_instruction compare = INSTRUCTION(ISETP, TO(P(0)), FROM(R(0), R(1)));
    struct sass_instruction sum = INSTRUCTION(DADD, TO(R(2)), FROM(R(4), R(6)));
    struct sass_instruction uniform_sum = INSTRUCTION(UIADD3, TO(UR(4)), FROM(UR(5), UR(6)));
    check_distance(MOVE(1, 0), MOVE(2, 1), 4);
    check_distance(MOVE(1, 0), INSTRUCTION(FADD, TO(R(2)), FROM(R(0), R(1))), 5);
    check_distance(MOVE(3, 0), LOAD_GLOBAL(4, 2), 5);
    check_distance(sum, MOVE(0, 3), 10);
    check_distance(sum, MOVE(3, 0), 3);
    check_distance(MOVE(1, 0), LOAD_SHARED(0, 2), 2);
    struct sass_instruction halves[] = {INSTRUCTION(HMUL2, TO(R(0)), FROM(R(0), R(1))),
                                        INSTRUCTION(HSET2, TO(R(0)), FROM(R(0), R(1))),
                                        INSTRUCTION(HADD2, TO(R(0)), FROM(R(1), R(0)), WITH(.type = SASS_F32))};
    for (unsigned i = 0; i < COUNT_OF(halves); i++)
        for (unsigned j = 0; j < COUNT_OF(halves); j++)
            check_distance(halves[i], halves[j], i == j && halves[i].opcode != SASS_HADD2 ? 4 : 5);
    check_distance(compare, INSTRUCTION(SEL, TO(R(2)), FROM(R(0), R(1), P(0))), 4);
    check_distance(compare, INSTRUCTION(EXIT, .guard = P(0)), 13);
    check_distance(uniform_sum, INSTRUCTION(MOV, TO(R(0)), FROM(UR(4))), 6);
    check_distance(uniform_sum, INSTRUCTION(ULDC, TO(UR(4)), FROM(CONSTANT(0, 0))), 7);

    start();
    CHECK(issue(MOVE(1, 0), 3, NONE, NONE, 0) && !issue(MOVE(2, 1), 1, NONE, NONE, 0));
    CHECK_CONTAINS(why, "R1 is read 3 cycles after the MOV that writes it; the stalls must add up to 4");
    start();
    CHECK(issue(sum, 0, NONE, NONE, 0) && issue(MOVE(0, 3), 1, NONE, NONE, 0));
    CHECK(!issue(INSTRUCTION(EXIT, .guard = P(0)), 4, NONE, NONE, 0) && !issue(INSTRUCTION(BRA), 4, NONE, NONE, 0));
    CHECK(issue(INSTRUCTION(EXIT), 1, NONE, NONE, 0)); /* as in cuFFT */
    CHECK(!issue(INSTRUCTION(MOV, TO(R(1)), FROM(R(1, .reuse = true))), 1, NONE, NONE, 0));
    CHECK_CONTAINS(why, "reuse");
}

/* After `first`, which raises scoreboard 1, `second` is right only if it waits for that one, and not too soon. */
static void check_needs_wait(struct sass_instruction first, bool on_read, struct sass_instruction second)
{
    for (unsigned stall = 1; stall <= SASS_SCOREBOARD_DISTANCE; stall++) {
        for (unsigned mask = 0; mask <= 2; mask++) {
            start();
            CHECK(issue(first, stall, on_read ? NONE : 1, on_read ? 1 : NONE, 0));
            CHECK_EQUAL(issue(second, 1, NONE, NONE, mask), mask == 2 && stall == SASS_SCOREBOARD_DISTANCE);
        }
    }
}

static void test_scoreboards(void)
{
    check_needs_wait(LOAD_GLOBAL(0, 2), false, MOVE(1, 0));
    check_needs_wait(LOAD_GLOBAL(0, 2), false, MOVE(0, 1));
    check_needs_wait(LOAD_GLOBAL(0, 2), false, LOAD_GLOBAL(0, 4));
    check_needs_wait(LOAD_GLOBAL(0, 2), false, MOVE(3, 1));
    check_needs_wait(STORE_SHARED(0, 1), true, MOVE(1, 2));
    check_needs_wait(
        INSTRUCTION(SYNCS, FROM([SASS_ADDRESS_UNIFORM] = UR(6), [SASS_DATA] = UR(4)), WITH(.mode = SASS_SYNCS_EXCH)),
        true, INSTRUCTION(UMOV, TO(UR(5)), FROM(IMMEDIATE(0))));

    start();
    CHECK(issue(LOAD_SHARED(0, 1), 2, 0, 1, 0) && !issue(MOVE(2, 0), 1, NONE, NONE, 2));
    CHECK_CONTAINS(why, "R0 is read while the LDS that writes it may be under way: no wait for scoreboard 0");

    start();
    CHECK(issue_for(0xffff, LOAD_SHARED(0, 1), 2, 0, NONE, 0) && issue_for(0xffff0000, MOVE(2, 0), 1, NONE, NONE, 0));
    CHECK(!issue_for(0x8000, MOVE(2, 0), 1, NONE, NONE, 0));
}

static void test_queues(void)
{
    start();
    CHECK(issue(LOAD_SHARED(0, 8), 1, NONE, NONE, 0) && issue(LOAD_SHARED(1, 8), 2, 0, NONE, 0));
    CHECK(issue(MOVE(8, 0), 1, NONE, NONE, 1));

    start();
    CHECK(issue(LOAD_GLOBAL(0, 8), 1, NONE, NONE, 0) && issue(LOAD_GLOBAL(1, 8), 2, 0, NONE, 0));
    CHECK(issue(MOVE(8, 1), 1, NONE, NONE, 1) && !issue(MOVE(2, 0), 1, NONE, NONE, 0));

    start();
    CHECK(issue(LOAD_SHARED(0, 8), 1, 3, NONE, 0) && issue(LOAD_SHARED(1, 8), 2, 3, NONE, 0));
    CHECK(issue(INSTRUCTION(DEPBAR, FROM(IMMEDIATE(3), IMMEDIATE(1))), 4, NONE, NONE, 0));
    CHECK(issue(MOVE(2, 0), 1, NONE, NONE, 0) && !issue(MOVE(3, 1), 1, NONE, NONE, 0));
}

static void test_arrival(void)
{
    struct sass_instruction arrive = INSTRUCTION(WARPGROUP, WITH(.mode = SASS_WARPGROUP_ARRIVE));
    struct sass_instruction product =
        INSTRUCTION(HGMMA, TO(R(24)), FROM(R(4), UR(4)), WITH(0, SASS_F32, SASS_F16, .columns = 1));
    check_distance(arrive, product, SASS_ARRIVAL_DISTANCE);
    const struct {
        struct sass_instruction between;
        bool is_safe;
    } cases[] = {{MOVE(0, 4), true}, {MOVE(4, 0), false}, {MOVE(0, 25), false}, {MOVE(25, 0), false}};
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        start();
        CHECK(issue(cases[i].between, SASS_MAX_STALL, NONE, NONE, 0) && issue(arrive, SASS_MAX_STALL, NONE, NONE, 0));
        CHECK(issue(cases[i].between, SASS_MAX_STALL, NONE, NONE, 0));
        CHECK_EQUAL(issue(product, 1, NONE, NONE, 0), cases[i].is_safe);
    }
}

int main(void)
{
    test_stalls();
    test_scoreboards();
    test_queues();
    test_arrival();
    return check_summary();
}
