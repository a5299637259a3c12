/* Loads and stores. Each takes effect at once, so the host's memory order, which is stronger than the GPU's, applies.
 */
#include "softgpu/sm/address.h"

INLINE unsigned access_bytes(const struct step *step)
{
    static const uint8_t bytes[SASS_TYPE_COUNT] = {[SASS_U8] = 1,  [SASS_S8] = 1,  [SASS_U16] = 2, [SASS_S16] = 2,
                                                   [SASS_U32] = 4, [SASS_S32] = 4, [SASS_U64] = 8, [SASS_U128] = 16};
    return bytes[step->modifiers.type];
}

INLINE uint32_t load_word(const uint8_t *memory, unsigned bytes, bool is_signed)
{
    uint32_t word = 0;
    memcpy(&word, memory, bytes);
    return extend(word, 8 * bytes, is_signed);
}

/* `bytes` is a constant wherever these are inlined. */
INLINE void transfer_lane(struct row *rows, unsigned lane, uint8_t *memory, unsigned bytes, bool is_signed,
                          bool is_write)
{
    if (bytes <= 4) {
        if (is_write)
            memcpy(memory, &rows->lane[lane], bytes);
        else
            rows->lane[lane] = load_word(memory, bytes, is_signed);
        return;
    }

    /* Other threads must see 64 bits whole. */
    volatile uint64_t *pairs = (uint64_t *)memory;
    for (unsigned word = 0; word < bytes / 4; word += 2) {
        if (is_write)
            pairs[word / 2] = pair_at(&rows[word], lane);
        else
            set_pair(&rows[word], lane, pairs[word / 2]);
    }
}

/* Gathers each lane's words side by side, and then deals them out to the rows in vector operations. */
INLINE void load_wide(struct row *restrict rows, const struct pointers *pointers, unsigned words)
{
    uint32_t gathered[WARP_LANES * 4];
#pragma GCC unroll 8
    FOR_EACH_LANE (lane)
        memcpy(&gathered[lane * words], pointers->lane[lane], 4 * words);
    FOR_EACH_LANE (lane)
        for (unsigned word = 0; word < words; word++)
            rows[word].lane[lane] = gathered[lane * words + word];
}

INLINE void transfer_sized(struct row *rows, const struct pointers *pointers, uint32_t lanes, unsigned bytes,
                           bool is_signed, bool is_write)
{
    if (lanes != ALL_LANES) {
        FOR_EACH_BIT (lane, lanes)
            transfer_lane(rows, lane, pointers->lane[lane], bytes, is_signed, is_write);
    } else if (bytes > 4 && !is_write) {
        load_wide(rows, pointers, bytes / 4);
    } else {
#pragma GCC unroll 8
        FOR_EACH_LANE (lane)
            transfer_lane(rows, lane, pointers->lane[lane], bytes, is_signed, is_write);
    }
}

INLINE void transfer(const struct step *step, struct row *rows, const struct pointers *pointers, uint32_t lanes,
                     bool is_write)
{
    bool is_signed = is_signed_type(step->modifiers.type);
    switch (access_bytes(step)) {
    case 1: transfer_sized(rows, pointers, lanes, 1, is_signed, is_write); break;
    case 2: transfer_sized(rows, pointers, lanes, 2, is_signed, is_write); break;
    case 4: transfer_sized(rows, pointers, lanes, 4, false, is_write); break;
    case 8: transfer_sized(rows, pointers, lanes, 8, false, is_write); break;
    default: transfer_sized(rows, pointers, lanes, 16, false, is_write); break;
    }
}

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

static void load_rows(struct warp *warp, const struct step *step, const struct pointers *pointers, uint32_t lanes)
{
    transfer(step, destination_rows(warp, step), pointers, lanes, false);
}

/* A warp that reads the same flag again is waiting, so whoever is to set the flag should have its time. */
static void note_poll(struct warp *warp, const void *flag)
{
    enum { WAIT_COST = 256 }; /* in jumps of the slice's budget */
    warp->worker->polled = true;
    if (flag == warp->last_polled)
        warp->worker->budget -= WAIT_COST;
    warp->last_polled = flag;
}

static void load(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (UNLIKELY(wants_predicate(step, 1)))
        fault_unsupported(warp, "this instruction's predicate result");
    uint32_t reading = lanes & condition(warp, step, SASS_DATA);
    struct pointers pointers;
    locate_lanes(warp, step, reading, (struct access){space_of_opcode(step), access_bytes(step), false}, &pointers);
    FOR_EACH_BIT (lane, lanes & ~reading)
        pointers.lane[lane] = (uint8_t *)&warp->rows[ROW_ZERO];
    load_rows(warp, step, &pointers, lanes);
    if (step->modifiers.order >= SASS_STRONG_GPU && step->modifiers.order <= SASS_MMIO_SYS) {
        note_poll(warp, pointers.lane[first_lane(lanes)]);
        atomic_thread_fence(memory_order_acquire);
    } else if (step->modifiers.order == SASS_READ_ONLY) {
        wave_note_read_only(&warp->block->cluster->wave, pointers.lane[first_lane(lanes)]);
    }
}

static void store(struct warp *warp, const struct step *step, uint32_t lanes)
{
    struct pointers pointers;
    locate_lanes(warp, step, lanes, (struct access){space_of_opcode(step), access_bytes(step), true}, &pointers);
    if (step->instruction->opcode == SASS_STG)
        wave_precede_store(warp, step, pointers.lane[first_lane(lanes)]);
    transfer(step, &warp->rows[step->sources[SASS_DATA].row], &pointers, lanes, true);
}

