/* Transfers between a device and the process's pages that go past its page tables, and so past any trap. */
#pragma once

#include "util/macros.h"

/* Whether one may be under way. Linux does not tell which pages it uses. */
bool direct_io_is_possible(void);
