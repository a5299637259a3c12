/* Names and source lines for addresses of GPU and host code. This is a library of its own, which the software GPU loads
 * when a process starts CUDA: the software GPU is preloaded into every process, and libdw and all that it needs must
 * not get in front of a program's own copies. One thread at a time may call these. */
#pragma once

#include "util/macros.h"

#define SYMBOLS_LIBRARY "libsoftgpu-symbols.so"
#define SYMBOLS_TABLE "softgpu_symbols"

enum { FRAME_TEXT_BYTES = 1024 };

/* What is not known is empty, or 0. */
struct frame {
    char function[FRAME_TEXT_BYTES], file[FRAME_TEXT_BYTES];
    unsigned line;
};

struct symbols {
    void (*demangle)(const char *name, char text[FRAME_TEXT_BYTES]);

    /* The place of an offset in the section of a cubin's function, then its inlined callers. Gives their number, which
     * is 0 without a line table. The last has no function, unless the table names one. */
    unsigned (*find_in_cubin)(const void *image, size_t bytes, const char *function, uint64_t offset,
                              struct frame *frames, unsigned capacity);

    /* Without a line, the file is that of the program or library. */
    void (*find_in_process)(uintptr_t address, struct frame *frame);
};
