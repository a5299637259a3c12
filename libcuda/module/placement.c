/* Putting a cubin's sections into GPU memory: addresses, relocations and the upload.
 *
 * A kernel's code and its own constant bank get a piece of memory when that kernel is first used. All else is the
 * module's shared part, and so is a kernel whose address other sections hold. */
#include "image/refusals.h"
#include "libcuda/memory/allocation.h"
#include "libcuda/memory/guard.h"
#include "libcuda/module/device_runtime.h"
#include "libcuda/module/nesting.h"
#include "sass/label.h"
#include "sass/sass.h"

#include <string.h>

enum { BANK_SIZE_UNIT = 16 };

static bool is_managed(const struct cubin_symbol *symbol)
{
    return symbol->is_managed && symbol->kind == CUBIN_VARIABLE && symbol->section != CUBIN_NONE;
}

static bool is_guarded(const struct module *module, const struct cubin_symbol *symbol)
{
    return module->guarded && symbol->kind == CUBIN_VARIABLE && symbol->section != CUBIN_NONE && symbol->size &&
           !symbol->is_managed && module->cubin->sections[symbol->section].kind == CUBIN_GLOBAL;
}

uint64_t module_symbol_address(const struct module *module, const struct cubin_symbol *symbol)
{
    if (is_managed(symbol))
        return managed_find(module->managed, symbol->name)->piece.address;
    if (is_guarded(module, symbol))
        return module->guarded[symbol - module->cubin->symbols];
    return module->sections[symbol->section].address + symbol->offset;
}

/* Makes `*contents` a relocated copy of a section, to be released with free(). */
static CUresult relocate(struct module *module, const struct cubin_section *section, struct code_needs *needs,
                         void **contents)
{
    *contents = calloc(1, section->size + 1);
    if (!*contents)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (section->data)
        memcpy(*contents, section->data, section->size);
    for (uint32_t i = 0; i < section->relocation_count; i++) {
        const struct cubin_relocation *relocation = &section->relocations[i];
        const struct cubin_symbol *symbol = &module->cubin->symbols[relocation->symbol];
        uint64_t address = 0;
        if (module->nesting)
            TRY(nesting_resolve(module, relocation, &address));
        if (!address && symbol->section == CUBIN_NONE)
            TRY(device_runtime_find(module->context, symbol->name, &address, needs));
        else if (!address)
            address = module_symbol_address(module, symbol);
        if (!cubin_relocate(*contents, relocation, address))
            return fail(CUDA_ERROR_NOT_SUPPORTED,
                        "the code refers to `%s` by relocation type %u, which is not supported", symbol->name,
                        relocation->type);
    }
    return CUDA_SUCCESS;
}

/* A set of sections that go into one piece of memory. */
struct part {
    struct module *module;
    const uint32_t *members;
    uint32_t count;
    struct piece *piece;
    struct code_needs *needs;
};

static const char *label_of(const struct cubin *cubin, const struct cubin_section *section)
{
    return section->kind == CUBIN_CODE && section->kernel != CUBIN_NONE ? cubin->kernels[section->kernel].name : NULL;
}

static CUresult write_label(const struct piece *piece, size_t code_offset, size_t code_bytes, const char *name)
{
    struct sass_label label = {strlen(name), code_bytes, SASS_LABEL_MAGIC};
    TRY(heap_write(piece, code_offset - sizeof label - label.name_bytes, name, label.name_bytes));
    return heap_write(piece, code_offset - sizeof label, &label, sizeof label);
}

static CUresult upload_guarded(const struct part *part, uint32_t section, const char *contents)
{
    const struct module *module = part->module;
    for (uint32_t i = 0; i < module->cubin->symbol_count; i++) {
        const struct cubin_symbol *symbol = &module->cubin->symbols[i];
        if (symbol->section != section || !is_guarded(module, symbol))
            continue;
        uint64_t address = module->guarded[i];
        TRY(heap_write(part->piece, address - part->piece->address, contents ? contents + symbol->offset : NULL,
                       symbol->size));
        struct range extent = {address - GUARD_NARROW_BYTES, symbol->size + 2 * GUARD_NARROW_BYTES};
        observer->allocated(
            &(struct observed_memory){{address, symbol->size}, extent, OBSERVED_VARIABLE, .name = symbol->name}, NULL);
    }
    return CUDA_SUCCESS;
}

static void tell_of_code(const struct module *module, uint32_t section, const char *name)
{
    const struct cubin *cubin = module->cubin;
    for (uint32_t i = 0; !name && i < cubin->symbol_count; i++)
        if (cubin->symbols[i].section == section && cubin->symbols[i].kind == CUBIN_FUNCTION)
            name = cubin->symbols[i].name;
    const struct cubin_section *code = &cubin->sections[section];
    struct observed_code placed = {
        module,    {module->sections[section].address, code->size}, name ?: "", cubin->image, cubin->image_bytes,
        code->data};
    if (code->kernel != CUBIN_NONE) {
        const struct cubin_kernel *kernel = &cubin->kernels[code->kernel];
        placed.collective_offsets = kernel->collective_offsets;
        placed.collective_masks = kernel->collective_masks;
        placed.collective_count =
            kernel->collective_offset_count == kernel->collective_mask_count ? kernel->collective_mask_count : 0;
    }
    code_observer->code_placed(&placed);
}

