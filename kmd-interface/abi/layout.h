/* What the headers of this folder are written with. They hold the layouts that the driver, the kernel module and the
 * GPU agree on. The software GPU uses them too. NVIDIA's name for each thing stands in a comment beside ours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ASSERT_SIZE(tag, bytes) _Static_assert(sizeof(struct tag) == (bytes), "size of " #tag)
#define ASSERT_OFFSET(tag, member, bytes) _Static_assert(offsetof(struct tag, member) == (bytes), #tag "." #member)

/* A bit field as one number: its highest and lowest bit, in the order of NVIDIA's headers. */
#define BITS(high, low) (((high) - (low) + 1) << 16 | (low))
#define BITS_LOW(field) ((field)&0xffff)
#define BITS_WIDTH(field) ((field) >> 16)
#define BITS_MAX(field) (UINT64_MAX >> (64 - BITS_WIDTH(field)))

/* A value moved into its field, and the value in a field, for words of up to 64 bits. */
#define BITS_PUT(field, value) (((uint64_t)(value)&BITS_MAX(field)) << BITS_LOW(field))
#define BITS_GET(field, word) ((uint64_t)(word) >> BITS_LOW(field) & BITS_MAX(field))
