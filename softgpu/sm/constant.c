/* Loads from the constant banks, and of uniform registers from global memory. */
#include "softgpu/sm/address.h"
#include "softgpu/sm/chain.h"

enum { INDEX = 1, BANK_SHIFT = 16 };

INLINE void write_loaded(struct warp *warp, const struct step *step, const uint8_t *memory, enum sass_type type,
                         uint32_t lanes)
{
    unsigned bytes = bytes_of(type);
    struct row values[QUAD_LANES];
    FOR_EACH_UNROLLED (word, registers_for(bytes))
        broadcast(&values[word], load_word(memory + word * sizeof(uint32_t), type));
    write_results(warp, step, values, registers_for(bytes), lanes);
}

/* An index beyond the bank reads zeros, as on hardware. A fixed offset beyond it can only be the driver's mistake. */
static void load_indexed(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *indices = source_rows(warp, step, INDEX);
    enum sass_ldc_mode mode = step->modifiers.mode;
    enum sass_type type = step->modifiers.type;
    int32_t displacement = sass_constant_offset(model_of(warp->worker->grid)->target, step->instruction);
    for (lanes |= step->destinations[0].always; lanes;) {
        unsigned first = first_lane(lanes);
        uint32_t index = indices->lane[first], offset = index + displacement,
                 bank = step->instruction->sources[0].index;
        uint32_t same = lanes & LANES_WHERE(lane, indices->lane[lane] == index);
        if (mode != SASS_LDC_IA) {
            bank += (mode == SASS_LDC_IL ? offset : index) >> BANK_SHIFT;
            offset &= UINT16_MAX;
        }
        uint32_t size = bank < SM_CONSTANT_BANKS ? warp->worker->grid->launch.constant_banks[bank].bytes : 0;
        const void *memory = size && offset >= size ? (const void *)&warp->rows[ROW_ZERO]
                                                    : locate_constant(warp, first, bank, offset, bytes_of(type));
        write_loaded(warp, step, memory, type, same);
        lanes &= ~same;
    }
}

/* LDC and ULDC. */
static void load_constant(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct sass_operand *constant = &step->instruction->sources[0];
    enum sass_type type = step->modifiers.type;
    if (step->sources[INDEX].row != ROW_ZERO)
        load_indexed(warp, step, lanes);
    else
        write_loaded(warp, step,
                     locate_constant(warp, first_lane(lanes), constant->index, constant->value, bytes_of(type)), type,
                     lanes);
}

static unsigned load_known_form(struct step *step)
{
    bool is_fixed = step->sources[INDEX].row == ROW_ZERO && remember_constant(step, 0, bytes_of(step->modifiers.type));
    return is_fixed ? form_of_size(step) : UINT32_MAX;
}

INLINE bool load_known(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    const void *memory = known_constant(warp, step, bytes_of(type_of_size(form)));
    if (memory)
        write_loaded(warp, step, memory, type_of_size(form), lanes);
    return memory;
}
SPECIALISE_SHORTCUT(load_known, 8)

static void load_uniform_global(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (condition(warp, step, SASS_DATA))
        fault_unsupported(warp, "a true predicate on this load");
    struct access access = {SPACE_GLOBAL, bytes_of(step->modifiers.type)};
    write_loaded(warp, step, locate_one(warp, first_lane(lanes), wide_displacement(warp, step), access),
                 step->modifiers.type, ALL_LANES);
}

const struct behaviour constant_behaviours[] = {
    {SASS_LDC, load_constant, 0, READS_BANK, load_known_link},
    {SASS_ULDC, load_constant, 0, READS_BANK, load_known_link},
    {SASS_ULDC_GLOBAL, load_uniform_global},
    {0},
};
