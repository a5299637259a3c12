/* Writes a cubin with the sections, order and attributes that ptxas gives one, so that NVIDIA's tools and driver take
 * it. Sections and symbols name each other by index, so all sections are made first, then the symbols, then the tables
 * that refer to both. */
#include "image/cubin.h"

#include "image/cubin_format.h"
#include "image/elf_writer.h"
#include "image/lines_write.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(uint32_t),
    TOOLKIT_VERSION = 130, /* the release of CUDA whose format this is */
    WORKAROUNDS_SM90 = 8,  /* as on every function that ptxas writes */
    NO_REGISTER_LIMIT = 255,
    MAX_LIST_LENGTH = UINT16_MAX / WORD,
};

/* Where one section of the description went. */
struct placed_section {
    const char *name;
    uint32_t function; /* of code: the symbol at its start */
    uint32_t contents, attributes, relocations;
};

struct placed_kernel {
    uint32_t bank_0, bank_0_symbol, references;
};

struct writer {
    struct arena arena;
    struct elf_writer elf;
    const struct cubin *cubin;
    struct placed_section *sections;
    struct placed_kernel *kernels;
    uint32_t *symbols;   /* the index of each in the file */
    bool *is_referenced; /* for each symbol, whether a relocation names it */
    uint32_t target_note, module_attributes, call_graph;
};

static Elf64_Shdr *header_of(struct writer *writer, uint32_t section)
{
    return &writer->elf.sections.items[section].header;
}

static void put_value(struct writer *writer, uint32_t list, enum attribute_format format, unsigned attribute,
                      unsigned value)
{
    struct attribute_header header = {format, attribute, value};
    elf_append(&writer->elf, list, &header, sizeof header);
}

static void put_bytes(struct writer *writer, uint32_t list, enum attribute attribute, const void *bytes, size_t size)
{
    put_value(writer, list, FORMAT_SIZED, attribute, size);
    elf_append(&writer->elf, list, bytes, size);
}

#define PUT_WORDS(writer, list, attribute, ...) \
    put_bytes(writer, list, attribute, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void put_shape(struct writer *writer, uint32_t list, enum attribute attribute, const uint32_t shape[3])
{
    if (shape[0])
        PUT_WORDS(writer, list, attribute, shape[0], MAX(shape[1], 1), MAX(shape[2], 1));
}

static const char *kernel_name(const struct cubin *cubin, uint32_t kernel)
{
    return cubin->symbols[cubin->kernels[kernel].symbol].name;
}

static bool name_sections(struct writer *writer, struct image_error *error)
{
    const struct cubin *cubin = writer->cubin;
    for (uint32_t index = 0; index < cubin->section_count; index++)
        writer->sections[index].function = CUBIN_NONE;
    for (uint32_t index = 0; index < cubin->symbol_count; index++) {
        const struct cubin_symbol *symbol = &cubin->symbols[index];
        if (symbol->section == CUBIN_NONE || symbol->offset)
            continue;
        uint32_t *function = &writer->sections[symbol->section].function;
        if (symbol->kind == CUBIN_KERNEL || (symbol->kind == CUBIN_FUNCTION && *function == CUBIN_NONE))
            *function = index;
    }
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        const struct cubin_section *section = &cubin->sections[index];
        struct placed_section *placed = &writer->sections[index];
        if (section->kind == CUBIN_CODE && placed->function == CUBIN_NONE)
            return image_invalid(error, "code section %u has no function at its start", index);
        if (section->kind == CUBIN_CODE)
            placed->name = arena_format(&writer->arena, ".text.%s", cubin->symbols[placed->function].name);
        else if (section->kind == CUBIN_GLOBAL)
            placed->name = section->data || section->relocation_count ? ".nv.global.init" : ".nv.global";
        else if (section->kernel == CUBIN_NONE)
            placed->name = arena_format(&writer->arena, ".nv.constant%u", section->bank);
        else
            placed->name =
                arena_format(&writer->arena, ".nv.constant%u.%s", section->bank, kernel_name(cubin, section->kernel));
    }
    return true;
}

static uint32_t add_attribute_list(struct writer *writer, const char *name, uint64_t flags)
{
    Elf64_Shdr header = {
        .sh_type = SHT_CUDA_INFO, .sh_flags = flags, .sh_link = ELF_SYMBOL_TABLE, .sh_addralign = WORD};
    return elf_add_section(&writer->elf, name, header, NULL);
}

