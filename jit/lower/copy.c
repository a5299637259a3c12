/* cp.async: a thread's copy from global to shared memory, and the bulk and tensor copies of the copy engine. */
#include "jit/lower/lowering.h"

enum {
    MOST_PENDING_GROUPS = 63,
    BULK_UNIT_SHIFT = 4, /* a bulk size counts 16 bytes */
    MAX_RANK = 5,
    IM2COL_OUTER_DIMENSIONS = 2, /* channels and batch, which have no offset */
};

void wait_for_groups(struct lowering *self, int64_t most_pending)
{
    emit(self, SASS_DEPBAR, IR_WITH(.mode = SASS_DEPBAR_LE), IR_EMPTY,
         IR_LIST(ir_immediate(IR_ASYNC_SCOREBOARD), ir_immediate(MIN(most_pending, MOST_PENDING_GROUPS))));
}

static bool manage_groups(struct lowering *self, bool is_bulk)
{
    enum ptx_modifier operation = take_one(self, DOT_COMMIT_GROUP, is_bulk ? DOT_WAIT_GROUP : DOT_WAIT_ALL);
    if (!operation)
        return false;
    if (operation != DOT_WAIT_GROUP)
        emit(self, is_bulk ? SASS_UTMACMDFLUSH : SASS_LDGDEPBAR, IR_PLAIN, IR_EMPTY, IR_EMPTY);
    if (operation != DOT_COMMIT_GROUP)
        wait_for_groups(self, operation == DOT_WAIT_ALL ? 0 : constant_of(self, take_operand(self, 0), 0, INT32_MAX));
    if (is_bulk && operation == DOT_WAIT_GROUP && !take(self, DOT_READ) && !take(self, DOT_RESTRICT_ASYNC))
        emit_acquire(self, (struct ordering){DOT_ACQUIRE, DOT_GPU});
    return true;
}

/* The source is aligned, so the low bits of its address are free to count the bytes that are zeros instead. */
static datum limit_source(struct lowering *self, struct address *from, unsigned bytes, datum *zeros)
{
    const struct ptx_operand *limit = take_operand(self, 3);
    if (limit->kind == OPERAND_REGISTER && limit->symbol->type == TYPE_PRED)
        return ir_inverted(read_operand(self, limit, TYPE_PRED));
    datum read = read_operand(self, limit, TYPE_U32);
    if (limit->kind == OPERAND_INTEGER && constant_of(self, limit, 0, bytes) == bytes)
        return IR_NOTHING;
    *zeros = masked(self, negative(self, read), bytes - 1);
    from->base = add(self, from->base, ir_extend(&self->builder, *zeros, false));
    return compare(self, SASS_COMPARE_NE, read, ZERO, false);
}

static void copy_for_thread(struct lowering *self)
{
    bool bypasses = need_one(self, DOT_CA, DOT_CG) == DOT_CG;
    need_one(self, DOT_SHARED, DOT_SHARED_CTA);
    need(self, DOT_GLOBAL);
    struct address to = shared_address(self, 0, IN_SHARED), from = address_of(self, take_operand(self, 1), IN_GLOBAL);
    unsigned bytes =
        constant_of(self, take_operand(self, 2), bypasses ? MAX_ACCESS_BYTES : WORD_BYTES, MAX_ACCESS_BYTES);
    if (!is_power_of_two(bytes))
        reject(self, take_operand(self, 2), "a copy has 4, 8 or 16 bytes");
    struct sass_modifiers modifiers = {SASS_E | (bypasses ? SASS_BYPASS : 0), access_type(bytes, false),
                                       .prefetch = take_prefetch(self)};
    const struct ptx_operand *last = &self->instruction->operands[operand_count(self) - 1];
    bool has_policy =
        has(self, DOT_L2_CACHE_HINT) && operand_count(self) > 3 &&
        (operand_count(self) > 4 || last->kind != OPERAND_REGISTER || type_words(last->symbol->type) == 2);
    datum zeros = IR_NOTHING;
    datum reads = operand_count(self) > 3U + has_policy ? limit_source(self, &from, bytes, &zeros) : IR_NOTHING;
    modifiers.flags |= zeros.kind != IR_NONE ? SASS_ZFILL : 0;
    datum policy = take_policy(self, operand_count(self) - has_policy);
    emit(self, SASS_LDGSTS, modifiers, IR_EMPTY,
         IR_LIST(AT_WITH(from, policy), to.base, ir_immediate(to.offset), reads, IR_NOTHING, zeros));
}

