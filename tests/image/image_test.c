/* Fatbins, selection and cubins, on images made here. check_cubins.py has those that NVIDIA's tools make. */
#include "image/cubin.h"
#include "image/fatbin_format.h"
#include "image/selection.h"
#include "tests/support/check.h"

#include <elf.h>
#include <lz4.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <zstd.h>

static const char ptx[] = "// a comment\n.version 8.4\n.target sm_80\n.address_size 64\n.entry empty() { ret; }\n";

struct made_fatbin {
    struct fatbin_header header;
    char entries[4 * KIB];
};

static struct made_fatbin new_fatbin(void)
{
    return (struct made_fatbin){{FATBIN_MAGIC, FATBIN_VERSION, sizeof(struct fatbin_header)}};
}

static struct entry_header *add_entry(struct made_fatbin *made, unsigned kind, unsigned architecture, uint64_t flags)
{
    enum { ROOM = 256 };
    struct entry_header *entry = (struct entry_header *)(made->entries + made->header.entries_size);
    char *payload = (char *)(entry + 1);
    *entry = (struct entry_header){kind,       .header_size = sizeof *entry, .major = 8,
                                   .minor = 4, .architecture = architecture, .flags = flags};
    if (flags & ENTRY_FLAG_ZSTD)
        entry->compressed_size = ZSTD_compress(payload, ROOM, ptx, sizeof ptx, 1);
    else if (flags & ENTRY_FLAG_LZ4)
        entry->compressed_size = LZ4_compress_default(ptx, payload, sizeof ptx, ROOM);
    else
        memcpy(payload, ptx, sizeof ptx);
    entry->decompressed_size = entry->compressed_size ? sizeof ptx : 0;
    entry->padded_size = align_up(entry->compressed_size ?: sizeof ptx, sizeof(uint64_t));
    made->header.entries_size += sizeof *entry + entry->padded_size;
    return entry;
}

static void check_refused(const void *image, size_t size, const char *reason)
{
    struct fatbin fatbin;
    struct image_error error = {0};
    CHECK(!fatbin_read(image, size, &fatbin, &error));
    CHECK_CONTAINS(error.text, reason);
}

static void test_fatbins(void)
{
    struct made_fatbin made = new_fatbin();
    add_entry(&made, ENTRY_PTX, 80, 0);
    struct entry_header *lz4 = add_entry(&made, ENTRY_PTX, 90, ENTRY_FLAG_LZ4 | ENTRY_FLAG_SPECIFIC);
    struct entry_header *zstd = add_entry(&made, ENTRY_PTX, 100, ENTRY_FLAG_ZSTD | ENTRY_FLAG_FAMILY);
    add_entry(&made, 77, 90, 0);
    size_t size = image_measure(&made), text_size;
    struct fatbin fatbin;
    struct image_error error;
    void *text;
    if (!CHECK(fatbin_read(&made, IMAGE_SIZE_UNKNOWN, &fatbin, &error)) || !CHECK_EQUAL(fatbin.count, 4))
        return;
    CHECK(fatbin.size == size && fatbin.entries[0].ptx_version == 84 && fatbin.entries[3].kind == IMAGE_UNKNOWN);
    CHECK(fatbin.entries[1].target.variant == TARGET_SPECIFIC && fatbin.entries[2].target.variant == TARGET_FAMILY);
    for (size_t index = 0; index < 3; index++) {
        CHECK(fatbin_extract(&fatbin.entries[index], &text, &text_size, &error));
        CHECK(text_size == strlen(ptx) && !strcmp(text, ptx));
        free(text);
    }
    fatbin_free(&fatbin);

    lz4->decompressed_size++;
    zstd->decompressed_size = (uint64_t)1 << 40;
    CHECK(fatbin_read(&made, size, &fatbin, &error));
    CHECK(!fatbin_extract(&fatbin.entries[1], &text, &text_size, &error) && strstr(error.text, "damaged"));
    CHECK(!fatbin_extract(&fatbin.entries[2], &text, &text_size, &error) && strstr(error.text, "limit of 1 GiB"));
    fatbin_free(&fatbin);

    for (size_t length = sizeof made.header.magic; length < size; length++)
        check_refused(&made, length, "cut short");
    zstd->padded_size = -(uint64_t)sizeof *zstd;
    check_refused(&made, size, "entry 3 of the fatbin is damaged");
    made.header.version++;
    check_refused(&made, size, "unknown version 2");
    check_refused("", 0, "empty");
    check_refused("//\r.version 8.0\r", 16, "CR alone");
    check_refused("//\0\n.version 8.0", 16, "NUL byte");
    check_refused("x", IMAGE_SIZE_UNKNOWN, "neither a fatbin");
    check_refused("\xff\xfe.\0v\0", 6, "UTF-16");

    const void *objects[] = {&made, &made, NULL};
    CHECK_EQUAL(fatbin_wrapper_objects(&(struct fatbin_wrapper){FATBIN_WRAPPER_MAGIC, 2, &made, objects}), 2);
    CHECK_EQUAL(fatbin_wrapper_objects(&(struct fatbin_wrapper){FATBIN_WRAPPER_MAGIC, 1, &made, objects}), 0);
}