/* LDG.256 and STG.256, as two quads of registers. A mask picks the words. */
static void access_256(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { WORDS = 8, QUAD = 4, MASK_OF_LOAD = SASS_SECOND_DATA, MASK_OF_STORE };
    bool is_write = step->instruction->opcode == SASS_STG_256;
    uint32_t reaching = is_write ? lanes : lanes & condition(warp, step, SASS_DATA);
    struct pointers pointers;
    locate_lanes(warp, step, reaching, (struct access){SPACE_GLOBAL, WORDS * sizeof(uint32_t), is_write}, &pointers);
    if (is_write)
        wave_precede_store(warp, step, pointers.lane[first_lane(lanes)]);
    FOR_EACH_BIT (word, immediate(step, is_write ? MASK_OF_STORE : MASK_OF_LOAD)) {
        unsigned first = is_write ? step->sources[SASS_DATA + word / QUAD].row : step->destinations[word / QUAD].row;
        uint32_t *values = warp->rows[first + word % QUAD].lane;
        FOR_EACH_BIT (lane, lanes) {
            if (is_write)
                ((uint32_t *)pointers.lane[lane])[word] = values[lane];
            else
                values[lane] = has_lane(reaching, lane) ? ((uint32_t *)pointers.lane[lane])[word] : 0;
        }
    }
}

/* An index beyond the bank reads zeros, as on hardware. A fixed offset beyond it can only be the driver's mistake. */
static void load_indexed_constant(struct warp *warp, const struct step *step, uint32_t lanes)
{
    enum { BANK_SHIFT = 16 };
    const struct sass_operand *constant = &step->instruction->sources[0];
    const struct row *indices = source_rows(warp, step, 1);
    enum sass_ldc_mode mode = step->modifiers.mode;
    unsigned bytes = access_bytes(step);
    int32_t displacement = sass_constant_offset(model_of(warp->worker->grid)->target, step->instruction);
    lanes |= step->destinations[0].always;
    struct pointers pointers;
    FOR_EACH_BIT (lane, lanes) {
        uint32_t index = indices->lane[lane], offset = index + displacement, bank = constant->index;
        if (mode != SASS_LDC_IA) {
            bank += (mode == SASS_LDC_IL ? offset : index) >> BANK_SHIFT;
            offset &= UINT16_MAX;
        }
        uint32_t size = bank < SM_CONSTANT_BANKS ? warp->worker->grid->launch.constant_banks[bank].bytes : 0;
        bool beyond = size && offset >= size;
        pointers.lane[lane] =
            beyond ? (uint8_t *)&warp->rows[ROW_ZERO] : (uint8_t *)locate_constant(warp, lane, bank, offset, bytes);
    }
    load_rows(warp, step, &pointers, lanes);
}

/* LDC and ULDC. */
static void load_constant(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (step->sources[1].row != ROW_ZERO) {
        load_indexed_constant(warp, step, lanes);
        return;
    }
    const struct sass_operand *constant = &step->instruction->sources[0];
    unsigned bytes = access_bytes(step);
    const uint8_t *memory = locate_constant(warp, first_lane(lanes), constant->index, constant->value, bytes);
    if (bytes < 4) {
        write_same(warp, step, load_word(memory, bytes, is_signed_type(step->modifiers.type)), lanes);
        return;
    }
    for (unsigned word = 0; word < bytes / 4; word++) {
        struct row value;
        broadcast(&value, load_word(memory + 4 * word, 4, false));
        write_row(destination_rows(warp, step) + word, &value, lanes | step->destinations[0].always);
    }
}

static void load_uniform_global(struct warp *warp, const struct step *step, uint32_t lanes)
{
    if (condition(warp, step, SASS_DATA))
        fault_unsupported(warp, "a true predicate on this load");
    uint64_t address =
        pair_at(source_rows(warp, step, SASS_ADDRESS_UNIFORM), 0) + (int32_t)immediate(step, SASS_ADDRESS_OFFSET);
    uint8_t *memory = locate_one(warp, first_lane(lanes), address, (struct access){SPACE_GLOBAL, access_bytes(step)});
    struct pointers pointers;
    FOR_EACH_LANE (lane)
        pointers.lane[lane] = memory;
    load_rows(warp, step, &pointers, ALL_LANES);
}

/* cp.async. With .ZFILL, the low bits of the global address count the bytes at the end that are zeros. */
static void ldgsts(struct warp *warp, const struct step *step, uint32_t lanes)
{
    unsigned bytes = access_bytes(step);
    uint32_t displacement = copy_displacement(warp, step), reading = condition(warp, step, COPY_READS);
    struct addresses addresses;
    compute_addresses(warp, step, &addresses);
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
    {SASS_LD, load, SASS_E | SASS_BASE32},
    {SASS_LDG, load, SASS_E | SASS_BASE32},
    {SASS_LDL, load},
    {SASS_LDS, load},
    {SASS_ST, store, SASS_E | SASS_BASE32},
    {SASS_STG, store, SASS_E | SASS_BASE32},
    {SASS_STL, store},
    {SASS_STS, store},
    {SASS_LDG_256, access_256, SASS_E},
    {SASS_STG_256, access_256, SASS_E},
    {SASS_LDC, load_constant},
    {SASS_ULDC, load_constant},
    {SASS_ULDC_GLOBAL, load_uniform_global},
    {SASS_LDGSTS, ldgsts, SASS_E | SASS_BASE32 | SASS_BYPASS | SASS_ZFILL},
    {SASS_QSPC, qspc, SASS_E | SASS_BASE32},
    {SASS_MEMBAR, membar},
    {0},
};
