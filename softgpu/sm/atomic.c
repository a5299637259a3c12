/* Atomics and reductions in every address space. They use the host's, so other workers and the program see them as
 * atomic. */
#include "softgpu/sm/atomic.h"

#include "softgpu/sm/chain.h"
#include "softgpu/sm/floats.h"
#include "softgpu/sm/span.h"

#include <pthread.h>

static bool is_float_type(enum sass_type type)
{
    return type >= SASS_F16;
}

static uint32_t combine_halves(enum sass_atomic_mode mode, struct format format, uint32_t old, uint32_t operand)
{
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 16) {
        uint32_t a = old >> shift, b = operand >> shift;
        result |= (mode == SASS_ATOMIC_ADD ? narrow(widen(a, format) + widen(b, format), format, SASS_RN)
                                           : extreme(a, b, format, mode == SASS_ATOMIC_MIN, 0))
                  << shift;
    }
    return result;
}

INLINE uint64_t combine_floats(struct atomic_operation operation, uint64_t old, uint64_t operand)
{
    enum sass_type type = operation.type;
    if (type == SASS_F64)
        return double_bits(as_double(old) + as_double(operand));
    if (type != SASS_F32 && type != SASS_F32X2 && type != SASS_F32X4)
        return combine_halves(operation.mode, format_of(type), old, operand);
    if (operation.flushes)
        return flush_single(single_result(as_float(flush_single(old)) + as_float(flush_single(operand))));
    return single_result(as_float(old) + as_float(operand));
}

INLINE uint64_t combine(struct atomic_operation operation, uint64_t old, uint64_t operand)
{
    enum sass_type type = operation.type;
    if (is_float_type(type))
        return combine_floats(operation, old, operand);
    bool less = type == SASS_S32   ? (int32_t)old < (int32_t)operand
                : type == SASS_S64 ? (int64_t)old < (int64_t)operand
                                   : old < operand;
    switch (operation.mode) {
    case SASS_ATOMIC_MIN: return less ? old : operand;
    case SASS_ATOMIC_MAX: return less ? operand : old;
    case SASS_ATOMIC_INC: return old >= operand ? 0 : old + 1;
    case SASS_ATOMIC_DEC: return !old || old > operand ? operand : old - 1;
    case SASS_ATOMIC_AND: return old & operand;
    case SASS_ATOMIC_OR: return old | operand;
    case SASS_ATOMIC_XOR: return old ^ operand;
    case SASS_ATOMIC_EXCH: return operand;
    case SASS_ATOMIC_POPC_INC: return old + 1;
    default: return old + operand;
    }
}

uint64_t atomic_combine(struct atomic_operation operation, uint64_t old, uint64_t operand)
{
    return combine(operation, old, operand);
}

/* The bytes that one operation covers. A vector of floats takes several. */
static unsigned atomic_unit_bytes(enum sass_type type)
{
    return type == SASS_U64 || type == SASS_S64 || type == SASS_F64 ? 8 : 4;
}

/* Gives the old value, which equals `expected` if the swap took place. */
static uint64_t compare_and_swap(void *memory, unsigned bytes, uint64_t expected, uint64_t wanted)
{
    return bytes == 8 ? __sync_val_compare_and_swap((uint64_t *)memory, expected, wanted)
                      : __sync_val_compare_and_swap((uint32_t *)memory, expected, wanted);
}

uint64_t atomic_apply(void *memory, struct atomic_operation operation, uint64_t operand)
{
    unsigned bytes = atomic_unit_bytes(operation.type);
    uint64_t seen = bytes == 8 ? *(volatile uint64_t *)memory : *(volatile uint32_t *)memory, old;
    do {
        old = seen;
        seen = compare_and_swap(memory, bytes, old, atomic_combine(operation, old, operand));
    } while (seen != old);
    return old;
}

void atomic_apply_to_all(uint8_t *memory, const uint8_t *operands, unsigned bytes, struct atomic_operation operation)
{
    unsigned unit = atomic_unit_bytes(operation.type);
    for (unsigned offset = 0; offset < bytes; offset += unit) {
        /* A last, single half is paired with one that changes nothing: -0 in a sum, or else a NaN. */
        uint64_t operand = bytes - offset >= unit ? 0 : operation.mode == SASS_ATOMIC_ADD ? SIGN_BIT : SINGLE_NAN;
        memcpy(&operand, operands + offset, MIN(unit, bytes - offset));
        atomic_apply(memory + offset, operation, operand);
    }
}

