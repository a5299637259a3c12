/* The code for spilled columns. Each definition is followed by a store and each use has a load, so the phis within a
 * column cost nothing. Where registers are free, a word stays in one until its next use. */
#include "jit/passes/spill.h"

enum { KEEPING_REACH = 192 * SLOTS };

/* The register that a spilled value was last in. */
struct visit {
    struct ir_operand copy;
    const struct ir_block *block;
    uint32_t end; /* the slot up to which `spare` counts it */
};

struct reloader {
    struct spiller *spiller;
    struct ir_operand *twins; /* for each value of another file, the register that stands in for it */
    struct visit *visits;     /* for each value */
    ARENA_ARRAY(struct ir_operand *) idle_words; /* of pairs that are loaded, and made again where they are used */
};

static struct column *spilled_column(struct reloader *self, struct ir_operand operand)
{
    if (operand.kind != IR_VALUE || operand.number >= self->spiller->allocation->value_count ||
        !self->spiller->is_spillable[operand.number])
        return NULL;
    struct column *column = column_of(self->spiller->allocation, operand.number);
    return column->is_spilled ? column : NULL;
}

static struct ir_operand twin_of(struct reloader *self, struct ir_operand value)
{
    if (self->twins[value.number].kind == IR_NONE)
        self->twins[value.number] = ir_new_value(self->spiller->compilation->function, IR_REGISTER);
    return self->twins[value.number];
}

static struct sass_modifiers access_of(unsigned words)
{
    return words == 2 ? IR_WITH(.type = SASS_U64) : IR_PLAIN;
}

static struct ir_operand load_words(struct ir_builder *builder, uint32_t offset, unsigned count)
{
    return ir_compute(builder, SASS_LDL, access_of(count), count,
                      IR_LIST(frame_base(builder->function), IR_NOTHING, ir_immediate(offset)));
}

static void store_words(struct ir_builder *builder, uint32_t offset, struct ir_operand word)
{
    if (is_zero(word)) {
        word = zero_register();
    } else if ((word.kind != IR_VALUE && word.kind != IR_VECTOR) || word.file != IR_REGISTER) {
        struct ir_operand value = ir_new_value(builder->function, IR_REGISTER);
        emit_move(builder, value, word);
        word = value;
    }
    ir_emit(builder, SASS_STL, access_of(ir_width(&word)), IR_EMPTY,
            IR_LIST(frame_base(builder->function), IR_NOTHING, ir_immediate(offset), IR_NOTHING, word));
}

static struct ir_operand word_of_constant(const struct ir_instruction *load, struct ir_operand word)
{
    struct ir_operand constant = load->sources[0];
    constant.number += WORD_BYTES * (load->results[0].words[1].number == word.number);
    return constant;
}

/* The operand, or if it is spilled a new value that is loaded with it. */
static struct ir_operand reloaded(struct reloader *self, struct ir_builder *builder, struct ir_operand operand)
{
    const struct column *column = spilled_column(self, operand);
    if (!column)
        return operand;
    if (!column->is_remade && self->spiller->file == IR_REGISTER)
        return substituted(operand, load_words(builder, column->frame_offset, 1));
    struct ir_operand value = ir_new_value(builder->function, self->spiller->file);
    const struct ir_instruction *definition = definition_of(self->spiller->compilation, operand);
    if (column->is_remade && definition->results[0].kind == IR_VECTOR)
        emit_move(builder, value, word_of_constant(definition, operand));
    else if (column->is_remade)
        ir_emit(builder, definition->opcode, definition->modifiers, IR_LIST(value), definition->sources,
                definition->source_count);
    else
        emit_move(builder, value, twin_of(self, operand));
    return substituted(operand, value);
}

/* ---- Within a block ---- */

/* Takes so many registers throughout the range, if they are free. */
static bool claim(struct reloader *self, struct range range, int words)
{
    int *spare = self->spiller->spare;
    for (uint32_t slot = range.from; slot < range.to; slot++)
        if (spare[slot] < words)
            return false;
    for (uint32_t slot = range.from; slot < range.to; slot++)
        spare[slot] -= words;
    return true;
}

