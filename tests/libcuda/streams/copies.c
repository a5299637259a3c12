/* Copies and fills of random shapes, sizes and alignments between every kind of memory, against a model on the host.
 * A second GPU takes part if there is one. */
#include "tests/support/driver.h"
#include "tests/support/random.h"

enum { BUFFER_BYTES = 12 * MIB, ROUNDS = 24, STEPS_PER_ROUND = 12, MOST_BUFFERS = 7, SIZE_BITS = 22 };
enum { WIDEST_UNIT = 16, MORE_THAN_A_GRID = 66000, OVER_HALF_A_BLOCK = 129 };

struct buffer {
    CUmemorytype type;
    bool pageable;
    CUdeviceptr address;
    uint8_t *model;
};

static struct buffer buffers[MOST_BUFFERS];
static unsigned buffer_count;

static void add_buffer(CUmemorytype type, bool pageable, CUdeviceptr address)
{
    struct buffer *buffer = &buffers[buffer_count++];
    *buffer = (struct buffer){type, pageable, address, malloc(BUFFER_BYTES)};
    fill_randomly(buffer->model, BUFFER_BYTES);
    REQUIRE(cuMemcpy(address, (uintptr_t)buffer->model, BUFFER_BYTES));
}

/* Every power of two is as likely, so that each path of the driver gets its sizes. */
static size_t random_size(unsigned bits)
{
    return 1 + random_below(1U << random_below(bits + 1));
}

/* A place for `bytes`, with a random alignment */
static size_t random_offset(size_t bytes, size_t least_alignment)
{
    return align_down(random_below(BUFFER_BYTES - bytes + 1), least_alignment << random_below(6));
}

struct box {
    size_t offset, pitch, height;
};

static size_t widest_pitch(size_t width, size_t unit)
{
    return align_up(width + width / 4 + 8, unit);
}

/* Its rows start at multiples of `unit`. */
static struct box random_box(size_t width, size_t rows, size_t slices, size_t unit)
{
    size_t gap = random_below(2) * random_below(widest_pitch(width, unit) - width);
    struct box box = {.pitch = align_up(width + gap, unit), .height = rows + random_below(2)};
    box.offset = random_offset(box.pitch * box.height * slices, unit);
    return box;
}

static void copy_linear(const struct buffer *to, const struct buffer *from, CUstream stream)
{
    size_t bytes = random_size(SIZE_BITS), to_offset = random_offset(bytes, 1), from_offset = random_offset(bytes, 1);
    REQUIRE(cuMemcpyAsync(to->address + to_offset, from->address + from_offset, bytes, stream));
    memcpy(to->model + to_offset, from->model + from_offset, bytes);
}

struct shape {
    size_t width, rows, slices, unit;
};

static void copy_shape(const struct buffer *to, const struct buffer *from, CUstream stream, struct shape shape)
{
    size_t width = shape.width, rows = shape.rows, slices = shape.slices;
    struct box out = random_box(width, rows, slices, shape.unit), in = random_box(width, rows, slices, shape.unit);
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = from->type,
        .srcHost = (void *)(from->address + in.offset),
        .srcDevice = from->address + in.offset,
        .srcPitch = in.pitch,
        .srcHeight = in.height,
        .dstMemoryType = to->type,
        .dstHost = (void *)(to->address + out.offset),
        .dstDevice = to->address + out.offset,
        .dstPitch = out.pitch,
        .dstHeight = out.height,
        .WidthInBytes = width,
        .Height = rows,
        .Depth = slices,
    };
    REQUIRE(cuMemcpy3DAsync(&copy, stream));
    for (size_t slice = 0; slice < slices; slice++)
        for (size_t row = 0; row < rows; row++)
            memcpy(to->model + out.offset + (slice * out.height + row) * out.pitch,
                   from->model + in.offset + (slice * in.height + row) * in.pitch, width);
}

static void copy_box(const struct buffer *to, const struct buffer *from, CUstream stream)
{
    struct shape shape = {.unit = 1U << random_below(__builtin_ctz(WIDEST_UNIT) + 1)};
    do {
        shape.width = align_up(random_size(SIZE_BITS - 1), shape.unit);
        shape.rows = random_size(SIZE_BITS / 2);
        shape.slices = random_size(SIZE_BITS / 3);
    } while (widest_pitch(shape.width, shape.unit) * (shape.rows + 1) * shape.slices > BUFFER_BYTES / 2);
    copy_shape(to, from, stream, shape);
}

