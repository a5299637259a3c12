/* atom and red. L2 does nearly every operation itself. Shared memory does those on 32-bit integers, and exchanges;
 * the rest, and anything on 16 bits, is a loop around a compare-and-swap. */
#include "jit/lower/lowering.h"

struct atomic {
    enum sass_atomic_mode mode;
    enum ptx_type type;
    enum sass_order order;
    unsigned bytes; /* of the whole vector */
    struct address address;
    datum operand, replacement, policy; /* for a compare-and-swap the operand is what is compared */
    bool wants_result, is_awaited, flushes;
};

static uint64_t types_of_operation(enum sass_atomic_mode mode, bool is_vector)
{
    if (is_vector)
        return mode == SASS_ATOMIC_ADD ? HALF_TYPES | TYPE_SET(F32) : mode <= SASS_ATOMIC_MAX ? HALF_TYPES : 0;
    switch (mode) {
    case SASS_ATOMIC_ADD: return WORD_INTEGER_TYPES | LONG_INTEGER_TYPES | FLOAT_TYPES | HALF_TYPES;
    case SASS_ATOMIC_MIN:
    case SASS_ATOMIC_MAX: return WORD_INTEGER_TYPES | LONG_INTEGER_TYPES;
    case SASS_ATOMIC_INC:
    case SASS_ATOMIC_DEC: return TYPE_SET(U32);
    case SASS_ATOMIC_EXCH: return WIDE_BITS_TYPES | TYPE_SET(B128);
    case SASS_ATOMIC_CAS: return BITS_TYPES | TYPE_SET(B128);
    default: return WIDE_BITS_TYPES;
    }
}

/* PTX says that a sum of f32 flushes subnormals in global memory unless it has .noftz, and keeps them in shared memory.
 */
static struct sass_modifiers modifiers_of(const struct atomic *atomic)
{
    struct sass_modifiers modifiers = {.type = access_type(atomic->bytes, false), .mode = atomic->mode};
    unsigned doublings = __builtin_ctz(atomic->bytes / WORD_BYTES);
    if (is_among(atomic->type, HALF_TYPES))
        modifiers.type = half_pair_type(atomic->type) + doublings;
    else if (atomic->type == TYPE_F32)
        modifiers.type = doublings ? SASS_F32X2 + doublings - 1 : SASS_F32;
    else if (atomic->type == TYPE_F64 || atomic->mode == SASS_ATOMIC_MIN || atomic->mode == SASS_ATOMIC_MAX)
        modifiers.type = machine_type(atomic->type);
    if (atomic->address.place != IN_SHARED) {
        modifiers.flags = SASS_E | (atomic->flushes ? SASS_FTZ : 0);
        modifiers.order = atomic->order;
    }
    return modifiers;
}

/* Gives what was there. Of a generic address, `was_done` says whether its memory could do the operation. */
static datum emit_atomic(struct lowering *self, const struct atomic *atomic, datum was_done)
{
    enum place place = atomic->address.place;
    datum old = atomic->wants_result ? new_words(self, atomic->bytes / WORD_BYTES) : IR_NOTHING;
    datum policy = place == IN_SHARED || atomic->mode == SASS_ATOMIC_CAS ? IR_NOTHING : atomic->policy;
    enum sass_opcode opcode = place == IN_SHARED ? SASS_ATOMS : place == IN_GENERIC ? SASS_ATOM : SASS_ATOMG;
    if (place == IN_GLOBAL && !atomic->wants_result && atomic->mode < SASS_ATOMIC_EXCH)
        opcode = SASS_REDG;
    emit(self, opcode, modifiers_of(atomic), IR_LIST(old, was_done),
         IR_LIST(AT_WITH(atomic->address, policy), atomic->operand, atomic->replacement))
        ->flags |= atomic->is_awaited ? IR_AWAITED : 0;
    return old;
}

static datum are_equal(struct lowering *self, datum a, datum b)
{
    datum equal = compare(self, SASS_COMPARE_EQ, low_word(a), low_word(b), false);
    for (unsigned index = 1; index < ir_width(&a); index++)
        equal = both(self, equal, compare(self, SASS_COMPARE_EQ, ir_word(a, index), ir_word(b, index), false));
    return equal;
}

/* What the operation leaves in memory. 32-bit integers never come here. */
static datum updated(struct lowering *self, const struct atomic *atomic, datum old)
{
    datum operand = atomic->operand;
    switch (atomic->mode) {
    case SASS_ATOMIC_ADD:
        if (is_among(atomic->type, HALF_TYPES))
            return WORD(self, HADD2, IR_WITH(.type = half_pair_type(atomic->type)), old, operand);
        return is_float(atomic->type) ? float_add(self, IR_PLAIN, old, operand) : add(self, old, operand);
    case SASS_ATOMIC_MIN:
    case SASS_ATOMIC_MAX: return extreme(self, old, operand, is_signed(atomic->type), atomic->mode == SASS_ATOMIC_MIN);
    case SASS_ATOMIC_AND: return both(self, old, operand);
    case SASS_ATOMIC_OR: return either(self, old, operand);
    case SASS_ATOMIC_XOR: return differ(self, old, operand);
    case SASS_ATOMIC_EXCH: return operand;
    default: return choose(self, are_equal(self, old, extended(self, operand, atomic->type)), atomic->replacement, old);
    }
}

/* A half is updated within its word. `shift` becomes its place there. */
static struct address enclosing_word(struct lowering *self, struct address address, datum *shift)
{
    datum flat = flat_address(self, address), aligned = masked(self, low_word(flat), ~sizeof(uint16_t) & UINT32_MAX);
    *shift = shift_left(self, masked(self, low_word(flat), sizeof(uint16_t)), ir_immediate(3));
    return (struct address){address.place, is_long(flat) ? pair(self, aligned, high_word(flat)) : aligned};
}

