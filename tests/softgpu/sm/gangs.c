/* Warps that run a step together (softgpu/sm/gang.h) must each get what they would get alone. */
#include "tests/softgpu/sm/programs.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

/* A step finds its mapping in the first block, and so takes the quick way only in the second. */
enum { LANES = 32, THREADS = 4 * LANES, BLOCKS = 2, PLACE = 0, RESULT = 8, SHARED_PLACE = 7, QUAD_BYTES = 16 };

#define AT_PLACE(offset) R(PLACE), {0}, IMMEDIATE(offset)

/* PLACE and the next register point at `memory` + `stride` * THREAD. */
static void point_each_at(const volatile void *memory, int stride)
{
    point_at(memory);
    EMIT(IMAD_WIDE, TO(R(PLACE)), FROM(R(THREAD), IMMEDIATE((uint32_t)stride), R(DATA)), .modifiers.type = SASS_S32);
}

/* Gives where each thread's RESULT and the three registers after it will be. */
static const uint8_t *store_results(void)
{
    uint8_t *results = rig_allocate(RIG_PAGE * QUAD_BYTES);
    point_each_at(results, QUAD_BYTES);
    EMIT(STG, FROM(AT_PLACE(0), {0}, R(RESULT)), WIDE, .modifiers.type = SASS_U128);
    return results;
}

static uint32_t result_of(const uint8_t *results, unsigned thread)
{
    return ((const uint32_t *)results)[thread * QUAD_BYTES / sizeof(uint32_t)];
}

/* ---- Loads ---- */

/* The thread that reads the highest address reads the last element of shared memory. */
static void test_load(bool is_shared, enum sass_type type, int stride_in_elements)
{
    int bytes = sass_type_bits(type) / UINT8_WIDTH, stride = stride_in_elements * bytes;
    struct sm_launch launch = begin(BLOCKS, THREADS);
    launch.shared_bytes = 2 * THREADS * QUAD_BYTES;
    uint8_t *source = rig_allocate(launch.shared_bytes);
    fill_randomly(source, launch.shared_bytes);
    int first = (int)launch.shared_bytes - bytes - MAX(stride, 0) * (THREADS - 1);
    if (is_shared) {
        point_each_at(source, QUAD_BYTES);
        EMIT(IMAD, TO(R(SHARED_PLACE)), FROM(R(THREAD), IMMEDIATE(QUAD_BYTES), RZ));
        for (unsigned offset = 0; offset < launch.shared_bytes; offset += THREADS * QUAD_BYTES) {
            EMIT(LDG, TO(R(RESULT)), FROM(AT_PLACE(offset)), WIDE, .modifiers.type = SASS_U128);
            EMIT(STS, FROM(R(SHARED_PLACE), {0}, IMMEDIATE(offset), {0}, R(RESULT)), .modifiers.type = SASS_U128);
        }
        EMIT(BAR, FROM(IMMEDIATE(0)));
    }
    point_each_at(is_shared ? NULL : source, stride);
    emit((struct sass_instruction){.opcode = is_shared ? SASS_LDS : SASS_LDG,
                                   TO(R(RESULT)),
                                   FROM(AT_PLACE(first)),
                                   .modifiers = {is_shared ? 0 : SASS_E, type}});
    const uint8_t *results = store_results();
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);

    unsigned wrong = 0;
    for (int thread = 0; thread < THREADS; thread++) {
        const uint8_t *element = source + first + thread * stride;
        uint8_t expected[QUAD_BYTES];
        memset(expected, (type == SASS_S8 || type == SASS_S16) && element[bytes - 1] > INT8_MAX ? UINT8_MAX : 0,
               sizeof expected);
        memcpy(expected, element, bytes);
        wrong += memcmp(results + thread * QUAD_BYTES, expected, MAX((size_t)bytes, sizeof(uint32_t))) != 0;
    }
    CHECK_EQUAL(wrong, 0);
}

/* In the last block, one thread adds `change` to a word of its address. The last thread reads the last word that there
 * is. */
static void test_stray_load(bool is_shared, unsigned thread, unsigned word, uint32_t change, enum sm_fault_kind kind)
{
    struct sm_launch launch = begin(BLOCKS, THREADS);
    uintptr_t end = is_shared ? SHARED_BYTES : (uintptr_t)rig.memory + RIG_BYTES;
    point_each_at((void *)(end - THREADS * sizeof(uint32_t)), sizeof(uint32_t));
    EMIT(IMAD, TO(R(VALUE)), FROM(R(BLOCK), IMMEDIATE(THREADS), R(THREAD)));
    set_if(SASS_COMPARE_EQ, 0, VALUE, (BLOCKS - 1) * THREADS + thread);
    EMIT(VIADD, TO(R(PLACE + word)), FROM(R(PLACE + word), IMMEDIATE(change)), .guard = P(0));
    emit((struct sass_instruction){.opcode = is_shared ? SASS_LDS : SASS_LDG,
                                   TO(R(RESULT)),
                                   FROM(AT_PLACE(0)),
                                   .modifiers.flags = is_shared ? 0 : SASS_E});
    CHECK_EQUAL(finish(launch), kind);
    CHECK_EQUAL(run.fault.thread[0], thread);
}

