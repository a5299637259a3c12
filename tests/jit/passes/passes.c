/* What the passes must and must not do, read from the listing. The corpus and the random programs check results, but
 * they see neither a lost optimisation nor a hang or fault that needs the right timing or address. */
#include "jit/jit.h"
#include "tests/support/check.h"

enum { TEXT_BYTES = 16 << 10 };

static struct jit_result result;

/* In the body, `out` points to global memory, `own` to the thread's word of it, and t is the thread's index. */
static void compile_with(const char *of_module, const char *of_kernel, const char *body)
{
    char text[TEXT_BYTES];
    snprintf(
        text, sizeof text,
        ".version 8.0 .target sm_90a .address_size 64 %s .entry main(.param .u64 pointer, .param .u32 count) %s {\n"
        ".reg .b32 t, n, i, j, x, y; .reg .b64 out, own, a, b; .reg .pred p; .shared .u32 cells[64];\n"
        "ld.param.u64 out, [pointer]; ld.param.u32 n, [count]; mov.u32 t, %%tid.x; mad.wide.u32 own, t, 4, out;\n"
        "mov.u32 i, t; mov.u32 x, 0; mov.u32 y, 0;\n%s\nst.global.v2.u32 [own], {x, y}; END: ret; }",
        of_module, of_kernel, body);
    jit_result_free(&result);
    struct jit_options options = {.print = true};
    if (!CHECK_EQUAL(jit_compile(&(struct jit_source){NULL, text, SIZE_MAX}, 1, &options, &result), JIT_SUCCESS))
        fputs(result.error_log, stderr);
}

static void compile(const char *body)
{
    compile_with("", "", body);
}

static const char *find(const char *part)
{
    return result.listing ? strstr(result.listing, part) : NULL;
}

static bool comes_before(const char *first, const char *second)
{
    return CHECK(find(first) && find(second)) && find(first) < find(second);
}

#define WHILE_COUNTING(body) "L: " body " add.u32 i, i, 32; setp.lt.u32 p, i, n; @p bra L;"
#define UNTIL_SET(body) "W: " body " setp.eq.u32 p, x, 0; @p bra W;"
#define POLL "ld.volatile.global.u32 x, [own]; add.u32 y, y, x;"
#define ADD_FLOAT "atom.shared.add.f32 x, [cells], t;"

static void test_yields(void)
{
    static const struct {
        const char *body;
        bool may_wait;
    } loops[] = {
        {UNTIL_SET(POLL), true},
        {WHILE_COUNTING(POLL), false},
        {WHILE_COUNTING(POLL "add.u32 i, i, x;"), true},
        {WHILE_COUNTING(POLL "setp.ne.u32 p, x, 0; @p bra END;"), true},
        {WHILE_COUNTING(POLL "st.shared.u32 [cells], x; bar.warp.sync 1; ld.shared.u32 n, [cells];"), true},
        {UNTIL_SET("mov.u32 i, t;" WHILE_COUNTING(POLL)), true},
        {"W:" POLL "st.global.u32 [out], x; setp.ne.u32 p, x, 0; @p exit; setp.ne.u32 p, t, 0; @p bra W;", true},
        {ADD_FLOAT, false},
        {WHILE_COUNTING(ADD_FLOAT), false},
        {UNTIL_SET(ADD_FLOAT), true},
    };
    for (unsigned i = 0; i < COUNT_OF(loops); i++) {
        compile(loops[i].body);
        if (!CHECK_EQUAL(find("YIELD") != NULL, loops[i].may_wait))
            fprintf(stderr, "  in: %s\n", loops[i].body);
    }
}

/* The vote keeps it a branch. */
#define IF_THEN_LOAD(arm) "setp.lt.u32 p, t, n; @p bra J; activemask.b32 y; " arm " J: ld.global.u32 x, [own+64];"

