/* Loads, stores and cache hints. */
#include "jit/lower/lowering.h"

/* The high word of a cache policy. The share of lines that get the first priority is in sixteenths, less one. */
enum {
    POLICY_FRACTIONAL = 1 << 28,
    POLICY_FIRST_SHIFT = 25,
    POLICY_REST_EVICT_FIRST = 1 << 24,
    POLICY_SHARE_SHIFT = 20,
    POLICY_SHARE_MASK = 15,
};
#define SHARE_SCALE 15.99
enum { CACHE_LINE_BYTES = 128 };

unsigned take_vector(struct lowering *self)
{
    enum ptx_modifier vector = take_one(self, DOT_V2, DOT_V8);
    return vector ? 2U << (vector - DOT_V2) : 1;
}

datum take_policy(struct lowering *self, unsigned index)
{
    return take(self, DOT_L2_CACHE_HINT) && index < operand_count(self) ? source(self, index, TYPE_B64) : IR_NOTHING;
}

enum sass_prefetch take_prefetch(struct lowering *self)
{
    enum ptx_modifier size = take_one(self, DOT_L2_64B, DOT_L2_256B);
    return size ? SASS_PREFETCH_64 + (size - DOT_L2_64B) : SASS_PREFETCH_NONE;
}

enum sass_type access_type(unsigned bytes, bool with_sign)
{
    switch (bytes) {
    case sizeof(uint8_t): return with_sign ? SASS_S8 : SASS_U8;
    case sizeof(uint16_t): return with_sign ? SASS_S16 : SASS_U16;
    case sizeof(uint32_t): return SASS_U32;
    case sizeof(uint64_t): return SASS_U64;
    default: return SASS_U128;
    }
}

static void load_constant(struct lowering *self, struct address address, enum sass_type type, datum to)
{
    unsigned bank = address.place == IN_CONSTANT ? CUBIN_BANK_VARIABLES : 0, words = ir_width(&to);
    if (address.offset < 0 || address.offset > (int)(BANK_BYTES - words * WORD_BYTES) ||
        (address.base.kind != IR_NONE && address.offset >= BANK_BYTES / 2 - MAX_ACCESS_BYTES))
        address = (struct address){address.place, flat_address(self, address)};
    unsigned bytes = sass_type_bits(type) / 8, byte = address.offset % WORD_BYTES;
    if (address.base.kind == IR_NONE && byte + MIN(bytes, WORD_BYTES) <= WORD_BYTES) {
        datum loaded[MAX_ACCESS_BYTES / WORD_BYTES];
        for (unsigned index = 0; index < words; index++)
            loaded[index] = ir_constant(bank, address.offset - byte + index * WORD_BYTES);
        if (bytes < WORD_BYTES)
            loaded[0] = extract(self, loaded[0], byte, bytes, type == SASS_S8 || type == SASS_S16);
        assign(self, to, ir_vector(self->builder.function, loaded, words));
        return;
    }
    datum index = address.base.kind == IR_NONE ? ZERO : copy_of(self, address.base);
    for (unsigned word = 0; word < words; word += 2) /* LDC reads at most a pair */
        emit(self, SASS_LDC, IR_WITH(.type = words > 1 ? SASS_U64 : type),
             IR_LIST(ir_vector(self->builder.function, ir_words(&to) + word, MIN(words, 2))),
             IR_LIST(ir_constant(bank, address.offset + word * WORD_BYTES), index));
}

/* Shared and local memory have no cache to steer. Shared memory keeps order by itself. */
static unsigned choose_access(struct address address, struct sass_modifiers *modifiers, datum *policy, bool is_store)
{
    if (address.place == IN_SHARED || address.place == IN_LOCAL) {
        *modifiers = IR_WITH(.type = modifiers->type);
        *policy = IR_NOTHING;
        return address.place == IN_SHARED ? (is_store ? SASS_STS : SASS_LDS) : (is_store ? SASS_STL : SASS_LDL);
    }
    modifiers->flags |= SASS_E;
    return address.place == IN_GLOBAL ? (is_store ? SASS_STG : SASS_LDG) : (is_store ? SASS_ST : SASS_LD);
}

static bool is_strong(enum sass_order order)
{
    return order != SASS_WEAK && order != SASS_READ_ONLY;
}

