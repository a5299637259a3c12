#include "loader/code.h"

#include "image/device_api.h"
#include "image/neighbours.h"
#include "loader/compile.h"
#include "util/array.h"
#include "util/file.h"
#include "util/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct code_source code_source_in_memory(const void *image)
{
    if (image_identify(image, IMAGE_SIZE_UNKNOWN) != IMAGE_FATBIN_WRAPPER)
        return (struct code_source){image, IMAGE_SIZE_UNKNOWN};
    const struct fatbin_wrapper *wrapper = image;
    size_t object_count = fatbin_wrapper_objects(wrapper);
    return (struct code_source){wrapper->fatbin, IMAGE_SIZE_UNKNOWN, object_count ? wrapper->objects : NULL,
                                object_count};
}

/* Each copy is followed by at least one NUL. One that is empty stands for an image of no known kind. */
static size_t room_for(const void *image)
{
    return align_up(image_measure(image) + 1, sizeof(uint64_t));
}

CUresult code_source_copy(struct code_source *source)
{
    size_t bytes = source->object_count * sizeof *source->objects + room_for(source->image);
    for (size_t i = 0; i < source->object_count; i++)
        bytes += room_for(source->objects[i]);
    const void **objects = calloc(1, bytes);
    if (!objects)
        return CUDA_ERROR_OUT_OF_MEMORY;

    char *next = (char *)(objects + source->object_count);
    for (size_t i = 0; i < source->object_count; i++) {
        objects[i] = memcpy(next, source->objects[i], image_measure(source->objects[i]));
        next += room_for(source->objects[i]);
    }
    size_t size = image_measure(source->image);
    *source = (struct code_source){memcpy(next, source->image, size), size, objects, source->object_count, objects};
    return CUDA_SUCCESS;
}

CUresult code_source_from_file(struct code_source *source, const char *path)
{
    char *bytes;
    size_t size;
    if (!*path)
        return CUDA_ERROR_INVALID_VALUE;
    int error = file_read(path, IMAGE_MAX_BYTES, &bytes, &size);
    if (error) {
        log_error("cannot read %s: %s", path, strerror(error));
        return error == ENOMEM  ? CUDA_ERROR_OUT_OF_MEMORY
               : error == EFBIG ? CUDA_ERROR_INVALID_IMAGE
                                : CUDA_ERROR_FILE_NOT_FOUND;
    }
    if (!size) {
        free(bytes);
        log_error("%s is empty", path);
        return CUDA_ERROR_INVALID_IMAGE;
    }
    *source = (struct code_source){bytes, size, .storage = bytes};
    return CUDA_SUCCESS;
}

void code_source_free(struct code_source *source)
{
    free(source->storage);
    *source = (struct code_source){0};
}

CUresult image_unreadable(const struct image_error *error, struct load_options *options)
{
    if (error->status == IMAGE_OUT_OF_MEMORY)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return load_failed(options, CUDA_ERROR_INVALID_IMAGE, "cannot read the GPU code: %s", error->text);
}

/* One call of code_load. */
struct load {
    struct code *code;
    const struct code_source *source;
    struct load_options *options;
    const char *gpu_name;
    struct selection_rules rules;
    ARRAY(struct link_input) inputs; /* what is to be compiled; it owns the data */
};

static void explain_refusal(const struct load *load, const struct fatbin *fatbin, enum selection_outcome outcome)
{
    bool is_for_others = outcome != SELECTION_JIT_DISABLED && outcome != SELECTION_PTX_TOO_NEW;
    const char *library = is_for_others ? library_with_usable_module(load->source->image, &load->rules) : NULL;
    char *text =
        library ? selection_remedy(&load->rules, outcome) : selection_explain(fatbin, &load->rules, load->gpu_name);
    if (text && library)
        log_note("%s has code for this GPU, and tried a module that is for others; `doorbell inspect` lists them. Only "
                 "if a launch fails with error 209: %s",
                 library, text);
    else if (text)
        log_error("%s", text);
    free(text);
}

