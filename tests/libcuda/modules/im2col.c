/* The tensor copy that convolutions use: a column of pixels that runs through rows and images, with padding. */
#include "tests/support/kernels.h"
#include "util/macros.h"

enum { CHANNELS = 4, WIDTH = 7, HEIGHT = 5, IMAGES = 3, RANK = 4, PIXELS = 32 };

static const char gather_ptx[] =
    ".version 8.0 .target sm_90 .address_size 64\n"
    ".entry gather(.param .u64 map, .param .u64 out, .param .u32 x, .param .u32 y, .param .u16 dx, .param .u16 dy) {\n"
    "  .shared .align 128 .b32 column[128]; .shared .align 8 .b64 arrival;\n"
    "  .reg .b64 address; .reg .b32 a, b; .reg .b16 c, d; .reg .pred done;\n"
    "  ld.param.u64 address, [map]; ld.param.u32 a, [x]; ld.param.u32 b, [y];\n"
    "  ld.param.u16 c, [dx]; ld.param.u16 d, [dy];\n"
    "  mbarrier.init.shared.b64 [arrival], 1; fence.proxy.async;\n"
    "  mbarrier.arrive.expect_tx.shared.b64 _, [arrival], 512;\n"
    "  cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes\n"
    "      [column], [address, {0, a, b, 1}], [arrival], {c, d};\n"
    "  mov.b32 a, 1000;\n" /* the wait is bounded, for the sake of a real GPU */
    "wait: mbarrier.try_wait.parity.shared.b64 done, [arrival], 0, 1000;\n"
    "  sub.u32 a, a, 1; setp.eq.or.u32 done, a, 0, done; @!done bra wait;\n"
    "  ld.param.u64 address, [out];\n"
    "  cp.async.bulk.global.shared::cta.bulk_group [address], [column], 512;\n"
    "  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n"
    "}\n";

struct shape {
    int lower[2], upper[2], step[2], start[2];
    uint16_t offset[2];
};

static uint32_t tensor[IMAGES][HEIGHT][WIDTH][CHANNELS];

static void gather_on_host(const struct shape *shape, uint32_t column[PIXELS][CHANNELS])
{
    int x = shape->start[0], y = shape->start[1], image = 1;
    for (int pixel = 0; pixel < PIXELS; pixel++) {
        unsigned at_x = x + shape->offset[0], at_y = y + shape->offset[1];
        if (at_x < WIDTH && at_y < HEIGHT && image < IMAGES)
            memcpy(column[pixel], tensor[image][at_y][at_x], sizeof *column);
        x += shape->step[0];
        if (x >= WIDTH + shape->upper[0]) {
            x = shape->lower[0];
            y += shape->step[1];
        }
        if (y >= HEIGHT + shape->upper[1]) {
            y = shape->lower[1];
            image++;
        }
    }
}

static void test_shape(CUfunction gather, CUdeviceptr input, struct shape shape)
{
    const cuuint64_t sizes[] = {CHANNELS, WIDTH, HEIGHT, IMAGES};
    const cuuint64_t strides[] = {sizeof ***tensor, sizeof **tensor, sizeof *tensor};
    const cuuint32_t steps[] = {1, shape.step[0], shape.step[1], 1};
    uint32_t got[PIXELS][CHANNELS], wanted[PIXELS][CHANNELS] = {0};
    CUtensorMap map;
    CUdeviceptr map_address, out;
    REQUIRE(cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, RANK, (void *)input, sizes, strides,
                                    shape.lower, shape.upper, CHANNELS, PIXELS, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                    CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    REQUIRE(cuMemAlloc(&map_address, sizeof map));
    REQUIRE(cuMemAlloc(&out, sizeof got));
    REQUIRE(cuMemcpyHtoD(map_address, &map, sizeof map));
    void *arguments[] = {&map_address, &out, &shape.start[0], &shape.start[1], &shape.offset[0], &shape.offset[1]};
    REQUIRE(cuLaunchKernel(gather, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    REQUIRE(cuMemcpyDtoH(got, out, sizeof got));
    gather_on_host(&shape, wanted);
    CHECK(!memcmp(got, wanted, sizeof got));
}

int main(void)
{
    static const struct shape shapes[] = {
        {.step = {1, 1}, .start = {3, 2}},
        {{-1, -1}, {-1, -1}, {1, 1}, {-1, 3}, {2, 1}},
        {{-1, -2}, {-1, 0}, {2, 3}, {3, 1}, {1, 2}},
        {{1, 0}, {2, -2}, {3, 1}, {4, 0}, {0, 1}},
    };
    CUmodule module;
    CUdeviceptr input;
    capture_log();
    use_primary_context();
    for (size_t word = 0; word < sizeof tensor / sizeof(uint32_t); word++)
        ((uint32_t *)tensor)[word] = word + 1;
    REQUIRE(cuMemAlloc(&input, sizeof tensor));
    REQUIRE(cuMemcpyHtoD(input, tensor, sizeof tensor));
    REQUIRE(cuModuleLoadData(&module, gather_ptx));
    for (size_t index = 0; index < COUNT_OF(shapes); index++)
        test_shape(function_in(module, "gather"), input, shapes[index]);
    return check_summary();
}