/* The low words of a warp's bases run past 2^32 with no carry, so the later lanes point 4 GiB too low. */
static void test_load_whose_base_wraps(void)
{
    enum { BEFORE_WRAP = 4, DISPLACEMENT = 4 };
    struct sm_launch launch = begin(BLOCKS, THREADS);
    const uint32_t base = (uint32_t) - (BEFORE_WRAP * sizeof(uint32_t));
    uint64_t displacement = (uintptr_t)data - base;
    EMIT(UMOV, TO({SASS_UNIFORM, DISPLACEMENT}), FROM(IMMEDIATE((uint32_t)displacement)));
    EMIT(UMOV, TO({SASS_UNIFORM, DISPLACEMENT + 1}), FROM(IMMEDIATE(displacement >> 32)));
    EMIT(IMAD, TO(R(VALUE)), FROM(R(THREAD), R(BLOCK), RZ));
    EMIT(IMAD, TO(R(PLACE)), FROM(R(VALUE), IMMEDIATE(sizeof(uint32_t)), RZ));
    EMIT(MOV, TO(R(PLACE + 1)), FROM(RZ));
    EMIT(VIADD, TO(R(PLACE)), FROM(R(PLACE), IMMEDIATE(base)));
    EMIT(LDG, TO(R(RESULT)), FROM(R(PLACE), {SASS_UNIFORM, DISPLACEMENT}), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_ADDRESS);
    CHECK_EQUAL(run.fault.thread[0], BEFORE_WRAP);
}

/* ---- Where a gang ends ---- */

/* Each warp loops for longer than a turn, and as often as its number says. Then each thread reads another's count. */
static void test_warps_part_and_meet(unsigned threads)
{
    enum { LEAST_ROUNDS = 300 };
    struct sm_launch launch = begin(BLOCKS, threads);
    launch.shared_bytes = threads * sizeof(uint32_t);
    EMIT(LOP3, TO(R(VALUE)), FROM(R(THREAD), IMMEDIATE((uint32_t)-LANES), RZ, IMMEDIATE(0xc0))); /* a & b */
    EMIT(MOV, TO(R(RESULT)), FROM(IMMEDIATE((uint32_t)-LEAST_ROUNDS)));
    EMIT(VIADD, TO(R(RESULT)), FROM(R(RESULT), IMMEDIATE(1)));
    EMIT(ISETP, TO(P(0)), FROM(R(RESULT), R(VALUE)), .modifiers.compare = SASS_COMPARE_NE);
    EMIT(BRA, FROM(SKIP(-3)), .guard = P(0));
    EMIT(IMAD, TO(R(PLACE)), FROM(R(THREAD), IMMEDIATE(sizeof(uint32_t)), RZ));
    EMIT(STS, FROM(AT_PLACE(0), {0}, R(RESULT)));
    EMIT(BAR, FROM(IMMEDIATE(0)));
    EMIT(IMAD, TO(R(PLACE)), FROM(R(THREAD), IMMEDIATE((uint32_t) - sizeof(uint32_t)), RZ));
    EMIT(LDS, TO(R(RESULT)), FROM(AT_PLACE(launch.shared_bytes - sizeof(uint32_t))));
    const uint8_t *results = store_results();
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    unsigned wrong = 0;
    for (unsigned thread = 0; thread < threads; thread++)
        wrong += result_of(results, thread) != align_down(threads - 1 - thread, LANES);
    CHECK_EQUAL(wrong, 0);
}

/* The lanes below `jumping` skip an addition, by a jump that has no link of its own for a gang. */
static void test_jump_by_condition(unsigned jumping)
{
    struct sm_launch launch = begin(1, THREADS);
    EMIT(MOV, TO(R(RESULT)), FROM(RZ));
    set_if(SASS_COMPARE_LT, 0, THREAD, jumping);
    EMIT(BRA, FROM(SKIP(1), P(0)));
    for (unsigned addition = 0; addition < 2; addition++)
        EMIT(VIADD, TO(R(RESULT)), FROM(R(RESULT), IMMEDIATE(1)));
    const uint8_t *results = store_results();
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    unsigned wrong = 0;
    for (unsigned thread = 0; thread < THREADS; thread++)
        wrong += result_of(results, thread) != (thread < jumping ? 1 : 2);
    CHECK_EQUAL(wrong, 0);
}

