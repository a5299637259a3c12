/* mbarriers where there is no SYNCS. The high word counts arrivals up to 2^31, and so carries into its top bit, the
 * phase. ATOMS.ARRIVE then restarts the count from the low word, which is 2^30 less the expected number. */
#include "jit/lower/lowering.h"

enum { EXPECTED_BIAS = 1 << 30, PHASE_SHIFT = 31 };

static struct address high_word_of(struct address barrier)
{
    barrier.offset += WORD_BYTES;
    return barrier;
}

static void add_to(struct lowering *self, struct address word, datum addend, datum old)
{
    emit(self, SASS_ATOMS, IR_WITH(.mode = SASS_ATOMIC_ADD, .type = SASS_U32), IR_LIST(old), IR_LIST(AT(word), addend));
}

static void arrive(struct lowering *self, struct address barrier, bool drops)
{
    bool completes = !take(self, DOT_NO_COMPLETE);
    if (completes && operand_count(self) > 2)
        need_target(self, PTX_SM_90);
    datum count = completes ? ir_immediate(1) : source(self, 2, TYPE_U32), state = new_words(self, 2);
    take(self, DOT_RELEASE);
    take(self, DOT_CTA);
    emit_release(self, (struct ordering){DOT_RELEASE, DOT_CTA});
    if (drops)
        add_to(self, barrier, count, IR_NOTHING);
    if (completes) {
        emit(self, SASS_ATOMS, IR_WITH(.mode = SASS_ATOMIC_ARRIVE, .type = SASS_U64), IR_LIST(state),
             IR_LIST(AT(barrier)));
    } else {
        add_to(self, high_word_of(barrier), count, high_word(state));
        state = pair(self, ZERO, high_word(state));
    }
    if (take_operand(self, 0)->kind != OPERAND_SINK)
        result(self, TYPE_B64, state);
}

static void test_phase(struct lowering *self, struct address barrier)
{
    datum phase = take(self, DOT_PARITY) ? shift_left(self, source(self, 2, TYPE_U32), ir_immediate(PHASE_SHIFT))
                                         : high_word(source(self, 2, TYPE_B64));
    datum now = new_word(self);
    take(self, DOT_ACQUIRE);
    take(self, DOT_CTA);
    emit_load(self, high_word_of(barrier), IR_WITH(.type = SASS_U32, .order = SASS_STRONG_SM), IR_NOTHING, now);
    emit_acquire(self, (struct ordering){DOT_ACQUIRE, DOT_CTA});
    result(self, TYPE_PRED,
           compare(self, SASS_COMPARE_LT, logic(self, TABLE_A ^ TABLE_B, now, phase, ZERO), ZERO, true));
}

void lower_mbarrier_by_atomics(struct lowering *self, enum ptx_modifier operation, enum place place)
{
    if (operation == DOT_INIT) {
        take(self, DOT_LAYOUT_0);
        datum count = source(self, 1, TYPE_U32);
        emit_store(self, shared_address(self, 0, place), IR_WITH(.type = SASS_U64), IR_NOTHING,
                   pair(self, subtract(self, ir_immediate(EXPECTED_BIAS), count),
                        subtract(self, ir_immediate(1U << PHASE_SHIFT), count)));
    } else if (operation == DOT_INVAL) {
        shared_address(self, 0, place);
    } else if (operation == DOT_PENDING_COUNT) {
        take(self, DOT_LAYOUT_0);
        result(self, TYPE_U32,
               subtract(self, ir_immediate(1U << PHASE_SHIFT),
                        masked(self, high_word(source(self, 1, TYPE_B64)), INT32_MAX)));
    } else if (operation == DOT_TEST_WAIT) {
        test_phase(self, shared_address(self, 1, place));
    } else {
        arrive(self, shared_address(self, 1, place), operation == DOT_ARRIVE_DROP);
    }
}

void arrive_after_copies_by_atomics(struct lowering *self, struct address barrier, bool is_arrival)
{
    if (!is_arrival)
        add_to(self, high_word_of(barrier), ALL_ONES, IR_NOTHING);
    emit(self, SASS_ARRIVES, IR_WITH(.mode = SASS_ARRIVES_ARVCNT), IR_EMPTY, IR_LIST(AT(barrier)));
}