void emit_load(struct lowering *self, struct address address, struct sass_modifiers modifiers, datum policy, datum to)
{
    if (address.place == IN_CONSTANT || address.place == IN_KERNEL_PARAMETER) {
        load_constant(self, address, modifiers.type, to);
        return;
    }
    address = generic_for_cluster(self, address);
    uint8_t flags = is_strong(modifiers.order) ? IR_VOLATILE : 0;
    unsigned opcode = choose_access(address, &modifiers, &policy, false);
    emit(self, opcode, modifiers, IR_LIST(to), IR_LIST(AT_WITH(address, policy)))->flags |= flags;
}

void emit_store(struct lowering *self, struct address address, struct sass_modifiers modifiers, datum policy,
                datum from)
{
    if (address.place == IN_CONSTANT || address.place == IN_KERNEL_PARAMETER)
        reject(self, NULL, "constants and a kernel's parameters cannot be written");
    address = generic_for_cluster(self, address);
    uint8_t flags = is_strong(modifiers.order) ? IR_VOLATILE : 0;
    unsigned opcode = choose_access(address, &modifiers, &policy, true);
    emit(self, opcode, modifiers, IR_EMPTY, IR_LIST(AT_WITH(address, policy), from))->flags |= flags;
}

static void take_cache_operator(struct lowering *self, struct sass_modifiers *modifiers, bool is_store)
{
    if (take(self, is_store ? DOT_WB : DOT_CA))
        modifiers->order = SASS_STRONG_SM;
    else if (take(self, DOT_CG))
        modifiers->order = SASS_STRONG_GPU;
    else if (take(self, is_store ? DOT_WT : DOT_CV))
        modifiers->order = SASS_STRONG_SYS;
    else if (take(self, DOT_CS))
        modifiers->eviction = SASS_EVICT_FIRST;
    else if (!is_store && take(self, DOT_LU))
        modifiers->eviction = SASS_EVICT_LAST_USE;
}

static struct sass_modifiers take_access_modifiers(struct lowering *self, struct ordering *ordering, bool is_store)
{
    static const uint8_t evictions[] = {SASS_EVICT_FIRST, SASS_EVICT_NORMAL, SASS_EVICT_LAST, SASS_EVICT_UNCHANGED,
                                        SASS_NO_ALLOCATE};
    struct sass_modifiers modifiers = {0};
    *ordering = take_ordering(self);
    enum ptx_modifier semantics = ordering->semantics,
                      eviction = take_one(self, DOT_L1_EVICT_FIRST, DOT_L1_NO_ALLOCATE);
    bool is_scoped = semantics == DOT_RELAXED || semantics == (is_store ? DOT_RELEASE : DOT_ACQUIRE);
    if (is_scoped != (ordering->scope != DOT_NONE) || (!is_scoped && semantics > DOT_VOLATILE))
        reject(self, NULL, "an access has no scope, or a scope and one of .relaxed and .%s",
               is_store ? "release" : "acquire");
    if (is_scoped)
        modifiers.order =
            ordering->scope == DOT_SYS && take(self, DOT_MMIO) ? SASS_MMIO_SYS : strong_order(ordering->scope);
    else if (semantics == DOT_VOLATILE)
        modifiers.order = SASS_STRONG_SYS;
    else
        take_cache_operator(self, &modifiers, is_store);
    if (eviction)
        modifiers.eviction = evictions[eviction - DOT_L1_EVICT_FIRST];
    return modifiers;
}

unsigned access_bytes(struct lowering *self, enum ptx_type type, unsigned count)
{
    if (count * type_bytes(type) > MAX_ACCESS_BYTES)
        reject(self, NULL, "an access may cover at most %d bytes", MAX_ACCESS_BYTES);
    return count * type_bytes(type);
}

static bool is_in_words(const struct lowering *self, const struct ptx_operand *address, enum place place)
{
    if (place != IN_PARAMETER || (address->kind != OPERAND_ADDRESS && !address->is_indexed) || !address->symbol ||
        address->symbol->kind != SYMBOL_VARIABLE)
        return false;
    const struct ptx_variable *variable = address->symbol->variable;
    return variable->space == SPACE_PARAM && self->storage[variable->declared.index].words;
}

