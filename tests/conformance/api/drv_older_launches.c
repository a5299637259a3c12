/* Launches whose shape and parameters are stored in the function beforehand. */
#define CUDA_ENABLE_DEPRECATED
#include "conform.h"

static CUfunction measure;
static CUdeviceptr shape;

static void show_launch(const char *what, CUresult result)
{
    unsigned seen[8];
    if (result) {
        SHOW(what, result);
        return;
    }
    NEED(cuCtxSynchronize());
    NEED(cuMemcpyDtoH(seen, shape, sizeof seen));
    printf("%s: block %u %u %u, grid %u %u, shared %u, parameters %u %u\n", what, seen[0], seen[1], seen[2], seen[3],
           seen[4], seen[5], seen[6], seen[7]);
    NEED(cuMemsetD32(shape, 0, COUNT(seen)));
    NEED(cuCtxSynchronize());
}

static void set_all(void)
{
    NEED(cuFuncSetBlockShape(measure, 4, 3, 2));
    NEED(cuFuncSetSharedSize(measure, 64));
    NEED(cuParamSeti(measure, 0, 7));
    NEED(cuParamSetf(measure, 4, 9));
    NEED(cuParamSetSize(measure, 8));
}

static void launches(void)
{
    CUstream stream;
    unsigned word = 11;
    float number = 13;
    NEED(cuStreamCreate(&stream, 0));
    NEED(cuParamSeti(measure, 0, 1));
    NEED(cuParamSetf(measure, 4, 2));
    NEED(cuParamSetSize(measure, 8));
    show_launch("before any shape", cuLaunch(measure));
    set_all();
    show_launch("one block", cuLaunch(measure));
    show_launch("a grid", cuLaunchGrid(measure, 3, 2));
    NEED(cuParamSetv(measure, 0, &word, sizeof word));
    show_launch("in a stream", cuLaunchGridAsync(measure, 2, 5, stream));
    show_launch("the new call", cuLaunchKernel(measure, 1, 1, 1, 5, 1, 1, 0, NULL, (void *[]){&word, &number}, NULL));
    set_all();
    show_launch("set again", cuLaunch(measure));
    show_launch("an empty grid", cuLaunchGrid(measure, 0, 1));
    show_launch("a negative grid", cuLaunchGrid(measure, 1, -1));
    show_launch("too high a grid", cuLaunchGrid(measure, 1, 65536));
    for (unsigned bytes = 0; bytes <= 16; bytes += 4) {
        NEED(cuParamSetSize(measure, bytes));
        SHOW(label("%u bytes of parameters", bytes), cuLaunch(measure));
    }
    NEED(cuCtxSynchronize());
}

static void limits(void)
{
    static const int blocks[][3] = {{0, 1, 1},   {-1, 1, 1}, {1024, 1, 1}, {1025, 1, 1},
                                    {32, 32, 2}, {1, 1, 64}, {1, 1, 65}};
    static const unsigned shared[] = {49152, 49153, 232448, 232449, 1 << 30};
    static const unsigned sizes[] = {4096, 4097, 4352, 4353, 32764, 32765, 65536};
    unsigned word = 0;
    for (size_t i = 0; i < COUNT(blocks); i++) {
        const int *block = blocks[i];
        set_all();
        SHOW(label("block %d %d %d", block[0], block[1], block[2]),
             cuFuncSetBlockShape(measure, block[0], block[1], block[2]));
        show_launch("its launch", cuLaunch(measure));
    }
    for (size_t i = 0; i < COUNT(shared); i++) {
        set_all();
        SHOW(label("%u shared bytes", shared[i]), cuFuncSetSharedSize(measure, shared[i]));
        show_launch("its launch", cuLaunch(measure));
    }
    NEED(cuFuncSetAttribute(measure, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
    SHOW("shared bytes after raising their limit", cuFuncSetSharedSize(measure, 65536));
    SHOW("more than that", cuFuncSetSharedSize(measure, 65537));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        SHOW(label("size %u", sizes[i]), cuParamSetSize(measure, sizes[i]));
        SHOW(label("a word that ends at %u", sizes[i]), cuParamSetv(measure, (int)sizes[i] - 4, &word, sizeof word));
    }
    SHOW("a word that is not aligned", cuParamSeti(measure, 1, 0));
    SHOW("no data", cuParamSetv(measure, 0, NULL, 0));
    SHOW("no bytes", cuParamSetv(measure, 0, &word, 0));
    SHOW("shape of no function", cuFuncSetBlockShape(NULL, 1, 1, 1));
    SHOW("shared size of no function", cuFuncSetSharedSize(NULL, 0));
    SHOW("size of no function", cuParamSetSize(NULL, 0));
    SHOW("word of no function", cuParamSeti(NULL, 0, 0));
    SHOW("launch of no function", cuLaunch(NULL));
}

static void in_capture(void)
{
    CUstream stream;
    CUgraph graph = NULL;
    size_t nodes = 0;
    set_all();
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SHOW("in a capture", cuLaunchGridAsync(measure, 1, 1, stream));
    SHOW("end of the capture", cuStreamEndCapture(stream, &graph));
    if (graph)
        NEED(cuGraphGetNodes(graph, NULL, &nodes));
    show_int("its nodes", (long long)nodes);
}

int main(void)
{
    CUlibrary library;
    CUkernel kernel;
    begin_with_context();
    CUmodule module = load_module("references.cubin");
    measure = get_function(module, "measure");
    NEED(cuModuleGetGlobal(&shape, NULL, module, "shape"));
    launches();
    limits();
    in_capture();
    NEED(cuLibraryLoadFromFile(&library, "references.cubin", NULL, NULL, 0, NULL, NULL, 0));
    NEED(cuLibraryGetKernel(&kernel, library, "measure"));
    SHOW("shape of a library's kernel", cuFuncSetBlockShape((CUfunction)kernel, 1, 1, 1));
    return 0;
}
