/* Surfaces of every shape and size, at and beyond their edges. */
#include "textures.h"

constexpr int THREADS = 8;
constexpr unsigned SURFACE = CUDA_ARRAY3D_SURFACE_LDST;

enum Way { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, REDUCE, FORMATTED };

__device__ unsigned results[THREADS];

template <class T> __device__ T &bits_of(uint4 &value) { return *(T *)&value; }

/* Each thread has its own row, or else its own column. Some lie outside. */
template <class T, cudaSurfaceBoundaryMode mode> __global__ void exchange(Way way, cudaSurfaceObject_t surface, int stride)
{
    int k = threadIdx.x, x = (k * stride - 1) * (int)sizeof(T), y = k * stride % 5, z = k % 3;
    uint4 old = {}, fresh = {0x01020304u * (k + 1), 5, 6, 7};
    T *read = &bits_of<T>(old), written = bits_of<T>(fresh);
    switch (way) {
    case LINE: surf1Dread(read, surface, x, mode); break;
    case PLANE: surf2Dread(read, surface, x, y - 1, mode); break;
    case VOLUME: surf3Dread(read, surface, x, y, z * stride, mode); break;
    case LINES: surf1DLayeredread(read, surface, x, z, mode); break;
    case PLANES: surf2DLayeredread(read, surface, x, y, z, mode); break;
    case CUBE: surfCubemapread(read, surface, x, y, k % 6, mode); break;
    default: surfCubemapLayeredread(read, surface, x, y, k + 2, mode); break;
    }
    results[k] = old.x + 3 * old.y + 5 * old.z + 7 * old.w;
    __syncthreads();
    switch (way) {
    case LINE: surf1Dwrite(written, surface, x, cudaBoundaryModeZero); break;
    case PLANE: surf2Dwrite(written, surface, x, y - 1, k ? mode : cudaBoundaryModeZero); break;
    case VOLUME: surf3Dwrite(written, surface, x, y, z * stride, cudaBoundaryModeZero); break;
    case LINES: surf1DLayeredwrite(written, surface, x, z, cudaBoundaryModeZero); break;
    case PLANES: surf2DLayeredwrite(written, surface, x, y, z, cudaBoundaryModeZero); break;
    case CUBE: surfCubemapwrite(written, surface, x, y, k % 6, cudaBoundaryModeZero); break;
    default: surfCubemapLayeredwrite(written, surface, x, y, k + 2, cudaBoundaryModeZero); break;
    }
}

__global__ void change(Way way, cudaSurfaceObject_t surface, int)
{
    int k = threadIdx.x;
    if (way == REDUCE)
        asm volatile("sured.b.add.2d.u32.trap [%0, {%1, %2}], %3; sured.p.max.2d.b32.zero [%0, {%1, 2}], %3;"
                     ::"l"(surface), "r"(k % 3 * 4), "r"(k % 2), "r"(0x30000000 * k) : "memory");
    else
        asm volatile("sust.p.2d.v4.b32.trap [%0, {%1, 1}], {%2, %3, %2, %3};" ::"l"(surface), "r"(k), "r"(k * 0x08f00000), "r"(0x3e000000 + k * 0x300000) : "memory");
    asm("suq.width.b32 %0, [%1];" : "=r"(results[k]) : "l"(surface));
}

static void show(const char *what, void (*kernel)(Way, cudaSurfaceObject_t, int), Way way, CUarray array, size_t element_bytes, int stride = 1)
{
    std::vector<unsigned char> bytes = download(array, element_bytes);
    for (size_t i = 0; i < bytes.size(); i++)
        bytes[i] = pattern(i, 1) >> 24;
    upload(array, bytes.data(), element_bytes);
    const CUDA_RESOURCE_DESC resource = resource_of(array);
    CUsurfObject surface;
    NEED(cuSurfObjectCreate(&surface, &resource));
    kernel<<<1, THREADS>>>(way, surface, stride);
    unsigned values[THREADS], sum = 0;
    NEED(cudaGetLastError());
    NEED(cudaMemcpyFromSymbol(values, results, sizeof values));
    NEED(cuSurfObjectDestroy(surface));
    printf("%s:", what);
    for (unsigned value : values)
        printf(" %x", value);
    for (unsigned char byte : download(array, element_bytes))
        sum = sum * 31 + byte;
    printf(", leaving %x\n", sum);
}

template <cudaSurfaceBoundaryMode mode> static void shapes(const char *edge)
{
    const unsigned layered = SURFACE | CUDA_ARRAY3D_LAYERED, cube = CUDA_ARRAY3D_CUBEMAP;
    const Shape shapes[] = {{6, 0, 0, SURFACE}, {6, 3, 0, SURFACE},        {6, 4, 2, SURFACE},         {6, 0, 3, layered},
                            {6, 4, 3, layered}, {6, 6, 6, SURFACE | cube}, {6, 6, 12, layered | cube}};
    const char *names[] = {"line", "plane", "volume", "lines", "planes", "cube", "cubes"};
    for (int way = LINE; way <= CUBES; way++)
        show(label("%s, %s", names[way], edge), exchange<unsigned, mode>, (Way)way, make_array(shapes[way]), 4);
}

int main()
{
    constexpr cudaSurfaceBoundaryMode ZERO = cudaBoundaryModeZero;
    const Shape plane = {8, 4, 0, SURFACE};
    begin();
    NEED(cudaFree(nullptr));
    shapes<ZERO>("zero");
    shapes<cudaBoundaryModeClamp>("clamp");
    show("bytes", exchange<unsigned char, ZERO>, PLANE, make_array(plane, CU_AD_FORMAT_UNSIGNED_INT8), 1);
    show("pairs of bytes", exchange<uchar2, ZERO>, PLANE, make_array(plane, CU_AD_FORMAT_SIGNED_INT8, 2), 2);
    show("four shorts", exchange<ushort4, ZERO>, PLANE, make_array(plane, CU_AD_FORMAT_HALF, 4), 8);
    show("four words", exchange<uint4, ZERO>, PLANE, make_array(plane, CU_AD_FORMAT_FLOAT, 4), 16);
    show("words of wider texels", exchange<unsigned, ZERO>, PLANE, make_array(plane, CU_AD_FORMAT_FLOAT, 4), 16, 3);
    show("large volume", exchange<unsigned, ZERO>, VOLUME, make_array({150, 40, 40, SURFACE}), 4, 19);
    show("a level of a plane", exchange<unsigned, ZERO>, PLANE, level_of(numbered_mipmap({40, 300, 0, SURFACE}, 4), 2), 4);
    show("a level of planes", exchange<unsigned, ZERO>, PLANES,
         level_of(numbered_mipmap({40, 300, 3, SURFACE | CUDA_ARRAY3D_LAYERED}, 4), 2), 4);
    show("unsigned reductions", change, REDUCE, make_array(plane, CU_AD_FORMAT_UNSIGNED_INT32), 4);
    show("signed reductions", change, REDUCE, make_array(plane, CU_AD_FORMAT_SIGNED_INT32), 4);
    for (CUarray_format format : {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_UNORM_INT8X4})
        show(label("stores converted to format %#x", format), change, FORMATTED, make_array(plane, format, 4), 4);
    show("stores converted to halves", change, FORMATTED, make_array(plane, CU_AD_FORMAT_HALF, 2), 4);
    return 0;
}
