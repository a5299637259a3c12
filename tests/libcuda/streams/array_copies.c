/* Boxes are copied at random between arrays and linear memory, and in a model on the host. The driver's kernel makes
 * these copies, and a copy engine reads the arrays back, so the two must agree on where each byte lies. */
#include "tests/support/kernels.h"
#include "tests/support/random.h"

enum { COPIES = 40, ALIGNMENTS = 5 };

struct store {
    CUarray array; /* or NULL for linear memory */
    CUdeviceptr linear;
    uint8_t *model;
};

static size_t size[3], bytes; /* the first counts bytes */

static CUDA_MEMCPY3D box_of(const size_t extent[3])
{
    return (CUDA_MEMCPY3D){.srcPitch = size[0],
                           .srcHeight = size[1],
                           .dstPitch = size[0],
                           .dstHeight = size[1],
                           .WidthInBytes = extent[0],
                           .Height = extent[1],
                           .Depth = extent[2]};
}

#define SET_SIDE(box, end, store)                                                         \
    ((box).end##MemoryType = (store)->array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE, \
     (box).end##Array = (store)->array, (box).end##Device = (store)->linear)

static void fill(struct store *store)
{
    store->model = malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        store->model[i] = random_below(UINT8_MAX + 1);
    CUDA_MEMCPY3D box = box_of(size);
    box.srcMemoryType = CU_MEMORYTYPE_HOST;
    box.srcHost = store->model;
    SET_SIDE(box, dst, store);
    REQUIRE(cuMemcpy3D(&box));
}

static void check_and_free(struct store *store)
{
    CUDA_MEMCPY3D box = box_of(size);
    box.dstMemoryType = CU_MEMORYTYPE_HOST;
    box.dstHost = malloc(bytes);
    SET_SIDE(box, src, store);
    REQUIRE(cuMemcpy3D(&box));
    CHECK(!memcmp(box.dstHost, store->model, bytes));
    REQUIRE(store->array ? cuArrayDestroy(store->array) : cuMemFree(store->linear));
    free(box.dstHost);
    free(store->model);
}

static size_t offset_of(const size_t at[3], size_t row, size_t slice)
{
    return ((at[2] + slice) * size[1] + at[1] + row) * size[0] + at[0];
}

static void copy_at_random(const struct store *to, const struct store *from)
{
    size_t extent[3], to_at[3], from_at[3];
    for (unsigned axis = 0; axis < COUNT_OF(size); axis++) {
        size_t unit = axis ? 1 : 1 << random_below(ALIGNMENTS), units = size[axis] / unit;
        size_t count = 1 + random_below(units);
        extent[axis] = count * unit;
        to_at[axis] = random_below(units - count + 1) * unit;
        from_at[axis] = random_below(units - count + 1) * unit;
    }
    CUDA_MEMCPY3D box = box_of(extent);
    SET_SIDE(box, dst, to);
    SET_SIDE(box, src, from);
    box.dstXInBytes = to_at[0], box.dstY = to_at[1], box.dstZ = to_at[2];
    box.srcXInBytes = from_at[0], box.srcY = from_at[1], box.srcZ = from_at[2];
    REQUIRE(cuMemcpy3DAsync(&box, NULL));
    for (size_t slice = 0; slice < extent[2]; slice++)
        for (size_t row = 0; row < extent[1]; row++)
            memcpy(to->model + offset_of(to_at, row, slice), from->model + offset_of(from_at, row, slice), extent[0]);
}

static void test_shape(CUDA_ARRAY3D_DESCRIPTOR shape)
{
    struct store stores[3] = {0};
    size[0] = shape.Width, size[1] = MAX(shape.Height, 1), size[2] = MAX(shape.Depth, 1);
    bytes = size[0] * size[1] * size[2];
    shape.Format = CU_AD_FORMAT_UNSIGNED_INT8;
    shape.NumChannels = 1;
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        REQUIRE(i ? cuArray3DCreate(&stores[i].array, &shape) : cuMemAlloc(&stores[i].linear, bytes));
        fill(&stores[i]);
    }
    for (unsigned copy = 0; copy < COPIES; copy++) {
        size_t to = random_below(COUNT_OF(stores)), from = (to + 1 + random_below(2)) % COUNT_OF(stores);
        copy_at_random(&stores[to], &stores[from]);
    }
    for (size_t i = 0; i < COUNT_OF(stores); i++)
        check_and_free(&stores[i]);
}

int main(void)
{
    static const CUDA_ARRAY3D_DESCRIPTOR shapes[] = {
        {1000},
        {208, 5},
        {333, 300},
        {160, 20, 40},
        {80, 70, 3},
        {96, 0, 7, .Flags = CUDA_ARRAY3D_LAYERED},
        {144, 37, 5, .Flags = CUDA_ARRAY3D_LAYERED},
        {48, 48, 6, .Flags = CUDA_ARRAY3D_CUBEMAP},
    };
    CUcontext context = new_context(0);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        test_shape(shapes[i]);
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
