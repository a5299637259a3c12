/* The interface of sass/, as the compiler and the interpreter use it. test_nvdisasm.py checks the table's contents. */
#include "tests/sass/instructions.h"
#include "tests/support/check.h"

#include <stdlib.h>

static void check_text(struct sass_instruction instruction, const char *wanted)
{
    char text[SASS_TEXT_BYTES];
    sass_print(TARGET_DEFAULT, &instruction, 0x100, text);
    CHECK_CONTAINS(text, wanted);
    CHECK_EQUAL(strlen(text), strlen(wanted));
}

/* `high` is without the control bits. */
static void check_bits(struct sass_instruction instruction, const char *text, uint64_t high, uint64_t low)
{
    struct sass_word word = {0};
    CHECK(sass_encode(TARGET_DEFAULT, &instruction, &word, NULL));
    CHECK_EQUAL(word.low, low);
    CHECK_EQUAL(word.high, high);
    check_text(instruction, text);
}

static void check_refused(struct sass_instruction instruction, const char *reason)
{
    struct sass_word word;
    struct sass_error error = {""};
    CHECK(!sass_encode(TARGET_DEFAULT, &instruction, &word, &error));
    CHECK_CONTAINS(error.text, reason);
}

static void check_undecodable(uint64_t high, uint64_t low, const char *reason)
{
    struct sass_instruction instruction;
    struct sass_error error = {""};
    CHECK(!sass_decode(TARGET_DEFAULT, (struct sass_word){low, high}, &instruction, &error));
    CHECK_CONTAINS(error.text, reason);
}

/* What the caller leaves out gets the bits that ptxas writes. */
static void test_defaults(void)
{
    check_bits(INSTRUCTION(IADD3, TO(R(5)), FROM(R(3), R(4), R(7))), "IADD3 R5, R3, R4, R7", 0x7ffe007, 0x0403057210);
    check_bits(INSTRUCTION(IMAD, TO(R(5)), FROM(R(4), R(0), R(3))), "IMAD R5, R4, R0, R3", 0x78e0203, 0x0004057224);
    check_bits(INSTRUCTION(F2I, TO(R(23)), FROM({SASS_IMMEDIATE, .value = 0x3c00}),
                           WITH(.type = SASS_U32, .source_type = SASS_F16, .round = SASS_RM, .flags = SASS_NTZ)),
               "F2I.U32.F16.FLOOR.NTZ R23, 1", 0x107000, 0x3c0000177905);
    check_bits(INSTRUCTION(MOV, TO(R(2)), FROM(R(0))), "MOV R2, R0", 0xf00, 0x27202);
    check_bits(INSTRUCTION(LDG, TO(R(0)), FROM(R(2), NO_OPERAND, NO_OPERAND, UR(4)), WITH(.flags = SASS_E)),
               "LDG.E R0, desc[UR4][R2.64]", 0xc1e1900, 0x0402007981);
    check_bits(INSTRUCTION(EXIT, .guard = P(0, .invert = true)), "@!P0 EXIT", 0x3800000, 0x894d);
    check_text(INSTRUCTION(BRA, FROM({SASS_TARGET, .value = -0x20})), "BRA 0xf0");
    check_text(INSTRUCTION(IADD3, TO(R(1)), FROM(R(1), IMMEDIATE(-8))), "IADD3 R1, R1, -0x8, RZ");
}

static void test_refusals(void)
{
    check_refused(INSTRUCTION(IADD3, TO(R(0)), FROM(IMMEDIATE(1), R(1))), "IADD3: source 0 is of a kind");
    check_refused(INSTRUCTION(FFMA, TO(R(0)), FROM(R(1), IMMEDIATE(1), UR(4))), "source 2 is of a kind");
    check_refused(INSTRUCTION(IMAD, TO(R(0)), FROM(R(1, .negate = true), R(2))), "source 0 cannot be negated");
    check_refused(INSTRUCTION(FMUL, TO(R(0)), FROM(R(1), IMMEDIATE(1, .negate = true))), "source 1 cannot be negated");
    check_refused(INSTRUCTION(IADD3, TO(R(0)), FROM(R(1, .invert = true), R(2))), "cannot be inverted");
    check_refused(INSTRUCTION(IADD3, TO(R(0)), FROM(R(1), R(2), R(3), P(0))), "source 3 has no use");
    check_refused(INSTRUCTION(IADD3, TO(R(0)), FROM(R(1), IMMEDIATE(1LL << 32))), "out of range");
    check_refused(INSTRUCTION(LDS, TO(R(0)), FROM(R(1), NO_OPERAND, IMMEDIATE(1 << 23))), "out of range");
    check_refused(INSTRUCTION(DADD, TO(R(1)), FROM(R(2), R(4))), "destination 0 is a misaligned register");
    check_refused(INSTRUCTION(DMMA, TO(R(32)), FROM(R(8), R(24), R(32)), WITH(.shape = SASS_M16N8K16)),
                  "source 0 is a misaligned register");
    check_refused(INSTRUCTION(LDS, TO(R(252)), FROM(R(1)), WITH(.type = SASS_U128)), "too high");
    check_refused(INSTRUCTION(MOV, TO(R(0)), FROM(R(1), NO_OPERAND, R(2))), "source 2 has no place");
    check_refused(INSTRUCTION(DADD, TO(R(0)), FROM(R(2), R(4)), WITH(.flags = SASS_FTZ)), "modifiers");
    check_refused(INSTRUCTION(ATOMS, TO(R(0)), FROM(R(2), [SASS_DATA] = R(4)), WITH(.type = SASS_U64)), "exchanged");
    check_refused(INSTRUCTION(UMOV, TO(UR(4)), FROM(IMMEDIATE(1)), .guard = P(0)), "the guard");
    check_refused(INSTRUCTION(NOP, .control.stall = SASS_MAX_STALL + 1), "stall");
    check_refused(INSTRUCTION(INVALID), "no such opcode");
    check_text(INSTRUCTION(DADD, TO(R(1)), FROM(R(2), R(4))), "DADD R1, R2, R4");

    check_undecodable(0, 0x7fff, "unknown opcode 0xfff");
    check_undecodable(1 << 20, 0x7918, "NOP has an unknown bit set at bit 84");
    check_undecodable(0x700, 0x7216, "PRMT has an unknown modifier at bit 72");
    check_undecodable(0, 0x17229, "misaligned");

    const struct sass_word tensor_load = {.low = 0x79ee};
    struct sass_instruction decoded;
    struct sass_error error;
    CHECK(!sass_decode(&target_table[TARGET_SM_100], tensor_load, &decoded, &error));
    CHECK_CONTAINS(error.text, "tcgen05");
    CHECK(!sass_decode(&target_table[TARGET_SM_120], tensor_load, &decoded, &error));
    CHECK_CONTAINS(error.text, "unknown opcode");
}