/* Which tool made the file, and for which GPUs. */
static void add_notes(struct writer *writer)
{
    static const struct tool_note {
        struct note_header header;
        uint32_t version, input_name, tool_name, tool_release, tool_branch, arguments; /* offsets in `strings` */
        char strings[3 * WORD];
    } tool = {
        .header = {{sizeof tool.header.owner, sizeof tool - sizeof tool.header, NOTE_TOOL}, NOTE_OWNER},
        .version = NOTE_VERSION,
        .tool_name = 1,
        .strings = "\0doorbell",
    };
    struct target_note target = {
        .header = {{sizeof target.header.owner, sizeof target - sizeof target.header, NOTE_TARGET}, NOTE_OWNER},
        .version = NOTE_VERSION,
        .ptx_architecture = writer->cubin->ptx_architecture,
        .toolkit = TOOLKIT_VERSION,
    };
    Elf64_Shdr note = {
        .sh_type = SHT_NOTE, .sh_flags = SHF_CUDA_TOOL_NOTE, .sh_size = sizeof tool, .sh_addralign = WORD};
    note.sh_link = elf_add_section(&writer->elf, ".note.nv.tkinfo", note, &tool);
    note.sh_flags = SHF_CUDA_TARGET_NOTE | SHF_INFO_LINK;
    writer->target_note = elf_add_section(&writer->elf, ".note.nv.cuinfo", note, NULL);
    elf_append(&writer->elf, writer->target_note, &target, sizeof target);

    writer->module_attributes = add_attribute_list(writer, ".nv.info", 0);
    uint32_t compat = elf_add_section(&writer->elf, ".nv.compat",
                                      (Elf64_Shdr){.sh_type = SHT_CUDA_COMPAT, .sh_addralign = WORD}, NULL);
    header_of(writer, writer->target_note)->sh_info = compat;
    put_value(writer, compat, FORMAT_BYTE, COMPAT_ACCELERATOR_TARGET, writer->cubin->target.variant == TARGET_SPECIFIC);
    put_value(writer, compat, FORMAT_BYTE, COMPAT_ISA_CLASS, 1);
}

static void add_tables(struct writer *writer)
{
    const struct cubin *cubin = writer->cubin;
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        struct placed_section *placed = &writer->sections[index];
        if (cubin->sections[index].kind == CUBIN_CODE)
            placed->attributes = add_attribute_list(
                writer, arena_format(&writer->arena, ".nv.info.%s", cubin->symbols[placed->function].name),
                SHF_INFO_LINK);
    }
    const Elf64_Shdr graph = {.sh_type = SHT_CUDA_CALLGRAPH,
                              .sh_link = ELF_SYMBOL_TABLE,
                              .sh_addralign = WORD,
                              .sh_entsize = sizeof(struct call_edge)};
    writer->call_graph = elf_add_section(&writer->elf, ".nv.callgraph", graph, NULL);
    const Elf64_Shdr relocations = {.sh_type = SHT_RELA,
                                    .sh_flags = SHF_INFO_LINK,
                                    .sh_link = ELF_SYMBOL_TABLE,
                                    .sh_addralign = _Alignof(Elf64_Rela),
                                    .sh_entsize = sizeof(Elf64_Rela)};
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        struct placed_section *placed = &writer->sections[index];
        if (cubin->sections[index].relocation_count)
            placed->relocations =
                elf_add_section(&writer->elf, arena_format(&writer->arena, ".rela%s", placed->name), relocations, NULL);
    }
    for (uint32_t index = 0; index < cubin->kernel_count; index++)
        if (cubin->kernels[index].reference_count)
            writer->kernels[index].references = elf_add_section(
                &writer->elf, arena_format(&writer->arena, ".rela.nv.constant0.%s", kernel_name(cubin, index)),
                relocations, NULL);
}