uint64_t atomic_arrive(uint8_t *barrier)
{
    enum { EXPECTED_BIAS = 1 << 30 };
    uint32_t *words = (uint32_t *)barrier;
    uint64_t before = (uint64_t)words[1] << 32 | words[0];
    if (!(++words[1] & ~SIGN_BIT))
        words[1] |= (words[0] + EXPECTED_BIAS) & ~SIGN_BIT;
    return before;
}

static bool is_swap(enum sass_atomic_mode mode)
{
    return mode == SASS_ATOMIC_CAS || mode == SASS_ATOMIC_CAST || mode == SASS_ATOMIC_CAST_SPIN;
}

/* A 128-bit exchange or compare-and-swap. It is atomic among its kind. */
static void swap_quad(uint32_t *memory, enum sass_atomic_mode mode, const struct row *data, const struct row *second,
                      unsigned lane, struct row *old)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool equal = true;
    for (unsigned word = 0; word < 4; word++) {
        old[word].lane[lane] = memory[word];
        equal &= memory[word] == data[word].lane[lane];
    }
    for (unsigned word = 0; word < 4 && (equal || mode == SASS_ATOMIC_EXCH); word++)
        memory[word] = (mode == SASS_ATOMIC_EXCH ? data : second)[word].lane[lane];
    pthread_mutex_unlock(&lock);
}

static void apply_to_lane(const struct warp *warp, const struct step *step, unsigned lane, uint8_t *memory,
                          unsigned bytes, struct row *old)
{
    const struct row *data = source_rows(warp, step, SASS_DATA), *second = source_rows(warp, step, SASS_SECOND_DATA);
    enum sass_atomic_mode mode = step->modifiers.mode;
    enum sass_type type = step->modifiers.type;
    if (type == SASS_U128) {
        swap_quad((uint32_t *)memory, mode, data, second, lane, old);
        return;
    }
    unsigned unit = atomic_unit_bytes(type);
    for (unsigned word = 0; word < bytes / 4; word += unit / 4) {
        uint64_t operand = unit == 8 ? pair_at(data, lane) : data[word].lane[lane], result;
        if (is_swap(mode)) {
            result = compare_and_swap(memory, unit, operand, unit == 8 ? pair_at(second, lane) : second->lane[lane]);
            result = mode == SASS_ATOMIC_CAS ? result : result == operand;
        } else if (mode == SASS_ATOMIC_ARRIVE) {
            result = atomic_arrive(memory);
        } else if (step->instruction->opcode == SASS_ATOMS && unit == 4) {
            /* No other thread of the host sees this memory. */
            result = *(uint32_t *)memory;
            *(uint32_t *)memory = atomic_combine(operation_of(step), result, operand);
        } else {
            result = atomic_apply(memory + 4 * word, operation_of(step), operand);
        }
        set_pair(&old[word], lane, result);
    }
}

/* The lanes whose generic address lies in a space that has the operation. The others must fall back on a loop. */
static uint32_t supported_lanes(struct warp *warp, const struct step *step, uint32_t lanes, unsigned bytes)
{
    enum sass_atomic_mode mode = step->modifiers.mode;
    enum sass_type type = step->modifiers.type;
    bool in_shared = is_swap(mode) || mode == SASS_ATOMIC_EXCH || type == SASS_U32 || type == SASS_S32;
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    FOR_EACH_BIT (lane, lanes) {
        enum space space = space_of(warp, addresses.lane[lane]);
        if (space == SPACE_GLOBAL || (space == SPACE_SHARED && in_shared) ||
            (space == SPACE_CLUSTER && type != SASS_F32))
            continue;
        if (!wants_predicate(step, 1))
            fault_access(warp, lane, SM_FAULT_ADDRESS_SPACE, space == SPACE_LOCAL ? "local" : "shared",
                         addresses.lane[lane], bytes, true);
        lanes &= ~(1u << lane);
    }
    return lanes;
}

static void atomic(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum sass_opcode opcode = step->instruction->opcode;
    enum space space = opcode == SASS_ATOM ? SPACE_GENERIC : opcode == SASS_ATOMS ? SPACE_SHARED : SPACE_GLOBAL;
    unsigned bytes = sass_type_bits(step->modifiers.type) / 8;
    uint32_t served = space == SPACE_GENERIC ? supported_lanes(warp, step, lanes, bytes) : lanes;
    struct pointers pointers;
    locate_lanes(warp, step, served, (struct access){space, bytes, true}, &pointers);
    struct row old[5]; /* set_pair writes one row too many for 32 bits */
    FOR_EACH_BIT (lane, served)
        apply_to_lane(warp, step, lane, pointers.lane[lane], bytes, old);
    write_results(warp, step, old, bytes / 4, served);
    if (opcode == SASS_ATOMS && wants_predicate(step, 1)) /* whether it swapped */
        FOR_EACH_BIT (lane, lanes)
            served &= ~lane_if(!old->lane[lane], lane);
    write_predicate(warp, step, 1, served, lanes);
}

