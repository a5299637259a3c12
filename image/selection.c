#include "image/selection.h"

#include "util/variable.h"

#include <stdio.h>
#include <stdlib.h>

/* The variable for PTX wins over the general one, even when it says 0. */
static bool read_switch(const char *for_ptx, const char *general)
{
    return variable_is_on(VARIABLE(for_ptx) ? for_ptx : general);
}

struct selection_rules selection_rules_from_environment(unsigned gpu, unsigned ptx_version)
{
    return (struct selection_rules){
        .gpu = gpu,
        .ptx_version = ptx_version,
        .force_ptx = read_switch("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"),
        .disable_ptx = read_switch("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"),
    };
}

static bool fits(const struct fatbin_entry *entry, unsigned gpu)
{
    if (fatbin_is_unknown(entry))
        return false;
    return entry->kind == IMAGE_CUBIN ? image_sass_fits(entry->target, gpu)
                                      : entry->kind == IMAGE_PTX && image_ptx_fits(entry->target, gpu);
}

static bool is_too_new(const struct fatbin_entry *entry, const struct selection_rules *rules)
{
    return rules->ptx_version && entry->ptx_version > rules->ptx_version;
}

/* The later architecture wins, and then the narrower target, which may use more of the GPU. */
static void keep_better(const struct fatbin_entry **best, const struct fatbin_entry *entry)
{
    if (!*best || entry->target.architecture > (*best)->target.architecture ||
        (entry->target.architecture == (*best)->target.architecture && entry->target.variant > (*best)->target.variant))
        *best = entry;
}

struct selection select_image(const struct fatbin *fatbin, const struct selection_rules *rules)
{
    const struct fatbin_entry *sass = NULL, *ptx = NULL;
    for (size_t index = 0; index < fatbin->count; index++) {
        const struct fatbin_entry *entry = &fatbin->entries[index];
        if (fits(entry, rules->gpu))
            keep_better(entry->kind == IMAGE_CUBIN ? &sass : &ptx, entry);
    }
    if (sass && !rules->force_ptx)
        return (struct selection){SELECTED_SASS, sass};
    if (!ptx)
        return (struct selection){SELECTION_NO_IMAGE};
    if (rules->disable_ptx)
        return (struct selection){SELECTION_JIT_DISABLED};
    return is_too_new(ptx, rules) ? (struct selection){SELECTION_PTX_TOO_NEW} : (struct selection){SELECTED_PTX, ptx};
}

static const char *why_it_does_not_fit(const struct fatbin_entry *entry, unsigned gpu)
{
    if (entry->kind == IMAGE_LTO_IR)
        return "LTO IR is for the linker and cannot run";
    if (entry->kind != IMAGE_CUBIN && entry->kind != IMAGE_PTX)
        return "its kind is unknown; a newer Doorbell may read it";
    if (entry->compression == FATBIN_UNKNOWN_COMPRESSION)
        return "its compression is unknown; a newer Doorbell may read it";
    if (entry->target.variant == TARGET_SPECIFIC)
        return "an `a` target runs only on exactly that GPU";
    if (entry->target.architecture > gpu)
        return "it is for a newer GPU";
    return entry->kind == IMAGE_CUBIN ? "SASS runs only on GPUs of its own major version"
                                      : "an `f` target runs only within its family";
}

const char *selection_reason(const struct fatbin_entry *entry, const struct selection_rules *rules,
                             struct selection selection)
{
    if (entry == selection.entry)
        return entry->kind == IMAGE_CUBIN ? "it runs as it is" : "it is compiled at first use, then cached";
    if (!fits(entry, rules->gpu))
        return why_it_does_not_fit(entry, rules->gpu);
    if (entry->kind == IMAGE_CUBIN)
        return rules->force_ptx ? "CUDA_FORCE_PTX_JIT or CUDA_FORCE_JIT is set" : "other SASS is a closer match";
    if (selection.outcome == SELECTED_SASS)
        return "SASS is preferred";
    if (rules->disable_ptx)
        return "CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT is set";
    return is_too_new(entry, rules) ? "its PTX version is newer than DOORBELL_DRIVER_VERSION allows"
                                    : "other PTX is a closer match";
}

static void print_remedy(FILE *text, const struct selection_rules *rules, enum selection_outcome outcome)
{
    unsigned gpu = rules->gpu;
    if (outcome == SELECTION_JIT_DISABLED)
        fputs("unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT", text);
    else if (outcome == SELECTION_PTX_TOO_NEW)
        fprintf(text, "unset DOORBELL_DRIVER_VERSION, build with a toolkit that writes PTX %u.%u or older",
                short_major(rules->ptx_version), short_minor(rules->ptx_version));
    else if (rules->force_ptx)
        fprintf(text, "rebuild with `-gencode arch=compute_%u,code=compute_%u`", gpu, gpu);
    if (outcome != SELECTION_NO_IMAGE || rules->force_ptx)
        fputs(", or ", text);
    if (rules->force_ptx)
        fputs("unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT and, if it has no SASS for this GPU, ", text);
    fprintf(text, "rebuild with `-gencode arch=compute_%u,code=sm_%u`", gpu, gpu);
}

static char *finish_text(FILE *text, char **result)
{
    if (!fclose(text))
        return *result;
    free(*result);
    return NULL;
}

char *selection_remedy(const struct selection_rules *rules, enum selection_outcome outcome)
{
    char *result = NULL;
    size_t size;
    FILE *text = open_memstream(&result, &size);
    if (!text)
        return NULL;
    print_remedy(text, rules, outcome);
    return finish_text(text, &result);
}

void selection_name_entry(const struct fatbin_entry *entry, char name[SELECTION_NAME_SIZE])
{
    unsigned architecture = entry->target.architecture;
    const char *suffix = image_variant_suffix(entry->target.variant);
    int length;
    if (entry->kind == IMAGE_PTX)
        length = snprintf(name, SELECTION_NAME_SIZE, "PTX %u.%u for compute_%u%s", short_major(entry->ptx_version),
                          short_minor(entry->ptx_version), architecture, suffix);
    else if (entry->kind == IMAGE_UNKNOWN)
        length = snprintf(name, SELECTION_NAME_SIZE, "kind %#x for sm_%u%s", entry->stored_kind, architecture, suffix);
    else
        length = snprintf(name, SELECTION_NAME_SIZE, "%s for sm_%u%s", entry->kind == IMAGE_CUBIN ? "SASS" : "LTO IR",
                          architecture, suffix);
    if (entry->compression == FATBIN_UNKNOWN_COMPRESSION && length < SELECTION_NAME_SIZE)
        snprintf(name + length, SELECTION_NAME_SIZE - length, ", flags %#lx", entry->stored_flags);
}

char *selection_explain(const struct fatbin *fatbin, const struct selection_rules *rules, const char *gpu_name)
{
    char *result = NULL;
    size_t size;
    FILE *text = open_memstream(&result, &size);
    if (!text)
        return NULL;
    struct selection selection = select_image(fatbin, rules);
    fprintf(text, "no kernel image can run on %s (sm_%u). The module holds %s", gpu_name ? gpu_name : "this GPU",
            rules->gpu, fatbin->count ? "" : "no code");
    for (size_t index = 0; index < fatbin->count; index++) {
        char name[SELECTION_NAME_SIZE];
        selection_name_entry(&fatbin->entries[index], name);
        fprintf(text, "%s%s (%s)", index ? ", " : "", name,
                selection_reason(&fatbin->entries[index], rules, selection));
    }
    fputs(". Remedy: ", text);
    print_remedy(text, rules, selection.outcome);
    return finish_text(text, &result);
}
