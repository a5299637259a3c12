/* Faults, scheduling and invalidation, on programs of a few instructions that no compiler would write. */
#include "tests/softgpu/sm/programs.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <fenv.h>
#include <sched.h>

static void await_store(unsigned index)
{
    for (time_t deadline = time(NULL) + RIG_TIMEOUT_SECONDS; !data[index]; sched_yield())
        rig_require(time(NULL) < deadline, "waiting for a kernel's store");
}

/* ---- Faults ---- */

static void test_stray_store_is_named(void)
{
    struct sm_launch launch = begin(3, 64);
    point_at((void *)0x1230);
    EMIT(IMAD, TO(R(VALUE)), FROM(R(BLOCK), IMMEDIATE(64), R(THREAD)));
    set_if(SASS_COMPARE_EQ, 0, VALUE, 2 * 64 + 37);
    EMIT(STG, FROM(GLOBAL(8), R(VALUE)), WIDE, .guard = P(0));
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_ADDRESS);
    CHECK(run.fault.address == 0x1238 && run.fault.is_write && run.fault.pc == launch.program_address + 0x80);
    CHECK_CONTAINS(run.fault.message, "illegal address: write of 4 bytes at global address 0x1238, in kernel probe, "
                                      "block (2,0,0), thread (37,0,0), at +0x80: @P0 STG.E");
}

static void test_fault_beyond_the_kernel_has_no_offset(void)
{
    struct sm_launch launch = begin(1, 32);
    ((struct sass_label *)launch.program_address)[-1].code_bytes = sizeof *code;
    point_at((void *)0x1230);
    EMIT(STG, FROM(GLOBAL(8), R(THREAD)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_ADDRESS);
    CHECK_CONTAINS(run.fault.message, "thread (0,0,0), in a function outside it, at 0x");
}

static void check_fault(struct sass_instruction instruction, enum sm_fault_kind kind, const char *text)
{
    struct sm_launch launch = begin(1, 32);
    EMIT(MOV, TO(R(VALUE)), FROM(IMMEDIATE(STACK_TOP)));
    emit(instruction);
    CHECK_EQUAL(finish(launch), kind);
    CHECK_CONTAINS(run.fault.message, text);
}

#define FAULT(kind, text, opcode_, ...) \
    check_fault((struct sass_instruction){.opcode = SASS_##opcode_, __VA_ARGS__}, SM_FAULT_##kind, text)

static void test_each_limit(void)
{
    FAULT(MISALIGNED, "read of 8 bytes", LDG, TO(R(0)), FROM(GLOBAL(4)), WIDE, .modifiers.type = SASS_U64);
    FAULT(MISALIGNED, "thread (1,0,0)", LDS, TO(R(0)), FROM(R(THREAD)));
    FAULT(NONE, "", LDS, TO(R(0)), FROM(RZ, {0}, IMMEDIATE(SHARED_BYTES - 4)));
    FAULT(OUT_OF_RANGE, "shared address 0x800", LDS, TO(R(0)), FROM(RZ, {0}, IMMEDIATE(SHARED_BYTES)));
    FAULT(OUT_OF_RANGE, "shared address 0x1000000", LDS, TO(R(0)), FROM(R(VALUE)));
    FAULT(NONE, "", LDL, TO(R(0)), FROM(R(VALUE), {0}, IMMEDIATE(-STACK_BYTES)));
    FAULT(OUT_OF_RANGE, "local address 0xffffbc", LDL, TO(R(0)), FROM(R(VALUE), {0}, IMMEDIATE(-STACK_BYTES - 4)));
    FAULT(OUT_OF_RANGE, "constant bank 0", LDC, TO(R(0)), FROM(CONSTANT(0, 16)));
    FAULT(OUT_OF_RANGE, "constant bank 3", LDC, TO(R(0)), FROM(CONSTANT(3, 0), R(BLOCK)));
    FAULT(NONE, "", MOV, TO(R(REGISTERS - 3)), FROM(RZ));
    FAULT(REGISTER, "R14 needs a count of 17, but the launch declares 16", MOV, TO(R(REGISTERS - 2)), FROM(RZ));
    FAULT(ILLEGAL_INSTRUCTION, "barrier 2, but the launch declares 2", BAR, FROM(IMMEDIATE(2)));
    FAULT(DEADLOCK, "at a block barrier", BAR, FROM(IMMEDIATE(1), IMMEDIATE(64)));
    FAULT(ILLEGAL_PC, "no instruction at address 0x4000", JMP, FROM(IMMEDIATE(0x4000)));
    FAULT(TRAP, "trap, in kernel probe", BPT, FROM(IMMEDIATE(1)));
    FAULT(ILLEGAL_INSTRUCTION, "does not implement this opcode", FSWZADD, TO(R(0)), FROM(R(0), R(0), IMMEDIATE(0)));
}

static void test_other_faults(void)
{
    struct sm_launch launch = begin(1, 1);
    *code++ = (struct sass_word){0x7fff, 0};
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_INSTRUCTION);
    CHECK_CONTAINS(run.fault.message, "00000000000000000000000000007fff");

    /* NCCL's LDGMC, under @!PT and then with no guard */
    launch = begin(1, 1);
    *code++ = (struct sass_word){0x3c32f9a4, 0x0084e8000881457f};
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    launch = begin(1, 1);
    *code++ = (struct sass_word){0x3c3279a4, 0x0084e8000881457f};
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_INSTRUCTION);
    CHECK_CONTAINS(run.fault.message, "multicast");

    launch = begin(1, 1);
    point_at(rig.memory + RIG_BYTES - RIG_PAGE);
    EMIT(LDG, TO(R(0)), FROM(GLOBAL(0)), WIDE);
    store(0, 1);
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_ADDRESS);
    CHECK_CONTAINS(run.fault.message, "write of 4 bytes at read-only");

    /* No instruction here sets a scoreboard. */
    launch = begin(1, 1);
    launch.check_hazards = true;
    EMIT(MOV, TO(R(0)), FROM(R(THREAD)));
    CHECK_EQUAL(finish(launch), SM_FAULT_HAZARD);

    CHECK_EQUAL(finish(begin(1, 1025)), SM_FAULT_OUT_OF_RANGE);
    CHECK_EQUAL(finish(begin(0, 32)), SM_FAULT_NONE);
}