static datum flat_operand(struct lowering *self, unsigned index, enum place place)
{
    return flat_address(self, place == IN_GLOBAL ? address_of(self, take_operand(self, index), place)
                                                 : shared_address(self, index, place));
}

/* What bulk and tensor copies have in common. */
struct bulk {
    enum place to, from; /* a prefetch goes to IN_GENERIC */
    bool reduces;
    struct sass_modifiers modifiers;
};

static struct bulk take_bulk(struct lowering *self)
{
    struct bulk bulk = {.reduces = take(self, DOT_REDUCE)};
    if (!bulk.reduces && take(self, DOT_PREFETCH)) {
        need(self, DOT_L2);
        need(self, DOT_GLOBAL);
        bulk.from = IN_GLOBAL;
        return bulk;
    }
    bulk.to = take_place(self);
    bulk.from = take_place(self);
    bool loads = bulk.from == IN_GLOBAL && !bulk.reduces && (bulk.to == IN_SHARED || bulk.to == IN_CLUSTER);
    if (!loads && !(bulk.from == IN_SHARED && (bulk.to == IN_GLOBAL || bulk.to == IN_CLUSTER)))
        reject(self, NULL, "there is no such copy between these state spaces");
    need(self, bulk.to == IN_GLOBAL ? DOT_BULK_GROUP : DOT_COMPLETE_TX_BYTES);
    if (bulk.reduces)
        bulk.modifiers.submode = SASS_ATOMIC_ADD + (need_one(self, DOT_ADD, DOT_XOR) - DOT_ADD);
    if (loads && bulk.to == IN_CLUSTER)
        bulk.modifiers.flags = take_one(self, DOT_MULTICAST, DOT_MULTICAST_16) ? SASS_MULTICAST : 0;
    return bulk;
}

/* A strong copy moves each 16 bytes at once. */
static enum sass_order take_bulk_order(struct lowering *self, bool reduces)
{
    if ((!reduces && take(self, DOT_WEAK)) || !take(self, DOT_RELAXED))
        return SASS_WEAK;
    if (!reduces)
        take_type(self, TYPE_SET(B128));
    return strong_order(need_one(self, DOT_CTA, DOT_SYS));
}

/* Where the copy engine reaches only its own block, a copy to another stops the kernel. */
static datum checked_destination(struct lowering *self, const struct bulk *bulk, datum to)
{
    enum { RANK_SHIFT = 24 };
    if (bulk->to != IN_CLUSTER || target_has(target_of(self), TARGET_COPIES_TO_OTHER_BLOCKS))
        return to;
    if (bulk->modifiers.flags & SASS_MULTICAST)
        refuse(self, "this GPU has no multicast, and the compiler does not emulate it");
    datum rank = shift_right(self, to, ir_immediate(RANK_SHIFT), false);
    struct ir_block *end =
        begin_if(self, compare(self, SASS_COMPARE_NE, rank, read_special(self, SASS_SR_CGACTAID), false));
    emit(self, SASS_BPT, IR_WITH(.mode = SASS_BPT_TRAP), IR_EMPTY, IR_LIST(ir_immediate(IR_TRAP_CODE)));
    end_guard(self, end);
    return to;
}

static void copy_bytes(struct lowering *self, struct bulk bulk)
{
    bool prefetches = bulk.to == IN_GENERIC;
    unsigned next = 0;
    datum to = prefetches ? IR_NOTHING : checked_destination(self, &bulk, flat_operand(self, next++, bulk.to)),
          from = flat_operand(self, next++, bulk.from);
    datum units = shift_right(self, source(self, next++, TYPE_U32), ir_immediate(BULK_UNIT_SHIFT), false);
    /* The bytes to ignore at each end lie in the same 16 as a valid one, so reading them cannot fault. */
    if (bulk.to == IN_SHARED && take(self, DOT_IGNORE_OOB)) {
        source(self, next++, TYPE_U32);
        source(self, next++, TYPE_U32);
    }
    if (!prefetches)
        bulk.modifiers.order = take_bulk_order(self, bulk.reduces);
    if (!prefetches && bulk.to != IN_GLOBAL)
        to = pair(self, to, flat_operand(self, next++, bulk.to));
    datum blocks = bulk.modifiers.flags & SASS_MULTICAST ? source(self, next++, TYPE_B16) : ZERO;
    if (!prefetches)
        bulk.modifiers.mode = bulk.from == IN_GLOBAL ? SASS_BULK_SHARED_FROM_GLOBAL
                              : bulk.to == IN_GLOBAL ? SASS_BULK_GLOBAL_FROM_SHARED
                                                     : SASS_BULK_SHARED_FROM_SHARED;
    if (bulk.reduces) {
        uint64_t types = WIDE_BITS_TYPES | WORD_INTEGER_TYPES | LONG_INTEGER_TYPES;
        bulk.modifiers.type = machine_type(
            take_type(self, types | (bulk.to == IN_GLOBAL ? FLOAT_TYPES | TYPE_SET(F16) | TYPE_SET(BF16) : 0)));
        take(self, DOT_NOFTZ);
    }
    emit(self,
         prefetches     ? SASS_UBLKPF
         : bulk.reduces ? SASS_UBLKRED
                        : SASS_UBLKCP,
         bulk.modifiers, IR_EMPTY,
         IR_LIST(to, from, permute(self, units, blocks, PICK_LOW_HALVES), take_policy(self, next)));
}

