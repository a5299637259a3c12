/* `doorbell inspect` lists the GPU code in a file, and asks the driver's own selection what would run. */
#include "image/cubin.h"
#include "jit/jit.h"
#include "loader/code.h"
#include "loader/compile.h"
#include "loader/variables.h"
#include "tools/code_file.h"
#include "tools/command.h"
#include "tools/json.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED_MODULES = 12, MOST_LISTED_KERNELS = 12 };

enum verdict { RUNS_SASS, RUNS_PTX, RUNS_OBJECTS_PTX, REFUSED, EMPTY, OBJECT, VERDICT_COUNT };

static const struct {
    const char *word, *phrase;
} verdicts[] = {
    [RUNS_SASS] = {"sass", "runs from SASS"},
    [RUNS_PTX] = {"ptx", "runs from PTX, through the JIT"},
    [RUNS_OBJECTS_PTX] = {"linked-ptx", "runs from the PTX of the relocatable objects, through the JIT"},
    [REFUSED] = {"refused", "cannot run"},
    [EMPTY] = {"empty", "has no kernels or variables"},
    [OBJECT] = {"object", "is a relocatable object, for the device linker"},
};

/* All entries of one kind and target. */
struct total {
    enum image_kind kind;
    struct image_target target;
    bool in_data;
    size_t count, chosen;
    uint64_t bytes;
};

struct judgement {
    enum verdict verdict;
    struct selection selection;
};

struct inspection {
    struct code_file file;
    struct selection_rules rules;
    struct judgement *modules;
    ARRAY(struct total) totals;
    size_t counts[VERDICT_COUNT], in_data_count;
    bool lacks_needed_module;
    struct runtime_calls calls;
    enum selection_outcome refusal;
    bool runs;
};

static const char *kind_word(enum image_kind kind)
{
    return kind == IMAGE_CUBIN ? "SASS" : kind == IMAGE_PTX ? "PTX" : kind == IMAGE_LTO_IR ? "LTO IR" : "unknown";
}

struct target_text {
    char text[sizeof "compute_4294967295a"];
};

static struct target_text name_target(enum image_kind kind, struct image_target target)
{
    struct target_text name;
    snprintf(name.text, sizeof name.text, "%s_%u%s", kind == IMAGE_PTX ? "compute" : "sm", target.architecture,
             image_variant_suffix(target.variant));
    return name;
}

static int compare_totals(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    if (a->in_data != b->in_data)
        return a->in_data - b->in_data;
    if (a->kind != b->kind)
        return (int)b->kind - (int)a->kind;
    if (a->target.architecture != b->target.architecture)
        return a->target.architecture < b->target.architecture ? -1 : 1;
    return (int)a->target.variant - (int)b->target.variant;
}

static void count_entry(struct inspection *inspection, const struct fatbin_entry *entry, bool in_data, bool is_chosen)
{
    struct total fresh = {entry->kind, entry->target, in_data};
    size_t index = 0;
    while (index < inspection->totals.count && compare_totals(&inspection->totals.items[index], &fresh))
        index++;
    if (index == inspection->totals.count)
        require_memory(ARRAY_PUSH(&inspection->totals, fresh));
    struct total *total = &inspection->totals.items[index];
    total->count++;
    total->chosen += is_chosen;
    total->bytes += entry->size;
}

/* How the objects fare when their SASS is of no use, as in a linked program. */
static enum selection_outcome select_objects_ptx(const struct inspection *inspection)
{
    struct selection_rules rules = inspection->rules;
    rules.force_ptx = true;
    ARRAY_FOR_EACH (module, &inspection->file.modules) {
        enum selection_outcome outcome = select_image(&module->fatbin, &rules).outcome;
        if (module->role == MODULE_OBJECT && outcome != SELECTED_PTX && module->fatbin.count &&
            !is_launch_library(&module->fatbin))
            return outcome;
    }
    return SELECTED_PTX;
}