static void add_contents(struct writer *writer, enum cubin_section_kind kind, uint32_t type, uint64_t flags)
{
    for (uint32_t index = 0; index < writer->cubin->section_count; index++) {
        const struct cubin_section *section = &writer->cubin->sections[index];
        bool is_zeroed = section->kind == CUBIN_GLOBAL && !section->data && !section->relocation_count;
        if (section->kind != kind || is_zeroed != (type == SHT_NOBITS))
            continue;
        Elf64_Shdr header = {
            .sh_type = type,
            .sh_flags = SHF_ALLOC | flags,
            .sh_size = section->size,
            .sh_link = kind == CUBIN_CODE ? ELF_SYMBOL_TABLE : 0,
            .sh_addralign = MAX(section->alignment, kind == CUBIN_CODE ? CUBIN_CODE_ALIGNMENT : WORD),
        };
        writer->sections[index].contents =
            elf_add_section(&writer->elf, writer->sections[index].name, header, section->data);
    }
}

static uint32_t add_kernel_section(struct writer *writer, uint32_t kernel, const char *prefix, Elf64_Shdr header)
{
    header.sh_flags |= SHF_ALLOC | SHF_INFO_LINK;
    header.sh_info = writer->sections[writer->cubin->kernels[kernel].code].contents;
    return elf_add_section(
        &writer->elf, arena_format(&writer->arena, "%s.%s", prefix, kernel_name(writer->cubin, kernel)), header, NULL);
}

static void add_loaded_sections(struct writer *writer)
{
    const struct cubin *cubin = writer->cubin;
    add_contents(writer, CUBIN_CONSTANT, SHT_PROGBITS, 0);
    add_contents(writer, CUBIN_CODE, SHT_PROGBITS, SHF_EXECINSTR);
    add_contents(writer, CUBIN_GLOBAL, SHT_PROGBITS, SHF_WRITE);
    add_contents(writer, CUBIN_GLOBAL, SHT_NOBITS, SHF_WRITE);
    for (uint32_t index = 0; index < cubin->kernel_count; index++) {
        const struct cubin_kernel *kernel = &cubin->kernels[index];
        Elf64_Shdr shared = {
            .sh_type = SHT_NOBITS,
            .sh_flags = SHF_WRITE,
            .sh_size = cubin_reserved_shared_bytes(cubin->target.architecture) + kernel->shared_bytes,
            .sh_addralign = MAX(kernel->shared_alignment, 1),
        };
        add_kernel_section(writer, index, ".nv.shared", shared);
    }
    for (uint32_t index = 0; index < cubin->kernel_count; index++) {
        const struct cubin_kernel *kernel = &cubin->kernels[index];
        Elf64_Shdr bank = {
            .sh_type = SHT_PROGBITS, .sh_size = kernel->parameter_base + kernel->parameter_bytes, .sh_addralign = WORD};
        for (uint32_t number = 0; number < kernel->reference_count; number++)
            bank.sh_size = MAX(bank.sh_size, kernel->references[number].offset + WORD);
        writer->kernels[index].bank_0 = add_kernel_section(writer, index, ".nv.constant0", bank);
    }
}

static uint32_t add_section_symbol(struct writer *writer, const char *name, uint32_t section)
{
    return elf_add_symbol(&writer->elf, name, (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION)}, section);
}

static unsigned type_of(enum cubin_symbol_kind kind)
{
    static const uint8_t types[] = {
        [CUBIN_OTHER] = STT_NOTYPE,        [CUBIN_KERNEL] = STT_FUNC,          [CUBIN_FUNCTION] = STT_FUNC,
        [CUBIN_VARIABLE] = STT_OBJECT,     [CUBIN_TEXTURE] = STT_CUDA_TEXTURE, [CUBIN_SURFACE] = STT_CUDA_SURFACE,
        [CUBIN_SAMPLER] = STT_CUDA_SAMPLER};
    return types[kind];
}

static void add_symbols_bound(struct writer *writer, unsigned binding)
{
    for (uint32_t index = 0; index < writer->cubin->symbol_count; index++) {
        const struct cubin_symbol *symbol = &writer->cubin->symbols[index];
        bool is_external = symbol->section == CUBIN_NONE;
        bool is_needed = (!is_external && symbol->kind != CUBIN_OTHER) || writer->is_referenced[index] ||
                         symbol->kind >= CUBIN_TEXTURE;
        if (!is_needed || binding != (symbol->is_local && !is_external ? STB_LOCAL : STB_GLOBAL))
            continue;
        Elf64_Sym entry = {
            .st_info = ELF64_ST_INFO(binding, type_of(symbol->kind)),
            .st_other = symbol->kind == CUBIN_KERNEL ? STO_CUDA_KERNEL
                        : symbol->is_managed         ? STO_CUDA_MANAGED
                                                     : 0,
            .st_value = symbol->offset,
            .st_size = symbol->size,
        };
        uint32_t home = is_external ? SHN_UNDEF : writer->sections[symbol->section].contents;
        writer->symbols[index] = elf_add_symbol(&writer->elf, symbol->name, entry, home);
    }
}

