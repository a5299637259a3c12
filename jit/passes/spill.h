/* One round of spilling, which spill.c plans and reload.c carries out. */
#pragma once

#include "jit/passes/allocate.h"

struct spiller {
    struct allocation *allocation;
    struct compilation *compilation;
    enum ir_file file;
    bool *is_spillable; /* for each value */
    int *spare;         /* for each slot, the registers that may keep spilled values between their uses; or NULL */
    ARENA_ARRAY(struct column *) heap, chosen;
};

/* Gives the offset of so many more words, which are aligned as one. */
uint32_t new_frame_words(struct compilation *compilation, unsigned count);

void emit_spill_code(struct spiller *spiller);
