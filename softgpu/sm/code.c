/*
 * Turns instructions into steps, each when it first runs. Every worker has its own pages of steps, so none needs a
 * lock. A step depends on nothing but its address and its bits: after an invalidation, those with unchanged bits are
 * kept.
 */
#include "softgpu/sm/address.h"
#include "softgpu/sm/floats.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_PAGES = 512 };

struct code_page {
    struct code_page *next;
    uint64_t address, version;
    struct sass_word words[PAGE_STEPS];
    struct step steps[PAGE_STEPS + 1]; /* the last one leads to the next page */
    struct decoded decoded[PAGE_STEPS];
};

DECLARE_LEVELS(find_behaviour);
DECLARE_LEVELS(chain_join);

/* ---- Pages ---- */

static void enter_next_page(struct warp *warp, const struct step *step, UNUSED uint32_t lanes)
{
    warp->next = code_find(warp, step->address);
}

static void forget_step(struct code_page *page, unsigned index)
{
    struct step *step = &page->steps[index];
    step->enter = NULL;
    step->registers = STEP_UNDECODED;
    step->address = page->address + index * SASS_INSTRUCTION_BYTES;
    step->instruction = NULL;
}

/* Like a real cache, a page holds whatever lies beside the code, even while another thread writes that. */
__attribute__((no_sanitize("thread"))) static struct sass_word fetch(const volatile struct sass_word *word)
{
    return (struct sass_word){.low = word->low, .high = word->high};
}

static struct code_page *add_page(struct warp *warp, struct code_page **bucket, uint64_t address,
                                  const struct sass_word *words)
{
    struct code_page *page = aligned_alloc(_Alignof(struct code_page), sizeof *page);
    if (!page)
        fault(warp, 0, SM_FAULT_NO_MEMORY, "the host has no memory for decoded code");
    page->next = *bucket;
    page->address = address;
    for (unsigned index = 0; index < PAGE_STEPS; index++) {
        page->words[index] = fetch(&words[index]);
        forget_step(page, index);
    }
    page->steps[PAGE_STEPS] = (struct step){.guard = PREDICATE_TRUE, .address = address + CODE_PAGE_BYTES};
    FOR_HOST(chain_join)(&page->steps[PAGE_STEPS], &(struct behaviour){.run = enter_next_page, .traits = STEERS});
    warp->worker->code_pages++;
    return *bucket = page;
}

static void refresh_page(struct code_page *page, const struct sass_word *words)
{
    for (unsigned index = 0; index < PAGE_STEPS; index++) {
        struct sass_word word = fetch(&words[index]);
        page->steps[index].note = 0; /* it may belong to another kernel now */
        if (word.low != page->words[index].low || word.high != page->words[index].high) {
            page->words[index] = word;
            forget_step(page, index);
        }
    }
}

FAULTS static void fault_address(struct warp *warp, uint64_t address)
{
    fault(warp, first_lane(warp->active ? warp->active : warp->alive), SM_FAULT_ILLEGAL_PC,
          "no instruction at address %#" PRIx64, address);
}

static struct code_page *find_page(struct warp *warp, uint64_t address)
{
    struct worker *worker = warp->worker;
    uint64_t start = align_down(address, CODE_PAGE_BYTES);
    struct code_page **bucket = &worker->code[start / CODE_PAGE_BYTES % CODE_BUCKETS], *page = *bucket;
    while (page && page->address != start)
        page = page->next;
    if (LIKELY(page && page->version == worker->code_version))
        return page;

    const struct sm_mapping *mapping = find_mapping(worker, start);
    if (!mapping)
        fault_address(warp, address);
    const void *words = mapped_address(mapping, start);
    if (page)
        refresh_page(page, words);
    else
        page = add_page(warp, bucket, start, words);
    page->version = worker->code_version;
    return page;
}

const struct step *code_search(struct warp *warp, uint64_t address)
{
    if (address % SASS_INSTRUCTION_BYTES)
        fault_address(warp, address);
    const struct code_page *page = find_page(warp, address);
    warp->worker->page_address = page->address;
    warp->worker->page_steps = page->steps;
    return &page->steps[address % CODE_PAGE_BYTES / SASS_INSTRUCTION_BYTES];
}

void code_trim(struct worker *worker)
{
    if (worker->code_pages <= MOST_PAGES)
        return;
    for (unsigned bucket = 0; bucket < CODE_BUCKETS; bucket++) {
        while (worker->code[bucket]) {
            struct code_page *page = worker->code[bucket];
            worker->code[bucket] = page->next;
            free(page);
        }
    }
    worker->code_pages = 0;
}

/* ---- Steps ---- */

static unsigned row_of(const struct sass_operand *operand, unsigned otherwise)
{
    switch (operand->kind) {
    case SASS_REGISTER:
        return operand->index == SASS_ZERO_REGISTER ? otherwise : ROW_REGISTER + (unsigned)operand->index;
    case SASS_UNIFORM: return operand->index == SASS_ZERO_UNIFORM ? otherwise : ROW_UNIFORM + (unsigned)operand->index;
    case SASS_BARRIER: return ROW_CONVERGENCE + operand->index;
    case SASS_CONSTANT: return ROW_CONSTANT;
    default: return otherwise;
    }
}

static unsigned predicate_of(const struct sass_operand *operand, unsigned otherwise)
{
    if (operand->index == SASS_TRUE_PREDICATE)
        return otherwise;
    return operand->kind == SASS_PREDICATE           ? operand->index
           : operand->kind == SASS_UNIFORM_PREDICATE ? PREDICATE_UNIFORM + (unsigned)operand->index
                                                     : otherwise;
}

