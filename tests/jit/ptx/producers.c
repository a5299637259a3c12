/* What other compilers than today's nvcc write: padded accesses to parameters, a module's .local variables, and
 * texture, sampler and surface references. */
#include "image/cubin.h"
#include "jit/jit.h"
#include "tests/support/kernels.h"

#define HEADER(version, target) ".version " version "\n.target " target "\n.address_size 64\n"
#define MAIN(body)                                                                         \
    ".entry main(.param .u64 out) { .reg .b64 p, h; .reg .b32 a, b, c, d; .reg .pred q;\n" \
    "ld.param.u64 p, [out];\n" body "\nst.global.u32 [p], a; }\n"

static CUmodule load(const char *text, bool unoptimized)
{
    CUmodule module;
    CUjit_option level = CU_JIT_OPTIMIZATION_LEVEL;
    REQUIRE(cuModuleLoadDataEx(&module, text, unoptimized, &level, (void *[]){NULL}));
    return module;
}

static void check_gives(const char *text, unsigned wanted)
{
    for (unsigned unoptimized = 0; unoptimized < 2; unoptimized++) {
        CUmodule module = load(text, unoptimized);
        CHECK_EQUAL(result_of(function_in(module, "main")), wanted);
        REQUIRE(cuModuleUnload(module));
    }
}

/* Three words that are aligned as four. The second function has them in its frame. */
static void test_padded_parameters(void)
{
    check_gives(
        HEADER("8.0",
               "sm_90") ".func (.param .align 16 .b8 r[12]) turn(.param .align 16 .b8 v[12], .param .b32 last) {\n"
                        "  .reg .b32 x<5>; ld.param.v4.b32 {x0, x1, x2, x3}, [v]; ld.param.b32 x4, [last]; add.u32 x0, "
                        "x0, x4;\n"
                        "  st.param.v4.b32 [r], {x2, x1, x0, x3}; }\n"
                        ".func (.param .b32 r) weigh(.param .align 16 .b8 v[12]) {\n"
                        "  .reg .b32 x<4>; .reg .b64 at; mov.u64 at, v; ld.local.v4.b32 {x0, x1, x2, x3}, [at];\n"
                        "  mad.lo.u32 x0, x0, 10, x1; mad.lo.u32 x0, x0, 10, x2; st.param.b32 [r], x0; }\n" MAIN(
                            ".param .align 16 .b8 v[12]; .param .align 16 .b8 r[12]; .param .b32 n;\n"
                            "st.param.v4.b32 [v], {1, 2, 3, 9}; st.param.b32 [n], 4; call (r), turn, (v, n);\n"
                            "ld.param.v4.b32 {a, b, c, d}, [r]; st.param.v4.b32 [v], {a, b, c, d}; call (n), weigh, "
                            "(v); ld.param.b32 a, [n];"),
        325);
}

/* The kernel and a function share them, beside frames of their own. */
static void test_local_variables_of_a_module(void)
{
    check_gives(HEADER("2.3", "sm_20") ".local .u8 small; .local .align 16 .u32 slots[4];\n"
                                       ".func bump() { .local .u32 own[9]; .reg .b32 x; st.local.u32 [own+32], 77; "
                                       "ld.local.u32 x, [slots+12];\n"
                                       "  add.u32 x, x, 20; st.local.u32 [slots], x; }\n" MAIN(
                                           ".local .u32 own; st.local.u32 [own], 4000; st.local.u8 [small], 1; "
                                           "st.local.v4.u32 [slots], {0, 0, 0, 300};\n"
                                           "call bump; cvta.local.u64 h, slots; ld.u32 a, [h]; ld.local.u8 b, [small]; "
                                           "ld.local.u32 c, [own];\n"
                                           "add.u32 a, a, b; add.u32 a, a, c;"),
                4321);
}

static void compile(const char *text, struct jit_result *result, struct cubin *cubin)
{
    struct image_error error;
    if (!CHECK_EQUAL(jit_compile(&(struct jit_source){NULL, text, SIZE_MAX}, 1, NULL, result), JIT_SUCCESS) ||
        !CHECK(cubin_read(result->cubin, result->cubin_bytes, cubin, &error))) {
        fputs(result->error_log ?: error.text, stderr);
        exit(EXIT_FAILURE);
    }
}

/* Where a kernel has a reference after the start of its parameters, or -1. A NULL name stands for a sampler. */
static int slot_of(const struct cubin *cubin, const char *kernel_name, const char *name)
{
    const struct cubin_kernel *kernel = &cubin->kernels[cubin_find(cubin, kernel_name, CUBIN_KERNEL)->kernel];
    for (const struct cubin_reference *at = kernel->references; at < kernel->references + kernel->reference_count; at++)
        if (at->symbol == CUBIN_NONE ? !name : name && !strcmp(cubin->symbols[at->symbol].name, name))
            return (int)(at->offset - TARGET_DEFAULT->bank->parameters);
    return -1;
}

