/* Texture and surface references. The variable REFERENCES names the image. */
#define CUDA_ENABLE_DEPRECATED
#include "conform.h"

enum { SIDE = 8, TEXELS = 1024 };

static CUmodule module;
static CUtexref image, second;
static CUdeviceptr out, words;

static void show_state(const char *when, CUtexref texture)
{
    CUarray_format format = 0;
    CUaddress_mode mode;
    CUfilter_mode filter;
    CUdeviceptr address;
    CUarray array;
    CUmipmappedArray mipmap;
    float number, greatest, color[4];
    int count = 0;
    unsigned flags;
    SHOW_INT(label("%s, format", when), cuTexRefGetFormat(&format, &count, texture), format * 10 + count);
    SHOW_INT(label("%s, address mode", when), cuTexRefGetAddressMode(&mode, texture, 1), mode);
    SHOW_INT(label("%s, filter", when), cuTexRefGetFilterMode(&filter, texture), filter);
    SHOW_INT(label("%s, level filter", when), cuTexRefGetMipmapFilterMode(&filter, texture), filter);
    SHOW_INT(label("%s, bias", when), cuTexRefGetMipmapLevelBias(&number, texture), number);
    SHOW_INT(label("%s, clamp", when), cuTexRefGetMipmapLevelClamp(&number, &greatest, texture),
             number * 10 + greatest);
    SHOW_INT(label("%s, anisotropy", when), cuTexRefGetMaxAnisotropy(&count, texture), count);
    SHOW_INT(label("%s, border", when), cuTexRefGetBorderColor(color, texture), color[0] * 10 + color[3]);
    SHOW_INT(label("%s, flags", when), cuTexRefGetFlags(&flags, texture), flags);
    SHOW_INT(label("%s, address", when), cuTexRefGetAddress(&address, texture), address ? address - words + 1 : 0);
    SHOW_BOOL(label("%s, array", when), cuTexRefGetArray(&array, texture), array != NULL);
    SHOW_BOOL(label("%s, mipmap", when), cuTexRefGetMipmappedArray(&mipmap, texture), mipmap != NULL);
}

static void names(void)
{
    CUtexref texture;
    CUsurfref surface;
    CUdeviceptr address;
    NEED(cuModuleGetTexRef(&image, module, "image"));
    NEED(cuModuleGetTexRef(&second, module, "second"));
    SHOW_BOOL("the same again", cuModuleGetTexRef(&texture, module, "image"), texture == image);
    SHOW("one that no kernel uses", cuModuleGetTexRef(&texture, module, "unused"));
    SHOW("an unknown name", cuModuleGetTexRef(&texture, module, "absent"));
    SHOW("a surface as a texture", cuModuleGetTexRef(&texture, module, "canvas"));
    SHOW("a texture as a surface", cuModuleGetSurfRef(&surface, module, "image"));
    SHOW("a texture as a variable", cuModuleGetGlobal(&address, NULL, module, "image"));
    SHOW("of no module", cuModuleGetTexRef(&texture, NULL, "image"));
    SHOW("no name", cuModuleGetTexRef(&texture, module, NULL));
    SHOW("unbound as a parameter", cuParamSetTexRef(get_function(module, "fetch"), CU_PARAM_TR_DEFAULT, image));
    show_state("at first", image);
}

static void settings(void)
{
    CUtexref texture;
    CUaddress_mode mode;
    size_t offset;
    NEED(cuTexRefCreate(&texture));
    show_state("made", texture);
    NEED(cuTexRefSetFormat(texture, CU_AD_FORMAT_SIGNED_INT16, 2));
    NEED(cuTexRefSetAddressMode(texture, 1, CU_TR_ADDRESS_MODE_MIRROR));
    NEED(cuTexRefSetFilterMode(texture, CU_TR_FILTER_MODE_LINEAR));
    NEED(cuTexRefSetMipmapFilterMode(texture, CU_TR_FILTER_MODE_LINEAR));
    NEED(cuTexRefSetMipmapLevelBias(texture, 2));
    NEED(cuTexRefSetMipmapLevelClamp(texture, 1, 3));
    NEED(cuTexRefSetMaxAnisotropy(texture, 4));
    NEED(cuTexRefSetBorderColor(texture, (float[]){1, 2, 3, 4}));
    NEED(cuTexRefSetFlags(texture, CU_TRSF_NORMALIZED_COORDINATES));
    show_state("set", texture);
    SHOW("an unknown format", cuTexRefSetFormat(texture, 5, 1));
    SHOW("three channels", cuTexRefSetFormat(texture, CU_AD_FORMAT_FLOAT, 3));
    SHOW("a fourth axis", cuTexRefSetAddressMode(texture, 3, CU_TR_ADDRESS_MODE_WRAP));
    SHOW("reading a fourth axis", cuTexRefGetAddressMode(&mode, texture, 3));
    SHOW("an unknown address mode", cuTexRefSetAddressMode(texture, 0, 4));
    SHOW("an unknown filter", cuTexRefSetFilterMode(texture, 2));
    SHOW("an unknown level filter", cuTexRefSetMipmapFilterMode(texture, 2));
    SHOW("an anisotropy of 100", cuTexRefSetMaxAnisotropy(texture, 100));
    for (unsigned bit = 0; bit < 9; bit++)
        SHOW(label("flag %#x", 1U << bit), cuTexRefSetFlags(texture, 1U << bit));
    SHOW("flags of no texture", cuTexRefSetFlags(NULL, 0));
    SHOW("no array", cuTexRefSetArray(texture, NULL, CU_TRSA_OVERRIDE_FORMAT));
    SHOW("an address that is not aligned, without its offset", cuTexRefSetAddress(NULL, texture, words + 4, 64));
    SHOW("more than the allocation", cuTexRefSetAddress(&offset, texture, words, 64 * MIB));
    SHOW("more than a texture holds", cuTexRefSetAddress(&offset, texture, words, 4096 * MIB));
    SHOW("no bytes", cuTexRefSetAddress(&offset, texture, words, 0));
    SHOW("no address", cuTexRefSetAddress(&offset, texture, 0, 0));
    show_state("unbound", texture);
    CUDA_ARRAY_DESCRIPTOR shape = {SIDE, SIDE, CU_AD_FORMAT_FLOAT, 1};
    SHOW("rows that are not aligned", cuTexRefSetAddress2D(texture, &shape, words + 4, 64));
    SHOW("a pitch that is not aligned", cuTexRefSetAddress2D(texture, &shape, words, 36));
    SHOW("destroy", cuTexRefDestroy(texture));
}

