/* Random families against the model of fuzz_orders.c, which aborts at a wrong start. */
#include "tests/support/check.h"
#include "tests/support/fuzz.h"
#include "tests/support/random.h"

enum { RUNS = 1000, MAX_BYTES = 1500 };

int main(void)
{
    uint8_t bytes[MAX_BYTES];
    for (unsigned run = 0; run < RUNS; run++) {
        fill_randomly(bytes, sizeof bytes);
        CHECK_EQUAL(LLVMFuzzerTestOneInput(bytes, random_below(sizeof bytes)), 0);
    }
    return check_summary();
}