static struct judgement judge_module(struct inspection *inspection, const struct code_module *module)
{
    struct selection selection = select_image(&module->fatbin, &inspection->rules);
    if (module->role == MODULE_OBJECT && inspection->file.is_linked)
        return (struct judgement){OBJECT};
    bool is_linked = !selection.entry && code_module_is_linked(&inspection->file, module);
    bool is_worth_a_look = !selection.entry || inspection->file.modules.count <= MOST_LISTED_MODULES;
    if (is_worth_a_look && !inspection->file.is_bare && !code_module_has_code(module) &&
        (module->fatbin.count || !is_linked))
        return (struct judgement){EMPTY, selection};
    if (selection.entry)
        return (struct judgement){selection.outcome == SELECTED_SASS ? RUNS_SASS : RUNS_PTX, selection};
    enum selection_outcome outcome = is_linked ? select_objects_ptx(inspection) : selection.outcome;
    if (outcome != SELECTED_PTX)
        inspection->refusal = outcome;
    return (struct judgement){outcome == SELECTED_PTX ? RUNS_OBJECTS_PTX : REFUSED, selection};
}

static size_t running_modules(const struct inspection *inspection)
{
    return inspection->counts[RUNS_SASS] + inspection->counts[RUNS_PTX] + inspection->counts[RUNS_OBJECTS_PTX];
}

static void judge_file(struct inspection *inspection)
{
    inspection->modules = calloc(inspection->file.modules.count + 1, sizeof *inspection->modules);
    require_memory(inspection->modules);
    for (size_t number = 0; number < inspection->file.modules.count; number++) {
        const struct code_module *module = &inspection->file.modules.items[number];
        struct judgement judgement = inspection->modules[number] = judge_module(inspection, module);
        bool in_data = module->role == MODULE_IN_DATA;
        inspection->counts[judgement.verdict]++;
        inspection->in_data_count += in_data;
        bool may_launch = inspection->file.is_bare || (module->role == MODULE_OBJECT && !inspection->file.is_library);
        if (may_launch)
            code_module_find_runtime_calls(module, &inspection->calls);
        inspection->lacks_needed_module |= judgement.verdict == REFUSED && !in_data && !inspection->file.is_library;
        for (size_t index = 0; index < module->fatbin.count; index++)
            count_entry(inspection, &module->fatbin.entries[index], in_data,
                        &module->fatbin.entries[index] == judgement.selection.entry);
    }
    if (inspection->totals.count)
        qsort(inspection->totals.items, inspection->totals.count, sizeof(struct total), compare_totals);
    inspection->runs = running_modules(inspection) && !inspection->lacks_needed_module;
}

/* Opens the entry that would run, as the driver would, so that damage shows. */
static void open_entry(const struct inspection *inspection, const struct fatbin_entry *entry, void **image,
                       struct cubin *cubin)
{
    size_t size;
    struct image_error error;
    *cubin = (struct cubin){0};
    if (!fatbin_extract(entry, image, &size, &error) ||
        (entry->kind == IMAGE_CUBIN && !cubin_read(*image, size, cubin, &error)))
        give_up("%s: %s", inspection->file.path, error.text);
}

static void check_entries(const struct inspection *inspection)
{
    const struct code_file *file = &inspection->file;
    for (size_t number = 0; file->modules.count <= MOST_LISTED_MODULES && number < file->modules.count; number++) {
        const struct fatbin_entry *entry =
            file->is_bare ? file->modules.items->fatbin.entries : inspection->modules[number].selection.entry;
        void *image = NULL;
        struct cubin cubin = {0};
        if (entry)
            open_entry(inspection, entry, &image, &cubin);
        if (file->is_bare && entry->kind == IMAGE_PTX && !entry->target.architecture)
            give_up("%s: this is not PTX, which begins with `.version` and `.target`", file->path);
        cubin_free(&cubin);
        free(image);
    }
}

static void print_kernels(const struct inspection *inspection, const struct fatbin_entry *entry)
{
    void *image;
    struct cubin cubin;
    open_entry(inspection, entry, &image, &cubin);
    uint32_t listed = inspection->file.is_bare ? cubin.kernel_count : MIN(cubin.kernel_count, MOST_LISTED_KERNELS);
    for (const struct cubin_kernel *kernel = cubin.kernels; kernel < cubin.kernels + listed; kernel++)
        printf("      %s: %u registers, %u bytes shared\n", kernel->name, kernel->registers, kernel->shared_bytes);
    if (listed < cubin.kernel_count)
        printf("      and %u more\n", cubin.kernel_count - listed);
    cubin_free(&cubin);
    free(image);
}