static struct source make_source(const struct sass_operand *operand, unsigned traits)
{
    struct source source = {UINT32_MAX, 0, row_of(operand, ROW_ZERO), predicate_of(operand, PREDICATE_TRUE)};
    bool two_signs = traits & HALVES && operand->swizzle != SASS_AS_F32;
    uint32_t signs = two_signs ? HALF_SIGNS : traits & (FLOATS | HALVES) ? SIGN_BIT : 0;
    if (operand->kind == SASS_IMMEDIATE)
        source.flip = operand->value;
    if (operand->absolute)
        source.keep = ~signs;
    if (operand->negate)
        source.flip ^= signs ? signs : UINT32_MAX;
    if (operand->invert)
        source.flip ^= UINT32_MAX;
    source.exists = operand->kind != SASS_NONE;
    source.increment = operand->negate && !signs;
    return source;
}

static struct destination make_destination(const struct sass_operand *operand)
{
    bool is_uniform = operand->kind == SASS_UNIFORM || operand->kind == SASS_UNIFORM_PREDICATE;
    return (struct destination){row_of(operand, ROW_DISCARD), predicate_of(operand, PREDICATE_DISCARD), -is_uniform};
}

/* Checks what no declared count could make right, and raises the count that the step needs. */
static void account_for(struct warp *warp, const struct sass_operand *operand, int *registers)
{
    bool is_uniform = operand->kind == SASS_UNIFORM;
    if ((operand->kind != SASS_REGISTER && !is_uniform) || row_of(operand, ROW_ZERO) == ROW_ZERO)
        return;
    unsigned alignment = operand->count > 2 ? 4 : MAX(operand->count, 1);
    if (operand->index % alignment)
        fault(warp, first_lane(warp->active), SM_FAULT_ILLEGAL_INSTRUCTION,
              "illegal instruction: an operand of %u registers cannot start at %sR%u", operand->count,
              is_uniform ? "U" : "", operand->index);
    if (!is_uniform)
        *registers = MAX(*registers, operand->index + MAX(operand->count, 1) + RESERVED_REGISTERS);
}

/* LDGMC needs multicast memory, which the software GPU lacks. NCCL has it behind a predicate that is then false. */
static bool is_multicast_load(struct sass_word word)
{
    enum { OPCODE_MASK = 0xfff, OF_INTEGERS = 0x9a4, OF_FLOATS = 0x9a5 };
    return (word.low & OPCODE_MASK) == OF_INTEGERS || (word.low & OPCODE_MASK) == OF_FLOATS;
}

static struct sass_word nop_with_guard_and_schedule_of(struct sass_word word)
{
    enum { NOP = 0x918, GUARD_MASK = 0xf000, FIRST_SCHEDULE_BIT = 41 };
    return (struct sass_word){(word.low & GUARD_MASK) | NOP, word.high >> FIRST_SCHEDULE_BIT << FIRST_SCHEDULE_BIT};
}

static void refuse_multicast(struct warp *warp, UNUSED const struct step *step, UNUSED uint32_t lanes)
{
    fault_unsupported(warp, "loads from multicast memory");
}

void code_decode(struct warp *warp, struct step *step)
{
    struct code_page *page = find_page(warp, step->address);
    struct sass_word word = page->words[step - page->steps];
    struct sass_instruction *instruction = &page->decoded[step - page->steps].instruction;
    struct sass_error error;
    const struct target *target = model_of(warp->worker->grid)->target;
    if (!sass_decode(target, is_multicast_load(word) ? nop_with_guard_and_schedule_of(word) : word, instruction,
                     &error))
        fault(warp, first_lane(warp->active), SM_FAULT_ILLEGAL_INSTRUCTION,
              "illegal instruction %016" PRIx64 "%016" PRIx64 ": %s", word.high, word.low, error.text);
    step->instruction = instruction;

    static const struct behaviour refusal = {.run = refuse_multicast};
    const struct behaviour *behaviour =
        is_multicast_load(word) ? &refusal : FOR_HOST(find_behaviour)(instruction->opcode);
    if (!behaviour)
        fault_unsupported(warp, "this opcode");
    if (instruction->modifiers.flags & ~(behaviour->flags | SASS_HINTS))
        fault_unsupported(warp, "one of these modifiers");

    int registers = 0;
    for (unsigned index = 0; index < SASS_MAX_SOURCES; index++) {
        step->sources[index] = make_source(&instruction->sources[index], behaviour->traits);
        account_for(warp, &instruction->sources[index], &registers);
    }
    for (unsigned index = 0; index < SASS_MAX_DESTINATIONS; index++) {
        step->destinations[index] = make_destination(&instruction->destinations[index]);
        account_for(warp, &instruction->destinations[index], &registers);
    }
    step->guard = predicate_of(&instruction->guard, PREDICATE_TRUE);
    step->guard_flip = -instruction->guard.invert;
    step->modifiers = instruction->modifiers;
    step->memo.address_shift = sass_address_shift(instruction);
    step->memo.tlb_entry = 0;
    step->memo.high_row = has_flag(step, SASS_BASE32) ? ROW_ZERO : step->sources[SASS_ADDRESS_BASE].row + 1;
    step->note = 0;
    step->trail = has_flag(step, SASS_E) || behaviour->traits & HAS_TRAIL ? warp->worker->trails_given++ % TRAILS : 0;
    FOR_HOST(chain_join)(step, behaviour);
    hazard_prepare(target, instruction, &decoded_of(step)->prepared);
    step->registers = registers;
}
