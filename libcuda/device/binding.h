/* Pages of a backing at a range of addresses, in the page tables of the devices that reach it. Host memory is bound
 * for the CPU and for every device at once. The same pages may be bound at several addresses.
 *
 * Others know a binding only by its address, and use it only under the lock that keeps it from ending. */
#pragma once

#include "libcuda/device/backing.h"

/* All zero is none. It must not move while it exists. */
struct binding {
    struct range_node node;  /* first, so that a node is its binding */
    struct backing *backing; /* counted */
    uint64_t offset;
    struct pinning *pinning;       /* of host memory */
    struct reach own_reach, reach; /* without its audience, and with it */
    struct audience *audience;
    struct list audience_link;
};

/* The range lies in addresses that the caller has reserved, or is the home of host memory. */
struct binding_request {
    struct backing *backing;
    uint64_t offset;
    struct range range;
    struct audience *audience; /* may be NULL */
    struct reach reach;        /* all zero: the memory's own device, or the host, has full access */
};

/* Each device that reaches video memory becomes active. It must be the memory's own, or a peer that is linked. */
MUST_CHECK CUresult binding_make(struct binding *binding, struct binding_request request);

/* Changes who reaches video memory. No work of those that lose access may still use it. After a failure some have the
 * old access, some the new and some none, as `reach` then tells. */
MUST_CHECK CUresult binding_change(struct binding *binding, struct reach reach);

/* Gives the devices `who` the access that they have in `reach`. After a failure they have none. */
MUST_CHECK CUresult audience_change(struct audience *audience, uint64_t who, struct reach reach);
struct reach audience_reach(const struct audience *audience);

/* No work may still use the range. The addresses stay reserved. */
void binding_end(struct binding *binding);

/* Binds all of a backing at addresses of its own, for `user` and the peers of its heap. The second ends such a binding
 * together with its addresses. */
MUST_CHECK CUresult binding_make_whole(struct binding *binding, struct backing *backing, const struct device *user);
void binding_end_whole(struct binding *binding);

/* The range of the binding that holds the address, or all zero. */
struct range binding_range_at(uint64_t address);

/* Its backing with a new reference, or NULL. `run` is the part of that from the address's page to the binding's end. */
struct backing *binding_retain_backing_at(uint64_t address, struct range *run);

/* Those who reach all of a range of video memory. */
struct reach binding_reach_over(struct range range);

/* The CPU moves bytes of video memory at once, in order with no stream. False if no single window shows the range. */
MUST_CHECK bool memory_write_directly(uint64_t address, const void *data, size_t bytes);
MUST_CHECK bool memory_read_directly(void *data, uint64_t address, size_t bytes);

/* Writes any range of bound video memory, past the limit on open windows too. NULL `data` writes zeros. */
MUST_CHECK CUresult binding_write(uint64_t address, const void *data, size_t bytes);
