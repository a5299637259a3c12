/* Branches, calls, exits and convergence within a warp. */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/paths.h"

enum { TARGET, CONDITION, BRANCH_OPERAND }; /* the sources of most of these */

static uint64_t target_of(const struct step *step, unsigned source)
{
    const struct sass_operand *target = &step->instruction->sources[source];
    return target->value + (target->kind == SASS_TARGET ? address_after(step) : 0);
}

/* The lanes that do not jump run first. */
static void jump(struct warp *warp, uint64_t address, uint32_t lanes)
{
    if (lanes == warp->active)
        warp->next = code_find(warp, address);
    else if (lanes)
        paths_split(warp, (struct path){.address = address, .lanes = lanes});
}

static void jump_each(struct warp *warp, const uint64_t addresses[WARP_LANES], uint32_t lanes)
{
    while (lanes) {
        uint64_t address = addresses[first_lane(lanes)];
        uint32_t same = LANES_WHERE(lane, addresses[lane] == address);
        jump(warp, address, same & lanes);
        lanes &= ~same;
    }
}

static void bra(struct warp *warp, const struct step *step, uint32_t lanes)
{
    lanes &= condition(warp, step, CONDITION);
    enum sass_bra_mode mode = step->modifiers.mode;
    if (mode == SASS_BRA_U) {
        lanes &= condition(warp, step, BRANCH_OPERAND);
        bool taken = step->modifiers.submode == SASS_BRA_ANY ? lanes : lanes == warp->active;
        lanes = taken ? warp->active : 0;
    } else if (mode != SASS_BRA_PLAIN) {
        /* The warp is converged if exactly the mask's lanes are here, and all of them agree on the condition. */
        uint32_t mask = has_source(step, BRANCH_OPERAND) ? uniform(warp, step, BRANCH_OPERAND) : ALL_LANES;
        bool converged = (mask & warp->alive) == warp->active && lanes == warp->active;
        lanes = lanes && converged == (mode == SASS_BRA_CONV) ? warp->active : 0;
    }
    warp->worker->counts.divergent_branches += lanes && lanes != warp->active;
    jump(warp, target_of(step, TARGET), lanes);
}

/* A plain branch within its page. Only a step back may not go on in the chain. */
static LINK(bra_near)
{
    lanes &= guard_of(warp, step);
    if (!lanes)
        return chain_enter(warp, step + 1, active, registers);
    const struct step *next = step + step->memo.distance;
    if (lanes != active) {
        warp->worker->counts.divergent_branches++;
        paths_split(warp, (struct path){.address = next->address, .lanes = lanes});
        next = step + 1;
    }
    next = chain_count_jump(warp, next);
    return next && next > step ? chain_enter(warp, next, warp->active, registers) : next;
}

static GANG_LINK(gang_bra_near)
{
    return gang_jump(first, step, step + step->memo.distance, end, registers);
}

static struct links bra_link(struct step *step)
{
    uint64_t target = target_of(step, TARGET);
    step->memo.distance = (int64_t)(target - step->address) / SASS_INSTRUCTION_BYTES;
    bool is_near = (target ^ step->address) < CODE_PAGE_BYTES && target % SASS_INSTRUCTION_BYTES == 0;
    bool is_plain = step->modifiers.mode == SASS_BRA_PLAIN && !is_conditional(step, CONDITION);
    return is_near && is_plain ? (struct links){bra_near, gang_bra_near} : (struct links){0};
}

/* BRX, JMP, JMX, CALL and RET. Return addresses live in registers, so a call is a jump like any other. */
static void jump_indirectly(struct warp *warp, const struct step *step, uint32_t lanes)
{
    const struct row *offsets = source_rows(warp, step, BRANCH_OPERAND);
    uint64_t base = target_of(step, TARGET), addresses[WARP_LANES];
    FOR_EACH_LANE (lane)
        addresses[lane] = base + pair_at(offsets, lane);
    uint32_t before = warp->active;
    jump_each(warp, addresses, lanes & condition(warp, step, CONDITION));
    warp->worker->counts.divergent_branches += warp->active != before;
}

