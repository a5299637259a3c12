/* What the compiler says about bad PTX, and that no text, however damaged, does it harm. */
#include "jit/jit.h"
#include "tests/support/check.h"

#include <stdlib.h>

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"
#define KERNEL_START                                        \
    HEADER ".const .u32 fixed; .func f(.param .b32 x) {}\n" \
           ".entry k(.param .u32 n) { .reg .b16 h; .reg .u32 r; .reg .f32 x; .reg .b64 d; .reg .pred p;\n"

static void check_sources(const struct jit_source *sources, size_t count, enum jit_status status, const char *place,
                          const char *cause)
{
    struct jit_result result;
    if (!CHECK_EQUAL(jit_compile(sources, count, NULL, &result), status))
        fprintf(stderr, "  for: %s\n", cause);
    CHECK(!result.cubin);
    CHECK_CONTAINS(result.error_log, place);
    CHECK_CONTAINS(result.error_log, cause);
    jit_result_free(&result);
}

static void check_module(const char *text, enum jit_status status, const char *place, const char *cause)
{
    check_sources(&(struct jit_source){"a.ptx", text, strlen(text)}, 1, status, place, cause);
}

static void check_statement(const char *statement, enum jit_status status, const char *cause)
{
    char *text;
    if (CHECK(asprintf(&text, KERNEL_START "%s\n}\n", statement) > 0))
        check_module(text, status, "a.ptx, line 6: error: ", cause);
    free(text);
}

static void check_statements(void)
{
    static const char *const invalid[][2] = {
        {"frobnicate.u32 r;", "unknown instruction 'frobnicate'"},
        {"add.fast.u32 r, r, r;", "unknown modifier '.fast'"},
        {"add.ftz.u32 r, r, r;", "'.ftz' does not apply in 'add.ftz.u32'"},
        {"add.rn.rz.f32 x, x, x;", "'.rz' does not apply"},
        {"add.u32.u32 r, r, r;", "the type .u32 does not apply"},
        {"add r, r, r;", "lacks a type"},
        {"mul.u32 r, r, r;", "lacks a modifier such as .lo"},
        {"cvt.f32.s32 x, r;", "lacks a modifier such as .rn"},
        {"add.u32 r, r;", "needs more than 2 operands"},
        {"not.b32 r, r, r;", "one too many"},
        {"add.u32 r, d, 1;", "'d' has type .b64, but 'add.u32' needs .u32 here\nadd.u32 r, d, 1;\n           ^\n"},
        {"add.u32 r, x, 1;", "'x' has type .f32"},
        {"add.f32 x, x, 1;", "this constant does not have type .f32"},
        {"add.u32 5, r, r;", "needs a register"},
        {"add.u32 r, -r, r;", "only a video instruction"},
        {"mov.u32 r, nowhere;", "'nowhere' is not declared"},
        {"{ .reg .u32 inner; } mov.u32 r, inner;", "'inner' is not declared"},
        {".reg .u32 %q<4>; mov.u32 r, %q4;", "'%q4' is not declared"},
        {".reg .u32 r;", "'r' is already declared"},
        {"@r ret;", "not a predicate"},
        {"bra away; { away: }", "there is no label 'away'"},
        {"mov.u32 r,, 1;", "expected a value, not ','"},
        {"mov.u32 r, 1 ret;", "expected ',' or ';', not 'ret'"},
        {"mov.u32 r, 09;", "malformed"},
        {"mov.u64 d, 0x10000000000000000;", "does not fit 64 bits"},
        {"mov.f32 x, 0f3f80;", "exactly 8"},
        {"mov.u32 r, 1 / 0;", "divides by zero"},
        {"mov.u32\xc2\xa0r, 1;", "byte 0xc2 is not ASCII"},
        {"#include <x>", "preprocessor"},
        {"/* open", "never ends"},
        {"elect.sync r|p, -1;", "'elect' needs .target sm_90"},
        {"mov.u32 r, %clusterid.x;", "needs .target sm_90"},
        {"red.add.noftz.f32 [d], x;", "needs .target sm_90"},
        {"shfl.idx.b32 r, r, 0, 31;", "lacks .sync"},
        {"ld.global.u32 r, [fixed];", "'fixed' is in .const memory, not in .global"},
        {"ld.global.u32 r, [r];", "cannot hold a .global address"},
        {"ld.global.v4.u64 {d, d, d, d}, [d];", "needs .target sm_100 or newer"},
        {"ld.global.v2.u32 {r, r, r}, [d];", "needs 2 elements"},
        {"ld.acquire.u32 r, [d];", "scope"},
        {"st.const.u32 [fixed], r;", "cannot be written"},
        {"st.param.u32 [n], r;", "cannot be written"},
        {"tex.2d.v4.f32.f32 {x, x, x, x}, [d, {x}];", "needs 2 elements"},
        {"tld4.2d.v4.f32.f32 {x, x, x, x}, [d, {x, x}];", "a gather takes .r"},
        {"suld.b.1d.b32.trap {r}, [d];", "an object and coordinates are needed"},
        {"bar.sync 16;", "from 0 to 15"},
        {"call f;", "takes 1 and gives 0 values"},
        {"call f, (d);", "'d' has 8 bytes, but the function declares 4"},
        {".reg .v2 .b32 v; call f, (v);", "this vector has 8 bytes, but the function declares 4"},
        {"add.f32 x, x + 1, x;", "only an integer register can have an offset"},
        {".shared .b8 s[];", "'s' needs a size"},
        {".func inner() {}", "cannot be defined inside another"},
        {"call k, (r);", "a kernel cannot be called"},
        {".param .b32 a; st.param.b32 [a+4], r;", "outside the 4 bytes of 'a'"},
        {"mma.sync.aligned.m16n8k12.row.col.f32.f16.f16.f32 {x}, {r}, {r}, {x};", "no product of this shape"},
    };
    for (unsigned index = 0; index < COUNT_OF(invalid); index++)
        check_statement(invalid[index][0], JIT_INVALID_PTX, invalid[index][1]);
    check_statement("cvta.shared.u32 r, r;", JIT_UNSUPPORTED, "'cvta.shared.u32' is not supported: generic addresses");
}

