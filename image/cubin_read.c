/* Reads a cubin in passes: the section headers, the symbols, and then the sections that describe those two.
 * libelf decodes the tables; every index and size that it hands on is checked here. */
#include "image/cubin.h"

#include "image/cubin_format.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MAX_SECTIONS = 1 << 20,
    MAX_REGISTERS = 255,
    MAX_BARRIERS = 16,
    MAX_ALIGNMENT = 1 << 30,
    MAX_BANK_BYTES = 64 * KIB,
    HASHED_NAME_BYTES = 4 * KIB,
};

#define MAX_ZEROED_BYTES (1024 * GIB)

struct cubin_storage {
    struct cubin_section *sections;
    struct cubin_symbol *symbols;
    struct cubin_kernel *kernels;
    struct cubin_parameter *parameters;
    struct cubin_relocation *relocations;
    struct cubin_reference *references;
    uint32_t *common_banks;

    /* Symbols by name, chained by index. Symbol 0 is ELF's null symbol, and ends a chain. */
    uint32_t *first_in_bucket, *next_in_bucket;
};

struct strings {
    const char *text;
    size_t size;
};

struct elf_section {
    GElf_Shdr header;
    const char *name;
    uint32_t loaded; /* its index in cubin.sections, or CUBIN_NONE */
};

struct reader {
    const uint8_t *image;
    size_t size;
    Elf *elf;
    GElf_Ehdr header;
    struct elf_section *sections;
    size_t section_count;
    size_t parameters_used;

    struct cubin *cubin;
    struct cubin_storage *storage;
    struct image_error *error;
};

/* Walks over the records of one section. */
struct attributes {
    const uint8_t *next, *end, *payload;
    struct attribute_header header;
    union {
        uint32_t words[3];
        struct parameter_attribute parameter;
        struct parameter_bank_attribute parameter_bank;
    }; /* the start of the payload, with zeros after it */
};