/* Lanes leave an inner region without BREAK, so each half waits for the other at its own BSYNC. */
static void test_missing_break(bool breaks)
{
    struct sm_launch launch = begin(1, 32);
    set_if(SASS_COMPARE_LT, 0, THREAD, 16);
    EMIT(BSSY, TO(B(0)), FROM(SKIP(5)));
    EMIT(BSSY, TO(B(1)), FROM(SKIP(3)));
    EMIT(BREAK, FROM(B(breaks ? 1 : 2)), .guard = P(0));
    EMIT(BRA, FROM(SKIP(1)), .guard = P(0));
    EMIT(BSYNC, FROM(B(1)));
    EMIT(BSYNC, FROM(B(0)));
    EMIT(VOTE, TO(R(VALUE)), .modifiers.mode = SASS_VOTE_ANY);
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), breaks ? SM_FAULT_NONE : SM_FAULT_DEADLOCK);
    CHECK_EQUAL(data[0], breaks ? UINT32_MAX : 0);
}

/* Both halves leave a region and still come to its BSYNC, one after the other. */
static void test_bsync_after_break(void)
{
    struct sm_launch launch = begin(1, 32);
    set_if(SASS_COMPARE_LT, 0, THREAD, 16);
    EMIT(BSSY, TO(B(0)), FROM(SKIP(6)));
    EMIT(BSSY, TO(B(1)), FROM(SKIP(4)));
    EMIT(BREAK, FROM(B(1)), .guard = P(0));
    EMIT(BREAK, FROM(B(1)), .guard = {SASS_PREDICATE, 0, .invert = true});
    EMIT(BRA, FROM(SKIP(0)), .guard = P(0));
    EMIT(BSYNC, FROM(B(1)));
    EMIT(BSYNC, FROM(B(0)));
    EMIT(VOTE, TO(R(VALUE)), .modifiers.mode = SASS_VOTE_ANY);
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], UINT32_MAX);
}

