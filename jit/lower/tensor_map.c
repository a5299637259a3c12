/* Kernels that write tensor maps. A map is 128 bytes in the copy engine's format, of which these are the fields. */
#include "jit/lower/lowering.h"

enum {
    MAP_BYTES = 128,
    MAX_AXIS = 4,
    ADDRESS_OFFSET = 0x00,
    FORMAT_OFFSET = 0x08,
    STRIDES_OFFSET = 0x0c,       /* in units of 16 bytes */
    STRIDE_TOPS_OFFSET = 0x1c,   /* four more bits of each */
    SIZES_OFFSET = 0x20,         /* each less 1 */
    ELEMENT_STEPS_OFFSET = 0x34, /* three bits each, less 1 */
    BOX_OFFSET = 0x37,           /* a byte each, less 1 */
    STRIDE_UNIT_SHIFT = 4,
    STRIDE_TOP_BITS = 4,
    ELEMENT_STEP_BITS = 3,
    FIRST_TENSOR_FLOAT = 11, /* this type and the next are f32 and f32.ftz, rounded to tf32 */
    PLAIN_FLOAT = 7,
    LAST_ELEMENT_TYPE = 12,
};

struct field {
    uint8_t offset, first_bit, bits;
};

static const struct field rank = {FORMAT_OFFSET, 4, 3}, element_type = {FORMAT_OFFSET, 7, 4},
                          interleave = {FORMAT_OFFSET, 11, 2}, swizzle = {FORMAT_OFFSET, 13, 2},
                          fills_with_nan = {FORMAT_OFFSET, 15, 1}, rounds_to_tensor_float = {FORMAT_OFFSET, 16, 1},
                          is_large = {FORMAT_OFFSET, 21, 1}, swizzle_extension = {FORMAT_OFFSET, 22, 1};

static void set_field(struct lowering *self, struct address map, struct field field, datum value)
{
    struct sass_modifiers access = {.type = access_type(MAX(field.bits, WORD_BITS) / 8, false)};
    map.offset += field.offset;
    if (field.bits < WORD_BITS) {
        datum old = new_word(self), mask = ir_immediate(((1U << field.bits) - 1) << field.first_bit);
        emit_load(self, map, access, IR_NOTHING, old);
        value = logic(self, (TABLE_A & ~TABLE_B) | (TABLE_C & TABLE_B), old, mask,
                      shift_left(self, value, ir_immediate(field.first_bit)));
    }
    emit_store(self, map, access, IR_NOTHING, value);
}

static void replace_axis_field(struct lowering *self, struct address map, enum ptx_modifier name, enum ptx_type type)
{
    unsigned axis = constant_of(self, take_operand(self, 1), 0, MAX_AXIS);
    datum value = source(self, 2, type);
    if (name == DOT_GLOBAL_STRIDE && axis == MAX_AXIS) /* five axes have four strides */
        return;
    if (name == DOT_GLOBAL_STRIDE) {
        value = shift_right(self, value, ir_immediate(STRIDE_UNIT_SHIFT), false);
        set_field(self, map, (struct field){STRIDES_OFFSET + axis * WORD_BYTES, 0, WORD_BITS}, low_word(value));
        set_field(self, map, (struct field){STRIDE_TOPS_OFFSET, axis * STRIDE_TOP_BITS, STRIDE_TOP_BITS},
                  high_word(value));
        return;
    }
    unsigned box_byte = BOX_OFFSET + axis;
    struct field field = name == DOT_GLOBAL_DIM ? (struct field){SIZES_OFFSET + axis * WORD_BYTES, 0, WORD_BITS}
                         : name == DOT_BOX_DIM
                             ? (struct field){align_down(box_byte, WORD_BYTES), box_byte % WORD_BYTES * 8, 8}
                             : (struct field){ELEMENT_STEPS_OFFSET, axis * ELEMENT_STEP_BITS, ELEMENT_STEP_BITS};
    set_field(self, map, field, subtract(self, value, ir_immediate(1)));
}

static datum choice(struct lowering *self, unsigned last)
{
    return ir_immediate(constant_of(self, take_operand(self, 1), 0, last));
}

static struct address take_map(struct lowering *self, unsigned index)
{
    need_specific_target(self);
    take_type(self, TYPE_SET(B1024));
    enum place place = take(self, DOT_GLOBAL) ? IN_GLOBAL : take(self, DOT_SHARED_CTA) ? IN_SHARED : IN_GENERIC;
    struct address map = address_of(self, take_operand(self, index), place);
    return (struct address){map.place, flat_address(self, map)};
}

/* A new address is in a small allocation unless the code says otherwise, as with ptxas. */
static void replace_allocation_class(struct lowering *self, struct address map)
{
    enum ptx_modifier class = take_one(self, DOT_SMALL_ALLOCATION, DOT_SAME_ALLOCATION);
    if (class != DOT_SAME_ALLOCATION)
        set_field(self, map, is_large, ir_immediate(class == DOT_LARGE_ALLOCATION));
}

