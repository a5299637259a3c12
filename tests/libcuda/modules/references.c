/* references IMAGE: what the API suite cannot ask NVIDIA's driver about texture references. */
#include "tests/support/graphs.h"

enum { HANDLES = 1 << 17, ALIGNMENT = 512, FIRST = 11, SECOND = 22, TEXEL_WORDS = 4 };

static const char *path;
static CUmodule module;
static CUfunction fetch;
static CUtexref image;
static CUdeviceptr source;
static uint32_t *out;

static void load(void)
{
    REQUIRE(cuModuleLoad(&module, path));
    REQUIRE(cuModuleGetFunction(&fetch, module, "fetch"));
    REQUIRE(cuModuleGetTexRef(&image, module, "image"));
    REQUIRE(cuTexRefSetFormat(image, CU_AD_FORMAT_UNSIGNED_INT32, 1));
}

static CUresult launch(uint32_t *to, CUstream stream)
{
    return cuLaunchKernel(fetch, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&to, &(int){0}}, NULL);
}

static uint32_t fetched(void)
{
    *out = UINT32_MAX;
    REQUIRE(launch(out, NULL));
    REQUIRE(cuStreamSynchronize(NULL));
    return *out;
}

/* The handles go round while a launch waits, and must pass over the one that it has. */
static void binding_outlasts_a_round(void)
{
    CUstream stream = new_stream();
    uint32_t *gate = pinned_words(1);
    const CUDA_RESOURCE_DESC other = {CU_RESOURCE_TYPE_LINEAR,
                                      .res.linear = {source + ALIGNMENT, CU_AD_FORMAT_UNSIGNED_INT32, 1, ALIGNMENT}};
    REQUIRE(cuTexRefSetAddress(NULL, image, source, ALIGNMENT));
    CHECK_EQUAL(fetched(), FIRST);
    REQUIRE(cuStreamWaitValue32(stream, (CUdeviceptr)gate, 1, 0));
    REQUIRE(launch(out + TEXEL_WORDS, stream));
    REQUIRE(cuTexRefSetAddress(NULL, image, source + ALIGNMENT, ALIGNMENT));
    CHECK_EQUAL(fetched(), SECOND);
    for (unsigned i = 0; i < HANDLES; i++) {
        CUtexObject texture;
        REQUIRE(cuTexObjectCreate(&texture, &other, &(CUDA_TEXTURE_DESC){0}, NULL));
        REQUIRE(cuTexObjectDestroy(texture));
    }
    *(volatile uint32_t *)gate = 1;
    REQUIRE(cuStreamSynchronize(stream));
    CHECK_EQUAL(out[TEXEL_WORDS], FIRST);
}

/* More bindings than there are handles. An impossible setting in the second reference fails the launch, which is
 * quicker than running it, and must give the first one's binding back too. */
static void bindings_come_back(void)
{
    CUfunction sample;
    CUtexref second;
    float zero = 0;
    void *parameters[] = {&out, &zero, &zero, &zero};
    REQUIRE(cuModuleGetFunction(&sample, module, "sample"));
    REQUIRE(cuModuleGetTexRef(&second, module, "second"));
    REQUIRE(cuTexRefSetAddress(NULL, second, source, ALIGNMENT));
    REQUIRE(cuTexRefSetFormat(second, 0, 1));
    for (unsigned i = 0; i <= HANDLES; i++) {
        REQUIRE(cuTexRefSetAddress(NULL, image, source, ALIGNMENT));
        CHECK_EQUAL(cuLaunchKernel(sample, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL), CUDA_ERROR_INVALID_VALUE);
    }
    CHECK_EQUAL(fetched(), FIRST);
}

static void destroyed_array(void)
{
    CUarray array;
    REQUIRE(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){1, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1}));
    REQUIRE(cuTexRefSetArray(image, array, CU_TRSA_OVERRIDE_FORMAT));
    REQUIRE(cuArrayDestroy(array));
    CHECK_EQUAL(cuTexRefGetArray(&array, image), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(fetched(), 0);
}

static void in_graphs(void)
{
    CUgraph graph = new_graph();
    CUstream stream = new_stream();
    CUDA_KERNEL_NODE_PARAMS kernel = one_thread(fetch, (void *[]){&out, &(int){0}});
    CHECK_EQUAL(cuGraphAddKernelNode(&(CUgraphNode){0}, graph, NULL, 0, &kernel), CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_EQUAL(launch(out, stream), CUDA_ERROR_NOT_SUPPORTED);
    CHECK_EQUAL(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

int main(int count, char **arguments)
{
    path = arguments[count - 1];
    CUcontext context = new_context(0);
    out = pinned_words(2UL * TEXEL_WORDS);
    REQUIRE(cuMemAlloc(&source, 2UL * ALIGNMENT));
    REQUIRE(cuMemsetD32(source, FIRST, 1));
    REQUIRE(cuMemsetD32(source + ALIGNMENT, SECOND, 1));
    load();
    CHECK_EQUAL(fetched(), 0);
    binding_outlasts_a_round();
    bindings_come_back();
    destroyed_array();
    in_graphs();

    REQUIRE(cuModuleUnload(module));
    CHECK_EQUAL(cuTexRefSetFlags(image, 0), CUDA_ERROR_INVALID_HANDLE);
    load();
    REQUIRE(cuTexRefSetAddress(NULL, image, source, ALIGNMENT));
    CHECK_EQUAL(fetched(), FIRST);
    REQUIRE(cuCtxDestroy(context));
    CHECK_EQUAL(cuTexRefSetFlags(image, 0), CUDA_ERROR_INVALID_HANDLE);
    return check_summary();
}