/* Half of the lanes come by the BSSY a second time, and still meet the others. */
static void test_loop_through_bssy(void)
{
    struct sm_launch launch = begin(1, 32);
    EMIT(BSSY, TO(B(0)), FROM(SKIP(4)));
    set_if(SASS_COMPARE_LT, 0, THREAD, 16);
    EMIT(MOV, TO(R(THREAD)), FROM(IMMEDIATE(16)));
    EMIT(BRA, FROM(SKIP(-4)), .guard = P(0));
    EMIT(BSYNC, FROM(B(0)));
    EMIT(VOTE, TO(R(VALUE)), .modifiers.mode = SASS_VOTE_ANY);
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], UINT32_MAX);
}

/* Starts the program anew, with the scoreboard that the hazard checker wants. */
static void await_thread_number(struct sm_launch launch)
{
    struct sass_control sets = {SASS_MAX_STALL, .write_scoreboard = 0, .read_scoreboard = SASS_NO_SCOREBOARD};
    struct sass_control waits = {SASS_MAX_STALL, false, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD, .wait_mask = 1};
    code = (struct sass_word *)launch.program_address;
    emit_with(sets, (struct sass_instruction){.opcode = SASS_S2R, TO(R(THREAD)), FROM({SASS_SPECIAL, SASS_SR_TID_X})});
    emit_with(waits, (struct sass_instruction){.opcode = SASS_NOP});
}

/* Half of the lanes break out of B0's region and start another, while the rest have yet to reach its end. */
static void test_barrier_is_set_again(unsigned barrier, enum sm_fault_kind kind)
{
    struct sm_launch launch = begin(1, 32);
    launch.check_hazards = true;
    await_thread_number(launch);
    set_if(SASS_COMPARE_LT, 0, THREAD, 16);
    EMIT(BSSY, TO(B(0)), FROM(SKIP(6)));
    EMIT(BRA, FROM(SKIP(4)), .guard = P(0));
    EMIT(BREAK, FROM(B(0)));
    EMIT(BSSY, TO(B(barrier)), FROM(SKIP(1)));
    EMIT(BSYNC, FROM(B(barrier)));
    EMIT(EXIT);
    EMIT(BSYNC, FROM(B(0)));
    CHECK_EQUAL(finish(launch), kind);
    if (kind)
        CHECK_CONTAINS(run.fault.message, "hazard: B0 is set again while lanes 0xffff still need it");
}

/* The blocks before the last are safe and alike, so the checker passes over them. The last one goes another way, and
 * reads a load that was issued before it did. */
static void test_hazard_in_a_late_block(bool waits, enum sm_fault_kind kind)
{
    enum { BLOCKS = 9, FIRST_READS = 2, LOADED = 8 };
    struct sm_launch launch = begin(BLOCKS, 32);
    launch.check_hazards = true;
    code -= FIRST_READS;
    emit_with((struct sass_control){SASS_MAX_STALL, false, 0, SASS_NO_SCOREBOARD},
              (struct sass_instruction){SASS_S2R, TO(R(BLOCK)), FROM({SASS_SPECIAL, SASS_SR_CTAID_X})});
    emit_with((struct sass_control){SASS_MAX_STALL, false, 1, SASS_NO_SCOREBOARD, 1 << 0},
              (struct sass_instruction){SASS_LDG, TO(R(LOADED)), FROM(GLOBAL(0)), WIDE});
    set_if(SASS_COMPARE_LT, 0, BLOCK, BLOCKS - 1);
    EMIT(EXIT, .guard = P(0));
    emit_with((struct sass_control){SASS_MAX_STALL, false, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD, waits << 1},
              (struct sass_instruction){SASS_MOV, TO(R(VALUE)), FROM(R(LOADED))});
    CHECK_EQUAL(finish(launch), kind);
    if (kind)
        CHECK_CONTAINS(run.fault.message, "R8 is read while the LDG");
}