static void lepc(struct warp *warp, const struct step *step, uint32_t lanes)
{
    uint64_t address = has_source(step, TARGET) ? target_of(step, TARGET) : step->address;
    struct row result[2];
    broadcast(&result[0], address);
    broadcast(&result[1], address >> 32);
    write_results(warp, step, result, 2, lanes);
}

static void exit_lanes(struct warp *warp, const struct step *step, uint32_t lanes)
{
    lanes &= condition(warp, step, CONDITION);
    if (!lanes)
        return;
    warp->alive &= ~lanes;
    warp->active &= ~lanes;
    barriers_forget_lanes(warp, lanes);
    paths_settle(warp);
}

/* Here each lane has a copy of a convergence barrier, but on the chip a warp has one. Whoever sets it takes it from the
 * lanes that still need it, and the warp goes on split. */
__attribute__((noinline)) static void check_barrier_is_free(struct warp *warp, unsigned barrier, uint32_t lanes)
{
    uint32_t others = 0;
    FOR_EACH_BIT (lane, warp->claims[barrier].lanes & warp->alive & ~lanes)
        others |= warp->rows[ROW_CONVERGENCE + barrier].lane[lane] & 1U << lane;
    if (others && !paths_may_abandon_bsync(warp))
        fault(warp, first_lane(lanes), SM_FAULT_HAZARD, "hazard: B%u is set again while lanes %#x still need it",
              barrier, others);
}

/* ptxas lets a loop come by the same BSSY again, and those that are elsewhere in its region stay members. */
INLINE void bssy(struct warp *warp, const struct step *step, uint32_t lanes, UNUSED unsigned form)
{
    lanes &= condition(warp, step, CONDITION);
    if (!lanes)
        return;
    unsigned barrier = step->destinations[0].row - ROW_CONVERGENCE;
    struct barrier_claim *claim = &warp->claims[barrier];
    if (!(warp->claimed >> barrier & 1))
        *claim = (struct barrier_claim){0};
    warp->claimed |= 1U << barrier;
    bool again = claim->address == step->address;
    /* A lane that has not come by before may hold anything. */
    uint32_t pending = lanes & ~claim->lanes ? 0 : warp->rows[ROW_CONVERGENCE + barrier].lane[first_lane(lanes)];
    if (UNLIKELY(warp->history) && !again)
        check_barrier_is_free(warp, barrier, lanes);
    *claim = (struct barrier_claim){step->address, again ? claim->lanes | lanes : lanes};
    write_same(warp, step, again && !(lanes & ~pending) ? pending : lanes, lanes);
}
SPECIALISE_ONCE(bssy)

static void bsync(struct warp *warp, const struct step *step, uint32_t lanes)
{
    lanes &= condition(warp, step, CONDITION);
    unsigned barrier = step->sources[0].row - ROW_CONVERGENCE;
    if (!lanes || lanes == warp->alive) {
        paths_pass_bsync(warp, barrier, lanes);
        return;
    }
    paths_wait_at_bsync(warp, (struct path){address_after(step), lanes, barrier, PATH_AT_BSYNC});
    paths_settle(warp);
}

static void break_out(struct warp *warp, const struct step *step, uint32_t lanes)
{
    lanes &= condition(warp, step, CONDITION);
    struct row *expected = &warp->rows[step->sources[0].row];
    uint32_t members = 0; /* other lanes may hold a caller's barrier in the same register */
    FOR_EACH_BIT (lane, lanes)
        members |= expected->lane[lane];
    FOR_EACH_BIT (lane, members)
        expected->lane[lane] &= ~lanes;
    FOR_EACH_BIT (lane, lanes)
        expected->lane[lane] = 0; /* they wait for nobody, should they come to its BSYNC */
    paths_settle(warp);
}

