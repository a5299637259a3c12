/* Barriers, and what the lanes of a warp do together. */
#include "jit/lower/lowering.h"

enum { BARRIER_COUNT = 16, LANE_MASK = 0x1f, SHUFFLE_CLAMP_MASK = 0x1f1f };
enum { FIRST_TARGET_WITHOUT_LOCKSTEP = 70, LAST_VERSION_WITH_LOCKSTEP = 63 };

/* `members` is IR_NOTHING for whichever lanes are there. */
static void emit_together(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers,
                          const datum *results, unsigned result_count, datum a, datum b, datum c, datum members)
{
    struct ir_instruction *instruction =
        emit(self, opcode, modifiers, results, result_count, IR_LIST(a, b, c, members));
    instruction->flags |= members.kind == IR_NONE ? 0 : IR_MEMBERS;
}

static void emit_barrier(struct lowering *self, enum sass_opcode opcode, unsigned mode, bool is_aligned, datum number,
                         datum threads, datum vote)
{
    bool is_blocking = mode != SASS_BAR_ARV && target_has(target_of(self), TARGET_BLOCKS_AT_BARRIERS);
    emit_together(self, opcode, IR_WITH(.mode = mode, .flags = is_blocking ? SASS_BLOCKING : 0), IR_EMPTY, number,
                  threads, vote, is_aligned ? IR_NOTHING : ALL_ONES);
    self->builder.block->last->flags |= is_aligned ? IR_ALIGNED : 0;
}

static void note_barriers(struct lowering *self, unsigned count)
{
    uint32_t *barriers = &self->module->functions[self->function->declared.index].barriers;
    *barriers = MAX(*barriers, count);
}

/* A launch without clusters has no cluster barrier. There the cluster is one block, whose barrier serves. */
static void cluster_barrier(struct lowering *self)
{
    bool arrives = need_one(self, DOT_ARRIVE, DOT_WAIT) == DOT_ARRIVE, is_aligned = take(self, DOT_ALIGNED);
    bool is_relaxed = arrives && take(self, DOT_RELAXED);
    if (!is_relaxed)
        take(self, arrives ? DOT_RELEASE : DOT_ACQUIRE);
    struct ir_block *end = new_block(self);
    struct ir_block *alone =
        begin_if(self, compare(self, SASS_COMPARE_EQ, ir_constant(0, bank_of(self)->is_explicit_cluster),
                               ir_immediate(1), false));
    if (arrives && !is_relaxed)
        emit_release(self, (struct ordering){DOT_RELEASE, DOT_CLUSTER});
    emit_barrier(self, arrives ? SASS_UCGABAR_ARV : SASS_UCGABAR_WAIT, 0, is_aligned, IR_NOTHING, IR_NOTHING,
                 IR_NOTHING);
    if (!arrives)
        emit_acquire(self, (struct ordering){DOT_ACQUIRE, DOT_CLUSTER});
    jump_to(self, end);
    enter_block(self, alone);
    if (!arrives) {
        note_barriers(self, 1);
        emit_barrier(self, SASS_BAR, SASS_BAR_SYNC, is_aligned, ZERO, IR_NOTHING, IR_NOTHING);
    }
    enter_block(self, end);
}

static enum sass_bar_mode take_barrier_mode(struct lowering *self)
{
    if (!take(self, DOT_RED))
        return take(self, DOT_ARRIVE) ? SASS_BAR_ARV : (need(self, DOT_SYNC), SASS_BAR_SYNC);
    if (take(self, DOT_POPC))
        return SASS_BAR_RED_POPC;
    return need_one(self, DOT_AND, DOT_OR) == DOT_AND ? SASS_BAR_RED_AND : SASS_BAR_RED_OR;
}

static void block_barrier(struct lowering *self)
{
    take(self, DOT_CTA);
    bool is_aligned = self->opcode == PTX_BAR || take(self, DOT_ALIGNED);
    enum sass_bar_mode mode = take_barrier_mode(self);
    bool reduces = mode >= SASS_BAR_RED_POPC;
    const struct ptx_operand *named = take_operand(self, reduces);
    datum number = read_operand(self, named, TYPE_U32), threads = IR_NOTHING;
    note_barriers(self,
                  named->kind == OPERAND_INTEGER ? constant_of(self, named, 0, BARRIER_COUNT - 1) + 1 : BARRIER_COUNT);
    unsigned next = reduces + 1;
    if (mode == SASS_BAR_ARV || operand_count(self) > next + reduces) {
        const struct ptx_operand *count = take_operand(self, next++);
        if (count->kind == OPERAND_INTEGER &&
            constant_of(self, count, 0, target_of(self)->limits.max_block_threads) % PTX_WARP_SIZE)
            reject(self, count, "a barrier counts threads in whole warps");
        threads = read_operand(self, count, TYPE_U32);
    }
    if (number.kind != IR_IMMEDIATE && threads.kind != IR_NONE && threads.kind != IR_IMMEDIATE)
        number = threads =
            either(self, masked(self, number, BARRIER_COUNT - 1), shift_left(self, threads, ir_immediate(HALF_BITS)));
    emit_barrier(self, SASS_BAR, mode, is_aligned, number, threads,
                 reduces ? source(self, next, TYPE_PRED) : IR_NOTHING);
    if (!reduces)
        return;
    bool counts = mode == SASS_BAR_RED_POPC;
    datum answer = counts ? new_word(self) : new_predicate(self);
    emit(self, SASS_B2R, IR_PLAIN, IR_LIST(counts ? answer : IR_NOTHING, counts ? IR_NOTHING : answer), IR_EMPTY);
    result(self, take_type(self, counts ? TYPE_SET(U32) : TYPE_SET(PRED)), answer);
}