#define FETCH(from) \
    "{ .reg .b32 x<4>; tex.1d.v4.u32.s32 {x0, x1, x2, x3}, [" from ", {0}]; red.global.add.u32 [sum], x0; }"

static void test_slots_of_references(void)
{
    struct jit_result result;
    struct cubin cubin;
    compile(
        HEADER(
            "7.0",
            "sm_70, texmode_independent") ".global .u32 sum; .global .texref common = {filter_mode = linear, width = "
                                          "4}; .extern .global .texref own;\n"
                                          ".global .samplerref how = {addr_mode_0 = clamp_to_edge}; .global .surfref "
                                          "canvas; .global .texref unused;\n"
                                          ".func fetch() {" FETCH(
                                              "common") "}\n"
                                                        ".entry narrow() { call fetch;" FETCH(
                                                            "own") "}\n"
                                                                   ".entry wide(.param .b8 bytes[21]) { call fetch; }\n"
                                                                   ".entry apart(.param .u32 n) {" FETCH(
                                                                       "common, how") "sust.b.1d.b32.trap [canvas, "
                                                                                      "{0}], {1}; }\n"
                                                                                      ".entry bound(.param .texref "
                                                                                      "image, .param .u32 n) {" FETCH(
                                                                                          "image") "}\n"
                                                                                                   ".entry "
                                                                                                   "passed(.param .u64 "
                                                                                                   ".ptr .texref "
                                                                                                   "image, .param .u64 "
                                                                                                   ".ptr .samplerref "
                                                                                                   "sampler) { .reg "
                                                                                                   ".b64 i, s;\n"
                                                                                                   "  ld.param.u64 i, "
                                                                                                   "[image]; "
                                                                                                   "ld.param.u64 s, "
                                                                                                   "[sampler];" FETCH(
                                                                                                       "i, s") "}\n",
        &result, &cubin);
    CHECK(slot_of(&cubin, "narrow", "common") == 24 && slot_of(&cubin, "wide", "common") == 24);
    CHECK(slot_of(&cubin, "narrow", "own") == 28 && slot_of(&cubin, "wide", "own") == -1);
    CHECK(slot_of(&cubin, "apart", "common") == 4 && slot_of(&cubin, "apart", NULL) == 8 &&
          slot_of(&cubin, "apart", "canvas") == 12);
    CHECK_EQUAL(slot_of(&cubin, "bound", "image"), 4);
    CHECK_EQUAL(slot_of(&cubin, "passed", "image"), -1);
    CHECK(cubin_find(&cubin, "unused", CUBIN_TEXTURE) && cubin_find(&cubin, "canvas", CUBIN_SURFACE));
    cubin_free(&cubin);
    jit_result_free(&result);
}

static void bind_texture(CUmodule module, const char *name, CUdeviceptr word, unsigned value)
{
    CUtexref reference;
    REQUIRE(cuMemsetD32(word, value, 1));
    REQUIRE(cuModuleGetTexRef(&reference, module, name));
    REQUIRE(cuTexRefSetFormat(reference, CU_AD_FORMAT_UNSIGNED_INT32, 1));
    REQUIRE(cuTexRefSetFlags(reference, CU_TRSF_READ_AS_INTEGER));
    REQUIRE(cuTexRefSetAddress(NULL, reference, word, sizeof value));
}

/* By name in a function, and as a value. */
static void test_references_run(void)
{
    static const char text[] = HEADER(
        "7.0",
        "sm_70") ".global .texref first; .global .texref second;\n"
                 ".func (.reg .b32 x) fetch() { .reg .b32 y<3>; tex.1d.v4.u32.s32 {x, y0, y1, y2}, [first, {0}]; "
                 "}\n" MAIN(
                     "mov.u64 h, second; tex.1d.v4.u32.s32 {a, b, c, d}, [h, {0}]; call (b), fetch; add.u32 a, a, b;\n"
                     "istypep.texref q, h; @q add.u32 a, a, 100; istypep.surfref q, h; @q add.u32 a, a, 1000;");
    for (unsigned unoptimized = 0; unoptimized < 2; unoptimized++) {
        CUmodule module = load(text, unoptimized);
        CUdeviceptr words;
        REQUIRE(cuMemAlloc(&words, 2 * KIB));
        bind_texture(module, "first", words, 3);
        bind_texture(module, "second", words + KIB, 20);
        CHECK_EQUAL(result_of(function_in(module, "main")), 123);
        REQUIRE(cuModuleUnload(module));
        REQUIRE(cuMemFree(words));
    }
}

int main(void)
{
    capture_log();
    use_primary_context();
    test_padded_parameters();
    test_local_variables_of_a_module();
    test_slots_of_references();
    test_references_run();
    return check_summary();
}
