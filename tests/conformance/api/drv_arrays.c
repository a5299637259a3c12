/* Arrays, their copies, and what texture and surface objects accept. */
#include "conform.h"

enum {
    WIDTH = 700,
    HEIGHT = 500,
    WORDS = WIDTH * HEIGHT,
    ROW = WIDTH * 4,
    LAYERED = CUDA_ARRAY3D_LAYERED,
    CUBE = CUDA_ARRAY3D_CUBEMAP
};

static void try_array(const char *what, CUDA_ARRAY3D_DESCRIPTOR description)
{
    CUarray array;
    CUresult status = cuArray3DCreate(&array, &description);
    SHOW(what, status);
    if (!status)
        NEED(cuArrayDestroy(array));
}

#define FLOATS(width, height, depth, flags)                \
    (CUDA_ARRAY3D_DESCRIPTOR)                              \
    {                                                      \
        width, height, depth, CU_AD_FORMAT_FLOAT, 1, flags \
    }

static CUarray make_array(CUDA_ARRAY3D_DESCRIPTOR description)
{
    CUarray array;
    NEED(cuArray3DCreate(&array, &description));
    return array;
}

static void shapes(void)
{
    try_array("no width", FLOATS(0, 4, 0, 0));
    try_array("depth without height", FLOATS(4, 0, 4, 0));
    try_array("the longest line", FLOATS(131072, 0, 0, 0));
    try_array("a longer line", FLOATS(131073, 0, 0, 0));
    try_array("too high", FLOATS(4, 65537, 0, 0));
    try_array("a deep volume", FLOATS(4, 4, 32768, 0));
    try_array("too wide a volume", FLOATS(16385, 4, 4, 0));
    try_array("no layers", FLOATS(4, 4, 0, LAYERED));
    try_array("too many layers", FLOATS(4, 4, 2049, LAYERED));
    try_array("an oblong cube", FLOATS(4, 8, 6, CUBE));
    try_array("a cube of five faces", FLOATS(4, 4, 5, CUBE));
    try_array("two cubes without layers", FLOATS(4, 4, 12, CUBE));
    try_array("gathering from a volume", FLOATS(4, 4, 4, CUDA_ARRAY3D_TEXTURE_GATHER));
    try_array("an unknown flag", FLOATS(4, 4, 0, 0x8000));
    try_array("three channels", (CUDA_ARRAY3D_DESCRIPTOR){4, 4, 0, CU_AD_FORMAT_FLOAT, 3, 0});
    try_array("an unknown format", (CUDA_ARRAY3D_DESCRIPTOR){4, 4, 0, (CUarray_format)5, 1, 0});
    try_array("channels unlike the format's", (CUDA_ARRAY3D_DESCRIPTOR){4, 4, 0, CU_AD_FORMAT_UNORM_INT8X2, 1, 0});
    try_array("more than there is", (CUDA_ARRAY3D_DESCRIPTOR){16384, 16384, 16384, CU_AD_FORMAT_FLOAT, 4, 0});
    SHOW("destroy null", cuArrayDestroy(NULL));

    CUDA_ARRAY_DESCRIPTOR flat;
    CUDA_ARRAY_MEMORY_REQUIREMENTS requirements;
    CUDA_ARRAY_SPARSE_PROPERTIES sparse;
    CUarray volume = make_array(FLOATS(4, 5, 6, 0)), plane;
    SHOW_INT("a volume described as a plane", cuArrayGetDescriptor(&flat, volume), flat.Height);
    SHOW("requirements of a whole array", cuArrayGetMemoryRequirements(&requirements, volume, 0));
    SHOW("sparse properties of a dense array", cuArrayGetSparseProperties(&sparse, volume));
    SHOW("a plane of a plain format", cuArrayGetPlane(&plane, volume, 0));
}

static void mipmaps(void)
{
    CUmipmappedArray mipmap;
    CUarray level, again;
    CUDA_ARRAY3D_DESCRIPTOR description = FLOATS(20, 3, 2, LAYERED);
    NEED(cuMipmappedArrayCreate(&mipmap, &description, 30));
    for (unsigned index = 0; index < 6; index++) {
        CUresult status = cuMipmappedArrayGetLevel(&level, mipmap, index);
        if (status || (status = cuArray3DGetDescriptor(&description, level)))
            SHOW(label("level %u", index), status);
        else
            printf("level %u: %zu x %zu x %zu\n", index, description.Width, description.Height, description.Depth);
    }
    NEED(cuMipmappedArrayGetLevel(&level, mipmap, 1));
    SHOW_BOOL("a level keeps its handle", cuMipmappedArrayGetLevel(&again, mipmap, 1), level == again);
    SHOW("destroy the mipmap", cuMipmappedArrayDestroy(mipmap));
    SHOW("no levels", cuMipmappedArrayCreate(&mipmap, &description, 0));
    SHOW("destroy a null mipmap", cuMipmappedArrayDestroy(NULL));
}

