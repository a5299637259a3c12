/* `doorbell cache`: list, warm, prune and clear. */
#include "cache/folder.h"
#include "cache/upkeep.h"
#include "loader/code.h"
#include "loader/compile.h"
#include "tools/code_file.h"
#include "tools/command.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void require_success(const struct cache *cache, int failure, const char *verb)
{
    if (failure)
        give_up("cannot %s %s: %s", verb, cache->folder, cache_describe_failure(failure));
}

static void print_file(int folder, const struct cache_file *file)
{
    struct cache_entry_header header;
    char when[sizeof "2000-01-01 00:00"];
    struct tm local;
    if (!localtime_r(&file->last_use.tv_sec, &local) || !strftime(when, sizeof when, "%F %R", &local))
        strcpy(when, "unknown");
    printf("%.*s  %10s  %s  ", CACHE_KEY_DIGITS, file->name, format_size(file->size).text, when);

    bool is_entry = cache_classify_name(file->name) == CACHE_NAME_ENTRY;
    int failure = is_entry ? cache_verify(folder, file->name, &header) : 0;
    if (!is_entry || failure)
        printf("unusable: %s", is_entry ? cache_describe_failure(failure) : "it is unfinished");
    else
        for (size_t index = 0; index < sizeof header.label && isprint((unsigned char)header.label[index]); index++)
            putchar(header.label[index]);
    putchar('\n');
}

static void list(const struct cache *cache, int folder)
{
    struct cache_listing listing = {0};
    require_success(cache, folder < 0 ? 0 : cache_list(folder, &listing), "list");
    for (size_t index = listing.files.count; index-- > 0;)
        print_file(folder, &listing.files.items[index]);
    printf("%zu %s in %s: %s of at most %s\n", listing.files.count, listing.files.count == 1 ? "entry" : "entries",
           cache->folder, format_size(listing.total_bytes).text, format_size(cache->max_bytes).text);
    ARRAY_FREE(&listing.files);
}

static void remove_entries(const struct cache *cache, int folder, bool all)
{
    struct cache_removal removed = {0};
    if (folder >= 0)
        require_success(cache, all ? cache_clear(folder, &removed) : cache_prune(cache, folder, &removed),
                        "remove from");
    printf("Removed %zu %s (%s) from %s\n", removed.files, removed.files == 1 ? "entry" : "entries",
           format_size(removed.bytes).text, cache->folder);
}

struct warming {
    struct code_file file;
    struct cache *cache;
    struct selection_rules rules;
    ARRAY(const void *) objects;
    size_t with_sass, without_image, failed;
};

/* It goes through the driver's own loader, so the key is the one that the driver will ask for. */
static void warm_module(struct warming *warming, const struct code_module *module)
{
    const struct code_file *file = &warming->file;
    struct code_source source = {module->image, module->fatbin.size};
    struct selection selection = select_image(&module->fatbin, &warming->rules);
    if (module->role == MODULE_OBJECT)
        return;
    if (selection.outcome == SELECTED_SASS) {
        warming->with_sass += code_module_has_code(module);
        return;
    }
    if (!selection.entry && module->fatbin.count && !code_module_has_code(module))
        return;
    if (!selection.entry && code_module_is_linked(file, module)) {
        source.objects = warming->objects.items;
        source.object_count = warming->objects.count;
    } else if (!module->fatbin.count) {
        return;
    }

    char errors[KIB] = "";
    void *error_length;
    struct code code;
    struct load_options options = {.jit.architecture = warming->rules.gpu,
                                   .errors = {errors, sizeof errors, &error_length},
                                   .cache = warming->cache};
    CUresult result = code_load(&code, &source, &options, NULL);
    code_free(&code);
    require_success(warming->cache, warming->cache->counts->store_failure, "write to");
    require_memory(result != CUDA_ERROR_OUT_OF_MEMORY);
    errors[strcspn(errors, "\n")] = 0;
    if (*errors && result && (file->is_bare || result == CUDA_ERROR_INVALID_IMAGE))
        give_up("%s: %s", file->path, errors);
    if (*errors && result)
        fprintf(stderr, "%s: module %td: %s\n", file->path, module - file->modules.items + 1, errors);
    warming->failed += result && *errors;
    warming->without_image += result && !*errors;
}