/* As `nvcc --concat` writes it: the members' headers follow the group's, each as long as its strings. */
static void test_groups(uint64_t flags)
{
    enum { SECOND_START = 16, ROOM = 256 };
    static const char other[] = "other text";
    struct member {
        struct entry_header header;
        char name[2 * ENTRY_ALIGNMENT];
        struct entry_string options;
        char option_text[ENTRY_ALIGNMENT];
    };
    struct {
        struct fatbin_header header;
        struct entry_header group;
        struct group_header list;
        struct member first;
        struct entry_header second;
        char payload[ROOM];
    } made = {{FATBIN_MAGIC, FATBIN_VERSION, sizeof made.header, sizeof made - sizeof made.header}};
    char whole[SECOND_START + sizeof ptx] = {0};
    memcpy(whole, other, sizeof other);
    memcpy(whole + SECOND_START, ptx, sizeof ptx);
    made.group = (struct entry_header){ENTRY_GROUP,         .header_size = made.payload - (char *)&made.group,
                                       .padded_size = ROOM, .options = sizeof made.group,
                                       .flags = flags,      .decompressed_size = sizeof whole};
    made.group.compressed_size = flags == ENTRY_FLAG_LZ4
                                     ? (size_t)LZ4_compress_default(whole, made.payload, sizeof whole, ROOM)
                                     : ZSTD_compress(made.payload, ROOM, whole, sizeof whole, 1);
    made.list = (struct group_header){2, made.group.header_size - sizeof made.group};
    made.first =
        (struct member){{ENTRY_PTX, .padded_size = SECOND_START, .options = offsetof(struct member, options),
                         .architecture = 80, .source_name = {offsetof(struct member, name), strlen("eight.cu")}},
                        "eight.cu",
                        {offsetof(struct member, option_text), strlen("-O1")},
                        "-O1"};
    made.second = (struct entry_header){ENTRY_PTX, .header_size = SECOND_START, .padded_size = sizeof ptx,
                                        .architecture = 90, .flags = ENTRY_FLAG_SPECIFIC};
    struct fatbin fatbin;
    struct image_error error;
    if (!CHECK(fatbin_read(&made, sizeof made, &fatbin, &error)) || !CHECK_EQUAL(fatbin.count, 2))
        return;
    CHECK(fatbin.entries[0].options_length == strlen("-O1") && fatbin.entries[1].target.variant == TARGET_SPECIFIC);
    for (size_t index = 0; index < fatbin.count; index++) {
        void *text = NULL;
        CHECK(fatbin_extract(&fatbin.entries[index], &text, &(size_t){0}, &error) &&
              !strcmp(text, index ? ptx : other));
        free(text);
    }
    fatbin_free(&fatbin);

    made.second.padded_size++;
    check_refused(&made, sizeof made, "entry 2 of the fatbin is damaged");
    made.second.padded_size--;
    made.list.count++;
    check_refused(&made, sizeof made, "entry 3 of the fatbin is damaged");
}

