/* The memory model. A release is MEMBAR before the write. An acquire waits for the reads before it, and empties L1
 * unless its scope is the block, whose threads share that cache. The cluster has no scope of its own in the machine.
 * The passes move no access across these instructions, and jit/passes/scoreboards.c adds the waits. */
#include "jit/lower/lowering.h"

enum { TENSOR_MAP_BYTES = 128 };

struct ordering take_ordering(struct lowering *self)
{
    enum ptx_modifier semantics = take_one(self, DOT_WEAK, DOT_SC);
    return (struct ordering){semantics, take_one(self, DOT_CTA, DOT_SYS)};
}

enum sass_order strong_order(enum ptx_modifier scope)
{
    return scope == DOT_CTA ? SASS_STRONG_SM : scope == DOT_SYS ? SASS_STRONG_SYS : SASS_STRONG_GPU;
}

static void emit_plain(struct lowering *self, enum sass_opcode opcode, unsigned mode)
{
    emit(self, opcode, IR_WITH(.mode = mode), IR_EMPTY, IR_EMPTY);
}

static void emit_lone_membar(struct lowering *self, enum sass_membar_mode mode, enum ptx_modifier scope)
{
    enum sass_scope reach = scope == DOT_CTA ? SASS_SCOPE_CTA : scope == DOT_SYS ? SASS_SCOPE_SYS : SASS_SCOPE_GPU;
    emit(self, SASS_MEMBAR, IR_WITH(.mode = mode, .scope = reach), IR_EMPTY, IR_EMPTY);
}

void emit_membar(struct lowering *self, enum sass_membar_mode mode, enum ptx_modifier scope)
{
    if (scope != DOT_CTA &&
        (self->module->ptx->uses_mbarriers || is_in_set(&self->instruction->mnemonic->modifiers, DOT_MMIO)))
        emit_lone_membar(self, SASS_MEMBAR_ALL, DOT_CTA); /* only this one waits for SYNCS */
    emit_lone_membar(self, mode, scope);
}

void emit_release(struct lowering *self, struct ordering ordering)
{
    if (ordering.semantics != DOT_RELEASE && ordering.semantics != DOT_ACQ_REL && ordering.semantics != DOT_SC)
        return;
    emit_membar(self, ordering.semantics == DOT_SC ? SASS_MEMBAR_SC : SASS_MEMBAR_ALL, ordering.scope);
    if (ordering.scope != DOT_CTA) {
        emit_plain(self, SASS_ERRBAR, 0);
        if (target_has(target_of(self), TARGET_HAS_CLUSTERS))
            emit_plain(self, SASS_CGAERRBAR, 0);
    }
}

bool acquires(struct ordering ordering)
{
    return ordering.semantics == DOT_ACQUIRE || ordering.semantics == DOT_ACQ_REL || ordering.semantics == DOT_SC;
}

void emit_acquire(struct lowering *self, struct ordering ordering)
{
    if (acquires(ordering) && ordering.scope == DOT_CTA)
        emit_plain(self, IR_AWAIT_READS, 0);
    else if (acquires(ordering))
        emit_plain(self, SASS_CCTL, SASS_CCTL_IVALL);
}

bool may_meet_fence(const struct lowering *self)
{
    const struct ptx_module *module = self->module->ptx;
    if (!self->function->is_kernel)
        return module->kernels_acquire || module->callees_acquire || self->module->ir->options->export_functions;
    return self->function->has_acquiring_fence || (self->function->makes_calls && module->callees_acquire);
}

static void fence_async_proxy(struct lowering *self, enum place place)
{
    if (place != IN_GLOBAL)
        emit_membar(self, SASS_MEMBAR_ALL, place == IN_SHARED ? DOT_CTA : DOT_GPU);
    emit_plain(self, SASS_FENCE, place == IN_GLOBAL ? SASS_FENCE_ASYNC_GLOBAL : SASS_FENCE_ASYNC_SHARED);
}

