/* Arrays through the runtime: formats, each kind of copy, and descriptions read back from objects. */
#include "conform.h"
#include <initializer_list>

constexpr int WIDTH = 5, HEIGHT = 4, DEPTH = 2, ROW = WIDTH * sizeof(short);

static void show_array(const char *what, cudaError_t status, cudaArray_t array)
{
    short values[WIDTH * HEIGHT];
    printf("%s: %s", what, status_name(status));
    NEED(cudaMemcpy2DFromArray(values, ROW, array, 0, 0, ROW, HEIGHT, cudaMemcpyDeviceToHost));
    for (short value : values)
        printf(" %d", value);
    printf("\n");
}

#pragma nv_diag_suppress 1444
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

int main()
{
    const cudaChannelFormatDesc shorts = cudaCreateChannelDesc<short>();
    short counting[WIDTH * HEIGHT * DEPTH], zeros[WIDTH * HEIGHT] = {}, out[4] = {};
    cudaChannelFormatDesc format;
    cudaArray_t first, second, volume;
    cudaExtent extent;

    begin();
    for (size_t i = 0; i < COUNT(counting); i++)
        counting[i] = i + 1;
    format = cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindUnsigned);
    SHOW("three channels", cudaMallocArray(&first, &format, WIDTH, HEIGHT));
    format = cudaCreateChannelDesc(8, 16, 0, 0, cudaChannelFormatKindUnsigned);
    SHOW("unequal channels", cudaMallocArray(&first, &format, WIDTH, HEIGHT));
    NEED(cudaMallocArray(&first, &shorts, WIDTH, HEIGHT));
    NEED(cudaMallocArray(&second, &shorts, WIDTH, HEIGHT));
    NEED(cudaArrayGetInfo(&format, &extent, nullptr, first));
    printf("described as %zu x %zu x %zu of %d+%d bits, kind %d\n", extent.width, extent.height, extent.depth, format.x,
           format.y, format.f);
    for (cudaArray_t array : {first, second})
        NEED(cudaMemcpy2DToArray(array, 0, 0, zeros, ROW, ROW, HEIGHT, cudaMemcpyHostToDevice));
    show_array("a run over three rows", cudaMemcpyToArray(first, 6, 0, counting, 26, cudaMemcpyHostToDevice), first);
    show_array("a run between arrays", cudaMemcpyArrayToArray(second, 2, 1, first, 6, 0, 20), second);
    show_array("a rectangle between arrays", cudaMemcpy2DArrayToArray(second, 0, 0, first, 4, 1, 4, 2), second);
    SHOW_INT("a run out", cudaMemcpyFromArray(out, first, 8, 0, sizeof out, cudaMemcpyDeviceToHost), out[3]);
    SHOW("a run past the end", cudaMemcpyToArray(first, 0, 3, counting, ROW + 2, cudaMemcpyHostToDevice));
    SHOW("an array on the host", cudaMemcpy2DToArray(first, 0, 0, zeros, ROW, ROW, 1, cudaMemcpyDeviceToHost));

    NEED(cudaMalloc3DArray(&volume, &shorts, make_cudaExtent(WIDTH, HEIGHT, DEPTH)));
    cudaMemcpy3DParms in = {nullptr, {}, {counting, ROW, WIDTH, HEIGHT}, volume,
                            {},      {}, {WIDTH, HEIGHT, DEPTH},         cudaMemcpyHostToDevice};
    cudaMemcpy3DParms across = {volume, {1, 1, 1}, {}, first, {2, 0, 0}, {}, {3, 2, 1}, cudaMemcpyDeviceToDevice};
    NEED(cudaMemcpy3D(&in));
    show_array("a box counted in elements", cudaMemcpy3D(&across), first);

    cudaResourceDesc resource = {};
    cudaTextureDesc sampler = {};
    cudaTextureObject_t texture;
    resource.res.array.array = first;
    sampler.filterMode = cudaFilterModeLinear;
    SHOW("filtered integers", cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    sampler.readMode = cudaReadModeNormalizedFloat;
    NEED(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    resource = {}, sampler = {};
    SHOW_BOOL("the array comes back", cudaGetTextureObjectResourceDesc(&resource, texture),
              resource.res.array.array == first);
    SHOW_INT("the read mode comes back", cudaGetTextureObjectTextureDesc(&sampler, texture), sampler.readMode);
    SHOW("free null", cudaFreeArray(nullptr));
    return 0;
}
