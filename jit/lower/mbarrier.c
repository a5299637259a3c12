/* Transaction barriers, and the stores that signal one. A barrier is a pair of words in shared memory that only SYNCS
 * touches. It counts arrivals up from 2^20 less the expected number; its top bit is the phase, and the lowest
 * tells its layout. The layouts differ only on later GPUs, where a barrier can carry a report. */
#include "jit/lower/lowering.h"

enum { COUNT_LIMIT = 1 << 20, EXPECTED_SHIFT = 1, PENDING_SHIFT = 11, PHASE_SHIFT = 31 };

static void emit_syncs(struct lowering *self, struct sass_modifiers modifiers, datum state, datum predicate,
                       struct address barrier, datum data)
{
    emit(self, SASS_SYNCS, modifiers, IR_LIST(state, predicate), IR_LIST(AT(barrier), data));
}

static void initialize(struct lowering *self, struct address barrier)
{
    datum start = subtract(self, ir_immediate(COUNT_LIMIT), source(self, 1, TYPE_U32));
    datum low = shift_left(self, start, ir_immediate(EXPECTED_SHIFT));
    low = either(self, low, ir_immediate(take_one(self, DOT_LAYOUT_0, DOT_LAYOUT_1) == DOT_LAYOUT_1));
    /* SYNCS has a cache, so a load sees the layout only if it is stored too. */
    if (module_uses(self->module->ptx, DOT_CHECK_LAYOUT))
        emit_store(self, barrier, IR_WITH(.type = SASS_U32), IR_NOTHING, low);
    /* Earlier stores to the place must land first. */
    emit(self, SASS_FENCE, IR_WITH(.mode = SASS_FENCE_ASYNC_SHARED), IR_EMPTY, IR_EMPTY);
    emit_syncs(self, IR_WITH(.mode = SASS_SYNCS_EXCH), IR_NOTHING, IR_NOTHING, barrier,
               pair(self, low, shift_left(self, start, ir_immediate(PENDING_SHIFT))));
}

static void check_layout(struct lowering *self, struct address barrier)
{
    datum low = new_word(self), wanted = ir_immediate(need_one(self, DOT_LAYOUT_0, DOT_LAYOUT_1) == DOT_LAYOUT_1);
    emit_load(self, barrier, IR_WITH(.type = SASS_U32, .order = SASS_STRONG_SM), IR_NOTHING, low);
    result(self, TYPE_PRED, compare(self, SASS_COMPARE_EQ, masked(self, low, 1), wanted, false));
}

/* SYNCS keeps its place among the block's shared accesses, so only a wider scope needs a fence. */
static struct ordering take_barrier_ordering(struct lowering *self, enum ptx_modifier usual)
{
    bool is_relaxed = take(self, DOT_RELAXED);
    if (!is_relaxed)
        take(self, usual);
    bool is_wide = take_one(self, DOT_CTA, DOT_CLUSTER) == DOT_CLUSTER;
    return (struct ordering){is_wide && !is_relaxed ? usual : DOT_RELAXED, DOT_CLUSTER};
}

/* The lanes of a warp arrive at once, and the low word says which did. Each takes those below it to have come first. */
static datum own_state(struct lowering *self, datum state, datum count)
{
    datum earlier = WORD(self, POPC, IR_PLAIN, both(self, low_word(state), read_special(self, SASS_SR_LTMASK)));
    datum high = multiply_add(self, shift_left(self, earlier, ir_immediate(PENDING_SHIFT)), count, high_word(state));
    return pair(self, low_word(state), high);
}