static datum half_of(struct lowering *self, datum word, datum shift)
{
    return masked(self, shift_right(self, word, shift, false), UINT16_MAX);
}

static datum swap_in_loop(struct lowering *self, const struct atomic *atomic)
{
    bool is_half = atomic->bytes < WORD_BYTES;
    datum shift = ZERO;
    struct atomic swap = {SASS_ATOMIC_CAS,
                          TYPE_B32,
                          atomic->order,
                          MAX(atomic->bytes, WORD_BYTES),
                          is_half ? enclosing_word(self, atomic->address, &shift) : atomic->address,
                          .wants_result = true};
    struct sass_modifiers access = {.type = access_type(swap.bytes, false), .order = atomic->order};
    datum old = swap.operand = new_words(self, swap.bytes / WORD_BYTES);
    struct ir_block *again = new_block(self);
    enter_block(self, again);
    emit_load(self, swap.address, access, IR_NOTHING, old);
    swap.replacement = updated(self, atomic, is_half ? half_of(self, old, shift) : old);
    if (is_half)
        swap.replacement =
            logic(self, (TABLE_A & TABLE_B) | (TABLE_C & ~TABLE_B), shift_left(self, swap.replacement, shift),
                  shift_left(self, ir_immediate(UINT16_MAX), shift), old);

    if (swap.address.place == IN_SHARED) { /* this form lets one lane of each bank try, and says whether it won */
        swap.mode = SASS_ATOMIC_CAST_SPIN;
        branch_if(
            self,
            compare(self, SASS_COMPARE_NE, low_word(emit_atomic(self, &swap, IR_NOTHING)), ir_immediate(1), false),
            again);
    } else if (swap.address.place == IN_GLOBAL) {
        branch_if(self, ir_inverted(are_equal(self, emit_atomic(self, &swap, IR_NOTHING), old)), again);
    } else { /* only local memory refuses, and no other thread is there */
        datum was_done = new_predicate(self), seen = emit_atomic(self, &swap, was_done);
        branch_if(self, both(self, was_done, ir_inverted(are_equal(self, seen, old))), again);
        self->guard = ir_inverted(was_done);
        emit_store(self, swap.address, access, IR_NOTHING, swap.replacement);
        self->guard = IR_NOTHING;
    }
    return is_half ? half_of(self, old, shift) : old;
}

static datum perform(struct lowering *self, const struct atomic *atomic)
{
    bool is_simple = atomic->bytes == WORD_BYTES && !is_float(atomic->type);
    bool is_exchange = atomic->mode >= SASS_ATOMIC_EXCH;
    enum place place = atomic->address.place;
    if (atomic->bytes < WORD_BYTES || (place == IN_SHARED && !is_simple && !is_exchange))
        return swap_in_loop(self, atomic);
    if (place != IN_GENERIC || is_simple)
        return emit_atomic(self, atomic, IR_NOTHING);
    datum was_done = new_predicate(self), old = emit_atomic(self, atomic, was_done);
    struct ir_block *end = begin_if(self, ir_inverted(was_done));
    datum seen = swap_in_loop(self, atomic);
    if (atomic->wants_result)
        assign(self, old, seen);
    enter_block(self, end);
    return old;
}

static enum place take_atomic_place(struct lowering *self, bool is_vector)
{
    enum place place = take_place(self);
    if (place != IN_GENERIC && place != IN_GLOBAL && (is_vector || (place != IN_SHARED && place != IN_CLUSTER)))
        reject(self, NULL, "this state space has no such atomic operation");
    return is_vector ? IN_GLOBAL : place;
}

void lower_atomic(struct lowering *self)
{
    bool has_result = self->opcode == PTX_ATOM;
    struct ordering ordering = {take_one(self, DOT_RELAXED, DOT_ACQ_REL), take_one(self, DOT_CTA, DOT_SYS)};
    unsigned count = take_vector(self), next = has_result;
    struct atomic atomic = {SASS_ATOMIC_ADD + (need_one(self, DOT_ADD, has_result ? DOT_CAS : DOT_XOR) - DOT_ADD)};
    atomic.type = take_type(self, types_of_operation(atomic.mode, count > 1));
    atomic.order = strong_order(ordering.scope);
    atomic.bytes = access_bytes(self, atomic.type, count);
    if (is_among(atomic.type, HALF_TYPES))
        need(self, DOT_NOFTZ);
    atomic.flushes = atomic.type == TYPE_F32 && !take(self, DOT_NOFTZ);
    if (count > 1 || atomic.type == TYPE_B128 || (atomic.type == TYPE_F32 && !atomic.flushes))
        need_target(self, PTX_SM_90);

    enum place place = take_atomic_place(self, count > 1);
    atomic.address = generic_for_cluster(self, address_of(self, take_operand(self, next++), place));
    atomic.operand = read_elements(self, take_operand(self, next++), atomic.type, count);
    if (atomic.mode == SASS_ATOMIC_CAS)
        atomic.replacement = source(self, next++, atomic.type);
    atomic.policy = take_policy(self, next);
    bool keeps_result = has_result && take_operand(self, 0)->kind != OPERAND_SINK;
    atomic.is_awaited = has_result && (acquires(ordering) || may_meet_fence(self));
    atomic.wants_result = keeps_result || atomic.is_awaited;

    emit_release(self, ordering);
    datum old = perform(self, &atomic);
    emit_acquire(self, ordering);
    if (keeps_result)
        write_elements(self, take_operand(self, 0), atomic.type, count, old);
}