static void copies(void)
{
    static unsigned words[WORDS], back[WORDS];
    fill_pattern(words, WORDS, 3);
    CUarray line = make_array(FLOATS(100000, 0, 0, 0)), other = make_array(FLOATS(200, 0, 0, 0));
    CUarray plane = make_array(FLOATS(WIDTH, HEIGHT, 0, 0));
    CUdeviceptr device = device_alloc(sizeof words);
    NEED(cuMemcpyHtoA(line, 0, words, 400000));
    NEED(cuMemcpyAtoA(other, 8, line, 399000, 400));
    NEED(cuMemcpyAtoD(device, other, 12, 40));
    NEED(cuMemcpyDtoA(line, 4, device, 8));
    SHOW_BOOL("a word went round", cuMemcpyAtoH(back, line, 0, 400000),
              back[2] == words[399000 / 4 + 2] && back[99999] == words[99999]);
    SHOW("past the end of a line", cuMemcpyHtoA(other, 4, words, 800));
    SHOW("from the middle of a texel", cuMemcpyHtoA(other, 2, words, 4));
    SHOW("part of a texel", cuMemcpyHtoA(other, 0, words, 6));

    CUDA_MEMCPY2D in = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = words,
                        .srcPitch = ROW,
                        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                        .dstArray = plane,
                        .WidthInBytes = ROW,
                        .Height = HEIGHT};
    CUDA_MEMCPY2D out = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                         .srcArray = plane,
                         .srcXInBytes = 68,
                         .srcY = 131,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                         .dstDevice = device,
                         .dstPitch = ROW,
                         .dstXInBytes = 68,
                         .dstY = 131,
                         .WidthInBytes = 1000,
                         .Height = 300};
    NEED(cuMemcpy2D(&in));
    NEED(cuMemcpyHtoD(device, words, sizeof words));
    NEED(cuMemsetD2D32(device + 131 * ROW + 68, ROW, 0, 250, 300));
    SHOW_INT("wrong words after a rectangle", cuMemcpy2DAsync(&out, NULL), device_mismatches(device, WORDS, 3, 1, 0));
    in.dstY = 1;
    SHOW("below the last row", cuMemcpy2D(&in));
    in.dstArray = NULL;
    SHOW("into no array", cuMemcpy2D(&in));
}

/* Copies in a captured graph and between contexts. */
static void copies_elsewhere(void)
{
    unsigned *pinned, back[8] = {0};
    CUstream stream;
    CUgraph graph;
    CUgraphExec replay;
    CUgraphNode node;
    CUarray array = make_array(FLOATS(8, 0, 0, 0));
    NEED(cuMemAllocHost((void **)&pinned, 2 * sizeof back));
    NEED(cuStreamCreate(&stream, 0));
    NEED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    NEED(cuMemcpyHtoAAsync(array, 4, pinned, 16, stream));
    NEED(cuMemcpyAtoHAsync(pinned + 8, array, 8, 8, stream));
    NEED(cuStreamEndCapture(stream, &graph));
    NEED(cuGraphInstantiate(&replay, graph, 0));
    fill_pattern(pinned, 8, 5);
    NEED(cuGraphLaunch(replay, stream));
    SHOW_BOOL("a graph copies through an array", cuStreamSynchronize(stream), pinned[9] == pinned[2]);
    CUDA_MEMCPY3D copy;
    NEED(cuGraphGetRootNodes(graph, &node, &(size_t){1}));
    SHOW_BOOL("its node names the array", cuGraphMemcpyNodeGetParams(node, &copy),
              copy.dstMemoryType == CU_MEMORYTYPE_ARRAY && copy.dstArray == array && copy.dstXInBytes == 4);

    CUcontext first, second;
    NEED(cuCtxGetCurrent(&first));
    NEED(cuCtxCreate(&second, NULL, 0, 0));
    CUarray other = make_array(FLOATS(8, 0, 0, 0));
    CUDA_MEMCPY3D_PEER across = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                 .srcArray = array,
                                 .srcContext = first,
                                 .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                 .dstArray = other,
                                 .dstContext = second,
                                 .WidthInBytes = sizeof back,
                                 .Height = 1,
                                 .Depth = 1};
    NEED(cuMemcpy3DPeer(&across));
    SHOW_BOOL("from one context to another", cuMemcpyAtoH(back, other, 0, sizeof back), back[1] == pinned[0]);
    NEED(cuCtxDestroy(second));
}

static void try_texture(const char *what, CUDA_RESOURCE_DESC resource, CUDA_TEXTURE_DESC description,
                        const CUDA_RESOURCE_VIEW_DESC *view)
{
    CUtexObject texture;
    CUresult status = cuTexObjectCreate(&texture, &resource, &description, view);
    SHOW(what, status);
    if (!status)
        NEED(cuTexObjectDestroy(texture));
}

#define LINEAR(address, bytes)                                                           \
    (CUDA_RESOURCE_DESC)                                                                 \
    {                                                                                    \
        CU_RESOURCE_TYPE_LINEAR, .res.linear = { address, CU_AD_FORMAT_FLOAT, 1, bytes } \
    }