/* ---- Values ---- */

/* Gives the sums of a product of random BF16 tiles, whose factors are all 2^`shift` times smaller. */
static const volatile uint32_t *scaled_product(const uint32_t registers[][32], uint32_t shift)
{
    enum {
        SUMS = 8,
        LEFT = 12,
        RIGHT = 16,
        END = 18,
        LANE_BYTES = 64,
        EXPONENT = 1 << 23,
        OF_PAIR = EXPONENT | EXPONENT >> 16
    };
    struct sm_launch launch = begin(1, 32);
    launch.registers = 2 * REGISTERS;
    EMIT(IMAD, TO(R(DATA)), FROM(R(THREAD), IMMEDIATE(LANE_BYTES), R(DATA)));
    for (unsigned index = SUMS; index < END; index++) {
        for (unsigned lane = 0; lane < 32; lane++)
            data[lane * LANE_BYTES / 4 + index - SUMS] =
                registers[index - SUMS][lane] - shift * (index < LEFT ? 2 * EXPONENT : OF_PAIR);
        EMIT(LDG, TO(R(index)), FROM(GLOBAL(4 * (index - SUMS))), WIDE);
    }
    EMIT(HMMA, TO(R(SUMS)), FROM(R(LEFT), R(RIGHT), R(SUMS)),
         .modifiers = {.type = SASS_F32, .source_type = SASS_BF16, .shape = SASS_M16N8K16});
    EMIT(STG, FROM(GLOBAL(0), R(SUMS)), WIDE, .modifiers.type = SASS_U128);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    return data;
}

/* Tiny numbers take the general way, and usual ones the shortcut. Only the exponents of their results may differ. */
static void test_products_of_any_size_agree(void)
{
    enum { SHIFT = 50, WORDS_OF_LANE = 16 };
    const uint32_t random_bits = 0x81ff81ff, from_an_eighth = 0x3e003e00, exponent = 1 << 23;
    uint32_t registers[10][32];
    fill_randomly(registers, sizeof registers);
    for (unsigned index = 0; index < COUNT_OF(registers); index++)
        for (unsigned lane = 0; lane < 32; lane++)
            registers[index][lane] = (registers[index][lane] & random_bits) | from_an_eighth;
    const volatile uint32_t *usual = scaled_product(registers, 0), *tiny = scaled_product(registers, SHIFT);
    unsigned wrong = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        for (unsigned word = lane * WORDS_OF_LANE; word < lane * WORDS_OF_LANE + 4; word++)
            wrong += usual[word] - 2 * SHIFT * exponent != tiny[word];
    CHECK_EQUAL(wrong, 0);
}

/* Each lane has four sums, four registers of the left factor and two of the right one. */
static void test_product_with_zeros(uint32_t sum, uint32_t right, uint32_t expected)
{
    uint32_t registers[10][32] = {0};
    for (unsigned lane = 0; lane < 32; lane++) {
        registers[3][lane] = sum;
        registers[9][lane] = right;
    }
    CHECK_EQUAL(scaled_product(registers, 0)[3], expected);
}

/* 1.5 * (1 + 3 / 1024) lies in the middle between two halves, and so does its sum with the least half once that is a
 * single. */
static void test_fused_halves_are_rounded_once(void)
{
    const uint32_t a = 0x3e003e00, b = 0x3c033c03, least_of_each_sign = 0x80010001;
    struct sm_launch launch = begin(1, 1);
    EMIT(MOV, TO(R(0)), FROM(IMMEDIATE(a)));
    EMIT(MOV, TO(R(1)), FROM(IMMEDIATE(b)));
    EMIT(HFMA2, TO(R(VALUE)), FROM(R(0), R(1), IMMEDIATE(least_of_each_sign)));
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], 0x3e043e05);
}