static void test_what_is_unknown_is_named(void)
{
    struct made_fatbin made = new_fatbin();
    add_entry(&made, 0x400, 90, 0);
    add_entry(&made, ENTRY_CUBIN, 90, ENTRY_FLAG_ZSTD)->flags = 0x4011;
    add_entry(&made, ENTRY_PTX, 90, 0);
    struct fatbin fatbin;
    struct image_error error;
    if (!CHECK(fatbin_read(&made, sizeof made, &fatbin, &error)))
        return;
    CHECK(select_image(&fatbin, &(struct selection_rules){90}).entry == &fatbin.entries[2]);
    char *text = selection_explain(&fatbin, &(struct selection_rules){90, .disable_ptx = true}, NULL);
    CHECK_CONTAINS(text, "kind 0x400 for sm_90 (its kind is unknown");
    CHECK_CONTAINS(text, "SASS for sm_90, flags 0x4011 (its compression is unknown");
    CHECK(!fatbin_extract(&fatbin.entries[1], &(void *){NULL}, &(size_t){0}, &error) && strstr(error.text, "0x4011"));
    free(text);
    fatbin_free(&fatbin);
}

static void test_ptx_as_people_save_it(void)
{
    static const char *const texts[] = {
        ".version 8.0\n.target sm_90a",
        "\xef\xbb\xbf// from Windows\r\n.version 8.0\r\n.target sm_90a\r\n",
        "\n\t/* .version 1.0 */ .version\t8.0 // .target sm_50\n.target texmode_unified, compute_90a, debug\n",
    };
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        struct fatbin fatbin;
        struct image_error error;
        if (!CHECK(fatbin_read(texts[index], IMAGE_SIZE_UNKNOWN, &fatbin, &error)))
            continue;
        const struct fatbin_entry *entry = fatbin.entries;
        CHECK(entry->kind == IMAGE_PTX && entry->ptx_version == 80 && entry->size == strlen(texts[index]));
        CHECK(entry->target.architecture == 90 && entry->target.variant == TARGET_SPECIFIC);
        fatbin_free(&fatbin);
    }
    const char *const wrong[] = {"", "sm_", "sm_80a", "sm_90f", "sm_90x", "sm_99999999999", "-90", "h100"};
    for (size_t index = 0; index < COUNT_OF(wrong); index++)
        CHECK(!image_parse_target(wrong[index], &(struct image_target){0}));
}

/* Words such as "sm_80 compute_90a"; a leading + marks PTX of a future version. */
static struct fatbin parse_entries(const char *words, struct fatbin_entry *entries)
{
    struct fatbin fatbin = {entries};
    char word[SELECTION_NAME_SIZE];
    for (int length; sscanf(words, "%47s%n", word, &length) == 1; words += length) {
        struct fatbin_entry *entry = &entries[fatbin.count++];
        *entry = (struct fatbin_entry){*word == 's' ? IMAGE_CUBIN : IMAGE_PTX, .ptx_version = *word == '+' ? 99 : 90};
        CHECK(image_parse_target(word + (*word == '+'), &entry->target));
    }
    return fatbin;
}