static bool has_prefix(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static bool damaged(struct reader *reader, const char *what, const char *name)
{
    return image_invalid(reader->error, "the cubin is damaged: %s %.100s", what, name);
}

static bool allocate(struct reader *reader, void *array, size_t count, size_t item_bytes)
{
    void *items = calloc(count + 1, item_bytes);
    memcpy(array, &items, sizeof items);
    return items || image_out_of_memory(reader->error);
}
#define ALLOCATE(reader, array, count) allocate(reader, &(array), count, sizeof *(array))

/* NULL if the section does not lie within the image. */
static const uint8_t *contents_of(const struct reader *reader, const GElf_Shdr *header)
{
    bool inside = header->sh_offset <= reader->size && header->sh_size <= reader->size - header->sh_offset;
    return inside ? reader->image + header->sh_offset : NULL;
}

static struct strings strings_in(const struct reader *reader, size_t index)
{
    const GElf_Shdr *header = &reader->sections[index < reader->section_count ? index : 0].header;
    const char *text = (const char *)contents_of(reader, header);
    bool terminated = text && header->sh_size && !text[header->sh_size - 1];
    return (struct strings){text, terminated ? header->sh_size : 0};
}

static const char *string_at(struct strings strings, size_t offset)
{
    return offset < strings.size ? strings.text + offset : NULL;
}

static struct attributes attributes_in(const struct reader *reader, const GElf_Shdr *header)
{
    const uint8_t *start = contents_of(reader, header);
    return (struct attributes){start, start + header->sh_size};
}

/* Gives false at the end, and at a record that does not fit; then `next` is not `end`. */
static bool next_attribute(struct attributes *list)
{
    size_t left = list->end - list->next;
    if (left < sizeof list->header)
        return false;
    memcpy(&list->header, list->next, sizeof list->header);
    size_t length = list->header.format == FORMAT_SIZED ? list->header.value : 0;
    if (length > left - sizeof list->header)
        return false;
    memset(list->words, 0, sizeof list->words);
    list->payload = list->next + sizeof list->header;
    memcpy(list->words, list->payload, MIN(length, sizeof list->words));
    list->next += MIN(left, sizeof list->header + align_up(length, sizeof(uint32_t)));
    return true;
}

static bool is_table(uint32_t type)
{
    return type == SHT_SYMTAB || type == SHT_REL || type == SHT_RELA || type == SHT_CUDA_INFO ||
           type == SHT_CUDA_COMPAT || type == SHT_NOTE;
}

static bool read_section_headers(struct reader *reader)
{
    size_t names_index, table_bytes = 0;
    if (elf_getshdrnum(reader->elf, &reader->section_count) || !reader->section_count ||
        elf_getshdrstrndx(reader->elf, &names_index))
        return image_invalid(reader->error, "the cubin is cut short: its section headers are missing");
    if (!ALLOCATE(reader, reader->sections, reader->section_count))
        return false;
    for (size_t index = 0; index < reader->section_count; index++)
        if (!gelf_getshdr(elf_getscn(reader->elf, index), &reader->sections[index].header))
            return damaged(reader, "libelf says:", elf_errmsg(-1));

    struct strings names = strings_in(reader, names_index);
    for (size_t index = 0; index < reader->section_count; index++) {
        struct elf_section *section = &reader->sections[index];
        section->loaded = CUBIN_NONE;
        section->name = string_at(names, section->header.sh_name);
        if (!section->name)
            return damaged(reader, "a section has no", "name");
        if (!is_table(section->header.sh_type))
            continue;
        /* Tables that overlap could make the work and the memory grow with the square of the size. */
        table_bytes += section->header.sh_size;
        if (!contents_of(reader, &section->header) || table_bytes > reader->size)
            return damaged(reader, "the file ends before the end of", section->name);
    }
    return true;
}

static void read_target(struct reader *reader)
{
    struct cubin *cubin = reader->cubin;
    uint32_t flags = reader->header.e_flags;
    if (cubin->abi == ABI_OF_CUDA_12) {
        cubin->target = (struct image_target){(uint8_t)flags, flags & ABI7_FLAG_SPECIFIC ? TARGET_SPECIFIC : 0};
        cubin->ptx_architecture = (uint8_t)(flags >> ABI7_PTX_ARCHITECTURE_SHIFT);
        return;
    }
    cubin->ptx_architecture = cubin->target.architecture = (uint8_t)(flags >> ABI8_ARCHITECTURE_SHIFT);
    for (size_t index = 0; index < reader->section_count; index++) {
        const GElf_Shdr *header = &reader->sections[index].header;
        struct target_note note;
        if (header->sh_type == SHT_NOTE && header->sh_size >= sizeof note) {
            memcpy(&note, contents_of(reader, header), sizeof note);
            if (note.header.sizes.n_type == NOTE_TARGET)
                cubin->ptx_architecture = note.ptx_architecture;
        } else if (header->sh_type == SHT_CUDA_COMPAT) {
            for (struct attributes list = attributes_in(reader, header); next_attribute(&list);)
                if (list.header.attribute == COMPAT_ACCELERATOR_TARGET && (uint8_t)list.header.value)
                    cubin->target.variant = TARGET_SPECIFIC;
        }
    }
}

/* libelf allocates for each section that the header claims, so the claim is judged first. */
static bool has_too_many_sections(const struct reader *reader)
{
    Elf64_Shdr first = {0};
    if (!reader->header.e_shnum && reader->header.e_shoff <= reader->size - sizeof first)
        memcpy(&first, reader->image + reader->header.e_shoff, sizeof first);
    return first.sh_size > MAX_SECTIONS;
}

static bool open_elf(struct reader *reader)
{
    if (image_identify(reader->image, reader->size) != IMAGE_CUBIN)
        return image_invalid(reader->error, "the image is not a cubin");
    if (reader->size == IMAGE_SIZE_UNKNOWN)
        reader->size = image_measure(reader->image);
    if (reader->size < sizeof reader->header || reader->size > IMAGE_MAX_BYTES)
        return image_invalid(reader->error, "the cubin claims more than the limit of %d GiB", IMAGE_MAX_GIB);
    memcpy(&reader->header, reader->image, sizeof reader->header);
    const uint8_t *identity = reader->header.e_ident;
    reader->cubin->abi = identity[EI_ABIVERSION];
    reader->cubin->is_relocatable = reader->header.e_type == ET_REL;
    if (identity[EI_CLASS] != ELFCLASS64 || identity[EI_DATA] != ELFDATA2LSB)
        return image_invalid(reader->error, "the cubin is not for a 64-bit little-endian host");
    if (reader->cubin->abi != ABI_OF_CUDA_12 && reader->cubin->abi != ABI_OF_CUDA_13)
        return image_invalid(reader->error, "the cubin has ABI version %u; 7 and 8 are known", reader->cubin->abi);
    if (has_too_many_sections(reader))
        return image_invalid(reader->error, "the cubin claims more than the limit of %d sections", MAX_SECTIONS);

    elf_version(EV_CURRENT);
    reader->elf = elf_memory((char *)reader->image, reader->size);
    if (!reader->elf)
        return damaged(reader, "libelf says:", elf_errmsg(-1));
    if (!read_section_headers(reader))
        return false;
    read_target(reader);
    return true;
}

static void close_elf(struct reader *reader)
{
    elf_end(reader->elf);
    free(reader->sections);
}

/* The N of .nv.constantN and .nv.constantN.KERNEL, or -1. */
static long bank_number(const char *name)
{
    static const char prefix[] = ".nv.constant";
    if (!has_prefix(name, prefix))
        return -1;
    char *end;
    long bank = strtol(name + strlen(prefix), &end, DECIMAL);
    return end != name + strlen(prefix) && (!*end || *end == '.') && bank < CUBIN_BANK_COUNT ? bank : -1;
}

static bool read_loaded_sections(struct reader *reader)
{
    if (!ALLOCATE(reader, reader->storage->sections, reader->section_count))
        return false;
    for (size_t index = 1; index < reader->section_count; index++) {
        struct elf_section *source = &reader->sections[index];
        const GElf_Shdr *header = &source->header;
        struct cubin_section section = {
            .kernel = CUBIN_NONE, .size = header->sh_size, .alignment = MAX(header->sh_addralign, 1)};
        long bank = bank_number(source->name);
        if (header->sh_flags & SHF_EXECINSTR && header->sh_type == SHT_PROGBITS)
            section.kind = CUBIN_CODE;
        else if (bank > 0)
            section.kind = CUBIN_CONSTANT, section.bank = bank;
        else if (has_prefix(source->name, ".nv.global"))
            section.kind = CUBIN_GLOBAL;
        else
            continue;

        if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_CUDA_ZEROED) {
            section.data = contents_of(reader, header);
            if (!section.data)
                return damaged(reader, "the file ends before the end of", source->name);
        }
        if (section.size > (section.kind == CUBIN_CONSTANT ? MAX_BANK_BYTES : MAX_ZEROED_BYTES) ||
            !is_power_of_two(section.alignment) || header->sh_addralign > MAX_ALIGNMENT)
            return damaged(reader, "the size or alignment is impossible for", source->name);
        source->loaded = reader->cubin->section_count++;
        reader->storage->sections[source->loaded] = section;
    }
    return true;
}