/* A sink leaves its part of memory alone, so the other elements go one by one. Gives false if there is no sink. */
static bool store_around_sinks(struct lowering *self, struct sass_modifiers modifiers, struct ordering ordering,
                               enum place place, enum ptx_type type, unsigned count)
{
    const struct ptx_operand *elements = elements_of(self, take_operand(self, 1), count);
    bool has_sink = false;
    for (unsigned index = 0; index < count; index++)
        has_sink |= elements[index].kind == OPERAND_SINK;
    if (!has_sink)
        return false;
    struct address address = address_of(self, take_operand(self, 0), place);
    datum policy = take_policy(self, 2);
    modifiers.type = access_type(type_bytes(type), false);
    emit_release(self, ordering);
    for (unsigned index = 0; index < count; index++, address.offset += type_bytes(type))
        if (elements[index].kind != OPERAND_SINK)
            emit_store(self, address, modifiers, policy, read_loosely(self, &elements[index], type));
    return true;
}

/* 32 bytes of global memory, as two accesses. Gives false for any other size. */
static bool lower_long_access(struct lowering *self, struct sass_modifiers modifiers, struct ordering ordering,
                              enum place place, enum ptx_type type, unsigned count)
{
    enum { HALF_WORDS = MAX_ACCESS_BYTES / WORD_BYTES };
    if (count * type_bytes(type) != 2 * MAX_ACCESS_BYTES || (place != IN_GLOBAL && place != IN_GENERIC))
        return false;
    need_target(self, PTX_SM_100);
    take_one(self, DOT_L2_EVICT_FIRST, DOT_L2_EVICT_NORMAL);
    bool is_store = self->opcode == PTX_ST;
    if (is_store && store_around_sinks(self, modifiers, ordering, place, type, count))
        return true;
    datum words = is_store ? read_elements(self, take_operand(self, 1), type, count) : new_words(self, 2 * HALF_WORDS);
    struct address address = address_of(self, take_operand(self, !is_store), place);
    datum policy = take_policy(self, 2);
    modifiers.type = SASS_U128;
    if (is_store)
        emit_release(self, ordering);
    for (unsigned first = 0; first < ir_width(&words); first += HALF_WORDS, address.offset += MAX_ACCESS_BYTES)
        (is_store ? emit_store : emit_load)(self, address, modifiers, policy,
                                            ir_vector(self->builder.function, words.words + first, HALF_WORDS));
    if (!is_store) {
        emit_acquire(self, ordering);
        write_elements(self, take_operand(self, 0), type, count, words);
    }
    return true;
}

void lower_load(struct lowering *self)
{
    struct ordering ordering;
    struct sass_modifiers modifiers = take_access_modifiers(self, &ordering, false);
    enum place place = take_place(self);
    if (place == IN_GLOBAL && !ordering.semantics && take(self, DOT_NC))
        modifiers.order = SASS_READ_ONLY;
    if ((place == IN_GLOBAL || place == IN_GENERIC) && !ordering.semantics && take(self, DOT_READ_ONLY_PROXY))
        place = IN_GLOBAL;
    modifiers.prefetch = take_prefetch(self);
    take(self, DOT_UNIFIED);
    unsigned count = take_vector(self);
    enum ptx_type type = take_type(self, MEMORY_TYPES);
    if (lower_long_access(self, modifiers, ordering, place, type, count))
        return;
    unsigned bytes = access_bytes(self, type, count);
    modifiers.type = access_type(bytes, count == 1 && is_signed(type));

    const struct ptx_operand *to = take_operand(self, 0), *from = take_operand(self, 1);
    if (is_in_words(self, from, place)) {
        write_elements(self, to, type, count, load_from_words(self, from, bytes, count == 1 && is_signed(type)));
        return;
    }
    struct address address = address_of(self, from, place);
    datum registers = element_registers(self, to, type, count);
    datum loaded = registers.kind != IR_NONE ? registers : new_words(self, divide_up(bytes, WORD_BYTES));
    emit_load(self, address, modifiers, take_policy(self, 2), loaded);
    emit_acquire(self, ordering);
    if (registers.kind == IR_NONE)
        write_elements(self, to, type, count, loaded);
}

void lower_store(struct lowering *self)
{
    struct ordering ordering;
    struct sass_modifiers modifiers = take_access_modifiers(self, &ordering, true);
    enum place place = take_place(self);
    unsigned count = take_vector(self);
    enum ptx_type type = take_type(self, MEMORY_TYPES);
    if (lower_long_access(self, modifiers, ordering, place, type, count))
        return;
    unsigned bytes = access_bytes(self, type, count);
    modifiers.type = access_type(bytes, false);

    const struct ptx_operand *to = take_operand(self, 0);
    datum value = read_elements(self, take_operand(self, 1), type, count);
    if (is_in_words(self, to, place)) {
        store_to_words(self, to, bytes, value);
        return;
    }
    struct address address = address_of(self, to, place);
    emit_release(self, ordering);
    emit_store(self, address, modifiers, take_policy(self, 2), value);
}

