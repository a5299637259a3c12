/* Loads and stores. Each takes effect at once, so the host's memory order, which is stronger than the GPU's, applies.
 */
#include "softgpu/sm/chain.h"
#include "softgpu/sm/span.h"
#include "softgpu/sm/wave.h"

static enum space space_of_opcode(const struct step *step)
{
    switch (step->instruction->opcode) {
    case SASS_LDG:
    case SASS_STG: return SPACE_GLOBAL;
    case SASS_LDS:
    case SASS_STS: return SPACE_SHARED;
    case SASS_LDL:
    case SASS_STL: return SPACE_LOCAL;
    default: return SPACE_GENERIC;
    }
}

/* Only a loop can wait. One that reads the same flag again does, so whoever is to set the flag should have its time. */
static void note_poll(struct warp *warp, const struct step *step, const void *flag)
{
    enum { WAIT_COST = 256 }; /* in jumps of the slice's budget */
    warp->worker->polled |= trail_repeats(warp, step);
    if (flag == warp->last_polled)
        warp->worker->budget -= WAIT_COST;
    warp->last_polled = flag;
}

static bool may_poll(const struct step *step)
{
    return step->modifiers.order >= SASS_STRONG_GPU && step->modifiers.order <= SASS_MMIO_SYS;
}

/* ---- Any load or store ---- */

static void load(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (UNLIKELY(wants_predicate(step, 1)))
        fault_unsupported(warp, "this instruction's predicate result");
    enum sass_type type = step->modifiers.type;
    uint32_t reading = lanes & condition(warp, step, SASS_DATA);
    struct pointers pointers;
    locate_lanes(warp, step, reading, (struct access){space_of_opcode(step), bytes_of(type), false}, &pointers);
    FOR_EACH_BIT (lane, lanes & ~reading)
        pointers.lane[lane] = (uint8_t *)&warp->rows[ROW_ZERO];
    struct row *rows = destination_rows(warp, step);
    if (bytes_of(type) <= sizeof(uint32_t))
        FOR_EACH_BIT (lane, lanes)
            rows->lane[lane] = load_word(pointers.lane[lane], type);
    for (unsigned pair = 0; pair < bytes_of(type) / sizeof(uint64_t); pair++) /* other threads must see them whole */
        FOR_EACH_BIT (lane, lanes)
            set_pair(&rows[2 * pair], lane, ((volatile uint64_t *)pointers.lane[lane])[pair]);
    if (may_poll(step)) {
        note_poll(warp, step, pointers.lane[first_lane(lanes)]);
        atomic_thread_fence(memory_order_acquire);
    } else if (step->modifiers.order == SASS_READ_ONLY) {
        wave_note_read_only(warp, pointers.lane[first_lane(lanes)]);
    }
}

static void store(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned bytes = bytes_of(step->modifiers.type);
    struct pointers pointers;
    locate_lanes(warp, step, lanes, (struct access){space_of_opcode(step), bytes, true}, &pointers);
    if (step->instruction->opcode == SASS_STG)
        wave_precede_store(warp, step, pointers.lane[first_lane(lanes)]);
    const struct row *rows = source_rows(warp, step, SASS_DATA);
    FOR_EACH_BIT (lane, lanes) {
        if (bytes == sizeof(uint32_t))
            memcpy(pointers.lane[lane], &rows->lane[lane], sizeof(uint32_t));
        else if (bytes < sizeof(uint32_t))
            memcpy(pointers.lane[lane], &rows->lane[lane], bytes);
        for (unsigned pair = 0; pair < bytes / sizeof(uint64_t); pair++)
            ((volatile uint64_t *)pointers.lane[lane])[pair] = pair_at(&rows[2 * pair], lane);
    }
}

/* ---- Those that lie in one span ---- */

/* The form of these is their size, and their space above that. */
enum { SIZES = 8 };
static const uint8_t spaces[] = {SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_GENERIC};

static unsigned store_span_form(const struct step *step)
{
    if (space_of_opcode(step) == SPACE_GLOBAL && !has_flag(step, SASS_E))
        return UINT32_MAX;
    return FORM_AMONG(spaces, space_of_opcode(step)) * SIZES + form_of_size(step);
}

static unsigned load_span_form(const struct step *step)
{
    return wants_predicate(step, 1) || may_poll(step) ? UINT32_MAX : store_span_form(step);
}

INLINE void write_loaded(struct warp *warp, const struct step *step, struct row *values, enum sass_type type,
                         uint32_t lanes)
{
    if (bytes_of(type) < sizeof(uint32_t))
        FOR_EACH_LANE (lane)
            values->lane[lane] = extend(values->lane[lane], UINT8_WIDTH * bytes_of(type), is_signed_type(type));
    write_results(warp, step, values, registers_for(bytes_of(type)), lanes);
}