static void add_symbols(struct writer *writer)
{
    const struct cubin *cubin = writer->cubin;
    for (uint32_t index = 0; index < cubin->section_count; index++)
        add_section_symbol(writer, writer->sections[index].name, writer->sections[index].contents);
    for (uint32_t index = 0; index < cubin->kernel_count; index++)
        writer->kernels[index].bank_0_symbol =
            add_section_symbol(writer, arena_format(&writer->arena, ".nv.constant0.%s", kernel_name(cubin, index)),
                               writer->kernels[index].bank_0);
    for (uint32_t index = 0; index < cubin->section_count; index++)
        for (uint32_t number = 0; number < cubin->sections[index].relocation_count; number++)
            writer->is_referenced[cubin->sections[index].relocations[number].symbol] = true;
    add_symbols_bound(writer, STB_LOCAL);
    add_symbols_bound(writer, STB_GLOBAL);
}

static void put_parameters(struct writer *writer, uint32_t list, const struct cubin_kernel *kernel,
                           uint32_t bank_symbol)
{
    bool is_large = kernel->parameter_bytes > PARAMETER_V1_MAX_BYTES;
    for (uint32_t ordinal = kernel->parameter_count; ordinal-- > 0;) {
        struct cubin_parameter parameter = kernel->parameters[ordinal];
        struct parameter_attribute record = {
            .ordinal = ordinal,
            .offset = parameter.offset,
            .packed = is_large ? parameter.size : parameter.size << PARAMETER_SIZE_SHIFT | PARAMETER_IN_BANK,
        };
        put_bytes(writer, list, is_large ? ATTRIBUTE_KPARAM_INFO_V2 : ATTRIBUTE_KPARAM_INFO, &record, sizeof record);
    }
    if (kernel->parameter_bytes) {
        struct parameter_bank_attribute bank = {bank_symbol, kernel->parameter_base, kernel->parameter_bytes};
        put_value(writer, list, FORMAT_HALF, ATTRIBUTE_CBANK_PARAM_SIZE, kernel->parameter_bytes);
        put_bytes(writer, list, ATTRIBUTE_PARAM_CBANK, &bank, sizeof bank);
    }
}

static void put_references(struct writer *writer, uint32_t list, const struct cubin_kernel *kernel,
                           const struct placed_kernel *placed)
{
    if (!kernel->reference_count)
        return;
    header_of(writer, placed->references)->sh_info = placed->bank_0;
    put_value(writer, list, FORMAT_BYTE, ATTRIBUTE_BINDLESS_TEXTURE_BANK, 0);
    put_value(writer, list, FORMAT_BYTE, ATTRIBUTE_BINDLESS_SURFACE_BANK, 0);
    for (uint32_t number = 0; number < kernel->reference_count; number++) {
        struct cubin_reference reference = kernel->references[number];
        bool is_named = reference.symbol != CUBIN_NONE;
        enum cubin_symbol_kind kind = is_named ? writer->cubin->symbols[reference.symbol].kind : CUBIN_SAMPLER;
        unsigned type = kind == CUBIN_TEXTURE   ? R_CUDA_TEX_HEADER_INDEX
                        : kind == CUBIN_SURFACE ? R_CUDA_SURF_HEADER_INDEX
                                                : R_CUDA_SAMP_HEADER_INDEX_0;
        Elf64_Rela entry = {reference.offset, ELF64_R_INFO(is_named ? writer->symbols[reference.symbol] : 0, type)};
        elf_append(&writer->elf, placed->references, &entry, sizeof entry);
    }
}

