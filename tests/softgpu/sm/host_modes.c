/* A program that flushes subnormals, rounds upwards and traps on every exception gets the same results from the driver
 * and the GPU as any other, and keeps its modes. With these traps, any inexact operation of ours would end it. */
#include "tests/support/kernels.h"

#include <fenv.h>
#include <math.h>
#include <pmmintrin.h>
#include <unistd.h>

static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                          ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);\n"
                          ".global .b8 format[] = {37, 46, 49, 102, 0};\n" /* %.1f */
                          ".global .b64 quarter = 0x3fd0000000000000;\n"
                          ".entry compute(.param .u64 memory) {\n"
                          "  .reg .b64 %p, %f, %q; .reg .f32 %a, %b, %c; .reg .u32 %i; .reg .pred %others;\n"
                          "  mov.u32 %i, %ctaid.x; setp.ne.u32 %others, %i, 5; @%others ret;\n"
                          "  ld.param.u64 %p, [memory]; ld.f32 %a, [%p]; ld.f32 %b, [%p + 4];\n"
                          "  add.rn.f32 %c, %a, %a; st.f32 [%p + 8], %c;\n"
                          "  add.rn.f32 %c, %a, %b; st.f32 [%p + 12], %c;\n"
                          "  mov.u32 %i, %clusterid.x; st.u32 [%p + 16], %i;\n"
                          "  cvta.global.u64 %f, format; cvta.global.u64 %q, quarter;\n"
                          "  { .param .b64 f; .param .b64 q; .param .b32 n; st.param.b64 [f], %f;\n"
                          "    st.param.b64 [q], %q; call (n), vprintf, (f, q); }\n"
                          "}\n";

enum { ONE = 0x3f800000, CLUSTER_BLOCKS = 3 };

struct values {
    uint32_t subnormal, one, doubled, rounded, cluster;
};

static void run_kernel(void)
{
    CUfunction kernel = load_function(ptx, "compute");
    struct values *values = new_pinned_memory(sizeof *values);
    *values = (struct values){.subnormal = 3, .one = ONE};
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {CLUSTER_BLOCKS, 1, 1}};
    CUlaunchConfig config = {2 * CLUSTER_BLOCKS, 1, 1, 1, 1, 1, .attrs = &cluster, .numAttrs = 1};

    FILE *printed = tmpfile();
    int output = dup(STDOUT_FILENO);
    dup2(fileno(printed), STDOUT_FILENO);
    REQUIRE(cuLaunchKernelEx(&config, kernel, (void *[]){&values}, NULL));
    REQUIRE(cuCtxSynchronize());
    dup2(output, STDOUT_FILENO);
    char text[sizeof "0.2"] = "";
    CHECK(pread(fileno(printed), text, sizeof text - 1, 0) > 0);
    fclose(printed);

    CHECK_CONTAINS(text, "0.2");
    CHECK_EQUAL(values->doubled, 6);
    CHECK_EQUAL(values->rounded, ONE);
    CHECK_EQUAL(values->cluster, 1);
}

static void make_sampler(void)
{
    enum { TEXELS = 64 };
    CUDA_RESOURCE_DESC resource = {
        CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {new_device_memory(TEXELS * sizeof(float)), CU_AD_FORMAT_FLOAT, 1, TEXELS * sizeof(float)}};
    CUDA_TEXTURE_DESC sampler = {.mipmapLevelBias = 0.3F, .minMipmapLevelClamp = NAN, .maxMipmapLevelClamp = 1e38F};
    CUtexObject texture;
    REQUIRE(cuTexObjectCreate(&texture, &resource, &sampler, NULL));
}

int main(void)
{
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    fenv_t before, after;
    fegetenv(&before);

    new_context(0);
    CUevent start, end;
    REQUIRE(cuEventCreate(&start, 0));
    REQUIRE(cuEventCreate(&end, 0));
    REQUIRE(cuEventRecord(start, NULL));
    run_kernel();
    make_sampler();
    REQUIRE(cuEventRecord(end, NULL));
    REQUIRE(cuEventSynchronize(end));
    float with_modes, without;
    REQUIRE(cuEventElapsedTime(&with_modes, start, end));

    fegetenv(&after);
    fesetenv(FE_DFL_ENV);
    CHECK_EQUAL(after.__mxcsr, before.__mxcsr);
    CHECK_EQUAL(after.__control_word, before.__control_word);
    CHECK_EQUAL(after.__status_word, before.__status_word);
    REQUIRE(cuEventElapsedTime(&without, start, end));
    CHECK(with_modes == without);
    return check_summary();
}
