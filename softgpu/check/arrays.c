/* ptxas keeps a small local array in registers. It reads an element by comparing the byte offset with 0, 4, 8 and so
 * on, and a guarded move for each. An offset outside the array skips them all, and the register keeps what it held. */
#include "softgpu/check/grid.h"

enum {
    LEAST_ELEMENTS = 4, /* fewer could as well be a program's own comparisons */
    MOST_ELEMENTS = 32,
    SEARCHED_STEPS = 48,
};

static bool writes_predicate(const struct step *step, unsigned predicate)
{
    for (unsigned index = 0; index < SASS_MAX_DESTINATIONS; index++)
        if (step->destinations[index].predicate == predicate)
            return true;
    return false;
}

static bool is_move(const struct step *step)
{
    return plain_opcode(step) == SASS_MOV ||
           (plain_opcode(step) == SASS_IMAD && step->sources[0].row == ROW_ZERO && step->sources[1].row == ROW_ZERO);
}

bool array_is_indexed(struct warp *warp, const struct step *step, uint32_t *element)
{
    struct range kernel = watched_grid_of(warp)->code;
    if (step->guard == PREDICATE_TRUE || !is_move(step))
        return false;
    for (unsigned back = 1; back <= SEARCHED_STEPS; back++) {
        uint64_t address = step->address - back * SASS_INSTRUCTION_BYTES;
        const struct step *test = address - kernel.start < kernel.bytes ? code_find(warp, address) : NULL;
        if (!test || !test->instruction || test->steers)
            return false;
        if (!writes_predicate(test, step->guard))
            continue;
        uint32_t offset = immediate(test, 1);
        *element = offset / WORD_BYTES;
        return plain_opcode(test) == SASS_ISETP && test->modifiers.compare == SASS_COMPARE_EQ && !step->guard_flip &&
               test->sources[1].row == ROW_ZERO && offset % WORD_BYTES == 0 && *element < MOST_ELEMENTS;
    }
    return false;
}

void array_note_move(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct array_read *read = &warp->watched->array_read;
    const uint32_t least = (1U << LEAST_ELEMENTS) - 1;
    uint32_t element = 1U << step_site(step);
    unsigned row = step->destinations[0].row;
    if (read->row != row || read->elements & element)
        *read = (struct array_read){row, 0, warp->active | step->destinations[0].always};
    bool was_array = (read->elements & least) == least;
    read->elements |= element;
    read->unmatched &= lanes ? ~(lanes | step->destinations[0].always) : ALL_LANES;

    /* A later move of the row makes it defined again. */
    if (!was_array && (read->elements & least) == least && read->unmatched)
        bits_spoil(warp, row, read->unmatched, ORIGIN_ARRAY);
}
