/* Texture and surface objects over linear memory, pitched memory and arrays. */
#include "conform.h"

constexpr int WIDTH = 8, HEIGHT = 4, SAMPLES = 6;

__device__ float results[SAMPLES];
__constant__ float2 places[SAMPLES] = {{0.5f, 0.5f},  {3.5f, 2.5f},  {2.0f, 1.0f},
                                       {2.75f, 1.5f}, {-1.5f, 0.5f}, {9.5f, 5.5f}};

__global__ void fetch(cudaTextureObject_t texture)
{
    results[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x * 7);
}

__global__ void sample(cudaTextureObject_t texture, bool normalized)
{
    float2 at = places[threadIdx.x];
    results[threadIdx.x] = tex2D<float>(texture, normalized ? at.x / WIDTH : at.x, normalized ? at.y / HEIGHT : at.y);
}

__global__ void negate(cudaSurfaceObject_t surface)
{
    int x = threadIdx.x * sizeof(float), y = threadIdx.y;
    surf2Dwrite(-surf2Dread<float>(surface, x, y), surface, x, y);
}

static void read_texture(const char *what, const cudaResourceDesc &resource, const cudaTextureDesc &description)
{
    cudaTextureObject_t texture;
    float values[SAMPLES];

    if (cudaError_t status = cudaCreateTextureObject(&texture, &resource, &description, nullptr)) {
        SHOW(what, status);
        return;
    }
    if (resource.resType == cudaResourceTypeLinear)
        fetch<<<1, SAMPLES>>>(texture);
    else
        sample<<<1, SAMPLES>>>(texture, description.normalizedCoords);
    NEED(cudaMemcpyFromSymbol(values, results, sizeof values));
    NEED(cudaDestroyTextureObject(texture));
    printf("%s:", what);
    for (float value : values)
        printf(" %.4f", value);
    printf("\n");
}

static cudaTextureDesc describe(cudaTextureAddressMode address, cudaTextureFilterMode filter, bool normalized)
{
    cudaTextureDesc description = {};
    description.addressMode[0] = description.addressMode[1] = address;
    description.filterMode = filter;
    description.normalizedCoords = normalized;
    return description;
}

int main()
{
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const cudaTextureDesc plain = describe(cudaAddressModeClamp, cudaFilterModePoint, false);
    constexpr size_t ROW = WIDTH * sizeof(float);
    float texels[WIDTH * HEIGHT];
    unsigned char bytes[WIDTH * HEIGHT];
    char *memory;
    size_t pitch;

    begin();
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        texels[i] = i + 1, bytes[i] = i * 8;
    NEED(cudaMallocPitch(&memory, &pitch, ROW, HEIGHT));

    cudaResourceDesc linear = {};
    linear.resType = cudaResourceTypeLinear;
    linear.res.linear = {memory, format, sizeof texels};
    NEED(cudaMemcpy(memory, texels, sizeof texels, cudaMemcpyHostToDevice));
    read_texture("linear floats", linear, plain);
    cudaTextureDesc scaled = plain;
    scaled.readMode = cudaReadModeNormalizedFloat;
    linear.res.linear = {memory, cudaCreateChannelDesc<unsigned char>(), sizeof bytes};
    NEED(cudaMemcpy(memory, bytes, sizeof bytes, cudaMemcpyHostToDevice));
    read_texture("linear bytes as fractions", linear, scaled);

    cudaResourceDesc pitched = {};
    pitched.resType = cudaResourceTypePitch2D;
    pitched.res.pitch2D = {memory, format, WIDTH, HEIGHT, pitch};
    NEED(cudaMemcpy2D(memory, pitch, texels, ROW, ROW, HEIGHT, cudaMemcpyHostToDevice));
    read_texture("pitched", pitched, plain);

    cudaResourceDesc array = {};
    array.resType = cudaResourceTypeArray;
    NEED(cudaMallocArray(&array.res.array.array, &format, WIDTH, HEIGHT, cudaArraySurfaceLoadStore));
    NEED(cudaMemcpy2DToArray(array.res.array.array, 0, 0, texels, ROW, ROW, HEIGHT, cudaMemcpyHostToDevice));
    read_texture("array, clamp", array, plain);
    read_texture("array, border", array, describe(cudaAddressModeBorder, cudaFilterModePoint, false));
    read_texture("array, wrap", array, describe(cudaAddressModeWrap, cudaFilterModePoint, true));
    read_texture("array, mirror", array, describe(cudaAddressModeMirror, cudaFilterModePoint, true));
    read_texture("array, bilinear", array, describe(cudaAddressModeClamp, cudaFilterModeLinear, false));

    cudaSurfaceObject_t surface;
    NEED(cudaCreateSurfaceObject(&surface, &array));
    negate<<<1, dim3(WIDTH, HEIGHT)>>>(surface);
    read_texture("array after surface writes", array, plain);
    SHOW_INT("last texel copied back",
             cudaMemcpy2DFromArray(texels, ROW, array.res.array.array, 0, 0, ROW, HEIGHT, cudaMemcpyDeviceToHost),
             (int)texels[WIDTH * HEIGHT - 1]);
    SHOW("destroy the surface", cudaDestroySurfaceObject(surface));

    cudaTextureObject_t texture;
    SHOW("floats read as fractions", cudaCreateTextureObject(&texture, &array, &scaled, nullptr));
    linear.res.linear.devPtr = memory + 4;
    SHOW("unaligned linear memory", cudaCreateTextureObject(&texture, &linear, &plain, nullptr));
    pitched.res.pitch2D.pitchInBytes = ROW + 4;
    SHOW("unaligned pitch", cudaCreateTextureObject(&texture, &pitched, &plain, nullptr));
    SHOW("free the array", cudaFreeArray(array.res.array.array));
    return 0;
}
