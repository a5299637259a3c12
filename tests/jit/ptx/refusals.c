/* PTX that is newer than the compiler or beyond it, as a program meets it. With the path of libnvJitLink as an
 * argument, also what the fallback makes of it. Each text is loaded twice, since the cache must change nothing. */
#include "tests/support/kernels.h"

#include <dlfcn.h>

#define HEADER(version) ".version " version "\n.target sm_90\n.address_size 64\n"
#define KERNEL(name, body) \
    ".entry " name "(.param .u64 out) { .reg .b64 p; .reg .b32 r<2>; ld.param.u64 p, [out];\n" body "\n}\n"
#define ANSWER KERNEL("answer", "st.u32 [p], 42;")
#define MULTICAST "multimem.red.relaxed.sys.add.u32 [p], 1;"

enum { ROUNDS = 2 };

static CUresult launch(CUmodule module, const char *name)
{
    CUdeviceptr nowhere = 0;
    return cuLaunchKernel(function_in(module, name), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&nowhere}, NULL);
}

static void check_answers(const char *text)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        CUmodule module;
        REQUIRE(cuModuleLoadData(&module, text));
        CHECK_EQUAL(result_of(function_in(module, "answer")), 42);
        REQUIRE(cuModuleUnload(module));
    }
}

static void check_fails_alone(const char *text, const char *reason)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        CUmodule module;
        REQUIRE(cuModuleLoadData(&module, text));
        CHECK(attribute_of(function_in(module, "other"), CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) > 0);
        new_log_text();
        CHECK_EQUAL(launch(module, "other"), CUDA_ERROR_INVALID_PTX);
        const char *logged = new_log_text();
        CHECK_CONTAINS(logged, "`other` could not be compiled");
        CHECK_CONTAINS(logged, reason);
        CHECK_EQUAL(result_of(function_in(module, "answer")), 42);
        REQUIRE(cuModuleUnload(module));
    }
}

static void check_load_fails(const char *text, CUresult result, const char *reason)
{
    CUmodule module;
    char errors[1024] = "";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    CHECK_EQUAL(cuModuleLoadDataEx(&module, text, 2, names, (void *[]){errors, (void *)sizeof errors}), result);
    CHECK_CONTAINS(errors, reason);
}

static CUresult add_to_link(const char *text)
{
    CUlinkState link;
    REQUIRE(cuLinkCreate(0, NULL, NULL, &link));
    CUresult result = cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text, strlen(text), NULL, 0, NULL, NULL);
    REQUIRE(cuLinkDestroy(link));
    return result;
}

static const char with_multicast[] = HEADER("8.1") KERNEL("other", MULTICAST) ANSWER;
static const char with_graph_launch[] =
    HEADER("8.1") ".extern .func cudaGraphLaunch();\n" KERNEL("other", "call cudaGraphLaunch;") ANSWER;
/* ptxas reads r01 as r1. */
static const char odd_name[] = HEADER("8.1") KERNEL("answer", "mov.b32 r01, 42; st.u32 [p], r1;");

static void test_versions(void)
{
    check_answers(HEADER("9.5") ANSWER);
    check_answers(HEADER("10.2") ANSWER);
    check_load_fails(HEADER("9.9") KERNEL("other", "frobnicate r0;"), CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                     "unknown instruction 'frobnicate' (this is PTX 9.9");
    check_load_fails(HEADER("9.9") ".frobnicate;" ANSWER, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "line 4");

    setenv("DOORBELL_DRIVER_VERSION", "13.0", true);
    check_answers(HEADER("9.0") ANSWER);
    check_load_fails(HEADER("9.5") ANSWER, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "9.5 is newer than 9.0");
    CHECK_EQUAL(add_to_link(HEADER("9.1") ANSWER), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    setenv("DOORBELL_DRIVER_VERSION", "13.5", true);
    check_answers(HEADER("9.5") ANSWER);
    check_load_fails(HEADER("10.2") ANSWER, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "10.2 is newer than 9.5");
    unsetenv("DOORBELL_DRIVER_VERSION");
}

static void test_kernels_that_fail_alone(void)
{
    check_fails_alone(with_multicast, "line 5: error: 'multimem.red.relaxed.sys.add.u32' is not supported");
    check_fails_alone(with_graph_launch, "cannot launch a graph");
    check_fails_alone(HEADER("8.1") KERNEL("other", ".local .b8 huge[5000000]; st.local.u8 [huge], 1;") ANSWER,
                      "more than a thread can have");
    check_fails_alone(HEADER("8.1") ANSWER KERNEL("other", "bra END; { cvta.shared.u32 r0, r0; } END:"), "64 bits");
    check_fails_alone(
        HEADER("8.1") ".func inner(.reg .b64 p) { bra END; { " MULTICAST " /* } */ // }\n } END: }\n"
                      ".func outer(.reg .b64 p) { call inner, (p); }\n" KERNEL("other", "call outer, (p);") ANSWER,
        "multimem");
    check_fails_alone(HEADER("9.9") KERNEL("other", "add.newly.u32 r0, r0, 1;") ANSWER, "unknown modifier '.newly'");
    check_fails_alone(HEADER("9.9") KERNEL("other", "add.b64 p, p, p;") ANSWER, "this is PTX 9.9");
    check_answers(HEADER("8.1") ".visible .func unused(.reg .b64 p) { " MULTICAST " }\n" ANSWER);

    check_load_fails(HEADER("8.1") KERNEL("other", MULTICAST), CUDA_ERROR_INVALID_PTX, "no multicast memory");
    check_load_fails(HEADER("9.5") KERNEL("other", "frobnicate r0;") ANSWER, CUDA_ERROR_INVALID_PTX, "frobnicate");
    check_load_fails(odd_name, CUDA_ERROR_INVALID_PTX, "r01");
}

static void test_fallback(void)
{
    unsetenv("DOORBELL_JIT");
    for (unsigned round = 0; round < ROUNDS; round++) {
        CUmodule module;
        REQUIRE(cuModuleLoadData(&module, with_multicast));
        CHECK_CONTAINS(new_log_text(), "because our compiler refuses");
        CHECK_EQUAL(cuFuncLoad(function_in(module, "other")), CUDA_SUCCESS);
        REQUIRE(cuModuleUnload(module));
    }
    check_answers(with_multicast);
    check_answers(odd_name);
    CHECK_EQUAL(add_to_link(odd_name), CUDA_SUCCESS);

    /* Where the fallback fails too, the answer is ours. */
    check_fails_alone(with_graph_launch, "cannot launch a graph");
    check_load_fails(HEADER("8.1") "nonsense", CUDA_ERROR_INVALID_PTX, "line 4: error: expected a declaration");
    CHECK_EQUAL(add_to_link(HEADER("8.1") "nonsense"), CUDA_ERROR_INVALID_PTX);
}

int main(int count, char **arguments)
{
    if (count > 1 && !dlopen(arguments[1], RTLD_NOW))
        return EXIT_SKIPPED;
    capture_log();
    use_primary_context();
    test_versions();
    test_kernels_that_fail_alone();
    if (count > 1)
        test_fallback();
    return check_summary();
}
