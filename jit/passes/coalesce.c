/* Merges values into bundles: the words of a vector side by side, and a phi or a guarded result with its sources. A
 * merge that would put two live values into one register is not made, and costs a move. Hot code goes first. */
#include "jit/passes/allocate.h"

struct place place_of(struct allocation *allocation, uint32_t bundle)
{
    struct bundle *bundles = allocation->bundles.items;
    struct place place = {bundle, 0};
    for (; bundles[place.bundle].parent != place.bundle; place.bundle = bundles[place.bundle].parent) {
        /* Halve the path. A root's offset is zero. */
        struct bundle *child = &bundles[place.bundle];
        child->offset += bundles[child->parent].offset;
        child->parent = bundles[child->parent].parent;
        place.column += child->offset;
    }
    return place;
}

static bool overlap(const range_list *a, const range_list *b)
{
    const range_list *fewer = a->count < b->count ? a : b, *more = fewer == a ? b : a;
    for (uint32_t i = 0; i < fewer->count; i++) {
        uint32_t index = range_after(more, fewer->items[i].from);
        if (index < more->count && more->items[index].from < fewer->items[i].to)
            return true;
    }
    return false;
}

static void add_range(struct arena *arena, range_list *list, struct range range)
{
    uint32_t index = range_after(list, range.from);
    ARENA_RESERVE(arena, list, list->count + 1);
    memmove(&list->items[index + 1], &list->items[index], (list->count++ - index) * sizeof range);
    list->items[index] = range;
}

static void merge_columns(struct arena *arena, struct column *into, struct column *from)
{
    range_list fewer = from->ranges;
    if (fewer.count > into->ranges.count) {
        fewer = into->ranges;
        into->ranges = from->ranges;
    }
    for (uint32_t i = 0; i < fewer.count; i++)
        add_range(arena, &into->ranges, fewer.items[i]);
    into->is_read_late |= from->is_read_late;
}

/* Tries to give two places the same register. One bundle must lie within the other, so none grows. */
static bool merge(struct allocation *allocation, struct place a, struct place b)
{
    if (a.bundle == b.bundle)
        return a.column == b.column;
    struct bundle *bundles = allocation->bundles.items;
    bool a_hosts = bundles[a.bundle].width >= bundles[b.bundle].width;
    struct place host_place = a_hosts ? a : b, guest_place = a_hosts ? b : a;
    struct bundle *host = &bundles[host_place.bundle], *guest = &bundles[guest_place.bundle];
    int offset = (int)host_place.column - (int)guest_place.column;
    if (offset < 0 || offset + guest->width > host->width || offset % alignment_for(guest->width))
        return false;
    for (unsigned i = 0; i < guest->width; i++)
        if (overlap(&host->columns[offset + i].ranges, &guest->columns[i].ranges))
            return false;
    for (unsigned i = 0; i < guest->width; i++)
        merge_columns(allocation->compilation->scratch, &host->columns[offset + i], &guest->columns[i]);
    guest->parent = host_place.bundle;
    guest->offset = offset;
    host->is_scratch |= guest->is_scratch;
    return true;
}

static uint32_t new_bundle(struct allocation *allocation, enum ir_file file, unsigned width)
{
    uint32_t number = allocation->bundles.count;
    struct bundle bundle = {SCRATCH(allocation->compilation, struct column, width),
                            number,
                            .width = width,
                            .file = file,
                            .number = -1,
                            .wanted = -1,
                            .friend = NO_BUNDLE};
    ARENA_PUSH(allocation->compilation->scratch, &allocation->bundles, bundle);
    return number;
}

static struct place place_in(struct allocation *allocation, uint32_t bundle, unsigned column)
{
    struct place place = place_of(allocation, bundle);
    place.column += column;
    return place;
}

static bool can_share(struct ir_operand word, enum ir_file file)
{
    return word.kind == IR_VALUE && word.file == file && !(is_predicate_file(file) && word.invert);
}

static bool is_at(struct allocation *allocation, struct ir_operand word, struct place place)
{
    if (!can_share(word, allocation->bundles.items[place.bundle].file))
        return false;
    struct place own = place_of(allocation, word.number);
    return own.bundle == place.bundle && own.column == place.column;
}