static void test_selection(void)
{
    enum { NO_IMAGE = -SELECTION_NO_IMAGE, DISABLED = -SELECTION_JIT_DISABLED, TOO_NEW = -SELECTION_PTX_TOO_NEW };
    static const struct {
        unsigned gpu;
        const char *entries;
        int wanted; /* the index of an entry, or a refusal */
        bool force, disable;
    } cases[] = {
        {90, "", NO_IMAGE},
        {90, "sm_80 sm_90 compute_90", 1},
        {90, "sm_80 sm_89 sm_100 compute_100", NO_IMAGE},
        {90, "compute_75 compute_90 compute_80 compute_100", 1},
        {90, "sm_90 sm_90a", 1},
        {90, "compute_90a compute_90", 0},
        {75, "sm_70 sm_80 compute_75", 0},
        {80, "sm_86 sm_75", NO_IMAGE},
        {89, "sm_80 sm_86 compute_89", 1},
        {100, "sm_90a compute_90a", NO_IMAGE},
        {100, "sm_90 compute_90a compute_90", 2},
        {103, "sm_100a compute_100a sm_100f", 2},
        {103, "compute_100 compute_100f", 1},
        {100, "sm_103f compute_103f", NO_IMAGE},
        {110, "sm_100f compute_100f", NO_IMAGE},
        {120, "compute_100f compute_100 sm_121", 1},
        {121, "sm_120a sm_120f", 1},
        {90, "sm_90 compute_75", 1, .force = true},
        {90, "sm_90", NO_IMAGE, .force = true},
        {90, "sm_90 compute_75", 0, .disable = true},
        {90, "sm_80 compute_80", DISABLED, .disable = true},
        {90, "compute_100", NO_IMAGE, .disable = true},
        {90, "sm_90 compute_75", DISABLED, .force = true, .disable = true},
        {90, "+compute_90", TOO_NEW},
        {90, "+compute_90 sm_90", 1},
        {90, "+compute_90 compute_80", TOO_NEW},
        {90, "+compute_80 compute_90", 1},
    };
    struct fatbin_entry entries[8];
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct fatbin fatbin = parse_entries(cases[index].entries, entries);
        struct selection_rules rules = {cases[index].gpu, 90, cases[index].force, cases[index].disable};
        struct selection selection = select_image(&fatbin, &rules);
        if (!CHECK_EQUAL(selection.entry ? selection.entry - entries : -(int)selection.outcome, cases[index].wanted))
            fprintf(stderr, "  for %s on sm_%u\n", cases[index].entries, rules.gpu);
    }

    struct fatbin fatbin = parse_entries("sm_80 compute_100", entries);
    char *text = selection_explain(&fatbin, &(struct selection_rules){90}, "NVIDIA H100");
    CHECK_CONTAINS(text, "NVIDIA H100 (sm_90)");
    CHECK_CONTAINS(text, "SASS for sm_80 (SASS runs only on GPUs of its own major version)");
    CHECK_CONTAINS(text, "PTX 9.0 for compute_100 (it is for a newer GPU)");
    CHECK_CONTAINS(text, "-gencode arch=compute_90,code=sm_90");
    free(text);

    setenv("CUDA_FORCE_JIT", "1", true);
    setenv("CUDA_DISABLE_JIT", "1", true);
    unsetenv("CUDA_FORCE_PTX_JIT");
    setenv("CUDA_DISABLE_PTX_JIT", "0", true);
    struct selection_rules rules = selection_rules_from_environment(90, 0);
    CHECK(rules.force_ptx && !rules.disable_ptx);
}

static void test_relocation(void)
{
    static const struct {
        uint32_t type;
        uint64_t wanted[2];
    } cases[] = {
        {CUBIN_RELOCATE_64, {0x00007f123456789c, UINT64_MAX}},
        {CUBIN_RELOCATE_DESCRIPTOR_64, {0x00007f123456789c, UINT64_MAX}},
        {CUBIN_RELOCATE_BYTE + 4, {0xffffffffffffff12, UINT64_MAX}},
        {CUBIN_RELOCATE_LOW_32, {0x3456789cffffffff, UINT64_MAX}},
        {CUBIN_RELOCATE_HIGH_32, {0x00007f12ffffffff, UINT64_MAX}},
        {CUBIN_RELOCATE_DESCRIPTOR_LOW, {0x3456789cffffffff, UINT64_MAX}},
        {CUBIN_RELOCATE_DESCRIPTOR_HIGH, {0x00007f12ffffffff, UINT64_MAX}},
        {CUBIN_RELOCATE_CALL, {0x1234567bff27ffff, 0xfffffffffffe007f}},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        uint64_t words[] = {UINT64_MAX, UINT64_MAX};
        CHECK(cubin_relocate(words, &(struct cubin_relocation){0, cases[index].type, .addend = 12}, 0x7f1234567890));
        CHECK_EQUAL(words[0], cases[index].wanted[0]);
        CHECK_EQUAL(words[1], cases[index].wanted[1]);
    }
    CHECK(!cubin_relocate(NULL, &(struct cubin_relocation){.type = 61}, 0));
}