static void arrive(struct lowering *self, enum place place, bool drops)
{
    bool wants_state = take_operand(self, 0)->kind != OPERAND_SINK, expects = take(self, DOT_EXPECT_TX);
    if (wants_state && place == IN_CLUSTER)
        reject(self, take_operand(self, 0), "another block's barrier gives no state, so this must be _");
    struct sass_modifiers modifiers = {drops ? SASS_DROP : 0};
    modifiers.flags |= expects ? 0 : take_flag(self, DOT_NO_COMPLETE, SASS_NO_COMPLETE);
    bool has_count = expects || operand_count(self) > 2 || modifiers.flags & SASS_NO_COMPLETE;
    modifiers.mode = wants_state || place == IN_SHARED || modifiers.flags & SASS_NO_COMPLETE ? SASS_SYNCS_ARRIVE
                                                                                             : SASS_SYNCS_ARRIVE_RED;
    modifiers.submode = expects ? SASS_SYNCS_A1TR : has_count ? SASS_SYNCS_ART0 : SASS_SYNCS_A1T0;
    struct address barrier = shared_address(self, 1, place);
    datum count = has_count ? source(self, 2, TYPE_U32) : ZERO, state = wants_state ? new_words(self, 2) : IR_NOTHING;
    emit_release(self, take_barrier_ordering(self, DOT_RELEASE));
    emit_syncs(self, modifiers, state, IR_NOTHING, barrier, count);
    if (wants_state)
        result(self, TYPE_B64, modifiers.flags & SASS_NO_COMPLETE ? own_state(self, state, count) : state);
}

/* With no reports there is one kind of phase. */
static void test_phase(struct lowering *self, enum place place, bool may_wait)
{
    bool may_report = take_one(self, DOT_PRIMARY_PHASE, DOT_CONDITIONAL_PHASE) == DOT_PRIMARY_PHASE;
    const struct ptx_operand *has_report = NULL, *answer = take_operand(self, 0);
    answer = may_report ? split_pair(answer, &has_report) : answer;
    const struct ptx_operand *report =
        has_report && take_operand(self, 1)->kind != OPERAND_ADDRESS ? take_operand(self, 1) : NULL;
    unsigned next = report ? 2 : 1;
    struct address barrier = shared_address(self, next++, place);
    datum phase = take(self, DOT_PARITY) ? shift_left(self, source(self, next++, TYPE_U32), ir_immediate(PHASE_SHIFT))
                                         : high_word(source(self, next++, TYPE_B64));
    if (may_wait && operand_count(self) > next)
        source(self, next, TYPE_U32); /* a hint of how long to wait; the machine's own limit serves */
    datum is_over = new_predicate(self);
    emit_syncs(self, IR_WITH(.mode = may_wait ? SASS_SYNCS_TRYWAIT : SASS_SYNCS_PHASECHK), IR_NOTHING, is_over, barrier,
               phase);
    self->guard = is_over;
    emit_acquire(self, take_barrier_ordering(self, DOT_ACQUIRE));
    self->guard = IR_NOTHING;
    write_operand(self, answer, TYPE_PRED, is_over);
    if (has_report)
        write_operand(self, has_report, TYPE_PRED, NEVER);
    if (report)
        write_operand(self, report, TYPE_B8, ZERO);
}