/* Whether the bundle that holds word `index` has, at this slot, nothing else where the other words must go. */
static bool leaves_room(struct allocation *allocation, struct ir_operand *operand, unsigned index, uint32_t slot)
{
    struct place own = place_of(allocation, ir_words(operand)[index].number);
    const struct bundle *bundle = &allocation->bundles.items[own.bundle];
    unsigned first = index > own.column ? index - own.column : 0;
    for (unsigned i = first; i < ir_width(operand) && own.column + i - index < bundle->width; i++) {
        struct place wanted = {own.bundle, own.column + i - index};
        struct ir_operand word = ir_words(operand)[i];
        if (word.kind != IR_NONE && !is_at(allocation, word, wanted) &&
            is_live_at(&bundle->columns[wanted.column].ranges, slot))
            return false;
    }
    return true;
}

/* Merges the words into `target` where it can, and holds the place for a move where it cannot. */
static void gather(struct allocation *allocation, struct ir_instruction *instruction, struct ir_operand *operand,
                   uint32_t target)
{
    uint32_t slot = instruction->position + READ_SLOT, refused = NO_BUNDLE;
    struct ir_operand *words = ir_words(operand);
    enum ir_file file = allocation->bundles.items[target].file;
    for (unsigned i = 0; i < ir_width(operand); i++) {
        if (!can_share(words[i], file))
            continue;
        struct place own = place_of(allocation, words[i].number), wanted = place_in(allocation, target, i);
        if (own.bundle != wanted.bundle && own.bundle != refused &&
            !(leaves_room(allocation, operand, i, slot) && merge(allocation, wanted, own)) && ir_width(operand) > 4)
            refused = own.bundle;
    }
    for (unsigned i = 0; i < ir_width(operand); i++) {
        struct place wanted = place_in(allocation, target, i);
        struct bundle *bundle = &allocation->bundles.items[wanted.bundle];
        if (words[i].kind == IR_NONE || is_at(allocation, words[i], wanted))
            continue;
        add_range(allocation->compilation->scratch, &bundle->columns[wanted.column].ranges,
                  (struct range){slot, slot + 1});
        bundle->is_scratch |= !instruction->block->is_converged;
    }
    ARENA_PUSH(allocation->compilation->scratch, &allocation->gatherings,
               (struct gathering){instruction, operand, target});
}

static bool lies_in_place(struct allocation *allocation, const struct ir_operand *vector)
{
    if (!can_share(vector->words[0], vector->file))
        return false;
    struct place first = place_of(allocation, vector->words[0].number);
    for (unsigned i = 1; i < vector->width; i++)
        if (!is_at(allocation, vector->words[i], (struct place){first.bundle, first.column + i}))
            return false;
    return first.column % alignment_for(vector->width) == 0;
}

static bool accumulates_in_place(const struct ir_instruction *instruction)
{
    return is_warpgroup_product(instruction) && ir_source(instruction, ADDEND).kind == IR_VECTOR;
}

static void bundle_results(struct allocation *allocation, struct ir_instruction *instruction)
{
    FOR_EACH_RESULT (result, instruction)
        allocation->bundles.items[result->number].is_scratch =
            !instruction->block->is_converged && !(instruction->flags & IR_LASTING);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        struct ir_operand *result = &instruction->results[i];
        if (result->kind == IR_VECTOR) {
            uint32_t bundle = new_bundle(allocation, result->file, result->width);
            for (unsigned j = 0; j < result->width; j++)
                merge(allocation, (struct place){bundle, j}, place_of(allocation, result->words[j].number));
        }
        if (instruction->has_fallbacks && result->kind != IR_NONE)
            gather(allocation, instruction, &ir_fallbacks(instruction)[i], ir_word(*result, 0).number);
    }
    if (accumulates_in_place(instruction))
        gather(allocation, instruction, &instruction->sources[ADDEND], ir_word(instruction->results[0], 0).number);
}

static void merge_phi(struct allocation *allocation, struct ir_instruction *phi)
{
    uint32_t result = phi->results[0].number;
    /* The edge that comes back in a loop goes first. */
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < phi->source_count; i++) {
            struct ir_operand source = phi->sources[i];
            bool comes_back = phi->block->predecessors.items[i]->index >= phi->block->index;
            if (comes_back == round || !can_share(source, phi->results[0].file) ||
                merge(allocation, place_of(allocation, result), place_of(allocation, source.number)))
                continue;
            allocation->bundles.items[result].friend = source.number;
            allocation->bundles.items[source.number].friend = result;
        }
    }
}