static void check_on(unsigned architecture, const char *statement, enum jit_status status, const char *cause)
{
    char text[256];
    int length =
        snprintf(text, sizeof text, ".version 9.0 .target sm_%u%s .address_size 64 .entry k() { .reg .b32 r; %s }",
                 architecture, architecture >= 90 ? "a" : "", statement);
    struct jit_result result;
    CHECK_EQUAL(jit_compile(&(struct jit_source){"a.ptx", text, (size_t)length}, 1,
                            &(struct jit_options){.architecture = architecture}, &result),
                status);
    CHECK_CONTAINS(result.error_log, cause);
    jit_result_free(&result);
}

static void check_other_gpus(void)
{
    check_on(75, "redux.sync.add.u32 r, r, -1;", JIT_INVALID_PTX, "sm_80");
    check_on(89, "add.bf16x2 r, r, r;", JIT_INVALID_PTX, "sm_90");
    check_on(100, "tcgen05.wait::ld.sync.aligned;", JIT_UNSUPPORTED,
             "'tcgen05.wait::ld.sync.aligned' is not supported");
}

static void check_modules(void)
{
    check_module("", JIT_INVALID_PTX, "line 1", "must start with a .version");
    check_module("\xff\xfe.", JIT_INVALID_PTX, "line 1", "UTF-16");
    check_module(".version 9.9\n.target sm_90 .newly", JIT_VERSION_TOO_NEW, "line 2", "this is PTX 9.9");
    check_module(".version 9.0\r\n.target sm_100", JIT_WRONG_TARGET, "line 2", "sm_100 cannot run on sm_90");
    check_module(".version 7.0\r.target sm_90", JIT_INVALID_PTX, "line 2", "needs .version 7.8");
    check_module(".version 8.0\n.target sm_80\n.address_size 32", JIT_UNSUPPORTED, "line 3", "32-bit");
    check_module(".version 1.4 .target sm_10, map_f64_to_f32 .entry k() { .reg .f32 x; .reg .f64 d; mov.f32 x, 1.0;\n"
                 "cvt.f64.f32 d, x; }",
                 JIT_UNSUPPORTED, "line 2", "'cvt.f64.f32' is not supported under map_f64_to_f32");
    check_module(HEADER ".entry k() {", JIT_INVALID_PTX, "line 4", "the text ends here");
    check_module(HEADER ".global .u8 a[2] = {1, 2, 3};", JIT_INVALID_PTX, "line 4", "more initial values");
    check_module(HEADER ".entry k() .maxntid 64 .reqntid 64 {}", JIT_INVALID_PTX, "line 4", "exclude each other");
    check_module(HEADER ".const .b8 a[65537];", JIT_INVALID_PTX, "line 4", "at most 65536 fit");
    check_module(HEADER ".entry k(.param .b8 a[32765]) {}", JIT_INVALID_PTX, "line 4", "at most 32764");
    check_module(HEADER ".entry k() { .shared .b8 s[49153]; st.shared.u8 [s], 0; }", JIT_INVALID_PTX, "line 4",
                 "49153 bytes of static shared");
    check_module(HEADER ".func unused() { add.u32; }", JIT_INVALID_PTX, "line 4", "operands");
    check_module(HEADER ".extern .func far();\n.entry k() { call far; }", JIT_UNRESOLVED_SYMBOL, "line 5",
                 "'far' is declared, but no source defines it");
    check_module(HEADER ".extern .func cudaGraphLaunch();\n.entry k() { call cudaGraphLaunch; }", JIT_UNSUPPORTED,
                 "line 5", "a kernel cannot launch a graph");

    struct jit_source sources[] = {{"a.ptx", HEADER ".visible .func f() {}", SIZE_MAX},
                                   {"b.ptx", HEADER "\n.visible .func f() {}", SIZE_MAX}};
    check_sources(sources, 2, JIT_INVALID_PTX, "b.ptx, line 5", "'f' is also defined in a.ptx");
    sources[1].text = HEADER ".extern .func f(.param .b32 x);";
    check_sources(sources, 2, JIT_INVALID_PTX, "b.ptx, line 4", "does not match its declaration in a.ptx");
}