static void test_nothing_starts_as_zero(void)
{
    struct sm_launch launch = begin(1, 1);
    EMIT(MOV, TO(R(9)), FROM({SASS_UNIFORM, 40}));
    EMIT(LDS, TO(R(10)), FROM(RZ, {0}, IMMEDIATE(1024)));
    EMIT(LDL, TO(R(11)), FROM(RZ, {0}, IMMEDIATE(-8)));
    EMIT(STG, FROM(GLOBAL(0), R(8)), WIDE, .modifiers.type = SASS_U128);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK(data[0] && data[1] && data[2] && data[3]);
}

/* main has set another rounding mode than the GPU's. ptxas never reads a constant as an operand. */
static void test_rounding_with_constants(void)
{
    const uint32_t one = 0x3f800000, tiny = 0x30000000;
    struct sm_launch launch = begin(1, 1);
    data[0] = one;
    EMIT(MOV, TO(R(0)), FROM(IMMEDIATE(tiny)));
    EMIT(FADD, TO(R(8)), FROM(R(0), CONSTANT(0, 0)));
    EMIT(FADD, TO(R(9)), FROM(R(0), CONSTANT(0, 0)), .modifiers.round = SASS_RP);
    EMIT(STG, FROM(GLOBAL(8), R(8)), WIDE, .modifiers.type = SASS_U64);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[2], one);
    CHECK_EQUAL(data[3], one + 1);
}

/* ptxas makes this of an fma and an fma.relu on the two sides of a branch. */
static void test_relu_under_a_predicate(void)
{
    const uint32_t minus_ones = 0xbc00bc00, ones = 0x3c003c00; /* pairs of halves */
    struct sm_launch launch = begin(1, 2);
    set_if(SASS_COMPARE_EQ, 0, THREAD, 0);
    EMIT(MOV, TO(R(0)), FROM(IMMEDIATE(minus_ones)));
    EMIT(MOV, TO(R(1)), FROM(IMMEDIATE(ones)));
    EMIT(HFMA2, TO(R(VALUE)), FROM(R(0), R(1), RZ, P(0)), .modifiers.flags = SASS_RELU);
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE, .guard = P(0));
    EMIT(STG, FROM(GLOBAL(4), R(VALUE)), WIDE, .guard = {SASS_PREDICATE, 0, .invert = true});
    data[0] = ones;
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], 0);
    CHECK_EQUAL(data[1], minus_ones);
}

static void test_long_code_is_counted(void)
{
    enum { ADDITIONS = 600, OTHERS = 7, BLOCKS = 5, THREADS = 40 };
    struct sm_counts counts = {0};
    struct sm_launch launch = begin(BLOCKS, THREADS);
    launch.counts = &counts;
    EMIT(MOV, TO(R(VALUE)), FROM(RZ));
    for (unsigned i = 0; i < ADDITIONS; i++)
        EMIT(VIADD, TO(R(VALUE)), FROM(R(VALUE), IMMEDIATE(1)));
    EMIT(REDG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], BLOCKS * THREADS * ADDITIONS);
    CHECK_EQUAL(counts.thread_instructions, BLOCKS * THREADS * (ADDITIONS + OTHERS));
    CHECK_EQUAL(counts.warp_instructions, BLOCKS * 2 * (ADDITIONS + OTHERS));
}

/* Each lane reads `type` at its own multiple of `stride`, in global and in shared memory. Then five lanes branch. */
static void test_accesses_are_counted(enum sass_type type, unsigned stride, unsigned sectors, unsigned conflicts)
{
    struct sm_counts counts = {0};
    struct sm_launch launch = begin(1, 32);
    launch.counts = &counts;
    EMIT(IMAD, TO(R(VALUE)), FROM(R(THREAD), IMMEDIATE(stride), RZ));
    EMIT(IADD3, TO(R(DATA)), FROM(R(DATA), R(VALUE), RZ));
    EMIT(LDG, TO(R(8)), FROM(GLOBAL(0)), WIDE, .modifiers.type = type);
    EMIT(LDS, TO(R(8)), FROM(R(VALUE)), .modifiers.type = type);
    EMIT(ISETP, TO(P(0)), FROM(R(THREAD), IMMEDIATE(5)), .modifiers.compare = SASS_COMPARE_LT);
    EMIT(BRA, FROM(SKIP(0)));
    EMIT(BRA, FROM(SKIP(1)), .guard = P(0));
    EMIT(EXIT);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(counts.branches, 2);
    CHECK_EQUAL(counts.divergent_branches, 1);
    CHECK_EQUAL(counts.global_requests, 1);
    CHECK_EQUAL(counts.global_sectors, sectors);
    CHECK_EQUAL(counts.shared_requests, 1);
    CHECK_EQUAL(counts.bank_conflicts, conflicts);
}

