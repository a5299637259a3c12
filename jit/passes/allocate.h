/* Register allocation. coalesce.c ties values that should share or neighbour a register into bundles.
 * assign.c finds each bundle its registers. If some find none, spill.c moves values out and all starts again.
 * allocate.c runs that loop and then puts the registers into the code. */
#pragma once

#include "jit/passes/timeline.h"

/* Values that take turns in one register. */
struct column {
    range_list ranges;
    bool is_read_late; /* by an instruction that a writer would have to wait for */

    /* The spiller's. */
    bool is_spillable, is_spilled, is_active, is_remade, has_phi;
    const struct ir_block *read_on_edge_from;
    struct column *sibling; /* the other half of an aligned pair, which goes to the frame with it */
    uint32_t value_count;
    float cost;
    uint32_t frame_offset;
};

/* The other sources of an instruction that could issue every cycle. If it has only one other, that stands twice. */
struct rivals {
    uint32_t others[2];
    struct rivals *next;
};

/* Columns in consecutive registers. A value's number is also that of its bundle; one that has been merged into another
 * points there. */
struct bundle {
    struct column *columns;
    uint32_t parent;
    uint8_t offset; /* in the parent */
    uint8_t width, file;
    bool is_scratch;     /* a uniform value of code that may be divergent */
    bool is_accumulator; /* of a warpgroup's product */
    bool failed;
    int16_t number; /* its first register, or -1 */
    int16_t wanted; /* a register that would save a move, or -1 */
    struct rivals *rivals;
    uint32_t friend; /* a bundle whose register would, or NO_BUNDLE */
};
#define NO_BUNDLE UINT32_MAX

struct place {
    uint32_t bundle;
    unsigned column;
};

/* A source whose words must be brought to the registers of a bundle, where some of them may be already. */
struct gathering {
    struct ir_instruction *instruction;
    struct ir_operand *operand;
    uint32_t bundle;
};

struct clobber {
    uint32_t slot;
    struct ir_register_set registers;
};

/* Where a warp has fewer registers than the function's limit. */
struct ceiling {
    struct range range;
    struct ir_register_set lacking;
};

struct allocation {
    struct compilation *compilation;
    struct liveness liveness;
    uint32_t value_count;
    ARENA_ARRAY(struct bundle) bundles;
    ARENA_ARRAY(struct gathering) gatherings;
    struct ir_register_set allowed[IR_FILE_COUNT];
    ARENA_ARRAY(struct clobber) clobbers[IR_FILE_COUNT]; /* by slot */
    ARENA_ARRAY(struct ceiling) ceilings;                /* by slot */
    uint32_t first_temporary[IR_FILE_COUNT];             /* values from here on were made in spilling that file */

    /* Each file has these in its turn. */
    struct timeline taken;
    struct timeline lingering; /* the same, with the time that late readers may take */
};

void coalesce(struct allocation *allocation);
struct place place_of(struct allocation *allocation, uint32_t bundle);

static inline struct column *column_of(struct allocation *allocation, uint32_t value)
{
    struct place place = place_of(allocation, value);
    return &allocation->bundles.items[place.bundle].columns[place.column];
}

/* Whether all bundles of the file found registers. */
bool assign_registers(struct allocation *allocation, enum ir_file file);

/* Frees `slack` registers more than the count of live values asks for. False if there was nothing to spill. */
bool spill(struct allocation *allocation, enum ir_file file, unsigned slack, bool uses_spare_registers);

/* Another try at the goal repeats all the work, and must succeed at every place at once. In a huge function only a
 * spill is worth that. */
static inline bool is_too_long_to_retry(const struct allocation *allocation)
{
    enum { MOST_INSTRUCTIONS = 20000 };
    return allocation->liveness.slot_count / SLOTS > MOST_INSTRUCTIONS;
}

enum { ACCUMULATOR_ALIGNMENT = 8 }; /* of a warpgroup's sums, however many they are */

/* The longest run but for those sums is a factor of DMMA, which must start at a multiple of its length. */
static inline unsigned alignment_for(unsigned width)
{
    enum { QUAD = 4, LONGEST_FACTOR = 16 };
    return width <= 2 || width == LONGEST_FACTOR ? width : width <= QUAD ? QUAD : ACCUMULATOR_ALIGNMENT;
}
