/* The geometry of a copy, which is a box of rows on each side. */
#pragma once

#include "libcuda/stream/work.h"

/* Slices and rows that follow one another without a gap on both sides become one. */
struct copy_work copy_joined(struct copy_work copy);

/* A copy between two boxes that the CPU can reach. */
void copy_on_host(const struct copy_work *copy);

/* ---- A box in parts of at most `limit_bytes`: runs of whole rows, or pieces of one row ---- */

size_t copy_part_count(const struct copy_work *copy, size_t limit_bytes);
struct copy_work copy_part(const struct copy_work *copy, size_t limit_bytes, size_t index);