/* ---- Progress ---- */

static void test_grids_wait_for_each_other_and_the_host(void)
{
    struct run first;
    struct sm_launch launch = begin(1, 64);
    volatile uint32_t *flags = data;
    store(0, 1);
    spin_until(2, 1);
    start(&first, launch);
    await_store(0);

    launch = begin(1, 32);
    point_at(flags);
    spin_until(1, 1);
    store(2, 1);
    start(&run, launch);
    CHECK(sem_trywait(&first.ended));
    flags[1] = 1;
    CHECK_EQUAL(rig_wait(&first), SM_FAULT_NONE);
    CHECK_EQUAL(rig_wait(&run), SM_FAULT_NONE);
}

static void test_all_blocks_meet(unsigned blocks, enum sass_order order, bool cooperative)
{
    struct sm_launch launch = begin(blocks, 1);
    launch.cooperative = cooperative;
    EMIT(MOV, TO(R(VALUE)), FROM(IMMEDIATE(1)));
    EMIT(REDG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    EMIT(LDG, TO(R(VALUE)), FROM(GLOBAL(0)), WIDE, .modifiers.order = order);
    if (cooperative)
        EMIT(YIELD);
    set_if(SASS_COMPARE_NE, 1, VALUE, blocks);
    EMIT(BRA, FROM(SKIP(-3 - cooperative)), .guard = P(1));
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], blocks);
}

/* Every block adds one to a word in place. All of a wave read it before any writes. A block
 * that spins for another's store must not hold up the wave. */
static void test_blocks_run_in_waves(bool one_spins)
{
    enum { THREADS = 1024, WAVE_BLOCKS = 2 * RIG_SMS };
    struct sm_launch launch = begin(WAVE_BLOCKS, THREADS);
    EMIT(LDG, TO(R(0)), FROM(GLOBAL(0)), WIDE, .modifiers.order = SASS_READ_ONLY);
    EMIT(IADD3, TO(R(0)), FROM(R(0), IMMEDIATE(1), RZ));
    EMIT(BAR, FROM(IMMEDIATE(0)));
    if (one_spins) {
        set_if(SASS_COMPARE_NE, 0, BLOCK, 1);
        EMIT(BRA, FROM(SKIP(3)), .guard = P(0));
        spin_until(0, 1);
    }
    EMIT(STG, FROM(GLOBAL(0), R(0)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], 1);
}