/* With four sections for each kernel, 20,000 of them overflow the 16-bit section numbers of ELF. */
static void test_cubin_round_trip(uint32_t count)
{
    static const char code[CUBIN_CODE_ALIGNMENT] = "code";
    static const struct cubin_parameter parameters[] = {{0, 8}, {8, 4}, {16, 20000}};
    struct cubin_section *sections = calloc(count, sizeof *sections);
    struct cubin_symbol *symbols = calloc(count, sizeof *symbols);
    struct cubin_kernel *kernels = calloc(count, sizeof *kernels);
    char(*names)[sizeof "k4294967295"] = calloc(count, sizeof *names);
    for (uint32_t index = 0; index < count; index++) {
        snprintf(names[index], sizeof *names, "k%u", index);
        sections[index] = (struct cubin_section){CUBIN_CODE, .kernel = index, code, sizeof code};
        symbols[index] = (struct cubin_symbol){names[index], CUBIN_KERNEL, index, .size = sizeof code};
        kernels[index] = (struct cubin_kernel){.symbol = index,
                                               .code = index,
                                               .registers = index % 200,
                                               .shared_bytes = index,
                                               .parameter_base = 0x210,
                                               .parameter_bytes = index == 1 ? 20016 : 12,
                                               .parameter_count = index == 1 ? 3 : 2,
                                               .parameters = parameters};
    }
    struct cubin written = {
        {90, TARGET_SPECIFIC}, 80, .section_count = count, count, count, sections, symbols, kernels};
    struct cubin read;
    struct image_error error;
    void *image;
    size_t size;
    if (!CHECK(cubin_write(&written, &image, &size, &error) && cubin_read(image, IMAGE_SIZE_UNKNOWN, &read, &error)))
        exit(check_summary());
    CHECK(read.target.variant == TARGET_SPECIFIC && read.ptx_architecture == 80 && read.kernel_count == count);
    for (uint32_t index = 0; index < count; index++) {
        const struct cubin_symbol *symbol = cubin_find(&read, names[index], CUBIN_KERNEL);
        const struct cubin_kernel *kernel = symbol ? &read.kernels[symbol->kernel] : NULL;
        CHECK(kernel && kernel->registers == index % 200 && kernel->shared_bytes == index &&
              kernel->parameter_count == kernels[index].parameter_count &&
              !memcmp(kernel->parameters, parameters, kernel->parameter_count * sizeof *parameters) &&
              !memcmp(read.sections[kernel->code].data, code, sizeof code));
    }
    CHECK(!cubin_find(&read, "k0", CUBIN_VARIABLE) && !cubin_find(&read, "k", CUBIN_KERNEL));
    cubin_free(&read);
    CHECK(!cubin_read(image, size / 2, &read, &error) && strstr(error.text, "cut short"));
    free(image);
    free(names);
    free(kernels);
    free(symbols);
    free(sections);
}