static Elf_Data *find_table(const struct reader *reader, uint32_t type, uint32_t *link)
{
    for (size_t index = 1; index < reader->section_count; index++) {
        if (reader->sections[index].header.sh_type == type) {
            *link = reader->sections[index].header.sh_link;
            return elf_getdata(elf_getscn(reader->elf, index), NULL);
        }
    }
    return NULL;
}

static uint32_t *bucket_of(const struct cubin *cubin, const char *name)
{
    return &cubin->storage->first_in_bucket[XXH3_64bits(name, strnlen(name, HASHED_NAME_BYTES)) % cubin->symbol_count];
}

static bool add_kernel(struct reader *reader, uint32_t symbol_index, const GElf_Shdr *code_header)
{
    struct cubin_symbol *symbol = &reader->storage->symbols[symbol_index];
    struct cubin_section *code = &reader->storage->sections[symbol->section];
    if (code->kind != CUBIN_CODE || code->kernel != CUBIN_NONE || symbol->offset || !code->size)
        return damaged(reader, "there is no code section for kernel", symbol->name);
    symbol->kind = CUBIN_KERNEL;
    symbol->kernel = code->kernel = reader->cubin->kernel_count++;
    reader->storage->kernels[symbol->kernel] = (struct cubin_kernel){
        .name = symbol->name,
        .symbol = symbol_index,
        .code = symbol->section,
        .own_bank = CUBIN_NONE,
        .registers = code_header->sh_info >> CODE_REGISTERS_SHIFT,
        .barriers = reader->cubin->abi == ABI_OF_CUDA_12
                        ? code_header->sh_flags >> ABI7_BARRIERS_SHIFT & ABI7_BARRIERS_MASK
                        : 0,
    };
    return true;
}

