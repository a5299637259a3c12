/* The cuLink* calls and the JIT's options. Given the path of libnvJitLink, it tests that instead. */
#include "tests/support/kernels.h"

#include <dlfcn.h>

static char caller_ptx[] =
    PTX_HEADER ".extern .func (.param .u32 result) triple(.param .u32 x);\n"
               ".extern .global .u32 base;\n"
               ".visible .entry answer(.param .u64 out) {\n"
               "  .reg .u64 address; .reg .u32 value; .param .u32 argument; .param .u32 result;\n"
               "  ld.global.u32 value, [base];\n"
               "  st.param.u32 [argument], value;\n"
               "  call (result), triple, (argument);\n"
               "  ld.param.u32 value, [result];\n"
               "  ld.param.u64 address, [out];\n"
               "  st.u32 [address], value;\n"
               "}\n";
static char callee_ptx[] = PTX_HEADER ".visible .global .u32 base = 14;\n"
                                      ".visible .func (.param .u32 result) triple(.param .u32 x) {\n"
                                      "  .reg .u32 value;\n"
                                      "  ld.param.u32 value, [x];\n"
                                      "  mul.lo.u32 value, value, 3;\n"
                                      "  st.param.u32 [result], value;\n"
                                      "  ret;\n"
                                      "}\n";

enum { LOG_BYTES = 4096 };
enum option_index { INFO, INFO_BYTES, ERRORS, ERROR_BYTES, WALL_TIME, VERBOSE, OPTION_COUNT };

struct link {
    CUlinkState state;
    char info[LOG_BYTES], errors[LOG_BYTES];
    void *values[OPTION_COUNT];
};

static void begin_link(struct link *link)
{
    static CUjit_option names[] = {CU_JIT_INFO_LOG_BUFFER,  CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                                   CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                                   CU_JIT_WALL_TIME,        CU_JIT_LOG_VERBOSE};
    *link = (struct link){.values = {link->info, (void *)LOG_BYTES, link->errors, (void *)LOG_BYTES, NULL, (void *)1}};
    REQUIRE(cuLinkCreate(OPTION_COUNT, names, link->values, &link->state));
}

static CUresult add_ptx(struct link *link, char *text, const char *name)
{
    return cuLinkAddData(link->state, CU_JIT_INPUT_PTX, text, strlen(text), name, 0, NULL, NULL);
}

static void test_two_files_link(void)
{
    struct link link, again;
    void *cubin;
    size_t size;
    begin_link(&link);
    REQUIRE(add_ptx(&link, caller_ptx, "caller.ptx"));
    REQUIRE(add_ptx(&link, callee_ptx, "callee.ptx"));
    REQUIRE(cuLinkComplete(link.state, &cubin, &size));
    CHECK_CONTAINS(link.info, "answer");
    CHECK_EQUAL((size_t)link.values[INFO_BYTES], strlen(link.info));
    CHECK_EQUAL((size_t)link.values[ERROR_BYTES], 0);
    float milliseconds;
    memcpy(&milliseconds, &link.values[WALL_TIME], sizeof milliseconds);
    CHECK(milliseconds > 0);

    /* A finished cubin passes through a link, and a module needs neither link afterwards. */
    CUmodule module;
    begin_link(&again);
    REQUIRE(cuLinkAddData(again.state, CU_JIT_INPUT_CUBIN, cubin, size, NULL, 0, NULL, NULL));
    REQUIRE(cuLinkDestroy(link.state));
    REQUIRE(cuLinkComplete(again.state, &cubin, NULL));
    REQUIRE(cuModuleLoadData(&module, cubin));
    REQUIRE(cuLinkDestroy(again.state));
    CHECK_EQUAL(result_of(function_in(module, "answer")), 42);
}

static void test_a_missing_symbol_is_named(void)
{
    struct link link;
    void *cubin;
    begin_link(&link);
    REQUIRE(add_ptx(&link, caller_ptx, "caller.ptx"));
    CHECK_EQUAL(cuLinkComplete(link.state, &cubin, NULL), CUDA_ERROR_UNKNOWN); /* as on NVIDIA's driver */
    CHECK(strstr(link.errors, "triple") || strstr(link.errors, "base"));
    REQUIRE(cuLinkDestroy(link.state));
}

static void test_what_our_compiler_refuses(void)
{
    struct link link;
    void *cubin;
    char broken[] = PTX_HEADER "nonsense", archive[] = "!<arch>\n";
    begin_link(&link);
    CHECK_EQUAL(add_ptx(&link, broken, "broken.ptx"), CUDA_ERROR_INVALID_PTX);
    CHECK_CONTAINS(link.errors, "broken.ptx, line 4");
    REQUIRE(cuLinkAddData(link.state, CU_JIT_INPUT_LIBRARY, archive, sizeof archive, NULL, 0, NULL, NULL));
    CHECK_EQUAL(cuLinkComplete(link.state, &cubin, NULL), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_CONTAINS(link.errors, "libnvJitLink");
    REQUIRE(cuLinkDestroy(link.state));
    CHECK(!dlopen("libnvJitLink.so.13", RTLD_NOW | RTLD_NOLOAD));
}

int main(int count, char **arguments)
{
    bool vendor = count > 1;
    if (vendor && !dlopen(arguments[1], RTLD_NOW)) {
        printf("%s\n", dlerror());
        return EXIT_SKIPPED;
    }
    setenv("DOORBELL_JIT", vendor ? "vendor" : "native", true);
    capture_log();
    use_primary_context();
    test_two_files_link();
    test_a_missing_symbol_is_named();
    if (!vendor)
        test_what_our_compiler_refuses();
    return check_summary();
}