static void test_accesses(void)
{
    struct sass_access accesses[SASS_MAX_ACCESSES];
    struct sass_instruction store = INSTRUCTION(STG, .guard = P(1), FROM(R(2), [SASS_ADDRESS_DESCRIPTOR] = UR(4), R(8)),
                                                WITH(.flags = SASS_E, .type = SASS_U128));
    const struct sass_access wanted[] = {{SASS_PREDICATE, 1, 1, SASS_SLOT_GUARD},
                                         {SASS_REGISTER, 2, 2, SASS_ADDRESS_BASE},
                                         {SASS_UNIFORM, 4, 2, SASS_ADDRESS_DESCRIPTOR},
                                         {SASS_REGISTER, 8, 4, SASS_DATA}};
    CHECK_EQUAL(sass_reads(&store, accesses), COUNT_OF(wanted));
    CHECK(memcmp(accesses, wanted, sizeof wanted) == 0);
    CHECK_EQUAL(sass_writes(&store, accesses), 0);
    CHECK_EQUAL(sass_writes(&INSTRUCTION(R2P, FROM(R(0), IMMEDIATE(0x85))), accesses), 2);
    CHECK_EQUAL(accesses[1].index, 2);

    CHECK_EQUAL(sass_source_accepts(TARGET_DEFAULT, SASS_SEL, 0), 1 << SASS_REGISTER);
    CHECK(sass_source_accepts(TARGET_DEFAULT, SASS_FFMA, 2) & 1 << SASS_IMMEDIATE);
    CHECK(sass_source_accepts(TARGET_DEFAULT, SASS_FFMA, 2) & SASS_TAKES_ABSOLUTE);
    CHECK_EQUAL(sass_vector_twin(sass_uniform_twin(SASS_LOP3)), SASS_LOP3);
    CHECK_EQUAL(sass_uniform_twin(SASS_DADD), SASS_INVALID);
}

static void test_safe_is_never_below_least(void)
{
    static const uint8_t slots[] = {0, 2, SASS_SLOT_GUARD};
    unsigned wrong = 0;
    for (unsigned round = 0; round < 1000000; round++) {
        struct sass_use uses[2];
        for (size_t side = 0; side < COUNT_OF(uses); side++)
            uses[side] =
                (struct sass_use){lrand48() % SASS_OPCODE_COUNT, slots[lrand48() % COUNT_OF(slots)], lrand48() % 4};
        enum sass_dependence dependence = lrand48() % (SASS_WRITE_AFTER_READ + 1);
        enum sass_kind kind = SASS_REGISTER + lrand48() % SASS_BARRIER;
        unsigned safe = sass_distance(TARGET_DEFAULT, dependence, kind, uses[0], uses[1], SASS_SAFE);
        wrong += safe > SASS_MAX_DISTANCE ||
                 safe < sass_distance(TARGET_DEFAULT, dependence, kind, uses[0], uses[1], SASS_LEAST);
    }
    CHECK_EQUAL(wrong, 0);
}

static bool finds(bool (*look)(const struct target *, const void *, size_t), unsigned architecture,
                  struct sass_instruction instruction)
{
    const struct target *target = target_find(architecture);
    struct sass_word code[2] = {0};
    CHECK(sass_encode(target, &instruction, &code[1], NULL));
    return look(target, code, COUNT_OF(code));
}

static void test_kinds_of_load(void)
{
    static const unsigned architectures[] = {75, 80, 90, 100, 120};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        struct sass_instruction load = INSTRUCTION(LDG, TO(R(0)), FROM(R(2)), WITH(.type = SASS_U32, .flags = SASS_E));
        CHECK(!finds(sass_listens, architectures[i], load));
        load.modifiers.order = SASS_STRONG_GPU;
        CHECK(!finds(sass_listens, architectures[i], load));
        load.modifiers.order = SASS_STRONG_SYS;
        CHECK(finds(sass_listens, architectures[i], load));
    }
    CHECK(!finds(sass_loads_global_constants, 90,
                 INSTRUCTION(ULDC, TO(UR(4)), FROM(CONSTANT(0, 0)), WITH(.type = SASS_U32))));
    CHECK(finds(sass_loads_global_constants, 90,
                INSTRUCTION(ULDC_GLOBAL, TO(UR(4)), FROM(NO_OPERAND, UR(6)), WITH(.type = SASS_U32))));
}

int main(void)
{
    test_defaults();
    test_refusals();
    test_accesses();
    test_kinds_of_load();
    test_safe_is_never_below_least();
    return check_summary();
}
