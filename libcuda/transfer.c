#include "libcuda/transfer.h"

#include "libcuda/builtin.h"
#include "libcuda/memory.h"
#include "libcuda/queue.h"
#include "libcuda/staging.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_READ_LIMIT = 256,      /* each line takes a microsecond, and an engine about six for all */
    WINDOW_WRITE_LIMIT = 1 << 20, /* of pageable memory, which would else be copied twice */
    STORE_LIMIT = 64 << 10,       /* what goes inside the commands, or at once through a window */
    STORED_FILL_LIMIT = 256,
    KERNEL_OVER_BUS_LIMIT = 64 << 10, /* up to here an engine's start costs more than the bytes */
    BOUNCE_BYTES = 32 << 20,
};

#define ENGINE_PART_BYTES GIB /* lengths and pitches have 32 bits */

size_t copy_part_count(const struct copy_work *copy, size_t limit_bytes)
{
    size_t in_slice = copy->row_bytes > limit_bytes ? divide_up(copy->row_bytes, limit_bytes) * copy->rows
                                                    : divide_up(copy->rows, limit_bytes / copy->row_bytes);
    return in_slice * copy->slices;
}

struct copy_work copy_part(const struct copy_work *copy, size_t limit_bytes, size_t index)
{
    size_t in_slice = copy_part_count(copy, limit_bytes) / copy->slices, slice = index / in_slice, row, column = 0;
    struct copy_work part = *copy;
    index %= in_slice;
    if (copy->row_bytes > limit_bytes) {
        size_t in_row = in_slice / copy->rows;
        row = index / in_row;
        column = index % in_row * limit_bytes;
        part.row_bytes = MIN(limit_bytes, copy->row_bytes - column);
        part.rows = 1;
    } else {
        size_t rows = limit_bytes / copy->row_bytes;
        row = index * rows;
        part.rows = MIN(rows, copy->rows - row);
    }
    part.slices = 1;
    copy_side_advance(&part.to, column, row, slice);
    copy_side_advance(&part.from, column, row, slice);
    return part;
}

void copy_on_host(const struct copy_work *copy)
{
    for (size_t slice = 0; slice < copy->slices; slice++)
        for (size_t row = 0; row < copy->rows; row++)
            memmove((char *)copy->to.address + slice * copy->to.slice_pitch + row * copy->to.pitch,
                    (const char *)copy->from.address + slice * copy->from.slice_pitch + row * copy->from.pitch,
                    copy->row_bytes);
}

/* Slices and rows that follow one another without a gap on both sides become one. */
static struct copy_work joined(struct copy_work copy)
{
    if (copy.slices > 1 && copy.to.slice_pitch == copy.to.pitch * copy.rows &&
        copy.from.slice_pitch == copy.from.pitch * copy.rows) {
        copy.rows *= copy.slices;
        copy.slices = 1;
    }
    if (copy.rows > 1 && copy.to.pitch == copy.row_bytes && copy.from.pitch == copy.row_bytes) {
        copy.row_bytes *= copy.rows;
        copy.rows = 1;
    }
    return copy;
}

static bool is_linear_up_to(const struct copy_work *copy, size_t limit_bytes)
{
    return copy_is_one_run(copy) && copy->row_bytes <= limit_bytes;
}

/* Waits for all that the stream's next work would come after. */
static CUresult await_turn(struct stream *stream)
{
    struct context *context = stream->context;
    if (stream_is_blocking(stream) && stream != context->legacy)
        TRY(point_wait(context, stream_point(context->legacy)));
    return stream_synchronize(stream);
}

static CUresult copy_by_engine(struct stream *stream, const struct copy_work *copy)
{
    struct work work = {WORK_COPY};
    if (copy_part_count(copy, ENGINE_PART_BYTES) > copy->slices) {
        for (size_t i = 0; i < copy_part_count(copy, ENGINE_PART_BYTES); i++) {
            work.copy = copy_part(copy, ENGINE_PART_BYTES, i);
            TRY(stream_enqueue(stream, &work, NULL));
        }
        return CUDA_SUCCESS;
    }
    for (size_t slice = 0; slice < copy->slices; slice += KMD_MAX_TRANSFERS) {
        work.copy = *copy;
        work.copy.slices = MIN(copy->slices - slice, KMD_MAX_TRANSFERS);
        copy_side_advance(&work.copy.to, 0, 0, slice);
        copy_side_advance(&work.copy.from, 0, 0, slice);
        TRY(stream_enqueue(stream, &work, NULL));
    }
    return CUDA_SUCCESS;
}

static CUresult store(struct stream *stream, uint64_t address, const char *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += KMD_MAX_STORE_BYTES) {
        const struct work work = {WORK_STORE,
                                  .store = {address + done, data + done, MIN(bytes - done, KMD_MAX_STORE_BYTES)}};
        TRY(stream_enqueue(stream, &work, NULL));
    }
    return CUDA_SUCCESS;
}

static bool write_through_window(const struct copy_work *copy, size_t limit_bytes)
{
    return is_linear_up_to(copy, limit_bytes) &&
           memory_write_directly(copy->to.address, (const void *)copy->from.address, copy->row_bytes);
}

static bool read_through_window(const struct copy_work *copy)
{
    return is_linear_up_to(copy, WINDOW_READ_LIMIT) &&
           memory_read_directly((void *)copy->to.address, copy->from.address, copy->row_bytes);
}

/* A kernel keeps its place in the stream more cheaply than an engine. But it needs an SM, which another stream's
 * kernel may hold while it waits for this very copy. */