static void describe_kernel(struct writer *writer, uint32_t index)
{
    const struct cubin_kernel *kernel = &writer->cubin->kernels[index];
    uint32_t symbol = writer->symbols[kernel->symbol], list = writer->sections[kernel->code].attributes;
    PUT_WORDS(writer, writer->module_attributes, ATTRIBUTE_REGCOUNT, symbol, kernel->registers);
    PUT_WORDS(writer, writer->module_attributes, ATTRIBUTE_FRAME_SIZE, symbol, kernel->frame_bytes);
    PUT_WORDS(writer, writer->module_attributes, ATTRIBUTE_MIN_STACK_SIZE, symbol, kernel->stack_bytes);

    put_parameters(writer, list, kernel, writer->kernels[index].bank_0_symbol);
    put_references(writer, list, kernel, &writer->kernels[index]);
    put_value(writer, list, FORMAT_HALF, ATTRIBUTE_MAXREG_COUNT, kernel->register_limit ?: NO_REGISTER_LIMIT);
    if (kernel->barriers)
        put_value(writer, list, FORMAT_BYTE, ATTRIBUTE_NUM_BARRIERS, kernel->barriers);
    if (kernel->exit_count && kernel->exit_count <= MAX_LIST_LENGTH)
        put_bytes(writer, list, ATTRIBUTE_EXIT_INSTR_OFFSETS, kernel->exits, kernel->exit_count * WORD);
    put_shape(writer, list, ATTRIBUTE_MAX_THREADS, kernel->max_threads);
    put_shape(writer, list, ATTRIBUTE_REQNTID, kernel->required_threads);
    if (kernel->shares_registers)
        put_value(writer, list, FORMAT_NONE, ATTRIBUTE_REG_RECONFIG, 0);
    if (kernel->blocks_are_clusters)
        put_value(writer, list, FORMAT_NONE, ATTRIBUTE_BLOCKS_ARE_CLUSTERS, 0);
    if (kernel->explicit_cluster)
        put_value(writer, list, FORMAT_NONE, ATTRIBUTE_EXPLICIT_CLUSTER, 0);
    put_shape(writer, list, ATTRIBUTE_CTA_PER_CLUSTER, kernel->cluster_size);
    if (kernel->max_cluster_blocks)
        PUT_WORDS(writer, list, ATTRIBUTE_MAX_CLUSTER_RANK, kernel->max_cluster_blocks);
}

/* Any kernel may reach any external function through a callee, so each lists them all. */
static void list_externals(struct writer *writer)
{
    const struct cubin *cubin = writer->cubin;
    ARENA_ARRAY(uint32_t) externals = {0};
    for (uint32_t index = 0; index < cubin->symbol_count && externals.count < MAX_LIST_LENGTH; index++)
        if (cubin->symbols[index].kind == CUBIN_FUNCTION && cubin->symbols[index].section == CUBIN_NONE &&
            writer->is_referenced[index])
            ARENA_PUSH(&writer->arena, &externals, writer->symbols[index]);
    for (uint32_t index = 0; externals.count && index < cubin->kernel_count; index++)
        put_bytes(writer, writer->sections[cubin->kernels[index].code].attributes, ATTRIBUTE_EXTERNS, externals.items,
                  externals.count * WORD);
}

static void put_call(struct writer *writer, uint32_t caller, uint32_t callee)
{
    elf_append(&writer->elf, writer->call_graph, &(struct call_edge){caller, callee}, sizeof(struct call_edge));
}

/* For a driver that loads a kernel only when it is used, and its callees with it. The other three lists are for a
 * linker, to match indirect calls with their targets, and stay empty. */
static void list_calls(struct writer *writer)
{
    const struct cubin *cubin = writer->cubin;
    put_call(writer, 0, CALL_LIST_DIRECT);
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        const struct cubin_section *section = &cubin->sections[index];
        for (uint32_t number = 0; section->kind == CUBIN_CODE && number < section->relocation_count; number++) {
            uint32_t callee = section->relocations[number].symbol;
            if (cubin->symbols[callee].kind == CUBIN_FUNCTION && cubin->symbols[callee].section != index)
                put_call(writer, writer->symbols[writer->sections[index].function], writer->symbols[callee]);
        }
    }
    for (int32_t list = CALL_LIST_DIRECT - 1; list >= CALL_LIST_LAST; list--)
        put_call(writer, 0, list);
}

