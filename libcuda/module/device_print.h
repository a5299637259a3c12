/* The host side of printf and assert: turning what device_runtime.ptx leaves in pinned memory into text. */
#pragma once

#include "util/macros.h"

#include <stdio.h>

struct ring_status {
    _Atomic uint32_t consumed; /* bytes, since the ring was made; it may wrap */
    _Atomic uint32_t overflowed;
};

/* Prints and zeroes the ring's finished records, up to the first that is not. Says whether there were any. */
bool print_ring(FILE *output, unsigned char *ring, uint32_t ring_bytes, struct ring_status *status);

enum { MAX_ASSERTIONS = 32 };

/* A text that fills its field has no NUL. */
struct assertion {
    _Atomic uint32_t is_complete;
    uint32_t line, block[3], thread[3];
    char file[480], message[512], function[1024];
};

_Static_assert(offsetof(struct assertion, file) == 32 && offsetof(struct assertion, message) == 512 &&
                   offsetof(struct assertion, function) == 1024 && sizeof(struct assertion) == 2048,
               "device_runtime.ptx has these numbers");

/* Prints the complete ones of MAX_ASSERTIONS, each once, and says whether there were any. */
bool print_assertions(FILE *output, struct assertion *assertions);
