/* What the tests of pools and of virtual memory share. They run on a software GPU with little memory. */
#pragma once

#include "tests/graphs/fixture.h"
#include "util/macros.h"

static const CUmemLocation first_device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
static const CUmemLocation second_device = {CU_MEM_LOCATION_TYPE_DEVICE, 1};

static inline size_t free_bytes(void)
{
    size_t bytes;
    OK(cuMemGetInfo(&bytes, NULL));
    return bytes;
}

static inline uint32_t word_at(CUdeviceptr address)
{
    uint32_t word;
    OK(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

/* Until the gate is posted, the stream does nothing that it is given. */
static inline void hold(CUstream stream, sem_t *gate)
{
    sem_init(gate, 0, 0);
    OK(cuLaunchHostFunc(stream, wait_at_gate, gate));
}