static void name_symbol(struct reader *reader, uint32_t index)
{
    uint32_t *bucket = bucket_of(reader->cubin, reader->storage->symbols[index].name);
    reader->storage->next_in_bucket[index] = *bucket;
    *bucket = index;
}

static bool add_symbol(struct reader *reader, uint32_t index, const GElf_Sym *source, size_t home, const char *name)
{
    struct cubin_symbol *symbol = &reader->storage->symbols[index];
    unsigned type = GELF_ST_TYPE(source->st_info);
    *symbol = (struct cubin_symbol){
        .name = name,
        .section = home < reader->section_count ? reader->sections[home].loaded : CUBIN_NONE,
        .offset = source->st_value,
        .size = source->st_size,
        .kernel = CUBIN_NONE,
        .is_local = GELF_ST_BIND(source->st_info) == STB_LOCAL,
        .is_managed = source->st_other & STO_CUDA_MANAGED,
    };
    if (symbol->section != CUBIN_NONE || source->st_shndx == SHN_UNDEF)
        symbol->kind = type == STT_FUNC                                ? CUBIN_FUNCTION
                       : type == STT_OBJECT || type == STT_CUDA_OBJECT ? CUBIN_VARIABLE
                                                                       : CUBIN_OTHER;
    if (index && symbol->section == CUBIN_NONE && (type == STT_CUDA_TEXTURE || type == STT_CUDA_SURFACE)) {
        symbol->kind = type == STT_CUDA_TEXTURE ? CUBIN_TEXTURE : CUBIN_SURFACE;
        name_symbol(reader, index);
    }
    if (symbol->section == CUBIN_NONE)
        return true;
    uint64_t room = reader->storage->sections[symbol->section].size;
    if (symbol->offset > room || symbol->size > room - symbol->offset)
        return damaged(reader, "its section is too small for symbol", name);
    if (symbol->kind == CUBIN_OTHER)
        return true;
    name_symbol(reader, index);
    bool is_kernel = type == STT_FUNC && source->st_other & STO_CUDA_KERNEL;
    return !is_kernel || add_kernel(reader, index, &reader->sections[home].header);
}

static bool read_symbols(struct reader *reader)
{
    struct cubin_storage *storage = reader->storage;
    uint32_t link = 0;
    Elf_Data *large_indices = find_table(reader, SHT_SYMTAB_SHNDX, &link);
    Elf_Data *table = find_table(reader, SHT_SYMTAB, &link);
    if (!table)
        return damaged(reader, "it has no", "symbol table");
    uint32_t count = reader->cubin->symbol_count = table->d_size / sizeof(Elf64_Sym);
    if (!ALLOCATE(reader, storage->symbols, count) || !ALLOCATE(reader, storage->first_in_bucket, count) ||
        !ALLOCATE(reader, storage->next_in_bucket, count) ||
        !ALLOCATE(reader, storage->kernels, reader->cubin->section_count))
        return false;

    struct strings names = strings_in(reader, link);
    for (uint32_t index = 0; index < count; index++) {
        GElf_Sym symbol;
        Elf32_Word large_index = 0;
        if (!gelf_getsymshndx(table, large_indices, (int)index, &symbol, &large_index) ||
            !string_at(names, symbol.st_name))
            return damaged(reader, "a symbol has no", "name");
        size_t home = symbol.st_shndx == SHN_XINDEX     ? large_index
                      : symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx
                                                        : 0;
        if (!add_symbol(reader, index, &symbol, index ? home : 0, string_at(names, symbol.st_name)))
            return false;
    }
    return true;
}

/* The section that another one describes, if it is loaded. */
static struct cubin_section *subject_of(const struct reader *reader, const GElf_Shdr *header)
{
    uint32_t loaded = header->sh_info < reader->section_count ? reader->sections[header->sh_info].loaded : CUBIN_NONE;
    return loaded == CUBIN_NONE ? NULL : &reader->storage->sections[loaded];
}

static struct cubin_kernel *kernel_of(const struct reader *reader, const GElf_Shdr *header)
{
    const struct cubin_section *code = subject_of(reader, header);
    return code && code->kind == CUBIN_CODE && code->kernel != CUBIN_NONE ? &reader->storage->kernels[code->kernel]
                                                                          : NULL;
}

