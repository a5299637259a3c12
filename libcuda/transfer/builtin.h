/* The driver's own kernels. Within video memory they are many times faster than a copy engine. */
#pragma once

#include "kmd-interface/network.h"
#include "libcuda/stream/stream.h"

/* A launch of one of them, with its parameters as builtin.ptx declares them. `kernel` points into it. */
struct builtin_launch {
    struct kernel_work kernel;
    union {
        struct range_parameters {
            uint64_t to, from_or_pattern, vectors;
            uint32_t head_bytes, edge_bytes;
        } range;
        struct box_parameters {
            uint64_t to, from, to_pitch, from_pitch, to_slice_pitch, from_slice_pitch, row_bytes, rows, slices;
            uint32_t unit_bytes;
        } box;
        struct tiles_parameters {
            struct tiles_side {
                uint64_t address, steps[3];
                uint32_t origin[3], low_bits[3];
            } to, from;
            uint32_t row_bytes, rows, unit_bytes;
        } tiles;
        struct rows_parameters {
            uint64_t to, pitch, row_bytes, rows;
            uint32_t pattern, writes_vectors;
        } rows;
        struct {
            uint64_t address, value;
            uint32_t operation, bytes;
        } reduce;
        struct choose_parameters {
            struct kmd_choice choice;
            uint64_t condition;
            uint32_t tests, last;
        } choose;
    } parameters;
};

/* The others do this on their first use. */
MUST_CHECK CUresult builtins_load(struct context *context);

/* Whether the kernel is the better way for a copy within video memory. */
bool builtin_can_copy(const struct copy_work *copy);

MUST_CHECK CUresult builtin_copy(struct stream *stream, const struct copy_work *copy);
MUST_CHECK CUresult builtin_fill(struct stream *stream, const struct fill_work *fill);
MUST_CHECK CUresult builtin_reduce(struct stream *stream, const struct value_work *work);

/* The value, repeated to fill a word. */
uint32_t fill_pattern(const struct fill_work *fill);

static inline bool fill_has_gaps(const struct fill_work *fill)
{
    return fill->rows > 1 && fill->pitch != fill->columns * fill->element_bytes;
}

/* ---- For networks ---- */

MUST_CHECK CUresult builtin_describe_copy(struct context *context, const struct copy_work *copy,
                                          struct builtin_launch *launch);
MUST_CHECK CUresult builtin_describe_fill(struct context *context, const struct fill_work *fill,
                                          struct builtin_launch *launch);

/* Picks a body by the word at `condition`: as a test does, or else as a switch. After the bodies comes the exit. */
MUST_CHECK CUresult builtin_describe_choice(struct context *context, uint64_t condition, bool tests,
                                            uint32_t body_count, struct builtin_launch *launch);