static CUresult upload(const struct part *part, uint32_t index)
{
    struct module *module = part->module;
    const struct cubin_section *section = &module->cubin->sections[index];
    const char *label = label_of(module->cubin, section);
    size_t offset = module->sections[index].address - part->piece->address;
    if (label)
        TRY(write_label(part->piece, offset, section->size, label));
    if (section->kind == CUBIN_CODE && !part->needs->stack)
        part->needs->stack = code_moves_stack_pointer(module, section);
    if (section->kind == CUBIN_CODE && section->data)
        part->needs->fresh_constants |= sass_loads_global_constants(module->context->device->gpu->target, section->data,
                                                                    section->size / SASS_INSTRUCTION_BYTES);

    void *relocated = NULL;
    CUresult result = section->relocation_count ? relocate(module, section, part->needs, &relocated) : CUDA_SUCCESS;
    const void *contents = relocated ? relocated : section->data;
    if (!result && section->size)
        result = heap_write(part->piece, offset, contents, section->size);
    if (!result && module->guarded && section->kind == CUBIN_GLOBAL)
        result = upload_guarded(part, index, contents);
    if (!result && code_observer && section->kind == CUBIN_CODE)
        tell_of_code(module, index, label);
    if (!result && relocated)
        managed_relocate(module->managed, module->cubin, index, relocated);
    free(relocated);
    return result;
}

static uint64_t lay_out_guarded(const struct module *module, uint32_t section, uint64_t next)
{
    const struct cubin *cubin = module->cubin;
    uint64_t alignment = MAX(cubin->sections[section].alignment, KMD_BANK_ALIGNMENT);
    for (uint32_t i = 0; i < cubin->symbol_count; i++) {
        if (cubin->symbols[i].section == section && is_guarded(module, &cubin->symbols[i])) {
            module->guarded[i] = align_up(next + GUARD_NARROW_BYTES, alignment);
            next = module->guarded[i] + cubin->symbols[i].size;
        }
    }
    return next + GUARD_NARROW_BYTES;
}

/* Gives each member its address, counting from `start`, and returns the end. */
static uint64_t lay_out(const struct part *part, uint64_t start)
{
    const struct cubin *cubin = part->module->cubin;
    uint64_t next = start;
    for (uint32_t i = 0; i < part->count; i++) {
        const struct cubin_section *section = &cubin->sections[part->members[i]];
        const char *label = label_of(cubin, section);
        if (label)
            next += strlen(label) + sizeof(struct sass_label);
        next = align_up(next, MAX(section->alignment, KMD_BANK_ALIGNMENT));
        part->module->sections[part->members[i]].address = next;
        next += section->size;
        if (part->module->guarded && section->kind == CUBIN_GLOBAL)
            next = lay_out_guarded(part->module, part->members[i], next);
    }
    return next;
}

static CUresult place(const struct part *part)
{
    struct context *context = part->module->context;
    if (!part->count)
        return CUDA_SUCCESS;
    /* The piece may start less aligned than a section wants, and an SM reads past the end of the code. */
    uint64_t slack = KMD_CODE_PREFETCH_BYTES;
    for (uint32_t i = 0; i < part->count; i++) {
        uint32_t alignment = part->module->cubin->sections[part->members[i]].alignment;
        slack += alignment > HEAP_ALIGNMENT ? alignment : 0;
    }
    TRY(heap_allocate(&context->device->heap, lay_out(part, 0) + slack, part->piece));
    lay_out(part, part->piece->address);
    for (uint32_t i = 0; i < part->count; i++)
        TRY(upload(part, part->members[i]));
    context_code_changed(context);
    return CUDA_SUCCESS;
}

static void release(struct piece *piece)
{
    if (piece->address)
        heap_free(piece);
    *piece = (struct piece){0};
}

static void mark_shared(struct module *module, uint32_t index)
{
    const struct cubin *cubin = module->cubin;
    uint32_t owner = cubin->sections[index].kernel;
    module->sections[index].is_shared = true;
    if (owner == CUBIN_NONE)
        return;
    module->sections[cubin->kernels[owner].code].is_shared = true;
    if (cubin->kernels[owner].own_bank != CUBIN_NONE)
        module->sections[cubin->kernels[owner].own_bank].is_shared = true;
}

/* Lists the shared sections in `members`, and gives their number. */
static uint32_t find_shared(struct module *module, uint32_t *members)
{
    const struct cubin *cubin = module->cubin;
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        const struct cubin_section *section = &cubin->sections[i];
        const struct cubin_kernel *owner = section->kernel == CUBIN_NONE ? NULL : &cubin->kernels[section->kernel];
        if (!owner || (i != owner->code && i != owner->own_bank))
            mark_shared(module, i);
        for (uint32_t j = 0; j < section->relocation_count; j++) {
            uint32_t target = cubin->symbols[section->relocations[j].symbol].section;
            if (target != CUBIN_NONE && cubin->sections[target].kernel != section->kernel)
                mark_shared(module, target);
        }
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < cubin->section_count; i++)
        if (module->sections[i].is_shared)
            members[count++] = i;
    return count;
}