static void query(struct lowering *self)
{
    need(self, DOT_IS_LARGE);
    struct address map = take_map(self, 1);
    datum word = new_word(self);
    map.offset += is_large.offset;
    emit_load(self, map, IR_WITH(.type = SASS_U32), IR_NOTHING, word);
    result(self, TYPE_PRED, compare(self, SASS_COMPARE_NE, masked(self, word, 1U << is_large.first_bit), ZERO, false));
}

static void replace(struct lowering *self)
{
    need(self, DOT_TILE);
    struct address map = take_map(self, 0);
    if (!peek_type(self) && (has(self, DOT_SMALL_ALLOCATION) || has(self, DOT_LARGE_ALLOCATION))) {
        replace_allocation_class(self, map);
        return;
    }
    enum ptx_modifier name = need_one(self, DOT_GLOBAL_ADDRESS, DOT_FILL_MODE);
    enum ptx_type type =
        take_type(self, name == DOT_GLOBAL_ADDRESS || name == DOT_GLOBAL_STRIDE ? TYPE_SET(B64) : TYPE_SET(B32));
    switch (name) {
    case DOT_GLOBAL_ADDRESS:
        set_field(self, map, (struct field){ADDRESS_OFFSET, 0, 2 * WORD_BITS}, source(self, 1, type));
        replace_allocation_class(self, map);
        break;
    case DOT_RANK: set_field(self, map, rank, source(self, 1, type)); break;
    case DOT_INTERLEAVE_LAYOUT: set_field(self, map, interleave, choice(self, 2)); break;
    case DOT_FILL_MODE: set_field(self, map, fills_with_nan, choice(self, 1)); break;
    case DOT_SWIZZLE_MODE:
        set_field(self, map, swizzle, choice(self, 3));
        set_field(self, map, swizzle_extension, ZERO);
        break;
    case DOT_ELEMTYPE: {
        datum code = choice(self, LAST_ELEMENT_TYPE);
        if (code.number >= FIRST_TENSOR_FLOAT) {
            set_field(self, map, rounds_to_tensor_float, ir_immediate(1));
            code.number -= FIRST_TENSOR_FLOAT - PLAIN_FLOAT;
        }
        set_field(self, map, element_type, code);
        break;
    }
    default: replace_axis_field(self, map, name, type);
    }
}

/* Each lane sends one word. An atomic goes straight to L2, where the copy engine looks. */
static void publish(struct lowering *self)
{
    static const uint16_t needed[] = {DOT_CP_FENCEPROXY, DOT_GLOBAL, DOT_SHARED_CTA, DOT_TENSORMAP_GENERIC,
                                      DOT_RELEASE,       DOT_SYNC,   DOT_ALIGNED};
    for (unsigned index = 0; index < COUNT_OF(needed); index++)
        need(self, needed[index]);
    enum ptx_modifier scope = need_one(self, DOT_CTA, DOT_SYS);
    enum sass_order order = strong_order(MAX(scope, DOT_GPU));
    constant_of(self, take_operand(self, 2), MAP_BYTES, MAP_BYTES);
    struct address to = address_of(self, take_operand(self, 0), IN_GLOBAL), from = shared_address(self, 1, IN_SHARED);
    datum place = multiply(self, read_special(self, SASS_SR_LANEID), ir_immediate(WORD_BYTES)), word = new_word(self);
    to.base = add(self, to.base, ir_extend(&self->builder, place, false));
    emit(self, SASS_WARPSYNC, IR_PLAIN, IR_EMPTY, IR_LIST(IR_NOTHING, IR_NOTHING, IR_NOTHING, ALL_ONES))->flags |=
        IR_MEMBERS;
    emit_load(self, (struct address){IN_SHARED, add(self, flat_address(self, from), place)}, IR_WITH(.type = SASS_U32),
              IR_NOTHING, word);
    emit(self, SASS_ATOMG, IR_WITH(SASS_E, SASS_U32, .mode = SASS_ATOMIC_EXCH, .order = order), IR_EMPTY,
         IR_LIST(AT(to), word));
    if (scope == DOT_SYS)
        emit_membar(self, SASS_MEMBAR_ALL, scope);
}

void lower_tensor_map(struct lowering *self)
{
    (take(self, DOT_REPLACE) ? replace : take(self, DOT_QUERY) ? query : publish)(self);
}

void lower_prefetch_tensor_map(struct lowering *self)
{
    enum place place = take(self, DOT_PARAM) ? IN_PARAMETER : take(self, DOT_CONST) ? IN_CONSTANT : IN_GENERIC;
    struct address map = address_of(self, take_operand(self, 0), place);
    datum generic = to_generic(self, map.place, flat_address(self, map));
    struct ir_block *end = begin_guard(self);
    emit(self, SASS_UTMACCTL, IR_WITH(.mode = SASS_CCTL_PF2), IR_EMPTY, IR_LIST(generic));
    end_guard(self, end);
}