static void bmov(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct input from = input(warp, step, 0);
    struct row value;
    FOR_EACH_LANE (lane)
        value.lane[lane] = value_at(from, lane);
    if (has_flag(step, SASS_CLEAR))
        write_row(&warp->rows[step->sources[0].row], &warp->rows[ROW_ZERO], lanes);
    write_result(warp, step, &value, lanes);

    /* A callee saves a barrier for the whole warp, and restores it likewise. */
    const struct sass_instruction *instruction = step->instruction;
    bool saves = instruction->sources[0].kind == SASS_BARRIER;
    warp->claims[(saves ? instruction->sources : instruction->destinations)->index].lanes = 0;
}

static void warpsync(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { MASK, RETURN_TARGET = 2 };
    static const enum path_state states[] = {[SASS_WARPSYNC_PLAIN] = PATH_AT_WARPSYNC,
                                             [SASS_WARPSYNC_EXCLUSIVE] = PATH_AT_EXCLUSIVE,
                                             [SASS_WARPSYNC_COLLECTIVE] = PATH_AT_COLLECTIVE};
    enum path_state state = states[step->modifiers.mode];
    lanes &= condition(warp, step, CONDITION);
    if (state == PATH_AT_COLLECTIVE)
        FOR_EACH_BIT (lane, lanes)
            warp->collective_returns[lane] = target_of(step, RETURN_TARGET);

    struct input masks = input(warp, step, MASK);
    if (!has_source(step, MASK))
        masks.flip = ALL_LANES;
    while (lanes) {
        uint32_t mask = value_at(masks, first_lane(lanes)),
                 same = lanes & LANES_WHERE(lane, value_at(masks, lane) == mask);
        if (same == warp->alive)
            return;
        paths_split(warp, (struct path){address_after(step), same, mask, state});
        lanes &= ~same;
    }
    paths_settle(warp);
}

static void endcollective(struct warp *warp, const struct step *step, uint32_t lanes)
{
    jump_each(warp, warp->collective_returns, lanes & condition(warp, step, CONDITION));
}

/* Compiled code also uses the return address as two spare registers. */
static void rpcmov(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned shift = has_flag(step, SASS_HI) ? 32 : 0;
    struct row d = {0};
    FOR_EACH_BIT (lane, lanes) {
        uint64_t *address = &warp->collective_returns[lane];
        d.lane[lane] = *address >> shift;
        if (has_source(step, 0))
            *address ^= (uint64_t)(d.lane[lane] ^ source_rows(warp, step, 0)->lane[lane]) << shift;
    }
    write_result(warp, step, &d, lanes);
}

/* NANOSLEEP too: a sleep may be as short as it likes. */
static void yield(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (!(lanes & condition(warp, step, CONDITION)) || has_flag(step, SASS_CLEAR))
        return;
    warp->worker->polled |= !has_flag(step, SASS_WAKE_ON_SYNCS); /* only its own cluster can end that wait */
    paths_yield(warp);
}

static void bpt(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->modifiers.mode != SASS_BPT_TRAP && step->modifiers.mode != SASS_BPT_INT)
        fault_unsupported(warp, "a debugger's breakpoint");
    fault(warp, first_lane(lanes), SM_FAULT_TRAP, "trap");
}

/* Registers are never short here, so a request for more is granted at once. */
static void usetmaxreg(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned registers = MIN(uniform(warp, step, 0), (unsigned)MAX_REGISTERS);
    if (registers > warp->registers)
        fill_with_junk(&warp->rows[ROW_REGISTER + warp->registers], (registers - warp->registers) * sizeof(struct row));
    warp->registers = registers;
    write_predicate(warp, step, 0, ALL_LANES, lanes);

    /* A new turn reads the new count. */
    warp->address = address_after(step);
    warp->next = NULL;
}

/* WARPSYNC and BSYNC have nobody to wait for if the warp is whole. */
static LINK(meet_whole)
{
    if (UNLIKELY((lanes & condition(warp, step, CONDITION)) != warp->alive))
        return chain_call(warp, step, lanes, active, registers);
    if (step->sources[0].row != ROW_ZERO)
        paths_pass_bsync(warp, step->sources[0].row - ROW_CONVERGENCE, lanes);
    return chain_count_jump(warp, step + 1) ? chain_enter(warp, step + 1, active, registers) : NULL;
}