static void test_lifting(void)
{
    static const struct {
        const char *body;
        bool lifts;
    } cases[] = {
        {IF_THEN_LOAD(""), true},
        {IF_THEN_LOAD("st.shared.u32 [cells], y;"), true},
        {IF_THEN_LOAD("st.global.u32 [out], y;"), false},
        {IF_THEN_LOAD("fence.acq_rel.gpu;"), false},
        {IF_THEN_LOAD("setp.eq.u32 p, y, 1; @p bra END;"), false},
        {IF_THEN_LOAD("setp.eq.u32 p, y, 1; @p trap;"), false},
    };
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        compile(cases[i].body);
        if (!CHECK_EQUAL(comes_before("LDG", "VOTE"), cases[i].lifts))
            fprintf(stderr, "  in: %s\n", cases[i].body);
    }
}

/* Each lane reads what its neighbour has just stored. */
static void test_lockstep(void)
{
    compile("mul.hi.u32 j, t, n; st.global.u32 [own+4], j; ld.global.u32 x, [own];");
    CHECK(comes_before("LDG", "STG"));
    compile("mul.hi.u32 j, t, n; st.global.u32 [own+4], j; setp.eq.u32 p, t, 0; @p bra J; ld.global.u32 x, [own]; J:");
    CHECK(comes_before("STG", "LDG"));
}

/* More uniform values than there are uniform registers, which all meet other values after a divergent branch. */
static void test_uniform_values_in_ordinary_phis(void)
{
    enum { VALUES = 100 };
    char body[TEXT_BYTES];
    char *end = body + sprintf(body, ".reg .b32 v<%d>; .const .b32 table[999]; mov.u64 a, table;", VALUES);
    end = stpcpy(end, "mad.wide.u32 a, n, 4, a;");
    for (int i = 0; i < VALUES; i++)
        end += sprintf(end, "ld.const.u32 v%d, [a+%d];", i, i * 4);
    end = stpcpy(end, "setp.lt.u32 p, t, n; @p bra J;");
    for (int i = 0; i < VALUES; i++)
        end += sprintf(end, "ld.global.u32 v%d, [own+%d];", i, i * 4);
    end = stpcpy(end, "J:");
    for (int i = 0; i < VALUES; i++)
        end += sprintf(end, "st.global.u32 [out+%d], v%d;", i * 4, i);
    compile(body);
    CHECK(find("ULDC"));
}

static void test_offsets(void)
{
    compile("ld.global.u64 a, [own]; add.u64 b, a, 3; mad.lo.u64 b, b, 16, out; ld.global.u32 x, [b+4];");
    CHECK_CONTAINS(result.listing, ".64+0x34]");
    /* The index wraps at 32 bits, and the address does not. */
    compile("add.u32 j, t, 3; mad.wide.u32 b, j, 16, out; ld.global.u32 x, [b+4];");
    CHECK_CONTAINS(result.listing, ".64+0x4]");
}

static void test_null_addresses(void)
{
    compile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [x], t, [y];");
    CHECK_CONTAINS(result.listing, "STAS [R");

    static const char atomics[] =
        ".version 8.0 .target sm_75 .address_size 64 .entry main() { .reg .b64 null, unset; .reg .b32 x;\n"
        "mov.u64 null, 0; red.global.add.u32 [null+12], 1; atom.add.u32 x, [null], 1;\n"
        "atom.global.exch.b32 x, [unset], x; atom.global.cas.b32 x, [null], 0, x; }";
    for (unsigned row = 0; row < TARGET_COUNT; row++) {
        jit_result_free(&result);
        const struct jit_options options = {target_table[row].architecture};
        CHECK_EQUAL(jit_compile(&(struct jit_source){NULL, atomics, SIZE_MAX}, 1, &options, &result), JIT_SUCCESS);
    }
}

#define SMALL_ARRAY(words, then)                                                                          \
    ".local .b32 array[" #words "]; mov.u64 a, array; mad.wide.u32 b, t, 4, a; st.local.u32 [b], n;" then \
    "ld.local.u32 x, [a+4];"

