/* Launches: parameters, dimensions, resource limits and occupancy. */
#include "conform.h"

static CUmodule module;
static CUdeviceptr out;

static CUresult launch_block(CUfunction function, unsigned threads, unsigned shared, void **params, void **extra)
{
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared, NULL, params, extra);
}

static void show_mixed(const char *what, CUresult status)
{
    long long got[6];
    SHOW(what, status);
    NEED(cuMemcpyDtoH(got, out, sizeof got));
    printf("%s, values: %lld %lld %lld %lld %lld %lld\n", what, got[0], got[1], got[2], got[3], got[4], got[5]);
    NEED(cuMemsetD8(out, 0, sizeof got));
}

static void parameters(void)
{
    CUfunction mixed = get_function(module, "mixed_params");
    struct {
        CUdeviceptr out;
        signed char a;
        short b;
        double c;
        int d;
        long long e;
        float f;
        char spare[64];
    } p = {out, -3, -300, 1e10, 123456, -(1ll << 40), 2048.0f, {0}};
    size_t size = (char *)p.spare - (char *)&p;
    void *params[] = {&p.out, &p.a, &p.b, &p.c, &p.d, &p.e, &p.f};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &p, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {
        .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1, .blockDimX = 1, .blockDimY = 1, .blockDimZ = 1};

    show_mixed("kernelParams", launch_block(mixed, 1, 0, params, NULL));
    show_mixed("extra buffer", launch_block(mixed, 1, 0, NULL, extra));
    show_mixed("both at once", launch_block(mixed, 1, 0, params, extra));
    show_mixed("cuLaunchKernelEx", cuLaunchKernelEx(&config, mixed, params, NULL));
    size = sizeof p;
    show_mixed("oversized extra buffer", launch_block(mixed, 1, 0, NULL, extra));
}

static void large_parameters(const char *name, unsigned count)
{
    static unsigned words[8189];
    unsigned sum = 0;

    fill_pattern(words, count, count);
    for (unsigned i = 0; i < count; i++)
        sum += words[i] * (i + 1);
    CUresult status = launch_block(get_function(module, name), 1, 0, (void *[]){&out, words}, NULL);
    memset(words, 0, sizeof words); /* The launch has taken its copy. */
    SHOW_BOOL(label("%s gives the right sum", name), status, device_word(out) == sum);
}

static void dimensions(void)
{
    static const unsigned shapes[][6] = {{0, 1, 1, 1, 1, 1},     {1, 0, 1, 1, 1, 1},          {1, 1, 1, 0, 1, 1},
                                         {1, 1, 1, 1, 1, 0},     {1, 1, 1, 1024, 1, 1},       {1, 1, 1, 1025, 1, 1},
                                         {1, 1, 1, 1, 1024, 1},  {1, 1, 1, 1, 1, 64},         {1, 1, 1, 1, 1, 65},
                                         {1, 1, 1, 32, 32, 2},   {1, 65535, 1, 1, 1, 1},      {1, 65536, 1, 1, 1, 1},
                                         {1, 1, 65536, 1, 1, 1}, {0x80000000u, 1, 1, 1, 1, 1}};
    CUfunction empty = get_function(module, "empty");

    for (size_t i = 0; i < COUNT(shapes); i++) {
        const unsigned *s = shapes[i];
        SHOW(label("grid %ux%ux%u of %ux%ux%u", s[0], s[1], s[2], s[3], s[4], s[5]),
             cuLaunchKernel(empty, s[0], s[1], s[2], s[3], s[4], s[5], 0, NULL, NULL, NULL));
    }
    NEED(cuMemsetD32(out, 0, 2));
    NEED(cuLaunchKernel(get_function(module, "geometry"), 2, 3, 4, 5, 3, 3, 0, NULL, (void *[]){&out}, NULL));
    show_int("threads of a 3D launch", device_word(out));
    show_int("sum of their coordinates", device_word(out + 4));
}

static void use_shared(CUfunction function, unsigned bytes)
{
    NEED(cuMemsetD32(out, bytes, 1));
    SHOW_BOOL(label("%u bytes of dynamic shared work", bytes),
              launch_block(function, 64, bytes, (void *[]){&out, &bytes}, NULL), device_word(out + 63 * 4) == bytes);
}

static void resources(void)
{
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUfunction dynamic = get_function(module, "dynamic_shared"), fixed = get_function(module, "static_shared");
    void *params[] = {&out};

    SHOW("at the launch bound", launch_block(get_function(module, "bounded"), 128, 0, params, NULL));
    SHOW("over the launch bound", launch_block(get_function(module, "bounded"), 129, 0, params, NULL));
    SHOW("many registers, 32 threads", launch_block(get_function(module, "many_registers"), 32, 0, params, NULL));
    SHOW("many registers, 1024 threads", launch_block(get_function(module, "many_registers"), 1024, 0, params, NULL));
    SHOW("16 KiB static and 32 KiB dynamic", launch_block(fixed, 64, 32768, params, NULL));
    SHOW("16 KiB static and one byte more", launch_block(fixed, 64, 32769, params, NULL));
    SHOW("opt in to 227 KiB beside static", cuFuncSetAttribute(fixed, limit, 232448));
    use_shared(dynamic, 49152);
    use_shared(dynamic, 49156);
    SHOW("opt in to 227 KiB and one byte", cuFuncSetAttribute(dynamic, limit, 232449));
    SHOW("opt in to 227 KiB", cuFuncSetAttribute(dynamic, limit, 232448));
    use_shared(dynamic, 232448);
    use_shared(dynamic, 232452);
    SHOW("carveout 101", cuFuncSetAttribute(dynamic, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 101));
}

static void occupancy(void)
{
    static const char *const names[] = {"fill", "bounded", "static_shared", "many_registers", "dynamic_shared"};
    static const int shapes[][2] = {{32, 0},   {96, 0}, {256, 0},    {1024, 0},
                                    {1025, 0}, {0, 0},  {64, 20000}, {64, 100000}};
    int blocks, grid, threads, multiprocessors;

    NEED(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    for (size_t i = 0; i < COUNT(names); i++) {
        CUfunction function = get_function(module, names[i]);
        for (size_t s = 0; s < COUNT(shapes); s++)
            SHOW_INT(label("%s, resident blocks of %d threads and %d bytes", names[i], shapes[s][0], shapes[s][1]),
                     cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, shapes[s][0], shapes[s][1]),
                     blocks);
        CUresult status = cuOccupancyMaxPotentialBlockSize(&grid, &threads, function, NULL, 0, 0);
        SHOW_INT(label("%s, best block size", names[i]), status, threads);
        SHOW_INT(label("%s, its blocks per multiprocessor", names[i]), status, grid / multiprocessors);
    }
}

int main(void)
{
    begin_with_context();
    module = load_module("kernels.cubin");
    out = device_alloc(4096);
    NEED(cuMemsetD8(out, 0, 4096));
    parameters();
    large_parameters("params_4096", 1022);
    large_parameters("params_32764", 8189);
    dimensions();
    resources();
    occupancy();
    SHOW("synchronize at the end", cuCtxSynchronize());
    return 0;
}