INLINE bool load_span(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    enum sass_type type = type_of_size(form % SIZES);
    struct access access = {spaces[form / SIZES], bytes_of(type), false};
    bool is_far = access.space == SPACE_GLOBAL || access.space == SPACE_GENERIC;
    struct span span;
    if ((is_far && lanes & ~condition(warp, step, SASS_DATA)) || !span_of(warp, step, lanes, access, &span))
        return false;
    if (is_far && step->modifiers.order == SASS_READ_ONLY)
        wave_note_read_only(warp, span.first);
    if (is_far)
        span_look_ahead(warp, step, &span, access.bytes);
    struct row values[QUAD_LANES];
    span_load(&span, access.bytes, access.space != SPACE_LOCAL, values);
    write_loaded(warp, step, values, type, lanes);
    return true;
}
LINKS(load_span, 32, LONE_SHORTCUT)

static unsigned load_together_form(const struct step *step)
{
    bool is_unusual =
        space_of_opcode(step) == SPACE_GLOBAL ? is_conditional(step, SASS_DATA) : step->memo.address_shift;
    return is_unusual || !MAY_READ_BETWEEN ? UINT32_MAX : load_span_form(step);
}

/* A gang's load from global or shared memory. It gives the first member that it could not serve. */
INLINE struct warp *load_together(struct warp *first, const struct step *step, struct warp *end, unsigned form)
{
    enum sass_type type = type_of_size(form % SIZES);
    struct access access = {spaces[form / SIZES], bytes_of(type), false};
    struct sm_mapping mapping = {first->shared.start, first->shared.bytes, first->shared.memory};
    intptr_t stride = 0;
    if (access.space == SPACE_GLOBAL) {
        mapping = first->worker->tlb[step->memo.tlb_entry];
        uint64_t address = wide_address_at(first, step, 0);
        if (UNLIKELY(address - mapping.address >= mapping.bytes))
            return first;
        stride = trail_foresee(first, gang_follower(first, end), step, (uintptr_t)mapped_address(&mapping, address));
    }
    FOR_EACH_MEMBER (warp) {
        struct row values[QUAD_LANES];
        if (!load_close(warp, step, access, &mapping, stride, values))
            return warp;
        if (access.space == SPACE_GLOBAL && step->modifiers.order == SASS_READ_ONLY)
            wave_note_read_only(warp, mapped_address(&mapping, wide_address_at(warp, step, 0)));
        write_loaded(warp, step, values, type, ALL_LANES);
    }
    return end;
}
LINKS(load_together, 16, GANG_SHORTCUT)

static struct links load_link(struct step *step)
{
    return (struct links){load_span_link(step).alone, load_together_link(step).together};
}

INLINE bool store_span(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    struct access access = {spaces[form / SIZES], bytes_of(type_of_size(form % SIZES)), true};
    struct span span;
    if (!span_of(warp, step, lanes, access, &span) ||
        (access.space == SPACE_GLOBAL && !wave_lets_store(warp, span.first)))
        return false;
    if (access.space == SPACE_GLOBAL)
        span_look_ahead(warp, step, &span, access.bytes);
    span_store(&span, lanes, access.bytes, source_rows(warp, step, SASS_DATA));
    return true;
}
SPECIALISE_SHORTCUT(store_span, 32)

/* ---- The rest ---- */

/* LDG.256 and STG.256, in two halves. A mask picks the words, and those of each half lie in consecutive registers. */
static void access_256(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { WORDS = 8, QUAD = 4, MASK_OF_LOAD = SASS_SECOND_DATA, MASK_OF_STORE };
    bool is_write = step->instruction->opcode == SASS_STG_256;
    uint32_t reaching = is_write ? lanes : lanes & condition(warp, step, SASS_DATA);
    struct pointers pointers;
    locate_lanes(warp, step, reaching, (struct access){SPACE_GLOBAL, WORDS * sizeof(uint32_t), is_write}, &pointers);
    if (is_write)
        wave_precede_store(warp, step, pointers.lane[first_lane(lanes)]);
    unsigned taken[WORDS / QUAD] = {0};
    FOR_EACH_BIT (word, immediate(step, is_write ? MASK_OF_STORE : MASK_OF_LOAD)) {
        unsigned first = is_write ? step->sources[SASS_DATA + word / QUAD].row : step->destinations[word / QUAD].row;
        uint32_t *values = warp->rows[first + taken[word / QUAD]++].lane;
        FOR_EACH_BIT (lane, lanes) {
            if (is_write)
                ((uint32_t *)pointers.lane[lane])[word] = values[lane];
            else
                values[lane] = has_lane(reaching, lane) ? ((uint32_t *)pointers.lane[lane])[word] : 0;
        }
    }
}