static GANG_LINK(gang_meet)
{
    if (step->sources[0].row != ROW_ZERO)
        FOR_EACH_MEMBER (warp)
            paths_pass_bsync(warp, step->sources[0].row - ROW_CONVERGENCE, ALL_LANES);
    return gang_jump(first, step, step + 1, end, registers);
}

static struct links meeting_link(struct step *step)
{
    bool is_of_all = step->modifiers.mode == SASS_WARPSYNC_PLAIN && !has_source(step, 0);
    if (step->instruction->opcode != SASS_BSYNC && !is_of_all)
        return (struct links){0};
    return (struct links){meet_whole, is_conditional(step, CONDITION) ? NULL : gang_meet};
}

/* Every instruction is complete before the next begins, and a grid before those that depend on it. */
INLINE void nothing_to_do(UNUSED struct warp *warp, UNUSED const struct step *step, UNUSED uint32_t lanes,
                          UNUSED unsigned form)
{
}
SPECIALISE_ONCE(nothing_to_do)

const struct behaviour control_behaviours[] = {
    {SASS_BRA, bra, 0, STEERS | READS_GUARD, bra_link},
    {SASS_BRX, jump_indirectly, 0, STEERS},
    {SASS_BRXU, jump_indirectly, 0, STEERS},
    {SASS_JMP, jump_indirectly, 0, STEERS},
    {SASS_JMX, jump_indirectly, 0, STEERS},
    {SASS_CALL, jump_indirectly, SASS_ABS, STEERS},
    {SASS_RET, jump_indirectly, SASS_ABS, STEERS},
    {SASS_LEPC, lepc},
    {SASS_EXIT, exit_lanes, 0, STEERS},
    {SASS_BSSY, SPECIALISED(bssy, 0)},
    {SASS_BSYNC, bsync, 0, STEERS, meeting_link},
    {SASS_BREAK, break_out, 0, STEERS},
    {SASS_BMOV, bmov, SASS_CLEAR},
    {SASS_WARPSYNC, warpsync, 0, STEERS, meeting_link},
    {SASS_ENDCOLLECTIVE, endcollective, 0, STEERS},
    {SASS_YIELD, yield, 0, STEERS},
    {SASS_RPCMOV, rpcmov, SASS_HI},
    {SASS_NANOSLEEP, yield, SASS_WAKE_ON_SYNCS | SASS_RANDOM | SASS_WHOLE_WARP | SASS_CLEAR, STEERS},
    {SASS_BPT, bpt},
    {SASS_USETMAXREG, usetmaxreg, 0, STEERS},
    {SASS_USETSHMSZ, SPECIALISED(nothing_to_do, SASS_FLUSH)},
    {SASS_NOP, SPECIALISED(nothing_to_do, 0)},
    {SASS_PMTRIG, SPECIALISED(nothing_to_do, 0)},
    {SASS_PREEXIT, SPECIALISED(nothing_to_do, 0)},
    {SASS_ACQBULK, SPECIALISED(nothing_to_do, 0)},
    {SASS_DEPBAR, SPECIALISED(nothing_to_do, 0)},
    {SASS_LDGDEPBAR, SPECIALISED(nothing_to_do, 0)},
    {SASS_ERRBAR, SPECIALISED(nothing_to_do, 0)},
    {SASS_CGAERRBAR, SPECIALISED(nothing_to_do, 0)},
    {SASS_UTMACMDFLUSH, SPECIALISED(nothing_to_do, 0)},
    /* There are no caches to fill, flush or order. */
    {SASS_CCTL, SPECIALISED(nothing_to_do, SASS_E | SASS_BASE32)},
    {SASS_CCTLL, SPECIALISED(nothing_to_do, 0)},
    {SASS_UTMACCTL, SPECIALISED(nothing_to_do, 0)},
    {SASS_UTMAPF, SPECIALISED(nothing_to_do, SASS_IM2COL)},
    {SASS_UBLKPF, SPECIALISED(nothing_to_do, 0)},
    {SASS_FENCE, SPECIALISED(nothing_to_do, 0)},
    {0},
};