/* Each way of the driver's kernel for boxes */
static void copy_boxes_on_device(const struct buffer *to, const struct buffer *from, CUstream stream)
{
    enum { UNITS = 300, ROWS = 7, SLICES = 3 };
    copy_shape(to, from, stream, (struct shape){OVER_HALF_A_BLOCK, MORE_THAN_A_GRID, 1, 1});
    copy_shape(to, from, stream, (struct shape){1, 2, MORE_THAN_A_GRID, 1});
    for (size_t unit = 1; unit <= WIDEST_UNIT; unit *= 2) {
        copy_shape(to, from, stream, (struct shape){unit * (UNITS + 1), ROWS, SLICES, unit});
        copy_shape(to, from, stream, (struct shape){unit * SLICES, UNITS, ROWS, unit});
    }
    REQUIRE(cuStreamSynchronize(stream));
}

static void fill(const struct buffer *to, CUstream stream)
{
    size_t element = 1U << random_below(3), rows = random_below(2) ? 1 : random_size(SIZE_BITS / 3);
    size_t columns = MAX(random_size(SIZE_BITS - 2) / rows, 1), pitch = (columns + random_below(3)) * element;
    size_t unit = random_below(2) ? element : WIDEST_UNIT;
    columns = align_up(columns, unit / element);
    pitch = align_up(pitch, unit) + random_below(2) * unit;
    size_t offset = random_offset(pitch * rows, unit);
    CUdeviceptr address = to->address + offset;
    uint32_t value = random_below(RAND_MAX);
    if (rows == 1)
        REQUIRE(element == 1   ? cuMemsetD8Async(address, value, columns, stream)
                : element == 2 ? cuMemsetD16Async(address, value, columns, stream)
                               : cuMemsetD32Async(address, value, columns, stream));
    else
        REQUIRE(element == 1   ? cuMemsetD2D8Async(address, pitch, value, columns, rows, stream)
                : element == 2 ? cuMemsetD2D16Async(address, pitch, value, columns, rows, stream)
                               : cuMemsetD2D32Async(address, pitch, value, columns, rows, stream));
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            memcpy(to->model + offset + row * pitch + column * element, &value, element);
}

static void random_step(CUstream stream)
{
    unsigned to = random_below(buffer_count), from = (to + 1 + random_below(buffer_count - 1)) % buffer_count;
    unsigned kind = random_below(buffers[to].pageable ? 2 : 3);
    if (kind == 2)
        fill(&buffers[to], stream);
    else
        (kind ? copy_box : copy_linear)(&buffers[to], &buffers[from], stream);
}

int main(int count, char **arguments)
{
    static uint8_t seen[BUFFER_BYTES], pageable[2][BUFFER_BYTES];
    int devices = 0;
    CUcontext other = NULL;
    REQUIRE(cuInit(0));
    REQUIRE(cuDeviceGetCount(&devices));
    if (devices > 1) {
        other = new_context(1);
        add_buffer(CU_MEMORYTYPE_DEVICE, false, new_device_memory(BUFFER_BYTES));
    }
    CUcontext context = new_context(0);
    const struct buffer *on_device[2];
    for (unsigned i = 0; i < 2; i++) {
        on_device[i] = &buffers[buffer_count];
        add_buffer(CU_MEMORYTYPE_DEVICE, false, new_device_memory(BUFFER_BYTES));
        add_buffer(CU_MEMORYTYPE_HOST, false, (uintptr_t)new_pinned_memory(BUFFER_BYTES));
        add_buffer(CU_MEMORYTYPE_HOST, true, (uintptr_t)pageable[i]);
    }

    CUstream stream = new_stream();
    copy_boxes_on_device(on_device[0], on_device[1], stream);
    unsigned rounds = count > 1 ? strtoul(arguments[1], NULL, 10) : ROUNDS;
    for (unsigned round = 0; round < rounds && !checks_failed; round++) {
        for (unsigned i = 0; i < STEPS_PER_ROUND; i++)
            random_step(round % 2 ? stream : NULL);
        REQUIRE(cuCtxSynchronize());
        for (unsigned i = 0; i < buffer_count; i++) {
            REQUIRE(cuMemcpy((uintptr_t)seen, buffers[i].address, BUFFER_BYTES));
            if (!CHECK(!memcmp(seen, buffers[i].model, BUFFER_BYTES)))
                fprintf(stderr, "  in buffer %u after round %u\n", i, round);
        }
    }
    if (other) {
        REQUIRE(cuMemcpyPeer(buffers[1].address + 1, context, buffers[0].address, other, BUFFER_BYTES - 1));
        REQUIRE(cuMemcpyDtoH(seen, buffers[1].address + 1, BUFFER_BYTES - 1));
        CHECK(!memcmp(seen, buffers[0].model, BUFFER_BYTES - 1));
        REQUIRE(cuCtxDestroy(other));
    }
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