void lower_barrier(struct lowering *self)
{
    if (self->opcode == PTX_BARRIER && take(self, DOT_CLUSTER)) {
        cluster_barrier(self);
    } else if (self->opcode == PTX_BAR && take(self, DOT_WARP)) {
        need(self, DOT_SYNC);
        emit_together(self, SASS_WARPSYNC, IR_PLAIN, IR_EMPTY, IR_NOTHING, IR_NOTHING, IR_NOTHING,
                      source(self, 0, TYPE_B32));
    } else {
        block_barrier(self);
    }
}

/* The forms without .sync are from the time when a warp ran in lockstep. */
static datum take_members(struct lowering *self, unsigned index)
{
    const struct ptx_source *text = self->function->declared.source;
    bool is_old = text->target < FIRST_TARGET_WITHOUT_LOCKSTEP || text->version <= LAST_VERSION_WITH_LOCKSTEP;
    if (is_old && !has(self, DOT_SYNC) && (self->opcode == PTX_SHFL || self->opcode == PTX_VOTE))
        return IR_NOTHING;
    need(self, DOT_SYNC);
    return source(self, index, TYPE_B32);
}

/* Emits an instruction whose first operand is `word` or `word|predicate`. */
static void emit_with_results(struct lowering *self, enum sass_opcode opcode, struct sass_modifiers modifiers, datum a,
                              datum b, datum c, datum members)
{
    const struct ptx_operand *second, *first = split_pair(take_operand(self, 0), &second);
    datum word = new_word(self), predicate = second ? new_predicate(self) : IR_NOTHING;
    emit_together(self, opcode, modifiers, IR_LIST(word, predicate), a, b, c, members);
    write_operand(self, first, TYPE_B32, word);
    if (second)
        write_operand(self, second, TYPE_PRED, predicate);
}

void lower_shuffle(struct lowering *self)
{
    struct sass_modifiers modifiers = {.mode = SASS_SHFL_IDX + (need_one(self, DOT_IDX, DOT_BFLY) - DOT_IDX)};
    enum ptx_type type = take_type(self, TYPE_SET(B32));
    datum value = source(self, 1, type), lane = source(self, 2, type), clamp = source(self, 3, type);
    lane = lane.kind == IR_IMMEDIATE ? masked(self, lane, LANE_MASK) : lane;
    clamp = clamp.kind == IR_IMMEDIATE ? masked(self, clamp, SHUFFLE_CLAMP_MASK) : clamp;
    emit_with_results(self, SASS_SHFL, modifiers, value, lane, clamp, take_members(self, 4));
}

void lower_vote(struct lowering *self)
{
    enum ptx_modifier kind = take(self, DOT_UNI) ? DOT_UNI : need_one(self, DOT_ALL, DOT_BALLOT);
    enum ptx_type type = take_type(self, kind == DOT_BALLOT ? TYPE_SET(B32) : TYPE_SET(PRED));
    datum answer = kind == DOT_BALLOT ? new_word(self) : new_predicate(self), vote = source(self, 1, TYPE_PRED);
    emit_together(self, SASS_VOTE,
                  IR_WITH(.mode = kind == DOT_ALL   ? SASS_VOTE_ALL
                                  : kind == DOT_UNI ? SASS_VOTE_EQ
                                                    : SASS_VOTE_ANY),
                  IR_LIST(kind == DOT_BALLOT ? answer : IR_NOTHING, kind == DOT_BALLOT ? IR_NOTHING : answer), vote,
                  IR_NOTHING, IR_NOTHING, take_members(self, 2));
    result(self, type, answer);
}

void lower_active_mask(struct lowering *self)
{
    result(self, take_type(self, TYPE_SET(B32)), WORD(self, VOTE, IR_WITH(.mode = SASS_VOTE_ANY), ALWAYS));
}

static void need_single_result(struct lowering *self)
{
    if (take_operand(self, 0)->kind == OPERAND_PAIR)
        reject(self, take_operand(self, 0), "this instruction gives no predicate");
}

void lower_match(struct lowering *self)
{
    bool is_all = need_one(self, DOT_ALL, DOT_ANY) == DOT_ALL;
    enum ptx_type type = take_type(self, WIDE_BITS_TYPES);
    if (!is_all)
        need_single_result(self);
    datum value = source(self, 1, type);
    emit_with_results(self, SASS_MATCH,
                      IR_WITH(.type = machine_type(type), .mode = is_all ? SASS_VOTE_ALL : SASS_VOTE_ANY), value,
                      IR_NOTHING, IR_NOTHING, take_members(self, 2));
}

void lower_warp_reduce(struct lowering *self)
{
    enum ptx_modifier operation = take_one(self, DOT_AND, DOT_XOR);
    enum ptx_type type = take_type(self, operation ? TYPE_SET(B32) : WORD_INTEGER_TYPES);
    if (!operation)
        operation = need_one(self, DOT_ADD, DOT_MAX);
    need_single_result(self);
    datum value = source(self, 1, type);
    emit_with_results(self, SASS_REDUX,
                      IR_WITH(.type = machine_type(type), .mode = SASS_ATOMIC_ADD + (operation - DOT_ADD)), value,
                      IR_NOTHING, IR_NOTHING, take_members(self, 2));
}

void lower_elect(struct lowering *self)
{
    emit_with_results(self, SASS_ELECT, IR_PLAIN, ALWAYS, IR_NOTHING, IR_NOTHING, take_members(self, 1));
}
