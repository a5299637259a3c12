/* Textures and surfaces, through objects or references. jit/passes/textures.c drops unread channels, and sees to
 * threads of a warp that have different handles. */
#include "jit/lower/lowering.h"

enum {
    CHANNELS = 4,
    ALL_CHANNELS = 0xf,
    MAX_AXES = 3,
    LAST_LAYER = 0xffff,
    OFFSET_BITS = 4,
    GATHER_OFFSET_BITS = 8,
    LEAST_LEVEL = -32, /* stays below the first level whatever the sampler's bias */
};

#define TEXEL_TYPES (WORD_INTEGER_TYPES | TYPE_SET(F32))

/* The operand `[handle, {layer, x, y, z}]`. */
struct position {
    datum handle, sampler, layer, axes[MAX_AXES];
    unsigned axis_count;
    enum sass_dimension dimension;
};

struct words {
    datum items[2 * MAX_AXES];
    unsigned count;
};

static void append(struct words *words, datum word)
{
    if (word.kind != IR_NONE)
        words->items[words->count++] = word;
}

static datum joined(struct lowering *self, const struct words *words)
{
    return words->count ? ir_vector(self->builder.function, words->items, words->count) : IR_NOTHING;
}

static datum handle_of(struct lowering *self, const struct ptx_operand *operand)
{
    if (operand->kind == OPERAND_REGISTER)
        return low_word(read_operand(self, operand, TYPE_B64));
    bool has_symbol = (operand->kind == OPERAND_ADDRESS || operand->kind == OPERAND_SYMBOL) && operand->symbol;
    datum value = has_symbol ? reference_value(self, operand) : IR_NOTHING;
    return low_word(value.kind != IR_NONE ? value : flat_address(self, address_of(self, operand, IN_GENERIC)));
}

/* A list of three is written with a fourth element, and a longer list than needed is allowed. */
static const struct ptx_operand *at_least(struct lowering *self, const struct ptx_operand *list, unsigned count)
{
    bool is_longer = list->kind == OPERAND_VECTOR && list->count > count && list->count <= CHANNELS;
    return elements_of(self, list, is_longer ? list->count : count);
}

static struct position take_position(struct lowering *self, unsigned index, enum ptx_type type)
{
    static const struct {
        uint8_t dimension, axis_count;
        bool is_layered;
    } geometries[] = {[DOT_1D] = {SASS_1D, 1},
                      [DOT_2D] = {SASS_2D, 2},
                      [DOT_3D] = {SASS_3D, 3},
                      [DOT_A1D] = {SASS_1D_ARRAY, 1, true},
                      [DOT_CUBE] = {SASS_CUBE, 3},
                      [DOT_A2D] = {SASS_2D_ARRAY, 2, true},
                      [DOT_ACUBE] = {SASS_CUBE_ARRAY, 3, true}};
    enum ptx_modifier geometry = need_one(self, DOT_1D, DOT_A2DMS);
    if (geometry >= DOT_2DMS)
        refuse(self, "multisampled textures come only from graphics interoperation");
    if (!geometries[geometry].axis_count)
        reject(self, NULL, "a texture or a surface has at most 3 dimensions");
    const struct ptx_operand *operand = take_operand(self, index);
    if (operand->kind != OPERAND_COORDINATES)
        reject(self, operand, "an object and coordinates are needed here, as in [handle, {x, y}]");
    bool has_sampler = operand->count == 3 && (self->opcode == PTX_TEX || self->opcode == PTX_TLD4);
    if (operand->count != 2U + has_sampler)
        reject(self, operand, "an object and coordinates are needed here, as in [handle, {x, y}]");

    struct position position = {
        handle_of(self, operand->elements), has_sampler ? handle_of(self, &operand->elements[1]) : ZERO,
        .axis_count = geometries[geometry].axis_count, .dimension = geometries[geometry].dimension};
    bool is_layered = geometries[geometry].is_layered;
    const struct ptx_operand *given =
        at_least(self, &operand->elements[1 + has_sampler], is_layered + position.axis_count);
    if (is_layered)
        position.layer = extreme(self, read_operand(self, given++, TYPE_B32), ir_immediate(LAST_LAYER), false, true);
    for (unsigned axis = 0; axis < position.axis_count; axis++)
        position.axes[axis] = read_operand(self, &given[axis], type);
    return position;
}

