/* Finds a step's handler, and the links that lead to it: past its guard, its constant and its rounding mode. */
#include "softgpu/sm/chain.h"

#include "softgpu/sm/address.h"

static const struct behaviour *const families[] = {
    integer_behaviours,     bit_behaviours,
    move_behaviours,        single_behaviours,
    double_behaviours,      half_behaviours,
    conversion_behaviours,  collective_behaviours,
    memory_behaviours,      atomic_behaviours,
    control_behaviours,     barrier_behaviours,
    bulk_behaviours,        matrix_behaviours,
    transaction_behaviours, warpgroup_behaviours,
    tensor_copy_behaviours, texture_behaviours,
    surface_behaviours,     pair_behaviours,
    constant_behaviours,    special_function_behaviours,
};

const struct behaviour *find_behaviour(enum sass_opcode opcode)
{
    for (unsigned family = 0; family < COUNT_OF(families); family++)
        for (const struct behaviour *behaviour = families[family]; behaviour->run; behaviour++)
            if (behaviour->opcode == opcode)
                return behaviour;
    enum sass_opcode twin = sass_opcodes[opcode].pipe == SASS_PIPE_UNIFORM ? sass_vector_twin(opcode) : SASS_INVALID;
    return twin == SASS_INVALID ? NULL : find_behaviour(twin);
}

LINK(chain_call)
{
    warp->worker->step = step;
    if (step->steers) {
        warp->next = step + 1;
        step->handler(warp, step, lanes);
        return chain_count_jump(warp, warp->next);
    }
    step->handler(warp, step, lanes);
    return chain_enter(warp, step + 1, active, registers);
}

static LINK(guarded)
{
    lanes &= guard_of(warp, step);
    return lanes ? step->work(warp, step, lanes, active, registers) : chain_enter(warp, step + 1, active, registers);
}

/* For a watcher, which needs a step as a plain call. */
static void run_alone(struct warp *warp, const struct step *step, uint32_t lanes)
{
    step->work(warp, step, lanes, lanes, STEP_BY_STEP);
}

/* ---- Steps that need something done first ---- */

static void fetch_constants(struct warp *warp, const struct step *step, uint32_t lanes)
{
    for (unsigned index = 0; index < SASS_MAX_SOURCES; index++) {
        if (step->sources[index].row != ROW_CONSTANT)
            continue;
        const struct sass_operand *constant = &step->instruction->sources[index];
        for (unsigned word = 0; word < MAX(constant->count, 1u); word++) {
            uint32_t value;
            memcpy(&value, locate_constant(warp, first_lane(lanes), constant->index, constant->value + 4 * word, 4), 4);
            broadcast(&warp->rows[ROW_CONSTANT + word], value);
        }
    }
}

void chain_run_copy(struct warp *warp, const struct step *step, uint32_t lanes)
{
    fetch_constants(warp, step, lanes);
    step->handler(warp, step, lanes);
}

static void prepare_and_run(struct warp *warp, const struct step *step, uint32_t lanes)
{
    fetch_constants(warp, step, lanes);
    run_alone(warp, step, lanes);
}

static LINK(prepared)
{
    lanes &= guard_of(warp, step);
    if (!lanes)
        return chain_enter(warp, step + 1, active, registers);
    warp->worker->step = step;
    fetch_constants(warp, step, lanes);
    return step->work(warp, step, lanes, active, registers);
}

static LINK(with_constant)
{
    const uint32_t *words = known_constant(warp, step, 2 * sizeof *words);
    if (UNLIKELY(!words))
        return prepared(warp, step, lanes, active, registers);
    set_constant(warp, words);
    return guarded(warp, step, lanes, active, registers);
}

static LINK(rounded)
{
    static const uint16_t modes[] = {
        [SASS_RM] = _MM_ROUND_DOWN, [SASS_RP] = _MM_ROUND_UP, [SASS_RZ] = _MM_ROUND_TOWARD_ZERO};
    _mm_setcsr(HOST_USUAL_MODES | modes[step->modifiers.round]);
    decoded_of(step)->rounded(warp, step, lanes, lanes, STEP_BY_STEP);
    _mm_setcsr(HOST_USUAL_MODES);
    return chain_enter(warp, step + 1, active, registers);
}

void chain_join(struct step *step, const struct behaviour *behaviour)
{
    step->handler = behaviour->run;
    step->steers = behaviour->traits & STEERS;
    struct links links = behaviour->link ? behaviour->link(step) : (struct links){0};
    step->work = links.alone ?: chain_call;
    if (behaviour->traits & ROUNDS && step->modifiers.round != SASS_RN) {
        decoded_of(step)->rounded = step->work;
        step->work = rounded;
        links.together = NULL;
    }
    step->enter = is_guarded(step) && !(behaviour->traits & READS_GUARD && links.alone) ? guarded : step->work;
    step->run = step->work == chain_call || step->steers ? step->handler : run_alone;
    if (!(behaviour->traits & READS_BANK) && constant_source(step) < SASS_MAX_SOURCES) {
        step->enter = remember_constant(step, constant_source(step), sizeof(uint32_t)) ? with_constant : prepared;
        step->run = prepare_and_run;
    }
    gang_join(step, behaviour->traits, links.together);
}