static void fetch(int x, CUdeviceptr to, CUstream stream)
{
    NEED(cuLaunchKernel(get_function(module, "fetch"), 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&to, &x}, NULL));
}

static void show_fetch(const char *what, int x)
{
    fetch(x, out, NULL);
    printf("%s: %#x %#x\n", what, device_word(out), device_word(out + 4));
}

static void linear_memory(void)
{
    size_t offset;
    CUstream stream;
    struct gate gate = {0};
    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_UNSIGNED_INT32, 1));
    NEED(cuTexRefSetAddress(&offset, image, words, 64));
    show_state("linear", image);
    SHOW("as a parameter", cuParamSetTexRef(get_function(module, "fetch"), CU_PARAM_TR_DEFAULT, image));
    SHOW("in another unit", cuParamSetTexRef(get_function(module, "fetch"), 3, image));
    SHOW("of a kernel that does not use it",
         cuParamSetTexRef(get_function(module, "measure"), CU_PARAM_TR_DEFAULT, image));
    SHOW("no texture as a parameter", cuParamSetTexRef(get_function(module, "fetch"), CU_PARAM_TR_DEFAULT, NULL));
    show_fetch("word 5", 5);
    show_fetch("past the end", 16);
    SHOW_INT("offset", cuTexRefSetAddress(&offset, image, words + 520, 64), offset);
    show_state("offset", image);
    show_fetch("word 0 before the offset", 0);
    show_fetch("the last word", 17);
    show_fetch("past the last word", 18);
    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_UNSIGNED_INT32, 2));
    show_fetch("a format set after the address", 3);
    show_fetch("past its end", 9);
    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_UNSIGNED_INT8, 4));
    show_fetch("bytes as fractions", 1);
    NEED(cuTexRefSetFlags(image, CU_TRSF_READ_AS_INTEGER));
    show_fetch("bytes as integers", 1);

    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_UNSIGNED_INT32, 1));
    NEED(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    NEED(cuLaunchHostFunc(stream, gate_wait, &gate));
    for (unsigned i = 0; i < 3; i++) {
        NEED(cuTexRefSetAddress(&offset, image, words + 512UL * i, 64));
        fetch(1, out + 16UL * i, stream);
    }
    show_bool("binding waits for nothing", gate_holds(&gate));
    gate_open(&gate);
    NEED(cuStreamSynchronize(stream));
    printf("each launch keeps its binding: %#x %#x %#x\n", device_word(out), device_word(out + 16),
           device_word(out + 32));
    NEED(cuTexRefSetFlags(image, 0));
}

static void fill(CUarray array, size_t side, float first)
{
    float texels[SIDE * SIDE];
    for (size_t i = 0; i < side * side; i++)
        texels[i] = first + (float)i;
    NEED(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                     .srcHost = texels,
                                     .srcPitch = side * sizeof *texels,
                                     .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                     .dstArray = array,
                                     .WidthInBytes = side * sizeof *texels,
                                     .Height = side}));
}

static void show_sample(const char *what, float x, float y, float level)
{
    float seen[2];
    NEED(cuLaunchKernel(get_function(module, "sample"), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out, &x, &y, &level},
                        NULL));
    NEED(cuMemcpyDtoH(seen, out, sizeof seen));
    printf("%s: %g %g\n", what, seen[0], seen[1]);
}

