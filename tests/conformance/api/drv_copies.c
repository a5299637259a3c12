/* Copies and memsets in one, two and three dimensions, compared with a host model of the buffer. */
#include "conform.h"

enum { SIZE = 16384, PITCH = 512 };

static unsigned source_words[SIZE / 4];
static unsigned char *const source = (unsigned char *)source_words;
static unsigned char model[SIZE];
static CUdeviceptr device;

static void clear(void)
{
    memset(model, 0xee, SIZE);
    NEED(cuMemcpyHtoD(device, model, SIZE));
}

static int mismatches(void)
{
    static unsigned char actual[SIZE];
    NEED(cuMemcpyDtoH(actual, device, SIZE));
    return byte_mismatches(actual, model, SIZE);
}

static void linear(void)
{
    static const size_t sizes[] = {0, 1, 3, 17, 4097};
    CUdeviceptr other = device_alloc(SIZE);

    NEED(cuMemcpyHtoD(other, source, SIZE));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        clear();
        memcpy(model + 1, source + 2, size);
        SHOW_INT(label("HtoD of %zu bytes, mismatches", size), cuMemcpyHtoD(device + 1, source + 2, size),
                 mismatches());
        memcpy(model + 5003, source + 6, size);
        SHOW_INT(label("DtoD of %zu bytes, mismatches", size), cuMemcpyDtoD(device + 5003, other + 6, size),
                 mismatches());
        memcpy(model + 10001, source, size);
        SHOW_INT(label("unified of %zu bytes, mismatches", size), cuMemcpy(device + 10001, (uintptr_t)source, size),
                 mismatches());
    }
    SHOW("HtoD past the end", cuMemcpyHtoD(device + SIZE - 8, source, 16));
    SHOW("DtoH past the end", cuMemcpyDtoH(model, device + SIZE - 8, 16));
    SHOW("DtoD past the end", cuMemcpyDtoD(device + SIZE - 8, other, 16));

    size_t count = 3 * MIB + 1;
    unsigned *large = malloc(count * 4);
    CUdeviceptr large_device = device_alloc(count * 4);
    fill_pattern(large, count, 9);
    NEED(cuMemcpyHtoDAsync(large_device, large, count * 4, NULL));
    NEED(cuStreamSynchronize(NULL));
    show_int("12 MiB pageable round trip, mismatches", device_mismatches(large_device, count, 9, 1, 0));
    free(large);
}

static CUresult set(int width, size_t offset, unsigned value, size_t count, size_t pitch, size_t rows)
{
    CUdeviceptr at = device + offset;
    clear();
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < count; i++)
            memcpy(model + offset + row * pitch + i * width, &value, width);
    if (!pitch)
        return width == 1   ? cuMemsetD8(at, value, count)
               : width == 2 ? cuMemsetD16(at, value, count)
                            : cuMemsetD32(at, value, count);
    return width == 1   ? cuMemsetD2D8(at, pitch, value, count, rows)
           : width == 2 ? cuMemsetD2D16(at, pitch, value, count, rows)
                        : cuMemsetD2D32(at, pitch, value, count, rows);
}

static void memsets(void)
{
    for (int width = 1; width <= 4; width *= 2) {
        int bits = width * 8;
        for (size_t offset = 0; offset <= 4; offset++)
            SHOW_INT(label("memset%d at offset %zu, mismatches", bits, offset),
                     set(width, offset, 0x12345678, 1001, 0, 1), mismatches());
        SHOW_INT(label("memset%d of nothing, mismatches", bits), set(width, 0, 1, 0, 0, 1), mismatches());
        SHOW_INT(label("2D memset%d, mismatches", bits), set(width, 8, 0xa1b2c3d4, 33, PITCH, 7), mismatches());
        SHOW_INT(label("2D memset%d with pitch 201, mismatches", bits), set(width, 8, 0xa1b2c3d4, 33, 201, 7),
                 mismatches());
        SHOW(label("2D memset%d wider than its pitch", bits), set(width, 0, 1, 65, 64, 2));
    }
    SHOW("memset past the end", cuMemsetD8(device + SIZE - 8, 0, 16));
}

static void boxes(void)
{
    const CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                 .srcHost = source,
                                 .srcPitch = 100,
                                 .srcXInBytes = 3,
                                 .srcY = 2,
                                 .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .dstDevice = device,
                                 .dstPitch = PITCH,
                                 .dstXInBytes = 5,
                                 .dstY = 1,
                                 .WidthInBytes = 77,
                                 .Height = 9};
    clear();
    for (int y = 0; y < 9; y++)
        memcpy(model + (y + 1) * PITCH + 5, source + (y + 2) * 100 + 3, 77);
    SHOW_INT("2D copy, mismatches", cuMemcpy2D(&plane), mismatches());
    SHOW_INT("2D unaligned copy, mismatches", cuMemcpy2DUnaligned(&plane), mismatches());
    CUDA_MEMCPY2D bad = plane;
    bad.Height = 0;
    SHOW("2D copy of no rows", cuMemcpy2D(&bad));
    bad = plane, bad.WidthInBytes = 101;
    SHOW("2D copy wider than its pitch", cuMemcpy2D(&bad));
    bad = plane, bad.Height = SIZE / PITCH + 1;
    SHOW("2D copy past the end", cuMemcpy2D(&bad));

    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                         .srcHost = source,
                         .srcPitch = 50,
                         .srcHeight = 10,
                         .srcXInBytes = 1,
                         .srcY = 2,
                         .srcZ = 3,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                         .dstDevice = device,
                         .dstPitch = PITCH,
                         .dstHeight = 6,
                         .dstXInBytes = 7,
                         .dstY = 1,
                         .dstZ = 1,
                         .WidthInBytes = 41,
                         .Height = 4,
                         .Depth = 3};
    clear();
    for (int z = 0; z < 3; z++)
        for (int y = 0; y < 4; y++)
            memcpy(model + ((z + 1) * 6 + y + 1) * PITCH + 7, source + ((z + 3) * 10 + y + 2) * 50 + 1, 41);
    SHOW_INT("3D copy, mismatches", cuMemcpy3D(&box), mismatches());
    box.Height = 7;
    SHOW("3D copy taller than its slice", cuMemcpy3D(&box));
    box.Height = 4, box.Depth = 0;
    SHOW("3D copy of no slices", cuMemcpy3D(&box));
}

int main(void)
{
    begin_with_context();
    fill_pattern(source_words, COUNT(source_words), 1);
    device = device_alloc(SIZE);
    linear();
    boxes();
    memsets();
    SHOW("synchronize at the end", cuCtxSynchronize());
    return 0;
}
