/* What a new row must satisfy, and what the instruction table answers for an older GPU. */
#include "kmd-interface/generations.h"
#include "kmd-interface/qmd.h"
#include "sass/sass.h"
#include "tests/support/check.h"
#include "util/numbers.h"

#include <emmintrin.h>
#include <string.h>

static void test_bank(const struct bank_layout *bank)
{
    uint16_t offsets[sizeof *bank / sizeof(uint16_t)];
    memcpy(offsets, bank, sizeof offsets);
    CHECK(bank->parameters <= BANK_MAX_DRIVER_BYTES && bank->parameters % sizeof(__m128i) == 0);
    CHECK(bank->bank_0_address != BANK_ABSENT); /* hand-written kernels of cuBLAS read it, though ptxas may not */
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        if (offsets[i] == BANK_ABSENT)
            continue;
        CHECK(offsets[i] % sizeof(uint32_t) == 0 && offsets[i] <= bank->parameters);
        for (size_t j = 0; j < i; j++)
            CHECK(offsets[i] != offsets[j]); /* a member that was left out is 0 */
    }
}

static void test_row(unsigned row)
{
    const struct target *target = &target_table[row];
    const struct target_limits *limits = &target->limits;
    CHECK_EQUAL(target->row, row);
    CHECK_EQUAL(target->architecture, short_version(target->major, target->minor));
    CHECK(target_find(target->architecture) == target);
    CHECK_EQUAL(limits->shared_configs_kib[limits->shared_config_count - 1] * KIB,
                limits->max_shared_bytes + limits->reserved_shared_bytes);
    test_bank(target->bank);
    if (generations[row].target) {
        CHECK(generations[row].target == target);
        CHECK(generations[row].is_plain || !memcmp(generations[row].qmd->bank, target->bank, sizeof *target->bank));
    }

    for (unsigned warps = 1; warps <= limits->threads_per_sm / TARGET_WARP_THREADS; warps++) {
        unsigned registers = target_registers_for(limits, warps);
        CHECK(target_resident_warps(limits, registers) >= warps);
        CHECK(target_resident_warps(limits, registers + 1) < warps);
    }
}

static void test_forms_of_other_targets(void)
{
    const struct target *hopper = &target_table[TARGET_SM_90];
    const struct target older = target_table[TARGET_SM_86];
    struct sass_instruction sum = {SASS_VIADD, {1, false, SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD}};
    struct sass_word word;
    CHECK(sass_has(hopper, SASS_VIADD) && !sass_has(&older, SASS_VIADD) && sass_has(&older, SASS_REDUX));
    CHECK(!sass_encode(&older, &sum, &word, NULL));
    CHECK(sass_encode(hopper, &sum, &word, NULL));
    CHECK(sass_decode(hopper, word, &sum, NULL));
    CHECK(!sass_decode(&older, word, &sum, NULL));
}

int main(void)
{
    for (unsigned row = 0; row < TARGET_COUNT; row++)
        test_row(row);
    CHECK(!target_find(0));
    test_forms_of_other_targets();
    return check_summary();
}
