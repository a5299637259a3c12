/* Modules and libraries: what loads when, what belongs to whom, and what a failure says. */
#include "tests/support/kernels.h"

#include <pthread.h>

/* `next` adds the constant `step` to the global that `where` points at. */
static const char counter_ptx[] = PTX_HEADER ".global .u32 counter = 40;\n"
                                             ".global .u64 where = generic(counter);\n"
                                             ".const .u32 step = 1;\n"
                                             ".global .attribute(.managed) .u32 shared_with_host = 7;\n"
                                             ".entry next(.param .u64 out) {\n"
                                             "  .reg .u64 address; .reg .u32 value, amount;\n"
                                             "  ld.global.u64 address, [where];\n"
                                             "  ld.const.u32 amount, [step];\n"
                                             "  atom.add.u32 value, [address], amount;\n"
                                             "  add.u32 value, value, amount;\n"
                                             "  ld.param.u64 address, [out];\n"
                                             "  st.u32 [address], value;\n"
                                             "}\n"
                                             ".entry managed(.param .u64 out) {\n"
                                             "  .reg .u64 address; .reg .u32 value;\n"
                                             "  atom.global.add.u32 value, [shared_with_host], 1;\n"
                                             "  ld.param.u64 address, [out];\n"
                                             "  st.u32 [address], value;\n"
                                             "}\n";

