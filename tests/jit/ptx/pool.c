/* Two groups of warps trade registers with `setmaxnreg`, and each thread then holds many values at once. */
#include "tests/support/kernels.h"

enum { GROUP_THREADS = 128, THREADS = 2 * GROUP_THREADS, ROW_WORDS = 128, TEXT_BYTES = 32 << 10 };

/* Reverses the first words of the thread's row, and adds a value from before the trade to each. */
static char *write_reversal(char *end, int count)
{
    for (int i = 0; i < count; i++)
        end += sprintf(end, "ld.volatile.global.u32 v%d, [row+%d];\n", i, i * 4);
    for (int i = 0; i < count; i++)
        end += sprintf(end, "add.u32 sum, v%d, early; st.volatile.global.u32 [row+%d], sum;\n", count - 1 - i, i * 4);
    return stpcpy(end, "ret;\n");
}

static void check_trade(int few, int many)
{
    static char text[TEXT_BYTES];
    char *end = text + sprintf(text,
                               ".version 8.0 .target sm_90a .address_size 64\n"
                               ".entry main(.param .u64 rows) .maxnreg 64 {\n"
                               ".reg .b32 t, early, sum, v<%d>; .reg .b64 row; .reg .pred takes;\n"
                               "mov.u32 t, %%tid.x; ld.param.u64 row, [rows]; mad.wide.u32 row, t, %d, row;\n"
                               "ld.volatile.global.u32 early, [row]; setp.ge.u32 takes, t, %d; @takes bra MORE;\n"
                               "setmaxnreg.dec.sync.aligned.u32 24;\n",
                               ROW_WORDS, ROW_WORDS * 4, GROUP_THREADS);
    end = stpcpy(write_reversal(end, few), "MORE: setmaxnreg.inc.sync.aligned.u32 104;\n");
    stpcpy(write_reversal(end, many), "}");

    static int words[THREADS * ROW_WORDS];
    for (int i = 0; i < THREADS * ROW_WORDS; i++)
        words[i] = i;
    CUmodule module;
    CUdeviceptr rows;
    REQUIRE(cuModuleLoadData(&module, text));
    REQUIRE(cuMemAlloc(&rows, sizeof words));
    REQUIRE(cuMemcpyHtoD(rows, words, sizeof words));
    REQUIRE(cuLaunchKernel(function_in(module, "main"), 1, 1, 1, THREADS, 1, 1, 0, NULL, (void *[]){&rows}, NULL));
    REQUIRE(cuMemcpyDtoH(words, rows, sizeof words));
    REQUIRE(cuMemFree(rows));
    REQUIRE(cuModuleUnload(module));
    unsigned wrong = 0;
    for (int i = 0; i < THREADS * ROW_WORDS; i++) {
        int column = i % ROW_WORDS, start = i - column, count = i / ROW_WORDS < GROUP_THREADS ? few : many;
        wrong += words[i] != (column < count ? 2 * start + count - 1 - column : i);
    }
    if (!CHECK_EQUAL(wrong, 0))
        fprintf(stderr, "  with %d and %d values\n", few, many);
}

int main(void)
{
    capture_log();
    use_primary_context();
    check_trade(10, 90);  /* both fit */
    check_trade(30, 110); /* both spill */
    check_trade(10, 20);  /* the trade is no help */
    return check_summary();
}