/* These name their function by its symbol, and stand in the module's list. */
static void apply_function_attribute(struct reader *reader, const struct attributes *record)
{
    uint32_t symbol = record->words[0], value = record->words[1];
    if (symbol >= reader->cubin->symbol_count || reader->storage->symbols[symbol].kind != CUBIN_KERNEL)
        return;
    struct cubin_kernel *kernel = &reader->storage->kernels[reader->storage->symbols[symbol].kernel];
    switch (record->header.attribute) {
    case ATTRIBUTE_REGCOUNT: kernel->registers = value; break;
    case ATTRIBUTE_FRAME_SIZE: kernel->frame_bytes = value; break;
    case ATTRIBUTE_MIN_STACK_SIZE: kernel->stack_bytes = value; break;
    default: break;
    }
}

static void apply_kernel_attribute(struct cubin_kernel *kernel, const struct attributes *record)
{
    size_t payload_bytes = record->header.format == FORMAT_SIZED ? record->header.value : 0;
    switch (record->header.attribute) {
    case ATTRIBUTE_MAX_THREADS: memcpy(kernel->max_threads, record->words, sizeof record->words); break;
    case ATTRIBUTE_REQNTID: memcpy(kernel->required_threads, record->words, sizeof record->words); break;
    case ATTRIBUTE_CTA_PER_CLUSTER: memcpy(kernel->cluster_size, record->words, sizeof record->words); break;
    case ATTRIBUTE_EXPLICIT_CLUSTER: kernel->explicit_cluster = true; break;
    case ATTRIBUTE_BLOCKS_ARE_CLUSTERS: kernel->blocks_are_clusters = true; break;
    case ATTRIBUTE_MAX_CLUSTER_RANK: kernel->max_cluster_blocks = record->words[0]; break;
    case ATTRIBUTE_MAXREG_COUNT: kernel->register_limit = record->header.value; break;
    case ATTRIBUTE_NUM_BARRIERS: kernel->barriers = (uint8_t)record->header.value; break;
    case ATTRIBUTE_COOP_GROUP_INSTR_OFFSETS:
        kernel->collective_offsets = record->payload;
        kernel->collective_offset_count = payload_bytes / sizeof(uint32_t);
        break;
    case ATTRIBUTE_COOP_GROUP_MASK_REGIDS:
        kernel->collective_masks = record->payload;
        kernel->collective_mask_count = payload_bytes / sizeof(uint32_t);
        break;
    case ATTRIBUTE_PARAM_CBANK:
        kernel->parameter_base = record->parameter_bank.base;
        kernel->parameter_bytes = record->parameter_bank.size;
        break;
    default: break;
    }
}

static bool is_parameter(const struct attributes *record)
{
    return record->header.attribute == ATTRIBUTE_KPARAM_INFO || record->header.attribute == ATTRIBUTE_KPARAM_INFO_V2;
}

static bool read_parameters(struct reader *reader, struct cubin_kernel *kernel, const GElf_Shdr *header, size_t count)
{
    struct cubin_parameter *parameters = reader->storage->parameters + reader->parameters_used;
    reader->parameters_used += count;
    kernel->parameters = parameters;
    kernel->parameter_count = count;
    for (struct attributes list = attributes_in(reader, header); next_attribute(&list);) {
        if (!is_parameter(&list))
            continue;
        uint32_t size = list.header.attribute == ATTRIBUTE_KPARAM_INFO ? list.parameter.packed >> PARAMETER_SIZE_SHIFT
                                                                       : list.parameter.packed & PARAMETER_V2_SIZE_MASK;
        if (list.parameter.ordinal >= count)
            return damaged(reader, "a parameter is missing from", kernel->name);
        parameters[list.parameter.ordinal] = (struct cubin_parameter){list.parameter.offset, size};
    }
    return true;
}