/* The copy engine drops its copy of the map, and the thread waits until it has. */
static void acquire_tensor_map(struct lowering *self, const struct ptx_operand *operand)
{
    datum map = flat_address(self, address_of(self, operand, IN_GENERIC));
    emit(self, SASS_DEPBAR, IR_WITH(.mode = SASS_DEPBAR_DRAIN), IR_EMPTY,
         IR_LIST(IR_NOTHING, IR_NOTHING, ir_immediate((1 << SASS_SCOREBOARD_COUNT) - 1)));
    emit(self, SASS_UTMACCTL, IR_WITH(.mode = SASS_CCTL_IV), IR_EMPTY, IR_LIST(map));
    emit_plain(self, SASS_UTMACMDFLUSH, 0);
    wait_for_groups(self, 0);
}

/* The copy engine reads maps from L2, so a release reaches that far whatever its scope. */
static void fence_tensor_map(struct lowering *self)
{
    enum ptx_modifier scope = need_one(self, DOT_CTA, DOT_SYS);
    if (need_one(self, DOT_ACQUIRE, DOT_RELEASE) == DOT_RELEASE) {
        emit_release(self, (struct ordering){DOT_RELEASE, MAX(scope, DOT_GPU)});
        return;
    }
    constant_of(self, take_operand(self, 1), TENSOR_MAP_BYTES, TENSOR_MAP_BYTES);
    acquire_tensor_map(self, take_operand(self, 0));
}

static void fence_aliases(struct lowering *self)
{
    enum ptx_modifier semantics = take_one(self, DOT_ACQUIRE, DOT_RELEASE);
    if (semantics)
        need(self, DOT_SYS);
    else
        emit_lone_membar(self, SASS_MEMBAR_SC, DOT_GPU);
    if (semantics != DOT_ACQUIRE)
        emit_lone_membar(self, semantics ? SASS_MEMBAR_ALL : SASS_MEMBAR_SC, DOT_SYS);
    if (semantics != DOT_RELEASE)
        emit_plain(self, SASS_CCTL, SASS_CCTL_IVALL);
}

/* Gives false for the forms that go on as an ordinary fence. */
static bool fence_proxy(struct lowering *self)
{
    if (take(self, DOT_ALIAS)) {
        fence_aliases(self);
    } else if (take(self, DOT_ASYNC)) {
        need_target(self, PTX_SM_90);
        fence_async_proxy(self, take(self, DOT_GLOBAL)                                       ? IN_GLOBAL
                                : has(self, DOT_SHARED_CTA) || has(self, DOT_SHARED_CLUSTER) ? take_place(self)
                                                                                             : IN_GENERIC);
    } else if (need_one(self, DOT_TENSORMAP_GENERIC, DOT_ASYNC_GENERIC) == DOT_TENSORMAP_GENERIC) {
        fence_tensor_map(self);
    } else {
        return false;
    }
    return true;
}

void lower_fence(struct lowering *self)
{
    if (take(self, DOT_PROXY) && fence_proxy(self))
        return;
    struct ordering ordering = {DOT_SC};
    if (self->opcode == PTX_FENCE && !(ordering.semantics = take_one(self, DOT_ACQUIRE, DOT_SC)))
        ordering.semantics = DOT_ACQ_REL;
    ordering.scope = self->opcode == PTX_MEMBAR && take(self, DOT_GL) ? DOT_GPU : need_one(self, DOT_CTA, DOT_SYS);

    /* Shared memory has no cache, so a fence that is only for it has little to do. Nor has a release of reads alone. */
    enum ptx_modifier restriction = take_one(self, DOT_MBARRIER_INIT, DOT_RESTRICT_READS);
    if (restriction == DOT_RESTRICT_READS)
        need(self, DOT_ALIAS);
    if (restriction == DOT_RESTRICT_CTA) {
        fence_async_proxy(self, IN_SHARED);
    } else if (restriction) {
        emit_plain(self, IR_AWAIT_READS, 0);
    } else {
        emit_release(self, ordering);
        emit_acquire(self, ordering);
    }
}
