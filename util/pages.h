/* The process's own pages. */
#pragma once

#include "util/macros.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Shows shared pages a second time, at `place`. It goes straight to the kernel, since the hook that UCX 1.13 puts on
 * mremap drops the last argument. */
static inline bool pages_alias(void *place, const void *original, size_t bytes)
{
    return syscall(SYS_mremap, original, 0UL, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) != -1;
}

/* Moves a mapping to `place` in one step, in place of what was there. */
static inline bool pages_move(void *place, void *original, size_t bytes)
{
    return syscall(SYS_mremap, original, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) != -1;
}