static char *repeated(const char *start, const char *format, unsigned count, const char *end)
{
    char *text;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    fputs(start, stream);
    for (unsigned index = 0; index < count; index++)
        fprintf(stream, format, index);
    fputs(end, stream);
    fclose(stream);
    return text;
}

static void check_nesting(void)
{
    static const char *const cases[][2] = {{KERNEL_START, "{"},
                                           {KERNEL_START "mov.u32 r, ", "("},
                                           {KERNEL_START "mov.u32 r, ", "~"},
                                           {KERNEL_START "mov.u32 r, ", "1?"}};
    for (unsigned index = 0; index < COUNT_OF(cases); index++) {
        char *text = repeated(cases[index][0], cases[index][1], 100000, "");
        check_module(text, JIT_UNSUPPORTED, "line 6", "deep");
        free(text);
    }
}

/* The cubin and the first error are the same on any number of threads. */
static void check_threads(void)
{
    static const char kernel[] = ".entry k%u(.param .u64 p) { .reg .b64 d; .reg .f32 x; ld.param.u64 d, [p]; "
                                 "ld.f32 x, [d]; sqrt.rn.f32 x, x; st.f32 [d], x; }\n";
    char *text = repeated(HEADER, kernel, 1000, "");
    struct jit_result results[2];
    for (unsigned index = 0; index < COUNT_OF(results); index++)
        CHECK_EQUAL(jit_compile(&(struct jit_source){NULL, text, SIZE_MAX}, 1,
                                &(struct jit_options){.threads = 1 + 3 * index}, &results[index]),
                    JIT_SUCCESS);
    CHECK(results[0].cubin_bytes == results[1].cubin_bytes &&
          !memcmp(results[0].cubin, results[1].cubin, results[0].cubin_bytes));
    jit_result_free(&results[0]);
    jit_result_free(&results[1]);

    char *broken = repeated(text, ".func f%u() { ret.u32; }\n", 100, "");
    CHECK_EQUAL(
        jit_compile(&(struct jit_source){NULL, broken, SIZE_MAX}, 1, &(struct jit_options){.threads = 4}, results),
        JIT_INVALID_PTX);
    CHECK_CONTAINS(results->error_log, "PTX, line 1004: ");
    jit_result_free(results);
    free(broken);
    free(text);
}

/* Cuts the file short at each place, and copies pieces of it over others. Each failure must have its reason. */
static void check_damage(const char *path, unsigned rounds)
{
    enum { MAX_BYTES = 1 << 20, LONGEST_PIECE = 12 };
    static char clean[MAX_BYTES], text[MAX_BYTES];
    FILE *file = fopen(path, "r");
    if (!CHECK(file))
        return;
    size_t bytes = fread(clean, 1, sizeof clean - LONGEST_PIECE, file);
    fclose(file);
    unsigned seed = 1, silent = 0;
    for (unsigned round = 0; bytes && round < rounds; round++) {
        size_t place = rand_r(&seed) % bytes;
        memcpy(text, clean, bytes);
        memcpy(text + place, clean + rand_r(&seed) % bytes, rand_r(&seed) % LONGEST_PIECE);
        struct jit_result result;
        enum jit_status status =
            jit_compile(&(struct jit_source){NULL, text, round % 4 ? bytes : place}, 1, NULL, &result);
        silent += status ? !result.error_log : !result.cubin;
        jit_result_free(&result);
    }
    CHECK_EQUAL(silent, 0);
}

int main(int count, char **arguments)
{
    enum { ROUNDS = 4000 };
    check_statements();
    check_modules();
    check_other_gpus();
    check_nesting();
    check_threads();
    for (int index = 1; index < count; index++)
        check_damage(arguments[index], ROUNDS);
    return check_summary();
}