static void print_module(const struct inspection *inspection, size_t number)
{
    const struct fatbin *fatbin = &inspection->file.modules.items[number].fatbin;
    struct judgement judgement = inspection->modules[number];
    printf("Module %zu %s\n", number + 1, verdicts[judgement.verdict].phrase);
    for (const struct fatbin_entry *entry = fatbin->entries; entry < fatbin->entries + fatbin->count; entry++) {
        char name[SELECTION_NAME_SIZE];
        bool is_judged = judgement.verdict != EMPTY && judgement.verdict != OBJECT;
        bool is_chosen = is_judged && entry == judgement.selection.entry;
        selection_name_entry(entry, name);
        printf("  %c %-26s %10s%s%s\n", is_chosen ? '*' : ' ', name, format_size(entry->size).text,
               is_judged ? "  " : "",
               is_judged ? selection_reason(entry, &inspection->rules, judgement.selection) : "");
        if (is_chosen && entry->kind == IMAGE_CUBIN)
            print_kernels(inspection, entry);
    }
}

static void print_totals(const struct inspection *inspection, bool in_data)
{
    printf("%-7s %-13s %7s %11s %7s\n", "Kind", "Target", "Images", "Unpacked", "Chosen");
    ARRAY_FOR_EACH (total, &inspection->totals)
        if (total->in_data == in_data)
            printf("%-7s %-13s %7zu %11s %7zu\n", kind_word(total->kind), name_target(total->kind, total->target).text,
                   total->count, format_size(total->bytes).text, total->chosen);
}

static const char *error_name(enum selection_outcome outcome)
{
    return outcome == SELECTION_JIT_DISABLED  ? "cudaErrorJitCompilationDisabled"
           : outcome == SELECTION_PTX_TOO_NEW ? "cudaErrorUnsupportedPtxVersion"
                                              : "cudaErrorNoKernelImageForDevice";
}

static void print_text(const struct inspection *inspection, const char *remedy)
{
    const struct code_file *file = &inspection->file;
    size_t running = running_modules(inspection), refused = inspection->counts[REFUSED];
    printf("%s: %s with %zu module%s of GPU code\n", file->path, file->kind, file->modules.count,
           plural(file->modules.count));
    bool is_large = file->modules.count > MOST_LISTED_MODULES;
    for (size_t number = 0; !is_large && number < file->modules.count; number++)
        print_module(inspection, number);
    if (is_large && inspection->in_data_count < file->modules.count)
        print_totals(inspection, false);
    if (is_large && inspection->in_data_count) {
        printf("Among its data, where cuobjdump does not look, lie %zu of the modules:\n", inspection->in_data_count);
        print_totals(inspection, true);
    }

    printf("On sm_%u: ", inspection->rules.gpu);
    if (!running && file->has_bitcode)
        puts("no image is ready to run. It holds LLVM bitcode, which clang's linker or OpenMP's runtime compiles.");
    else if (!running && !refused)
        puts("there is no GPU code to run. Any that it uses is plain text in a string, or lies in another file, such "
             "as a shared library.");
    else if (!running)
        printf("no usable image; a launch gets %s.\n", error_name(inspection->refusal));
    else
        printf("%s (modules from SASS: %zu, from PTX: %zu).\n",
               refused || inspection->calls.lack ? "it runs in part" : "it runs", inspection->counts[RUNS_SASS],
               running - inspection->counts[RUNS_SASS]);
    if (running && refused)
        printf("A kernel from the other %zu gets %s%s.\n", refused, error_name(inspection->refusal),
               file->is_library ? "; a library often keeps such modules for other GPUs" : "");
    if (inspection->calls.launches)
        puts("It uses dynamic parallelism.");
    if (inspection->calls.lack)
        printf("A kernel cannot %s here, so one that does fails to load.\n", inspection->calls.lack);
    if (remedy)
        printf("Remedy: %s.\n", remedy);
}

