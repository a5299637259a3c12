/* Whose work can still reach an allocation. */
#pragma once

#include "libcuda/memory.h"

/* Waits for that work, so that the memory can be freed or unmapped. */
MUST_CHECK CUresult await_users(const struct allocation *allocation);
