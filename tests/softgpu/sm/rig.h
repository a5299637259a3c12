/* The SMs alone, with no driver and no engines: one range of memory whose GPU and host addresses are the same. */
#pragma once

#include "softgpu/sm/sm.h"

#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { RIG_PAGE = 4096, RIG_SMS = 132, RIG_TIMEOUT_SECONDS = 60 };

#define RIG_BYTES (256 * MIB)

static const struct sm_model rig_model = {&target_table[TARGET_SM_90], .count = RIG_SMS, .warps = 64, .blocks = 32,
                                          .shared_bytes = 228 * KIB};

/* Its last page is read-only. */
static struct {
    uint8_t *memory;
    size_t used;
    _Atomic bool unmapped;
    struct sm_space *space;
} rig;

struct run {
    sem_t ended;
    struct sm_fault fault;
};

static inline bool rig_translate(UNUSED void *owner, uint64_t address, struct sm_mapping *mapping)
{
    size_t writable = RIG_BYTES - RIG_PAGE, offset = address - (uintptr_t)rig.memory;
    uint8_t *start = rig.memory + (offset < writable ? 0 : writable);
    *mapping =
        (struct sm_mapping){(uintptr_t)start, offset < writable ? writable : RIG_PAGE, start, offset >= writable};
    return offset < RIG_BYTES && !rig.unmapped;
}

static inline void rig_require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static inline void rig_open(void)
{
    rig.memory = mmap(NULL, RIG_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    rig.space = sm_space_create(&rig_model, rig_translate, NULL);
    rig_require(rig.memory != MAP_FAILED && rig.space, "making the memory");
}

/* Zeroed pages. */
static inline void *rig_allocate(size_t bytes)
{
    void *memory = rig.memory + rig.used;
    rig.used += align_up(bytes, RIG_PAGE);
    rig_require(rig.used < RIG_BYTES, "allocating memory");
    return memory;
}

static inline void rig_done(void *argument, const struct sm_fault *fault)
{
    struct run *run = argument;
    run->fault = fault ? *fault : (struct sm_fault){0};
    sem_post(&run->ended);
}

static inline void rig_start(struct run *run, struct sm_launch launch)
{
    sem_init(&run->ended, 0, 0);
    launch.space = rig.space;
    launch.done = rig_done;
    launch.argument = run;
    rig_require(sm_start(&launch), "starting a grid");
}

static inline enum sm_fault_kind rig_wait(struct run *run)
{
    struct timespec deadline = {time(NULL) + RIG_TIMEOUT_SECONDS, 0};
    while (sem_timedwait(&run->ended, &deadline))
        rig_require(errno == EINTR, "waiting for a grid");
    sem_destroy(&run->ended);
    return run->fault.kind;
}