static CUresult refuse(const struct load *load, const struct fatbin *fatbin, enum selection_outcome outcome)
{
    if (log_enabled())
        explain_refusal(load, fatbin, outcome);
    switch (outcome) {
    case SELECTION_JIT_DISABLED: return CUDA_ERROR_JIT_COMPILATION_DISABLED;
    case SELECTION_PTX_TOO_NEW: return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    default: return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
}

/* nvcc records the options that ptxas would have got. The caller's own come first. */
static void apply_recorded_options(const struct fatbin_entry *entry, struct jit_options *jit)
{
    static const char cap[] = "maxrregcount";
    char text[KIB];
    snprintf(text, sizeof text, "%.*s", (int)MIN(entry->options_length, sizeof text), entry->options ?: "");
    const char *found = strstr(text, cap);
    if (found && found[strlen(cap)] && !jit->max_registers)
        jit->max_registers = strtoul(found + strlen(cap) + 1, NULL, DECIMAL);
}

static CUresult add_input(struct load *load, const struct fatbin_entry *entry)
{
    struct image_error error;
    struct link_input input = {entry->kind == IMAGE_PTX ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_CUBIN};
    void *data;
    if (!ARRAY_RESERVE(&load->inputs, load->inputs.count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!fatbin_extract(entry, &data, &input.size, &error))
        return image_unreadable(&error, load->options);
    input.data = data;
    load->inputs.items[load->inputs.count++] = input;
    apply_recorded_options(entry, &load->options->jit);
    return CUDA_SUCCESS;
}

/* Takes over the storage. */
static CUresult read_cubin(const struct load *load, const void *bytes, size_t size, void *storage)
{
    struct image_error error;
    if (!cubin_read(bytes, size, &load->code->cubin, &error)) {
        free(storage);
        return image_unreadable(&error, load->options);
    }
    load->code->storage = storage;
    return CUDA_SUCCESS;
}

/* Code that is not linked yet. We link PTX ourselves, so that is preferred to a relocatable cubin. */
static CUresult add_unlinked(struct load *load, const struct fatbin *fatbin)
{
    struct selection_rules ptx_first = load->rules;
    ptx_first.force_ptx = true;
    struct selection selection = select_image(fatbin, &ptx_first);
    if (!selection.entry)
        selection = select_image(fatbin, &load->rules);
    return selection.entry ? add_input(load, selection.entry) : refuse(load, fatbin, selection.outcome);
}

bool is_launch_library(const struct fatbin *object)
{
    struct image_error error;
    void *bytes;
    size_t size;
    if (!fatbin_extract(&object->entries[0], &bytes, &size, &error))
        return false;
    bool found = holds_device_library(bytes, size);
    free(bytes);
    return found;
}

static CUresult add_objects(struct load *load)
{
    const struct code_source *source = load->source;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < source->object_count && !result; i++) {
        struct fatbin object;
        struct image_error error;
        if (!fatbin_read(source->objects[i], IMAGE_SIZE_UNKNOWN, &object, &error))
            return image_unreadable(&error, load->options);
        if (object.count && !is_launch_library(&object))
            result = add_unlinked(load, &object);
        fatbin_free(&object);
    }
    return result;
}

static CUresult load_sass(struct load *load, const struct fatbin *fatbin, const struct fatbin_entry *entry)
{
    struct image_error error;
    void *copy = NULL;
    size_t size = entry->size;
    bool in_place = load->source->outlives_code && entry->compression == FATBIN_PLAIN;
    if (!in_place && !fatbin_extract(entry, &copy, &size, &error))
        return image_unreadable(&error, load->options);
    CUresult result = read_cubin(load, in_place ? entry->stored : copy, size, copy);
    if (result || !load->code->cubin.is_relocatable)
        return result;
    code_free(load->code);
    return add_unlinked(load, fatbin);
}

/* One of these may be the SASS that the program was meant to run. */
static void note_unknown_entries(const struct load *load, const struct fatbin *fatbin, struct selection selection)
{
    for (const struct fatbin_entry *entry = fatbin->entries; entry < fatbin->entries + fatbin->count; entry++) {
        if (!fatbin_is_unknown(entry))
            continue;
        char name[SELECTION_NAME_SIZE];
        selection_name_entry(entry, name);
        log_note("compiling PTX, and passing over %s (%s)", name, selection_reason(entry, &load->rules, selection));
    }
}

CUresult check_ptx_opening(const void *text, size_t size, struct load_options *options)
{
    return image_ptx_opens_with_version(text, size)
               ? CUDA_SUCCESS
               : load_failed(options, CUDA_ERROR_INVALID_IMAGE,
                             "PTX must open with `.version`, and this text does not");
}

/* Either reads a cubin, or collects the inputs from which one is to be made. */
static CUresult choose(struct load *load, const struct fatbin *fatbin)
{
    enum image_kind kind = image_identify(load->source->image, load->source->size);
    if (kind == IMAGE_PTX && check_ptx_opening(load->source->image, load->source->size, load->options))
        return CUDA_ERROR_INVALID_IMAGE;
    if (kind == IMAGE_PTX && load->rules.disable_ptx)
        return refuse(load, fatbin, SELECTION_JIT_DISABLED);
    if (kind == IMAGE_PTX) /* the compiler judges its version and target, and says why in the caller's log */
        return add_input(load, &fatbin->entries[0]);
    if (kind == IMAGE_CUBIN)
        load->rules.force_ptx = false;

    struct selection selection = select_image(fatbin, &load->rules);
    if (selection.outcome == SELECTED_SASS)
        return load_sass(load, fatbin, selection.entry);
    if (selection.outcome == SELECTED_PTX) {
        note_unknown_entries(load, fatbin, selection);
        return add_input(load, selection.entry);
    }
    CUresult result = add_objects(load);
    return result || load->inputs.count ? result : refuse(load, fatbin, selection.outcome);
}

CUresult code_load(struct code *code, const struct code_source *source, struct load_options *options,
                   const char *gpu_name)
{
    *code = (struct code){0};
    struct fatbin fatbin;
    struct image_error error;
    if (!fatbin_read(source->image, source->size, &fatbin, &error))
        return image_unreadable(&error, options);

    struct load load = {code, source, options, gpu_name,
                        selection_rules_from_environment(options->jit.architecture, ptx_version_limit())};
    CUresult result = choose(&load, &fatbin);
    if (!result && load.inputs.count) {
        void *bytes;
        size_t size;
        result = compile_and_link(load.inputs.items, load.inputs.count, options, &bytes, &size);
        if (!result)
            result = read_cubin(&load, bytes, size, bytes);
    }
    ARRAY_FOR_EACH (input, &load.inputs)
        free((void *)input->data);
    ARRAY_FREE(&load.inputs);
    fatbin_free(&fatbin);
    return result;
}

void code_free(struct code *code)
{
    if (code->cubin.storage)
        cubin_free(&code->cubin);
    free(code->storage);
    *code = (struct code){0};
}