static void merge_sources(struct allocation *allocation, struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_PHI)
        merge_phi(allocation, instruction);
    for (unsigned i = 0; instruction->opcode != IR_CALL && i < instruction->source_count; i++) {
        struct ir_operand *source = &instruction->sources[i];
        if (source->kind == IR_VECTOR && !(i == ADDEND && accumulates_in_place(instruction)) &&
            !lies_in_place(allocation, source))
            gather(allocation, instruction, source, new_bundle(allocation, source->file, source->width));
    }
    /* A matrix product need not accumulate in place, but wide values that move about leave gaps. */
    struct ir_operand addend = ir_word(ir_source(instruction, ADDEND), 0);
    if (instruction->opcode >= SASS_HMMA && instruction->opcode <= SASS_DMMA && can_share(addend, IR_REGISTER))
        merge(allocation, place_of(allocation, ir_word(instruction->results[0], 0).number),
              place_of(allocation, addend.number));
}

static void note_rivals(struct allocation *allocation, const struct ir_instruction *instruction, unsigned count)
{
    const struct ir_operand *sources = instruction->sources;
    for (unsigned i = 0; i < count; i++)
        if (!can_share(ir_source(instruction, i), IR_REGISTER))
            return;
    for (unsigned i = 0; i < count; i++) {
        struct bundle *bundle = &allocation->bundles.items[place_of(allocation, sources[i].number).bundle];
        struct rivals *rivals = SCRATCH(allocation->compilation, struct rivals, 1);
        *rivals =
            (struct rivals){{sources[(i + 1) % count].number, sources[(i + count - 1) % count].number}, bundle->rivals};
        bundle->rivals = rivals;
    }
}

static void note_wishes(struct allocation *allocation, struct ir_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (properties_of(instruction) & SASS_WAITED)
        FOR_EACH_USE (use, instruction)
            column_of(allocation, use->number)->is_read_late = true;
    /* A pair that is loaded over its own address leaves no register that the next address would have to wait for. */
    struct ir_operand loaded = ir_result(instruction, 0),
                      address = ir_word(ir_source(instruction, SASS_ADDRESS_BASE), 0);
    if (opcode == SASS_LDG && ir_width(&loaded) == 2 && loaded.words[0].kind == IR_VALUE && address.kind == IR_VALUE)
        allocation->bundles.items[loaded.words[0].number].friend = address.number;
    if (opcode == SASS_FFMA || opcode == SASS_FADD || opcode == SASS_FMUL)
        note_rivals(allocation, instruction, opcode == SASS_FFMA ? 3 : 2);
    if (is_warpgroup_product(instruction))
        FOR_EACH_RESULT (result, instruction)
            allocation->bundles.items[place_of(allocation, result->number).bundle].is_accumulator = true;
    if ((opcode != IR_CALL && opcode != IR_PARAMETERS && opcode != IR_RETURN) || is_repair(instruction))
        return;
    for (unsigned i = 0; i < instruction->result_count + instruction->source_count; i++) {
        bool is_result = i < instruction->result_count;
        if (!can_share(instruction->results[i], IR_REGISTER))
            continue;
        struct place place = place_of(allocation, instruction->results[i].number);
        unsigned number = fixed_register(instruction, is_result, is_result ? i : i - instruction->result_count);
        allocation->bundles.items[place.bundle].wanted = (int)number - (int)place.column;
    }
}

void coalesce(struct allocation *allocation)
{
    enum { DEPTHS = 4 };
    struct compilation *compilation = allocation->compilation;
    struct ir_function *function = compilation->function;
    ARENA_RESERVE(compilation->scratch, &allocation->bundles, allocation->value_count * 3 / 2);
    for (uint32_t value = 0; value < allocation->value_count; value++) {
        bool exists = allocation->liveness.ranges[value].count;
        new_bundle(allocation, allocation->liveness.files[value], exists);
        if (exists)
            allocation->bundles.items[value].columns->ranges = allocation->liveness.ranges[value];
    }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            bundle_results(allocation, instruction);
    for (unsigned depth = DEPTHS; depth--;)
        FOR_EACH_BLOCK (block, function)
            if (MIN(block->loop_depth, DEPTHS - 1) == depth)
                FOR_EACH_INSTRUCTION (instruction, block)
                    merge_sources(allocation, instruction);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            note_wishes(allocation, instruction);
    for (uint32_t value = 0; value < allocation->value_count; value++)
        if (allocation->bundles.items[value].friend != NO_BUNDLE)
            allocation->bundles.items[place_of(allocation, value).bundle].friend =
                allocation->bundles.items[value].friend;
}