/* cp.async. With .ZFILL, the low bits of the global address count the bytes at the end that are zeros. */
static void ldgsts(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned bytes = bytes_of(step->modifiers.type);
    uint32_t displacement = copy_displacement(warp, step), reading = condition(warp, step, COPY_READS);
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    if (lanes & reading)
        span_find_mapping(warp, step, lanes & reading);
    FOR_EACH_BIT (lane, lanes) {
        uint32_t shared = source_rows(warp, step, COPY_BASE)->lane[lane] + displacement;
        uint8_t *to = locate_one(warp, lane, shared, (struct access){SPACE_SHARED, bytes, true});
        unsigned zeros = !has_lane(reading, lane)     ? bytes
                         : has_flag(step, SASS_ZFILL) ? addresses.lane[lane] % bytes
                                                      : 0;
        if (zeros < bytes)
            memcpy(to,
                   locate_one(warp, lane, addresses.lane[lane] - zeros, (struct access){SPACE_GLOBAL, bytes, false}),
                   bytes - zeros);
        memset(to + bytes - zeros, 0, zeros);
    }
}

static unsigned copy_spans_form(const struct step *step)
{
    return has_flag(step, SASS_E) ? (unsigned)__builtin_ctz(bytes_of(step->modifiers.type) / sizeof(uint32_t))
                                  : UINT32_MAX;
}

/* A lane that is filled in part has a misaligned address, and so is in no span. */
INLINE bool copy_spans(struct warp *warp, const struct step *step, uint32_t lanes, unsigned form)
{
    unsigned bytes = MIN(sizeof(uint32_t) << form, QUAD_BYTES);
    uint32_t reading = lanes & condition(warp, step, COPY_READS);
    uint8_t *zeros = (uint8_t *)&warp->rows[ROW_ZERO];
    struct span to, from = {.memory = zeros, .bytes = sizeof(struct row)};
    if (!span_in_shared(warp, source_rows(warp, step, COPY_BASE), 0, copy_displacement(warp, step), lanes, bytes,
                        &to) ||
        (reading && !span_in_global(warp, step, reading, (struct access){SPACE_GLOBAL, bytes}, &from)))
        return false;
    if (reading)
        span_look_ahead(warp, step, &from, bytes);
    if (bytes == sizeof(uint32_t)) {
        struct row words;
        span_load(&from, bytes, true, &words);
        select_row(&words, &warp->rows[ROW_ZERO], ~reading);
        span_store(&to, lanes, bytes, &words);
        return true;
    }
    struct row copies[2];
    const uint32_t *targets = stored(&to.offsets, &copies[0]), *sources = stored(&from.offsets, &copies[1]);
    if (reading == ALL_LANES) {
        FOR_EACH_UNROLLED (lane, WARP_LANES)
            memcpy(to.memory + targets[lane], from.memory + sources[lane], bytes);
        return true;
    }
    FOR_EACH_BIT (lane, lanes)
        memcpy(to.memory + targets[lane], reading >> lane & 1 ? from.memory + sources[lane] : zeros, bytes);
    return true;
}
SPECIALISE_SHORTCUT(copy_spans, 4)

static void qspc(struct warp *warp, const struct step *step, uint32_t lanes)
{
    static const uint8_t matching_spaces[] = {
        [SASS_SPACE_GLOBAL] = 1 << SPACE_GLOBAL,
        [SASS_SPACE_LOCAL] = 1 << SPACE_LOCAL,
        [SASS_SPACE_SHARED] = 1 << SPACE_SHARED,
        [SASS_SPACE_CLUSTER] = 1 << SPACE_SHARED | 1 << SPACE_CLUSTER,
    };
    if (step->destinations[0].row != ROW_DISCARD)
        fault_unsupported(warp, "this instruction's register result");
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
    uint32_t holds = 0;
    FOR_EACH_BIT (lane, lanes)
        holds |= lane_if(matching_spaces[step->modifiers.mode] >> space_of(warp, addresses.lane[lane]) & 1, lane);
    write_predicate(warp, step, 1, holds, lanes);
}

static void membar(UNUSED struct warp *warp, UNUSED const struct step *step, UNUSED uint32_t lanes)
{
    atomic_thread_fence(memory_order_seq_cst);
}

const struct behaviour memory_behaviours[] = {
    {SASS_LD, load, SASS_E | SASS_BASE32, .link = load_link},
    {SASS_LDG, load, SASS_E | SASS_BASE32, .link = load_link},
    {SASS_LDL, load, .link = load_link},
    {SASS_LDS, load, .link = load_link},
    {SASS_ST, store, SASS_E | SASS_BASE32, .link = store_span_link},
    {SASS_STG, store, SASS_E | SASS_BASE32, .link = store_span_link},
    {SASS_STL, store, .link = store_span_link},
    {SASS_STS, store, .link = store_span_link},
    {SASS_LDG_256, access_256, SASS_E},
    {SASS_STG_256, access_256, SASS_E},
    {SASS_LDGSTS, ldgsts, SASS_E | SASS_BASE32 | SASS_BYPASS | SASS_ZFILL, .link = copy_spans_link},
    {SASS_QSPC, qspc, SASS_E | SASS_BASE32},
    {SASS_MEMBAR, membar},
    {0},
};