/* A sum of floats depends on this order: a warp takes both of its tickets before the next takes any. */
static void test_atomics_keep_their_order(void)
{
    struct sm_launch launch = begin(1, THREADS);
    EMIT(MOV, TO(R(VALUE)), FROM(IMMEDIATE(1)));
    for (unsigned ticket = 0; ticket < 2; ticket++)
        EMIT(ATOMG, TO(R(RESULT)), FROM(GLOBAL(0), R(VALUE)), WIDE);
    const uint8_t *results = store_results();
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    for (unsigned thread = 0; thread < THREADS; thread += LANES)
        CHECK_EQUAL(result_of(results, thread), 2 * thread + LANES);
}

/* The third warp's store waits for the wave. No member may then repeat a step or miss one. */
static void test_wave_stops_a_gang_midway(void)
{
    struct sm_launch launch = begin(BLOCKS, THREADS);
    const volatile uint32_t *word = data;
    EMIT(LDG, TO(R(RESULT)), FROM(GLOBAL(0)), WIDE, .modifiers.order = SASS_READ_ONLY);
    set_if(SASS_COMPARE_GE, 0, THREAD, 2 * LANES);
    EMIT(VIADD, TO(R(RESULT)), FROM(R(RESULT), IMMEDIATE(1)));
    EMIT(STG, FROM(GLOBAL(0), R(RESULT)), WIDE, .guard = P(0));
    EMIT(VIADD, TO(R(RESULT)), FROM(R(RESULT), IMMEDIATE(1)));
    const uint8_t *results = store_results();
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(*word, 1);
    for (unsigned thread = 0; thread < THREADS; thread += LANES)
        CHECK_EQUAL(result_of(results, thread), 2);
}

/* Each warp reads many lines of its own before the word that every block then overwrites. */
static void test_wave_is_seen_after_other_loads(void)
{
    enum { WARPS = 16, LOADS = 12, APART = 512, MANY_BLOCKS = 8 };
    struct sm_launch launch = begin(MANY_BLOCKS, WARPS * LANES);
    point_each_at(rig_allocate((size_t)LOADS * WARPS * APART), APART / LANES);
    for (unsigned load = 0; load < LOADS; load++)
        EMIT(LDG, TO(R(RESULT)), FROM(AT_PLACE(load * WARPS * APART)), WIDE, .modifiers.order = SASS_READ_ONLY);
    volatile uint32_t *word = rig_allocate(RIG_PAGE);
    point_at(word);
    EMIT(LDG, TO(R(RESULT)), FROM(GLOBAL(0)), WIDE, .modifiers.order = SASS_READ_ONLY);
    EMIT(VIADD, TO(R(RESULT)), FROM(R(RESULT), IMMEDIATE(1)));
    EMIT(STG, FROM(GLOBAL(0), R(RESULT)), WIDE);
    CHECK_EQUAL(finish(launch), SM_FAULT_NONE);
    CHECK_EQUAL(*word, 1);
}

static void test_limits_hold_for_a_gang(void)
{
    struct sm_launch launch = begin(1, THREADS);
    EMIT(BAR, FROM(IMMEDIATE(launch.barriers)));
    CHECK_EQUAL(finish(launch), SM_FAULT_ILLEGAL_INSTRUCTION);
    launch = begin(1, THREADS);
    EMIT(MOV, TO(R(REGISTERS - 2)), FROM(RZ));
    CHECK_EQUAL(finish(launch), SM_FAULT_REGISTER);
}

int main(void)
{
    rig_open();
    const enum sass_type types[] = {SASS_U8, SASS_S8, SASS_U16, SASS_S16, SASS_U32, SASS_U64, SASS_U128};
    for (unsigned is_shared = 0; is_shared < 2; is_shared++) {
        for (unsigned type = 0; type < COUNT_OF(types); type++)
            for (int stride = -1; stride <= 2; stride++)
                test_load(is_shared, types[type], stride);
        for (unsigned thread = 2 * LANES; thread < 3 * LANES; thread += LANES / 4)
            test_stray_load(is_shared, thread, 0, 2, SM_FAULT_MISALIGNED);
        test_stray_load(is_shared, THREADS - 2, 0, 2 * sizeof(uint32_t),
                        is_shared ? SM_FAULT_OUT_OF_RANGE : SM_FAULT_ILLEGAL_ADDRESS);
    }
    test_stray_load(false, 2 * LANES + 1, 1, 1, SM_FAULT_ILLEGAL_ADDRESS);
    test_load_whose_base_wraps();
    test_warps_part_and_meet(3 * LANES);
    test_warps_part_and_meet(20 * LANES + 1);
    for (unsigned jumping = 0; jumping <= THREADS; jumping += LANES / 2)
        test_jump_by_condition(jumping);
    test_atomics_keep_their_order();
    test_wave_stops_a_gang_midway();
    test_wave_is_seen_after_other_loads();
    test_limits_hold_for_a_gang();
    sm_space_destroy(rig.space);
    return check_summary();
}
