/* The virtual memory API: the program reserves addresses, creates memory, and maps one onto the other itself.
 *
 * A reservation is a range of the process's addresses that nothing backs. A mapping is an entry in the table of
 * allocations, whose flags are the most access that anyone has. It is bound only while someone has some. None of
 * them belongs to a context. */
#pragma once

#include "libcuda/memory/allocation.h"

/* Addresses and sizes have been checked to be whole pages. */
MUST_CHECK CUresult virtual_reserve(uint64_t bytes, uint64_t alignment, uint64_t hint, CUdeviceptr *pointer);
MUST_CHECK CUresult virtual_unreserve(uint64_t address, uint64_t bytes);

MUST_CHECK CUresult virtual_create(struct heap *heap, uint64_t bytes, CUmemAllocationProp properties,
                                   CUmemGenericAllocationHandle *handle);
MUST_CHECK CUresult virtual_import(int fd, CUmemGenericAllocationHandle *handle);
MUST_CHECK CUresult virtual_export(CUmemGenericAllocationHandle handle, int *fd);
MUST_CHECK CUresult virtual_retain(uint64_t address, CUmemGenericAllocationHandle *handle);
MUST_CHECK CUresult virtual_release(CUmemGenericAllocationHandle handle);
MUST_CHECK CUresult virtual_properties(CUmemGenericAllocationHandle handle, CUmemAllocationProp *properties);

MUST_CHECK CUresult virtual_map(uint64_t address, uint64_t bytes, uint64_t offset, CUmemGenericAllocationHandle handle);
MUST_CHECK CUresult virtual_find_mapping(uint64_t address, struct allocation *found);

/* Whether the range lies in one reservation and has no mapping. */
bool virtual_is_bare(uint64_t address, uint64_t bytes);

/* A change to a range of whole mappings. With no descriptions, it removes them. */
struct mapping_change {
    uint64_t address, bytes;
    const CUmemAccessDesc *descriptions;
    size_t count;
};

MUST_CHECK CUresult virtual_change(const struct mapping_change *change);

struct mapping_facts {
    struct range reservation;
    CUmemAllocationHandleType handle_types;
    struct reach reach;
};

/* All zero if cuMemMap has mapped nothing there. */
struct mapping_facts mapping_facts_at(uint64_t address);
