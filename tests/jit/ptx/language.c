/* Runs language.ptx, as it is and as editors save it, and a module that is linked from several sources. */
#include "jit/jit.h"
#include "tests/support/driver.h"

#include <cuda.h>
#include <stdlib.h>

enum { DYNAMIC_SHARED_BYTES = 64, PADDED_ARGUMENT = 77, MAX_TEXT_BYTES = 1 << 16 };

struct outcome {
    unsigned first, second;
};

static struct outcome run_main(const struct jit_source *sources, size_t count, const struct jit_options *options)
{
    struct outcome outcome = {UINT32_MAX};
    struct jit_result result;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    unsigned padded = PADDED_ARGUMENT;
    if (!CHECK_EQUAL(jit_compile(sources, count, options, &result), JIT_SUCCESS)) {
        fputs(result.error_log, stderr);
    } else if (CHECK_EQUAL(cuModuleLoadData(&module, result.cubin), CUDA_SUCCESS)) {
        CHECK(!cuModuleGetFunction(&kernel, module, "main") && !cuMemAlloc(&out, sizeof outcome) &&
              !cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, DYNAMIC_SHARED_BYTES, NULL, (void *[]){&out, &padded}, NULL) &&
              !cuMemcpyDtoH(&outcome, out, sizeof outcome) && !cuMemFree(out) && !cuModuleUnload(module));
    }
    jit_result_free(&result);
    return outcome;
}

static void check_language(const char *text, size_t bytes, const struct jit_options *options)
{
    unsigned written = 0;
    for (const char *at = text; (at = memmem(at, text + bytes - at, ";  call expect", strlen(";  call expect"))); at++)
        written++;
    struct outcome outcome = run_main(&(struct jit_source){"language.ptx", text, bytes}, 1, options);
    CHECK_EQUAL(outcome.first, 0);            /* else the line of a check that failed */
    CHECK_EQUAL(outcome.second, written + 1); /* one of them is in a loop */
}

static void check_saved_as(const char *text, const char *start, const char *line_end)
{
    static char saved[2 * MAX_TEXT_BYTES];
    char *end = stpcpy(saved, start);
    for (; *text; text++)
        end = stpcpy(end, *text == '\n' ? line_end : (char[]){*text, 0});
    *end = '?'; /* past the end, and never to be read */
    check_language(saved, end - saved, NULL);
}

#define HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

/* Both sources have a private `own`, a weak `choice` meets a strong one, and shared memory crosses the sources. */
static void check_linking(void)
{
    static const char first[] = HEADER
        ".extern .func (.param .b32 r) far(.param .b32 x);\n"
        ".extern .global .u32 counter;\n"
        ".extern .const .u32 table[];\n"
        ".extern .func never_defined();\n"
        ".visible .shared .u32 note;\n"
        ".global .u32 own = 1;\n"
        ".visible .func never_called() { call never_defined; }\n"
        ".weak .func (.reg .b32 r) choice() { mov.b32 r, 0; }\n"
        ".visible .entry main(.param .u64 out, .param .u32 unused) {\n"
        "  .reg .b32 a, b; .reg .b64 p; ld.param.u64 p, [out]; st.shared.u32 [note], 20000;\n"
        "  call (a), far, (10); call (b), choice; add.u32 a, a, b; ld.global.u32 b, [own]; add.u32 a, a, b;\n"
        "  ld.const.u32 b, [table+4]; add.u32 a, a, b; ld.global.u32 b, [counter]; st.global.v2.u32 [p], {a, b}; }\n";
    static const char second[] = HEADER
        ".visible .global .u32 counter = 5;\n"
        ".visible .const .u32 table[2] = {0, 4000};\n"
        ".extern .shared .u32 note;\n"
        ".global .u32 own = 300;\n"
        ".visible .func (.reg .b32 r) choice() { mov.b32 r, 500000; }\n"
        ".visible .func (.param .b32 r) far(.param .b32 x) {\n"
        "  .reg .b32 a, b; ld.param.b32 a, [x]; ld.global.u32 b, [own]; add.u32 a, a, b; ld.shared.u32 b, [note];\n"
        "  add.u32 a, a, b; red.global.add.u32 [counter], 1; st.param.b32 [r], a; }\n";
    struct jit_source sources[] = {
        {"first", first, SIZE_MAX}, {"second", second, SIZE_MAX}, {"first", first, SIZE_MAX}};
    for (unsigned start = 0; start < 2; start++) {
        struct outcome outcome = run_main(&sources[start], 2, NULL);
        CHECK_EQUAL(outcome.first, 524311);
        CHECK_EQUAL(outcome.second, 6);
    }
}

/* The least float, doubled, and then also widened. Before sm_20 only the conversion keeps a subnormal number. */
static void check_old_target(const char *target, unsigned sum)
{
    char text[512];
    snprintf(text, sizeof text,
             ".version 2.3 .target %s .address_size 64 .entry main(.param .u64 out, .param .u32 unused) {\n"
             "  .reg .b32 a, b; .reg .b64 p, wide; ld.param.u64 p, [out]; mov.b32 a, 1; cvt.f64.f32 wide, a;\n"
             "  add.f32 a, a, a; mov.b64 {_, b}, wide; st.global.v2.u32 [p], {a, b}; }",
             target);
    struct outcome outcome = run_main(&(struct jit_source){NULL, text, SIZE_MAX}, 1, NULL);
    CHECK_EQUAL(outcome.first, sum);
    CHECK_EQUAL(outcome.second, 0x36a00000);
}

int main(int count, char **arguments)
{
    static char text[MAX_TEXT_BYTES];
    FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
    if (!CHECK(file))
        return check_summary();
    use_primary_context();
    size_t bytes = fread(text, 1, sizeof text - 1, file);
    fclose(file);

    check_language(text, bytes, NULL);
    check_language(text, bytes, &(struct jit_options){.unoptimized = true, .serialize = true});
    check_saved_as(text, "\xef\xbb\xbf", "\r\n");
    check_saved_as(text, "/* caf\xe9 */", "\r");
    check_saved_as(text, "\n\t", " \t\n");
    check_linking();
    check_old_target("sm_13", 0);
    check_old_target("sm_20", 2);
    return check_summary();
}