static bool warm_file(struct cache *cache, const struct target *target, const char *path)
{
    struct warming warming = {.cache = cache,
                              .rules = selection_rules_from_environment(target->architecture, ptx_version_limit())};
    struct cache_counts before = *cache->counts;
    code_file_open(path, &warming.file);
    warming.rules.force_ptx &= !warming.file.is_bare;
    ARRAY_FOR_EACH (module, &warming.file.modules)
        if (module->role == MODULE_OBJECT)
            require_memory(ARRAY_PUSH(&warming.objects, module->image));
    ARRAY_FOR_EACH (module, &warming.file.modules)
        warm_module(&warming, module);

    size_t compiled = cache->counts->stores - before.stores, present = cache->counts->hits - before.hits;
    printf("%s: %zu compiled, %zu cached already, %zu with SASS", path, compiled, present, warming.with_sass);
    if (warming.without_image)
        printf(", %zu with no usable image (see `doorbell inspect`)", warming.without_image);
    if (warming.failed)
        printf(", %zu failed", warming.failed);
    if (warming.objects.count && !warming.file.is_linked)
        printf(", %zu relocatable (warm the linked program)", warming.objects.count);
    puts(warming.file.modules.count ? "" : "; it holds no GPU code");
    bool lacks_image = warming.without_image && (!warming.file.is_library || !(compiled + present + warming.with_sass));
    ARRAY_FREE(&warming.objects);
    code_file_close(&warming.file);
    return !warming.failed && !lacks_image;
}

/* A run makes the folders above ours private, and they may hold what is not ours to open up. */
static void warn_if_closed(const struct cache *cache)
{
    char path[sizeof cache->folder];
    struct stat status;
    memcpy(path, cache->folder, sizeof path);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (!stat(path, &status) && !(status.st_mode & S_IXOTH))
            fprintf(stderr, "Other users cannot enter %s; `chmod a+x` it if they are to use the cache there\n", path);
    }
}

static int warm(struct cache cache, const struct target *target, char **paths)
{
    struct cache_counts counts = {0};
    bool is_complete = true;
    cache.is_public = true;
    cache.counts = &counts;
    if (!*paths)
        give_up("name a file to warm the cache with; see `doorbell cache --help`");
    for (; *paths; paths++)
        is_complete &= warm_file(&cache, target, *paths);
    warn_if_closed(&cache);
    if (counts.bytes > cache.max_bytes)
        give_up("the code takes %s, so some was evicted again; raise CUDA_CACHE_MAXSIZE",
                format_size(counts.bytes).text);
    return is_complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int manage_cache(int count, char **arguments)
{
    enum action { LIST, WARM, PRUNE, CLEAR, ACTION_COUNT } action = LIST;
    static const char *const actions[] = {"list", "warm", "prune", "clear"};
    static const struct option options[] = {{"gpu", required_argument, NULL, 'g'}, LAST_OPTIONS};
    const struct target *target = TARGET_DEFAULT;
    while (next_option(count, arguments, ":", options) != -1)
        target = parse_target(optarg);
    if (optind == count)
        give_up("say what to do: list, warm FILE, prune or clear");
    while (action < ACTION_COUNT && strcmp(arguments[optind], actions[action]) != 0)
        action++;
    if (action == ACTION_COUNT)
        give_up("unknown action '%s'; it must be list, warm, prune or clear", arguments[optind]);
    if (action != WARM && optind + 1 < count)
        give_up("%s takes no argument, but got '%s'; CUDA_CACHE_PATH names the folder", actions[action],
                arguments[optind + 1]);

    /* A cache that is switched off for programs can still be looked at and emptied. */
    if (action != WARM)
        unsetenv("CUDA_CACHE_DISABLE");
    struct cache cache;
    cache_configure(&cache);
    if (cache.why_off)
        give_up("there is no cache, because %s", cache.why_off);
    if (action == WARM)
        return warm(cache, target, arguments + optind + 1);

    int folder = cache_open_folder(&cache, false);
    require_success(&cache, folder < 0 && errno != ENOENT ? errno : 0, "use");
    if (action == LIST)
        list(&cache, folder);
    else
        remove_entries(&cache, folder, action == CLEAR);
    return EXIT_SUCCESS;
}

const struct command cache_command = {
    .name = "cache",
    .summary = "list, warm, prune or clear the compute cache",
    .help = "Usage: doorbell cache list | warm [--gpu sm_90] FILE... | prune | clear\n"
            "Manages Doorbell's folder under CUDA_CACHE_PATH, or under ~/.nv/ComputeCache. NVIDIA's entries stay.\n\n"
            "  list          show the entries, the most recently used first\n"
            "  warm FILE...  compile the PTX that the driver would compile for these programs, libraries, fatbins\n"
            "                or PTX files. It needs no GPU, and what it writes is readable by all\n"
            "  prune         remove damaged and abandoned entries, then the oldest beyond CUDA_CACHE_MAXSIZE\n"
            "  clear         remove every entry\n\n"
            "Exit status: 0; 1 if a module has no usable image or does not compile; 2 for a wrong argument or file,\n"
            "such as a PTX file that does not compile.\n",
    .main = manage_cache,
};