/* Notes that a word of the instruction, in the given slot, is the spilled value. */
static void stand_in(struct reloader *self, const struct ir_instruction *instruction, unsigned slot,
                     struct ir_operand *word, struct ir_operand copy)
{
    uint32_t end = instruction->position + slot + 1;
    self->visits[word->number] = (struct visit){copy, instruction->block, end};
    if (self->spiller->spare)
        self->spiller->spare[end - 1]--;
    *word = substituted(*word, copy);
}

static struct column *column_in_frame(struct reloader *self, struct ir_operand word)
{
    struct column *column = self->spiller->file == IR_REGISTER ? spilled_column(self, word) : NULL;
    return column && !column->is_remade ? column : NULL;
}

/* How many words from this one on lie side by side in the frame, for one access: 0, 1 or 2. */
static unsigned words_in_frame(struct reloader *self, struct ir_operand *operand, unsigned index)
{
    const struct column *low = column_in_frame(self, ir_words(operand)[index]);
    const struct column *high =
        index % 2 || index + 1 == ir_width(operand) ? NULL : column_in_frame(self, operand->words[index + 1]);
    bool is_pair =
        low && high && low->frame_offset % PAIR_BYTES == 0 && high->frame_offset == low->frame_offset + WORD_BYTES;
    return is_pair ? 2 : low != NULL;
}

static bool keep_until(struct reloader *self, const struct ir_instruction *user, struct ir_operand *words,
                       unsigned count)
{
    uint32_t from = user->position + READ_SLOT + 1;
    for (unsigned i = 0; i < count; i++) {
        const struct visit *visit = &self->visits[words[i].number];
        if (visit->block != user->block)
            return false;
        from = MIN(from, visit->end);
    }
    if (from <= user->position && (!self->spiller->spare || user->position - from > KEEPING_REACH ||
                                   !claim(self, (struct range){from, user->position}, (int)count)))
        return false;
    for (unsigned i = 0; i < count; i++)
        stand_in(self, user, READ_SLOT, &words[i], self->visits[words[i].number].copy);
    return true;
}

static void load_source(struct reloader *self, struct ir_instruction *user, struct ir_operand *source)
{
    struct compilation *compilation = self->spiller->compilation;
    for (unsigned i = 0, count; i < ir_width(source); i += MAX(count, 1)) {
        struct ir_operand *words = &ir_words(source)[i];
        struct ir_builder builder = builder_before(compilation, user);
        count = words_in_frame(self, source, i);
        if (!count) {
            *words = reloaded(self, &builder, *words);
        } else if (!keep_until(self, user, words, count)) {
            struct ir_operand loaded = load_words(&builder, column_in_frame(self, *words)->frame_offset, count);
            for (unsigned j = 0; j < count; j++)
                stand_in(self, user, READ_SLOT, &words[j], ir_word(loaded, j));
        }
    }
}

static bool is_remade(struct reloader *self, struct ir_operand word)
{
    const struct column *column = spilled_column(self, word);
    return column && column->is_remade;
}

static void store_result(struct reloader *self, struct ir_builder *after, struct ir_instruction *maker,
                         struct ir_operand *result)
{
    for (unsigned i = 0, count; i < ir_width(result); i += MAX(count, 1)) {
        struct ir_operand *words = &ir_words(result)[i];
        const struct column *column = spilled_column(self, *words);
        count = words_in_frame(self, result, i);
        if (count) {
            for (unsigned j = 0; j < count; j++)
                stand_in(self, maker, WRITE_SLOT, &words[j], ir_new_value(after->function, IR_REGISTER));
            store_words(after, column->frame_offset, ir_vector(after->function, words, count));
        } else if (column && !column->is_remade) {
            struct ir_operand twin = twin_of(self, *words);
            *words = ir_new_value(after->function, self->spiller->file);
            emit_move(after, twin, *words);
        } else if (column && result->kind == IR_VECTOR && !is_remade(self, result->words[!i])) {
            ARENA_PUSH(self->spiller->compilation->scratch, &self->idle_words, words);
        } else if (column) {
            remove_instruction(maker);
            return;
        }
    }
}