static void print_module_json(const struct inspection *inspection, size_t number)
{
    static const char *const compressions[] = {[FATBIN_PLAIN] = "none",
                                               [FATBIN_LZ4] = "lz4",
                                               [FATBIN_ZSTD] = "zstd",
                                               [FATBIN_UNKNOWN_COMPRESSION] = "unknown"};
    const struct code_module *module = &inspection->file.modules.items[number];
    struct judgement judgement = inspection->modules[number];
    json_open(NULL, '{');
    json_number("offset", (const char *)module->image - inspection->file.bytes);
    json_text("verdict", verdicts[judgement.verdict].word);
    json_bool("in_data", module->role == MODULE_IN_DATA);
    json_open("images", '[');
    for (size_t index = 0; index < module->fatbin.count; index++) {
        const struct fatbin_entry *entry = &module->fatbin.entries[index];
        json_open(NULL, '{');
        json_text("kind", kind_word(entry->kind));
        json_text("target", name_target(entry->kind, entry->target).text);
        if (entry->kind == IMAGE_PTX)
            json_number("ptx_version", entry->ptx_version);
        json_text("compression", compressions[entry->compression]);
        if (fatbin_is_unknown(entry)) {
            json_number("kind_number", entry->stored_kind);
            json_number("flags", entry->stored_flags);
        }
        json_number("bytes", entry->size);
        json_bool("chosen", entry == judgement.selection.entry);
        json_text("reason", judgement.verdict == OBJECT
                                ? NULL
                                : selection_reason(entry, &inspection->rules, judgement.selection));
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static void print_totals_json(const struct inspection *inspection, const char *key, bool in_data)
{
    json_open(key, '[');
    ARRAY_FOR_EACH (total, &inspection->totals) {
        if (total->in_data != in_data)
            continue;
        json_open(NULL, '{');
        json_text("kind", kind_word(total->kind));
        json_text("target", name_target(total->kind, total->target).text);
        json_number("images", total->count);
        json_number("bytes", total->bytes);
        json_number("chosen", total->chosen);
        json_close('}');
    }
    json_close(']');
}

static void print_json(const struct inspection *inspection, const char *remedy)
{
    json_open(NULL, '{');
    json_text("file", inspection->file.path);
    json_text("kind", inspection->file.kind);
    json_text("gpu", name_target(IMAGE_CUBIN, (struct image_target){inspection->rules.gpu}).text);
    json_bool("runs", inspection->runs);
    json_bool("dynamic_parallelism", inspection->calls.launches);
    json_bool("bitcode", inspection->file.has_bitcode);
    json_text("error", remedy ? error_name(inspection->refusal) : NULL);
    json_text("remedy", remedy);
    print_totals_json(inspection, "summary", false);
    print_totals_json(inspection, "summary_in_data", true);
    json_open("modules", '[');
    for (size_t number = 0; number < inspection->file.modules.count; number++)
        print_module_json(inspection, number);
    json_close(']');
    json_close('}');
}

static int inspect(int count, char **arguments)
{
    enum { GPU = 1, JSON };
    static const struct option options[] = {
        {"gpu", required_argument, NULL, GPU}, {"json", no_argument, NULL, JSON}, LAST_OPTIONS};
    unsigned gpu = TARGET_DEFAULT->architecture;
    bool json = false;
    for (int option; (option = next_option(count, arguments, ":", options)) != -1;) {
        if (option == GPU)
            gpu = parse_gpu(optarg);
        json |= option == JSON;
    }
    if (count - optind != 1)
        give_up("name one file; see `doorbell inspect --help`");

    struct inspection inspection = {.rules = selection_rules_from_environment(gpu, ptx_version_limit())};
    variables_note_ignored();
    code_file_open(arguments[optind], &inspection.file);
    inspection.rules.force_ptx &= !inspection.file.is_bare;
    judge_file(&inspection);
    check_entries(&inspection);
    bool needs_remedy = !inspection.runs && inspection.counts[REFUSED];
    char *remedy = needs_remedy ? selection_remedy(&inspection.rules, inspection.refusal) : NULL;
    require_memory(remedy || !needs_remedy);
    (json ? print_json : print_text)(&inspection, remedy);

    free(remedy);
    free(inspection.modules);
    ARRAY_FREE(&inspection.totals);
    code_file_close(&inspection.file);
    return inspection.runs ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "list the GPU code in a file, and say what would run and why",
    .help = "Usage: doorbell inspect [--gpu sm_XY] [--json] FILE\n"
            "Lists the GPU code in a program, library, object, fatbin, cubin or PTX file, and says what would run\n"
            "and why. It needs no GPU, and heeds CUDA_FORCE_PTX_JIT and CUDA_DISABLE_PTX_JIT.\n\n"
            "  --gpu sm_XY  the GPU to judge for; the default is sm_90\n"
            "  --json       print JSON, with every image even of a large library\n\n"
            "Exit status: 0 if it runs, 1 if there is no usable image, 2 if the file cannot be read.\n",
    .main = inspect,
};