static void test_promotion(void)
{
    compile(SMALL_ARRAY(6, ""));
    CHECK(!find("LDL") && !find("STL"));
    compile(SMALL_ARRAY(7, ""));
    CHECK(find("STL"));
    compile(SMALL_ARRAY(6, "st.local.u8 [b], t;"));
    CHECK(find("STL"));
    compile(SMALL_ARRAY(6, "cvta.local.u64 b, a; st.global.u64 [out], b; ld.global.u64 b, [own]; st.u32 [b], t;"));
    CHECK(find("STL"));
}

/* Threads that break out of the first `if` come to a second one while the others are still in the first. */
static void test_barriers(void)
{
    compile("setp.lt.u32 p, t, n; @p bra JOIN; activemask.b32 y; setp.lt.u32 p, t, y; @p bra LEAVE;"
            "JOIN: activemask.b32 x; bra BOTH;"
            "LEAVE: setp.eq.u32 p, t, 3; @p bra SECOND; activemask.b32 x; SECOND: activemask.b32 y;"
            "BOTH: bar.sync 0;");
    const char *leaves = find("BREAK B");
    if (!CHECK(leaves))
        return;
    char setting[] = "BSSY B?";
    *strchr(setting, '?') = leaves[strlen("BREAK B")];
    CHECK(find(setting) && !strstr(find(setting) + 1, setting));
}

#define NESTED_LOOPS(leave)                                                  \
    "OUTER: mov.u32 j, t; MIDDLE: mov.u32 y, t;"                             \
    "INNER: ld.global.u32 x, [own]; st.global.u32 [out], y;" leave           \
    "add.u32 y, y, x; setp.lt.u32 p, y, n; @p bra INNER;"                    \
    "activemask.b32 x; add.u32 j, j, x; setp.lt.u32 p, j, n; @p bra MIDDLE;" \
    "activemask.b32 x; add.u32 i, i, x; setp.lt.u32 p, i, n; @p bra OUTER;"  \
    "OUT: shfl.sync.idx.b32 x, x, 3, 31, -1;"

/* On the chip, the outermost barrier does not always gather a warp once some of its threads have broken out. */
static void test_meeting_after_breaks(void)
{
    compile(NESTED_LOOPS("setp.eq.u32 p, x, 77; @p bra OUT;"));
    CHECK(comes_before("BREAK B2", "BREAK B1") && comes_before("WARPSYNC", "SHFL"));
    compile(NESTED_LOOPS(""));
    CHECK(find("SHFL") && !find("WARPSYNC"));
}