static bool read_attributes(struct reader *reader, const struct elf_section *section)
{
    struct cubin_kernel *kernel = kernel_of(reader, &section->header);
    struct attributes list = attributes_in(reader, &section->header);
    size_t parameter_count = 0;
    while (next_attribute(&list)) {
        apply_function_attribute(reader, &list);
        if (kernel)
            apply_kernel_attribute(kernel, &list);
        if (is_parameter(&list) && (list.header.format != FORMAT_SIZED || list.header.value < sizeof list.parameter))
            return damaged(reader, "a parameter is cut short in", section->name);
        parameter_count += is_parameter(&list);
    }
    if (list.next != list.end)
        return damaged(reader, "an attribute is cut short in", section->name);
    return !kernel || !parameter_count || read_parameters(reader, kernel, &section->header, parameter_count);
}

/* Shared memory and constant banks belong to the kernel whose code they name. */
static void attach_to_kernel(struct reader *reader, const struct elf_section *section)
{
    struct cubin_kernel *kernel = kernel_of(reader, &section->header);
    uint32_t size = MIN(section->header.sh_size, UINT32_MAX);
    if (!kernel)
        return;
    long bank = bank_number(section->name);
    if (has_prefix(section->name, ".nv.shared.")) {
        uint32_t reserved = cubin_reserved_shared_bytes(reader->cubin->target.architecture);
        kernel->shared_bytes = size >= reserved && !reader->cubin->is_relocatable ? size - reserved : size;
        kernel->shared_alignment = section->header.sh_addralign;
    } else if (bank == 0 && !kernel->parameter_base) {
        kernel->parameter_base = size; /* stays so if it has no parameters */
    } else if (section->loaded != CUBIN_NONE && reader->storage->sections[section->loaded].kind == CUBIN_CONSTANT) {
        reader->storage->sections[section->loaded].kernel = kernel - reader->storage->kernels;
        if (bank == CUBIN_BANK_KERNEL)
            kernel->own_bank = section->loaded;
    }
}

static bool check_kernel(struct reader *reader, const struct cubin_kernel *kernel)
{
    for (uint32_t index = 0; index < kernel->parameter_count; index++)
        if (kernel->parameters[index].offset + kernel->parameters[index].size > kernel->parameter_bytes)
            return damaged(reader, "a parameter lies outside the parameters of", kernel->name);
    if (kernel->parameter_bytes > TARGET_MAX_PARAMETER_BYTES ||
        kernel->parameter_base > MAX_BANK_BYTES - kernel->parameter_bytes)
        return damaged(reader, "there are too many bytes of parameters for", kernel->name);
    if (kernel->registers > MAX_REGISTERS || kernel->barriers > MAX_BARRIERS)
        return damaged(reader, "there are too many registers or barriers for", kernel->name);
    return true;
}

static bool read_kernels(struct reader *reader)
{
    size_t attribute_bytes = 0;
    for (size_t index = 1; index < reader->section_count; index++)
        if (reader->sections[index].header.sh_type == SHT_CUDA_INFO)
            attribute_bytes += reader->sections[index].header.sh_size;
    size_t most_parameters = attribute_bytes / (sizeof(struct attribute_header) + sizeof(struct parameter_attribute));
    if (!ALLOCATE(reader, reader->storage->parameters, most_parameters))
        return false;
    for (size_t index = 1; index < reader->section_count; index++) {
        const struct elf_section *section = &reader->sections[index];
        if (section->header.sh_type != SHT_CUDA_INFO)
            attach_to_kernel(reader, section);
        else if (!read_attributes(reader, section))
            return false;
    }
    for (uint32_t index = 0; index < reader->cubin->kernel_count; index++)
        if (!check_kernel(reader, &reader->storage->kernels[index]))
            return false;
    return true;
}

static bool list_common_banks(struct reader *reader)
{
    struct cubin_storage *storage = reader->storage;
    if (!ALLOCATE(reader, storage->common_banks, reader->cubin->section_count))
        return false;
    for (uint32_t index = 0; index < reader->cubin->section_count; index++) {
        const struct cubin_section *section = &storage->sections[index];
        if (section->kind == CUBIN_CONSTANT &&
            (section->kernel == CUBIN_NONE || storage->kernels[section->kernel].own_bank != index))
            storage->common_banks[reader->cubin->common_bank_count++] = index;
    }
    return true;
}

static size_t entries_in(const GElf_Shdr *header)
{
    return header->sh_type == SHT_RELA  ? header->sh_size / sizeof(Elf64_Rela)
           : header->sh_type == SHT_REL ? header->sh_size / sizeof(Elf64_Rel)
                                        : 0;
}