/* ---- Textures ---- */

struct sample {
    enum sass_opcode opcode;
    struct sass_modifiers modifiers;
    struct position position;
    datum level, offsets, gradients[MAX_AXES][2];
};

static bool is_cube(const struct position *position)
{
    return position->dimension == SASS_CUBE || position->dimension == SASS_CUBE_ARRAY;
}

static datum larger(struct lowering *self, datum a, datum b)
{
    return WORD(self, FMNMX, IR_PLAIN, a, b, NEVER);
}

/* The machine wants the point where a direction meets the cube. Gives the factor. */
static datum project_on_cube(struct lowering *self, datum axes[MAX_AXES])
{
    datum longest = larger(self, ir_absolute(axes[2]), larger(self, ir_absolute(axes[0]), ir_absolute(axes[1])));
    datum factor = WORD(self, MUFU, IR_WITH(.mode = SASS_MUFU_RCP), longest);
    for (unsigned axis = 0; axis < MAX_AXES; axis++)
        axes[axis] = float_multiply(self, IR_PLAIN, axes[axis], factor);
    return factor;
}

static datum emit_texture(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers, datum first,
                          datum second, datum handles)
{
    datum texel = new_words(self, CHANNELS);
    emit(self, opcode, modifiers,
         IR_LIST(pair(self, texel.words[0], texel.words[1]), pair(self, texel.words[2], texel.words[3])),
         IR_LIST(first, second, handles, IR_NOTHING, ir_immediate(ALL_CHANNELS)));
    return texel;
}

/* The width, height and depth of a level. */
static datum sizes_of(struct lowering *self, datum handle, datum level)
{
    return emit_texture(self, SASS_TXQ, IR_WITH(.mode = SASS_TXQ_DIMENSION), level, IR_NOTHING,
                        pair(self, handle, ZERO));
}

/* How fast a direction moves on its face, whose side is 1: half the change of the projected point. */
static void project_gradient(struct lowering *self, const datum point[MAX_AXES], datum factor, datum change[MAX_AXES])
{
    datum outward = float_multiply(self, IR_PLAIN, change[0], point[0]), longest = ir_absolute(point[0]);
    for (unsigned axis = 1; axis < MAX_AXES; axis++) {
        datum leads = float_compare(self, SASS_COMPARE_GE, ir_absolute(point[axis]), longest);
        outward = choose(self, leads, float_multiply(self, IR_PLAIN, change[axis], point[axis]), outward);
        longest = larger(self, longest, ir_absolute(point[axis]));
    }
    datum half = float_multiply(self, IR_PLAIN, factor, float_like(self, factor, 0.5));
    for (unsigned axis = 0; axis < MAX_AXES; axis++)
        change[axis] = float_multiply(
            self, IR_PLAIN, float_fused(self, IR_PLAIN, ir_negated(outward), point[axis], change[axis]), half);
}

/* TXD knows two axes. With three, the level is log2 of the longer gradient, in texels. */
static datum level_of_gradients(struct lowering *self, const struct sample *sample, datum cube_factor)
{
    datum sizes = sizes_of(self, sample->position.handle, ZERO), squares[2] = {ZERO, ZERO};
    bool on_cube = is_cube(&sample->position);
    for (unsigned way = 0; way < COUNT_OF(squares); way++) {
        datum change[] = {sample->gradients[0][way], sample->gradients[1][way], sample->gradients[2][way]};
        if (on_cube)
            project_gradient(self, sample->position.axes, cube_factor, change);
        for (unsigned axis = 0; axis < MAX_AXES; axis++) {
            datum size = ir_compute(&self->builder, sass_has(target_of(self), SASS_I2FP) ? SASS_I2FP : SASS_I2F,
                                    IR_WITH(.type = SASS_F32, .source_type = SASS_U32), 1,
                                    IR_LIST(sizes.words[on_cube ? 0 : axis]));
            datum texels = float_multiply(self, IR_PLAIN, change[axis], size);
            squares[way] = float_fused(self, IR_PLAIN, texels, texels, squares[way]);
        }
    }
    datum twice = WORD(self, MUFU, IR_WITH(.mode = SASS_MUFU_LG2), larger(self, squares[0], squares[1]));
    return float_multiply(self, IR_PLAIN, twice, float_like(self, twice, 0.5));
}