static CUlibrary load_library(const void *image)
{
    CUlibrary library;
    REQUIRE(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

static CUkernel kernel_in(CUlibrary library, const char *name)
{
    CUkernel kernel;
    REQUIRE(cuLibraryGetKernel(&kernel, library, name));
    return kernel;
}

static bool is_loaded(CUfunction function)
{
    CUfunctionLoadingState state;
    REQUIRE(cuFuncIsLoaded(&state, function));
    return state == CU_FUNCTION_LOADING_STATE_LOADED;
}

static void test_kernels_load_one_by_one(void)
{
    CUmoduleLoadingMode mode;
    CUmodule module;
    CUfunction functions[2];
    REQUIRE(cuModuleGetLoadingMode(&mode));
    bool eager = mode == CU_MODULE_EAGER_LOADING;
    CHECK_EQUAL(eager, getenv("CUDA_MODULE_LOADING") != NULL);
    REQUIRE(cuModuleLoadData(&module, counter_ptx));
    REQUIRE(cuModuleEnumerateFunctions(functions, 2, module));
    CHECK_EQUAL(is_loaded(functions[0]) + is_loaded(functions[1]), eager ? 2 : 0);
    CUfunction next = function_in(module, "next"), other = functions[functions[0] == next];
    CHECK(is_loaded(next));
    CHECK_EQUAL(is_loaded(other), eager);
    CHECK_EQUAL(result_of(other), 7);
    CHECK(is_loaded(other));
    REQUIRE(cuModuleUnload(module));
    CHECK_EQUAL(cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
}

static void test_a_library_outlives_the_callers_image(void)
{
    char image[sizeof counter_ptx];
    memcpy(image, counter_ptx, sizeof image);
    CUlibrary library = load_library(image);
    memset(image, 'x', sizeof image);
    CHECK_EQUAL(result_of((CUfunction)kernel_in(library, "next")), 41);

    CUdeviceptr step;
    REQUIRE(cuLibraryGetGlobal(&step, NULL, library, "step"));
    REQUIRE(cuMemsetD32(step, 9, 1));
    CHECK_EQUAL(result_of((CUfunction)kernel_in(library, "next")), 50);
    CUmodule module;
    REQUIRE(cuLibraryGetModule(&module, library));
    CHECK_EQUAL(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
    REQUIRE(cuLibraryUnload(library));
}

/* cuBLASLt names the option and passes no values. */
static void test_a_preserved_image_needs_no_value(void)
{
    CUlibrary library;
    REQUIRE(cuLibraryLoadData(&library, counter_ptx, NULL, NULL, 0, &(CUlibraryOption){CU_LIBRARY_BINARY_IS_PRESERVED},
                              NULL, 1));
    CHECK_EQUAL(result_of((CUfunction)kernel_in(library, "next")), 41);
    REQUIRE(cuLibraryUnload(library));
}

static void test_contexts_share_managed_variables_only(void)
{
    CUlibrary library = load_library(counter_ptx);
    CUfunction next = (CUfunction)kernel_in(library, "next"), managed = (CUfunction)kernel_in(library, "managed"),
               first;
    REQUIRE(cuKernelGetFunction(&first, (CUkernel)next));
    CUdeviceptr address;
    CHECK_EQUAL(cuLibraryGetManaged(&address, NULL, library, "counter"), CUDA_ERROR_NOT_FOUND);
    REQUIRE(cuLibraryGetManaged(&address, NULL, library, "shared_with_host"));
    CHECK_EQUAL(*(unsigned *)address, 7);
    CHECK_EQUAL(result_of(next), 41);

    for (unsigned round = 0; round < 2; round++) {
        CUcontext context;
        REQUIRE(cuCtxCreate(&context, NULL, 0, 0));
        CHECK_EQUAL(result_of(next), 41);
        CHECK_EQUAL(result_of(managed), 7 + round);
        CHECK_EQUAL(cuLaunchKernel(first, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL),
                    CUDA_ERROR_INVALID_HANDLE);
        REQUIRE(cuCtxDestroy(context));
    }
    CHECK_EQUAL(*(unsigned *)address, 9);
    CHECK_EQUAL(result_of(next), 42);
    REQUIRE(cuLibraryUnload(library));
}

static void test_a_functions_attribute_beats_its_kernels(void)
{
    const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUlibrary library = load_library(counter_ptx);
    CUkernel kernel = kernel_in(library, "next");
    CUfunction function;
    REQUIRE(cuKernelGetFunction(&function, kernel));
    REQUIRE(cuKernelSetAttribute(shared, 60000, kernel, 0));
    CHECK_EQUAL(attribute_of(function, shared), 60000);
    REQUIRE(cuKernelSetAttribute(shared, 65000, kernel, 0));
    CHECK_EQUAL(attribute_of(function, shared), 65000);
    REQUIRE(cuFuncSetAttribute(function, shared, 70000));
    REQUIRE(cuKernelSetAttribute(shared, 80000, kernel, 0));
    CHECK_EQUAL(attribute_of(function, shared), 70000);
    CHECK_EQUAL(cuKernelSetAttribute(shared, 1 << 20, kernel, 0), CUDA_ERROR_INVALID_VALUE);
    CHECK_CONTAINS(new_log_text(), "it must be from 0 to 232448");
    REQUIRE(cuLibraryUnload(library));
}

/* Stacks for all the GPU's threads take hundreds of MiB. */
static void check_needs_no_stack(const char *ptx, const char *name, unsigned expected)
{
    CUmodule module;
    size_t before = free_bytes();
    REQUIRE(cuModuleLoadData(&module, ptx));
    CHECK_EQUAL(result_of(function_in(module, name)), expected);
    CHECK(free_bytes() + (64 << 20) > before);
    REQUIRE(cuModuleUnload(module));
}

/* Nearly every kernel of PyTorch can assert. */
static void test_an_assertion_needs_no_stack(void)
{
    static const char ptx[] = PTX_HEADER
        ".extern .func __assertfail(.param .u64 a, .param .u64 b, .param .u32 c, .param .u64 d, .param .u64 e);\n"
        ".entry checked(.param .u64 out) {\n"
        "  .reg .u64 address; .reg .pred is_null;\n"
        "  ld.param.u64 address, [out];\n"
        "  setp.eq.u64 is_null, address, 0;\n"
        "  @is_null call __assertfail, (address, address, 0, address, address);\n"
        "  st.u32 [address], 5;\n"
        "}\n";
    check_needs_no_stack(ptx, "checked", 5);
}

/* The JIT keeps one of these values in the stack pointer's register. */
static void test_plain_arithmetic_needs_no_stack(void)
{
    static const char ptx[] = PTX_HEADER ".entry plain(.param .u64 out) {\n"
                                         "  .reg .u64 address; .reg .u32 lane, a, b, c;\n"
                                         "  mov.u32 lane, %laneid;\n"
                                         "  add.u32 a, lane, 2;\n"
                                         "  mad.lo.u32 b, a, a, a;\n"
                                         "  mad.lo.u32 c, b, a, b;\n"
                                         "  mad.lo.u32 c, c, b, a;\n"
                                         "  ld.param.u64 address, [out];\n"
                                         "  st.u32 [address], c;\n"
                                         "}\n";
    check_needs_no_stack(ptx, "plain", 110);
}

static void *launch_next(void *library)
{
    use_primary_context();
    result_of((CUfunction)kernel_in(library, "next"));
    return NULL;
}

static void test_threads_that_race_get_one_module(void)
{
    enum { THREADS = 8 };
    CUlibrary library = load_library(counter_ptx);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, launch_next, library);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQUAL(result_of((CUfunction)kernel_in(library, "next")), 41 + THREADS);
    REQUIRE(cuLibraryUnload(library));
}

static void test_failures_name_their_cause(void)
{
    CUmodule module;
    CUfunction function;
    CHECK_EQUAL(cuModuleLoad(&module, "no-such-file.cubin"), CUDA_ERROR_FILE_NOT_FOUND);
    CHECK_CONTAINS(new_log_text(), "no-such-file.cubin: No such file");
    CHECK_EQUAL(cuModuleLoadData(&module, PTX_HEADER ".entry broken() {\n frob;\n}"), CUDA_ERROR_INVALID_PTX);
    CHECK_CONTAINS(new_log_text(), "line 5");
    REQUIRE(cuModuleLoadData(&module, counter_ptx));
    CHECK_EQUAL(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
    CHECK_CONTAINS(new_log_text(), "no kernel `absent`");
    REQUIRE(cuModuleUnload(module));

    setenv("DOORBELL_JIT", "fast", true);
    CHECK_EQUAL(cuModuleLoadData(&module, counter_ptx), CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
    CHECK_CONTAINS(new_log_text(), "auto, native or vendor");
    setenv("DOORBELL_JIT", "native", true);
}

/* The GPU reads ahead of a kernel's code. Enough kernels of a few KiB put one at the very end of a page of video
 * memory. */
static void test_code_at_the_end_of_a_page(void)
{
    enum { STORES = 250, MODULES = 800 };
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fputs(PTX_HEADER ".entry count(.param .u64 out) { .reg .u64 address; ld.param.u64 address, [out];\n", stream);
    for (unsigned i = 0; i < STORES; i++)
        fputs("st.volatile.u32 [address], 5;\n", stream);
    fputs("}", stream);
    fclose(stream);
    CUmodule modules[MODULES];
    unsigned right = 0;
    for (unsigned i = 0; i < MODULES; i++) {
        REQUIRE(cuModuleLoadData(&modules[i], text));
        right += result_of(function_in(modules[i], "count")) == 5;
    }
    CHECK_EQUAL(right, MODULES);
    for (unsigned i = 0; i < MODULES; i++)
        REQUIRE(cuModuleUnload(modules[i]));
    free(text);
}

static CUdeviceptr address_of(CUmodule module, const char *name)
{
    CUdeviceptr address = 0;
    REQUIRE(cuModuleGetGlobal(&address, NULL, module, name));
    return address;
}

static void test_managed_variables_start_as_addresses(void)
{
    CUmodule module;
    REQUIRE(cuModuleLoadData(&module, PTX_HEADER
                             ".global .u32 first = 1;\n"
                             ".global .attribute(.managed) .u64 one = generic(first);\n"
                             ".global .u64 plain = generic(first);\n"
                             ".global .attribute(.managed) .u64 three[3] = {generic(plain), 5, generic(one)};\n"));
    const uint64_t *one = (const uint64_t *)address_of(module, "one"),
                   *three = (const uint64_t *)address_of(module, "three");
    CHECK_EQUAL(*one, address_of(module, "first"));
    CHECK_EQUAL(three[0], address_of(module, "plain"));
    CHECK_EQUAL(three[1], 5);
    CHECK_EQUAL(three[2], one);
    REQUIRE(cuModuleUnload(module));
}

int main(void)
{
    capture_log();
    use_primary_context();
    /* These come first, since a context keeps its stacks. */
    test_an_assertion_needs_no_stack();
    test_plain_arithmetic_needs_no_stack();
    test_code_at_the_end_of_a_page();
    test_kernels_load_one_by_one();
    test_a_library_outlives_the_callers_image();
    test_a_preserved_image_needs_no_value();
    test_contexts_share_managed_variables_only();
    test_managed_variables_start_as_addresses();
    test_a_functions_attribute_beats_its_kernels();
    test_threads_that_race_get_one_module();
    test_failures_name_their_cause();
    return check_summary();
}