/* (x^63 + x + 1) * (x + 1) is x^64 + x^63 + x^2 + 1. The second factor comes through a uniform load. */
static void test_carryless_product(void)
{
    enum { ADDRESS = 4, FACTOR = 6, FACTOR_WORD = 8 };
    struct sm_launch launch = begin(1, 1);
    data[FACTOR_WORD] = 3;
    EMIT(UMOV, TO({SASS_UNIFORM, ADDRESS}), FROM(IMMEDIATE((uint32_t)(uintptr_t)data)));
    EMIT(UMOV, TO({SASS_UNIFORM, ADDRESS + 1}), FROM(IMMEDIATE((uintptr_t)data >> 32)));
    EMIT(ULDC_GLOBAL, TO({SASS_UNIFORM, FACTOR}), .modifiers.type = SASS_U64,
         FROM({0}, {SASS_UNIFORM, ADDRESS}, IMMEDIATE(4 * FACTOR_WORD), {0},
              {SASS_UNIFORM_PREDICATE, SASS_TRUE_PREDICATE, .invert = true}));
    EMIT(MOV, TO(R(0)), FROM(IMMEDIATE(3)));
    EMIT(MOV, TO(R(1)), FROM(IMMEDIATE(1U << 31)));
    EMIT(CLMAD, TO(R(VALUE)), FROM(R(0), {SASS_UNIFORM, FACTOR}, RZ));
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE, .modifiers.type = SASS_U64);
    EMIT(CLMAD, TO(R(VALUE)), FROM(R(0), {SASS_UNIFORM, FACTOR}, R(0)), .modifiers.flags = SASS_HI);
    EMIT(STG, FROM(GLOBAL(8), R(VALUE)), WIDE, .modifiers.type = SASS_U64);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(((volatile uint64_t *)data)[0], 0x8000000000000005);
    CHECK_EQUAL(((volatile uint64_t *)data)[1], 0x8000000000000002);
}

static void emit_group_product(void)
{
    enum { DESCRIPTORS = 4, SUMS = 8 };
    for (unsigned word = 0; word < 4; word++)
        EMIT(UMOV, TO({SASS_UNIFORM, DESCRIPTORS + word}), FROM(IMMEDIATE(0)));
    EMIT(HGMMA, TO(R(SUMS)), FROM({0}, {SASS_UNIFORM, DESCRIPTORS}, RZ),
         .modifiers = {SASS_COMMIT, SASS_F32, SASS_F16, .columns = 1});
}

/* Each thread counts itself (c), and the first one reads the count at the end. The other letters stand for ARRIVE,
 * WAIT, a product and DEPBAR. A second warpgroup starts only after the first, which must not wait for it. */
static void test_warpgroup(const char *steps, unsigned counted_threads)
{
    enum { GROUP_THREADS = 128 };
    struct sm_launch launch = begin(1, 2 * GROUP_THREADS);
    set_if(SASS_COMPARE_GE, 0, THREAD, GROUP_THREADS);
    EMIT(BAR, FROM(IMMEDIATE(0)), .guard = P(0));
    EMIT(MOV, TO(R(VALUE)), FROM(IMMEDIATE(1)));
    for (; *steps; steps++) {
        switch (*steps) {
        case 'c': EMIT(REDG, FROM(GLOBAL(0), R(VALUE)), WIDE); break;
        case 'a': EMIT(WARPGROUP, .modifiers.mode = SASS_WARPGROUP_ARRIVE); break;
        case 'w': EMIT(WARPGROUP, .modifiers.mode = SASS_WARPGROUP_WAIT); break;
        case 'd': EMIT(WARPGROUP, FROM(IMMEDIATE(0)), .modifiers.mode = SASS_WARPGROUP_DEPBAR); break;
        default: emit_group_product();
        }
    }
    EMIT(LDG, TO(R(VALUE)), FROM(GLOBAL(0)), WIDE);
    set_if(SASS_COMPARE_EQ, 1, THREAD, 0);
    EMIT(STG, FROM(GLOBAL(4), R(VALUE)), WIDE, .guard = P(1));
    EMIT(BAR, FROM(IMMEDIATE(0)), .guard = {SASS_PREDICATE, 0, .invert = true});
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[1], counted_threads);
    CHECK_EQUAL(data[0], 2 * GROUP_THREADS);
}