/* TXD takes the layer and the offsets after the coordinates, in one word. */
static datum emit_with_gradients(struct lowering *self, const struct sample *sample)
{
    const struct position *position = &sample->position;
    struct words first = {0}, second = {0};
    for (unsigned axis = 0; axis < position->axis_count; axis++) {
        append(&first, position->axes[axis]);
        append(&second, sample->gradients[axis][0]);
        append(&second, sample->gradients[axis][1]);
    }
    datum last = position->layer;
    if (sample->offsets.kind != IR_NONE)
        last = permute(self, last.kind == IR_NONE ? ZERO : last, sample->offsets, PICK_LOW_HALVES);
    append(&first, last);
    return emit_texture(self, SASS_TXD, sample->modifiers, joined(self, &first), joined(self, &second),
                        pair(self, position->handle, position->sampler));
}

static datum emit_sample(struct lowering *self, struct sample *sample)
{
    struct position *position = &sample->position;
    if (position->dimension == SASS_1D && sample->opcode != SASS_TLD) { /* the driver makes a line a plane of one row */
        position->dimension = SASS_2D;
        position->axes[position->axis_count++] = sample->gradients[1][0] = sample->gradients[1][1] = ZERO;
    }
    sample->modifiers.dimension = position->dimension;
    datum cube_factor = is_cube(position) ? project_on_cube(self, position->axes) : IR_NOTHING;
    if (sample->opcode == SASS_TXD && position->axis_count < MAX_AXES)
        return emit_with_gradients(self, sample);
    if (sample->opcode == SASS_TXD) {
        sample->level = level_of_gradients(self, sample, cube_factor);
        sample->opcode = SASS_TEX;
    }
    if (sample->opcode != SASS_TLD4)
        sample->modifiers.mode = sample->level.kind == IR_NONE ? SASS_LOD_ZERO : SASS_LOD_LEVEL;

    struct words first = {0}, second = {0};
    append(&first, position->layer);
    for (unsigned axis = 0; axis < position->axis_count; axis++)
        append(&first, position->axes[axis]);
    append(&second, sample->level);
    append(&second, sample->offsets);
    return emit_texture(self, sample->opcode, sample->modifiers, joined(self, &first), joined(self, &second),
                        pair(self, position->handle, position->sampler));
}

/* What may follow the last required operand: offsets, and a depth to compare with. */
static void take_offsets(struct lowering *self, struct sample *sample, unsigned index)
{
    if (index >= operand_count(self))
        return;
    const struct ptx_operand *list = take_operand(self, index);
    if (list->kind != OPERAND_VECTOR || index + 1 < operand_count(self))
        refuse(self, "depth textures are not implemented");
    if (is_cube(&sample->position))
        reject(self, list, "a cube takes no offsets");
    const struct ptx_operand *given = at_least(self, list, sample->position.axis_count);
    unsigned bits = sample->opcode == SASS_TLD4 ? GATHER_OFFSET_BITS : OFFSET_BITS;
    sample->modifiers.flags |= SASS_AOFFI;
    sample->offsets = ZERO;
    for (unsigned axis = 0; axis < sample->position.axis_count; axis++) {
        datum offset = masked(self, read_operand(self, &given[axis], TYPE_S32), (1U << bits) - 1);
        sample->offsets = either(self, sample->offsets, shift_left(self, offset, ir_immediate(axis * bits)));
    }
}