static bool read_entry(struct reader *reader, size_t table_index, size_t index, GElf_Rela *entry)
{
    Elf_Data *data = elf_getdata(elf_getscn(reader->elf, table_index), NULL);
    GElf_Rel short_entry = {0};
    bool has_addend = reader->sections[table_index].header.sh_type == SHT_RELA;
    if (has_addend ? !gelf_getrela(data, (int)index, entry) : !gelf_getrel(data, (int)index, &short_entry))
        return damaged(reader, "libelf says:", elf_errmsg(-1));
    if (!has_addend)
        *entry = (GElf_Rela){short_entry.r_offset, short_entry.r_info};
    return true;
}

/* Those of debug sections do not count. */
static size_t relocations_in(const struct reader *reader, const GElf_Shdr *header)
{
    return subject_of(reader, header) ? entries_in(header) : 0;
}

static bool read_relocation_table(struct reader *reader, size_t table_index)
{
    const struct elf_section *table = &reader->sections[table_index];
    size_t count = relocations_in(reader, &table->header);
    struct cubin_section *section = subject_of(reader, &table->header);
    bool has_addend = table->header.sh_type == SHT_RELA;
    for (size_t index = 0; index < count; index++) {
        GElf_Rela entry = {0};
        if (!read_entry(reader, table_index, index, &entry))
            return false;
        struct cubin_relocation relocation = {entry.r_offset, GELF_R_TYPE(entry.r_info), GELF_R_SYM(entry.r_info),
                                              entry.r_addend};
        unsigned bytes = cubin_relocation_bytes(relocation.type);
        if (relocation.symbol >= reader->cubin->symbol_count || !section->data || relocation.offset > section->size ||
            bytes > section->size - relocation.offset)
            return damaged(reader, "an entry points nowhere in", table->name);
        if (!has_addend && bytes <= sizeof relocation.addend) /* then a word of data holds its own addend */
            memcpy(&relocation.addend, (const uint8_t *)section->data + relocation.offset, bytes);
        size_t first = section->relocations - reader->storage->relocations;
        reader->storage->relocations[first + section->relocation_count++] = relocation;
    }
    return true;
}

/* A section can have two tables, with addends and without, so they are counted before they are placed. */
static bool read_relocations(struct reader *reader)
{
    size_t total = 0;
    for (size_t index = 1; index < reader->section_count; index++) {
        const GElf_Shdr *header = &reader->sections[index].header;
        size_t count = relocations_in(reader, header);
        if (count)
            subject_of(reader, header)->relocation_count += count;
        total += count;
    }
    if (!ALLOCATE(reader, reader->storage->relocations, total))
        return false;
    const struct cubin_relocation *next = reader->storage->relocations;
    for (uint32_t index = 0; index < reader->cubin->section_count; index++) {
        struct cubin_section *section = &reader->storage->sections[index];
        section->relocations = next;
        next += section->relocation_count;
        section->relocation_count = 0;
    }
    for (size_t index = 1; index < reader->section_count; index++)
        if (!read_relocation_table(reader, index))
            return false;
    return true;
}

/* The kernel whose bank 0 a table of relocations is for, or NULL. */
static struct cubin_kernel *kernel_of_references(const struct reader *reader, const GElf_Shdr *header)
{
    if (!entries_in(header) || header->sh_info >= reader->section_count)
        return NULL;
    const struct elf_section *bank = &reader->sections[header->sh_info];
    return bank_number(bank->name) == 0 ? kernel_of(reader, &bank->header) : NULL;
}

static bool read_reference(struct reader *reader, struct cubin_kernel *kernel, GElf_Rela entry,
                           struct cubin_reference *reference)
{
    uint32_t type = GELF_R_TYPE(entry.r_info), symbol = GELF_R_SYM(entry.r_info);
    bool is_known = type == R_CUDA_TEX_HEADER_INDEX || type == R_CUDA_SURF_HEADER_INDEX;
    enum cubin_symbol_kind kind = type == R_CUDA_TEX_HEADER_INDEX ? CUBIN_TEXTURE : CUBIN_SURFACE;
    if (!kernel->parameter_count) /* then the base was taken from the size of the bank */
        kernel->parameter_base = MIN(kernel->parameter_base, entry.r_offset);
    if (symbol >= reader->cubin->symbol_count || (is_known && reader->storage->symbols[symbol].kind != kind) ||
        entry.r_offset < kernel->parameter_base + kernel->parameter_bytes ||
        entry.r_offset > MAX_BANK_BYTES - sizeof(uint32_t))
        return damaged(reader, "a texture or surface reference is misplaced in", kernel->name);
    *reference = (struct cubin_reference){entry.r_offset, is_known ? symbol : CUBIN_NONE};
    return true;
}