static CUresult copy_over_bus(struct stream *stream, const struct copy_work *copy)
{
    if (is_linear_up_to(copy, KERNEL_OVER_BUS_LIMIT) && stream_has_compute_alone(stream))
        return builtin_copy(stream, copy->to.address, copy->from.address, copy->row_bytes);
    return copy_by_engine(stream, copy);
}

static CUresult copy_in(struct stream *stream, const struct copy_work *copy)
{
    if (is_linear_up_to(copy, STORE_LIMIT) && stream_is_idle(stream) && write_through_window(copy, STORE_LIMIT))
        return CUDA_SUCCESS;
    if (!copy->from.pageable)
        return copy_over_bus(stream, copy);
    if (is_linear_up_to(copy, STORE_LIMIT))
        return store(stream, copy->to.address, (const char *)copy->from.address, copy->row_bytes);
    TRY(await_turn(stream));
    return write_through_window(copy, WINDOW_WRITE_LIMIT) ? CUDA_SUCCESS : staging_copy(stream->context, copy);
}

static CUresult copy_out(struct stream *stream, const struct copy_work *copy)
{
    if (!copy->to.pageable)
        return stream_is_idle(stream) && read_through_window(copy) ? CUDA_SUCCESS : copy_over_bus(stream, copy);
    TRY(await_turn(stream));
    return read_through_window(copy) ? CUDA_SUCCESS : staging_copy(stream->context, copy);
}

static CUresult courier_of(struct device *device, struct context **courier)
{
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&device->lock);
    if (!device->courier && !(device->courier = context_allocate(device)))
        result = CUDA_ERROR_OUT_OF_MEMORY;
    else if (device->courier->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        result = context_start(device->courier, CU_CTX_SCHED_AUTO);
    *courier = device->courier;
    pthread_mutex_unlock(&device->lock);
    return result;
}

/* A copy between the host and any one device, done when this returns. */
static CUresult copy_by_courier(const struct copy_work *copy)
{
    struct context *courier;
    TRY(courier_of(copy->to.device ? copy->to.device : copy->from.device, &courier));
    return staging_copy(courier, copy);
}

static CUresult copy_between_devices(const struct copy_work *copy)
{
    char *bounce = malloc(BOUNCE_BYTES);
    CUresult result = bounce ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUDA_SUCCESS && i < copy_part_count(copy, BOUNCE_BYTES); i++) {
        struct copy_work out = copy_part(copy, BOUNCE_BYTES, i), in = out;
        out.to = in.from = (struct copy_side){(uint64_t)bounce, out.row_bytes, .pageable = true};
        result = copy_by_courier(&out);
        if (result == CUDA_SUCCESS)
            result = copy_by_courier(&in);
    }
    free(bounce);
    return result;
}

/* No GPU maps another's memory, so the host carries it. */
static CUresult copy_abroad(struct stream *stream, const struct copy_work *copy)
{
    TRY(await_turn(stream));
    return copy->to.device && copy->from.device ? copy_between_devices(copy) : copy_by_courier(copy);
}

CUresult transfer_copy(struct stream *stream, const struct copy_work *given)
{
    if (!given->row_bytes || !given->rows || !given->slices)
        return CUDA_SUCCESS;
    const struct copy_work copy = joined(*given);
    const struct device *own = stream->context->device, *to = copy.to.device, *from = copy.from.device;
    if ((to && to != own) || (from && from != own))
        return copy_abroad(stream, &copy);
    if (to && from)
        return builtin_can_copy(&copy) ? builtin_copy(stream, copy.to.address, copy.from.address, copy.row_bytes)
                                       : copy_by_engine(stream, &copy);
    if (to || from)
        return to ? copy_in(stream, &copy) : copy_out(stream, &copy);
    if (!copy.to.pageable && !copy.from.pageable)
        return copy_by_engine(stream, &copy);
    TRY(await_turn(stream));
    copy_on_host(&copy);
    return CUDA_SUCCESS;
}

/* The value, repeated to fill a word. */
static uint32_t fill_pattern(const struct fill_work *fill)
{
    uint32_t element_max = UINT32_MAX >> (UINT32_WIDTH - fill->element_bytes * UINT8_WIDTH);
    return (fill->value & element_max) * (UINT32_MAX / element_max);
}

CUresult transfer_fill(struct stream *stream, const struct fill_work *fill)
{
    size_t row_bytes = fill->columns * fill->element_bytes, bytes = row_bytes * fill->rows;
    if (!bytes)
        return CUDA_SUCCESS;
    if (fill->device && fill->device != stream->context->device) {
        struct context *courier;
        TRY(await_turn(stream));
        TRY(courier_of(fill->device, &courier));
        TRY(transfer_fill(courier->legacy, fill));
        return stream_synchronize(courier->legacy);
    }
    if (fill->rows > 1 && fill->pitch != row_bytes)
        return builtin_fill_rows(stream, fill, fill_pattern(fill));
    /* A kernel is the cheaper one behind other kernels, but the first one has to be loaded. */
    if (bytes > STORED_FILL_LIMIT || !stream_is_idle(stream))
        return builtin_fill(stream, fill->address, fill_pattern(fill), bytes);
    uint32_t words[STORED_FILL_LIMIT / sizeof(uint32_t)];
    for (size_t i = 0; i < divide_up(bytes, sizeof *words); i++)
        words[i] = fill_pattern(fill);
    return store(stream, fill->address, (const char *)words, bytes);
}