static void rewrite_instruction(struct reloader *self, struct ir_instruction *instruction)
{
    struct ir_builder after = builder_after(self->spiller->compilation, instruction);
    for (unsigned i = 0; i < read_count(instruction); i++)
        load_source(self, instruction, &instruction->sources[i]);
    for (unsigned i = 0; i < instruction->result_count; i++)
        store_result(self, &after, instruction, &instruction->results[i]);
}

/* ---- On edges ---- */

/* On one edge, all sources are read before a column is written. If a column is both, its new value goes by way of
 * a word of its own. */
static void rewrite_register_edge(struct reloader *self, struct ir_block *from)
{
    struct ir_builder builder = builder_before(self->spiller->compilation, from->last);
    struct detour {
        uint32_t from, to;
    };
    ARENA_ARRAY(struct detour) detours = {0};
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct column *source = spilled_column(self, phi->sources[from->edge]);
        if (source)
            source->read_on_edge_from = from;
    }
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct ir_operand *source = &phi->sources[from->edge];
        const struct column *column = spilled_column(self, phi->results[0]);
        if (!column || source->kind == IR_NONE || spilled_column(self, *source) == column)
            continue;
        uint32_t offset = column->frame_offset;
        if (column->read_on_edge_from == from) {
            offset = new_frame_words(self->spiller->compilation, 1);
            ARENA_PUSH(self->spiller->compilation->scratch, &detours, (struct detour){offset, column->frame_offset});
        }
        store_words(&builder, offset, reloaded(self, &builder, *source));
    }
    FOR_EACH_PHI (phi, from->successors.items[0])
        if (!spilled_column(self, phi->results[0]))
            phi->sources[from->edge] = reloaded(self, &builder, phi->sources[from->edge]);
    for (uint32_t i = 0; i < detours.count; i++)
        store_words(&builder, detours.items[i].to, load_words(&builder, detours.items[i].from, 1));
}

static void rewrite_other_edge(struct reloader *self, struct ir_block *from)
{
    struct ir_builder builder = builder_before(self->spiller->compilation, from->last);
    FOR_EACH_PHI (phi, from->successors.items[0]) {
        struct ir_operand *source = &phi->sources[from->edge];
        const struct column *column = spilled_column(self, *source);
        /* An ordinary register's phi can have uniform sources. If those came back together, they might never fit. */
        bool goes_to_register =
            spilled_column(self, phi->results[0]) || (column && phi->results[0].file == IR_REGISTER);
        if (!goes_to_register) {
            *source = reloaded(self, &builder, *source);
        } else if (column && !column->is_remade && !source->invert) {
            *source = twin_of(self, *source);
        } else if (source->kind != IR_NONE) {
            struct ir_operand value = ir_new_value(builder.function, IR_REGISTER);
            emit_move(&builder, value, reloaded(self, &builder, *source));
            *source = value;
        }
    }
}

void emit_spill_code(struct spiller *spiller)
{
    uint32_t values = spiller->allocation->value_count;
    struct reloader *self = &(struct reloader){spiller, SCRATCH(spiller->compilation, struct ir_operand, values),
                                               SCRATCH(spiller->compilation, struct visit, values)};
    struct ir_function *function = self->spiller->compilation->function;
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTRUCTION (instruction, block)
            if (instruction->opcode != IR_PHI)
                rewrite_instruction(self, instruction);
        if (block->last->opcode == IR_JUMP)
            (self->spiller->file == IR_REGISTER ? rewrite_register_edge : rewrite_other_edge)(self, block);
    }
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_PHI (phi, block) {
            if (spilled_column(self, phi->results[0]) && self->spiller->file == IR_REGISTER)
                remove_instruction(phi);
            else if (spilled_column(self, phi->results[0]))
                phi->results[0] = twin_of(self, phi->results[0]);
        }
    }
    for (uint32_t i = 0; i < self->idle_words.count; i++)
        *self->idle_words.items[i] = ir_new_value(function, self->spiller->file);
}