/* The offsets share 16 bits. */
static datum pack_offsets(struct lowering *self, unsigned index, unsigned count)
{
    const struct ptx_operand *offsets = elements_of(self, take_operand(self, index), count);
    unsigned bits = HALF_BITS / count;
    datum packed = ZERO;
    for (unsigned axis = 0; axis < count; axis++) {
        datum offset = masked(self, read_operand(self, &offsets[axis], TYPE_B16), (1U << bits) - 1);
        packed = either(self, packed, shift_left(self, offset, ir_immediate(axis * bits)));
    }
    return packed;
}

static void copy_tensor(struct lowering *self, struct bulk bulk)
{
    bool prefetches = bulk.to == IN_GENERIC, stores = bulk.to == IN_GLOBAL, loads = !prefetches && !stores;
    unsigned rank = 1 + (need_one(self, DOT_1D, DOT_5D) - DOT_1D);
    bulk.modifiers.dimension = SASS_1D + rank - 1;
    if (!take(self, DOT_TILE) && rank > IM2COL_OUTER_DIMENSIONS)
        bulk.modifiers.flags |= take_flag(self, stores ? DOT_IM2COL_NO_OFFS : DOT_IM2COL, SASS_IM2COL);
    const struct ptx_operand *tensor = take_operand(self, loads);
    if (tensor->kind != OPERAND_COORDINATES || tensor->count != 2 || (loads && bulk.from != IN_GLOBAL))
        reject(self, tensor, "a tensor map and its coordinates are needed here, as in [map, {x, y}]");
    datum map = flat_address(self, address_of(self, tensor->elements, IN_GENERIC));

    datum box[2 + MAX_RANK] = {ZERO, ZERO}; /* the place in shared memory, the barrier if any, and the coordinates */
    unsigned width = stores ? 1 : 2, next = prefetches ? 1 : stores ? 2 : 3;
    if (!prefetches)
        box[0] = checked_destination(self, &bulk, flat_operand(self, stores, IN_CLUSTER));
    if (loads)
        box[1] = flat_operand(self, 2, bulk.to);
    const struct ptx_operand *coordinates = elements_of(self, &tensor->elements[1], rank);
    for (unsigned axis = 0; axis < rank; axis++)
        box[width++] = read_operand(self, &coordinates[axis], TYPE_S32);

    datum extra = IR_NOTHING;
    if (!stores && bulk.modifiers.flags & (SASS_IM2COL | SASS_MULTICAST)) {
        extra = bulk.modifiers.flags & SASS_IM2COL ? pack_offsets(self, next++, rank - IM2COL_OUTER_DIMENSIONS) : ZERO;
        extra = permute(self, extra, bulk.modifiers.flags & SASS_MULTICAST ? source(self, next++, TYPE_B16) : ZERO,
                        PICK_LOW_HALVES);
    }
    emit(self,
         prefetches     ? SASS_UTMAPF
         : loads        ? SASS_UTMALDG
         : bulk.reduces ? SASS_UTMAREDG
                        : SASS_UTMASTG,
         bulk.modifiers, IR_EMPTY,
         IR_LIST(ir_vector(self->builder.function, box, width), map, extra, take_policy(self, next)));
}

void lower_async_copy(struct lowering *self)
{
    need(self, DOT_ASYNC);
    bool is_bulk = take(self, DOT_BULK);
    if (is_bulk) { /* the copy engine's instructions are a warp's, so their guards are branches */
        struct ir_block *end = begin_guard(self);
        if (!manage_groups(self, true))
            (take(self, DOT_TENSOR) ? copy_tensor : copy_bytes)(self, take_bulk(self));
        end_guard(self, end);
    } else if (take(self, DOT_MBARRIER)) {
        lower_arrive_after_copies(self);
    } else if (!manage_groups(self, false)) {
        copy_for_thread(self);
    }
}