static void write_texel(struct lowering *self, enum ptx_type type, datum texel)
{
    const struct ptx_operand *is_resident, *channels = split_pair(take_operand(self, 0), &is_resident);
    need(self, type == TYPE_F16X2 ? DOT_V2 : DOT_V4);
    if (is_among(type, HALF_TYPES)) {
        struct sass_modifiers packing = IR_WITH(0, SASS_F16, SASS_F32, .mode = SASS_PACK_AB);
        texel = pair(self, WORD(self, F2FP, packing, texel.words[1], texel.words[0]),
                     WORD(self, F2FP, packing, texel.words[3], texel.words[2]));
    }
    write_elements(self, channels, type, type == TYPE_F16X2 ? CHANNELS / 2 : CHANNELS, texel);
    if (is_resident)
        write_operand(self, is_resident, TYPE_PRED, ALWAYS); /* the driver has no sparse arrays */
}

void lower_texture(struct lowering *self)
{
    enum ptx_modifier mode = take_one(self, DOT_BASE, DOT_GRAD);
    enum ptx_type type = take_type(self, TEXEL_TYPES | TYPE_SET(F16) | TYPE_SET(F16X2));
    enum ptx_type coordinate_type = take_type(self, TYPE_SET(S32) | TYPE_SET(F32));
    bool by_index = coordinate_type == TYPE_S32;
    struct sample sample = {by_index           ? SASS_TLD
                            : mode == DOT_GRAD ? SASS_TXD
                                               : SASS_TEX,
                            IR_WITH(.type = SASS_F32), take_position(self, 1, coordinate_type)};
    if (by_index && is_cube(&sample.position))
        reject(self, NULL, "a direction has type .f32");
    unsigned next = 2;
    if (mode == DOT_LEVEL) {
        sample.level = source(self, next++, coordinate_type);
        sample.modifiers.flags = by_index ? SASS_CLAMP_LEVEL : 0;
    } else if (!by_index) {
        sample.level = float_like(self, ZERO, LEAST_LEVEL);
    }
    for (unsigned way = 0; way < 2 && mode == DOT_GRAD; way++) {
        const struct ptx_operand *given = at_least(self, take_operand(self, next++), sample.position.axis_count);
        for (unsigned axis = 0; axis < sample.position.axis_count; axis++)
            sample.gradients[axis][way] = read_operand(self, &given[axis], TYPE_F32);
    }
    take_offsets(self, &sample, next);
    write_texel(self, type, emit_sample(self, &sample));
}

void lower_gather(struct lowering *self)
{
    static const uint16_t channels[CHANNELS] = {DOT_R, DOT_G, DOT_B, DOT_A};
    unsigned channel = 0;
    while (channel < CHANNELS && !take(self, channels[channel]))
        channel++;
    enum ptx_type type = take_type(self, TEXEL_TYPES);
    struct sample sample = {SASS_TLD4, IR_WITH(.type = SASS_F32, .part = channel),
                            take_position(self, 1, take_type(self, TYPE_SET(F32)))};
    if (channel == CHANNELS || (sample.position.axis_count != 2 && !is_cube(&sample.position)))
        reject(self, NULL, "a gather takes .r, .g, .b or .a of planes or cubes");
    take_offsets(self, &sample, 2);
    write_texel(self, type, emit_sample(self, &sample));
}

void lower_texture_query(struct lowering *self)
{
    enum ptx_modifier query = need_one(self, DOT_WIDTH, DOT_ADDR_MODE_2);
    if (query > DOT_DEPTH)
        refuse(self, "only the width, height and depth of an object can be asked for");
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum level = self->opcode == PTX_TXQ && take(self, DOT_LEVEL) ? source(self, 2, TYPE_S32) : ZERO;
    result(self, type, sizes_of(self, handle_of(self, take_operand(self, 1)), level).words[query - DOT_WIDTH]);
}

/* ---- Surfaces ---- */

