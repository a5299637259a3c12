/* From the address of an instruction to its function and its source lines. */
#include "sass/sass.h"
#include "softgpu/check/process.h"
#include "softgpu/chip.h"
#include "target/bank.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static struct range_node *loaded;
static struct code *first_loaded;
static uint64_t site_addresses[1 << SITE_BITS];

void code_placed(const struct observed_code *placed)
{
    size_t name_bytes = strlen(placed->name) + 1;
    struct code *code = calloc(1, sizeof *code + name_bytes);
    if (!code)
        return;
    *code = (struct code){{placed->range},
                          NULL,
                          placed->module,
                          placed->image,
                          placed->image_bytes,
                          placed->instructions,
                          placed->collective_offsets,
                          placed->collective_masks,
                          placed->collective_count};
    code->is_of_library = check_is_on && stack_is_of_library(stack_capture());
    memcpy(code->name, placed->name, name_bytes);
    check_lock();
    for (struct range_node *stale; (stale = range_tree_find(loaded, placed->range));) /* of a load that failed */
        range_tree_remove(&loaded, stale->range.start);
    if (placed->range.bytes)
        range_tree_insert(&loaded, &code->node);
    code->next = first_loaded;
    first_loaded = code;
    check_unlock();
}

void code_removed(const void *module)
{
    check_lock();
    for (struct code **link = &first_loaded, *code; (code = *link);) {
        if (code->module != module) {
            link = &code->next;
            continue;
        }
        *link = code->next;
        if (range_tree_at(loaded, code->node.range.start) == &code->node)
            range_tree_remove(&loaded, code->node.range.start);
        code->module = code->image = NULL;
        if (!check_is_on) /* no operation names it */
            free(code);
    }
    check_unlock();
}

void code_is_internal(uint64_t address)
{
    check_lock();
    struct code *code = (struct code *)range_tree_at(loaded, address);
    if (code)
        code->is_internal = true;
    check_unlock();
}

const struct code *code_at(uint64_t address)
{
    check_lock();
    const struct code *code = (struct code *)range_tree_at(loaded, address);
    check_unlock();
    return code;
}

bool code_instruction_at(const struct code *code, uint64_t offset, struct sass_instruction *instruction)
{
    struct sass_word word;
    if (!code || !code->instructions || offset >= code->node.range.bytes ||
        code->node.range.bytes - offset < sizeof word)
        return false;
    memcpy(&word, code->instructions + offset, sizeof word);
    return sass_decode(settings.chip->sm.target, word, instruction, NULL);
}

static bool reads_place_of_reserve(const struct sass_instruction *instruction)
{
    const struct bank_layout *bank = settings.chip->sm.target->bank;
    for (const struct sass_operand *source = instruction->sources; source < instruction->sources + SASS_MAX_SOURCES;
         source++)
        if (source->kind == SASS_CONSTANT && !source->index &&
            (source->value == bank->reserved_shared_1 || source->value == bank->reserved_shared_end ||
             source->value == bank->reserved_shared_bytes))
            return true;
    return false;
}

bool code_asks_for_reserve(uint64_t address)
{
    check_lock();
    struct code *code = (struct code *)range_tree_at(loaded, address);
    if (code && !code->is_searched) {
        struct sass_instruction instruction;
        for (uint64_t offset = 0; offset < code->node.range.bytes; offset += SASS_INSTRUCTION_BYTES)
            code->asks_for_reserve |=
                code_instruction_at(code, offset, &instruction) && reads_place_of_reserve(&instruction);
        code->is_searched = true;
    }
    bool asks = code && code->asks_for_reserve;
    check_unlock();
    return asks;
}

/* Without a line table, the offset and the instruction stand in for the file. */
static void describe_instruction(const struct code *code, uint64_t offset, struct frame *frame)
{
    struct sass_instruction instruction;
    char text[SASS_TEXT_BYTES] = "";
    if (code_instruction_at(code, offset, &instruction))
        sass_print(settings.chip->sm.target, &instruction, offset, text);
    *frame = (struct frame){0};
    snprintf(frame->file, sizeof frame->file, "+%#lx%s%s", offset, *text ? ": " : "", text);
}

unsigned code_frames(uint64_t address, struct frame frames[MOST_FRAMES])
{
    check_lock();
    const struct code *code = code_at(address);
    uint64_t offset = code ? address - code->node.range.start : address;
    unsigned count =
        code ? symbols->find_in_cubin(code->image, code->image_bytes, code->name, offset, frames, MOST_FRAMES) : 0;
    if (!count)
        describe_instruction(code, offset, &frames[count++]);
    if (code)
        symbols->demangle(code->name, frames[count - 1].function);
    check_unlock();
    return count;
}

void check_explain_fault(const struct sm_launch *launch, uint64_t pc, char *text, size_t capacity)
{
    struct frame frames[MOST_FRAMES];
    *text = '\0';
    check_lock();
    const struct code *code = code_at(pc), *kernel = code_at(launch->program_address);
    unsigned count = code && kernel ? code_frames(pc, frames) : 0;
    bool adds_nothing = count == 1 && !frames->line && !strcmp(frames->function, kernel->name);
    for (size_t i = 0, used = 0; i < count && !adds_nothing && used < capacity; i++) {
        used +=
            snprintf(text + used, capacity - used, "%s %s", i ? ", inlined in" : "; that is in", frames[i].function);
        if (frames[i].line && used < capacity)
            used += snprintf(text + used, capacity - used, " at %s:%u", frames[i].file, frames[i].line);
    }
    check_unlock();
}

static int compare_sites(const void *one, const void *other)
{
    uint64_t first = *(const uint64_t *)one, second = *(const uint64_t *)other;
    return (first > second) - (first < second);
}

uint32_t site_of(uint64_t address)
{
    static void *known;
    static uint32_t count;
    check_lock();
    uint64_t **found = tfind(&address, &known, compare_sites);
    if (!found && count + 1 < COUNT_OF(site_addresses)) {
        site_addresses[++count] = address;
        found = tsearch(&site_addresses[count], &known, compare_sites);
    }
    uint32_t site = found ? *found - site_addresses : 0;
    check_unlock();
    return site;
}

uint64_t site_address(uint32_t site)
{
    return site_addresses[site];
}