static void describe_section(struct writer *writer, uint32_t index)
{
    const struct cubin_section *section = &writer->cubin->sections[index];
    const struct placed_section *placed = &writer->sections[index];
    Elf64_Shdr *header = header_of(writer, placed->contents);
    if (section->kind == CUBIN_CODE) {
        header->sh_info = writer->symbols[placed->function];
        header_of(writer, placed->attributes)->sh_info = placed->contents;
        PUT_WORDS(writer, placed->attributes, ATTRIBUTE_CUDA_API_VERSION, TOOLKIT_VERSION);
        PUT_WORDS(writer, placed->attributes, ATTRIBUTE_SW_WAR, WORKAROUNDS_SM90);
    } else if (section->kind == CUBIN_CONSTANT && section->kernel != CUBIN_NONE) {
        header->sh_flags |= SHF_INFO_LINK;
        header->sh_info = writer->sections[writer->cubin->kernels[section->kernel].code].contents;
    }
    for (uint32_t number = 0; number < section->relocation_count; number++) {
        const struct cubin_relocation *relocation = &section->relocations[number];
        Elf64_Rela entry = {relocation->offset, ELF64_R_INFO(writer->symbols[relocation->symbol], relocation->type),
                            relocation->addend};
        elf_append(&writer->elf, placed->relocations, &entry, sizeof entry);
        header_of(writer, placed->relocations)->sh_info = placed->contents;
    }
}

static void add_lines(struct writer *writer)
{
    uint32_t *symbols = ARENA_NEW_ARRAY(&writer->arena, uint32_t, writer->cubin->section_count), rows = 0;
    for (uint32_t index = 0; index < writer->cubin->section_count; index++) {
        if (writer->cubin->sections[index].row_count) {
            symbols[index] = writer->symbols[writer->sections[index].function];
            rows++;
        }
    }
    if (rows)
        lines_write(&writer->elf, writer->cubin, symbols);
}

static bool write_cubin(struct writer *writer, void **image, size_t *size, struct image_error *error)
{
    const struct cubin *cubin = writer->cubin;
    writer->sections = ARENA_NEW_ARRAY(&writer->arena, struct placed_section, cubin->section_count);
    writer->kernels = ARENA_NEW_ARRAY(&writer->arena, struct placed_kernel, cubin->kernel_count);
    writer->symbols = ARENA_NEW_ARRAY(&writer->arena, uint32_t, cubin->symbol_count);
    writer->is_referenced = ARENA_NEW_ARRAY(&writer->arena, bool, cubin->symbol_count);
    if (!name_sections(writer, error))
        return false;
    elf_writer_start(&writer->elf, &writer->arena);
    add_notes(writer);
    add_tables(writer);
    add_loaded_sections(writer);
    add_symbols(writer);
    for (uint32_t index = 0; index < cubin->section_count; index++)
        describe_section(writer, index);
    for (uint32_t index = 0; index < cubin->kernel_count; index++)
        describe_kernel(writer, index);
    list_externals(writer);
    list_calls(writer);
    add_lines(writer);

    Elf64_Ehdr header = {
        .e_ident = {[EI_OSABI] = CUDA_OSABI_8, [EI_ABIVERSION] = ABI_OF_CUDA_13},
        .e_type = ET_EXEC,
        .e_machine = CUDA_MACHINE,
        .e_flags = ABI8_FLAG_64_BIT | cubin->target.architecture << ABI8_ARCHITECTURE_SHIFT |
                   writer->target_note << ABI8_NOTE_SECTION_SHIFT,
    };
    *image = elf_writer_finish(&writer->elf, header, size);
    return *image || image_out_of_memory(error);
}

/* The writer lives in the caller's frame, so that its value is defined after a jump back to here. */
__attribute__((noinline)) static bool write_or_run_out(struct writer *writer, void **image, size_t *size,
                                                       struct image_error *error)
{
    if (setjmp(*writer->arena.out_of_memory))
        return image_out_of_memory(error);
    return write_cubin(writer, image, size, error);
}

bool cubin_write(const struct cubin *cubin, void **image, size_t *size, struct image_error *error)
{
    jmp_buf out_of_memory;
    struct writer writer = {.arena.out_of_memory = &out_of_memory, .cubin = cubin};
    bool ok = write_or_run_out(&writer, image, size, error);
    arena_free(&writer.arena);
    return ok;
}