/* Here the layer comes last. */
static void emit_surface(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers, datum loaded,
                         datum stored)
{
    struct position position = take_position(self, opcode == SASS_SULD, TYPE_S32);
    if (is_cube(&position))
        reject(self, NULL, "a surface reaches the faces of a cube as layers");
    struct words coordinates = {0};
    for (unsigned axis = 0; axis < position.axis_count; axis++)
        append(&coordinates, position.axes[axis]);
    append(&coordinates, position.layer);
    modifiers.dimension = position.dimension;
    modifiers.submode = take(self, DOT_CLAMP)                            ? SASS_SURFACE_CLAMP
                        : need_one(self, DOT_TRAP, DOT_ZERO) == DOT_TRAP ? SASS_SURFACE_TRAP
                                                                         : SASS_SURFACE_IGNORE;
    emit(self, opcode, modifiers, &loaded, opcode == SASS_SULD,
         IR_LIST(joined(self, &coordinates), stored, position.handle));
}

/* With .b the first coordinate counts bytes. With .p it counts texels, and the surface's format applies. */
static bool take_formatted(struct lowering *self)
{
    if (self->opcode != PTX_SULD && take(self, DOT_P))
        return true;
    need(self, DOT_B);
    return false;
}

void lower_surface_access(struct lowering *self)
{
    bool loads = self->opcode == PTX_SULD, is_formatted = take_formatted(self);
    enum ptx_modifier cache = take_one(self, DOT_CA, DOT_WT);
    unsigned count = take_vector(self);
    enum ptx_type type = take_type(self, is_formatted ? TYPE_SET(B32) : BITS_TYPES | TYPE_SET(B8));
    unsigned bytes = access_bytes(self, type, count);
    if (count > CHANNELS)
        reject(self, NULL, "a texel has at most %d channels", CHANNELS);
    struct sass_modifiers modifiers = is_formatted ? IR_WITH(SASS_FORMATTED, .part = count - 1)
                                                   : IR_WITH(SASS_BYTE_ADDRESS, access_type(bytes, false));
    modifiers.order = cache == DOT_CG || cache == DOT_CV || cache == DOT_WT ? SASS_STRONG_SYS : SASS_STRONG_SM;
    modifiers.eviction = cache == DOT_CS ? SASS_EVICT_FIRST : SASS_EVICT_NORMAL;
    if (!loads) {
        emit_surface(self, SASS_SUST, modifiers, IR_NOTHING, read_elements(self, take_operand(self, 1), type, count));
        return;
    }
    datum words = new_words(self, divide_up(bytes, WORD_BYTES));
    emit_surface(self, SASS_SULD, modifiers, words, IR_NOTHING);
    write_elements(self, take_operand(self, 0), type, count, words);
}

void lower_surface_reduction(struct lowering *self)
{
    bool is_formatted = take_formatted(self);
    enum sass_atomic_mode mode = SASS_ATOMIC_ADD + (need_one(self, DOT_ADD, DOT_OR) - DOT_ADD);
    if (mode == SASS_ATOMIC_INC || mode == SASS_ATOMIC_DEC)
        reject(self, NULL, "a surface takes .add, .min, .max, .and or .or");
    enum ptx_type type =
        take_type(self, is_formatted ? WIDE_BITS_TYPES : TYPE_SET(B32) | WORD_INTEGER_TYPES | LONG_INTEGER_TYPES);
    struct sass_modifiers modifiers = {is_formatted ? 0 : SASS_BYTE_ADDRESS, access_type(type_bytes(type), false),
                                       .mode = mode, .order = SASS_STRONG_SYS};
    if ((mode == SASS_ATOMIC_MIN || mode == SASS_ATOMIC_MAX) && (is_formatted || is_signed(type))) {
        modifiers.type = type_words(type) == 1 ? SASS_S32 : SASS_S64;
        modifiers.flags |= is_formatted ? SASS_FORMATTED : 0; /* the format then gives the sign */
    }
    emit_surface(self, SASS_SURED, modifiers, IR_NOTHING, read_elements(self, take_operand(self, 1), type, 1));
}