static bool read_references(struct reader *reader)
{
    size_t total = 0;
    for (size_t index = 1; index < reader->section_count; index++)
        if (kernel_of_references(reader, &reader->sections[index].header))
            total += entries_in(&reader->sections[index].header);
    if (!ALLOCATE(reader, reader->storage->references, total))
        return false;
    struct cubin_reference *next = reader->storage->references;
    for (size_t index = 1; index < reader->section_count; index++) {
        const GElf_Shdr *header = &reader->sections[index].header;
        struct cubin_kernel *kernel = kernel_of_references(reader, header);
        if (!kernel)
            continue;
        if (kernel->references)
            return damaged(reader, "there are two tables of references for", kernel->name);
        kernel->references = next;
        for (GElf_Rela entry = {0}; kernel->reference_count < entries_in(header); kernel->reference_count++)
            if (!read_entry(reader, index, kernel->reference_count, &entry) ||
                !read_reference(reader, kernel, entry, next++))
                return false;
    }
    return true;
}

/* cuBLAS's assembled kernels for sm_75 and sm_80 come as objects, though a linker has nothing to do for them. */
static bool is_only_whole_kernels(const struct cubin *cubin)
{
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        const struct cubin_section *section = &cubin->sections[index];
        if (section->relocation_count || section->kind != CUBIN_CODE || section->kernel == CUBIN_NONE ||
            cubin->kernels[section->kernel].frame_bytes)
            return false;
    }
    return cubin->kernel_count && !cubin_reserved_shared_bytes(cubin->target.architecture);
}

bool cubin_read(const void *image, size_t size, struct cubin *cubin, struct image_error *error)
{
    *cubin = (struct cubin){.image = image, .image_bytes = size, .storage = calloc(1, sizeof *cubin->storage)};
    if (!cubin->storage)
        return image_out_of_memory(error);
    struct reader reader = {.image = image, .size = size, .cubin = cubin, .storage = cubin->storage, .error = error};
    bool ok = open_elf(&reader) && read_loaded_sections(&reader) && read_symbols(&reader) && read_kernels(&reader) &&
              list_common_banks(&reader) && read_relocations(&reader) && read_references(&reader);
    close_elf(&reader);
    cubin->sections = cubin->storage->sections;
    cubin->symbols = cubin->storage->symbols;
    cubin->kernels = cubin->storage->kernels;
    cubin->common_banks = cubin->storage->common_banks;
    if (!ok)
        cubin_free(cubin);
    cubin->is_relocatable = cubin->is_relocatable && !is_only_whole_kernels(cubin);
    return ok;
}

bool cubin_read_target(const void *image, size_t size, struct image_target *target, struct image_error *error)
{
    struct cubin cubin = {0};
    struct reader reader = {.image = image, .size = size, .cubin = &cubin, .error = error};
    bool ok = open_elf(&reader);
    close_elf(&reader);
    *target = cubin.target;
    return ok;
}

void cubin_free(struct cubin *cubin)
{
    struct cubin_storage *storage = cubin->storage;
    if (storage) {
        free(storage->sections);
        free(storage->symbols);
        free(storage->kernels);
        free(storage->parameters);
        free(storage->relocations);
        free(storage->references);
        free(storage->common_banks);
        free(storage->first_in_bucket);
        free(storage->next_in_bucket);
        free(storage);
    }
    *cubin = (struct cubin){0};
}

const struct cubin_symbol *cubin_find(const struct cubin *cubin, const char *name, enum cubin_symbol_kind kind)
{
    if (!cubin->symbol_count)
        return NULL;
    for (uint32_t index = *bucket_of(cubin, name); index; index = cubin->storage->next_in_bucket[index])
        if (cubin->symbols[index].kind == kind && !strcmp(cubin->symbols[index].name, name))
            return &cubin->symbols[index];
    return NULL;
}