/* The low half is an ordinary NaN, and the marker counts only in a factor. */
static void test_out_of_bounds_factor(void)
{
    const uint32_t marker_and_nan = 0xfff77ff6, ones = 0x3c003c00;
    struct sm_launch launch = begin(1, 1);
    EMIT(MOV, TO(R(0)), FROM(IMMEDIATE(marker_and_nan)));
    EMIT(MOV, TO(R(1)), FROM(IMMEDIATE(ones)));
    EMIT(HFMA2, TO(R(VALUE)), FROM(R(1), R(0), R(1)), .modifiers.flags = SASS_OOB);
    EMIT(STG, FROM(GLOBAL(0), R(VALUE)), WIDE);
    EMIT(HFMA2, TO(R(VALUE)), FROM(R(1), R(1), R(0)), .modifiers.flags = SASS_OOB);
    EMIT(STG, FROM(GLOBAL(4), R(VALUE)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(data[0], 0x00007fff);
    CHECK_EQUAL(data[1], 0x7fff7fff);
}

static struct sm_launch endless(unsigned blocks)
{
    struct sm_launch launch = begin(blocks, 32);
    store(0, 1);
    spin_until(1, 1);
    return launch;
}

static void test_stopping(void)
{
    start(&run, endless(INT32_MAX));
    await_store(0);
    sm_cancel(&run);
    CHECK_EQUAL(rig_wait(&run), SM_FAULT_CANCELLED);

    start(&run, endless(1));
    await_store(0);
    rig.unmapped = true;
    sm_invalidate_mappings(rig.space);
    CHECK_EQUAL(rig_wait(&run), SM_FAULT_ILLEGAL_ADDRESS);
    rig.unmapped = false;
}

static void test_code_is_read_again(void)
{
    struct sm_launch launch = begin(1, 1);
    struct sass_word *changing = code;
    for (uint32_t value = 1; value <= 3; value++) {
        code = changing;
        store(0, value);
        EMIT(EXIT);
        sm_invalidate_code(rig.space);
        CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
        CHECK_EQUAL(data[0], value);
    }
}

/* The pool has a worker for each core that the process may use. */
static void keep_one_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    CHECK(!sched_setaffinity(0, sizeof cores, &cores));
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "--one-worker"))
        keep_one_core();
    fesetround(FE_UPWARD);
    rig_open();
    test_rounding_with_constants();
    test_relu_under_a_predicate();
    test_stray_store_is_named();
    test_fault_beyond_the_kernel_has_no_offset();
    test_each_limit();
    test_other_faults();
    test_missing_break(true);
    test_missing_break(false);
    test_bsync_after_break();
    test_loop_through_bssy();
    test_barrier_is_set_again(0, SM_FAULT_HAZARD);
    test_barrier_is_set_again(1, SM_FAULT_NONE);
    test_hazard_in_a_late_block(false, SM_FAULT_HAZARD);
    test_hazard_in_a_late_block(true, SM_FAULT_NONE);
    test_products_of_any_size_agree();
    const uint32_t one = 0x3f800000, infinity = 0x7f800000, nan = 0x7fffffff, minus_zero = 0x80000000;
    test_product_with_zeros(0, one, 0);
    test_product_with_zeros(one, one, one);
    test_product_with_zeros(minus_zero, one, 0);
    test_product_with_zeros(0, infinity, nan);
    test_fused_halves_are_rounded_once();
    test_nothing_starts_as_zero();
    test_long_code_is_counted();
    test_accesses_are_counted(SASS_U32, 0, 1, 0);
    test_accesses_are_counted(SASS_U8, 1, 1, 0);
    test_accesses_are_counted(SASS_U32, 4, 4, 0);
    test_accesses_are_counted(SASS_U32, 64, 32, 15);
    test_accesses_are_counted(SASS_U64, 8, 8, 0);
    test_accesses_are_counted(SASS_U128, 32, 32, 4);
    test_grids_wait_for_each_other_and_the_host();
    test_all_blocks_meet(5, SASS_WEAK, false);
    test_all_blocks_meet(50, SASS_STRONG_GPU, false);
    test_all_blocks_meet(2 * RIG_SMS, SASS_STRONG_GPU, true);
    test_warpgroup("ca", 32);
    test_warpgroup("caw", 128);
    test_warpgroup("cap", 128);
    test_warpgroup("apcpd", 128);
    test_out_of_bounds_factor();
    test_blocks_run_in_waves(false);
    test_blocks_run_in_waves(true);
    test_carryless_product();
    test_stopping();
    test_code_is_read_again();
    sm_space_destroy(rig.space);
    return check_summary();
}
