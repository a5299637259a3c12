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
    _Alignas(HOST_CACHE_LINE_BYTES) uint64_t lane[WARP_LANES];
};

struct pointers {
    _Alignas(HOST_CACHE_LINE_BYTES) uint8_t *lane[WARP_LANES];
};

/* Gives NULL if the address is not mapped. The result is valid until the next call. */
const struct sm_mapping *find_mapping(struct worker *worker, uint64_t address);

INLINE uint8_t *mapped_address(const struct sm_mapping *mapping, uint64_t address)
{
    return (uint8_t *)mapping->host + (address - mapping->address);
}

/* Gives NULL unless all the bytes lie in one mapping that allows the access. `last` keeps that for the next call. */
INLINE uint8_t *find_range(struct worker *worker, struct sm_mapping *last, uint64_t address, uint32_t bytes,
                           bool is_write)
{
    const struct sm_mapping *found = address - last->address < last->bytes ? NULL : find_mapping(worker, address);
    if (found)
        *last = *found;
    uint64_t offset = address - last->address;
    return offset < last->bytes && bytes <= last->bytes - offset && !(is_write && last->read_only)
               ? mapped_address(last, address)
               : NULL;
}

/* ---- The ADDRESS operands of a step ---- */

INLINE uint32_t short_displacement(const struct warp *warp, const struct step *step)
{
    return uniform(warp, step, SASS_ADDRESS_UNIFORM) + immediate(step, SASS_ADDRESS_OFFSET);
}

INLINE uint64_t wide_displacement(const struct warp *warp, const struct step *step)
{
    return pair_at(source_rows(warp, step, SASS_ADDRESS_UNIFORM), 0) + (int32_t)immediate(step, SASS_ADDRESS_OFFSET);
}

INLINE uint32_t short_address_at(const struct warp *warp, const struct step *step, unsigned lane)
{
    return (source_rows(warp, step, SASS_ADDRESS_BASE)->lane[lane] << step->memo.address_shift) +
           short_displacement(warp, step);
}

/* Of a step with .E. */
INLINE uint64_t wide_address_at(const struct warp *warp, const struct step *step, unsigned lane)
{
    uint64_t high = warp->rows[step->memo.high_row].lane[lane];
    return (high << 32 | source_rows(warp, step, SASS_ADDRESS_BASE)->lane[lane]) + wide_displacement(warp, step);
}

INLINE void compute_addresses(const struct warp *warp, const struct step *step, struct addresses *restrict addresses)
{
    if (has_flag(step, SASS_E))
        FOR_EACH_LANE (lane)
            addresses->lane[lane] = wide_address_at(warp, step, lane);
    else
        FOR_EACH_LANE (lane)
            addresses->lane[lane] = short_address_at(warp, step, lane);
}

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

/* ---- What is accessed ---- */

INLINE unsigned bytes_of(enum sass_type type)
{
    static const uint8_t bytes[SASS_TYPE_COUNT] = {[SASS_U8] = 1,  [SASS_S8] = 1,  [SASS_U16] = 2, [SASS_S16] = 2,
                                                   [SASS_U32] = 4, [SASS_S32] = 4, [SASS_U64] = 8, [SASS_U128] = 16};
    return bytes[type];
}

INLINE unsigned registers_for(unsigned bytes)
{
    return MAX(bytes / sizeof(uint32_t), 1);
}

/* The eight types of loads and stores as the forms of a link. */
INLINE unsigned form_of_size(const struct step *step)
{
    return MIN(step->modifiers.type, SASS_S64) - SASS_U8;
}

INLINE enum sass_type type_of_size(unsigned form)
{
    return form + SASS_U8 == SASS_S64 ? SASS_U128 : form + SASS_U8;
}

/* A small element, extended, or one word of a larger one. */
INLINE uint32_t load_word(const uint8_t *memory, enum sass_type type)
{
    uint32_t word = 0;
    if (bytes_of(type) >= sizeof word) {
        memcpy(&word, memory, sizeof word);
        return word;
    }
    word = bytes_of(type) == 1 ? *memory : *(const uint16_t *)memory;
    return extend(word, UINT8_WIDTH * bytes_of(type), is_signed_type(type));
}

/* ---- One lane ---- */

/* The space into which a generic address points. */
INLINE enum space space_of(const struct warp *warp, uint64_t address)
{
    const struct sm_launch *launch = &warp->worker->grid->launch;
    if (launch->local_window && address - launch->local_window < WINDOW_BYTES)
        return SPACE_LOCAL;
    if (!launch->shared_window || address - launch->shared_window > UINT32_MAX)
        return SPACE_GLOBAL;
    return (uint32_t)address >> WINDOW_BITS == warp->block->rank ? SPACE_SHARED : SPACE_CLUSTER;
}

uint8_t *locate_one(struct warp *warp, unsigned lane, uint64_t address, struct access access);

/* Any number of bytes in the shared memory of the block with this rank. */
uint8_t *locate_shared(struct warp *warp, unsigned lane, unsigned rank, uint32_t offset, uint32_t bytes, bool is_write);

const uint8_t *locate_constant(struct warp *warp, unsigned lane, unsigned bank, uint32_t offset, unsigned bytes);

/* The source that lies in a constant bank, or SASS_MAX_SOURCES. */
INLINE unsigned constant_source(const struct step *step)
{
    unsigned index = 0;
    while (index < SASS_MAX_SOURCES && step->sources[index].row != ROW_CONSTANT)
        index++;
    return index;
}

/* Two words are fetched, since that costs less than asking how many the step wants. */
INLINE void set_constant(struct warp *warp, const uint32_t words[2])
{
    broadcast(&warp->rows[ROW_CONSTANT], words[0]);
    broadcast(&warp->rows[ROW_CONSTANT + 1], words[1]);
}

/* Notes the place of a source in the step, for known_constant. Gives false if it is no valid place for `bytes`. */
INLINE bool remember_constant(struct step *step, unsigned source, unsigned bytes)
{
    const struct sass_operand *constant = &step->instruction->sources[source];
    step->memo.offset = constant->value;
    step->memo.bank = constant->index;
    return step->memo.offset == constant->value && constant->index < SM_CONSTANT_BANKS &&
           !(constant->value & (bytes - 1));
}

/* NULL leaves it to locate_constant. */
INLINE const void *known_constant(const struct warp *warp, const struct step *step, unsigned bytes)
{
    const struct window *bank = &warp->worker->banks[step->memo.bank];
    return LIKELY(step->memo.offset + bytes <= bank->bytes) ? bank->memory + step->memo.offset : NULL;
}