void lower_mbarrier(struct lowering *self)
{
    take_type(self, TYPE_SET(B64));
    enum ptx_modifier operation = take(self, DOT_ARRIVE) ? DOT_ARRIVE : need_one(self, DOT_INIT, DOT_CHECK_LAYOUT);
    enum place place = operation == DOT_PENDING_COUNT ? IN_GENERIC : take_place(self);
    if (!sass_has(target_of(self), SASS_SYNCS)) {
        lower_mbarrier_by_atomics(self, operation, place);
        return;
    }
    switch (operation) {
    case DOT_INIT: initialize(self, shared_address(self, 0, place)); break;
    case DOT_INVAL:
        emit_syncs(self, IR_WITH(.mode = SASS_SYNCS_CCTL_IV), IR_NOTHING, IR_NOTHING, shared_address(self, 0, place),
                   IR_NOTHING);
        break;
    case DOT_ARRIVE:
    case DOT_ARRIVE_DROP: arrive(self, place, operation == DOT_ARRIVE_DROP); break;
    case DOT_TEST_WAIT:
    case DOT_TRY_WAIT: test_phase(self, place, operation == DOT_TRY_WAIT); break;
    case DOT_CHECK_LAYOUT: check_layout(self, shared_address(self, 1, place)); break;
    case DOT_PENDING_COUNT: {
        take(self, DOT_LAYOUT_0);
        datum counted = shift_right(self, high_word(source(self, 1, TYPE_B64)), ir_immediate(PENDING_SHIFT), false);
        result(self, TYPE_U32, subtract(self, ir_immediate(COUNT_LIMIT), masked(self, counted, COUNT_LIMIT - 1)));
        break;
    }
    default: {
        take_barrier_ordering(self, DOT_RELAXED);
        struct address barrier = shared_address(self, 0, place);
        emit_syncs(self,
                   IR_WITH(.mode = SASS_SYNCS_ARRIVE_RED,
                           .submode = operation == DOT_EXPECT_TX ? SASS_SYNCS_A0TR : SASS_SYNCS_A0TX),
                   IR_NOTHING, IR_NOTHING, barrier, source(self, 1, TYPE_U32));
    }
    }
}

/* Without .noinc the barrier waits for one more unit of work, which the end of the copies completes. */
void lower_arrive_after_copies(struct lowering *self)
{
    need(self, DOT_ARRIVE);
    take_type(self, TYPE_SET(B64));
    struct address barrier = shared_address(self, 0, take_place(self));
    bool is_arrival = take(self, DOT_NOINC);
    if (!sass_has(target_of(self), SASS_SYNCS)) {
        arrive_after_copies_by_atomics(self, barrier, is_arrival);
        return;
    }
    if (!is_arrival)
        emit_syncs(self, IR_WITH(.mode = SASS_SYNCS_ARRIVE_RED, .submode = SASS_SYNCS_A0T1), IR_NOTHING, IR_NOTHING,
                   barrier, ZERO);
    emit(self, SASS_ARRIVES, IR_WITH(.mode = is_arrival ? SASS_ARRIVES_ARVCNT : SASS_ARRIVES_TRANSCNT), IR_EMPTY,
         IR_LIST(AT(barrier)));
}

/* st.async and red.async */
void lower_signalling_store(struct lowering *self)
{
    need(self, DOT_COMPLETE_TX_BYTES);
    bool reduces = self->opcode == PTX_RED;
    take(self, reduces ? DOT_RELAXED : DOT_WEAK);
    take(self, DOT_CLUSTER);
    enum place place = take(self, DOT_SHARED_CLUSTER) ? IN_CLUSTER : IN_GENERIC;
    unsigned count = reduces ? 1 : take_vector(self);
    enum ptx_type type = take_type(self, reduces ? WORD_INTEGER_TYPES | TYPE_SET(B32) | LONG_INTEGER_TYPES
                                                 : WIDE_BITS_TYPES | WORD_INTEGER_TYPES | LONG_INTEGER_TYPES |
                                                       FLOAT_TYPES | TYPE_SET(B128));
    struct sass_modifiers modifiers = {.type = access_type(access_bytes(self, type, count), false)};
    if (reduces) {
        modifiers.mode =
            SASS_ATOMIC_ADD + (need_one(self, DOT_ADD, type_words(type) == 1 ? DOT_XOR : DOT_ADD) - DOT_ADD);
        modifiers.type = machine_type(type == TYPE_S64 ? TYPE_U64 : type);
    }
    datum to = flat_address(self, shared_address(self, 0, place)),
          value = read_elements(self, take_operand(self, 1), type, count);
    struct address places = {IN_CLUSTER, pair(self, to, flat_address(self, shared_address(self, 2, place)))};
    emit(self, reduces ? SASS_REDAS : SASS_STAS, modifiers, IR_EMPTY, IR_LIST(AT(places), value));
}
