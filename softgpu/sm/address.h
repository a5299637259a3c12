/* From the addresses of the GPU's spaces to host memory. Every function but find_mapping faults on a bad address. */
#pragma once

#include "softgpu/sm/instructions.h"

/* SPACE_SHARED is the block's own memory, and SPACE_CLUSTER that of the block whose rank is the address's top byte. */
enum space { SPACE_GLOBAL, SPACE_LOCAL, SPACE_SHARED, SPACE_CLUSTER, SPACE_GENERIC };

/* An access of a power of two bytes, which must be aligned to that. */
struct access {
    enum space space;
    unsigned bytes;
    bool is_write;
};

struct addresses {
    _Alignas(32) uint64_t lane[WARP_LANES];
};

struct pointers {
    _Alignas(32) uint8_t *lane[WARP_LANES];
};

/* Gives NULL if the address is not mapped. The result is valid until the next call. */
const struct sm_mapping *find_mapping(struct worker *worker, uint64_t address);

INLINE uint8_t *mapped_address(const struct sm_mapping *mapping, uint64_t address)
{
    return (uint8_t *)mapping->host + (address - mapping->address);
}

/* Adds up the ADDRESS operands of a step. */
void compute_addresses(const struct warp *warp, const struct step *step, struct addresses *addresses);

/* LDSM and STSM: each eight of these lanes give the addresses of one tile's rows. */
enum { TILE_ROW_BYTES = 16 };

INLINE uint32_t tile_lanes(const struct step *step)
{
    return ALL_LANES >> (WARP_LANES - sass_type_bits(step->modifiers.type) / sizeof(uint32_t));
}

/* The sources of LDGSTS that follow its global address. */
enum { COPY_BASE = SASS_DATA, COPY_OFFSET, COPY_READS, COPY_UNIFORM };

INLINE uint32_t copy_displacement(const struct warp *warp, const struct step *step)
{
    return immediate(step, COPY_OFFSET) + uniform(warp, step, COPY_UNIFORM);
}

/* The space into which a generic address points. */
enum space space_of(const struct warp *warp, uint64_t address);

uint8_t *locate_one(struct warp *warp, unsigned lane, uint64_t address, struct access access);

/* Finds what the ADDRESS operands of a step point at. The other lanes' pointers mean nothing. */
void locate_lanes(struct warp *warp, const struct step *step, uint32_t lanes, struct access access,
                  struct pointers *pointers);

/* Any number of bytes in the shared memory of the block with this rank. */
uint8_t *locate_shared(struct warp *warp, unsigned lane, unsigned rank, uint32_t offset, uint32_t bytes, bool is_write);

const uint8_t *locate_constant(struct warp *warp, unsigned lane, unsigned bank, uint32_t offset, unsigned bytes);