static enum sass_cctl_mode take_cache_operation(struct lowering *self)
{
    if (self->opcode == PTX_APPLYPRIORITY || self->opcode == PTX_DISCARD) {
        need(self, self->opcode == PTX_DISCARD ? DOT_L2 : DOT_L2_EVICT_NORMAL);
        constant_of(self, take_operand(self, 1), CACHE_LINE_BYTES, CACHE_LINE_BYTES);
        return self->opcode == PTX_DISCARD ? SASS_CCTL_RML2 : SASS_CCTL_DML2;
    }
    if (take(self, DOT_L1_32B)) {
        need(self, DOT_VALID_ADDRESS);
        return SASS_CCTL_PF1;
    }
    if (take(self, DOT_L2_EVICT_LAST))
        return SASS_CCTL_PML2;
    return take(self, DOT_L2_EVICT_NORMAL) || need_one(self, DOT_L1, DOT_L2) == DOT_L2 ? SASS_CCTL_PF2 : SASS_CCTL_PF1;
}

void lower_cache_control(struct lowering *self)
{
    enum sass_cctl_mode mode = take_cache_operation(self);
    enum place place = take(self, DOT_GLOBAL)                                  ? IN_GLOBAL
                       : self->opcode == PTX_PREFETCH && take(self, DOT_LOCAL) ? IN_LOCAL
                                                                               : IN_GENERIC;
    struct address address = address_of(self, take_operand(self, 0), place);
    if (place == IN_LOCAL) /* a hint that may be dropped: the frame is in L1 if anything is */
        return;
    if (address.offset % WORD_BYTES)
        address = (struct address){place, flat_address(self, address)};
    emit(self, SASS_CCTL, IR_WITH(SASS_E, .mode = mode), IR_EMPTY, IR_LIST(AT(address)));
}

/* A policy steers only which lines leave the cache first, so the one for a range may apply to every access. */
void lower_create_policy(struct lowering *self)
{
    enum ptx_type type = take_type(self, TYPE_SET(B64));
    if (take(self, DOT_CVT)) {
        need(self, DOT_L2);
        result(self, type, source(self, 1, type));
        return;
    }
    datum share = ir_immediate(POLICY_SHARE_MASK);
    if (need_one(self, DOT_FRACTIONAL, DOT_RANGE) == DOT_RANGE) {
        address_of(self, take_operand(self, 1), take(self, DOT_GLOBAL) ? IN_GLOBAL : IN_GENERIC);
        source(self, 2, TYPE_U32);
        source(self, 3, TYPE_U32);
    } else if (operand_count(self) > 1) {
        datum scaled = float_multiply(self, IR_PLAIN, source(self, 1, TYPE_F32), float_like(self, share, SHARE_SCALE));
        share = masked(self, WORD(self, F2I, IR_WITH(SASS_NTZ, SASS_U32, SASS_F32, .round = SASS_RZ), scaled),
                       POLICY_SHARE_MASK);
    }
    uint32_t first = need_one(self, DOT_L2_EVICT_UNCHANGED, DOT_L2_EVICT_NORMAL) - DOT_L2_EVICT_UNCHANGED;
    take_one(self, DOT_L2_EVICT_UNCHANGED, DOT_L2_EVICT_FIRST);
    const struct ptx_mnemonic *mnemonic = self->instruction->mnemonic; /* the two priorities may be the same word */
    const uint16_t *last = &mnemonic->order[mnemonic->modifier_count - 1];
    bool evicts_rest =
        *last == DOT_L2_EVICT_FIRST && last[-1] >= DOT_L2_EVICT_UNCHANGED && last[-1] <= DOT_L2_EVICT_NORMAL;
    uint32_t fixed = POLICY_FRACTIONAL | first << POLICY_FIRST_SHIFT | (evicts_rest ? POLICY_REST_EVICT_FIRST : 0);
    datum high = either(self, shift_left(self, share, ir_immediate(POLICY_SHARE_SHIFT)), ir_immediate(fixed));
    result(self, type, pair(self, ZERO, high));
}