static void planes(void)
{
    CUarray array, level;
    CUmipmappedArray mipmap;
    CUDA_ARRAY_DESCRIPTOR shape = {SIDE, SIDE, CU_AD_FORMAT_FLOAT, 1};
    float rows[SIDE * SIDE];
    for (size_t i = 0; i < COUNT(rows); i++)
        rows[i] = 100 + (float)i;
    NEED(cuMemcpyHtoD(words, rows, sizeof rows));
    NEED(cuArrayCreate(&array, &shape));
    fill(array, SIDE, 0);
    SHOW("an array with other flags", cuTexRefSetArray(image, array, 2));
    SHOW("an array with no flags", cuTexRefSetArray(image, array, 0));
    show_state("array with no flags", image);
    NEED(cuTexRefSetArray(image, array, CU_TRSA_OVERRIDE_FORMAT));
    show_state("array", image);
    NEED(cuTexRefSetFormat(second, CU_AD_FORMAT_UNSIGNED_INT8, 2));
    NEED(cuTexRefSetAddress2D(second, &shape, words, sizeof *rows * SIDE));
    show_state("rows", second);
    NEED(cuTexRefSetFormat(second, CU_AD_FORMAT_FLOAT, 1));
    show_sample("nearest", 2.5F, 1.5F, 0);
    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_HALF, 2));
    show_sample("another format for the array", 2.5F, 1.5F, 0);
    NEED(cuTexRefSetFormat(image, CU_AD_FORMAT_FLOAT, 1));
    NEED(cuTexRefSetFormat(second, CU_AD_FORMAT_HALF, 2));
    show_sample("another format for the rows", 2.5F, 1.5F, 0);
    NEED(cuTexRefSetFormat(second, CU_AD_FORMAT_FLOAT, 1));
    show_sample("outside", 9.5F, 1.5F, 0);
    NEED(cuTexRefSetFilterMode(image, CU_TR_FILTER_MODE_LINEAR));
    show_sample("linear in the first", 3, 1.5F, 0);
    NEED(cuTexRefSetFilterMode(image, CU_TR_FILTER_MODE_POINT));
    NEED(cuTexRefSetFlags(image, CU_TRSF_NORMALIZED_COORDINATES));
    show_sample("normalized in the first", 1.3F, 0.2F, 0);
    NEED(cuTexRefSetAddressMode(image, 0, CU_TR_ADDRESS_MODE_BORDER));
    NEED(cuTexRefSetBorderColor(image, (float[]){77, 0, 0, 0}));
    show_sample("a border", 1.3F, 0.2F, 0);

    NEED(cuMipmappedArrayCreate(&mipmap, &(CUDA_ARRAY3D_DESCRIPTOR){SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1}, 2));
    for (unsigned i = 0; i < 2; i++) {
        NEED(cuMipmappedArrayGetLevel(&level, mipmap, i));
        fill(level, SIDE >> i, 1000.0F * (float)(i + 1));
    }
    NEED(cuTexRefSetMipmappedArray(image, mipmap, CU_TRSA_OVERRIDE_FORMAT));
    show_state("mipmap", image);
    show_sample("level 1 with no clamp set", 0.3F, 0.3F, 1);
    NEED(cuTexRefSetMipmapLevelClamp(image, 0, 1));
    show_sample("level 1", 0.3F, 0.3F, 1);
}

static void surfaces(void)
{
    CUsurfref canvas;
    CUarray plain, array, bound;
    unsigned seen[SIDE][SIDE];
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIDE, SIDE, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1};
    NEED(cuModuleGetSurfRef(&canvas, module, "canvas"));
    SHOW_BOOL("a surface's array at first", cuSurfRefGetArray(&bound, canvas), bound != NULL);
    NEED(cuArray3DCreate(&plain, &shape));
    shape.Flags = CUDA_ARRAY3D_SURFACE_LDST;
    NEED(cuArray3DCreate(&array, &shape));
    SHOW("an array that is not for surfaces", cuSurfRefSetArray(canvas, plain, 0));
    SHOW("a surface with flags", cuSurfRefSetArray(canvas, array, 1));
    SHOW("a surface of no array", cuSurfRefSetArray(canvas, NULL, 0));
    SHOW("no surface", cuSurfRefSetArray(NULL, array, 0));
    NEED(cuSurfRefSetArray(canvas, array, 0));
    SHOW_BOOL("a surface's array", cuSurfRefGetArray(&bound, canvas), bound == array);
    NEED(cuLaunchKernel(get_function(module, "paint"), 1, 1, 1, SIDE, SIDE, 1, 0, NULL, NULL, NULL));
    NEED(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                     .srcArray = array,
                                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                                     .dstHost = seen,
                                     .dstPitch = sizeof *seen,
                                     .WidthInBytes = sizeof *seen,
                                     .Height = SIDE}));
    printf("painted: %u %u\n", seen[2][3], seen[7][7]);
}

int main(void)
{
    unsigned host[TEXELS];
    begin_with_context();
    module = load_module(getenv("REFERENCES"));
    out = device_alloc(64);
    words = device_alloc(sizeof host + 512);
    words += -words % 512;
    for (unsigned i = 0; i < TEXELS; i++)
        host[i] = 0xff00 + i;
    NEED(cuMemcpyHtoD(words, host, sizeof host));
    names();
    settings();
    linear_memory();
    planes();
    surfaces();
    SHOW("destroy one of a module", cuTexRefDestroy(second));
    SHOW("unload", cuModuleUnload(module));
    return 0;
}