/* ---- The common ones, where all lanes lie in one span ---- */

static const struct atomic_operation common_operations[] = {
    {SASS_ATOMIC_ADD, SASS_U32},       {SASS_ATOMIC_ADD, SASS_S32}, {SASS_ATOMIC_ADD, SASS_U64},
    {SASS_ATOMIC_ADD, SASS_F32, true}, {SASS_ATOMIC_ADD, SASS_F64}, {SASS_ATOMIC_MIN, SASS_U32},
    {SASS_ATOMIC_MIN, SASS_S32},       {SASS_ATOMIC_MAX, SASS_U32}, {SASS_ATOMIC_MAX, SASS_S32},
    {SASS_ATOMIC_OR, SASS_U32},        {SASS_ATOMIC_AND, SASS_U32}, {SASS_ATOMIC_XOR, SASS_U32},
    {SASS_ATOMIC_POPC_INC, SASS_U32},  {SASS_ATOMIC_INC, SASS_U32}, {SASS_ATOMIC_EXCH, SASS_U32},
    {SASS_ATOMIC_ADD, SASS_F16X2},
};

/* Its lowest bit says whether the memory is shared. */
static unsigned atomic_span_form(const struct step *step)
{
    struct atomic_operation operation = operation_of(step);
    bool is_shared = step->instruction->opcode == SASS_ATOMS;
    for (unsigned index = 0;
         index < COUNT_OF(common_operations) && (is_shared ? !wants_predicate(step, 1) : has_flag(step, SASS_E));
         index++) {
        const struct atomic_operation *common = &common_operations[index];
        if (common->mode == operation.mode && common->type == operation.type && common->flushes == operation.flushes)
            return 2 * index + is_shared;
    }
    return UINT32_MAX;
}

/* Lanes that all want one word take their turns in one swap of the host. */
INLINE void apply_in_turn(void *memory, struct atomic_operation operation, bool is_shared, uint32_t lanes,
                          const struct row *data, struct row *old)
{
    unsigned bytes = atomic_unit_bytes(operation.type);
    uint64_t seen = bytes == 8 ? *(volatile uint64_t *)memory : *(volatile uint32_t *)memory, before, value;
    do {
        value = before = seen;
        FOR_EACH_BIT (lane, lanes) {
            set_pair(old, lane, value);
            value = combine(operation, value, bytes == 8 ? pair_at(data, lane) : data->lane[lane]) &
                    UINT64_MAX >> (64 - 8 * bytes);
        }
        if (is_shared) /* no other thread of the host sees it */
            memcpy(memory, &value, bytes);
        else if (value != before)
            seen = compare_and_swap(memory, bytes, before, value);
    } while (seen != before);
}

INLINE bool atomic_span(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct atomic_operation operation = common_operations[form / 2];
    bool is_shared = form % 2;
    unsigned bytes = atomic_unit_bytes(operation.type);
    struct span span;
    if (!span_of(warp, step, lanes, (struct access){is_shared ? SPACE_SHARED : SPACE_GLOBAL, bytes, true}, &span) ||
        (!is_shared && space_of(warp, wide_address_at(warp, step, first_lane(lanes))) != SPACE_GLOBAL))
        return false;
    const struct row *data = source_rows(warp, step, SASS_DATA);
    struct row old[2];
    if (!LANES_WHERE(lane, span.offsets.lane[lane] != (uint32_t)(span.first - span.memory)))
        apply_in_turn(span.first, operation, is_shared, lanes, data, old);
    else
        FOR_EACH_BIT (lane, lanes)
            apply_in_turn(span.memory + span.offsets.lane[lane], operation, is_shared, 1U << lane, data, old);
    if (step->destinations[0].row != ROW_DISCARD)
        write_results(warp, step, old, registers_for(bytes), lanes);
    write_predicate(warp, step, 1, lanes, lanes);
    return true;
}
LINKS(atomic_span, 32, LONE_SHORTCUT)

const struct behaviour atomic_behaviours[] = {
    {SASS_ATOM, atomic, SASS_E | SASS_BASE32 | SASS_FTZ, ENDS_GANG, atomic_span_link},
    {SASS_ATOMG, atomic, SASS_E | SASS_BASE32 | SASS_FTZ, ENDS_GANG, atomic_span_link},
    {SASS_REDG, atomic, SASS_E | SASS_BASE32 | SASS_FTZ, ENDS_GANG, atomic_span_link},
    {SASS_ATOMS, atomic, 0, ENDS_GANG, atomic_span_link},
    {0},
};