/* A section's flags outrank its name. */
static void test_code_named_as_a_bank(void)
{
    static const char data[CUBIN_CODE_ALIGNMENT] = "data";
    struct cubin_section sections[] = {{CUBIN_CODE, .kernel = 0, data, sizeof data},
                                       {CUBIN_CONSTANT, CUBIN_BANK_KERNEL, 0, data, sizeof data}};
    struct cubin_symbol symbol = {"k", CUBIN_KERNEL, 0, .size = sizeof data};
    struct cubin_kernel kernel = {0};
    struct cubin written = {{90}, 90, .section_count = COUNT_OF(sections), 1, 1, sections, &symbol, &kernel}, read;
    struct image_error error;
    void *image;
    size_t size;
    if (!CHECK(cubin_write(&written, &image, &size, &error) && cubin_read(image, size, &read, &error)))
        exit(check_summary());
    CHECK(read.kernels[0].own_bank != CUBIN_NONE);
    cubin_free(&read);

    const Elf64_Ehdr *header = image;
    Elf64_Shdr *headers = (void *)((char *)image + header->e_shoff);
    const char *names = (char *)image + headers[header->e_shstrndx].sh_offset;
    for (size_t index = 0; index < header->e_shnum; index++)
        if (!strcmp(names + headers[index].sh_name, ".nv.constant2.k"))
            headers[index].sh_flags |= SHF_EXECINSTR;
    if (CHECK(cubin_read(image, size, &read, &error))) {
        CHECK_EQUAL(read.kernels[0].own_bank, CUBIN_NONE);
        cubin_free(&read);
    }
    free(image);
}

static void check_cubin_refused(const void *image, size_t size, const char *reason)
{
    struct cubin cubin;
    struct image_error error = {0};
    CHECK(!cubin_read(image, size, &cubin, &error));
    CHECK_CONTAINS(error.text, reason);
}

/* What claims more than a limit is refused before anything of that size is allocated. */
static void test_limits_under_a_cap_on_memory(void)
{
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory alone is over the cap */
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB}));
#endif
    struct made_fatbin made = new_fatbin();
    struct fatbin fatbin;
    struct image_error error;
    add_entry(&made, ENTRY_PTX, 80, ENTRY_FLAG_LZ4)->decompressed_size = IMAGE_MAX_BYTES + 1;
    add_entry(&made, ENTRY_PTX, 90, ENTRY_FLAG_ZSTD)->decompressed_size = IMAGE_MAX_BYTES + 1;
    CHECK(fatbin_read(&made, sizeof made, &fatbin, &error));
    for (size_t index = 0; index < fatbin.count; index++)
        CHECK(!fatbin_extract(&fatbin.entries[index], &(void *){NULL}, &(size_t){0}, &error) &&
              strstr(error.text, "limit of 1 GiB"));
    fatbin_free(&fatbin);
    made.header.entries_size = FATBIN_MAX_BYTES + 1;
    check_refused(&made, sizeof made, "limit of 4 GiB");

    static struct {
        struct fatbin_header header;
        struct entry_header entries[FATBIN_MAX_ENTRIES + 1];
    } many = {{FATBIN_MAGIC, FATBIN_VERSION, sizeof many.header, sizeof many.entries}};
    for (size_t index = 0; index <= FATBIN_MAX_ENTRIES; index++)
        many.entries[index] = (struct entry_header){ENTRY_PTX, .header_size = sizeof *many.entries};
    check_refused(&many, sizeof many, "limit of 4096 entries");

    struct {
        Elf64_Ehdr header;
        Elf64_Shdr first;
    } elf = {{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, [EI_ABIVERSION] = 8},
              .e_machine = EM_CUDA,
              .e_shoff = sizeof elf.header},
             {.sh_size = UINT32_MAX}};
    check_cubin_refused(&elf, sizeof elf, "limit of 1048576 sections");
    elf.header.e_shoff = IMAGE_MAX_BYTES + 1;
    check_cubin_refused(&elf, IMAGE_SIZE_UNKNOWN, "limit of 1 GiB");
}

int main(void)
{
    test_fatbins();
    test_groups(ENTRY_FLAG_ZSTD);
    test_groups(ENTRY_FLAG_LZ4);
    test_what_is_unknown_is_named();
    test_ptx_as_people_save_it();
    test_selection();
    test_relocation();
    test_cubin_round_trip(2);
    test_cubin_round_trip(20000);
    test_code_named_as_a_bank();
    test_limits_under_a_cap_on_memory();
    return check_summary();
}