static unsigned count_of(const char *part)
{
    unsigned count = 0;
    for (const char *at = find(part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

static void test_nounroll(void)
{
    static const char NO[] = ".pragma \"nounroll\";";
    static const char *const places[][3] = {{"", "", ""}, {NO, "", ""}, {"", NO, ""}, {"", "", NO}};
    for (unsigned i = 0; i < COUNT_OF(places); i++) {
        char body[TEXT_BYTES];
        sprintf(body,
                "mov.u32 i, 0; L: %s ld.shared.u32 j, [x]; xor.b32 x, j, t; add.u32 i, i, 1;"
                "setp.lt.u32 p, i, n; @p bra L;",
                places[i][2]);
        compile_with(places[i][0], places[i][1], body);
        CHECK_EQUAL(count_of("LDS") == 1, i > 0);
    }
}

#define TWO_WORDS "st.global.u32 [own+16], t; st.global.u32 [own+20], n;"

static void test_widening(void)
{
    compile(TWO_WORDS);
    CHECK_EQUAL(count_of("STG.E.64"), 2);
    compile(TWO_WORDS "setp.eq.u32 p, t, 0; @p bra END; activemask.b32 x;");
    CHECK_EQUAL(count_of("STG.E.64"), 1);
}

/* Rare operands take a detour, and the others neither a barrier nor a call. */
static void test_division(void)
{
    compile("div.rn.f32 x, t, n;");
    CHECK(comes_before("EXIT", "BSSY") && comes_before("EXIT", "CALL"));
    compile("ex2.approx.ftz.f32 j, t; rcp.approx.ftz.f32 x, j;");
    CHECK_EQUAL(count_of("MUFU"), 1);
}

#define STORE_IN_BULK(to) "cp.async.bulk.global.shared::cta.bulk_group [" to "], [cells], 16;"

static void test_turns(void)
{
    compile(STORE_IN_BULK("own"));
    CHECK(find("VOTE"));
    compile(STORE_IN_BULK("out"));
    CHECK(!find("VOTE"));
    compile("elect.sync _|p, -1; @!p bra END;" STORE_IN_BULK("own"));
    CHECK(!find("VOTE"));
    compile("elect.sync _|p, -1; @p bra END;" STORE_IN_BULK("own"));
    CHECK(find("VOTE"));
    compile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [out], [cells], 16;");
    CHECK(find("VOTE"));
}

#define PRODUCT(a) "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {x, y, v8, v9}, " a ", b, 1, 1, 1, 0;"

/* The second factor is loaded while the first product runs. */
static void test_factors_in_registers(void)
{
    compile(
        ".reg .b32 v<10>; mov.u32 v8, 0; mov.u32 v9, 0; mov.u64 b, out;"
        "ld.global.v4.u32 {v0, v1, v2, v3}, [own]; wgmma.fence.sync.aligned;" PRODUCT(
            "{v0, v1, v2, v3}") "wgmma.commit_group.sync.aligned; ld.volatile.global.v4.u32 {v4, v5, v6, v7}, [own+64];"
                                "wgmma.fence.sync.aligned;" PRODUCT(
                                    "{v4, v5, v6, v7}") "wgmma.commit_group.sync.aligned; "
                                                        "wgmma.wait_group.sync.aligned 0;");
    CHECK_EQUAL(count_of("WARPGROUP.DEPBAR"), 1);
}

#define SUMS "{x, y, v8, v9}"
#define FRESH_PRODUCT "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 " SUMS ", b, b, p, 1, 1, 0, 0;"
#define FINISH_GROUP "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"

static void compile_product(const char *before_fence, const char *after_fence)
{
    char body[TEXT_BYTES];
    sprintf(body,
            ".reg .b32 v<10>; mov.u64 b, out; ld.global.v4.u32 " SUMS
            ", [own]; %s wgmma.fence.sync.aligned; %s" FRESH_PRODUCT FINISH_GROUP,
            before_fence, after_fence);
    compile(body);
}

/* Another warp may start a product once this one has arrived, and it waits for that only after six cycles. */
static void test_arrivals(void)
{
    compile_product("setp.ne.u32 p, n, 0;", "");
    CHECK_EQUAL(count_of("stall  6*/ WARPGROUP.ARRIVE"), 1);
    compile_product("setp.ne.u32 p, n, 0;", "st.shared.u32 [cells], y;");
    CHECK_EQUAL(count_of("WARPGROUP.ARRIVE"), 2);
    /* The old sums are of no use here. */
    compile_product("setp.ne.u32 p, 0, 0;", "");
    CHECK(find("RZ, !UPT") && !find("LDG"));
}

#define INDEXED_STORE "mad.wide.s32 a, i, 4, out; st.global.u32 [a], i;"

static void test_addresses_beside_products(void)
{
    compile(WHILE_COUNTING(INDEXED_STORE));
    CHECK(!find("LEA.HI.X"));
    compile_product("setp.ne.u32 p, n, 0;" WHILE_COUNTING(INDEXED_STORE), "");
    CHECK(find("LEA.HI.X"));
}

static void test_numbers_across_blocks(void)
{
    char body[TEXT_BYTES], *end = stpcpy(body, "ld.global.u32 x, [own];");
    for (int i = 0; i < 4; i++)
        end += sprintf(
            end, "fma.rn.f32 x, x, 0f3f123456, 0f3f000000; setp.eq.u32 p, t, %d; @p bra END; activemask.b32 y;", i);
    compile(body);
    CHECK_EQUAL(count_of("0x3f123456"), 1);
}

static void test_shuffles_of_equals(void)
{
    compile("shfl.sync.idx.b32 x, n, 0, 31, -1;");
    CHECK(!find("SHFL"));
    compile("shfl.sync.idx.b32 x, t, 0, 31, -1;");
    CHECK(find("SHFL"));
}

static void test_choices(void)
{
    compile("ld.global.u32 j, [own]; and.b32 j, j, 1; setp.eq.u32 p, j, 0; selp.u32 x, 1, 0, p;");
    CHECK(!find("SEL"));
    compile("ld.global.u32 j, [own]; and.b32 j, j, 3; setp.eq.u32 p, j, 0; selp.u32 x, 1, 0, p;");
    CHECK(find("SEL"));
    compile("setp.lt.u32 p, t, n; selp.u32 j, 16, 0, p; setp.gt.u32 p, t, 7; selp.u32 x, j, 0, p;");
    CHECK_EQUAL(count_of("SEL"), 1);
}

/* Twenty neighbouring indices are used before a loop, and again after it. */
static void test_parking(void)
{
    enum { INDICES = 20 };
    char body[TEXT_BYTES];
    char *end = body + sprintf(body, ".reg .b32 v<%d>;", INDICES);
    for (int i = 0; i < INDICES; i++)
        end += sprintf(end, "add.u32 v%d, t, %d; st.volatile.shared.u32 [cells], v%d;", i, i + 1, i);
    end = stpcpy(end, WHILE_COUNTING(POLL));
    for (int i = 0; i < INDICES; i++)
        end += sprintf(end, "st.volatile.shared.u32 [cells], v%d;", i);
    compile_with("", ".maxnreg 24", body);
    CHECK(!find("STL"));
}

/* One group of warps gives up registers, and the other holds `values` at once. */
static void compile_with_pool(const char *bounds, int values)
{
    char body[TEXT_BYTES];
    char *end = body + sprintf(body, ".reg .b32 v<%d>; setp.lt.u32 p, t, 128; @p bra MORE;", values);
    end = stpcpy(end, "setmaxnreg.dec.sync.aligned.u32 24; bra END; MORE: setmaxnreg.inc.sync.aligned.u32 104;");
    for (int i = 0; i < values; i++)
        end += sprintf(end, "ld.volatile.global.u32 v%d, [own+%d];", i, i * 4);
    for (int i = 0; i < values; i++)
        end += sprintf(end, "st.volatile.global.u32 [out+%d], v%d;", i * 4, i);
    compile_with("", bounds, body);
}

static void test_register_pool(void)
{
    compile_with_pool(".maxnreg 64", 90);
    CHECK(count_of("USETMAXREG") == 2 && !find("STL") && find("R90"));
    compile_with_pool(".maxnreg 64", 110);
    CHECK(find("STL") && !find("R102"));
    compile_with_pool(".maxnreg 64", 20);
    CHECK(!find("USETMAXREG"));
    /* Nothing says how many registers the kernel must start with. */
    compile_with_pool("", 90);
    CHECK(!find("USETMAXREG") && !find("STL"));
}

int main(void)
{
    test_yields();
    test_lifting();
    test_lockstep();
    test_uniform_values_in_ordinary_phis();
    test_offsets();
    test_null_addresses();
    test_promotion();
    test_barriers();
    test_meeting_after_breaks();
    test_nounroll();
    test_widening();
    test_division();
    test_turns();
    test_factors_in_registers();
    test_arrivals();
    test_addresses_beside_products();
    test_numbers_across_blocks();
    test_shuffles_of_equals();
    test_choices();
    test_parking();
    test_register_pool();
    jit_result_free(&result);
    return check_summary();
}