#define PITCHED(address, width, height, pitch)                                                            \
    (CUDA_RESOURCE_DESC)                                                                                  \
    {                                                                                                     \
        CU_RESOURCE_TYPE_PITCH2D, .res.pitch2D = { address, CU_AD_FORMAT_FLOAT, 1, width, height, pitch } \
    }

static void objects(void)
{
    const CUDA_TEXTURE_DESC plain = {0};
    CUdeviceptr memory = device_alloc(4096);
    CUDA_RESOURCE_DESC array = {.res.array.hArray = make_array(FLOATS(4, 4, 0, 0))}, resource;
    CUDA_RESOURCE_DESC words = {.res.array.hArray =
                                    make_array((CUDA_ARRAY3D_DESCRIPTOR){4, 4, 0, CU_AD_FORMAT_SIGNED_INT32, 1, 0})};
    try_texture("no array", (CUDA_RESOURCE_DESC){0}, plain, NULL);
    try_texture("no kind of resource", (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)9}, plain, NULL);
    try_texture("no memory", LINEAR(0, 64), plain, NULL);
    try_texture("no bytes", LINEAR(memory, 0), plain, NULL);
    try_texture("more than the allocation", LINEAR(memory, 64 * MIB), plain, NULL);
    try_texture("too long", LINEAR(memory, (size_t)5 << 28), plain, NULL);
    try_texture("aligned to 256", LINEAR(memory + 256, 64), plain, NULL);
    try_texture("pitched, aligned to 256", PITCHED(memory + 256, 4, 4, 32), plain, NULL);
    try_texture("rows wider than the pitch", PITCHED(memory, 9, 4, 32), plain, NULL);
    try_texture("no rows", PITCHED(memory, 4, 0, 32), plain, NULL);
    try_texture("filtered integers", words,
                (CUDA_TEXTURE_DESC){.filterMode = CU_TR_FILTER_MODE_LINEAR, .flags = CU_TRSF_READ_AS_INTEGER}, NULL);
    try_texture("an unknown address mode", array, (CUDA_TEXTURE_DESC){.addressMode = {(CUaddress_mode)7}}, NULL);
    try_texture("an unknown filter", array, (CUDA_TEXTURE_DESC){.filterMode = (CUfilter_mode)7}, NULL);
    try_texture("an unknown flag", array, (CUDA_TEXTURE_DESC){.flags = 0x8000}, NULL);
    try_texture("a view of memory", LINEAR(memory, 64), plain,
                &(CUDA_RESOURCE_VIEW_DESC){CU_RES_VIEW_FORMAT_FLOAT_1X32, 16});
    try_texture("a view of wider texels", array, plain,
                &(CUDA_RESOURCE_VIEW_DESC){CU_RES_VIEW_FORMAT_FLOAT_2X32, 4, 4});
    try_texture("a view of another size", array, plain,
                &(CUDA_RESOURCE_VIEW_DESC){CU_RES_VIEW_FORMAT_FLOAT_1X32, 2, 4});
    try_texture("a view with no format", array, plain, &(CUDA_RESOURCE_VIEW_DESC){CU_RES_VIEW_FORMAT_NONE, 4, 4});
    try_texture("a view of missing levels", array, plain,
                &(CUDA_RESOURCE_VIEW_DESC){CU_RES_VIEW_FORMAT_FLOAT_1X32, 4, 4, 0, 1, 2});

    CUtexObject texture;
    CUsurfObject surface;
    CUDA_TEXTURE_DESC description = {.maxAnisotropy = 99, .borderColor = {3}};
    CUDA_RESOURCE_VIEW_DESC view;
    NEED(cuTexObjectCreate(&texture, &array, &description, NULL));
    SHOW_INT("the anisotropy comes back", cuTexObjectGetTextureDesc(&description, texture), description.maxAnisotropy);
    show_int("an address mode comes back", description.addressMode[0]);
    SHOW_INT("no view comes back", cuTexObjectGetResourceViewDesc(&view, texture), view.width);
    NEED(cuTexObjectDestroy(texture));
    SHOW("destroy texture 0", cuTexObjectDestroy(0));
    SHOW("describe texture 0", cuTexObjectGetResourceDesc(&resource, 0));
    SHOW("a surface on an array without the flag", cuSurfObjectCreate(&surface, &array));
    resource = LINEAR(memory, 64);
    SHOW("a surface on memory", cuSurfObjectCreate(&surface, &resource));
    array.res.array.hArray = make_array(FLOATS(4, 4, 0, CUDA_ARRAY3D_SURFACE_LDST));
    NEED(cuSurfObjectCreate(&surface, &array));
    SHOW_BOOL("a surface's array comes back", cuSurfObjectGetResourceDesc(&resource, surface),
              resource.res.array.hArray == array.res.array.hArray);
    SHOW("destroy surface 0", cuSurfObjectDestroy(0));
}

int main(void)
{
    begin_with_context();
    shapes();
    mipmaps();
    copies();
    copies_elsewhere();
    objects();
    return 0;
}
