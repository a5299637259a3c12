#include "libcuda/transfer/box.h"

#include <string.h>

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

struct copy_work copy_joined(struct copy_work copy)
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