/* The shared part is one allocation to copies and pointer queries. */
static CUresult place_shared(struct module *module, uint32_t *members)
{
    struct part part = {module, members, find_shared(module, members), &module->piece, &module->needs};
    for (uint32_t i = 0; i < module->cubin->symbol_count; i++) {
        const struct cubin_symbol *symbol = &module->cubin->symbols[i];
        if (is_managed(symbol))
            TRY(managed_create(module->managed, module->cubin, symbol, module->context->device));
    }
    TRY(nesting_start(module));
    TRY(place(&part));
    if (!part.count)
        return CUDA_SUCCESS;
    return memory_insert(&(struct allocation){module->piece.address, module->piece.bytes, ALLOCATION_VARIABLE,
                                              .device = module->context->device, .context = module->context,
                                              .piece = module->piece});
}

CUresult module_place(struct module *module)
{
    if (module->sections)
        return CUDA_SUCCESS;
    uint32_t *members = calloc(module->cubin->section_count + 1, sizeof *members);
    module->sections = calloc(module->cubin->section_count + 1, sizeof *module->sections);
    module->guarded = observer ? calloc(module->cubin->symbol_count + 1, sizeof *module->guarded) : NULL;
    CUresult result = members && module->sections ? place_shared(module, members) : CUDA_ERROR_OUT_OF_MEMORY;
    free(members);
    if (result)
        module_unplace(module);
    return result;
}

void module_unplace(struct module *module)
{
    if (code_observer)
        code_observer->code_removed(module);
    for (uint32_t i = 0; i < module->cubin->kernel_count; i++)
        if (module->functions[i])
            release(&module->functions[i]->piece);
    if (module->piece.address)
        memory_remove(module->piece.address, NULL);
    release(&module->piece);
    nesting_end(module);
    free(module->sections);
    module->sections = NULL;
    free(module->guarded);
    module->guarded = NULL;
}

static void bind_bank(const struct module *module, uint32_t index, struct kmd_kernel *kernel)
{
    const struct cubin_section *section = &module->cubin->sections[index];
    kernel->has_constant_variables |= section->bank != CUBIN_BANK_KERNEL && section->bank != CUBIN_BANK_ADDRESSES;
    if (section->bank < KMD_CONSTANT_BANKS)
        kernel->banks[section->bank] =
            (struct kmd_bank){module->sections[index].address, align_up(section->size, BANK_SIZE_UNIT)};
}

static void bind_banks(const struct module *module, const struct cubin_kernel *source, struct kmd_kernel *kernel)
{
    const struct cubin *cubin = module->cubin;
    for (uint32_t i = 0; i < cubin->common_bank_count; i++) {
        uint32_t owner = cubin->sections[cubin->common_banks[i]].kernel;
        if (owner == CUBIN_NONE || &cubin->kernels[owner] == source)
            bind_bank(module, cubin->common_banks[i], kernel);
    }
    if (source->own_bank != CUBIN_NONE)
        bind_bank(module, source->own_bank, kernel);
}

CUresult function_place(struct module_function *function)
{
    struct module *module = function->module;
    const struct cubin_kernel *source = function->source;
    /* A kernel that was not compiled stays unloaded, and fails when it is launched. */
    if (function->is_loaded || cubin_refusal(module->cubin, source->name))
        return CUDA_SUCCESS;
    TRY(module_place(module));
    TRY(function_find_references(function));

    /* Which kernels call the shared code is not recorded, so each is ready for it. */
    struct code_needs needs = module->needs;
    needs.stack |= source->stack_bytes || source->frame_bytes;
    if (module->nesting)
        TRY(nesting_add_needs(function, &needs));
    if (!module->sections[source->code].is_shared) {
        const uint32_t members[] = {source->code, source->own_bank};
        uint32_t count = source->own_bank == CUBIN_NONE ? 1 : 2;
        CUresult result = place(&(struct part){module, members, count, &function->piece, &needs});
        if (result) {
            release(&function->piece);
            return result;
        }
    }

    struct kmd_kernel *kernel = &function->function.kernel;
    kernel->code_address = module->sections[source->code].address;
    kernel->has_constant_variables = needs.fresh_constants;
    bind_banks(module, source, kernel);
    if (needs.services) {
        kernel->registers = MAX(kernel->registers, DEVICE_RUNTIME_REGISTERS);
        function->function.stack_bytes += needs.stack ? DEVICE_RUNTIME_STACK_BYTES : 0;
    }
    function->function.uses_stack = needs.stack;
    function->services = needs.services;
    kmd_kernel_prepare(&function->device->space, kernel);
    function->is_loaded = true;
    return CUDA_SUCCESS;
}
