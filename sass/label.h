/*
 * The label that a loader puts in front of a kernel's code, so that whoever has only the address (a debugger, a memory
 * dump, the software GPU) can name the kernel. In memory: the name without a NUL, this structure, the first
 * instruction.
 */
#pragma once

#include <stdint.h>

enum { SASS_LABEL_MAGIC = 0x454d414e /* "NAME" */ };

struct sass_label {
    uint32_t name_bytes, code_bytes;
    uint32_t magic;
};
