/* Pages of a backing at a range of addresses, in one device's page tables. Host memory is bound for the CPU and for
 * every device at once. The same pages may be bound at several addresses.
 *
 * Others know a binding only by its address, and use it only under the lock that keeps it from ending. */
#pragma once

#include "libcuda/device/backing.h"

/* All zero is none. It must not move while it exists. */
struct binding {
    struct range_node node;  /* first, so that a node is its binding */
    struct backing *backing; /* counted */
    uint64_t offset;
    struct device *device; /* NULL for host memory */
    struct pinning *pinning;
};

/* The range lies in addresses that the caller has reserved, or is the home of host memory. */
struct binding_request {
    struct backing *backing;
    uint64_t offset;
    struct range range;
    bool read_only;
};

/* Binds video memory for its own device, which becomes active. */
MUST_CHECK CUresult binding_make(struct binding *binding, struct binding_request request);

/* No work may still use the range. The addresses stay reserved. */
void binding_end(struct binding *binding);

/* Binds all of a backing at addresses of its own, and ends such a binding together with its addresses. */
MUST_CHECK CUresult binding_make_whole(struct binding *binding, struct backing *backing);
void binding_end_whole(struct binding *binding);

/* The range of the binding that holds the address, or all zero. */
struct range binding_range_at(uint64_t address);

/* Its backing with a new reference, or NULL. */
struct backing *binding_retain_backing_at(uint64_t address);

/* The CPU moves bytes of video memory at once, in order with no stream. False if no single window shows the range. */
MUST_CHECK bool memory_write_directly(uint64_t address, const void *data, size_t bytes);
MUST_CHECK bool memory_read_directly(void *data, uint64_t address, size_t bytes);

/* Writes any range of bound video memory, past the limit on open windows too. NULL `data` writes zeros. */
MUST_CHECK CUresult binding_write(uint64_t address, const void *data, size_t bytes);
